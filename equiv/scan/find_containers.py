"""From a folder or a file to a build of containers. No image is read yet."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from equiv.errors import Overdrawn
from equiv.model import SEARCH_VERSION, Build, Container, Image, Problem, Selection, Skip, SkipReason, Suspect
from equiv.scan.kpack_references import iter_missing
from equiv.scan.open_containers import Unwrapper
from equiv.scan.prefilter import triage
from equiv.scan.read_file import FileContents, Found, Reader, Source
from equiv.scan.run_context import Run
from equiv.sources import oci, tree
from equiv.sources.selection import Selector
from equiv.sources.suspects import has_device_name


def find_containers(
    run: Run, paths: Sequence[str], selections: tuple[Selection, ...], search_version: int = SEARCH_VERSION
) -> list[Build]:
    """All the builds at once, so that they share the workers and what repeats between them."""
    sources = [_list_files(path, selections) for path in paths]
    files = [(source, name, path) for source in sources for name, path in source.listing.files]
    wanted = triage(run, [path for _, _, path in files])
    tasks = [
        file for file, is_wanted in zip(files, wanted, strict=True) if is_wanted or has_device_name(file[1])
    ]
    # Version 1 of the search took the layers of a container image for ordinary files.
    images = [_search_images(run, source) for source in sources if search_version > 1]
    for source, (_, parts) in zip(sources, images, strict=False):
        tasks = [task for task in tasks if task[0] is not source or task[1] not in parts]
    harvests = _search_files(run, tasks, search_version)
    owners = [source for source, _, _ in tasks] + sources[: len(images)]
    harvests += [harvest for harvest, _ in images]
    if search_version < SEARCH_VERSION:
        for old, new in zip(harvests, _search_files(run, tasks, SEARCH_VERSION), strict=True):
            old.skipped += _iter_newly_seen(old, new)
    return [
        _assemble(
            source,
            [found for owner, found in zip(owners, harvests, strict=True) if owner is source],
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

    def harvest(file: tuple[Source, str, str]) -> FileContents:
        source, name, path = file
        reader = Reader(run, source, unwrapper, search_version)
        try:
            reader.read_file(name, path, depth=0)
        except Overdrawn as error:
            # Reading what was found so far would take as long as the limit is there to prevent.
            return FileContents(problems=[Problem(error.code, name, error.message)])
        return reader.finish()

    return run.map_in_threads("finding device code", harvest, files)


def _iter_newly_seen(old: FileContents, new: FileContents) -> Iterator[Skip]:
    """The files in which today's search finds more than the one that a snapshot was taken with."""

    def count(harvest: FileContents) -> Counter[str]:
        notes: list[Found | Problem | Suspect] = [*harvest.found, *harvest.problems, *harvest.suspects]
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
    source: Source, harvests: Sequence[FileContents], selections: tuple[Selection, ...], search_version: int
) -> Build:
    found = sorted((found for harvest in harvests for found in harvest.found), key=lambda found: found.file)
    problems = [*source.listing.problems, *(problem for harvest in harvests for problem in harvest.problems)]
    links = sorted({*source.listing.links, *(link for harvest in harvests for link in harvest.links)})
    suspects = sorted(
        [*source.listing.suspects, *(each for harvest in harvests for each in harvest.suspects)]
    )
    problems += iter_missing(found, links, search_version)
    skipped = [*source.listing.skipped, *(skip for harvest in harvests for skip in harvest.skipped)]
    counts: Counter[str] = Counter()
    containers = []
    for file, offset, section, symbol, registered, content in found:
        # Members of one name in an archive are one file, whose containers pair like any others.
        index = counts[file]
        counts[file] += 1
        held = tuple(Image(file, index, *payload) for payload in content.payloads)
        containers.append(
            Container(
                file, index, content.format, offset, content.stored_size, held, section, symbol, registered
            )
        )
    searched = {name for harvest in harvests for name in harvest.searched}
    searched.update(name for name, _ in source.listing.files)
    return Build(
        *(source.path, tuple(containers), tuple(problems), tuple(skipped), selections, source.root_file),
        host_files=frozenset(searched - {*counts, *(problem.file for problem in problems)}),
        links=tuple(links) if search_version > 1 else (),
        suspects=tuple(suspects) if search_version > 1 else (),
        search_version=search_version,
    )
