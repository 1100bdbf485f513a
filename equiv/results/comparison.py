"""What a comparison found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from equiv.model import Build, Category, Clue, Image, PathMap, Problem, Role, Side, Verdict
from equiv.results.gates import Answer, StorageReport, get_verdict_answer, get_worst_answer
from equiv.results.tracks import Track


class ImagePair(NamedTuple):
    left: Image | None
    right: Image | None
    verdict: Verdict
    """A lone image is differing, or inconclusive if its partner may be among what was not read."""
    categories: frozenset[Category] = frozenset()
    """In a differing pair, what differs. Empty if only the layout does, which may or may not move data."""
    lacks_target: bool = False
    """For a lone image: the other side lacks its file, or has its code for other kinds or targets only."""

    @property
    def image(self) -> Image:
        image = self.left or self.right
        assert image is not None
        return image


class Pairing(StrEnum):
    """How two files were taken for one."""

    PATH = "path"
    VERSIONS = "path without versions and hashes"
    NAME = "base name"
    IMAGES = "same images"
    KERNELS = "kernel names"
    ONLY = "being the only one"
    NONE = "no partner"


class FilePair(NamedTuple):
    left: str | None
    right: str | None
    """None where that side has no such file, or one without device code."""
    pairing: Pairing
    verdict: Verdict
    images: tuple[ImagePair, ...]
    is_reordered: bool = False
    """Its containers stand in another order, which is no difference."""

    @property
    def name(self) -> str:
        return self.left or self.right or ""

    @property
    def is_lone(self) -> bool:
        return not (self.left and self.right)


class Whereabouts(NamedTuple):
    file: FilePair
    pair: ImagePair


class CopyTrack(NamedTuple):
    """The track of one copy of a kernel, and where its ends lie."""

    track: Track
    old_at: Whereabouts | None
    new_at: Whereabouts | None


class Status(StrEnum):
    CHANGED = "changed"
    MOVED = "moved"
    RENAMED = "renamed"
    """These two hold only where its code, data and figures are the same."""
    ADDED = "added"
    REMOVED = "removed"


class ResourceChange(NamedTuple):
    name: str
    """Such as `registers`, `stack`, `vgpr spills`, `shared`, `constant` or `code`."""
    left: int
    right: int

    @property
    def is_local_memory(self) -> bool:
        """A stack frame or spills: what slows a kernel down without a word from the compiler."""
        return self.name in ("stack", "dynamic stack", "local") or self.name.endswith("spills")


class Site(NamedTuple):
    """What became of one kernel, function or variable in the images of one kind and target."""

    kind: str
    target: str
    status: Status
    categories: frozenset[Category] = frozenset()
    resources: tuple[ResourceChange, ...] = ()
    occupancy: tuple[float, ...] = ()
    """The left's and the right's, if both are known and they differ."""
    new_symbol: str = ""
    """If it was renamed."""

    @property
    def lost_occupancy(self) -> float:
        return max(self.occupancy[0] - self.occupancy[1], 0) if self.occupancy else 0

    @property
    def growth(self) -> int:
        """By how much the stack frame or the spills grew, or 0."""
        return max([0, *(figure.right - figure.left for figure in self.resources if figure.is_local_memory)])


class FileSite(NamedTuple):
    """What became of one copy, and the pairs of files that its two ends are in."""

    site: Site
    files: tuple[str, str]
    moved_to: str


class Change(NamedTuple):
    role: Role
    symbol: str
    """The left's spelling, where both sides have one."""
    sites: tuple[Site, ...]
    files: tuple[str, ...]
    moved_to: tuple[str, ...] = ()
    """The right's files that hold it in place of the left's."""
    file_sites: tuple[FileSite, ...] = ()
    """Also of a copy more or fewer, which `sites` leaves out if it has more to say."""

    @property
    def growth(self) -> int:
        return max((site.growth for site in self.sites if site.resources), default=0)

    @property
    def lost_occupancy(self) -> float:
        return max((site.lost_occupancy for site in self.sites if site.occupancy), default=0)

    @property
    def new_symbols(self) -> list[str]:
        return sorted({site.new_symbol for site in self.sites} - {""})

    @property
    def status(self) -> Status:
        statuses = {site.status for site in self.sites}
        if Status.CHANGED not in statuses and not statuses.isdisjoint((Status.RENAMED, Status.MOVED)):
            return Status.RENAMED if Status.RENAMED in statuses else Status.MOVED
        return statuses.pop() if len(statuses) == 1 else Status.CHANGED

    @property
    def outcome(self) -> Status | Category:
        """Its status, or the gravest of what changed."""
        if self.status is not Status.CHANGED:
            return self.status
        is_lacking = any(site.status in (Status.ADDED, Status.REMOVED) for site in self.sites)
        if is_lacking or any(Category.CODE in site.categories for site in self.sites):
            return Category.CODE
        has_data = any(Category.DATA in site.categories for site in self.sites)
        return Category.DATA if has_data else Category.METADATA


class Finding(NamedTuple):
    """One copy's share of a `Change`."""

    track: Track
    site: Site
    file: str
    moved_to: str


class ModuleChange(NamedTuple):
    """A difference that belongs to no kernel: a section, a load attribute, a SYCL property, the layout."""

    category: Category
    name: str
    detail: str
    """For a load attribute, its two values."""
    targets: tuple[str, ...]
    files: tuple[str, ...]


class TargetChange(NamedTuple):
    """Images that only one side has, within files that both have."""

    target: str
    kinds: tuple[str, ...]
    side: Side
    files: tuple[str, ...]
    is_whole: bool
    """The other side has nothing at all for this target."""


@dataclass(frozen=True)
class Comparison:
    """True when it passed, so that `assert equiv.compare(a, b)` is right."""

    verdict: Verdict
    changed_kernels: frozenset[str]
    changed_functions: frozenset[str] = field(repr=False)
    changed_variables: frozenset[str] = field(repr=False)
    changed_targets: frozenset[str] = field(repr=False)
    rules: frozenset[str]
    problems: tuple[Problem, ...]
    left: Build = field(repr=False)
    right: Build = field(repr=False)
    details: "Details" = field(repr=False)
    """For the reports. It is not part of the stable interface."""

    @property
    def answer(self) -> Answer:
        """The gates are heard only once the verdict passes."""
        if not self.verdict.is_equivalent:
            return get_verdict_answer(self.verdict)
        return get_worst_answer(gate.answer for gate in self.details.storage.gates)

    @property
    def passed(self) -> bool:
        return self.answer is Answer.PASSED

    @property
    def is_only_metadata(self) -> bool:
        pairs = (pair for file in self.details.files for pair in file.images)
        differing = {pair.categories for pair in pairs if not pair.verdict.is_equivalent}
        return not self.problems and differing == {frozenset({Category.METADATA})}

    def __bool__(self) -> bool:
        return self.passed


class Details(NamedTuple):
    files: tuple[FilePair, ...]
    changes: tuple[Change, ...]
    module_changes: tuple[ModuleChange, ...]
    target_changes: tuple[TargetChange, ...]
    clues: frozenset[Clue]
    rules: Mapping[str, "RuleUse"]
    subset: bool
    storage: StorageReport
    path_map_advice: PathMap = ()
    """The pairs that would make differing source paths equal, beside those already given."""
    findings: tuple[Finding, ...] = ()
    """With those in a file or on a target that one side lacks, as far as they were followed."""


class RuleUse(NamedTuple):
    summary: str
    cure: str
    images: int
    """Distinct pairs of images in which it mattered."""
