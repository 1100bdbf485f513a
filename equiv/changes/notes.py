"""The warnings of a review: what it passes but must still mention."""

from collections.abc import Iterable, Iterator, Sequence

from equiv.gpus.kinds import WITH_FIGURES
from equiv.model import Build, Kind
from equiv.ordering import natural
from equiv.policy.entries import Entries
from equiv.results.changes import FAIL_RULES, Doubt, Finding, KernelChange, Site
from equiv.results.gates import Notice
from equiv.results.review import Question


def list_without_occupancy(kernels: Iterable[KernelChange]) -> list[Site]:
    """The changed copies that have figures, but no occupancy."""
    return [
        site
        for kernel in kernels
        for site in kernel.sites
        if site.categories and not (site.cost.old_occupancy and site.cost.new_occupancy)
        if site.old and site.new and site.kind in WITH_FIGURES
    ]


def iter_idle(entries: Entries, question: Question, new: Build) -> Iterator[Notice]:
    """Warns of entries that excused nothing.

    Under `--target`, entries for other targets are not warned of.
    """
    slots = {(image.kind, target) for image in new.images if question.target for target in image.targets}
    elsewhere = [
        it for it in question.entries if slots and not any(entries.is_on(it, *slot) for slot in slots)
    ]
    return entries.warn(new.kernels, elsewhere)


def iter_notices(
    kernels: Iterable[KernelChange],
    unjudged: Sequence[Site],
    fail_on: Sequence[Finding],
) -> Iterator[Notice]:
    doubts = {doubt for rule in fail_on for doubt in FAIL_RULES[rule].doubts}
    if Doubt.NO_OCCUPANCY_TABLE in doubts:
        yield from _iter_unjudged(unjudged)
    if Finding.SLOWER in fail_on and any(map(_lacks_opcodes, (it for each in kernels for it in each.sites))):
        message = (
            "an older snapshot lacks the counts of spills, FP64 instructions and loads, and the mark of a "
            "debug build, so only stack and occupancy were judged. Take the snapshot again"
        )
        yield Notice("figures-not-known", message)


def _lacks_opcodes(site: Site) -> bool:
    """Whether one side is an older snapshot without counts of instructions, and so lacks `debug_build`."""
    return (
        site.is_code_changed
        and site.kind == Kind.CUBIN
        and None in (site.first.row.figures.debug_build, site.last.row.figures.debug_build)
    )


def _iter_unjudged(sites: Sequence[Site]) -> Iterator[Notice]:
    targets = [site.target for site in sites if site.cost.doubt is not Doubt.NO_LAUNCH_BOUND]
    if len(targets) < len(sites):
        message = "occupancy not judged: a snapshot of format 1 has no launch bounds. Take the snapshot again"
        yield Notice("occupancy-not-judged", message)
    if targets:
        names = ", ".join(sorted(set(targets), key=natural))
        yield Notice("occupancy-not-judged", f"occupancy not judged on {names}, for which equiv has no table")
