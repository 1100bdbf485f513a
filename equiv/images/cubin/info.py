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
    """A whole record of `.nv.info` that is about one function."""

    attribute: int
    symbol_index: int
    figure: int


RECORD_HEADER = Layout(RecordHeader, "B B H", "an .nv.info record")
FUNCTION_FIGURE = Layout(FunctionFigure, "x B 2x I I", "a symbol and a figure")
ABOUT_A_FUNCTION = bytes((EIATTR_REGCOUNT, EIATTR_MIN_STACK_SIZE, EIATTR_FRAME_SIZE, EIATTR_MAX_STACK_SIZE))
_FIGURE_SIZE = FUNCTION_FIGURE.size - RECORD_HEADER.size
_FUNCTION_FIGURES = re.compile(
    rb"(?:%c[%s]\x%02x\0.{%d})++" % (EIFMT_SVAL, re.escape(ABOUT_A_FUNCTION), _FIGURE_SIZE, _FIGURE_SIZE),
    re.DOTALL,
)

_WITH_SYMBOLS = bytes((EIATTR_PARAM_CBANK, EIATTR_EXTERNS))
_WITH_FIGURES = bytes(
    (
        *(EIATTR_MAX_THREADS, EIATTR_REQNTID, EIATTR_MAXREG_COUNT, EIATTR_CBANK_PARAM_SIZE),
        *(EIATTR_CTA_PER_CLUSTER, EIATTR_MAX_CLUSTER_RANK, EIATTR_NUM_BARRIERS),
    )
)
_SIZES = (12, 4, 8, 16, 52, *range(20, 52, 4))
"""The commonest first."""
# A pattern steps over records ten times as fast as a loop.
_PLAIN_RECORDS = re.compile(
    rb"(?:%c[^%s](?:%s)|[^%c][^%s]..)*+"
    % (
        *(EIFMT_SVAL, re.escape(_WITH_SYMBOLS + _WITH_FIGURES)),
        b"|".join(rb"\x%02x\0.{%d}" % (size, size) for size in _SIZES),
        *(EIFMT_SVAL, re.escape(_WITH_FIGURES)),
    ),
    re.DOTALL,
)
_VALUE_OFFSET = RECORD_HEADER.locate("value").start


def iter_records(content: bytes) -> Iterator[tuple[int, int, int]]:
    """The attribute of each record, and where its data or its value starts and ends."""
    end = 0
    while end < len(content):
        attribute, start, end = _read_record(content, end)
        yield attribute, start, end


def split_module_records(content: bytes) -> tuple[list[tuple[int, ...]], list[tuple[int, bytes]]]:
    """Each `FunctionFigure`, and the attribute and the data or the value of each other record."""
    about_functions: list[tuple[int, ...]] = []
    others = []
    end = 0
    while end < len(content):
        if run := _FUNCTION_FIGURES.match(content, end):
            about_functions += FUNCTION_FIGURE.iter_rows(run[0])
            end = run.end()
        else:
            attribute, start, end = _read_record(content, end)
            others.append((attribute, content[start:end]))
    return about_functions, others


def split_function_records(content: bytes) -> tuple[list[tuple[int, int, int]], dict[int, bytes]]:
    """Of one function's records: those that hold the index of a symbol, as `iter_records` gives them, and
    the data or the value of those that hold a figure."""
    with_symbols: list[tuple[int, int, int]] = []
    with_figures: dict[int, bytes] = {}
    end, size = 0, len(content)
    while (skipped := _PLAIN_RECORDS.match(content, end)) and (end := skipped.end()) < size:
        attribute, start, end = record = _read_record(content, end)
        if attribute in _WITH_SYMBOLS:
            with_symbols.append(record)
        elif attribute in _WITH_FIGURES:
            with_figures[attribute] = content[start:end]
    return with_symbols, with_figures


def _read_record(content: bytes, offset: int) -> tuple[int, int, int]:
    start = offset + RECORD_HEADER.size
    if start <= len(content):
        format_code, attribute, value = RECORD_HEADER.unpack_row(content, offset)
        if format_code != EIFMT_SVAL:
            return attribute, offset + _VALUE_OFFSET, start
        if start + value <= len(content):
            return attribute, start, start + value
    raise ContentError("expected whole records in an .nv.info section")


def list_records(content: bytes) -> list[str]:
    lines = []
    for attribute, start, end in iter_records(content):
        words = (int.from_bytes(content[at : min(at + 4, end)], "little") for at in range(start, end, 4))
        lines.append(f"{NAMES.get(attribute, f'attribute {attribute:#x}')}: {' '.join(map(str, words))}")
    return lines
