"""Files in which nothing was found, and which may stand for device code all the same.

Content decides what a file is. A name can only raise suspicion.
"""

import re
from collections.abc import Iterable

from equiv.model import Suspect

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1"

_APPLE_DOUBLE = b"\0\5\x16\7"
"""macOS keeps the attributes of `k.cubin` in such a file, named `._k.cubin`."""
_DEVICE_NAME = re.compile(
    r"\.(cubin|fatbin|ptx|hsaco|hipfb|co|spv|kpack|aks2)(?:\.(?:gz|bz2|xz|lzma|zstd?|lz4|lz|lzo|br|zlib|zz|z))?\Z",
    re.IGNORECASE,
)
_NEVER_CODE = re.compile(
    r"\.(?:bmp|gif|ico|jpe?g|png|psd|svg|tiff?|webp|avi|flac|mkv|mov|mp[34]|ogg|wav|webm|[ot]tf|woff2?"
    r"|csv|md|parquet|pdf|tsv|txt|gguf|npy|safetensors)\Z",
    re.IGNORECASE,
)
"""What else projects keep in Git LFS."""


def has_device_name(name: str) -> bool:
    return _DEVICE_NAME.search(name) is not None


def find_suspect(name: str, head: bytes, chunks: Iterable[bytes]) -> Suspect | None:
    """`chunks` are all its bytes, and are read only if it is one."""
    is_pointer = head.startswith(LFS_POINTER) and not _NEVER_CODE.search(name)
    if is_pointer:
        reason = "is a Git LFS pointer, so the real file was not read (`git lfs pull` fetches it)"
        # A checkout on Windows may end its lines otherwise.
        chunks = (chunk.replace(b"\r", b"") for chunk in chunks)
    elif (named := _DEVICE_NAME.search(name)) and not head.startswith(_APPLE_DOUBLE):
        reason = f"has the suffix .{named[1]}, but no device code was found in it"
    else:
        return None
    import hashlib

    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return Suspect(name, reason, digest.hexdigest(), is_pointer)
