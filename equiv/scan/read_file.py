"""Reads one file of a build for containers, down through its archives and packages."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from equiv import images
from equiv.binary import ar
from equiv.binary.allowance import COST_OF_A_RECORD, Allowance
from equiv.binary.span import Span, open_span
from equiv.containers import bare, bare_ptx
from equiv.containers.format import Child, Inflated
from equiv.containers.search import Find, Search, require_more_than_magic, search
from equiv.errors import ContentError, LimitExceeded, Overdrawn
from equiv.model import Codec, Format, Link, Problem, Skip, SkipReason, Storage, Suspect
from equiv.scan.embedded_streams import find_packed
from equiv.scan.oci_members import iter_with_images
from equiv.scan.open_containers import Unwrapped, Unwrapper, check_depth
from equiv.scan.prefilter import HEAD_SIZE, SMALL_SIZE, has_members, needs_search, spool_if_wanted
from equiv.scan.run_context import Run
from equiv.sources import links, oci, packages, suspects, tree
from equiv.sources.selection import Selector

_LONGEST_BANNER = 1 << 16
_COPIES_OF_A_NAME = 16
# A 32-bit ELF, and PTX with a byte order mark or with CR for its line ends.
_UNKNOWN_TO_SEARCH_1 = re.compile(rb"\x7fELF\x01|\xef\xbb\xbf|\s*//[^\n]*\Z")


class Found(NamedTuple):
    file: str
    offset: int
    section: str
    symbol: str
    registered: bool
    content: Unwrapped


@dataclass
class FileContents:
    """What one file of the tree holds, its members included."""

    found: list[Found] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)


class Source(NamedTuple):
    path: str
    root: str
    """The real path of the folder; empty when the build is one file."""
    root_file: str
    selector: Selector
    listing: tree.Listing


class Reader:
    def __init__(self, run: Run, source: Source, unwrapper: Unwrapper, search_version: int) -> None:
        self.harvest = FileContents()
        self._run = run
        self._source = source
        self._unwrapper = unwrapper
        self._allowance = Allowance(run.size_limit, search_version)
        self._is_released_search = search_version == 1
        self._real_files: set[str] = set()
        self._probes: set[Skip] = set()
        self._packed: dict[str, Sequence[Found]] = {}
        """What each member of a package came to, for the links and thin archives that name it."""
        self._packed_thin_archives: list[tuple[str, list[str]]] = []

    def finish(self) -> FileContents:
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

    def read_images(self, paths: Mapping[str, str]) -> set[str]:
        """Reads the container images among these files of the tree, and returns the names of their parts."""

        def open_part(name: str) -> AbstractContextManager[Span]:
            if (path := paths[name]) not in self._real_files:
                self._real_files.add(path)
                self._run.watch.add(self._source.path, name, path)
                with open_span(path) as span:
                    self._allowance.grant(span.size)
            return open_span(path, self._allowance)

        parts: set[str] = set()
        for image in oci.iter_images(paths, open_part):
            parts |= image.parts
            name, count = image.prefix or ".", len(self.harvest.found)
            try:
                with self._reporting(name):
                    self._read_package(name, image.iter_members(), depth=1)
            except Overdrawn as error:
                del self.harvest.found[count:]
                self.harvest.problems.append(Problem(error.code, name, error.message))
        return parts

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

    def _read(self, name: str, span: Span, depth: int, parent: Found | None = None) -> None:
        """`parent` is the stream or the package within the file `name` that these bytes are."""
        self._run.check_cancelled()
        head = span.peek(0, HEAD_SIZE)
        version = span.allowance.search_version
        # A file that is not included may have a package behind it, with members that are.
        if not self._is_selected(name, has_members(head, version) or not self._is_released_search):
            return
        check_depth(depth)
        if head.startswith(ar.THIN_MAGIC):
            self._packed_thin_archives.append((name, [member.name for member in ar.iter_members(span)]))
        elif head.startswith(ar.MAGIC):
            for member in ar.iter_members(span):
                self._count(f"{name}!{member.name}")
                with self._reporting(member_name := f"{name}!{member.name}"):
                    self._read(member_name, member.span, depth + 1)
        elif reader := packages.find_reader(head, version, needs_search):
            self._read_package(name, reader(span), depth + 1)
        elif parent:
            self._search(name, span, depth, parent)
        else:
            self._read_plain(name, span, depth)

    def _read_plain(self, name: str, span: Span, depth: int) -> None:
        harvest = self.harvest
        found, problems = len(harvest.found), len(harvest.problems)
        with self._reporting(name):
            if span.size > SMALL_SIZE or needs_search(span.read_all()):
                self._search(name, span, depth)
        if not self._is_selected(name, may_have_members=False):
            harvest.found[found:] = [each for each in harvest.found[found:] if each.file != name]
            harvest.problems[problems:] = [each for each in harvest.problems[problems:] if each.file != name]
            return
        harvest.searched.append(name)
        is_empty = (found, problems) == (len(harvest.found), len(harvest.problems))
        if is_empty and not self._is_released_search:
            suspect = suspects.find_suspect(name, span.peek(0, HEAD_SIZE), span.iter_chunks())
            harvest.suspects += filter(None, [suspect])

    def _read_package(self, name: str, members: Iterable[packages.PackageMember], depth: int) -> None:
        held_paths: dict[str, str] = {}
        if not self._is_released_search:
            members = iter_with_images(self._run, self._allowance, members, depth)
        for member in members:
            self._read_packed(name, member, depth)
            if member.link:
                held_paths[member.name] = member.link
        for member_name in held_paths:
            if not self._source.selector.get_reason(f"{name}!{member_name}", may_have_members=True):
                target = links.resolve(member_name, held_paths)
                self.harvest.links.append(Link(f"{name}!{member_name}", target and f"{name}!{target}"))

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
                self._spool(name, member.chunks, depth)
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

    def _spool(self, name: str, chunks: Iterable[bytes], depth: int) -> None:
        path = spool_if_wanted(self._run, chunks, suspects.has_device_name(name))
        if not path:
            self.harvest.searched.append(name)
            return
        count = len(self.harvest.found)
        self.read_file(name, path, depth, is_spooled=True)
        if len(self.harvest.found) == count:
            self._run.spool.discard(path)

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
        finds, error = _find_whole_image(span) or search(
            span, None if self._is_released_search else partial(find_packed, self._run)
        )
        for find in finds:
            self._run.check_cancelled()
            self._allowance.spend(COST_OF_A_RECORD)
            offset = parent.offset if parent else find.stored.start
            with self._reporting(name, offset):
                content = self._unwrapper.unwrap(find, depth)
                symbol = content.symbol or find.symbol or (parent.symbol if parent else "")
                section = find.section or (parent.section if parent and not self._is_released_search else "")
                found = Found(name, offset, section, symbol, find.registered, content._replace(children=()))
                if content.payloads:
                    self.harvest.found.append(found)
                own_symbol = "" if self._is_released_search else symbol
                for child in content.children:
                    self._search_child(child, found._replace(symbol=child.symbol or own_symbol), depth + 1)
        if error:
            raise error

    def _search_child(self, child: Child, parent: Found, depth: int) -> None:
        check_depth(depth)
        if isinstance(child.content, Inflated):
            self._read_stream(child.content, parent, depth)
        elif isinstance(child.content, Span):
            self._allowance.spend(COST_OF_A_RECORD + child.content.size)
            (self._read if child.is_package else self._search)(parent.file, child.content, depth, parent)
        else:
            self._allowance.spend(COST_OF_A_RECORD + len(child.content))
            with open_span(self._run.spool.write([child.content]), self._allowance) as span:
                self._search(parent.file, span, depth, parent)

    def _read_stream(self, stream: Inflated, parent: Found, depth: int) -> None:
        harvest = self.harvest
        found, problems = len(harvest.found), len(harvest.problems)
        with self._reporting(parent.file, parent.offset), open_span(stream.path, self._allowance) as span:
            self._read(parent.file, span, depth, parent)
        if len(harvest.found) == found:
            self._run.spool.discard(stream.path)
            if stream.damage:
                del harvest.problems[problems:]
        elif stream.damage:
            raise ContentError(f"holds device code in a stream that breaks off: {stream.damage}")
        else:
            harvest.found[found:] = _mark_compressed(harvest.found[found:], stream.codec, parent)


def _mark_compressed(held: Sequence[Found], codec: Codec, stream: Found) -> Iterator[Found]:
    """A stream around bare images is how they are stored. Containers and members have their own."""
    total = sum(each.content.stored_size for each in held) or 1
    for found in held:
        if found.file == stream.file and found.content.format == Format.BARE:
            share = stream.content.stored_size * found.content.stored_size // total
            storage = Storage(codec, share, joint=len(held) > 1)
            payloads = [payload._replace(storage=storage) for payload in found.content.payloads]
            found = found._replace(content=found.content._replace(stored_size=share, payloads=payloads))
        yield found


def _find_whole_image(span: Span) -> Search | None:
    head = span.peek(0, _LONGEST_BANNER)
    kind = images.recognise(head)
    if kind is None or bare.is_host_bitcode(span):
        return None
    if span.allowance.search_version == 1:
        if _UNKNOWN_TO_SEARCH_1.match(head):
            return None
    elif not (bare_ptx.is_alone(span) if kind.name == "ptx" else bare.is_alone(span)):
        return None
    return Search([Find(span, lambda: bare.wrap(span, kind.name), True, registered=False)], None)


def _name_content(compressed_file: str) -> str:
    name = compressed_file.replace("!", "/").rpartition("/")[2]
    return name.rpartition(".")[0] or name
