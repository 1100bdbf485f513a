"""Takes every image of one or two builds apart, to say where the bytes go."""

from collections.abc import Sequence

from equiv.audit.size import report
from equiv.match.files import pair_files
from equiv.match.keys import Keys
from equiv.model import Selection
from equiv.results.size import SizeReport
from equiv.scan.builds import load, mark_changed, require_apart
from equiv.scan.run_context import Run, Settings


def measure(paths: Sequence[str], selection: Selection, settings: Settings) -> SizeReport:
    if len(paths) > 1:
        require_apart(*paths)
    with Run(settings) as run:
        builds, describe = load(run, paths, selection, is_for_a_verdict=False)
        forms = describe(image for build in builds for image in build.images)
        builds = mark_changed(run, builds)
        couples = pair_files(builds[0], builds[1], Keys(describe)) if len(builds) > 1 else []
    return report(builds, forms, {right.name: left.name for left, right, _ in couples if left and right})
