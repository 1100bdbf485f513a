"""The checks that container readers share: no byte goes unexplained, and none is read over and over."""

from collections.abc import Iterable

from equiv.binary.span import Span, iter_gaps
from equiv.containers.format import Entry, Opened
from equiv.errors import ContentError, LimitExceeded
from equiv.model import UNKNOWN, Kind, Storage

# Records share names and tables, so honest ones can add up to more than their file. Not by this much.
_MOST_REUSE = 16
_SPARE_BYTES = 1 << 16
MOST_ENTRIES = 50_000


def check_entry_count(count: int, container: Span) -> None:
    if count > MOST_ENTRIES:
        raise LimitExceeded(f"has a container of more than {MOST_ENTRIES} entries", container.start)


class Budget:
    """Keeps time linear where any number of records can point at the same bytes."""

    def __init__(self, span: Span, what: str) -> None:
        self._left = span.size * _MOST_REUSE + _SPARE_BYTES
        self._what = what

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise ContentError(f"expected {self._what} that fit their file, found them overlapping")


def require_explained(span: Span, explained: Iterable[range], what: str) -> None:
    """Only zeros may lie between the explained ranges."""
    for start, end in iter_gaps(((part.start, part.stop) for part in explained if part), span.size):
        if (stray := span.slice(0, end).skip_zeros(start)) < end:
            message = f"expected zeros, found bytes of {what} that nothing accounts for"
            raise ContentError(message, span.start + stray)


def seal_whole(
    name: str, span: Span, seal: str, kind: Kind = Kind.UNKNOWN, storage: Storage | None = None
) -> Opened:
    """A container of the format `name` that cannot be opened is one sealed image, so all its bytes count."""
    return Opened(name, span, [Entry(span, kind, UNKNOWN, storage=storage, seal=seal)])
