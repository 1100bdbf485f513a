"""`equiv kernels`: what does each kernel of this build cost?"""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Unpack

from equiv.api.options import Options, Path, list_strings, require_block_size, split_names, start_run
from equiv.errors import EquivError
from equiv.model import DEFAULT_BLOCK_SIZE

if TYPE_CHECKING:
    from equiv.results.kernels import KernelReport, Kernels


def kernels(
    path: Path,
    *,
    kernel: Iterable[str] = (),
    target: Iterable[str] = (),
    sort: str | None = None,
    block_size: int = DEFAULT_BLOCK_SIZE,
    **options: Unpack[Options],
) -> "Kernels":
    """A frozen row for each kernel on each target. What could not be read is in the result's `problems`."""
    from equiv.demangling import demangle_all
    from equiv.results.kernels import Kernels

    report = report_kernels(path, kernel, target, sort, block_size, **options)
    names = demangle_all(row.symbol for row in report.rows)
    rows = Kernels(row.flatten(names[row.symbol]) for row in report.rows)
    rows.problems = report.build.problems
    return rows


def report_kernels(
    path: Path,
    kernel: Iterable[str],
    target: Iterable[str],
    sort: str | None,
    block_size: int,
    **options: Unpack[Options],
) -> "KernelReport":
    from equiv.api.sides import load
    from equiv.audit.kernels import report
    from equiv.gpus.kinds import WITH_FIGURES
    from equiv.kernel_names import KernelGlobs
    from equiv.results.kernels import Sort
    from equiv.scan.builds import Needs
    from equiv.scan.foresight import foresee_all
    from equiv.scan.form_cache import Digests

    require_block_size(block_size)
    if sort is not None and sort not in list(Sort):
        raise EquivError(f"kernels cannot be sorted by {sort!r}; the choices are {', '.join(Sort)}")
    globs, order = KernelGlobs(list_strings(kernel)), Sort(sort) if sort else None
    targets = split_names(target)
    foresee = None if globs or targets else partial(foresee_all, kinds=WITH_FIGURES)
    with start_run(**options) as run:
        (build,), get_forms = load(run, [path], needs=Needs(foresee, digests=Digests.NONE))
        found = report(build, get_forms, globs, targets, order, block_size)
        (build,) = run.watch.mark_changed([found.build])
    return found._replace(build=build)
