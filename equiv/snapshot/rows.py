"""What all formats share of a row: its packed form, and its symbol as a change to its name."""

from array import array
from collections.abc import Mapping
from itertools import takewhile
from operator import eq
from typing import Any

from equiv.errors import ContentError
from equiv.model import Category, Owner, PartKey, Table

CURE = "so it was edited or badly merged: take the snapshot again"


PackedRow = tuple[str, bytes, int, bytes]
"""A row's symbol, figures, size and digests."""


def make_table(rows: Mapping[Owner, PackedRow], **rest: Any) -> Table:
    owners = tuple(sorted(rows))
    symbols, figures, sizes, digests = zip(*map(rows.get, owners), strict=True) if rows else [()] * 4
    packed = b"".join(digests)
    return Table(owners, symbols, figures, array("Q", sizes), packed, **rest)


def read_digest(text: str) -> int:
    """One of 64 bits, in hexadecimal. It is empty where there is no such part."""
    if len(text) > 16 or text.strip("0123456789abcdef"):
        raise ContentError(f"expected a digest, found {text[:20]!r}")
    return int(text or "0", 16)


def read_parts(*halves: Mapping[Category, Mapping[str, str]]) -> dict[PartKey, int]:
    parts = (item for half in halves for item in half.items())
    digests = {(category, name): text for category, by_name in parts for name, text in by_name.items()}
    return {key: read_digest(text) for key, text in sorted(digests.items())}


def shorten_symbol(name: str, symbol: str) -> tuple[int, str, int]:
    """A rule renames only a generated id, and the rest of a long name would stand twice."""
    head = _count_alike(name, symbol)
    tail = _count_alike(name[head:][::-1], symbol[head:][::-1])
    return head, symbol[head : len(symbol) - tail], tail


def read_symbol(name: str, shortened: tuple[int, str, int] | None) -> str:
    if shortened is None:
        return name
    head, middle, tail = shortened
    if head + tail > len(name):
        raise ContentError(f"the symbol of {name} does not fit its name, {CURE}")
    return name[:head] + middle + name[len(name) - tail :]


def _count_alike(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
