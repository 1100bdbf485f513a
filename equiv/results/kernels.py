"""What each kernel of one build costs, on each target."""

from enum import StrEnum
from typing import NamedTuple

from equiv.model import Build, Figures, Image, Occupancy, Problem


class KernelRow(NamedTuple):
    """One kernel on one target. Variants of one name with other figures have a row each."""

    symbol: str
    target: str
    kind: str
    files: tuple[str, ...]
    copies: int
    """The most that one of the files holds."""
    figures: Figures
    occupancy: Occupancy | None

    @property
    def spills(self) -> bool:
        """It keeps values in memory. A cubin does not tell spills from other uses of its stack frame."""
        figures = self.figures
        return bool(figures.stack or figures.local or figures.spills)


class Sort(StrEnum):
    OCCUPANCY = "occupancy"
    REGISTERS = "registers"
    STACK = "stack"
    SPILLS = "spills"
    SHARED = "shared"
    CODE = "code"
    COPIES = "copies"
    NAME = "name"


class KernelReport(NamedTuple):
    build: Build
    rows: tuple[KernelRow, ...]
    """In the order of `sort`, or else with what most deserves a look first."""
    sort: Sort | None
    block_size: int
    is_narrowed: bool
    """Kernels were asked for by name."""
    closed: tuple[Image, ...]
    """Images of a kind that tells no figures, and whose kernels are not known."""
    problems: tuple[Problem, ...]
    """The build's, and one for each image of machine code that could not be taken apart."""
