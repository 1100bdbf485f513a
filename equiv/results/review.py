"""What a review found, with every decision that it made."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from equiv.model import Build, Problem, Role
from equiv.model.figures import Figures, Occupancy
from equiv.results.gates import Answer, Notice


class Finding(StrEnum):
    """What `--fail-on` can name, from the gravest."""

    STACK = "stack"
    OCCUPANCY = "occupancy"
    TARGET = "target"
    REGISTERS = "registers"
    SHARED = "shared"
    REMOVED = "removed"
    CODE = "code"


WORSE = frozenset({Finding.STACK, Finding.OCCUPANCY})
ON_FIGURES = WORSE | {Finding.REGISTERS, Finding.SHARED}
DEFAULT_FAIL_ON = (Finding.STACK, Finding.OCCUPANCY, Finding.TARGET)


class Doubt(StrEnum):
    """Why a change cannot be judged."""

    NO_FIGURES = "no-figures"
    NO_LAUNCH_BOUND = "no-launch-bound"
    NO_OCCUPANCY_TABLE = "no-occupancy-table"
    NOT_LOCATED = "not-located"
    """The image differs somewhere that may be code or data."""


class Outcome(StrEnum):
    """The one heading under which a kernel is counted. Those that are findings have their values."""

    STACK = "stack"
    OCCUPANCY = "occupancy"
    TARGET = "target"
    REGISTERS = "registers"
    SHARED = "shared"
    CODE = "code"
    NOT_JUDGED = "not-judged"
    BETTER = "better"
    CHANGED = "changed"
    RENAMED = "renamed"
    EXTENDED = "extended"
    """It has one more target or variant."""
    MOVED = "moved"
    ADDED = "added"
    REMOVED = "removed"
    METADATA = "metadata"
    UNCHANGED = "unchanged"


class Cost(NamedTuple):
    """One copy of a kernel, in one build."""

    symbol: str
    file: str
    figures: Figures
    occupancy: Occupancy | None


class Frame(NamedTuple):
    """The stack frame of a device function, in bytes."""

    symbol: str
    old: int
    new: int

    @property
    def growth(self) -> int:
        return self.new - self.old


class Site(NamedTuple):
    """What became of one copy of a kernel on one target."""

    kind: str
    target: str
    old: Cost | None
    new: Cost | None
    findings: frozenset[Finding] = frozenset()
    """Whether `--fail-on` names them or not."""
    gains: frozenset[Finding] = frozenset()
    """Those of `WORSE` whose opposite happened."""
    stack_growth: int = 0
    """In bytes of local memory for each thread, and negative for a gain."""
    is_metadata_changed: bool = False
    is_kind_gone: bool = False
    """The kernel keeps the target only in another kind of image, such as PTX in place of a cubin."""
    is_dropped: bool = False
    """The whole build lost what the kernel lost here, which is then said once and not of each kernel."""
    doubt: Doubt | None = None
    frame: Frame | None = None
    """What grew, if the kernel has a dynamic stack and its own figures therefore do not show it."""


class KernelReview(NamedTuple):
    """One kernel, with all its targets, copies and variants."""

    symbol: str
    """In the new build's spelling, where it has one."""
    old_symbols: tuple[str, ...] = ()
    """Its other names in the old build, if it was renamed."""
    sites: tuple[Site, ...] = ()
    """An image that is the same in both builds need not be taken apart, and then has none."""
    findings: frozenset[Finding] = frozenset()
    is_better: bool = False
    is_code_changed: bool = False
    is_moved: bool = False
    is_added: bool = False
    is_removed: bool = False
    doubt: Doubt | None = None
    answer: Answer = Answer.PASSED
    """Under `--fail-on`, and before `--accept`."""
    is_accepted: bool = False
    outcome: Outcome = Outcome.UNCHANGED
    worst: Site | None = None
    """The site that shows the outcome best."""
    is_alarming: bool = False
    """Its outcome is a loss, or one that does not pass."""


class OtherChange(NamedTuple):
    """Of code or data that is no kernel's own: a device function, a variable, a section, a whole image."""

    role: Role
    symbol: str
    """Of the module, the name of the part."""
    finding: Finding | None
    doubt: Doubt | None
    targets: tuple[str, ...]
    files: tuple[str, ...]
    answer: Answer
    is_accepted: bool


class DroppedTarget(NamedTuple):
    """One for which the new build has no code at all, or no machine code."""

    target: str
    keeps_other_code: bool
    kernels: int
    answer: Answer
    """It passes also if every one of the kernels is accepted."""


class Question(NamedTuple):
    """The options of a review."""

    fail_on: tuple[Finding, ...]
    accept: tuple[str, ...]
    kernel: tuple[str, ...]
    block_size: int
    subset: bool


class Details(NamedTuple):
    question: Question
    kernels: tuple[KernelReview, ...]
    """The worst first."""
    others: tuple[OtherChange, ...]
    dropped: tuple[DroppedTarget, ...]
    warnings: tuple[Notice, ...]
    is_occupancy_judged: bool
    """For every changed kernel that has figures."""

    @property
    def judged(self) -> tuple[KernelReview | OtherChange, ...]:
        return *self.kernels, *self.others


class Rename(NamedTuple):
    old: str
    new: str


@dataclass(frozen=True)
class Review:
    """True when it passed, so that `assert equiv.review(a, b)` is right."""

    answer: Answer
    worse: frozenset[str]
    better: frozenset[str] = field(repr=False)
    code_changed: frozenset[str] = field(repr=False)
    moved: frozenset[str] = field(repr=False)
    added: frozenset[str] = field(repr=False)
    removed: frozenset[str] = field(repr=False)
    renamed: frozenset[Rename] = field(repr=False)
    problems: tuple[Problem, ...]
    old: Build = field(repr=False)
    new: Build = field(repr=False)
    details: Details = field(repr=False)
    """For the reports. It is not part of the stable interface."""

    @property
    def passed(self) -> bool:
        return self.answer is Answer.PASSED

    def __bool__(self) -> bool:
        return self.passed
