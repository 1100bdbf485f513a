"""What a driver or a runtime does with each kind of image."""

from equiv.model import Kind

MACHINE_CODE = frozenset({Kind.CUBIN, Kind.AMDGPU})
WITH_FIGURES = MACHINE_CODE | {Kind.ZEBIN, Kind.INTEL_ARCHIVE}
COMPILED_AT_LOAD = frozenset({Kind.PTX, Kind.SPIRV, Kind.TILE_IR})
FOR_A_LINKER = frozenset({Kind.LTO_IR, Kind.BITCODE, Kind.ASSEMBLY, Kind.LLVM_IR, Kind.SOURCE})
WITHOUT_CODE = frozenset({Kind.KPACK_REFERENCE, Kind.METADATA})
JUDGED_WHEN_SEALED = frozenset({Kind.LTO_IR})
"""The header of such an image tells its target and its codec, and no driver loads it."""
