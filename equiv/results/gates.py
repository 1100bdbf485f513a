"""The answer that every command gives, how builds are stored, and the gates on that."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from equiv.model import Build, Image, Verdict


class Answer(StrEnum):
    """Declared from best to worst."""

    PASSED = "passed"
    UNKNOWN = "not known"
    FAILED = "failed"


def get_worst_answer(answers: Iterable[Answer]) -> Answer:
    return max(answers, key=list(Answer).index, default=Answer.PASSED)


def get_verdict_answer(verdict: Verdict) -> Answer:
    if verdict.is_equivalent:
        return Answer.PASSED
    return Answer.FAILED if verdict is Verdict.DIFFERING else Answer.UNKNOWN


def get_build_answer(build: Build) -> Answer:
    """For the commands that only say what is in a build."""
    return Answer.PASSED if build.images and not build.problems else Answer.UNKNOWN


class Gate(NamedTuple):
    name: str
    """The flag that asked for it, without its dashes."""
    answer: Answer
    message: str
    details: tuple[str, ...] = ()


class Notice(NamedTuple):
    """Worth knowing, and no reason to fail."""

    code: str
    message: str


class Raw(NamedTuple):
    image: Image
    cure: tuple[str, ...]
    """One line for each compiler that may have written the image."""


class Compression(NamedTuple):
    """One build's images, as the gate on compression counts them."""

    compressed: int
    raw: tuple[Raw, ...]
    exempt: Mapping[str, int]
    """How many are counted apart, for each reason."""


class Stored(NamedTuple):
    """One build's storage. Every copy of an image counts."""

    images: int
    compressed: int
    codecs: tuple[str, ...]
    stored_size: int
    size: int
    """Once inflated."""
    stored_size_by_target: Mapping[str, int]
    """Without the headers and the padding of containers."""
    raw: tuple[Image, ...]
    """Stored raw, though some flag could compress them."""


class StorageReport(NamedTuple):
    left: Stored
    right: Stored
    is_stored_alike: bool
    gates: tuple[Gate, ...]
    warnings: tuple[Notice, ...]
