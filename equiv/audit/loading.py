"""Which floors a build stands on, and whether a given driver or runtime reaches them."""

import math
from collections.abc import Iterable, Iterator, Mapping

from equiv.audit.contents import is_opaque, iter_code
from equiv.errors import EquivError
from equiv.gpus.floors import EARLIER, get_ptx_floor, iter_floors
from equiv.gpus.kinds import FOR_A_LINKER
from equiv.gpus.runtimes import RUNTIMES, VERSION, rank
from equiv.gpus.targets import NVIDIA, get_vendor
from equiv.model import Build, Container, Floor, Kind, Side
from equiv.results.gates import Answer, Gate, Notice

Needs = Mapping[Floor, Mapping[str, None]]
"""The files that stand on each floor, in order."""


def parse_version(runtime: str, given: object) -> str:
    version, facts = str(given).strip().lstrip("rR"), RUNTIMES[runtime]
    if VERSION.fullmatch(version) and rank(version)[0] in facts.majors:
        return version
    raise EquivError(f"--{facts.flag} takes a version such as {facts.examples}, not {given!r}")


def judge(floor: Floor, version: str) -> Answer:
    asked = rank(version, math.inf)
    if floor.loads and asked >= rank(floor.loads):
        return Answer.PASSED
    if floor.fails == EARLIER or (floor.fails and asked <= rank(floor.fails, math.inf)):
        return Answer.FAILED
    return Answer.UNKNOWN


def find_needs(build: Build) -> Needs:
    needs: dict[Floor, dict[str, None]] = {}
    files_with_cubins = {it.file for it in build.images if it.kind == Kind.CUBIN and not it.outline.empty}
    for container in build.containers:
        for floor in _iter_floors(container, container.file in files_with_cubins):
            needs.setdefault(floor, {})[container.file] = None
    return needs


def get_highest(needs: Iterable[Floor], runtime: str) -> Floor | None:
    return max((floor for floor in needs if floor.runtime == runtime), key=_get_height, default=None)


def _get_height(floor: Floor) -> tuple[float, ...]:
    return rank(floor.loads) if floor.loads else (math.inf,)


def _iter_floors(container: Container, has_file_cubins: bool) -> Iterator[Floor]:
    ptx_floors = []
    for image in iter_code(container):
        if image.kind not in FOR_A_LINKER and not is_opaque(image):
            yield from iter_floors(image, container.format)
            if image.kind == Kind.PTX and get_vendor(image.target) == NVIDIA:
                ptx_floors.append(get_ptx_floor(image.outline.abi))
    # PTX is a fallback, unless it is all there is. But libraries keep lone PTX in data, to link it later.
    is_needed = container.registered or not has_file_cubins
    if ptx_floors and is_needed and all(image.kind != Kind.CUBIN for image in container.images):
        yield max(ptx_floors, key=_get_height)


def require_loading(needs: Needs, runtime: str, version: str) -> Gate:
    name, vendor = RUNTIMES[runtime].flag, RUNTIMES[runtime].vendor
    answers = {floor: judge(floor, version) for floor in needs if floor.runtime == runtime}
    if not answers:
        return Gate(name, Answer.UNKNOWN, f"there is no linked {vendor} code to load")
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
    for version in sorted({image.outline.abi for image in build.images if image.kind == Kind.PTX} - {""}):
        floor = get_ptx_floor(version)
        if (answer := judge(floor, driver)) is not Answer.PASSED:
            verb, outcome = ("is", "cannot") if answer is Answer.FAILED else ("may be", "then cannot")
            needs = f" (it needs {floor.loads})" if floor.loads else ""
            message = f"PTX {version} {verb} newer than driver {driver}{needs}"
            yield Notice(
                "ptx-too-new", f"{message}: a GPU without a cubin of its own {outcome} run this build"
            )


def warn_of_rise(side: Side, ours: Needs, theirs: Needs) -> Iterator[Notice]:
    """An unknown floor that both sides share must not hide a known one that only `side` has."""
    for runtime in RUNTIMES:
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
