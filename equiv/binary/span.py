"""Bounded reads from a range of bytes that knows how to find itself again.

Files are read and never mapped: a mapped file that shrinks kills the process with SIGBUS.
"""

import io
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from equiv.binary.allowance import Allowance
from equiv.binary.codecs import DEFAULT_SIZE_LIMIT, can_reach, inflate
from equiv.errors import ContentError, LimitExceeded, Unreadable
from equiv.model import Codec, Inflate, Location, Slice

CHUNK_SIZE = 1 << 18
_FIRST_CHUNK_SIZE = 1 << 12
_WHOLE_READ_SIZE = 1 << 18
_LEAST_READ = 1 << 9
"""Headers are read in small pieces that follow one another, and so one system call serves several."""
_LARGEST_READ = (1 << 31) - 1
"""macOS refuses a larger one."""

Fetch = Callable[[int, int], bytes]


class Span:
    """A range of a file, or of bytes inflated from one. Offsets in its methods count from its start."""

    __slots__ = ("_fetch", "allowance", "location", "size", "source", "start")

    def __init__(
        self, fetch: Fetch, start: int, location: Location, allowance: Allowance, source: "Span | None" = None
    ) -> None:
        self._fetch = fetch
        self.start = start
        """Where it begins in the file or in the inflated bytes."""
        self.location = location
        self.size = location.size
        self.allowance = allowance
        self.source = source
        """The span that it was inflated from."""

    @classmethod
    def of(cls, data: bytes, path: str = "", limit: int = DEFAULT_SIZE_LIMIT) -> "Span":
        """Bytes in memory. With `path`, they are the whole of that file."""
        location = Location(path, Slice(0, len(data)))
        return cls(lambda offset, size: data[offset : offset + size], 0, location, Allowance(limit))

    @property
    def limit(self) -> int:
        """The most bytes that anything within it may inflate to."""
        return self.allowance.limit

    def read(self, offset: int, size: int, what: str = "data") -> bytes:
        self._require(offset, size, what)
        return self._fetch(self.start + offset, size)

    def read_all(self) -> bytes:
        return self._fetch(self.start, self.size)

    def peek(self, offset: int, size: int) -> bytes:
        """Like `read`, but short or empty at the end."""
        size = min(size, self.size - offset)
        return self._fetch(self.start + offset, size) if size > 0 and offset >= 0 else b""

    def iter_chunks(self, offset: int = 0) -> Iterator[bytes]:
        """Chunks grow, so that a caller who stops early has read little."""
        size = _FIRST_CHUNK_SIZE
        while chunk := self.peek(offset, size):
            yield chunk
            offset += len(chunk)
            size = min(size * 4, CHUNK_SIZE)

    def skip_zeros(self, offset: int) -> int:
        """The offset of the next byte that is not zero, or the size."""
        for chunk in self.iter_chunks(offset):
            rest = 0 if is_zero(chunk) else len(chunk.lstrip(b"\0"))
            offset += len(chunk) - rest
            if rest:
                break
        return offset

    def slice(self, offset: int, size: int | None = None, what: str = "data") -> "Span":
        size = max(self.size - offset, 0) if size is None else size
        self._require(offset, size, what)
        path, stored, steps = self.location
        here = Slice(self.start + offset, size)
        if not steps:
            stored = here
        else:
            steps = (*steps[:-1], here) if isinstance(steps[-1], Slice) else (*steps, here)
        return Span(self._fetch, here.offset, Location(path, stored, steps), self.allowance, self.source)

    def inflated(self, codec: Codec, size: int) -> "Span":
        """What this span inflates to. Nothing is inflated until something is read from it."""
        # Any other claim is refused when it is read, and costs nothing.
        if size <= self.limit and can_reach(codec, self.size, size):
            self.allowance.spend(size)
        inflated: bytes | None = None

        def fetch(offset: int, count: int) -> bytes:
            nonlocal inflated
            if inflated is None:
                inflated = inflate(codec, self.read_all(), size, self.limit)
            return inflated[offset : offset + count]

        path, stored, steps = self.location
        return Span(fetch, 0, Location(path, stored, (*steps, Inflate(codec, size))), self.allowance, self)

    def locate(self, part: "Span") -> range:
        """Which bytes of this span `part` was cut or inflated from."""
        while part._fetch is not self._fetch and part.source is not None:
            part = part.source
        return range(part.start - self.start, part.start - self.start + part.size)

    def has_same_bytes(self, other: "Span") -> bool:
        return self.size == other.size and all(map(bytes.__eq__, self.iter_chunks(), other.iter_chunks()))

    def _require(self, offset: int, size: int, what: str) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            left = max(self.size - offset, 0)
            raise ContentError(f"expected {size} bytes of {what}, found {left}", self.start + offset)


class SpanFile(io.RawIOBase):
    """A span as the file object that libraries ask for."""

    def __init__(self, span: Span) -> None:
        self._span = span
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._span.size)[whence]
        if position < 0:
            raise OSError("a position before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        data = self._span.peek(self._position, self._span.size if size < 0 else size)
        self._position += len(data)
        return data


def iter_gaps(bounds: Iterable[tuple[int, int]], size: int) -> Iterator[tuple[int, int]]:
    """The start and end of each stretch before `size`, or before one of the bounds, that none covers."""
    position = 0
    for start, end in [*sorted(bounds), (size, size)]:
        if start > position:
            yield position, start
        if end > position:
            position = end


def is_zero(data: bytes) -> bool:
    return data == bytes(len(data))


def round_up(size: int, alignment: int) -> int:
    return size + -size % alignment


def decode_name(name: bytes) -> str:
    """Text from a binary. Other bytes than UTF-8 survive as surrogates, so unequal names stay unequal."""
    return name.decode("utf-8", "surrogateescape")


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


@contextmanager
def open_span(path: str, allowance: Allowance | None = None, stored: Slice | None = None) -> Iterator[Span]:
    """A file, or the range `stored` of it."""
    allowance = allowance or Allowance()
    try:
        file = io.FileIO(path)
    except OSError as error:
        raise Unreadable(f"cannot be opened: {error.strerror}") from error
    position_lock, ahead = threading.Lock(), (0, b"")

    def read_at(offset: int, size: int) -> bytes:
        # Each system call hands the GIL over, so one is much better than two.
        if hasattr(os, "pread"):
            return os.pread(file.fileno(), min(size, _LARGEST_READ), offset)
        # On Windows, the threads that read one file share its position.
        with position_lock:
            file.seek(offset)
            return file.read(size)

    def fetch(offset: int, size: int) -> bytes:
        nonlocal ahead
        start, data = ahead
        if start <= offset and offset + size <= start + len(data):
            return data[offset - start : offset - start + size]
        try:
            data = read_at(offset, max(size, _LEAST_READ))
            if len(data) > size:
                ahead, data = (offset, data), data[:size]
            while len(data) < size and (more := read_at(offset + len(data), size - len(data))):
                data += more
        except OSError as error:
            raise Unreadable(f"cannot be read: {error.strerror}", offset) from error
        except MemoryError as error:
            raise LimitExceeded(f"not enough memory to read {size} bytes", offset) from error
        if len(data) < size:
            raise Unreadable("the file shrank while it was being read", offset + len(data))
        return data

    with file:
        if stored is not None:
            yield Span(fetch, stored.offset, Location(path, stored), allowance)
        elif (size := os.fstat(file.fileno()).st_size) <= _WHOLE_READ_SIZE:
            whole = Span.of(fetch(0, size), path)
            whole.allowance = allowance
            yield whole
        else:
            yield Span(fetch, 0, Location(path, Slice(0, size)), allowance)
