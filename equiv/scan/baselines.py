"""Takes snapshots."""

import os
from typing import NamedTuple

from equiv import snapshot
from equiv.errors import ContentError, EquivError
from equiv.model import Build, Selection
from equiv.output import iter_inputs, require_not_inputs, write_atomically
from equiv.scan.builds import load, mark_changed
from equiv.scan.run_context import Run, Settings
from equiv.snapshot import files


class Taken(NamedTuple):
    build: Build
    content: bytes
    is_written: bool


def take(path: str, file: str | None, selection: Selection, settings: Settings) -> Taken:
    """With no `file`, the caller writes the content."""
    if file is not None:
        require_not_inputs([file], [path])
    with Run(settings) as run:
        (build,), describe = load(run, [path], selection)
        if not (build.images or build.problems):
            raise EquivError(f"no device code was found in {path}, so {file or 'a snapshot'} was not written")
        if file and os.path.isfile(file):
            require_not_inputs([file], iter_inputs(build))
        forms = describe(build.images)
        (build,) = mark_changed(run, [build])
    content = snapshot.write(build, forms)
    if file is None or (build.problems and _may_be_sound(file, settings.size_limit)):
        return Taken(build, content, is_written=False)
    write_atomically(file, files.compress_as_named(file, content))
    return Taken(build, content, is_written=True)


def _may_be_sound(file: str, size_limit: int) -> bool:
    """One that a later release wrote cannot be read, and is no less worth keeping."""
    if not (os.path.isfile(file) and files.is_snapshot(file, size_limit)):
        return False
    try:
        return not files.read(file, size_limit).build.problems
    except ContentError:
        return True
