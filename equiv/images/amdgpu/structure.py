"""The sections and symbols of a code object, under their canonical names."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.layout import Layout
from equiv.binary.occurrences import iter_positions
from equiv.binary.span import Span
from equiv.errors import ContentError, Unsupported
from equiv.images import clang_names
from equiv.images.form_writer import Numbering
from equiv.images.ranges import is_inside, iter_gaps
from equiv.images.rules import COMPILER_STAMP, DEBUG_INFO, Rule
from equiv.model import FormVersion

DESCRIPTOR_SUFFIX = b".kd"
RELRO_PADDING = b".relro_padding"
STT_AMDGPU_HSA_KERNEL = 10
PADDING_WORDS = (bytes(4), b"\x00\x00\x80\xbf", b"\x00\x00\x9f\xbf")
"""Zero, `s_nop` and `s_code_end`."""
SYMBOL_TABLE_TYPES = (elf.SHT_SYMTAB, elf.SHT_DYNSYM)
HASH_TABLE_TYPES = (elf.SHT_HASH, elf.SHT_GNU_HASH)
TABLE_TYPES = frozenset(
    {elf.SHT_STRTAB, elf.SHT_RELA, elf.SHT_DYNAMIC, *SYMBOL_TABLE_TYPES, *HASH_TABLE_TYPES}
)
"""Sections that the linker derives, and that are compared by what they say."""

_NEWEST_VERSION = 6
_WORD_SIZE = 4
_ANY_HINT = re.compile(b"|".join(map(re.escape, clang_names.HINTS)))
_STAMP_SECTIONS = (b".comment", b".GCC.command.line")


class KernelDescriptor(NamedTuple):
    group_segment_fixed_size: int
    private_segment_fixed_size: int
    kernarg_size: int
    reserved0: bytes
    kernel_code_entry_byte_offset: int
    reserved1: bytes
    compute_pgm_rsrc3: int
    compute_pgm_rsrc1: int
    compute_pgm_rsrc2: int
    kernel_code_properties: int
    kernarg_preload: int
    reserved3: bytes


KERNEL_DESCRIPTOR = Layout(KernelDescriptor, "I I I 4s q 20s I I I H H 4s", "a kernel descriptor")
RSRC1_VGPR_BLOCKS = range(6)
"""GRANULATED_WORKITEM_VGPR_COUNT, which is one less than their number."""
RSRC1_WGP_MODE = 1 << 29
RSRC3_TG_SPLIT = 1 << 16
RSRC1_FLOAT_FIELDS = {
    b"FLOAT_ROUND_MODE_32": range(12, 14),
    b"FLOAT_ROUND_MODE_16_64": range(14, 16),
    b"FLOAT_DENORM_MODE_32": range(16, 18),
    b"FLOAT_DENORM_MODE_16_64": range(18, 20),
    b"ENABLE_DX10_CLAMP": range(21, 22),
    b"ENABLE_IEEE_MODE": range(23, 24),
    b"FP16_OVFL": range(26, 27),
}


class Place(NamedTuple):
    section: int
    offset: int


class Symbol(NamedTuple):
    place: Place
    """With a reserved section index, the offset is the symbol's value."""
    size: int
    name: bytes
    raw_name: bytes
    st_info: int
    st_other: int

    @property
    def end(self) -> Place:
        return Place(self.place.section, self.place.offset + self.size)

    @property
    def type(self) -> int:
        return self.st_info & elf.STT_MASK

    @property
    def is_local(self) -> bool:
        return self.st_info >> elf.STB_SHIFT == elf.STB_LOCAL

    @property
    def is_descriptor(self) -> bool:
        return self.size == KERNEL_DESCRIPTOR.size and self.name.endswith(DESCRIPTOR_SUFFIX)


def get_version(header: elf.Header) -> int:
    return header.ei_abiversion + 2


class CodeObject:
    def __init__(self, data: bytes, numbering: Numbering, version: FormVersion) -> None:
        self.elf = elf.Elf(Span.of(data))
        if get_version(self.elf.header) > _NEWEST_VERSION:
            raise Unsupported(f"code object version {get_version(self.elf.header)} is not known")
        if not self.elf.sections:
            raise Unsupported("the code object has no section headers")
        self.elf.require_little_overlap()
        self.numbering = numbering
        self.is_linked = self.elf.header.e_type != elf.ET_REL
        self.sections = self.elf.sections
        self.contents = self.elf.read_all_sections()
        self.decoded_notes: dict[int, dict[object, object]] = {}
        """By their offsets in the file. Reading figures leaves them here, since decoding is slow."""
        self.sizes = [section.sh_size for section in self.sections]
        """Less what a rule has cut out."""
        self.dropped = {index: rule for index in range(len(self.sections)) if (rule := self._get_rule(index))}
        self.kept = {
            index: section for index, section in enumerate(self.sections) if index not in self.dropped
        }
        self.symbol_tables = self._read_symbol_tables()
        self.labels = self._label_sections()
        self.definitions = sorted(
            {
                symbol
                for table in self.symbol_tables.values()
                for symbol in table
                if symbol.size and symbol.place.section and symbol.place.section in self.kept
            }
        )
        """Every function and variable once, in the order of their places."""
        if version.measures_unsized_symbols:
            self.definitions = sorted([*self.definitions, *self._iter_measured_symbols()])
        self._loaded = sorted(
            (section.sh_addr, index)
            for index, section in self.kept.items()
            if section.sh_flags & elf.SHF_ALLOC and section.sh_size and self.holds_program(index)
        )

    def holds_program(self, index: int) -> bool:
        """Code or data, as against what the linker derives from them."""
        sh_type = self.sections[index].sh_type
        derived = sh_type in TABLE_TYPES or sh_type == elf.SHT_NOTE
        return not derived and self.elf.section_names[index] != RELRO_PADDING

    def find_section(self, label: bytes) -> int | None:
        return next((index for index, found in self.labels.items() if found == label), None)

    def get_range(self, symbol: Symbol) -> range:
        """What its section stores of it."""
        return range(len(self.contents[symbol.place.section]))[max(symbol.place.offset, 0) :][: symbol.size]

    def list_gaps(self, index: int) -> list[range]:
        """The stretches of a section's content that no function or variable covers."""
        first, last = (
            bisect_left(self.definitions, each, key=lambda symbol: symbol.place.section)
            for each in (index, index + 1)
        )
        return list(
            iter_gaps(map(self.get_range, self.definitions[first:last]), range(len(self.contents[index])))
        )

    def is_padding(self, index: int, stretch: range) -> bool:
        content = self.contents[index]
        return all(content.startswith(PADDING_WORDS, at, stretch.stop) for at in stretch[::_WORD_SIZE])

    def locate(self, address: int) -> Place:
        """In the nearest code or data: compilers fold offsets into addresses, so some lie just outside."""
        following = bisect_right(self._loaded, (address, len(self.sections)))
        neighbours = [index for _, index in self._loaded[max(following - 1, 0) : following + 1]]
        if not neighbours:
            return Place(elf.SHN_UNDEF, address)

        def get_distance(index: int) -> int:
            section = self.sections[index]
            return max(section.sh_addr - address, address - section.sh_addr - section.sh_size + 1)

        nearest = min(neighbours, key=get_distance)
        return Place(nearest, address - self.sections[nearest].sh_addr)

    def get_label(self, index: int) -> bytes:
        """Names a section whatever its index, which depends on the sections that were dropped."""
        return self.labels.get(index) or b"section %d" % index

    def _iter_measured_symbols(self) -> Iterator[Symbol]:
        """Hand-written assembly states no sizes. Such a symbol runs to the next, or to its section's end."""
        symbols = {symbol for table in self.symbol_tables.values() for symbol in table}
        names = {symbol.name for symbol in symbols}
        unsized: defaultdict[int, list[Symbol]] = defaultdict(list)
        for symbol in symbols:
            index = symbol.place.section
            if symbol.size or not index or index not in self.kept or not self.holds_program(index):
                continue
            is_branch_target = (
                self.sections[index].sh_flags & elf.SHF_EXECINSTR
                and symbol.type == elf.STT_NOTYPE
                and symbol.is_local
                and symbol.name + DESCRIPTOR_SUFFIX not in names
            )
            if symbol.name and symbol.type != elf.STT_SECTION and not is_branch_target:
                unsized[index].append(symbol)
        for index, found in unsized.items():
            gaps = self.list_gaps(index)
            bounds = sorted({*(symbol.place.offset for symbol in found), *(gap.stop for gap in gaps)})
            sizes: dict[int, int] = {}
            for start, stop in pairwise(bounds):
                if is_inside(gaps, start):
                    sizes[start] = self._trim_padding(index, start, stop) - start
            for symbol in found:
                size = sizes.get(symbol.place.offset, 0)
                if symbol.name.endswith(DESCRIPTOR_SUFFIX):
                    size = min(size, KERNEL_DESCRIPTOR.size)
                if size:
                    yield symbol._replace(size=size)

    def _trim_padding(self, index: int, start: int, stop: int) -> int:
        """How much padding follows a function depends on what comes next."""
        if self.sections[index].sh_flags & elf.SHF_EXECINSTR:
            while self.contents[index].endswith(PADDING_WORDS, start + _WORD_SIZE, stop):
                stop -= _WORD_SIZE
        return stop

    def _get_rule(self, index: int) -> Rule | None:
        section, name = self.sections[index], self.elf.section_names[index]
        if section.sh_flags & elf.SHF_ALLOC:
            return None
        if section.sh_type == elf.SHT_RELA:
            patched = self.elf.get_section(section.sh_info)
            return None if patched.sh_type == elf.SHT_RELA else self._get_rule(section.sh_info)
        if section.sh_type != elf.SHT_PROGBITS:
            return None
        return (
            DEBUG_INFO if name.startswith(b".debug_") else COMPILER_STAMP if name in _STAMP_SECTIONS else None
        )

    def _read_symbol_tables(self) -> dict[int, list[Symbol]]:
        tables = {}
        for index, section in self.kept.items():
            if section.sh_type in SYMBOL_TABLE_TYPES:
                rows, names = self.elf.read_symbols(section)
                tables[index] = [
                    Symbol(self._place_symbol(row), row.st_size, name, name, row.st_info, row.st_other)
                    for row, name in zip(rows, names, strict=True)
                ]
        # Ids are numbered by where they are defined, since the order of `.dynsym` depends on them.
        symbols = list(chain.from_iterable(tables.values()))
        generated = list(filter(_has_generated_id, _find_hinted(symbols)))
        if not generated:
            return tables
        generated.sort(key=lambda symbol: (symbol.place.section == elf.SHN_UNDEF, symbol.place))
        renamed = {
            symbol: symbol._replace(name=clang_names.rename(symbol.name, self.numbering))
            for symbol in generated
        }
        return {index: list(map(renamed.get, table, table)) for index, table in tables.items()}

    def _place_symbol(self, symbol: elf.Symbol) -> Place:
        if symbol.st_shndx == elf.SHN_XINDEX:
            raise Unsupported("the code object has more sections than a symbol can name")
        if not elf.SHN_UNDEF < symbol.st_shndx < elf.SHN_LORESERVE:
            return Place(symbol.st_shndx, symbol.st_value)
        if symbol.st_shndx >= len(self.sections):
            raise ContentError(f"expected a section with the index {symbol.st_shndx}")
        return Place(symbol.st_shndx, symbol.st_value - self.sections[symbol.st_shndx].sh_addr)

    def _label_sections(self) -> dict[int, bytes]:
        seen: Counter[bytes] = Counter()
        labels = {}
        for index in self.kept:
            name = self.elf.section_names[index]
            name = clang_names.rename(name, self.numbering) if _ANY_HINT.search(name) else name
            labels[index] = b"%s\0%d" % (name, seen[name]) if seen[name] else name
            seen[name] += 1
        return labels


def _find_hinted(symbols: list[Symbol]) -> list[Symbol]:
    """Those whose names may hold a generated id. Searching all names at once is ten times as fast."""
    names = [symbol.name + b"\0" for symbol in symbols]
    ends = list(accumulate(map(len, names)))
    found = (bisect_right(ends, position) for position in iter_positions(b"".join(names), *clang_names.HINTS))
    return [symbols[index] for index in dict.fromkeys(found)]


def _has_generated_id(symbol: Symbol) -> bool:
    is_marker = symbol.size == 1 and symbol.type == elf.STT_OBJECT
    return is_marker or not symbol.name.startswith(clang_names.MARKER_PREFIX)
