"""What a container reader is, and what it hands back. Readers never call each other: `scan` recurses."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from equiv.binary.host import HostFile
from equiv.binary.span import Span
from equiv.model import Attributes, Codec, Storage


class Entry(NamedTuple):
    """What a container says of some bytes in its open file. `scan` makes one `Image` of it, or several."""

    span: Span
    kind: str = ""
    """Empty to let the content decide. It may then be another container, whose images take its place
    and inherit its attributes and storage."""
    target: str = ""
    """Empty to ask the image."""
    attributes: Attributes = ()
    storage: Storage | None = None
    """None for an entry that is stored as it is."""
    seal: str = ""
    """Why it cannot be inflated, as a frozen `Seal` code. `span` then holds its stored bytes."""


class Inflated(NamedTuple):
    """What a compressed stream in host data came to."""

    path: str
    """Of a temporary file."""
    codec: Codec
    damage: str = ""
    """Why the stream broke off, if it did."""


class Child(NamedTuple):
    """Host bytes inside a container or a host file, to be searched in their turn."""

    content: Span | bytes | Inflated
    """Bytes, where no slice or codec of the file leads to them."""
    symbol: str = ""
    is_package: bool = False


class Opened(NamedTuple):
    """A container as its reader sees it, in spans of an open file. `scan` makes a `Container` of it.

    With no entries it only hands over children, or keeps its bytes from being searched.
    """

    format: str
    stored: Span
    """All the bytes that it accounts for."""
    entries: Sequence[Entry] = ()
    children: Sequence[Child] = ()
    symbol: str = ""
    """Its own name, where the format gives it one."""
    requires: Sequence[str] = ()
    """The `symbol`s of containers in other files that hold this file's device code."""
    labels: Iterable[range] = ()
    """The bytes of `stored` that only label or place things, and so are not compared.
    Only the mutation test looks at them, once."""
    search_paths: Sequence[str] = ()
    """Where the runtime looks for what it `requires`."""


class MagicFormat(NamedTuple):
    """A format that starts with a magic number and is found anywhere.

    Each function takes a span from the magic to the end of the surrounding section or file.
    """

    magics: tuple[bytes, ...]
    is_plausible: Callable[[Span], bool]
    """Whether a magic in plain data has a sound header behind it. If so, a failure to open is damage."""
    open: Callable[[Span], Opened]
    sections: tuple[str, ...] = ()
    """Host sections that hold nothing but such containers and zeros."""
    section_types: tuple[int, ...] = ()
    measure: Callable[[Span], int | None] | None = None
    """Its stored size, where the header tells. A repeat of the same bytes is then opened only once."""
    is_text: bool = False
    """It ends by itself, and hides no compressed stream."""
    is_open_ended: bool = False
    """It states no length, so it is handed no more than its host symbol covers, up to the next container."""
    is_entry: Callable[[bytes, int], bool] | None = None
    """Takes the bytes before an image that seems bare, and its size. Whether they list it as an entry."""


class HostFormat(NamedTuple):
    """A format that is found through the structure of a host file.

    `open` is called for a file that holds one of the markers. It yields nothing if the marker misled.
    """

    markers: tuple[bytes, ...]
    open: Callable[[HostFile], Iterable[Opened]]
