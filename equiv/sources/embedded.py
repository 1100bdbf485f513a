"""Compressed streams and packages in the middle of a file: in host data, or behind a header or a program.

Their magic numbers also occur by chance, and in every program that reads these formats. So a stream counts
only if it inflates, and a package only if its header is sound.
"""

import re
from typing import NamedTuple

from equiv.binary import magics, streams
from equiv.binary.span import Span
from equiv.sources.packages import BZIP2_HEADER, RPM_LEAD
from equiv.sources.unread import UNREAD_FORMATS

_HEAD_SIZE = 128
_BZIP2_HEADER_SIZE = 4
_IS_SOUND = {unread.magic: unread.is_sound for unread in UNREAD_FORMATS if unread.is_sound}
# The rest of the lead, and the magic of the signature.
_IS_SOUND[magics.RPM] = lambda head: re.match(RPM_LEAD + rb".{90}\x8e\xad\xe8\x01", head, re.DOTALL)


class Embedded(NamedTuple):
    span: Span
    """From its first byte. Unless it is a zip, it runs on to the end of the file."""
    compression: streams.Compression | None = None
    """None for a package."""


def find_embedded(span: Span, offset: int, magic: bytes) -> Embedded | None:
    """What one of `magics.PACKED` at this offset may be part of. A stream has yet to be inflated."""
    if magic == magics.ZIP_END:
        from equiv.sources.zip import find_archive

        archive = find_archive(span, offset)
        return Embedded(archive) if archive else None
    if magic == magics.BZIP2_BLOCK:
        start = offset - _BZIP2_HEADER_SIZE
        is_first_block = re.match(BZIP2_HEADER, span.peek(start, _BZIP2_HEADER_SIZE))
        return Embedded(span.slice(start), streams.BZIP2) if is_first_block else None
    if magic == magics.LZMA_DEFAULT:
        is_lzma = streams.is_lzma(span.peek(offset, streams.LZMA_HEAD_SIZE))
        return Embedded(span.slice(offset), streams.LZMA) if is_lzma else None
    if compression := streams.find_compression(magic):
        return Embedded(span.slice(offset), compression)
    is_sound = _IS_SOUND[magic](span.peek(offset, _HEAD_SIZE).ljust(_HEAD_SIZE, b"\0"))
    return Embedded(span.slice(offset)) if is_sound else None
