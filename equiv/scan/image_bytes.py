"""Reads the bytes at a `Location`."""

import sys
from contextlib import ExitStack
from typing import Self

import xxhash

from equiv.binary.codecs import inflate
from equiv.binary.span import CHUNK_SIZE, Span, is_zero, open_span
from equiv.errors import ContentError, LimitExceeded, Unreadable
from equiv.images import get_kind
from equiv.model import Image, Inflate, Location, Slice
from equiv.scan.changed_files import CHANGED

_MOST_KEPT = 2
# Reading past its real end says that it shrank.
_WHOLE_FILE = Slice(0, sys.maxsize)


def get_fingerprint(data: bytes | memoryview) -> str:
    """Finds candidates and notices accidents, and never proves: collisions can be made at will."""
    return xxhash.xxh3_128_hexdigest(data)


def get_sha256(data: bytes | memoryview) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()


def make_token(fingerprint: str, variant: int) -> str:
    """An image's `content` where it is no SHA-256. `variant` tells apart what has one fingerprint."""
    return f"{fingerprint}#{variant}"


class Loader:
    """Keeps the last files that it opened and groups that it inflated, one a side. Make one for each task."""

    def __init__(self, size_limit: int) -> None:
        self._size_limit = size_limit
        self._groups: dict[Location, bytes] = {}
        self._files: dict[str, tuple[Span, ExitStack]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for _span, closer in self._files.values():
            closer.close()

    def _open(self, location: Location) -> Span:
        opened = self._files.pop(location.path, None)
        if opened is None:
            if len(self._files) >= _MOST_KEPT:
                self._files.pop(next(iter(self._files)))[1].close()
            closer = ExitStack()
            opened = closer.enter_context(open_span(location.path, stored=_WHOLE_FILE)), closer
        self._files[location.path] = opened
        return opened[0].slice(*location.stored)

    def load(self, location: Location) -> bytes:
        if not location.steps:
            return self._open(location).read_all()
        before, step = location._replace(steps=location.steps[:-1]), location.steps[-1]
        if isinstance(step, Inflate):
            return inflate(step.codec, self.load(before), step.size, self._size_limit)
        group = self._groups.pop(before, None)
        if group is None:
            if len(self._groups) >= _MOST_KEPT:
                del self._groups[next(iter(self._groups))]
            group = self.load(before)
        self._groups[before] = group
        return group[step.offset : step.offset + step.size]

    def load_image(self, image: Image) -> bytes:
        """The bytes that `extract` writes. Raises `Unreadable` unless they are those that were first read."""
        if image.location is None:
            raise Unreadable("a snapshot holds digests, and no code")
        try:
            data = self.load(image.location)
            data = data if image.seal else get_kind(image.kind).trim(data)
        except ContentError as error:
            # An image that has a content was sound the first time.
            if image.content and not isinstance(error, LimitExceeded | Unreadable):
                raise Unreadable(CHANGED) from error
            raise
        digest, is_token, _ = image.content.partition("#")
        if image.content and digest != (get_fingerprint(data) if is_token else get_sha256(data)):
            raise Unreadable(CHANGED)
        return data

    def load_like(self, location: Location, likely: bytes, is_text: bool) -> bytes:
        """Like `load`, but returns `likely` itself for equal bytes, and then never holds them twice.

        Zeros after text are no part of it, so they may be left out.
        """
        if location.steps or location.size < len(likely):
            data = self.load(location)
            return likely if data == likely else data
        span = self._open(location)
        for offset in range(0, len(likely), CHUNK_SIZE):
            if not likely.startswith(span.read(offset, min(CHUNK_SIZE, len(likely) - offset)), offset):
                return span.read_all()
        rest = span.peek(len(likely), span.size)
        return likely if not rest or (is_text and is_zero(rest)) else likely + rest


def has_same_bytes(location: Location, span: Span) -> bool:
    """`location` is a plain range of a file. False also if that can no longer be read."""
    try:
        with open_span(location.path, stored=location.stored) as earlier:
            return earlier.has_same_bytes(span)
    except Unreadable:
        return False
