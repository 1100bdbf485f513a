"""A side is a folder, a file, a package or a snapshot. Here each becomes a `Build`."""

import os
import stat
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from equiv import snapshot
from equiv.engine import path_maps
from equiv.engine.describe import Describer
from equiv.engine.discover import discover
from equiv.engine.identify import identify_by_bytes, identify_by_sha256
from equiv.engine.run import Run, Settings
from equiv.errors import EquivError
from equiv.images import KIND_NAMES
from equiv.model import SEARCH_VERSION, UNKNOWN, Build, Form, Identity, Sealed, Selection, Skip, SkipReason
from equiv.sources.selection import Selector
from equiv.sources.tree import is_within

SKIPPABLE_KINDS = (*KIND_NAMES, "hcf", "lto-object", "metadata", UNKNOWN)


class Loaded(NamedTuple):
    builds: list[Build]
    describe: Describer


def scan(path: str, selection: Selection, settings: Settings) -> Build:
    with Run(settings) as run:
        return load(run, [path], selection).builds[0]


def load(run: Run, paths: Sequence[str], selection: Selection) -> Loaded:
    """One build, or two whose images can be held against each other."""
    for kind in selection.skip_kinds:
        if kind not in SKIPPABLE_KINDS:
            raise EquivError(f"there is no image kind {kind!r}; the kinds are {', '.join(SKIPPABLE_KINDS)}")
    for path in paths:
        _require_readable(path)
    snapshots = {index: snapshot.read(path) for index, path in enumerate(paths) if snapshot.is_snapshot(path)}
    recorded = [taken_with for stored in snapshots.values() for taken_with in stored.build.selections]
    selections = tuple(dict.fromkeys(filter(None, (selection, *recorded))))
    live_paths = [path for index, path in enumerate(paths) if index not in snapshots]
    stored_builds = [stored.build for stored in snapshots.values()]
    path_map = path_maps.join(run.given_path_map, stored_builds, bool(live_paths))
    search_version = min((build.search_version for build in stored_builds), default=SEARCH_VERSION)
    live = [
        _skip_kinds(replace(build, path_map=path_map), selections)
        for build in discover(run, live_paths, selections, search_version)
    ]
    if len(live) == 2:
        identified = iter(identify_by_bytes(run, *live))
    else:
        identified = (identify_by_sha256(run, build) for build in live)
    builds = [
        _skip_kinds(_skip_paths(snapshots[index].build, selections), selections)
        if index in snapshots
        else next(identified)
        for index in range(len(paths))
    ]
    forms: dict[Identity, Form | Sealed] = {}
    for stored in snapshots.values():
        forms.update(stored.forms)
    return Loaded([_sort_notes(build) for build in builds], Describer(run, forms, path_map))


def require_apart(left: str, right: str) -> None:
    """A build compared with itself would pass, and prove nothing."""
    for path in (left, right):
        _require_readable(path)
    if os.path.samefile(left, right):
        raise EquivError(f"{left} and {right} are the same file or folder")
    for inner, outer in ((left, right), (right, left)):
        # A snapshot counts only as an argument, so it may lie in the tree that it is compared with.
        if is_within(os.path.realpath(inner), os.path.realpath(outer)) and not snapshot.is_snapshot(inner):
            raise EquivError(f"{inner} is inside {outer}")


def _require_readable(path: str) -> None:
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        raise EquivError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise EquivError(f"{path!r}: {error}") from error
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise EquivError(f"{path} is neither a folder nor a regular file")


def _skip_paths(build: Build, selections: tuple[Selection, ...]) -> Build:
    """For a snapshot, which has had no walk to leave paths out."""
    selector = Selector(selections, build.root_file)
    files = {container.file: False for container in build.containers}
    files |= {problem.file: True for problem in build.problems if problem.file not in (".", build.root_file)}
    reasons = {file: selector.get_reason(file, may_have_members) for file, may_have_members in files.items()}
    return replace(
        build,
        links=tuple(
            link for link in build.links if not selector.get_reason(link.file, may_have_members=True)
        ),
        suspects=tuple(suspect for suspect in build.suspects if not selector.get_reason(suspect.file)),
        containers=tuple(container for container in build.containers if not reasons[container.file]),
        problems=tuple(problem for problem in build.problems if not reasons.get(problem.file)),
        skipped=tuple(Skip(file, reason) for file, reason in reasons.items() if reason),
        selections=selections,
    )


def _skip_kinds(build: Build, selections: tuple[Selection, ...]) -> Build:
    kinds = {kind for selection in selections for kind in selection.skip_kinds}
    if not kinds:
        return build
    containers, skipped = [], list(build.skipped)
    for container in build.containers:
        kept = tuple(image for image in container.images if image.kind not in kinds)
        skipped += [Skip(container.file, SkipReason.KIND)] * (len(container.images) - len(kept))
        if kept:
            left_out = sum(image.storage.stored_size for image in container.images if image.kind in kinds)
            containers.append(replace(container, images=kept, stored_size=container.stored_size - left_out))
    return replace(build, containers=tuple(containers), skipped=tuple(skipped))


def _sort_notes(build: Build) -> Build:
    problems = sorted(
        set(build.problems), key=lambda problem: (problem.file, problem.offset or 0, problem.message)
    )
    return replace(build, problems=tuple(problems), skipped=tuple(sorted(build.skipped)))
