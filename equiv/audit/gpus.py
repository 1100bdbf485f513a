"""The gate on GPUs: which image each would run, and which kernels would fail there."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from equiv.audit import loading
from equiv.audit.contents import is_stub, iter_code
from equiv.audit.findings import Scope, make_gate, name_files, name_kernels
from equiv.audit.targets import is_for_one_target
from equiv.errors import UnknownGpu
from equiv.gpus.amd import SPIRV_TARGET, is_generic
from equiv.gpus.choice import get_fit, list_settings
from equiv.gpus.floors import LATE_GENERIC_MEMBERS, ONE_DASH, SPIRV_BESIDE_GENERIC, get_ptx_floor, iter_floors
from equiv.gpus.kinds import FOR_A_LINKER, MACHINE_CODE
from equiv.gpus.products import Gpu, find_gpu, list_near_names
from equiv.gpus.targets import AMD, NVIDIA, ONE_TARGET_CONTAINERS, get_vendor
from equiv.model import Build, Container, Floor, Format, Image, Kind
from equiv.ordering import natural
from equiv.results.check import Chosen, Finding, GpuAnswer
from equiv.results.gates import Answer, Gate, Notice, get_worst_answer

_VENDORS_OF_KINDS: dict[str, str] = {Kind.CUBIN: NVIDIA, Kind.PTX: NVIDIA, Kind.AMDGPU: AMD}
_KINDS_THAT_NAME_KERNELS = MACHINE_CODE | {Kind.PTX, Kind.SPIRV}


def parse_gpus(items: Iterable[str]) -> tuple[Gpu, ...]:
    gpus: list[Gpu] = []
    for item in items:
        names = [name.strip() for name in re.split("[,;]", item) if name.strip()]
        gpus += (gpu for name in names or [item] for gpu in _parse(name))
    return tuple(dict.fromkeys(gpus))


def _parse(name: str) -> list[Gpu]:
    """Spaces may lie within one name, or between several."""
    for words in ([name], name.split()):
        if words and len(gpus := list(filter(None, map(find_gpu, words)))) == len(words):
            return gpus
    near = f" Did you mean {' or '.join(names)}?" if (names := list_near_names(name)) else ""
    raise UnknownGpu(
        f"--gpus does not know {name!r}.{near} It takes a product such as A100 or MI300X, a compute "
        "capability such as 8.6, or a target such as sm_90 or gfx1100"
    )


class _Offer(NamedTuple):
    """All that decides whether an image is chosen. Many images have the same."""

    kind: str
    target: str
    floors: tuple[Floor, ...]

    def __str__(self) -> str:
        if self.kind == Kind.PTX:
            return f"{self.target.replace('sm_', 'compute_')} PTX"
        return self.target if self.kind in MACHINE_CODE or self.target == SPIRV_TARGET else self.kind


class _Source(NamedTuple):
    """Images of which a GPU needs one: a fatbin, a bundle, or what was made for one target each."""

    offers: dict[_Offer, list[Image]]
    kernels: frozenset[str]
    files: tuple[str, ...]


class _Choice(NamedTuple):
    answer: Answer
    offer: _Offer | None = None
    reason: str = ""
    """Why none fits, or what the choice depends on."""


def require_gpus(
    build: Build, gpus: Sequence[Gpu], versions: Mapping[str, str], scope: Scope
) -> tuple[Gate, list[GpuAnswer], list[Finding], list[Notice]]:
    sources = _find_sources(build, scope)
    answers, lines, warnings = [], [], list[Notice]()
    faults: defaultdict[str, list[tuple[Gpu, Answer, tuple[str, ...]]]] = defaultdict(list)
    for gpu in gpus:
        ours = sources[get_vendor(gpu.target)]
        choices = _choose_all(gpu, ours, versions)
        answers.append(answer := _sum_up(gpu, choices, scope) if ours else _explain_absence(gpu, build))
        lines.append(f"{gpu} {answer.message}")
        for source, choice in choices:
            for symbol in sorted(source.kernels) if choice.answer is not Answer.PASSED else ():
                faults[symbol].append((gpu, choice.answer, source.files))
        warnings += _warn_of_absent_kernels(gpu, choices, scope)
    findings = [_make_finding(symbol, found, scope) for symbol, found in faults.items()]
    names: defaultdict[Answer, list[str]] = defaultdict(list)
    for answer in answers:
        names[answer.answer].append(answer.gpu)
    verbs = {Answer.FAILED: "does not run on", Answer.UNKNOWN: "may not run on", Answer.PASSED: "runs on"}
    message = "; ".join(f"{verb} {', '.join(names[it])}" for it, verb in verbs.items() if it in names)
    gate, findings = make_gate("gpus", get_worst_answer(names), message, lines, findings)
    return gate, answers, findings, warnings


def _find_sources(build: Build, scope: Scope) -> defaultdict[str, list[_Source]]:
    files: defaultdict[str, list[Container]] = defaultdict(list)
    for container in build.containers:
        if not is_stub(container):
            files[container.file].append(container)
    groups: defaultdict[tuple[str, object], dict[_Offer, list[Image]]] = defaultdict(dict)
    for file, containers in files.items():
        is_single = is_for_one_target(file, containers)
        for container in containers:
            key: object = (file, container.index)
            if container.format == Format.KPACK:
                key = (Format.KPACK, container.symbol)
            elif is_single or container.format in ONE_TARGET_CONTAINERS:
                key = None if is_single else file
            for image in iter_code(container):
                if image.kind not in FOR_A_LINKER:
                    offers = groups[_get_vendor(image), key]
                    offers.setdefault(_make_offer(image, container), []).append(image)
    sources: defaultdict[str, list[_Source]] = defaultdict(list)
    for (vendor, _), offers in groups.items():
        images = [image for found in offers.values() for image in found]
        # An image without kernels, such as one that holds only variables, serves none.
        offers = {offer: found for offer, found in offers.items() if any(map(_may_hold_kernels, found))}
        named = _get_kernels(images)
        kernels = scope.narrow(named)
        if kernels or (offers and not named):
            sources[vendor].append(_Source(offers, kernels, tuple(dict.fromkeys(it.file for it in images))))
    return sources


def _get_vendor(image: Image) -> str:
    return get_vendor(image.target) or _VENDORS_OF_KINDS.get(image.kind, "")


def _may_hold_kernels(image: Image) -> bool:
    return bool(image.outline.kernels or image.seal) or image.kind not in _KINDS_THAT_NAME_KERNELS


def _get_kernels(images: Iterable[Image]) -> frozenset[str]:
    return frozenset().union(*(image.outline.kernels for image in images))


def _make_offer(image: Image, container: Container) -> _Offer:
    floors = list(iter_floors(image, container.format))
    if image.kind == Kind.PTX:
        floors.append(get_ptx_floor(image.outline.abi))
    if image.target == SPIRV_TARGET and any(is_generic(each.target) for each in container.images):
        floors.append(SPIRV_BESIDE_GENERIC)
    return _Offer(image.kind, image.target, tuple(floors))


def _choose_all(
    gpu: Gpu, sources: Iterable[_Source], versions: Mapping[str, str]
) -> list[tuple[_Source, _Choice]]:
    known: dict[tuple[_Offer, ...], _Choice] = {}
    choices = []
    for source in sources:
        if (offers := tuple(source.offers)) not in known:
            known[offers] = _choose(gpu, offers, versions)
        choices.append((source, known[offers]))
    return choices


def _choose(gpu: Gpu, offers: Sequence[_Offer], versions: Mapping[str, str]) -> _Choice:
    """The name of an AMD GPU does not tell how its features are set, so every setting is tried."""
    settings = list_settings(gpu.target)
    choices = {setting: _choose_for(setting, offers, versions) for setting in settings}
    usual = [choices[setting] for setting, is_usual in settings.items() if is_usual]
    worst = max(usual, key=lambda choice: list(Answer).index(choice.answer))
    served = [setting for setting, choice in choices.items() if choice.answer is Answer.PASSED]
    if not served or len(served) == len(choices):
        return worst
    processor, *features = served[0].split(":")
    needed = [it for it in features if it not in gpu.target and all(it in setting for setting in served)]
    words = " and ".join(f"{it[:-1]} {'on' if it.endswith('+') else 'off'}" for it in needed or features)
    if worst.answer is Answer.PASSED:
        return worst._replace(reason=f"only with {words}")
    spelling = ":".join((processor, *(needed or features)))
    return _Choice(Answer.UNKNOWN, None, f"the code runs only with {words} (if so, ask for {spelling})")


def _choose_for(gpu: str, offers: Sequence[_Offer], versions: Mapping[str, str]) -> _Choice:
    fits = {offer: fit for offer in offers if (fit := get_fit(gpu, offer.kind, offer.target))}
    choices = []
    for offer in sorted(fits, key=lambda offer: fits[offer].preference, reverse=True):
        answer, obstacle = _judge_loading(gpu, offer, versions)
        if answer is Answer.PASSED and fits[offer].doubt:
            answer, obstacle = Answer.UNKNOWN, fits[offer].doubt
        choices.append(_Choice(answer, offer if answer is Answer.PASSED else None, obstacle))
    if choices:
        return min(choices, key=lambda choice: list(Answer).index(choice.answer))
    built = ", ".join(sorted(set(map(str, offers)), key=natural))
    return _Choice(Answer.FAILED, None, f"there is code only for {built}")


def _judge_loading(gpu: str, offer: _Offer, versions: Mapping[str, str]) -> tuple[Answer, str]:
    if ONE_DASH in offer.floors:
        return Answer.FAILED, f"HIP does not find the {offer} code, because of {ONE_DASH.form}"
    late = LATE_GENERIC_MEMBERS.get(gpu.partition(":")[0]) if is_generic(offer.target) else None
    floors = [floor for floor in (*offer.floors, late) if floor and floor.runtime in versions]
    for answer in (Answer.FAILED, Answer.UNKNOWN):
        for floor in floors:
            if loading.judge(floor, version := versions[floor.runtime]) is answer:
                return answer, f"the image that fits, {offer}, uses {loading.describe(floor, version)}"
    return Answer.PASSED, ""


def _sum_up(gpu: Gpu, choices: Sequence[tuple[_Source, _Choice]], scope: Scope) -> GpuAnswer:
    chosen: defaultdict[tuple[_Offer, str], set[str]] = defaultdict(set)
    faults: defaultdict[Answer, set[str]] = defaultdict(set)
    accepted: set[str] = set()
    reasons = Counter[str]()
    for source, choice in choices:
        if choice.offer:
            held = source.kernels & _get_kernels(source.offers[choice.offer])
            chosen[choice.offer._replace(floors=()), choice.reason] |= held
            continue
        excused = scope.accept(source.kernels)
        accepted |= excused
        if source.kernels - excused or not source.kernels:
            faults[choice.answer] |= source.kernels - excused
            reasons[choice.reason] += len(source.kernels)
    images = sorted(chosen, key=lambda key: -len(chosen[key]))
    is_mixed = len(images) > 1 or bool(faults or accepted)
    runs = [
        f"{offer} machine code" if offer.kind in MACHINE_CODE else f"{offer}, compiled at load"
        for offer, _ in images
    ]
    for number, key in enumerate(images):
        notes = filter(None, (_count(chosen[key]) if is_mixed else "", key[1]))
        runs[number] += f" ({note})" if (note := ", ".join(notes)) else ""
    parts = []
    if faults:
        verb = "cannot run" if Answer.FAILED in faults else "may be unable to run"
        (reason, _), *others = reasons.most_common()
        amount = _count(faults[get_worst_answer(faults)])
        parts.append(f"{verb} {amount}{', mostly' if others else ''} because {reason}")
    parts += [f"runs {' and '.join(runs)}"] if runs else []
    parts += [f"lacks code for {_count(accepted)}, which --accept excuses"] if accepted else []
    used = tuple(
        Chosen(it.kind, it.target, it.kind not in MACHINE_CODE, len(chosen[it, why])) for it, why in images
    )
    return GpuAnswer(gpu.name, gpu.target, get_worst_answer(faults), "; it ".join(parts), used)


def _count(kernels: set[str]) -> str:
    return f"{len(kernels):,} kernel{'s' * (len(kernels) > 1)}" if kernels else "some of the code"


def _explain_absence(gpu: Gpu, build: Build) -> GpuAnswer:
    vendor = get_vendor(gpu.target)
    kinds = {image.kind for image in build.images if _get_vendor(image) == vendor}
    answer, message = Answer.FAILED, f"cannot run anything, because there is no {vendor} code"
    if unlinked := ", ".join(sorted(kinds & FOR_A_LINKER)):
        message = f"cannot run anything, because the {vendor} code ({unlinked}) has yet to be linked"
    elif kinds:
        answer, message = Answer.UNKNOWN, f"was not judged, because there is no {vendor} kernel to judge"
    return GpuAnswer(gpu.name, gpu.target, answer, message, ())


def _make_finding(
    symbol: str, faults: Sequence[tuple[Gpu, Answer, tuple[str, ...]]], scope: Scope
) -> Finding:
    answer = get_worst_answer(answer for _, answer, _ in faults)
    gpus = tuple(dict.fromkeys(gpu.name for gpu, found, _ in faults if found is answer))
    files = tuple(dict.fromkeys(file for paths in dict.fromkeys(it[2] for it in faults) for file in paths))
    verb = "fails" if answer is Answer.FAILED else "may fail"
    message = f"{verb} on {', '.join(gpus)} ({name_files(files)})"
    return Finding("gpus", symbol, answer, bool(scope.accept([symbol])), message, files, gpus=gpus)


def _warn_of_absent_kernels(
    gpu: Gpu, choices: Iterable[tuple[_Source, _Choice]], scope: Scope
) -> Iterator[Notice]:
    """No failure, since a kernel that is made for one target often has that target in its name."""
    absent: set[str] = set()
    for source, choice in choices:
        if choice.offer:
            settings = list_settings(gpu.target)
            fitting = (
                it for it in source.offers if any(get_fit(each, it.kind, it.target) for each in settings)
            )
            absent |= source.kernels - _get_kernels(image for it in fitting for image in source.offers[it])
    if absent := absent - scope.accept(absent):
        yield Notice(
            "partial-gpu",
            f"the images that fit {gpu} lack {name_kernels(sorted(absent))}, which images for other GPUs "
            "hold. A launch of such a kernel would fail there; if none is made, name them in --accept",
        )
