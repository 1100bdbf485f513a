"""Strict decompression: the stream must use all its input and give exactly the size that was claimed.

The libraries are lenient by default. They return short output for a cut stream and ignore what follows
a complete one, and either would let a change go unseen.
"""

import struct
import threading
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress

import lz4.block
import zstandard

from equiv.binary import magics
from equiv.errors import ContentError, LimitExceeded
from equiv.model import Codec

DEFAULT_SIZE_LIMIT = 4 << 30
ZSTD_MAX_WINDOW = 1 << 31

_BEST_RATIO = {Codec.LZ4: 255, Codec.ZLIB: 1032, Codec.ZSTD: 32768}
_LIBRARY_ERRORS = (zstandard.ZstdError, lz4.block.LZ4BlockError, zlib.error, OverflowError, ValueError)
# Small enough that a bomb overshoots its claimed size by 32 MiB at most before it is stopped.
_MEASURING_STEP = 1024
SKIPPABLE_HEADER = struct.Struct("<4sI")
"""Magic_Number and Frame_Size."""


def check_size_limit(size: int, limit: int) -> None:
    if size > limit:
        raise LimitExceeded(f"inflates to more than the limit of {limit} bytes, which --max-size raises")


def can_reach(codec: Codec, stored_size: int, size: int) -> bool:
    return size <= stored_size * _BEST_RATIO[codec]


def inflate(codec: Codec, stored: bytes, size: int, limit: int) -> bytes:
    if not can_reach(codec, len(stored), size):
        raise ContentError(f"{len(stored)} bytes of {codec} cannot inflate to the {size} that are claimed")
    check_size_limit(size, limit)
    try:
        if codec is Codec.LZ4:
            inflated: bytes = lz4.block.decompress(stored, uncompressed_size=size)
        else:
            inflated = (_inflate_zlib if codec is Codec.ZLIB else _inflate_zstd)(stored, size)
    except _LIBRARY_ERRORS as error:
        raise ContentError(f"expected a sound {codec} stream: {error}") from error
    except MemoryError as error:
        raise LimitExceeded(f"not enough memory to inflate {size} bytes") from error
    if len(inflated) != size:
        raise ContentError(f"expected {size} bytes from the {codec} stream, found {len(inflated)}")
    return inflated


def get_zstd_size(frame_head: bytes) -> int | None:
    """The size that a frame states for its content, if it states one."""
    try:
        size = zstandard.frame_content_size(frame_head)
    except zstandard.ZstdError as error:
        raise ContentError("expected a zstd frame") from error
    return None if size < 0 else size


def measure_stream(codec: Codec, chunks: Iterable[bytes], size: int) -> int:
    """The stored length of the zlib or zstd stream that `chunks` begin with, which inflates to `size`."""
    stream = zlib.decompressobj() if codec is Codec.ZLIB else make_zstd().decompressobj()
    consumed = produced = 0
    try:
        for chunk in chunks:
            for start in range(0, len(chunk), _MEASURING_STEP):
                piece = chunk[start : start + _MEASURING_STEP]
                consumed += len(piece)
                produced += len(stream.decompress(piece))
                if produced > size:
                    raise ContentError(f"expected {size} bytes from the {codec} stream, found more")
                if stream.eof:
                    return consumed - len(stream.unused_data)
    except _LIBRARY_ERRORS as error:
        raise ContentError(f"expected a sound {codec} stream: {error}") from error
    raise ContentError(f"expected the end of the {codec} stream, found the end of the data")


def skip_frames(peek: Callable[[int, int], bytes], offset: int = 0) -> int:
    """The offset after the skippable frames that stand at this one. `peek` takes an offset and a size."""
    while len(header := peek(offset, SKIPPABLE_HEADER.size)) == SKIPPABLE_HEADER.size:
        magic, frame_size = SKIPPABLE_HEADER.unpack(header)
        if magic not in magics.SKIPPABLE_FRAMES:
            break
        offset += SKIPPABLE_HEADER.size + frame_size
    return offset


def make_zstd() -> zstandard.ZstdDecompressor:
    # A decompressor must not be shared between threads.
    return zstandard.ZstdDecompressor(max_window_size=ZSTD_MAX_WINDOW)


class _OfAThread(threading.local):
    """Making a decompressor takes as long as inflating 30 kB."""

    def __init__(self) -> None:
        self.zstd = make_zstd()


_OF_THIS_THREAD = _OfAThread()


def _inflate_zstd(stored: bytes, size: int) -> bytes:
    frame = stored[skip_frames(lambda offset, count: stored[offset : offset + count]) :]
    # The library allocates what the frame states, whatever `max_output_size` says.
    stated = get_zstd_size(frame)
    if stated not in (None, size):
        raise ContentError(f"expected a zstd frame of {size} bytes, found one of {stated}")
    # `allow_extra_data` is heeded only for a frame that states a size other than zero.
    if stated:
        with suppress(zstandard.ZstdError):
            return _OF_THIS_THREAD.zstd.decompress(frame, allow_extra_data=False)
    end = measure_stream(Codec.ZSTD, [frame], size)
    if skip_frames(lambda offset, count: frame[offset : offset + count], end) != len(frame):
        raise ContentError("expected nothing after the zstd frame")
    return make_zstd().decompress(frame[:end], max_output_size=size)


def _inflate_zlib(stored: bytes, size: int) -> bytes:
    stream = zlib.decompressobj()
    inflated = stream.decompress(stored, size + 1)
    if not stream.eof or stream.unused_data:
        raise ContentError(f"expected a zlib stream of {len(stored)} bytes that inflates to {size}")
    return inflated
