"""Which releases of a driver or a runtime know each GPU, and which compilers build for it.

NVIDIA's are from the CUDA release notes, and from sm_89 on from the first open kernel modules that name such
a GPU. ROCm's are from ROCR's `isa.cpp` at each release up to 6.2.4, and from AMD's release notes after that.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from equiv.gpus.floors import EARLIER, TOOLKITS, judge
from equiv.gpus.runtimes import CUDA, ROCM, VERSION, rank
from equiv.gpus.targets import NVIDIA, get_vendor
from equiv.model import Floor, Image, Kind
from equiv.results.gates import Answer


class Support(NamedTuple):
    """An empty version sets no bound."""

    first_compiler: str = ""
    """The version of CUDA, or of clang for AMD."""
    last_compiler: str = ""
    first_runtime: str = ""
    last_runtime: str = ""
    too_old: str = EARLIER
    """The newest runtime that is known not to drive the GPU, where that is not the one before the first."""


# Jetson's drivers before Thor are numbered apart, so they have no bounds here.
_SUPPORT = {
    "sm_30": Support(last_compiler="10.2", last_runtime="470"),
    "sm_32": Support(last_compiler="10.2"),
    "sm_35 sm_37": Support(last_compiler="11.8", last_runtime="470"),
    "sm_50 sm_52 sm_60 sm_61": Support(last_compiler="12.9", last_runtime="580"),
    "sm_53 sm_62 sm_72": Support(last_compiler="12.9"),
    "sm_70": Support("9.0", "12.9", "384", "580"),
    "sm_75": Support("10.0", first_runtime="410"),
    "sm_80": Support("11.0", first_runtime="450"),
    "sm_86": Support("11.1", first_runtime="455"),
    "sm_87": Support("11.4"),
    "sm_89 sm_90": Support("11.8", first_runtime="520"),
    "sm_100 sm_120": Support("12.8", first_runtime="570"),
    "sm_101": Support("12.8", "12.9"),
    "sm_103 sm_121": Support("12.9", first_runtime="580", too_old="570"),
    "sm_88 sm_110": Support("13.0", first_runtime="580"),
    "sm_107": Support("13.1", first_runtime="615", too_old="580"),
    "gfx90a": Support("13", first_runtime="4.3"),
    "gfx1036 gfx1100 gfx1102 gfx1103": Support("15", first_runtime="5.3"),
    "gfx1101": Support("15", first_runtime="5.5"),
    "gfx940 gfx941": Support("15", "20", "5.7"),
    "gfx942": Support("17", first_runtime="5.7"),
    "gfx1150 gfx1151": Support("17", first_runtime="6.1"),
    "gfx1200 gfx1201": Support("18", first_runtime="6.2"),
    "gfx950 gfx1152 gfx1153": Support("19", first_runtime="7.0", too_old="6.2"),
    "gfx1154 gfx1170 gfx1171 gfx1172 gfx1250 gfx1251 gfx1310": Support("20", too_old="6.2"),
}
SUPPORT = {target: row for targets, row in _SUPPORT.items() for target in targets.split()}

_CLANG = re.compile(r"clang (\d{1,4})")
_PTX_TO_CUDA = 4
"""CUDA 13.1 writes PTX 9.1."""
_CUDA_OF_ODD_PTX = {"8.6": "12.7", "8.7": "12.8", "8.8": "12.9"}


def judge_runtime(gpu: str, runtime: str, version: str) -> tuple[Answer, str]:
    """Whether that version drives the GPU at all, and if not, why."""
    processor = gpu.partition(":")[0]
    row = SUPPORT.get(processor, Support())
    if runtime != (CUDA if get_vendor(gpu) == NVIDIA else ROCM):
        return Answer.PASSED, ""
    if row.last_runtime and rank(version)[0] > rank(row.last_runtime)[0]:
        return Answer.FAILED, f"{runtime} {row.last_runtime} was the last to support {processor}"
    if not row.first_runtime and row.too_old == EARLIER:
        return Answer.PASSED, ""
    answer = judge(Floor(runtime, processor, row.too_old, row.first_runtime), version)
    verb = "is" if answer is Answer.FAILED else "may be"
    later = f" ({row.first_runtime} and later support it)" if row.first_runtime else ""
    return answer, f"{runtime} {version} {verb} older than this GPU{later}"


def get_flag(gpu: str) -> str:
    if get_vendor(gpu) == NVIDIA:
        return f"-gencode=arch={gpu.replace('sm_', 'compute_')},code={gpu}"
    return f"--offload-arch={gpu}"


def find_other_compiler(gpu: str, images: Iterable[Image], driver: str) -> str:
    """The compiler that is needed, if one that built these images cannot make code that the GPU loads."""
    processor = gpu.partition(":")[0]
    row, name = SUPPORT.get(processor, Support()), "CUDA" if get_vendor(gpu) == NVIDIA else "clang"
    is_driven = driver and name == "CUDA" and judge_runtime(gpu, CUDA, driver)[0] is Answer.PASSED
    loaded = [major for major, it in TOOLKITS.items() if is_driven and judge(it, driver) is Answer.PASSED]
    for version in sorted(set(filter(None, map(_get_compiler_version, images))), key=rank):
        refusal = f"since {name} {version} cannot build for it"
        if row.first_compiler and rank(version) < rank(row.first_compiler):
            return f"a compiler that knows {processor}, {refusal}"
        if row.last_compiler and rank(version) > rank(row.last_compiler):
            return f"{name} {row.last_compiler} or older, {refusal}"
        if loaded and rank(version)[0] in TOOLKITS.keys() - loaded:
            return f"CUDA {max(loaded)}, since driver {driver} loads no cubin from CUDA {version}"
    return ""


def _get_compiler_version(image: Image) -> str:
    if clang := _CLANG.match(image.outline.compiler):
        return clang[1]
    abi = image.outline.abi
    if image.kind not in (Kind.CUBIN, Kind.PTX) or not VERSION.fullmatch(abi):
        return ""
    major, minor, _ = rank(abi)
    return abi if image.kind == Kind.CUBIN else _CUDA_OF_ODD_PTX.get(abi, f"{major + _PTX_TO_CUDA}.{minor}")
