"""The oldest driver or runtime that loads something."""

from typing import NamedTuple


class Floor(NamedTuple):
    """What is known about the versions of a driver or a runtime that load one stored form."""

    runtime: str
    form: str
    fails: str = ""
    """The newest version that is known to fail; empty if none is."""
    loads: str = ""
    """The oldest version that is known to load; empty if none is."""
    source: str = ""
    cure: str = ""
    """What lowers the floor, as an instruction."""
