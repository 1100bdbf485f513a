"""From a folder or a file to a build of containers. No image is read yet."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from equiv import log
from equiv.errors import Overdrawn
from equiv.model import SEARCH_VERSION, Build, Container, Image, Problem, Selection, Skip, SkipReason, Suspect
from equiv.scan.file_contents import FileContents
from equiv.scan.kpack_references import iter_missing
from equiv.scan.open_containers import Unwrapper
from equiv.scan.prefilter import prefilter
from equiv.scan.read_file import Reader, Source
from equiv.scan.run_context import Run
from equiv.sources import oci, tree
from equiv.sources.selection import Selector
from equiv.sources.suspects import has_device_name


def find_containers(
    run: Run, paths: Sequence[str], selections: tuple[Selection, ...], search_version: int = SEARCH_VERSION
) -> list[Build]:
    """All the builds at once, so that they share the workers and what repeats between them."""
    with log.timed("listing files"):
        sources = [_list_files(path, selections) for path in paths]
    files = [(source, name, path) for source in sources for name, path in source.listing.files]
    wanted = prefilter(run, [path for _, _, path in files])
    tasks = [
        file for file, is_wanted in zip(files, wanted, strict=True) if is_wanted or has_device_name(file[1])
    ]
    log.debug("%d of %d files may hold device code", len(tasks), len(files))
    # Version 1 of the search took the layers of a container image for ordinary files.
    images = [_search_images(run, source) for source in sources if search_version > 1]
    for source, (_, parts) in zip(sources, images, strict=False):
        tasks = [task for task in tasks if task[0] is not source or task[1] not in parts]
    read = _search_files(run, tasks, search_version)
    owners = [source for source, _, _ in tasks] + sources[: len(images)]
    read += [contents for contents, _ in images]
    if search_version < SEARCH_VERSION:
        for old, new in zip(read, _search_files(run, tasks, SEARCH_VERSION), strict=True):
            old.skipped += _iter_newly_seen(old, new)
    return [
        _assemble(
            source,
            [found for owner, found in zip(owners, read, strict=True) if owner is source],
            selections,
            search_version,
        )
        for source in sources
    ]


def _search_images(run: Run, source: Source) -> tuple[FileContents, set[str]]:
    """What the container images in a folder hold, and the names of the files that make them up."""
    paths = {name: path for name, path in source.listing.files if oci.is_part(name)}
    reader = Reader(run, source, Unwrapper(), SEARCH_VERSION)
    parts = reader.read_images(paths if source.root else {})
    return reader.finish(), parts


def _search_files(
    run: Run, files: Sequence[tuple[Source, str, str]], search_version: int
) -> list[FileContents]:
    unwrapper = Unwrapper()

    def search_file(file: tuple[Source, str, str]) -> FileContents:
        source, name, path = file
        reader = Reader(run, source, unwrapper, search_version)
        try:
            reader.read_file(name, path, depth=0)
        except Overdrawn as error:
            # Reading what was found so far would take as long as the limit is there to prevent.
            return FileContents(problems=[Problem(error.code, name, error.message)])
        return reader.finish()

    return run.map_in_threads("finding device code", search_file, files)


def _iter_newly_seen(old: FileContents, new: FileContents) -> Iterator[Skip]:
    """The files in which today's search finds more than the one that a snapshot was taken with."""

    def count(contents: FileContents) -> Counter[str]:
        notes: list[Container | Problem | Suspect] = [
            *contents.containers,
            *contents.problems,
            *contents.suspects,
        ]
        return Counter(note.file for note in notes)

    return (Skip(file, SkipReason.NOT_IN_SNAPSHOT) for file in count(new) - count(old))


def _list_files(path: str, selections: Sequence[Selection]) -> Source:
    real_path = os.path.realpath(path)
    if os.path.isdir(real_path):
        selector = Selector(selections)
        return Source(path, real_path, "", selector, tree.walk(real_path, selector))
    name = os.path.basename(path)
    return Source(
        path, "", name, Selector(selections, name), tree.Listing([(name, real_path)], [], [], [], [])
    )


def _assemble(
    source: Source, read: Sequence[FileContents], selections: tuple[Selection, ...], search_version: int
) -> Build:
    found = sorted(
        (found for contents in read for found in contents.containers), key=lambda found: found.file
    )
    problems = [*source.listing.problems, *(problem for contents in read for problem in contents.problems)]
    links = sorted({*source.listing.links, *(link for contents in read for link in contents.links)})
    suspects = sorted([*source.listing.suspects, *(each for contents in read for each in contents.suspects)])
    problems += iter_missing(found, links, search_version)
    skipped = [*source.listing.skipped, *(skip for contents in read for skip in contents.skipped)]
    counts: Counter[str] = Counter()
    containers = []
    for container in found:
        # Members of one name in an archive are one file, whose containers pair like any others.
        file, index = container.file, counts[container.file]
        counts[file] += 1
        held = tuple(
            Image(
                file, index, each.kind, each.target, each.storage, each.attributes, each.location, each.seal
            )
            for each in container.images
        )
        containers.append(replace(container, index=index, images=held))
    searched = {name for contents in read for name in contents.searched}
    searched.update(name for name, _ in source.listing.files)
    return Build(
        *(source.path, tuple(containers), tuple(problems), tuple(skipped), selections, source.root_file),
        host_files=frozenset(searched - {*counts, *(problem.file for problem in problems)}),
        links=tuple(links) if search_version > 1 else (),
        suspects=tuple(suspects) if search_version > 1 else (),
        search_version=search_version,
    )
