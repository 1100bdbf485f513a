"""A PE image or a COFF object as a host file."""

import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from equiv.binary import coff
from equiv.binary.addresses import (
    UNRESOLVED,
    WORD_SIZE,
    AddressSpace,
    Region,
    get_object_address,
    wrap_address,
)
from equiv.binary.host import HostFile, HostSection, HostSymbol
from equiv.binary.layout import Layout
from equiv.binary.span import Span, decode_name
from equiv.errors import ContentError

_ADDR64 = {coff.MACHINE_AMD64: 0x1, coff.MACHINE_ARM64: 0xE}


class ExportDirectory(NamedTuple):
    NumberOfFunctions: int
    NumberOfNames: int
    AddressOfFunctions: int
    AddressOfNames: int
    AddressOfNameOrdinals: int


EXPORT_DIRECTORY = Layout(ExportDirectory, "20x I I I I I", "an export directory")


class CoffHost(HostFile):
    def __init__(self, span: Span) -> None:
        super().__init__(span)
        self.coff = coff.Coff(span)
        self.sections = [
            HostSection(
                decode_name(name),
                0,
                section.PointerToRawData,
                self.coff.get_content_size(section),
                not section.Characteristics & (coff.SCN_LNK_REMOVE | coff.SCN_MEM_DISCARDABLE),
            )
            for section, name in zip(self.coff.sections, self.coff.get_section_names(), strict=True)
        ]
        # A cut file may have lost its device code, or the very names that would lead to it.
        end = max((section.end for section in self.sections if section.size), default=0)
        if end > self.span.size:
            raise ContentError(f"expected sections up to {end}, found {span.size} bytes", span.start)
        # An object ends with its strings. Stripping an image can leave a stale pointer to them.
        if not self.coff.optional_header:
            _ = self.coff.string_table

    @cached_property
    def addresses(self) -> AddressSpace:
        image = self.coff.optional_header
        regions = [
            Region(
                image.ImageBase + header.VirtualAddress if image else get_object_address(found.offset),
                found.offset,
                found.size,
            )
            for header, found in zip(self.coff.sections, self.sections, strict=True)
            if found.loaded
        ]
        return AddressSpace(self.span, regions, dict if image else self._read_relocations)

    def _read_relocations(self) -> dict[int, int]:
        relocated = {}
        symbols, sections = self.coff.symbols, self.sections
        budget = self.span.size // coff.RELOCATION.size
        for header, section in zip(self.coff.sections, sections, strict=True):
            if not section.loaded or header.Characteristics & coff.SCN_CNT_CODE:
                continue
            relocations = self.coff.read_relocations(header)
            budget -= len(relocations)
            if budget < 0:
                raise ContentError("expected relocations that fit the file, found them overlapping")
            for within, index, relocation_type in relocations:
                if relocation_type != _ADDR64.get(self.coff.machine):
                    continue
                if index >= len(symbols):
                    raise ContentError(f"expected a COFF symbol with the index {index}", self.span.start)
                addend = int.from_bytes(
                    self.span.read(section.offset + within, WORD_SIZE, "a pointer"), "little"
                )
                symbol, value = symbols[index], UNRESOLVED
                if start := self._find_section_of(symbol):
                    value = wrap_address(get_object_address(start) + symbol.Value + addend)
                relocated[get_object_address(section.offset) + within] = value
        return relocated

    def _find_section_of(self, symbol: coff.Symbol) -> int:
        """Its file offset, or 0 if the file does not hold it."""
        is_defined = 0 < symbol.SectionNumber <= len(self.sections)
        return self.sections[symbol.SectionNumber - 1].offset if is_defined else 0

    def iter_symbols_at(self, offsets: Sequence[int]) -> Iterator[HostSymbol]:
        """Neither table records sizes, so only a symbol right at an offset is found."""
        wanted = frozenset(offsets)
        if image := self.coff.optional_header:
            yield from self._iter_exports_at(image, wanted)
            return
        found = [
            (start + symbol.Value, symbol)
            for symbol in self.coff.iter_primary_symbols()
            # A symbol with auxiliary records stands for a section, a function or a file.
            if symbol.StorageClass in (coff.SYM_CLASS_EXTERNAL, coff.SYM_CLASS_STATIC)
            and not symbol.NumberOfAuxSymbols
            and (start := self._find_section_of(symbol))
            and start + symbol.Value in wanted
        ]
        names = self.coff.get_symbol_names([symbol for _, symbol in found])
        for (start, _), name in zip(found, names, strict=True):
            yield HostSymbol(start, 0, decode_name(name))

    def _iter_exports_at(self, image: coff.OptionalHeader, wanted: frozenset[int]) -> Iterator[HostSymbol]:
        if not image.NumberOfRvaAndSizes or not image.ExportTableRva:
            return
        addresses = self.addresses

        def read(rva: int, size: int) -> bytes:
            return addresses.read(image.ImageBase + rva, size, "the export table")

        def read_numbers(rva: int, count: int, code: str) -> tuple[int, ...]:
            return struct.unpack(f"<{count}{code}", read(rva, count * struct.calcsize(code)))

        table = EXPORT_DIRECTORY.unpack(read(image.ExportTableRva, EXPORT_DIRECTORY.size))
        targets = read_numbers(table.AddressOfFunctions, table.NumberOfFunctions, "I")
        ordinals = read_numbers(table.AddressOfNameOrdinals, table.NumberOfNames, "H")
        names = read_numbers(table.AddressOfNames, table.NumberOfNames, "I")
        budget = self.span.size
        for ordinal, name_rva in zip(ordinals, names, strict=True):
            if ordinal >= len(targets):
                raise ContentError(f"expected an export with the ordinal {ordinal}", self.span.start)
            start = addresses.find_offset(image.ImageBase + targets[ordinal], 1)
            if start is not None and start in wanted:
                name = addresses.read_string(image.ImageBase + name_rva, "an export's name")
                budget -= len(name)
                if budget < 0:
                    raise ContentError("expected export names that fit the file, found them overlapping")
                yield HostSymbol(start, 0, decode_name(name))
