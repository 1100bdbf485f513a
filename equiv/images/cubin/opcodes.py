"""Counts a function's instructions by kind, with no disassembler. From sm_70 an instruction is 128 bits:

    0 to 8  operation    9 to 11  form of the operands    73 to 75  size of a load

A library has a hundred million instructions, so each of the three bytes that matter is taken as a column.
The columns become masks, and their intersection has one byte for each instruction that is counted.
"""

from itertools import repeat
from typing import NamedTuple

from stringzilla import bytesum, translate
from xxhash import xxh3_128_intdigest

from equiv.images.cubin.sections import Sections
from equiv.model import UNKNOWN_FIGURE

CHECKED_ARCHITECTURES = frozenset({70, 75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121})
"""On these, the counts agree with the listing of nvdisasm."""

_INSTRUCTION_SIZE = 16
_LOW_BYTE, _HIGH_BYTE, _SIZE_BYTE = 0, 1, 9
_SIZE_SHIFT, _LOAD_SIZES = 1, (1, 1, 2, 2, 4, 8, 16, 16)
_IS_FP64, _IS_NOP, _IS_WIDE_LOAD, _LOAD_SIZE = 0x80, 0x40, 0x20, 0x1F
"""The mark of a load is the number of bytes that it loads."""
_MARKS = {0x118: _IS_NOP, 0x181: _LOAD_SIZE, 0x17E: _IS_WIDE_LOAD} | dict.fromkeys(
    range(0x28, 0x2C), _IS_FP64
)
"""NOP, LDG, the LDG of 256 bits, and DMUL, DADD, DSETP and DFMA."""
_BY_LOW_BYTE = bytes(_MARKS.get(byte) or _MARKS.get(0x100 | byte, 0) for byte in range(256))
_BY_HIGH_BYTE = bytes(0xFF ^ _IS_FP64 if byte & 1 else _IS_FP64 for byte in range(256))
_BY_SIZE_BYTE = bytes(0xFF ^ _LOAD_SIZE | _LOAD_SIZES[(byte >> _SIZE_SHIFT) % 8] for byte in range(256))
_LOADED = bytes(mark & ~(_IS_FP64 | _IS_NOP) for mark in range(256))
_SHARES = (
    bytes(mark != _IS_NOP for mark in range(256)),
    bytes(mark == _IS_FP64 for mark in range(256)),
    bytes(map(bool, _LOADED)),
    _LOADED,
)
"""For each of `Counts`, what an instruction adds to it, by its mark."""


class Counts(NamedTuple):
    """Figures, by their names in `Figures`."""

    instructions: int = UNKNOWN_FIGURE
    fp64_instructions: int = UNKNOWN_FIGURE
    global_loads: int = UNKNOWN_FIGURE
    loaded_bytes: int = UNKNOWN_FIGURE


_COUNTED: dict[int, Counts] = {}
"""By a digest of the code. A third of all code recurs, under another name or for a sibling target."""
_MOST_KEPT = 1 << 13


def count_all(cubin: Sections) -> list[Counts]:
    if len(_COUNTED) > _MOST_KEPT:
        _COUNTED.clear()
    view, found = memoryview(cubin.data), []
    for start, end in zip(*map(cubin.ownership.pick_texts, (cubin.starts, cubin.ends)), strict=True):
        digest = xxh3_128_intdigest(view[start:end])
        found.append(_COUNTED.get(digest) or _COUNTED.setdefault(digest, _count(cubin.data, start, end)))
    return found


def _count(data: bytes, start: int, end: int) -> Counts:
    low = data[start + _LOW_BYTE : end : _INSTRUCTION_SIZE]
    masks = (
        int.from_bytes(translate(low, _BY_LOW_BYTE))
        & int.from_bytes(translate(data[start + _HIGH_BYTE : end : _INSTRUCTION_SIZE], _BY_HIGH_BYTE))
        & int.from_bytes(translate(data[start + _SIZE_BYTE : end : _INSTRUCTION_SIZE], _BY_SIZE_BYTE))
    )
    marks = masks.to_bytes(len(low))
    return Counts._make(map(bytesum, map(translate, repeat(marks), _SHARES)))
