"""The section table of a cubin as columns, and what the sections state of each function."""

import sys
from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from operator import add
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.layout import Layout
from equiv.binary.span import Span
from equiv.errors import ContentError, Unsupported
from equiv.images.cubin import info
from equiv.images.cubin.outline import STO_CUDA_ENTRY
from equiv.images.cubin.ownership import Group, Ownership, Pick, Shape, make_pick
from equiv.images.cubin.section_types import (
    SHT_CUDA_INFO,
    SYMBOL_INDEX_BITS,
)
from equiv.images.recent import Recent
from equiv.model import UNKNOWN_FIGURE

_KNOWN_ABI_VERSIONS = (7, 8)
_find_ownership = Recent(Ownership)


class _Headers(NamedTuple):
    """A section header table, with all else that decides how it is read."""

    rows: bytes
    layout: Layout[elf.Section]
    strings: bytes
    contentless: frozenset[int]
    falls_back_on_first_symbol_table: bool


class _Columns:
    def __init__(self, headers: _Headers) -> None:
        column = headers.layout.get_word_columns(headers.rows)
        self.infos, self.sizes, self.alignments = column("sh_info"), column("sh_size"), column("sh_addralign")
        shape = Shape(
            *(column("sh_name"), column("sh_type"), column("sh_flags"), column("sh_link")),
            _drop_register_counts(self.infos),
            *(headers.strings, headers.contentless, headers.falls_back_on_first_symbol_table),
        )
        self.ownership = _find_ownership(shape)
        self.starts, self.stored_sizes = column("sh_offset").tolist(), self.sizes.tolist()
        for index in self.ownership.without_bytes:
            self.stored_sizes[index] = 0
        self.ends = list(map(add, self.starts, self.stored_sizes))
        self.occupied_size, self.extent = sum(self.stored_sizes), max(self.ends, default=0)


_find_columns = Recent(_Columns)
"""A cubin is opened up to three times: to hold it against its partner, for its digests and for figures."""


@Recent
def _locate_figures(question: tuple[Sequence[int], Sequence[int], list[int]]) -> dict[int, Pick]:
    """For each attribute, picks the record of each function from a column of the module's records.

    A function that has no record gets the value after the column's last, which the caller adds.
    """
    attributes, symbols, wanted = question
    positions: dict[int, dict[int, int]] = {attribute: {} for attribute in info.ABOUT_A_FUNCTION}
    for position, (attribute, symbol) in enumerate(zip(attributes, symbols, strict=True)):
        positions[attribute][symbol] = position
    return {
        attribute: make_pick(list(map(found.get, wanted, repeat(len(symbols)))))
        for attribute, found in positions.items()
    }


@Recent
def _pick_symbols(
    question: tuple[dict[int | None, tuple[bytes, bytes]], list[tuple[int | None, int]]],
) -> list[tuple[int, int]]:
    columns, symbols = question
    return [
        (st_infos[symbol], st_others[symbol]) if symbol < len(st_others) else (0, 0)
        for table, symbol in symbols
        for st_infos, st_others in [columns.get(table, (b"", b""))]
    ]


class Sections:
    """A library has a million sections, so none becomes an object here."""

    def __init__(self, data: bytes, falls_back_on_first_symbol_table: bool = True) -> None:
        self.data = data
        self.elf = image = elf.Elf(Span.of(data))
        self.is_linked = image.header.e_type != elf.ET_REL
        if image.header.ei_abiversion not in _KNOWN_ABI_VERSIONS:
            raise Unsupported(f"cubin ABI version {image.header.ei_abiversion} is not known")
        rows = image.section_table
        strings = image.read(image.get_section(image.names_index)) if rows else b""
        columns = _find_columns(
            _Headers(
                rows, image.layouts.section, strings, image.contentless, falls_back_on_first_symbol_table
            )
        )
        self.infos, self.alignments, self.ownership = columns.infos, columns.alignments, columns.ownership
        self.starts, self.ends = columns.starts, columns.ends
        self.sizes, self.stored_sizes = columns.sizes, columns.stored_sizes
        image.require_little_overlap(columns.occupied_size)
        if columns.extent > len(data) and image.extent > len(data):
            raise ContentError(f"expected ELF sections that end within its {len(data)} bytes")

    def read(self, index: int) -> bytes:
        return self.data[self.starts[index] : self.ends[index]]

    def read_each(self, indices: Iterable[int]) -> list[bytes]:
        data, starts, ends = self.data, self.starts, self.ends
        return [data[starts[index] : ends[index]] for index in indices]

    def read_joined(self, group: Group) -> bytes:
        """Sections of one kind mostly lie side by side, and are then read at once."""
        starts, ends = group.pick(self.starts), group.pick(self.ends)
        if starts[1:] == ends[:-1]:
            return self.data[starts[0] : ends[-1]]
        return b"".join(self.read_each(group.indices))

    @cached_property
    def function_symbols(self) -> list[tuple[int, int]]:
        """By the number of a function, `st_info` and `st_other` of its symbol."""
        get_column = self.elf.layouts.symbol.get_byte_column
        tables = ((table, self.read(table)) for table in self.ownership.table_indices)
        columns: dict[int | None, tuple[bytes, bytes]] = {
            at: (get_column(rows, "st_info"), get_column(rows, "st_other")) for at, rows in tables
        }
        return _pick_symbols((columns, self.ownership.text_symbols))

    @cached_property
    def is_kernel(self) -> list[int]:
        """By the number of a function."""
        return [st_other & STO_CUDA_ENTRY for _, st_other in self.function_symbols]

    @cached_property
    def module_figures(self) -> dict[int, Sequence[int]]:
        """By attribute, what `.nv.info` states of each function by its number, or else `UNKNOWN_FIGURE`."""
        types = self.ownership.types
        contents = self.read_each(at for at in self.ownership.unowned if types[at] == SHT_CUDA_INFO)
        rows = b"".join([info.split_module_records(content)[0] for content in contents])
        column = info.FUNCTION_FIGURE.get_word_columns(rows)
        attributes = info.FUNCTION_FIGURE.get_byte_column(rows, "attribute")
        figures = [*column("figure"), UNKNOWN_FIGURE]
        picks = _locate_figures((attributes, column("symbol_index"), self.ownership.code_symbols))
        return {attribute: pick(figures) for attribute, pick in picks.items()}

    @cached_property
    def function_records(self) -> list[info.FunctionRecords]:
        """By the number of a function."""
        indices = self.ownership.list_owned(b".nv.info")
        numbers = map(self.ownership.owners.__getitem__, indices)
        found = dict(zip(numbers, info.read_function_records(self.read_each(indices)), strict=True))
        return list(map(found.get, range(len(self.ownership.texts)), repeat(info.FunctionRecords())))


def _drop_register_counts(sh_infos: Sequence[int]) -> Sequence[int]:
    masked = array("I", sh_infos)
    top_byte = SYMBOL_INDEX_BITS // 8 if sys.byteorder == "little" else 0
    memoryview(masked).cast("B")[top_byte :: masked.itemsize] = bytes(len(masked))
    return masked
