"""What the instructions tell of a stack, for a cubin that has no `.debug_frame`, as none has before sm_70.

R1 is the stack pointer. A frame takes a constant from it, and `alloca` takes a register and then aligns the
result. The encodings were read with nvdisasm from the output of ptxas 12.0 to 13.4, for sm_52 to sm_120.
"""

import re
from typing import NamedTuple

_FIRST_KNOWN, _FIRST_WITH_LONG_WORDS = 50, 70
_R1, _R1_FROM_R1 = re.compile(b"\1"), b"\1\1"
_FRAME_ALIGNMENT = 8
_CONSTANT_BITS = 32


class _Encoding(NamedTuple):
    size: int
    registers: int
    """The byte of the destination. That of the first source follows it."""
    opcode_shift: int
    constant_shift: int
    adds: tuple[int, ...]
    """The opcodes that add a constant."""
    aligns: int


_OPCODE = 0xFFF
_SHORT = _Encoding(8, 0, 52, 20, adds=(0x1C0,), aligns=0x040)
"""IADD32I and LOP32I. Every fourth word holds the scheduling of three others."""
_SHORT_GROUP = 4
_LONG = _Encoding(16, 2, 0, 32, adds=(0x810, 0x835, 0x836), aligns=0x812)
"""IADD3, IADD, VIADD and LOP3."""


def measure(architecture: int, data: bytes, start: int, end: int) -> tuple[int, bool]:
    """The sum of the frames that this code takes, and whether it calls `alloca`."""
    encoding = _LONG if architecture >= _FIRST_WITH_LONG_WORDS else _SHORT
    destinations = (
        data[start + encoding.registers : end : encoding.size] if architecture >= _FIRST_KNOWN else b""
    )
    taken, is_aligned, is_computed = 0, False, False
    for found in _R1.finditer(destinations):
        at = start + found.start() * encoding.size
        is_instruction = encoding is _LONG or found.start() % _SHORT_GROUP
        if is_instruction and data.startswith(_R1_FROM_R1, at + encoding.registers):
            word = int.from_bytes(data[at : at + encoding.size], "little")
            if (opcode := word >> encoding.opcode_shift & _OPCODE) in encoding.adds:
                size = -(word >> encoding.constant_shift) % (1 << _CONSTANT_BITS)
                taken += size * (size < 1 << _CONSTANT_BITS - 1 and not size % _FRAME_ALIGNMENT)
            else:
                is_aligned |= opcode == encoding.aligns
                is_computed |= opcode != encoding.aligns
    return taken, is_aligned and is_computed
