"""Gathers the copies of kernels, device functions and variables that changed, moved, came or went.

No object is made for an unchanged copy: `Table.find_unlike` removes those first.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from equiv.changes import stems
from equiv.changes.judge import list_changed_figures
from equiv.gpus.kinds import COMPILED_AT_LOAD, MACHINE_CODE
from equiv.model import NO_FIGURES, Build, Contents, Image, Owner, Role, Row, Sealed, Table, Verdict
from equiv.results.comparison import FilePair, ImagePair

Slot = tuple[str, str]
"""A kind and a target."""
OLD, NEW = SIDES = (0, 1)


def list_kernels(images: Iterable[Image | None]) -> set[str]:
    # Equal images share one tuple of kernels, so each tuple is read only once.
    lists = {id(image.outline.kernels): image.outline.kernels for image in images if image}
    return set[str]().union(*lists.values())


class File:
    """A pair of files, with the symbols of the kernels that each side has."""

    def __init__(self, pair: FilePair, has_other_costs: Callable[[Image, Image], bool] | None = None) -> None:
        self.pair, self.name, self.is_kept = pair, pair.name, pair.is_kept
        self.images: list[list[Image]] = [
            [image for each in pair.images if (image := (each.left, each.right)[side])] for side in SIDES
        ]
        self.differing = [
            each
            for each in pair.images
            if each.verdict is Verdict.DIFFERING
            or (
                has_other_costs
                and each.left
                and each.right
                and each.verdict.is_equivalent
                and has_other_costs(each.left, each.right)
            )
        ]
        self.kernels = [list_kernels(images) for images in self.images]
        self.is_alternative = [False, False]
        """For each side, whether the file came or went while files that both builds have hold its kernels
        too.
        """


@dataclass(slots=True, eq=False)
class Place:
    """An image, or one device's part of an image that holds several."""

    side: int
    file: File
    pair: int
    """A number that two places share exactly when they are partners."""
    image: Image
    slot: Slot
    table: Table
    host_symbol: str
    is_lone: bool
    """True if the other side lacks the whole file or target."""
    partner: "Place | None" = None
    is_fallback: bool = False
    """True for code such as PTX that has machine code for the same target beside it, which runs instead."""


class End:
    """A copy whose partner in the other build is yet to be found."""

    __slots__ = (
        *("has_namesake", "is_duplicate", "is_kernel", "is_stand_in", "likely_name"),
        *("name", "owner", "place", "row", "symbol"),
    )

    def __init__(self, place: Place, row: Row, has_namesake: bool = False) -> None:
        self.place = place
        self.has_namesake = has_namesake
        """True if the image's partner has a row of the same name."""
        self.is_duplicate = False
        """True if both builds have this code in other copies. If unpaired, it is not added or removed."""
        self.likely_name: Owner | None = None
        """When several names are paired as variants, the kernel's new name as found on another target."""
        self.take(row)

    def take(self, row: Row) -> None:
        """Keeps at hand what dozens of passes over all copies ask of the row."""
        self.row, self.owner, self.symbol = row, row.owner, row.symbol
        role, self.name = self.owner
        self.is_kernel = role is Role.KERNEL
        self.is_stand_in = self.place.table.has_stand_ins and self.is_kernel and row.figures == NO_FIGURES
        """Whether its row is only a digest of its text, which may differ where the code does not."""

    @property
    def code(self) -> Hashable:
        return _get_code(self.place.slot, self.row)

    @property
    def variant(self) -> Hashable:
        return _get_variant(self.place.slot, self.row)


def _get_code(slot: Slot, row: Row) -> Hashable:
    """A key for equal code.

    A variable in machine code is keyed by its digests, since its fingerprint depends on which functions of
    its image use it.
    """
    is_telling = row.fingerprint and (row.owner.role is not Role.VARIABLE or slot[0] not in MACHINE_CODE)
    return row.fingerprint if is_telling else (row.code, row.data)


def _get_variant(slot: Slot, row: Row) -> Hashable:
    """A key that all copies of one variant share, whatever generated ids their names hold."""
    return slot, stems.drop_ids(row.owner.name), _get_code(slot, row), row.figures


class ReadPair(NamedTuple):
    file: File
    pair: ImagePair
    tables: tuple[Table | Sealed | None, Table | Sealed | None]


@dataclass
class Copies:
    builds: tuple[Build, Build]
    files: Sequence[File]
    contents: Contents
    read: Sequence[ReadPair] = ()
    places: list[Place] = field(default_factory=list)
    ends: list[End] = field(default_factory=list)
    spellings: dict[tuple[int, str], str] = field(default_factory=dict)
    """For a side and a symbol with a generated id, the other side's symbol for the same kernel."""

    def gather(self, wanted: Mapping[tuple[File, int], Set[str]]) -> None:
        """Fills `places` and `ends`.

        `wanted` limits some images, given by file and `id`, to a few symbols.
        """
        host_symbols = {
            id(image): container.symbol
            for build in self.builds
            for container in build.containers
            if container.symbol
            for image in container.images
        }
        containers = (each for build in self.builds if self.read for each in build.containers)
        fallbacks = {
            id(it) for each in containers for it in each.list_fallbacks() if it.kind in COMPILED_AT_LOAD
        }
        for file, pair, tables in self.read:
            images = pair.left, pair.right
            if not all(
                isinstance(table, Table) for image, table in zip(images, tables, strict=True) if image
            ):
                continue
            for target, parts in _split_devices(pair.image.target, tables):
                number, slot = len(self.places), (pair.image.kind, target)
                is_lone = pair.lacks_target or (all(images) and not all(parts))
                places = [
                    Place(side, file, number, image, slot, table, host_symbols.get(id(image), ""), is_lone)
                    for side, image, table in zip(SIDES, images, parts, strict=True)
                    if image and table
                ]
                for place in places:
                    place.is_fallback = id(place.image) in fallbacks
                self.places += places
                if len(places) > 1:
                    self._add_unlike(*places)
                else:
                    symbols, table = wanted.get((file, id(places[0].image))), places[0].table
                    rows = table.iter_rows() if symbols is None else table.select(symbols)
                    self.ends += [End(places[0], row) for row in rows]
        if doubtful := [end for end in self.ends if not (end.has_namesake and end.place.file.is_kept)]:
            self._find_unchanged(doubtful)

    def _add_unlike(self, old: Place, new: Place) -> None:
        old.partner, new.partner = new, old
        indices, others = old.table.find_unlike(new.table)
        theirs = {row.owner: row for row in new.table.list_rows(others)}
        for row in old.table.list_rows(indices):
            if (other := theirs.pop(row.owner, None)) is None:
                self.ends.append(End(old, row))
            elif has_changed(row, other):
                self.ends += End(old, row, True), End(new, other, True)
        self.ends += [End(new, row) for row in theirs.values()]

    def _find_unchanged(self, ends: Sequence[End]) -> None:
        """Marks as duplicates the ends whose variant some image holds unchanged, and fills `spellings`."""
        changed: defaultdict[Place, set[str]] = defaultdict(set)
        for end in self.ends:
            changed[end.place].add(end.symbol)
        in_image: defaultdict[int, set[str]] = defaultdict(set)
        for place, symbols in changed.items():
            in_image[id(place.image)] |= symbols
        paired = [place.image for place in self.places if place.partner]
        read = self.contents.get_tables(paired)
        tables = {id(image): it for image in paired if isinstance(it := read[image.identity], Table)}
        private = {stems.drop_ids(name) for name in {end.name for end in ends} if "{" in name}
        holders: list[tuple[Image, set[str]]] = []
        respelt = []
        for side in SIDES:
            ours = [end for end in ends if end.place.side == side]
            wanted: defaultdict[Slot, set[str]] = defaultdict(set)
            for end in ours:
                wanted[end.place.slot].add(end.symbol)
            anywhere = set[str]().union(*wanted.values())
            generated = {end.symbol for end in ours if end.name != end.symbol}
            generated -= self.builds[1 - side].kernels
            # The images of one source share their tuple of symbols, so each tuple is searched once.
            searched: dict[tuple[int, int], tuple[set[str], list[str]]] = {}
            for pair in (pair for file in self.files for pair in file.pair.images if ours):
                image, other = (pair.right, pair.left) if side else (pair.left, pair.right)
                if not (image and other) or pair.verdict is Verdict.INCONCLUSIVE:
                    continue
                table = tables.get(id(image))
                listed = table.symbols if table else image.outline.kernels
                if (key := (id(listed), id(table and table.owners))) not in searched:
                    searched[key] = anywhere.intersection(listed), _list_private(table, private)
                found, alike = searched[key]
                if named := (found & wanted[image.kind, image.target]).union(alike) - in_image[id(image)]:
                    holders.append((image, named))
                if named := (generated & found) - in_image[id(image)]:
                    generated -= named
                    respelt.append((side, named, other))
        held: defaultdict[Slot, set[str]] = defaultdict(set)
        for image, symbols in holders:
            held[image.kind, image.target] |= symbols
        # Another source spells the same private name with another id.
        rivals = (it for it in ends if it.place.slot in held)
        self._mark_duplicates(
            [it for it in rivals if it.symbol in held[it.place.slot] or "{" in it.name], holders
        )
        self._respell(ends, respelt)

    def read_in_full(self, ends: Iterable[End], meanwhile: Callable[[], None] = lambda: None) -> None:
        """Replaces the stand-ins among their rows, once `meanwhile` has returned."""
        rough, rows = [end for end in ends if end.is_stand_in], {}

        def ask() -> None:
            found = self.contents.get_rows([it.place.image for it in rough], {it.symbol for it in rough})
            rows.update({(identity, row.symbol): row for identity, each in found.items() for row in each})

        if rough:
            self.contents.do_together(meanwhile, ask)
        else:
            meanwhile()
        for end in rough:
            end.take(rows.get((end.place.image.identity, end.symbol), end.row))

    def _mark_duplicates(self, ends: Sequence[End], holders: list[tuple[Image, set[str]]]) -> None:
        """Hundreds of images may hold one kernel, so one image is read first, and the rest only if needed."""
        self.read_in_full(ends)
        for is_one_enough in (True, False):
            chosen, seen = [], set[tuple[str, str, str]]()
            for image, symbols in holders:
                keys = {(image.kind, image.target, symbol) for symbol in symbols}
                if not (is_one_enough and keys <= seen):
                    chosen.append((image, symbols))
                    seen |= keys
            if not chosen:
                return
            rows = self.contents.get_rows([image for image, _ in chosen], {key[-1] for key in seen})
            variants = {
                _get_variant((image.kind, image.target), row)
                for image, symbols in chosen
                for row in rows.get(image.identity, ())
                if row.symbol in symbols
            }
            for end in ends:
                end.is_duplicate = end.is_duplicate or end.variant in variants
            missing = {(*end.place.slot, end.symbol) for end in ends if not end.is_duplicate}
            done = {id(image) for image, _ in chosen}
            holders = [
                (image, symbols)
                for image, symbols in holders
                if id(image) not in done and any((image.kind, image.target, it) in missing for it in symbols)
            ]

    def _respell(self, ends: Sequence[End], respelt: Sequence[tuple[int, set[str], Image]]) -> None:
        if not respelt:
            return
        owners = {(end.place.side, end.symbol): end.owner for end in ends}
        images = [image for _, _, image in respelt]
        rows = self.contents.get_rows(images, list_kernels(images))
        for side, symbols, image in respelt:
            theirs = {row.owner: row.symbol for row in rows.get(image.identity, ())}
            self.spellings |= {
                (side, symbol): theirs[owner]
                for symbol in symbols
                if (owner := owners[side, symbol]) in theirs
            }

    def spell(self, end: End) -> str:
        """The copy's symbol as the other build would spell it, with that build's generated ids."""
        return self.spellings.get((end.place.side, end.symbol), end.symbol)


def _list_private(table: Table | None, names: Set[str]) -> list[str]:
    """The symbols with a generated id that have one of these names without it."""
    rows = zip(table.owners, table.symbols, strict=True) if table and names else ()
    return [symbol for (_, name), symbol in rows if "{" in name and stems.drop_ids(name) in names]


def _split_devices(target: str, tables: Sequence[object]) -> Iterator[tuple[str, list[Table | None]]]:
    """Splits the tables of an image by device, so that a device that came or went changes no kernel."""
    whole = [table if isinstance(table, Table) else None for table in tables]
    if not all(table.devices for table in whole if table):
        yield target, whole
        return
    for device in sorted({device for table in whole if table for device in table.devices}):
        yield device, [table.devices.get(device) if table else None for table in whole]


def mark_alternatives(files: Sequence[File]) -> None:
    """Marks the files that came or went although the files that both builds have hold their kernels.

    A wheel may ship one library for each toolkit, and a new such library does not replace an old one.
    Toolkits instantiate templates differently, so up to half of a file's kernels need only share their
    template.
    """
    for side in SIDES:
        if loose := [file for file in files if not file.is_kept and file.kernels[side]]:
            kept = set[str]().union(*(it.kernels[side] for it in files if it.is_kept and not it.pair.is_lone))
            loose = [file for file in loose if 2 * len(file.kernels[side] & kept) > len(file.kernels[side])]
            templates = set(map(stems.get_unqualified, kept if loose else ()))
            for file in loose:
                own = file.kernels[side] - kept
                file.is_alternative[side] = templates.issuperset(map(stems.get_unqualified, own))


def has_changed(old: Row, new: Row) -> bool:
    """Rows can also be unequal only because a snapshot lacks some figure."""
    return bool(
        old.code != new.code or old.find_differences(new) or list_changed_figures(old.figures, new.figures)
    )
