"""The kinds of images and the formats of containers, by the names that users see."""

from enum import StrEnum


class _Name(StrEnum):
    # A record then prints alike, whether its names came from a reader or from a snapshot.
    __repr__ = str.__repr__


class Kind(_Name):
    CUBIN = "cubin"
    PTX = "ptx"
    AMDGPU = "amdgpu"
    BITCODE = "bitcode"
    SPIRV = "spirv"
    ZEBIN = "zebin"
    INTEL_IR = "intel-ir"
    PATCH_TOKEN = "patch-token"
    CPU_AOT = "cpu-aot"
    INTEL_ARCHIVE = "intel-archive"
    ASSEMBLY = "assembly"
    LLVM_IR = "llvm-ir"
    SOURCE = "source"
    LTO_IR = "ltoir"
    TILE_IR = "tileir"
    KPACK_REFERENCE = "kpack-ref"
    HCF = "hcf"
    LTO_OBJECT = "lto-object"
    METADATA = "metadata"
    UNKNOWN = "unknown"


class Format(_Name):
    BARE = "bare"
    FATBIN = "fatbin"
    BUNDLE = "bundle"
    COMPRESSED_BUNDLE_1 = "ccob-v1"
    COMPRESSED_BUNDLE_2 = "ccob-v2"
    COMPRESSED_BUNDLE_3 = "ccob-v3"
    OBJECT_BUNDLE = "object-bundle"
    TEXT_BUNDLE = "text-bundle"
    OFFLOAD_BINARY = "offload-binary"
    SYCL = "sycl"
    INTEL_OPENMP = "intel-openmp"
    KPACK = "kpack"
    KPACK_STUB = "kpack-stub"
    HCF = "hcf"
    LTO_OBJECT = "lto-object"
