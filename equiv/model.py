"""The records that every room speaks. They are plain, picklable data and hold no open file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

Attributes = tuple[tuple[str, str], ...]
"""What a runtime reads beside an image, as names and values."""

UNKNOWN = "unknown"
"""The kind or the target of an image that tells neither."""

PathMap = tuple[tuple[str, str], ...]
"""The folders of `--path-map`, each as OLD and NEW."""

MOST_NESTING = 8

SEARCH_VERSION = 2
"""Rises when a release finds code that the last one did not, or cuts, names or labels an image differently.
A snapshot records it, and the build that it is compared with is searched in that version."""


class Verdict(StrEnum):
    """Declared from best to worst."""

    IDENTICAL = "identical"
    NORMALISED_IDENTICAL = "normalised-identical"
    INCONCLUSIVE = "inconclusive"
    DIFFERING = "differing"

    @property
    def is_equivalent(self) -> bool:
        return self in (Verdict.IDENTICAL, Verdict.NORMALISED_IDENTICAL)


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"

    @property
    def other(self) -> "Side":
        return Side.RIGHT if self is Side.LEFT else Side.LEFT


class Codec(StrEnum):
    NONE = "none"
    LZ4 = "lz4"
    ZLIB = "zlib"
    ZSTD = "zstd"
    GZIP = "gzip"
    BZIP2 = "bzip2"
    XZ = "xz"
    LZMA = "lzma"
    UNKNOWN = "unknown"


class Slice(NamedTuple):
    offset: int
    size: int


class Inflate(NamedTuple):
    codec: Codec
    size: int


class Location(NamedTuple):
    """How to get some bytes: a range of a file, then slices and codecs in turn."""

    path: str
    stored: Slice
    steps: tuple[Slice | Inflate, ...] = ()

    @property
    def size(self) -> int:
        return self.steps[-1].size if self.steps else self.stored.size


class Storage(NamedTuple):
    codec: Codec
    stored_size: int
    """For an image compressed jointly with others, its share by inflated size."""
    joint: bool = False
    """Compressed as one stream with other images: a `--concat` group or a compressed bundle."""


class Outline(NamedTuple):
    """What is cheap to learn about an image, and so is known even where equal bytes need no parts."""

    kernels: tuple[str, ...] = ()
    compiler: str = ""
    """As a person would name it: `ptxas 13.4.92`, `clang 22.1.8`."""
    abi: str = ""
    """What the loader must know: a cubin's toolkit (`13.4`), a PTX version, a code-object version."""
    empty: bool = False
    """Defines neither code nor data, like the stub that a link by nvcc adds."""


@dataclass(frozen=True, slots=True)
class Image:
    """One piece of device code for one target."""

    file: str
    container: int
    """The position of its container in the file, from 0."""
    kind: str
    target: str
    storage: Storage = field(repr=False)
    attributes: Attributes = field(default=(), repr=False)
    location: Location | None = field(default=None, repr=False, compare=False)
    """Valid only while the run that found the image lasts; a snapshot's images have none."""
    seal: str = field(default="", repr=False)
    """Why it cannot be inflated. It then stands for its stored bytes."""
    size: int | None = None
    sha256: str | None = field(default=None, repr=False)
    content: str = field(default="", repr=False)
    """Equal for two images of one run exactly when their bytes are proven equal; empty if unreadable."""
    outline: Outline = field(default=Outline(), repr=False)

    @property
    def codec(self) -> str:
        return self.storage.codec.value

    @property
    def counted_size(self) -> int:
        """In a total, its stored bytes stand for an image that cannot be inflated."""
        return self.size or self.storage.stored_size

    @property
    def identity(self) -> "Identity":
        return Identity(self.kind, self.target, self.content, self.seal, self.attributes)


class Identity(NamedTuple):
    """Two readable images are identical exactly when these are equal."""

    kind: str
    target: str
    content: str
    seal: str
    attributes: Attributes


@dataclass(frozen=True, slots=True)
class Container:
    """Images that a runtime is handed together, to choose from."""

    file: str
    index: int
    format: str
    offset: int | None
    """None in a snapshot, where it would change with every edit to host code."""
    stored_size: int
    images: tuple[Image, ...] = field(repr=False)
    section: str = ""
    symbol: str = ""
    """The name by which host code tells it from other blobs in plain data."""
    registered: bool = False
    """In a device section, where start-up code registers it wherever it stands."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that was not read or not understood. A run with a problem never passes."""

    code: str
    file: str
    message: str
    offset: int | None = None
    side: Side | None = None


class SkipReason(StrEnum):
    PROBE = "compiler probe"
    THIN_ARCHIVE = "thin archive"
    SYMLINK = "symlink"
    SPECIAL_FILE = "special file"
    EXCLUDED = "excluded path"
    NOT_INCLUDED = "path not included"
    KIND = "image of a skipped kind"
    SUBSET = "file outside the subset"
    NOT_IN_SNAPSHOT = "file that the snapshot's release could not read"


class Skip(NamedTuple):
    file: str
    reason: SkipReason


class Link(NamedTuple):
    """A symlink within a build. Both names are spelt as a `Container.file` is."""

    file: str
    target: str
    """The file or folder that it leads to in the end. Empty if that is nothing that was read."""


class Suspect(NamedTuple):
    """A file in which nothing was found, though it may stand for device code."""

    file: str
    reason: str
    """Follows the file's name in a sentence."""
    sha256: str
    is_pointer: bool = False
    """It certainly stands for bytes that were not read, as a Git LFS pointer does."""


@dataclass(frozen=True, slots=True)
class Selection:
    """The options that narrow what is looked at."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    skip_kinds: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.include or self.exclude or self.skip_kinds)


@dataclass(frozen=True)
class Build:
    """All the device code of one folder, file, package or snapshot."""

    path: str
    containers: tuple[Container, ...] = field(repr=False)
    problems: tuple[Problem, ...] = ()
    skipped: tuple[Skip, ...] = field(default=(), repr=False)
    selections: tuple[Selection, ...] = field(default=(), repr=False)
    """Each narrows further: the caller's, and those that a snapshot was taken with."""
    root_file: str = field(default="", repr=False)
    """When the build is one file and not a folder, its name. Every `file` then starts with it."""
    host_files: frozenset[str] = field(default=frozenset(), repr=False)
    """Files that were searched and hold no device code. A snapshot keeps only libraries and programs."""
    is_snapshot: bool = field(default=False, repr=False)
    links: tuple[Link, ...] = field(default=(), repr=False)
    suspects: tuple[Suspect, ...] = field(default=(), repr=False)
    path_map: PathMap = field(default=(), repr=False)
    search_version: int = field(default=SEARCH_VERSION, repr=False)

    @cached_property
    def images(self) -> tuple[Image, ...]:
        return tuple(image for container in self.containers for image in container.images)

    @cached_property
    def targets(self) -> frozenset[str]:
        return frozenset(image.target for image in self.images)

    @cached_property
    def kernels(self) -> frozenset[str]:
        """By raw symbol."""
        # Copies of an image share one tuple, and hashing it again for each would show.
        lists = {id(image.outline.kernels): image.outline.kernels for image in self.images}
        return frozenset().union(*lists.values())


class Role(StrEnum):
    KERNEL = "kernel"
    FUNCTION = "function"
    VARIABLE = "variable"
    MODULE = "module"


class Category(StrEnum):
    CODE = "code"
    DATA = "data"
    METADATA = "metadata"


class Owner(NamedTuple):
    role: Role
    name: str
    """Canonical: generated ids in it are renamed."""


MODULE = Owner(Role.MODULE, "")
LAYOUT = "layout"
"""The module's part that holds every order, index and offset that was tidied out of the others."""


class Part(NamedTuple):
    """Two images are normalised-identical exactly when their parts are equal."""

    owner: Owner
    category: Category
    name: str
    content: bytes


class Member(NamedTuple):
    """What one kernel, function or variable comes to. A digest is empty where there is no such part."""

    symbol: str
    """As the image spells it."""
    code: str
    data: str
    metadata: str
    size: int
    """The bytes of the image that are its own."""
    resources: tuple[tuple[str, int], ...]

    @property
    def digests(self) -> tuple[str, str, str]:
        return self.code, self.data, self.metadata


class Rule(NamedTuple):
    """Names one kind of noise that a GPU cannot notice."""

    name: str
    summary: str
    cure: str = ""
    """How a build avoids the noise, where it can."""


class Clue(StrEnum):
    """A well-known cause of differences. It explains, and never excuses."""

    SOURCE_PATHS = "source-paths"
    DATA_PLACEMENT = "data-placement"
    KERNEL_IDS = "kernel-ids"


class Form(NamedTuple):
    """The parts of an image, as digests.

    `digest` is a whole SHA-256 over all parts and alone decides. The others are cut short, since they
    only say where a difference lies.
    """

    version: int
    digest: str
    members: Mapping[Owner, Member]
    module: Mapping[tuple[Category, str], str]
    removed: Mapping[str, str]
    """For each rule, a digest of what it removed."""
    clues: Mapping[Clue, str]
    """Where two of these digests differ, that cause is at work."""
    source_paths: tuple[str, ...] = ()
    """The paths that `--path-map` could map, as the image spells them. A snapshot does not keep them."""
    devices: Mapping[str, Mapping[Owner, Member]] = {}
    """For an image that holds a binary for each of several devices, the members of each by its name.
    Their parts in `module` are named `DEVICE: PART`."""
    bare_digest: str = ""
    """What `digest` would be without the load attributes, if they only repeat what the image says."""

    @property
    def kernel_symbols(self) -> list[str]:
        return [member.symbol for owner, member in self.members.items() if owner.role is Role.KERNEL]


class Sealed(NamedTuple):
    """Stands where a `Form` would, for an image that cannot be taken apart."""

    code: str
    reason: str


Forms = Mapping[Identity, Form | Sealed]
