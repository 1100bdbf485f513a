"""The drivers and runtimes that load device code, and how their versions are spelt and ordered."""

import math
import re
from typing import NamedTuple

from equiv.gpus.targets import AMD, NVIDIA


class Runtime(NamedTuple):
    vendor: str
    flag: str
    majors: range
    """The first number of any version. A toolkit's version is then not taken for a driver's."""
    examples: str


CUDA, ROCM = "CUDA driver", "ROCm"
_DRIVER_EXAMPLES = "550 or 550.54.14 (the driver's version, not the toolkit's)"
RUNTIMES = {
    CUDA: Runtime(NVIDIA, "cuda-driver", range(100, 10_000), _DRIVER_EXAMPLES),
    ROCM: Runtime(AMD, "rocm", range(100), "6.2 or 6.2.4"),
}

VERSION = re.compile(r"[0-9]{1,4}(\.[0-9]{1,6}){0,2}")
_PLACES = 3

# Jetson's driver 540.4 is a CUDA 12.6 driver, as the desktop's 560 is. That of an earlier 540 is not known.
_JETSON_BRANCH, _JETPACK_6_1 = 540, "540.4"
_BEFORE_JETSON, _LIKE_JETPACK_6_1 = "535", "560"


def rank(version: str, rest: float = 0) -> tuple[float, ...]:
    """`rest` fills the places that are not spelt: 0 for a branch's first release, infinity for its latest."""
    return (*map(int, version.split(".")), *[rest] * _PLACES)[:_PLACES]


def list_equivalents(runtime: str, version: str) -> tuple[str, ...]:
    """The versions of the floor table that this one behaves as. If they disagree, nothing is known."""
    if runtime != CUDA or rank(version)[0] != _JETSON_BRANCH:
        return (version,)
    is_known = rank(version, math.inf) >= rank(_JETPACK_6_1)
    return (_LIKE_JETPACK_6_1,) if is_known else (_BEFORE_JETSON, _LIKE_JETPACK_6_1)
