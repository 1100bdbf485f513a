"""The module's layout part: the structure of a cubin, in order, less what the rules remove.

Sections that `kernel_parts` copies as they are stay out. Those that it rewrites are here in full, so that no
slip in rewriting can hide a change.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from equiv.binary import elf
from equiv.binary.span import is_zero
from equiv.images import cuda_names
from equiv.images.cubin import stamp
from equiv.images.cubin.names import NUMBERED_PTX_SECTION
from equiv.images.cubin.section_types import (
    CALL_TABLE_TYPES,
    INFO_TYPES,
    RELOCATION_TYPES,
    SHT_CUDA_RESERVED_SHARED,
)
from equiv.images.cubin.structure import Cubin
from equiv.images.form_writer import FormWriter
from equiv.images.rules import COMPILER_STAMP, DEBUG_INFO, FILE_LAYOUT, Rule
from equiv.model import MODULE, Category

_REWRITTEN_TYPES = RELOCATION_TYPES | INFO_TYPES | CALL_TABLE_TYPES
_SEGMENT_PLACEMENT = ("p_offset", "p_filesz", "p_memsz")
_PF_W = 0x2


def add_parts(cubin: Cubin, writer: FormWriter) -> None:
    if writer.is_whole:
        _add_layout(cubin, writer)
        _add_stray_bytes(cubin, writer)
    else:
        # No rule changes these, so a section that came or went proves a difference without the parts.
        writer.add_layout(cubin.elf.layouts.section.get_byte_column(cubin.elf.section_table, "sh_type"))
    if writer.version.names_file_structure:
        _name_structure(cubin, writer)
    # A Mercury section may share its bytes with its twin.
    writer.debug_size += sum(map(len, {cubin.elf.get_section(index).file_range for index in cubin.debug}))
    for index in sorted(cubin.stamps):
        writer.remove(COMPILER_STAMP, cubin.contents[index])
        writer.add(MODULE, Category.METADATA, "architecture", stamp.list_architectures(cubin.contents[index]))


def _add_layout(cubin: Cubin, writer: FormWriter) -> None:
    header, layouts = cubin.elf.header, cubin.elf.layouts
    writer.add_layout(layouts.header.pack(header._replace(e_phoff=0, e_shoff=0)))
    writer.add_layout(_get_section_headers(cubin))
    writer.add_layout(b"\0".join(cubin.renamer.rename(cubin.raw_section_names)))
    writer.add_layout(_get_segments(cubin.elf))
    for table in cubin.string_tables.values():
        writer.add_layout(table)
    for index, symbol_table in cubin.symbol_tables.items():
        writer.add_layout(bytes(layouts.symbol.clear_columns(cubin.contents[index], "st_name")))
        writer.add_layout(b"\0".join(symbol_table.names))
    writer.add_layout(
        b"".join(
            cubin.contents[index]
            for index, sh_type in enumerate(cubin.ownership.types)
            if sh_type in _REWRITTEN_TYPES and index not in cubin.debug
        )
    )
    for index in sorted(cubin.debug):
        writer.remove(DEBUG_INFO, cubin.raw_section_names[index] + cubin.contents[index])
    writer.remove(FILE_LAYOUT, cubin.elf.section_table)
    writer.declare_each(_iter_declared(cubin))


def _name_structure(cubin: Cubin, writer: FormWriter) -> None:
    """The layout part holds all this too, but a report could not tell from it what happened."""
    header = cubin.elf.header
    debug_names = [
        cubin.raw_section_names[index]
        for index in cubin.debug
        if cubin.ownership.types[index] not in RELOCATION_TYPES
    ]
    facts = {
        "cubin ABI version": b"%d" % header.ei_abiversion,
        "ELF class (32 or 64 bits)": header.ei_magic,
        "toolkit version and flags in the ELF header": b"%d %#x" % (header.e_version, header.e_flags),
        "whether it is linked": b"%d" % header.e_type,
        "whether the symbol table is stripped": b"%d" % len(cubin.symbol_tables),
        "which debug sections are there or stripped": b" ".join(
            sorted(set(cubin.renamer.rename(debug_names)))
        ),
    }
    for name, content in facts.items():
        writer.add(MODULE, Category.METADATA, name, content)


def _add_stray_bytes(cubin: Cubin, writer: FormWriter) -> None:
    """On sm_110, reserved shared memory has bytes, in a type of section that otherwise has none.

    They are placed by that section, since their offset in the file moves with the debug information.
    """
    reserved = max((each.sh_offset for each in cubin.elf.iter_sections(SHT_CUDA_RESERVED_SHARED)), default=-1)
    for offset, stray in cubin.elf.iter_stray_bytes():
        padding = reserved - offset
        if 0 <= padding < len(stray) and is_zero(stray[:padding]):
            content = stray[padding:]
            if writer.version.drops_size_of_names:
                content = _drop_size_of_names(content, reserved, writer)
            writer.add(MODULE, Category.DATA, "reserved shared memory", content.rstrip(b"\0"))
        else:
            writer.add(MODULE, Category.DATA, "bytes outside all sections", b"%d: %s" % (offset, stray))


def _drop_size_of_names(content: bytes, offset: int, writer: FormWriter) -> bytes:
    """ptxas fills these bytes with the start of a section header table: the null header, then that of the
    section names. Their size follows the number in `.nv_debug_ptx_txt.N`."""
    layout = elf.SECTION
    if len(content) < 2 * layout.size or not is_zero(content[: layout.size]):
        return content
    names = layout.unpack(content, layout.size)
    if (names.sh_type, names.sh_offset) != (elf.SHT_STRTAB, elf.HEADER.size):
        return content
    writer.declare(FILE_LAYOUT, [layout.locate("sh_size", offset + layout.size)])
    return content[: layout.size] + layout.pack(names._replace(sh_size=0)) + content[2 * layout.size :]


def _iter_resized(cubin: Cubin) -> Iterator[tuple[Rule, int]]:
    """The sections whose size follows from what a rule removes."""
    yield from ((DEBUG_INFO, index) for index in cubin.debug)
    yield from ((COMPILER_STAMP, index) for index in cubin.stamps)
    yield from ((FILE_LAYOUT, index) for index in cubin.string_tables)
    yield from ((FILE_LAYOUT, index) for index in cubin.repacked)


def _get_section_headers(cubin: Cubin) -> bytes:
    layout = cubin.elf.layouts.section
    headers = layout.clear_columns(cubin.elf.section_table, "sh_name", "sh_offset")
    for _, index in _iter_resized(cubin):
        size = layout.locate("sh_size", index * layout.size)
        headers[size.start : size.stop] = bytes(len(size))
    return bytes(headers)


def _get_segments(image: elf.Elf) -> bytes:
    """A segment's bounds move with alignment padding, so they are given as the sections between them."""
    starts = [start for start, _ in image.occupied]
    ends = sorted(end for _, end in image.occupied)
    rows = []
    for segment in image.segments:
        first = bisect_left(starts, segment.p_offset) if segment.p_filesz else 0
        last = bisect_right(ends, segment.p_offset + segment.p_filesz) if segment.p_filesz else 0
        # Only a writable segment ends in variables that have no bytes, each after padding of its own.
        unstored = 0 if segment.p_flags & _PF_W else (segment.p_memsz - segment.p_filesz) % (1 << 64)
        rows.append(elf.SEGMENT.pack(segment._replace(p_offset=first, p_filesz=last, p_memsz=unstored)))
    return b"".join(rows)


def _iter_declared(cubin: Cubin) -> Iterator[tuple[Rule, range]]:
    image, sections, layouts = cubin.elf, cubin.sections, cubin.elf.layouts
    yield from ((FILE_LAYOUT, layouts.header.locate(field)) for field in ("e_phoff", "e_shoff"))
    for index in range(len(sections)):
        yield from (
            (FILE_LAYOUT, image.locate_section_header(index, name)) for name in ("sh_name", "sh_offset")
        )
    for index, segment in enumerate(image.segments):
        start = image.header.e_phoff + index * layouts.segment.size
        if segment.p_flags & _PF_W:
            yield from ((FILE_LAYOUT, layouts.segment.locate(field, start)) for field in _SEGMENT_PLACEMENT)
    for index in cubin.symbol_tables:
        for start in sections[index].file_range[:: layouts.symbol.size]:
            yield FILE_LAYOUT, layouts.symbol.locate("st_name", start)
    for rule, index in _iter_resized(cubin):
        yield rule, image.locate_section_header(index, "sh_size")
        if rule is not FILE_LAYOUT:
            yield rule, sections[index].file_range
    for index in cubin.string_tables:
        start = sections[index].sh_offset
        yield from cuda_names.iter_id_ranges(cubin.contents[index], start)
        for numbered in NUMBERED_PTX_SECTION.finditer(cubin.contents[index]):
            yield DEBUG_INFO, range(start + numbered.start(2), start + numbered.end(2))
