"""From two builds to a verdict. It knows no vendor, and cannot tell a live build from a snapshot.

Heuristics choose which difference to show. A pass needs every image of every container of every file
to have a partner of its own that `judge` finds equal.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from equiv.match.changes import Changes
from equiv.match.containers import ContainerPairs, Partners
from equiv.match.couples import choose_couples
from equiv.match.judge import is_identical
from equiv.match.keys import GetForms, IsRestated, Keys
from equiv.match.verdicts import Verdicts, get_worst
from equiv.model import Build, Clue, Image, Problem, Verdict
from equiv.results.comparison import FilePair
from equiv.results.gates import Notice


class Matched(NamedTuple):
    verdict: Verdict
    files: tuple[FilePair, ...]
    problems: tuple[Problem, ...]
    changes: Changes
    clues: frozenset[Clue]
    rules: Counter[str]
    """In how many distinct pairs of images each mattered."""
    surplus: frozenset[str]
    """The right's files that `subset` left out."""
    source_paths: frozenset[tuple[tuple[str, ...], tuple[str, ...]]]
    """Those of the left and of the right image, for each differing pair."""
    warnings: tuple[Notice, ...]


def match(
    left: Build, right: Build, describe: GetForms, subset: bool, is_restated: IsRestated | None = None
) -> Matched:
    # A snapshot of the first search version keeps the verdict that it had.
    keys = Keys(describe, is_restated if min(left.search_version, right.search_version) > 1 else None)
    couples, surplus, problems, warnings = choose_couples(left, right, keys, subset)
    pairings = [
        ContainerPairs(ours.containers if ours else [], theirs.containers if theirs else [], keys)
        for ours, theirs, _ in couples
    ]
    keys.learn(image for pairs in pairings for image in pairs.iter_unsettled())
    partners = [pairs.finish() for pairs in pairings]
    keys.learn(image for each in partners for pair in each for image in _list_unexplained(pair, keys))
    court = Verdicts(left, right, keys, problems)
    files = sorted(map(court.judge_files, couples, pairings, partners), key=lambda pair: pair.name)
    if not files and not court.problems:
        where = "the left side" if surplus else "either side"
        court.problems.append(Problem("no-device-code", "", f"no device code was found on {where}"))
    verdict = get_worst([pair.verdict for pair in files] + [Verdict.INCONCLUSIVE] * bool(court.problems))
    judgements = court.judgements.values()
    return Matched(
        verdict,
        tuple(files),
        tuple(dict.fromkeys(court.problems)),
        court.changes,
        frozenset(clue for judgement in judgements for clue in judgement.clues),
        Counter(rule for judgement in judgements for rule in judgement.rules),
        frozenset(surplus),
        frozenset(judgement.source_paths for judgement in judgements),
        tuple(dict.fromkeys((*warnings, *court.warnings))),
    )


def _list_unexplained(pair: Partners, keys: Keys) -> Sequence[Image]:
    if pair.lacks_target or (pair.left and pair.right and is_identical(pair.left, pair.right, keys)):
        return ()
    return [image for image in (pair.left, pair.right) if image]
