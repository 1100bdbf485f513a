"""Holds a comparison of two builds to the same answer when snapshots stand in for them."""

import equiv
from equiv import api


def compare_every_way(left, right, scratch, **options):
    """Returns the comparison of the builds themselves."""
    stored = [scratch / "left.json", scratch / "right.json"]
    for build, file in zip((left, right), stored, strict=True):
        file.unlink(missing_ok=True)
        api.take_snapshot(build, file)
    live = equiv.compare(left, right, **options)
    for sides in ((stored[0], right), (left, stored[1]), stored):
        assert _summarise(equiv.compare(*sides, **options)) == _summarise(live)
    return live


def _summarise(result):
    return (
        (result.verdict, result.passed, result.changed_kernels, result.problems),
        [(pair.left, pair.right, pair.verdict) for pair in result.details.files],
        [warning.code for warning in result.details.storage.warnings],
    )
