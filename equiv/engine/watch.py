"""Notices a file that changes between the finding of its images and the reading of them."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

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
        self._files: set[Watched] = set()

    def add(self, build_path: str, name: str, path: str) -> None:
        """Call it before the file is searched."""
        self._files.add(Watched(build_path, name, path))
        if path not in self.stamps:
            self.stamps[path] = get_stamp(path)
        # Within the tick in which it was written, a second write would leave the same stamp.
        if (stamp := self.stamps[path]) and 0 <= (
            age := time.time_ns() - stamp.st_ctime_ns
        ) < _TICK_NANOSECONDS:
            time.sleep((_TICK_NANOSECONDS - age) / 1e9)

    def iter_changed(self) -> Iterator[Watched]:
        return (file for file in self._files if get_stamp(file.path) != self.stamps[file.path])
