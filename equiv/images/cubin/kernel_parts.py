"""Adds each section as a part of its kernel, function or the module, with names where it has indices.

Adding one kernel renumbers the sections and symbols of all the others. With names, only that one differs.
"""

import re
import struct
from functools import cache, lru_cache

from equiv.binary import elf
from equiv.binary.span import decode_name
from equiv.images.cubin import address_bank, figures, info
from equiv.images.cubin.outline import STO_CUDA_ENTRY
from equiv.images.cubin.structure import (
    CALL_TABLE_TYPES,
    INFO_TYPES,
    RELOCATION_TYPES,
    SHT_CUDA_INFO,
    SHT_MERCURY_RELA,
    Cubin,
    SymbolTable,
)
from equiv.images.cuda_names import LITERAL, NVCC_LITERAL, quote_literal, shorten_literal
from equiv.images.form_writer import NAME_BEFORE_ADDEND, FormWriter
from equiv.model import MODULE, Category, Clue, Owner, Part, Role

_TEXT = b".text."
_MERCURY_TEXT = b".nv.capmerc.text."
_SYMBOL_INDEX_BITS = 24
"""Of a text section's `sh_info`. Below sm_90 the rest is the register count."""
_STO_CUDA_SPACE, _STO_CUDA_SHARED = 0xE0, 0x40
_INDEX = struct.Struct("<I")
_COUNTER = re.compile(rb"(?<=^\$__internal_)\d+|(?<=__)\d+$")
_FIGURES = frozenset(
    {info.EIATTR_REGCOUNT, info.EIATTR_MIN_STACK_SIZE, info.EIATTR_FRAME_SIZE, info.EIATTR_MAX_STACK_SIZE}
)
_SIZED_RESOURCE = re.compile(r"\.nv\.(shared|local|constant)\d*")
_BANKS_READ_BY_OFFSET = (".nv.constant3", ".nv.constant4")
"""`__constant__` variables, and the addresses of globals. Code holds their offsets with no relocation."""
_decode_section_name = lru_cache(maxsize=256)(decode_name)


def list_part(part: Part) -> list[str] | None:
    return info.list_records(part.content) if part.name.endswith(".nv.info") else None


class KernelParts:
    def __init__(self, cubin: Cubin, writer: FormWriter) -> None:
        self.cubin = cubin
        self.writer = writer
        self.functions: dict[bytes, Owner] = {}
        self.owners: dict[int, tuple[Owner, bytes]] = {}
        """By section index: the owner, and the name that its sections end in."""
        self.literal_name = LITERAL if writer.version >= 2 else NVCC_LITERAL
        self.read_literal = cache(lambda symbol: shorten_literal(cubin.get_bytes(symbol)))

    def add_parts(self) -> None:
        cubin = self.cubin
        self._find_owners()
        left_to_whole_image = {*cubin.debug, *cubin.stamps, *cubin.string_tables, *cubin.symbol_tables}
        for index, section in enumerate(cubin.sections):
            if index not in left_to_whole_image and section.sh_type not in CALL_TABLE_TYPES:
                self._add_section(index, section)
        for index, table in cubin.symbol_tables.items():
            if cubin.sections[index].sh_type == elf.SHT_SYMTAB:
                self._add_variables(table)
        if self.writer.version >= 2:
            self._add_banked_literals()

    def _find_owners(self) -> None:
        cubin, owners = self.cubin, self.owners
        linked = []
        for index, (section, name) in enumerate(zip(cubin.sections, cubin.section_names, strict=True)):
            if name.startswith((_TEXT, _MERCURY_TEXT)):
                owners[index] = self._add_function(index, section, name)
            elif section.sh_info:
                linked.append((section.sh_type in RELOCATION_TYPES, index, section.sh_info, name))
        # Relocations come last, since they may patch a section that is itself linked to the code.
        for is_relocation, index, target, name in sorted(linked):
            if target in owners and (is_relocation or name.endswith(owners[target][1])):
                owners[index] = owners[target]

    def _add_function(self, index: int, section: elf.Section, section_name: bytes) -> tuple[Owner, bytes]:
        prefix = _TEXT if section_name.startswith(_TEXT) else _MERCURY_TEXT
        name = section_name[len(prefix) :]
        if name not in self.functions:
            symbols = self.cubin.get_symbols(section).symbols
            register_count, symbol_index = divmod(section.sh_info, 1 << _SYMBOL_INDEX_BITS)
            symbol = symbols[symbol_index] if symbol_index < len(symbols) else elf.Symbol(0, 0, 0, 0, 0, 0)
            role = Role.KERNEL if symbol.st_other & STO_CUDA_ENTRY else Role.FUNCTION
            raw_name = self.cubin.raw_section_names[index][len(prefix) :]
            owner = self.functions[name] = self.writer.get_owner(role, _drop_counter(name), raw_name)
            description = b"flags %#x\nalignment %d\nregisters %d\nsymbol info %#x\nsymbol other %#x" % (
                *(section.sh_flags, section.sh_addralign, register_count),
                *(symbol.st_info, symbol.st_other),
            )
            self.writer.add(owner, Category.METADATA, "section", description)
            figures.note_code(self.writer.resources[owner], self.cubin.elf.header, section, register_count)
            if role is Role.KERNEL and symbol.st_info >> elf.STB_SHIFT != elf.STB_LOCAL:
                self.writer.resources[owner]["exported"] = 1
        return self.functions[name], b"." + name

    def _add_section(self, index: int, section: elf.Section) -> None:
        cubin, writer = self.cubin, self.writer
        owner, suffix = self.owners.get(index, (MODULE, b""))
        full_name, content = cubin.section_names[index], cubin.contents[index]
        name = _decode_section_name(full_name.removesuffix(suffix))
        writer.sizes[owner] += len(content)
        if section.sh_type in INFO_TYPES:
            if owner is MODULE:
                self._add_module_info(name, section, content)
            else:
                self._add_function_info(owner, name, section, content)
        elif section.sh_type in RELOCATION_TYPES:
            patches_code = cubin.elf.get_section(section.sh_info).sh_flags & elf.SHF_EXECINSTR
            category = Category.CODE if patches_code or ".text" in name else Category.DATA
            relocations = self._name_relocations(owner, section, content)
            writer.add_with_names(owner, category, name, relocations, NAME_BEFORE_ADDEND)
            if name.endswith(_BANKS_READ_BY_OFFSET):
                writer.clues[Clue.DATA_PLACEMENT].append(relocations)
        elif full_name.startswith(_MERCURY_TEXT):
            # It starts with the index of its `.text` section.
            writer.add_layout(content[: _INDEX.size])
            writer.add(owner, Category.CODE, name, content[_INDEX.size :])
        elif section.sh_flags & elf.SHF_EXECINSTR:
            writer.add(owner, Category.CODE, name, content)
        elif section.sh_flags & elf.SHF_ALLOC:
            writer.add(owner, Category.DATA, name, content or b"%d bytes" % section.sh_size)
            if name in _BANKS_READ_BY_OFFSET:
                writer.clues[Clue.DATA_PLACEMENT].append(content)
            if owner is not MODULE and (resource := _SIZED_RESOURCE.fullmatch(name)):
                figures.note_memory(writer.resources[owner], cubin.elf.header, resource[1], section.sh_size)
        elif content:
            writer.add(owner, Category.METADATA, name, content)

    def _add_module_info(self, name: str, section: elf.Section, content: bytes) -> None:
        names = self.cubin.get_symbols(section).names
        stated = []
        for attribute, start, end in info.iter_records(content):
            if attribute in _FIGURES and end - start == info.FUNCTION_FIGURE.size <= len(content) - start:
                symbol_index, figure = info.FUNCTION_FIGURE.unpack_row(content, start)
                if symbol_index < len(names) and (owner := self.functions.get(names[symbol_index])):
                    stated.append((owner, attribute, figure))
            else:
                record = b"%#x %s" % (attribute, content[start:end].hex().encode())
                self.writer.add(MODULE, Category.METADATA, f"{name} record", record)
        part_names = {attribute: f"{name} {info.NAMES[attribute]}" for attribute in _FIGURES}
        for owner, attribute, figure in stated:
            self.writer.add(owner, Category.METADATA, part_names[attribute], b"%d" % figure)
            if section.sh_type == SHT_CUDA_INFO:
                figures.note_module_record(self.writer.resources[owner], attribute, figure)

    def _add_function_info(self, owner: Owner, name: str, section: elf.Section, content: bytes) -> None:
        records = bytearray(content)
        with_symbols, with_figures = info.split_function_records(content)
        if section.sh_type == SHT_CUDA_INFO:
            figures.note_function_records(self.writer.resources[owner], with_figures)
        for attribute, start, end in with_symbols:
            if attribute == info.EIATTR_PARAM_CBANK:
                # The index of the symbol for the kernel's own `.nv.constant0`.
                records[start : min(start + _INDEX.size, end)] = bytes(min(_INDEX.size, end - start))
            elif not (end - start) % _INDEX.size:
                indices = [index for (index,) in _INDEX.iter_unpack(content[start:end])]
                externs = b"\n".join(sorted(self._name_symbol(section, index) for index in indices))
                self.writer.add(owner, Category.METADATA, f"{name} EXTERNS", externs)
                records[start:end] = bytes(end - start)
        self.writer.add(owner, Category.METADATA, name, bytes(records))

    def _name_relocations(self, owner: Owner, section: elf.Section, content: bytes) -> bytes:
        """A literal's text is its user's data, so that editing it does not read as a change of code."""
        rows = list(self.cubin.elf.iter_relocations(section.sh_type, content))
        table = self.cubin.get_symbols(section)
        names: dict[int, bytes] = {}
        literal_count = 0
        for r_sym in dict.fromkeys(r_sym for _, _, r_sym, *_ in rows):
            if self.writer.version >= 2 and self._is_literal(table, r_sym):
                literal_count += 1
                names[r_sym] = b"string %d" % literal_count
                if owner is not MODULE and section.sh_type != SHT_MERCURY_RELA:
                    self._add_literal(owner, table.symbols[r_sym])
            else:
                names[r_sym] = self._name_symbol(section, r_sym)
                if r_sym < len(table.symbols) and _is_dynamic_shared(table.symbols[r_sym]):
                    self.writer.local_names.setdefault(owner, set()).add(names[r_sym])
        return b"\n".join(
            b"%#x type %d %s%+d" % (r_offset, r_type, names[r_sym], sum(r_addend))
            for r_offset, r_type, r_sym, *r_addend in rows
        )

    def _is_literal(self, table: SymbolTable, index: int) -> bool:
        return index < len(table.names) and bool(self.literal_name.fullmatch(table.names[index]))

    def _add_literal(self, owner: Owner, symbol: elf.Symbol) -> None:
        self.writer.add(owner, Category.DATA, "string literal", self.read_literal(symbol))

    def _add_banked_literals(self) -> None:
        """Without `-rdc`, only its instructions tell which literals a kernel uses."""
        cubin = self.cubin
        literals = {}
        for section, content in zip(cubin.sections, cubin.contents, strict=True):
            if section.sh_type in (elf.SHT_REL, elf.SHT_RELA) and cubin.is_address_bank(section.sh_info):
                table = cubin.get_symbols(section)
                for r_offset, _, r_sym, *_ in cubin.elf.iter_relocations(section.sh_type, content):
                    if self._is_literal(table, r_sym):
                        literals[r_offset] = table.symbols[r_sym]
        if literals and address_bank.is_decodable(cubin):
            for index, (owner, _) in self.owners.items():
                if cubin.sections[index].sh_flags & elf.SHF_EXECINSTR:
                    for slot in address_bank.list_read_slots(cubin.contents[index]):
                        if slot in literals:
                            self._add_literal(owner, literals[slot])

    def _name_symbol(self, referrer: elf.Section, index: int) -> bytes:
        table = self.cubin.get_symbols(referrer)
        if index >= len(table.symbols):
            return b"symbol %d" % index
        name = table.names[index]
        if NVCC_LITERAL.fullmatch(name):
            return quote_literal(self.cubin.get_bytes(table.symbols[index]))
        return _drop_counter(name)

    def _add_variables(self, table: SymbolTable) -> None:
        """Only to name them: their sections stay whole, because code reaches a variable by its offset."""
        budget = len(self.cubin.data)
        for symbol, name, raw_name in zip(*table, strict=True):
            is_data = symbol.st_size and symbol.type != elf.STT_FUNC
            if (
                is_data
                and symbol.st_shndx
                and symbol.st_shndx not in self.owners
                and not self.literal_name.fullmatch(name)
            ):
                owner = self.writer.get_owner(Role.VARIABLE, _drop_counter(name), raw_name)
                # Aliases laid over one large section must not multiply it.
                content = self.cubin.get_bytes(symbol) if budget > 0 else b""
                budget -= len(content)
                self.writer.add(owner, Category.DATA, "value", content or b"%d bytes" % symbol.st_size)


def _is_dynamic_shared(symbol: elf.Symbol) -> bool:
    """Every `extern __shared__` array starts at one address, whatever its name."""
    return not (symbol.st_shndx or symbol.st_size) and symbol.st_other & _STO_CUDA_SPACE == _STO_CUDA_SHARED


def _drop_counter(name: bytes) -> bytes:
    """ptxas numbers its own helpers and shared variables across the file."""
    return _COUNTER.sub(b"", name) if name.startswith(b"$__") else name
