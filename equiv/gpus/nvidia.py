"""NVIDIA's GPUs, with one row for each compute capability.

From `cuda_occupancy.h` and `cuda/__device/arch_traits.h` of CUDA 13.4. The sizes of 7.2 and 10.1, which
the second lacks, are those of 7.0 and 11.0.
"""

import re
from functools import lru_cache
from typing import NamedTuple


class Multiprocessor(NamedTuple):
    warps: int
    blocks: int
    shared_kib: int
    shared_unit: int
    reserved_shared: int
    """The bytes that the driver takes for each block."""
    barriers: int = 0
    """0 where they set no limit."""
    partitions: int = 4
    registers_per_block: int = 65536


MULTIPROCESSORS = {
    50: Multiprocessor(64, 32, 64, 256, 0),
    52: Multiprocessor(64, 32, 96, 256, 0),
    53: Multiprocessor(64, 32, 64, 256, 0, registers_per_block=32768),
    60: Multiprocessor(64, 32, 64, 256, 0, partitions=2),
    61: Multiprocessor(64, 32, 96, 256, 0),
    62: Multiprocessor(64, 32, 64, 256, 0, registers_per_block=32768),
    70: Multiprocessor(64, 32, 96, 256, 0),
    72: Multiprocessor(64, 32, 96, 256, 0),
    75: Multiprocessor(32, 16, 64, 256, 0),
    80: Multiprocessor(64, 32, 164, 128, 1024),
    86: Multiprocessor(48, 16, 100, 128, 1024),
    87: Multiprocessor(48, 16, 164, 128, 1024),
    88: Multiprocessor(48, 16, 100, 128, 1024),
    89: Multiprocessor(48, 24, 100, 128, 1024),
    90: Multiprocessor(64, 32, 228, 128, 1024, barriers=64),
    100: Multiprocessor(64, 32, 228, 128, 1024, barriers=64),
    101: Multiprocessor(48, 24, 228, 128, 1024, barriers=24),
    103: Multiprocessor(64, 32, 228, 128, 1024, barriers=32),
    107: Multiprocessor(32, 16, 228, 128, 1024, barriers=16),
    110: Multiprocessor(48, 24, 228, 128, 1024, barriers=24),
    120: Multiprocessor(48, 24, 100, 128, 1024, barriers=24),
    121: Multiprocessor(48, 24, 100, 128, 1024, barriers=24),
}

KEPLER = frozenset({30, 32, 35, 37})
TEGRA = frozenset({32, 53, 62, 72, 87})
"""These take no cubin but their own, and no other GPU is promised to take theirs."""
PERHAPS_TEGRA = frozenset({88})
OLD_THOR, THOR = 101, 110
"""CUDA 13.0 renamed this GPU, so 10.1 is no member of the 10.x family."""

_TARGET = re.compile(r"sm_([0-9]{2,3})([af]?)")


class Architecture(NamedTuple):
    capability: int
    """Without its dot: 86 for 8.6."""
    suffix: str


@lru_cache(maxsize=256)
def get_architecture(target: str) -> Architecture | None:
    found = _TARGET.fullmatch(target)
    return Architecture(int(found[1]), found[2]) if found else None
