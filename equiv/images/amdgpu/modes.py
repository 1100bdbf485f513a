"""The modes that a kernel starts in, which its descriptor or its `amd_kernel_code_t` sets."""

from equiv.images.amdgpu.structure import RSRC1_FLOAT_FIELDS, RSRC1_WGP_MODE
from equiv.images.form_writer import FormWriter
from equiv.model import Owner


def add_modes(owner: Owner, compute_pgm_rsrc1: int, writer: FormWriter) -> None:
    # The note repeats this only from code object version 5, and only if a compiler wrote it.
    if compute_pgm_rsrc1 & RSRC1_WGP_MODE:
        writer.resources[owner]["wgp mode"] = 1
    writer.add_float_mode(
        owner,
        [
            b"%s: %d" % (name, (compute_pgm_rsrc1 >> bits.start) % (1 << len(bits)))
            for name, bits in RSRC1_FLOAT_FIELDS.items()
        ],
    )
