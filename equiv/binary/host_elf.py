"""An ELF object, library or executable as a host file."""

from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property

from equiv.binary import elf
from equiv.binary.addresses import AddressSpace
from equiv.binary.elf_addresses import map_addresses
from equiv.binary.host import HostFile, HostSection, HostSymbol
from equiv.binary.span import Span, decode_name

SymbolTable = tuple[Iterable[tuple[int, ...]], Callable[[], bytes]]
"""Rows with the fields of `elf.Symbol`, and what reads their strings."""


class ElfHost(HostFile):
    def __init__(self, span: Span) -> None:
        self.elf = file = elf.Elf(span)
        super().__init__(span, list_sections(file.sections, file.section_names, file.contentless))

    @cached_property
    def addresses(self) -> AddressSpace:
        return map_addresses(self.elf)

    def iter_symbols_at(self, offsets: Sequence[int]) -> Iterator[HostSymbol]:
        def read_table(table: elf.Section) -> SymbolTable:
            rows = elf.SYMBOL.iter_rows(self.elf.read(table))
            return rows, lambda: self.elf.read(self.elf.get_section(table.sh_link))

        return iter_covering(self.elf.sections, self.elf.header.e_type == elf.ET_REL, read_table, offsets)


def list_sections(
    sections: Sequence[elf.Section], names: Sequence[bytes], contentless: Container[int]
) -> list[HostSection]:
    return [
        HostSection(
            decode_name(name),
            section.sh_type,
            section.sh_offset,
            0 if section.sh_type in contentless else section.sh_size,
            bool(section.sh_flags & elf.SHF_ALLOC),
        )
        for section, name in zip(sections, names, strict=True)
    ]


def iter_covering(
    sections: Sequence[elf.Section],
    is_object: bool,
    read_table: Callable[[elf.Section], SymbolTable],
    offsets: Sequence[int],
) -> Iterator[HostSymbol]:
    tables = {section.sh_type: section for section in sections}
    table = tables.get(elf.SHT_SYMTAB) or tables.get(elf.SHT_DYNSYM)
    if table is None:
        return
    bases = {
        index: section.sh_offset - (0 if is_object else section.sh_addr)
        for index, section in enumerate(sections[: elf.SHN_LORESERVE])
        if section.sh_type == elf.SHT_PROGBITS and not section.sh_flags & elf.SHF_EXECINSTR
    }
    rows, read_strings = read_table(table)
    found = []
    for st_name, st_info, _, st_shndx, st_value, size in rows:
        if st_name and st_shndx in bases and st_info & elf.STT_MASK <= elf.STT_OBJECT:
            start = bases[st_shndx] + st_value
            following = bisect_left(offsets, start)
            if following < len(offsets) and offsets[following] < start + max(size, 1):
                found.append((start, size, st_name))
    names = elf.get_strings(read_strings(), [st_name for _, _, st_name in found]) if found else []
    for (start, size, _), name in zip(found, names, strict=True):
        # `$d` and its kin mark where data begins on Arm; they name nothing.
        if not name.startswith(b"$"):
            yield HostSymbol(start, size, decode_name(name))
