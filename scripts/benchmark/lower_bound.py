"""The least that comparing compressed fatbins with raw ones can take: inflate on all cores, compare bytes.

It imports nothing of equiv, checks nothing else, and trusts both sides to hold the same entries in order.
"""

import mmap
import os
import struct
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import zstandard

# Only the fields that are needed: body_size; header_size, padded_size, compressed_size.
HEADER = struct.Struct("<8xQ")
ENTRY_HEADER = struct.Struct("<4xIQI")


def iter_payloads(path: Path) -> Iterator[memoryview]:
    with path.open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    offset = 0
    while offset < len(data):
        end = offset + HEADER.size + HEADER.unpack_from(data, offset)[0]
        offset += HEADER.size
        while offset < end:
            header_size, padded_size, compressed_size = ENTRY_HEADER.unpack_from(data, offset)
            yield data[offset + header_size :][: compressed_size or padded_size]
            offset += header_size + padded_size


def is_equal(packed: memoryview, raw: memoryview) -> bool:
    inflated = zstandard.decompress(packed)
    return inflated.startswith(raw[: len(inflated)])


def main() -> int:
    packed, raw = (
        [each for path in sorted(Path(side).iterdir()) for each in iter_payloads(path)]
        for side in sys.argv[1:]
    )
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if len(packed) == len(raw) and all(pool.map(is_equal, packed, raw)) else 1


if __name__ == "__main__":
    sys.exit(main())
