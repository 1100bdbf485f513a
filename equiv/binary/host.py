"""What the search for device code needs of a host file, whatever its format."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from equiv.binary.addresses import AddressSpace
from equiv.binary.span import Span


class HostSection(NamedTuple):
    name: str
    type: int
    """The ELF section type; 0 in other formats."""
    offset: int
    size: int
    """0 where the file holds no bytes for it, as in a separate debug file."""
    loaded: bool = True
    """Whether it is part of the running program: SHF_ALLOC, or in COFF neither removed nor discardable."""

    @property
    def end(self) -> int:
        return self.offset + self.size


class HostSymbol(NamedTuple):
    offset: int
    """In the file."""
    size: int
    """0 where the format or the assembler did not record one."""
    name: str


class HostFile:
    """By itself, a file in no host format."""

    def __init__(self, span: Span, sections: Sequence[HostSection] = ()) -> None:
        self.span = span
        self.sections = sections

    @cached_property
    def addresses(self) -> AddressSpace:
        """Empty where pointers cannot be followed."""
        return AddressSpace(self.span)

    def iter_symbols_at(self, offsets: Sequence[int]) -> Iterator[HostSymbol]:
        """The data symbols that start at, or cover, any of these sorted file offsets."""
        return iter(())


def find_section(sections: Sequence[HostSection], offset: int) -> HostSection | None:
    """The last of these sorted sections to start at or before an offset."""
    position = bisect_right(sections, offset, key=attrgetter("offset"))
    return sections[position - 1] if position else None
