"""What has been found so far in one file with its members, or in all the files of a build."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from equiv.errors import ContentError, LimitExceeded, Overdrawn
from equiv.model import Container, Link, Problem, Skip, Suspect


@dataclass
class FileContents:
    containers: list[Container] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)

    def add(self, other: "FileContents") -> None:
        for name, notes in vars(self).items():
            notes += getattr(other, name)

    @contextmanager
    def reporting(self, name: str, offset: int | None = None) -> Iterator[None]:
        """Bad content becomes a problem of the file `name`, and the reading goes on."""
        try:
            yield
        except Overdrawn:
            raise
        except MemoryError:
            message = "there is not enough memory to read it"
            self.problems.append(Problem(LimitExceeded.code, name, message, offset))
        except ContentError as error:
            offset = offset if error.offset is None else error.offset
            self.problems.append(Problem(error.code, name, error.message, offset))
