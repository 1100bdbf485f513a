"""The gate on targets: these and no others, for each vendor that is named."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from equiv.audit.contents import is_stub, iter_code
from equiv.errors import EquivError
from equiv.gpus.targets import ONE_TARGET_FORMATS, Wanted, get_vendor, parse_target
from equiv.model import INTEL_MACHINE_CODE, Build, Container, Format, Kind, is_device
from equiv.ordering import natural
from equiv.results.gates import Answer, Gate, Notice


def parse_targets(names: Iterable[str]) -> tuple[Wanted, ...]:
    typed = (name for item in names for name in item.split(";") if name)
    return tuple(dict.fromkeys(wanted for name in typed for wanted in _parse(name)))


def _parse(name: str) -> list[Wanted]:
    if wanted := parse_target(name):
        # PyTorch's `9.0+PTX` asks for PTX beside the machine code, and not in its place.
        return [Wanted(wanted.target), wanted] if "+" in name and wanted.needs_ptx else [wanted]
    raise EquivError(
        f"expected a target such as sm_90a, compute_80, gfx90a:xnack-, bmg or spir64, found {name!r}"
    )


def require_targets(build: Build, wanted: Sequence[Wanted]) -> tuple[Gate, list[Notice]]:
    files: dict[str, list[Container]] = {}
    kinds: defaultdict[str, set[str]] = defaultdict(set)
    for container in filterfalse(is_stub, build.containers):
        files.setdefault(container.file, []).append(container)
        for image in iter_code(container):
            for target in image.targets:
                kinds[target].add(image.kind)
    if INTEL_MACHINE_CODE in kinds and any(is_device(each.target) for each in wanted):
        message = f"the devices of some {INTEL_MACHINE_CODE} code are not known"
        cause = "a patch-token binary does not name its device, and nor does the snapshot of an older release"
        return Gate("targets", Answer.UNKNOWN, message, (cause,)), []
    vendors = {get_vendor(each.target) for each in wanted}
    found = _Found(wanted, kinds)
    absent = [each for each in wanted if not any(map(each.is_met_by, kinds))]
    without_ptx = [it for it in wanted if it.needs_ptx and Kind.PTX not in kinds.get(it.target, {Kind.PTX})]
    extra = {target for target in kinds if get_vendor(target) in vendors and not found.is_wanted(target)}

    details = [
        f"there is no {vendor} code at all" for vendor in sorted(vendors - set(map(get_vendor, kinds)))
    ]
    details += (f"no file has PTX for {each.target}" for each in without_ptx)
    lacked = {*absent, *without_ptx}
    for file, targets in _pool(files).items():
        lacking = found.list_lacking(targets)
        lacked.update(lacking)
        faults = {"lacks": lacking, "brings in": targets & extra}
        if fault := "; ".join(f"{verb} {_join(names)}" for verb, names in faults.items() if names):
            details.append(f"{file}: {fault}")
    if details:
        faults = {"missing": lacked, "not asked for": extra}
        message = "; ".join(f"{title}: {_join(names)}" for title, names in faults.items() if names)
        return Gate("targets", Answer.FAILED, message, tuple(details)), []
    others = [target for target in kinds if get_vendor(target) not in vendors]
    message = f"{_join(wanted)} and no others{f' (not judged: {_join(others)})' if others else ''}"
    return Gate("targets", Answer.PASSED, message), list(_iter_warnings(found, files, kinds))


class _Found:
    """Matches each distinct target once, however many images have it."""

    def __init__(self, wanted: Sequence[Wanted], targets: Iterable[str]) -> None:
        self.wanted = wanted
        self._meets = {target: {each for each in wanted if each.is_met_by(target)} for target in targets}

    def is_wanted(self, target: str) -> bool:
        return bool(self._meets[target])

    def list_lacking(self, targets: set[str]) -> list[Wanted]:
        """A CUDA library beside a HIP one lacks no AMD target."""
        vendors = set(map(get_vendor, targets))
        met = set[Wanted]().union(*(self._meets[target] for target in targets))
        return [each for each in self.wanted if each not in met and get_vendor(each.target) in vendors]


def _get_targets(*containers: Container) -> set[str]:
    return {target for container in containers for image in iter_code(container) for target in image.targets}


def is_for_one_target(file: str, containers: Sequence[Container]) -> bool:
    processors = {target.partition(":")[0] for target in _get_targets(*containers)}
    return len(processors) == 1 and (
        processors.pop() in file or all(each.format in ONE_TARGET_FORMATS for each in containers)
    )


def _pool(files: dict[str, list[Container]]) -> dict[str, set[str]]:
    """The targets of each file. Those that are made for one target each answer for the list together."""
    pooled: dict[str, set[str]] = {}
    singles: dict[str, set[str]] = {}
    for file, containers in files.items():
        (singles if is_for_one_target(file, containers) else pooled)[file] = _get_targets(*containers)
    if singles:
        first, *rest = singles
        name = f"the files for one target each ({first} and {len(rest)} more)" if rest else first
        pooled[name] = set[str]().union(*singles.values())
    return pooled


def _iter_warnings(
    found: _Found, files: dict[str, list[Container]], kinds: dict[str, set[str]]
) -> Iterator[Notice]:
    if only_ptx := [it for it in found.wanted if not it.needs_ptx and kinds.get(it.target) == {Kind.PTX}]:
        yield Notice("only-ptx", f"there is PTX and no cubin for {_join(only_ptx)}")
    # No failure, since libraries build some sources for one architecture on purpose.
    partial, lacked = Counter[str](), set[Wanted]()
    for file, containers in files.items():
        in_file = found.list_lacking(_get_targets(*containers))
        for container in containers:
            if container.registered and container.format != Format.SYCL:
                in_container = found.list_lacking(_get_targets(container))
                lacking = {each for each in in_container if not each.needs_ptx} - set(in_file)
                partial[file] += bool(lacking)
                lacked |= lacking
    if lacked:
        file, number = partial.most_common(1)[0]
        where = f"{number} of {len(files[file])} containers in {file}"
        others = f", and some in {more} more files" if (more := len(+partial) - 1) else ""
        yield Notice("partial-target", f"some sources were not built for {_join(lacked)}: {where}{others}")


def _join(names: Iterable[object]) -> str:
    return ", ".join(sorted(map(str, names), key=natural))
