"""Writers of containers, around any bytes or around the images of a real one."""

import hashlib
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import lz4.block
import msgpack
import zstandard

from equiv.binary import elf
from equiv.binary.codecs import DEFAULT_SIZE_LIMIT, inflate
from equiv.binary.magics import FatbinFlag as Flag
from equiv.binary.span import round_up
from equiv.containers import compressed_bundle, fatbin
from equiv.containers.fatbin import ENTRY_HEADER, HEADER
from equiv.model import Codec
from scripts.samples.hosts import CONTENT_ADDRESS, make_elf

_FATBIN_FLAGS = {Codec.NONE: 0, Codec.LZ4: Flag.LZ4, Codec.ZSTD: Flag.ZSTD}
_CODEC_FLAGS = int(Flag.LZ4 | Flag.ZSTD)
_BUNDLE_METHODS = {Codec.ZLIB: 0, Codec.ZSTD: 1}
_COMPRESSORS = {
    Codec.NONE: bytes,
    Codec.LZ4: lambda data: lz4.block.compress(data, store_size=False),
    Codec.ZLIB: zlib.compress,
    Codec.ZSTD: zstandard.compress,
}

HCF = (
    b"object-id=17\n{.images\n{.__binary\nstart=0\nsize=6\n}.__binary\n}.images\n"
    b"__acpp_hcf_binary_appendixBC\xc0\xde\1\2"
)
"""The file in which AdaptiveCpp keeps its images."""

Entry = tuple[bytes, bytes]
"""A fatbin entry's whole header, and its payload inflated."""


def iter_entries(data: bytes) -> Iterator[Entry]:
    offset, end = HEADER.size, HEADER.size + HEADER.unpack(data).body_size
    while offset < end:
        fields = ENTRY_HEADER.unpack(data, offset)
        start = offset + fields.header_size
        codec = next(codec for codec, flag in _FATBIN_FLAGS.items() if flag == fields.flags & _CODEC_FLAGS)
        payload = data[start : start + fields.padded_size]
        if codec is not Codec.NONE:
            payload = inflate(
                codec, payload[: fields.compressed_size], fields.inflated_size, DEFAULT_SIZE_LIMIT
            )
        yield data[offset:start], payload
        offset = start + fields.padded_size


def pack_fatbin(entries: Iterable[Entry], codec: Codec = Codec.NONE) -> bytes:
    pieces = []
    for head, payload in entries:
        stored = _COMPRESSORS[codec](payload)
        fields = ENTRY_HEADER.unpack(head)
        fields = fields._replace(
            flags=fields.flags & ~_CODEC_FLAGS | _FATBIN_FLAGS[codec],
            padded_size=round_up(len(stored), 8),
            compressed_size=0 if codec is Codec.NONE else len(stored),
            inflated_size=0 if codec is Codec.NONE else len(payload),
        )
        pieces += [
            ENTRY_HEADER.pack(fields),
            head[ENTRY_HEADER.size :],
            stored.ljust(fields.padded_size, b"\0"),
        ]
    return make_fatbin(b"".join(pieces))


def compress_bundle(bundle: bytes, codec: Codec, version: int) -> bytes:
    stream = _COMPRESSORS[codec](bundle)
    preamble = compressed_bundle.Preamble(compressed_bundle.MAGIC, version, _BUNDLE_METHODS[codec])
    head, digest = compressed_bundle.PREAMBLE.pack(preamble), hashlib.md5(bundle).digest()[:8]
    if version == 1:
        return head + compressed_bundle.SIZES_V1.pack(compressed_bundle.SizesV1(len(bundle), digest)) + stream
    layout = compressed_bundle.SIZES[version]
    sizes = compressed_bundle.Sizes(len(head) + layout.size + len(stream), len(bundle), digest)
    return head + layout.pack(sizes) + stream


def make_fatbin_entry(payload: bytes, **fields: int) -> bytes:
    """Raw PTX for sm_80, unless `fields` say otherwise."""
    padded = payload + bytes(-len(payload) % 8)
    header = ENTRY_HEADER.unpack(bytes(ENTRY_HEADER.size))._replace(
        kind=1,
        version=0x101,
        header_size=64,
        padded_size=len(padded),
        code_major=8,
        architecture=80,
        flags=0x11,
    )
    return ENTRY_HEADER.pack(header._replace(**fields)) + padded


def make_fatbin(body: bytes, size: int | None = None, version: int = 1) -> bytes:
    return HEADER.pack(fatbin.Header(fatbin.MAGIC, version, HEADER.size, size or len(body))) + body


def make_bundle(*entries: tuple[str, bytes], copies: int = 1, count: int | None = None) -> bytes:
    """From ids and images. Each has `copies` rows, and `count` overrules the number of rows."""
    start = round_up(32 + copies * sum(24 + len(name) for name, _ in entries), 4096)
    head, body = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", count or copies * len(entries)), b""
    for name, image in entries:
        head += (struct.pack("<3Q", start + len(body), len(image), len(name)) + name.encode()) * copies
        body += image
    return head.ljust(start, b"\0") + body


def make_offload_binary(
    *images: tuple[bytes, Mapping[bytes, bytes]],
    version: int = 1,
    producer: int = 1,
    flags: int = 0,
    copies: int = 1,
    count: int | None = None,
) -> bytes:
    """From images and their strings. Each has `copies` entries, and `count` overrules their number."""
    start = 32 + 40 * copies * len(images)
    entries = rest = b""

    def place(data: bytes) -> int:
        nonlocal rest
        offset = start + len(rest)
        rest += data + bytes(8 - len(data) % 8)
        return offset

    for image, strings in images:
        rows = [(place(key), place(value), len(value))[: version + 1] for key, value in strings.items()]
        string_map = place(b"".join(struct.pack(f"<{len(row)}Q", *row) for row in rows))
        fields = (1, producer, flags, string_map, len(rows), place(image), len(image))
        entries += struct.pack("<HHI4Q", *fields) * copies
    count = count or (40 if version == 1 else copies * len(images))
    return struct.pack("<4sI3Q", b"\x10\xff\x10\xad", version, start + len(rest), 32, count) + entries + rest


def make_kpack(
    scheme: str, blobs: Mapping[tuple[str, str], bytes], edit: Callable[[Any], object] = lambda table: None
) -> bytes:
    """`blobs` are by key and target. `edit` changes the table before it is written."""
    table: dict[str, Any] = {
        "format_version": 1,
        "gfx_arches": ["gfx90a", "gfx942"],
        "compression_scheme": scheme,
        "toc": {},
    }
    for ordinal, ((key, target), blob) in enumerate(blobs.items()):
        table["toc"].setdefault(key, {})[target] = {
            "type": "hsaco",
            "ordinal": ordinal,
            "original_size": len(blob),
        }
    if scheme == "none":
        body, table["blobs"] = b"", []
        for blob in blobs.values():
            table["blobs"].append({"offset": 64 + len(body), "size": len(blob)})
            body += blob
    else:
        frames = [zstandard.compress(blob) for blob in blobs.values()]
        body = struct.pack("<I", len(frames)) + b"".join(
            struct.pack("<I", len(frame)) + frame for frame in frames
        )
        table |= {"zstd_offset": 64, "zstd_size": len(body)}
    edit(table)
    return struct.pack("<4sIQ48x", b"KPAK", 1, 64 + len(body)) + body + msgpack.packb(table)


def make_kpack_stub(
    paths: Sequence[str],
    indices: Sequence[int] = (0,),
    left_over: bytes = b"",
    bundles_type: int = elf.SHT_NOBITS,
) -> bytes:
    """`lib/a.so` after the transformation: `.hip_fatbin` has become NOBITS, but a part of it is left."""
    reference = msgpack.packb({"kpack_search_paths": paths, "kernel_name": "lib/a.so"})
    wrappers = b"".join(
        struct.pack("<4sIQQ", b"HIPK", 1, CONTENT_ADDRESS + 24 * len(indices), n) for n in indices
    )
    sections = [
        (b".hipFatBinSegment", wrappers),
        (b".rocm_kpack_ref", reference),
        (b".hip_fatbin", left_over),
    ]
    return make_elf(sections, types={b".hip_fatbin": bundles_type})
