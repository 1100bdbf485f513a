"""Gathers what differs by kernel, and not by image or by copy."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from equiv.match.image_verdict import MemberPair, ModulePart
from equiv.model import Build, Category, Member, Role, Side
from equiv.ordering import natural
from equiv.pairing import Pairer
from equiv.results.comparison import Change, ModuleChange, Site, Status, TargetChange, compare_resources

_MOVED = ModulePart(Category.METADATA, "the container that a kernel is in")

_Sets = tuple[set[str], set[str]]


class Changes:
    def __init__(self) -> None:
        self._members: defaultdict[tuple[Role, str], tuple[set[Site], set[str]]] = defaultdict(
            lambda: (set(), set())
        )
        self._module: defaultdict[ModulePart, _Sets] = defaultdict(lambda: (set(), set()))
        self._targets: defaultdict[tuple[str, Side], _Sets] = defaultdict(lambda: (set(), set()))
        self._kept_devices: set[tuple[str, Side]] = set()

    def add_members(self, file: str, kind: str, target: str, pairs: Sequence[MemberPair]) -> None:
        """Takes all of one file, kind and target, so that a kernel which only moved is not named."""
        lone = Pairer([pair for pair in pairs if not pair.right], [pair for pair in pairs if not pair.left])
        reunited = lone.by_key(lambda pair: (pair.owner, _get_member(pair).digests))
        reunited += lone.by_key(lambda pair: pair.owner)
        # Generated ids are numbered within an image, so a new one can change the others' canonical names.
        reunited += lone.by_key(lambda pair: (pair.owner.role, _get_member(pair).symbol))
        whole = [pair for pair in pairs if pair.left and pair.right]
        whole += [MemberPair(removed.owner, removed.left, added.right) for removed, added in reunited]
        for pair in (*whole, *lone.left, *lone.right):
            site = _make_site(kind, target, pair)
            if site.status is Status.CHANGED and not site.categories:
                self.add_module(file, target, [_MOVED])
            else:
                sites, files = self._members[pair.owner.role, _get_member(pair).symbol]
                sites.add(site)
                files.add(file)

    def add_module(self, file: str, target: str, parts: Iterable[ModulePart]) -> None:
        for part in parts:
            targets, files = self._module[part]
            targets.add(target)
            files.add(file)

    def add_lone_target(self, file: str, kind: str, target: str, side: Side, is_whole: bool = True) -> None:
        """`is_whole` is false for a device of an image, if some other image of the other side has it."""
        kinds, files = self._targets[target, side]
        kinds.add(kind)
        files.add(file)
        if not is_whole:
            self._kept_devices.add((target, side))

    def iter_members(self) -> Iterator[Change]:
        targets = {site.target for sites, _ in self._members.values() for site in sites}
        ranks = {target: rank for rank, target in enumerate(sorted(targets, key=natural))}

        def get_order(site: Site) -> tuple[object, ...]:
            return ranks[site.target], site.kind, site.status, site.resources, sorted(site.categories)

        for (role, symbol), (sites, files) in sorted(self._members.items()):
            yield Change(role, symbol, tuple(sorted(sites, key=get_order)), tuple(sorted(files)))

    def iter_module(self) -> Iterator[ModuleChange]:
        for part, (targets, files) in sorted(self._module.items()):
            yield ModuleChange(*part, tuple(sorted(targets, key=natural)), tuple(sorted(files)))

    def iter_targets(self, left: Build, right: Build) -> Iterator[TargetChange]:
        for target, side in sorted(self._targets, key=lambda key: (key[1], natural(key[0]))):
            kinds, files = self._targets[target, side]
            is_whole = target not in (right if side is Side.LEFT else left).targets
            is_whole &= (target, side) not in self._kept_devices
            yield TargetChange(target, tuple(sorted(kinds)), side, tuple(sorted(files)), is_whole)


def _get_member(pair: MemberPair) -> Member:
    member = pair.left or pair.right
    assert member is not None
    return member


def _make_site(kind: str, target: str, pair: MemberPair) -> Site:
    if pair.left is None or pair.right is None:
        return Site(kind, target, Status.REMOVED if pair.left else Status.ADDED)
    resources = compare_resources(dict(pair.left.resources), dict(pair.right.resources))
    return Site(kind, target, Status.CHANGED, pair.categories, resources)
