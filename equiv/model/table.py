"""The table of an image: a row for each kernel, device function and variable, kept as columns.

A library has over a hundred thousand copies of kernels, and most are equal in two builds. So a `Row` is made
only when it is asked for.
"""

import struct
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from itertools import chain, compress, count, islice, repeat
from operator import add, is_, itemgetter, le, mul, ne, not_
from typing import NamedTuple, Self

from equiv.model.figures import Figures


class Role(StrEnum):
    """These values and those of `Category` are codes: digests and snapshots hold them."""

    KERNEL = "kernel"
    FUNCTION = "function"
    VARIABLE = "variable"
    MODULE = "module"


class Category(StrEnum):
    CODE = "code"
    DATA = "data"
    METADATA = "metadata"


class Owner(NamedTuple):
    role: Role
    name: str
    """Canonical: generated ids in it are renamed."""


MODULE = Owner(Role.MODULE, "")
LAYOUT = "layout"
"""The module's part that holds every order, index and offset that was tidied out of the others."""
DEBUG_LINK = ".gnu_debuglink"
"""The module's part in which a stripped image has the name and the checksum of its separate debug file."""
PartKey = tuple[Category, str]


class Clue(StrEnum):
    """A well-known cause of differences. It explains, and never excuses."""

    SOURCE_PATHS = "source-paths"
    DATA_PLACEMENT = "data-placement"
    KERNEL_IDS = "kernel-ids"


class Row(NamedTuple):
    """One kernel, function or variable. A digest has 64 bits, and is 0 where there is no such part."""

    owner: Owner
    symbol: str
    """As the image spells it."""
    figures: Figures
    size: int = 0
    """The bytes of the image that are its own."""
    code: int = 0
    data: int = 0
    metadata: int = 0
    fingerprint: int = 0
    """A digest of its code and data that stays when it, or what it refers to, is renamed. It is 0 where they
    spell no such name, and from a snapshot of format 1. It follows kernels, and never decides a verdict."""

    def find_differences(self, other: "Row") -> frozenset[Category]:
        """The offset of a `__constant__` variable counts as its data: the host fills the variable by its
        name, and code reads it by its offset."""
        ours, theirs = self.figures.bank_offset, other.figures.bank_offset
        is_moved = ours != theirs and None not in (ours, theirs)
        differs = (
            self.code != other.code,
            self.data != other.data or is_moved,
            self.metadata != other.metadata,
        )
        return _CATEGORY_SETS[differs]


_CATEGORIES = tuple(Category)
_CATEGORY_SETS = {
    bits: frozenset(compress(Category, bits))
    for bits in ((bool(n & 1), bool(n & 2), bool(n & 4)) for n in range(8))
}
UNKNOWN_FIGURE = -1
"""Stands for None among packed figures."""
LARGEST_FIGURE = (1 << 63) - 1
PACKED_FIGURES = struct.Struct(f"={len(Figures._fields)}q")
DIGEST_COUNT = 4
"""Code, data, metadata and the fingerprint."""
PACKED_DIGESTS = struct.Struct(f">{DIGEST_COUNT}Q")
_ALL_UNKNOWN = repeat(UNKNOWN_FIGURE)


def pack_figures(figures: Iterable[int | None]) -> bytes:
    """A damaged image can state any number, so one that does not fit is as large as can be."""
    return PACKED_FIGURES.pack(
        *[
            UNKNOWN_FIGURE if each is None else each if 0 <= each < LARGEST_FIGURE else LARGEST_FIGURE
            for each in figures
        ]
    )


def pack_columns(count: int, **columns: Sequence[int]) -> tuple[bytes, ...]:
    """The same for many rows at once. A figure that has no column is not known."""
    ordered = [columns.get(name, _ALL_UNKNOWN) for name in Figures._fields]
    try:
        return tuple(islice(map(PACKED_FIGURES.pack, *ordered), count))
    except struct.error:
        rows = islice(zip(*ordered, strict=False), count)
        return tuple([PACKED_FIGURES.pack(*map(min, row, repeat(LARGEST_FIGURE))) for row in rows])


(NO_PACKED_FIGURES,) = pack_columns(1)


def pack_digests(*columns: Sequence[int]) -> bytes:
    """The first of `PACKED_DIGESTS` for many rows at once. Their byte order is of no account."""
    packed = array("Q", [0]) * (len(columns[0]) * DIGEST_COUNT)
    for position, column in enumerate(columns):
        packed[position::DIGEST_COUNT] = array("Q", column)
    return packed.tobytes()


@lru_cache(maxsize=1 << 14)
def unpack_figures(packed: bytes) -> Figures:
    return tuple.__new__(Figures, [None if each < 0 else each for each in PACKED_FIGURES.unpack(packed)])


BY_POINTER = "*"
"""With a prototype, it names a made-up caller of each function of that type whose address is taken."""


class Calls(NamedTuple):
    """What the device link adds to a function."""

    callees: tuple[str, ...] = ()
    arrays: tuple[tuple[str, int], ...] = ()
    """The shared arrays at file scope that it uses, with their sizes. A dynamic one has none."""


class Alignment(NamedTuple):
    """An ELF file states only a section's alignment. A variable's own lies between `least` and `most`."""

    least: int
    most: int
    of_section: int


@dataclass(frozen=True, slots=True)
class Table:
    """Where only figures were asked for, the digests are 0 and the owners are named as the symbols are."""

    owners: tuple[Owner, ...] = ()
    """Each once. The table of a form has them sorted."""
    symbols: tuple[str, ...] = ()
    figures: tuple[bytes, ...] = ()
    """`PACKED_FIGURES` for each row. Rows without figures, which may be most, share one object."""
    sizes: Sequence[int] = ()
    digests: bytes = b""
    """`PACKED_DIGESTS` for each row."""
    module: Mapping[PartKey, int] = field(default_factory=dict)
    """The digests of the parts that have no owner. Unless parts were read, the layout is rough or absent."""
    module_fingerprints: Mapping[PartKey, int] = field(default_factory=dict)
    """As `Row.fingerprint`, for those parts of `module` that name functions or variables."""
    clues: Mapping[Clue, int] = field(default_factory=dict)
    """Where two of these digests differ, that cause is at work."""
    source_paths: tuple[str, ...] = ()
    """The paths that `--path-map` could map, as the image spells them. A snapshot does not keep them."""
    debug_size: int | None = None
    """The bytes of debug information, which no row's size counts. None from a snapshot of format 1."""
    devices: Mapping[str, "Table"] = field(default_factory=dict)
    """For an image that holds a binary for each of several devices, the table of each by its name.
    Their parts in `module` are named `DEVICE: PART`."""
    calls: Mapping[str, Calls] = field(default_factory=dict)
    """Of a cubin before the device link, by symbol."""
    alignments: Mapping[str, Alignment] = field(default_factory=dict)
    """Of the variables of an AMD code object, by their canonical names."""
    has_stand_ins: bool = False
    """Its kernels have no figures. In PTX they also have digests of their raw text, so that unequal ones
    prove nothing."""

    @classmethod
    def of(cls, rows: Iterable[Row], **rest: object) -> Self:
        ordered = sorted(rows, key=lambda row: row.owner)
        return cls(
            tuple(row.owner for row in ordered),
            tuple(row.symbol for row in ordered),
            tuple([pack_figures(row.figures) for row in ordered]),
            array("Q", [row.size for row in ordered]),
            b"".join([PACKED_DIGESTS.pack(*row[-DIGEST_COUNT:]) for row in ordered]),
            **rest,  # type: ignore[arg-type]
        )

    @classmethod
    def of_names(cls, roles: Iterable[Role], symbols: Sequence[str], figures: Iterable[bytes] = ()) -> Self:
        owners = tuple(map(tuple.__new__, repeat(Owner), zip(roles, symbols, strict=True)))
        return cls(
            owners,
            tuple(symbols),
            tuple(figures) or (NO_PACKED_FIGURES,) * len(owners),
            array("Q", [0]) * len(owners),
            bytes(PACKED_DIGESTS.size * len(owners)),
        )

    def list_rows(self, indices: Sequence[int]) -> list[Row]:
        owners, symbols, figures, sizes = (
            map(column.__getitem__, indices)
            for column in (self.owners, self.symbols, self.figures, self.sizes)
        )
        starts = map(mul, indices, repeat(PACKED_DIGESTS.size))
        heads = zip(owners, symbols, map(unpack_figures, figures), sizes, strict=True)
        rows = map(add, heads, map(PACKED_DIGESTS.unpack_from, repeat(self.digests), starts))
        return list(map(tuple.__new__, repeat(Row), rows))

    def get_column(self, figure: str) -> Sequence[int]:
        """With `UNKNOWN_FIGURE` for None."""
        return memoryview(b"".join(self.figures)).cast("q")[
            Figures._fields.index(figure) :: len(Figures._fields)
        ]

    def iter_figures_without(self, *figures: str) -> Iterator[bytes]:
        """Packed. Kernels that differ only in these figures then have equal ones."""
        packed, unknown = array("q", b"".join(self.figures)), array("q", [UNKNOWN_FIGURE]) * len(self.owners)
        for figure in figures:
            packed[Figures._fields.index(figure) :: len(Figures._fields)] = unknown
        return chain.from_iterable(_FIGURE_BYTES.iter_unpack(packed))

    def list_digests(self, category: Category) -> list[int]:
        """One column, in the machine's byte order. Use it only to tell what is equal, or 0."""
        return array("Q", self.digests)[_CATEGORIES.index(category) :: DIGEST_COUNT].tolist()

    def iter_is_kernel(self) -> Iterator[bool]:
        return map(is_, map(itemgetter(0), self.owners), repeat(Role.KERNEL))

    def iter_rows(self) -> Iterator[Row]:
        return iter(self.list_rows(range(len(self.owners))))

    def select(self, symbols: Set[str]) -> list[Row]:
        return self.list_rows(list(compress(count(), map(symbols.__contains__, self.symbols))))

    def keep_kernels(self, symbols: Set[str]) -> "Table":
        """The same table without the rows of all other kernels."""
        is_kept = list(map(le, self.iter_is_kernel(), map(symbols.__contains__, self.symbols)))
        return replace(
            self,
            owners=tuple(compress(self.owners, is_kept)),
            symbols=tuple(compress(self.symbols, is_kept)),
            figures=tuple(compress(self.figures, is_kept)),
            sizes=array("Q", compress(self.sizes, is_kept)),
            digests=b"".join(chain.from_iterable(compress(_ROW_DIGESTS.iter_unpack(self.digests), is_kept))),
        )

    def list_kernels(self) -> list[str]:
        """Their symbols."""
        return list(compress(self.symbols, self.iter_is_kernel()))

    def find_unlike(self, other: "Table") -> tuple[list[int], list[int]]:
        """For each table, the indices of the rows that the other lacks with the same digests and figures."""
        if self.owners == other.owners:
            if self.digests == other.digests and self.figures == other.figures:
                return [], []
            indices = list(compress(count(), map(ne, self._iter_keys(), other._iter_keys())))
            return indices, indices
        # Figures are long, and so are compared and not hashed.
        keys = map(dict(zip(other.owners, other._iter_keys(), strict=True)).get, self.owners)
        is_unlike = list(map(ne, self._iter_keys(), keys))
        alike = set(compress(self.owners, map(not_, is_unlike)))
        theirs = [index for index, owner in enumerate(other.owners) if owner not in alike]
        return list(compress(count(), is_unlike)), theirs

    def _iter_keys(self) -> Iterator[tuple[object, ...]]:
        return zip(_DIGEST_BYTES.iter_unpack(self.digests), self.figures, strict=True)


# The fingerprint is left out, since it also changes with what a kernel calls.
_DIGEST_BYTES = struct.Struct("24s8x")
_ROW_DIGESTS = struct.Struct(f"{PACKED_DIGESTS.size}s")
_FIGURE_BYTES = struct.Struct(f"{PACKED_FIGURES.size}s")
