"""From a folder or a file to a build of containers. No image is read yet."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from equiv.engine.harvest import Found, Harvest, Reader, Source
from equiv.engine.run import Run
from equiv.engine.triage import triage
from equiv.engine.unwrap import Unwrapper
from equiv.errors import Overdrawn
from equiv.model import SEARCH_VERSION, Build, Container, Image, Problem, Selection
from equiv.sources import tree
from equiv.sources.selection import Selector


def discover(
    run: Run, paths: Sequence[str], selections: tuple[Selection, ...], search_version: int = SEARCH_VERSION
) -> list[Build]:
    """All the builds at once, so that they share the workers and what repeats between them."""
    sources = [_list_files(path, selections) for path in paths]
    files = [(source, name, path) for source in sources for name, path in source.listing.files]
    wanted = triage(run, [path for _, _, path in files])
    unwrapper = Unwrapper()

    def harvest(task: tuple[Source, str, str]) -> Harvest:
        source, name, path = task
        reader = Reader(run, source, unwrapper, search_version)
        try:
            reader.read_file(name, path, depth=0)
        except Overdrawn as error:
            # Reading what was found so far would take as long as the limit is there to prevent.
            return Harvest(problems=[Problem(error.code, name, error.message)])
        return reader.finish()

    tasks = [file for file, is_wanted in zip(files, wanted, strict=True) if is_wanted]
    harvests = run.map_in_threads("finding device code", harvest, tasks)
    return [
        replace(
            _assemble(
                source,
                [found for task, found in zip(tasks, harvests, strict=True) if task[0] is source],
                selections,
            ),
            search_version=search_version,
        )
        for source in sources
    ]


def _list_files(path: str, selections: Sequence[Selection]) -> Source:
    real_path = os.path.realpath(path)
    if os.path.isdir(real_path):
        selector = Selector(selections)
        return Source(path, real_path, "", selector, tree.walk(real_path, selector))
    name = os.path.basename(path)
    return Source(path, "", name, Selector(selections, name), tree.Listing([(name, real_path)], [], []))


def _assemble(source: Source, harvests: Sequence[Harvest], selections: tuple[Selection, ...]) -> Build:
    found = sorted((found for harvest in harvests for found in harvest.found), key=lambda found: found.file)
    problems = [*source.listing.problems, *(problem for harvest in harvests for problem in harvest.problems)]
    problems += _iter_missing(found)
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
    build = Build(
        source.path, tuple(containers), tuple(problems), tuple(skipped), selections, source.root_file
    )
    return replace(build, host_files=frozenset(searched - {*counts, *(problem.file for problem in problems)}))


def _iter_missing(found: Sequence[Found]) -> Iterator[Problem]:
    present = {container.content.symbol for container in found}
    for container in found:
        if missing := [symbol for symbol in container.content.requires if symbol not in present]:
            message = f"its device code was moved to a kpack archive, and none here holds {missing[0]}"
            yield Problem("missing", container.file, message, container.offset)
