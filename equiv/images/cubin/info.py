"""`.nv.info` and `.nv.info.<function>`: what the driver is told about each kernel.

A record is `u8 format, u8 attribute, u16 value`. With format 4, `value` is the length of the data that
follows. The attribute names are those that `cuobjdump -elf` prints.
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from math import prod
from typing import Any, NamedTuple

from equiv.binary.layout import Layout
from equiv.binary.occurrences import iter_positions
from equiv.errors import ContentError
from equiv.images.launch_figures import describe_cluster, digest_attributes
from equiv.model import UNKNOWN_FIGURE

EIFMT_SVAL = 4

EIATTR_MAX_THREADS = 0x05
EIATTR_PARAM_CBANK = 0x0A
EIATTR_EXTERNS = 0x0F
EIATTR_REQNTID = 0x10
EIATTR_FRAME_SIZE = 0x11
EIATTR_MIN_STACK_SIZE = 0x12
EIATTR_KPARAM_INFO = 0x17
EIATTR_CBANK_PARAM_SIZE = 0x19
EIATTR_MAXREG_COUNT = 0x1B
EIATTR_MAX_STACK_SIZE = 0x23
EIATTR_REGCOUNT = 0x2F
EIATTR_CUDA_API_VERSION = 0x37
EIATTR_CTA_PER_CLUSTER = 0x3D
EIATTR_EXPLICIT_CLUSTER = 0x3E
EIATTR_MAX_CLUSTER_RANK = 0x3F
EIATTR_VRC_CTA_INIT_COUNT = 0x4A
EIATTR_NUM_BARRIERS = 0x4C
EIATTR_ANNOTATIONS = 0x55
EIATTR_BLOCKS_ARE_CLUSTERS = 0x5B

NAMES = {
    EIATTR_MAX_THREADS: "MAX_THREADS",
    EIATTR_PARAM_CBANK: "PARAM_CBANK",
    EIATTR_EXTERNS: "EXTERNS",
    EIATTR_REQNTID: "REQNTID",
    EIATTR_FRAME_SIZE: "FRAME_SIZE",
    EIATTR_MIN_STACK_SIZE: "MIN_STACK_SIZE",
    EIATTR_KPARAM_INFO: "KPARAM_INFO",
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
    EIATTR_CUDA_API_VERSION: "CUDA_API_VERSION",
    EIATTR_CTA_PER_CLUSTER: "CTA_PER_CLUSTER",
    EIATTR_EXPLICIT_CLUSTER: "EXPLICIT_CLUSTER",
    EIATTR_MAX_CLUSTER_RANK: "MAX_CLUSTER_RANK",
    EIATTR_VRC_CTA_INIT_COUNT: "VRC_CTA_INIT_COUNT",
    EIATTR_NUM_BARRIERS: "NUM_BARRIERS",
    0x50: "SPARSE_MMA_MASK",
    EIATTR_ANNOTATIONS: "ANNOTATIONS",
    EIATTR_BLOCKS_ARE_CLUSTERS: "BLOCKS_ARE_CLUSTERS",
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


class FunctionRecords(NamedTuple):
    """What one function's records state. They are figures, by their names in `Figures`."""

    launch_bound: int = 0
    register_cap: int = 0
    cluster: int = 0
    cluster_y: int = 1
    cluster_z: int = 1
    cluster_bound: int = 0
    barriers: int = 0
    parameters: int = 0
    tensor_memory: int = 0
    spill_instructions: int = UNKNOWN_FIGURE
    launch_attributes: int = 0


INDEX = struct.Struct("<I")
_ANNOTATION = struct.Struct("<I4x")
"""A kind, and the offset of an instruction."""
_SPILL_REFILL = (1,)
_FIRST_WITH_SPILL_MARKS = 128
"""CUDA 12.8, as `EIATTR_CUDA_API_VERSION` states it. The link keeps that of each function's compiler."""
_EXTENTS = struct.Struct("<3I")
RECORD_HEADER = Layout(RecordHeader, "B B H", "an .nv.info record")
FUNCTION_FIGURE = Layout(FunctionFigure, "x B 2x I I", "a symbol and a figure")
ABOUT_A_FUNCTION = bytes((EIATTR_REGCOUNT, EIATTR_MIN_STACK_SIZE, EIATTR_FRAME_SIZE, EIATTR_MAX_STACK_SIZE))
_FIGURE_SIZE = FUNCTION_FIGURE.size - RECORD_HEADER.size
_FUNCTION_FIGURES = re.compile(
    rb"(?:%c[%s]\x%02x\0.{%d})++" % (EIFMT_SVAL, re.escape(ABOUT_A_FUNCTION), _FIGURE_SIZE, _FIGURE_SIZE),
    re.DOTALL,
)

_PARAM_CBANK_HEADER = RECORD_HEADER.pack(RecordHeader(EIFMT_SVAL, EIATTR_PARAM_CBANK, 8))
"""The index of the symbol for the kernel's own `.nv.constant0` follows it."""
_EXTERNS_START = bytes((EIFMT_SVAL, EIATTR_EXTERNS))
_NUMBERS = {
    EIATTR_CBANK_PARAM_SIZE: "parameters",
    EIATTR_MAXREG_COUNT: "register_cap",
    EIATTR_MAX_CLUSTER_RANK: "cluster_bound",
    EIATTR_NUM_BARRIERS: "barriers",
    EIATTR_VRC_CTA_INIT_COUNT: "tensor_memory",
}
_WITH_EXTENTS = (EIATTR_MAX_THREADS, EIATTR_REQNTID, EIATTR_CTA_PER_CLUSTER)
_LAUNCH_ATTRIBUTES = (EIATTR_REQNTID, EIATTR_EXPLICIT_CLUSTER, EIATTR_BLOCKS_ARE_CLUSTERS)
_NO_REGISTER_CAP = 255
_SIZES = (12, 4, 8, 16, 52, *range(20, 52, 4), *range(56, 132, 4))
"""The commonest first."""
_LONGEST_FOUND, _MOST_SEARCHES = RECORD_HEADER.size + max(_SIZES), 8
_WITH_FIGURES = (*_NUMBERS, *_WITH_EXTENTS, *_LAUNCH_ATTRIBUTES, EIATTR_CUDA_API_VERSION, EIATTR_ANNOTATIONS)
_OF_THE_COMPILER = ("LANGUAGE", "SW_WAR", "NVSAL_SW_WAR")
_UNNAMED_OF_THE_COMPILER = (0x35, 0x5F)
"""cuobjdump has no name for these. Whether ptxas writes them depends on its version and the target."""
_OF_THE_CODE = (
    *("EXTERNS", "PARAM_CBANK", "SPARSE_MMA_MASK", "CRS_STACK_SIZE", "PREEXIT_USED"),
    *("EXIT_INSTR_OFFSETS", "COOP_GROUP_INSTR_OFFSETS", "INT_WARP_WIDE_INSTR_OFFSETS"),
    "COOP_GROUP_MASK_REGIDS",
)
_NO_TRAITS = bytes(_WITH_FIGURES + _UNNAMED_OF_THE_COMPILER) + bytes(
    attribute for attribute, name in NAMES.items() if name in _OF_THE_COMPILER + _OF_THE_CODE
)


def _compile_finder(*attributes: int) -> re.Pattern[bytes]:
    """Steps over other records ten times as fast as a loop. Its group is the next record with one of these
    attributes, or all that is left from a record of an unusual size."""
    wanted = re.escape(bytes(attributes))
    sized = b"(?:%s)" % b"|".join(rb"\x%02x\0.{%d}" % (size, size) for size in _SIZES)
    # Half of all records describe parameters, and they stand together.
    parameter = rb"\x%02x\x0c\0.{12}" % EIATTR_KPARAM_INFO
    with_data = rb"%s(?:%c%s)*+|[^%s]%s" % (parameter, EIFMT_SVAL, parameter, wanted, sized)
    others = rb"(?:%c(?:%s)|[^%c][^%s]..)*+" % (EIFMT_SVAL, with_data, EIFMT_SVAL, wanted)
    return re.compile(rb"%s([^%c]...|..%s|.*)" % (others, EIFMT_SVAL, sized), re.DOTALL)


_NEXT_FIGURE = _compile_finder(*_WITH_FIGURES)
_VALUE_OFFSET = RECORD_HEADER.locate("value").start


def iter_records(content: bytes) -> Iterator[tuple[int, int, int]]:
    """The attribute of each record, and where its data or its value starts and ends."""
    end = 0
    while end < len(content):
        attribute, start, end = _read_record(content, end)
        yield attribute, start, end


def split_module_records(content: bytes) -> tuple[bytes, list[tuple[int, bytes]]]:
    """A table of each `FunctionFigure`, and the attribute and the data or the value of each other record."""
    about_functions, others = [], []
    end = 0
    while end < len(content):
        if run := _FUNCTION_FIGURES.match(content, end):
            about_functions.append(run[0])
            end = run.end()
        else:
            attribute, start, end = _read_record(content, end)
            others.append((attribute, content[start:end]))
    return b"".join(about_functions), others


def read_function_records(contents: Iterable[bytes]) -> Iterator[FunctionRecords]:
    return map(_read_stated, map(_pick_records, contents))


def _pick_records(content: bytes) -> bytes:
    """Those that state figures. The search goes on after each long list of offsets, which stops it."""
    picked: list[bytes] = []
    start = 0
    for _ in range(_MOST_SEARCHES):
        found = _NEXT_FIGURE.findall(content, start)
        if len(found) < 2 or len(rest := found[-2]) <= _LONGEST_FOUND:
            return b"".join(picked + found)
        attribute, _, end = _read_record(rest, 0)
        picked += *found[:-2], rest[: end * (attribute in _WITH_FIGURES)]
        start = len(content) - len(rest) + end
    return b"".join(picked) + content[start:]


def _iter_found(content: bytes, finder: re.Pattern[bytes]) -> Iterator[tuple[int, int, int]]:
    """As `iter_records`, less most of the records that the finder does not look for."""
    end = 0
    while (found := finder.match(content, end)) and found.start(1) < len(content):
        attribute, start, end = _read_record(content, found.start(1))
        yield attribute, start, end


@lru_cache(maxsize=1 << 12)
def _read_stated(content: bytes) -> FunctionRecords:
    """Most kernels of a library state the same few figures."""
    stated: dict[str, Any] = {}
    spills = toolkit = 0
    attributes = []
    for attribute, start, end in iter_records(content):
        if attribute in _LAUNCH_ATTRIBUTES:
            attributes.append(bytes([attribute]) + content[start:end])
        if attribute in _NUMBERS:
            stated[_NUMBERS[attribute]] = int.from_bytes(content[start:end][: INDEX.size], "little")
        elif attribute in _WITH_EXTENTS and end - start == _EXTENTS.size:
            extents = _EXTENTS.unpack_from(content, start)
            is_cluster = attribute == EIATTR_CTA_PER_CLUSTER
            stated |= describe_cluster(extents) if is_cluster else {"launch_bound": prod(extents)}
        elif attribute == EIATTR_CUDA_API_VERSION:
            toolkit = int.from_bytes(content[start:end], "little")
        elif attribute == EIATTR_ANNOTATIONS and not (end - start) % _ANNOTATION.size:
            spills += list(_ANNOTATION.iter_unpack(content[start:end])).count(_SPILL_REFILL)
    if spills or toolkit >= _FIRST_WITH_SPILL_MARKS:
        stated["spill_instructions"] = spills
    if stated.get("register_cap") == _NO_REGISTER_CAP:
        del stated["register_cap"]
    return FunctionRecords(**stated, launch_attributes=digest_attributes(attributes))


def pick_traits(content: bytes) -> bytes:
    """The records of a function that its instructions, its figures and its compiler's version do not tell.

    Those of parameters are among them, and so is every record that is not known.
    """
    kept, end = [], 0
    while (found := _get_trait_finder().match(content, end)) and (end := found.end()) < len(content):
        kept.append(found[1])
        attribute, _, following = _read_record(content, end)
        if attribute not in _NO_TRAITS:
            kept.append(content[end:following])
        end = following
    return b"".join([*kept, found[1] if found else b""])


@cache
def _get_trait_finder() -> re.Pattern[bytes]:
    """Steps over records that are no traits, around a run of parameters, which is its group."""
    sized = b"|".join(rb"\x%02x\0.{%d}" % (size, size) for size in _SIZES)
    others = rb"(?:%c[%s](?:%s)|[^%c][%s]..)*+" % (
        *(EIFMT_SVAL, re.escape(_NO_TRAITS), sized),
        *(EIFMT_SVAL, re.escape(_NO_TRAITS)),
    )
    parameters = rb"(?:%c\x%02x\x0c\0.{12})*+" % (EIFMT_SVAL, EIATTR_KPARAM_INFO)
    return re.compile(rb"%s(%s)%s" % (others, parameters, others), re.DOTALL)


def clear_own_indices(joined: bytes) -> bytearray:
    """Zeroes the index in each `EIATTR_PARAM_CBANK` of many functions' records, without walking them."""
    # The zeros at the end give room to a record that is cut short.
    cleared = bytearray().join((joined, bytes(INDEX.size)))
    skipped, write = RECORD_HEADER.size, INDEX.pack_into
    for start in iter_positions(joined, _PARAM_CBANK_HEADER):
        write(cleared, start + skipped, 0)
    return cleared


def find_with_externs(joined: bytes, bounds: Sequence[int]) -> list[int]:
    """The positions of the functions whose records name other symbols. In most cubins there is none."""
    suspects = {bisect_right(bounds, start) - 1 for start in iter_positions(joined, _EXTERNS_START)}
    return [at for at in suspects if take_out_indices(joined[bounds[at] : bounds[at + 1]])[1]]


def take_out_indices(content: bytes) -> tuple[bytes, list[list[int]]]:
    """A function's records with zeros for the indices of symbols, and those of each `EIATTR_EXTERNS`."""
    cleared, externs = bytearray(content), []
    for attribute, start, end in _iter_found(content, _get_index_finder()):
        if attribute == EIATTR_PARAM_CBANK:
            stop = min(start + INDEX.size, end)
            cleared[start:stop] = bytes(stop - start)
        elif attribute == EIATTR_EXTERNS and not (end - start) % INDEX.size:
            externs.append([index for (index,) in INDEX.iter_unpack(content[start:end])])
            cleared[start:end] = bytes(end - start)
    return bytes(cleared), externs


@cache
def _get_index_finder() -> re.Pattern[bytes]:
    return _compile_finder(EIATTR_PARAM_CBANK, EIATTR_EXTERNS)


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
