"""`equiv snapshot`: a build as a file of digests."""

import os
from typing import NamedTuple, Unpack

from equiv.api.options import Options, Path, PathPairs, start_run
from equiv.binary.codecs import DEFAULT_SIZE_LIMIT
from equiv.errors import EquivError
from equiv.model import Build


class Taken(NamedTuple):
    build: Build
    content: bytes
    is_written: bool


def take_snapshot(
    path: Path, file: Path | None, path_map: PathPairs = (), **options: Unpack[Options]
) -> Taken:
    """With no `file`, the caller writes the content."""
    from equiv import snapshot
    from equiv.api.sides import load
    from equiv.output import iter_inputs, require_not_inputs, write_atomically
    from equiv.scan.builds import Needs
    from equiv.scan.foresight import foresee_all
    from equiv.snapshot import files

    path, file = os.fsdecode(path), None if file is None else os.fsdecode(file)
    if file is not None:
        require_not_inputs([file], [path])
    with start_run(path_map, **options) as run:
        (build,), get_forms = load(run, [path], needs=Needs(foresee_all, sha256=True))
        if not (build.images or build.problems):
            raise EquivError(f"no device code was found in {path}, so {file or 'a snapshot'} was not written")
        if file and os.path.isfile(file):
            require_not_inputs([file], iter_inputs(build))
        forms = get_forms(build.images)
        (build,) = run.watch.mark_changed([build])
    content = snapshot.write(build, forms)
    if file is None or (build.problems and files.may_be_sound(file, run.size_limit)):
        return Taken(build, content, is_written=False)
    write_atomically(file, files.compress_as_named(file, content))
    return Taken(build, content, is_written=True)


def is_snapshot(path: Path) -> bool:
    from equiv.snapshot import files

    return files.is_snapshot(os.fsdecode(path), DEFAULT_SIZE_LIMIT)
