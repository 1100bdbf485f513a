"""All that was found in one folder, file, package or snapshot."""

import shlex
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from equiv import __version__
from equiv.model.figures import FIGURES
from equiv.model.image import Container, Image
from equiv.model.verdict import Side
from equiv.model.versions import SEARCH_VERSION, SearchVersion, get_search

RELEASE = __version__

PathMap = tuple[tuple[str, str], ...]
"""The folders of `--path-map`, each as OLD and NEW."""


def describe_path_map(path_map: PathMap) -> str:
    return " ".join(f"--path-map {shlex.quote(f'{old}={new}')}" for old, new in path_map)


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that was not read or not understood. A run with a problem never passes."""

    code: str
    file: str
    message: str
    offset: int | None = None
    side: Side | None = None
    advice: str = field(default="", repr=False, compare=False)
    """What to do, where the usual advice for its code would not help. A snapshot does not keep it."""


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


class Orphan(NamedTuple):
    """A kernel that the host registers, and that no image has."""

    symbol: str
    file: str
    vendors: tuple[str, ...]
    is_certain: bool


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
    orphans: tuple[Orphan, ...] = field(default=(), repr=False)
    """Only a snapshot keeps them, since finding them takes another look at the host's files."""
    path_map: PathMap = field(default=(), repr=False)
    search_version: int = field(default=SEARCH_VERSION, repr=False)
    known_figures: frozenset[str] = field(default=frozenset(FIGURES), repr=False)
    """A snapshot lacks those that its release did not read. They are None in all its rows."""
    read_by: str = field(default=RELEASE, repr=False)
    """The release of equiv that read its images. Empty from a snapshot of format 1 or 2."""
    policy_file: str = field(default="", repr=False)
    """The file whose settings the run used, for the reports to name."""

    @property
    def search(self) -> SearchVersion:
        return get_search(self.search_version)

    @property
    def counts_callees(self) -> bool:
        """Whether a kernel's figures tell the stack of what it calls. An older snapshot's do not."""
        return "callee_stack" in self.known_figures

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
