"""The drivers and runtimes that load device code, and how their versions are spelt and ordered."""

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


def rank(version: str, rest: float = 0) -> tuple[float, ...]:
    """`rest` fills the places that are not spelt: 0 for a branch's first release, infinity for its latest."""
    return (*map(int, version.split(".")), *[rest] * _PLACES)[:_PLACES]
