"""Finds and opens what device images are wrapped in.

A new format is one module that ends in a `FORMAT`, one name in `model.Format`, and one line in a list here.
"""

from functools import partial

from equiv.containers import (
    bare,
    bare_ptx,
    bundle,
    bundle_sections,
    compressed_bundle,
    fatbin,
    gcc_lto,
    hcf,
    kpack,
    kpack_stub,
    lto,
    msvc_lto,
    offload_binary,
    sycl,
    text_bundle,
)
from equiv.containers.format import HostFormat

WRAPPERS = (
    fatbin.FORMAT,
    bundle.FORMAT,
    compressed_bundle.FORMAT,
    text_bundle.FORMAT,
    offload_binary.FORMAT,
)
MAGIC_FORMATS = (*WRAPPERS, bare.ELF, bare.BITCODE, bare_ptx.FORMAT, bare.SPIRV, bare.NVIDIA_IR)
_MAGICS = tuple(magic for magic_format in MAGIC_FORMATS for magic in magic_format.magics)

HOST_FORMATS = (
    hcf.FORMAT,
    msvc_lto.FORMAT,
    HostFormat(gcc_lto.MARKERS, partial(gcc_lto.open_object, _MAGICS)),
    HostFormat(lto.MARKERS, partial(lto.open_object, _MAGICS)),
    kpack.FORMAT,
    kpack_stub.FORMAT,
    sycl.FORMAT,
    bundle_sections.FORMAT,
)
