"""The section table of a cubin as columns, and which function each section belongs to."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cached_property
from itertools import chain, compress, count, filterfalse, repeat
from operator import add, itemgetter
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.layout import Layout
from equiv.binary.span import Span, decode_name
from equiv.errors import ContentError, Unsupported
from equiv.images.cubin import info
from equiv.images.cubin.outline import STO_CUDA_ENTRY
from equiv.images.recent import Recent
from equiv.model import UNKNOWN_FIGURE

SHT_CUDA_INFO = 0x70000000
SHT_CUDA_CALLGRAPH = 0x70000001
SHT_CUDA_PROTOTYPE = 0x70000002
SHT_CUDA_RESERVED_SHARED = 0x70000015
SHT_MERCURY_RELA = 0x70000082
SHT_MERCURY_INFO = 0x70000083
SHT_MERCURY_SYMTAB = 0x70000085
SHT_MERCURY_CALLGRAPH = 0x7000008A
SHF_MERCURY = 0x10000000
STO_CUDA_SPACE, STO_CUDA_SHARED = 0xE0, 0x40
STO_CUDA_MANAGED = 0x04
VARIABLE_SECTIONS = (b".nv.global", b".nv.constant3")
"""How their names start."""

SYMBOL_TABLE_TYPES = frozenset({elf.SHT_SYMTAB, SHT_MERCURY_SYMTAB})
RELOCATION_TYPES = frozenset({elf.SHT_REL, elf.SHT_RELA, SHT_MERCURY_RELA})
INFO_TYPES = frozenset({SHT_CUDA_INFO, SHT_MERCURY_INFO})
CALL_TABLE_TYPES = frozenset({SHT_CUDA_CALLGRAPH, SHT_MERCURY_CALLGRAPH, SHT_CUDA_PROTOTYPE})

TEXT = b".text"
MERCURY_TEXT = b".nv.capmerc.text"
SYMBOL_INDEX_BITS = 24
"""Of a text section's `sh_info`. Below sm_90 the rest is the register count."""
_TEXT_STARTS = (TEXT + b".", MERCURY_TEXT + b".")
_KNOWN_ABI_VERSIONS = (7, 8)
_NO_SYMBOL = -1
_Pick = Callable[[Sequence[int]], Sequence[int]]


class _Shape(NamedTuple):
    """All that decides which function a section belongs to."""

    sh_names: Sequence[int]
    sh_types: Sequence[int]
    sh_flags: Sequence[int]
    sh_links: Sequence[int]
    sh_infos: Sequence[int]
    strings: bytes
    contentless: frozenset[int]
    falls_back_on_first_symbol_table: bool


class Group(NamedTuple):
    """Owned sections of one kind, such as the `.nv.info` of every function."""

    prefix: bytes
    """Their name, less that of the function."""
    sh_type: int
    sh_flags: int
    indices: list[int]
    numbers: list[int]
    """Of their functions."""
    has_all: bool
    """Whether it has one section for each function, in their order."""
    pick: _Pick
    """Gives its sections' values from a column."""


def _make_pick(indices: list[int]) -> _Pick:
    """Sections of one kind mostly follow one another, and are then one slice."""
    first, stop = (indices[0], indices[0] + len(indices)) if indices else (0, 0)
    return itemgetter(slice(first, stop)) if indices == list(range(first, stop)) else itemgetter(*indices)


@Recent
def _share(spellings: list[bytes]) -> list[bytes]:
    """Equal lists then hold the very same names, which makes comparing them quick."""
    return spellings


@Recent
def decode_symbols(spellings: list[bytes]) -> tuple[str, ...]:
    """The cubins for all targets then share their strings, whatever their shapes."""
    return tuple(map(decode_name, spellings))


class Ownership:
    """Cubins with the same shape share one, so it holds nothing that differs between them."""

    def __init__(self, shape: _Shape) -> None:
        self.types, self.flags, self.links = shape.sh_types, shape.sh_flags, shape.sh_links
        self.infos = shape.sh_infos
        """Without the register counts."""
        self.without_bytes = list(compress(count(), map(shape.contentless.__contains__, self.types)))
        self.names = elf.get_strings(shape.strings, shape.sh_names)
        """As the image spells them."""
        self.functions: dict[bytes, int] = {}
        """Each name with its number."""
        self.texts: list[int] = []
        """By number, the first section with the function's code."""
        self.owners: dict[int, int] = {}
        """By the index of a section, the number of its function."""
        self.by_prefix: defaultdict[bytes, list[int]] = defaultdict(list)
        """The owned sections by their names, less the name of their function."""
        self._find_owners()
        self.unowned = list(filterfalse(self.owners.__contains__, range(len(self.names))))
        self.table_indices = [index for index in self.unowned if self.types[index] in SYMBOL_TABLE_TYPES]
        self._tables = frozenset(self.table_indices)
        self.first_tables = {
            self.flags[index] & SHF_MERCURY: index
            for index in reversed(self.table_indices)
            if shape.falls_back_on_first_symbol_table
        }

    def _find_owners(self) -> None:
        names, types, infos = self.names, self.types, list(self.infos)
        owners, by_prefix, functions = self.owners, self.by_prefix, self.functions
        suffixes: list[bytes] = []
        for index in compress(count(), map(bytes.startswith, names, repeat(_TEXT_STARTS))):
            name = names[index]
            prefix = TEXT if name.startswith(TEXT) else MERCURY_TEXT
            suffix = name.removeprefix(prefix)
            owners[index] = number = functions.setdefault(suffix.removeprefix(b"."), len(suffixes))
            by_prefix[prefix].append(index)
            if number == len(suffixes):
                self.texts.append(index)
                suffixes.append(suffix)
        relocations = []
        for index, linked in enumerate(infos):
            if linked and index not in owners:
                if types[index] in RELOCATION_TYPES:
                    relocations.append(index)
                elif linked in owners:
                    name, owner = names[index], owners[linked]
                    if (prefix := name.removesuffix(suffixes[owner])) != name:
                        owners[index] = owner
                        by_prefix[prefix].append(index)
        # Relocations come last, since they may patch a section that is itself linked to the code.
        for index in relocations:
            if infos[index] in owners:
                owners[index] = owner = owners[infos[index]]
                by_prefix[names[index].removesuffix(suffixes[owner])].append(index)

    def select(self, symbols: Set[str]) -> "Ownership":
        """As if the cubin had only these functions. The sections of the others are then in no list."""
        kept = dict(zip(compress(count(), map(symbols.__contains__, self.symbols)), count()))
        if len(kept) == len(self.texts):
            return self
        part = object.__new__(Ownership)
        # What the class has too is a cached property.
        vars(part).update((name, value) for name, value in vars(self).items() if not hasattr(Ownership, name))
        part.functions = {self.spellings[old]: new for old, new in kept.items()}
        part.texts = [self.texts[old] for old in kept]
        part.owners = owners = {index: kept[old] for index, old in self.owners.items() if old in kept}
        part.by_prefix = defaultdict(list)
        for prefix, found in self.by_prefix.items():
            part.by_prefix[prefix] = [index for index in found if index in owners]
        return part

    def find_symbol_table(self, index: int) -> int | None:
        """That of a section. In some cubins of CUDA 12.2, every `sh_link` that should lead to it misses."""
        link = self.links[index]
        return link if link in self._tables else self.first_tables.get(self.flags[index] & SHF_MERCURY)

    @cached_property
    def groups(self) -> list[Group]:
        """The sections of one group also have the same symbol table."""
        columns, everyone = (self.types, self.flags, self.links), list(range(len(self.texts)))
        groups, waiting = [], list(self.by_prefix.items())
        for prefix, indices in waiting:
            pick = _make_pick(indices)
            if mixed := next((it for it in map(pick, columns) if it[1:] != it[:-1]), None):
                by_value = defaultdict(list)
                for index, value in zip(indices, mixed, strict=True):
                    by_value[value].append(index)
                waiting += zip(repeat(prefix), by_value.values())
            else:
                numbers, first = [self.owners[index] for index in indices], indices[0]
                groups.append(
                    Group(
                        prefix,
                        self.types[first],
                        self.flags[first],
                        indices,
                        numbers,
                        numbers == everyone,
                        pick,
                    )
                )
        return groups

    @cached_property
    def pick_texts(self) -> _Pick:
        """Gives the values of `texts` from a column."""
        return _make_pick(self.texts)

    @cached_property
    def text_symbols(self) -> list[tuple[int | None, int]]:
        """By the number of a function, the table and the index of its symbol."""
        return [(self.find_symbol_table(index), self.infos[index]) for index in self.texts]

    @cached_property
    def code_symbols(self) -> list[int]:
        """By the number of a function, the symbol by which `.nv.info` names it."""
        symbols = [_NO_SYMBOL] * len(self.texts)
        for index in self.list_owned(TEXT):
            symbols[self.owners[index]] = self.infos[index]
        return symbols

    @cached_property
    def spellings(self) -> list[bytes]:
        """The names of the functions by their numbers."""
        return _share(list(self.functions))

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return decode_symbols(self.spellings)

    def list_owned(self, start: bytes) -> list[int]:
        """The owned sections whose names start so."""
        return list(
            chain.from_iterable(found for prefix, found in self.by_prefix.items() if prefix.startswith(start))
        )


_find_ownership = Recent(Ownership)


class _Headers(NamedTuple):
    """A section header table, with all else that decides how it is read."""

    rows: bytes
    layout: Layout[elf.Section]
    strings: bytes
    contentless: frozenset[int]
    falls_back_on_first_symbol_table: bool


class _Columns:
    def __init__(self, headers: _Headers) -> None:
        column = headers.layout.get_word_columns(headers.rows)
        self.infos, self.sizes, self.alignments = column("sh_info"), column("sh_size"), column("sh_addralign")
        shape = _Shape(
            *(column("sh_name"), column("sh_type"), column("sh_flags"), column("sh_link")),
            _drop_register_counts(self.infos),
            *(headers.strings, headers.contentless, headers.falls_back_on_first_symbol_table),
        )
        self.ownership = _find_ownership(shape)
        self.starts, self.stored_sizes = column("sh_offset").tolist(), self.sizes.tolist()
        for index in self.ownership.without_bytes:
            self.stored_sizes[index] = 0
        self.ends = list(map(add, self.starts, self.stored_sizes))
        self.occupied_size, self.extent = sum(self.stored_sizes), max(self.ends, default=0)


_find_columns = Recent(_Columns)
"""A cubin is opened up to three times: to hold it against its partner, for its digests and for figures."""


@Recent
def _locate_figures(question: tuple[Sequence[int], Sequence[int], list[int]]) -> dict[int, _Pick]:
    """By attribute, what picks the figure of each function from those of the records, or else the last."""
    attributes, symbols, wanted = question
    positions: dict[int, dict[int, int]] = {attribute: {} for attribute in info.ABOUT_A_FUNCTION}
    for position, (attribute, symbol) in enumerate(zip(attributes, symbols, strict=True)):
        positions[attribute][symbol] = position
    return {
        attribute: _make_pick(list(map(found.get, wanted, repeat(len(symbols)))))
        for attribute, found in positions.items()
    }


@Recent
def _pick_symbols(
    question: tuple[dict[int | None, tuple[bytes, bytes]], list[tuple[int | None, int]]],
) -> list[tuple[int, int]]:
    columns, symbols = question
    return [
        (st_infos[symbol], st_others[symbol]) if symbol < len(st_others) else (0, 0)
        for table, symbol in symbols
        for st_infos, st_others in [columns.get(table, (b"", b""))]
    ]


class Sections:
    """A library has a million sections, so none becomes an object here."""

    def __init__(self, data: bytes, falls_back_on_first_symbol_table: bool = True) -> None:
        self.data = data
        self.elf = image = elf.Elf(Span.of(data))
        self.is_linked = image.header.e_type != elf.ET_REL
        if image.header.ei_abiversion not in _KNOWN_ABI_VERSIONS:
            raise Unsupported(f"cubin ABI version {image.header.ei_abiversion} is not known")
        rows = image.section_table
        strings = image.read(image.get_section(image.names_index)) if rows else b""
        columns = _find_columns(
            _Headers(
                rows, image.layouts.section, strings, image.contentless, falls_back_on_first_symbol_table
            )
        )
        self.infos, self.alignments, self.ownership = columns.infos, columns.alignments, columns.ownership
        self.starts, self.ends = columns.starts, columns.ends
        self.sizes, self.stored_sizes = columns.sizes, columns.stored_sizes
        image.require_little_overlap(columns.occupied_size)
        if columns.extent > len(data) and image.extent > len(data):
            raise ContentError(f"expected ELF sections that end within its {len(data)} bytes")

    def read(self, index: int) -> bytes:
        return self.data[self.starts[index] : self.ends[index]]

    def read_each(self, indices: Iterable[int]) -> list[bytes]:
        data, starts, ends = self.data, self.starts, self.ends
        return [data[starts[index] : ends[index]] for index in indices]

    def read_joined(self, group: Group) -> bytes:
        """Sections of one kind mostly lie side by side, and are then read at once."""
        starts, ends = group.pick(self.starts), group.pick(self.ends)
        if starts[1:] == ends[:-1]:
            return self.data[starts[0] : ends[-1]]
        return b"".join(self.read_each(group.indices))

    @cached_property
    def function_symbols(self) -> list[tuple[int, int]]:
        """By the number of a function, `st_info` and `st_other` of its symbol."""
        get_column = self.elf.layouts.symbol.get_byte_column
        tables = ((table, self.read(table)) for table in self.ownership.table_indices)
        columns: dict[int | None, tuple[bytes, bytes]] = {
            at: (get_column(rows, "st_info"), get_column(rows, "st_other")) for at, rows in tables
        }
        return _pick_symbols((columns, self.ownership.text_symbols))

    @cached_property
    def is_kernel(self) -> list[int]:
        """By the number of a function."""
        return [st_other & STO_CUDA_ENTRY for _, st_other in self.function_symbols]

    @cached_property
    def module_figures(self) -> dict[int, Sequence[int]]:
        """By attribute, what `.nv.info` states of each function by its number, or else `UNKNOWN_FIGURE`."""
        types = self.ownership.types
        contents = self.read_each(at for at in self.ownership.unowned if types[at] == SHT_CUDA_INFO)
        rows = b"".join([info.split_module_records(content)[0] for content in contents])
        column = info.FUNCTION_FIGURE.get_word_columns(rows)
        attributes = info.FUNCTION_FIGURE.get_byte_column(rows, "attribute")
        figures = [*column("figure"), UNKNOWN_FIGURE]
        picks = _locate_figures((attributes, column("symbol_index"), self.ownership.code_symbols))
        return {attribute: pick(figures) for attribute, pick in picks.items()}

    @cached_property
    def function_records(self) -> list[info.FunctionRecords]:
        """By the number of a function."""
        indices = self.ownership.list_owned(b".nv.info")
        numbers = map(self.ownership.owners.__getitem__, indices)
        found = dict(zip(numbers, info.read_function_records(self.read_each(indices)), strict=True))
        return list(map(found.get, range(len(self.ownership.texts)), repeat(info.FunctionRecords())))


def _drop_register_counts(sh_infos: Sequence[int]) -> Sequence[int]:
    masked = array("I", sh_infos)
    top_byte = SYMBOL_INDEX_BITS // 8 if sys.byteorder == "little" else 0
    memoryview(masked).cast("B")[top_byte :: masked.itemsize] = bytes(len(masked))
    return masked
