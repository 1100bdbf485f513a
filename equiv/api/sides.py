"""A side is a folder, a file, a package or a snapshot. Here each becomes a `Build`."""

import gc
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from equiv import log
from equiv.api.options import Path
from equiv.binary.codecs import DEFAULT_SIZE_LIMIT
from equiv.errors import EquivError
from equiv.model import Build
from equiv.snapshot import Snapshot, files
from equiv.sources.tree import is_within
from equiv.walk.builds import read_builds
from equiv.walk.contents import ImageContents
from equiv.walk.equal_images import Needs
from equiv.walk.run import Run

_USUAL = Needs()


def load(
    run: Run,
    sides: Sequence[Path],
    is_comparison: bool = False,
    needs: Needs = _USUAL,
    earlier: Snapshot | None = None,
) -> tuple[list[Build], ImageContents]:
    """One build, or two whose images can be held against each other, and what takes those apart.

    A caller that reads images again ends with `run.watch.mark_changed`.
    """
    paths = [os.fsdecode(side) for side in sides]
    for path in paths:
        _require_readable(path)
    if len(paths) > 1:
        _require_apart(*paths)
    with log.timed("reading snapshots"):
        stored = [
            files.read(path, run.size_limit) if files.is_snapshot(path, run.size_limit) else path
            for path in paths
        ]
    builds, contents = read_builds(run, stored, is_comparison, needs, earlier)
    if run.policy_file:
        builds = [replace(build, policy_file=run.policy_file) for build in builds]
    return builds, contents


@contextmanager
def without_collecting() -> Iterator[None]:
    """For work on loaded builds, which makes up to millions of records and hardly any cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            # This moves the records to the oldest generation, so that the next pass does not visit them all.
            # It would also thaw what the caller has frozen.
            if not gc.get_freeze_count():
                gc.freeze()
                gc.unfreeze()
            gc.enable()


def _require_apart(left: str, right: str) -> None:
    """A build compared with itself would pass, and prove nothing."""
    if os.path.samefile(left, right):
        raise EquivError(f"{left} and {right} are the same file or folder, so there is nothing to compare")
    for inner, outer in ((left, right), (right, left)):
        # A snapshot counts only as an argument, so it may lie in the tree that it is compared with.
        is_inside = is_within(os.path.realpath(inner), os.path.realpath(outer))
        if is_inside and not files.is_snapshot(inner, DEFAULT_SIZE_LIMIT):
            raise EquivError(f"{inner} is inside {outer}")


def _require_readable(path: str) -> None:
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        raise EquivError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise EquivError(f"{path!r}: {error}") from error
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
        raise EquivError(f"{path} is neither a folder nor a regular file")
