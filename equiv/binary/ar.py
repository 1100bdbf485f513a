"""`ar` archives: GNU, BSD and Microsoft names, and GNU thin archives, which hold paths and no bytes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from equiv.binary.layout import Layout
from equiv.binary.span import Span, decode_name
from equiv.errors import ContentError

MAGIC = b"!<arch>\n"
THIN_MAGIC = b"!<thin>\n"

_HEADER_END = b"`\n"
_LONG_NAMES = b"//"
_INDEXES = (b"/", b"/SYM64/", b"/<ECSYMBOLS>/", b"/<HYBRIDMAP>/")
_GNU_LONG_NAME = re.compile(rb"/(\d+)(?::\d+)?")
_BSD_LONG_NAME = re.compile(rb"#1/(\d+)")
_NAME_IN_TABLE = re.compile(rb"([^\0\n]{0,4096}?)/?[\0\n]")


class MemberHeader(NamedTuple):
    ar_name: bytes
    ar_size: bytes
    ar_fmag: bytes


MEMBER_HEADER = Layout(MemberHeader, "16s 32x 10s 2s", "an archive member header")


class Member(NamedTuple):
    name: str
    header_offset: int
    span: Span
    """Empty in a thin archive."""


def iter_members(archive: Span) -> Iterator[Member]:
    """In order, without the symbol index and the name table. Names can repeat."""
    thin = archive.peek(0, len(THIN_MAGIC)) == THIN_MAGIC
    long_names = b""
    offset = len(MAGIC)
    while offset < archive.size:
        header = MEMBER_HEADER.read(archive, offset)
        if header.ar_fmag != _HEADER_END or not header.ar_size.strip().isdigit():
            raise ContentError("expected an archive member header", archive.start + offset)
        name = header.ar_name.rstrip(b" ")
        is_table = name == _LONG_NAMES or name in _INDEXES
        size = int(header.ar_size) if is_table or not thin else 0
        content = archive.slice(offset + MEMBER_HEADER.size, size, "an archive member")
        if name == _LONG_NAMES:
            long_names = content.read_all()
        elif reference := _GNU_LONG_NAME.fullmatch(name):
            entry = _NAME_IN_TABLE.match(long_names, int(reference[1]))
            if entry is None:
                raise ContentError("expected a name in the archive's name table", archive.start + offset)
            yield Member(decode_name(entry[1]), offset, content)
        elif reference := _BSD_LONG_NAME.fullmatch(name):
            name = content.read(0, int(reference[1]), "a member name")
            yield Member(decode_name(name.rstrip(b"\0")), offset, content.slice(len(name)))
        elif not is_table:
            yield Member(decode_name(name.removesuffix(b"/")), offset, content)
        offset += MEMBER_HEADER.size + size + size % 2
