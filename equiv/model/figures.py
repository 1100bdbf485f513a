"""What an image records of a kernel's cost, in words that hold for every vendor."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from equiv.model.form import Form, Forms, Member, Owner, Role
from equiv.model.image import Image

DEFAULT_BLOCK_SIZE = 256
"""The threads in a block that occupancy assumes for a kernel with no launch bound."""


class Figures(NamedTuple):
    """A figure that the image or the snapshot does not have is None. Sizes are in bytes."""

    registers: int | None = None
    """VGPRs on AMD."""
    scalar_registers: int | None = None
    stack: int | None = None
    local: int | None = None
    dynamic_stack: bool | None = None
    spills: int | None = None
    """Registers on AMD, and bytes on Intel. NVIDIA's lie within the stack frame."""
    shared: int | None = None
    """As the vendor's tool prints it."""
    reserved_shared: int | None = None
    """How much of `shared` is the driver's."""
    launch_bound: int | None = None
    """The most threads in a block. 0 for a kernel that sets no bound."""
    cluster: int | None = None
    """Blocks in a cluster. 0 for a kernel that sets no shape."""
    barriers: int | None = None
    parameters: int | None = None
    code: int | None = None
    wave_size: int | None = None
    wgp_mode: bool | None = None
    """From gfx10: a block is placed on a pair of compute units."""


class Occupancy(NamedTuple):
    share: float
    """Of the warps or waves that a multiprocessor can hold, from 0 to 1."""
    block: int
    """The threads in a block that it holds for."""
    limit: str
    """What holds it down, such as `registers`. Empty if nothing does."""
    next_step: tuple[int, float] | None = None
    """How much less of that would give which share."""


class KernelCopy(NamedTuple):
    """One kernel in one image."""

    image: Image
    form: Form
    owner: Owner
    member: Member

    @property
    def figures(self) -> Figures:
        return get_figures(self.member, self.form.has_launch_figures)


def iter_kernels(images: Iterable[Image], forms: Forms) -> Iterator[KernelCopy]:
    for image in images:
        if isinstance(form := forms.get(image.identity), Form):
            for owner, member in form.members.items():
                if owner.role is Role.KERNEL:
                    yield KernelCopy(image, form, owner, member)


def get_figures(member: Member, has_launch_figures: bool) -> Figures:
    found = dict(member.resources)
    registers = found.get("vgprs", found.get("registers"))
    if registers is None:
        return Figures(code=found.get("code"))
    spills = [figure for name, figure in found.items() if name.endswith("spills")]
    return Figures(
        registers=registers,
        scalar_registers=found.get("sgprs"),
        stack=found.get("stack", 0),
        local=found.get("local", 0),
        dynamic_stack="dynamic stack" in found,
        spills=sum(spills) if spills else None,
        shared=found.get("shared", 0),
        launch_bound=found.get("launch bound", 0) if has_launch_figures else None,
        code=found.get("code"),
    )
