"""Applies `--accept` and the policy's entries to the changes of a review, site by site.

Ceilings excuse a finding only if every figure behind that finding has a ceiling and keeps to it. A figure
that worsens beyond its ceiling fails the run even if no rule would, since it could otherwise creep up.
"""

from collections.abc import Iterable, Sequence

from equiv.changes.judge import FIGURES_OF_RULES
from equiv.changes.outcomes import is_unjudged, sum_up_sites
from equiv.gpus.targets import INTEL, get_vendor
from equiv.model import Role
from equiv.policy.entries import Entries, list_reasons, make_fault
from equiv.policy.limits import KERNEL_FIGURES, get_figure
from equiv.results.changes import Finding, How, KernelChange, Site
from equiv.results.gates import Answer
from equiv.results.policy import OCCUPANCY, Entry, Fault, Limit
from equiv.results.review import DroppedTarget

_AS_TYPED = {"spill_instructions": "spills", "vgpr_spills": "spills"}
_EVERY_KERNEL = "*"


class Acceptance:
    def __init__(self, entries: Entries, fail_on: tuple[Finding, ...]) -> None:
        self._entries, self._fail_on = entries, fail_on
        self.faults: list[Fault] = []
        """The sites that no entry excused, from which a report makes the entries to paste."""

    def judge(self, change: KernelChange) -> KernelChange:
        if change.answer is Answer.PASSED and not self._entries.has_ceilings:
            return change
        names = (change.symbol, *change.renamed_from)
        has_doubt = is_unjudged(change, self._fail_on)
        is_placed = any(site.cost.doubt for site in change.sites)
        excuses: list[Entry] = []
        exceeded: list[Limit] = []
        failing: list[Site] = []
        doubtful: list[Site] = []
        is_partly_excused = False
        for site in change.sites:
            rules = site.findings.intersection(change.findings, self._fail_on)
            is_doubtful = has_doubt and bool(site.cost.doubt or not is_placed)
            found = self._entries.find(names, site.kind, site.target)
            if blanket := [entry for entry in found if entry.accepts_all]:
                excuses += blanket if rules or is_doubtful else ()
                continue
            doubtful += [site] * is_doubtful
            if not (found or rules):
                continue
            ceilings = [limit for entry in found for limit in entry.ceilings if change.role is Role.KERNEL]
            capped = {limit.figure for limit in ceilings}
            beyond = {
                name for name in capped if _is_worse(site, name) and not _is_within(site, name, ceilings)
            }
            needed = _list_needed(site, rules, capped)
            met = {rule for rule in rules if ceilings and _is_excused(site, rule, ceilings)}
            if beyond or needed is None or met != rules:
                failing.append(site._replace(findings=site.findings - met) if met else site)
                is_partly_excused |= bool(met)
                exceeded += (limit for limit in ceilings if limit.figure in beyond)
                self._entries.use(entry for entry in found if (beyond or met) and entry.ceilings)
                advised = () if needed is None or is_doubtful else _measure(site, needed | beyond)
                self.faults.append(make_fault(change.symbol, site.kind, site.target, advised))
            elif rules:
                excuses += (entry for entry in found if any(it.figure in needed for it in entry.ceilings))
        if failing:
            self.faults += (make_fault(change.symbol, site.kind, site.target) for site in doubtful)
        self._entries.use(excuses)
        change = change._replace(reasons=list_reasons(excuses), exceeded=tuple(dict.fromkeys(exceeded)))
        if not (failing or doubtful):
            return change._replace(is_accepted=bool(excuses))
        if change.worst and (excuses or exceeded or is_partly_excused):
            # The report must show what fails, and not what was excused.
            rest = change._replace(findings=frozenset().union(*(site.findings for site in failing)))
            outcome, worst = sum_up_sites(rest, failing or doubtful, self._fail_on)
            change = change._replace(outcome=outcome, worst=worst)
        return change._replace(answer=Answer.FAILED if failing else Answer.UNKNOWN)

    def judge_dropped(self, dropped: DroppedTarget) -> DroppedTarget:
        """Judges a dropped target.

        If its images name no kernel, an entry must name their kind to accept it.
        """
        if not (dropped.loss and Finding.TARGET in self._fail_on):
            return dropped
        kind, target, names = dropped.kind, dropped.target, sorted(dropped.symbols) or [dropped.kind]
        self._entries.prepare(names)
        if not (rest := [name for name in names if not self._entries.accept([name], kind, target)]):
            return dropped._replace(is_accepted=True)
        # Where other files keep the target, `*` would excuse their kernels too.
        self.faults += (
            make_fault(name, kind, target) for name in (rest if dropped.file else [_EVERY_KERNEL])
        )
        return dropped._replace(answer=Answer.FAILED)


def _get_new(site: Site, name: str) -> float | None:
    """The figure in the new build. None if it is unknown, or if the stack may be larger than its figure."""
    figures = site.last.row.figures
    is_open = name == "stack" and (figures.dynamic_stack or figures.alloca or figures.unknown_callees)
    return None if is_open or not site.new else get_figure(name, figures, site.cost.new_occupancy)


def _is_within(site: Site, name: str, ceilings: Iterable[Limit]) -> bool:
    value = _get_new(site, name)
    return value is not None and any(limit.figure == name and limit.allows(value) for limit in ceilings)


def _is_excused(site: Site, rule: Finding, ceilings: Sequence[Limit]) -> bool:
    needed = _list_needed(site, [rule], {limit.figure for limit in ceilings})
    return needed is not None and all(_is_within(site, name, ceilings) for name in needed)


def _is_worse(site: Site, name: str) -> bool:
    if not site.new or site.is_fallback or site.how is How.COPY:
        return False
    new = get_figure(name, site.new.row.figures, site.cost.new_occupancy)
    if not site.old or new is None:
        return new is not None
    old = get_figure(name, site.old.row.figures, site.cost.old_occupancy)
    return old is not None and (new < old if name == OCCUPANCY else new > old)


def _has_risen(site: Site, field: str) -> bool:
    old, new = getattr(site.old.row.figures, field) if site.old else 0, getattr(site.last.row.figures, field)
    return old is not None and new is not None and bool(new > old)


def _list_needed(site: Site, rules: Iterable[Finding], capped: set[str]) -> set[str] | None:
    """The figures that need ceilings to excuse these findings. None if no ceiling can excuse one of them."""
    needed: set[str] = set()
    for rule in rules:
        if rule is Finding.SLOWER:
            fields: Sequence[str] = (*site.cost.evidence, "debug_build", "dynamic_stack")
        elif rule is Finding.OCCUPANCY:
            fields = [OCCUPANCY]
        else:
            fields = FIGURES_OF_RULES[rule]
        own = {_AS_TYPED.get(it, it) for it in fields if it == OCCUPANCY or _has_risen(site, it)}
        if not own or not own.issubset(KERNEL_FIGURES):
            return None
        needed |= own
    # Spills lie in the stack, except on Intel, so a ceiling for the stack covers them.
    if "spills" in needed - capped and site.last.row.figures.stack and get_vendor(site.target) != INTEL:
        return needed - {"spills"} | {"stack"}
    return needed


def _measure(site: Site, names: Iterable[str]) -> tuple[Limit, ...]:
    """Ceilings at the new values of these figures. Empty if one of the figures is not known."""
    values = {name: _get_new(site, name) for name in sorted(names)}
    known = tuple(Limit.ceiling(name, value) for name, value in values.items() if value is not None)
    return known if len(known) == len(values) else ()
