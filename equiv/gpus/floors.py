"""The one table of what loads where. `docs/check.md` prints it, and a test keeps the two in step."""

from collections.abc import Iterator
from functools import lru_cache

from equiv.gpus.runtimes import CUDA, ROCM, VERSION, rank
from equiv.gpus.targets import AMD, NVIDIA, get_vendor
from equiv.model import Codec, Floor, Format, Image, Kind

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
    cure="--compress-mode=speed with -Xfatbin=-compress-all writes LZ4, which has no floor of its own",
)
NESTED_FATBIN = Floor(
    CUDA, "a fatbin inside a compressed container", "", ZSTD.loads, "its own codec may be zstd"
)
CONCAT = Floor(
    *(CUDA, "--concat", "580", "615", "measured on an H100 with driver 580.178.04; VMAFx/vmafx ADR-1590"),
    cure="build without --concat",
)

_CCOB_V2_CURE = "clang 19 and later write version 2 under COMPRESSED_BUNDLE_FORMAT_VERSION=2"
BUNDLES: dict[str, Floor] = {
    Format.COMPRESSED_BUNDLE_1: Floor(
        ROCM, "compressed bundle version 1", "6.2.3", "", "ROCm/clr issue 99", _CCOB_V2_CURE
    ),
    Format.COMPRESSED_BUNDLE_2: Floor(
        ROCM, "compressed bundle version 2", "6.1", "6.2", "ROCm/clr, hip_code_object.cpp at 6.1.2 and 6.2.0"
    ),
    Format.COMPRESSED_BUNDLE_3: Floor(
        *(ROCM, "compressed bundle version 3", "6.2", "7.2.3"),
        source="llvm/llvm-project pull 122307 is later than ROCm 6.2; warpfront/hipfire issue 569",
        cure=_CCOB_V2_CURE,
    ),
}
CODE_OBJECTS = {
    "4": Floor(ROCM, "code object version 4", "", "4.1", "LLVM review D99235"),
    "5": Floor(ROCM, "code object version 5", "", "6.1", "llvm/llvm-project issue 152933"),
    "6": Floor(
        *(ROCM, "code object version 6", EARLIER, "6.3", "llvm/llvm-project pull 130963"),
        cure="build with -mcode-object-version=5",
    ),
}

FLOORS = (
    *(OLD_TOOLKIT, *TOOLKITS.values(), ZSTD, NESTED_FATBIN, CONCAT),
    *(*BUNDLES.values(), *CODE_OBJECTS.values()),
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
        yield _get_amd_floor(image.kind, image.outline.abi)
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
    form, (oldest, *_, newest) = f"PTX {version} with no cubin", PTX_DRIVERS
    if version in PTX_DRIVERS:
        return Floor(CUDA, form, EARLIER, PTX_DRIVERS[version], PTX_SOURCE)
    if rank(version) < rank(oldest):
        return Floor(CUDA, form, "", PTX_DRIVERS[oldest], PTX_SOURCE)
    fails = PTX_DRIVERS[newest] if rank(version) > rank(newest) else ""
    return Floor(CUDA, form, fails, "", PTX_SOURCE)


def _get_amd_floor(kind: str, version: str) -> Floor:
    if kind != Kind.AMDGPU:
        return Floor(ROCM, f"an image of the kind {kind}")
    return CODE_OBJECTS.get(version) or Floor(ROCM, f"code object version {version or '?'}")
