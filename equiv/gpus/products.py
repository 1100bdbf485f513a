"""GPUs by the names that people type, from NVIDIA's list of CUDA GPUs and AMD's GPU specifications."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from equiv.gpus.amd import OTHER_PROCESSORS, PROCESSORS
from equiv.gpus.nvidia import KEPLER, MULTIPROCESSORS
from equiv.gpus.targets import parse_target

PRODUCTS = {
    "sm_35": "K20, K20X, K40",
    "sm_37": "K80",
    "sm_50": "M10, GTX 750, GTX 750 Ti",
    "sm_52": "M4, M6, M40, M60, GTX 950, GTX 960, GTX 970, GTX 980, GTX 980 Ti, GTX Titan X",
    "sm_53": "Jetson Nano, Jetson TX1",
    "sm_60": "P100, Quadro GP100",
    "sm_61": "P4, P6, P40, GT 1030, GTX 1050, GTX 1050 Ti, GTX 1060, GTX 1070, GTX 1070 Ti, GTX 1080, "
    "GTX 1080 Ti, Titan Xp, Quadro P1000, Quadro P2000, Quadro P4000, Quadro P5000, Quadro P6000",
    "sm_62": "Jetson TX2",
    "sm_70": "V100, V100S, Titan V, Quadro GV100",
    "sm_72": "Jetson Xavier, Jetson AGX Xavier, Jetson Xavier NX",
    "sm_75": "T4, T4G, T400, T600, T1000, GTX 1630, GTX 1650, GTX 1650 Ti, GTX 1650 Super, GTX 1660, "
    "GTX 1660 Ti, GTX 1660 Super, RTX 2060, RTX 2060 Super, RTX 2070, RTX 2070 Super, RTX 2080, "
    "RTX 2080 Super, RTX 2080 Ti, Titan RTX, Quadro RTX 4000, Quadro RTX 5000, Quadro RTX 6000, "
    "Quadro RTX 8000",
    "sm_80": "A100, A30, A800",
    "sm_86": "A2, A10, A10G, A16, A40, RTX 3050, RTX 3050 Ti, RTX 3060, RTX 3060 Ti, RTX 3070, RTX 3070 Ti, "
    "RTX 3080, RTX 3080 Ti, RTX 3090, RTX 3090 Ti, RTX A400, RTX A1000, RTX A2000, RTX A4000, RTX A4500, "
    "RTX A5000, RTX A5500, RTX A6000",
    "sm_87": "Jetson Orin, Jetson AGX Orin, Jetson Orin NX, Jetson Orin Nano",
    "sm_89": "L2, L4, L20, L40, L40S, RTX 4050, RTX 4060, RTX 4060 Ti, RTX 4070, RTX 4070 Super, "
    "RTX 4070 Ti, RTX 4070 Ti Super, RTX 4080, RTX 4080 Super, RTX 4090, RTX 4090 D, RTX 2000 Ada, "
    "RTX 4000 Ada, RTX 4000 SFF Ada, RTX 4500 Ada, RTX 5000 Ada, RTX 5880 Ada, RTX 6000 Ada",
    "sm_90": "H100, H200, GH200, H20, H800",
    "sm_100": "B100, B200, GB200",
    "sm_103": "B300, GB300",
    "sm_110": "Jetson Thor, Jetson AGX Thor, Jetson T4000, Jetson T5000",
    "sm_120": "RTX 5050, RTX 5060, RTX 5060 Ti, RTX 5070, RTX 5070 Ti, RTX 5080, RTX 5090, RTX 5090 D, "
    "RTX PRO 2000, RTX PRO 4000, RTX PRO 4500, RTX PRO 5000, RTX PRO 6000",
    "sm_121": "DGX Spark, GB10",
    "gfx803": "MI6, MI8, RX 470, RX 480, RX 570, RX 580, RX 590",
    "gfx900": "MI25, RX Vega 56, RX Vega 64",
    "gfx906": "MI50, MI60, Radeon VII, Radeon PRO VII",
    "gfx908": "MI100",
    "gfx90a": "MI210, MI250, MI250X",
    "gfx942": "MI300, MI300A, MI300X, MI308X, MI325X",
    "gfx950": "MI350X, MI355X",
    "gfx1010": "RX 5600, RX 5600 XT, RX 5700, RX 5700 XT",
    "gfx1011": "Radeon PRO V520",
    "gfx1012": "RX 5500, RX 5500 XT, Radeon PRO W5500",
    "gfx1030": "RX 6800, RX 6800 XT, RX 6900 XT, RX 6950 XT, Radeon PRO W6800, Radeon PRO V620",
    "gfx1031": "RX 6700, RX 6700 XT, RX 6750 XT",
    "gfx1032": "RX 6600, RX 6600 XT, RX 6650 XT, Radeon PRO W6600",
    "gfx1034": "RX 6400, RX 6500 XT",
    "gfx1035": "Radeon 660M, Radeon 680M",
    "gfx1100": "RX 7900 GRE, RX 7900 XT, RX 7900 XTX, Radeon PRO W7800, Radeon PRO W7900",
    "gfx1101": "RX 7700 XT, RX 7800 XT, Radeon PRO W7700, Radeon PRO V710",
    "gfx1102": "RX 7600, RX 7600 XT, Radeon PRO W7500, Radeon PRO W7600",
    "gfx1103": "Radeon 740M, Radeon 760M, Radeon 780M",
    "gfx1150": "Strix Point, Radeon 880M, Radeon 890M",
    "gfx1151": "Strix Halo, Radeon 8050S, Radeon 8060S",
    "gfx1152": "Radeon 840M, Radeon 860M",
    "gfx1200": "RX 9060, RX 9060 XT",
    "gfx1201": "RX 9070, RX 9070 GRE, RX 9070 XT, Radeon AI PRO R9700",
}

_TARGETS = (
    *(f"sm_{capability}" for capability in (*sorted(KEPLER), *MULTIPROCESSORS)),
    *(*PROCESSORS, *OTHER_PROCESSORS),
)
_FEATURES = re.compile(r"(:sramecc[+-])?(:xnack[+-])?|:xnack[+-]:sramecc[+-]")
# What nvidia-smi and rocm-smi add to a name: the board, the memory and the edition.
_EXTRA_WORDS = re.compile(
    r"\b(sxm\d?|pcie|nvl\d*|oam|\d{1,3} ?gb|hbm\d?e?|laptop|gpu|graphics|generation|blackwell"
    r"|workstation|server|max-q|edition|tm)\b"
)
_BRANDS = re.compile(r"(nvidia|amd)?(geforce|tesla|jetson|radeon)?(instinct)?")
# The other words before a model's number can be left out too, where no other GPU then has that name.
_SERIES = re.compile(r"quadro(?!rtx)|rtx(?=a|[2-5]0[5-9]0)|gtx(?=1)|rx(?=\d{4}.)|aipro|pro")
_MOST_NEAR = 4


class Gpu(NamedTuple):
    name: str
    target: str
    """For AMD, with the features that were typed."""

    def __str__(self) -> str:
        return self.name if self.name == self.target else f"{self.name} ({self.target})"


def find_gpu(typed: str) -> Gpu | None:
    if wanted := parse_target("".join(typed.split())):
        processor, colon, features = wanted.target.partition(":")
        processor = processor.rstrip("af") if processor.startswith("sm_") else processor
        if processor in _TARGETS and _FEATURES.fullmatch(colon + features):
            return Gpu(*[processor + colon + features] * 2)
    return _index_products().get(_get_key(typed))


def list_near_names(typed: str) -> list[str]:
    from difflib import get_close_matches

    names = {key: gpu.name for key, gpu in _index_products().items()}
    names |= {_get_key(target): target for target in _TARGETS}
    key = _get_key(typed)
    containing = sorted((each for each in names if len(key) > 2 and key in each), key=len)
    near = (names[each] for each in (*containing, *get_close_matches(key, names, 2 * _MOST_NEAR)))
    return list(dict.fromkeys(near))[:_MOST_NEAR]


def iter_products() -> Iterator[Gpu]:
    return (Gpu(name, target) for target, names in PRODUCTS.items() for name in names.split(", "))


@cache
def _index_products() -> dict[str, Gpu]:
    index = {_get_key(gpu.name): gpu for gpu in iter_products()}
    return {key[series.end() :]: gpu for key, gpu in index.items() if (series := _SERIES.match(key))} | index


def _get_key(name: str) -> str:
    joined = re.sub(r"[^a-z0-9]", "", _EXTRA_WORDS.sub("", name.lower().replace("_", " ")))
    return _BRANDS.sub("", joined, count=1)
