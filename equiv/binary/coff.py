"""PE images, COFF objects and big objects. Names follow Microsoft's "PE Format" and winnt.h.

Checked on the output of clang and lld-link 22, and on DLLs linked by Microsoft's linker.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from equiv.binary.elf import get_strings
from equiv.binary.layout import Layout
from equiv.binary.span import Span
from equiv.errors import ContentError

MACHINE_I386, MACHINE_ARMNT, MACHINE_AMD64 = 0x14C, 0x1C4, 0x8664
MACHINE_ARM64, MACHINE_ARM64EC, MACHINE_ARM64X = 0xAA64, 0xA641, 0xA64E
SCN_CNT_CODE, SCN_LNK_REMOVE = 0x20, 0x800
SCN_LNK_NRELOC_OVFL, SCN_MEM_DISCARDABLE = 0x1000000, 0x2000000
SYM_CLASS_EXTERNAL, SYM_CLASS_STATIC = 2, 3

_MACHINES = (MACHINE_I386, MACHINE_ARMNT, MACHINE_AMD64, MACHINE_ARM64, MACHINE_ARM64EC, MACHINE_ARM64X)
_OBJECT_STARTS = tuple(machine.to_bytes(2, "little") for machine in _MACHINES)
_DOS_MAGIC, _PE_SIGNATURE, _ANONYMOUS_SIGNATURE = b"MZ", b"PE\0\0", b"\0\0\xff\xff"
_PE32_PLUS = b"\x0b\x02"
_BIG_OBJECT_CLASS = bytes.fromhex("c7a1bad1 eeba a94b af20 faf66aa4dcb8")
LTCG_OBJECT_CLASS = bytes.fromhex("38feb30c a5d9 ab4d ac9b d6b6222653c2")
_SHORT_NAME = re.compile(rb"[!-~]+\0*")
_DECIMAL_NAME = re.compile(rb"/(\d+)")
_BASE64_NAME = re.compile(rb"//([A-Za-z0-9+/]{6})")
_BASE64_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_IN_STRING_TABLE = bytes(4)
_STRING_TABLE_SIZE_FIELD = 4


class DosHeader(NamedTuple):
    e_lfanew: int


class FileHeader(NamedTuple):
    Machine: int
    NumberOfSections: int
    PointerToSymbolTable: int
    NumberOfSymbols: int
    SizeOfOptionalHeader: int


class AnonymousHeader(NamedTuple):
    Version: int
    Machine: int
    ClassID: bytes


class BigObjectHeader(NamedTuple):
    NumberOfSections: int
    PointerToSymbolTable: int
    NumberOfSymbols: int


class OptionalHeader(NamedTuple):
    ImageBase: int
    NumberOfRvaAndSizes: int
    ExportTableRva: int


class Section(NamedTuple):
    Name: bytes
    VirtualSize: int
    VirtualAddress: int
    SizeOfRawData: int
    PointerToRawData: int
    PointerToRelocations: int
    NumberOfRelocations: int
    Characteristics: int


class Symbol(NamedTuple):
    Name: bytes
    Value: int
    SectionNumber: int
    StorageClass: int
    NumberOfAuxSymbols: int


class Relocation(NamedTuple):
    VirtualAddress: int
    SymbolTableIndex: int
    Type: int


DOS_HEADER = Layout(DosHeader, "60x I", "a DOS header")
FILE_HEADER = Layout(FileHeader, "H H 4x I I H 2x", "a COFF header")
ANONYMOUS_HEADER = Layout(AnonymousHeader, "4x H H 4x 16s", "an anonymous object's header")
BIG_OBJECT_HEADER = Layout(BigObjectHeader, "44x I I I", "a big object's header")
OPTIONAL_HEADER_32 = Layout(OptionalHeader, "28x I 60x I I 4x", "a PE optional header")
OPTIONAL_HEADER_64 = Layout(OptionalHeader, "24x Q 76x I I 4x", "a PE optional header")
SECTION = Layout(Section, "8s I I I I I 4x H 2x I", "a COFF section header")
SYMBOL = Layout(Symbol, "8s I H 2x B B", "a COFF symbol")
BIG_SYMBOL = Layout(Symbol, "8s I I 2x B B", "a COFF symbol")
RELOCATION = Layout(Relocation, "I I H", "a COFF relocation")


def is_coff(head: bytes) -> bool:
    """False for short import records and for the objects of `cl /GL`, which have no sections."""
    if head.startswith(_DOS_MAGIC):
        return _is_image(head)
    if head.startswith(_OBJECT_STARTS):
        return _is_object(head)
    return get_anonymous_class(head) == _BIG_OBJECT_CLASS


def get_anonymous_class(head: bytes) -> bytes | None:
    if not head.startswith(_ANONYMOUS_SIGNATURE) or len(head) < ANONYMOUS_HEADER.size:
        return None
    header = ANONYMOUS_HEADER.unpack(head)
    return header.ClassID if header.Version else None


def _is_image(head: bytes) -> bool:
    if len(head) < DOS_HEADER.size:
        return False
    start = DOS_HEADER.unpack(head).e_lfanew
    if start + len(_PE_SIGNATURE) <= len(head):
        return head.startswith(_PE_SIGNATURE, start)
    # The signature lies beyond what is at hand. Linkers align it and keep it near the start.
    return start % 8 == 0 and start < 1 << 12


def _is_object(head: bytes) -> bool:
    """An object has no magic but its machine, so its first section has to look right as well."""
    if len(head) < FILE_HEADER.size + SECTION.size:
        return False
    header, first = FILE_HEADER.unpack(head), SECTION.unpack(head, FILE_HEADER.size)
    tables_end = FILE_HEADER.size + header.NumberOfSections * SECTION.size
    return (
        header.NumberOfSections > 0
        and header.SizeOfOptionalHeader == 0
        and header.PointerToSymbolTable >= (tables_end if header.NumberOfSymbols else 0)
        and _SHORT_NAME.fullmatch(first.Name) is not None
    )


class Coff:
    def __init__(self, span: Span) -> None:
        self.span = span
        self.optional_header: OptionalHeader | None = None
        """None in an object."""
        self.header: FileHeader | BigObjectHeader
        head = span.peek(0, ANONYMOUS_HEADER.size)
        if get_anonymous_class(head) == _BIG_OBJECT_CLASS:
            self.header, self._symbol_layout = BIG_OBJECT_HEADER.read(span), BIG_SYMBOL
            self.machine = ANONYMOUS_HEADER.unpack(head).Machine
            table = BIG_OBJECT_HEADER.size
        else:
            is_image = head.startswith(_DOS_MAGIC)
            start = 0
            if is_image:
                signature = DOS_HEADER.read(span).e_lfanew
                if span.read(signature, len(_PE_SIGNATURE), "the PE signature") != _PE_SIGNATURE:
                    raise ContentError("expected the PE signature", span.start + signature)
                start = signature + len(_PE_SIGNATURE)
            self.header, self._symbol_layout = FILE_HEADER.read(span, start), SYMBOL
            self.machine = self.header.Machine
            optional = start + FILE_HEADER.size
            if is_image:
                is_wide = span.peek(optional, len(_PE32_PLUS)) == _PE32_PLUS
                layout = OPTIONAL_HEADER_64 if is_wide else OPTIONAL_HEADER_32
                self.optional_header = layout.read(span, optional)
            table = optional + self.header.SizeOfOptionalHeader
        self.sections = SECTION.read_table(span, table, self.header.NumberOfSections)

    def get_content_size(self, section: Section) -> int:
        if not section.PointerToRawData:
            return 0
        if self.optional_header and section.VirtualSize:
            return min(section.VirtualSize, section.SizeOfRawData)
        return section.SizeOfRawData

    @cached_property
    def _symbol_table(self) -> Span:
        start = self.header.PointerToSymbolTable
        size = self.header.NumberOfSymbols * self._symbol_layout.size if start else 0
        return self.span.slice(start, size, "COFF symbols")

    @cached_property
    def string_table(self) -> Span:
        if not self.header.PointerToSymbolTable:
            return self.span.slice(0, 0)
        start = self.header.PointerToSymbolTable + self._symbol_table.size
        size = int.from_bytes(self.span.read(start, _STRING_TABLE_SIZE_FIELD, "COFF strings"), "little")
        return self.span.slice(start, size, "COFF strings")

    @cached_property
    def symbols(self) -> list[Symbol]:
        """With the auxiliary records among them, as relocations count them."""
        return self._symbol_layout.unpack_table(self._symbol_table.read_all())

    def iter_primary_symbols(self) -> Iterator[Symbol]:
        index = 0
        while index < len(self.symbols):
            yield self.symbols[index]
            index += 1 + self.symbols[index].NumberOfAuxSymbols

    def get_section_names(self) -> list[bytes]:
        return self._resolve([_parse_section_name(section.Name) for section in self.sections])

    def get_symbol_names(self, symbols: list[Symbol]) -> list[bytes]:
        return self._resolve([_parse_symbol_name(symbol.Name) for symbol in symbols])

    def _resolve(self, names: list[bytes | int]) -> list[bytes]:
        offsets = list({name for name in names if isinstance(name, int)})
        table = self.string_table.read_all() if offsets else b""
        long_names = dict(zip(offsets, get_strings(table, offsets), strict=True))
        return [long_names[name] if isinstance(name, int) else name for name in names]

    def read_relocations(self, section: Section) -> list[Relocation]:
        start, count = section.PointerToRelocations, section.NumberOfRelocations
        if section.Characteristics & SCN_LNK_NRELOC_OVFL:
            # The first record holds the true count, itself included.
            start, count = start + RELOCATION.size, RELOCATION.read(self.span, start).VirtualAddress - 1
        return RELOCATION.read_table(self.span, start, count) if count else []


def _parse_section_name(field: bytes) -> bytes | int:
    """The name, or where it is in the string table."""
    name = field.partition(b"\0")[0]
    if decimal := _DECIMAL_NAME.fullmatch(name):
        return int(decimal[1])
    if base64 := _BASE64_NAME.fullmatch(name):
        return sum(_BASE64_DIGITS.index(digit) << 6 * place for place, digit in enumerate(base64[1][::-1]))
    return name


def _parse_symbol_name(field: bytes) -> bytes | int:
    if field.startswith(_IN_STRING_TABLE):
        return int.from_bytes(field.removeprefix(_IN_STRING_TABLE), "little")
    return field.partition(b"\0")[0]
