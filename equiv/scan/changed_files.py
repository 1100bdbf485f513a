"""Notices a file that changes during a run, which reads it several times."""

import os
import time
from typing import NamedTuple

CHANGED = "changed while equiv was reading it: run again once the build has finished"
_REMOVED = "was removed while equiv was reading it: run again once the build has finished"
# A kernel's clock for files advances in ticks, which take up to this long.
_TICK_NANOSECONDS = 20_000_000


class Stamp(NamedTuple):
    """A writer can restore all of these but `st_ctime_ns`."""

    st_ino: int
    st_size: int
    st_mtime_ns: int
    st_ctime_ns: int


class Watched(NamedTuple):
    build_path: str
    name: str
    path: str


def get_stamp(path: str) -> Stamp | None:
    """None for a file that is gone."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Watch:
    def __init__(self) -> None:
        self.stamps: dict[str, Stamp | None] = {}
        """By path, how each file stood when it was first read."""
        self.files: set[Watched] = set()
        self.failures: dict[str, str] = {}
        """By path, why an image could not be read a second time."""

    def add(self, build_path: str, name: str, path: str) -> None:
        """Call it before the file is searched."""
        self.files.add(Watched(build_path, name, path))
        if path not in self.stamps:
            self.stamps[path] = get_stamp(path)
        # Within the tick in which it was written, a second write would leave the same stamp.
        if (stamp := self.stamps[path]) and 0 <= (
            age := time.time_ns() - stamp.st_ctime_ns
        ) < _TICK_NANOSECONDS:
            time.sleep((_TICK_NANOSECONDS - age) / 1e9)

    def find_changed(self) -> dict[str, str]:
        """By path, the message of its problem."""
        changed = {}
        for path in {file.path for file in self.files}:
            if (stamp := get_stamp(path)) != self.stamps[path]:
                changed[path] = CHANGED if stamp else _REMOVED
        return self.failures | changed
