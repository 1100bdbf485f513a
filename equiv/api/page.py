"""`--html`: a comparison or a review, joined with the diffs of its worst kernels before the run ends."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, Unpack

from equiv import log
from equiv.api.compare import compare_in
from equiv.api.options import Options, Path, PathPairs, list_entries, split_names, start_run
from equiv.api.review import make_question, review_in
from equiv.model import DEFAULT_BLOCK_SIZE, Build, Side
from equiv.walk.run import Run

if TYPE_CHECKING:
    from equiv.results.comparison import Comparison
    from equiv.results.page import Listed, Page
    from equiv.results.review import Review


def compare_with_page(
    left: Path,
    right: Path,
    *,
    subset: bool = False,
    exact: bool = False,
    expect_compressed: Literal["left", "right"] | None = None,
    targets: Iterable[str] = (),
    path_map: PathPairs = (),
    **options: Unpack[Options],
) -> "Page":
    from equiv.changes.listing import list_compared

    compressed_side = Side(expect_compressed) if expect_compressed else None
    with start_run(path_map, **options) as run:
        result, contents = compare_in(run, left, right, subset, exact, compressed_side, split_names(targets))
        return _join(run, result, (result.left, result.right), list_compared(result, contents))


def review_with_page(
    old: Path,
    new: Path,
    *,
    fail_on: Iterable[str] | None = None,
    accept: Iterable[str] = (),
    kernel: Iterable[str] = (),
    target: Iterable[str] = (),
    block_size: int = DEFAULT_BLOCK_SIZE,
    subset: bool = False,
    path_map: PathPairs = (),
    **options: Unpack[Options],
) -> "Page":
    from equiv.changes.listing import list_reviewed

    question = make_question(fail_on, list_entries(accept, options), kernel, block_size, subset, target)
    with start_run(path_map, **options) as run:
        result, contents = review_in(run, old, new, question, with_fallbacks=True)
        return _join(run, result, (result.old, result.new), list_reviewed(result, contents))


def _join(
    run: Run, result: "Comparison | Review", builds: tuple[Build, Build], kernels: Sequence["Listed"]
) -> "Page":
    from equiv.audit.savings import list_savings
    from equiv.results.page import Page
    from equiv.show.many_diffs import diff_the_first
    from equiv.walk.payloads import Loader

    with log.timed("making diffs for the page"), Loader(run.size_limit) as loader:
        diffs, notices = diff_the_first(
            kernels, builds, loader.load_image, partial(run.map_in_threads, "listing")
        )
    return Page(result, builds, tuple(kernels), diffs, notices, tuple(map(list_savings, builds)))
