"""What the gates on one build found."""

from dataclasses import dataclass, field
from typing import NamedTuple

from equiv.model import Build, Floor, Problem
from equiv.results.gates import Answer, Compression, Gate, Notice, Stored, get_worst_answer


@dataclass(frozen=True)
class Check:
    """True when it passed, so that `assert equiv.check(path, compressed=True)` is right."""

    gates: tuple[Gate, ...]
    problems: tuple[Problem, ...]
    """A build without device code has one, so a check with no gates can still fail."""
    warnings: tuple[Notice, ...]
    build: Build = field(repr=False)
    details: "Details" = field(repr=False)
    """For the reports. It is not part of the stable interface."""

    @property
    def answer(self) -> Answer:
        return Answer.UNKNOWN if self.problems else get_worst_answer(gate.answer for gate in self.gates)

    @property
    def passed(self) -> bool:
        return self.answer is Answer.PASSED

    def __bool__(self) -> bool:
        return self.passed


class Details(NamedTuple):
    stored: Stored
    compression: Compression
    floors: tuple[Floor, ...]
    """The highest for each runtime."""
