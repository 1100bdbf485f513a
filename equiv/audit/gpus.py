"""The gate on GPUs: which image each would run, and which kernels would fail there.

The CUDA driver does not try a fatbin's next best image if it cannot load the best one. A program that was
linked with `-rdc` is also served by its relocatable code, which the driver links again at load.

The answer is "not known" for:

- an `sm_101` cubin on Thor, and cubins that are shared with `sm_88`;
- a kpack archive that lists the GPU and lacks code which a later archive has;
- a HIP file that spells a mangled function name which no image has, and so may register a missing kernel;
- PTX with no launch bound, in blocks of over 256 threads.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from equiv.audit.findings import Scope, make_gate, name_files, name_kernels
from equiv.audit.image_sets import ImageSet, iter_image_sets
from equiv.audit.launches import Kernels, Readers, iter_orphans
from equiv.errors import UnknownGpu
from equiv.gpus.choice import Choice, choose
from equiv.gpus.kinds import FOR_A_LINKER, WITH_FIGURES
from equiv.gpus.names import Gpu, find_gpu, list_near
from equiv.gpus.offers import Offer, get_image_vendor
from equiv.gpus.releases import find_other_compiler, get_flag
from equiv.gpus.runtimes import CUDA
from equiv.gpus.targets import INTEL, get_vendor
from equiv.model import Build, Image, Kind, Orphan
from equiv.policy.entries import list_reasons
from equiv.results.check import Chosen, Finding, GpuAnswer
from equiv.results.gates import Answer, Gate, Notice, get_worst_answer
from equiv.results.policy import Fault

# The heading of nvidia-smi's CSV, and the lines of `nvidia-smi -L` for the slices of the GPU above them.
_NO_GPUS = re.compile(r"(?m)^(name\s*$| +MIG .* Device .*)")


def parse_gpus(items: Iterable[str]) -> tuple[Gpu, ...]:
    gpus: list[Gpu] = []
    for item in items:
        names = [name.strip() for name in re.split("[,;\n]", _NO_GPUS.sub("", item)) if name.strip()]
        gpus += (gpu for name in names or [item] for gpu in _parse(name))
    return tuple(dict.fromkeys(gpus))


def _parse(name: str) -> list[Gpu]:
    """Spaces may lie within one name, or between several."""
    for words in ([name], name.split()):
        if words and len(gpus := list(filter(None, map(find_gpu, words)))) == len(words):
            return gpus
    near = f" Did you mean {' or '.join(map(str, alike))}?" if (alike := list_near(name)) else ""
    raise UnknownGpu(
        f"--gpus does not know {name!r}.{near} It takes a product such as A100 or MI300X, a compute "
        "capability such as 8.6, or a target such as sm_90 or gfx1100"
    )


class GpuGate(NamedTuple):
    gate: Gate
    gpus: list[GpuAnswer]
    findings: list[Finding]
    warnings: list[Notice]


class _Fate(NamedTuple):
    """What becomes of some kernels on one GPU."""

    kernels: frozenset[str]
    choice: Choice
    origin: ImageSet | Orphan
    images: tuple[Image, ...] = ()
    """Those that run."""
    absent: frozenset[str] = frozenset()
    """Other kernels of the set, which only images for other GPUs have."""


def require_gpus(
    build: Build,
    gpus: Sequence[Gpu],
    versions: Mapping[str, str],
    scope: Scope,
    readers: Readers,
    block_size: int | None,
) -> GpuGate:
    sets = [
        found._replace(kernels=wanted)
        for found in iter_image_sets(build)
        if (wanted := scope.narrow(found.kernels)) or not found.kernels
    ]
    found_orphans = iter_orphans(build, readers.read_host_names)
    orphans = [each for each in found_orphans if scope.narrow(frozenset([each.symbol]))]
    fates = {gpu: list(_iter_fates(gpu, sets, orphans, versions, scope)) for gpu in gpus}
    running = (image for found in fates.values() for fate in found for image in fate.images)
    kernels = Kernels(running, [gpu.target for gpu in gpus], readers, block_size, scope.entries)
    fates = {
        gpu: [it for fate in found for it in _launch(gpu, fate, kernels)] for gpu, found in fates.items()
    }

    answers = [
        _sum_up(gpu, found, scope) if found else _explain_absence(gpu, build) for gpu, found in fates.items()
    ]
    lines = [f"{gpu} {answer.message}" for gpu, answer in zip(gpus, answers, strict=True)]
    lines += _iter_cures(
        {gpu: fates[gpu] for gpu, it in zip(gpus, answers, strict=True) if it.answer is Answer.FAILED},
        versions.get(CUDA, ""),
    )
    names: defaultdict[Answer, list[str]] = defaultdict(list)
    for answer in answers:
        names[answer.answer].append(answer.gpu)
    verbs = {Answer.FAILED: "does not run on", Answer.UNKNOWN: "may not run on", Answer.PASSED: "runs on"}
    message = "; ".join(f"{verb} {', '.join(names[it])}" for it, verb in verbs.items() if it in names)
    gate, findings = make_gate("gpus", get_worst_answer(names), message, lines, _iter_findings(fates, scope))
    warnings = list(_iter_warnings(fates, kernels, scope))
    if not build.read_by and any(container.registered for container in build.containers):
        message = "a snapshot of format 1 or 2 does not tell which kernels the host registers: take it again"
        warnings.append(Notice("outdated-snapshot", message))
    return GpuGate(gate, answers, findings, warnings)


def _iter_fates(
    gpu: Gpu, sets: Iterable[ImageSet], orphans: Iterable[Orphan], versions: Mapping[str, str], scope: Scope
) -> Iterator[_Fate]:
    vendor, choose_from = get_vendor(gpu.target), cache(partial(choose, gpu.target, versions=versions))
    for found in (each for each in sets if each.vendor == vendor):
        choice = choose_from(tuple(found.offers), loads_several=found.loads_several)
        if choice.answer is Answer.FAILED and found.linked_from:
            inputs = list(map(choose_from, found.linked_from))
            if all(each.answer is Answer.PASSED for each in inputs):
                compiled = (each for each in inputs if each.offer and each.offer.kind == Kind.PTX)
                yield _Fate(found.kernels, next(compiled, inputs[0]), found)
                continue
        yield from _iter_served(found, choice, choose_from, scope)
    for orphan in (each for each in orphans if vendor in each.vendors):
        answer, verb = (Answer.FAILED, "registers") if orphan.is_certain else (Answer.UNKNOWN, "may register")
        reason = f"the host {verb} a name that no image has"
        yield _Fate(frozenset([orphan.symbol]), Choice(answer, None, reason), orphan)


def _iter_served(
    found: ImageSet, best: Choice, choose_from: Callable[..., Choice], scope: Scope
) -> Iterator[_Fate]:
    """Kernels that the chosen images lack fail if they are all there is, or were asked for by name."""
    served, offers, rest, choice = [], dict(found.offers), found.kernels, best
    while choice.offer:
        if (held := rest & found.get_kernels([choice.offer])) or not found.kernels:
            served.append(_Fate(held, choice, found, tuple(found.offers[choice.offer])))
        rest -= held
        if not (rest and found.loads_several):
            break
        del offers[choice.offer]
        choice = choose_from(tuple(offers), loads_several=True)
    if not best.offer or choice.answer is Answer.UNKNOWN:
        yield _Fate(rest, choice, found)
    elif rest and (scope.wanted or not served):
        reason = f"the image that fits, {best.offer}, has no such kernel"
        yield _Fate(rest, Choice(Answer.FAILED, None, reason), found)
    elif rest:
        served[0] = served[0]._replace(absent=rest)
    yield from served


def _launch(gpu: Gpu, fate: _Fate, kernels: Kernels) -> Iterator[_Fate]:
    """Splits off the kernels that have no room."""
    rest = fate.kernels
    for image in fate.images:
        for symbols, answer, reason in kernels.iter_cramped(gpu.target, image):
            if cramped := fate.kernels.intersection(symbols):
                rest -= cramped
                yield _Fate(cramped, Choice(answer, None, reason), fate.origin)
    if rest or not fate.kernels:
        yield fate._replace(kernels=rest)


def _sum_up(gpu: Gpu, fates: Sequence[_Fate], scope: Scope) -> GpuAnswer:
    chosen: defaultdict[tuple[Offer, str], set[str]] = defaultdict(set)
    faults: defaultdict[Answer, set[str]] = defaultdict(set)
    reasons: defaultdict[Answer, Counter[str]] = defaultdict(Counter)
    accepted: set[str] = set()
    for kernels, choice, *_ in fates:
        if choice.offer:
            chosen[Offer(choice.offer.kind, choice.offer.target), choice.reason] |= kernels
            continue
        excused = scope.accept(kernels, gpu.target)
        accepted |= excused
        if kernels - excused or not kernels:
            faults[choice.answer] |= kernels - excused
            reasons[choice.answer][choice.reason] += len(kernels)
    images = sorted(chosen, key=lambda key: -len(chosen[key]))
    is_mixed = len(images) > 1 or bool(faults or accepted)
    runs = [
        f"{offer} machine code" if offer.kind in WITH_FIGURES else f"{offer}, compiled at load"
        for offer, _ in images
    ]
    for number, key in enumerate(images):
        notes = filter(None, (_count(chosen[key]) if is_mixed else "", key[1]))
        runs[number] += f" ({note})" if (note := ", ".join(notes)) else ""
    parts, answer = [], get_worst_answer(faults)
    if faults:
        verb = "cannot run" if answer is Answer.FAILED else "may be unable to run"
        (reason, _), *others = reasons[answer].most_common()
        parts.append(f"{verb} {_count(faults[answer])}{', mostly' if others else ''} because {reason}")
    parts += [f"runs {' and '.join(runs)}"] if runs else []
    parts += [f"cannot run {_count(accepted)}, which --accept excuses"] if accepted else []
    if not faults and not runs:
        return GpuAnswer(
            gpu.name, gpu.target, Answer.FAILED, "cannot run any kernel, which --accept does not excuse", ()
        )
    used = tuple(
        Chosen(it.kind, it.target, it.kind not in WITH_FIGURES, len(chosen[it, why])) for it, why in images
    )
    return GpuAnswer(gpu.name, gpu.target, answer, "; it ".join(parts), used)


def _count(kernels: set[str]) -> str:
    return f"{len(kernels):,} kernel{'s' * (len(kernels) > 1)}" if kernels else "some of the code"


def _explain_absence(gpu: Gpu, build: Build) -> GpuAnswer:
    vendor = get_vendor(gpu.target)
    kinds = {image.kind for image in build.images if get_image_vendor(image) == vendor}
    answer, message = Answer.FAILED, f"cannot run anything, because there is no {vendor} code"
    if unlinked := ", ".join(sorted(kinds & FOR_A_LINKER)):
        message = f"cannot run anything, because the {vendor} code ({unlinked}) has yet to be linked"
    elif kinds:
        answer, message = Answer.UNKNOWN, f"was not judged, because there is no {vendor} kernel to judge"
    return GpuAnswer(gpu.name, gpu.target, answer, message, ())


def _iter_cures(failing: Mapping[Gpu, Sequence[_Fate]], driver: str) -> Iterator[str]:
    flags: dict[str, None] = {}
    for gpu, fates in failing.items():
        sets = [it.origin for it in fates if it.choice.lacks_target and isinstance(it.origin, ImageSet)]
        images = (it for each in sets for it in each.iter_images(each.offers))
        if other := find_other_compiler(gpu.target, images, driver):
            yield f"cure: build for {gpu} with {other}"
        elif sets and get_vendor(gpu.target) == INTEL:
            yield f"cure: add {gpu.target} to the list after -device"
        elif sets:
            flags[get_flag(gpu.target)] = None
    if flags:
        yield f"cure: also build with {' '.join(flags)}"
    if any(isinstance(fate.origin, Orphan) for fates in failing.values() for fate in fates):
        yield "cure: let no macro of the device pass decide which kernels exist, or their template arguments"


def _iter_findings(fates: Mapping[Gpu, Sequence[_Fate]], scope: Scope) -> Iterator[Finding]:
    faults: defaultdict[str, list[tuple[Gpu, Answer, tuple[str, ...]]]] = defaultdict(list)
    places: dict[int, Mapping[str, tuple[str, ...]]] = {}
    for gpu, found in fates.items():
        for kernels, choice, origin, *_ in (fate for fate in found if not fate.choice.offer):
            if id(origin) not in places:
                places[id(origin)] = (
                    {origin.symbol: (origin.file,)} if isinstance(origin, Orphan) else origin.locate()
                )
            for symbol in sorted(kernels):
                faults[symbol].append((gpu, choice.answer, places[id(origin)][symbol]))
    for symbol, every in faults.items():
        excuses = [scope.entries.accept([symbol], "", gpu.target) for gpu, _, _ in every]
        each = [fault for fault, entries in zip(every, excuses, strict=True) if all(excuses) or not entries]
        answer = get_worst_answer(answer for _, answer, _ in each)
        gpus = tuple(dict.fromkeys(gpu.name for gpu, found, _ in each if found is answer))
        files = tuple(dict.fromkeys(file for _, found, paths in each if found is answer for file in paths))
        verb = "fails" if answer is Answer.FAILED else "may fail"
        message = f"{verb} on {', '.join(gpus)} ({name_files(files)})"
        finding = Finding("gpus", symbol, answer, all(excuses), message, files, gpus)
        if finding.is_accepted:
            yield finding._replace(reasons=list_reasons(chain(*excuses)))
        else:
            yield finding._replace(faults=tuple(Fault(symbol, gpu.target) for gpu, _, _ in each))


def _iter_warnings(fates: Mapping[Gpu, Sequence[_Fate]], kernels: Kernels, scope: Scope) -> Iterator[Notice]:
    """No failures, since libraries make kernels for one target on purpose, and launch them only there."""
    absent = {gpu: set[str]().union(*(fate.absent for fate in found)) for gpu, found in fates.items()}
    stubs = {
        gpu: {
            it
            for fate in found
            for image in fate.images
            for it in kernels.list_stubs(image)
            if it in fate.kernels
        }
        for gpu, found in fates.items()
    }
    advice = "if no such launch is made, name them in --accept"
    if words := _name_on_gpus(absent, scope):
        message = (
            f"images for other GPUs hold kernels that those which fit lack: {words}. A launch there fails"
        )
        yield Notice("partial-gpu", f"{message}; {advice}")
    if words := _name_on_gpus(stubs, scope):
        message = (
            f"some kernels are only an empty body, a message or a trap: {words}. A launch there does no work"
        )
        yield Notice("stub-kernel", f"{message}; {advice}")


def _name_on_gpus(kernels: Mapping[Gpu, set[str]], scope: Scope) -> str:
    left = {gpu: rest for gpu, found in kernels.items() if (rest := found - scope.accept(found, gpu.target))}
    symbols = sorted(set[str]().union(*left.values()))
    is_even = all(len(found) == len(symbols) for found in left.values())
    gpus = ", ".join(gpu.name if is_even else f"{gpu.name} ({len(found):,})" for gpu, found in left.items())
    return f"{name_kernels(symbols)} on {gpus}" if symbols else ""
