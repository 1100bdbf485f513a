"""How a kernel is launched, as figures. Cubins and PTX state the same facts in two spellings."""

from collections.abc import Sequence
from math import prod


def describe_cluster(extents: Sequence[int]) -> dict[str, int]:
    """The number of blocks, and the extents that tell two shapes of one size apart."""
    later = zip(("cluster y", "cluster z"), extents[1:], strict=False)
    return {"cluster": prod(extents)} | {name: extent for name, extent in later if extent != 1}
