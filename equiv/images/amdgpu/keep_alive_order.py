"""With `-fgpu-rdc`, clang lists the kernels that the host uses in an array, so that the linker keeps them.

Clang 19 fills it in an order that varies by run. The link then emits the kernels in that order, each with
the functions that it calls, its descriptor and its entry in the note. All of these are sorted here.

The array is local, so the host cannot look it up. If nothing on the device leads to it either, its order
cannot matter. The loader finds a kernel by its name, and a compiled function reaches another only through a
reference, which follows it.
"""

import re
from itertools import pairwise

from equiv.binary import elf
from equiv.images.amdgpu.rebuild_section import rebuild_section
from equiv.images.amdgpu.references import ENTRY, References
from equiv.images.amdgpu.structure import KERNEL_DESCRIPTOR, CodeObject, Place, Symbol
from equiv.images.clang_names import KEEP_ALIVE_LIST
from equiv.images.form_writer import FormWriter
from equiv.images.ranges import has_between, is_inside
from equiv.images.rules import KEEP_ALIVE_ORDER

_NAME = re.compile(KEEP_ALIVE_LIST + rb"(?:\.\d+)*")
"""A link numbers the arrays of several sources."""
_POINTER_SIZE = 8
_KERNEL_ALIGNMENT = 256


def find_lists(image: CodeObject, references: References) -> list[Symbol]:
    """Those of several entries that nothing reads."""
    positions = [at for at, symbol in enumerate(image.definitions) if _is_list(symbol)]
    if not (positions and image.is_linked and references.complete):
        return []
    targets = sorted(reference.target for reference in references.all)
    shared = _find_overlapping(image.definitions)
    lists = []
    for position in positions:
        array = image.definitions[position]
        section = array.place.section
        # An address inside the variable before may be the array's, less a folded offset: `list[i - 1]`.
        before = image.definitions[position - 1].place if position else None
        reach = (section, before.offset + 1) if before and before.section == section else (section,)
        if array in shared or has_between(targets, reach, array.end):
            continue
        offsets = [entry.source.offset for entry in references.all[references.locate(array)]]
        is_full = len(offsets) * _POINTER_SIZE == array.size > _POINTER_SIZE
        if is_full and offsets == list(range(array.place.offset, array.end.offset, _POINTER_SIZE)):
            lists.append(array)
    return lists


def sort(image: CodeObject, references: References, lists: list[Symbol], writer: FormWriter) -> References:
    order = [symbol.name for symbol in image.definitions if symbol.type == elf.STT_FUNC]
    writer.remove(KEEP_ALIVE_ORDER, b"\0".join(order))
    for label, sort_section in ((b".text", _sort_functions), (b".rodata", _sort_descriptors)):
        if index := image.find_section(label):
            symbols = [symbol for symbol in image.definitions if symbol.place.section == index]
            if pieces := sort_section(image, references, index, symbols):
                references = rebuild_section(image, references, index, pieces)
    found = references.all.copy()
    for array in lists:
        slots = references.locate(array)
        entries = found[slots]
        keys = [(entry.target, entry.symbol.name if entry.symbol else b"", entry.how) for entry in entries]
        ranks = sorted(range(len(entries)), key=keys.__getitem__)
        found[slots] = [
            entries[rank]._replace(source=slot.source) for rank, slot in zip(ranks, entries, strict=True)
        ]
        writer.remove(KEEP_ALIVE_ORDER, b" ".join(b"%d" % rank for rank in ranks))
    return references._replace(all=found)


def _is_list(symbol: Symbol) -> bool:
    return bool(_NAME.fullmatch(symbol.name)) and symbol.is_local and symbol.type == elf.STT_OBJECT


def _sort_functions(
    image: CodeObject, references: References, index: int, symbols: list[Symbol]
) -> list[range]:
    """By name and without padding. Nothing, unless the section holds only compiled functions."""
    stated = {symbol for table in image.symbol_tables.values() for symbol in table}
    if not all(symbol.type == elf.STT_FUNC and symbol in stated for symbol in symbols):
        return []
    # Two names for one function, such as a constructor's, make one piece.
    pieces = list(
        dict.fromkeys(image.get_range(each) for each in sorted(symbols, key=lambda each: each.name))
    )
    placed = sorted(pieces, key=lambda piece: piece.start)
    if any(one.stop > other.start for one, other in pairwise(placed)):
        return []
    if not all(image.is_padding(index, gap) for gap in image.list_gaps(index)):
        return []
    places = [symbol.place for symbol in stated]
    for source, how, target, *_ in references.all:
        places += (source, target)
        address = image.sections[index].sh_addr + target.offset
        if how == ENTRY and target.section == index and address % _KERNEL_ALIGNMENT:
            return []
    return (
        pieces if all(is_inside(placed, place.offset) for place in places if place.section == index) else []
    )


def _sort_descriptors(
    image: CodeObject, references: References, index: int, symbols: list[Symbol]
) -> list[range]:
    """By name, among the places that they have. Nothing, if one is read on the device or overlaps."""
    descriptors = [symbol for symbol in symbols if symbol.is_descriptor]
    slots = list(map(image.get_range, descriptors))
    if not descriptors or not _find_overlapping(symbols).isdisjoint(descriptors):
        return []
    address = image.sections[index].sh_addr
    if any(len(slot) != KERNEL_DESCRIPTOR.size or (address + slot.start) % len(slot) for slot in slots):
        return []
    if any(each.target.section == index and is_inside(slots, each.target.offset) for each in references.all):
        return []
    pieces: list[range] = []
    position = 0
    for slot, descriptor in zip(slots, sorted(descriptors, key=lambda symbol: symbol.name), strict=True):
        pieces += (range(position, slot.start), image.get_range(descriptor))
        position = slot.stop
    return [*pieces, range(position, image.sizes[index])]


def _find_overlapping(symbols: list[Symbol]) -> set[Symbol]:
    """Those that share a byte with another. They come in the order of their places."""
    found: set[Symbol] = set()
    furthest, end = None, Place(elf.SHN_UNDEF, 0)
    for symbol in symbols:
        if furthest and symbol.place < end:
            found |= {furthest, symbol}
        if end < symbol.end:
            furthest, end = symbol, symbol.end
    return found
