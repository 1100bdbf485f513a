"""The one table of figures: what an image records of a kernel's cost, in words that hold for every vendor.

Each figure equals this field of `cuobjdump -res-usage` or `-elf`, `llvm-readelf --notes` or `.ze_info`:

    figure         cubin                  AMDGPU                        zebin
    registers      REG                    .vgpr_count, with the AGPRs   grf_count
    stack          STACK                  .private_segment_fixed_size   private_size, or its buffers
    dynamic_stack  STACK:UNKNOWN          .uses_dynamic_stack
    spills         the SpillRefill marks  .vgpr_ and .sgpr_spill_count  spill_size, or its buffer
    local          LOCAL
    shared         SHARED                 .group_segment_fixed_size     slm_size
    tensor_memory  VRC_CTA_INIT_COUNT
    constant       the sum of CONSTANT[n]
    launch_bound   REQNTID, MAX_THREADS   .reqd_workgroup_size, else    required_work_group_size
                                          .max_flat_workgroup_size
    register_cap   MAXREG_COUNT, if < 255
    cluster        CTA_PER_CLUSTER        .cluster_dims
    cluster_bound  MAX_CLUSTER_RANK
    barriers       NUM_BARRIERS                                         barrier_count
    parameters     CBANK_PARAM_SIZE       .kernarg_segment_size
    wave_size                             .wavefront_size               simd_size

PTX states only its launch bound, register cap and cluster, and the local and shared memory that it declares.
For an Intel archive with several devices, each figure is the largest among them. Intel's spills are not known
where they share a `single_space` buffer with private data. `tests/live` holds the figures against these
tools.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

DEFAULT_BLOCK_SIZE = 256
"""The threads in a block that occupancy assumes for a kernel with no launch bound."""
LARGEST_BLOCK = 1024
BlockSizes = Callable[[str, str, str], int]
"""Gives the threads in a block, for a kernel's symbol and the kind and target of its image."""
ALLOCATED_REGISTERS = "allocated registers"
"""The limit on occupancy of an AMD kernel that is given more VGPRs than it uses."""


class Figure(NamedTuple):
    """How one field of `Figures` is told and judged."""

    words: str = ""
    """What a report calls it. Empty for a figure that is only an input of another, and is never shown."""
    is_bytes: bool = False
    rule: str = ""
    """The `--fail-on` rule under which any growth of it fails."""
    is_optional: bool = False
    """A kernel that sets none has 0."""
    on_amd: str = ""
    """Its key in JSON and its words, where AMD's differ."""
    usual: int = 0
    """What most kernels have, and so the lines of a snapshot leave out."""


Count = int | None


class Figures(NamedTuple):
    """A figure that the image or the snapshot does not tell is None. Snapshots hold the fields' names."""

    registers: Annotated[Count, Figure("registers", rule="registers", on_amd="vgprs")] = None
    agprs: Annotated[Count, Figure("agprs")] = None
    scalar_registers: Annotated[Count, Figure("sgprs", on_amd="sgprs")] = None
    stack: Annotated[Count, Figure("stack frame", is_bytes=True, rule="stack")] = None
    local: Annotated[Count, Figure("local memory", is_bytes=True, rule="stack")] = None
    dynamic_stack: Annotated[Count, Figure("dynamic stack", rule="stack")] = None
    spills: Annotated[Count, Figure("spills", rule="stack")] = None
    """Registers of both kinds on AMD, and bytes on Intel."""
    vgpr_spills: Annotated[Count, Figure("vgpr spills", rule="stack")] = None
    sgpr_spills: Annotated[Count, Figure("sgpr spills")] = None
    shared: Annotated[Count, Figure("shared memory", is_bytes=True, rule="shared")] = None
    """As the vendor's tool prints it."""
    reserved_shared: Annotated[Count, Figure()] = None
    """How much of `shared` is the driver's."""
    constant: Annotated[Count, Figure("constant memory", is_bytes=True)] = None
    launch_bound: Annotated[Count, Figure("launch bound", is_optional=True)] = None
    """The most threads in a block."""
    register_cap: Annotated[Count, Figure("register cap", is_optional=True)] = None
    cluster: Annotated[Count, Figure("cluster", is_optional=True)] = None
    """The blocks in a cluster."""
    cluster_y: Annotated[Count, Figure("cluster y", usual=1)] = None
    cluster_z: Annotated[Count, Figure("cluster z", usual=1)] = None
    """These two tell shapes of one size apart, and are 1 in a kernel that sets no shape."""
    cluster_bound: Annotated[Count, Figure("cluster bound", is_optional=True)] = None
    barriers: Annotated[Count, Figure("barriers")] = None
    parameters: Annotated[Count, Figure("parameters", is_bytes=True, on_amd="arguments")] = None
    code: Annotated[Count, Figure("code size", is_bytes=True)] = None
    wave_size: Annotated[Count, Figure("wave size")] = None
    """The SIMD width on Intel. NVIDIA's images state none, since it is always 32."""
    wgp_mode: Annotated[Count, Figure()] = None
    """From gfx10, 1 if a block is placed on a pair of compute units."""
    vgpr_blocks: Annotated[Count, Figure()] = None
    """What a wave is given, in the descriptor's units. `amdgpu_waves_per_eu` makes it more than it uses."""
    exported: Annotated[Count, Figure(usual=1)] = None
    """1 if a cubin's kernel has a symbol that other sources can see."""
    bank_offset: Annotated[Count, Figure("bank offset")] = None
    """Where a `__constant__` variable lies in a linked cubin."""
    spill_instructions: Annotated[Count, Figure("spill instructions", rule="stack")] = None
    """Those of a cubin that spill or refill a register, also to shared memory. ptxas marks them from 12.8."""
    instructions: Annotated[Count, Figure("instructions")] = None
    """Without NOPs."""
    fp64_instructions: Annotated[Count, Figure("fp64 instructions")] = None
    global_loads: Annotated[Count, Figure("global loads")] = None
    loaded_bytes: Annotated[Count, Figure("bytes of global loads", is_bytes=True)] = None
    """What one thread would load if it ran each global load once."""
    debug_build: Annotated[Count, Figure("debug build")] = None
    """1 if it was built with `nvcc -G`, or for AMD with `-O0`."""
    stub: Annotated[Count, Figure("stub")] = None
    """1 if it is only an empty body, a trap or a message."""
    callee_stack: Annotated[Count, Figure()] = None
    """The frames that `stack` leaves out where a cubin's kernel reaches recursion."""
    alloca: Annotated[Count, Figure()] = None
    """1 if it may take stack of a size that only its instructions tell."""
    unknown_callees: Annotated[Count, Figure("unknown callees")] = None
    """How many of the functions that an unlinked kernel calls are not in the build."""
    dynamic_shared: Annotated[Count, Figure()] = None
    """The shared memory that a launch adds. None where it may add some and no file tells how much."""
    tensor_memory: Annotated[Count, Figure("tensor memory")] = None
    """In the units of `cuda_occupancy.h`, of which a multiprocessor has 128."""
    has_fixed_block: Annotated[Count, Figure()] = None
    """1 if an AMD kernel requires its launch bound as the size of its blocks."""
    launch_attributes: Annotated[Count, Figure()] = None
    """A digest of those that no other figure tells, such as the shape of a required block. 0 for none."""
    reads_variables: Annotated[Count, Figure()] = None
    """1 if a cubin's code may reach a variable by its offset in a constant bank, and so with no name.
    Only the table of a form has it."""
    traits: Annotated[Count, Figure()] = None
    """A digest of its linkage and of all its metadata but names, stamps and debug information, which
    `--fail-on code` compares. Only the table of a form has it."""


FIGURES: dict[str, Figure] = {name: hint.__metadata__[0] for name, hint in Figures.__annotations__.items()}
NO_FIGURES = Figures()
OPCODE_COUNTS = ("instructions", "fp64_instructions", "global_loads", "loaded_bytes")
"""They take a pass over all code, and so are not read where only figures are asked for."""


def get_spills(figures: Figures) -> int | None:
    """What reports and limits call spills: instructions on NVIDIA, registers on AMD and bytes on Intel."""
    return figures.spill_instructions if figures.spills is None else figures.spills


class Occupancy(NamedTuple):
    share: float
    """Of the warps or waves that a multiprocessor can hold, from 0 to 1."""
    block: int
    """The threads in a block that it holds for."""
    limit: str
    """What holds it down, such as `registers`. Empty if nothing does."""
    next_step: tuple[int, float] | None = None
    """How much less of that would give which share."""
