"""Text with styles. Names from binaries pass through here, so this is where they are made harmless."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from equiv.reports.words import name_rest
from equiv.results.gates import Answer


class Style(StrEnum):
    """The values are rich's."""

    PLAIN = "none"
    STRONG = "bold"
    FAINT = "dim"
    GOOD = "green"
    WARNING = "yellow"
    BAD = "red"


class Styled(NamedTuple):
    text: str
    style: Style


class Fact(NamedTuple):
    """One labelled line of a report."""

    label: str
    text: str
    details: tuple[str, ...] = ()
    """For where there is room."""
    is_command: bool = False
    """A command, or options for one. It must stay whole, to be copied, as must its details."""
    is_warning: bool = False
    always_shows_details: bool = False
    is_advice: bool = False
    """It says why the run did not pass, or what to do about that."""


Adapter = Callable[[Iterable[Fact]], Iterable[Fact]]
"""Rewrites the facts of a report for a reader who is not at the command line."""
Line = str | Styled | Sequence[str | Styled]
Screen = Sequence[Line]

WIDTH = 110
LABEL_WIDTH = 13
ANSWER_STYLES = {Answer.PASSED: Style.GOOD, Answer.FAILED: Style.BAD, Answer.UNKNOWN: Style.WARNING}

# The runners of GitHub and Azure obey these in a log: `::` at the start of a line, the others anywhere.
_RUNNER_COMMAND = re.compile(r"^( *):(?=:)|#(?=#(?:vso)?\[)")


def printable(text: str) -> str:
    """Control characters, line breaks, bidirectional marks, stray bytes and CI commands become escapes."""
    if "##" in text or text.lstrip(" ").startswith("::"):
        text = _RUNNER_COMMAND.sub(lambda found: f"{found[1] or ''}\\x{ord(found[0][-1]):x}", text)
    return text if text.isprintable() else "".join(map(_escape, text))


def _escape(character: str) -> str:
    if character.isprintable():
        return character
    if "\udc80" <= character <= "\udcff":
        return f"\\x{character.encode('utf-8', 'surrogateescape').hex()}"
    return character.encode("unicode_escape").decode()


def get_pieces(line: Line) -> list[Styled]:
    pieces = [line] if isinstance(line, str | Styled) else line
    styled = (Styled(piece, Style.PLAIN) if isinstance(piece, str) else piece for piece in pieces)
    return [Styled(printable(text), style) for text, style in styled]


def to_text(screen: Screen) -> str:
    return "".join("".join(piece.text for piece in get_pieces(line)).rstrip() + "\n" for line in screen)


def tabulate(rows: Iterable[Sequence[str]], alignments: str) -> list[str]:
    """`alignments` has a `<` or a `>` for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = list(zip(alignments, widths, strict=False))
    return [
        "  " + "  ".join(f"{cell:{side}{width}}" for cell, (side, width) in zip(row, formats, strict=True))
        for row in cells
    ]


def wrap(text: str, width: int) -> list[str]:
    import textwrap

    return textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)


def iter_details(details: Sequence[str], most: int, width: int, verbose: bool) -> Iterator[Line]:
    shown = details if verbose or len(details) <= most else details[: most - 1]
    for detail in shown:
        first, *rest = wrap(detail, width) or [""]
        yield from (f"    {first}", *(f"      {line}" for line in rest))
    if len(shown) < len(details):
        yield Styled(f"    {name_rest(len(details) - len(shown))}", Style.FAINT)


def iter_labelled(fact: Fact) -> Iterator[Line]:
    lines = [fact.text] if fact.is_command else wrap(fact.text, WIDTH - LABEL_WIDTH - 2)
    style = Style.WARNING if fact.is_warning else Style.FAINT
    for number, line in enumerate(lines):
        yield [Styled(f"  {'' if number else fact.label:{LABEL_WIDTH}}", style), line]
    yield from (f"  {'':{LABEL_WIDTH}}{line}" for line in fact.details if fact.is_command)
