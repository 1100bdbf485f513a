"""cpio archives with ASCII headers: newc, crc and odc, as cpio(5) lays them out. Checked on GNU cpio 2.13.

The standard library has no reader, and libarchive is a system library that pip cannot be relied on to bring.
"""

import re
import stat
from collections.abc import Callable, Hashable, Iterator
from itertools import count
from typing import NamedTuple

from equiv.binary.allowance import COST_OF_A_RECORD
from equiv.binary.codecs import check_size_limit
from equiv.binary.layout import Layout
from equiv.binary.span import decode_name, round_up
from equiv.binary.streams import ChunkReader, find_compression
from equiv.errors import ContentError
from equiv.sources.member import PackageMember, tidy_name

_CRC_MAGIC, _ODC_MAGIC = b"070702", b"070707"
SIGNATURE = rb"07070[12][0-9A-Fa-f]{104}|070707[0-7]{70}"
_HEADER = re.compile(SIGNATURE)
_TRAILER = "TRAILER!!!"
LONGEST_PATH = 1 << 16
_HEAD_SIZE = 512
NEWC_ALIGNMENT = 4


class NewcHeader(NamedTuple):
    c_ino: bytes
    c_mode: bytes
    c_nlink: bytes
    c_filesize: bytes
    c_dev: bytes
    c_namesize: bytes
    c_check: bytes


class OdcHeader(NamedTuple):
    c_mode: bytes
    c_namesize: bytes
    c_filesize: bytes


NEWC_HEADER = Layout(NewcHeader, "6x 8s 8s 16x 8s 8x 8s 16s 16x 8s 8s", "a cpio header")
ODC_HEADER = Layout(OdcHeader, "18x 6s 35x 6s 11s", "a cpio header")


class Entry(NamedTuple):
    name: str
    mode: int
    size: int
    alignment: int
    inode: Hashable = None
    """What the names of one file share, if it has several and only one of them brings the content."""
    checksum: int | None = None


def is_cpio(head: bytes) -> bool:
    return _HEADER.match(head) is not None


def read_entry(stream: ChunkReader) -> Entry:
    """Leaves the stream at the entry's content."""
    start = stream.position
    magic = stream.read(len(_ODC_MAGIC), "a cpio header")
    size = ODC_HEADER.size if magic == _ODC_MAGIC else NEWC_HEADER.size
    if not is_cpio(fields := magic + stream.read(size - len(magic), "a cpio header")):
        raise ContentError(f"expected a cpio header at {start}")
    if magic == _ODC_MAGIC:
        odc = ODC_HEADER.unpack(fields)
        name = _read_path(stream, int(odc.c_namesize, 8))
        return Entry(name, int(odc.c_mode, 8), int(odc.c_filesize, 8), alignment=1)
    newc = NEWC_HEADER.unpack(fields)
    name = _read_path(stream, int(newc.c_namesize, 16))
    stream.read((start - stream.position) % NEWC_ALIGNMENT, "a cpio header")
    inode = (newc.c_dev, newc.c_ino) if int(newc.c_nlink, 16) > 1 else None
    checksum = int(newc.c_check, 16) if magic == _CRC_MAGIC else None
    return Entry(name, int(newc.c_mode, 16), int(newc.c_filesize, 16), NEWC_ALIGNMENT, inode, checksum)


def iter_members(
    stream: ChunkReader, limit: int, read_next: Callable[[ChunkReader], Entry] = read_entry
) -> Iterator[PackageMember]:
    """An initramfs is several archives in a row, of which the last ones may be compressed."""
    # Some entries take time or memory before the caller has seen a member that it could count.
    unreported = count(COST_OF_A_RECORD, COST_OF_A_RECORD)
    while True:
        yield from _iter_archive(stream, limit, read_next, unreported)
        end = stream.position
        if not stream.skip_zeros():
            return
        if not is_cpio(head := stream.peek(_HEAD_SIZE)):
            break
    if find_compression(head) is None:
        raise ContentError(f"expected only zeros or another archive after the cpio archive's end at {end}")
    yield PackageMember("", stream.iter_rest())


def _iter_archive(
    stream: ChunkReader, limit: int, read_next: Callable[[ChunkReader], Entry], unreported: Iterator[int]
) -> Iterator[PackageMember]:
    originals: dict[Hashable, str] = {}
    waiting: dict[Hashable, list[str]] = {}
    while (entry := read_next(stream)).name != _TRAILER or entry.size:
        check_size_limit(entry.size, limit)
        name, start = tidy_name(entry.name.lstrip("/")), stream.position
        if stat.S_ISLNK(entry.mode):
            yield PackageMember(name, None, link=_read_path(stream, entry.size))
        elif entry.size:
            yield PackageMember(name, _iter_content(stream, start + entry.size, entry.checksum))
            if entry.inode is not None:
                originals[entry.inode] = name
                yield from (PackageMember(other, None, name) for other in waiting.pop(entry.inode, ()))
        elif stat.S_ISDIR(entry.mode):
            check_size_limit(next(unreported), limit)
        elif not stat.S_ISREG(entry.mode):
            yield PackageMember(name, None)
        elif entry.inode is None:
            yield PackageMember(name, ())
        elif entry.inode in originals:
            yield PackageMember(name, None, originals[entry.inode])
        else:
            check_size_limit(next(unreported), limit)
            waiting.setdefault(entry.inode, []).append(name)
        for _ in stream.iter_until(start + round_up(entry.size, entry.alignment), "a cpio member"):
            pass
    check_size_limit(next(unreported), limit)
    yield from (PackageMember(name, ()) for names in waiting.values() for name in names)


def _read_path(stream: ChunkReader, size: int) -> str:
    if size > LONGEST_PATH:
        raise ContentError(f"expected a path of {LONGEST_PATH} bytes at most in a cpio entry, found {size}")
    return decode_name(stream.read(size, "a path in a cpio archive").partition(b"\0")[0])


def _iter_content(stream: ChunkReader, end: int, checksum: int | None) -> Iterator[bytes]:
    total = 0
    for chunk in stream.iter_until(end, "a cpio member"):
        if checksum is not None:
            total += sum(chunk)
        yield chunk
    if checksum not in (None, total & 0xFFFFFFFF):
        raise ContentError("expected the checksum that the cpio header states, found another")
