"""Estimates what each target adds to a compressed package, by compressing samples of its bytes again.

A sample is compressed after its neighbours, since they often hold much the same for another target.
zstd stands in for every codec that looks far back, since xz would take longer than the rest of the run.
"""

import zlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from equiv.binary import streams
from equiv.binary.span import open_span
from equiv.errors import ContentError
from equiv.model import Build
from equiv.walk.run import Run

_LIKE_DEFLATE = (streams.DEFLATE.name, streams.GZIP.name, streams.LZ4.name, streams.BZIP2.name)
_DEFLATE_SAMPLES, _DEFLATE_SAMPLE_SIZE, _DEFLATE_WINDOW = 64, 16 << 10, 32 << 10
_ZSTD_SAMPLES, _ZSTD_SAMPLE_SIZE, _ZSTD_WINDOW = 6, 256 << 10, 2 << 20
_ZSTD_LEVEL, _ZSTD_WINDOW_LOG = 9, 23
_MOST_CONTEXT_PER_BYTE = 8


class _Piece(NamedTuple):
    """The stored bytes of one image, or its share of what was compressed as one."""

    target: str
    path: str
    offset: int
    size: int


class _Chain:
    """Pieces, laid end to end."""

    def __init__(self, pieces: Sequence[_Piece]) -> None:
        self.pieces = pieces
        self.starts = [0, *accumulate(piece.size for piece in pieces)]

    def iter_parts(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """For each piece in that range: its index, and an offset and a size within it."""
        start, end = max(start, 0), min(end, self.starts[-1])
        for index in range(bisect_right(self.starts, start) - 1, bisect_right(self.starts, end - 1)):
            first = max(start, self.starts[index])
            yield index, first - self.starts[index], min(end, self.starts[index + 1]) - first

    def read(self, start: int, end: int) -> bytes:
        parts = []
        for index, offset, size in self.iter_parts(start, end):
            with open_span(self.pieces[index].path) as file:
                parts.append(file.peek(self.pieces[index].offset + offset, size))
        return b"".join(parts)


def estimate_download(run: Run, build: Build) -> dict[str, int]:
    """The bytes that each target adds. Empty unless the build is one package that compresses its files."""
    pieces = list(_iter_pieces(build)) if build.root_file else []
    groups: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for index, piece in enumerate(pieces):
        groups[piece.target, run.package_compressions.get(piece.path, "")].append(index)
    if not any(compression for _, compression in groups):
        return {}
    tasks = [(compression, indices) for (_, compression), indices in groups.items()]
    try:
        found = run.map_in_threads("estimating the download", partial(_estimate, _Chain(pieces)), tasks)
    except ContentError:
        # The caller reports a file that changed during the run.
        return {}
    sizes: Counter[str] = Counter()
    for (target, _), size in zip(groups, found, strict=True):
        sizes[target] += size
    return dict(sizes)


def _iter_pieces(build: Build) -> Iterator[_Piece]:
    for container in build.containers:
        taken: Counter[int] = Counter()
        for image in container.images:
            if image.location and (size := image.storage.stored_size):
                offset = image.location.stored.offset
                # An Intel archive is shared out among its devices.
                weights = {name: max(it, 1) for name, it in image.outline.devices} or {image.target: 1}
                ends = [size * end // sum(weights.values()) for end in accumulate(weights.values())]
                for target, (start, end) in zip(weights, pairwise([0, *ends]), strict=True):
                    if start < end:
                        yield _Piece(target, image.location.path, offset + taken[offset] + start, end - start)
                taken[offset] += size


def _estimate(everything: _Chain, task: tuple[str, list[int]]) -> int:
    """Estimates one target's compressed size from samples that are spread evenly over its bytes."""
    compression, indices = task
    own = _Chain([everything.pieces[index] for index in indices])
    total = own.starts[-1]
    if not compression:
        return total
    most, length, compress = (
        (_DEFLATE_SAMPLES, _DEFLATE_SAMPLE_SIZE, _measure_deflate)
        if compression in _LIKE_DEFLATE
        else (_ZSTD_SAMPLES, _ZSTD_SAMPLE_SIZE, _measure_zstd)
    )
    samples = min(most, -(-total // length))
    read = compressed = 0
    for number in range(samples):
        start = total * number // samples
        for index, offset, size in own.iter_parts(
            start, min(start + length, total * (number + 1) // samples)
        ):
            compressed += compress(everything, indices[index], offset, size)
            read += size
    return total * compressed // read


def _measure_deflate(chain: _Chain, index: int, offset: int, size: int) -> int:
    """A zip compresses each file alone, so the context is taken from the file."""
    piece = chain.pieces[index]
    start = piece.offset + offset
    with open_span(piece.path) as file:
        before = file.peek(max(start - _DEFLATE_WINDOW, 0), min(start, _DEFLATE_WINDOW))
        deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS, zdict=before)
        return len(deflater.compress(file.peek(start, size)) + deflater.flush())


def _measure_zstd(chain: _Chain, index: int, offset: int, size: int) -> int:
    import zstandard

    start, following = chain.starts[index] + offset, chain.starts[index + 1]
    reach = min(_ZSTD_WINDOW, _MOST_CONTEXT_PER_BYTE * size)
    context = chain.read(following, following + reach) + chain.read(start - reach, start)
    compressor = zstandard.ZstdCompressor(
        dict_data=zstandard.ZstdCompressionDict(context, zstandard.DICT_TYPE_RAWCONTENT),
        compression_params=zstandard.ZstdCompressionParameters.from_level(
            _ZSTD_LEVEL, source_size=size, dict_size=len(context), window_log=_ZSTD_WINDOW_LOG
        ),
    )
    return len(compressor.compress(chain.read(start, start + size)))
