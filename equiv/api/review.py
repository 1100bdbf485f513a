"""`equiv review`: the code changed, but did any kernel get worse?"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from equiv import log
from equiv.api.options import (
    Options,
    Path,
    PathPairs,
    ReviewOptions,
    list_entries,
    list_strings,
    require_block_size,
    require_pass,
    split_names,
    start_run,
    with_policy,
)
from equiv.errors import EquivError
from equiv.model import DEFAULT_BLOCK_SIZE, Build, Contents
from equiv.walk.run import Run

if TYPE_CHECKING:
    from equiv.results.changes import Finding
    from equiv.results.policy import Entry
    from equiv.results.review import Question, Review


@with_policy("review")
def review(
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
) -> "Review":
    """Say whether any kernel got worse between two folders, files, packages or snapshots.

    Bad content becomes a problem in the result. Only a bad call raises `EquivError`.
    """
    question = make_question(fail_on, list_entries(accept, options), kernel, block_size, subset, target)
    with start_run(path_map, **options) as run:
        return review_in(run, old, new, question)[0]


def make_question(
    fail_on: Iterable[str] | None,
    entries: "tuple[Entry, ...]",
    kernel: Iterable[str],
    block_size: int,
    subset: bool,
    target: Iterable[str],
) -> "Question":
    from equiv.results.review import Question

    require_block_size(block_size)
    return Question(
        _parse_fail_on(fail_on), entries, list_strings(kernel), block_size, subset, split_names(target)
    )


def review_in(
    run: Run, old: Path, new: Path, question: "Question", with_fallbacks: bool = False
) -> "tuple[Review, Contents]":
    """The images of the result can be read for as long as `run` lasts.

    `with_fallbacks` also tells how a kernel's PTX changed where the machine code beside it changed too.
    """
    from equiv.api.sides import load, without_collecting
    from equiv.changes.narrowing import narrow
    from equiv.changes.review import review
    from equiv.images.restated_attributes import is_always_restated
    from equiv.match import match
    from equiv.results.changes import Finding
    from equiv.results.gates import Notice
    from equiv.walk.builds import iter_idle_globs
    from equiv.walk.contents import Depth
    from equiv.walk.equal_images import Ahead, Needs
    from equiv.walk.full_costs import FullCosts

    @without_collecting()
    def answer(builds: list[Build]) -> "Review":
        builds = narrow(builds[0], builds[1], question.target) if question.target else builds
        with log.timed("matching"):
            matched = match(builds[0], builds[1], contents, question.subset, is_always_restated, is_proof)
        sides = matched.left, matched.right
        idle = (
            Notice("idle-include", f"--include {glob} matches no file with device code")
            for glob in iter_idle_globs(*sides)
        )
        with log.timed("following kernels"):
            warnings = (*matched.warnings, *idle)
            costs = FullCosts(contents, sides)
            return review(*sides, matched.files, costs, matched.problems, warnings, question)

    # To say that code is the same takes a proof, which quick digests are not.
    is_proof = Finding.CODE in question.fail_on
    ahead = Ahead.NOTHING if question.subset else Ahead.UNEQUAL
    needs = Needs(
        Depth.PARTS if is_proof else Depth.DIGESTS,
        ahead,
        spares_fallbacks=not with_fallbacks,
        expects_changes=True,
    )
    builds, contents = load(run, [old, new], is_comparison=True, needs=needs)
    reviewed = answer(builds)
    marked = run.watch.mark_changed(builds)
    return reviewed if marked is builds else answer(marked), contents


def assert_not_worse(old: Path, new: Path, **options: Unpack[ReviewOptions]) -> "Review":
    """Like `review`, but raises `AssertionError` with the text report unless it passes."""
    __tracebackhide__ = True
    return require_pass("review", review(old, new, **options))


def _parse_fail_on(names: Iterable[str] | None) -> "tuple[Finding, ...]":
    from equiv.results.changes import DEFAULT_FAIL_ON, Finding

    if names is None:
        return DEFAULT_FAIL_ON
    wanted = [name.lower() for name in split_names(names)]
    unknown = [name for name in wanted if name not in list(Finding)]
    if unknown or not wanted:
        found = repr(unknown[0]) if unknown else "an empty list"
        raise EquivError(f"--fail-on takes any of {', '.join(Finding)}, not {found}")
    return tuple(finding for finding in Finding if finding in wanted)
