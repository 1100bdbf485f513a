"""Whether a committed baseline needs writing again."""

import os

from equiv.api.options import Path
from equiv.binary.codecs import DEFAULT_SIZE_LIMIT
from equiv.model import Form


def has_launch_figures(baseline: Path) -> bool:
    """A snapshot of format 1 has none, and so cannot tell a review of occupancy."""
    from equiv.snapshot import files

    _, forms = files.read(os.fsdecode(baseline), DEFAULT_SIZE_LIMIT)
    return all(form.has_launch_figures for form in (forms or {}).values() if isinstance(form, Form))


def has_same_scope(baseline: Path, candidate: Path) -> bool:
    """Both were taken with the same options, and the older lacks nothing that this release finds."""
    from equiv.snapshot import files

    old, new = (files.read(os.fsdecode(path), DEFAULT_SIZE_LIMIT)[0] for path in (baseline, candidate))
    return (old.selections, old.path_map, len(old.images)) == (new.selections, new.path_map, len(new.images))
