"""Joins a comparison with the diff of one kernel."""

from functools import partial

from equiv.errors import EquivError
from equiv.model import Selection
from equiv.results.show import KernelDiff
from equiv.scan.builds import require_apart
from equiv.scan.compare import Gates, compare_in
from equiv.scan.form_cache import FormCache
from equiv.scan.image_bytes import Loader
from equiv.scan.run_context import Run, Settings
from equiv.show.kernel_diff import diff_kernel


def show(
    left: str, right: str, name: str, target: str, subset: bool, selection: Selection, settings: Settings
) -> KernelDiff:
    if not name.strip():
        raise EquivError("expected the name of a kernel, found an empty one")
    require_apart(left, right)
    with Run(settings) as run, Loader(run.size_limit) as loader:
        comparison = compare_in(run, left, right, subset, Gates(), selection)
        return diff_kernel(
            comparison,
            name,
            target,
            loader.load_image,
            FormCache(run),
            partial(run.map_in_threads, "listing"),
        )
