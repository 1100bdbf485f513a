"""Judges on its own each file that keeps its name, where a kernel was followed into it or out of it.

A program loads the file by that name, so what a backup, a test or a later variant holds makes up for nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from equiv.model import Build, Container, KernelCopy, Role, Verdict
from equiv.results.comparison import FilePair, Pairing
from equiv.results.review import ON_FIGURES, Finding, Site
from equiv.results.tracks import How, Track
from equiv.review.copies import GetForms
from equiv.review.kernel_sites import SiteFinder
from equiv.review.stems import get_versionless
from equiv.review.tracks import follow_copies

_BY_NAME = (Pairing.PATH, Pairing.VERSIONS, Pairing.NAME)


class Loss(NamedTuple):
    symbol: str
    site: Site
    is_certain: bool
    """Otherwise the kernel may be a variant that another file held before, as when files are renumbered."""


def iter_losses(
    files: Sequence[FilePair],
    tracks: Sequence[Track],
    whole: SiteFinder,
    get_forms: GetForms,
    block_size: int,
) -> Iterator[Loss]:
    """`tracks` are those of the kernels, over the whole of both builds."""
    if not (crossed := list(_iter_crossed(files, tracks, whole))):
        return
    added = {
        (new.image.kind, new.image.target, whole.judge.get_cost(new))
        for _, new, how in tracks
        if new and how is How.ADDED
    }
    renames = {(old.member.symbol, new.member.symbol) for old, new, _ in tracks if old and new}

    def is_one_kernel(old: KernelCopy, new: KernelCopy) -> bool:
        """In one file alone, a kernel that left can look renamed to one that came."""
        return (
            old.owner == new.owner
            or (old.member.symbol, new.member.symbol) in renames
            or get_versionless(old.owner.name) == get_versionless(new.owner.name)
        )

    before, after = _list_by_file(whole.old.build), _list_by_file(whole.new.build)
    for file, old_file, new_file in crossed:
        sides = (
            replace(whole.old.build, containers=tuple(before[old_file])),
            replace(whole.new.build, containers=tuple(after[new_file])),
        )
        finder = SiteFinder(*sides, file.images, get_forms, block_size)
        own = (
            track
            for track in follow_copies(*sides, [file], get_forms, block_size)
            if track.latest.owner.role is Role.KERNEL
            and not (track.old and track.new and not is_one_kernel(track.old, track.new))
        )
        for symbol, group in finder.group(own).items():
            for site in finder.list_sites(symbol, group) if symbol in sides[1].kernels else ():
                if Finding.TARGET in site.findings:
                    if site.old and file.left and old_file in after:
                        # A symlink lost it, and the file that it led to may still be there.
                        site = site._replace(old=site.old._replace(file=file.left))
                    yield Loss(symbol, site._replace(is_dropped=False), True)
                elif site.old and site.new and site.findings & ON_FIGURES:
                    yield Loss(symbol, site, (site.kind, site.target, site.new) in added)


def _iter_crossed(
    files: Sequence[FilePair], tracks: Sequence[Track], finder: SiteFinder
) -> Iterator[tuple[FilePair, str, str]]:
    """With the two files that hold the code, which a symlink's name does not tell."""

    @cache
    def list_holders(symbol: str) -> list[str]:
        """Two are enough to show that one is another file."""
        return list({image.file for image in finder.new.list_images(symbol)})[:2]

    destinations: defaultdict[str, set[str]] = defaultdict(set)
    origins: defaultdict[str, set[str]] = defaultdict(set)
    for old, new, _ in tracks if len(files) > 1 else ():
        if old and new:
            destinations[old.image.file].add(new.image.file)
            origins[new.image.file].add(old.image.file)
        elif old:
            destinations[old.image.file].update(list_holders(old.member.symbol))
    for file in files:
        if file.pairing in _BY_NAME and file.verdict is Verdict.DIFFERING:
            ours = next((pair.left.file for pair in file.images if pair.left), None)
            theirs = next((pair.right.file for pair in file.images if pair.right), None)
            if ours and theirs and (destinations[ours] - {theirs} or origins[theirs] - {ours}):
                yield file, ours, theirs


def _list_by_file(build: Build) -> dict[str, list[Container]]:
    containers = defaultdict(list)
    for container in build.containers:
        containers[container.file].append(container)
    return containers
