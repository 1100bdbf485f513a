"""Whether load attributes only repeat what the image says itself, so that its container is mere storage.

Measured on nvcc and fatbinary 12.8 to 13.5, and on clang-offload-bundler 22. The target is no attribute:
an image under a target that contradicts it never meets its bare twin.
"""

from equiv.binary import elf
from equiv.binary.magics import FatbinFlag
from equiv.binary.span import Span
from equiv.images.signatures import PTX_HEADER
from equiv.model import Attributes, Kind

# hipBLASLt spells the empty environment `unknown`.
_PLAIN_BUNDLE_IDS = tuple(
    (("offload kind", "hip"), ("triple", triple))
    for triple in ("amdgcn-amd-amdhsa", "amdgcn-amd-amdhsa-unknown")
)

_HOSTS = FatbinFlag.HOST_LINUX | FatbinFlag.HOST_MAC | FatbinFlag.HOST_WINDOWS
_IGNORED_FLAGS = int(
    _HOSTS | FatbinFlag.PRODUCER_CUDA | FatbinFlag.ARCH_SPECIFIC | FatbinFlag.FAMILY_SPECIFIC
)

_EF_CUDA_DEBUG = 0x8000000
_FIRST_NEW_ABI_VERSION = 8
_FIRST_MERCURY_ARCHITECTURE = 100


def is_always_restated(kind: str, attributes: Attributes) -> bool:
    """For every image of the kind, so that equal bytes need not be read again."""
    return kind == Kind.AMDGPU and attributes in _PLAIN_BUNDLE_IDS


def is_restated(kind: str, attributes: Attributes, data: bytes) -> bool:
    """`data` has been taken apart without an error."""
    stated = dict(attributes)
    if kind not in (Kind.CUBIN, Kind.PTX) or "flags" not in stated or len(stated) < len(attributes):
        return is_always_restated(kind, attributes)
    flags = int(stated.pop("flags"), 16) & ~_IGNORED_FLAGS
    implied, optional_flags = (
        _get_implied_by_cubin(data) if kind == Kind.CUBIN else (_get_implied_by_ptx(data), 0)
    )
    return flags & ~optional_flags == FatbinFlag.BITS_64 and stated.items() <= implied.items()


def _get_implied_by_ptx(data: bytes) -> dict[str, str]:
    header = PTX_HEADER.match(data)
    return {"code version": header[1].decode()} if header else {}


def _get_implied_by_cubin(data: bytes) -> tuple[dict[str, str], int]:
    """The attributes and the further flags that fatbinary copies from it."""
    image = elf.Elf(Span.of(data))
    header = image.header
    implied, flags = {"code version": f"1.{header.ei_abiversion}"}, 0
    if header.ei_abiversion >= _FIRST_NEW_ABI_VERSION:
        flags |= FatbinFlag.DEBUG.value if header.e_flags & _EF_CUDA_DEBUG else 0
        flags |= FatbinFlag.MERCURY.value if header.e_flags >> 8 & 0xFF >= _FIRST_MERCURY_ARCHITECTURE else 0
    if section := image.find_section(b".nv.compat"):
        implied["options"] = (b"\0" + image.read(section)).hex()
    return implied, flags
