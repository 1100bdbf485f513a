"""Tries what the search takes for a compressed stream or a package, and hands over what it holds."""

from collections.abc import Iterator
from functools import partial

from equiv.binary.span import Span
from equiv.binary.streams import ChunkReader
from equiv.containers.format import Child, Inflated, Opened
from equiv.containers.search import Packed
from equiv.errors import ContentError, LimitExceeded, Unreadable
from equiv.model import Codec
from equiv.scan.prefilter import spool_if_wanted
from equiv.scan.run_context import Run
from equiv.sources.embedded import Embedded, find_embedded

_FORMAT_NAME = "packed"


def find_packed(run: Run, span: Span, offset: int, magic: bytes) -> Packed | None:
    embedded = find_embedded(span, offset, magic)
    return Packed(embedded.span.start - span.start, partial(_unpack, run, embedded)) if embedded else None


def _unpack(run: Run, embedded: Embedded) -> Opened | None:
    span, compression = embedded
    if compression is None:
        return Opened(_FORMAT_NAME, span, children=[Child(span, is_package=True)])
    stored = ChunkReader(span.iter_chunks())
    damage = ""

    def iter_until_damage() -> Iterator[bytes]:
        nonlocal damage
        try:
            yield from span.allowance.iter_spending(compression.iter_leading(stored))
        except (LimitExceeded, Unreadable):
            raise
        except ContentError as error:
            damage = error.message

    path = spool_if_wanted(run, iter_until_damage())
    if damage:
        # Or each of many false starts could read on to the end of the file.
        span.allowance.spend(stored.position)
    if damage and not path:
        return None
    children = [Child(Inflated(path, Codec(compression.name), damage))] if path else []
    # Where a broken stream ends is not known, so it keeps no bytes from being searched.
    return Opened(_FORMAT_NAME, span.slice(0, 1 if damage else stored.position), children=children)
