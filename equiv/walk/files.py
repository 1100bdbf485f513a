"""Finds the containers in a folder or a file. No image is read yet."""

import io
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from operator import attrgetter, not_

from equiv import log
from equiv.containers import fatbin
from equiv.containers.kpack_references import iter_missing
from equiv.errors import Overdrawn
from equiv.model import NEWEST_SEARCH, Build, Image, Problem, SearchVersion, Selection, Skip, SkipReason
from equiv.sources import oci_names, triton
from equiv.sources.selection import Selector
from equiv.sources.suspects import has_device_name
from equiv.sources.tree import walk
from equiv.walk.members import Reader, Source
from equiv.walk.prefilter import prefilter
from equiv.walk.run import MOST_THREADS, Run
from equiv.walk.search import FileContents, Unwrapper

_LIGHT_SIZE = 1 << 16
_SIZE_FOR_A_WORKER = 32 << 20
_WORKER_MODULES = ("equiv.images.forms", "equiv.walk.equal_images")


def find_containers(
    run: Run,
    paths: Sequence[str],
    selections: tuple[Selection, ...],
    search: SearchVersion,
    reads_most: bool = False,
) -> list[Build]:
    """Searches all builds at once, so that they share the workers and the containers that repeat.

    `reads_most` says that most images will be taken apart. Then even two workers are faster than threads.
    """
    with log.timed("listing files"):
        sources = [_list_files(path, selections) for path in paths]
    files = [(source, name, path) for source in sources for name, path in source.files]
    wanted = prefilter(run, [path for _, _, path in files])
    tasks = [
        file for file, is_wanted in zip(files, wanted, strict=True) if is_wanted or has_device_name(file[1])
    ]
    log.debug("%d of %d files may hold device code", len(tasks), len(files))
    stamps = (run.watch.stamps.get(path) for _, _, path in tasks)
    workers = sum(stamp.st_size for stamp in stamps if stamp) // _SIZE_FOR_A_WORKER
    if min(run.jobs, workers) <= (1 if reads_most else MOST_THREADS):
        workers = 0
    # A worker that starts takes a core, and the search needs one too.
    run.start_workers(min(workers, run.jobs - 1), *_WORKER_MODULES)
    in_oci_images = []
    for source in sources:
        oci_paths = {name: path for name, path in source.files if oci_names.is_part(name)}
        if source.root and oci_paths and search.opens_oci_images:
            reader = Reader(run, source, Unwrapper(search), search)
            parts = reader.read_oci_images(oci_paths)
            in_oci_images.append((source, reader.finish()))
            tasks = [task for task in tasks if task[0] is not source or task[1] not in parts]
    in_files = _search_files(run, tasks, search)
    run.start_workers(workers, *_WORKER_MODULES)
    if search != NEWEST_SEARCH:
        for old, new in zip(in_files, _search_files(run, tasks, NEWEST_SEARCH), strict=True):
            old.skipped += _iter_newly_seen(old, new)
    for source, contents in (*zip((task[0] for task in tasks), in_files, strict=True), *in_oci_images):
        source.contents.add(contents)
    return [_assemble(source, selections, search) for source in sources]


def _search_files(
    run: Run, files: Sequence[tuple[Source, str, str]], search: SearchVersion
) -> list[FileContents]:
    unwrapper = Unwrapper(search)

    def search_file(file: tuple[Source, str, str]) -> FileContents:
        source, name, path = file
        reader = Reader(run, source, unwrapper, search)
        try:
            reader.read_file(name, path, depth=0)
        except Overdrawn as error:
            # Reading what was found so far would take as long as the limit is there to prevent.
            return FileContents(problems=[Problem(error.code, name, error.message)])
        return reader.finish()

    is_light = [_is_light(path) for _, _, path in files]
    light = iter(run.map_here("finding device code", search_file, list(compress(files, is_light))))
    rest = iter(
        run.map_in_threads("finding device code", search_file, list(compress(files, map(not_, is_light))))
    )
    return [next(light if each else rest) for each in is_light]


def _is_light(path: str) -> bool:
    """Whether a file is too little work for a thread.

    Threads would double its time by contending for the GIL.
    """
    with suppress(OSError), io.FileIO(path) as file:
        return file.read(len(fatbin.MAGIC)) == fatbin.MAGIC or os.fstat(file.fileno()).st_size < _LIGHT_SIZE
    return True


def _iter_newly_seen(old: FileContents, new: FileContents) -> Iterator[Skip]:
    """The files in which today's search finds more than the one that a snapshot was taken with."""

    def count(contents: FileContents) -> Counter[str]:
        files = [each.file for each in contents.containers] + [each.file for each in contents.problems]
        return Counter(files + [each.file for each in contents.suspects])

    return (Skip(file, SkipReason.NOT_IN_SNAPSHOT) for file in count(new) - count(old))


def _list_files(path: str, selections: Sequence[Selection]) -> Source:
    real_path = os.path.realpath(path)
    if not os.path.isdir(real_path):
        name = os.path.basename(path)
        return Source(path, "", name, Selector(selections, name), [(name, real_path)], FileContents())
    selector = Selector(selections)
    tree = walk(real_path, selector)
    contents = FileContents([], tree.problems, tree.skipped, [], tree.links, tree.suspects)
    return Source(path, real_path, "", selector, tree.files, contents)


def _read_launch(source: Source, name: str, in_packages: Mapping[str, int | None]) -> int | None:
    """The dynamic shared memory in Triton's `.json` beside an image. That file counts even if excluded."""
    path = os.path.join(source.root or os.path.dirname(source.path), name)
    if name in in_packages or not os.path.isfile(path):
        return in_packages.get(name)
    with suppress(OSError), open(path, "rb") as file:
        return triton.read_dynamic_shared(file.read(triton.LARGEST + 1))
    return None


def _assemble(source: Source, selections: tuple[Selection, ...], search: SearchVersion) -> Build:
    contents = source.contents
    found = sorted(contents.containers, key=attrgetter("file"))
    links = sorted(set(contents.links))
    problems = (*contents.problems, *iter_missing(found, links, search))
    counts: Counter[str] = Counter()
    containers, launches = [], dict(contents.launches)
    for container in found:
        # Members of one name in an archive are one file, whose containers pair like any others.
        file, index = container.file, counts[container.file]
        counts[file] += 1
        held = tuple(
            Image(file, index, it.kind, it.target, it.storage, it.attributes, it.location, it.seal)
            for it in container.images
        )
        shared = _read_launch(source, name, launches) if (name := triton.name_launch_file(file)) else None
        containers.append(replace(container, index=index, images=held, dynamic_shared=shared))
    searched = {*contents.searched, *(name for name, _ in source.files)}
    return Build(
        *(source.path, tuple(containers), problems, tuple(contents.skipped), selections, source.root_file),
        host_files=frozenset(searched - {*counts, *(problem.file for problem in problems)}),
        links=tuple(links) if search.records_links_and_suspects else (),
        suspects=tuple(sorted(contents.suspects)) if search.records_links_and_suspects else (),
        search_version=search.number,
    )
