"""What a package reader hands back."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from equiv.binary.span import Span
from equiv.errors import Unsupported


class PackageMember(NamedTuple):
    name: str
    """With `/`. Names can repeat. Empty for the content of a singly compressed file."""
    chunks: Iterable[bytes] | None
    """To be read at most once, before the next member is asked for. None for a link or a special member."""
    original: str = ""
    """For a hard link, the earlier member that has its content."""
    link: str = ""
    """For a symlink, the path that it holds."""
    compression: str = ""
    """The name of the `Compression` with which the package stores it."""
    size: int | None = None
    """Given only where `chunks` can also be read later, and in another thread."""


PackageReader = Callable[[Span], Iterator[PackageMember]]


def mark_compressed(members: Iterable[PackageMember], compression: str) -> Iterator[PackageMember]:
    """A member that has a compression of its own keeps it."""
    for member in members:
        yield member._replace(compression=compression) if compression and not member.compression else member


def tidy_name(name: str) -> str:
    while name.startswith("./"):
        name = name[2:]
    return name or "."


def refuse_package(what: str, offset: int | None = None) -> Unsupported:
    return Unsupported(f"{what} is not read: unpack it, or leave it out with --exclude", offset)


def iter_failing(error: Exception) -> Iterator[bytes]:
    """Fails only when read, so that the problem gets the member's name and can be excluded."""
    yield from ()
    raise error


class RefusedChunks:
    """Fails only when read, so that the other members are still seen and this one can be excluded."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __iter__(self) -> Iterator[bytes]:
        raise Unsupported(self._reason)
