"""Host files around any bytes, for the formats that have no golden file."""

import struct
from collections.abc import Mapping
from uuid import UUID

from equiv.binary import elf

_BASE_ADDRESS = 0x400000
_HEADERS_SIZE = 64 + 56
CONTENT_ADDRESS = _BASE_ADDRESS + _HEADERS_SIZE
"""Where the first section is loaded."""


_LTCG_CLASS = UUID("0cb3fe38-d9a5-4dab-ac9b-d6b6222653c2").bytes_le
LTCG_HEADER = struct.pack("<HHHHI16sI", 0, 0xFFFF, 1, 0x8664, 0, _LTCG_CLASS, 100)
"""The start of an object that `cl /GL` wrote."""


def with_elf_header(data: bytes, **fields: int) -> bytes:
    return elf.HEADER.pack(elf.HEADER.unpack(data)._replace(**fields)) + data[elf.HEADER.size :]


def make_elf(
    sections: list[tuple[bytes, bytes]], machine: int = 62, copies: int = 1, types: Mapping[bytes, int] = {}
) -> bytes:
    """An executable of one segment, from names and contents. Each section has `copies` headers."""
    names = b"\0" + b"".join(name + b"\0" for name, _ in sections)
    body, table = b"", bytes(64)
    for name, content in [*sections, (b"", names)]:
        offset = _HEADERS_SIZE + len(body)
        fields = (
            names.index(name + b"\0"),
            types.get(name, elf.SHT_PROGBITS if name else elf.SHT_STRTAB),
            2,
            _BASE_ADDRESS + offset,
            offset,
            len(content),
        )
        table += struct.pack("<II4Q24x", *fields) * (copies if name else 1)
        body += content
    size, count = _HEADERS_SIZE + len(body), len(table) // 64
    identity = b"\x7fELF\2\1\1"
    header = struct.pack(
        "<16sHHI3QI6H", identity, 2, machine, 1, 0, 64, size, 0, 64, 56, 1, 64, count, count - 1
    )
    segment = struct.pack("<II6Q", 1, 4, 0, _BASE_ADDRESS, _BASE_ADDRESS, size, size, 8)
    return header + segment + body + table
