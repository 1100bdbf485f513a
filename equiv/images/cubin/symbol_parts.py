"""What a name stands for, where no instruction and no value tells it."""

from collections.abc import Container

from equiv.binary import elf
from equiv.images.cubin.structure import Cubin, SymbolTable
from equiv.images.form_writer import NAME_BEFORE_ADDEND, FormWriter
from equiv.model import MODULE, Category

CONSTANT_BANK = b".nv.constant3"
TEXT = b".text."


def add_parts(cubin: Cubin, table: SymbolTable, functions: Container[bytes], writer: FormWriter) -> None:
    """`functions` are the names of those that have a section of their own."""
    constants, aliases = [], []
    for symbol, name in zip(table.symbols, table.names, strict=True):
        if name not in functions and symbol.st_shndx < len(cubin.section_names):
            section = cubin.section_names[symbol.st_shndx]
            if section == CONSTANT_BANK and symbol.st_size:
                constants.append((symbol.st_value, name))
            elif section.startswith(TEXT) and symbol.type == elf.STT_FUNC and not symbol.st_value:
                aliases.append(b"alias %s+0\nof %s+0" % (name, section.removeprefix(TEXT)))
    # The host fills a `__constant__` variable by its name, and linked code reads it by its offset.
    if len(constants) > 1 and cubin.elf.header.e_type != elf.ET_REL:
        _add_lines("order of __constant__ variables", [b"%#x %s+0" % it for it in sorted(constants)], writer)
    if aliases:
        _add_lines("aliases", sorted(aliases), writer)


def _add_lines(name: str, lines: list[bytes], writer: FormWriter) -> None:
    writer.add_with_names(MODULE, Category.DATA, name, b"\n".join(lines), NAME_BEFORE_ADDEND)
