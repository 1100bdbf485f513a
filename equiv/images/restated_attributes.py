"""Whether load attributes only repeat what the image says itself, so that its container is mere storage.

Measured on nvcc and fatbinary 12.8 to 13.5, and on clang-offload-bundler 22. The target is no attribute:
an image under a target that contradicts it never meets its bare twin.
"""

from equiv.binary import elf
from equiv.binary.span import Span
from equiv.images.signatures import PTX_HEADER
from equiv.model import Attributes

# hipBLASLt spells the empty environment `unknown`.
_PLAIN_BUNDLE_IDS = tuple(
    (("offload kind", "hip"), ("triple", triple))
    for triple in ("amdgcn-amd-amdhsa", "amdgcn-amd-amdhsa-unknown")
)

# The flags of a fatbin entry.
_BITS_64, _DEBUG, _PRODUCER_CUDA, _MERCURY = 0x1, 0x2, 0x4, 0x1000000
_HOSTS = 0x10 | 0x20 | 0x40
_TARGET_SUFFIXES = 0x100000 | 0x200000

_EF_CUDA_DEBUG = 0x8000000
_FIRST_NEW_ABI_VERSION = 8
_FIRST_MERCURY_ARCHITECTURE = 100


def is_always_restated(kind: str, attributes: Attributes) -> bool:
    """For every image of the kind, so that equal bytes need not be read again."""
    return kind == "amdgpu" and attributes in _PLAIN_BUNDLE_IDS


def is_restated(kind: str, attributes: Attributes, data: bytes) -> bool:
    """`data` has been taken apart without an error."""
    stated = dict(attributes)
    if kind not in ("cubin", "ptx") or "flags" not in stated or len(stated) < len(attributes):
        return is_always_restated(kind, attributes)
    flags = int(stated.pop("flags"), 16) & ~(_HOSTS | _PRODUCER_CUDA | _TARGET_SUFFIXES)
    implied, optional_flags = _describe_cubin(data) if kind == "cubin" else (_describe_ptx(data), 0)
    return flags & ~optional_flags == _BITS_64 and stated.items() <= implied.items()


def _describe_ptx(data: bytes) -> dict[str, str]:
    header = PTX_HEADER.match(data)
    return {"code version": header[1].decode()} if header else {}


def _describe_cubin(data: bytes) -> tuple[dict[str, str], int]:
    """The attributes and the further flags that fatbinary copies from it."""
    image = elf.Elf(Span.of(data))
    header = image.header
    implied, flags = {"code version": f"1.{header.ei_abiversion}"}, 0
    if header.ei_abiversion >= _FIRST_NEW_ABI_VERSION:
        flags |= _DEBUG if header.e_flags & _EF_CUDA_DEBUG else 0
        flags |= _MERCURY if header.e_flags >> 8 & 0xFF >= _FIRST_MERCURY_ARCHITECTURE else 0
    for name, section in zip(image.section_names, image.sections, strict=True):
        if name == b".nv.compat":
            implied["options"] = (b"\0" + image.read(section)).hex()
    return implied, flags
