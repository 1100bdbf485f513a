"""Judges the stack frames of device functions that no kernel's figures include."""

from collections import defaultdict

from equiv.changes.copies import OLD, Copies
from equiv.changes.judge import judge_callee
from equiv.changes.kernels import Sites
from equiv.model import Role
from equiv.results.changes import Copy, How, Site


def count_frames_against_callers(found: Sites, copies: Copies) -> None:
    """Counts a function's larger frame against each kernel of its image that has a dynamic stack.

    Such a kernel may call any function of the image. A kernel whose callees are in its figures is left out.
    """
    sites = [site for (role, _), own in found.by_name.items() if role is Role.FUNCTION for site in own]
    # An added function may be a removed one under a new name, so it is compared with the largest removed one.
    removed: defaultdict[str, int] = defaultdict(int)
    for site in sites:
        if site.how is How.REMOVED:
            removed[site.target] = max(removed[site.target], site.last.row.figures.stack or 0)
    growths: defaultdict[int, int] = defaultdict(int)
    for site in sites:
        image, row = site.last
        is_added = site.how is How.ADDED and site.target in copies.builds[OLD].targets
        growth = (row.figures.stack or 0) - removed[site.target] if is_added else site.cost.growth
        growths[id(image)] = max(growths[id(image)], growth)
    are_counted = all(build.counts_callees for build in copies.builds)
    for place in (place for place in copies.places if growths.get(id(place.image))):
        cost, files = judge_callee(place.slot[1], growths[id(place.image)]), (place.file.name,) * 2
        for row in place.table.iter_rows():
            if (
                row.owner.role is Role.KERNEL
                and row.figures.dynamic_stack
                and not (are_counted and row.figures.callee_stack)
            ):
                copy = Copy(place.image, row)
                site = Site(*place.slot, copy, copy, How.SAME, files, findings=cost.findings, cost=cost)
                found.by_name[Role.KERNEL, row.symbol].append(site)
