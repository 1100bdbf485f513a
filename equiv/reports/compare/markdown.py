"""A comparison in GitHub's Markdown, short enough for a comment on a pull request.

Backslashes would stop markup, but not the mentions, issue references, emoji and links that a forge finds
in the rendered text. Only a code span stops those, so all but plain words go into one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from equiv.reports.compare import differences, facts
from equiv.reports.compare.differences import Item
from equiv.reports.screen import printable
from equiv.reports.words import cut
from equiv.results.comparison import Comparison
from equiv.results.gates import Answer

# A comment holds 65,536 characters. The rest is for what a bot writes around the report.
MOST_BYTES = 64_000

_LONGEST_TEXT = 500
_LONGEST_FENCE = 80
_PREVIEW_ITEMS = 5
_PLAIN_WORD = re.compile(
    r"\(?(?:[A-Za-z]+(?:[-'][A-Za-z]+)*[.?]?|[0-9]+(?:\.[0-9]+)*x?)\)?[,;:]?|->|\(?sm_[0-9]+[a-z]?\)?[,;:]?"
)
_PUNCTUATED = re.compile(r"(.+?)([,;:]?)")
_BACKTICKS = re.compile("`+")
_REST = "`--html FILE` and `-v` have more."


class _Listing(NamedTuple):
    title: str
    """Markdown."""
    items: Sequence[Item]
    preview: int
    """How many items stand outside the fold."""


def render(result: Comparison, most_bytes: int = MOST_BYTES) -> str:
    """Longer than `most_bytes` only if the headline alone is."""
    heading = (
        f"### equiv {'passed' if result.passed else 'did not pass'}\n\n"
        f"**{result.verdict.upper()}**: {_prose(differences.get_headline(result))}"
    )
    blocks = list(_iter_blocks(result))

    def write(share: int) -> str:
        texts = (block if isinstance(block, str) else _list(block, share) for block in blocks)
        return "\n\n".join([heading, *texts]) + "\n"

    def fits(text: str) -> bool:
        return len(text.encode()) <= most_bytes

    # Every list gets the same number of items, so that a long one cannot crowd out the others.
    longest = max((len(block.items) for block in blocks if isinstance(block, _Listing)), default=0)
    share, too_many = -1, min(longest, most_bytes // len("- `x`\n")) + 1
    while share + 1 < too_many:
        middle = (share + too_many) // 2
        share, too_many = (middle, too_many) if fits(write(middle)) else (share, middle)
    return write(share) if share >= 0 else f"{heading}\n\nThe rest was cut for lack of room. {_REST}\n"


def _iter_blocks(result: Comparison) -> Iterator[str | _Listing]:
    storage = result.details.storage
    if storage.is_stored_alike and result.verdict.is_equivalent:
        yield f"> {facts.STORED_ALIKE}"
    for gate in storage.gates:
        answer = gate.answer if gate.answer is Answer.PASSED else f"**{gate.answer.upper()}**"
        title = f"{_code('--' + gate.name)} {answer}: {_prose(gate.message)}"
        yield _Listing(title, list(map(Item, gate.details)), _PREVIEW_ITEMS)
    for section in differences.iter_sections(result):
        yield _Listing(f"#### {_prose(section.title)}", section.items, _PREVIEW_ITEMS)
    yield "---"
    if images := facts.tabulate_images(result):
        yield _tabulate(images, text_columns=2)
    yield _tabulate([facts.STORAGE_TITLES, *facts.tabulate_storage(result)], 3)
    for fact in facts.iter_facts(result):
        title = f"**{fact.label}**: {_code(fact.text) if fact.is_command else _prose(fact.text)}"
        yield _Listing(
            title, list(map(Item, fact.details)), _PREVIEW_ITEMS if fact.always_shows_details else 0
        )
    yield facts.HOST_CODE


def _list(listing: _Listing, share: int) -> str:
    items = listing.items[:share]
    preview = [item._replace(notes=item.notes[:1]) for item in items[: listing.preview]]
    paragraphs = [listing.title, _bullets(preview)]
    rest = len(listing.items) - len(items)
    if preview != list(items):
        summary = f"The first {len(items)} in full" if rest else "In full"
        paragraphs += [f"<details><summary>{summary}</summary>", _bullets(items), "</details>"]
    if rest:
        paragraphs.append(f"Cut for lack of room: {rest} of {len(listing.items)}. {_REST}")
    return "\n\n".join(filter(None, paragraphs))


def _bullets(items: Iterable[Item]) -> str:
    return "\n".join(
        f"- {_code(name)}" + "".join(f"<br>{_prose(note)}" for note in notes) for name, notes in items
    )


def _tabulate(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    titles, *body = ([_prose(cell).replace("|", r"\|") for cell in row] for row in rows)
    rule = ["---" if column < text_columns else "--:" for column in range(len(titles))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, rule, *body))


def _prose(text: str) -> str:
    pieces = []
    words = cut(printable(text), _LONGEST_TEXT).split()
    for is_plain, run in groupby(words, lambda word: bool(_PLAIN_WORD.fullmatch(word))):
        phrase = " ".join(run)
        if not is_plain and (punctuated := _PUNCTUATED.fullmatch(phrase)):
            phrase = _code(punctuated[1]) + punctuated[2]
        pieces.append(phrase)
    return " ".join(pieces)


def _code(text: str) -> str:
    text = cut(printable(text), _LONGEST_TEXT)
    # GitHub's parser knows no fence of over 80 backticks.
    text = _BACKTICKS.sub(lambda run: run[0] if len(run[0]) < _LONGEST_FENCE else r"\x60" * len(run[0]), text)
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    # A renderer takes one space off each end, and a backtick there would lengthen the fence.
    padding = " " if len(fence) > 1 or text.strip() != text or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
