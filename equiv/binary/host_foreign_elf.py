"""A 32-bit or big-endian ELF file as a host file: its sections and symbols."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, cast

from equiv.binary import elf
from equiv.binary.host import HostFile, HostSymbol
from equiv.binary.host_elf import SymbolTable, iter_covering, list_sections
from equiv.binary.layout import Layout
from equiv.binary.span import Span, SpanFile
from equiv.errors import ContentError


class ForeignElfHost(HostFile):
    """pyelftools reads only the header. Its section classes follow links, and recurse on a damaged file."""

    def __init__(self, span: Span) -> None:
        from elftools.elf.elffile import ELFFile

        super().__init__(span)
        with self._translating_errors():
            self._file = file = ELFFile(cast("IO[bytes]", SpanFile(span)))
            self._layouts = elf.LAYOUTS_32 if file.elfclass == 32 else elf.LAYOUTS_64
            self._headers = self._read_table(self._layouts.section, file["e_shoff"], file.num_sections())
            table = self._read(self._headers[file.get_shstrndx()]) if self._headers else b""
        names = elf.get_strings(table, [header.sh_name for header in self._headers])
        self.sections = list_sections(self._headers, names, elf.CONTENTLESS)

    def iter_symbols_at(self, offsets: Sequence[int]) -> Iterator[HostSymbol]:
        return iter_covering(self._headers, self._file["e_type"] == "ET_REL", self._read_symbols, offsets)

    def _read_symbols(self, table: elf.Section) -> SymbolTable:
        layout = self._layouts.symbol
        with self._translating_errors():
            symbols = self._read_table(layout, table.sh_offset, table.sh_size // layout.size)
            strings = self._read(self._headers[table.sh_link])
        return (elf.Symbol(**symbol._asdict()) for symbol in symbols), lambda: strings

    def _read_table(self, layout: Layout[Any], offset: int, count: int) -> list[Any]:
        layout = layout if self._file.little_endian else layout.as_big_endian()
        return layout.unpack_table(self.span.read(offset, count * layout.size, "an ELF table"))

    def _read(self, header: elf.Section) -> bytes:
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
