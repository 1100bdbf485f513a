"""Every kernel of a review, with what the review found on each of its targets."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from equiv.api.page.sites import Sites
from equiv.model import Side, Verdict
from equiv.results import review
from equiv.results.comparison import FilePair, ImagePair
from equiv.results.page import Kernel, Measure, Site, Trend
from equiv.results.review import DEFAULT_FAIL_ON, WORSE, Finding, KernelReview, Outcome, Review
from equiv.results.tracks import How, Track


def list_kernels(
    result: Review, files: Iterable[FilePair], tracks: Sequence[Track], sites: Sites
) -> list[Kernel]:
    by_image = sites.list_by_image(files, Side.RIGHT, _get_image_outcome)
    unclaimed: defaultdict[Hashable, list[Track]] = defaultdict(list)
    for track in reversed(tracks):
        image, ends = track.latest.image, (track.old, track.new)
        places = (end and (end.member.symbol, end.image.file) for end in ends)
        unclaimed[image.kind, image.target, *places].append(track)
    named = {*result.details.question.fail_on, *DEFAULT_FAIL_ON}

    def make_site(kernel: KernelReview, site: review.Site) -> Site:
        # Sites were made in the order of their tracks. One for a device of an Intel archive has none.
        places = (cost and (cost.symbol, cost.file) for cost in (site.old, site.new))
        alike = unclaimed[site.kind, site.target, *places]
        track = alike.pop() if alike else None
        costs = [
            cost and sites.list_figures(site.target, cost.figures)
            for cost in (site.old, site.new)
            if not track
        ]
        measure = sites.measure(track) if track else Measure(*costs)
        trend = _get_trend(site)
        return Site(
            site.kind,
            site.target,
            next(cost.file for cost in (site.new, site.old) if cost),
            _get_outcome(kernel, site, named, trend, track.how if track else How.SAME),
            trend,
            _weigh(site),
            measure,
            sites.number(track) if track else None,
        )

    return [
        Kernel(
            kernel.symbol,
            kernel.old_symbols,
            kernel.outcome,
            Trend.WORSE if kernel.findings & WORSE else Trend.BETTER if kernel.is_better else Trend.NEITHER,
            sites.arrange(
                [make_site(kernel, site) for site in kernel.sites], by_image.get(kernel.symbol, ())
            ),
            kernel.is_accepted,
        )
        for kernel in result.details.kernels
    ]


def _get_image_outcome(pair: ImagePair) -> Outcome | None:
    if pair.verdict is Verdict.INCONCLUSIVE:
        return Outcome.NOT_JUDGED
    return Outcome.UNCHANGED if pair.left and pair.right else None


def _get_trend(site: review.Site) -> Trend:
    if site.findings & WORSE:
        return Trend.WORSE
    return Trend.BETTER if site.gains and not site.doubt else Trend.NEITHER


def _weigh(site: review.Site) -> float:
    before, after = (cost and cost.occupancy for cost in (site.old, site.new))
    if site.stack_growth and Finding.STACK in site.findings | site.gains:
        return abs(site.stack_growth)
    return 100 * abs(before.share - after.share) if before and after else 0


def _get_outcome(
    kernel: KernelReview, site: review.Site, named: set[Finding], trend: Trend, how: How
) -> Outcome:
    """The heading that the kernel would have if it were built for this target alone."""
    if kernel.is_removed:
        return Outcome.REMOVED
    for finding in Finding:
        if finding in site.findings and finding in named:
            return Outcome.ADDED if finding is Finding.CODE and kernel.is_added else Outcome(finding)
    outcomes = {
        Outcome.NOT_JUDGED: kernel.outcome is Outcome.NOT_JUDGED
        and (site.doubt or kernel.doubt is review.Doubt.NO_FIGURES),
        Outcome.ADDED: kernel.is_added,
        Outcome.REMOVED: not site.new,
        Outcome.EXTENDED: not site.old,
        Outcome.BETTER: trend is Trend.BETTER,
        Outcome.RENAMED: how is How.RENAMED,
        Outcome.CHANGED: site.findings or _is_reshaped(site),
        Outcome.MOVED: how is How.MOVED,
        Outcome.METADATA: site.is_metadata_changed,
    }
    return next((outcome for outcome, holds in outcomes.items() if holds), Outcome.UNCHANGED)


def _is_reshaped(site: review.Site) -> bool:
    pairs = zip(site.old.figures, site.new.figures, strict=True) if site.old and site.new else ()
    return any(before != after and None not in (before, after) for before, after in pairs)
