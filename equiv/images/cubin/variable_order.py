"""What clang's CUDA emits in an order that varies by run: host-only statics, and its keep-alive list.

The order of the statics shows in four places: their names in the string table, their symbols, their slots
in the address bank, and how ptxas breaks ties when it sorts a section by alignment and size. Each is sorted
here in a way that leaves the same program. A slot that code reads stays as it is, since only that slot tells
which variable the code uses. So does a linked `__constant__` variable, whose offset code may hold.
"""

from collections import Counter
from collections.abc import Container

from equiv.binary import elf
from equiv.binary.span import is_zero
from equiv.images.clang_names import KEEP_ALIVE_LIST, is_static
from equiv.images.cubin import address_bank
from equiv.images.cubin.move_variables import (
    Editor,
    Relocations,
    Variable,
    find_holder,
    find_sections,
    iter_ties,
)
from equiv.images.cubin.structure import INITIALISED_NAMES, Cubin
from equiv.images.form_writer import FormWriter
from equiv.images.rules import KEEP_ALIVE_ORDER, VARIABLE_ORDER

_GLOBAL_NAMES = (*INITIALISED_NAMES, b".nv.global")
_CONSTANT_NAMES = (b".nv.constant3", b".nv.merc.nv.constant.user")
_DATA_TYPES = set(range(elf.STT_MASK + 1)) - {elf.STT_SECTION, elf.STT_FUNC}
_EXPORTED_DATA = frozenset(elf.STB_GLOBAL << elf.STB_SHIFT | each for each in _DATA_TYPES)
"""Values of `st_info`, so that one look passes over the thousands of symbols that are kernels or sections."""


def sort_host_only(cubin: Cubin, writer: FormWriter) -> None:
    names: set[bytes] = set()
    for table_index in cubin.get_tables_to_edit():
        statics = _find_statics(cubin, table_index)
        if len(statics) > 1:
            editor = Editor(cubin, table_index)
            read_slots = _find_read_slots(editor)
            host_only = sorted(statics - _find_reached(editor, read_slots))
            if len(host_only) > 1:
                names.update(editor.table.names[index] for index in host_only)
                writer.remove(VARIABLE_ORDER, b" ".join(editor.table.names[index] for index in host_only))
                _sort_symbols(editor, host_only)
                _sort_slots(editor, set(host_only), read_slots)
                if writer.version.sorts_data_section_symbols:
                    _sort_symbols(editor, _find_section_symbols(editor))
                _sort_sections(editor, writer)
                editor.save()
    if names:
        _sort_strings(cubin, names)
        if writer.version.sorts_data_section_symbols:
            _sort_strings(cubin, _GLOBAL_NAMES)


def _sort_strings(cubin: Cubin, names: Container[bytes]) -> None:
    for index, table in cubin.string_tables.items():
        strings = table.split(b"\0")
        ordered = iter(sorted(string for string in strings if string in names))
        cubin.string_tables[index] = b"\0".join(next(ordered) if each in names else each for each in strings)


def _find_section_symbols(editor: Editor) -> list[int]:
    """ptxas makes the symbol of a data section when it meets the first variable of that section."""
    sections = find_sections(editor.cubin, _GLOBAL_NAMES)
    return [
        index
        for index, symbol in enumerate(editor.table.symbols)
        if symbol.type == elf.STT_SECTION and symbol.st_shndx in sections
    ]


def sort_keep_alive(cubin: Cubin, writer: FormWriter) -> None:
    if not cubin.has_in_names(KEEP_ALIVE_LIST):
        return
    for table_index in cubin.get_tables_to_edit():
        editor = Editor(cubin, table_index)
        reached = {row.r_sym for each in editor.relocations for row in each.rows}
        for section_index in find_sections(cubin, INITIALISED_NAMES):
            lists = [
                variable
                for variable in editor.list_movable(section_index)
                if editor.table.raw_names[variable.symbol_index] == KEEP_ALIVE_LIST
                and editor.table.symbols[variable.symbol_index].binding == elf.STB_LOCAL
                and variable.symbol_index not in reached
                and is_zero(variable.content)
            ]
            for each in editor.iter_relocations(section_index):
                for positions in _group_by_holder(each, lists):
                    writer.remove(
                        KEEP_ALIVE_ORDER, b" ".join(b"%d" % each.rows[at].r_sym for at in positions)
                    )
                    _sort_targets(each, positions)
        editor.save()


def _group_by_holder(relocations: Relocations, variables: list[Variable]) -> list[list[int]]:
    groups: dict[int, list[int]] = {}
    for position, row in enumerate(relocations.rows):
        if holder := find_holder(variables, row.r_offset):
            groups.setdefault(holder.symbol_index, []).append(position)
    return list(groups.values())


def _find_statics(cubin: Cubin, table_index: int) -> set[int]:
    """clang exports them for the host's sake. nvcc's are local, or have a prefix."""
    table = cubin.symbol_tables[table_index]
    if not (indices := table.find("st_info", _EXPORTED_DATA)):
        return set()
    symbols = table.select(indices)
    return {
        index
        for index, symbol, name in zip(indices, symbols, table.spell(symbols), strict=True)
        if symbol.st_size
        and 0 < symbol.st_shndx < elf.SHN_LORESERVE
        and name.startswith(b"_Z")
        and is_static(name)
    }


def _find_read_slots(editor: Editor) -> set[int] | None:
    """None if any may be read. Mercury code is the same program as the machine code beside it."""
    cubin, symbols = editor.cubin, editor.table.symbols
    named = {row.r_sym for each in editor.relocations for row in each.rows}
    if not any(cubin.is_address_bank(each.target) for each in editor.relocations):
        return set()
    if not address_bank.is_decodable(cubin) or any(
        cubin.is_address_bank(symbol.st_shndx) and (index in named or symbol.st_size)
        for index, symbol in enumerate(symbols)
    ):
        return None
    functions = {index for index, symbol in enumerate(symbols) if symbol.type == elf.STT_FUNC}
    callee_slots = {
        row.r_offset
        for each in editor.relocations
        if cubin.is_address_bank(each.target)
        for row in each.rows
        if row.r_sym in functions
    }
    read = set(callee_slots)
    for index, sh_flags in enumerate(cubin.ownership.flags):
        if sh_flags & elf.SHF_EXECINSTR:
            code = cubin.read(index)
            if not address_bank.indexes_only(code, callee_slots):
                return None
            read.update(address_bank.list_read_slots(code))
    return read


def _find_reached(editor: Editor, read_slots: set[int] | None) -> set[int]:
    """A pointer in another variable does not count: it goes by the symbol, wherever that is."""
    initialised = find_sections(editor.cubin, INITIALISED_NAMES)
    return {
        row.r_sym
        for each in editor.relocations
        if each.target not in initialised
        for row in each.rows
        if read_slots is None or not editor.cubin.is_address_bank(each.target) or row.r_offset in read_slots
    }


def _sort_symbols(editor: Editor, indices: list[int]) -> None:
    table = editor.table
    ordered = sorted(indices, key=table.names.__getitem__)
    rows = [(table.symbols[old], table.names[old], table.raw_names[old]) for old in ordered]
    for new, row in zip(indices, rows, strict=True):
        table.symbols[new], table.names[new], table.raw_names[new] = row
    renumbered = dict(zip(ordered, indices, strict=True))
    for each in editor.relocations:
        each.rows[:] = [row._replace(r_sym=renumbered.get(row.r_sym, row.r_sym)) for row in each.rows]


def _sort_slots(editor: Editor, host_only: set[int], read_slots: set[int] | None) -> None:
    cubin = editor.cubin
    banks = [each for each in editor.relocations if cubin.is_address_bank(each.target)]
    uses = Counter(row.r_offset for each in banks for row in each.rows)
    if read_slots is None or any(offset % address_bank.SLOT_SIZE or uses[offset] > 1 for offset in uses):
        return
    for each in banks:
        if is_zero(cubin.contents[each.target]):
            _sort_targets(each, [at for at, row in enumerate(each.rows) if row.r_sym in host_only])


def _sort_targets(relocations: Relocations, positions: list[int]) -> None:
    """These relocations keep their offsets, and trade what they write there."""
    rows = relocations.rows
    ordered = sorted((rows[position] for position in positions), key=lambda row: row._replace(r_offset=0))
    for position, row in zip(positions, ordered, strict=True):
        rows[position] = row._replace(r_offset=rows[position].r_offset)


def _sort_sections(editor: Editor, writer: FormWriter) -> None:
    """Among ties, a variable that the device uses moves too."""
    cubin = editor.cubin
    for index in find_sections(cubin, _GLOBAL_NAMES if cubin.is_linked else _GLOBAL_NAMES + _CONSTANT_NAMES):
        if old := editor.list_movable(index):
            editor.note_alignments(index, old, writer)
            new = [
                variable._replace(start=place.start)
                for ties in iter_ties(old)
                for place, variable in zip(
                    ties, sorted(ties, key=lambda each: each.symbol_index), strict=True
                )
            ]
            editor.move(index, old, new, cubin.sections[index].sh_size)
