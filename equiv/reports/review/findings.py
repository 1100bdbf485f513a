"""The words that every format shares: the headline, and the kernels under their headings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from equiv.demangling import demangle, demangle_all, get_short_name
from equiv.kernel_names import get_family, show_difference, split_name
from equiv.model import ALLOCATED_REGISTERS, FIGURES, Kind, Role
from equiv.ordering import natural
from equiv.reports.figures import describe_occupancy, is_stack, list_changes
from equiv.reports.labels import label_apart
from equiv.reports.words import Lazy, count, name_innermost, name_targets
from equiv.results.changes import (
    COUNTS,
    DEFAULT_FAIL_ON,
    WORSE,
    Doubt,
    Finding,
    KernelChange,
    Loss,
    Outcome,
    Site,
)
from equiv.results.gates import Answer
from equiv.results.review import DroppedTarget, Review

# What one kernel did, what several did, and the heading.
_WORDS = {
    Outcome.SLOWER: ("is likely slower", "are likely slower", "Likely slower"),
    Outcome.STACK: ("has more stack or spills", "have more stack or spills", "More stack or spills"),
    Outcome.OCCUPANCY: ("lost occupancy", "", "Lower occupancy"),
    Outcome.TARGET: ("lost a target", "", "Lost a target"),
    Outcome.REGISTERS: ("uses more registers", "use more registers", "More registers"),
    Outcome.SHARED: ("uses more shared memory", "use more shared memory", "More shared memory"),
    Outcome.CODE: ("has different code", "have different code", "Different code"),
    Outcome.NEW_STACK: ("is new and has a stack", "are new and have a stack", "New, with a stack"),
    Outcome.NOT_JUDGED: ("cannot be judged", "", "Cannot be judged"),
    Outcome.BETTER: ("lighter", "", "Lighter"),
    Outcome.CHANGED: ("changed", "", "Changed"),
    Outcome.RENAMED: ("renamed", "", "Renamed"),
    Outcome.EXTENDED: ("gained a target or variant", "", "Gained a target or variant"),
    Outcome.MOVED: ("moved", "", "Moved"),
    Outcome.ADDED: ("added", "", "Added"),
    Outcome.REMOVED: ("removed", "", "Removed"),
    Outcome.METADATA: ("changed only in metadata", "", ""),
    Outcome.UNCHANGED: ("unchanged", "", ""),
}
_LOSSES = tuple(Outcome)[: tuple(Outcome).index(Outcome.NOT_JUDGED)]
_DOUBTS = {
    Doubt.NO_FIGURES: "only machine code has figures",
    Doubt.UNKNOWN_FIGURE: "its stack, spills or registers are not known",
    Doubt.NO_LAUNCH_BOUND: "occupancy may be lower",
    Doubt.NO_OCCUPANCY_TABLE: "no occupancy table for this target",
    Doubt.NOT_LOCATED: "the change may be in code or data",
}
_ROLES = {Role.FUNCTION: "device function", Role.VARIABLE: "variable", Role.MODULE: "section or image"}
_SHORT_WORDS = {"stack": "stack", "shared": "shared", "registers": "registers"}
_MINOR = (
    "scalar_registers",
    "sgpr_spills",
    "agprs",
    "register_cap",
    "constant",
    "parameters",
    "code",
    "debug_build",
    *COUNTS,
)
"""These change with most edits, and are told only where no other figure changed."""
_LONGEST_WHOLE_NAME = 60


class Row(NamedTuple):
    name: str
    kernels: int
    """How many instantiations it stands for. The rest is of the worst."""
    target: str
    changes: Sequence[str] = ()
    """The gravest first. These hold no text from a binary."""
    references: Sequence[tuple[str, str]] = ()
    """Words such as `was` or `in`, each with the name or the file that follows them."""
    doubt: str = ""
    is_accepted: bool = False

    def join(self, changes: Sequence[str], references: Sequence[str]) -> str:
        text = ", ".join(changes)
        for each in references:
            text += f"{' ' if each.startswith('in ') else ', '}{each}" if text else each
        return "; ".join(filter(None, (text, self.doubt))) + " (accepted)" * self.is_accepted

    def describe(self) -> str:
        return self.join(self.changes, [f"{words} {name}" for words, name in self.references])


class Section(NamedTuple):
    title: str
    rows: Sequence[Row]
    is_alarming: bool
    is_loss: bool = True
    """A report that passes shows only these sections."""


def get_verdict(result: Review) -> str:
    if result.answer is not Answer.FAILED:
        return result.answer.upper()
    losses = {*WORSE, *DEFAULT_FAIL_ON}.intersection(result.details.question.fail_on)
    is_dropped = any(each.answer is Answer.FAILED for each in result.details.dropped)
    return (
        "WORSE"
        if is_dropped or any(it.findings & losses or it.exceeded for it in list_failing(result))
        else "FAILED"
    )


def list_failing(result: Review) -> list[KernelChange]:
    return [each for each in result.details.kernels if each.answer is Answer.FAILED and not each.is_accepted]


def count_outcomes(result: Review) -> Counter[Outcome]:
    counts = Counter(kernel.outcome for kernel in result.details.kernels)
    return counts + Counter({Outcome.UNCHANGED: len(result.details.unchanged)})


def get_headline(result: Review) -> str:
    """Each kernel is counted once."""
    counts = count_outcomes(result)
    accepted = Counter(kernel.outcome for kernel in result.details.kernels if kernel.is_accepted)
    losses: list[str] = []
    rest: list[str] = []
    for outcome in filter(counts.get, Outcome):
        one, several, _ = _WORDS[outcome]
        number = counts[outcome]
        text = str(number) if losses or rest else count(number, "kernel")
        text += f" {one if number == 1 else several or one}"
        if accepted[outcome]:
            text += " (accepted)" if accepted[outcome] == number else f" ({accepted[outcome]} accepted)"
        (losses if outcome in _LOSSES else rest).append(text)
    parts = [count(len(result.problems), "problem")] if result.problems else []
    cause = ""
    if dropped := result.details.dropped:
        text = f"{name_targets(set(map(_name_dropped, dropped)), most=2)} dropped"
        failing = [it for it in result.details.kernels if it.answer is Answer.FAILED and not it.is_accepted]
        # Losses that pass must not be taken for the reason why the run fails.
        if not failing and any(it.answer is Answer.FAILED for it in dropped):
            cause = text
        else:
            parts.append(text + " (accepted)" * all(it.is_accepted for it in dropped))
    # Where kernels changed too, that is no news.
    others = (
        it
        for it in result.details.others
        if it.answer is not Answer.PASSED or not (losses or result.code_changed)
    )
    parts += (f"{each} changed" for each in count_others(others))
    return "; ".join(filter(None, (cause, ", ".join(losses), *parts, *rest))) or "no kernel was found"


def count_others(others: Iterable[KernelChange]) -> list[str]:
    return [
        count(number, _ROLES[role], "sections or images" * (role is Role.MODULE))
        for role, number in Counter(other.role for other in others).items()
    ]


def name_files(result: Review, is_short: bool) -> dict[str, str]:
    """What a row calls each file, if there are several. A short name is the base name, if no other has it."""
    if len(result.details.files) < 2:
        return {}
    files = {container.file for build in (result.old, result.new) for container in build.containers}
    paths = {file: name_innermost(file) if is_short else file for file in files}
    bases = Counter(path.rpartition("/")[2] for path in set(paths.values()))
    return {
        file: base if is_short and bases[base := path.rpartition("/")[2]] == 1 else path
        for file, path in paths.items()
    }


def list_sections(result: Review, is_folded: bool) -> list[Section]:
    """The alarming ones first."""
    files = name_files(result, is_folded)
    groups: defaultdict[Outcome, dict[object, list[KernelChange]]] = defaultdict(dict)
    for kernel in result.details.kernels:
        if _WORDS[kernel.outcome][2]:
            key = (split_name(kernel.symbol), kernel.is_accepted) if is_folded else kernel.symbol
            groups[kernel.outcome].setdefault(key, []).append(kernel)
    if not is_folded:
        demangle_all(kernel.symbol for kernel in result.details.kernels if _WORDS[kernel.outcome][2])
    sections = []
    for outcome, families in groups.items():
        rows = Lazy(list(families.values()), partial(_describe_family, result, is_folded, files))
        title = f"{_WORDS[outcome][2]}: {count(sum(map(len, families.values())), 'kernel')}"
        is_alarming = any(it.answer is not Answer.PASSED for family in families.values() for it in family)
        sections.append(Section(title, rows, is_alarming, is_alarming or outcome in _LOSSES))
    if dropped := result.details.dropped:
        sections.append(
            Section(
                "Dropped targets",
                list(map(describe_dropped, dropped)),
                any(it.answer is Answer.FAILED for it in dropped),
            )
        )
    others = [other for other in result.details.others if other.answer is not Answer.PASSED or not is_folded]
    if others:
        title = f"Outside the kernels: {count(len(others), 'change')}"
        is_alarming = any(other.answer is not Answer.PASSED for other in others)
        sections.append(Section(title, Lazy(others, describe_other), is_alarming, is_alarming))
    return sorted(sections, key=lambda section: (not section.is_alarming, not section.is_loss))


def _describe_family(
    result: Review, is_folded: bool, files: Mapping[str, str], kernels: Sequence[KernelChange]
) -> Row:
    symbol = kernels[0].symbol
    if not is_folded:
        name = demangle(symbol)
    elif kernels[1:]:
        name = get_family(symbol)
    else:
        name = _name_among(symbol, result.old.kernels if kernels[0].is_removed else result.new.kernels)
    return describe_kernel(kernels[0], name, files, is_folded)._replace(kernels=len(kernels))


def _name_among(symbol: str, symbols: Iterable[str]) -> str:
    """A long name keeps the template arguments in which it differs from the other instantiations."""
    name, family = get_short_name(symbol), split_name(symbol)
    if len(name) <= _LONGEST_WHOLE_NAME:
        return name
    others = demangle_all(it for it in symbols if family[-1] in it and split_name(it) == family)
    return label_apart({name, *map(get_short_name, others)}, "...")[name]


def _name_old(site: Site) -> str:
    """The old name of a renamed kernel, cut down to what has changed."""
    old, new = (get_short_name(each.row.symbol) for each in (site.first, site.last))
    if old == new:
        old, new = (demangle(each.row.symbol).removeprefix("void ") for each in (site.first, site.last))
    return show_difference(old, new, _LONGEST_WHOLE_NAME)


def describe_kernel(kernel: KernelChange, name: str, files: Mapping[str, str], is_short: bool = False) -> Row:
    site, outcome = kernel.worst or kernel.sites[0], kernel.outcome
    target, changes, references = site.target, [], []
    file = files.get(site.last.image.file, "")
    if outcome is Outcome.TARGET:
        targets = {it.target for it in kernel.sites if Finding.TARGET in it.findings and it.loss is site.loss}
        target, which = name_targets(targets, most=2), "these" if len(targets) > 1 else "this target"
        words = {None: "now an empty body or a trap", Loss.MACHINE_CODE: "no machine code any more"}
        changes = [words.get(site.loss, f"no longer built for {which}")]
    elif kernel.is_removed:
        target = name_targets({each.target for each in kernel.sites}, most=2)
    elif not (site.old and site.new):
        changes = _describe_lone(kernel, site)
    elif outcome is Outcome.MOVED:
        target = file = ""
        references.append(("to", kernel.moved_to[0]) if kernel.moved_to else ("within", site.last.image.file))
    elif outcome is Outcome.RENAMED:
        target, changes = "", [f"{'different' if kernel.is_code_changed else 'same'} code"]
        site = site if site.new_symbol else next(each for each in kernel.sites if each.new_symbol)
    else:
        changes = _list_changes(site, outcome)
    if file:
        references.append(("in", file))
    if site.new_symbol:
        references.append(("was", _name_old(site) if is_short else demangle(site.first.row.symbol)))
    doubt = _DOUBTS[kernel.doubt] if outcome is Outcome.NOT_JUDGED and kernel.doubt else ""
    if kernel.exceeded:
        doubt = f"beyond the accepted {', '.join(map(str, kernel.exceeded))}"
    return Row(name, 1, target, changes, references, doubt, kernel.is_accepted)


def _describe_lone(kernel: KernelChange, site: Site) -> list[str]:
    if site.new is None:
        return ["one variant fewer" if site.findings else "one copy fewer"]
    has_target = any(each.old and each.target == site.target for each in kernel.sites)
    what = "new variant" if has_target else "new target"
    figures, occupancy = site.new.row.figures, site.cost.new_occupancy
    words = [what] * (not kernel.is_added)
    for name in ("stack", "local", "spills", "spill_instructions"):
        if value := getattr(figures, name):
            words.append(
                f"{_SHORT_WORDS.get(name, FIGURES[name].words)} {value}" + " B" * FIGURES[name].is_bytes
            )
    words += [f"occupancy {occupancy.share:.0%}"] if occupancy else []
    words += [f"registers {figures.registers}"] if figures.registers else []
    return words + ["dynamic stack"] * bool(figures.dynamic_stack)


def _list_changes(site: Site, outcome: Outcome) -> list[str]:
    """What bears the outcome out comes first, then stack and spills, then occupancy."""
    cost, occupancy = site.cost, site.cost.new_occupancy
    changes = [each._replace(words=_SHORT_WORDS.get(each.name, each.words)) for each in list_changes(site)]
    leading = cost.evidence if outcome is Outcome.SLOWER else (outcome.value,)
    limits = occupancy.limit.replace("scalar registers", "scalar_registers") if occupancy else ""
    major = [it for it in changes if it.name not in _MINOR or it.name in leading or it.name in limits]
    words = {it.name: it.describe("B") for it in changes if is_stack(it)}
    words.update(zip(["occupancy"], describe_occupancy(site), strict=False))
    words |= {it.name: it.describe("B") for it in major or [it for it in changes if it.name not in COUNTS]}
    if "dynamic_stack" in words:
        words["dynamic_stack"] = (
            "a dynamic stack" if site.last.row.figures.dynamic_stack else "no dynamic stack any more"
        )
    if "debug_build" in words:
        built = f"built with {'-O0' if site.kind == Kind.AMDGPU else '-G'}"
        words["debug_build"] = built if site.last.row.figures.debug_build else f"no longer {built}"
    ordered = [words.pop(name) for name in leading if name in words] + list(words.values())
    if cost.lost_occupancy and occupancy and occupancy.limit == ALLOCATED_REGISTERS:
        ordered.append("limited by allocated registers, as under amdgpu_waves_per_eu")
    if site.first.image.target != site.last.image.target:
        ordered.append(f"in place of {site.first.image.target}")
    if site.cost.growth and not site.cost.changed:
        ordered.append(f"a function that it may call needs {site.cost.growth} B more stack")
    if outcome is Outcome.SLOWER:
        ordered[:1] = [": ".join([" and ".join(site.cost.reasons), *ordered[:1]])]
    if not (ordered or site.is_code_changed):
        return ["different metadata"]
    if ordered or site.last.row.figures.registers is not None:
        return ordered or ["different code, same figures"]
    return ["different PTX" if site.kind == Kind.PTX else "different code"]


def _name_dropped(dropped: DroppedTarget) -> str:
    return dropped.target.replace("sm_", "compute_") if dropped.kind == Kind.PTX else dropped.target


def describe_dropped(dropped: DroppedTarget) -> Row:
    what = "PTX" if dropped.kind == Kind.PTX else dropped.loss
    who = count(len(dropped.symbols), "kernel has", "kernels have") if dropped.symbols else "there is"
    references = [("in", name_innermost(dropped.file))] if dropped.file else []
    change = f"{who} no {what} for it any more" if dropped.loss else "its GPUs run another target's code"
    return Row(_name_dropped(dropped), 1, "", [change], references, is_accepted=dropped.is_accepted)


def describe_other(other: KernelChange) -> Row:
    changes = [] if other.role is Role.MODULE else [_ROLES[other.role]]
    if other.findings:
        changes.append(
            "no longer built for this target" if Finding.TARGET in other.findings else "changed or new"
        )
    doubt = _DOUBTS[other.doubt] if other.doubt and other.answer is Answer.UNKNOWN else ""
    target = name_targets({site.target for site in other.sites}, most=1)
    first = min((site.last.image.file for site in other.sites), key=natural)
    references = [("in", first)] if other.role is Role.MODULE else []
    return Row(demangle(other.symbol), 1, target, changes, references, doubt, other.is_accepted)
