"""The image kinds: from bytes and load attributes to parts, rules and resources.

A new kind is one module and one line here. A module is imported when its kind is first met, since most
builds hold two kinds and importing all would add a third to the time of a small comparison.
"""

from functools import cache
from importlib import import_module

from equiv.binary import ar, bitstream, elf
from equiv.images import signatures
from equiv.images.form_writer import KindReader
from equiv.images.signatures import is_elf_for, starts_with

# A kind with no test is named by its container alone.
_HOMES: dict[str, tuple[str, signatures.Test | None]] = {
    "cubin": ("cubin.KIND", is_elf_for(elf.EM_CUDA)),
    "ptx": ("ptx.KIND", signatures.is_ptx),
    "amdgpu": ("amdgpu.KIND", is_elf_for(elf.EM_AMDGPU)),
    "bitcode": ("bitcode.KIND", starts_with(bitstream.MAGIC)),
    "spirv": ("spirv.KIND", starts_with(signatures.SPIRV_MAGIC)),
    "zebin": ("zebin.KIND", signatures.is_zebin),
    "intel-ir": ("zebin.INTEL_IR", signatures.is_intel_ir),
    "patch-token": ("zebin.PATCH_TOKEN", signatures.is_patch_token),
    "cpu-aot": ("zebin.CPU_AOT", signatures.is_cpu_aot),
    "intel-archive": ("intel_archive.KIND", starts_with(ar.MAGIC)),
    "assembly": ("text.ASSEMBLY", None),
    "llvm-ir": ("text.LLVM_IR", None),
    "source": ("text.SOURCE", None),
    "ltoir": ("opaque.LTO_IR", starts_with(b"\xed\x43\x4e\x7f")),
    "tileir": ("opaque.TILE_IR", starts_with(b"\x7fTileIR\0")),
    "kpack-ref": ("opaque.KPACK_REFERENCE", None),
}
KIND_NAMES = tuple(_HOMES)


@cache
def get_kind(name: str) -> KindReader:
    """A kind that is not listed has no form, so its images are sealed."""
    if name not in _HOMES:
        return KindReader(name, forms={})
    module, attribute = _HOMES[name][0].split(".")
    kind: KindReader = getattr(import_module(f"{__name__}.{module}"), attribute)
    return kind


def recognise(head: bytes) -> KindReader | None:
    return next((get_kind(name) for name, (_, test) in _HOMES.items() if test and test(head)), None)
