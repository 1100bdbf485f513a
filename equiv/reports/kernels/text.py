"""The kernels that deserve a look, on one screen. `verbose` gives every row."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from equiv.demangling import demangle, demangle_all, get_short_name
from equiv.kernel_names import get_family, shorten_apart
from equiv.model import Occupancy
from equiv.reports.build_summary import describe_empty, iter_footnotes
from equiv.reports.kernels.batches import iter_batches
from equiv.reports.screen import WIDTH, Line, Screen, Style, Styled, printable, tabulate, wrap
from equiv.reports.words import count, name_target, name_targets
from equiv.results.kernels import KernelReport, KernelRow, Sort

_MOST_ROWS = 16
_MOST_SPILLING = 6
_MOST_NEAR = 4
_NEAR_REGISTERS = 4
_LOW_OCCUPANCY = 0.5
_NARROWEST_NAME = 40
_ABSENT = "-"


class _Group(NamedTuple):
    """The rows that one line stands for. It shows the first, which is the worst."""

    name: str
    rows: list[KernelRow]


class _Section(NamedTuple):
    title: str
    groups: list[_Group]
    room: int


def render(report: KernelReport, verbose: bool) -> Iterator[Screen]:
    build = report.build
    if not build.images:
        yield describe_empty(build, verbose)
        return
    yield [Styled(line, Style.STRONG) for line in wrap(_summarise(report.rows), WIDTH)]
    if report.rows:
        yield from _iter_every_row(report.rows) if verbose else [list(_iter_sections(report))]
    notes = [
        Styled(f"  {line}", Style.FAINT) for note in _iter_notes(report) for line in wrap(note, WIDTH - 2)
    ]
    if footer := [*notes, *iter_footnotes(build, verbose)]:
        yield ["", *footer]


def _count_kernels(rows: Iterable[KernelRow]) -> int:
    return len({row.symbol for row in rows})


def _summarise(rows: Sequence[KernelRow]) -> str:
    if not rows:
        return "no kernel was found"
    found = f"{count(_count_kernels(rows), 'kernel')} on {name_targets({row.target for row in rows})}"
    if all(not row.has_figures for row in rows):
        return f"{found}, with no figures"
    found += (
        f": {_count_kernels(row for row in rows if row.may_spill) or 'none'} with spills or a stack frame"
    )
    if any(row.occupancy for row in rows):
        low = _count_kernels(row for row in rows if row.occupancy and row.occupancy.share < _LOW_OCCUPANCY)
        found += f", {low or 'none'} below {_LOW_OCCUPANCY:.0%} occupancy"
    return found


def _list_sections(report: KernelReport) -> list[_Section]:
    rows = report.rows
    fold = _choose_folding(report)
    if report.sort:
        return [_Section(f"By {report.sort}", fold(rows), _MOST_ROWS)]
    spilling = fold([row for row in rows if row.may_spill])
    others = fold([row for row in rows if not row.may_spill])
    room = min(len(spilling), max(_MOST_SPILLING, _MOST_ROWS - len(others)))
    near = fold(sorted(filter(_is_near, rows), key=_get_gain, reverse=True))
    near.sort(key=lambda group: -_count_kernels(group.rows))
    if len(spilling) + len(others) <= _MOST_ROWS:
        near = []
    title = "Lowest occupancy" if others and others[0].rows[0].occupancy else "Kernels"
    sections = [
        _Section("Spills or a stack frame", spilling, room),
        _Section(
            title + " among the rest" * bool(spilling), others, _MOST_ROWS - room - min(len(near), _MOST_NEAR)
        ),
        _Section(f"At most {_NEAR_REGISTERS} registers from a higher occupancy", near, _MOST_NEAR),
    ]
    return [section for section in sections if section.groups]


def _choose_folding(report: KernelReport) -> Callable[[Sequence[KernelRow]], list[_Group]]:
    """Templates fold unless kernels were asked for by name. Targets fold where the screen is too short."""
    symbols = demangle_all(row.symbol for row in report.rows)
    names = {symbol: symbol if report.is_narrowed else get_family(symbol) for symbol in symbols}
    has_room = len({(names[row.symbol], row.target) for row in report.rows}) <= _MOST_ROWS

    def fold(rows: Sequence[KernelRow]) -> list[_Group]:
        groups: defaultdict[Hashable, list[KernelRow]] = defaultdict(list)
        for row in rows:
            variant = row.figures if report.is_narrowed else None
            groups[names[row.symbol], has_room and (row.target, variant)].append(row)
        return [_Group(names[group[0].symbol], group) for group in groups.values()]

    return fold


def _is_near(row: KernelRow) -> bool:
    occupancy = row.occupancy
    return bool(
        occupancy
        and occupancy.next_step
        and occupancy.limit == "registers"
        and occupancy.next_step[0] <= _NEAR_REGISTERS
    )


def _get_gain(row: KernelRow) -> tuple[float, int]:
    assert row.occupancy
    assert row.occupancy.next_step
    saving, share = row.occupancy.next_step
    return share - row.occupancy.share, -saving


def _iter_sections(report: KernelReport) -> Iterator[Line]:
    sections = _list_sections(report)
    shown = [group for section in sections for group in section.groups[: section.room]]
    header, *lines = _tabulate([group.rows[0] for group in shown], report.sort, verbose=False)
    width = max(WIDTH - len(header) - 2, _NARROWEST_NAME)
    names = _name_groups(shown)
    labels = shorten_apart(names, width)
    entries = zip(shown, lines, names, strict=True)
    for title, groups, room in sections:
        yield from ("", Styled(title, Style.STRONG), Styled(f"{header}  kernel", Style.FAINT))
        for _, (group, line, name) in zip(range(min(room, len(groups))), entries, strict=False):
            yield f"{line}  {labels[name]}"
            if notes := "; ".join(
                filter(None, (_describe_group(group), _describe_limit(group.rows[0].occupancy)))
            ):
                yield Styled(f"{'':{max(min(len(header) + 4, WIDTH - len(notes)), 4)}}{notes}", Style.FAINT)
        if rest := [row for group in groups[room:] for row in group.rows]:
            yield Styled(f"  and {count(_count_kernels(rest), 'more kernel')} (-v lists them)", Style.FAINT)


def _name_groups(groups: Sequence[_Group]) -> list[str]:
    """Overloads keep their parameters."""
    symbols = [group.rows[0].symbol if _count_kernels(group.rows) == 1 else "" for group in groups]
    overloads: defaultdict[str, set[str]] = defaultdict(set)
    for symbol in symbols:
        overloads[get_short_name(symbol)].add(symbol)
    names = {
        symbol: short if len(alike) == 1 else demangle(symbol).removeprefix("void ")
        for short, alike in overloads.items()
        for symbol in alike
    }
    return [printable(names[symbol] or group.name) for symbol, group in zip(symbols, groups, strict=True)]


def _describe_group(group: _Group) -> str:
    kernels, targets = _count_kernels(group.rows), len({row.target for row in group.rows})
    if kernels > 1:
        return f"worst of {kernels} kernels"
    if len(group.rows) > targets:
        return f"worst of {len(group.rows)} variants"
    return f"worst of {targets} targets" if targets > 1 else ""


def _describe_limit(occupancy: Occupancy | None) -> str:
    if not (occupancy and occupancy.limit):
        return ""
    if not occupancy.next_step:
        return f"limited by {occupancy.limit.replace('shared', 'shared memory')}"
    saving, share = occupancy.next_step
    if occupancy.limit == "shared":
        return f"{count(saving, 'byte')} less shared memory would give {share:.0%}"
    return f"{count(saving, occupancy.limit.removesuffix('s'))} fewer would give {share:.0%}"


def _iter_every_row(rows: Sequence[KernelRow]) -> Iterator[Screen]:
    header, *lines = _tabulate(rows, None, verbose=True)
    yield ["", Styled(f"{header}  kernel", Style.FAINT)]
    remaining = iter(lines)
    for batch in iter_batches(rows):
        yield [f"{next(remaining)}  {row.name}" for row in batch]


def _tabulate(rows: Sequence[KernelRow], sort: Sort | None, verbose: bool) -> list[str]:
    """A header, and a line for each row. A column that would tell nothing is left out."""
    figures = [row.figures for row in rows]
    columns: dict[str, Sequence[object]] = {
        "registers": [each.registers for each in figures],
        "stack": [f"{each.stack}+" if each.dynamic_stack else each.stack for each in figures],
        "local": [each.local for each in figures],
        "spills": [each.spills for each in figures],
        "shared": [each.shared for each in figures],
        "bound": [each.launch_bound or None for each in figures],
        "code": [each.code for each in figures],
        "copies": [row.copies for row in rows],
        "occupancy": [row.occupancy and f"{row.occupancy.share:.0%}" for row in rows],
    }
    is_wanted = {
        "local": any(columns["local"]),
        "spills": any(columns["spills"]),
        "bound": any(columns["bound"]),
        "code": verbose,
        "copies": verbose and any(row.copies > 1 for row in rows),
        "occupancy": any(columns["occupancy"]),
    }
    columns = {name: cells for name, cells in columns.items() if name == sort or is_wanted.get(name, True)}
    alignments = ">" * len(columns) + "<" * (1 + verbose)
    columns["target"] = [name_target(row.target) + f" {row.kind}" * (not row.has_figures) for row in rows]
    if verbose:
        columns["limit"] = [_describe_limit(row.occupancy) for row in rows]
    cells = (
        [_ABSENT if it is None else str(it) for it in row] for row in zip(*columns.values(), strict=True)
    )
    return tabulate([list(columns), *cells], alignments)


def _iter_notes(report: KernelReport) -> Iterator[str]:
    rows = report.rows
    if any(row.occupancy for row in rows):
        yield (
            "Occupancy is theoretical, and ignores dynamic shared memory. It holds at the kernel's launch "
            f"bound, or at {report.block_size} threads (--block-size) if it has none. Stack and shared are bytes."
        )
    if any(row.figures.dynamic_stack for row in rows):
        yield "A + marks a stack that grows at run time, as with recursion."
    unjudged = [row for row in rows if row.has_figures and not row.occupancy]
    if targets := {
        row.target for row in unjudged if row.figures.launch_bound is not None or not report.build.is_snapshot
    }:
        yield f"Occupancy is not known for {name_targets(targets)}."
    if report.build.is_snapshot and any(row.figures.launch_bound is None for row in unjudged):
        yield "Occupancy is not known where the snapshot lacks launch bounds: take it again with this release."
    if bare := [row for row in rows if not row.has_figures]:
        kinds = ", ".join(sorted({row.kind for row in bare}))
        targets = {row.target for row in bare}
        yield (
            f"There are no figures for {count(_count_kernels(bare), 'kernel')} on {name_targets(targets)}: "
            f"the {kinds} records none."
        )
    if report.sealed:
        yield f"The kernels of {count(report.sealed, 'sealed image')} are not listed; equiv list shows those images."
