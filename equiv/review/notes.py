"""What a review passes, but must not leave unsaid."""

import glob
import shlex
from collections.abc import Iterable, Iterator, Sequence

from equiv.demangling import get_short_name
from equiv.model import Build, Kind
from equiv.ordering import natural
from equiv.results.gates import Notice
from equiv.results.review import ON_FIGURES, Cost, Finding, KernelReview, Site
from equiv.review.frames import Growth
from equiv.review.kept_files import Loss
from equiv.review.other_code import Found

_MOST_CROSSWISE = 3
_FIGURES = {
    "stack": (Finding.STACK, "stack {} to {} B"),
    "local": (Finding.STACK, "local memory {} to {} B"),
    "spills": (Finding.STACK, "spills {} to {}"),
    "dynamic_stack": (Finding.STACK, "a fixed stack to a dynamic one"),
    "registers": (Finding.REGISTERS, "registers {} to {}"),
    "shared": (Finding.SHARED, "shared memory {} to {} B"),
}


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
    for each in globs:
        yield Notice("idle-accept", f"--accept {shlex.quote(each)} excuses nothing, so it can be removed")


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


def iter_grown_functions(growths: Sequence[Growth], kernels: Iterable[KernelReview]) -> Iterator[Notice]:
    sites = (site for kernel in kernels for site in kernel.sites) if growths else ()
    counted = {(site.new.file, site.frame.symbol) for site in sites if site.new and site.frame}
    files, symbols = {file for file, _ in counted}, {symbol for _, symbol in counted}
    if symbols:
        message = (
            f"the stack frame of {_name_functions(symbols)} grew. A kernel with a dynamic stack states only "
            "its own frame, so this counts against every such kernel in the same image"
        )
        yield Notice("function-stack", message)
    rest = {each.frame.symbol for each in growths if not (each.is_added or each.function.image.file in files)}
    if rest := rest - symbols:
        message = (
            f"the stack frame of {_name_functions(rest)} grew. Only in a linked file does a kernel's "
            "figure include the functions that it calls"
        )
        yield Notice("function-stack", message)


def iter_unlinked(new: Build, found: Sequence[Found]) -> Iterator[Notice]:
    """For what changed beside kernels that no linked file of the build has."""
    relocatable = {(each.file, each.index) for each in new.containers if each.is_relocatable}
    files = {each.image.file for each in found if (each.image.file, each.image.container) in relocatable}
    unlinked, linked = set[str](), set[str]()
    for image in new.images if files else ():
        (unlinked if (image.file, image.container) in relocatable else linked).update(image.outline.kernels)
    if unlinked - linked:
        first = min(files, key=natural) + " and other files" * (len(files) > 1)
        message = (
            f"device functions or variables changed in {first}, before the device link. A kernel's figures "
            "there leave out the functions that it calls and shared arrays at file scope, so it may have "
            "got worse unseen. Review the linked library or program"
        )
        yield Notice("not-linked", message)


def _name_functions(symbols: set[str]) -> str:
    rest = f" and {len(symbols) - 1} more" if len(symbols) > 1 else ""
    return f"the device function {get_short_name(min(symbols))}{rest}"


def iter_crosswise(
    losses: Sequence[Loss], kernels: Iterable[KernelReview], fail_on: Sequence[Finding]
) -> Iterator[Notice]:
    """For the kernels that would fail if their file were judged alone."""
    found = {kernel.symbol: kernel.findings for kernel in kernels} if losses else {}
    hidden: dict[tuple[str, str], tuple[str, Cost, Cost, frozenset[Finding]]] = {}
    for symbol, site, _ in sorted(losses, key=lambda loss: -loss.site.stack_growth):
        findings = site.findings.intersection(fail_on) - found.get(symbol, ON_FIGURES)
        if findings & ON_FIGURES and site.old and site.new:
            hidden.setdefault((symbol, site.new.file), (site.target, site.old, site.new, findings))
    for target, old, new, findings in list(hidden.values())[:_MOST_CROSSWISE]:
        options = " ".join(map(_spell_include, dict.fromkeys((old.file, new.file))))
        message = (
            f"{get_short_name(new.symbol)} in {new.file} went from "
            f"{', '.join(_iter_figures(old, new, findings))} on {target}. That does not fail, because it may "
            f"be the kernel of that name which another file had. To judge this file alone, pass {options}"
        )
        yield Notice("variant-grew", message)
    if rest := list(hidden)[_MOST_CROSSWISE:]:
        files = sorted({file for _, file in rest}, key=natural)
        names = ", ".join(files[:_MOST_CROSSWISE]) + " and other files" * (len(files) > _MOST_CROSSWISE)
        yield Notice("variant-grew", f"{len(rest)} more grew in the same way, in {names}")


def _spell_include(file: str) -> str:
    """A bare name would match in every folder."""
    return f"--include {shlex.quote(glob.escape(file if '/' in file else f'/{file}'))}"


def _iter_figures(old: Cost, new: Cost, findings: frozenset[Finding]) -> Iterator[str]:
    if Finding.OCCUPANCY in findings and old.occupancy and new.occupancy:
        yield f"occupancy {old.occupancy.share:.0%} to {new.occupancy.share:.0%}"
    for name, (finding, words) in _FIGURES.items():
        before, after = (int(getattr(cost.figures, name) or 0) for cost in (old, new))
        if finding in findings and after > before:
            yield words.format(before, after)


def _join(targets: Iterable[str]) -> str:
    return ", ".join(sorted(set(targets), key=natural))
