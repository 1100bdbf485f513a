"""LLVM offload binaries: OpenMP, clang's new offload driver, and clang CUDA with `-fgpu-rdc`.

    header | entries | each entry's string map | strings | images

Offsets count from the magic. Version 1 holds one entry; version 2 holds several, and gives each string
value a size. Names follow llvm/Object/OffloadBinary.h. Version 1 is checked on clang 19 and 22 and on
icpx 2025.3; version 2 follows the header file alone.
"""

from typing import NamedTuple

from equiv.binary.layout import Layout
from equiv.binary.span import Span, decode_name
from equiv.containers.accounting import Budget, check_entry_count, require_explained, seal_whole
from equiv.containers.format import Entry, MagicFormat, Opened
from equiv.errors import ContentError
from equiv.model import UNKNOWN, Format, Kind, Seal

MAGIC = b"\x10\xff\x10\xad"
# A PE image cuts section names to 8 bytes.
SECTIONS = (".llvm.offloading", ".llvm.offloading.relocatable", ".llvm.of")
SHT_LLVM_OFFLOADING = 0x6FFF4C0B

_VERSIONS = (1, 2)
_LATEST_PLAUSIBLE_VERSION = 15
_OIF_METADATA = 0x1
# These names are hashed as attributes, so they are frozen.
_IMAGE_KINDS = {0: "none", 1: "object", 2: "bitcode", 3: "cubin", 4: "fatbin", 5: "ptx", 6: "spirv"}
# HIP is 3 in clang 19 and 4 in clang 22, where the values became bits.
_PRODUCERS = {0: "none", 1: "openmp", 2: "cuda", 3: "hip", 4: "hip", 8: "sycl"}
_NO_PARTICULAR_ARCH = ("", "generic")


class Header(NamedTuple):
    Magic: bytes
    Version: int
    Size: int
    EntriesOffset: int
    EntriesCount: int
    """In version 1, the size of the only entry."""


class EntryRecord(NamedTuple):
    TheImageKind: int
    TheOffloadKind: int
    Flags: int
    StringOffset: int
    NumStrings: int
    ImageOffset: int
    ImageSize: int


class StringEntry(NamedTuple):
    KeyOffset: int
    ValueOffset: int
    ValueSize: int
    """Absent in version 1."""


HEADER = Layout(Header, "4s I Q Q Q", "an offload binary's header")
ENTRY = Layout(EntryRecord, "H H I Q Q Q Q", "an offload binary's entry")
STRING_ENTRY_V1 = Layout(StringEntry, "Q Q 0s", "an offload binary's string pair")
STRING_ENTRY = Layout(StringEntry, "Q Q Q", "an offload binary's string pair")


def _is_plausible(span: Span) -> bool:
    if span.size < HEADER.size:
        return False
    header = HEADER.read(span)
    if header.Version in _VERSIONS:
        return header.EntriesOffset == HEADER.size and header.EntriesCount > 0 and header.Size > HEADER.size
    return 0 < header.Version <= _LATEST_PLAUSIBLE_VERSION and HEADER.size < header.Size <= span.size


def _measure(span: Span) -> int:
    size = HEADER.read(span).Size
    if size < HEADER.size:
        raise ContentError(
            f"expected an offload binary that holds its header, found {size} bytes", span.start
        )
    return size


def _open(span: Span) -> Opened:
    header = HEADER.read(span)
    stored = span.slice(0, _measure(span), "an offload binary")
    if header.Version not in _VERSIONS:
        return seal_whole(Format.OFFLOAD_BINARY, stored, Seal.OFFLOAD_BINARY_VERSION.format(header.Version))
    if header.Version == 1 and header.EntriesCount != ENTRY.size:
        raise ContentError(
            f"expected an entry of {ENTRY.size} bytes, found {header.EntriesCount}", span.start
        )
    return Opened(Format.OFFLOAD_BINARY, stored, _Reader(stored, header).read_entries())


class _Reader:
    def __init__(self, stored: Span, header: Header) -> None:
        self._stored = stored
        self._header = header
        self._explained = [range(HEADER.size)]
        self._budget = Budget(stored, "an offload binary's entries")

    def read_entries(self) -> list[Entry]:
        count = 1 if self._header.Version == 1 else self._header.EntriesCount
        table = self._take(self._header.EntriesOffset, count * ENTRY.size, "entries")
        check_entry_count(count, self._stored)
        entries = [self._read_entry(record) for record in ENTRY.unpack_table(table.read_all())]
        require_explained(self._stored, self._explained, "an offload binary")
        return entries

    def _read_entry(self, record: EntryRecord) -> Entry:
        image = self._take(record.ImageOffset, record.ImageSize, "an image")
        strings = self._read_strings(record)
        arch = strings.get("arch", "")
        if arch in _NO_PARTICULAR_ARCH:
            target = strings.get("triple", "").partition("-")[0]
        else:
            target = strings.pop("arch")
        attributes = (
            ("producer", _PRODUCERS.get(record.TheOffloadKind, str(record.TheOffloadKind))),
            ("image kind", _IMAGE_KINDS.get(record.TheImageKind, str(record.TheImageKind))),
            ("flags", f"{record.Flags:#x}"),
            # The order of the map is that of a hash table in some versions, and nothing reads it.
            *((f"string {key}", value) for key, value in sorted(strings.items())),
        )
        if record.Flags & _OIF_METADATA and not image.size:
            return Entry(image, Kind.METADATA, target or UNKNOWN, attributes)
        return Entry(image, target=target, attributes=attributes)

    def _read_strings(self, record: EntryRecord) -> dict[str, str]:
        layout = STRING_ENTRY_V1 if self._header.Version == 1 else STRING_ENTRY
        table = self._take(record.StringOffset, record.NumStrings * layout.size, "a string map")
        strings = {}
        for key_offset, value_offset, value_size in layout.iter_rows(table.read_all()):
            key = self._read_text(key_offset)
            if key in strings:
                raise ContentError(f"expected the key {key} once in an offload binary", table.start)
            strings[key] = self._read_text(value_offset, None if layout is STRING_ENTRY_V1 else value_size)
        return strings

    def _read_text(self, offset: int, size: int | None = None) -> str:
        size = self._measure_text(offset) if size is None else size
        return decode_name(self._take(offset, size, "a string").read_all())

    def _measure_text(self, offset: int) -> int:
        size = 0
        for chunk in self._stored.iter_chunks(offset):
            if (end := chunk.find(0)) >= 0:
                return size + end
            size += len(chunk)
        raise ContentError("expected a string that ends within its offload binary", self._stored.start)

    def _take(self, offset: int, size: int, what: str) -> Span:
        part = self._stored.slice(offset, size, what)
        self._budget.spend(size)
        self._explained.append(range(offset, offset + size))
        return part


FORMAT = MagicFormat((MAGIC,), _is_plausible, _open, SECTIONS, (SHT_LLVM_OFFLOADING,), _measure)
