"""An ELF object, library or executable as a host file."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from equiv.binary import elf
from equiv.binary.addresses import AddressSpace
from equiv.binary.elf_addresses import map_addresses
from equiv.binary.host import HostSection, HostSymbol
from equiv.binary.span import Span, decode_name


class ElfHost:
    def __init__(self, span: Span) -> None:
        self.span = span
        self.elf = elf.Elf(span)
        self.sections = [
            HostSection(
                decode_name(name),
                section.sh_type,
                section.sh_offset,
                0 if section.sh_type in self.elf.contentless else section.sh_size,
                bool(section.sh_flags & elf.SHF_ALLOC),
            )
            for section, name in zip(self.elf.sections, self.elf.section_names, strict=True)
        ]

    @cached_property
    def addresses(self) -> AddressSpace:
        return map_addresses(self.elf)

    def iter_symbols_at(self, offsets: Sequence[int]) -> Iterator[HostSymbol]:
        sections = self.elf.sections
        tables = {section.sh_type: section for section in sections}
        table = tables.get(elf.SHT_SYMTAB) or tables.get(elf.SHT_DYNSYM)
        if table is None:
            return
        relative = self.elf.header.e_type == elf.ET_REL
        bases = {
            index: section.sh_offset - (0 if relative else section.sh_addr)
            for index, section in enumerate(sections[: elf.SHN_LORESERVE])
            if section.sh_type == elf.SHT_PROGBITS and not section.sh_flags & elf.SHF_EXECINSTR
        }
        symbols = (
            (bases[st_shndx] + st_value, st_size, st_name)
            for st_name, st_info, _, st_shndx, st_value, st_size in elf.SYMBOL.iter_rows(self.elf.read(table))
            if st_shndx in bases and st_info & elf.STT_MASK <= elf.STT_OBJECT
        )
        yield from iter_covering(symbols, offsets, lambda: self.elf.read(self.elf.get_section(table.sh_link)))


def iter_covering(
    symbols: Iterable[tuple[int, int, int]], offsets: Sequence[int], read_strings: Callable[[], bytes]
) -> Iterator[HostSymbol]:
    """`symbols` are the file offset, the size and the `st_name` of each data symbol."""
    found = []
    for start, size, st_name in symbols:
        following = bisect_left(offsets, start)
        if st_name and following < len(offsets) and offsets[following] < start + max(size, 1):
            found.append((start, size, st_name))
    names = elf.get_strings(read_strings(), [st_name for _, _, st_name in found]) if found else []
    for (start, size, _), name in zip(found, names, strict=True):
        # `$d` and its kin mark where data begins on Arm; they name nothing.
        if not name.startswith(b"$"):
            yield HostSymbol(start, size, decode_name(name))
