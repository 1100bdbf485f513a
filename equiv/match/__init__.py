"""From two builds to a verdict. It knows no vendor, and cannot tell a live build from a snapshot.

Heuristics choose which difference to show. A pass needs every image of every container of every file
to have a partner of its own that `judge` finds equal.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from equiv.match.changes import Changes
from equiv.match.containers import ContainerPairs, Partners
from equiv.match.files import Couple, find_unread, pair_files
from equiv.match.judge import Judgement, MemberPair, ModulePart, is_identical, judge
from equiv.match.keys import Describe, Keys, get_slot
from equiv.model import UNKNOWN, Build, Category, Clue, Identity, Image, Problem, Side, Verdict
from equiv.results.comparison import FilePair, ImagePair, Pairing

_DISPLACED = ModulePart(Category.METADATA, "the order of images of one kind and target")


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


def match(left: Build, right: Build, describe: Describe, subset: bool) -> Matched:
    keys = Keys(describe)
    couples, surplus = [], set()
    for couple in pair_files(left, right, keys):
        if subset and couple.right and couple.pairing is Pairing.NONE:
            surplus.add(couple.right.name)
        elif any(file and file.containers for file in (couple.left, couple.right)):
            couples.append(couple)
    pairings = [
        ContainerPairs(*(file.containers if file else [] for file in (couple.left, couple.right)))
        for couple in couples
    ]
    keys.learn(image for pairs in pairings for image in pairs.iter_unsettled())
    partners = [pairs.finish(keys) for pairs in pairings]
    keys.learn(image for each in partners for pair in each for image in _list_unexplained(pair))
    court = _Court(left, right, keys)
    files = sorted(map(court.judge_files, couples, pairings, partners), key=lambda pair: pair.name)
    if not files and not court.problems:
        where = "the left side" if surplus else "either side"
        court.problems.append(Problem("no-device-code", "", f"no device code was found on {where}"))
    verdict = _get_worst([pair.verdict for pair in files] + [Verdict.INCONCLUSIVE] * bool(court.problems))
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
    )


def _list_unexplained(pair: Partners) -> Sequence[Image]:
    if pair.lacks_target or (pair.left and pair.right and is_identical(pair.left, pair.right)):
        return ()
    return [image for image in (pair.left, pair.right) if image]


def _get_worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(set(verdicts), key=list(Verdict).index)


def _is_opaque(image: Image) -> bool:
    """Not even its kind and target are known, so it could be the partner of anything."""
    return image.kind == UNKNOWN or (image.target == UNKNOWN and bool(image.seal or not image.content))


class _Court:
    def __init__(self, left: Build, right: Build, keys: Keys) -> None:
        self.problems = [replace(problem, side=Side.LEFT) for problem in left.problems]
        self.problems += [replace(problem, side=Side.RIGHT) for problem in right.problems]
        self.changes = Changes()
        self.judgements: dict[tuple[Identity, Identity], Judgement] = {}
        self._keys = keys
        self._is_unread = {Side.LEFT: find_unread(left), Side.RIGHT: find_unread(right)}
        self._members: defaultdict[tuple[str, str], list[MemberPair]] = defaultdict(list)

    def judge_files(
        self, couple: Couple, containers: ContainerPairs, partners: Sequence[Partners]
    ) -> FilePair:
        left, right = (file.name if file else None for file in (couple.left, couple.right))
        name = left or right or ""
        images = [self._judge_pair(name, pair) for pair in partners if pair.left and pair.right]
        images += self._judge_lone(
            name, couple, [pair for pair in partners if not (pair.left and pair.right)]
        )
        while self._members:
            slot, members = self._members.popitem()
            self.changes.add_members(name, *slot, members)
        verdicts = [pair.verdict for pair in images]
        if any(file and file.has_problem for file in (couple.left, couple.right)):
            verdicts.append(Verdict.INCONCLUSIVE)
        if Verdict.DIFFERING not in verdicts and (exchangeable := containers.find_exchangeable(self._keys)):
            message = "containers that could stand in for each other changed places, and no symbol names them"
            self.problems.append(Problem("reordered", name, message, exchangeable.offset, Side.LEFT))
            verdicts.append(Verdict.INCONCLUSIVE)
        return FilePair(
            left, right, couple.pairing, _get_worst(verdicts), tuple(images), containers.is_reordered()
        )

    def _judge_pair(self, file: str, pair: Partners) -> ImagePair:
        left, right = pair.left, pair.right
        assert left is not None
        assert right is not None
        identities = left.identity, right.identity
        judgement = self.judgements.get(identities)
        if judgement is None:
            judgement = self.judgements[identities] = judge(left, right, self._keys.forms)
        if judgement.seal:
            side, sealed = judgement.seal
            self._report_sealed(side, left if side is Side.LEFT else right, sealed.code, sealed.reason)
        if judgement.verdict is Verdict.DIFFERING:
            self._members[get_slot(left)] += judgement.members
            self.changes.add_module(file, left.target, judgement.module)
        if pair.is_displaced and judgement.verdict is not Verdict.INCONCLUSIVE:
            self.changes.add_module(file, left.target, [_DISPLACED])
            return ImagePair(left, right, Verdict.DIFFERING, judgement.categories)
        return ImagePair(left, right, judgement.verdict, judgement.categories)

    def _report_sealed(self, side: Side, image: Image, code: str, reason: str) -> None:
        what = image.kind if image.target == UNKNOWN else f"{image.kind} for {image.target}"
        message = f"the {what} has other bytes than its partner, and cannot be taken apart: {reason}"
        self.problems.append(Problem(code, image.file, message, side=side))

    def _judge_lone(self, file: str, couple: Couple, partners: Sequence[Partners]) -> Iterable[ImagePair]:
        lone = {
            Side.LEFT: [(pair.left, pair) for pair in partners if pair.left],
            Side.RIGHT: [(pair.right, pair) for pair in partners if pair.right],
        }
        unproven = set()
        for side, ours, theirs in (
            (Side.LEFT, couple.left, couple.right),
            (Side.RIGHT, couple.right, couple.left),
        ):
            if ours and lone[side] and (theirs.has_problem if theirs else self._is_unread[side.other](ours)):
                unproven.add(side)
            for image, _ in lone[side]:
                if lone[side.other] and _is_opaque(image):
                    self._report_sealed(side, image, "sealed", image.seal or "its kind is not known")
                    unproven.update(Side)
        for side, images in lone.items():
            for image, pair in images:
                if side not in unproven and couple.left and couple.right:
                    self._explain_lone(file, side, image, pair.lacks_target)
                yield ImagePair(
                    pair.left, pair.right, Verdict.INCONCLUSIVE if side in unproven else Verdict.DIFFERING
                )

    def _explain_lone(self, file: str, side: Side, image: Image, lacks_target: bool) -> None:
        if lacks_target:
            self.changes.add_lone_target(file, image, side)
        elif (form := self._keys.get_form(image)) and form.members:
            self._members[get_slot(image)] += [
                MemberPair(owner, member, None) if side is Side.LEFT else MemberPair(owner, None, member)
                for owner, member in form.members.items()
            ]
        else:
            part = ModulePart(Category.METADATA, f"{image.kind} with no known kernel", f"only on the {side}")
            self.changes.add_module(file, image.target, [part])
