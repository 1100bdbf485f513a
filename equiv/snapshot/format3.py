"""The keys of format 3. Those with a default may be absent.

    {
    "equiv_snapshot":3,
    "about":{...},     `About`
    "notes":{...},     `Notes`
    "files":[...],     each file, with the name of the group of each of its containers, in order
    "groups":[...]     each name with its `Group`, in the order in which `files` first names them
    }

A group holds all that is known of one source file and shares no line with another, so git merges edits to
different sources. `spelling` says how the checksums are taken.
"""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field

from equiv.model import LARGEST_FIGURE, Alignment, Bounds, Calls, Clue, Codec, Orphan, Role
from equiv.snapshot.format1 import Problem, Sealed, Selection, Sha256
from equiv.snapshot.format2 import Link, MappedFolder, ModuleParts, Suspect

VERSION = 3
START = b'{\n"equiv_snapshot":3,\n'
FRAME = START + b'"about":%s,\n"notes":%s,\n"files":%s,\n"groups":[\n%s\n]\n}\n'

Count = Annotated[int, Meta(ge=0, le=LARGEST_FIGURE)]
Files = list[tuple[str, list[str]]]


class About(Struct):
    """How every group was made. Each group's checksum covers this, so a merge cannot mix two recipes."""

    checksum: str
    written_by: str
    """The release of equiv."""
    read_by: str
    """The release that read the build. It differs if the snapshot was made from another snapshot."""
    search_version: Annotated[int, Meta(ge=1)]
    figures: tuple[str, ...]
    """The figures that it knows. Every other is unknown in every row."""
    root_file: str = ""
    selections: tuple[Selection, ...] = ()
    mapped_to: tuple[str, ...] = ()
    """The NEWs of `Notes.path_map`. Its OLDs differ from one checkout to the next."""


class Notes(Struct):
    """What belongs to no group."""

    checksum: str
    problems: tuple[Problem, ...] = ()
    path_map: tuple[MappedFolder, ...] = ()
    host_files: frozenset[str] = frozenset()
    links: tuple[Link, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    orphans: tuple[Orphan, ...] = ()


class Group(Struct):
    """The images of one container, which is mostly one source file. Containers with the same share it."""

    checksum: str
    """It also covers the group's name and the checksum of `About`."""
    images: Raw
    """A list of `Image`."""
    places: Raw
    """A list of `Place`: one for each time that `files` names the group, in the same order."""
    table: Raw
    """A list of `Entry`, sorted by role and name."""


class StoredImage(Struct, array_like=True):
    label: str
    codec: Codec
    stored_size: Count
    payload: str = ""
    """The SHA-256 of its compressed bytes and of how they are inflated."""
    joint: bool = False


class Place(Struct):
    """A container."""

    file: str
    format: str
    stored_size: Count
    images: Annotated[list[StoredImage], Meta(min_length=1)]
    section: str = ""
    symbol: str = ""
    registered: bool = False
    dynamic_shared: Count | None = None


class Form(Struct):
    version: Count
    digest: Sha256
    """Over all parts. With `alignments`, it decides whether two images are normalised-identical."""
    module: "Module"
    bare_digest: Sha256 | None = None
    removed: dict[str, str] = {}
    alignments: dict[str, dict[str, Bounds]] = {}
    devices: dict[str, str] = {}
    """For an Intel archive, the label of each device's rows."""


class Image(Struct):
    label: str
    kind: str
    target: str
    attributes: tuple[tuple[str, str], ...] = ()
    size: Count | None = None
    sha256: Sha256 | None = None
    seal: str = ""
    outline: dict[str, Any] = {}
    """The fields of `model.Outline` that are not at their default, nor given by the table."""
    form: Form | None = None
    sealed: Sealed | None = None


class Module(Struct):
    """What the table of an image, or of one of its devices, holds beside its rows."""

    unlisted: list[Count | None] | None = None
    """For each of `About.figures`, what a kernel has whose entry does not list it. If absent, it is as for
    the label before."""
    parts: ModuleParts = {}
    """The digests that are not as for the label before. An empty one stands for a part that it lacks."""
    fingerprints: ModuleParts = {}
    clues: dict[Clue, str] = {}
    debug_size: Count | None = None
    calls: dict[str, Calls] = {}
    alignments: dict[str, Alignment] = {}
    devices: dict[str, "Module"] = {}


class Heading(Struct):
    """The part of an entry that an outline needs."""

    name: str
    holders: str = field(name="in")
    """A 1 or a 0 for each label: whether it has this row. The labels are those of the images that have a
    form, in order, each followed by those of its devices, by name."""
    role: Role = Role.KERNEL
    symbol: tuple[Count, str, Count] | None = None
    """How many characters of the name it starts with, what follows, and how many it ends with."""


class Entry(Heading, kw_only=True):
    """One kernel, function or variable in all images of a group. Its `title` is only for a person."""

    digests: str
    """For each holder, with spaces between them: the 64 bits each of its code, data, metadata and
    fingerprint. They are written without the zeros at their end, in base64 without padding."""
    sizes: list[Annotated[int, Meta(ge=0)]]
    """For each holder."""
    uniform: dict[str, Count] = {}
    """The figures that are alike in all holders, but for those where `Module.unlisted` has null."""
    values: list[list[Count | str | None]] = []
    """The names of the columns, then a row for each holder in which they are not as `Module.unlisted`.
    A figure that cannot be known is null, and so is any that a function or variable does not list."""


FIRST_COLUMNS = ("target", "occupancy")
"""Of `Entry.values`: the holder's label, and text that is only for a person. The figures follow."""
SAME_DIGESTS = "^"
"""Stands in `Entry.digests` for those of the holder before."""
