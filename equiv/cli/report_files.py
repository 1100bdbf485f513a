"""The reports that `compare`, `review` and `size` write to files, beside the one that they print."""

import argparse
import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from equiv.cli import terminal
from equiv.errors import EquivError
from equiv.model import Build
from equiv.output import iter_inputs, require_not_inputs, write_atomically
from equiv.results.comparison import Comparison
from equiv.results.gates import Answer

if TYPE_CHECKING:
    from equiv.results.page import Page
    from equiv.results.review import Review

_TITLES = {"json": "JSON", "markdown": "Markdown", "junit": "JUnit XML", "html": "an HTML page"}
# GitHub drops the whole summary of a step if it is any larger.
_LARGEST_STEP_SUMMARY = 1 << 20
_LAST_GIVEN: list[object] = []
"""Keeps the result until the process ends, since freeing a large one takes as long as printing it."""


def add_arguments(parser: argparse.ArgumentParser, *formats: str) -> None:
    files = parser.add_argument_group(
        "reports to write as well", "FILE is replaced, except that $GITHUB_STEP_SUMMARY is appended to."
    )
    for name in formats:
        files.add_argument(f"--{name}", metavar="FILE", help=_TITLES[name])


class Reports:
    """Made before the work, so that a bad file name costs no run."""

    def __init__(self, command: str, arguments: argparse.Namespace, inputs: Sequence[str]) -> None:
        self._command = command
        self._arguments = arguments
        self._files = {name: path for name in _TITLES if (path := getattr(arguments, name, None)) is not None}
        _require_own_files(self._files)
        require_not_inputs(self._files.values(), inputs)

    @property
    def wants_page(self) -> bool:
        """Its diffs are made while the builds are open, and cost time that no other report needs."""
        return "html" in (*self._files, self._arguments.format)

    def give(self, found: "Comparison | Review | Page") -> Answer:
        # A page is a tuple, and the two results are not.
        result = found.result if isinstance(found, tuple) else found
        builds = (result.left, result.right) if isinstance(result, Comparison) else (result.old, result.new)
        self.give_all(result, found, builds)
        return result.answer

    def give_all(self, result: object, page: object, builds: Sequence[Build]) -> None:
        """One report that cannot be written costs neither the others nor the verdict."""
        _LAST_GIVEN[:] = [page]
        errors = []
        for name, path in self._files.items():
            try:
                self._write(name, path, page if name == "html" else result, builds)
            except EquivError as error:
                errors.append(str(error))
        arguments = self._arguments
        printed = page if arguments.format == "html" else result
        terminal.print_report(self._render(arguments.format, printed, arguments.verbose))
        if errors:
            raise EquivError("; ".join(errors))

    def _render(self, name: str, result: object, verbose: bool = False) -> Any:
        return terminal.render("page" if name == "html" else self._command, name, result, verbose)

    def _write(self, name: str, path: str, result: object, builds: Sequence[Build]) -> None:
        summary = os.environ.get("GITHUB_STEP_SUMMARY")
        if summary and os.path.realpath(path) == os.path.realpath(summary):
            self._append_to_summary(name, path, result)
            return
        if os.path.isfile(path):
            require_not_inputs([path], [file for build in builds for file in iter_inputs(build)])
        write_atomically(path, self._render(name, result).encode())

    def _append_to_summary(self, name: str, path: str, result: object) -> None:
        """In place, since other commands write there too and in a container the file is a mount."""
        from equiv.reports.markdown_parts import MOST_BYTES

        try:
            with open(path, "ab") as file:
                used = os.fstat(file.fileno()).st_size
                # Without a blank line, the report would run on in whatever block came before.
                gap = b"\n\n" if used else b""
                room = _LARGEST_STEP_SUMMARY - used - len(gap)
                if name == "markdown":
                    markdown = import_module(f"equiv.reports.{self._command}.markdown")
                    report = markdown.render(result, min(room, MOST_BYTES))
                else:
                    report = self._render(name, result)
                if len(content := report.encode()) > room:
                    raise EquivError(
                        f"cannot write {path}: it would pass 1 MiB, and GitHub would drop all of it"
                    )
                file.write(gap + content)
        except OSError as error:
            raise EquivError(f"cannot write {path}: {error.strerror}") from error


def _require_own_files(files: Mapping[str, str]) -> None:
    users: dict[str, str] = {}
    for name, path in files.items():
        if not path:
            raise EquivError(f"--{name} was given an empty file name: is a variable not set?")
        if (user := users.setdefault(os.path.realpath(path), name)) != name:
            raise EquivError(f"--{user} and --{name} would both write {path}")
