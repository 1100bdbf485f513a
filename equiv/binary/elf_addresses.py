"""Where an ELF host file's bytes are loaded, and what its pointers come to.

lld leaves zero in the file and puts the value in the relocation's addend. With RELR, and in an executable
that is not position-independent, the value is in place and there is nothing to do.
"""

from functools import partial
from itertools import takewhile
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.addresses import UNRESOLVED, AddressSpace, Region, get_object_address, wrap_address
from equiv.errors import ContentError

_EM_PPC64, _EM_AARCH64, _EM_RISCV = 21, 183, 243
_DT_NULL, _DT_SYMTAB, _DT_RELA, _DT_RELASZ = 0, 6, 7, 8


class _PointerTypes(NamedTuple):
    absolute: int
    relative: int


_POINTER_TYPES = {
    elf.EM_X86_64: _PointerTypes(absolute=1, relative=8),
    _EM_AARCH64: _PointerTypes(absolute=257, relative=1027),
    _EM_PPC64: _PointerTypes(absolute=38, relative=22),
    _EM_RISCV: _PointerTypes(absolute=2, relative=3),
}


def map_addresses(file: elf.Elf) -> AddressSpace:
    types = _POINTER_TYPES.get(file.header.e_machine)
    if types is None or _is_debug_file(file):
        return AddressSpace(file.span)
    if file.header.e_type == elf.ET_REL:
        regions = [
            Region(get_object_address(section.sh_offset), section.sh_offset, section.sh_size)
            for section in file.sections
            if _is_data(file, section)
        ]
        return AddressSpace(file.span, regions, partial(_read_object_relocations, file, types))
    # Segments and not sections, which may have been stripped.
    regions = [
        Region(segment.p_vaddr, segment.p_offset, segment.p_filesz)
        for segment in file.segments
        if segment.p_type == elf.PT_LOAD
    ]
    unrelocated = AddressSpace(file.span, regions)
    return AddressSpace(file.span, regions, partial(_read_dynamic_relocations, file, types, unrelocated))


def _is_debug_file(file: elf.Elf) -> bool:
    """eu-strip leaves the program headers of the original in it, and they lead to other bytes."""
    loaded = {section.sh_type for section in file.sections if section.sh_flags & elf.SHF_ALLOC}
    return elf.SHT_NOBITS in loaded and loaded <= {elf.SHT_NOBITS, elf.SHT_NOTE}


def _is_data(file: elf.Elf, section: elf.Section) -> bool:
    flags = section.sh_flags & (elf.SHF_ALLOC | elf.SHF_EXECINSTR)
    return flags == elf.SHF_ALLOC and section.sh_type not in file.contentless


def _read_dynamic_relocations(file: elf.Elf, types: _PointerTypes, space: AddressSpace) -> dict[int, int]:
    tags = _read_dynamic_tags(file)
    table = space.read(tags.get(_DT_RELA, 0), tags.get(_DT_RELASZ, 0), "dynamic relocations")
    relocated = {}
    absolute, relative = types
    for r_offset, r_type, r_sym, r_addend in elf.RELA.iter_rows(table):
        if r_type == relative:
            relocated[r_offset] = r_addend if r_addend >= 0 else UNRESOLVED
        elif r_type == absolute:
            address = tags.get(_DT_SYMTAB, 0) + r_sym * elf.SYMBOL.size
            symbol = elf.SYMBOL.unpack(space.read(address, elf.SYMBOL.size, "a dynamic symbol"))
            is_defined = symbol.st_shndx != elf.SHN_UNDEF
            relocated[r_offset] = wrap_address(symbol.st_value + r_addend) if is_defined else UNRESOLVED
    return relocated


def _read_dynamic_tags(file: elf.Elf) -> dict[int, int]:
    segment = next((segment for segment in file.segments if segment.p_type == elf.PT_DYNAMIC), None)
    if segment is None or not segment.p_filesz:
        return {}
    entries = elf.DYNAMIC.read_table(file.span, segment.p_offset, segment.p_filesz // elf.DYNAMIC.size)
    used = takewhile(lambda entry: entry.d_tag != _DT_NULL, entries)
    return {entry.d_tag: entry.d_val for entry in used}


def _read_object_relocations(file: elf.Elf, types: _PointerTypes) -> dict[int, int]:
    file.require_little_overlap()
    symbols = _locate_symbols(file)
    relocated = {}
    for table in file.sections:
        if table.sh_type != elf.SHT_RELA or not _is_data(file, section := file.get_section(table.sh_info)):
            continue
        for r_offset, r_type, r_sym, r_addend in elf.RELA.iter_rows(file.read(table)):
            if r_type == types.absolute:
                if r_sym >= len(symbols):
                    raise ContentError(f"expected an ELF symbol with the index {r_sym}", file.span.start)
                start = symbols[r_sym]
                value = UNRESOLVED if start is None else wrap_address(start + r_addend)
                relocated[get_object_address(section.sh_offset) + r_offset] = value
    return relocated


def _locate_symbols(file: elf.Elf) -> list[int | None]:
    """The address of each symbol that lies in data."""
    table = next(file.iter_sections(elf.SHT_SYMTAB), None)
    starts = {
        index: get_object_address(section.sh_offset)
        for index, section in enumerate(file.sections[: elf.SHN_LORESERVE])
        if _is_data(file, section)
    }
    return [
        starts[symbol.st_shndx] + symbol.st_value if symbol.st_shndx in starts else None
        for symbol in elf.SYMBOL.unpack_table(file.read(table) if table else b"")
    ]
