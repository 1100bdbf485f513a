"""The report of a failing `equiv_baseline`, whose user can type keywords and no flags."""

import json
import re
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

_LISTS = ("accept", "exclude", "fail-on", "include", "kernel", "path-map", "skip-kind", "target")
_OTHERS = {"--subset": "subset=True", "--max-size": "max_size", "--block-size": "block_size"}
_WORD = r"""(?:'[^']*'|"'"|[^\s'"])+?"""
"""As `shlex.join` quotes it."""
_FLAG = rf"--({'|'.join(_LISTS)})(?: (?!or |and |flags)({_WORD}))?"
_IN_A_SENTENCE = re.compile(rf"(?<![\w-])(?:{_FLAG}|{'|'.join(_OTHERS)})(?=[.,;)]*(?: |$))")


def render(result: Comparison | Review) -> str:
    if isinstance(result, Comparison):
        return to_text(compare_text.render(result, False, respell)).rstrip()
    return to_text(review_text.render(result, False, partial(_respell_review, result))).rstrip()


def _respell_review(result: Review, facts: Iterable[Fact]) -> Iterator[Fact]:
    """A test has no `-v`, and so gets all that there is to accept. `--equiv-update` updates its baseline."""
    for fact in facts:
        if fact.label == acceptance.TO_ACCEPT and not fact.is_command:
            details = result.details
            yield from respell(acceptance.advise(details.faults, result.new, details.question.entries, None))
        elif fact.label != OR_UPDATE:
            yield from respell([fact])


def respell(facts: Iterable[Fact]) -> Iterator[Fact]:
    """A whole command, such as `equiv show`, is for a shell and stays as it is."""
    for fact in facts:
        if not fact.is_command:
            yield fact._replace(text=_IN_A_SENTENCE.sub(_respell_flag, fact.text))
        elif fact.text.startswith("--"):
            yield fact._replace(text=_respell_flags(shlex.split(fact.text)))
        else:
            yield fact


def _respell_flags(words: list[str]) -> str:
    values: dict[str, list[str]] = {}
    rest = iter(words)
    for flag in rest:
        values.setdefault(flag, []).extend(() if flag in _OTHERS else [next(rest, "")])
    return ", ".join(_spell_keyword(flag, each) for flag, each in values.items())


def _respell_flag(found: re.Match[str]) -> str:
    return _spell_keyword(f"--{found[1]}" if found[1] else found[0], shlex.split(found[2] or ""))


def _spell_keyword(flag: str, values: list[str]) -> str:
    keyword = _OTHERS.get(flag) or flag[2:].replace("skip-kind", "skip-kinds").replace("-", "_")
    return f"{keyword}={json.dumps(values, ensure_ascii=False)}" if values else keyword
