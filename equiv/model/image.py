"""An image, and the container that holds it."""

from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from equiv.model.kinds import Kind
from equiv.model.storage import Location, Storage

Attributes = tuple[tuple[str, str], ...]
"""What a runtime reads beside an image, as names and values."""


UNKNOWN = "unknown"
"""The target of an image that tells none."""


MOST_NESTING = 8


class Outline(NamedTuple):
    """What is cheap to learn about an image, and so is known even where equal bytes need no parts.

    Snapshots hold the fields' names, and one that lacks a field gives its default.
    """

    kernels: tuple[str, ...] = ()
    compiler: str = ""
    """As a person would name it: `ptxas 13.4.92`, `clang 22.1.8`."""
    abi: str = ""
    """What the loader must know: a cubin's toolkit (`13.4`), a PTX version, a code-object version."""
    empty: bool = False
    """Defines neither code nor data, like the stub that a link by nvcc adds."""
    has_dynamic_lds_argument: bool | None = None
    """Whether a kernel of an AMDGPU code object takes `hidden_dynamic_lds_size`, which older runtimes refuse.
    None for the other kinds, and from a snapshot of format 1."""
    processor: str = ""
    """The target in an AMDGPU code object's header."""
    devices: tuple[tuple[str, int], ...] = ()
    """Of Intel's machine code, each device with the size of its binary. Empty where that is not known."""
    has_spirv: bool = False
    """Intel's machine code comes with its SPIR-V, which the runtime compiles for any other device."""
    is_unlinked: bool = False
    """A cubin before the device link, whose figures leave out what its kernels call."""


class Identity(NamedTuple):
    """An image without its place and storage. Readable ones are identical exactly when these are equal."""

    kind: str
    target: str
    content: str
    seal: str
    attributes: str
    """As text, which remembers its hash. Empty for none."""


_spell = lru_cache(maxsize=256)(lambda attributes: repr(attributes) if attributes else "")


@dataclass(frozen=True, slots=True)
class Image:
    """One piece of device code for one target. `size` and what follows it are set once its bytes are read."""

    file: str
    container: int
    """The position of its container in the file, from 0."""
    kind: str
    target: str
    storage: Storage = field(repr=False)
    attributes: Attributes = field(default=(), repr=False)
    location: Location | None = field(default=None, repr=False, compare=False)
    """Valid only while the run that found the image lasts; a snapshot's images have none."""
    seal: str = field(default="", repr=False)
    """Why it cannot be inflated, as a frozen code for `explain_seal`. Its stored bytes stand for it."""
    size: int | None = None
    sha256: str | None = field(default=None, repr=False)
    content: str = field(default="", repr=False)
    """Equal for two images of one run exactly when their bytes are proven equal; empty if unreadable."""
    outline: Outline = field(default=Outline(), repr=False)
    payload: str = field(default="", repr=False, compare=False)
    """The SHA-256 of its compressed bytes and of how they are inflated, where a snapshot is read or written.
    An image whose payload a snapshot knows is never inflated. Empty for an image that is stored raw."""
    identity: Identity = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        # Pairing asks for it dozens of times.
        identity = tuple.__new__(
            Identity, (self.kind, self.target, self.content, self.seal, _spell(self.attributes))
        )
        object.__setattr__(self, "identity", identity)

    def __reduce__(self) -> tuple[object, ...]:
        # A frozen dataclass is otherwise pickled field by field, which is slow.
        return Image, _get_arguments(self)

    @property
    def codec(self) -> str:
        return self.storage.codec.value

    @property
    def counted_size(self) -> int:
        """In a total, its stored bytes stand for an image that cannot be inflated."""
        return self.size or self.storage.stored_size

    @property
    def targets(self) -> tuple[str, ...]:
        """Its target, or in its place Intel's devices."""
        return tuple(dict(self.outline.devices)) or (self.target,)

    @property
    def header_target(self) -> str:
        """Empty unless its container lists it under another target than its own header names."""
        return "" if self.outline.processor == self.target else self.outline.processor


_get_arguments = attrgetter(*Image.__match_args__)

RELOCATABLE_SECTIONS = ("__nv_relfatbin", "__nv_rel")
"""Where nvcc puts the input of a device link, in an ELF file and in a PE image."""


@dataclass(frozen=True, slots=True)
class Container:
    """Images that a runtime is handed together, to choose from."""

    file: str
    index: int
    format: str
    offset: int | None
    """None in a snapshot, where it would change with every edit to host code."""
    stored_size: int
    images: tuple[Image, ...] = field(repr=False)
    section: str = ""
    symbol: str = ""
    """The name by which host code tells it from other blobs in plain data."""
    registered: bool = False
    """In a device section, where start-up code registers it wherever it stands."""
    requires: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """Of a kpack stub, the `symbol`s of the containers that hold its code. A snapshot keeps none."""
    search_paths: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """Where the runtime looks for what it `requires`."""
    dynamic_shared: int | None = field(default=None, repr=False, compare=False)
    """The bytes of shared memory that its kernel is launched with, where Triton's file beside it says so."""

    @property
    def is_relocatable(self) -> bool:
        """What nvcc's -rdc leaves for the device link. A linked file keeps it beside the result."""
        return self.section in RELOCATABLE_SECTIONS

    def list_fallbacks(self) -> list[Image]:
        """Those images, such as PTX, in whose place their architecture runs a cubin of this container."""
        compiled = {image.target.rstrip("af") for image in self.images if image.kind == Kind.CUBIN}
        return [it for it in self.images if it.kind != Kind.CUBIN and it.target.rstrip("af") in compiled]


class HostNames(NamedTuple):
    """What a host file spells of the kernels that it registers."""

    strings: frozenset[str]
    """Those of its constants that may name a kernel."""
    stubs: frozenset[str]
    """The base names of the kernels whose launch stubs its symbols name."""
