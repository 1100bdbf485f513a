"""From a container that was found to its images, through the containers nested in it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import xxhash

from equiv import images
from equiv.binary.allowance import COST_OF_A_RECORD
from equiv.binary.span import Span
from equiv.containers.format import Child, Entry, Opened
from equiv.containers.search import Find, find_wrapper
from equiv.errors import ContentError, LimitExceeded
from equiv.images.signatures import HEAD_SIZE
from equiv.model import MOST_NESTING, UNKNOWN, Attributes, Codec, Location, Storage
from equiv.scan.image_bytes import has_same_bytes

_SAMPLE_SIZE = 4096
_MOST_LOOKALIKES = 4


class Payload(NamedTuple):
    """An image before its bytes are read."""

    kind: str
    target: str
    storage: Storage
    attributes: Attributes
    location: Location
    seal: str


class Unwrapped(NamedTuple):
    format: str
    stored_size: int
    payloads: Sequence[Payload]
    children: Sequence[Child]
    symbol: str
    requires: Sequence[str]
    search_paths: Sequence[str]


class Unwrapper:
    """Remembers what it opened, since a build tree holds each container in many files."""

    def __init__(self) -> None:
        self._opened: dict[tuple[int, int], list[tuple[Location, Unwrapped, int]]] = {}

    def unwrap(self, find: Find, depth: int) -> Unwrapped:
        stored = find.stored
        if not find.is_self_contained or stored.location.steps:
            return _unwrap(find.open(), depth)
        samples = (
            stored.peek(max(offset, 0), _SAMPLE_SIZE)
            for offset in (0, stored.size // 2, stored.size - _SAMPLE_SIZE)
        )
        lookalikes = self._opened.setdefault((stored.size, xxhash.xxh3_64_intdigest(b"".join(samples))), [])
        for location, earlier, cost in lookalikes:
            if has_same_bytes(location, stored):
                # Or a refusal would depend on which file was read first.
                stored.allowance.spend(cost)
                return earlier
        spent_before = stored.allowance.spent
        unwrapped = _unwrap(find.open(), depth)
        # Children are spans of a file that will be closed.
        if not unwrapped.children and len(lookalikes) < _MOST_LOOKALIKES:
            lookalikes.append((stored.location, unwrapped, stored.allowance.spent - spent_before))
        return unwrapped


def check_depth(depth: int) -> None:
    if depth > MOST_NESTING:
        raise LimitExceeded(f"is nested more than {MOST_NESTING} levels deep")


def _unwrap(opened: Opened, depth: int) -> Unwrapped:
    children = list(opened.children)
    payloads = [payload for entry in opened.entries for payload in _iter_payloads(entry, children, depth)]
    # The images of a SYCL or kpack container do not lie together, and `stored` is only the first.
    stored_size = max(opened.stored.size, sum(payload.storage.stored_size for payload in payloads))
    return Unwrapped(
        opened.format, stored_size, payloads, children, opened.symbol, opened.requires, opened.search_paths
    )


def _iter_payloads(entry: Entry, children: list[Child], depth: int) -> Iterator[Payload]:
    span = entry.span
    span.allowance.spend(COST_OF_A_RECORD)
    storage = entry.storage or Storage(Codec.NONE, span.size)
    if entry.kind or not find_wrapper(span):
        known = None if entry.kind else images.recognise(span.peek(0, HEAD_SIZE))
        kind = entry.kind or (known.name if known else UNKNOWN)
        yield Payload(kind, entry.target, storage, entry.attributes, span.location, entry.seal)
        return
    check_depth(depth + 1)
    if storage.codec is Codec.NONE:
        # Entries can share their bytes, and each level of nesting would multiply that.
        span.allowance.spend(span.size)
    nested = []
    for opened in _iter_nested(span):
        children += opened.children
        nested += [
            payload for inner in opened.entries for payload in _iter_payloads(inner, children, depth + 1)
        ]
    outer = [
        (f"outer {name}", value) for name, value in (("target", entry.target), *entry.attributes) if value
    ]
    total = sum(payload.storage.stored_size for payload in nested) or 1
    for payload in nested:
        if storage.codec is not Codec.NONE:
            share = storage.stored_size * payload.storage.stored_size // total
            payload = payload._replace(storage=Storage(storage.codec, share, joint=True))
        yield payload._replace(attributes=(*payload.attributes, *outer))


def _iter_nested(span: Span) -> Iterator[Opened]:
    offset = 0
    while wrapper := find_wrapper(span, offset):
        span.allowance.spend(COST_OF_A_RECORD)
        opened = wrapper.open(span.slice(offset))
        yield opened
        offset = span.skip_zeros(offset + max(opened.stored.size, 1))
    # A text bundle ends with a line break.
    if span.peek(offset, HEAD_SIZE).strip(b"\r\n") or span.size - offset > HEAD_SIZE:
        raise ContentError("expected nothing after a nested container", span.start + offset)
