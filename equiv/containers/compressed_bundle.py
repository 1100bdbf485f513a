"""Clang's compressed offload bundle (CCOB), from the Clang Offload Bundler manual.

A header, then one zlib or zstd stream that holds a binary or a text bundle. Clang 18 writes version 1,
19 and 20 write version 2, and 22 writes version 3.
"""

from typing import NamedTuple

from equiv.binary import magics
from equiv.binary.codecs import check_size_limit, measure_stream
from equiv.binary.layout import Layout
from equiv.binary.span import Span
from equiv.containers.accounting import seal_whole
from equiv.containers.bundle import SECTIONS
from equiv.containers.format import Entry, MagicFormat, Opened
from equiv.errors import ContentError
from equiv.model import Codec, Format, Seal, Storage

MAGIC = b"CCOB"
_FORMATS = {1: Format.COMPRESSED_BUNDLE_1, 2: Format.COMPRESSED_BUNDLE_2, 3: Format.COMPRESSED_BUNDLE_3}
_METHODS = {0: Codec.ZLIB, 1: Codec.ZSTD}
_STREAM_STARTS = (magics.ZSTD, *magics.SKIPPABLE_FRAMES, b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_LONGEST_HEADER = 64


class Preamble(NamedTuple):
    magic: bytes
    version: int
    method: int


class SizesV1(NamedTuple):
    uncompressed_size: int
    hash: bytes


class Sizes(NamedTuple):
    total_file_size: int
    uncompressed_size: int
    hash: bytes
    """The first 8 bytes of the MD5 of the plain bundle."""


PREAMBLE = Layout(Preamble, "4s H H", "a compressed bundle header")
SIZES_V1 = Layout(SizesV1, "I 8s", "a compressed bundle header")
SIZES = {
    2: Layout(Sizes, "I I 8s", "a compressed bundle header"),
    3: Layout(Sizes, "Q Q 8s", "a compressed bundle header"),
}


def is_plausible(span: Span) -> bool:
    """Four letters are a weak magic, so a compressed stream must follow, also for a version to come."""
    head = span.peek(0, _LONGEST_HEADER)
    if len(head) < PREAMBLE.size:
        return False
    preamble = PREAMBLE.unpack(head)
    if preamble.version in _FORMATS:
        return head.startswith(_STREAM_STARTS, _get_header_size(preamble.version))
    return preamble.version < 0x100 and preamble.method in _METHODS and magics.ZSTD in head


def _get_header_size(version: int) -> int:
    return PREAMBLE.size + SIZES.get(version, SIZES_V1).size


def measure(span: Span) -> int | None:
    layout = SIZES.get(PREAMBLE.read(span).version)
    return layout.read(span, PREAMBLE.size).total_file_size if layout else None


def open_compressed_bundle(span: Span) -> Opened:
    _, version, method = PREAMBLE.read(span)
    name = _FORMATS.get(version, f"ccob-v{version}")
    codec = _METHODS.get(method)
    if codec is None or version not in _FORMATS:
        stored = span.slice(0, measure(span) or None, "compressed bundle")
        seal = Seal.COMPRESSED_BUNDLE_VERSION.format(version, method)
        return seal_whole(name, stored, seal, storage=Storage(Codec.UNKNOWN, stored.size))
    header_size = _get_header_size(version)
    if version == 1:
        size, expected_hash = SIZES_V1.read(span, PREAMBLE.size)
        check_size_limit(size, span.limit)
        span.allowance.spend(size)
        total_size = header_size + measure_stream(codec, span.iter_chunks(header_size), size)
    else:
        total_size, size, expected_hash = SIZES[version].read(span, PREAMBLE.size)
    stored = span.slice(0, total_size, "compressed bundle")
    plain = stored.slice(header_size, what="compressed data").inflated(codec, size)
    # The stream has no checksum of its own, and most flipped bits inflate without an error.
    import hashlib

    found_hash = hashlib.md5(plain.read_all(), usedforsecurity=False).digest()[: len(expected_hash)]
    if found_hash != expected_hash:
        message = f"expected the bundle's checksum {expected_hash.hex()}, found {found_hash.hex()}"
        raise ContentError(message, span.start)
    return Opened(name, stored, [Entry(plain, storage=Storage(codec, stored.size, joint=True))])


FORMAT = MagicFormat((MAGIC,), is_plausible, open_compressed_bundle, SECTIONS, measure=measure)
