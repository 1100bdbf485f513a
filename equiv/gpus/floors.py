"""The one table of what loads where. `docs/check.md` prints it, and a test keeps the two in step."""

import math
from collections.abc import Iterator
from functools import lru_cache

from equiv.gpus.amd import is_generic
from equiv.gpus.runtimes import CUDA, ROCM, VERSION, list_equivalents, rank
from equiv.gpus.targets import AMD, NVIDIA, get_vendor
from equiv.model import AMD_SPIRV_TARGET, Codec, Floor, Format, Image, Kind
from equiv.results.gates import Answer

EARLIER = "earlier"
"""Stands in `Floor.fails` where the source says that every version before `loads` fails."""

_COMPATIBILITY = "NVIDIA, CUDA Compatibility: minor version compatibility"
_RAPIDS = "rapidsai/rapids-cmake, enable_fatbin_compression.cmake"

OLD_TOOLKIT = Floor(CUDA, "a cubin from CUDA 10 or older", "", "450.80.02", _COMPATIBILITY)
TOOLKITS = {
    11: Floor(CUDA, "a cubin from CUDA 11", "445", "450.80.02", _COMPATIBILITY),
    12: Floor(CUDA, "a cubin from CUDA 12", EARLIER, "525.60.13", f"{_COMPATIBILITY}; {_RAPIDS}"),
    13: Floor(CUDA, "a cubin from CUDA 13", EARLIER, "580", f"{_COMPATIBILITY}; {_RAPIDS}"),
}
ZSTD = Floor(
    *(CUDA, "zstd in a fatbin", EARLIER, "550.54.14", f"{_RAPIDS}; pytorch/pytorch pull 157791"),
    cure="build with --compress-mode=speed -Xfatbin=-compress-all, whose LZ4 older drivers read too",
)
NESTED_FATBIN = Floor(
    CUDA, "a fatbin compressed with --offload-compress", "", ZSTD.loads, "its own codec may be zstd"
)
CONCAT = Floor(
    *(CUDA, "--concat", "580", "615", "measured on an H100 with driver 580.178.04; VMAFx/vmafx ADR-1590"),
    cure="build without --concat",
)

_CCOB_V2_CURE = "build with COMPRESSED_BUNDLE_FORMAT_VERSION=2 in the environment of clang 19 or later"
BUNDLES: dict[str, Floor] = {
    Format.COMPRESSED_BUNDLE_1: Floor(
        ROCM, "compressed bundle version 1", "6.2.3", "", "ROCm/clr issue 99", _CCOB_V2_CURE
    ),
    Format.COMPRESSED_BUNDLE_2: Floor(
        ROCM, "compressed bundle version 2", "6.1", "6.2", "ROCm/clr, hip_code_object.cpp at 6.1.2 and 6.2.0"
    ),
    Format.COMPRESSED_BUNDLE_3: Floor(
        *(ROCM, "compressed bundle version 3", "6.3", "7.0.2"),
        source="measured with comgr 6.3.3; comgr 7.0.2, comgr-cache-bundler-command.cpp",
        cure=_CCOB_V2_CURE,
    ),
}
CODE_OBJECTS = {
    "4": Floor(ROCM, "code object version 4", EARLIER, "4.1", "ROCR, executable.cpp at 4.0 and 4.1"),
    "5": Floor(
        *(ROCM, "code object version 5", EARLIER, "5.3", "ROCR, executable.cpp; comgr, comgr-metadata.cpp"),
        cure="build with -mcode-object-version=4",
    ),
    "6": Floor(
        *(ROCM, "code object version 6", "6.1", "6.3"),
        source="measured with comgr 6.1.0 and 6.3.3; llvm/llvm-project pull 130963",
        cure="build with -mcode-object-version=5",
    ),
}
DYNAMIC_LDS = Floor(
    *(ROCM, "code object version 5 with dynamic shared memory", EARLIER, "6.1"),
    source="ROCm/clr, devkernel.cpp: the argument hidden_dynamic_lds_size",
    cure=CODE_OBJECTS["5"].cure,
)
PERHAPS_DYNAMIC_LDS = Floor(
    *(ROCM, "code object version 5 in a snapshot of format 1", "5.2", DYNAMIC_LDS.loads),
    source="such a snapshot does not say whether a kernel has dynamic shared memory",
    cure="take the snapshot again",
)
_NATIVE_CURE = "name each GPU's own processor in --offload-arch"
GENERIC = Floor(
    ROCM, "a generic target", EARLIER, "6.4", "ROCm/clr, hip_code_object.cpp at 6.3.3 and 6.4.3", _NATIVE_CURE
)
COMPRESSED_GENERIC = Floor(
    *(ROCM, "a generic target in a compressed bundle", EARLIER, "6.4.1"),
    source="ROCm/legacy-rocm-build issue 4602; Composable Kernel, CMakeLists.txt",
    cure=_NATIVE_CURE,
)
SPIRV = Floor(
    *(ROCM, AMD_SPIRV_TARGET, EARLIER, "6.4"),
    source="ROCm/clr, hip_fatbin.cpp at 6.3.3; AMD, ROCm support for SPIR-V",
    cure=_NATIVE_CURE,
)
COMPRESSED_SPIRV = Floor(
    *(
        ROCM,
        f"{AMD_SPIRV_TARGET} in a compressed bundle",
        "6.4.3",
        "",
        "ROCm/clr, hip_code_object.cpp at 6.4.3",
    ),
    cure="build without --offload-compress",
)
ONE_DASH = Floor(
    *(ROCM, "a bundle id with one dash before the processor", "", "", "comgr 6.3.3 finds no code under it"),
    cure="bundle it again with an id such as hipv4-amdgcn-amd-amdhsa--gfx90a",
)
LATE_GENERIC_MEMBERS = {
    processor: Floor(ROCM, f"gfx11-generic on {processor}", "6.4.3") for processor in ("gfx1152", "gfx1153")
}
"""HIP 6.4.3 does not yet count these among the members of their generic target."""
SPIRV_BESIDE_GENERIC = Floor(ROCM, f"{AMD_SPIRV_TARGET} beside a generic target", "6.4.3")
"""HIP 6.4.3 ignores SPIR-V in a bundle that holds any generic image."""

FLOORS = (
    *(OLD_TOOLKIT, *TOOLKITS.values(), ZSTD, NESTED_FATBIN, CONCAT),
    *(*BUNDLES.values(), CODE_OBJECTS["4"], CODE_OBJECTS["5"], DYNAMIC_LDS, PERHAPS_DYNAMIC_LDS),
    *(CODE_OBJECTS["6"], GENERIC, COMPRESSED_GENERIC, SPIRV, COMPRESSED_SPIRV, ONE_DASH),
)

PTX_SOURCE = "NVIDIA, PTX ISA: release history"
PTX_DRIVERS = {
    "7.0": "445",
    "7.1": "455",
    "7.2": "460",
    "7.3": "465",
    "7.4": "470",
    "7.5": "495",
    "7.6": "510",
    "7.7": "515",
    "7.8": "520",
    "8.0": "525",
    "8.1": "530",
    "8.2": "535",
    "8.3": "545",
    "8.4": "550",
    "8.5": "555",
    "8.6": "565",
    "8.7": "570",
    "8.8": "575",
    "9.0": "580",
    "9.1": "590",
    "9.2": "595",
    "9.3": "610",
    "9.4": "615",
}
"""The first driver branch that compiles each version of PTX."""


def judge(floor: Floor, version: str) -> Answer:
    answers = {_judge_equivalent(floor, each) for each in list_equivalents(floor.runtime, version)}
    return answers.pop() if len(answers) == 1 else Answer.UNKNOWN


def _judge_equivalent(floor: Floor, version: str) -> Answer:
    asked = rank(version, math.inf)
    if floor.loads and asked >= rank(floor.loads):
        return Answer.PASSED
    if floor.fails == EARLIER or (floor.fails and asked <= rank(floor.fails, math.inf)):
        return Answer.FAILED
    return Answer.UNKNOWN


def describe(floor: Floor, version: str) -> str:
    """Why `version` does not, or may not, load a form."""
    if floor.fails == EARLIER:
        return f"{floor.form}, which needs {floor.runtime} {floor.loads} or later"
    verb = "cannot" if judge(floor, version) is Answer.FAILED else "is not known to"
    later = f" ({floor.loads} and later can)" if floor.loads else ""
    return f"{floor.form}, which {floor.runtime} {version} {verb} load{later}"


def iter_floors(image: Image, container_format: str) -> Iterator[Floor]:
    """Of an image that a runtime loads. That of its PTX version is left out, since PTX may be a fallback."""
    vendor, is_zstd = get_vendor(image.target), image.storage.codec is Codec.ZSTD
    if vendor == NVIDIA:
        if image.kind != Kind.PTX:
            yield _get_cuda_floor(image.kind, image.outline.abi)
        if container_format == Format.FATBIN:
            if image.storage.joint:
                yield CONCAT
            if is_zstd:
                yield ZSTD
        elif image.storage.joint or is_zstd:
            yield NESTED_FATBIN
    elif vendor == AMD:
        yield from _iter_amd_floors(image, container_format in BUNDLES)
        if container_format in BUNDLES:
            yield BUNDLES[container_format]
        elif container_format == Format.KPACK:
            yield Floor(ROCM, "a kpack archive")


@lru_cache(maxsize=256)
def _get_cuda_floor(kind: str, toolkit: str) -> Floor:
    if kind != Kind.CUBIN:
        return Floor(CUDA, f"an image of the kind {kind}")
    if not VERSION.fullmatch(toolkit):
        return Floor(CUDA, "a cubin from an unknown toolkit")
    major = int(toolkit.partition(".")[0])
    if major < min(TOOLKITS):
        return OLD_TOOLKIT
    return TOOLKITS.get(major) or Floor(CUDA, f"a cubin from CUDA {major}")


@lru_cache(maxsize=256)
def get_ptx_floor(version: str) -> Floor:
    if not VERSION.fullmatch(version):
        return Floor(CUDA, "PTX of an unknown version")
    form, (oldest, *_, newest) = f"PTX {version}", PTX_DRIVERS
    if version in PTX_DRIVERS:
        return Floor(CUDA, form, EARLIER, PTX_DRIVERS[version], PTX_SOURCE)
    if rank(version) < rank(oldest):
        return Floor(CUDA, form, "", PTX_DRIVERS[oldest], PTX_SOURCE)
    fails = PTX_DRIVERS[newest] if rank(version) > rank(newest) else ""
    return Floor(CUDA, form, fails, "", PTX_SOURCE)


def is_hidden_by_its_id(image: Image) -> bool:
    """One dash before the processor is how the ids of code object versions 2 and 3 were spelt."""
    return image.outline.abi not in ("2", "3") and any(name == "bundle id" for name, _ in image.attributes)


def _iter_amd_floors(image: Image, is_compressed: bool) -> Iterator[Floor]:
    if image.target == AMD_SPIRV_TARGET:
        yield COMPRESSED_SPIRV if is_compressed else SPIRV
        return
    if image.kind != Kind.AMDGPU:
        yield Floor(ROCM, f"an image of the kind {image.kind}")
        return
    version, uses_dynamic_lds = image.outline.abi, image.outline.has_dynamic_lds_argument
    if version == "5" and uses_dynamic_lds is not False:
        yield DYNAMIC_LDS if uses_dynamic_lds else PERHAPS_DYNAMIC_LDS
    else:
        yield CODE_OBJECTS.get(version) or Floor(ROCM, f"code object version {version or '?'}")
    if is_generic(image.target):
        yield COMPRESSED_GENERIC if is_compressed else GENERIC
    if is_hidden_by_its_id(image):
        yield ONE_DASH
