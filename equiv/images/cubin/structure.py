"""The sections and symbols of a cubin, under their canonical names. Each is read when first asked for."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import compress
from operator import sub
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.occurrences import has_any
from equiv.binary.span import decode_name
from equiv.errors import ContentError
from equiv.images.cubin import stamp
from equiv.images.cubin.names import Renamer, drop_counter
from equiv.images.cubin.ownership import decode_symbols
from equiv.images.cubin.section_types import (
    INFO_TYPES,
    MERCURY_TEXT,
    RELOCATION_TYPES,
    STO_CUDA_SHARED,
    STO_CUDA_SPACE,
)
from equiv.images.cubin.sections import Sections
from equiv.images.form_writer import CATEGORIES, FormWriter
from equiv.images.recent import Recent
from equiv.model import Category, Owner, Role

INITIALISED_NAMES = (b".nv.global.init", b".nv.merc.nv.global.init")
_ADDRESS_BANK_NAMES = (b".nv.constant4", b".nv.merc.nv.constant.pic")
_DEBUG_NAME = re.compile(rb"(?:\.nv\.merc)?(?:\.rela?)?\.(?:nv_)?debug_")


class _Contents(dict[int, bytes]):
    """By the index of a section. Most are only hashed, and are never copied out of the image."""

    def __init__(self, cubin: Sections) -> None:
        self._data, self._starts, self._ends = cubin.data, cubin.starts, cubin.ends

    def __missing__(self, index: int) -> bytes:
        content = self[index] = self._data[self._starts[index] : self._ends[index]]
        return content


class NamedSymbol(NamedTuple):
    symbol: elf.Symbol
    name: bytes
    raw_name: bytes


class SymbolTable:
    """The three lists are slow to make. A rule may edit them, and then writes them back to `contents`."""

    def __init__(self, image: elf.Elf, index: int, contents: _Contents, renamer: Renamer) -> None:
        self._elf, self._index, self._contents, self._renamer = image, index, contents, renamer
        self._layout = image.layouts.symbol
        self._spelt_size = 0
        self._named: dict[int, NamedSymbol] = {}

    @property
    def _rows(self) -> bytes:
        return self._contents[self._index] if self._index else b""

    @cached_property
    def _strings(self) -> bytes:
        link = self._elf.get_section(self._index).sh_link
        self._elf.get_section(link)
        return self._contents[link]

    @cached_property
    def symbols(self) -> list[elf.Symbol]:
        return self._elf.unpack_symbols(self._rows)

    @cached_property
    def raw_names(self) -> list[bytes]:
        return elf.get_strings(self._strings, self.get_column("st_name"))

    @cached_property
    def names(self) -> list[bytes]:
        return self._renamer.rename(self.raw_names)

    def require_names(self) -> None:
        """Quick digests read few names, and must still refuse a table that the parts would."""
        if len(self) and (last := max(self.get_column("st_name"))) >= len(self._strings):
            raise ContentError(f"expected a string at {last} in a table of {len(self._strings)} bytes")

    def __len__(self) -> int:
        return len(self._rows) // self._layout.size

    def get_column(self, field: str) -> Sequence[int]:
        return self._layout.get_word_column(self._rows, field)

    def find(self, field: str, values: frozenset[int]) -> list[int]:
        """The indices of the symbols that have one of these values in a field."""
        column = self.get_column(field)
        marks = (
            column.translate(_make_marks(values))
            if isinstance(column, bytes)
            else bytes(map(values.__contains__, column))
        )
        # Symbols of one kind mostly stand together.
        first, stop = marks.find(1), marks.rfind(1) + 1
        return list(compress(range(first, stop), marks[first:stop]))

    def select(self, indices: Iterable[int]) -> list[elf.Symbol]:
        rows, size = self._rows, self._layout.size
        return self._elf.unpack_symbols(
            b"".join([rows[index * size : (index + 1) * size] for index in indices])
        )

    def spell(self, symbols: list[elf.Symbol]) -> list[bytes]:
        names = elf.get_strings(self._strings, [symbol.st_name for symbol in symbols])
        self._spelt_size += sum(map(len, names))
        if self._spelt_size > elf.MOST_NAME_REUSE * len(self._strings):
            # Only reading all names at once refuses a table in which they overlap without bound.
            _ = self.raw_names
        return names

    def name(self, indices: list[int]) -> list[NamedSymbol]:
        """Each is named only once, so no rule may edit the table after this."""
        if unnamed := [index for index in indices if index not in self._named]:
            symbols = self.select(unnamed)
            raw_names = self.spell(symbols)
            named = map(NamedSymbol, symbols, self._renamer.rename(raw_names), raw_names)
            self._named.update(zip(unnamed, named, strict=True))
        return [self._named[index] for index in indices]


class Cubin(Sections):
    """A rule may rewrite `contents` and the tables. `elf` and `sections` stay as the file has them."""

    def __init__(self, data: bytes, writer: FormWriter) -> None:
        super().__init__(data, writer.version.falls_back_on_first_symbol_table)
        if self.elf.is_32_bit and not writer.version.reads_32_bit_cubins:
            raise ContentError("version 1 of the cubin form is for 64-bit cubins")
        ownership = self.ownership
        self.contents = _Contents(self)
        self.raw_section_names = ownership.names
        self.renamer = Renamer(writer.numbering)
        unloaded = [index for index in ownership.unowned if not ownership.flags[index] & elf.SHF_ALLOC]
        self.string_tables = {
            index: self.contents[index] for index in unloaded if ownership.types[index] == elf.SHT_STRTAB
        }
        if writer.is_whole:
            renamed = self.renamer.rename_tables(tuple(self.string_tables.values()))
            self.string_tables = dict(zip(self.string_tables, renamed, strict=True))
        self.symbol_tables = {
            index: SymbolTable(self.elf, index, self.contents, self.renamer)
            for index in ownership.table_indices
        }
        removable = [
            index
            for index in unloaded
            if not ownership.flags[index] & elf.SHF_INFO_LINK or ownership.types[index] in RELOCATION_TYPES
        ]
        self.debug = set(filter(self._is_debug, removable))
        self.stamps = {index for index in removable if ownership.names[index] == stamp.SECTION_NAME}
        self.repacked: set[int] = set()
        """The sections whose size `--path-map` changed."""

    @property
    def sections(self) -> list[elf.Section]:
        """Slow for a large cubin, where `elf.get_section` gives one."""
        return self.elf.sections

    @cached_property
    def function_names(self) -> list[bytes]:
        """By number."""
        texts = [self.raw_section_names[index] for index in self.ownership.texts]
        if (renamed := self.renamer.rename_many(texts)) == texts:
            return self.ownership.spellings
        starts = map(sub, map(len, texts), map(len, self.ownership.spellings))
        return [text[start:] for text, start in zip(renamed, starts, strict=True)]

    @cached_property
    def function_owners(self) -> tuple[Owner, ...]:
        return _make_owners((self.ownership.spellings, self.is_kernel, self.function_names))

    def get_symbols(self, index: int) -> SymbolTable:
        """Those that a section refers to."""
        table = self.ownership.find_symbol_table(index)
        return (
            SymbolTable(self.elf, 0, self.contents, self.renamer)
            if table is None
            else self.symbol_tables[table]
        )

    def get_tables_to_edit(self) -> list[int]:
        """The symbol tables, unless there is more than the usual one and Mercury's."""
        indices = self.ownership.table_indices
        return indices if len(indices) == len(self.ownership.first_tables) else []

    def has_in_names(self, text: bytes) -> bool:
        return any(has_any(table, text) for table in self.string_tables.values())

    def is_address_bank(self, index: int) -> bool:
        return index < len(self.raw_section_names) and self.raw_section_names[index] in _ADDRESS_BANK_NAMES

    def get_bytes(self, symbol: elf.Symbol) -> bytes:
        content = self.contents[symbol.st_shndx] if symbol.st_shndx < len(self.raw_section_names) else b""
        return content[symbol.st_value : symbol.st_value + symbol.st_size]

    def _is_debug(self, index: int) -> bool:
        if not _DEBUG_NAME.match(self.raw_section_names[index]):
            return False
        if self.ownership.types[index] in RELOCATION_TYPES:
            # A name proves nothing here: what counts is the section that it patches.
            loaded = self.elf.get_section(self.infos[index]).sh_flags & elf.SHF_ALLOC
            return not loaded and bool(_DEBUG_NAME.match(self.raw_section_names[self.infos[index]]))
        return self.ownership.types[index] == elf.SHT_PROGBITS


@cache
def _make_marks(values: frozenset[int]) -> bytes:
    return bytes(byte in values for byte in range(256))


@Recent
def _make_owners(question: tuple[list[bytes], list[int], list[bytes]]) -> tuple[Owner, ...]:
    spellings, is_kernel, names = question
    return tuple(
        Owner(Role.KERNEL if kernel else Role.FUNCTION, symbol if name == raw else decode_name(name))
        for kernel, name, raw, symbol in zip(
            is_kernel, map(drop_counter, names), spellings, decode_symbols(spellings), strict=True
        )
    )


@lru_cache(maxsize=256)
def get_category(name: bytes, sh_type: int, sh_flags: int) -> int:
    """As a position in `CATEGORIES`. `name` is that of the section, less that of its function."""
    if sh_type in RELOCATION_TYPES:
        category = Category.CODE if b".text" in name else Category.DATA
    elif sh_type in INFO_TYPES:
        category = Category.METADATA
    elif name == MERCURY_TEXT or sh_flags & elf.SHF_EXECINSTR:
        category = Category.CODE
    else:
        category = Category.DATA if sh_flags & elf.SHF_ALLOC else Category.METADATA
    return CATEGORIES.index(category)


def is_dynamic_shared(symbol: elf.Symbol) -> bool:
    """Every `extern __shared__` array starts at one address, whatever its name."""
    return not (symbol.st_shndx or symbol.st_size) and symbol.st_other & STO_CUDA_SPACE == STO_CUDA_SHARED
