"""A 32-bit or big-endian ELF file as a host file: its sections and symbols, read by pyelftools."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, cast

from equiv.binary import elf
from equiv.binary.addresses import AddressSpace
from equiv.binary.host import HostSection, HostSymbol
from equiv.binary.host_elf import iter_covering
from equiv.binary.span import Span, decode_name
from equiv.binary.span_file import SpanFile
from equiv.errors import ContentError


class ForeignElfHost:
    """Only pyelftools' records are used. Its section classes follow links, and recurse on a damaged file."""

    def __init__(self, span: Span) -> None:
        from elftools.elf.elffile import ELFFile
        from elftools.elf.enums import ENUM_SH_TYPE_BASE

        self.span = span
        self.addresses = AddressSpace(span)
        with self._translating_errors():
            self._file = file = ELFFile(cast("IO[bytes]", SpanFile(span)))
            self._headers = self._parse_table(file.structs.Elf_Shdr, file["e_shoff"], file.num_sections())
            table = self._read(self._headers[file.get_shstrndx()]) if self._headers else b""
        names = elf.get_strings(table, [header.sh_name for header in self._headers])
        self.sections = []
        for header, name in zip(self._headers, names, strict=True):
            # pyelftools spells the types that it knows as names.
            sh_type = (
                header.sh_type
                if isinstance(header.sh_type, int)
                else ENUM_SH_TYPE_BASE.get(header.sh_type, 0)
            )
            size = 0 if header.sh_type in ("SHT_NULL", "SHT_NOBITS") else header.sh_size
            loaded = bool(header.sh_flags & elf.SHF_ALLOC)
            self.sections.append(HostSection(decode_name(name), sh_type, header.sh_offset, size, loaded))

    def iter_symbols_at(self, offsets: Sequence[int]) -> Iterator[HostSymbol]:
        tables = {header.sh_type: header for header in self._headers}
        table = tables.get("SHT_SYMTAB") or tables.get("SHT_DYNSYM")
        if table is None:
            return
        relative = self._file["e_type"] == "ET_REL"
        bases = {
            index: header.sh_offset - (0 if relative else header.sh_addr)
            for index, header in enumerate(self._headers)
            if header.sh_type == "SHT_PROGBITS" and not header.sh_flags & elf.SHF_EXECINSTR
        }
        with self._translating_errors():
            record = self._file.structs.Elf_Sym
            symbols = self._parse_table(record, table.sh_offset, table.sh_size // record.sizeof())
            strings = self._read(self._headers[table.sh_link])
        data_symbols = (
            (bases[symbol.st_shndx] + symbol.st_value, symbol.st_size, symbol.st_name)
            for symbol in symbols
            if symbol.st_info.type in ("STT_NOTYPE", "STT_OBJECT") and symbol.st_shndx in bases
        )
        yield from iter_covering(data_symbols, offsets, lambda: strings)

    def _parse_table(self, record: Any, offset: int, count: int) -> list[Any]:
        table = io.BytesIO(self.span.read(offset, count * record.sizeof(), "an ELF table"))
        return [record.parse_stream(table) for _ in range(count)]

    def _read(self, header: Any) -> bytes:
        return self.span.read(header.sh_offset, header.sh_size, "an ELF section")

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except ContentError:
            raise
        # On a damaged file pyelftools raises built-in exceptions of many kinds beside its own.
        except Exception as error:
            raise ContentError(f"expected a sound ELF file: {error}", self.span.start) from error
