"""Stores the same images in other ways, for the tests and the benchmark."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator

import lz4.block
import zstandard

from equiv.binary.codecs import DEFAULT_SIZE_LIMIT, inflate
from equiv.binary.magics import FatbinFlag as Flag
from equiv.binary.span import round_up
from equiv.containers import compressed_bundle, fatbin
from equiv.containers.fatbin import ENTRY_HEADER, HEADER
from equiv.model import Codec

_FATBIN_FLAGS = {Codec.NONE: 0, Codec.LZ4: Flag.LZ4, Codec.ZSTD: Flag.ZSTD}
_CODEC_FLAGS = int(Flag.LZ4 | Flag.ZSTD)
_BUNDLE_METHODS = {Codec.ZLIB: 0, Codec.ZSTD: 1}
_COMPRESSORS = {
    Codec.NONE: bytes,
    Codec.LZ4: lambda data: lz4.block.compress(data, store_size=False),
    Codec.ZLIB: zlib.compress,
    Codec.ZSTD: zstandard.compress,
}

Entry = tuple[bytes, bytes]
"""A fatbin entry's whole header, and its payload inflated."""


def iter_entries(data: bytes) -> Iterator[Entry]:
    offset, end = HEADER.size, HEADER.size + HEADER.unpack(data).body_size
    while offset < end:
        fields = ENTRY_HEADER.unpack(data, offset)
        start = offset + fields.header_size
        codec = next(codec for codec, flag in _FATBIN_FLAGS.items() if flag == fields.flags & _CODEC_FLAGS)
        payload = data[start : start + fields.padded_size]
        if codec is not Codec.NONE:
            payload = inflate(
                codec, payload[: fields.compressed_size], fields.inflated_size, DEFAULT_SIZE_LIMIT
            )
        yield data[offset:start], payload
        offset = start + fields.padded_size


def pack_fatbin(entries: Iterable[Entry], codec: Codec = Codec.NONE) -> bytes:
    pieces = []
    for head, payload in entries:
        stored = _COMPRESSORS[codec](payload)
        fields = ENTRY_HEADER.unpack(head)
        fields = fields._replace(
            flags=fields.flags & ~_CODEC_FLAGS | _FATBIN_FLAGS[codec],
            padded_size=round_up(len(stored), 8),
            compressed_size=0 if codec is Codec.NONE else len(stored),
            inflated_size=0 if codec is Codec.NONE else len(payload),
        )
        pieces += [
            ENTRY_HEADER.pack(fields),
            head[ENTRY_HEADER.size :],
            stored.ljust(fields.padded_size, b"\0"),
        ]
    return b"".join(
        [HEADER.pack(fatbin.Header(fatbin.MAGIC, 1, HEADER.size, sum(map(len, pieces)))), *pieces]
    )


def compress_bundle(bundle: bytes, codec: Codec, version: int) -> bytes:
    stream = _COMPRESSORS[codec](bundle)
    preamble = compressed_bundle.Preamble(compressed_bundle.MAGIC, version, _BUNDLE_METHODS[codec])
    head, digest = compressed_bundle.PREAMBLE.pack(preamble), hashlib.md5(bundle).digest()[:8]
    if version == 1:
        return head + compressed_bundle.SIZES_V1.pack(compressed_bundle.SizesV1(len(bundle), digest)) + stream
    layout = compressed_bundle.SIZES[version]
    sizes = compressed_bundle.Sizes(len(head) + layout.size + len(stream), len(bundle), digest)
    return head + layout.pack(sizes) + stream
