"""What the Markdown of `compare` and `review` shares: text that stays text, and a size that fits a comment.

Backslashes would stop markup, but not the mentions, issue references, emoji and links that a forge finds
in the rendered text. Only a code span stops those, so each name, flag or path gets one of its own.
"""

import re
from collections.abc import Callable, Iterable

from equiv.reports.screen import Fact, printable
from equiv.reports.words import cut

# A comment holds 65,536 characters. The rest is for what a bot writes around the report.
MOST_BYTES = 64_000

_FIRST_SHARE = 32
_LONGEST_TEXT = 500
_LONGEST_FENCE = 80
_PLAIN_WORD = re.compile(
    r"[A-Za-z]+(?:[-'][A-Za-z]+)*|[0-9]+(?:\.[0-9]+)*[x%]?|->|[A-Z]+[0-9]+"
    r"|(?:sm|compute)_[0-9]+[a-z]?|gfx[0-9a-f]+|spir64(?:_gen|_x86_64)?|[a-z]+-g[0-9]+"
)
_VALUE = r"(?:'[^']*'|\S+)"
# What must stay in one piece though it has spaces: a command, a quoted value, and a flag with its value.
_PHRASES = (
    r"`[^`]+`",
    r"\"[^\"]*\"",
    r"--(?:include|exclude|skip-kind|path-map|fail-on|accept|kernel|target)"
    rf" (?!(?:or|and|with|names)\b){_VALUE}",
    r"-X[a-z-]+ -\S+",
)
_BACKTICKS = re.compile("`+")


def fit(write: Callable[[int], str], longest: int, most_bytes: int) -> str | None:
    """`write` takes how many items each list may show, so that a long list cannot crowd out the others."""
    share, too_many = -1, min(longest, most_bytes // len("- `x`\n")) + 1
    while share + 1 < too_many:
        # Few items fit, so going up from few spares putting thousands into words.
        middle = min((share + too_many) // 2, 2 * share + _FIRST_SHARE)
        share, too_many = (middle, too_many) if len(write(middle).encode()) <= most_bytes else (share, middle)
    return write(share) if share >= 0 else None


class Prose:
    """Writes a sentence as Markdown. Each of `names` stays in one piece, whatever spaces it has.

    So does a compiler's name, unless no word of it needs code marks.
    """

    def __init__(self, names: Iterable[str], compilers: Iterable[str] = ()) -> None:
        names = [*names, *(name for name in compilers if not all(map(_PLAIN_WORD.fullmatch, name.split())))]
        parts = {part for name in names if " " in name for part in (name, *name.split("!"))}
        spaced = (printable(part) for part in parts if " " in part.strip())
        self._names = sorted(spaced, key=lambda name: (-len(name), name))

    def __call__(self, text: str) -> str:
        text = cut(printable(text), _LONGEST_TEXT)
        phrases = "|".join([*(re.escape(name) for name in self._names if name in text), *_PHRASES])
        return " ".join(map(_write_word, re.findall(rf"\(?(?:{phrases})\S*|\S+", text)))

    def write_fact(self, fact: Fact) -> str:
        label = fact.label.capitalize() + ("" if fact.label.endswith("?") else ":")
        text = f"**{label}** {to_code(fact.text) if fact.is_command else self(fact.text)}"
        if fact.is_command and fact.details:
            # Each line starts with a key or a bracket, so none can end the fence.
            text += "".join(f"\n  {printable(line)}" for line in ("```toml", *fact.details, "```"))
        return text


def _write_word(word: str) -> str:
    """The punctuation of the sentence stays outside the code span, and that of the name inside."""
    core = word.rstrip(",;:")
    if core.endswith(".") and not core.endswith(("=.", "/.", "..")):
        core = core[:-1]
    core = core.removesuffix("?")
    start = "(" * core.startswith("(")
    core = core.removeprefix(start)
    if core.endswith(")") and core.count(")") > core.count("("):
        core = core[:-1]
    if not core:
        return to_code(word)
    end = word[len(start) + len(core) :]
    if re.fullmatch("`[^`]+`", core):
        return start + to_code(core[1:-1]) + end
    return start + (core if _PLAIN_WORD.fullmatch(core) else to_code(core)) + end


def to_code(text: str) -> str:
    text = cut(printable(text), _LONGEST_TEXT)
    # GitHub's parser knows no fence of over 80 backticks.
    text = _BACKTICKS.sub(lambda run: run[0] if len(run[0]) < _LONGEST_FENCE else r"\x60" * len(run[0]), text)
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    # A renderer takes one space off each end, and a backtick there would lengthen the fence.
    padding = " " if len(fence) > 1 or text.strip() != text or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
