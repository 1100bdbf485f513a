"""What the Markdown of `compare` and `review` shares: text that stays text, and a size that fits a comment.

Backslashes would stop markup, but not the mentions, issue references, emoji and links that a forge finds
in the rendered text. Only a code span stops those, so all but plain words go into one.
"""

import re
from collections.abc import Callable
from itertools import groupby

from equiv.reports.screen import printable
from equiv.reports.words import cut

# A comment holds 65,536 characters. The rest is for what a bot writes around the report.
MOST_BYTES = 64_000

_LONGEST_TEXT = 500
_LONGEST_FENCE = 80
_PLAIN_WORD = re.compile(
    r"\(?(?:[A-Za-z]+(?:[-'][A-Za-z]+)*[.?]?|[0-9]+(?:\.[0-9]+)*x?)\)?[,;:]?|->|\(?sm_[0-9]+[a-z]?\)?[,;:]?"
)
_PUNCTUATED = re.compile(r"(.+?)([,;:]?)")
_BACKTICKS = re.compile("`+")


def fit(write: Callable[[int], str], longest: int, most_bytes: int) -> str | None:
    """`write` takes how many items each list may show, so that a long list cannot crowd out the others."""
    share, too_many = -1, min(longest, most_bytes // len("- `x`\n")) + 1
    while share + 1 < too_many:
        middle = (share + too_many) // 2
        share, too_many = (middle, too_many) if len(write(middle).encode()) <= most_bytes else (share, middle)
    return write(share) if share >= 0 else None


def to_prose(text: str) -> str:
    pieces = []
    words = cut(printable(text), _LONGEST_TEXT).split()
    for is_plain, run in groupby(words, lambda word: bool(_PLAIN_WORD.fullmatch(word))):
        phrase = " ".join(run)
        if not is_plain and (punctuated := _PUNCTUATED.fullmatch(phrase)):
            phrase = to_code(punctuated[1]) + punctuated[2]
        pieces.append(phrase)
    return " ".join(pieces)


def to_code(text: str) -> str:
    text = cut(printable(text), _LONGEST_TEXT)
    # GitHub's parser knows no fence of over 80 backticks.
    text = _BACKTICKS.sub(lambda run: run[0] if len(run[0]) < _LONGEST_FENCE else r"\x60" * len(run[0]), text)
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    # A renderer takes one space off each end, and a backtick there would lengthen the fence.
    padding = " " if len(fence) > 1 or text.strip() != text or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
