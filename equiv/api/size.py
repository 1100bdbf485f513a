"""`equiv size`: where do the bytes of one or two builds go?"""

import os
from typing import TYPE_CHECKING, Unpack

from equiv.api.options import Options, Path, start_run

if TYPE_CHECKING:
    from equiv.model import Build, Contents
    from equiv.results.changes import Move
    from equiv.results.size import SizeReport


def measure(path: Path, other: Path | None = None, **options: Unpack[Options]) -> "SizeReport":
    from equiv.api.sides import load, without_collecting
    from equiv.audit.size import report
    from equiv.walk.contents import Depth
    from equiv.walk.download_size import estimate_download
    from equiv.walk.equal_images import Ahead, Needs

    with start_run(**options) as run:
        builds, contents = load(
            run,
            [path] if other is None else [path, other],
            needs=Needs(Depth.DIGESTS, Ahead.ALL, only_follows=True, spares_fallbacks=True),
        )
        tables = contents.get_tables(image for build in builds for image in build.images)
        downloads = [estimate_download(run, build) for build in builds]
        builds = run.watch.mark_changed(builds)
        with without_collecting():
            partners, moves = _follow(builds[0], builds[1], contents) if len(builds) > 1 else ({}, [])
            found = report(builds, tables, partners, moves, downloads)
    return found._replace(
        builds=tuple(it._replace(package_size=_weigh_package(it.build)) for it in found.builds)
    )


def _weigh_package(build: "Build") -> int | None:
    """A static library has members too, but nobody downloads it as it is."""
    has_members = any(container.file != build.root_file for container in build.containers)
    is_package = build.root_file and has_members and not build.root_file.endswith((".a", ".lib"))
    return os.path.getsize(build.path) if is_package and not build.is_snapshot else None


def _follow(old: "Build", new: "Build", contents: "Contents") -> "tuple[dict[str, str], list[Move]]":
    """Which file became which, and which kernel."""
    from equiv.changes.kernels import find_moves
    from equiv.images.restated_attributes import is_always_restated
    from equiv.match import match
    from equiv.match.files import pair_files
    from equiv.match.keys import Keys

    couples = pair_files(old, new, Keys(contents))
    partners = {right.name: left.name for left, right, _ in couples if left and right}
    matched = match(old, new, contents, False, is_always_restated, is_proof=False)
    return partners, find_moves(matched.left, matched.right, matched.files, contents)
