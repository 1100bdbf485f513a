"""64-bit little-endian ELF, which nearly every GPU image and host is, and the 32-bit cubins of old toolkits.

Names follow the System V ABI. Tables are read with `struct`: images hold hundreds of thousands of sections
and symbols.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from equiv.binary.layout import Layout
from equiv.binary.span import Span, is_zero, iter_gaps, round_up
from equiv.errors import ContentError

MAGIC = b"\x7fELF"
MAGIC_32_LITTLE = MAGIC + b"\x01\x01"
MAGIC_64_LITTLE = MAGIC + b"\x02\x01"

ET_REL = 1
EM_X86_64, EM_CUDA, EM_INTELGT, EM_AMDGPU = 62, 190, 205, 224

SHT_NULL, SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_HASH, SHT_DYNAMIC, SHT_NOTE = range(8)
SHT_NOBITS, SHT_REL, SHT_DYNSYM, SHT_GNU_HASH = 8, 9, 11, 0x6FFFFFF6
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_INFO_LINK = 0x1, 0x2, 0x4, 0x40
SHN_UNDEF, SHN_LORESERVE, SHN_XINDEX = 0, 0xFF00, 0xFFFF
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_SECTION = range(4)
STT_MASK, STB_SHIFT = 0xF, 4
STB_LOCAL, STB_GLOBAL = range(2)
CONTENTLESS = frozenset({SHT_NULL, SHT_NOBITS})
# Processor-specific types that, like NOBITS, have a size and no bytes: global, local and shared memory.
_CONTENTLESS_BY_MACHINE = {EM_CUDA: CONTENTLESS | {0x70000007, 0x70000009, 0x7000000A, 0x70000015}}
PT_LOAD, PT_DYNAMIC = 1, 2

# A sound table holds each name about once. Far more means that names overlap to waste time and memory.
MOST_NAME_REUSE = 16
_SPARE_NAME_BYTES = 1 << 20


class Header(NamedTuple):
    ei_magic: bytes
    ei_version: int
    ei_osabi: int
    ei_abiversion: int
    ei_pad: bytes
    e_type: int
    e_machine: int
    e_version: int
    e_entry: int
    e_phoff: int
    e_shoff: int
    e_flags: int
    e_ehsize: int
    e_phentsize: int
    e_phnum: int
    e_shentsize: int
    e_shnum: int
    e_shstrndx: int


class Section(NamedTuple):
    sh_name: int
    sh_type: int
    sh_flags: int
    sh_addr: int
    sh_offset: int
    sh_size: int
    sh_link: int
    sh_info: int
    sh_addralign: int
    sh_entsize: int

    @property
    def file_range(self) -> range:
        return range(self.sh_offset, self.sh_offset + self.sh_size)


class Segment(NamedTuple):
    p_type: int
    p_flags: int
    p_offset: int
    p_vaddr: int
    p_paddr: int
    p_filesz: int
    p_memsz: int
    p_align: int


class Symbol(NamedTuple):
    st_name: int
    st_info: int
    st_other: int
    st_shndx: int
    st_value: int
    st_size: int

    @property
    def type(self) -> int:
        return self.st_info & STT_MASK

    @property
    def binding(self) -> int:
        return self.st_info >> STB_SHIFT


class _Segment32(NamedTuple):
    p_type: int
    p_offset: int
    p_vaddr: int
    p_paddr: int
    p_filesz: int
    p_memsz: int
    p_flags: int
    p_align: int


class _Symbol32(NamedTuple):
    st_name: int
    st_value: int
    st_size: int
    st_info: int
    st_other: int
    st_shndx: int


class Rel(NamedTuple):
    r_offset: int
    r_type: int
    r_sym: int


class Rela(NamedTuple):
    r_offset: int
    r_type: int
    r_sym: int
    r_addend: int


class Dynamic(NamedTuple):
    d_tag: int
    d_val: int


class NoteHeader(NamedTuple):
    n_namesz: int
    n_descsz: int
    n_type: int


class Note(NamedTuple):
    name: bytes
    n_type: int
    description: bytes
    description_offset: int
    padding: bytes


HEADER = Layout(Header, "6s B B B 7s H H I Q Q Q I H H H H H H", "an ELF header")
SECTION = Layout(Section, "I I Q Q Q Q I I Q Q", "an ELF section header")
SEGMENT = Layout(Segment, "I I Q Q Q Q Q Q", "an ELF program header")
SYMBOL = Layout(Symbol, "I B B H Q Q", "an ELF symbol")
REL = Layout(Rel, "Q I I", "an ELF relocation")
RELA = Layout(Rela, "Q I I q", "an ELF relocation")
DYNAMIC = Layout(Dynamic, "q Q", "a dynamic entry")
NOTE_HEADER = Layout(NoteHeader, "I I I", "an ELF note")


class Layouts(NamedTuple):
    """What differs between the two classes. The fields have the same names in both, in another order."""

    header: Layout[Header]
    section: Layout[Section]
    segment: Layout[Any]
    symbol: Layout[Any]


LAYOUTS_64 = Layouts(HEADER, SECTION, SEGMENT, SYMBOL)
LAYOUTS_32 = Layouts(
    Layout(Header, "6s B B B 7s H H I I I I I H H H H H H", "an ELF header"),
    Layout(Section, "I I I I I I I I I I", "an ELF section header"),
    Layout(_Segment32, "I I I I I I I I", "an ELF program header"),
    Layout(_Symbol32, "I I I B B H", "an ELF symbol"),
)
# The symbol's index has three bytes, a width that `struct` has no number for.
_REL_32 = Layout(Rel, "I B 3s", "an ELF relocation")
_RELA_32 = Layout(Rela, "I B 3s i", "an ELF relocation")


def peek_header(head: bytes) -> Header | None:
    """None for a 32-bit file other than a cubin."""
    if len(head) < HEADER.size:
        return None
    if head.startswith(MAGIC_32_LITTLE):
        header = LAYOUTS_32.header.unpack(head)
        return header if header.e_machine == EM_CUDA else None
    return HEADER.unpack(head) if head.startswith(MAGIC_64_LITTLE) else None


def get_layouts(header: Header) -> Layouts:
    return LAYOUTS_32 if header.ei_magic == MAGIC_32_LITTLE else LAYOUTS_64


class Elf:
    """Tables are read when first asked for."""

    def __init__(self, span: Span) -> None:
        self.span = span
        header = peek_header(span.read(0, HEADER.size, "an ELF header"))
        if header is None:
            raise ContentError("expected a 64-bit little-endian ELF header", span.start)
        self.header = header
        self.is_32_bit = header.ei_magic == MAGIC_32_LITTLE
        self.layouts = get_layouts(header)
        self.contentless = _CONTENTLESS_BY_MACHINE.get(self.header.e_machine, CONTENTLESS)

    @cached_property
    def section_table(self) -> bytes:
        header, layout = self.header, self.layouts.section
        if not header.e_shoff:
            return b""
        if header.e_shentsize != layout.size:
            raise ContentError(f"expected section headers of {layout.size} bytes", self.span.start)
        count = header.e_shnum or layout.read(self.span, header.e_shoff).sh_size
        return self.span.read(header.e_shoff, count * layout.size, "ELF section headers")

    @cached_property
    def sections(self) -> list[Section]:
        return self.layouts.section.unpack_table(self.section_table)

    @cached_property
    def segments(self) -> list[Segment]:
        header, layout = self.header, self.layouts.segment
        if not header.e_phnum:
            return []
        if header.e_phentsize != layout.size:
            raise ContentError(f"expected program headers of {layout.size} bytes", self.span.start)
        segments = layout.read_table(self.span, header.e_phoff, header.e_phnum)
        return [Segment(**each._asdict()) for each in segments] if self.is_32_bit else segments

    @property
    def names_index(self) -> int:
        """Which section holds the section names."""
        index = self.header.e_shstrndx
        return self.get_section(0).sh_link if index == SHN_XINDEX else index

    @cached_property
    def section_names(self) -> list[bytes]:
        if not self.section_table:
            return []
        table = self.read(self.get_section(self.names_index))
        return get_strings(table, [section.sh_name for section in self.sections])

    def get_section(self, index: int) -> Section:
        layout = self.layouts.section
        if not 0 <= index < len(self.section_table) // layout.size:
            raise ContentError(f"expected a section with the index {index}", self.span.start)
        return layout.unpack(self.section_table, index * layout.size)

    def iter_sections(self, sh_type: int) -> Iterator[Section]:
        """The sections of one type, found without unpacking the others."""
        return map(self.get_section, self.find_sections(sh_type))

    def find_sections(self, *sh_types: int) -> list[int]:
        """The indices of the sections of these types, in order."""
        low_bytes = self.layouts.section.get_byte_column(self.section_table, "sh_type")
        found = []
        for sh_type in sh_types:
            index = -1
            while (index := low_bytes.find(sh_type & 0xFF, index + 1)) >= 0:
                if self.get_section(index).sh_type == sh_type:
                    found.append(index)
        return sorted(found)

    def find_section(self, name: bytes) -> Section | None:
        """The last of that name, found without unpacking the others."""
        names = self.read(self.get_section(self.names_index)) if self.section_table else b""
        offsets, wanted = self.layouts.section.get_word_column(self.section_table, "sh_name"), name + b"\0"
        found = [index for index, offset in enumerate(offsets) if names.startswith(wanted, offset)]
        return self.get_section(found[-1]) if found else None

    def locate_section_header(self, index: int, field: str = "") -> range:
        layout = self.layouts.section
        start = self.header.e_shoff + index * layout.size
        return layout.locate(field, start) if field else range(start, start + layout.size)

    def read(self, section: Section) -> bytes:
        if section.sh_type in self.contentless or not section.sh_size:
            return b""
        return self.span.read(section.sh_offset, section.sh_size, "an ELF section")

    def read_all_sections(self) -> list[bytes]:
        """With one check of bounds for all."""
        data = self.span.read(0, max(self.extent, self.span.size), "ELF sections")
        contentless = self.contentless
        return [
            b"" if each.sh_type in contentless else data[each.sh_offset : each.sh_offset + each.sh_size]
            for each in self.sections
        ]

    def read_symbols(self, table: Section) -> tuple[list[Symbol], list[bytes]]:
        """The symbols of a table, and their names."""
        symbols = self.unpack_symbols(self.read(table))
        strings = self.read(self.get_section(table.sh_link))
        return symbols, get_strings(strings, [symbol.st_name for symbol in symbols])

    def unpack_symbols(self, content: bytes) -> list[Symbol]:
        symbols = self.layouts.symbol.unpack_table(content)
        return [Symbol(**symbol._asdict()) for symbol in symbols] if self.is_32_bit else symbols

    def iter_relocations(self, sh_type: int, content: bytes) -> Iterator[tuple[int, ...]]:
        """Bare tuples, with the fields of `Rel` for `SHT_REL` and otherwise of `Rela`."""
        if not self.is_32_bit:
            return (REL if sh_type == SHT_REL else RELA).iter_rows(content)
        rows = (_REL_32 if sh_type == SHT_REL else _RELA_32).iter_rows(content)
        return ((at, r_type, int.from_bytes(r_sym, "little"), *addend) for at, r_type, r_sym, *addend in rows)

    @cached_property
    def occupied(self) -> list[tuple[int, int]]:
        """The start and end of every header table and every section with content, sorted."""
        header, contentless = self.header, self.contentless
        column = self.layouts.section.get_word_columns(self.section_table)
        ranges = [
            (sh_offset, sh_offset + sh_size)
            for sh_type, sh_offset, sh_size in zip(
                *map(column, ("sh_type", "sh_offset", "sh_size")), strict=True
            )
            if sh_size and sh_type not in contentless
        ]
        ranges.append((0, self.layouts.header.size))
        if self.section_table:
            ranges.append((header.e_shoff, header.e_shoff + len(self.section_table)))
        if self.segments:
            ranges.append((header.e_phoff, header.e_phoff + len(self.segments) * header.e_phentsize))
        return sorted(ranges)

    @property
    def extent(self) -> int:
        return max(end for _, end in self.occupied)

    def require_little_overlap(self, occupied_size: int | None = None) -> None:
        """A few sections may share bytes. Thousands laid over each other would take quadratic time."""
        if (occupied_size or sum(end - start for start, end in self.occupied)) > 3 * self.span.size:
            raise ContentError("expected sections that fit the image, found them larger or overlapping")

    def iter_stray_bytes(self) -> Iterator[tuple[int, bytes]]:
        """Each gap between headers and sections that is not all zero, with its offset."""
        for start, end in iter_gaps(self.occupied, self.span.size):
            if not is_zero(gap := self.span.peek(start, end - start)):
                yield start, gap


def get_strings(table: bytes, offsets: Iterable[int]) -> list[bytes]:
    strings = []
    budget = len(table) * MOST_NAME_REUSE + _SPARE_NAME_BYTES
    for offset in offsets:
        end = table.find(0, offset)
        if end < 0:
            raise ContentError(f"expected a string at {offset} in a table of {len(table)} bytes")
        budget -= end - offset
        if budget < 0:
            raise ContentError("expected names that fit their string table, found them overlapping")
        strings.append(table[offset:end])
    return strings


def iter_notes(content: bytes) -> Iterator[Note]:
    """Offsets count from the start of `content`."""
    offset = 0
    while offset < len(content):
        header = NOTE_HEADER.unpack(content, offset)
        name_start = offset + NOTE_HEADER.size
        name_end = name_start + header.n_namesz
        start = round_up(name_end, 4)
        end = start + header.n_descsz
        if end > len(content):
            raise ContentError(f"expected a note of {header.n_descsz} bytes, found the end of its section")
        offset = round_up(end, 4)
        padding = content[name_end:start] + content[end:offset]
        yield Note(content[name_start:name_end], header.n_type, content[start:end], start, padding)
