"""Tells a package or a compressed file by its first bytes, and gives the reader of its members.

A .deb (`ar` around a tar) and a .conda (zip around a tar) need nothing here: the engine recurses.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import chain

from equiv.binary import magics, streams
from equiv.binary.codecs import skip_frames
from equiv.binary.span import Span
from equiv.errors import Unsupported
from equiv.model import SEARCH_VERSION
from equiv.sources import cpio, sqlite, tar
from equiv.sources.member import PackageMember, PackageReader

__all__ = ["PackageMember", "PackageReader", "find_reader"]


def find_reader(
    head: bytes, search_version: int = SEARCH_VERSION, may_hold_code: Callable[[bytes], bool] = bool
) -> PackageReader | None:
    """`head` is the first 512 bytes of a file, or more. `may_hold_code` sifts the values of a database."""
    # A tar begins with its first member's name, which can look like anything.
    if tar.is_tar(head):
        return _read_tar
    signature = _ANY_SIGNATURE.match(head)
    if signature and signature.lastindex:
        is_known = search_version > 1 or signature.lastindex <= len(_SIGNATURES)
        if (reader := _READERS[signature.lastindex - 1]) is sqlite.iter_members:
            reader = partial(sqlite.iter_members, may_hold_code=may_hold_code)
        return reader if is_known else None
    return partial(_read_compressed, streams.LZMA) if search_version > 1 and streams.is_lzma(head) else None


def _read_tar(span: Span) -> Iterator[PackageMember]:
    return tar.iter_members(streams.ChunkReader(span.iter_chunks()), span.limit)


def _read_cpio(span: Span) -> Iterator[PackageMember]:
    return cpio.iter_members(streams.ChunkReader(span.iter_chunks()), span.limit)


def _read_with(module: str, span: Span) -> Iterator[PackageMember]:
    """Most runs meet none of these, and some are slow to import."""
    members: Iterator[PackageMember] = import_module(f"equiv.sources.{module}").iter_members(span)
    return members


def _read_compressed(compression: streams.Compression, span: Span) -> Iterator[PackageMember]:
    stream = streams.ChunkReader(span.allowance.iter_spending(compression.iter_inflated(span.iter_chunks())))
    if tar.is_tar(head := stream.peek(tar.BLOCK_SIZE)):
        yield from tar.iter_members(stream, span.limit)
    elif cpio.is_cpio(head):
        yield from cpio.iter_members(stream, span.limit)
    else:
        yield PackageMember("", stream.iter_rest())


def _read_behind_skippable_frames(span: Span) -> Iterator[PackageMember]:
    rest = span.slice(skip_frames(span.peek), what="a skippable frame")
    compression = {magics.ZSTD: streams.ZSTD, magics.LZ4: streams.LZ4}.get(rest.peek(0, len(magics.ZSTD)))
    if compression:
        return _read_compressed(compression, rest)
    return _refuse("what follows its skippable frames", rest) if rest.size else iter(())


def _refuse(what: str, span: Span) -> Iterator[PackageMember]:
    raise Unsupported(f"{what} is not read: unpack it, or leave it out with --exclude", span.start)


def _after(magic: bytes, pattern: bytes = b"") -> bytes:
    return re.escape(magic) + pattern


# Each goes as far past the magic as the format fixes, since a data file taken for a damaged package
# would make an ordinary tree inconclusive.
_SIGNATURES: dict[bytes, PackageReader] = {
    # A zipapp starts with the line that runs it.
    rb"(?:#![^\n]{1,255}\n)?" + _after(magics.ZIP_MEMBER, rb"[\x00-\x64]"): partial(_read_with, "zip"),
    _after(magics.GZIP, rb"[\x00-\x1f]"): partial(_read_compressed, streams.GZIP),
    rb"BZh[1-9](?:%s|\x17\x72\x45\x38\x50\x90)" % magics.BZIP2_BLOCK: partial(
        _read_compressed, streams.BZIP2
    ),
    _after(magics.XZ): partial(_read_compressed, streams.XZ),
    # pzstd puts a skippable frame of four bytes in front of each real one.
    rb"(?:\x50\x2a\x4d\x18\x04\x00{3}.{4})?" + _after(magics.ZSTD): partial(_read_compressed, streams.ZSTD),
    _after(magics.LZ4, rb"[\x40-\x7f]"): partial(_read_compressed, streams.LZ4),
    rb"\x5d\x00\x00..\xff{8}\x00": partial(_read_compressed, streams.LZMA),
    _after(magics.RPM, rb"[\x03\x04]\x00"): partial(_read_with, "rpm"),
    cpio.SIGNATURE: _read_cpio,
    _after(magics.SEVEN_ZIP): partial(_refuse, "a 7z archive"),
    _after(magics.RAR, rb"[\x00\x01]"): partial(_refuse, "a RAR archive"),
    _after(magics.SQUASHFS, rb".{24}[\x02-\x04]\x00"): partial(_refuse, "a SquashFS image"),
    _after(magics.CABINET): partial(_refuse, "a cabinet archive"),
    _after(magics.XAR): partial(_refuse, "a xar archive"),
    rb"PK\x07\x08" + _after(magics.ZIP_MEMBER): partial(_refuse, "a split zip archive"),
    _after(magics.LZIP): partial(_refuse, "an lzip file"),
    _after(magics.LZOP): partial(_refuse, "an lzop file"),
    rb"\x02\x21\x4c\x18...\x00": partial(_refuse, "a legacy lz4 file"),
    rb"\x1f\x9d\x90": partial(_refuse, "a .Z file"),
}
# Version 1 of the search took these for plain data.
_NEWER_SIGNATURES: dict[bytes, PackageReader] = {
    b"|".join(map(re.escape, magics.SKIPPABLE_FRAMES)): _read_behind_skippable_frames,
    _after(magics.PYINSTALLER): partial(_refuse, "the archive of a PyInstaller program"),
    sqlite.SIGNATURE: sqlite.iter_members,
    sqlite.LOG_SIGNATURE: sqlite.iter_log_members,
}
_ANY_SIGNATURE = re.compile(
    b"|".join(b"(%s)" % each for each in chain(_SIGNATURES, _NEWER_SIGNATURES)), re.DOTALL
)
_READERS = (*_SIGNATURES.values(), *_NEWER_SIGNATURES.values())
