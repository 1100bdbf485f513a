"""Binary records, each declared once: a named tuple for the field names and a struct code for each."""

import struct
import sys
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from typing import Any, Generic, TypeVar

from equiv.binary.span import Span
from equiv.errors import ContentError

Record = TypeVar("Record", bound=tuple[Any, ...])

_UNSIGNED_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}


class Layout(Generic[Record]):
    """`Layout(Header, "I H 8s", "a header")` reads little-endian, unaligned records as `Header`.

    A code such as `8x` steps over fields that nothing reads.
    """

    def __init__(self, record: type[Record], codes: str, what: str, byte_order: str = "<") -> None:
        self._record = record
        self._struct = struct.Struct(byte_order + codes)
        self._codes = codes
        self._what = what
        self.size = self._struct.size
        self.unpack_row = self._struct.unpack_from
        """A bare tuple with no check of bounds, for the innermost loops."""
        bounds = pairwise(accumulate((struct.calcsize(f"<{code}") for code in codes.split()), initial=0))
        names: tuple[str, ...] = record._fields  # type: ignore[attr-defined]
        fields = (range(*bound) for code, bound in zip(codes.split(), bounds, strict=True) if code[-1] != "x")
        self._fields = dict(zip(names, fields, strict=True))

    def as_big_endian(self) -> "Layout[Record]":
        return Layout(self._record, self._codes, self._what, ">")

    def read(self, span: Span, offset: int = 0) -> Record:
        return self.unpack(span.read(offset, self.size, self._what))

    def read_table(self, span: Span, offset: int, count: int) -> list[Record]:
        return self.unpack_table(span.read(offset, count * self.size, f"{count} times {self._what}"))

    def unpack(self, data: bytes, offset: int = 0) -> Record:
        if not 0 <= offset <= len(data) - self.size:
            raise ContentError(f"expected {self._what} at {offset} in {len(data)} bytes")
        return tuple.__new__(self._record, self._struct.unpack_from(data, offset))

    def unpack_table(self, data: bytes) -> list[Record]:
        return list(map(tuple.__new__, repeat(self._record), self.iter_rows(data)))

    def iter_rows(self, data: bytes) -> Iterator[tuple[Any, ...]]:
        """Bare tuples, for tables so long that naming each row would show."""
        self._require_whole_rows(data)
        return self._struct.iter_unpack(data)

    def pack(self, record: Record) -> bytes:
        return self._struct.pack(*record)

    def locate(self, name: str, record_offset: int = 0) -> range:
        """The bytes of one field, in a record that starts at `record_offset`."""
        field = self._fields[name]
        return range(record_offset + field.start, record_offset + field.stop)

    def get_byte_column(self, table: bytes, name: str) -> bytes:
        """The first byte of one field in every row."""
        return table[self._fields[name].start :: self.size]

    def get_word_column(self, table: bytes, name: str) -> Sequence[int]:
        """One aligned, unsigned, little-endian field of every row, with no work for unused rows."""
        if len(self._fields[name]) == 1:
            self._require_whole_rows(table)
            return self.get_byte_column(table, name)
        return self.get_word_columns(table)(name)

    def get_word_columns(self, table: bytes) -> "Callable[[str], array[int]]":
        """The same for several fields of one table."""
        self._require_whole_rows(table)
        by_width: dict[int, array[int]] = {}

        def get_column(name: str) -> "array[int]":
            field = self._fields[name]
            if (width := len(field)) not in by_width:
                by_width[width] = array(_UNSIGNED_CODES[width], table)
                if sys.byteorder == "big":
                    by_width[width].byteswap()
            return by_width[width][field.start // width :: self.size // width]

        return get_column

    def clear_columns(self, table: bytes, *names: str) -> bytearray:
        """A copy of the table with some fields zeroed in every row."""
        self._require_whole_rows(table)
        cleared = bytearray(table)
        zeros = bytes(len(table) // self.size)
        for name in names:
            for position in self._fields[name]:
                cleared[position :: self.size] = zeros
        return cleared

    def _require_whole_rows(self, table: bytes) -> None:
        if len(table) % self.size:
            raise ContentError(f"expected a whole number of times {self._what}, found {len(table)} bytes")


def get_bits(word: int, bits: range) -> int:
    return word >> bits.start & (1 << len(bits)) - 1
