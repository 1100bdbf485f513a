"""Every kernel of a comparison, under the heading that the text report gives it."""

from collections import defaultdict

from equiv.api.page.sites import Sites, get_rank
from equiv.model import Category, Role, Side, Verdict
from equiv.results.comparison import Change, Comparison, Finding, ImagePair
from equiv.results.page import CompareOutcome, Kernel, Site, Trend

_PAIRED = {
    Verdict.IDENTICAL: CompareOutcome.IDENTICAL,
    Verdict.NORMALISED_IDENTICAL: CompareOutcome.NORMALISED,
    Verdict.DIFFERING: CompareOutcome.UNCHANGED,
}


def list_kernels(result: Comparison, sites: Sites) -> list[Kernel]:
    by_image = sites.list_by_image(result.details.files, Side.LEFT, _get_image_outcome)
    findings = defaultdict(list)
    for finding in result.details.findings:
        first = finding.track.old or finding.track.latest
        findings[first.owner.role, first.member.symbol].append(finding)
    changes = [change for change in result.details.changes if change.role is Role.KERNEL]
    # The right's name for a renamed kernel is no kernel of its own.
    taken = {change.symbol for change in changes} | result.left.kernels
    kernels = []
    for change in changes:
        own = set(change.sites)
        tracked = [
            _make_site(change, finding, sites)
            for finding in findings[change.role, change.symbol]
            if finding.site in own
        ]
        names = [change.symbol, *(symbol for symbol in change.new_symbols if symbol not in taken)]
        listed = sites.arrange(tracked, [site for name in names for site in by_image.pop(name, ())])
        outcome, trend = _judge(change)
        kernels.append(Kernel(change.symbol, tuple(change.new_symbols), outcome, trend, listed))
    for symbol, found in by_image.items():
        listed = sites.arrange((), found)
        kernels.append(Kernel(symbol, (), listed[0].outcome, Trend.NEITHER, listed))
    return sorted(kernels, key=_get_order)


def _get_image_outcome(pair: ImagePair) -> CompareOutcome:
    if pair.verdict is Verdict.INCONCLUSIVE:
        return CompareOutcome.UNPROVEN
    if pair.left and pair.right:
        return _PAIRED[pair.verdict]
    return CompareOutcome.LEFT_ONLY if pair.left else CompareOutcome.RIGHT_ONLY


def _make_site(change: Change, finding: Finding, sites: Sites) -> Site:
    track, site, file, moved_to = finding
    outcome, trend = _judge(change._replace(sites=(site,)))
    weight = site.growth or 100 * site.lost_occupancy
    measure, number = sites.measure(track), sites.number(track)
    return Site(site.kind, site.target, moved_to or file, outcome, trend, weight, measure, number)


def _judge(change: Change) -> tuple[CompareOutcome, Trend]:
    if change.growth:
        return CompareOutcome.STACK, Trend.WORSE
    if change.lost_occupancy:
        return CompareOutcome.OCCUPANCY, Trend.WORSE
    figures = [figure for site in change.sites for figure in site.resources]
    # With no loss, any change of these is a gain.
    has_gain = any(each.is_local_memory for each in figures) or any(site.occupancy for site in change.sites)
    is_retuned = figures and change.outcome is Category.METADATA
    outcome = CompareOutcome.FIGURES if is_retuned else CompareOutcome(change.outcome.value)
    return outcome, Trend.BETTER if has_gain else Trend.NEITHER


def _get_order(kernel: Kernel) -> tuple[object, ...]:
    weight = kernel.sites[0].weight
    return get_rank(kernel.outcome), -weight, kernel.trend is not Trend.BETTER, kernel.symbol
