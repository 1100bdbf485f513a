"""Sums up the sites of one kernel: its answer, the one heading that it is counted under, and its rank."""

from collections.abc import Sequence

from equiv.results.gates import Answer
from equiv.results.review import (
    DEFAULT_FAIL_ON,
    ON_FIGURES,
    WORSE,
    Doubt,
    Finding,
    KernelReview,
    Outcome,
    Site,
)
from equiv.results.tracks import How, Track
from equiv.review.kernel_sites import SiteFinder

_NONE: frozenset[Finding] = frozenset()
_RANKS = {outcome: rank for rank, outcome in enumerate(Outcome)}
_ANSWER_RANKS = {Answer.FAILED: 0, Answer.UNKNOWN: 1, Answer.PASSED: 2}


def review_kernel(
    symbol: str, tracks: list[Track], sites: list[Site], finder: SiteFinder, fail_on: Sequence[Finding]
) -> KernelReview:
    findings = _NONE.union(*(site.findings for site in sites))
    renamed = {track.old.member.symbol for track in tracks if track.old and track.how is How.RENAMED}
    doubt = _find_doubt(sites, findings, bool(renamed))
    if doubt is Doubt.NO_FIGURES and finder.new.has_figures(symbol):
        # Its machine code is unchanged, and so has no site.
        doubt = None
    hows = {track.how for track in tracks} - {How.COPY}
    needs_it = ON_FIGURES if doubt is Doubt.NO_FIGURES else {Finding.OCCUPANCY}
    answer = Answer.UNKNOWN if doubt and not needs_it.isdisjoint(fail_on) else Answer.PASSED
    kernel = KernelReview(
        symbol,
        tuple(sorted(renamed - {symbol})),
        tuple(sites),
        findings,
        is_better=not (findings & WORSE or doubt) and any(site.gains for site in sites),
        is_code_changed=any(site.old and site.new and Finding.CODE in site.findings for site in sites),
        is_moved=How.MOVED in hows,
        is_added=hows == {How.ADDED} and not finder.list_old_symbols(tracks),
        is_removed=hows == {How.REMOVED} and symbol not in finder.new.build.kernels,
        doubt=doubt,
        answer=answer if findings.isdisjoint(fail_on) else Answer.FAILED,
    )
    own = [site for site in sites if not site.is_dropped]
    outcome = _get_outcome(kernel, own, fail_on, is_unjudged=answer is Answer.UNKNOWN)
    fails_as = Finding.CODE if outcome is Outcome.ADDED else outcome.value
    return kernel._replace(
        outcome=outcome,
        worst=max(own or sites, key=lambda site: _weigh(site, outcome), default=None),
        is_alarming=outcome is Outcome.NOT_JUDGED or fails_as in (*fail_on, *DEFAULT_FAIL_ON),
    )


def get_urgency(kernel: KernelReview) -> tuple[object, ...]:
    weights = _weigh(kernel.worst, kernel.outcome) if kernel.worst else ()
    answer = Answer.PASSED if kernel.is_accepted else kernel.answer
    return _RANKS[kernel.outcome], _ANSWER_RANKS[answer], [-weight for weight in weights], kernel.symbol


def _find_doubt(sites: Sequence[Site], findings: frozenset[Finding], is_renamed: bool) -> Doubt | None:
    if any(site.new and _has_figures(site) for site in sites):
        return next((site.doubt for site in sites if site.doubt), None)
    # Without figures a launch bound is only seen in the metadata, which also holds the kernel's name.
    is_changed = Finding.CODE in findings or any(
        site.old and site.new and site.is_metadata_changed and (not is_renamed or _is_bound_changed(site))
        for site in sites
    )
    return Doubt.NO_FIGURES if is_changed else None


def _has_figures(site: Site) -> bool:
    return all(cost.figures.stack is not None for cost in (site.old, site.new) if cost)


def _is_bound_changed(site: Site) -> bool:
    return len({cost.figures.launch_bound for cost in (site.old, site.new) if cost}) > 1


def _get_outcome(
    kernel: KernelReview, sites: list[Site], fail_on: Sequence[Finding], is_unjudged: bool
) -> Outcome:
    if kernel.is_removed:
        return Outcome.REMOVED
    findings = _NONE.union(*(site.findings for site in sites))
    for finding in Finding if findings else ():
        if finding in findings and (finding in fail_on or finding in DEFAULT_FAIL_ON):
            return Outcome.ADDED if finding is Finding.CODE and kernel.is_added else Outcome(finding)
    outcomes = {
        Outcome.NOT_JUDGED: is_unjudged,
        Outcome.ADDED: kernel.is_added,
        Outcome.BETTER: kernel.is_better,
        Outcome.RENAMED: kernel.old_symbols,
        Outcome.EXTENDED: Finding.CODE in findings and not kernel.is_code_changed,
        Outcome.CHANGED: findings,
        Outcome.MOVED: kernel.is_moved,
        Outcome.METADATA: any(site.is_metadata_changed for site in sites),
    }
    outcome = next((outcome for outcome, holds in outcomes.items() if holds), Outcome.UNCHANGED)
    # A launch bound is metadata to the digests, but no version stamp to the reader.
    return Outcome.CHANGED if outcome is Outcome.METADATA and any(map(_is_reshaped, sites)) else outcome


def _is_reshaped(site: Site) -> bool:
    pairs = zip(site.old.figures, site.new.figures, strict=True) if site.old and site.new else ()
    return any(before != after and None not in (before, after) for before, after in pairs)


def _weigh(site: Site, outcome: Outcome) -> tuple[float, ...]:
    """By how much a site bears an outcome out."""
    lost = registers = shared = 0.0
    if site.old and site.new:
        old, new = site.old, site.new
        registers = (new.figures.registers or 0) - (old.figures.registers or 0)
        shared = (new.figures.shared or 0) - (old.figures.shared or 0)
        if old.occupancy and new.occupancy and old.occupancy.share:
            lost = 1 - new.occupancy.share / old.occupancy.share
    if outcome is Outcome.BETTER:
        return bool(site.gains), -site.stack_growth, -lost
    amounts = {
        Outcome.STACK: site.stack_growth,
        Outcome.OCCUPANCY: lost,
        Outcome.SHARED: shared,
        Outcome.NOT_JUDGED: bool(site.doubt),
    }
    is_found = outcome.value in site.findings
    return is_found, amounts.get(outcome, 0), lost, registers, bool(site.findings), _has_figures(site)
