"""`.nv.info` and `.nv.info.<function>`: what the driver is told about each kernel.

A record is `u8 format, u8 attribute, u16 value`. With format 4, `value` is the length of the data that
follows. The attribute names are those that `cuobjdump -elf` prints.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from equiv.binary.layout import Layout
from equiv.errors import ContentError

EIFMT_SVAL = 4

EIATTR_MAX_THREADS = 0x05
EIATTR_PARAM_CBANK = 0x0A
EIATTR_EXTERNS = 0x0F
EIATTR_REQNTID = 0x10
EIATTR_FRAME_SIZE = 0x11
EIATTR_MIN_STACK_SIZE = 0x12
EIATTR_CBANK_PARAM_SIZE = 0x19
EIATTR_MAXREG_COUNT = 0x1B
EIATTR_MAX_STACK_SIZE = 0x23
EIATTR_REGCOUNT = 0x2F
EIATTR_CTA_PER_CLUSTER = 0x3D
EIATTR_MAX_CLUSTER_RANK = 0x3F
EIATTR_NUM_BARRIERS = 0x4C

NAMES = {
    EIATTR_MAX_THREADS: "MAX_THREADS",
    EIATTR_PARAM_CBANK: "PARAM_CBANK",
    EIATTR_EXTERNS: "EXTERNS",
    EIATTR_REQNTID: "REQNTID",
    EIATTR_FRAME_SIZE: "FRAME_SIZE",
    EIATTR_MIN_STACK_SIZE: "MIN_STACK_SIZE",
    0x17: "KPARAM_INFO",
    EIATTR_CBANK_PARAM_SIZE: "CBANK_PARAM_SIZE",
    EIATTR_MAXREG_COUNT: "MAXREG_COUNT",
    0x1C: "EXIT_INSTR_OFFSETS",
    0x1E: "CRS_STACK_SIZE",
    EIATTR_MAX_STACK_SIZE: "MAX_STACK_SIZE",
    0x28: "COOP_GROUP_INSTR_OFFSETS",
    0x29: "COOP_GROUP_MASK_REGIDS",
    EIATTR_REGCOUNT: "REGCOUNT",
    0x31: "INT_WARP_WIDE_INSTR_OFFSETS",
    0x36: "SW_WAR",
    0x37: "CUDA_API_VERSION",
    EIATTR_CTA_PER_CLUSTER: "CTA_PER_CLUSTER",
    EIATTR_MAX_CLUSTER_RANK: "MAX_CLUSTER_RANK",
    0x4A: "VRC_CTA_INIT_COUNT",
    EIATTR_NUM_BARRIERS: "NUM_BARRIERS",
    0x50: "SPARSE_MMA_MASK",
    0x55: "ANNOTATIONS",
    0x66: "LANGUAGE",
    0x6B: "NVSAL_SW_WAR",
    0x6D: "PREEXIT_USED",
}
"""Those of the register count and the stack sizes are in the names of parts, and so are hashed."""


class RecordHeader(NamedTuple):
    format: int
    attribute: int
    value: int


class FunctionFigure(NamedTuple):
    """The data of the records in `.nv.info` that are about one function."""

    symbol_index: int
    figure: int


RECORD_HEADER = Layout(RecordHeader, "B B H", "an .nv.info record")
FUNCTION_FIGURE = Layout(FunctionFigure, "I I", "a symbol and a figure")

_WITH_SYMBOLS = bytes((EIATTR_PARAM_CBANK, EIATTR_EXTERNS))
_WITH_FIGURES = bytes(
    (
        *(EIATTR_MAX_THREADS, EIATTR_REQNTID, EIATTR_MAXREG_COUNT, EIATTR_CBANK_PARAM_SIZE),
        *(EIATTR_CTA_PER_CLUSTER, EIATTR_MAX_CLUSTER_RANK, EIATTR_NUM_BARRIERS),
    )
)
# Records with no data, and those with the usual few words: a pattern steps over them ten times as fast.
_PLAIN_RECORDS = re.compile(
    rb"(?:[^%c][^%s]..|%c[^%s](?:%s))*+"
    % (
        *(EIFMT_SVAL, re.escape(_WITH_FIGURES)),
        *(EIFMT_SVAL, re.escape(_WITH_SYMBOLS + _WITH_FIGURES)),
        b"|".join(rb"\x%02x\0.{%d}" % (size, size) for size in (12, 4, 8, 16)),
    ),
    re.DOTALL,
)
_VALUE_OFFSET = RECORD_HEADER.locate("value").start


def iter_records(content: bytes) -> Iterator[tuple[int, int, int]]:
    """The attribute of each record, and where its data or its value starts and ends."""
    unpack, header_size = RECORD_HEADER.unpack_row, RECORD_HEADER.size
    offset, last_header = 0, len(content) - header_size
    while offset <= last_header:
        format_code, attribute, value = unpack(content, offset)
        start = offset + (header_size if format_code == EIFMT_SVAL else _VALUE_OFFSET)
        offset += header_size + value if format_code == EIFMT_SVAL else header_size
        yield attribute, start, offset
    if offset != len(content):
        raise ContentError("expected whole records in an .nv.info section")


def split_function_records(content: bytes) -> tuple[list[tuple[int, int, int]], dict[int, bytes]]:
    """Of one function's records: those that hold the index of a symbol, as `iter_records` gives them, and
    the data or the value of those that hold a figure."""
    with_symbols: list[tuple[int, int, int]] = []
    with_figures: dict[int, bytes] = {}
    offset = 0
    while True:
        skipped = _PLAIN_RECORDS.match(content, offset)
        offset = skipped.end() if skipped else offset
        if offset == len(content):
            return with_symbols, with_figures
        if offset + RECORD_HEADER.size > len(content):
            raise ContentError("expected whole records in an .nv.info section")
        format_code, attribute, value = RECORD_HEADER.unpack_row(content, offset)
        start = offset + (RECORD_HEADER.size if format_code == EIFMT_SVAL else _VALUE_OFFSET)
        offset += RECORD_HEADER.size + (value if format_code == EIFMT_SVAL else 0)
        if offset > len(content):
            raise ContentError("expected whole records in an .nv.info section")
        if attribute in _WITH_SYMBOLS:
            with_symbols.append((attribute, start, offset))
        elif attribute in _WITH_FIGURES:
            with_figures[attribute] = content[start:offset]


def list_records(content: bytes) -> list[str]:
    lines = []
    for attribute, start, end in iter_records(content):
        words = (int.from_bytes(content[at : min(at + 4, end)], "little") for at in range(start, end, 4))
        lines.append(f"{NAMES.get(attribute, f'attribute {attribute:#x}')}: {' '.join(map(str, words))}")
    return lines
