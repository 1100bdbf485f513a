"""AMD's GPUs, with one row for each processor.

The sizes are those that clang 22 reckons occupancy with. The generic targets are those of HIP's
`hip_fatbin.cpp`.
"""

from typing import NamedTuple


class ComputeUnit(NamedTuple):
    wave_size: int
    waves: int
    """On each SIMD."""
    vgprs: int
    """For each lane of a SIMD, at that wave size."""
    vgpr_unit: int
    shared_kib: int = 64

    @property
    def is_rdna(self) -> bool:
        return self.wave_size == 32


class Processor(NamedTuple):
    unit: ComputeUnit
    generic: str = ""
    """The generic target whose code it runs."""


_GCN = ComputeUnit(64, 10, 256, 4)
_CDNA = ComputeUnit(64, 8, 512, 8)
_RDNA_1 = ComputeUnit(32, 20, 1024, 8)
_RDNA = ComputeUnit(32, 16, 1024, 16)
_LARGE_RDNA = ComputeUnit(32, 16, 1536, 24)

PROCESSORS = {
    "gfx900": Processor(_GCN, "gfx9-generic"),
    "gfx902": Processor(_GCN, "gfx9-generic"),
    "gfx904": Processor(_GCN, "gfx9-generic"),
    "gfx906": Processor(_GCN, "gfx9-generic"),
    "gfx908": Processor(_GCN),
    "gfx909": Processor(_GCN, "gfx9-generic"),
    "gfx90a": Processor(_CDNA),
    "gfx90c": Processor(_GCN, "gfx9-generic"),
    "gfx940": Processor(_CDNA),
    "gfx941": Processor(_CDNA),
    "gfx942": Processor(_CDNA, "gfx9-4-generic"),
    "gfx950": Processor(_CDNA._replace(shared_kib=160), "gfx9-4-generic"),
    "gfx1010": Processor(_RDNA_1, "gfx10-1-generic"),
    "gfx1011": Processor(_RDNA_1, "gfx10-1-generic"),
    "gfx1012": Processor(_RDNA_1, "gfx10-1-generic"),
    "gfx1013": Processor(_RDNA_1, "gfx10-1-generic"),
    "gfx1030": Processor(_RDNA, "gfx10-3-generic"),
    "gfx1031": Processor(_RDNA, "gfx10-3-generic"),
    "gfx1032": Processor(_RDNA, "gfx10-3-generic"),
    "gfx1033": Processor(_RDNA, "gfx10-3-generic"),
    "gfx1034": Processor(_RDNA, "gfx10-3-generic"),
    "gfx1035": Processor(_RDNA, "gfx10-3-generic"),
    "gfx1036": Processor(_RDNA, "gfx10-3-generic"),
    "gfx1100": Processor(_LARGE_RDNA, "gfx11-generic"),
    "gfx1101": Processor(_LARGE_RDNA, "gfx11-generic"),
    "gfx1102": Processor(_RDNA, "gfx11-generic"),
    "gfx1103": Processor(_RDNA, "gfx11-generic"),
    "gfx1150": Processor(_RDNA, "gfx11-generic"),
    "gfx1151": Processor(_LARGE_RDNA, "gfx11-generic"),
    "gfx1152": Processor(_RDNA, "gfx11-generic"),
    "gfx1153": Processor(_RDNA, "gfx11-generic"),
    "gfx1200": Processor(_LARGE_RDNA, "gfx12-generic"),
    "gfx1201": Processor(_LARGE_RDNA, "gfx12-generic"),
}

GENERIC_UNITS = {
    "gfx9-generic": _GCN,
    "gfx9-4-generic": _CDNA,
    "gfx10-1-generic": _RDNA_1,
    "gfx10-3-generic": _RDNA,
    "gfx11-generic": _RDNA,
    "gfx12-generic": _LARGE_RDNA,
}
"""What clang assumes. The code runs with the sizes of the real GPU, which may be larger."""

OTHER_PROCESSORS = (
    "gfx700",
    "gfx701",
    "gfx702",
    "gfx801",
    "gfx802",
    "gfx803",
    "gfx810",
    "gfx1250",
    "gfx1251",
)
"""They run code of their own, but their occupancy is not known."""
WITH_SRAMECC_ON = frozenset({"gfx908", "gfx90a", "gfx940", "gfx941", "gfx942", "gfx950"})

SPIRV_TARGET = "amdgcnspirv"


def get_compute_unit(target: str) -> ComputeUnit | None:
    name = target.partition(":")[0]
    return PROCESSORS[name].unit if name in PROCESSORS else GENERIC_UNITS.get(name)


def is_generic(target: str) -> bool:
    return target.partition(":")[0].endswith("-generic")
