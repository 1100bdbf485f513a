"""Standard output, colour and the progress bar. rich is slow to import, so only a terminal pays for it."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, TextIO

from equiv.api import Progress
from equiv.errors import EquivError
from equiv.reports.screen import Screen, get_pieces, to_text

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BEFORE_A_BAR = 0.5


def render(command: str, format_name: str, result: object, verbose: bool = False) -> Any:
    """Only the format that was asked for is imported. Text is a `Screen`, and the others a string."""
    module = import_module(f"equiv.reports.{command}.{format_name}")
    return module.render(result, verbose) if format_name == "text" else module.render(result)


def print_report(report: str | Screen) -> None:
    """A string is a whole document, and is printed as it is."""
    if not isinstance(report, str):
        is_wanted = os.environ.get("FORCE_COLOR") or _is_terminal(sys.stdout)
        report = _colour(report) if is_wanted and not os.environ.get("NO_COLOR") else to_text(report)
    if sys.stdout is None:
        raise EquivError("cannot write the report: standard output is closed")
    encoding = sys.stdout.encoding or "utf-8"
    try:
        # What the stream's encoding lacks becomes an escape.
        sys.stdout.write(report.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise EquivError(f"cannot write the report: {error.strerror}") from error


def _colour(screen: Screen) -> str:
    from rich.console import Console
    from rich.text import Text

    console = Console(force_terminal=True, color_system="standard", highlight=False)
    with console.capture() as capture:
        console.print(Text("\n").join(Text.assemble(*get_pieces(line)) for line in screen), soft_wrap=True)
    return capture.get()


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def show_progress() -> Iterator[Progress | None]:
    if not _is_terminal(sys.stderr):
        yield None
        return
    due = time.monotonic() + _SECONDS_BEFORE_A_BAR
    lock = threading.Lock()
    bar: rich.progress.Progress | None = None

    def update(stage: str, finished: int, total: int) -> None:
        nonlocal bar
        if time.monotonic() > due:
            with lock:
                bar = bar or stack.enter_context(_make_bar())
                bar.update(bar.task_ids[0], description=stage, completed=finished, total=total)

    with ExitStack() as stack:
        yield update


def _make_bar() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("")
    return bar
