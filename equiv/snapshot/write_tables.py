"""The tables of a group's images as the entries of format 3, in which a kernel's rows stand together.

Most figures have one usual value in all kernels of a group. Only the columns of the others are unpacked.
"""

import struct
from array import array
from binascii import b2a_base64
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress, repeat
from operator import ne
from typing import Any, NamedTuple

from equiv.model import FIGURES, LARGEST_FIGURE, PACKED_DIGESTS, UNKNOWN_FIGURE, PartKey, Role, Table
from equiv.snapshot import Captions
from equiv.snapshot.format3 import FIRST_COLUMNS, SAME_DIGESTS
from equiv.snapshot.rows import shorten_symbol
from equiv.snapshot.spelling import spell, spell_each

Json = dict[str, Any]
_Column = tuple[int | None, ...]

_ROLES = sorted(Role)
_HARMLESS = frozenset(name for name, figure in FIGURES.items() if not figure.rule)
_ROW_OF_DIGESTS = struct.Struct(f"{PACKED_DIGESTS.size}s")
_SAME_DIGESTS = SAME_DIGESTS.encode()
_AS_NULL: dict[int, int | None] = {UNKNOWN_FIGURE: None}


class _Stretch(NamedTuple):
    """The rows of one table that have one role."""

    holder: int
    label: str
    target: str
    table: Table
    rows: slice
    unlisted: dict[str, int | None]
    listed: dict[str, Sequence[int]]
    """The columns that hold anything else."""

    def get_column(self, name: str) -> Iterable[int | None]:
        column = self.listed.get(name)
        return map(_AS_NULL.get, column, column) if column else repeat(self.unlisted[name])


class TableWriter:
    def __init__(self, captions: Captions, titles: Mapping[str, str], known: Sequence[str]) -> None:
        self._captions, self._titles, self._known = captions, titles, known
        self._stretches: dict[Role, dict[int, _Stretch]] = {role: {} for role in _ROLES}
        self._holders = 0
        self._last_unlisted: dict[str, int | None] = dict.fromkeys(FIGURES)
        self._last_parts: Mapping[PartKey, int] = {}

    def add(self, label: str, target: str, table: Table) -> Json:
        """Takes its rows, and gives the rest as a `format3.Module`."""
        lost = dict.fromkeys(self._last_parts.keys() - table.module.keys())
        module = without_blanks(
            parts=_encode_parts(lost | dict(table.module.items() - self._last_parts.items())),
            fingerprints=_encode_parts(table.module_fingerprints),
            clues={clue.value: f"{digest:016x}" for clue, digest in table.clues.items()},
            calls=table.calls,
            alignments=table.alignments,
        )
        if table.debug_size is not None:
            module["debug_size"] = min(table.debug_size, LARGEST_FIGURE)
        starts = [bisect_left(table.owners, (role,)) for role in _ROLES]
        for role, rows in zip(_ROLES, map(slice, starts, [*starts[1:], len(table.owners)]), strict=True):
            if rows.start < rows.stop:
                unlisted, listed = _split_columns(table, rows, role)
                stretch = _Stretch(self._holders, label, target, table, rows, unlisted, listed)
                self._stretches[role][self._holders] = stretch
                if role is Role.KERNEL and unlisted != self._last_unlisted:
                    module["unlisted"] = [unlisted[name] for name in self._known]
                    self._last_unlisted = unlisted
        self._holders += 1
        self._last_parts = table.module
        return module

    def spell_entries(self) -> bytes:
        return b"[\n%s\n]" % b",\n".join([entry for role in _ROLES for entry in self._iter_entries(role)])

    def _iter_entries(self, role: Role) -> Iterator[bytes]:
        stretches = self._stretches[role]
        names = [name for name in FIGURES if any(name in each.listed for each in stretches.values())]
        found = defaultdict(list)
        for stretch in stretches.values():
            keys = zip(stretch.table.owners[stretch.rows], stretch.table.symbols[stretch.rows], strict=True)
            for key, cell in zip(keys, self._iter_cells(stretch, role, names), strict=True):
                found[key].append(cell)

        @cache
        def describe(holders: tuple[int, ...]) -> tuple[str, list[str], list[_Column]]:
            marks = "".join(map(dict.fromkeys(holders, "1").get, range(self._holders), repeat("0")))
            unlisted = [tuple([stretches[holder].unlisted[name] for holder in holders]) for name in names]
            return marks, [stretches[holder].label for holder in holders], unlisted

        for (owner, symbol), cells in sorted(found.items()):
            holders, sizes, digests, occupancies, *columns = zip(*cells, strict=True)
            marks, labels, unlisted = describe(holders)
            shortened = b" ".join(map(_shorten_digests, digests, (b"", *digests))).decode()
            head: Json = {"digests": shortened, "in": marks, "name": owner.name, "sizes": sizes}
            if role is not Role.KERNEL:
                head["role"] = role.value
            if symbol != owner.name:
                head["symbol"] = shorten_symbol(owner.name, symbol)
            uniform, values = _encode_figures(labels, occupancies, names, columns, unlisted)
            yield _lay_out(head, without_blanks(title=self._titles.get(symbol), uniform=uniform), values)

    def _iter_cells(self, stretch: _Stretch, role: Role, names: list[str]) -> Iterator[tuple[Any, ...]]:
        table, rows = stretch.table, stretch.rows
        digests = table.digests[_scale(rows, PACKED_DIGESTS.size)]
        occupancies = self._captions.list_occupancies(stretch.target, table) if role is Role.KERNEL else ()
        return zip(
            repeat(stretch.holder),
            table.sizes[rows],
            [b2a_base64(row.rstrip(b"\0")).rstrip(b"=\n") for (row,) in _ROW_OF_DIGESTS.iter_unpack(digests)],
            occupancies[rows] or repeat(None),
            *map(stretch.get_column, names),
            strict=False,
        )


def without_blanks(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def _scale(rows: slice, size: int) -> slice:
    return slice(rows.start * size, rows.stop * size)


def _split_columns(
    table: Table, rows: slice, role: Role
) -> tuple[dict[str, int | None], dict[str, Sequence[int]]]:
    """A figure that most kernels know is unlisted where it is usual, and any other where it is unknown."""
    width, count = len(FIGURES), rows.stop - rows.start
    numbers = array("q", b"".join(table.figures[rows]))
    unknown = array("q", [UNKNOWN_FIGURE]) * count
    unlisted: dict[str, int | None] = dict.fromkeys(FIGURES)
    listed: dict[str, Sequence[int]] = {}
    for index, (name, figure) in enumerate(FIGURES.items()):
        if (column := numbers[index::width]) != unknown:
            values = column.tolist()
            is_usual = role is Role.KERNEL and values.count(figure.usual) == count
            if is_usual or (role is Role.KERNEL and values.count(UNKNOWN_FIGURE) * 2 < count):
                unlisted[name] = figure.usual
            if not is_usual:
                listed[name] = values
    return unlisted, listed


def _encode_figures(
    labels: list[str],
    occupancies: Sequence[str | None],
    names: list[str],
    columns: list[_Column],
    unlisted: list[_Column],
) -> tuple[Json, list[object]]:
    """`uniform` and `values` of an entry. A figure that can fail a review always stands beside its target."""
    uniform, listed = {}, []
    for found in compress(zip(names, columns, unlisted, strict=True), map(ne, columns, unlisted)):
        name, column, usual = found
        if name in _HARMLESS and len(set(column)) <= 2 and len(column) > 1:
            pairs = set(zip(column, usual, strict=True)) - {(None, None)}
            if len(pairs) == 1 and None not in (pair := pairs.pop()):
                uniform[name] = pair[0]
                continue
        listed.append(found)
    if not listed:
        return uniform, []
    heads, kept, usuals = zip(*listed, strict=True)
    differs = map(ne, zip(*kept, strict=True), zip(*usuals, strict=True))
    return uniform, [FIRST_COLUMNS + heads, *compress(zip(labels, occupancies, *kept, strict=True), differs)]


def _lay_out(head: Json, caption: Json, values: list[object]) -> bytes:
    """The digests change whenever a figure does, so a diff has the title and the columns as its context."""
    below = [spell(caption)[1:-1]] if caption else []
    if values:
        below.append(b'"values":[\n\t%s\n]' % spell_each(values, b",\n\t"))
    return b"%s,\n%s}" % (spell(head)[:-1], b",".join(below)) if below else spell(head)


def _shorten_digests(digests: bytes, before: bytes) -> bytes:
    return _SAME_DIGESTS if digests and digests == before else digests


def _encode_parts(digests: Mapping[PartKey, int | None]) -> Json:
    parts: defaultdict[str, Json] = defaultdict(dict)
    for (category, name), digest in digests.items():
        parts[str(category)][name] = "" if digest is None else f"{digest:016x}"
    return parts
