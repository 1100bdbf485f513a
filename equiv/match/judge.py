"""The verdict on two images, and where they differ."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from equiv.match.attributes import describe_changes
from equiv.model import LAYOUT, Category, Clue, Form, Forms, Image, Member, Owner, Sealed, Side, Verdict

_ONLY_PLACEMENT = frozenset({"file-layout"})


class MemberPair(NamedTuple):
    owner: Owner
    left: Member | None
    right: Member | None

    @property
    def categories(self) -> frozenset[Category]:
        return frozenset(
            category
            for category in Category
            if getattr(self.left, category, "") != getattr(self.right, category, "")
        )


class ModulePart(NamedTuple):
    category: Category
    name: str
    detail: str = ""


class Judgement(NamedTuple):
    verdict: Verdict
    rules: frozenset[str] = frozenset()
    members: tuple[MemberPair, ...] = ()
    module: tuple[ModulePart, ...] = ()
    categories: frozenset[Category] = frozenset()
    clues: frozenset[Clue] = frozenset()
    source_paths: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
    seal: tuple[Side, Sealed] | None = None
    """Why unequal bytes prove nothing. None where reading has already reported a problem."""


_IDENTICAL = Judgement(Verdict.IDENTICAL)


def is_identical(left: Image, right: Image) -> bool:
    return bool(left.content) and left.identity == right.identity


def judge(left: Image, right: Image, forms: Forms) -> Judgement:
    if is_identical(left, right):
        return _IDENTICAL
    if not (left.content and right.content):
        return Judgement(Verdict.INCONCLUSIVE)
    ours, theirs = forms[left.identity], forms[right.identity]
    if isinstance(ours, Sealed):
        return _judge_sealed(left, right, (Side.LEFT, ours))
    if isinstance(theirs, Sealed):
        return _judge_sealed(left, right, (Side.RIGHT, theirs))
    if ours.version != theirs.version:
        older = Side.LEFT if ours.version < theirs.version else Side.RIGHT
        reason = "the other snapshot holds a newer version of its form: take this one again"
        return _judge_sealed(left, right, (older, Sealed("outdated-snapshot", reason)))
    if ours.digest == theirs.digest:
        # Every rule but one records what it removed. That one removes offsets, by writing none.
        rules = frozenset(name for name, _ in ours.removed.items() ^ theirs.removed.items())
        return Judgement(Verdict.NORMALISED_IDENTICAL, rules or _ONLY_PLACEMENT)
    return _find_differences(left, right, ours, theirs)


def _judge_sealed(left: Image, right: Image, seal: tuple[Side, Sealed]) -> Judgement:
    if (left.content, left.seal) != (right.content, right.seal) or seal[1].code != "sealed":
        return Judgement(Verdict.INCONCLUSIVE, seal=seal)
    changes = describe_changes(left.attributes, right.attributes) or {"order of load attributes": ""}
    module = tuple(ModulePart(Category.METADATA, *change) for change in changes.items())
    return Judgement(Verdict.DIFFERING, module=module, categories=frozenset({Category.METADATA}))


def _find_differences(left: Image, right: Image, ours: Form, theirs: Form) -> Judgement:
    members = tuple(_iter_changed_members(ours.members, theirs.members))
    changed = sorted({key for key, _ in ours.module.items() ^ theirs.module.items() if key[1] != LAYOUT})
    details = describe_changes(left.attributes, right.attributes) if changed else {}
    module = tuple(ModulePart(category, name, details.get(name, "")) for category, name in changed)
    categories = frozenset(part.category for part in module).union(*(pair.categories for pair in members))
    if not (members or module):
        module = (ModulePart(Category.METADATA, LAYOUT),)
    clues = frozenset(clue for clue, digest in ours.clues.items() if theirs.clues.get(clue, digest) != digest)
    if not any(pair.left and pair.right and pair.left.code != pair.right.code for pair in members):
        # The others explain changed code.
        clues &= {Clue.SOURCE_PATHS}
    paths = ours.source_paths, theirs.source_paths
    return Judgement(Verdict.DIFFERING, frozenset(), members, module, categories, clues, paths)


def _iter_changed_members(
    left: Mapping[Owner, Member], right: Mapping[Owner, Member]
) -> Iterator[MemberPair]:
    for owner, ours in left.items():
        theirs = right.get(owner)
        if theirs is None or ours.digests != theirs.digests:
            yield MemberPair(owner, ours, theirs)
    yield from (MemberPair(owner, None, theirs) for owner, theirs in right.items() if owner not in left)
