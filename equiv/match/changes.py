"""Gathers what differs by kernel, and not by image or by copy."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from equiv.match.image_verdict import ModulePart
from equiv.model import Build, Category, Figures, KernelCopy, Occupancy, Role, Side, get_comparable_figures
from equiv.ordering import natural
from equiv.results.comparison import (
    Change,
    CopyTrack,
    FileSite,
    Finding,
    ModuleChange,
    ResourceChange,
    Site,
    Status,
    TargetChange,
)
from equiv.results.tracks import How, Track

GetOccupancy = Callable[[str, Figures], Occupancy | None]

_MOVED = ModulePart(Category.METADATA, "the container that a kernel is in")

_Sets = tuple[set[str], set[str]]


class Changes:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self._members: defaultdict[tuple[Role, str], tuple[set[Site], list[FileSite]]] = defaultdict(
            lambda: (set(), [])
        )
        self._module: defaultdict[ModulePart, _Sets] = defaultdict(lambda: (set(), set()))
        self._targets: defaultdict[tuple[str, Side], _Sets] = defaultdict(lambda: (set(), set()))
        self._kept_devices: set[tuple[str, Side]] = set()

    def add_tracks(self, tracks: Iterable[CopyTrack], get_occupancy: GetOccupancy) -> None:
        get_occupancy = cache(get_occupancy)
        old_symbols: dict[tuple[Role, str, str], str] = {}
        for track, old_at, new_at in sorted(tracks, key=lambda each: each.track.how is How.COPY):
            places = [at for at in (old_at, new_at) if at]
            file, site = places[0].file, _make_site(track, get_occupancy)
            is_elsewhere = places[-1].file is not file and not (track.how is How.SAME and site.categories)
            moved_to = (places[-1].file.right or "") if is_elsewhere else ""
            if site.status is Status.MOVED and not moved_to and track.how is How.MOVED:
                self.add_module(file.name, site.target, [_MOVED])
                continue
            self.findings.append(Finding(track, site, file.name, moved_to))
            # A file or a target on one side only is reported as that, and not as all of its kernels.
            if site.categories or site.new_symbol or not all(at.pair.lacks_target for at in places):
                first = track.old or track.latest
                symbol = first.member.symbol
                if track.old and track.new:
                    for end in (track.old, track.new):
                        old_symbols[end.owner.role, site.target, end.member.symbol] = symbol
                # One copy more or fewer is worth a word only where nothing else is said of the kernel.
                key = first.owner.role, site.target, symbol
                named = old_symbols.get(key) if track.how is How.COPY else None
                sites, file_sites = self._members[first.owner.role, named or symbol]
                sites.update(() if named else (site,))
                file_sites.append(FileSite(site, (file.name, places[-1].file.name), moved_to))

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
            return ranks[site.target], site._replace(categories=frozenset()), sorted(site.categories)

        for (role, symbol), (sites, file_sites) in sorted(self._members.items()):
            ordered = sorted(sites, key=get_order)
            files = sorted({file for each in file_sites for file in each.files})
            moved_to = sorted({each.moved_to for each in file_sites} - {""})
            yield Change(role, symbol, tuple(ordered), tuple(files), tuple(moved_to), tuple(file_sites))

    def iter_module(self) -> Iterator[ModuleChange]:
        for part, (targets, files) in sorted(self._module.items()):
            yield ModuleChange(*part, tuple(sorted(targets, key=natural)), tuple(sorted(files)))

    def iter_targets(self, left: Build, right: Build) -> Iterator[TargetChange]:
        for target, side in sorted(self._targets, key=lambda key: (key[1], natural(key[0]))):
            kinds, files = self._targets[target, side]
            is_whole = target not in (right if side is Side.LEFT else left).targets
            is_whole &= (target, side) not in self._kept_devices
            yield TargetChange(target, tuple(sorted(kinds)), side, tuple(sorted(files)), is_whole)


def _make_site(track: Track, get_occupancy: GetOccupancy) -> Site:
    old, new, how = track
    kind, target = track.latest.image.kind, track.latest.image.target
    if old is None or new is None:
        return Site(kind, target, Status.REMOVED if old else Status.ADDED)
    new_symbol = new.member.symbol if how is How.RENAMED else ""
    categories, resources = track.categories, _compare_figures(old, new)
    # Metadata can hold the kernel's name.
    if new_symbol and not resources and categories <= {Category.METADATA}:
        return Site(kind, target, Status.RENAMED, categories, new_symbol=new_symbol)
    if not categories:
        return Site(kind, target, Status.MOVED)
    shares: tuple[float, ...] = ()
    if resources and old.owner.role is Role.KERNEL:
        before, after = get_occupancy(target, old.figures), get_occupancy(target, new.figures)
        if before and after and before.share != after.share:
            shares = before.share, after.share
    return Site(kind, target, Status.CHANGED, categories, resources, shares, new_symbol)


def _compare_figures(old: KernelCopy, new: KernelCopy) -> tuple[ResourceChange, ...]:
    if old.member.resources == new.member.resources:
        return ()
    has_launch_figures = old.form.has_launch_figures and new.form.has_launch_figures
    ours, theirs = get_comparable_figures(
        dict(old.member.resources), dict(new.member.resources), has_launch_figures
    )
    return tuple(
        ResourceChange(name, ours[name], theirs[name]) for name in ours if ours[name] != theirs[name]
    )
