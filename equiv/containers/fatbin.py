"""NVIDIA fatbins. There is no specification: the layout was measured on CUDA 11 and nvcc 12.2 to 13.5.

    header, then entries back to back: entry header, identifier, options, payload padded to 8

With `--concat`, one entry is a group: its header holds its members' headers, and its payload is theirs,
compressed as one.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from equiv.binary.layout import Layout
from equiv.binary.magics import FatbinFlag as Flag
from equiv.binary.span import Span, decode_name, is_zero, round_up
from equiv.containers.accounting import check_entry_count, seal_whole
from equiv.containers.format import Entry, MagicFormat, Opened
from equiv.errors import ContentError
from equiv.model import RELOCATABLE_SECTIONS, UNKNOWN, Attributes, Codec, Format, Kind, Seal, Storage

MAGIC = b"\x50\xed\x55\xba"
# The second is the name in a PE image, cut to eight characters.
SECTIONS = (".nv_fatbin", ".nv_fatb", *RELOCATABLE_SECTIONS)
_VERSION = 1
_ENTRY_VERSION = 0x0101
_ALIGNMENT = 8

_ENTRY_START, _ENTRY_START_SIZE = re.compile(rb"[\x01\x02]\0\x01\x01"), 4
"""The kind of PTX or a cubin, and `_ENTRY_VERSION`."""

_CUBIN, _RELOCATABLE_PTX, _GROUP = 0x02, 0x40, 0x100
_KINDS = {1: Kind.PTX, _CUBIN: Kind.CUBIN, 8: Kind.LTO_IR, _RELOCATABLE_PTX: Kind.PTX, 0x80: Kind.TILE_IR}

# Plain integers, since arithmetic on an enum is slow enough to show.
_CODECS = {0: Codec.NONE, int(Flag.LZ4): Codec.LZ4, int(Flag.ZSTD): Codec.ZSTD}
_CODEC_FLAGS = int(Flag.LZ4 | Flag.ZSTD)
_OBFUSCATED = int(Flag.OBFUSCATED)
_KNOWN_FLAGS = sum(Flag)
_LOAD_FLAGS = _KNOWN_FLAGS & ~_CODEC_FLAGS & ~_OBFUSCATED
_SUFFIXES = ((int(Flag.ARCH_SPECIFIC), "a"), (int(Flag.FAMILY_SPECIFIC), "f"))

# Frozen, as `Seal` is: snapshots hold this text. It spells the storage fields, so that they count too.
_ENTRY_SEAL = "{} (flags {flags:#x}, sizes {compressed_size} and {inflated_size}, key {obfuscation:#x})"
_GROUP_SEAL = "{}, header {}"


class Header(NamedTuple):
    magic: bytes
    version: int
    header_size: int
    body_size: int


class EntryHeader(NamedTuple):
    kind: int
    version: int
    header_size: int
    """In a member of a group, the offset of its payload in the group's."""
    padded_size: int
    compressed_size: int
    options_offset: int
    code_minor: int
    code_major: int
    architecture: int
    identifier_offset: int
    identifier_length: int
    flags: int
    obfuscation: int
    inflated_size: int


class OptionsDescriptor(NamedTuple):
    offset: int
    length: int


class MemberTable(NamedTuple):
    member_count: int
    size: int


HEADER = Layout(Header, "4s H H Q", "a fatbin header")
ENTRY_HEADER = Layout(EntryHeader, "H H I Q I I H H I I I Q Q Q", "a fatbin entry header")
OPTIONS_DESCRIPTOR = Layout(OptionsDescriptor, "I I", "an options descriptor")
MEMBER_TABLE = Layout(MemberTable, "I I", "a member table")


def is_plausible(span: Span) -> bool:
    """Tools that read fatbins hold the magic too, and a header before zeros would be a valid empty one."""
    if span.size < HEADER.size + ENTRY_HEADER.size:
        return False
    header, first = HEADER.read(span), ENTRY_HEADER.read(span, HEADER.size)
    if (header.version, header.header_size) != (_VERSION, HEADER.size) or not header.body_size:
        return False
    fits = ENTRY_HEADER.size <= first.header_size <= header.body_size - first.padded_size <= span.size
    return first.version == _ENTRY_VERSION or fits


def _is_entry(before: bytes, _: int) -> bool:
    for found in _ENTRY_START.finditer(before, endpos=len(before) - ENTRY_HEADER.size + _ENTRY_START_SIZE):
        fields = ENTRY_HEADER.unpack(before, found.start())
        # PTX is found only after the blank lines that open it.
        lead = before[found.start() + fields.header_size :]
        if ENTRY_HEADER.size <= fields.header_size <= len(before) - found.start() and not lead.strip():
            return True
    return False


def measure(span: Span) -> int | None:
    header = HEADER.read(span)
    return HEADER.size + header.body_size if header.version == _VERSION else None


def open_fatbin(span: Span) -> Opened:
    header = HEADER.read(span)
    if header.version != _VERSION:
        seal = Seal.FATBIN_VERSION.format(header.version)
        return seal_whole(Format.FATBIN, span, seal, storage=Storage(Codec.UNKNOWN, span.size))
    if header.header_size != HEADER.size:
        raise ContentError(
            f"expected a fatbin header of {HEADER.size} bytes, found {header.header_size}", span.start
        )
    stored = span.slice(0, HEADER.size + header.body_size, "fatbin")
    entries: list[Entry] = []
    headers: list[tuple[int, EntryHeader]] = []
    offset = HEADER.size
    while offset < stored.size:
        fields = ENTRY_HEADER.read(stored, offset)
        if fields.header_size < ENTRY_HEADER.size:
            message = f"expected a fatbin entry header of at least {ENTRY_HEADER.size} bytes"
            raise ContentError(f"{message}, found {fields.header_size}", stored.start + offset)
        head = stored.read(offset, fields.header_size, "a fatbin entry header")
        payload = stored.slice(offset + fields.header_size, fields.padded_size, "a fatbin entry")
        try:
            entries += _open_entry(fields, head, payload)
        except ContentError as error:
            raise type(error)(error.message, stored.start + offset) from error
        headers.append((offset, fields))
        offset += fields.header_size + fields.padded_size
        check_entry_count(len(entries), stored)
    labels = (label for start, fields in headers for label in _iter_labels(fields, start))
    return Opened(Format.FATBIN, stored, entries, labels=labels)


def _open_entry(fields: EntryHeader, head: bytes, payload: Span) -> list[Entry]:
    codec = _CODECS.get(fields.flags & _CODEC_FLAGS, Codec.UNKNOWN)
    storage = Storage(codec, payload.size)
    if seal := _get_seal(fields, codec):
        if fields.kind == _GROUP:
            return [Entry(payload, Kind.UNKNOWN, UNKNOWN, (), storage, _GROUP_SEAL.format(seal, head.hex()))]
        return [_describe(fields, head, payload, storage)._replace(seal=seal)]
    if codec is not Codec.NONE:
        compressed = payload.slice(0, fields.compressed_size, "compressed data")
        if payload.skip_zeros(compressed.size) != payload.size:
            raise ContentError("expected zeros after a compressed fatbin entry")
        payload = compressed.inflated(codec, fields.inflated_size)
    if fields.kind == _GROUP:
        return list(_iter_members(head, payload, storage))
    return [_describe(fields, head, payload, storage)]


def _get_seal(fields: EntryHeader, codec: Codec) -> str:
    """Why the payload cannot be inflated. Empty if it can."""
    if fields.kind not in _KINDS and fields.kind != _GROUP:
        why = Seal.FATBIN_ENTRY_KIND.format(hex(fields.kind))
    elif fields.version != _ENTRY_VERSION:
        why = Seal.FATBIN_ENTRY_VERSION.format(hex(fields.version))
    elif fields.flags & ~_KNOWN_FLAGS or codec is Codec.UNKNOWN:
        why = Seal.FATBIN_FLAGS
    elif fields.flags & _OBFUSCATED or fields.obfuscation:
        why = Seal.FATBIN_OBFUSCATED
    elif codec is Codec.NONE and (fields.compressed_size or fields.inflated_size):
        why = Seal.FATBIN_CODEC
    elif fields.kind == _GROUP and (fields.architecture, fields.code_major, fields.code_minor) != (0, 0, 1):
        why = Seal.FATBIN_GROUP_VERSION
    else:
        return ""
    return _ENTRY_SEAL.format(why, **fields._asdict())


def _iter_members(group_head: bytes, payloads: Span, storage: Storage) -> Iterator[Entry]:
    table = MEMBER_TABLE.unpack(group_head, ENTRY_HEADER.size)
    offset, payload_offset = ENTRY_HEADER.size + MEMBER_TABLE.size, 0
    for count in range(table.member_count):
        check_entry_count(count, payloads)
        fields = ENTRY_HEADER.unpack(group_head, offset)
        if fields.header_size != payload_offset or fields.kind == _GROUP:
            raise ContentError("expected the members of a --concat group to follow one another")
        # A member's header does not say how long it is.
        ends = [ENTRY_HEADER.size, fields.identifier_offset + fields.identifier_length + 1]
        if fields.options_offset:
            options = OPTIONS_DESCRIPTOR.unpack(group_head, offset + fields.options_offset)
            ends += [fields.options_offset + OPTIONS_DESCRIPTOR.size, options.offset + options.length + 1]
        head = group_head[offset : offset + round_up(max(ends), _ALIGNMENT)]
        payload = payloads.slice(payload_offset, fields.padded_size, "a member of a --concat group")
        share = Storage(
            storage.codec, storage.stored_size * payload.size // max(payloads.size, 1), joint=True
        )
        codec = Codec.UNKNOWN if fields.flags & _CODEC_FLAGS else Codec.NONE
        yield _describe(fields, head, payload, share)._replace(seal=_get_seal(fields, codec))
        offset += round_up(max(ends), _ALIGNMENT)
        payload_offset += fields.padded_size
    if (offset, offset, payload_offset) != (len(group_head), ENTRY_HEADER.size + table.size, payloads.size):
        raise ContentError("expected the members of a --concat group to fill it exactly")


def _describe(fields: EntryHeader, head: bytes, payload: Span, storage: Storage) -> Entry:
    unsized = fields._replace(padded_size=0, compressed_size=0, inflated_size=0)
    return Entry(payload, *_read_head(unsized, head[ENTRY_HEADER.size :]), storage)


@lru_cache(maxsize=256)
def _read_head(fields: EntryHeader, rest: bytes) -> tuple[str, str, Attributes]:
    """The kind, the target and the attributes. A library's entries have few heads, but for their sizes."""
    suffix = "".join(letter for flag, letter in _SUFFIXES if fields.flags & flag)
    attributes = _get_attributes(fields, ENTRY_HEADER.pack(fields) + rest)
    return _KINDS.get(fields.kind, Kind.UNKNOWN), f"sm_{fields.architecture}{suffix}", attributes


def _get_attributes(fields: EntryHeader, head: bytes) -> Attributes:
    """Names and values are hashed, so their spelling is frozen."""
    attributes = {
        "code version": f"{fields.code_major}.{fields.code_minor}",
        "flags": f"{fields.flags & _LOAD_FLAGS:#x}",
        "relocatable": "yes" if fields.kind == _RELOCATABLE_PTX else "",
    }
    explained = [(0, ENTRY_HEADER.size), (fields.identifier_offset, fields.identifier_length)]
    if fields.options_offset:
        descriptor = OPTIONS_DESCRIPTOR.unpack(head, fields.options_offset)
        explained.append((fields.options_offset, OPTIONS_DESCRIPTOR.size))
        if descriptor != (0, 0):
            explained.append((descriptor.offset, descriptor.length + 1))
            options = head[descriptor.offset : descriptor.offset + descriptor.length + 1]
            words = filter(None, decode_name(options.removesuffix(b"\0")).split(" "))
            # A cubin's options are a copy of its `.nv.compat` section; the others' are for the JIT compiler.
            is_text = fields.kind != _CUBIN and options.endswith(b"\0")
            attributes["options"] = " ".join(words) if is_text else options.hex()
    unexplained = bytearray(head)
    for offset, length in explained:
        if offset + length > len(head):
            raise ContentError("expected the identifier and the options inside the fatbin entry header")
        unexplained[offset : offset + length] = bytes(length)
    if not is_zero(bytes(unexplained)):
        attributes["unexplained header bytes"] = unexplained.hex()
    return tuple((name, value) for name, value in attributes.items() if value)


def _iter_labels(fields: EntryHeader, start: int) -> Iterator[range]:
    """The identifier is a source path or a module id, which only tools print."""
    for name in ("options_offset", "identifier_offset", "identifier_length"):
        yield ENTRY_HEADER.locate(name, start)
    if fields.options_offset:
        yield OPTIONS_DESCRIPTOR.locate("offset", start + fields.options_offset)
    identifier = start + fields.identifier_offset
    yield range(identifier, identifier + fields.identifier_length)


FORMAT = MagicFormat((MAGIC,), is_plausible, open_fatbin, SECTIONS, measure=measure, is_entry=_is_entry)
