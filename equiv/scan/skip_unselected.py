"""Leaves out of a `Build` what the options do not select, where no walk has done so."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

from equiv.model import Build, Container, Problem, Selection, Skip, SkipReason, Suspect
from equiv.sources.selection import Selector


def skip_paths(build: Build, selections: tuple[Selection, ...]) -> Build:
    """For a snapshot, which has had no walk to leave paths out."""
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
    """A walk reads a symlink as a file if the file that it leads to is left out."""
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
    """Those of `--include` that match no file with device code."""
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
