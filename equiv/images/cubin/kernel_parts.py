"""Adds each section as a part of its kernel, function or the module, with names where it has indices.

Adding one kernel renumbers the sections and symbols of all the others. With names, only that one differs.
"""

from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from operator import itemgetter
from typing import cast

from equiv.binary import elf
from equiv.binary.span import decode_name
from equiv.images.cubin import address_bank, figures, info, quick_digests
from equiv.images.cubin.names import drop_counter
from equiv.images.cubin.section_types import (
    CALL_TABLE_TYPES,
    INFO_TYPES,
    MERCURY_TEXT,
    RELOCATION_TYPES,
    SHT_MERCURY_RELA,
    STO_CUDA_MANAGED,
    STO_CUDA_SHARED,
    STO_CUDA_SPACE,
    SYMBOL_INDEX_BITS,
    VARIABLE_SECTIONS,
)
from equiv.images.cubin.structure import Cubin, NamedSymbol, SymbolTable, get_category, is_dynamic_shared
from equiv.images.cuda_names import LITERAL, NVCC_LITERAL, quote_literal, shorten_literal
from equiv.images.form_writer import CATEGORIES, NAME_BEFORE_ADDEND, FormWriter
from equiv.model import MODULE, Category, Clue, Figures, Owner, Part, Role, pack_figures

_INFO = b".nv.info"
_LINKAGE = b"st_info %#x st_other %#x"
_CONSTANT_BANK = b".nv.constant3"
_BANKS_READ_BY_OFFSET = tuple(address_bank.VARIABLE_BANKS)
"""Code holds offsets into these with no relocation."""
_FUNCTION_INFOS = frozenset(range(elf.STT_FUNC, 256, elf.STT_MASK + 1))
"""The values of `st_info` for a function, with any binding."""
_NOT_FUNCTIONS = frozenset(range(256)) - _FUNCTION_INFOS
_CODE, _DATA, _METADATA = range(len(CATEGORIES))
_get_r_sym = itemgetter(elf.Rel._fields.index("r_sym"))


def list_part(part: Part) -> list[str] | None:
    return info.list_records(part.content) if part.name.endswith(".nv.info") else None


class KernelParts:
    def __init__(self, cubin: Cubin, writer: FormWriter) -> None:
        self.cubin = cubin
        self.writer = writer
        self.literal_name = LITERAL if writer.version.literals_are_their_users_data else NVCC_LITERAL
        self.read_literal = cache(lambda symbol: shorten_literal(cubin.get_bytes(symbol)))

    @cached_property
    def functions(self) -> dict[bytes, Owner]:
        return dict(zip(self.cubin.function_names, self.cubin.function_owners, strict=True))

    def add_parts(self) -> None:
        cubin, writer, ownership = self.cubin, self.writer, self.cubin.ownership
        writer.has_stand_ins = not writer.is_whole and figures.has_lone_kernels(cubin)
        packed, writer.calls = (
            ((), {}) if writer.has_stand_ins else figures.read_figures(cubin, is_whole=writer.is_whole)
        )
        if writer.is_whole:
            writer.add_figures(ownership.symbols, packed)
            # The first of several functions with one owner names it.
            writer.symbols.update(
                zip(reversed(cubin.function_owners), reversed(ownership.symbols), strict=True)
            )
            self._describe_functions()
            self._add_sections(range(len(ownership.names)))
        else:
            writer.quick_rows, left = quick_digests.make_rows(cubin, packed)
            self._add_sections([*left, *ownership.unowned])
        for index, table in cubin.symbol_tables.items():
            if ownership.types[index] == elf.SHT_SYMTAB:
                self._add_variables(table)
                if writer.version.aliases_are_code:
                    self._add_aliases(table)
        if writer.version.literals_are_their_users_data:
            self._add_banked_literals()

    def _describe_functions(self) -> None:
        cubin, flags = self.cubin, self.cubin.ownership.flags
        for index, symbol, owner in zip(
            cubin.ownership.texts, cubin.function_symbols, cubin.function_owners, strict=True
        ):
            fields = flags[index], cubin.alignments[index], cubin.infos[index] >> SYMBOL_INDEX_BITS, *symbol
            _, _, metadata = self.writer.pieces[owner]
            metadata += (b"section", _describe_section(fields))
            self.writer.traits[owner].append(_LINKAGE % symbol)

    def _add_sections(self, wanted: Iterable[int]) -> None:
        cubin, writer, ownership = self.cubin, self.writer, self.cubin.ownership
        left_to_whole_image = {*cubin.debug, *cubin.stamps, *cubin.string_tables, *cubin.symbol_tables}
        indices = [
            at
            for at in wanted
            if at not in left_to_whole_image and ownership.types[at] not in CALL_TABLE_TYPES
        ]
        owners, names, view = cubin.function_owners, cubin.function_names, memoryview(cubin.data)
        for index, name in zip(
            indices, cubin.renamer.rename([ownership.names[at] for at in indices]), strict=True
        ):
            sh_type, number = ownership.types[index], ownership.owners.get(index)
            owner = MODULE if number is None else owners[number]
            name = name if number is None else name.removesuffix(b"." + names[number])
            category = get_category(name, sh_type, ownership.flags[index])
            pieces = writer.pieces[owner][category]
            content = cubin.contents.get(index) or cast(
                "bytes", view[cubin.starts[index] : cubin.ends[index]]
            )
            if writer.is_whole:
                writer.sizes[owner] = writer.sizes.get(owner, 0) + len(content)
            if sh_type in RELOCATION_TYPES:
                self._add_relocations(owner, name, index, bytes(content))
            elif sh_type in INFO_TYPES and owner is MODULE:
                self._add_module_info(name, index)
            elif sh_type in INFO_TYPES:
                without_indices, externs = info.take_out_indices(bytes(content))
                for each in externs:
                    symbols = self._look_up(index, each)
                    named = (self._name_symbol(at, symbols[at]) for at in each)
                    pieces += (name + b" EXTERNS", b"\n".join(sorted(named)))
                pieces += (name, without_indices)
                if writer.is_whole and name == _INFO:
                    writer.traits[owner].append(info.pick_traits(without_indices))
            elif name == MERCURY_TEXT and number is not None:
                # It starts with the index of its `.text` section.
                writer.add_layout(bytes(content[: info.INDEX.size]))
                pieces += (name, content[info.INDEX.size :])
            elif category == _DATA:
                pieces += (name, content or b"%d bytes" % cubin.sizes[index])
                if (
                    owner is MODULE
                    and writer.version.placement_is_data
                    and name.startswith(VARIABLE_SECTIONS)
                ):
                    pieces += (name, b"alignment %d" % cubin.alignments[index])
                if name in _BANKS_READ_BY_OFFSET:
                    writer.clues[Clue.DATA_PLACEMENT].append(content)
            elif content or category == _CODE:
                pieces += (name, content)
                if category == _METADATA and owner is not MODULE:
                    writer.traits[owner].append(name + content)

    def _add_module_info(self, name: bytes, index: int) -> None:
        stated, others = info.split_module_records(self.cubin.contents[index])
        for attribute, data in others:
            record = b"%#x %s" % (attribute, data.hex().encode())
            self.writer.add(MODULE, Category.METADATA, f"{decode_name(name)} record", record)
        if not self.writer.is_whole:
            return
        names = self.cubin.get_symbols(index).names
        part_names = {each: b"%s %s" % (name, info.NAMES[each].encode()) for each in info.ABOUT_A_FUNCTION}
        for attribute, symbol_index, figure in info.FUNCTION_FIGURE.iter_rows(stated):
            if symbol_index < len(names) and (owner := self.functions.get(names[symbol_index])):
                _, _, metadata = self.writer.pieces[owner]
                metadata += (part_names[attribute], b"%d" % figure)

    def _add_relocations(self, owner: Owner, name: bytes, index: int, content: bytes) -> None:
        cubin, writer = self.cubin, self.writer
        is_code = b".text" in name or cubin.elf.get_section(cubin.infos[index]).sh_flags & elf.SHF_EXECINSTR
        category = Category.CODE if is_code else Category.DATA
        relocations = content and self._name_relocations(owner, index, content)
        if relocations or owner is MODULE:
            writer.add_with_names(owner, category, decode_name(name), relocations, NAME_BEFORE_ADDEND)
        else:
            writer.get_pieces(owner, category).extend((name, b""))
        if name.endswith(_BANKS_READ_BY_OFFSET):
            writer.clues[Clue.DATA_PLACEMENT].append(relocations)

    def _name_relocations(self, owner: Owner, index: int, content: bytes) -> bytes:
        """A literal's text is its user's data, so that editing it does not read as a change of code."""
        sh_type = self.cubin.ownership.types[index]
        rows = list(self.cubin.elf.iter_relocations(sh_type, content))
        names: dict[int, bytes] = {}
        literal_count = 0
        for r_sym, named in self._look_up(index, map(_get_r_sym, rows)).items():
            if (
                named
                and self.writer.version.literals_are_their_users_data
                and self.literal_name.fullmatch(named.name)
            ):
                literal_count += 1
                names[r_sym] = b"string %d" % literal_count
                if owner is not MODULE and sh_type != SHT_MERCURY_RELA:
                    self._add_literal(owner, named.symbol)
            else:
                names[r_sym] = self._name_symbol(r_sym, named)
                if named and is_dynamic_shared(named.symbol):
                    self.writer.local_names.setdefault(owner, set()).add(names[r_sym])
                if named and self.writer.version.placement_is_data and self._is_unplaced(named.symbol):
                    self.writer.add(owner, Category.DATA, "shared alignment", b"%d" % named.symbol.st_value)
        if sh_type == elf.SHT_REL:
            rows = [(*row, 0) for row in rows]
        return b"\n".join(
            [b"%#x type %d %s%+d" % (at, kind, names[r_sym], add) for at, kind, r_sym, add in rows]
        )

    def _is_unplaced(self, symbol: elf.Symbol) -> bool:
        """Until the device link, the value of a shared array's symbol is its alignment."""
        return not self.cubin.is_linked and symbol.st_other & STO_CUDA_SPACE == STO_CUDA_SHARED

    def _look_up(self, referrer: int, indices: Iterable[int]) -> dict[int, NamedSymbol | None]:
        """The symbols that a section refers to, in the order of their first use."""
        table = self.cubin.get_symbols(referrer)
        found: dict[int, NamedSymbol | None] = dict.fromkeys(indices)
        present = list(filter(len(table).__gt__, found))
        return found | dict(zip(present, table.name(present), strict=True))

    def _name_symbol(self, index: int, named: NamedSymbol | None) -> bytes:
        if named is None:
            return b"symbol %d" % index
        if NVCC_LITERAL.fullmatch(named.name):
            return quote_literal(self.cubin.get_bytes(named.symbol))
        return drop_counter(named.name)

    def _add_literal(self, owner: Owner, symbol: elf.Symbol) -> None:
        self.writer.add(owner, Category.DATA, "string literal", self.read_literal(symbol))

    def _add_banked_literals(self) -> None:
        """Without `-rdc`, only its instructions tell which literals a kernel uses."""
        cubin, ownership = self.cubin, self.cubin.ownership
        literals = {}
        for index in ownership.unowned:
            if ownership.types[index] in (elf.SHT_REL, elf.SHT_RELA) and cubin.is_address_bank(
                cubin.infos[index]
            ):
                rows = list(cubin.elf.iter_relocations(ownership.types[index], cubin.contents[index]))
                symbols = self._look_up(index, map(_get_r_sym, rows))
                for r_offset, _, r_sym, *_ in rows:
                    if (named := symbols[r_sym]) and self.literal_name.fullmatch(named.name):
                        literals[r_offset] = named.symbol
        if literals and address_bank.is_decodable(cubin):
            for index, number in ownership.owners.items():
                if ownership.flags[index] & elf.SHF_EXECINSTR:
                    for slot in address_bank.list_read_slots(cubin.read(index)):
                        if slot in literals:
                            self._add_literal(cubin.function_owners[number], literals[slot])

    def _add_variables(self, table: SymbolTable) -> None:
        """Only to name them: their sections stay whole, because code reaches a variable by its offset."""
        cubin, writer = self.cubin, self.writer
        budget = len(cubin.data)
        indices, sections, owned = (
            table.find("st_info", _NOT_FUNCTIONS),
            table.get_column("st_shndx"),
            cubin.ownership.owners,
        )
        sized = filter(table.get_column("st_size").__getitem__, indices)
        defined = [index for index in sized if sections[index] and sections[index] not in owned]
        for symbol, name, raw_name in table.name(defined):
            if not self.literal_name.fullmatch(name):
                owner = writer.get_owner(Role.VARIABLE, drop_counter(name), raw_name)
                # Aliases laid over one large section must not multiply it.
                content = cubin.get_bytes(symbol) if budget > 0 else b""
                budget -= len(content)
                writer.add(owner, Category.DATA, "value", content or b"%d bytes" % symbol.st_size)
                writer.traits[owner].append(_LINKAGE % (symbol.st_info, symbol.st_other))
                if writer.version.placement_is_data and symbol.st_other & STO_CUDA_MANAGED:
                    writer.add(owner, Category.DATA, "memory", b"managed")
                if (
                    cubin.is_linked
                    and _CONSTANT_BANK in cubin.raw_section_names[symbol.st_shndx : symbol.st_shndx + 1]
                ):
                    writer.figures[writer.symbols[owner]] = _pack_variable(bank_offset=symbol.st_value)
                elif self._is_unplaced(symbol):
                    writer.figures[writer.symbols[owner]] = _pack_variable(shared=symbol.st_size)

    def _add_aliases(self, table: SymbolTable) -> None:
        """An alias is a function's symbol with no size, in the section of another."""
        cubin, sizes = self.cubin, table.get_column("st_size")
        unsized = [index for index in table.find("st_info", _FUNCTION_INFOS) if not sizes[index]]
        lines = sorted(
            b"alias %s+0\nof %s+0" % (name, cubin.function_names[cubin.ownership.owners[symbol.st_shndx]])
            for symbol, name, _ in table.name(unsized)
            if symbol.st_shndx in cubin.ownership.owners and name not in self.functions
        )
        if lines:
            self.writer.add_with_names(
                MODULE, Category.DATA, "aliases", b"\n".join(lines), NAME_BEFORE_ADDEND
            )


@lru_cache(maxsize=1024)
def _pack_variable(**figures: int) -> bytes:
    return pack_figures(Figures(**figures))


@lru_cache(maxsize=1024)
def _describe_section(fields: tuple[int, ...]) -> bytes:
    return b"flags %#x\nalignment %d\nregisters %d\nsymbol info %#x\nsymbol other %#x" % fields
