"""Where some byte strings occur, found many times as fast as by `bytes.find` or `re`.

stringzilla finds one pattern. ahocorasick-rs finds several at once where it has a wheel, since it takes Rust
to build. Elsewhere stringzilla finds them in turn, which for fifty patterns is nine times slower.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from operator import itemgetter

from stringzilla import Str

from equiv.binary.span import CHUNK_SIZE, Span

_get_start = itemgetter(1)
_MANY_PATTERNS, _DECOY_COUNT, _DECOY_SIZE = 16, 4, 16

Occurrence = tuple[int, int, int]
"""The index of the pattern, its start and its end."""
Search = Callable[[bytes | memoryview], list[Occurrence]]


def iter_occurrences(span: Span, patterns: Sequence[bytes]) -> Iterator[int]:
    """Offsets in ascending order. Of two occurrences that overlap, the second may be left out."""
    return _iter_in_chunks(span.peek, span.size, tuple(patterns))


def iter_positions(data: bytes, *patterns: bytes) -> Iterator[int]:
    """The same for bytes in memory."""
    if len(patterns) == 1:
        return _iter_starts(data, patterns[0], len(patterns[0]))
    if len(data) <= CHUNK_SIZE:
        return map(_get_start, compile_search(patterns)(data))
    view = memoryview(data)
    return _iter_in_chunks(lambda offset, size: view[offset : offset + size], len(data), patterns)


def find(data: bytes, pattern: bytes) -> int:
    return int(Str(data).find(pattern))


def has_any(data: bytes, *patterns: bytes) -> bool:
    return any(map(Str(data).contains, patterns))


def count(data: bytes, pattern: bytes, start: int, end: int) -> int:
    return int(Str(data)[start:end].count(pattern))


def replace(data: bytes | memoryview, old: bytes, new: bytes) -> bytes:
    return new.join(Str(data).split(old))


@lru_cache(maxsize=256)
def compile_search(patterns: tuple[bytes, ...], overlapping: bool = False) -> Search:
    """It finds as `re.finditer` does, unless `overlapping`, which is several times slower and unordered."""
    try:
        from ahocorasick_rs import BytesAhoCorasick, MatchKind
    except ModuleNotFoundError:
        return partial(search_in_turn, patterns, overlapping)
    if overlapping:
        return partial(BytesAhoCorasick(patterns).find_matches_as_indexes, overlapping=True)
    decoys = _make_decoys(patterns) if 1 < len(patterns) < _MANY_PATTERNS else ()
    search = BytesAhoCorasick((*patterns, *decoys), matchkind=MatchKind.LeftmostFirst).find_matches_as_indexes
    return (lambda data: [each for each in search(data) if each[0] < len(patterns)]) if decoys else search


def _make_decoys(patterns: Sequence[bytes]) -> list[bytes]:
    """Patterns that share no byte with these, and so can hide none of them.

    For a few patterns that begin alike, the library stops at each of their first bytes. With these added it
    compares whole vectors, which is four times as fast in PTX.
    """
    unused = bytes(range(256)).translate(None, b"".join(patterns))
    return [unused[start::_DECOY_COUNT][:_DECOY_SIZE] for start in range(min(_DECOY_COUNT, len(unused)))]


def search_in_turn(
    patterns: Sequence[bytes], overlapping: bool, data: bytes | memoryview
) -> list[Occurrence]:
    starts = [(start, index) for index, each in enumerate(patterns) for start in _iter_starts(data, each, 1)]
    found, end = [], 0
    for start, index in sorted(starts):
        if overlapping or start >= end:
            end = start + len(patterns[index])
            found.append((index, start, end))
    return found


def _iter_starts(data: bytes | memoryview, pattern: bytes, step: int) -> Iterator[int]:
    find_next, start = Str(data).find, -step
    while (start := find_next(pattern, start + step)) >= 0:
        yield start


def _iter_in_chunks(
    peek: Callable[[int, int], bytes | memoryview], size: int, patterns: tuple[bytes, ...]
) -> Iterator[int]:
    search = compile_search(patterns)
    overlap = max(map(len, patterns)) - 1
    for offset in range(0, size, CHUNK_SIZE):
        for _, start, _ in search(peek(offset, CHUNK_SIZE + overlap)):
            if start < CHUNK_SIZE:
                yield offset + start
