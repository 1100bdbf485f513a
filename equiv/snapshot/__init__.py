"""A `Build` to and from JSON. Every later release must open the formats in `docs/snapshots.md`."""

from collections.abc import Iterable
from typing import NamedTuple

from equiv.model import Build, Forms

HEAD_SIZE = 4096

_MARKER = b'"equiv_snapshot"'
_WIDENING = b"\0\xef\xbb\xbf\xfe\xff"
"""Without the zeros of UTF-16 and the bytes of a byte order mark, ASCII reads the same in every encoding."""


class Snapshot(NamedTuple):
    build: Build
    forms: Forms


def may_start(head: bytes) -> bool:
    # A bad merge may put any text in front of one. A tar may start with one, and is not text.
    return head.translate(None, _WIDENING).lstrip().startswith(b"{") or (_MARKER in head and 0 not in head)


def has_marker(chunks: Iterable[bytes]) -> bool:
    """Wherever an editor that sorts keys has left it."""
    text = b""
    for chunk in chunks:
        if _MARKER in (text := text[-len(_MARKER) :] + chunk.translate(None, _WIDENING)):
            return True
    return False


def read(path: str, content: bytes) -> Snapshot:
    """Raises `ContentError` for one that cannot be used."""
    from equiv.snapshot import reading

    return Snapshot(*reading.read(path, content))


def write(build: Build, forms: Forms) -> bytes:
    from equiv.snapshot import writing

    return writing.write(build, forms)
