"""The stack frames of device functions, where no kernel's figure includes them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from equiv.model import KernelCopy, Role, iter_kernels
from equiv.results.review import Finding, Frame, Site
from equiv.results.tracks import How, Track
from equiv.review.kernel_sites import SiteFinder


class Growth(NamedTuple):
    function: KernelCopy
    frame: Frame
    is_added: bool


def list_growths(tracks: Sequence[Track], old_targets: frozenset[str]) -> list[Growth]:
    """An added function may be any removed one under a new name, and so grows from the largest of those."""
    tracks = [track for track in tracks if track.latest.owner.role is Role.FUNCTION]
    removed: defaultdict[str, int] = defaultdict(int)
    for old in (track.latest for track in tracks if track.how is How.REMOVED):
        removed[old.image.target] = max(removed[old.image.target], old.figures.stack or 0)
    growths = []
    for before, new, how in tracks:
        if new and (before or (how is How.ADDED and new.image.target in old_targets)):
            size = (before.figures.stack or 0) if before else removed[new.image.target]
            frame = Frame(new.member.symbol, size, new.figures.stack or 0)
            if frame.new > frame.old:
                growths.append(Growth(new, frame, before is None))
    return growths


def iter_sites(growths: Sequence[Growth], finder: SiteFinder) -> Iterator[tuple[str, Site]]:
    """A kernel with a dynamic stack states only its own frame, and may call any function of its image."""
    largest = {id(each.function.image): each for each in sorted(growths, key=lambda each: each.frame.growth)}
    for (image, form, _, _), frame, _ in largest.values():
        for kernel in iter_kernels([image], {image.identity: form}):
            if kernel.figures.dynamic_stack:
                cost = finder.judge.get_cost(kernel)
                site = Site(image.kind, image.target, cost, cost, frozenset({Finding.STACK}))
                yield kernel.member.symbol, site._replace(stack_growth=frame.growth, frame=frame)
