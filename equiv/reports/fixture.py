"""The report of a failing `equiv_baseline`, whose user can type keywords and no flags."""

import json
import shlex
from collections.abc import Iterable, Iterator
from functools import partial

from equiv.reports import acceptance
from equiv.reports.compare import text as compare_text
from equiv.reports.review import text as review_text
from equiv.reports.review.facts import OR_UPDATE
from equiv.reports.screen import Fact, to_text
from equiv.results.comparison import Comparison
from equiv.results.review import Review

_KEYWORDS = (
    'In a test, flags are keywords, such as fail_on=["stack,target"] for --fail-on stack,target, and '
    'skip_kinds=["ltoir"] for --skip-kind ltoir.'
)
_SUBSET = "--subset"


def render(result: Comparison | Review) -> str:
    if isinstance(result, Comparison):
        screen = compare_text.render(result, False, respell)
    else:
        screen = review_text.render(result, False, partial(_respell_review, result))
    return f"{to_text(screen).rstrip()}\n\n{_KEYWORDS}"


def _respell_review(result: Review, facts: Iterable[Fact]) -> Iterator[Fact]:
    """A test has no `-v`, and so gets all that there is to accept. `--equiv-update` updates its baseline."""
    for fact in facts:
        if fact.label == acceptance.TO_ACCEPT and not fact.is_command:
            details = result.details
            yield from respell(acceptance.advise(details.faults, result.new, details.question.entries, None))
        elif fact.label != OR_UPDATE:
            yield from respell([fact])


def respell(facts: Iterable[Fact]) -> Iterator[Fact]:
    """Turns the flags that a fact gives to paste into keywords. A whole command is for a shell, and stays."""
    for fact in facts:
        is_flags = fact.is_command and fact.text.startswith("--")
        yield fact._replace(text=_spell_keywords(shlex.split(fact.text))) if is_flags else fact


def _spell_keywords(words: list[str]) -> str:
    values: dict[str, list[str]] = {}
    rest = iter(words)
    for flag in rest:
        values.setdefault(flag, []).extend(() if flag == _SUBSET else [next(rest, "")])
    return ", ".join(
        f"{_get_keyword(flag)}={json.dumps(each, ensure_ascii=False) if each else True}"
        for flag, each in values.items()
    )


def _get_keyword(flag: str) -> str:
    return "skip_kinds" if flag == "--skip-kind" else flag[2:].replace("-", "_")
