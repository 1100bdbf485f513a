"""The string tables of a cubin and the names in them, with generated ids renamed."""

import re
from functools import lru_cache
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.occurrences import has_any
from equiv.images import cuda_names
from equiv.images.form_writer import NumberedId, Numbering

_PTX_SECTION = b".nv_debug_ptx_txt"
NUMBERED_PTX_SECTION = re.compile(rb"(%s)\.(\d+)(?=\0)" % re.escape(_PTX_SECTION))
_MOST_KEPT_SIZE = 8 << 20


class NameOffsets(NamedTuple):
    """Of all sections, or of the symbols of one table."""

    strings: bytes
    offsets: tuple[int, ...]


class Names(NamedTuple):
    """Tuples throughout, since several cubins share one."""

    tables: tuple[bytes, ...]
    raw_lists: tuple[tuple[bytes, ...], ...]
    """One for each `NameOffsets`, as the image spells them."""
    lists: tuple[tuple[bytes, ...], ...]
    ids: tuple[NumberedId, ...]


def read_names(tables: tuple[bytes, ...], wanted: tuple[NameOffsets, ...], numbering: Numbering) -> Names:
    """A unit's cubins for several targets come one after the other, and often have the same tables."""
    is_small = sum(map(len, tables)) + sum(len(each.strings) for each in wanted) <= _MOST_KEPT_SIZE
    names = (_read_or_recall if is_small else _read)(tables, wanted, tuple(numbering.iter_ids()))
    numbering.add_each(names.ids)
    return names


def _read(tables: tuple[bytes, ...], wanted: tuple[NameOffsets, ...], ids: tuple[NumberedId, ...]) -> Names:
    numbering = Numbering()
    numbering.add_each(ids)
    new_tables = tuple(_rename_table(table, numbering) for table in tables)
    new_names: dict[bytes, bytes] = {}
    for table, renamed in zip(tables, new_tables, strict=True):
        if renamed != table:
            new_names.update(zip(table.split(b"\0"), renamed.split(b"\0"), strict=True))
    raw_lists = tuple(tuple(elf.get_strings(*each)) for each in wanted)
    lists = tuple(tuple(map(new_names.get, raw, raw)) for raw in raw_lists) if new_names else raw_lists
    return Names(new_tables, raw_lists, lists, tuple(numbering.iter_ids()))


_read_or_recall = lru_cache(maxsize=4)(_read)


def _rename_table(table: bytes, numbering: Numbering) -> bytes:
    renamed = cuda_names.rename(table, numbering)
    return NUMBERED_PTX_SECTION.sub(rb"\1", renamed) if has_any(renamed, _PTX_SECTION) else renamed
