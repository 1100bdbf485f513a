"""`equiv check`: does this one build meet these conditions?"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from equiv.api.options import Options, Path, split_names
from equiv.api.scan import scan

if TYPE_CHECKING:
    from equiv.results.check import Check


def check(
    path: Path,
    *,
    compressed: bool = False,
    targets: Iterable[str] = (),
    cuda_driver: str | int | None = None,
    rocm: str | None = None,
    **options: Unpack[Options],
) -> "Check":
    """Say whether one build is compressed, has these targets and no others, and loads on these runtimes."""
    from equiv.audit.check import check_build, parse_demands

    demands = parse_demands(compressed, split_names(targets), cuda_driver, rocm)
    return check_build(scan(path, **options), demands)
