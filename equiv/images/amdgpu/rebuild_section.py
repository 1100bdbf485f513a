"""Rebuilds a section from pieces of itself, for the rules under which its content moves."""

from bisect import bisect_right
from itertools import accumulate

from equiv.images.amdgpu.references import Reference, References
from equiv.images.amdgpu.structure import CodeObject, Place, Symbol


def rebuild_section(image: CodeObject, references: References, index: int, pieces: list[range]) -> References:
    """Changes `image`, and gives the references as they are afterwards.

    Symbols and references follow the piece that they lie in, so nothing may lead to what is left out. The
    section's header stays as the file has it.
    """
    old_size = image.sizes[index]
    *new_starts, new_size = accumulate((piece.stop - piece.start for piece in pieces), initial=0)
    shifts = sorted(
        (piece.start, piece.stop, start - piece.start)
        for piece, start in zip(pieces, new_starts, strict=True)
    )

    def move(place: Place) -> Place:
        if place.section != index:
            return place
        if place.offset >= old_size:
            return Place(index, place.offset - old_size + new_size)
        position = bisect_right(shifts, place.offset, key=lambda shift: shift[0])
        _, stop, shift = shifts[position - 1] if position else (0, 0, 0)
        return Place(index, place.offset + shift) if place.offset < stop else place

    def move_symbol(symbol: Symbol) -> Symbol:
        return symbol._replace(place=move(symbol.place)) if symbol.place.section == index else symbol

    def move_reference(reference: Reference) -> Reference:
        source, how, target, symbol, literal = reference
        return Reference(move(source), how, move(target), move_symbol(symbol) if symbol else None, literal)

    def join(content: bytes) -> bytes:
        return b"".join(content[piece.start : piece.stop] for piece in pieces)

    image.contents[index], image.sizes[index] = join(image.contents[index]), new_size
    image.definitions = sorted(map(move_symbol, image.definitions))
    for table in image.symbol_tables.values():
        table[:] = map(move_symbol, table)
    contents = references.contents.copy()
    contents[index] = join(contents[index])
    moved = sorted(map(move_reference, references.all), key=lambda reference: reference.source)
    return References(moved, contents, references.complete)
