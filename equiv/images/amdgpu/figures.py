"""The figures of the kernels and functions in a code object: from its symbols, descriptors and notes."""

from collections import defaultdict
from collections.abc import Iterator
from math import prod
from typing import Any

from equiv.binary import elf
from equiv.binary.layout import get_bits
from equiv.binary.span import decode_name, encode_name
from equiv.images.amdgpu import code_object_v2, notes
from equiv.images.amdgpu.structure import (
    DESCRIPTOR_SUFFIX,
    KERNEL_DESCRIPTOR,
    RSRC1_VGPR_BLOCKS,
    RSRC1_WGP_MODE,
    RSRC3_TG_SPLIT,
    STT_AMDGPU_HSA_KERNEL,
    CodeObject,
    Symbol,
)
from equiv.images.launch_figures import NO_CLUSTER, describe_cluster, digest_attributes
from equiv.model import Figures, Role, Table, pack_figures

_NOTED = {
    ".vgpr_count": "registers",
    ".agpr_count": "agprs",
    ".sgpr_count": "scalar_registers",
    ".private_segment_fixed_size": "stack",
    ".vgpr_spill_count": "vgpr_spills",
    ".sgpr_spill_count": "sgpr_spills",
    ".group_segment_fixed_size": "shared",
    ".kernarg_segment_size": "parameters",
    ".max_flat_workgroup_size": "launch_bound",
    ".wavefront_size": "wave_size",
}
_UNSTATED = {
    "stack": 0,
    "local": 0,
    "dynamic_stack": 0,
    "alloca": 0,
    "shared": 0,
    "reserved_shared": 0,
    "launch_bound": 0,
} | NO_CLUSTER
"""For a kernel whose registers are stated."""
_LAUNCH_ATTRIBUTES = (".reqd_workgroup_size", *(f".max_num_workgroups_{axis}" for axis in "xyz"))
_DYNAMIC_ARGUMENTS = ("hidden_dynamic_lds_size", "dynamic_shared_pointer")
_RARE_ARGUMENTS = ("hidden_multigrid_sync_arg", "hidden_default_queue", "hidden_hostcall_buffer")
_LARGEST_STUB = 64
"""The trap of gfx11 takes 52 bytes."""


def read_figures(image: CodeObject) -> Table:
    found: defaultdict[bytes, dict[str, int]] = defaultdict(dict)
    kernels, split = set(), set()
    for symbol in image.definitions:
        name = symbol.raw_name
        if symbol.is_descriptor:
            kernels.add(name := name.removesuffix(DESCRIPTOR_SUFFIX))
            if len(content := _read(image, symbol)) == KERNEL_DESCRIPTOR.size:
                descriptor = KERNEL_DESCRIPTOR.unpack(content)
                found[name] |= _read_rsrc1(descriptor.compute_pgm_rsrc1)
                if descriptor.compute_pgm_rsrc3 & RSRC3_TG_SPLIT:
                    split.add(name)
        elif image.sections[symbol.place.section].sh_flags & elf.SHF_EXECINSTR:
            found[name]["code"] = symbol.size
            if symbol.type == STT_AMDGPU_HSA_KERNEL:
                kernels.add(name)
                if len(content := _read(image, symbol)) >= code_object_v2.KERNEL_CODE.size:
                    header = code_object_v2.KERNEL_CODE.unpack(content)
                    found[name] |= code_object_v2.get_figures(header) | _read_rsrc1(header.compute_pgm_rsrc1)
                    found[name]["code"] -= code_object_v2.KERNEL_CODE.size
    for name, figures in _iter_noted(image):
        kernels.add(name)
        found[name] |= figures
    for name in split:
        others = found[name].get("launch_attributes", 0)
        found[name]["launch_attributes"] = digest_attributes([b"tg_split", b"%d" % others])
    names = sorted(found.keys() | kernels)
    roles = [Role.KERNEL if name in kernels else Role.FUNCTION for name in names]
    packed = [pack_figures(_complete(found[name])) for name in names]
    return Table.of_names(roles, list(map(decode_name, names)), packed)


def _read(image: CodeObject, symbol: Symbol) -> bytes:
    stored = image.get_range(symbol)[: code_object_v2.KERNEL_CODE.size]
    return image.contents[symbol.place.section][stored.start : stored.stop]


def _read_rsrc1(rsrc1: int) -> dict[str, int]:
    """The note repeats the mode only from code object version 5, and only if a compiler wrote it."""
    return {
        "wgp_mode": int(bool(rsrc1 & RSRC1_WGP_MODE)),
        "vgpr_blocks": get_bits(rsrc1, RSRC1_VGPR_BLOCKS) + 1,
    }


def _iter_noted(image: CodeObject) -> Iterator[tuple[bytes, dict[str, int]]]:
    for index in image.elf.find_sections(elf.SHT_NOTE):
        for note in elf.iter_notes(image.contents[index]):
            if (note.name, note.n_type) == notes.METADATA_NOTE:
                start = image.sections[index].sh_offset + note.description_offset
                metadata = image.decoded_notes[start] = notes.decode(note.description)
                for kernel in notes.get_kernels(metadata):
                    yield encode_name(kernel[".name"]), _get_noted(kernel)
            elif (note.name, note.n_type) == code_object_v2.METADATA_NOTE:
                yield from code_object_v2.iter_noted_figures(note.description)


def _get_noted(kernel: dict[Any, Any]) -> dict[str, int]:
    figures = {name: kernel[key] for key, name in _NOTED.items() if type(kernel.get(key)) is int}
    if kernel.get(".uses_dynamic_stack") is True:
        # The note does not tell `alloca` from recursion or an indirect call, and has no function's frame.
        figures |= {"dynamic_stack": 1, "alloca": 1}
    if required := _get_extents(kernel, ".reqd_workgroup_size"):
        figures["launch_bound"] = prod(required)
    figures["has_fixed_block"] = int(bool(required))
    figures["launch_attributes"] = digest_attributes(
        [f"{key} {kernel[key]!a}".encode() for key in _LAUNCH_ATTRIBUTES if key in kernel]
    )
    arguments = kernel[".args"] if type(kernel.get(".args")) is list else []
    kinds = [each.get(".value_kind") for each in arguments if type(each) is dict]
    # Only a kernel with the hidden arguments of code object version 5 says whether it has dynamic LDS.
    if "hidden_block_count_x" in kinds and not any(each in kinds for each in _DYNAMIC_ARGUMENTS):
        figures["dynamic_shared"] = 0
    # An optimiser takes out the hidden arguments that a kernel does not use, unless it cannot see a callee.
    has_all = all(each in kinds for each in _RARE_ARGUMENTS)
    if not (has_all and figures.get("dynamic_stack")):
        figures["debug_build"] = int(has_all and bool(figures.get("stack")))
    if cluster := _get_extents(kernel, ".cluster_dims"):
        figures |= describe_cluster(cluster)
    return figures


def _get_extents(kernel: dict[Any, Any], key: str) -> list[int]:
    """Empty unless there are three, and none is the 0 that stands for no requirement."""
    match kernel.get(key):
        case [int(x), int(y), int(z)] if min(x, y, z) > 0:
            return [x, y, z]
    return []


def _complete(figures: dict[str, int]) -> Figures:
    if spills := [figures[name] for name in ("vgpr_spills", "sgpr_spills") if name in figures]:
        figures["spills"] = sum(spills)
    if "code" in figures and "registers" in figures:
        # Compiled code cannot store to memory without a vector register.
        figures["stub"] = int(figures["code"] <= _LARGEST_STUB and not figures["registers"])
    return Figures(**_UNSTATED | figures if "registers" in figures or "stack" in figures else figures)
