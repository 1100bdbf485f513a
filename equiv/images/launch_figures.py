"""How a kernel is launched, as figures. Cubins and PTX state the same facts in two spellings."""

from collections.abc import Sequence
from hashlib import sha256
from math import prod

NO_CLUSTER = {"cluster": 0, "cluster_y": 1, "cluster_z": 1}
_DIGEST_SIZE = 6
"""Any reader of JSON holds a number of so many bytes exactly."""


def describe_cluster(extents: Sequence[int]) -> dict[str, int]:
    """The number of blocks, and the extents that tell two shapes of one size apart."""
    return {"cluster": prod(extents), **dict(zip(("cluster_y", "cluster_z"), extents[1:], strict=False))}


def digest_attributes(attributes: Sequence[bytes]) -> int:
    """For `Figures.launch_attributes` and `traits`. The digest of metadata also changes with a name."""
    if not attributes:
        return 0
    return int.from_bytes(sha256(b"\n".join(sorted(attributes))).digest()[:_DIGEST_SIZE])
