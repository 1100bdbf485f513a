"""Estimates what each target adds to a compressed package, by compressing samples of its bytes again."""

import zlib
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate

from equiv.binary import streams
from equiv.binary.span import open_span
from equiv.errors import ContentError
from equiv.model import Build, Image
from equiv.scan.run_context import Run

_SHORT_WINDOWS = (streams.DEFLATE.name, streams.GZIP.name, streams.LZ4.name, streams.BZIP2.name)
_SHORT_SAMPLES, _SHORT_SAMPLE_SIZE = 64, 64 << 10
_LONG_SAMPLES, _LONG_SAMPLE_SIZE = 6, 256 << 10
_DEFLATE_WINDOW = 32 << 10
_LONG_CONTEXT = 2 << 20
_ZSTD_LEVEL = 9


def estimate_download(run: Run, build: Build) -> dict[str, int]:
    """Empty unless the build is one package that compresses its device code."""
    groups: defaultdict[tuple[str, str], list[Image]] = defaultdict(list)
    for image in build.images if build.root_file else ():
        if image.location and image.storage.stored_size:
            compression = run.package_compressions.get(image.location.path, "")
            groups[image.target, compression].append(image)
    if not any(compression for _, compression in groups):
        return {}
    tasks = [(compression, images) for (_, compression), images in groups.items()]
    try:
        found = run.map_in_threads("estimating the download", _estimate, tasks)
    except ContentError:
        # A file that changed during the run is reported as a problem by the caller.
        return {}
    sizes: defaultdict[str, int] = defaultdict(int)
    for (target, _), size in zip(groups, found, strict=True):
        sizes[target] += size
    return dict(sizes)


def _estimate(task: tuple[str, list[Image]]) -> int:
    """The images lie end to end, and the samples are spread evenly over them. So each byte counts alike."""
    compression, images = task
    starts = [0, *accumulate(image.storage.stored_size for image in images)]
    total = starts[-1]
    if not compression:
        return total
    is_short = compression in _SHORT_WINDOWS
    most, length = (_SHORT_SAMPLES, _SHORT_SAMPLE_SIZE) if is_short else (_LONG_SAMPLES, _LONG_SAMPLE_SIZE)
    samples = min(most, -(-total // length))
    ratios = []
    for number in range(samples):
        start = total * number // samples
        end = min(start + length, total * (number + 1) // samples)
        read = compressed = 0
        for index in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
            offset = max(start - starts[index], 0)
            size = min(end, starts[index + 1]) - starts[index] - offset
            compressed += _compress(images[index], offset, size, is_short)
            read += size
        ratios.append(compressed / read)
    return round(total * sum(ratios) / samples)


def _compress(image: Image, offset: int, size: int, is_short: bool) -> int:
    """What these bytes add to their neighbours, which often hold much the same for another target."""
    assert image.location
    stored = image.location.stored
    start, end = stored.offset + offset, stored.offset + stored.size
    with open_span(image.location.path) as file:
        sample = file.peek(start, size)
        if is_short:
            before = file.peek(max(start - _DEFLATE_WINDOW, 0), min(start, _DEFLATE_WINDOW))
            deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS, zdict=before)
            return len(deflater.compress(sample) + deflater.flush())
        # Less context for a small image keeps the cost of many in proportion.
        reach = min(_LONG_CONTEXT, 8 * size)
        context = file.peek(end, reach) + file.peek(max(start - reach, 0), min(start, reach))
    import zstandard

    window = (len(context) + size).bit_length()
    parameters = zstandard.ZstdCompressionParameters.from_level(_ZSTD_LEVEL, window_log=max(window, 10))
    dictionary = zstandard.ZstdCompressionDict(context, zstandard.DICT_TYPE_RAWCONTENT)
    return len(zstandard.ZstdCompressor(dict_data=dictionary, compression_params=parameters).compress(sample))
