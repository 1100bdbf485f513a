"""Zip archives, wheels and .conda packages among them. Names follow PKWARE's APPNOTE.

`zipfile` reads the central directory. Members are inflated here, since it has no bound on a bzip2 bomb and
says nothing of a whole first archive in front of a second. Bytes between members are let be: a tool that
replaces a member in place leaves the old one there, and nothing extracts it.
"""

import re
import stat
import zipfile
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from equiv.binary import magics, streams
from equiv.binary.codecs import check_size_limit
from equiv.binary.layout import Layout
from equiv.binary.span import Span, SpanFile, decode_name, is_zero
from equiv.errors import ContentError, Unsupported
from equiv.sources.member import PackageMember, tidy_name

_DIRECTORY_SIGNATURE, _ZIP64_LOCATOR_SIGNATURE = b"PK\1\2", b"PK\6\7"
_ZIP64_LOCATOR_SIZE = 20
_INTERPRETER_LINE = re.compile(rb"#![^\n]*\n")
_STORED = 0
_METHODS = {8: streams.DEFLATE, 12: streams.BZIP2, 93: streams.ZSTD, 95: streams.XZ}
_ENCRYPTED = 0x1
_MOST_COUNTED = 0xFFFF
_LONGEST_COMMENT = 1 << 16
_UNIX_MODE_SHIFT = 16
# Installers write a link's content out as a file, so one that is too long for a path is read as a file.
_LONGEST_LINK = 256


class LocalHeader(NamedTuple):
    signature: bytes
    name_length: int
    extra_length: int


class EndRecord(NamedTuple):
    entries: int
    directory_size: int
    comment_length: int


LOCAL_HEADER = Layout(LocalHeader, "4s 22x H H", "a zip member's header")
END_RECORD = Layout(EndRecord, "10x H I 4x H", "the end of a zip directory")


def iter_members(archive: Span) -> Iterator[PackageMember]:
    """In the order of their bytes."""
    members, directory_offset = _read_directory(archive)
    members.sort(key=lambda member: member.header_offset)
    starts = [*(member.header_offset for member in members), directory_offset]
    if starts[0] and not _INTERPRETER_LINE.fullmatch(archive.peek(0, min(starts[0], _LONGEST_COMMENT))):
        raise ContentError(f"expected the first zip member at 0, found it at {starts[0]}", archive.start)
    for member, following in zip(members, starts[1:], strict=True):
        stored = _locate(archive, member, following)
        name = tidy_name(member.filename)
        if stat.S_ISLNK(member.external_attr >> _UNIX_MODE_SHIFT) and member.file_size < _LONGEST_LINK:
            link = decode_name(b"".join(_iter_content(stored, member)))
            yield PackageMember(name, None, link=link, size=0)
        elif member.file_size or not member.filename.endswith("/"):
            method = _METHODS.get(member.compress_type)
            yield PackageMember(
                name,
                _iter_content(stored, member),
                compression=method.name if method else "",
                size=member.file_size,
            )


def find_archive(span: Span, end_offset: int) -> Span | None:
    """The archive whose end record seems to stand at this offset, without whatever is in front of it."""
    if end_offset + END_RECORD.size > span.size:
        return None
    record = END_RECORD.read(span, end_offset)
    landmarks = {_DIRECTORY_SIGNATURE: record.directory_size, _ZIP64_LOCATOR_SIGNATURE: _ZIP64_LOCATOR_SIZE}
    if not any(span.peek(end_offset - distance, len(mark)) == mark for mark, distance in landmarks.items()):
        return None
    span.allowance.spend(min(record.directory_size, end_offset))
    archive = span.slice(0, min(end_offset + END_RECORD.size + record.comment_length, span.size))
    try:
        start = min((member.header_offset for member in _read_directory(archive)[0]), default=-1)
    except ContentError:
        return None
    return archive.slice(start) if archive.peek(start, len(magics.ZIP_MEMBER)) == magics.ZIP_MEMBER else None


def _read_directory(archive: Span) -> tuple[list[zipfile.ZipInfo], int]:
    try:
        with zipfile.ZipFile(SpanFile(archive)) as directory:
            members, offset = directory.infolist(), directory.start_dir
    except NotImplementedError as error:
        raise Unsupported(f"{error} is not read") from error
    except (zipfile.BadZipFile, OSError, ValueError) as error:
        raise ContentError(f"expected a zip directory at the end of the file: {error}") from error
    tail_start = max(archive.size - _LONGEST_COMMENT - END_RECORD.size, 0)
    tail = archive.peek(tail_start, archive.size)
    end = tail.rfind(magics.ZIP_END, 0, len(tail) - END_RECORD.size + len(magics.ZIP_END))
    record = END_RECORD.unpack(tail, end)
    # A count too large for the field is cut by some writers, and left to zip64 by the others.
    if record.entries not in (len(members) & _MOST_COUNTED, _MOST_COUNTED):
        raise ContentError(f"expected {record.entries} members in the zip directory, found {len(members)}")
    if not is_zero(tail[end + END_RECORD.size + record.comment_length :]):
        raise ContentError("expected only zeros after the zip directory", archive.start + tail_start + end)
    return members, offset


def _locate(archive: Span, member: zipfile.ZipInfo, following: int) -> Span:
    """Its stored bytes, which must reach to what follows and no further: overlaps make the worst bombs."""
    header = LOCAL_HEADER.read(archive, member.header_offset)
    start = member.header_offset + LOCAL_HEADER.size + header.name_length + header.extra_length
    end = start + member.compress_size
    if header.signature != magics.ZIP_MEMBER or end > following:
        raise ContentError(
            f"expected the zip member {member.filename} where the directory places it",
            archive.start + member.header_offset,
        )
    return archive.slice(start, member.compress_size, "a zip member")


def _iter_content(stored: Span, member: zipfile.ZipInfo) -> Iterator[bytes]:
    if member.flag_bits & _ENCRYPTED:
        raise Unsupported("an encrypted zip member is not read")
    check_size_limit(member.file_size, stored.limit)
    stored.allowance.spend(member.file_size)
    chunks = stored.iter_chunks()
    if member.compress_type != _STORED and stored.size:
        if member.compress_type not in _METHODS:
            raise Unsupported(f"a zip member with compression method {member.compress_type} is not read")
        chunks = _METHODS[member.compress_type].iter_inflated(chunks)
    size = crc32 = 0
    for chunk in chunks:
        size += len(chunk)
        if size > member.file_size:
            raise ContentError(f"expected a zip member of {member.file_size} bytes, found more")
        crc32 = zlib.crc32(chunk, crc32)
        yield chunk
    if size < member.file_size:
        raise ContentError(f"expected a zip member of {member.file_size} bytes, found {size}")
    if crc32 != member.CRC:
        raise ContentError(f"expected a zip member with the checksum {member.CRC:08x}, found {crc32:08x}")
