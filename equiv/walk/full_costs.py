"""Gives each kernel the figures that it runs with, where those in its image leave something out.

They leave out callees before the device link, the frames of recursion, and the shared memory that Triton
adds at launch. Much of that lies in other files, so a table or a snapshot holds only what its image states.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache, lru_cache
from itertools import compress, repeat, takewhile
from operator import eq, lt
from typing import Any, TypeVar

from equiv.images.calls import NOTHING, CallGraph
from equiv.model import (
    BY_POINTER,
    Build,
    Calls,
    Contents,
    Figures,
    Identity,
    Image,
    Kind,
    Pair,
    Role,
    Row,
    Sealed,
    Table,
    Tables,
    pack_figures,
    unpack_figures,
)

_Found = TypeVar("_Found", bound=Table | Sealed | None)
_Linked = dict[Identity, dict[str, Figures]]
_Function = tuple[int, str]
"""The number of its image, and its symbol."""
_NOWHERE = -1
_NO_CALLS = Calls()
_OPEN_STACK = ("callee_stack", "alloca")


class FullCosts:
    """The `Contents` of `kernels`, `check` and `review`."""

    def __init__(self, contents: Contents, builds: Sequence[Build]) -> None:
        self._contents = contents
        # Callees count only if every build knows them, since they would otherwise look like growth.
        self._adds_callees = all(build.counts_callees for build in builds)
        self._dynamic_shared = {
            id(image): container.dynamic_shared
            for build in builds
            for container in build.containers
            if container.dynamic_shared is not None
            for image in container.images
        }
        self._cubins: defaultdict[tuple[int, str], list[Image]] = defaultdict(list)
        self._homes: dict[int, tuple[int, str]] = {}
        """The side and the architecture of each unlinked cubin, by its `id`."""
        for side, build in enumerate(builds):
            for image in (image for image in build.images if image.kind == Kind.CUBIN):
                self._cubins[home := (side, image.target.rstrip("af"))].append(image)
                self._homes |= {id(image): home} if image.outline.is_unlinked else {}
        list_linked = cache(lambda home: _list_linked(self._cubins[home]))
        self._link = cache(lambda home: _link(contents, list_linked(home), self._adds_callees))
        self._list_identities = cache(
            lambda home: frozenset(contents.get_original(it).identity for it in list_linked(home))
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._contents, name)

    def get_figures(self, images: Iterable[Image]) -> Tables:
        distinct = {image.identity: image for image in images}
        tables = self._contents.get_figures(distinct.values()).items()
        return {identity: self._complete_table(distinct[identity], table) for identity, table in tables}

    def get_pair_tables(
        self, pairs: Iterable[Pair]
    ) -> list[tuple[Table | Sealed | None, Table | Sealed | None]]:
        listed = list(pairs)
        # Where a launch adds shared memory, a kernel whose code is the same needs its figures too.
        launched = [
            it
            for pair in listed
            for it in pair
            if it and it.kind == Kind.CUBIN and id(it) in self._dynamic_shared
        ]
        whole = self._contents.get_figures(launched)

        def complete(image: Image | None, table: Table | Sealed | None) -> Table | Sealed | None:
            return self._complete_table(image, whole.get(image.identity, table) if image and whole else table)

        found = zip(listed, self._contents.get_pair_tables(listed), strict=True)
        return [(complete(left, ours), complete(right, theirs)) for (left, right), (ours, theirs) in found]

    def get_rows(self, images: Iterable[Image], symbols: Set[str]) -> Mapping[Identity, list[Row]]:
        distinct = {image.identity: image for image in images}
        return {
            identity: [self._complete(distinct[identity], row) for row in rows]
            for identity, rows in self._contents.get_rows(distinct.values(), symbols).items()
        }

    def has_other_costs(self, old: Image, new: Image) -> bool:
        """Whether two images with the same code differ in cost, through their callees or launches."""
        if len({self._dynamic_shared.get(id(image)) for image in (old, new)} - {None}) > 1:
            return True
        ours, theirs = self._homes.get(id(old)), self._homes.get(id(new))
        if not (ours and theirs) or self._list_identities(ours) == self._list_identities(theirs):
            return False
        return self._link(ours).get(old.identity) != self._link(theirs).get(new.identity)

    def _complete_table(self, image: Image | None, table: _Found) -> _Found | Table:
        if not (image and isinstance(table, Table)):
            return table
        indices: Sequence[int] = range(len(table.owners))
        if id(image) not in self._dynamic_shared:
            marks = [map(lt, repeat(0), table.get_column(name)) for name in _OPEN_STACK]
            if home := self._homes.get(id(image)):
                marks.append(map(self._link(home).get(image.identity, {}).__contains__, table.symbols))
            if not (indices := list({index for column in marks for index in compress(indices, column)})):
                return table
        packed = list(table.figures)
        for index, row in zip(indices, table.list_rows(indices), strict=True):
            packed[index] = pack_figures(self._complete(image, row).figures)
        return replace(table, figures=tuple(packed))

    def _complete(self, image: Image, row: Row) -> Row:
        figures = row.figures
        if row.owner.role is not Role.KERNEL or figures.stack is None or figures.shared is None:
            return row
        if (dynamic := self._dynamic_shared.get(id(image))) is not None:
            figures = figures._replace(shared=figures.shared + dynamic, dynamic_shared=dynamic)
        if home := self._homes.get(id(image)):
            figures = self._link(home).get(image.identity, {}).get(row.symbol, figures)
        if self._adds_callees and (figures.callee_stack or figures.alloca):
            stack = (figures.stack or 0) + (figures.callee_stack or 0)
            figures = figures._replace(stack=stack, dynamic_stack=1)
        return row if figures is row.figures else row._replace(figures=figures)


def _list_linked(cubins: Sequence[Image]) -> list[Image]:
    """The cubins that await the device link, and those that the link may have made of them."""
    kernels = set[str]().union(*(it.outline.kernels for it in cubins if it.outline.is_unlinked))
    return [it for it in cubins if it.outline.is_unlinked or not kernels.isdisjoint(it.outline.kernels)]


def _link(contents: Contents, cubins: Sequence[Image], adds_callees: bool) -> _Linked:
    """The linked figures of one architecture's unlinked kernels, where they differ from the stated ones.

    They come from the build's own link if it has one.
    """
    unlinked = {image.identity: image for image in cubins if image.outline.is_unlinked}
    kernels = set[str]().union(*(image.outline.kernels for image in unlinked.values()))
    results = [image for image in cubins if not image.outline.is_unlinked]
    read = contents.get_figures(cubins).items()
    tables = {identity: table for identity, table in read if isinstance(table, Table)}
    copies: defaultdict[tuple[str, int | None], list[tuple[str, Figures]]] = defaultdict(list)
    for image in (image for image in results if image.identity in tables):
        for row in tables[image.identity].select(kernels):
            copies[row.symbol, row.figures.code].append((image.file, row.figures))
    images = [image for identity, image in unlinked.items() if identity in tables]
    linker, found = _Linker(images, tables), _Linked()
    for number, image in enumerate(images):
        found[image.identity] = linked = {}
        for symbol in tables[image.identity].list_kernels():
            own = linker.figures[number, symbol]
            twins = _keep_nearest(image.file, copies.get((symbol, own.code), ()))
            if not adds_callees:
                is_open = symbol in tables[image.identity].calls and not twins
                figures = own._replace(unknown_callees=int(is_open))
            elif twins:
                figures = max(twins, key=pack_figures) if len(twins) > 1 else twins[0]
                if (figures.constant, figures.traits) != (own.constant, own.traits):
                    figures = figures._replace(constant=own.constant, traits=own.traits)
            else:
                figures = linker.link((number, symbol))
            if figures != own:
                linked[symbol] = figures
    return found


_Value = TypeVar("_Value")


def _keep_nearest(file: str, candidates: Sequence[tuple[str, _Value]]) -> list[_Value]:
    """Keeps the candidates whose paths are nearest to `file`, since several programs may define one name."""
    shared = [_count_shared_folders(file, other) for other, _ in candidates]
    most = max(shared, default=0)
    return [value for (_, value), each in zip(candidates, shared, strict=True) if each == most]


@lru_cache(maxsize=1 << 12)
def _count_shared_folders(*files: str) -> int:
    ours, theirs = (name.replace("!", "/").split("/") for name in files)
    return sum(takewhile(bool, map(eq, ours, theirs)))


class _Linker:
    def __init__(self, images: Sequence[Image], tables: Mapping[Identity, Table]) -> None:
        self.figures: dict[_Function, Figures] = {}
        self._calls: dict[_Function, Calls] = {}
        definitions: defaultdict[str, list[tuple[str, _Function]]] = defaultdict(list)
        for number, image in enumerate(images):
            table = tables[image.identity]
            rows = zip(table.owners, table.symbols, table.figures, strict=True)
            own = {name: unpack_figures(it) for (role, _), name, it in rows if role is not Role.VARIABLE}
            self.figures |= {(number, symbol): figures for symbol, figures in own.items()}
            self._calls |= {(number, symbol): calls for symbol, calls in table.calls.items()}
            for symbol in own.keys() | table.calls.keys():
                definitions[symbol].append((image.file, (number, symbol)))

        def resolve(number: int, symbol: str) -> list[_Function]:
            if (number, symbol) in self.figures:
                return [(number, symbol)]
            if symbol.startswith(BY_POINTER):
                pointers = [function for _, function in definitions[symbol]]
                found = [
                    function
                    for at, _ in pointers
                    for name in self._calls[at, symbol].callees
                    if not name.startswith(BY_POINTER)
                    for function in resolve(at, name)
                ]
            else:
                found = _keep_nearest(images[number].file, definitions[symbol])
            return found or [(_NOWHERE, symbol)]

        callees = {
            (number, symbol): [function for name in calls.callees for function in resolve(number, name)]
            for (number, symbol), calls in self._calls.items()
            if (number, symbol) in self.figures
        }
        self._graph = CallGraph(callees, lambda function: self.figures.get(function, NOTHING))

    def link(self, kernel: _Function) -> Figures:
        if kernel not in self._calls:
            return self.figures[kernel]
        reached = self._graph.find_reached(kernel)
        figures = self._graph.add_callees(kernel, reached)
        arrays = {array for each in reached for array in self._calls.get(each, _NO_CALLS).arrays}
        shared = sum(self.figures.get(each, NOTHING).shared or 0 for each in reached)
        if not figures.dynamic_stack:
            figures = figures._replace(
                stack=(figures.stack or 0) + (figures.callee_stack or 0), callee_stack=0
            )
        return figures._replace(
            shared=shared + sum(size for _, size in arrays),
            dynamic_shared=0 if all(size for _, size in arrays) else None,
            unknown_callees=len(reached - self.figures.keys()),
        )
