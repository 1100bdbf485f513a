"""Compressed streams and packages in the middle of a file: in host data, or behind a header or a program.

Their magic numbers also occur by chance, and in every program that reads these formats. So a stream counts
only if it inflates, and a package only if its header is sound beyond what a constant in a program would be.
Field names follow each format's own description.
"""

import re
import zlib
from collections.abc import Callable
from typing import NamedTuple

from equiv.binary import magics, streams
from equiv.binary.layout import Layout
from equiv.binary.span import Span

_HEAD_SIZE = 128


class Embedded(NamedTuple):
    span: Span
    """From its first byte. Unless it is a zip, it runs on to the end of the file."""
    compression: streams.Compression | None = None
    """None for a package."""


class SevenZipHeader(NamedTuple):
    signature: bytes
    version: int
    start_header_crc: int
    start_header: bytes


class RarHeader(NamedTuple):
    """Of version 4. Version 5 has a longer signature, and then a whole CRC-32."""

    signature: bytes
    head_crc: int
    head_type: int
    head_flags: int
    head_size: int


class Rar5Header(NamedTuple):
    signature: bytes
    header_crc32: int
    header_size: int


class SquashfsSuperblock(NamedTuple):
    magic: bytes
    inode_count: int
    mod_time: int
    block_size: int
    frag_count: int
    compressor: int
    block_log: int


SEVEN_ZIP_HEADER = Layout(SevenZipHeader, "6s H I 20s", "a 7z header")
RAR_HEADER = Layout(RarHeader, "7s H B H H", "a RAR header")
RAR5_HEADER = Layout(Rar5Header, "8s I B", "a RAR header")
SQUASHFS_SUPERBLOCK = Layout(SquashfsSuperblock, "4s I I I I H H", "a SquashFS superblock")


def _is_seven_zip(head: bytes) -> bool:
    header = SEVEN_ZIP_HEADER.unpack(head)
    return zlib.crc32(header.start_header) == header.start_header_crc


def _is_rar(head: bytes) -> bool:
    old, new = RAR_HEADER.unpack(head), RAR5_HEADER.unpack(head)
    old_covered = head[RAR_HEADER.locate("head_type").start : len(old.signature) + old.head_size]
    new_covered = head[RAR5_HEADER.locate("header_size").start : RAR5_HEADER.size + new.header_size]
    is_old = bool(old_covered) and zlib.crc32(old_covered) & 0xFFFF == old.head_crc
    return is_old or zlib.crc32(new_covered) == new.header_crc32


def _is_squashfs(head: bytes) -> bool:
    superblock = SQUASHFS_SUPERBLOCK.unpack(head)
    return superblock.block_size == 1 << superblock.block_log and superblock.inode_count > 0


def _matches(pattern: bytes) -> Callable[[bytes], object]:
    return lambda head: re.match(pattern, head, re.DOTALL)


_PACKAGES: dict[bytes, Callable[[bytes], object]] = {
    # The rest of the lead, and the magic of the signature.
    magics.RPM: _matches(rb".{4}[\x03\x04]\0.{90}\x8e\xad\xe8\x01"),
    magics.SEVEN_ZIP: _is_seven_zip,
    # Three sizes and offsets, the version of Python, and the name of its library.
    magics.PYINSTALLER: _matches(rb".{20}\0\0[\0\x01].[^\0]{0,32}[Pp]ython"),
    magics.RAR: _is_rar,
    magics.SQUASHFS: _is_squashfs,
    # Two more reserved words among the sizes, and version 1.3.
    magics.CABINET: _matches(rb".{12}\0{4}.{4}\0{4}\x03\x01"),
    # Version 1, the sizes and the checksum of the table, and the table as a zlib stream.
    magics.XAR: _matches(rb".{6}\0\x01\0{4}.{4}\0{4}.{4}\0{3}[\0-\x04]\x78"),
    # The size of the dictionary as a power of two, and the zero that begins every LZMA stream.
    magics.LZIP: _matches(
        rb".{5}[\x0c-\x1d\x2c-\x3d\x4c-\x5d\x6c-\x7d\x8c-\x9d\xac-\xbd\xcc-\xdd\xec-\xfd]\0[^\0]{4}"
    ),
    # The versions of the program, of its library and of the format, and the method.
    magics.LZOP: _matches(rb".{9}[\x09-\x20].[\x10-\x2f].[\x09-\x20].[\x01-\x03]"),
}
_STREAMS = {
    magics.GZIP: streams.GZIP,
    magics.XZ: streams.XZ,
    magics.LZMA_DEFAULT: streams.LZMA,
    magics.ZSTD: streams.ZSTD,
    magics.LZ4: streams.LZ4,
}
_BZIP2_HEADER = re.compile(rb"BZh[1-9]")
_BZIP2_HEADER_SIZE = 4


def find_embedded(span: Span, offset: int, magic: bytes) -> Embedded | None:
    """What one of `magics.PACKED` at this offset may be part of. A stream has yet to be inflated."""
    if magic == magics.ZIP_END:
        from equiv.sources.zip import find_archive

        archive = find_archive(span, offset)
        return Embedded(archive) if archive else None
    if magic == magics.BZIP2_BLOCK:
        start = offset - _BZIP2_HEADER_SIZE
        is_first_block = _BZIP2_HEADER.match(span.peek(start, _BZIP2_HEADER_SIZE))
        return Embedded(span.slice(start), streams.BZIP2) if is_first_block else None
    if magic == magics.LZMA_DEFAULT and not streams.is_lzma(span.peek(offset, streams.LZMA_HEAD_SIZE)):
        return None
    if magic in _STREAMS:
        return Embedded(span.slice(offset), _STREAMS[magic])
    is_sound = _PACKAGES[magic](span.peek(offset, _HEAD_SIZE).ljust(_HEAD_SIZE, b"\0"))
    return Embedded(span.slice(offset)) if is_sound else None
