"""The verdict on two paired files, from those on their images."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from equiv.match.changes import Changes
from equiv.match.containers import ContainerPairs, Partners
from equiv.match.files import Couple, find_unread
from equiv.match.image_verdict import Judgement, MemberPair, ModulePart, judge
from equiv.match.keys import Keys, get_slot
from equiv.model import UNKNOWN, Build, Category, Identity, Image, Problem, Side, Verdict
from equiv.results.comparison import FilePair, ImagePair
from equiv.results.gates import Notice

_DISPLACED = ModulePart(Category.METADATA, "the order of images of one kind and target")


def get_worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(set(verdicts), key=list(Verdict).index)


def _is_opaque(image: Image) -> bool:
    """Not even its kind and target are known, so it could be the partner of anything."""
    return image.kind == UNKNOWN or (image.target == UNKNOWN and bool(image.seal or not image.content))


def _iter_images(pair: Partners | ImagePair) -> Iterator[tuple[Side, Image]]:
    return ((side, image) for side, image in zip(Side, (pair.left, pair.right), strict=True) if image)


def _is_labelled_anew(left: Image, right: Image, older: Side) -> bool:
    """The same bytes, with load attributes that the older search version did not write."""
    old, new = (left, right) if older is Side.LEFT else (right, left)
    return left.content == right.content and set(old.attributes) < set(new.attributes)


class Verdicts:
    def __init__(self, left: Build, right: Build, keys: Keys, problems: Sequence[Problem]) -> None:
        self.problems = [replace(problem, side=Side.LEFT) for problem in left.problems]
        self.problems += [replace(problem, side=Side.RIGHT) for problem in right.problems]
        self.problems += problems
        self.warnings: list[Notice] = []
        self.changes = Changes()
        self.judgements: dict[tuple[Identity, Identity], Judgement] = {}
        self._keys = keys
        self._builds = {Side.LEFT: left, Side.RIGHT: right}
        self._is_unread = {
            side: find_unread(build, [problem for problem in self.problems if problem.side is side])
            for side, build in self._builds.items()
        }
        self._older = next(
            (
                side
                for side in Side
                if self._builds[side].search_version < self._builds[side.other].search_version
            ),
            None,
        )
        """The side that is a snapshot of an earlier search version than the other snapshot."""
        self._devices: dict[tuple[Side, str], set[str]] = {}
        self._members: defaultdict[tuple[str, str], list[MemberPair]] = defaultdict(list)

    def judge_files(
        self, couple: Couple, containers: ContainerPairs, partners: Sequence[Partners]
    ) -> FilePair:
        left, right = (file.alias or file.name if file else None for file in (couple.left, couple.right))
        name = left or right or ""
        images = [self._judge_pair(name, pair) for pair in partners if pair.left and pair.right]
        lone = [pair for pair in partners if not (pair.left and pair.right)]
        if lone and self._older:
            outdated, lone = self._split_off_outdated(name, self._older, lone, images)
            images += (ImagePair(pair.left, pair.right, Verdict.INCONCLUSIVE) for pair in outdated)
        images += self._judge_lone(name, couple, lone)
        while self._members:
            slot, members = self._members.popitem()
            self.changes.add_members(name, *slot, members)
        verdicts = [pair.verdict for pair in images]
        if any(file and file.has_problem for file in (couple.left, couple.right)):
            verdicts.append(Verdict.INCONCLUSIVE)
        if Verdict.DIFFERING not in verdicts and (exchangeable := containers.find_exchangeable()):
            message = "containers that could stand in for each other changed places, and no symbol names them"
            self.problems.append(Problem("reordered", name, message, exchangeable.offset, Side.LEFT))
            verdicts.append(Verdict.INCONCLUSIVE)
        if not get_worst(verdicts).is_equivalent:
            self.warnings += (Notice("symlink", file.route) for file in couple.iter_files() if file.route)
        return FilePair(
            left, right, couple.pairing, get_worst(verdicts), tuple(images), containers.is_reordered()
        )

    def _judge_pair(self, file: str, pair: Partners) -> ImagePair:
        left, right = pair.left, pair.right
        assert left is not None
        assert right is not None
        identities = left.identity, right.identity
        judgement = self.judgements.get(identities)
        if judgement is None:
            judgement = self.judgements[identities] = judge(left, right, self._keys)
        if (
            self._older
            and not judgement.verdict.is_equivalent
            and _is_labelled_anew(left, right, self._older)
        ):
            self._report_outdated(file, self._older)
            return ImagePair(left, right, Verdict.INCONCLUSIVE)
        if judgement.seal:
            side, sealed = judgement.seal
            self._report_sealed(side, left if side is Side.LEFT else right, sealed.code, sealed.reason)
        if judgement.verdict is Verdict.DIFFERING:
            self._members[get_slot(left)] += judgement.members
            self.changes.add_module(file, left.target, judgement.module)
            for side, device in judgement.devices:
                is_whole = device not in self._list_devices(side.other, left.kind)
                self.changes.add_lone_device(file, left.kind, device, side, is_whole)
        if pair.is_displaced and judgement.verdict is not Verdict.INCONCLUSIVE:
            self.changes.add_module(file, left.target, [_DISPLACED])
            return ImagePair(left, right, Verdict.DIFFERING, judgement.categories)
        return ImagePair(left, right, judgement.verdict, judgement.categories)

    def _list_devices(self, side: Side, kind: str) -> set[str]:
        if (side, kind) not in self._devices:
            images = [image for image in self._builds[side].images if image.kind == kind]
            self._keys.learn(images)
            forms = filter(None, map(self._keys.get_form, images))
            self._devices[side, kind] = {device for form in forms for device in form.devices}
        return self._devices[side, kind]

    def _split_off_outdated(
        self, file: str, older: Side, lone: Sequence[Partners], paired: Sequence[ImagePair]
    ) -> tuple[list[Partners], list[Partners]]:
        """Every release reads a container whole, but the older may have missed it, or named it otherwise."""
        met = {(side, image.container) for pair in paired for side, image in _iter_images(pair)}
        unmet = {
            id(pair): side
            for pair in lone
            for side, image in _iter_images(pair)
            if (side, image.container) not in met
        }
        if older.other not in unmet.values():
            return [], list(lone)
        self._report_outdated(file, older)
        return [pair for pair in lone if id(pair) in unmet], [pair for pair in lone if id(pair) not in unmet]

    def _report_outdated(self, file: str, older: Side) -> None:
        message = (
            f"the {older.other} snapshot holds device code here that the release which took this one "
            "may have missed or read otherwise: take this snapshot again"
        )
        self.problems.append(Problem("outdated-snapshot", file, message, side=older))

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
