"""A side is a folder, a file, a package or a snapshot. Here each becomes a `Build`."""

import os
import stat
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from equiv.binary.codecs import DEFAULT_SIZE_LIMIT
from equiv.errors import ContentError, EquivError, Unreadable
from equiv.images import KIND_NAMES
from equiv.model import (
    SEARCH_VERSION,
    UNKNOWN,
    Build,
    Form,
    Identity,
    Image,
    Problem,
    Sealed,
    Selection,
)
from equiv.scan import path_maps
from equiv.scan.changed_files import Watched, get_stamp
from equiv.scan.equal_images import identify_by_bytes, identify_by_sha256
from equiv.scan.find_containers import discover
from equiv.scan.form_cache import FormCache
from equiv.scan.run_context import Run, Settings
from equiv.scan.skip_unselected import skip_kinds, skip_paths
from equiv.snapshot import files
from equiv.sources.tree import is_within

SKIPPABLE_KINDS = (*KIND_NAMES, "hcf", "lto-object", "metadata", UNKNOWN)


class Loaded(NamedTuple):
    builds: list[Build]
    describe: FormCache


def scan(path: str, selection: Selection, settings: Settings) -> Build:
    with Run(settings) as run:
        return load(run, [path], selection).builds[0]


def load(run: Run, paths: Sequence[str], selection: Selection, is_for_a_verdict: bool = True) -> Loaded:
    """One build, or two whose images can be held against each other.

    A caller that reads images again ends with `mark_changed`.
    """
    for kind in selection.skip_kinds:
        if kind not in SKIPPABLE_KINDS:
            raise EquivError(f"there is no image kind {kind!r}; the kinds are {', '.join(SKIPPABLE_KINDS)}")
    for path in paths:
        _require_readable(path)
    builds: dict[int, Build] = {}
    forms: dict[Identity, Form | Sealed] = {}
    usable = []
    for index, path in enumerate(paths):
        if files.is_snapshot(path, run.size_limit):
            try:
                builds[index], stored_forms = files.read(path, run.size_limit)
            except ContentError as error:
                builds[index] = files.describe_unusable(path, error)
            else:
                forms.update(stored_forms)
                usable.append(builds[index])
    live_paths = {index: path for index, path in enumerate(paths) if index not in builds}
    is_comparison = is_for_a_verdict and len(paths) == 2
    if is_comparison:
        path_maps.require_alike(usable)
    path_map = path_maps.join(run.given_path_map, usable, len(usable) < len(paths))
    recorded = [taken_with for build in usable for taken_with in build.selections]
    selections = tuple(dict.fromkeys(filter(None, (selection, *recorded))))
    builds = {index: skip_kinds(skip_paths(build, selections), selections) for index, build in builds.items()}
    search_version = min((build.search_version for build in usable), default=SEARCH_VERSION)
    live = [
        skip_kinds(replace(_require_code(build) if is_comparison else build, path_map=path_map), selections)
        for build in discover(run, list(live_paths.values()), selections, search_version)
    ]
    identified = (
        identify_by_bytes(run, *live)
        if len(live) == 2
        else [identify_by_sha256(run, build) for build in live]
    )
    builds.update(zip(live_paths, identified, strict=True))
    in_order = [_sort_notes(builds[index]) for index in range(len(paths))]
    return Loaded(mark_changed(run, in_order), FormCache(run, forms, path_map))


def mark_changed(run: Run, builds: list[Build]) -> list[Build]:
    """Gives each file that changed during the run a problem, in place of what was found in it.

    Returns `builds` itself if there is none.
    """
    changed = run.watch.find_changed()
    return [_mark_changed(build, run.watch.files, changed) for build in builds] if changed else builds


def _mark_changed(build: Build, watched: Collection[Watched], changed: Mapping[str, str]) -> Build:
    def get_path(image: Image) -> str:
        return image.location.path if image.location else ""

    files = {
        file.name: changed[file.path]
        for file in watched
        if file.build_path == build.path and file.path in changed
    }
    # A repeated container is read from its first copy, and a package's member from a temporary file.
    others = changed.keys() - {file.path for file in watched}
    files |= {image.file: changed[get_path(image)] for image in build.images if get_path(image) in others}
    known = {problem.file for problem in build.problems if problem.code == Unreadable.code}
    problems = [
        Problem(Unreadable.code, file, message) for file, message in files.items() if file not in known
    ]
    packages = tuple(f"{file}!" for file in files)
    containers = tuple(
        replace(
            container,
            images=tuple(
                replace(image, size=None, sha256=None, content="") if get_path(image) in changed else image
                for image in container.images
            ),
        )
        for container in build.containers
        if not (container.file in files or container.file.startswith(packages))
    )
    problems += build.problems
    return _sort_notes(
        replace(
            build, containers=containers, problems=tuple(problems), host_files=build.host_files - files.keys()
        )
    )


def _require_code(build: Build) -> Build:
    """Or an empty baseline would read as a build that lost all its kernels."""
    if (
        not build.root_file
        or build.containers
        or any(each.file == build.root_file for each in build.problems)
    ):
        return build
    message = "is neither a snapshot nor a file in which device code was found"
    if reasons := [suspect.reason for suspect in build.suspects if suspect.file == build.root_file]:
        message = reasons[0]
    elif (stamp := get_stamp(build.path)) and not stamp.st_size:
        message = "is empty; did the command that writes it fail?"
    return replace(build, problems=(*build.problems, Problem("no-device-code", build.root_file, message)))


def require_apart(left: str, right: str) -> None:
    """A build compared with itself would pass, and prove nothing."""
    for path in (left, right):
        _require_readable(path)
    if os.path.samefile(left, right):
        raise EquivError(f"{left} and {right} are the same file or folder")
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


def _sort_notes(build: Build) -> Build:
    problems = sorted(
        set(build.problems), key=lambda problem: (problem.file, problem.offset or 0, problem.message)
    )
    return replace(build, problems=tuple(problems), skipped=tuple(sorted(build.skipped)))
