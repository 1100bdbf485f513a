"""Finds where each function of canonical PTX starts and ends."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from equiv.binary.occurrences import count, iter_positions
from equiv.model import Role

NAME = rb"(?:[\w$%]++|\{\w*#\d+\})++"
FUNCTION_HEAD = re.compile(rb"\.(entry|func)\b ?(?:\.attribute ?\([^ ]*\) ?)?(?:\([^()]*\) ?)?(%s)" % NAME)
# A pragma may stand between a signature and its body, and ends in `";`.
_SIGNATURE = re.compile(rb'(?:[^{;"]++|\{\w*#\d+\}|"[^"]*" ?;?)*+')
_LINKAGE = re.compile(rb"\.(?:visible|weak|extern) $")
_LONGEST_LINKAGE = len(b".visible ")
_BRACE = re.compile(rb"[{}]")


class Function(NamedTuple):
    role: Role
    name: bytes
    start: int
    body_start: int
    end: int
    """Equal to `body_start` for a declaration."""


def iter_functions(text: bytes, matches_braces: bool = True) -> Iterator[Function]:
    positions = list(iter_positions(text, b".entry", b".func"))
    end = 0
    for position, following in pairwise([*positions, len(text)]):
        # A body may declare a function.
        if position >= end and (head := FUNCTION_HEAD.match(text, position, following)):
            signature = _SIGNATURE.match(text, head.end(), following)
            end = body_start = signature.end() if signature else head.end()
            if text.startswith(b"{", body_start):
                end = _guess_body_end(text, body_start, following)
                if matches_braces and not _is_closed(text, body_start, end):
                    end = _find_body_end(text, body_start)
            linkage = _LINKAGE.search(text, max(position - _LONGEST_LINKAGE, 0), position)
            role = Role.KERNEL if head[1] == b"entry" else Role.FUNCTION
            yield Function(role, head[2], linkage.start() if linkage else position, body_start, end)


def _guess_body_end(text: bytes, start: int, limit: int) -> int:
    """Sought from behind: nearly every body ends in a statement, and the initialisers after it never do."""
    while (brace := text.rfind(b"}", start, limit)) > 0:
        before = text[max(brace - 2, start) : brace].rstrip()
        if before.endswith((b";", b"{", b":")) or text.startswith(b"} }", brace - 2):
            return brace + 1
        limit = brace
    return start


def _is_closed(text: bytes, start: int, end: int) -> bool:
    return count(text, b"{", start, end) == count(text, b"}", start, end) > 0


def _find_body_end(text: bytes, start: int) -> int:
    """Slow, since every vector operand has braces. A body that is never closed takes the rest of the text."""
    depth = 0
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == b"{" else -1
        if not depth:
            return brace.end()
    return len(text)
