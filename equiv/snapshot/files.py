"""A snapshot in a file or a pipe, plain or compressed."""

import io
import os
import stat
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import zstandard

from equiv import snapshot
from equiv.binary.streams import GZIP, GZIP_WINDOW_BITS, ZSTD, ChunkReader, find_compression
from equiv.errors import ContentError, EquivError, LimitExceeded, Unreadable
from equiv.model import Build, Problem
from equiv.snapshot import Snapshot

_CHUNK_SIZE = 1 << 16
_LARGEST = 1 << 30
# Digests do not compress, and parsed JSON can take thirty times the room of its text.
_MOST_RATIO = 200
_SHARE_OF_THE_LIMIT = 128
_SECONDS_FOR_A_WRITER = 1


class _Empty(ContentError):
    """With the code that an empty file has."""

    code = "no-device-code"


def is_pipe(path: str) -> bool:
    try:
        return stat.S_ISFIFO(os.stat(path).st_mode)
    except OSError:
        return False


def is_snapshot(path: str, size_limit: int) -> bool:
    """By content. A pipe can be read only once, and so can hold nothing else."""
    if not os.path.isfile(path):
        return is_pipe(path)
    try:
        with open(path, "rb") as file:
            text = ChunkReader(_iter_text(file, size_limit))
            head = text.peek(snapshot.HEAD_SIZE)
            return snapshot.may_start(head) and snapshot.has_marker(text.iter_rest())
    except (OSError, UnicodeError, ContentError):
        return False


def read(path: str, size_limit: int) -> Snapshot:
    """One that cannot be used comes as a build with that problem, and with no forms."""
    try:
        return _read(path, size_limit)
    except ContentError as error:
        name = path if is_pipe(path) else os.path.basename(path)
        problem = Problem(error.code, name, f"cannot be used as a snapshot: {error.message}")
        if isinstance(error, _Empty):
            problem = replace(problem, advice="Run the command that writes it alone, to see why that fails.")
        return Snapshot(Build(path, (), (problem,), root_file=name, is_snapshot=True), None)


def read_earlier(file: str, size_limit: int) -> Snapshot | None:
    """The snapshot that is about to be replaced, if it is sound and this release took it."""
    from equiv.snapshot.reading import read_as_written

    if not (os.path.isfile(file) and is_snapshot(file, size_limit)):
        return None
    try:
        earlier = read_as_written(file, _read_text(file, size_limit))
    except (ContentError, MemoryError):
        return None
    return earlier if earlier and earlier.texts else None


def may_be_sound(file: str, size_limit: int) -> bool:
    """One that a later release wrote cannot be read, and is no less worth keeping."""
    if not (os.path.isfile(file) and is_snapshot(file, size_limit)):
        return False
    try:
        return not _read(file, size_limit).build.problems
    except ContentError:
        return True


def _read(path: str, size_limit: int) -> Snapshot:
    try:
        return snapshot.read(path, _read_text(path, size_limit))
    except MemoryError as error:
        raise LimitExceeded("there is not enough memory to read it") from error


def _read_text(path: str, size_limit: int) -> bytes:
    try:
        with _open_pipe(path) if is_pipe(path) else open(path, "rb") as file:
            text = ChunkReader(_iter_text(file, size_limit))
            if not (head := text.peek(snapshot.HEAD_SIZE)):
                raise _Empty("it is empty")
            if not snapshot.may_start(head):
                raise ContentError("expected JSON; a build cannot come from a pipe, so save it to a file")
            return b"".join(text.iter_rest())
    except OSError as error:
        raise Unreadable(f"{error.strerror}") from error


def compress_as_named(path: str, content: bytes) -> bytes:
    """With no time and no name in the header, so that equal builds give equal files."""
    if path.endswith(".gz"):
        return zlib.compress(content, wbits=GZIP_WINDOW_BITS)
    if path.endswith(".zst"):
        return zstandard.ZstdCompressor(write_checksum=True).compress(content)
    return content


def _open_pipe(path: str) -> io.BufferedReader:
    """A plain `open` would wait for ever at a named pipe that has no writer."""
    import select

    # Windows has neither such pipes nor these calls.
    if not hasattr(select, "poll"):
        return open(path, "rb")
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
    try:
        poll = select.poll()
        poll.register(file, select.POLLIN)
        was_written = poll.poll(_SECONDS_FOR_A_WRITER * 1000)
        os.set_blocking(file.fileno(), True)
        if not (was_written or file.peek()) and not poll.poll(0):
            raise EquivError(f"{path} is a pipe that nothing writes to")
    except BaseException:
        file.close()
        raise
    return file


def _iter_text(file: io.BufferedReader, size_limit: int) -> Iterator[bytes]:
    stored = ChunkReader(iter(partial(file.read, _CHUNK_SIZE), b""))
    head, pieces = stored.peek(snapshot.HEAD_SIZE), stored.iter_rest()
    if (compression := find_compression(head)) and compression in (GZIP, ZSTD):
        pieces = compression.iter_inflated(pieces)
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > max(stored.position * _MOST_RATIO, size_limit // _SHARE_OF_THE_LIMIT):
            raise LimitExceeded(f"it inflates over {_MOST_RATIO} times; --max-size raises that limit")
        if size > _LARGEST:
            raise LimitExceeded(f"it is larger than {_LARGEST} bytes")
        yield piece
