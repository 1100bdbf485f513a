"""Searches and edits by offset that the rules of several kinds need."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any


def has_between(ordered: Sequence[Any], start: Any, stop: Any) -> bool:
    return bisect_left(ordered, start) < bisect_left(ordered, stop)


def is_inside(ordered: Sequence[range], offset: int) -> bool:
    position = bisect_right(ordered, offset, key=lambda each: each.start)
    return position > 0 and offset in ordered[position - 1]


def iter_gaps(ordered: Iterable[range], whole: range) -> Iterator[range]:
    """The stretches of `whole` that none of the ranges covers."""
    position = whole.start
    for covered in [*ordered, range(whole.stop, whole.stop)]:
        if position < covered.start:
            yield range(position, covered.start)
        position = max(position, covered.stop)


def splice(data: bytes, edits: Iterable[tuple[int, int, bytes]]) -> bytes:
    """Each edit is a start, a stop and what replaces the bytes between. Without any, `data` itself."""
    pieces: list[bytes] = []
    position = 0
    for start, stop, new in edits:
        pieces += (data[position:start], new)
        position = stop
    return b"".join([*pieces, data[position:]]) if pieces else data
