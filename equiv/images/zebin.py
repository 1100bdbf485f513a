"""Intel's ahead-of-time images, all ELF. Checked on ocloc 22.43 and icpx 2025.3.

    zebin          e_machine 205: `.text.<kernel>`, `.data.*`, `.ze_info` (YAML), often `.spv`
    intel-ir       e_type 0xff02: the SPIR-V alone, as the member `generic_ir` of an archive
    patch-token    e_type 0xff04, e_machine 0: the format before zebin, which is not taken apart
    cpu-aot        e_type 0xff04, e_machine 62: kernels for the OpenCL CPU device, not taken apart either

The layout part holds the headers and every section that no rule and no nested image takes.
"""

import re
from collections.abc import Iterator

from equiv.binary import elf, magics
from equiv.binary.span import Span, decode_name, encode_name
from equiv.images import spirv, sycl_names, ze_info
from equiv.images.form_writer import FormWriter, KindReader, Nested
from equiv.images.hashed_text import spell
from equiv.images.opaque import read_whole
from equiv.images.rules import DEBUG_INFO, FILE_LAYOUT
from equiv.images.zebin_device import get_device
from equiv.model import (
    INTEL_MACHINE_CODE,
    INTEL_SPIRV,
    MODULE,
    Category,
    Figures,
    Kind,
    Outline,
    Owner,
    Role,
    Table,
    pack_figures,
)

_SHT_SPIRV, _SHT_ZEINFO = 0xFF000009, 0xFF000011
_TEXT_PREFIX = b".text."
_DEBUG_PREFIXES = (b".debug_", b".rel.debug_", b".rela.debug_")
# Holds the functions that are called through pointers, and is never launched.
_FUNCTION_POOL = b"Intel_Symbol_Table_Void_Program"
_ARGUMENT_NAMES = b"kernels_misc_info"
"""The list that spells the names and types of arguments, for a host that asks for them."""

# Form 1 hashed the headers as this text, so it stays whatever the records and their fields are called.
_HEADER_TEXT = (
    b"Header(ei_magic=%a, ei_version=%d, ei_osabi=%d, ei_abiversion=%d, ei_pad=%a, e_type=%d, e_machine=%d, "
    b"e_version=%d, e_entry=%d, e_phoff=%d, e_shoff=%d, e_flags=%d, e_ehsize=%d, e_phentsize=%d, e_phnum=%d, "
    b"e_shentsize=%d, e_shnum=%d, e_shstrndx=%d)"
)
_SEGMENT_TEXT = (
    b"Segment(p_type=%d, p_flags=%d, p_offset=%d, p_vaddr=%d, p_paddr=%d, p_filesz=%d, p_memsz=%d, "
    b"p_align=%d)"
)

_HOST_NAME = re.compile(rb"(?m)^ +(?:- )?host_name: +['\"]?(?P<name>[^\n'\"]+)")


def read(data: bytes, writer: FormWriter) -> None:
    image = elf.Elf(Span.of(data))
    image.require_little_overlap()
    table = _read_figures(image)
    writer.add_figures(table.symbols, table.figures)
    kernels = set(map(encode_name, table.list_kernels()))
    segments = b", ".join(_SEGMENT_TEXT % segment for segment in image.segments)
    writer.add_layout(b"(%s, [%s])" % (_HEADER_TEXT % image.header._replace(e_shoff=0), segments))
    writer.declare(FILE_LAYOUT, [elf.HEADER.locate("e_shoff")])
    writer.remove(FILE_LAYOUT, spell(image.occupied).encode())
    owners: dict[int, Owner] = {}
    for index, (section, name) in enumerate(zip(image.sections, image.section_names, strict=True)):
        content = image.read(section)
        writer.declare(FILE_LAYOUT, [image.locate_section_header(index, "sh_offset")])
        stored_size = len(content)
        is_loaded = section.sh_flags & elf.SHF_ALLOC
        if name.startswith(_DEBUG_PREFIXES) and not is_loaded:
            writer.remove(DEBUG_INFO, content)
            writer.debug_size += stored_size
            stored = range(section.sh_offset, section.sh_offset + stored_size)
            writer.declare(DEBUG_INFO, [stored, image.locate_section_header(index, "sh_size")])
            content = b""
        elif section.sh_type == _SHT_SPIRV and not is_loaded:
            writer.nested.append(Nested(decode_name(name), section.sh_offset, content))
            content = b""
        elif section.sh_type == _SHT_ZEINFO:
            content = _rename_host_names(content, section.sh_offset, writer)
            _add_kernel_info(content, kernels, writer)
        elif name.startswith(_TEXT_PREFIX):
            owner = owners[index] = _get_owner(name.removeprefix(_TEXT_PREFIX), kernels, writer)
            writer.add(owner, Category.CODE, ".text", content)
            writer.sizes[owner] += len(content)
            content = b""
        elif is_loaded:
            writer.add(MODULE, Category.DATA, decode_name(name), content)
        elif name == b".misc.buildOptions":
            writer.add(MODULE, Category.METADATA, decode_name(name), content)
        # Only a section with no bytes in the file has a size that its content does not tell.
        writer.add_layout(
            elf.SECTION.pack(section._replace(sh_offset=0, sh_size=section.sh_size - stored_size))
        )
        writer.add_layout(content)
    # Segments name their bytes by offset.
    if image.segments:
        writer.add_layout(spell([section.sh_offset for section in image.sections]).encode())
    for _, stray in image.iter_stray_bytes():
        writer.add(MODULE, Category.METADATA, "stray bytes", stray)
    _add_symbols(image, owners, writer)


def _get_owner(name: bytes, kernels: set[bytes], writer: FormWriter) -> Owner:
    return writer.get_owner(Role.KERNEL if name in kernels else Role.FUNCTION, name, name)


def _rename_host_names(info: bytes, offset: int, writer: FormWriter) -> bytes:
    def rename(match: re.Match[bytes]) -> bytes:
        writer.declare_each(sycl_names.iter_id_ranges(match["name"], offset + match.start("name")))
        return match[0].removesuffix(match["name"]) + sycl_names.rename(match["name"], writer.numbering)

    return _HOST_NAME.sub(rename, info) if b"host_name:" in info else info


def _iter_kernels(image: elf.Elf) -> Iterator[bytes]:
    for section in image.iter_sections(_SHT_ZEINFO):
        for _, name, _ in ze_info.iter_entries(image.read(section), ze_info.KERNELS):
            if name != _FUNCTION_POOL:
                yield name


def _add_kernel_info(info: bytes, kernels: set[bytes], writer: FormWriter) -> None:
    for key, name, body in ze_info.iter_entries(info):
        owner = _get_owner(name, kernels, writer)
        writer.add(owner, Category.METADATA, f".ze_info {decode_name(key)}", body)
        if key != _ARGUMENT_NAMES:
            writer.traits[owner].append(key + body)


def _add_symbols(image: elf.Elf, owners: dict[int, Owner], writer: FormWriter) -> None:
    """Each variable's bytes, and the relocations of each kernel by name."""
    table = next(image.iter_sections(elf.SHT_SYMTAB), None)
    if table is None:
        return
    symbols, names = image.read_symbols(table)
    unclaimed = image.span.size
    for symbol, name in zip(symbols, names, strict=True):
        if symbol.type == elf.STT_OBJECT and 0 < symbol.st_shndx < len(image.sections):
            section = image.sections[symbol.st_shndx]
            if section.sh_flags & elf.SHF_ALLOC:
                owner = writer.get_owner(Role.VARIABLE, name, name)
                size = min(symbol.st_size, section.sh_size - symbol.st_value, unclaimed)
                has_bytes = section.sh_type not in image.contentless
                content = image.span.peek(section.sh_offset + symbol.st_value, size) if has_bytes else b""
                unclaimed -= len(content)
                writer.add(owner, Category.DATA, f"{symbol.st_size} bytes", content)
                writer.sizes[owner] += len(content)
    for section in image.sections:
        if section.sh_type in (elf.SHT_REL, elf.SHT_RELA) and section.sh_info in owners:
            rows = image.iter_relocations(section.sh_type, image.read(section))
            lines = [
                b"%#x %d %.200s %s\n"
                % (r_offset, r_type, names[r_sym] if r_sym < len(names) else b"?", spell(addend).encode())
                for r_offset, r_type, r_sym, *addend in rows
            ]
            writer.add(owners[section.sh_info], Category.CODE, "relocations", b"".join(lines))


def get_table(data: bytes) -> Table:
    image = elf.Elf(Span.of(data))
    image.require_little_overlap()
    return _read_figures(image)


def _read_figures(image: elf.Elf) -> Table:
    figures = {
        name: ze_info.get_figures(body)
        for section in image.iter_sections(_SHT_ZEINFO)
        for _, name, body in ze_info.iter_entries(image.read(section), ze_info.KERNELS)
    }
    kernels = figures.keys() - {_FUNCTION_POOL}
    for section, name in zip(image.sections, image.section_names, strict=True):
        if name.startswith(_TEXT_PREFIX):
            figures.setdefault(name.removeprefix(_TEXT_PREFIX), {})["code"] = section.sh_size
    roles = [Role.KERNEL if name in kernels else Role.FUNCTION for name in figures]
    packed = [pack_figures(Figures(**each)) for each in figures.values()]
    return Table.of_names(roles, list(map(decode_name, figures)), packed)


def get_outline(data: bytes) -> Outline:
    image = elf.Elf(Span.of(data))
    image.require_little_overlap()
    devices = ((device, len(data)),) if (device := get_device(image)) else ()
    kernels = tuple(map(decode_name, _iter_kernels(image)))
    return Outline(kernels, devices=devices, has_spirv=bool(image.find_sections(_SHT_SPIRV)))


def get_source_outline(data: bytes) -> Outline:
    """The kernels of the SPIR-V that the image was made from."""
    image = elf.Elf(Span.of(data))
    source = next(map(image.read, image.iter_sections(_SHT_SPIRV)), b"")
    has_spirv = source.startswith(magics.SPIRV)
    return Outline(spirv.get_outline(source).kernels if has_spirv else (), has_spirv=has_spirv)


KIND = KindReader(
    Kind.ZEBIN,
    read,
    get_outline=get_outline,
    get_target=lambda data: INTEL_MACHINE_CODE,
    get_table=get_table,
)
INTEL_IR = KindReader(
    Kind.INTEL_IR,
    read,
    get_outline=get_source_outline,
    get_target=lambda data: INTEL_SPIRV,
)
PATCH_TOKEN = KindReader(
    Kind.PATCH_TOKEN,
    read_whole,
    get_outline=get_source_outline,
    get_target=lambda data: INTEL_MACHINE_CODE,
)
CPU_AOT = KindReader(
    Kind.CPU_AOT,
    read_whole,
    get_target=lambda data: "spir64_x86_64",
)
