"""Compressed streams of unknown size, inflated a piece at a time so that a bomb cannot fill the memory.

The libraries' file objects will not do: some end silently on a cut stream, and some ignore what follows one.
"""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import zstandard

from equiv.binary import magics
from equiv.binary.codecs import ZSTD_MAX_WINDOW, make_zstd
from equiv.errors import ContentError, LimitExceeded

_INPUT_STEP = 1 << 16
_OUTPUT_STEP = 1 << 20
# zstandard cannot be told where to stop. This much input gives 32 MiB at most.
_ZSTD_INPUT_STEP = 1 << 10
GZIP_WINDOW_BITS = 16 + zlib.MAX_WBITS
_LONGEST_MAGIC = 6
_ZSTD_OUT_OF_MEMORY = "Allocation error"
LZMA_HEAD_SIZE = 512
# The properties, the size of the dictionary, the size of the content or -1, and a range coder's first byte.
_LZMA_HEAD = re.compile(rb"[\0-\xe0]\0.{3}(?:\xff{8}|.{5}\0{3})\0(.{5,})", re.DOTALL)


class ChunkReader:
    """Reads of any size from chunks of any size."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._chunk = b""
        self._used = 0
        self.position = 0

    def read_some(self, most: int) -> bytes:
        """Empty only at the end."""
        if self._used == len(self._chunk):
            self._chunk, self._used = next(self._chunks, b""), 0
        piece = self._chunk[self._used : self._used + most]
        self._used += len(piece)
        self.position += len(piece)
        return piece

    def give_back(self, size: int) -> None:
        """Undoes the end of the last `read_some`."""
        self._used -= size
        self.position -= size

    def peek(self, size: int) -> bytes:
        """Short only at the end."""
        if len(self._chunk) - self._used >= size:
            return self._chunk[self._used : self._used + size]
        self._chunk, self._used = self._chunk[self._used :], 0
        while len(self._chunk) < size and (more := next(self._chunks, b"")):
            self._chunk += more
        return self._chunk[:size]

    def iter_until(self, end: int, what: str) -> Iterator[bytes]:
        while self.position < end:
            piece = self.read_some(min(end - self.position, _OUTPUT_STEP))
            if not piece:
                raise ContentError(f"expected {end - self.position} more bytes of {what}, found the end")
            yield piece

    def read(self, size: int, what: str) -> bytes:
        return b"".join(self.iter_until(self.position + size, what))

    def iter_rest(self) -> Iterator[bytes]:
        while piece := self.read_some(_OUTPUT_STEP):
            yield piece

    def skip_zeros(self) -> bool:
        """Whether anything else follows."""
        while piece := self.read_some(_ZSTD_INPUT_STEP):
            if rest := len(piece.lstrip(b"\0")):
                self.give_back(rest)
                return True
        return False


class _Decoder(NamedTuple):
    state: Any
    """The library's object. All have `eof` and `unused_data`, and share no type."""
    feed: Callable[[Any, bytes], Iterator[bytes]]
    error: type[Exception]
    input_step: int = _INPUT_STEP


class Compression(NamedTuple):
    name: str
    start: Callable[[], _Decoder]
    magics: tuple[bytes, ...] = ()

    def iter_inflated(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Parallel compressors write several streams in a row. Only zeros may lie between or after them."""
        stored = ChunkReader(chunks)
        yield from self._iter_stream(stored)
        while stored.skip_zeros():
            yield from self._iter_stream(stored)

    def iter_leading(self, stored: ChunkReader) -> Iterator[bytes]:
        """The stream that `stored` begins with, and those that continue it. Anything may follow them."""
        yield from self._iter_stream(stored)
        while stored.peek(_LONGEST_MAGIC).startswith(self.magics):
            yield from self._iter_stream(stored)

    def _iter_stream(self, stored: ChunkReader) -> Iterator[bytes]:
        start = stored.position
        state, feed, library_error, input_step = self.start()
        while not state.eof:
            piece = stored.read_some(input_step)
            if not piece:
                raise ContentError(f"expected the end of the {self.name} stream, found the end of the data")
            try:
                yield from feed(state, piece)
            except (library_error, MemoryError) as error:
                if isinstance(error, MemoryError) or _ZSTD_OUT_OF_MEMORY in str(error):
                    raise LimitExceeded(f"not enough memory to inflate the {self.name} stream") from error
                raise ContentError(f"expected a sound {self.name} stream at {start}: {error}") from error
        stored.give_back(len(state.unused_data or b""))


def is_lzma(head: bytes) -> bool:
    """The format has no magic, so its start must inflate. Zeros do too, but no compressor writes many."""
    match = _LZMA_HEAD.match(head)
    if not match or match[1].count(0) * 4 > len(match[1]) or len(set(match[1])) * 8 < len(match[1]):
        return False
    decoder = _start_lzma()
    try:
        inflated = decoder.state.decompress(head, _OUTPUT_STEP)
    except (decoder.error, MemoryError):
        return False
    return len(inflated) >= len(match[1]) // 2 and (decoder.state.eof or len(head) >= LZMA_HEAD_SIZE)


def _feed(state: Any, piece: bytes) -> Iterator[bytes]:
    while not state.eof and (inflated := state.decompress(piece, _OUTPUT_STEP)):
        yield inflated
        # zlib hands back the input that it has not used yet. The others keep it.
        piece = getattr(state, "unconsumed_tail", b"")


def _feed_zstd(state: Any, piece: bytes) -> Iterator[bytes]:
    if inflated := state.decompress(piece):
        yield inflated


def _start_zlib(window_bits: int) -> _Decoder:
    return _Decoder(zlib.decompressobj(window_bits), _feed, zlib.error)


def _start_bzip2() -> _Decoder:
    import bz2

    return _Decoder(bz2.BZ2Decompressor(), _feed, OSError)


def _start_lzma(is_xz: bool = False) -> _Decoder:
    import lzma

    state = lzma.LZMADecompressor(lzma.FORMAT_XZ if is_xz else lzma.FORMAT_ALONE, ZSTD_MAX_WINDOW)
    return _Decoder(state, _feed, lzma.LZMAError)


def _start_zstd() -> _Decoder:
    return _Decoder(make_zstd().decompressobj(), _feed_zstd, zstandard.ZstdError, _ZSTD_INPUT_STEP)


def _start_lz4() -> _Decoder:
    import lz4.frame

    return _Decoder(lz4.frame.LZ4FrameDecompressor(), _feed, RuntimeError)


DEFLATE = Compression("deflate", partial(_start_zlib, -zlib.MAX_WBITS))
GZIP = Compression("gzip", partial(_start_zlib, GZIP_WINDOW_BITS), (magics.GZIP,))
BZIP2 = Compression("bzip2", _start_bzip2, (magics.BZIP2,))
XZ = Compression("xz", partial(_start_lzma, is_xz=True), (magics.XZ,))
LZMA = Compression("lzma", _start_lzma)
ZSTD = Compression("zstd", _start_zstd, (magics.ZSTD, *magics.SKIPPABLE_FRAMES))
LZ4 = Compression("lz4", _start_lz4, (magics.LZ4, *magics.SKIPPABLE_FRAMES))


def find_compression(head: bytes) -> Compression | None:
    """By the magic alone, for bytes that are known to be an archive, compressed or not."""
    return next((each for each in (GZIP, BZIP2, XZ, ZSTD, LZ4) if head.startswith(each.magics)), None)
