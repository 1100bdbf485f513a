"""RPM packages, as rpm's manual lays them out: a lead, a signature, a header, and a compressed cpio archive.

Packages with a file over 4 GiB, and all of format 6, have "stripped" cpio entries, which only give the
file's number in the header. Checked on rpm 4.18.

rpm's own bindings do not come from pip, and the readers that do know no stripped entries.
"""

import re
import stat
import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from equiv.binary import streams
from equiv.binary.layout import Layout
from equiv.binary.span import Span, decode_name, round_up
from equiv.errors import ContentError
from equiv.sources import cpio
from equiv.sources.member import PackageMember, mark_compressed, refuse_package

_LEAD_SIZE = 96
_HEADER_MAGIC = b"\x8e\xad\xe8\x01"
_SIGNATURE_ALIGNMENT = 8
_MOST_TAGS = 0xFFFF
_MOST_HEADER_BYTES = 1 << 28
_INTEGER_CODES = {3: "H", 4: "I", 5: "Q"}
_STRING_TYPES = (6, 8)
_GHOST = 1 << 6
# The magic, the file's number, and padding.
_STRIPPED_ENTRY = re.compile(rb"07070X([0-9A-Fa-f]{8})\0\0")
_STRIPPED_ENTRY_SIZE = 16
_HEAD_SIZE = 512
_COMPRESSIONS = {
    each.name.encode(): each for each in (streams.GZIP, streams.BZIP2, streams.XZ, streams.LZMA, streams.ZSTD)
}


class Tag(IntEnum):
    FILESIZES = 1028
    FILEMODES = 1030
    FILEFLAGS = 1037
    REQUIRENAME = 1049
    FILEDEVICES = 1095
    FILEINODES = 1096
    DIRINDEXES = 1116
    BASENAMES = 1117
    DIRNAMES = 1118
    PAYLOADFORMAT = 1124
    PAYLOADCOMPRESSOR = 1125
    LONGFILESIZES = 5008


class Intro(NamedTuple):
    magic: bytes
    index_length: int
    data_length: int


class IndexEntry(NamedTuple):
    tag: int
    type: int
    offset: int
    length: int
    """The manual's `count`."""


INTRO = Layout(Intro, "4s 4x I I", "an RPM header", ">")
INDEX_ENTRY = Layout(IndexEntry, "I I I I", "an entry of an RPM header", ">")


def iter_members(span: Span) -> Iterator[PackageMember]:
    signature = _Header(span, _LEAD_SIZE)
    header = _MainHeader(span, round_up(signature.end, _SIGNATURE_ALIGNMENT))
    if header.get_strings(Tag.PAYLOADFORMAT) not in ([], [b"cpio"]):
        raise refuse_package("an RPM package that holds no cpio archive, as a delta,")
    if b"rpmlib(PayloadAlignment)" in header.get_strings(Tag.REQUIRENAME):
        raise refuse_package("an RPM package with aligned files")
    chunks, name = span.iter_chunks(header.end), b""
    # An uncompressed payload is labelled gzip, or not at all.
    if not (cpio.is_cpio(head := span.peek(header.end, _HEAD_SIZE)) or _STRIPPED_ENTRY.match(head)):
        name = (header.get_strings(Tag.PAYLOADCOMPRESSOR) or [b"gzip"])[0]
        if name not in _COMPRESSIONS:
            raise refuse_package(f"an RPM package compressed with {decode_name(name[:20])}")
        chunks = span.allowance.iter_spending(_COMPRESSIONS[name].iter_inflated(chunks))
    members = cpio.iter_members(streams.ChunkReader(chunks), span.limit, header.read_entry)
    yield from mark_compressed(members, name.decode())


class _Header:
    """The signature has this structure too."""

    def __init__(self, span: Span, offset: int) -> None:
        intro = INTRO.read(span, offset)
        if intro.magic != _HEADER_MAGIC:
            raise ContentError("expected the magic number of an RPM header", span.start + offset)
        if intro.index_length > _MOST_TAGS or intro.data_length > _MOST_HEADER_BYTES:
            raise ContentError("expected an RPM header of a size that rpm accepts", span.start + offset)
        index = span.read(offset + INTRO.size, intro.index_length * INDEX_ENTRY.size, "an RPM header")
        self._entries = {entry.tag: entry for entry in INDEX_ENTRY.unpack_table(index)}
        self._data = span.slice(offset + INTRO.size + len(index), intro.data_length, "an RPM header")
        self.end = offset + INTRO.size + len(index) + intro.data_length

    def get_strings(self, tag: Tag) -> list[bytes]:
        if (entry := self._entries.get(tag)) is None:
            return []
        strings = self._data.slice(entry.offset, what=tag.name).read_all().split(b"\0", entry.length)[:-1]
        if entry.type not in _STRING_TYPES or len(strings) != entry.length:
            raise ContentError(f"expected {entry.length} strings as {tag.name} in the RPM header")
        return strings

    def get_integers(self, tag: Tag) -> Sequence[int]:
        if (entry := self._entries.get(tag)) is None:
            return ()
        if entry.type not in _INTEGER_CODES:
            raise ContentError(f"expected integers as {tag.name} in the RPM header")
        codes = f">{entry.length}{_INTEGER_CODES[entry.type]}"
        return struct.unpack(codes, self._data.read(entry.offset, struct.calcsize(codes), tag.name))


class _File(NamedTuple):
    folder: bytes
    name: bytes
    mode: int
    size: int
    inode: tuple[int, int] | None


class _MainHeader(_Header):
    """Fills in what stripped entries leave to it."""

    def read_entry(self, stream: streams.ChunkReader) -> cpio.Entry:
        if not (stripped := _STRIPPED_ENTRY.match(stream.peek(_STRIPPED_ENTRY_SIZE))):
            return cpio.read_entry(stream)
        stream.read(_STRIPPED_ENTRY_SIZE, "a cpio header")
        if (number := int(stripped[1], 16)) >= len(self._files):
            raise ContentError(f"expected one of the RPM header's {len(self._files)} files, found {number}")
        file = self._files[number]
        if file.inode:
            has_content = self._last_names[file.inode] == number
        else:
            has_content = stat.S_ISREG(file.mode) or stat.S_ISLNK(file.mode)
        name = decode_name(file.folder + file.name)
        return cpio.Entry(name, file.mode, file.size if has_content else 0, cpio.NEWC_ALIGNMENT, file.inode)

    @cached_property
    def _last_names(self) -> dict[tuple[int, int] | None, int]:
        return {file.inode: number for number, file in enumerate(self._files)}

    @cached_property
    def _files(self) -> list[_File]:
        folders, names = self.get_strings(Tag.DIRNAMES), self.get_strings(Tag.BASENAMES)
        tags = (Tag.DIRINDEXES, Tag.FILEMODES, Tag.FILEFLAGS, Tag.FILEDEVICES, Tag.FILEINODES)
        columns = [self.get_integers(tag) for tag in tags]
        columns.append(self.get_integers(Tag.LONGFILESIZES) or self.get_integers(Tag.FILESIZES))
        if any(len(column) != len(names) for column in columns):
            raise ContentError(f"expected the RPM header to describe each of its {len(names)} files")
        files = []
        for name, folder, mode, flags, device, inode, size in zip(names, *columns, strict=True):
            if folder >= len(folders) or len(folders[folder]) + len(name) > cpio.LONGEST_PATH:
                raise ContentError("expected a path for each file in the RPM header")
            may_be_linked = stat.S_ISREG(mode) and inode and not flags & _GHOST
            files.append(_File(folders[folder], name, mode, size, (device, inode) if may_be_linked else None))
        return files
