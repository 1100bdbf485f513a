"""Which function each section of a cubin belongs to."""

from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from functools import cached_property
from itertools import chain, compress, count, filterfalse, repeat
from operator import itemgetter
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.span import decode_name
from equiv.images.cubin.section_types import (
    MERCURY_TEXT,
    RELOCATION_TYPES,
    SHF_MERCURY,
    SYMBOL_TABLE_TYPES,
    TEXT,
)
from equiv.images.recent import Recent

_TEXT_STARTS = (TEXT + b".", MERCURY_TEXT + b".")
_NO_SYMBOL = -1
Pick = Callable[[Sequence[int]], Sequence[int]]


class Shape(NamedTuple):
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
    pick: Pick
    """Gives its sections' values from a column."""


def make_pick(indices: list[int]) -> Pick:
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

    def __init__(self, shape: Shape) -> None:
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
            pick = make_pick(indices)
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
    def pick_texts(self) -> Pick:
        """Gives the values of `texts` from a column."""
        return make_pick(self.texts)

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
