"""Tells that two cubins differ only in the version stamp, as after a patch release, without their parts."""

from equiv.binary import elf
from equiv.images.cubin import stamp
from equiv.images.cubin.sections import Sections


def is_restamped(one: bytes, other: bytes) -> bool:
    if len(one) != len(other) or not other.startswith(one[: elf.HEADER.size]):
        return False
    cubin = Sections(one)
    ownership, header = cubin.ownership, cubin.elf.header
    stamps = [index for index in ownership.unowned if ownership.names[index] == stamp.SECTION_NAME]
    if len(stamps) != 1 or ownership.flags[index := stamps[0]] & (elf.SHF_ALLOC | elf.SHF_INFO_LINK):
        return False
    start, end, view = cubin.starts[index], cubin.ends[index], memoryview(one)
    if ownership.types[index] != elf.SHT_NOTE or not (
        other.startswith(view[:start]) and other.startswith(view[end:], end)
    ):
        return False
    occupied = [
        *zip(cubin.starts, cubin.ends, strict=True),
        (0, elf.HEADER.size),
        (header.e_shoff, header.e_shoff + len(cubin.elf.section_table)),
        (header.e_phoff, header.e_phoff + header.e_phnum * header.e_phentsize),
    ]
    # Bytes that also belong to another section or to a header are no part of the stamp.
    is_alone = sum(first < end and start < last and first < last for first, last in occupied) == 1
    return is_alone and stamp.list_architectures(one[start:end]) == stamp.list_architectures(other[start:end])
