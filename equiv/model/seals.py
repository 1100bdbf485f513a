"""Why an image cannot be inflated: a frozen code for snapshots, and free words for people."""

import re
from enum import StrEnum


class Seal(StrEnum):
    """Never change a value. It is part of an image's identity, and so is compared with stored snapshots.

    They read as sentences because the first release stored its messages. `format` fills each `{}`.
    """

    FATBIN_VERSION = "fatbin version {} is not known"
    FATBIN_ENTRY_KIND = "entry kind {} is not known"
    FATBIN_ENTRY_VERSION = "entry version {} is not known"
    FATBIN_FLAGS = "the entry's flags are not known"
    FATBIN_OBFUSCATED = "it is obfuscated"
    FATBIN_CODEC = "it has a compressed size and no known codec"
    FATBIN_GROUP_VERSION = "this version of a --concat group is not known"
    COMPRESSED_BUNDLE_VERSION = "compressed bundle version {} with method {} is not known"
    OFFLOAD_BINARY_VERSION = "version {} of the offload binary is not read"
    KPACK_VERSION = "version {} of the kpack archive is not read"
    KPACK_SCHEME = "the kpack compression scheme {} is not read"
    SYCL_FORMAT = "format {} of a SYCL image is not read"
    SYCL_NO_SIZE = "its zstd frame does not state a size"
    HCF = "AdaptiveCpp's HCF container is not read"
    CLANG_LTO = "this LTO object registers device code that cannot be reached until it is linked"
    GCC_LTO = "this GCC LTO object registers device code that cannot be reached until it is linked"
    GCC_OFFLOAD = "GCC compiles the offloaded code of this object only when it is linked"
    MSVC_LTO = "an object of `cl /GL` hides its device code until it is linked"
    NO_LENGTH = "it states no length, so the host data after it may be part of it"
    INTERRUPTED_PTX = "text that is not PTX interrupts it"


# These words are never compared. To reword a seal, add `| {Seal.NAME: "the new words"}` here.
_MESSAGES = {seal: seal.value for seal in Seal}


def explain_seal(seal: str) -> str:
    """The header fields that follow a code are shown as they are."""
    for code, message in _MESSAGES.items():
        if found := re.match("(.*?)".join(map(re.escape, code.split("{}"))), seal, re.DOTALL):
            return message.format(*found.groups()) + seal[found.end() :]
    return seal
