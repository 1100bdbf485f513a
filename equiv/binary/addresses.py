"""Following the pointers in a host file's data, as they will be once the file is loaded."""

import struct
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple

from equiv.binary.layout import Layout, Record
from equiv.binary.occurrences import iter_occurrences
from equiv.binary.span import Span
from equiv.errors import ContentError

WORD_SIZE = 8
UNRESOLVED = (1 << 64) - 1
"""Stands for a pointer into another file. It must not read as null, which means "none"."""

_PAGE_SIZE = 1 << 14
_CACHED_PAGES = 256
# Segments may share a page. Thousands laid over each other would take quadratic time.
_MOST_MAPPINGS = 3


class Region(NamedTuple):
    """Loaded bytes that the file holds."""

    address: int
    offset: int
    size: int


class AddressSpace:
    """`read_relocations` gives the value of each 64-bit word that the loader or the linker will overwrite."""

    def __init__(
        self,
        span: Span,
        regions: Iterable[Region] = (),
        read_relocations: Callable[[], Mapping[int, int]] = dict,
    ) -> None:
        self.span = span
        self.regions = sorted(region for region in regions if region.size)
        self._starts = [region.address for region in self.regions]
        self._by_offset = sorted(self.regions, key=attrgetter("offset"))
        self._read_relocations = read_relocations
        # Tables of pointers mean hundreds of thousands of reads of a few bytes each.
        self._get_page = lru_cache(_CACHED_PAGES)(lambda page: span.peek(page * _PAGE_SIZE, _PAGE_SIZE))

    @cached_property
    def _relocated(self) -> Mapping[int, int]:
        return self._read_relocations()

    def find_offset(self, address: int, size: int) -> int | None:
        """Where these bytes are in the file, if all of them are."""
        index = bisect_right(self._starts, address) - 1
        if index < 0 or size < 0:
            return None
        start, offset, length = self.regions[index]
        return offset + address - start if address + size <= start + length else None

    def find_address(self, offset: int) -> int | None:
        index = bisect_right(self._by_offset, offset, key=attrgetter("offset")) - 1
        if index < 0:
            return None
        address, start, size = self._by_offset[index]
        return address + offset - start if offset < start + size else None

    def iter_words_ending_in(self, patterns: Sequence[bytes], record_size: int = WORD_SIZE) -> Iterator[int]:
        """The addresses of the aligned records whose first word ends in one of some equally long patterns."""
        missing = WORD_SIZE - len(patterns[0])
        if sum(region.size for region in self.regions) > _MOST_MAPPINGS * self.span.size:
            raise ContentError("expected segments that fit the file, found them larger or overlapping")
        for address, offset, size in self.regions:
            for position in iter_occurrences(self.span.slice(offset, size, "a segment"), patterns):
                word = address + position - missing
                is_aligned = word % WORD_SIZE == 0 and word >= address
                if is_aligned and self.find_offset(word, record_size) is not None:
                    yield word

    def slice(self, address: int, size: int, what: str) -> Span:
        return self.span.slice(self._locate(address, size, what), size, what)

    def read(self, address: int, size: int, what: str) -> bytes:
        if not size:
            return b""
        offset = self._locate(address, size, what)
        page, start = divmod(offset, _PAGE_SIZE)
        data = self._get_page(page)[start : start + size]
        return data if len(data) == size else self.span.read(offset, size, what)

    def read_table(self, layout: Layout[Record], begin: int, end: int, what: str) -> list[Record]:
        """The records between two addresses, with their pointers filled in."""
        if (end - begin) % layout.size:
            raise ContentError(f"expected whole records of {what}, found {end - begin} bytes")
        data = self.read(begin, end - begin, what)
        code = f"<{len(data) // WORD_SIZE}Q"
        words = map(self._relocated.get, range(begin, end, WORD_SIZE), struct.unpack(code, data))
        return layout.unpack_table(struct.pack(code, *words))

    def read_record(self, layout: Layout[Record], address: int, what: str) -> Record:
        return self.read_table(layout, address, address + layout.size, what)[0]

    def read_string(self, address: int, what: str) -> bytes:
        offset = self._locate(address, 1, what)
        page, start = divmod(offset, _PAGE_SIZE)
        pieces: list[bytes] = []
        while data := self._get_page(page):
            if (end := data.find(0, start)) >= 0:
                return b"".join([*pieces, data[start:end]])
            pieces.append(data[start:])
            page, start = page + 1, 0
        raise ContentError(f"expected the end of {what}, found the end of the file", self.span.start + offset)

    def _locate(self, address: int, size: int, what: str) -> int:
        offset = self.find_offset(address, size)
        if offset is None:
            raise ContentError(
                f"expected {size} bytes of {what} at the address {address:#x}, outside the file"
            )
        return offset


def wrap_address(value: int) -> int:
    return value % (1 << 8 * WORD_SIZE)


def get_object_address(offset: int) -> int:
    """An object has no addresses yet. These keep a section aligned wherever it lies in the file."""
    return offset * WORD_SIZE
