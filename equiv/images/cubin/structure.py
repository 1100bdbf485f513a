"""The sections and symbols of a cubin, under their canonical names."""

import re
from itertools import compress
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.occurrences import has_any
from equiv.binary.span import Span
from equiv.errors import ContentError, Unsupported
from equiv.images import cuda_names
from equiv.images.form_writer import Numbering

SHT_CUDA_INFO = 0x70000000
SHT_CUDA_CALLGRAPH = 0x70000001
SHT_CUDA_PROTOTYPE = 0x70000002
SHT_CUDA_RESERVED_SHARED = 0x70000015
SHT_MERCURY_RELA = 0x70000082
SHT_MERCURY_INFO = 0x70000083
SHT_MERCURY_SYMTAB = 0x70000085
SHT_MERCURY_CALLGRAPH = 0x7000008A
SHF_MERCURY = 0x10000000

SYMBOL_TABLE_TYPES = frozenset({elf.SHT_SYMTAB, SHT_MERCURY_SYMTAB})
RELOCATION_TYPES = frozenset({elf.SHT_REL, elf.SHT_RELA, SHT_MERCURY_RELA})
INFO_TYPES = frozenset({SHT_CUDA_INFO, SHT_MERCURY_INFO})
CALL_TABLE_TYPES = frozenset({SHT_CUDA_CALLGRAPH, SHT_MERCURY_CALLGRAPH, SHT_CUDA_PROTOTYPE})
INITIALISED_NAMES = (b".nv.global.init", b".nv.merc.nv.global.init")
_ADDRESS_BANK_NAMES = (b".nv.constant4", b".nv.merc.nv.constant.pic")
_KNOWN_ABI_VERSIONS = (7, 8)

_DEBUG_NAME = re.compile(rb"(?:\.nv\.merc)?(?:\.rela?)?\.(?:nv_)?debug_")
_PTX_SECTION = b".nv_debug_ptx_txt"
NUMBERED_PTX_SECTION = re.compile(rb"(%s)\.(\d+)(?=\0)" % re.escape(_PTX_SECTION))
STAMP_SECTION = b".note.nv.tkinfo"
_REMOVABLE_NAME = re.compile(b"%s|%s" % (_DEBUG_NAME.pattern, re.escape(STAMP_SECTION)))


class SymbolTable(NamedTuple):
    symbols: list[elf.Symbol]
    names: list[bytes]
    raw_names: list[bytes]


_NO_SYMBOLS = SymbolTable([], [], [])


class Cubin:
    """A rule may rewrite `contents` and the tables. `elf` and `sections` stay as the file has them."""

    def __init__(self, data: bytes, numbering: Numbering, version: int) -> None:
        self.data = data
        self.elf = elf.Elf(Span.of(data))
        if self.elf.is_32_bit and version < 2:
            raise ContentError("version 1 of the cubin form is for 64-bit cubins")
        if self.elf.header.ei_abiversion not in _KNOWN_ABI_VERSIONS:
            raise Unsupported(f"cubin ABI version {self.elf.header.ei_abiversion} is not known")
        self.elf.require_little_overlap()
        self.sections = self.elf.sections
        self.contents = self.elf.read_all_sections()
        self._numbering = numbering
        self._new_names: dict[bytes, bytes] = {}
        self.string_tables = {
            index: self._rename_table(self.contents[index])
            for index in self.elf.find_sections(elf.SHT_STRTAB)
            if not self.sections[index].sh_flags & elf.SHF_ALLOC
        }
        self.raw_section_names = self.elf.section_names
        self.section_names = self._rename(self.raw_section_names)
        self.symbol_tables = {
            index: self._read_symbol_table(self.sections[index])
            for index in self.elf.find_sections(*SYMBOL_TABLE_TYPES)
        }
        unloaded = {
            index: name
            for index, name in compress(
                enumerate(self.section_names), map(_REMOVABLE_NAME.match, self.section_names)
            )
            if not self.sections[index].sh_flags & (elf.SHF_ALLOC | elf.SHF_INFO_LINK)
            or self.sections[index].sh_type in RELOCATION_TYPES
        }
        self.debug = {index for index, name in unloaded.items() if self._is_debug(index, name)}
        self.stamps = {index for index, name in unloaded.items() if name == STAMP_SECTION}
        self.repacked: set[int] = set()
        """The sections whose size `--path-map` changed."""
        self._first_tables = {
            self.sections[index].sh_flags & SHF_MERCURY: table
            for index, table in reversed(self.symbol_tables.items())
            if version >= 2
        }

    def get_section(self, index: int) -> elf.Section:
        return self.sections[index] if index < len(self.sections) else self.elf.get_section(index)

    def get_symbols(self, referrer: elf.Section) -> SymbolTable:
        """In some cubins of CUDA 12.2, every `sh_link` that should lead to the symbol table misses it."""
        return self.symbol_tables.get(referrer.sh_link) or self._first_tables.get(
            referrer.sh_flags & SHF_MERCURY, _NO_SYMBOLS
        )

    def get_tables_to_edit(self) -> list[int]:
        """The symbol tables, unless there is more than the usual one and Mercury's."""
        return list(self.symbol_tables) if len(self.symbol_tables) == len(self._first_tables) else []

    def has_in_names(self, text: bytes) -> bool:
        return any(has_any(table, text) for table in self.string_tables.values())

    def is_address_bank(self, index: int) -> bool:
        return index < len(self.sections) and self.section_names[index] in _ADDRESS_BANK_NAMES

    def get_bytes(self, symbol: elf.Symbol) -> bytes:
        content = self.contents[symbol.st_shndx] if symbol.st_shndx < len(self.contents) else b""
        return content[symbol.st_value : symbol.st_value + symbol.st_size]

    def _is_debug(self, index: int, name: bytes) -> bool:
        section = self.sections[index]
        if section.sh_flags & elf.SHF_ALLOC or not _DEBUG_NAME.match(name):
            return False
        if section.sh_type in RELOCATION_TYPES:
            # A name proves nothing here: what counts is the section that it patches.
            target = self.elf.get_section(section.sh_info)
            loaded = target.sh_flags & elf.SHF_ALLOC
            return not loaded and bool(_DEBUG_NAME.match(self.section_names[section.sh_info]))
        return section.sh_type == elf.SHT_PROGBITS

    def _rename_table(self, table: bytes) -> bytes:
        renamed = cuda_names.rename(table, self._numbering)
        if has_any(renamed, _PTX_SECTION):
            renamed = NUMBERED_PTX_SECTION.sub(rb"\1", renamed)
        if renamed != table:
            self._new_names.update(zip(table.split(b"\0"), renamed.split(b"\0"), strict=True))
        return renamed

    def _rename(self, names: list[bytes]) -> list[bytes]:
        return list(map(self._new_names.get, names, names)) if self._new_names else names

    def _read_symbol_table(self, section: elf.Section) -> SymbolTable:
        symbols, names = self.elf.read_symbols(section)
        return SymbolTable(symbols, self._rename(names), names)
