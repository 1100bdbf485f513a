"""Kernels in code object version 2, which have no `.kd` symbol. Checked on llc 14.

A kernel is a symbol of the type STT_AMDGPU_HSA_KERNEL. It covers an `amd_kernel_code_t` and then the
instructions. The metadata is YAML.
"""

import re
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from equiv.binary.layout import Layout
from equiv.images.form_writer import FormWriter
from equiv.model import MODULE, Category, Role

METADATA_NOTE = (b"AMD\0", 10)
HEADER_PART = "amd_kernel_code_t"

_METADATA_PART = "YAML note"
_LARGEST_WAVE_EXPONENT = 6
_FIGURES = {
    b"MaxFlatWorkGroupSize": "launch_bound",
    b"NumSpilledVGPRs": "vgpr_spills",
    b"NumSpilledSGPRs": "sgpr_spills",
}
_FIGURE = re.compile(rb"(?m)^      (%s): +(\d{1,9})$" % b"|".join(_FIGURES))
_REQUIRED_SIZE = re.compile(rb"(?m)^      ReqdWorkGroupSize:%s" % (rb"[\s\[,-]+([1-9]\d{0,5})" * 3))
_NAME_LINE = re.compile(rb"(?m)(?<= )(?:Name|SymbolName|TypeName): .*$")
_KERNEL_ENTRY = re.compile(rb"^  - Name: +'?([^'\n]+)'?\n(?:    .*\n)*", re.MULTILINE)


class KernelCode(NamedTuple):
    amd_kernel_code_version_major: int
    amd_kernel_code_version_minor: int
    amd_machine_kind: int
    amd_machine_version_major: int
    amd_machine_version_minor: int
    amd_machine_version_stepping: int
    kernel_code_entry_byte_offset: int
    kernel_code_prefetch_byte_offset: int
    kernel_code_prefetch_byte_size: int
    max_scratch_backing_memory_byte_size: int
    compute_pgm_rsrc1: int
    compute_pgm_rsrc2: int
    kernel_code_properties: int
    workitem_private_segment_byte_size: int
    workgroup_group_segment_byte_size: int
    gds_segment_byte_size: int
    kernarg_segment_byte_size: int
    workgroup_fbarrier_count: int
    wavefront_sgpr_count: int
    workitem_vgpr_count: int
    reserved_vgpr_first: int
    reserved_vgpr_count: int
    reserved_sgpr_first: int
    reserved_sgpr_count: int
    debug_wavefront_private_segment_offset_sgpr: int
    debug_private_segment_buffer_sgpr: int
    kernarg_segment_alignment: int
    group_segment_alignment: int
    private_segment_alignment: int
    wavefront_size: int
    call_convention: int
    reserved1: bytes
    runtime_loader_kernel_symbol: int
    control_directives: bytes


KERNEL_CODE = Layout(
    KernelCode,
    "I I H H H H q q Q Q I I I I I I Q I H H H H H H H H B B B B i 12s Q 128s",
    "an amd_kernel_code_t",
)


def get_figures(header: KernelCode) -> dict[str, int]:
    figures = {
        "registers": header.workitem_vgpr_count,
        "scalar_registers": header.wavefront_sgpr_count,
        "stack": header.workitem_private_segment_byte_size,
        "shared": header.workgroup_group_segment_byte_size,
        "parameters": header.kernarg_segment_byte_size,
    }
    if 0 < header.wavefront_size <= _LARGEST_WAVE_EXPONENT:
        figures["wave_size"] = 1 << header.wavefront_size
    return figures


def add_metadata(description: bytes, writer: FormWriter) -> None:
    """An entry that is not laid out as LLVM writes it stays with the module."""
    writer.add_layout(description)
    for entry in _KERNEL_ENTRY.finditer(description):
        owner = writer.get_owner(Role.KERNEL, entry[1], entry[1])
        writer.add(owner, Category.METADATA, _METADATA_PART, entry[0])
        writer.traits[owner].append(_NAME_LINE.sub(b"", entry[0]))
    writer.add(MODULE, Category.METADATA, _METADATA_PART, _KERNEL_ENTRY.sub(b"", description))


def iter_noted_figures(description: bytes) -> Iterator[tuple[bytes, dict[str, int]]]:
    for entry in _KERNEL_ENTRY.finditer(description):
        # LLVM leaves out a count of spills that is 0.
        figures = {"vgpr_spills": 0, "sgpr_spills": 0}
        figures |= {_FIGURES[key]: int(number) for key, number in _FIGURE.findall(entry[0])}
        if required := _REQUIRED_SIZE.search(entry[0]):
            figures["launch_bound"] = prod(map(int, required.groups()))
        yield entry[1], figures
