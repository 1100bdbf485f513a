"""The entries of a group of format 3 as the tables of its images."""

from binascii import a2b_base64
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

from equiv.errors import ContentError
from equiv.model import (
    NO_FIGURES,
    PACKED_DIGESTS,
    PACKED_FIGURES,
    UNKNOWN_FIGURE,
    Figures,
    Owner,
    PartKey,
    Role,
    Table,
)
from equiv.snapshot import format3
from equiv.snapshot.rows import CURE, PackedRow, make_table, read_digest, read_parts, read_symbol

_UNKNOWN = [UNKNOWN_FIGURE] * len(NO_FIGURES)
_PLACES: dict[object, int] = {name: place for place, name in enumerate(Figures._fields)}


def list_kernels(headings: Sequence[format3.Heading], labels: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The symbols of the kernels under each label."""
    if any(len(each.holders) != len(labels) or each.holders.strip("01") for each in headings):
        raise ContentError(f"an entry does not fit the images, {CURE}")
    kernels = [each for each in headings if each.role is Role.KERNEL]
    symbols = [read_symbol(each.name, each.symbol) for each in kernels]
    marks = "".join([each.holders for each in kernels]).encode().replace(b"0", b"\0")
    return {label: tuple(compress(symbols, marks[at :: len(labels)])) for at, label in enumerate(labels)}


def read_tables(
    entries: Sequence[format3.Entry], modules: Mapping[str, format3.Module], known: Sequence[str]
) -> dict[str, Table]:
    """By label, and without their devices."""
    unlisted, parts = _UNKNOWN, dict[PartKey, int]()
    unlisted_by_label, parts_by_label = {}, {}
    for label, module in modules.items():
        if module.unlisted is not None:
            stated = dict(zip(known, module.unlisted, strict=True))
            unlisted = _replace_nulls([stated.get(name) for name in Figures._fields])
        merged = sorted((parts | read_parts(module.parts)).items())
        parts = {key: digest for key, digest in merged if module.parts.get(key[0], {}).get(key[1]) != ""}
        unlisted_by_label[label], parts_by_label[label] = unlisted, parts
    rows = _read_rows(entries, unlisted_by_label)
    return {
        label: make_table(
            rows[label],
            module=parts_by_label[label],
            module_fingerprints=read_parts(module.fingerprints),
            clues={clue: read_digest(text) for clue, text in module.clues.items()},
            debug_size=module.debug_size,
            calls=module.calls,
            alignments=module.alignments,
        )
        for label, module in modules.items()
    }


def _read_rows(
    entries: Sequence[format3.Entry], unlisted: Mapping[str, list[int]]
) -> dict[str, dict[Owner, PackedRow]]:
    rows: dict[str, dict[Owner, PackedRow]] = {label: {} for label in unlisted}
    for entry in entries:
        owner, symbol = Owner(entry.role, entry.name), read_symbol(entry.name, entry.symbol)
        names, *values = entry.values or [[]]
        listed = {row[0]: row for row in values}
        columns = [(_PLACES[name], column) for column, name in enumerate(names) if name in _PLACES]
        uniform = [(_PLACES[name], value) for name, value in entry.uniform.items() if name in _PLACES]
        labels = compress(unlisted, map("1".__eq__, entry.holders))
        for label, size, digests in zip(labels, entry.sizes, _iter_digests(entry.digests), strict=True):
            figures: list[Any] = (unlisted[label] if entry.role is Role.KERNEL else _UNKNOWN).copy()
            for place, value in uniform:
                if figures[place] != UNKNOWN_FIGURE:
                    figures[place] = value
            if row := listed.pop(label, None):
                for place, column in columns:
                    figures[place] = UNKNOWN_FIGURE if row[column] is None else row[column]
            rows[label][owner] = symbol, PACKED_FIGURES.pack(*figures), size, digests
        if listed:
            raise ContentError(f"{entry.name} has a row for an image that lacks it")
    return rows


def _replace_nulls(figures: list[int | None]) -> list[int]:
    return [UNKNOWN_FIGURE if each is None else each for each in figures]


def _iter_digests(text: str) -> Iterator[bytes]:
    digests = b""
    for word in text.split(" "):
        if word != format3.SAME_DIGESTS:
            digests = a2b_base64(f"{word}==").ljust(PACKED_DIGESTS.size, b"\0")
        if len(digests) != PACKED_DIGESTS.size:
            raise ContentError(f"expected four digests, found {word[:60]!r}")
        yield digests
