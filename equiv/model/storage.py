"""Where the bytes of an image lie, and how they are stored."""

from enum import StrEnum
from typing import NamedTuple


class Codec(StrEnum):
    NONE = "none"
    LZ4 = "lz4"
    ZLIB = "zlib"
    ZSTD = "zstd"
    GZIP = "gzip"
    BZIP2 = "bzip2"
    XZ = "xz"
    LZMA = "lzma"
    UNKNOWN = "unknown"


class Slice(NamedTuple):
    offset: int
    size: int


class Inflate(NamedTuple):
    codec: Codec
    size: int


class Location(NamedTuple):
    """How to get some bytes: a range of a file, then slices and codecs in turn."""

    path: str
    stored: Slice
    steps: tuple[Slice | Inflate, ...] = ()

    @property
    def size(self) -> int:
        return self.steps[-1].size if self.steps else self.stored.size


class Storage(NamedTuple):
    codec: Codec
    stored_size: int
    """For an image compressed jointly with others, its share by inflated size."""
    joint: bool = False
    """Compressed as one stream with other images: a `--concat` group or a compressed bundle."""
