"""The figures of a kernel or function in a cubin. One that is 0 is left out, unless a record states it."""

import struct
from collections.abc import Mapping
from math import prod

from equiv.binary import elf
from equiv.images.cubin import info
from equiv.images.cubin.outline import OLD_ABI_VERSION, get_architecture
from equiv.images.launch_figures import describe_cluster

_EXTENTS = struct.Struct("<3I")
_NUMBERS = {
    info.EIATTR_CBANK_PARAM_SIZE: "parameters",
    info.EIATTR_MAXREG_COUNT: "register cap",
    info.EIATTR_MAX_CLUSTER_RANK: "cluster bound",
    info.EIATTR_NUM_BARRIERS: "barriers",
}
_LONGEST_NUMBER = 4
_NO_REGISTER_CAP = 255
_UNKNOWN_STACK_SIZE = 0xFFFFFFFF
"""What nvlink records for a kernel that reaches recursion."""
_SHF_BARRIERS, _SHF_BARRIERS_SHIFT = 0x07F00000, 20
_RESERVED_SHARED = 1024
_FIRST_WITH_RESERVE_IN_SECTION = 90


def note_code(figures: dict[str, int], header: elf.Header, text: elf.Section, register_count: int) -> None:
    """Up to CUDA 10.0 only the section's header has the registers, and up to ELF ABI 7 the barriers."""
    figures["code"] = text.sh_size
    if register_count:
        figures["registers"] = register_count
    if header.ei_abiversion <= OLD_ABI_VERSION and text.sh_flags & _SHF_BARRIERS:
        figures["barriers"] = (text.sh_flags & _SHF_BARRIERS) >> _SHF_BARRIERS_SHIFT


def note_memory(figures: dict[str, int], header: elf.Header, space: str, size: int) -> None:
    """From sm_90, the link puts the driver's part of shared memory into the kernel's section."""
    figures[space] = figures.get(space, 0) + size
    is_linked = header.e_type != elf.ET_REL
    if (
        space == "shared"
        and size
        and is_linked
        and get_architecture(header) >= _FIRST_WITH_RESERVE_IN_SECTION
    ):
        figures["reserved shared"] = min(size, _RESERVED_SHARED)


def note_module_record(figures: dict[str, int], attribute: int, figure: int) -> None:
    """Only a linked kernel has a stack size that includes its callees. Elsewhere its own frame stands in."""
    if attribute == info.EIATTR_REGCOUNT:
        figures["registers"] = figure
    elif attribute == info.EIATTR_FRAME_SIZE:
        figures.setdefault("stack", figure)
    elif (attribute, figure) == (info.EIATTR_MIN_STACK_SIZE, _UNKNOWN_STACK_SIZE):
        figures["dynamic stack"] = 1
    elif attribute == info.EIATTR_MIN_STACK_SIZE:
        figures["stack"] = figure


def note_function_records(figures: dict[str, int], records: Mapping[int, bytes]) -> None:
    for attribute, data in records.items():
        if attribute in _NUMBERS:
            number = int.from_bytes(data[:_LONGEST_NUMBER], "little")
            if number and (attribute, number) != (info.EIATTR_MAXREG_COUNT, _NO_REGISTER_CAP):
                figures[_NUMBERS[attribute]] = number
        elif len(data) == _EXTENTS.size:
            extents = _EXTENTS.unpack(data)
            if attribute == info.EIATTR_CTA_PER_CLUSTER:
                figures |= describe_cluster(extents)
            else:
                figures["launch bound"] = prod(extents)
