"""`equiv size`: where do the bytes of one or two builds go?"""

from typing import TYPE_CHECKING, Unpack

from equiv.api.options import Options, Path, start_run

if TYPE_CHECKING:
    from equiv.results.size import SizeReport


def measure(path: Path, other: Path | None = None, **options: Unpack[Options]) -> "SizeReport":
    from equiv.api.sides import load
    from equiv.audit.size import report
    from equiv.match.files import pair_files
    from equiv.match.keys import Keys
    from equiv.scan.download_size import estimate_download

    with start_run(**options) as run:
        builds, get_forms = load(run, [path] if other is None else [path, other])
        forms = get_forms(image for build in builds for image in build.images)
        downloads = [estimate_download(run, build) for build in builds]
        builds = run.watch.mark_changed(builds)
        couples = pair_files(builds[0], builds[1], Keys(get_forms)) if len(builds) > 1 else []
    return report(
        builds, forms, {right.name: left.name for left, right, _ in couples if left and right}, downloads
    )
