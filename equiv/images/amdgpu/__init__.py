"""AMDGPU code objects: ELF with `e_machine` 224, as the LLVM AMDGPU usage guide describes them.

Measured on clang 18 to 22 and ROCm 5.3 to 7, gfx700 to gfx1250.

The cuid in one symbol's name changes the hash tables, the order of `.dynsym` and, when its length
changes, every address. So `references` finds all that holds an address, `whole_image` writes the form that
decides with sections and offsets in their place, and `kernel_parts` tells which kernel a change is in.
"""

import re

from equiv.binary import elf
from equiv.binary.span import Span, decode_name
from equiv.images.amdgpu import figures, keep_alive_order, kernel_parts, notes, path_map, whole_image
from equiv.images.amdgpu.alignments import list_alignments
from equiv.images.amdgpu.references import find_references
from equiv.images.amdgpu.structure import DESCRIPTOR_SUFFIX, STT_AMDGPU_HSA_KERNEL, CodeObject, get_version
from equiv.images.amdgpu.targets import get_header_target, get_target
from equiv.images.form_writer import FormWriter, KindReader, Numbering
from equiv.model import MODULE, Category, Clue, Kind, Outline, Table

_COMPILER = re.compile(rb"clang version (\d[\w.]*)")
_DYNAMIC_LDS_ARGUMENT = b"hidden_dynamic_lds_size"
_LDS_TABLE = b"llvm.amdgcn.lds.offset.table"
"""Indexed by an id that each kernel gets by the order of the names, cuids included."""


def read(data: bytes, writer: FormWriter) -> None:
    image = CodeObject(data, writer.numbering, writer.version)
    table = figures.read_figures(image)
    writer.add_figures(table.symbols, table.figures)
    references = find_references(image)
    writer.variable_alignments = list_alignments(image, references)
    lists = keep_alive_order.find_lists(image, references) if writer.version.sorts_keep_alive_lists else []
    if lists:
        references = keep_alive_order.sort(image, references, lists, writer)
    if writer.version.maps_paths:
        references = path_map.map_paths(image, references, writer)
    if writer.version.names_file_structure:
        _add_file_traits(image, writer)
    whole_image.add_parts(image, references, writer)
    kernel_parts.add_parts(image, references, writer)
    notes.add_parts(image, writer, sort_kernels=bool(lists))
    if any(symbol.name == _LDS_TABLE for symbol in image.definitions):
        writer.clues[Clue.KERNEL_IDS] += [
            symbol.raw_name
            for symbol in image.definitions
            if symbol.is_descriptor and symbol.name != symbol.raw_name
        ]


def get_table(data: bytes) -> Table:
    return figures.read_figures(CodeObject(data, Numbering(), KIND.newest_form))


def _add_file_traits(image: CodeObject, writer: FormWriter) -> None:
    """The layout part holds these too, but cannot say which of them changed."""
    header = image.elf.header
    writer.add(MODULE, Category.METADATA, "code object version", b"%d" % get_version(header))
    writer.add(MODULE, Category.METADATA, "processor and features (e_flags)", b"%#x" % header.e_flags)
    if any(section.sh_type == elf.SHT_SYMTAB for section in image.sections):
        writer.add(MODULE, Category.METADATA, "symbol table (.symtab)", b"")


def get_outline(data: bytes) -> Outline:
    image = elf.Elf(Span.of(data))
    table = next(image.iter_sections(elf.SHT_DYNSYM), None) or next(image.iter_sections(elf.SHT_SYMTAB), None)
    symbols, names = image.read_symbols(table) if table else ([], [])
    kernels = sorted(
        name.removesuffix(DESCRIPTOR_SUFFIX)
        for symbol, name in zip(symbols, names, strict=True)
        if name.endswith(DESCRIPTOR_SUFFIX) or symbol.type == STT_AMDGPU_HSA_KERNEL
    )
    sections = dict(zip(image.section_names, image.sections, strict=True))
    compiler = _COMPILER.search(image.read(sections[b".comment"])) if b".comment" in sections else None
    note_sections = [image.read(section) for section in image.iter_sections(elf.SHT_NOTE)]
    return Outline(
        tuple(map(decode_name, kernels)),
        f"clang {compiler[1].decode()}" if compiler else "",
        str(get_version(image.header)),
        # As the .dwo of -gsplit-dwarf is.
        empty=bool(sections) and not any(section.sh_flags & elf.SHF_ALLOC for section in image.sections),
        has_dynamic_lds_argument=any(_DYNAMIC_LDS_ARGUMENT in note for note in note_sections or [data]),
        processor=get_header_target(image.header),
    )


KIND = KindReader(
    Kind.AMDGPU,
    read,
    get_outline=get_outline,
    get_table=get_table,
    get_target=get_target,
    list_part=kernel_parts.list_part,
)
