"""What is read from every cubin. It touches neither most section headers nor most symbols."""

import re
from functools import lru_cache
from itertools import compress

from equiv.binary import elf
from equiv.binary.span import Span, decode_name, is_zero
from equiv.errors import ContentError
from equiv.images.cubin import stamp
from equiv.model import Outline

STO_CUDA_ENTRY = 0x10
_FATBIN_ALIGNMENT = 8
OLD_ABI_VERSION = 7
_EF_CUDA_OLD_ACCELERATORS = 0x800
_KEEP_ENTRY_BIT = bytes(byte & STO_CUDA_ENTRY for byte in range(256))


def measure(data: bytes) -> int:
    """To the end of the ELF. Its own last bytes can be zeros, so they cannot simply be stripped."""
    try:
        image = elf.Elf(Span.of(data))
        if image.is_32_bit:
            # The first snapshots hold the hash of such a cubin with its padding, which the reader ignores.
            return len(data)
        header = image.header
        table_ends = (
            header.e_phoff + header.e_phnum * elf.SEGMENT.size,
            header.e_shoff + header.e_shnum * elf.SECTION.size,
        )
        extent = len(data) if len(data) in table_ends else image.extent
    except ContentError:
        return len(data)
    return extent if 0 <= len(data) - extent < _FATBIN_ALIGNMENT and is_zero(data[extent:]) else len(data)


def get_outline(data: bytes) -> Outline:
    image = elf.Elf(Span.of(data))
    table = next(image.iter_sections(elf.SHT_SYMTAB), None)
    kernels = _get_kernels(image, table) if table else ()
    empty = not kernels and not (table and _defines_something(image, table))
    is_unlinked = image.header.e_type == elf.ET_REL
    if tool := _get_last_tool(image):
        abi = tool.version.rpartition(".")[0]
        return Outline(kernels, f"{tool.name} {tool.version}", abi, empty, is_unlinked=is_unlinked)
    # Before there were notes, `e_version` held the toolkit: 128 for 12.8.
    major, minor = divmod(image.header.e_version, 10)
    toolkit = f"{major}.{minor}" if major else ""
    return Outline(kernels, toolkit and f"CUDA {toolkit}", toolkit, empty, is_unlinked=is_unlinked)


def get_architecture(header: elf.Header) -> int:
    return header.e_flags & 0xFF if header.ei_abiversion <= OLD_ABI_VERSION else header.e_flags >> 8 & 0xFF


def get_target(data: bytes) -> str:
    image = elf.Elf(Span.of(data))
    target = f"sm_{get_architecture(image.header)}"
    if image.header.ei_abiversion <= OLD_ABI_VERSION:
        return f"{target}a" if image.header.e_flags & _EF_CUDA_OLD_ACCELERATORS else target
    tool = _get_last_tool(image)
    named = decode_name(tool.architecture) if tool else ""
    return named if re.fullmatch(f"{target}[a-z]", named) else target


def _get_kernels(image: elf.Elf, table: elf.Section) -> tuple[str, ...]:
    rows, layout = image.read(table), image.layouts.symbol
    is_entry = layout.get_byte_column(rows, "st_other").translate(_KEEP_ENTRY_BIT)
    name_offsets = compress(layout.get_word_column(rows, "st_name"), is_entry)
    sections = compress(layout.get_word_column(rows, "st_shndx"), is_entry)
    names = elf.get_strings(image.read(image.get_section(table.sh_link)), compress(name_offsets, sections))
    return _decode_names(b"\0".join(names)) if names else ()


@lru_cache(maxsize=256)
def _decode_names(joined: bytes) -> tuple[str, ...]:
    """A unit's cubins for all targets name the same kernels."""
    return tuple(decode_name(joined).split("\0"))


def _defines_something(image: elf.Elf, table: elf.Section) -> bool:
    symbols = image.layouts.symbol.unpack_table(image.read(table))
    return any(symbol.st_size and symbol.st_shndx for symbol in symbols)


@lru_cache(maxsize=64)
def _get_first_tool(notes: bytes) -> stamp.Tool:
    return next(stamp.iter_tools(notes))


def _get_last_tool(image: elf.Elf) -> stamp.Tool | None:
    """The tool that ran last writes the first note."""
    for section in image.iter_sections(elf.SHT_NOTE):
        if (
            section.sh_size
            and elf.NOTE_HEADER.read(image.span, section.sh_offset).n_type == stamp.NT_NV_TKINFO
        ):
            return _get_first_tool(image.read(section))
    return None
