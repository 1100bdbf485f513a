"""The hunks between two listings. difflib takes minutes on the repetitive lines of a large kernel."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import LCSseq, Levenshtein

from equiv.results.show import Hunk

_CONTEXT = 3
_MOST_CELLS = 1 << 29
"""The longest common subsequence takes a bit of memory for each pair of lines."""
_LIKELY_EDITS = 64
_LOCAL_NAME = re.compile(
    r"""
    "[^"]*" | '[^']*'
    | (?<![\w$%]) (?P<stem> %(?:r[dsq]?|fd?|p|hh?)? | \$L__[A-Za-z_]+ | \.L(?:BB_)? ) \d+\b
    """,
    re.VERBOSE,
)
"""A virtual register, an id or a label. Quoted text is matched only to step over it."""


class Alignment(NamedTuple):
    left: Sequence[str]
    right: Sequence[str]
    partners: list[tuple[int, int]]
    """The indices of equal lines, rising on both sides."""

    @property
    def distance(self) -> int:
        return len(self.left) + len(self.right) - 2 * len(self.partners)


def align(left: Sequence[str], right: Sequence[str]) -> Alignment:
    # A line that the other side lacks can have no partner, and the search is much shorter without it.
    shared = set(left).intersection(right)
    numbers = {line: number for number, line in enumerate(dict.fromkeys(left)) if line in shared}
    our_lines, their_lines = (
        [index for index, line in enumerate(lines) if line in shared] for lines in (left, right)
    )
    ours, theirs = ([numbers[line] for line in lines if line in shared] for lines in (left, right))
    if len(ours) * len(theirs) <= _MOST_CELLS:
        edits = LCSseq.editops(ours, theirs)
    else:
        edits = Levenshtein.editops(ours, theirs, score_hint=_LIKELY_EDITS)
    partners = [
        (our_lines[run.a + step], their_lines[run.b + step])
        for run in edits.as_matching_blocks()
        for step in range(run.size)
    ]
    return Alignment(left, right, partners)


def align_code(left: Sequence[str], right: Sequence[str]) -> Alignment:
    """One new instruction renumbers all later virtual registers and labels. This undoes that, if it helps."""
    plain = align(left, right)
    if not plain.distance or (renamed := _rename_like(left, right)) == right:
        return plain
    tidy = align(left, renamed)
    return tidy if 0 < tidy.distance < plain.distance else plain


def _rename_like(left: Sequence[str], right: Sequence[str]) -> Sequence[str]:
    """One to one, so that a changed operand or branch target still shows."""
    (left_shapes, ours), (right_shapes, theirs) = _take_out_names(left), _take_out_names(right)
    if not (any(ours) and any(theirs)):
        return right
    votes = Counter(
        names
        for our_line, their_line in align(left_shapes, right_shapes).partners
        for names in zip(ours[our_line], theirs[their_line], strict=False)
    )
    new_names: dict[str, str] = {}
    taken: set[str] = set()
    for (our_name, their_name), _ in votes.most_common():
        if our_name not in taken and their_name not in new_names:
            new_names[their_name] = our_name
            taken.add(our_name)
    taken.update(*ours)

    def rename(name: re.Match[str]) -> str:
        return new_names.get(name[0]) or (f"{name[0]}'" if name[0] in taken else name[0])

    return [_LOCAL_NAME.sub(rename, line) for line in right]


def _take_out_names(lines: Sequence[str]) -> tuple[list[str], list[list[str]]]:
    names: list[list[str]] = []

    def take_out(name: re.Match[str]) -> str:
        if name["stem"] is None:
            return name[0]
        names[-1].append(name[0])
        return name["stem"]

    shapes = []
    for line in lines:
        names.append([])
        shapes.append(_LOCAL_NAME.sub(take_out, line))
    return shapes, names


def get_hunks(alignment: Alignment, offsets: Sequence[int] = ()) -> tuple[Hunk, ...]:
    """`offsets` has one for each line of the left, or none."""
    left, right, _ = alignment
    hunks = []
    for group in _group_edits(alignment):
        before = min(_CONTEXT, group[0][0].start)
        after = min(_CONTEXT, len(left) - group[-1][0].stop)
        ours = range(group[0][0].start - before, group[-1][0].stop + after)
        theirs = range(group[0][1].start - before, group[-1][1].stop + after)
        lines, position = [], ours.start
        for removed, added in group:
            lines += [f" {line}" for line in left[position : removed.start]]
            lines += [f"-{left[index]}" for index in removed]
            lines += [f"+{right[index]}" for index in added]
            position = removed.stop
        lines += [f" {line}" for line in left[position : ours.stop]]
        hunks.append(Hunk(ours, theirs, offsets[ours.start] if offsets else None, tuple(lines)))
    return tuple(hunks)


def _group_edits(alignment: Alignment) -> list[list[tuple[range, range]]]:
    """Each edit is the lines removed and the lines added. Those whose context touches form a group."""
    groups: list[list[tuple[range, range]]] = []
    ours = theirs = 0
    for our_line, their_line in (*alignment.partners, (len(alignment.left), len(alignment.right))):
        removed, added = range(ours, our_line), range(theirs, their_line)
        if removed or added:
            if not groups or removed.start - groups[-1][-1][0].stop > 2 * _CONTEXT:
                groups.append([])
            groups[-1].append((removed, added))
        ours, theirs = our_line + 1, their_line + 1
    return groups
