"""Which floors a build stands on, and whether a given driver or runtime reaches them."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from equiv.audit.contents import is_opaque, iter_code
from equiv.audit.targets import AMD, NVIDIA, get_vendor
from equiv.errors import EquivError
from equiv.gpus import floors
from equiv.gpus.floors import CUDA, EARLIER, ROCM
from equiv.model import Build, Codec, Container, Image, Side
from equiv.results.gates import Answer, Floor, Gate, Notice

Needs = Mapping[Floor, Mapping[str, None]]
"""The files that stand on each floor, in order."""

_FLAGS = {CUDA: "cuda-driver", ROCM: "rocm"}
_VENDORS = {CUDA: NVIDIA, ROCM: AMD}
_EXAMPLES = {CUDA: "550 or 550.54.14 (the driver's version, not the toolkit's)", ROCM: "6.2 or 6.2.4"}
_VERSION = re.compile(r"[0-9]{1,4}(\.[0-9]{1,6}){0,2}")
_PLACES = 3
_LOWEST_DRIVER = 100
_KINDS_FOR_A_LINKER = ("ltoir", "bitcode", "assembly", "llvm-ir", "source")


def parse_version(runtime: str, given: object) -> str:
    version = str(given).strip().lstrip("rR")
    if _VERSION.fullmatch(version) and (_rank(version)[0] >= _LOWEST_DRIVER) == (runtime == CUDA):
        return version
    raise EquivError(f"--{_FLAGS[runtime]} takes a version such as {_EXAMPLES[runtime]}, not {given!r}")


def _rank(version: str, rest: float = 0) -> tuple[float, ...]:
    """`rest` fills the places that are not spelt: 0 for a branch's first release, infinity for its latest."""
    return (*map(int, version.split(".")), *[rest] * _PLACES)[:_PLACES]


def judge(floor: Floor, version: str) -> Answer:
    asked = _rank(version, math.inf)
    if floor.loads and asked >= _rank(floor.loads):
        return Answer.PASSED
    if floor.fails == EARLIER or (floor.fails and asked <= _rank(floor.fails, math.inf)):
        return Answer.FAILED
    return Answer.UNKNOWN


def find_needs(build: Build) -> Needs:
    needs: dict[Floor, dict[str, None]] = {}
    files_with_cubins = {image.file for image in build.images if _is_machine_code(image)}
    for container in build.containers:
        for floor in _iter_floors(container, container.file in files_with_cubins):
            needs.setdefault(floor, {})[container.file] = None
    return needs


def get_highest(needs: Iterable[Floor], runtime: str) -> Floor | None:
    return max((floor for floor in needs if floor.runtime == runtime), key=_get_height, default=None)


def _get_height(floor: Floor) -> tuple[float, ...]:
    return _rank(floor.loads) if floor.loads else (math.inf,)


def _is_machine_code(image: Image) -> bool:
    return image.kind == "cubin" and not image.outline.empty


def _iter_floors(container: Container, has_file_cubins: bool) -> Iterator[Floor]:
    ptx_floors = []
    for image in iter_code(container):
        if image.kind in _KINDS_FOR_A_LINKER or is_opaque(image):
            continue
        vendor = get_vendor(image.target)
        if vendor == NVIDIA:
            if image.kind == "ptx":
                ptx_floors.append(_get_ptx_floor(image.outline.abi))
            else:
                yield _get_cuda_floor(image.kind, image.outline.abi)
            if image.storage.joint:
                yield floors.CONCAT if container.format == "fatbin" else floors.NESTED_FATBIN
            if image.storage.codec is Codec.ZSTD and container.format == "fatbin":
                yield floors.ZSTD
            elif image.storage.codec is Codec.ZSTD and not image.storage.joint:
                yield floors.NESTED_FATBIN
        elif vendor == AMD:
            yield _get_amd_floor(image.kind, image.outline.abi)
            if container.format in floors.BUNDLES:
                yield floors.BUNDLES[container.format]
            elif container.format == "kpack":
                yield _make_unlisted(ROCM, "a kpack archive")
    # PTX is a fallback, unless it is all there is. But libraries keep lone PTX in data, to link it later.
    is_needed = container.registered or not has_file_cubins
    if ptx_floors and is_needed and all(image.kind != "cubin" for image in container.images):
        yield max(ptx_floors, key=_get_height)


def _make_unlisted(runtime: str, form: str) -> Floor:
    return Floor(runtime, form, "", "", "")


@lru_cache(maxsize=256)
def _get_cuda_floor(kind: str, toolkit: str) -> Floor:
    if kind != "cubin":
        return _make_unlisted(CUDA, f"an image of the kind {kind}")
    if not _VERSION.fullmatch(toolkit):
        return _make_unlisted(CUDA, "a cubin from an unknown toolkit")
    major = int(toolkit.partition(".")[0])
    if major < min(floors.TOOLKITS):
        return floors.OLD_TOOLKIT
    return floors.TOOLKITS.get(major) or _make_unlisted(CUDA, f"a cubin from CUDA {major}")


@lru_cache(maxsize=256)
def _get_ptx_floor(version: str) -> Floor:
    if not _VERSION.fullmatch(version):
        return _make_unlisted(CUDA, "PTX of an unknown version")
    form, (oldest, *_, newest) = f"PTX {version} with no cubin", floors.PTX_DRIVERS
    if version in floors.PTX_DRIVERS:
        return Floor(CUDA, form, EARLIER, floors.PTX_DRIVERS[version], floors.PTX_SOURCE)
    if _rank(version) < _rank(oldest):
        return Floor(CUDA, form, "", floors.PTX_DRIVERS[oldest], floors.PTX_SOURCE)
    fails = floors.PTX_DRIVERS[newest] if _rank(version) > _rank(newest) else ""
    return Floor(CUDA, form, fails, "", floors.PTX_SOURCE)


def _get_amd_floor(kind: str, version: str) -> Floor:
    if kind != "amdgpu":
        return _make_unlisted(ROCM, f"an image of the kind {kind}")
    return floors.CODE_OBJECTS.get(version) or _make_unlisted(ROCM, f"code object version {version or '?'}")


def require_loading(needs: Needs, runtime: str, version: str) -> Gate:
    name = _FLAGS[runtime]
    answers = {floor: judge(floor, version) for floor in needs if floor.runtime == runtime}
    if not answers:
        return Gate(name, Answer.UNKNOWN, f"there is no linked {_VENDORS[runtime]} code to load")
    if all(answer is Answer.PASSED for answer in answers.values()):
        return Gate(name, Answer.PASSED, f"loads on {runtime} {version}")
    has_failed = Answer.FAILED in answers.values()
    faults = [floor for floor, answer in answers.items() if answer is not Answer.PASSED]
    faults.sort(key=lambda floor: (answers[floor] is Answer.FAILED, _get_height(floor)), reverse=True)
    details = [_describe(floor) for floor in faults]
    details += dict.fromkeys(f"cure: {floor.cure}" for floor in faults if floor.cure)
    forms: dict[str, list[str]] = {}
    for floor in faults:
        for file in needs[floor]:
            forms.setdefault(file, []).append(floor.form)
    details += (f"{file}: {', '.join(found)}" for file, found in forms.items())
    if has_failed:
        return Gate(name, Answer.FAILED, f"does not load on {runtime} {version}", tuple(details))
    return Gate(name, Answer.UNKNOWN, f"may or may not load on {runtime} {version}", tuple(details))


def _describe(floor: Floor) -> str:
    if floor.fails == EARLIER:
        return f"{floor.form} needs {floor.runtime} {floor.loads}"
    if not floor.loads:
        fails = f"; it fails up to {floor.fails}" if floor.fails else ""
        return f"no {floor.runtime} version is known to load {floor.form}{fails}"
    fails = f", and fails up to {floor.fails}" if floor.fails else ""
    return f"{floor.form} is known to load from {floor.runtime} {floor.loads}{fails}"


def warn_of_ptx(build: Build, driver: str) -> Iterator[Notice]:
    for version in sorted({image.outline.abi for image in build.images if image.kind == "ptx"} - {""}):
        floor = _get_ptx_floor(version)
        if (answer := judge(floor, driver)) is not Answer.PASSED:
            verb, outcome = ("is", "cannot") if answer is Answer.FAILED else ("may be", "then cannot")
            needs = f" (it needs {floor.loads})" if floor.loads else ""
            message = f"PTX {version} {verb} newer than driver {driver}{needs}"
            yield Notice(
                "ptx-too-new", f"{message}: a GPU without a cubin of its own {outcome} run this build"
            )


def warn_of_rise(side: Side, ours: Needs, theirs: Needs) -> Iterator[Notice]:
    """An unknown floor that both sides share must not hide a known one that only `side` has."""
    for runtime in _FLAGS:
        new = get_highest((floor for floor in ours if floor not in theirs), runtime)
        old = get_highest((floor for floor in theirs if floor.loads), runtime)
        if not (new and old and _get_height(new) > _get_height(old)):
            continue
        if new.fails == EARLIER:
            message = f"needs {runtime} {new.loads} for {new.form}, and the {side.other} only {old.loads}"
        else:
            verb = "does not" if judge(new, old.loads) is Answer.FAILED else "may not"
            where = f"{runtime.removeprefix('CUDA ')} {old.loads}"
            message = f"{verb} load on {where}, and the {side.other} does: {_describe(new)}"
        yield Notice("floor-rises", f"the {side} {message}")
