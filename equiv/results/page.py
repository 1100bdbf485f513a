"""What the HTML page shows: a comparison or a review, with every kernel on every target, and some diffs."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from equiv.model import Build
from equiv.results.comparison import Comparison
from equiv.results.review import Outcome, Review
from equiv.results.show import PartDiff

MOST_LINES = 3000
"""Of the diff of one part. The page shows no more, and the budget counts no more."""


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
    LEFT_ONLY = "left-only"
    RIGHT_ONLY = "right-only"
    UNCHANGED = "unchanged"
    """Its own parts are equal. That proves nothing: it may call or read what did change in its image."""
    NORMALISED = "normalised"
    IDENTICAL = "identical"


class Trend(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    NEITHER = "neither"


class Measure(NamedTuple):
    """The figures of both sides by name, with occupancy in per cent. None for a side without the kernel."""

    before: tuple[tuple[str, float], ...] | None
    after: tuple[tuple[str, float], ...] | None


class Site(NamedTuple):
    """One variant of a kernel on one target, with all its copies."""

    kind: str
    target: str
    file: str
    """That of the first copy."""
    outcome: Outcome | CompareOutcome
    trend: Trend = Trend.NEITHER
    weight: float = 0
    """The bytes of stack or the per cent of occupancy that bear the outcome out."""
    measure: Measure = Measure((), ())
    change: int | None = None
    """If its two ends differ, the number under which `Page.diffs` may hold their diff."""


class Kernel(NamedTuple):
    symbol: str
    other_symbols: tuple[str, ...]
    """What the other build calls it."""
    outcome: Outcome | CompareOutcome
    trend: Trend
    sites: tuple[Site, ...]
    """The gravest first."""
    is_accepted: bool = False


class Saving(NamedTuple):
    target: str
    """Empty for what belongs to no image: the headers and the padding of containers."""
    size: int
    stored_size: int
    is_estimate: bool = False


class Page(NamedTuple):
    result: Comparison | Review
    builds: tuple[Build, Build]
    kernels: tuple[Kernel, ...]
    """Each once, and the worst first."""
    diffs: Mapping[int, tuple[PartDiff, ...]]
    notices: tuple[str, ...]
    """About disassemblers that are missing or failed."""
    savings: tuple[tuple[Saving, ...], ...]
    """For each build. The rows add up to all that it stores."""
