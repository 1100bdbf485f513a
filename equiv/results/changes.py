"""What became of each kernel between two builds. Every command that takes two builds shares it."""

from collections.abc import Sequence
from enum import StrEnum
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from equiv.model import Category, Image, Occupancy, Owner, Role, Row
from equiv.results.gates import Answer

if TYPE_CHECKING:
    from equiv.results.policy import Limit


class Finding(StrEnum):
    """What `--fail-on` can name, from the gravest."""

    SLOWER = "slower"
    STACK = "stack"
    OCCUPANCY = "occupancy"
    TARGET = "target"
    REGISTERS = "registers"
    SHARED = "shared"
    REMOVED = "removed"
    CODE = "code"


class Doubt(StrEnum):
    """Why a change cannot be judged."""

    NO_FIGURES = "no-figures"
    UNKNOWN_FIGURE = "unknown-figure"
    """Machine code does not tell a figure that the rule needs."""
    NO_LAUNCH_BOUND = "no-launch-bound"
    NO_OCCUPANCY_TABLE = "no-occupancy-table"
    NOT_LOCATED = "not-located"
    """The image differs somewhere that may be code or data."""


class FailRule(NamedTuple):
    loss: str
    """What a report says that the run was checked for."""
    help: str
    doubts: frozenset[Doubt] = frozenset()
    """A change with one of these cannot be held to the rule, so the answer is not known."""
    is_default: bool = False


_FIGURES = frozenset({Doubt.NO_FIGURES, Doubt.UNKNOWN_FIGURE})
_OCCUPANCY = _FIGURES | {Doubt.NO_LAUNCH_BOUND, Doubt.NO_OCCUPANCY_TABLE}
FAIL_RULES = {
    Finding.SLOWER: FailRule(
        "likely slowdowns", "a change that mostly costs time", _OCCUPANCY, is_default=True
    ),
    Finding.STACK: FailRule("more stack or spills", "any more stack, local memory or spills", _FIGURES),
    Finding.OCCUPANCY: FailRule("lower occupancy", "any lower theoretical occupancy", _OCCUPANCY),
    Finding.TARGET: FailRule("lost targets", "a GPU lost the kernel, or its machine code", is_default=True),
    Finding.REGISTERS: FailRule("more registers", "more registers", _FIGURES),
    Finding.SHARED: FailRule("more shared memory", "more shared memory", _FIGURES),
    Finding.REMOVED: FailRule("removed kernels", "a kernel is gone"),
    Finding.CODE: FailRule(
        "changed code",
        "any change but of names, files, stamps and debug information",
        frozenset({Doubt.NOT_LOCATED}),
    ),
}
DEFAULT_FAIL_ON = tuple(finding for finding, rule in FAIL_RULES.items() if rule.is_default)
WORSE = frozenset({Finding.STACK, Finding.OCCUPANCY})
COUNTS = ("instructions", "fp64_instructions", "global_loads", "loaded_bytes")
"""These change with every edit, so words tell them only as the reason for an alarm."""
_SIZES = frozenset({"code", *COUNTS})


class Outcome(StrEnum):
    """The one heading under which a review counts a kernel. Those that are findings have their values."""

    SLOWER = "slower"
    STACK = "stack"
    OCCUPANCY = "occupancy"
    TARGET = "target"
    REGISTERS = "registers"
    SHARED = "shared"
    CODE = "code"
    NEW_STACK = "new-stack"
    """A new kernel that has a stack or spills."""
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


class CompareOutcome(StrEnum):
    """The one heading under which a comparison counts a kernel, from the gravest."""

    STACK = "stack"
    OCCUPANCY = "occupancy"
    FIGURES = "figures"
    """The same code and data with other figures, such as a launch bound."""
    CODE = "code"
    DATA = "data"
    METADATA = "metadata"
    REMOVED = "removed"
    ADDED = "added"
    RENAMED = "renamed"
    MOVED = "moved"
    UNPROVEN = "unproven"
    """This and the rest are for the page, which also lists the kernels that did not change."""
    LEFT_ONLY = "left-only"
    RIGHT_ONLY = "right-only"
    UNCHANGED = "unchanged"
    """Its own parts are equal. That proves nothing: it may call or read what did change in its image."""
    NORMALISED = "normalised"
    IDENTICAL = "identical"


class Status(StrEnum):
    CHANGED = "changed"
    MOVED = "moved"
    RENAMED = "renamed"
    """These two hold only where its code, data and figures are the same."""
    ADDED = "added"
    REMOVED = "removed"


class How(StrEnum):
    """How the two copies of a site were paired, or why it has only one."""

    SAME = "same"
    """The same name in the same place. A generated id in its symbol may differ."""
    MOVED = "moved"
    RENAMED = "renamed"
    ADDED = "added"
    REMOVED = "removed"
    COPY = "copy"
    """One copy more or fewer of code that both builds have."""


Move = tuple[Owner, Owner, How]
"""The old and the new name of a copy, and how the two were paired."""


class Loss(StrEnum):
    """What a GPU lost of a kernel."""

    ALL_CODE = "code"
    MACHINE_CODE = "machine code"
    """Its driver can still compile the kernel, as from PTX."""


class Copy(NamedTuple):
    """One kernel, device function or variable in one image."""

    image: Image
    row: Row


class Cost(NamedTuple):
    """What the figures of an old and a new copy say. Many sites share one."""

    findings: frozenset[Finding] = frozenset()
    gains: frozenset[Finding] = frozenset()
    """Those of `WORSE` whose opposite happened."""
    changed: tuple[str, ...] = ()
    """The fields of `Figures` that a report shows, that both copies know, and that differ."""
    old_occupancy: Occupancy | None = None
    new_occupancy: Occupancy | None = None
    lost_occupancy: float = 0
    """As a share of the old occupancy, and negative for a gain."""
    growth: int = 0
    """In bytes of local memory for each thread, and negative for a gain."""
    doubt: Doubt | None = None
    reasons: tuple[str, ...] = ()
    """Why it is likely to be slower, in a few words each."""
    evidence: tuple[str, ...] = ()
    """The figures that show those reasons, with `occupancy` among them."""


class Site(NamedTuple):
    """What became of one copy on one target."""

    kind: str
    target: str
    old: Copy | None
    new: Copy | None
    how: How
    files: tuple[str, str] = ("", "")
    """The names of the pairs of files that hold its first and its last copy."""
    categories: frozenset[Category] = frozenset()
    """What differs between its two copies."""
    findings: frozenset[Finding] = frozenset()
    """Whether `--fail-on` names them or not."""
    cost: Cost = Cost()
    is_code_changed: bool = False
    """Its instructions or its own data differ, in more than the names that they spell."""
    moved_to: str = ""
    """The new build's file, if the copy went to another one."""
    is_lone: bool = False
    """The other build lacks its whole file or target, which `compare` reports in place of each kernel."""
    is_fallback: bool = False
    """It is PTX beside machine code for the same target, so what it states costs that target nothing."""
    loss: Loss | None = None
    """With the finding `target`, for a copy that is gone. One that has a partner became a stub."""

    @property
    def first(self) -> Copy:
        return self.old or self.last

    @property
    def last(self) -> Copy:
        copy = self.new or self.old
        assert copy is not None
        return copy

    @property
    def new_symbol(self) -> str:
        """Empty unless it was renamed."""
        return self.last.row.symbol if self.how is How.RENAMED else ""

    @property
    def status(self) -> Status:
        if not (self.old and self.new):
            return Status.REMOVED if self.old else Status.ADDED
        # Metadata can hold the kernel's name.
        if self.how is How.RENAMED and not self.cost.changed and self.categories <= {Category.METADATA}:
            return Status.RENAMED
        return Status.CHANGED if self.categories or self.cost.changed else Status.MOVED


_get_how, _get_gains, _is_code_changed = map(attrgetter, ("how", "cost.gains", "is_code_changed"))


class KernelChange(NamedTuple):
    """A kernel, device function, variable or part of a module, with a site for each copy that changed."""

    role: Role
    symbol: str
    """In the new build's spelling, where it has one."""
    old_symbol: str
    """In the old build's spelling. Empty if that build lacks it."""
    sites: Sequence[Site]
    findings: frozenset[Finding] = frozenset()
    is_removed: bool = False
    doubt: Doubt | None = None
    outcome: Outcome = Outcome.UNCHANGED
    """Only a review sets this and the fields after it, since they depend on its options."""
    answer: Answer = Answer.PASSED
    """Before `--accept`."""
    is_accepted: bool = False
    reasons: tuple[str, ...] = ()
    """Those of the policy's entries that excuse something of it."""
    exceeded: "tuple[Limit, ...]" = ()
    """The ceilings that it has passed."""
    worst: Site | None = None
    """The site that shows the outcome best."""

    def has(self, how: How) -> bool:
        return how in map(_get_how, self.sites)

    @property
    def first_symbol(self) -> str:
        """What `compare` calls it."""
        return self.old_symbol or self.symbol

    @property
    def renamed_from(self) -> list[str]:
        if not self.has(How.RENAMED):
            return []
        old = {site.old.row.symbol for site in self.sites if site.old and site.how is How.RENAMED}
        return sorted(old - {self.symbol})

    @property
    def is_added(self) -> bool:
        return not self.old_symbol

    @property
    def is_better(self) -> bool:
        return (
            self.findings.isdisjoint((*WORSE, Finding.SLOWER))
            and not self.doubt
            and any(map(_get_gains, self.sites))
        )

    @property
    def is_code_changed(self) -> bool:
        return any(map(_is_code_changed, self.sites))

    @property
    def is_moved(self) -> bool:
        return self.has(How.MOVED)

    @property
    def files(self) -> list[str]:
        return sorted({file for site in self.sites for file in site.files})

    @property
    def moved_to(self) -> list[str]:
        return sorted({site.moved_to for site in self.sites} - {""})


def get_urgency(site: Site) -> tuple[int, float, bool, bool]:
    """Losses come first, then a stack frame that shrank, then other registers or memory."""
    cost = site.cost
    growth = max(cost.growth, 1) if Finding.STACK in cost.findings else 0
    return (
        growth,
        max(cost.lost_occupancy, 0),
        Finding.STACK in cost.gains,
        not _SIZES.issuperset(cost.changed),
    )


def get_status(sites: Sequence[Site]) -> Status:
    statuses = {site.status for site in sites}
    if Status.CHANGED not in statuses and not statuses.isdisjoint((Status.RENAMED, Status.MOVED)):
        return Status.RENAMED if Status.RENAMED in statuses else Status.MOVED
    return statuses.pop() if len(statuses) == 1 else Status.CHANGED


def get_difference(sites: Sequence[Site]) -> CompareOutcome:
    """The status of the sites, or the gravest kind of part that changed in them."""
    if (status := get_status(sites)) is not Status.CHANGED:
        return CompareOutcome(status.value)
    if any(Category.CODE in site.categories or not (site.old and site.new) for site in sites):
        return CompareOutcome.CODE
    has_data = any(Category.DATA in site.categories for site in sites)
    return CompareOutcome.DATA if has_data else CompareOutcome.METADATA


def get_compare_outcome(sites: Sequence[Site]) -> CompareOutcome:
    paired = [site.cost for site in sites if site.old and site.new]
    for finding in (Finding.STACK, Finding.OCCUPANCY):
        if any(finding in cost.findings for cost in paired):
            return CompareOutcome(finding.value)
    difference = get_difference(sites)
    is_retuned = difference is CompareOutcome.METADATA and any(cost.changed for cost in paired)
    return CompareOutcome.FIGURES if is_retuned else difference
