"""Reads one file of a build for containers, down through its archives and packages."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from equiv import images
from equiv.binary import ar
from equiv.binary.allowance import COST_OF_A_RECORD, Allowance
from equiv.binary.span import Span, open_span
from equiv.containers import bare
from equiv.containers.format import Child
from equiv.containers.search import Find, Search, require_more_than_magic, search
from equiv.engine.run import Run
from equiv.engine.triage import HEAD_SIZE, has_members, needs_search
from equiv.engine.unwrap import Unwrapped, Unwrapper, check_depth
from equiv.errors import ContentError, LimitExceeded, Overdrawn
from equiv.model import Problem, Skip, SkipReason
from equiv.sources import packages, tree
from equiv.sources.selection import Selector

_SMALL_MEMBER = 1 << 20
_LONGEST_BANNER = 1 << 16
_COPIES_OF_A_NAME = 16


class Found(NamedTuple):
    file: str
    offset: int
    section: str
    symbol: str
    registered: bool
    content: Unwrapped


@dataclass
class Harvest:
    """What one file of the tree holds, its members included."""

    found: list[Found] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)


class Source(NamedTuple):
    path: str
    root: str
    """The real path of the folder; empty when the build is one file."""
    root_file: str
    selector: Selector
    listing: tree.Listing


class Reader:
    def __init__(self, run: Run, source: Source, unwrapper: Unwrapper, search_version: int) -> None:
        self.harvest = Harvest()
        self._run = run
        self._source = source
        self._unwrapper = unwrapper
        self._allowance = Allowance(run.size_limit, search_version)
        self._real_files: set[str] = set()
        self._probes: set[Skip] = set()
        self._packed: dict[str, Sequence[Found]] = {}
        """What each member of a package came to, for the links and thin archives that name it."""
        self._packed_thin_archives: list[tuple[str, list[str]]] = []

    def finish(self) -> Harvest:
        # Paths in a package must not lead to this machine's files.
        for name, paths in self._packed_thin_archives:
            package, _, inner = name.rpartition("!")
            folder = posixpath.dirname(inner)
            if all(
                f"{package}!{posixpath.normpath(posixpath.join(folder, path))}" in self._packed
                for path in paths
            ):
                self.harvest.skipped.append(Skip(name, SkipReason.THIN_ARCHIVE))
            else:
                message = "is a thin archive, and its members are not among what was read of its package"
                self.harvest.problems.append(Problem("missing", name, message))
        return self.harvest

    def read_file(self, name: str, path: str, depth: int, is_spooled: bool = False) -> None:
        if not is_spooled:
            self._run.watch.add(self._source.path, name, path)
        with self._reporting(name), open_span(path, self._allowance) as span:
            if path in self._real_files:
                # A thin archive can name one file, or itself, any number of times.
                self._allowance.spend(span.size)
            elif not is_spooled:
                self._real_files.add(path)
                self._allowance.grant(span.size)
            if not is_spooled and span.peek(0, len(ar.THIN_MAGIC)) == ar.THIN_MAGIC:
                self._read_thin_archive(name, span, depth)
            else:
                self._read(name, span, depth)

    @contextmanager
    def _reporting(self, name: str, offset: int | None = None) -> Iterator[None]:
        try:
            yield
        except Overdrawn:
            raise
        except MemoryError:
            message = "there is not enough memory to read it"
            self.harvest.problems.append(Problem(LimitExceeded.code, name, message, offset))
        except ContentError as error:
            offset = offset if error.offset is None else error.offset
            self.harvest.problems.append(Problem(error.code, name, error.message, offset))

    def _count(self, member_name: str) -> None:
        self._allowance.spend(COST_OF_A_RECORD + _COPIES_OF_A_NAME * len(member_name))

    def _is_selected(self, name: str, may_have_members: bool) -> bool:
        if reason := self._source.selector.get_reason(name, may_have_members):
            self.harvest.skipped.append(Skip(name, reason))
        return not reason

    def _read(self, name: str, span: Span, depth: int) -> None:
        self._run.check_cancelled()
        head = span.peek(0, HEAD_SIZE)
        if not self._is_selected(name, has_members(head)):
            return
        check_depth(depth)
        if head.startswith(ar.THIN_MAGIC):
            self._packed_thin_archives.append((name, [member.name for member in ar.iter_members(span)]))
        elif head.startswith(ar.MAGIC):
            for member in ar.iter_members(span):
                self._count(f"{name}!{member.name}")
                with self._reporting(member_name := f"{name}!{member.name}"):
                    self._read(member_name, member.span, depth + 1)
        elif reader := packages.find_reader(head):
            for packed in reader(span):
                self._read_packed(name, packed, depth + 1)
        else:
            self.harvest.searched.append(name)
            if span.size > _SMALL_MEMBER or needs_search(span.read_all()):
                self._search(name, span, depth)

    def _read_packed(self, package: str, member: packages.PackageMember, depth: int) -> None:
        name = f"{package}!{member.name or _name_content(package)}"
        self._count(name)
        if not self._is_selected(name, may_have_members=True):
            return
        if folder := tree.find_probe_folder(member.name):
            if (probe := Skip(f"{package}!{folder}", SkipReason.PROBE)) not in self._probes:
                self._probes.add(probe)
                self.harvest.skipped.append(probe)
            return
        count = len(self.harvest.found)
        with self._reporting(name):
            if member.original:
                self._repeat(name, f"{package}!{member.original}")
            elif member.chunks is None:
                self.harvest.skipped.append(Skip(name, SkipReason.SYMLINK))
                return
            else:
                self._spool(name, self._watch(member.chunks), depth)
        self._packed[name] = self.harvest.found[count:]

    def _repeat(self, name: str, original: str) -> None:
        """In a folder, a hard link is a file like any other."""
        if original not in self._packed:
            message = f"is a hard link to {original}, which was not read"
            self.harvest.problems.append(Problem("missing", name, message))
            return
        self.harvest.searched.append(name)
        for found in self._packed[original]:
            self._allowance.spend(COST_OF_A_RECORD * len(found.content.payloads))
            if self._is_selected(file := name + found.file.removeprefix(original), may_have_members=False):
                self.harvest.found.append(found._replace(file=file))

    def _spool(self, name: str, chunks: Iterator[bytes], depth: int) -> None:
        start = bytearray()
        while len(start) <= _SMALL_MEMBER and (chunk := next(chunks, None)) is not None:
            start += chunk
        if len(start) <= _SMALL_MEMBER and not needs_search(bytes(start)):
            self.harvest.searched.append(name)
            return
        path = self._run.spool.write(chain([bytes(start)], chunks))
        count = len(self.harvest.found)
        self.read_file(name, path, depth, is_spooled=True)
        if len(self.harvest.found) == count:
            self._run.spool.discard(path)

    def _watch(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._run.check_cancelled()
            yield chunk

    def _read_thin_archive(self, name: str, span: Span, depth: int) -> None:
        check_depth(depth)
        source, folder = self._source, os.path.dirname(span.location.path)
        is_skipped = True
        for member in ar.iter_members(span):
            if "\0" in member.name:
                raise ContentError("expected a path as a member's name, found a NUL", member.header_offset)
            path = os.path.realpath(os.path.join(folder, member.name))
            member_name = f"{name}!{os.path.basename(member.name)}"
            self._count(member_name)
            if not self._is_selected(member_name, may_have_members=True):
                continue
            if not os.path.isfile(path):
                self.harvest.problems.append(
                    Problem("missing", member_name, "this member of a thin archive is gone")
                )
            elif not (source.root and tree.is_walked(path, source.root, source.selector)):
                self.read_file(member_name, path, depth + 1)
                is_skipped = False
        if is_skipped:
            self.harvest.skipped.append(Skip(name, SkipReason.THIN_ARCHIVE))

    def _search(self, name: str, span: Span, depth: int, parent: Found | None = None) -> None:
        """`parent` is the container that these host bytes were found in."""
        require_more_than_magic(span)
        finds, error = _find_whole_image(span) or search(span)
        for find in finds:
            self._run.check_cancelled()
            self._allowance.spend(COST_OF_A_RECORD)
            offset = parent.offset if parent else find.stored.start
            with self._reporting(name, offset):
                content = self._unwrapper.unwrap(find, depth)
                symbol = content.symbol or find.symbol or (parent.symbol if parent else "")
                found = Found(
                    name, offset, find.section, symbol, find.registered, content._replace(children=())
                )
                if content.payloads:
                    self.harvest.found.append(found)
                for child in content.children:
                    self._search_child(child, found._replace(symbol=child.symbol), depth + 1)
        if error:
            raise error

    def _search_child(self, child: Child, parent: Found, depth: int) -> None:
        check_depth(depth)
        size = child.content.size if isinstance(child.content, Span) else len(child.content)
        self._allowance.spend(COST_OF_A_RECORD + size)
        if isinstance(child.content, Span):
            self._search(parent.file, child.content, depth, parent)
        else:
            with open_span(self._run.spool.write([child.content]), self._allowance) as span:
                self._search(parent.file, span, depth, parent)


def _find_whole_image(span: Span) -> Search | None:
    kind = images.recognise(span.peek(0, _LONGEST_BANNER))
    if kind is None or bare.is_host_bitcode(span):
        return None
    return Search([Find(span, lambda: bare.wrap(span, kind.name), True, registered=False)], None)


def _name_content(compressed_file: str) -> str:
    name = compressed_file.replace("!", "/").rpartition("/")[2]
    return name.rpartition(".")[0] or name
