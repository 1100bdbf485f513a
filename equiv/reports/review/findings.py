"""The words that every format shares: the headline, and the kernels under their headings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from equiv.demangling import demangle, demangle_all, get_short_name
from equiv.kernel_names import get_family
from equiv.model import Kind, Role
from equiv.model.figures import ALLOCATED_REGISTERS
from equiv.ordering import natural
from equiv.reports.words import count, name_target, name_targets
from equiv.results.gates import Answer
from equiv.results.review import (
    DEFAULT_FAIL_ON,
    Cost,
    Doubt,
    DroppedTarget,
    Finding,
    KernelReview,
    OtherChange,
    Outcome,
    Review,
    Site,
)

# What one kernel did, what several did, and the heading.
_WORDS = {
    Outcome.STACK: ("spills more", "spill more", "More stack or spills"),
    Outcome.OCCUPANCY: ("lost occupancy", "", "Lower occupancy"),
    Outcome.TARGET: ("lost a target", "", "Lost a target"),
    Outcome.REGISTERS: ("uses more registers", "use more registers", "More registers"),
    Outcome.SHARED: ("uses more shared memory", "use more shared memory", "More shared memory"),
    Outcome.CODE: ("has different code", "have different code", "Different code"),
    Outcome.NOT_JUDGED: ("cannot be judged", "", "Cannot be judged"),
    Outcome.BETTER: ("better", "", "Better"),
    Outcome.CHANGED: ("changed with no loss", "", "Changed with no loss"),
    Outcome.RENAMED: ("renamed", "", "Renamed"),
    Outcome.EXTENDED: ("gained a target or variant", "", "Gained a target or variant"),
    Outcome.MOVED: ("moved", "", "Moved"),
    Outcome.ADDED: ("added", "", "Added"),
    Outcome.REMOVED: ("removed", "", "Removed"),
    Outcome.METADATA: ("changed only in metadata", "", ""),
    Outcome.UNCHANGED: ("unchanged", "", ""),
}
_LOSSES = (Outcome.STACK, Outcome.OCCUPANCY, Outcome.TARGET, Outcome.REGISTERS, Outcome.SHARED, Outcome.CODE)
_DOUBTS = {
    Doubt.NO_FIGURES: "only machine code has figures",
    Doubt.NO_LAUNCH_BOUND: "occupancy may be lower",
    Doubt.NO_OCCUPANCY_TABLE: "no occupancy table for this target",
    Doubt.NOT_LOCATED: "the change may be in code or data",
}
_ROLES = {Role.FUNCTION: "device function", Role.VARIABLE: "variable", Role.MODULE: "section or image"}
_FIGURES = {
    "stack": "stack {} B",
    "local": "local memory {} B",
    "spills": "spills {}",
    "occupancy": "occupancy {}",
    "registers": "registers {}",
    "scalar_registers": "scalar registers {}",
    "shared": "shared {} B",
    "launch_bound": "launch bound {}",
    "cluster": "cluster {}",
    "barriers": "barriers {}",
    "wave_size": "wave size {}",
}
_LEADING = {Outcome.OCCUPANCY: "occupancy", Outcome.REGISTERS: "registers", Outcome.SHARED: "shared"}


class Row(NamedTuple):
    """Only `change` is sure to hold no text from a binary."""

    name: str
    kernels: int
    """How many instantiations it stands for. The rest is of the worst."""
    target: str
    change: str
    reference: str = ""
    """A name or a file that ends the sentence in `change`."""
    is_accepted: bool = False


class Section(NamedTuple):
    title: str
    rows: Sequence[Row]
    is_alarming: bool


def get_verdict(result: Review) -> str:
    if result.answer is not Answer.FAILED:
        return result.answer.upper()
    losses = set(DEFAULT_FAIL_ON).intersection(result.details.question.fail_on)
    return "WORSE" if any(kernel.findings & losses for kernel in list_failing(result)) else "FAILED"


def list_failing(result: Review) -> list[KernelReview]:
    return [each for each in result.details.kernels if each.answer is Answer.FAILED and not each.is_accepted]


def get_headline(result: Review) -> str:
    """Each kernel is counted once."""
    kernels = result.details.kernels
    counts = Counter(kernel.outcome for kernel in kernels)
    accepted = Counter(kernel.outcome for kernel in kernels if kernel.is_accepted)
    text = ""
    for outcome in filter(counts.get, Outcome):
        one, several, _ = _WORDS[outcome]
        number = counts[outcome]
        text += f"{', ' if outcome in _LOSSES else '; '}{number}" if text else count(number, "kernel")
        text += f" {one if number == 1 else several or one}"
        if accepted[outcome]:
            text += " (accepted)" if accepted[outcome] == number else f" ({accepted[outcome]} accepted)"
    parts = [count(len(result.problems), "problem")] if result.problems else []
    if dropped := result.details.dropped:
        parts.append(f"{name_targets({each.target for each in dropped}, most=2)} dropped")
    # Where kernels changed too, that is no news.
    others = (it for it in result.details.others if it.answer is not Answer.PASSED or not result.code_changed)
    parts += (f"{each} changed" for each in count_others(others))
    losses, _, rest = text.partition("; ") if any(map(counts.get, _LOSSES)) else ("", "", text)
    return "; ".join(filter(None, (losses, *parts, rest))) or "no kernel was found"


def count_others(others: Iterable[OtherChange]) -> list[str]:
    return [
        count(number, _ROLES[role], "sections or images" * (role is Role.MODULE))
        for role, number in Counter(other.role for other in others).items()
    ]


def list_sections(result: Review, is_folded: bool) -> list[Section]:
    """The alarming ones first."""
    groups: defaultdict[Outcome, list[KernelReview]] = defaultdict(list)
    for kernel in result.details.kernels:
        if _WORDS[kernel.outcome][2]:
            groups[kernel.outcome].append(kernel)
    demangle_all(kernel.symbol for kernels in groups.values() for kernel in kernels)
    sections = []
    for outcome, kernels in groups.items():
        rows = (
            _fold(kernels)
            if is_folded
            else [describe_kernel(each, demangle(each.symbol)) for each in kernels]
        )
        is_alarming = kernels[0].is_alarming
        sections.append(Section(f"{_WORDS[outcome][2]}: {count(len(kernels), 'kernel')}", rows, is_alarming))
    if dropped := result.details.dropped:
        sections.append(Section("Dropped from the whole build", list(map(describe_dropped, dropped)), True))
    others = [other for other in result.details.others if other.answer is not Answer.PASSED or not is_folded]
    if others:
        title = f"Outside the kernels: {count(len(others), 'change')}"
        is_alarming = any(other.answer is not Answer.PASSED for other in others)
        sections.append(Section(title, list(map(describe_other, others)), is_alarming))
    return sorted(sections, key=lambda section: not section.is_alarming)


def _fold(kernels: Sequence[KernelReview]) -> list[Row]:
    families: defaultdict[tuple[str, bool], list[KernelReview]] = defaultdict(list)
    for kernel in kernels:
        families[get_family(kernel.symbol), kernel.is_accepted].append(kernel)
    return [
        describe_kernel(group[0], family if group[1:] else get_short_name(group[0].symbol), len(group))
        for (family, _), group in families.items()
    ]


def describe_kernel(kernel: KernelReview, name: str, kernels: int = 1) -> Row:
    site = kernel.worst
    if site is None:
        return Row(name, kernels, "", "")
    target, change, reference = name_target(site.target), "", ""
    if Finding.TARGET in site.findings and kernel.outcome is Outcome.TARGET:
        lost = [each for each in kernel.sites if Finding.TARGET in each.findings and not each.is_dropped]
        targets = {each.target for each in lost if each.is_kind_gone == site.is_kind_gone}
        target, which = name_targets(targets, most=2), "these" if len(targets) > 1 else "this target"
        change = "no machine code any more in" if site.is_kind_gone else f"no longer built for {which} in"
        reference = site.old.file if site.old else ""
    elif kernel.is_removed:
        target = name_targets({each.target for each in kernel.sites}, most=2)
    elif site.old is None or site.new is None:
        change = _describe_lone(kernel, site)
    elif kernel.outcome is Outcome.MOVED:
        moved = next(
            (each for each in kernel.sites if each.old and each.new and each.old.file != each.new.file), None
        )
        change, reference = ("to", moved.new.file) if moved and moved.new else ("within", site.new.file)
        target = ""
    elif kernel.outcome is Outcome.RENAMED:
        target, reference = "", demangle(kernel.old_symbols[0])
        change = f"{'different' if kernel.is_code_changed else 'same'} code, was"
    else:
        changes = _list_changes(site.old, site.new, _LEADING.get(kernel.outcome))
        change = ", ".join(changes) or _describe_code(site.old, site.new, site.kind)
    if kernel.outcome is Outcome.NOT_JUDGED and kernel.doubt:
        change = f"{change}; {_DOUBTS[kernel.doubt]}"
    return Row(name, kernels, target, change, reference, kernel.is_accepted)


def _describe_lone(kernel: KernelReview, site: Site) -> str:
    if site.new is None:
        return "" if site.is_dropped else "one variant fewer" if site.findings else "one copy fewer"
    has_target = any(each.old and each.target == site.target for each in kernel.sites)
    what = "new kernel" if kernel.is_added else "new variant" if has_target else "new target"
    figures = _get_figures(site.new)
    shown = [
        name
        for name in ("stack", "local", "spills", "occupancy", "registers")
        if figures[name] not in (0, None)
    ]
    words = [_FIGURES[name].format(figures[name]) for name in shown]
    words += ["dynamic stack"] * bool(site.new.figures.dynamic_stack)
    return ", ".join(words if kernel.outcome is Outcome.ADDED else [what, *words])


def _get_figures(cost: Cost) -> dict[str, object]:
    figures: dict[str, object] = {name: getattr(cost.figures, name, None) for name in _FIGURES}
    if cost.occupancy:
        figures["occupancy"] = f"{cost.occupancy.share:.0%}"
    return figures | {name: "none" for name in ("launch_bound", "cluster") if figures[name] == 0}


def _list_changes(old: Cost, new: Cost, leading: str | None) -> list[str]:
    before, after = _get_figures(old), _get_figures(new)
    names = [
        name for name in _FIGURES if before[name] != after[name] and None not in (before[name], after[name])
    ]
    if new.occupancy is None or "scalar" not in new.occupancy.limit:
        names = [name for name in names if name != "scalar_registers"] or names
    names.sort(key=lambda name: name != leading)
    changes = [_FIGURES[name].format(f"{before[name]} -> {after[name]}") for name in names]
    if "occupancy" in names and new.occupancy and new.occupancy.limit == ALLOCATED_REGISTERS:
        changes.append("limited by allocated registers, as under amdgpu_waves_per_eu")
    if bool(old.figures.dynamic_stack) != bool(new.figures.dynamic_stack):
        changes.insert(0, "a dynamic stack" if new.figures.dynamic_stack else "no dynamic stack any more")
    return changes


def _describe_code(old: Cost, new: Cost, kind: str) -> str:
    if old.figures.stack is None:
        return "different PTX" if kind == Kind.PTX else "different code"
    if old.figures.code == new.figures.code or None in (old.figures.code, new.figures.code):
        return "different code, same figures"
    return f"code {old.figures.code} -> {new.figures.code} B"


def describe_dropped(dropped: DroppedTarget) -> Row:
    what = "machine code" if dropped.keeps_other_code else "code"
    return Row(
        name_target(dropped.target),
        1,
        "",
        f"{count(dropped.kernels, 'kernel has', 'kernels have')} no {what} for it any more",
    )


def describe_other(other: OtherChange) -> Row:
    what = "" if other.role is Role.MODULE else f"{_ROLES[other.role]}, "
    change = "no longer built for this target" if other.finding is Finding.TARGET else f"{what}changed or new"
    if other.doubt and other.answer is Answer.UNKNOWN:
        change = f"{change}; {_DOUBTS[other.doubt]}" if other.finding else _DOUBTS[other.doubt]
    target = name_targets(set(other.targets), most=1)
    if other.role is Role.MODULE:
        first = min(other.files, key=natural)
        return Row(other.symbol, 1, target, f"{change}, in", first, other.is_accepted)
    return Row(demangle(other.symbol), 1, target, change, "", other.is_accepted)
