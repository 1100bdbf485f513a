"""Hashes the sections of each function where they lie, one kind at a time, when no proof is needed.

This stands in for the parts of those sections, and is ten times as fast. A function's digest is the sum of
those of its sections. A section that names a variable or another function is left to `kernel_parts`, since
following a renamed kernel needs to know what it refers to.
"""

from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise, repeat
from operator import add, rshift

from xxhash import xxh3_64_intdigest

from equiv.binary import elf
from equiv.images.cubin import info
from equiv.images.cubin.names import drop_counter
from equiv.images.cubin.ownership import Group
from equiv.images.cubin.section_types import (
    CALL_TABLE_TYPES,
    INFO_TYPES,
    MERCURY_TEXT,
    RELOCATION_TYPES,
    SHT_MERCURY_RELA,
    SYMBOL_INDEX_BITS,
)
from equiv.images.cubin.structure import Cubin, SymbolTable, get_category, is_dynamic_shared
from equiv.images.cuda_names import LITERAL
from equiv.images.fingerprints import strip_own_name
from equiv.model import NO_PACKED_FIGURES, Table, pack_digests

_MASK = (1 << 64) - 1
_UNDEFINED, _ELSEWHERE = -1, -2
"""In place of the number of the function that a symbol belongs to."""
_LEFT = 0
"""In place of the digest of a section that is left to `kernel_parts`."""


def make_rows(cubin: Cubin, figures: tuple[bytes, ...]) -> tuple[Table, list[int]]:
    """Also returns the sections that are left. Empty `figures` are not known."""
    for table in cubin.symbol_tables.values():
        table.require_names()
    ownership, owners, stored_sizes = cubin.ownership, cubin.function_owners, cubin.stored_sizes
    sums = [[0] * len(owners), [0] * len(owners), list(_digest_headers(cubin))]
    sizes, left = [0] * len(owners), []
    for group in ownership.groups:
        if group.sh_type in CALL_TABLE_TYPES:
            continue
        digests = _digest_group(cubin, group)
        _add_to(sums[get_category(group.prefix, group.sh_type, group.sh_flags)], group, digests)
        _add_to(sizes, group, group.pick(stored_sizes))
        if not all(digests):
            left += [index for index, digest in zip(group.indices, digests, strict=True) if digest == _LEFT]
    packed = pack_digests(*([each & _MASK for each in column] for column in sums))
    return Table(
        owners, ownership.symbols, figures or (NO_PACKED_FIGURES,) * len(owners), sizes, packed
    ), sorted(left)


def _add_to(totals: list[int], group: Group, values: Sequence[int]) -> None:
    if not group.has_all:
        for number, value in zip(group.numbers, values, strict=True):
            totals[number] += value
    elif any(values):
        totals[:] = map(add, totals, values) if any(totals) else values


def _digest_headers(cubin: Cubin) -> Iterator[int]:
    """The header of a function's code, its symbol and its figures are metadata."""
    pick = cubin.ownership.pick_texts
    columns = zip(
        pick(cubin.ownership.flags),
        pick(cubin.alignments),
        map(rshift, pick(cubin.infos), repeat(SYMBOL_INDEX_BITS)),
        cubin.function_symbols,
        *cubin.module_figures.values(),
        strict=True,
    )
    return map(hash, columns)


def _digest_group(cubin: Cubin, group: Group) -> list[int]:
    seed = xxh3_64_intdigest(group.prefix)
    if group.sh_type in cubin.elf.contentless:
        return [(size + 1) * (seed | 1) for size in group.pick(cubin.sizes)]
    if group.sh_type in RELOCATION_TYPES:
        return _digest_relocations(cubin, group, seed)
    if group.sh_type in INFO_TYPES:
        return _digest_records(cubin, group, seed)
    view = memoryview(cubin.data)
    starts = group.pick(cubin.starts)
    if group.prefix == MERCURY_TEXT:
        # Mercury's code starts with the index of its `.text` section.
        starts = [start + info.INDEX.size for start in starts]
    return [
        xxh3_64_intdigest(view[start:end], seed)
        for start, end in zip(starts, group.pick(cubin.ends), strict=True)
    ]


def _digest_records(cubin: Cubin, group: Group, seed: int) -> list[int]:
    """Those are left that name other symbols."""
    joined = cubin.read_joined(group)
    bounds = list(accumulate(group.pick(cubin.stored_sizes), initial=0))
    view = memoryview(info.clear_own_indices(joined))
    digests = [xxh3_64_intdigest(view[start:end], seed) for start, end in pairwise(bounds)]
    for position in info.find_with_externs(joined, bounds):
        digests[position] = _LEFT
    return digests


def _digest_relocations(cubin: Cubin, group: Group, seed: int) -> list[int]:
    """Those are left that name anything which the image defines outside their own function."""
    layout = elf.REL if group.sh_type == elf.SHT_REL else elf.RELA
    sizes = group.pick(cubin.stored_sizes)
    if not any(sizes) or cubin.elf.is_32_bit or any(size % layout.size for size in set(sizes)):
        return [_LEFT if size else seed for size in sizes]
    rows = cubin.read_joined(group)
    cleared, width = layout.clear_columns(rows, "r_sym"), layout.size
    if group.sh_type == SHT_MERCURY_RELA:
        # The machine code beside it, or the module's bank of addresses, names the same symbols.
        bounds = pairwise(accumulate(sizes, initial=0))
        return [xxh3_64_intdigest(cleared[start:end], seed) for start, end in bounds]
    r_syms = layout.get_word_column(rows, "r_sym")
    homes, names = _describe_symbols(cubin, cubin.get_symbols(group.indices[0]), list(dict.fromkeys(r_syms)))
    row_homes = list(map(homes.get, r_syms, repeat(_ELSEWHERE)))
    row_names = array("Q", list(map(names.get, r_syms, repeat(0))))
    bounds = pairwise(accumulate([size // width for size in sizes], initial=0))
    return [
        seed
        if start == end
        else xxh3_64_intdigest(
            row_names[start:end], xxh3_64_intdigest(cleared[start * width : end * width], seed)
        )
        if {_UNDEFINED, number}.issuperset(row_homes[start:end])
        else _LEFT
        for number, (start, end) in zip(group.numbers, bounds, strict=True)
    ]


def _describe_symbols(
    cubin: Cubin, table: SymbolTable, indices: list[int]
) -> tuple[dict[int, int], dict[int, int]]:
    """By index, the number of the function that a symbol belongs to, and a digest of its other name."""
    indices = list(filter(len(table).__gt__, indices))
    symbols, owners, spellings = table.select(indices), cubin.ownership.owners, cubin.ownership.spellings
    homes, rests = {}, []
    for index, symbol, name in zip(indices, symbols, table.spell(symbols), strict=True):
        if (number := owners.get(symbol.st_shndx)) is not None:
            if (rest := _get_rest(name, spellings[number])) is not None:
                homes[index] = number
                rests.append(rest)
        elif not (symbol.st_shndx or is_dynamic_shared(symbol) or LITERAL.fullmatch(name)):
            homes[index] = _UNDEFINED
            rests.append(drop_counter(name))
    return homes, dict(zip(homes, map(xxh3_64_intdigest, cubin.renamer.rename(rests)), strict=True))


@lru_cache(maxsize=1 << 11)
def _get_rest(name: bytes, own_name: bytes) -> bytes | None:
    return strip_own_name(drop_counter(name), own_name)
