"""AMDGPU code objects: ELF with `e_machine` 224, as the LLVM AMDGPU usage guide describes them.

Measured on clang 18 to 22 and ROCm 5.3 to 7, gfx700 to gfx1250.

The cuid in one symbol's name changes the hash tables, the order of `.dynsym` and, when its length
changes, every address. So `references` finds all that holds an address, `strict` writes the form that
decides with sections and offsets in their place, and `owners` tells which kernel a change is in.
"""

import re

from equiv.binary import elf
from equiv.binary.span import Span, decode_name
from equiv.images.amdgpu import notes, owners, strict
from equiv.images.amdgpu.references import find_references
from equiv.images.amdgpu.structure import DESCRIPTOR_SUFFIX, CodeObject, get_version
from equiv.images.amdgpu.targets import get_target
from equiv.images.ledger import Kind, Ledger
from equiv.model import Clue, Outline

_COMPILER = re.compile(rb"clang version (\d[\w.]*)")
_LDS_TABLE = b"llvm.amdgcn.lds.offset.table"
"""Indexed by an id that each kernel gets by the order of the names, cuids included."""


def read(data: bytes, ledger: Ledger) -> None:
    image = CodeObject(data, ledger.numbering)
    references = find_references(image)
    strict.add_parts(image, references, ledger)
    owners.add_parts(image, references, ledger)
    notes.add_parts(image, ledger)
    if any(symbol.name == _LDS_TABLE for symbol in image.definitions):
        ledger.clues[Clue.KERNEL_IDS] += [
            symbol.raw_name
            for symbol in image.definitions
            if symbol.is_descriptor and symbol.name != symbol.raw_name
        ]


def get_outline(data: bytes) -> Outline:
    image = elf.Elf(Span.of(data))
    table = next(image.iter_sections(elf.SHT_DYNSYM), None) or next(image.iter_sections(elf.SHT_SYMTAB), None)
    names = image.read_symbols(table)[1] if table else []
    kernels = sorted(
        name.removesuffix(DESCRIPTOR_SUFFIX) for name in names if name.endswith(DESCRIPTOR_SUFFIX)
    )
    sections = dict(zip(image.section_names, image.sections, strict=True))
    compiler = _COMPILER.search(image.read(sections[b".comment"])) if b".comment" in sections else None
    return Outline(
        tuple(map(decode_name, kernels)),
        f"clang {compiler[1].decode()}" if compiler else "",
        str(get_version(image.header)),
        # As the .dwo of -gsplit-dwarf is.
        empty=bool(sections) and not any(section.sh_flags & elf.SHF_ALLOC for section in image.sections),
    )


KIND = Kind(
    "amdgpu",
    forms={1: read},
    get_outline=get_outline,
    get_target=get_target,
    list_part=owners.list_part,
)
