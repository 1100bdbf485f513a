"""Which entries speak of a kernel on a target. `review`, `check` and `kernels` all ask here."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache

from equiv.gpus.targets import parse_target
from equiv.kernel_names import KernelGlobs
from equiv.model import BlockSizes, Kind
from equiv.results.gates import Notice
from equiv.results.policy import Entry, Fault, Limit


def parse_accept(text: str) -> Entry:
    """`KERNEL` or `KERNEL@TARGET`. An `@` before anything else is part of the glob."""
    name, _, target = text.rpartition("@")
    name, target = (name, target) if name and parse_target(target) else (text, "")
    return Entry(name, target, accepts_all=True, origin=f"--accept {shlex.quote(text)}")


class Entries:
    """It remembers which entries excused something, to warn of the others."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries = {entry: parse_target(entry.target) for entry in entries}
        self._globs = KernelGlobs(entry.name for entry in self._entries)
        self.prepare = self._globs.prepare
        self._by_name: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in self._entries:
            self._by_name[entry.name].append(entry)
        self._ranks = {entry: rank for rank, entry in enumerate(self._entries)}
        self.sizing = [entry for entry in self._entries if entry.block_size]
        self.has_ceilings = any(entry.ceilings for entry in self._entries)
        self.used: set[Entry] = set()

    def is_on(self, entry: Entry, kind: str, target: str) -> bool:
        wanted = self._entries[entry]
        return not wanted or wanted.is_met_by_image(kind, target)

    def find(self, names: Sequence[str], kind: str, target: str) -> list[Entry]:
        """For a kernel with these symbols. A renamed one has several."""
        if not self._entries:
            return []
        globs = (glob for name in names for glob in self._globs.find(name))
        return [entry for glob in globs for entry in self._by_name[glob] if self.is_on(entry, kind, target)]

    def use(self, entries: Iterable[Entry]) -> None:
        self.used.update(entries)

    def accept(self, names: Sequence[str], kind: str, target: str) -> list[Entry]:
        """Those that excuse it whatever its figures. Ask only about a kernel that is at fault."""
        self.use(found := [entry for entry in self.find(names, kind, target) if entry.accepts_all])
        return found

    def get_block_size(self, symbol: str, kind: str, target: str) -> int | None:
        """The last entry wins."""
        found = (
            [entry for entry in self.find([symbol], kind, target) if entry.block_size] if self.sizing else []
        )
        return max(found, key=self._ranks.__getitem__).block_size if found else None

    def with_default(self, block_size: int) -> BlockSizes:
        if not self.sizing:
            return lambda symbol, kind, target: block_size
        return lambda symbol, kind, target: self.get_block_size(symbol, kind, target) or block_size

    def warn(self, symbols: Collection[str], left_out: Iterable[Entry] = ()) -> Iterator[Notice]:
        """`symbols` are all kernels of the build."""
        if self.sizing:
            self._globs.select(symbols)
        idle = self._globs.idle
        for entry in self._entries:
            if entry in self.used or entry in left_out:
                continue
            if not entry.block_size:
                # A policy file also serves other commands and other builds.
                end = ", so it can be removed" if entry.is_flag else " in this run"
                yield Notice("idle-accept", f"{entry.origin} excuses nothing{end}")
            elif entry.name in idle:
                yield Notice("idle-accept", f"{entry.origin} matches no kernel")


def make_fault(symbol: str, kind: str, target: str, ceilings: tuple[Limit, ...] = ()) -> Fault:
    return Fault(symbol, _spell_target(kind, target), ceilings)


@lru_cache(maxsize=256)
def _spell_target(kind: str, target: str) -> str:
    """As an entry must spell it. Empty if no entry can."""
    wanted = parse_target(target)
    if not (wanted and wanted.is_met_by(target)):
        return ""
    return str(wanted._replace(needs_ptx=True)) if kind == Kind.PTX else target


def list_reasons(entries: Iterable[Entry]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(entry.reason for entry in entries if entry.reason))
