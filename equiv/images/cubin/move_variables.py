"""Moves variables within a section, with their symbols and the relocations that they hold.

Code reaches a global variable through a relocation against its own symbol, so the result is the same program.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from equiv.binary import elf
from equiv.binary.layout import Layout
from equiv.binary.span import decode_name, is_zero
from equiv.images.alignments import Placed, find_bounds
from equiv.images.cubin.section_types import RELOCATION_TYPES
from equiv.images.cubin.structure import Cubin, SymbolTable
from equiv.images.cuda_names import STRING, is_one_string
from equiv.images.form_writer import FormWriter

_POINTER_SIZE = 8


class Variable(NamedTuple):
    start: int
    size: int
    symbol_index: int
    content: bytes
    """Empty in a section that has no bytes."""

    @property
    def end(self) -> int:
        return self.start + self.size


class Relocations(NamedTuple):
    section_index: int
    target: int
    """The section that they patch."""
    layout: Layout[Any]
    rows: list[Any]


class Editor:
    """For one symbol table. From sm_100 on, Mercury has its own, with twins of the sections that it names."""

    def __init__(self, cubin: Cubin, table_index: int) -> None:
        self.cubin = cubin
        self.table_index = table_index
        self.table: SymbolTable = cubin.symbol_tables[table_index]
        self.relocations: list[Relocations] = []
        for index, section in enumerate(cubin.sections):
            is_ours = (
                section.sh_type in RELOCATION_TYPES
                and cubin.ownership.find_symbol_table(index) == table_index
            )
            if is_ours and index not in cubin.debug:
                layout: Layout[Any] = elf.REL if section.sh_type == elf.SHT_REL else elf.RELA
                rows = layout.unpack_table(cubin.contents[index])
                self.relocations.append(Relocations(index, section.sh_info, layout, rows))

    def iter_relocations(self, target: int) -> Iterator[Relocations]:
        return (each for each in self.relocations if each.target == target)

    def list_movable(self, section_index: int) -> list[Variable]:
        """The variables of a section by offset, or none if anything may depend on where they lie."""
        cubin, content = self.cubin, self.cubin.contents[section_index]
        named = {row.r_sym for each in self.relocations for row in each.rows}
        places = []
        for index, symbol in enumerate(self.table.symbols):
            if symbol.st_shndx == section_index:
                is_section = symbol.type == elf.STT_SECTION
                if (index in named or symbol.st_size) if is_section else not symbol.st_size:
                    return []
                if not is_section:
                    places.append((symbol.st_value, symbol.st_size, index))
        variables = []
        end = 0
        for start, size, index in sorted(places):
            if start < end or not is_zero(content[end:start]):
                return []
            end = start + size
            variables.append(Variable(start, size, index, content[start:end]))
        if end > cubin.sections[section_index].sh_size or not is_zero(content[end:]):
            return []
        for each in self.iter_relocations(section_index):
            if not all(find_holder(variables, row.r_offset) for row in each.rows):
                return []
        return [] if self._is_shared(section_index) else variables

    def _is_shared(self, section_index: int) -> bool:
        """The other table would be left pointing at bytes that have moved."""
        cubin = self.cubin
        others = (table for table in cubin.symbol_tables.values() if table is not self.table)
        patches = (
            index
            for index, each in enumerate(cubin.sections)
            if each.sh_type in RELOCATION_TYPES and each.sh_info == section_index
        )
        return any(cubin.ownership.find_symbol_table(index) != self.table_index for index in patches) or (
            bool(cubin.contents[section_index])
            and any(each.st_shndx == section_index for table in others for each in table.symbols)
        )

    def note_alignments(self, section_index: int, variables: list[Variable], writer: FormWriter) -> None:
        """Call it with what `list_movable` gave, before they are moved. Only the first call counts."""
        names = self.table.names
        paddings = {after: after.start - before.end for before, after in pairwise(variables)}
        placed = (
            Placed(names[each.symbol_index], each.start, paddings.get(each, 0))
            for each in sorted(variables, key=lambda each: each.symbol_index)
            if not (STRING.fullmatch(names[each.symbol_index]) and is_one_string(each.content))
        )
        bounds = find_bounds(placed, self.cubin.sections[section_index].sh_addralign)
        writer.alignments.setdefault(decode_name(self.cubin.raw_section_names[section_index]), bounds)

    def move(self, section_index: int, old: list[Variable], new: list[Variable], size: int) -> None:
        """`old` is what `list_movable` gave. `new` has the same symbols, and `size` is the section's."""
        by_symbol = {variable.symbol_index: variable for variable in new}
        if self.cubin.contents[section_index]:
            content = bytearray(size)
            for variable in new:
                content[variable.start : variable.end] = variable.content
            self.cubin.contents[section_index] = bytes(content)
        symbols = self.table.symbols
        for index, variable in by_symbol.items():
            symbols[index] = symbols[index]._replace(st_value=variable.start, st_size=variable.size)
        for each in self.iter_relocations(section_index):
            for position, row in enumerate(each.rows):
                holder = find_holder(old, row.r_offset)
                assert holder is not None
                shift = by_symbol[holder.symbol_index].start - holder.start
                each.rows[position] = row._replace(r_offset=row.r_offset + shift)
            each.rows.sort(key=lambda row: row.r_offset)

    def iter_offset_fields(self, section_index: int) -> Iterator[range]:
        """Where the file has the offsets of a section's variables."""
        for row in self.cubin.sections[self.table_index].file_range[:: elf.SYMBOL.size]:
            symbol = elf.SYMBOL.unpack(self.cubin.data, row)
            if symbol.st_shndx == section_index and symbol.st_size:
                yield elf.SYMBOL.locate("st_value", row)

    def save(self) -> None:
        self.cubin.contents[self.table_index] = b"".join(map(elf.SYMBOL.pack, self.table.symbols))
        for each in self.relocations:
            self.cubin.contents[each.section_index] = b"".join(map(each.layout.pack, each.rows))


def iter_ties(variables: Iterable[Variable]) -> Iterator[list[Variable]]:
    """Neighbours of one size. ptxas sorts a section by alignment and size, and breaks ties in any way."""
    return (list(ties) for _, ties in groupby(variables, key=lambda variable: variable.size))


def find_holder(variables: list[Variable], offset: int) -> Variable | None:
    """The variable that wholly holds an aligned pointer at this offset."""
    position = bisect_right(variables, offset, key=lambda variable: variable.start)
    is_held = position and offset + _POINTER_SIZE <= variables[position - 1].end
    return variables[position - 1] if is_held and not offset % _POINTER_SIZE else None


def find_sections(cubin: Cubin, names: tuple[bytes, ...]) -> list[int]:
    """None of a name that is there twice, which no compiler writes and which would multiply the work."""
    indices = defaultdict(list)
    for index in cubin.ownership.unowned:
        if (name := cubin.raw_section_names[index]) in names:
            indices[name].append(index)
    return [found[0] for found in indices.values() if len(found) == 1]
