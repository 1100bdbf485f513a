"""Tells from two listings how deep a change goes: scheduling, operands or opcodes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from equiv.results.show import CodeChange, Depth

_INSTRUCTION = re.compile(r"(?:@\S+ |%\S+ = )?([A-Za-z][\w.:]*)(?<!:)(?: .*)?")
"""After a predicate or a result. A label and a directive are none."""
_PTX_LEAD = re.compile(r"(?:[{}]|[\w$']+:(?!:)|\s)*")
_WAITS = re.compile(r"NOP|DEPBAR\S*|s_nop|s_wait\w+|s_delay_alu|s_clause|s_code_end")
"""They only pad, or wait for another instruction."""
_SCHEDULING_HINTS = re.compile(r"\.reuse\b")


def split_statements(lines: Sequence[str]) -> list[str]:
    """A statement of PTX may span lines, and labels and braces may stand before it."""
    statements = (" ".join(each.split()) for each in " ".join(lines).split(";"))
    return [_PTX_LEAD.sub("", statement, count=1) for statement in statements]


def classify(left: Iterable[str], right: Iterable[str]) -> CodeChange:
    ours, theirs = _count_instructions(left), _count_instructions(right)
    if ours == theirs:
        return CodeChange(Depth.SCHEDULING)
    before, after = (Counter(opcode for opcode, _ in side.elements()) for side in (ours, theirs))
    if before == after:
        return CodeChange(Depth.OPERANDS)
    return CodeChange(Depth.OPCODES, _rank(after - before), _rank(before - after))


def _count_instructions(lines: Iterable[str]) -> Counter[tuple[str, str]]:
    found = (_INSTRUCTION.fullmatch(_SCHEDULING_HINTS.sub("", line).strip(" {}")) for line in lines)
    return Counter((each[1], each[0]) for each in found if each and not _WAITS.fullmatch(each[1]))


def _rank(counts: Counter[str]) -> tuple[tuple[str, int], ...]:
    return tuple(sorted(counts.items(), key=lambda each: (-each[1], each[0])))
