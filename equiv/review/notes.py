"""What a review passes, but must not leave unsaid."""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from equiv.demangling import get_short_name
from equiv.model import Kind, Role
from equiv.ordering import natural
from equiv.results.gates import Notice
from equiv.results.review import Finding, KernelReview, Site
from equiv.results.tracks import Track


def list_without_occupancy(kernels: Iterable[KernelReview]) -> list[Site]:
    """The changed copies that have figures, but no occupancy."""
    return [
        site
        for kernel in kernels
        for site in kernel.sites
        if site.old
        and site.new
        and not (site.old.occupancy and site.new.occupancy)
        and site.new.figures.stack is not None
        and (site.findings or site.is_metadata_changed)
    ]


def iter_idle(globs: Iterable[str]) -> Iterator[Notice]:
    for glob in globs:
        yield Notice("idle-accept", f"--accept {shlex.quote(glob)} excuses nothing, so it can be removed")


def iter_unjudged(sites: Sequence[Site]) -> Iterator[Notice]:
    with_bounds = [
        site.target
        for site in sites
        if all(cost and cost.figures.launch_bound is not None for cost in (site.old, site.new))
    ]
    if len(with_bounds) < len(sites):
        message = (
            "occupancy not judged: a snapshot of format 1 has no launch bounds, so a change of one goes "
            "unseen. Take the snapshot again"
        )
        yield Notice("occupancy-not-judged", message)
    if with_bounds:
        message = f"occupancy not judged on {_join(with_bounds)}, for which equiv has no table"
        yield Notice("occupancy-not-judged", message)


def iter_lost_ptx(kernels: Iterable[KernelReview]) -> Iterator[Notice]:
    targets = {
        site.target
        for kernel in kernels
        for site in kernel.sites
        if site.kind == Kind.PTX and site.is_kind_gone and Finding.TARGET not in site.findings
    }
    if targets:
        message = f"PTX for {_join(targets)} is gone, so a newer GPU may find no code that it can compile"
        yield Notice("ptx-gone", message)


def iter_grown_functions(tracks: Iterable[Track]) -> Iterator[Notice]:
    symbols = {
        new.member.symbol
        for old, new, _ in tracks
        if old
        and new
        and new.owner.role is Role.FUNCTION
        and (new.figures.stack or 0) > (old.figures.stack or 0)
    }
    if symbols:
        rest = f" and {len(symbols) - 1} more" if len(symbols) > 1 else ""
        message = (
            f"the stack frame of the device function {get_short_name(min(symbols))}{rest} grew. Only in a "
            "linked file does a kernel's figure include the functions that it calls"
        )
        yield Notice("function-stack", message)


def _join(targets: Iterable[str]) -> str:
    return ", ".join(sorted(set(targets), key=natural))
