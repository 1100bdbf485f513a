"""Host files around any bytes, for the formats that have no golden file."""

import struct

_BASE_ADDRESS = 0x400000
_HEADERS_SIZE = 64 + 56
CONTENT_ADDRESS = _BASE_ADDRESS + _HEADERS_SIZE
"""Where the first section is loaded."""


def make_elf(sections: list[tuple[bytes, bytes]], machine: int = 62, copies: int = 1) -> bytes:
    """An executable of one segment, from names and contents. Each section has `copies` headers."""
    names = b"\0" + b"".join(name + b"\0" for name, _ in sections)
    body, table = b"", bytes(64)
    for name, content in [*sections, (b"", names)]:
        offset = _HEADERS_SIZE + len(body)
        fields = (
            names.index(name + b"\0"),
            1 if name else 3,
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
