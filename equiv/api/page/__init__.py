"""`--html`: a comparison or a review, joined with the diffs of its worst kernels before the run ends."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, Unpack

from equiv import log
from equiv.api.compare import compare_in
from equiv.api.options import Options, Path, PathPairs, split_names, start_run
from equiv.api.review import make_question, review_in
from equiv.model import DEFAULT_BLOCK_SIZE, Build, Codec, Side
from equiv.ordering import natural
from equiv.scan.run_context import Run

if TYPE_CHECKING:
    from equiv.api.page.sites import Sites
    from equiv.results.comparison import Comparison
    from equiv.results.page import Kernel, Page, Saving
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
    from equiv.api.page.compared import list_kernels
    from equiv.api.page.sites import Sites

    compressed_side = Side(expect_compressed) if expect_compressed else None
    with start_run(path_map, **options) as run:
        result, get_forms = compare_in(run, left, right, subset, exact, compressed_side, split_names(targets))
        with log.timed("listing kernels for the page"):
            sites = Sites(get_forms(()), DEFAULT_BLOCK_SIZE)
            kernels = list_kernels(result, sites)
        return _join(run, result, (result.left, result.right), kernels, sites)


def review_with_page(
    old: Path,
    new: Path,
    *,
    fail_on: Iterable[str] | None = None,
    accept: Iterable[str] = (),
    kernel: Iterable[str] = (),
    block_size: int = DEFAULT_BLOCK_SIZE,
    subset: bool = False,
    path_map: PathPairs = (),
    **options: Unpack[Options],
) -> "Page":
    from equiv.api.page.reviewed import list_kernels
    from equiv.api.page.sites import Sites

    question = make_question(fail_on, accept, kernel, block_size, subset)
    with start_run(path_map, **options) as run:
        result, files, tracks, get_forms = review_in(run, old, new, question)
        with log.timed("listing kernels for the page"):
            sites = Sites(get_forms(()), block_size)
            kernels = list_kernels(result, files, tracks, sites)
        return _join(run, result, (result.old, result.new), kernels, sites)


def _join(
    run: Run,
    result: "Comparison | Review",
    builds: tuple[Build, Build],
    kernels: Sequence["Kernel"],
    sites: "Sites",
) -> "Page":
    from equiv.results.page import Page
    from equiv.scan.image_bytes import Loader
    from equiv.show.many_diffs import diff_the_first

    # Every kernel gets the diff of its gravest target before any gets a second.
    turns = [
        (turn, key)
        for kernel in kernels
        for turn, key in enumerate(site.change for site in kernel.sites if site.change is not None)
    ]
    has_code = not any(build.is_snapshot for build in builds)
    changes = {key: sites.changes[key] for _, key in sorted(turns, key=lambda it: it[0]) if has_code}
    with log.timed("making diffs for the page"), Loader(run.size_limit) as loader:
        in_threads = partial(run.map_in_threads, "listing")
        diffs, notices = diff_the_first(changes, loader.load_image, builds[1].path_map, in_threads)
    return Page(result, builds, tuple(kernels), diffs, notices, tuple(map(_list_savings, builds)))


def _list_savings(build: Build) -> tuple["Saving", ...]:
    from equiv.results.page import Saving

    sizes, stored = Counter[str](), Counter[str]()
    for image in build.images:
        # A raw image may be stored with a little padding, which is no loss by compression.
        is_raw = image.storage.codec is Codec.NONE
        sizes[image.target] += image.storage.stored_size if is_raw else image.counted_size
        stored[image.target] += image.storage.stored_size
    estimated = {image.target for image in build.images if image.storage.joint or image.size is None}
    rows = [Saving(each, sizes[each], stored[each], each in estimated) for each in sorted(sizes, key=natural)]
    rest = sum(container.stored_size for container in build.containers) - stored.total()
    return (*rows, Saving("", rest, rest)) if rest else tuple(rows)
