"""What a comparison found, in words and grouped by kernel. Every report for people renders these."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from equiv.demangling import demangle, demangle_all, get_short_name
from equiv.model import LAYOUT, Category, Kind, Role, Side, Verdict
from equiv.reports.build_summary import describe_problem
from equiv.reports.words import count, name_innermost, name_some, name_target, name_targets
from equiv.results.comparison import (
    Change,
    Comparison,
    ModuleChange,
    ResourceChange,
    Site,
    Status,
    TargetChange,
)

OUTCOMES: dict[Status | Category, str] = {
    Category.CODE: "code changed",
    Category.DATA: "data changed",
    Category.METADATA: "only metadata changed",
    Status.REMOVED: "removed",
    Status.ADDED: "added",
    Status.RENAMED: "renamed",
    Status.MOVED: "moved",
}
"""The most urgent first."""
_TARGET_VERBS = {Side.LEFT: "dropped", Side.RIGHT: "added"}
_IN_BYTES = {
    "stack": "stack frame",
    "local": "local memory",
    "spills": "spills",
    "shared": "shared memory",
    "constant": "constant memory",
    "arguments": "arguments",
    "parameters": "parameters",
    "code": "code size",
}
_OPTIONAL = frozenset({"launch bound", "register cap", "cluster", "cluster bound"})
"""A kernel that sets none has 0."""


class Item(NamedTuple):
    name: str
    """Text from a binary: a symbol or a path."""
    notes: tuple[str, ...] = ()
    """The first is the one to show where there is room for one."""


class Section(NamedTuple):
    title: str
    items: Sequence[Item]
    is_alarming: bool = False
    is_prose: bool = False
    """The names of its items are phrases, in which a name from a binary may stand."""


def get_headline(result: Comparison) -> str:
    """What follows the verdict on the first line."""
    files = result.details.files
    if result.verdict.is_equivalent:
        images = count(len({image.identity for image in result.left.images}), "distinct device image")
        return f"{images}, {count(len(result.left.kernels), 'kernel')}, in {count(len(files), 'file pair')}"
    if result.verdict is Verdict.INCONCLUSIVE:
        if not result.problems[0].file:
            return result.problems[0].message
        unproven = count(len({problem.file for problem in result.problems}), "file")
        return f"no difference was found, but {unproven} could not be proven equal"
    if result.is_only_metadata:
        headline = "only metadata changed; machine code and data are equal"
        retuned = sum(map(_is_retuned, result.details.changes))
        return f"{headline}, but the figures of {count(retuned, 'kernel')} are not" if retuned else headline
    differing = [pair for pair in files if pair.verdict is Verdict.DIFFERING and not pair.is_lone]
    where = name_innermost(differing[0].name) if len(differing) == 1 else count(len(differing), "file")
    within = "; ".join(_iter_claims(result))
    lone = [section.title for section in _iter_lone_files(result)]
    # Kernels can be followed into files that have no partner.
    claims = [f"{within} in {where}"] if differing else [within] * bool(result.details.changes)
    return "; ".join(claims + lone)


def _is_retuned(change: Change) -> bool:
    """Such as by a launch bound, which would be lost among the kernels that only have a new version stamp."""
    return any(site.resources for site in change.sites) and change.outcome is Category.METADATA


def _iter_claims(result: Comparison) -> Iterator[str]:
    details = result.details
    for side, verb in _TARGET_VERBS.items():
        if targets := {change.target for change in _list_targets(result, side, is_whole=True)}:
            yield f"{name_targets(targets, most=2)} {verb}"
    kernels = Counter(change.status for change in details.changes if change.role is Role.KERNEL)
    if changed := kernels.pop(Status.CHANGED, 0):
        total = count(max(len(result.left.kernels), changed), "kernel")
        yield ", ".join(
            [f"{changed} of {total} changed", *(f"{kernels[key]} {key}" for key in sorted(kernels))]
        )
    elif kernels:
        yield ", ".join(f"{count(kernels[key], 'kernel')} {key}" for key in sorted(kernels))
    elif others := Counter(change.role for change in details.changes):
        yield " and ".join(count(others[role], role) for role in sorted(others)) + " changed"
    elif details.module_changes:
        categories = sorted({change.category for change in details.module_changes})
        yield f"{' and '.join(categories)} outside any kernel changed"
    if in_part := {change.target for change in details.target_changes if not change.is_whole}:
        yield f"some images for {name_targets(in_part, most=2)} on one side only"


def iter_sections(result: Comparison) -> Iterator[Section]:
    """The most urgent first."""
    sections = (
        *_iter_lone_targets(result),
        *_iter_kernels(result),
        *_iter_lone_files(result),
        *(_list_members(result, role) for role in (Role.FUNCTION, Role.VARIABLE)),
        Section(
            "changed outside any kernel",
            [_describe_module(change, result) for change in result.details.module_changes],
            is_prose=True,
        ),
        _list_problems(result),
    )
    return (section for section in sections if section.items)


def _list_targets(result: Comparison, side: Side, is_whole: bool) -> list[TargetChange]:
    return [each for each in result.details.target_changes if (each.side, each.is_whole) == (side, is_whole)]


def _iter_lone_targets(result: Comparison) -> Iterator[Section]:
    for is_whole in (True, False):
        for side, verb in _TARGET_VERBS.items():
            lead = f"{verb}: " if is_whole else ""
            items = [
                Item(
                    name_target(change.target),
                    (f"{lead}{', '.join(change.kinds)} in {_name_files(change.files)}",),
                )
                for change in _list_targets(result, side, is_whole)
            ]
            what = (
                count(len(items), "target") if is_whole else f"some images for {count(len(items), 'target')}"
            )
            yield Section(f"{what} only on the {side}", items, is_alarming=side is Side.LEFT)


def _iter_lone_files(result: Comparison) -> Iterator[Section]:
    differing = [pair for pair in result.details.files if pair.verdict is Verdict.DIFFERING]
    for side in Side:
        if items := [Item(pair.name) for pair in differing if not getattr(pair, side.other)]:
            yield Section(f"{count(len(items), 'file')} with device code only on the {side}", items)


def _list_problems(result: Comparison) -> Section:
    problems = [problem for problem in result.problems if problem.file]
    items = [Item(place, (message,)) for place, message in map(describe_problem, problems)]
    return Section(
        f"{count(len(items), 'problem')} in the way of a proof", items, is_alarming=True, is_prose=True
    )


def _iter_kernels(result: Comparison) -> Iterator[Section]:
    kernels = [change for change in result.details.changes if change.role is Role.KERNEL]
    names = _name_changes(kernels)
    slowed = [change for change in kernels if change.growth]
    items = [
        Item(names[change.symbol], _get_notes(change, result, with_outcome=True))
        for change in sorted(slowed, key=lambda change: change.growth, reverse=True)
    ]
    yield Section(f"stack frame or spills grew in {count(len(items), 'kernel')}", items, is_alarming=True)
    crowded = [change for change in kernels if change.lost_occupancy and not change.growth]
    items = [
        Item(names[change.symbol], _get_notes(change, result, with_outcome=True))
        for change in sorted(crowded, key=lambda change: change.lost_occupancy, reverse=True)
    ]
    yield Section(f"theoretical occupancy fell in {count(len(items), 'kernel')}", items, is_alarming=True)
    rest = [change for change in kernels if not (change.growth or change.lost_occupancy)]
    items = [Item(names[change.symbol], _get_notes(change, result)) for change in rest if _is_retuned(change)]
    yield Section(f"the code is the same, but figures changed in {count(len(items), 'kernel')}", items)
    groups: defaultdict[Status | Category, list[Change]] = defaultdict(list)
    for change in rest:
        if not _is_retuned(change):
            groups[change.outcome].append(change)
    for outcome in filter(groups.__contains__, OUTCOMES):
        changes = sorted(groups[outcome], key=lambda change: (-_get_weight(change), names[change.symbol]))
        number = count(len(changes), "kernel")
        title = f"{number} {outcome}" if isinstance(outcome, Status) else f"{OUTCOMES[outcome]} in {number}"
        is_uniform = len({_get_targets(change) for change in changes}) == 1
        if is_uniform:
            title += f", on {_name_sites(changes[0], result)}"
        yield Section(
            title,
            [
                Item(names[change.symbol], _get_notes(change, result, with_targets=not is_uniform))
                for change in changes
            ],
        )


def _list_members(result: Comparison, role: Role) -> Section:
    changes = [change for change in result.details.changes if change.role is role]
    names = _name_changes(changes)
    items = [
        Item(names[change.symbol], _get_notes(change, result, with_outcome=True))
        for change in sorted(
            changes, key=lambda change: (-change.growth, list(OUTCOMES).index(change.outcome))
        )
    ]
    statuses = {change.status for change in changes}
    status = statuses.pop() if len(statuses) == 1 else Status.CHANGED
    return Section(f"{count(len(items), f'device {role}')} {status}", items)


def _describe_module(change: ModuleChange, result: Comparison) -> Item:
    name = "the order or placement of sections and symbols" if change.name == LAYOUT else change.name
    where = f"on {name_targets(set(change.targets), result.left.targets & result.right.targets)}"
    return Item(name, (f"{change.detail}, {where}" if change.detail else f"{change.category}, {where}",))


def name_symbols(symbols: Iterable[str]) -> dict[str, str]:
    """Demangled, with parameters only where they tell overloads apart."""
    names = {symbol: get_short_name(symbol) for symbol in demangle_all(symbols)}
    for get_longer in (demangle, str):
        uses = Counter(names.values())
        names = {symbol: get_longer(symbol) if uses[name] > 1 else name for symbol, name in names.items()}
    return names


def _get_urgency(site: Site) -> tuple[int, float, bool, int]:
    has_local_memory = any(figure.is_local_memory for figure in site.resources)
    return site.growth, site.lost_occupancy, has_local_memory, len(site.resources)


def _get_weight(change: Change) -> int:
    """Kernels whose stack frame shrank come first, then those whose registers or memory changed."""
    figures = [figure for site in change.sites for figure in site.resources]
    return 2 * any(figure.is_local_memory for figure in figures) + any(
        figure.name != "code" for figure in figures
    )


def _get_targets(change: Change) -> frozenset[tuple[str, str]]:
    return frozenset((site.kind, site.target) for site in change.sites)


def _name_sites(change: Change, result: Comparison) -> str:
    targets = name_targets({site.target for site in change.sites}, result.left.targets & result.right.targets)
    return f"{targets}, in PTX only" if {site.kind for site in change.sites} == {Kind.PTX} else targets


def _name_files(files: Sequence[str]) -> str:
    return name_some(list(map(name_innermost, files)), most=1)


def _get_notes(
    change: Change, result: Comparison, with_targets: bool = True, with_outcome: bool = False
) -> tuple[str, ...]:
    targets: defaultdict[str, set[str]] = defaultdict(set)
    for site in sorted((site for site in change.sites if site.resources), key=_get_urgency, reverse=True):
        targets[describe_figures(site)].add(site.target)
    all_targets = {site.target for site in change.sites}
    notes = [
        figures + ("" if on == all_targets else f" ({name_targets(on, most=2)})")
        for figures, on in targets.items()
    ]
    if change.moved_to:
        notes[:1] = ["; ".join([*notes[:1], f"moved to {_name_files(change.moved_to)}"])]
    elif change.status is Status.MOVED:
        notes[:1] = ["; ".join([*notes[:1], "now in the place of another kernel of this name"])]
    if change.new_symbols and change.status is not Status.RENAMED:
        notes[:1] = ["; ".join([*notes[:1], "renamed"])]
    for status in (Status.REMOVED, Status.ADDED):
        if change.status is not status and (
            on := {site.target for site in change.sites if site.status is status}
        ):
            notes.append(f"{status} on {name_targets(on)}")
    if with_targets:
        with_outcome &= not (change.moved_to and change.status is Status.MOVED)
        where = f"{OUTCOMES[change.outcome] + ' ' if with_outcome else ''}on {_name_sites(change, result)}"
        notes[:1] = ["; ".join([*notes[:1], where])]
    return tuple(notes)


def _name_changes(changes: Sequence[Change]) -> dict[str, str]:
    """By the left's symbol. A renamed one has both names, unless only a generated part differs."""
    journeys = {
        change.symbol: [
            change.symbol,
            *(symbol for symbol in change.new_symbols[:1] if demangle(symbol) != demangle(change.symbol)),
        ]
        for change in changes
    }
    names = name_symbols(symbol for symbols in journeys.values() for symbol in symbols)
    return {first: " -> ".join(names[symbol] for symbol in symbols) for first, symbols in journeys.items()}


def describe_figures(site: Site) -> str:
    ordered = sorted(
        site.resources,
        key=lambda figure: (not figure.is_local_memory, figure.name in _IN_BYTES, figure.name == "code"),
    )
    changes = list(map(_describe_figure, ordered))
    if site.occupancy:
        position = sum(figure.is_local_memory for figure in ordered)
        changes.insert(position, f"occupancy {site.occupancy[0]:.0%} -> {site.occupancy[1]:.0%}")
    return ", ".join(changes)


def _describe_figure(figure: ResourceChange) -> str:
    name, left, right = figure
    if name in _OPTIONAL:
        return f"{name} {left or 'none'} -> {right or 'none'}"
    return f"{_IN_BYTES.get(name, name)} {left} -> {right}{' bytes' if name in _IN_BYTES else ''}"
