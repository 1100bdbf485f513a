"""Sums up the sites of one kernel for a review: its answer, its heading and its rank."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from equiv.changes.slower import SIGNS
from equiv.gpus.kinds import WITH_FIGURES
from equiv.model import Category
from equiv.results.changes import (
    FAIL_RULES,
    Doubt,
    Finding,
    How,
    KernelChange,
    Outcome,
    Site,
)
from equiv.results.gates import Answer

_LIMITS = ("launch_bound", "register_cap", "shared")
_FRAME_ALIGNMENT = 16
_HEADINGS = (Finding.SLOWER, Finding.STACK, Finding.OCCUPANCY, Finding.TARGET)
"""These findings decide a kernel's outcome even if the run does not fail on them."""
_OF_ADDED = {Outcome.CODE: Outcome.ADDED, Outcome.STACK: Outcome.NEW_STACK}
_AMOUNTS: dict[Outcome, Callable[[Site], float]] = {
    Outcome.STACK: lambda site: site.cost.growth,
    Outcome.NEW_STACK: lambda site: site.cost.growth,
    Outcome.ADDED: lambda site: 1 / (1 + it.share) if (it := site.cost.new_occupancy) else 0,
    Outcome.SHARED: lambda site: _get_rise(site, "shared"),
    Outcome.NOT_JUDGED: lambda site: bool(site.cost.doubt),
}
"""How strongly a site shows each of these outcomes."""
_RANKS = {outcome: rank for rank, outcome in enumerate(Outcome)}
_ANSWER_RANKS = {Answer.FAILED: 0, Answer.UNKNOWN: 1, Answer.PASSED: 2}


def sum_up(change: KernelChange, fail_on: tuple[Finding, ...], has_machine_code: bool) -> KernelChange:
    if doubt := _find_doubt(change, has_machine_code):
        change = change._replace(doubt=doubt)
    outcome, worst = sum_up_sites(change, change.sites, fail_on)
    return change._replace(outcome=outcome, answer=get_answer(change, fail_on), worst=worst)


def sum_up_sites(
    change: KernelChange, sites: Sequence[Site], fail_on: tuple[Finding, ...]
) -> tuple[Outcome, Site]:
    """The kernel's outcome, and the one of these sites that shows it best."""
    outcome = get_outcome(change, fail_on)
    return outcome, max(sites, key=partial(weigh, outcome))


def _find_doubt(change: KernelChange, has_machine_code: bool) -> Doubt | None:
    if not has_machine_code:
        is_changed = any(Finding.CODE in site.findings for site in change.sites)
        return Doubt.NO_FIGURES if is_changed else None
    for site in (site for site in change.sites if site.cost.doubt):
        # Where launch bounds are not known, a new one may hide behind a new version stamp.
        is_hidden = site.cost.doubt is Doubt.NO_LAUNCH_BOUND and site.categories and not site.new_symbol
        if Finding.CODE in site.findings or is_hidden:
            return site.cost.doubt
    # PTX that some GPU compiles may state a limit or an array that the machine code for others lacks.
    stated = {
        name
        for site in change.sites
        if site.kind not in WITH_FIGURES and not site.is_fallback
        for name in site.cost.changed
        if name in _LIMITS
    }
    shown = {
        name for site in change.sites if stated and site.kind in WITH_FIGURES for name in site.cost.changed
    }
    if stated - shown:
        return Doubt.NO_FIGURES
    declared = [it.cost.growth for it in change.sites if it.kind not in WITH_FIGURES and it.cost.growth]
    compiled = (it.cost.growth for it in change.sites if it.kind in WITH_FIGURES)
    return Doubt.NO_FIGURES if declared and max(declared) >= max([0, *compiled]) + _FRAME_ALIGNMENT else None


def is_unjudged(change: KernelChange, fail_on: Sequence[Finding]) -> bool:
    return bool(change.doubt) and any(change.doubt in FAIL_RULES[rule].doubts for rule in fail_on)


def get_answer(change: KernelChange, fail_on: Sequence[Finding]) -> Answer:
    if not change.findings.isdisjoint(fail_on):
        return Answer.FAILED
    return Answer.UNKNOWN if is_unjudged(change, fail_on) else Answer.PASSED


@lru_cache
def _find_heading(findings: frozenset[Finding], fail_on: tuple[Finding, ...]) -> Outcome | None:
    """The outcome for these findings. A finding that fails the run wins over the others."""
    return next((Outcome(each) for each in (*fail_on, *_HEADINGS) if each in findings), None)


def get_outcome(change: KernelChange, fail_on: tuple[Finding, ...]) -> Outcome:
    findings, sites = change.findings, change.sites
    if change.is_removed and Finding.TARGET not in findings:
        return Outcome.REMOVED
    heading = _find_heading(findings, fail_on)
    if is_unjudged(change, fail_on) and findings.isdisjoint(fail_on):
        return Outcome.NOT_JUDGED
    if heading:
        return _OF_ADDED.get(heading, heading) if change.is_added else heading
    if change.is_added:
        return Outcome.ADDED
    if change.is_better:
        return Outcome.BETTER
    if change.renamed_from:
        return Outcome.RENAMED
    # The digests count a launch bound as metadata, but a reader must see a changed figure as a change.
    if change.is_code_changed or Finding.REMOVED in findings or any(site.cost.changed for site in sites):
        return Outcome.CHANGED
    if change.has(How.ADDED):
        return Outcome.EXTENDED
    if change.is_moved:
        return Outcome.MOVED
    return Outcome.METADATA if any(Category.METADATA in it.categories for it in sites) else Outcome.UNCHANGED


def get_urgency(change: KernelChange) -> tuple[object, ...]:
    weights = weigh(change.outcome, change.worst) if change.worst else ()
    answer = Answer.PASSED if change.is_accepted else change.answer
    return _RANKS[change.outcome], _ANSWER_RANKS[answer], [-weight for weight in weights], change.symbol


def weigh(outcome: Outcome, site: Site) -> tuple[float, ...]:
    """A sort key that is highest for the site which shows the outcome most strongly."""
    cost = site.cost
    if outcome is Outcome.BETTER:
        return bool(cost.gains), -cost.growth, -cost.lost_occupancy
    if cost.reasons and outcome is Outcome.SLOWER:
        return True, -list(SIGNS).index(cost.reasons[0]), max(cost.growth, 0), cost.lost_occupancy
    amount = _AMOUNTS[outcome](site) if outcome in _AMOUNTS else 0
    is_found, registers = str(outcome) in site.findings, _get_rise(site, "registers")
    return is_found, amount, cost.lost_occupancy, registers, bool(site.findings), site.kind in WITH_FIGURES


def _get_rise(site: Site, name: str) -> int:
    if name in site.cost.changed and site.old and site.new:
        return int(getattr(site.new.row.figures, name) - getattr(site.old.row.figures, name))
    return 0
