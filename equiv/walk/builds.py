"""Runs the steps from paths to builds. A path that is compared with a snapshot is read as that was."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Protocol

from equiv.errors import EquivError
from equiv.images import KIND_NAMES, get_kind
from equiv.model import (
    NEWEST_SEARCH,
    Build,
    Container,
    Forms,
    Kind,
    Problem,
    Selection,
    Skip,
    SkipReason,
    Suspect,
)
from equiv.sources.selection import Selector
from equiv.walk import path_maps
from equiv.walk.changed_files import get_stamp, sort_notes
from equiv.walk.contents import Depth, ImageContents, Recipe
from equiv.walk.equal_images import Ahead, Needs, read_images
from equiv.walk.files import find_containers
from equiv.walk.run import Run

SKIPPABLE_KINDS = (*KIND_NAMES, Kind.HCF, Kind.LTO_OBJECT, Kind.METADATA, Kind.UNKNOWN)


class Stored(Protocol):
    """What a snapshot holds. A snapshot that cannot be used has None for its forms."""

    @property
    def build(self) -> Build: ...
    @property
    def forms(self) -> Forms | None: ...
    @property
    def versions(self) -> Mapping[str, int]: ...


def read_builds(
    run: Run, sides: Sequence[str | Stored], is_comparison: bool, needs: Needs, earlier: Stored | None = None
) -> tuple[list[Build], ImageContents]:
    """Reads each side, which is a path or a snapshot. `earlier` is a snapshot whose forms can be reused."""
    for kind in run.selection.skip_kinds:
        if kind not in SKIPPABLE_KINDS:
            raise EquivError(f"there is no image kind {kind!r}; the kinds are {', '.join(SKIPPABLE_KINDS)}")
    paths = [side for side in sides if isinstance(side, str)]
    stored = [side for side in sides if not isinstance(side, str)]
    usable = [each.build for each in stored if each.forms is not None]
    if is_comparison:
        path_maps.require_alike(usable)
    path_map = path_maps.join(run.given_path_map, usable, len(usable) < len(sides))
    recorded = [taken_with for build in usable for taken_with in build.selections]
    selections = tuple(dict.fromkeys(filter(None, (run.selection, *recorded))))
    search = min((build.search for build in usable), default=NEWEST_SEARCH)
    reads_most = (needs.ahead is Ahead.ALL or needs.expects_changes) and not (stored or earlier)
    found = [
        skip_kinds(replace(_require_code(build) if is_comparison else build, path_map=path_map), selections)
        for build in find_containers(run, paths, selections, search, reads_most)
    ]
    known = [each for each in (*stored, earlier) if each and each.forms is not None]
    if stored:
        needs = needs._replace(depth=Depth.PARTS, sha256=True)
    versions = {
        kind: number
        for each in stored
        for kind, number in each.versions.items()
        if number in get_kind(kind).forms
    }
    containers = (each for build in found for each in build.containers if needs.spares_fallbacks)
    spared = frozenset(
        it.location for each in containers for it in each.list_fallbacks() if it.kind == Kind.PTX
    )
    recipe = Recipe(run.size_limit, versions, path_map, needs.only_follows)
    contents = ImageContents(run, needs.depth, recipe, (each.forms or {} for each in known), spared)
    live = iter(read_images(run, found, [each.build for each in known], needs, contents))
    builds = [
        sort_notes(
            next(live)
            if isinstance(side, str)
            else skip_kinds(skip_paths(side.build, selections), selections)
        )
        for side in sides
    ]
    return run.watch.mark_changed(builds), contents


def _require_code(build: Build) -> Build:
    """Makes one file without device code a problem, so that an empty baseline is not taken for a build."""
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


def skip_paths(build: Build, selections: tuple[Selection, ...]) -> Build:
    """Applies `--include` and `--exclude` to a snapshot, as the walk does to a live build."""
    selector = Selector(selections, build.root_file)
    build = _fill_links(build, selector)
    files = {container.file: False for container in build.containers}
    files |= {problem.file: True for problem in build.problems if problem.file not in (".", build.root_file)}
    reasons = {file: selector.get_reason(file, may_have_members) for file, may_have_members in files.items()}
    return replace(
        build,
        links=tuple(
            link for link in build.links if not selector.get_reason(link.file, may_have_members=True)
        ),
        host_files=frozenset(file for file in build.host_files if not selector.get_reason(file)),
        suspects=tuple(suspect for suspect in build.suspects if not selector.get_reason(suspect.file)),
        containers=tuple(container for container in build.containers if not reasons[container.file]),
        problems=tuple(problem for problem in build.problems if not reasons.get(problem.file)),
        skipped=tuple(Skip(file, reason) for file, reason in reasons.items() if reason),
        selections=selections,
    )


def _fill_links(build: Build, selector: Selector) -> Build:
    """Makes a snapshot's symlink a file if its target is left out, as the walk does in a live build."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for file, target in build.links:
        is_wanted = not (build.root_file or "!" in file or selector.get_reason(file, may_have_members=True))
        if is_wanted and target and selector.get_reason(target):
            names[target].append(file)
    if not names:
        return build

    def rename(file: str) -> list[str]:
        target = file if file in names else file.partition("!")[0]
        return [name + file.removeprefix(target) for name in names.get(target, ())]

    containers = [
        replace(container, file=name, images=tuple(replace(image, file=name) for image in container.images))
        for container in build.containers
        for name in rename(container.file)
    ]
    problems = [replace(problem, file=name) for problem in build.problems for name in rename(problem.file)]
    suspects = [suspect._replace(file=name) for suspect in build.suspects for name in rename(suspect.file)]
    copies: list[Container | Problem | Suspect] = [*containers, *problems, *suspects]
    filled = {copy.file.partition("!")[0] for copy in copies}
    return replace(
        build,
        containers=tuple(sorted((*build.containers, *containers), key=attrgetter("file"))),
        problems=(*build.problems, *problems),
        suspects=(*build.suspects, *suspects),
        links=tuple(link for link in build.links if link.file not in filled),
    )


def iter_idle_globs(left: Build, right: Build) -> Iterator[str]:
    """Yields the globs of `--include` that match no file with device code."""
    for glob in dict.fromkeys(glob for selection in left.selections for glob in selection.include):
        for build in (left, right):
            selector = Selector([Selection(include=(glob,))], build.root_file)
            if any(not selector.get_reason(container.file) for container in build.containers):
                break
        else:
            yield glob


def skip_kinds(build: Build, selections: tuple[Selection, ...]) -> Build:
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
