"""Judges the copies and images that have no partner, for lost GPUs, new targets and new stacks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from equiv.changes import judge
from equiv.changes.copies import (
    NEW,
    OLD,
    SIDES,
    Copies,
    End,
    File,
    ReadPair,
    list_kernels,
    mark_alternatives,
)
from equiv.changes.kernels import Sites
from equiv.changes.targets import Slots, Targets, find_loss
from equiv.gpus.kinds import WITH_FIGURES
from equiv.model import BlockSizes, Build, Costs, Figures, Image, Role, Table
from equiv.results.changes import Copy, Finding, How, Loss, Site
from equiv.results.comparison import FilePair

_TARGET = frozenset({Finding.TARGET})
_OBJECT_SUFFIXES = (".o", ".obj")
_Takeover = tuple[Image, Image, str]


class Losses:
    def __init__(
        self,
        old: Build,
        new: Build,
        pairs: Sequence[FilePair],
        contents: Costs,
        block_sizes: BlockSizes,
        reads_all: bool,
    ) -> None:
        """`reads_all` also reads the alternatives, to find code that is new to the build or gone from it."""
        files = [File(pair, contents.has_other_costs) for pair in pairs]
        self._block_sizes = block_sizes
        self.targets = Targets(old, new)
        self.copies = Copies((old, new), files, contents)
        mark_alternatives(files)
        takeovers = self._read(reads_all)
        self.sites = Sites(self.copies, block_sizes)
        self._judge_gone()
        self._judge_added()
        self._judge_takeovers(takeovers)

    def _read(self, reads_all: bool) -> list[tuple[_Takeover, Table, Table]]:
        """Reads the tables that the review needs.

        For dropped targets and alternatives, outlines mostly suffice.
        """
        copies, files = self.copies, self.copies.files
        came = set[str]().union(*(it.kernels[NEW] - it.kernels[OLD] for it in files))
        # For each side, the kernels that a file which kept its name has on that side only.
        left_kept = [
            set[str]().union(*(it.kernels[side] - it.kernels[1 - side] for it in files if it.is_kept))
            for side in SIDES
        ]
        for file in files:
            if file.differing and not file.is_alternative[OLD]:
                self.targets.find_dropped(file, (file.kernels[OLD] - file.kernels[NEW]) & came)
        dropped = self.targets.dropped
        rest = (it for file in files if dropped for it in file.images[OLD] if (file, id(it)) not in dropped)
        elsewhere = list_kernels(rest) | (copies.builds[NEW].kernels if dropped else set())
        chosen, wanted = [], {}
        for file in files:
            pairs = file.differing
            if any(file.is_alternative):
                pairs = [
                    *(it._replace(right=None) for it in pairs if it.left),
                    *(it._replace(left=None) for it in pairs if it.right),
                ]
            for pair in pairs:
                key, side = (file, id(pair.image)), OLD if pair.left else NEW
                if key in dropped:
                    wanted[key] = set(pair.image.outline.kernels) - elsewhere
                elif file.is_alternative[side] and not reads_all:
                    wanted[key] = left_kept[1 - side].intersection(pair.image.outline.kernels)
                if wanted.get(key, True):
                    chosen.append((file, pair))
        takeovers = [
            it for file in files if not any(file.is_alternative) for it in self.targets.iter_takeovers(file)
        ]
        asked = [*((pair.left, pair.right) for _, pair in chosen), *((old, new) for old, new, _ in takeovers)]
        tables = copies.contents.get_pair_tables(asked) if asked else []
        copies.read = [ReadPair(*each, found) for each, found in zip(chosen, tables, strict=False)]
        copies.gather(wanted)
        return [
            (each, old, new)
            for each, (old, new) in zip(takeovers, tables[len(chosen) :], strict=True)
            if isinstance(old, Table) and isinstance(new, Table)
        ]

    def _find_holders(self, side: int, symbols: set[str]) -> defaultdict[str, list[Image]]:
        holders = defaultdict(list)
        for image in self.copies.builds[side].images if symbols else ():
            for symbol in symbols.intersection(image.outline.kernels):
                holders[symbol].append(image)
        return holders

    def _judge_gone(self) -> None:
        gone = [
            (name, index, end)
            for name, index, end in self.sites.lone
            if end.place.side == OLD and end.is_kernel and not end.place.file.is_alternative[OLD]
            if (end.place.file, id(end.place.image)) not in self.targets.dropped
        ]
        holders = self._find_holders(NEW, {symbol for (_, symbol), _, _ in gone})
        devices = defaultdict(set)
        for place in self.copies.places:
            devices[id(place.image)].add(place.slot)

        def get_slots(images: Iterable[Image]) -> Slots:
            return frozenset().union(*(devices.get(id(it)) or [(it.kind, it.target)] for it in images))

        @cache
        def list_anywhere(symbol: str, file: File | None) -> Slots:
            return get_slots(it for it in holders[symbol] if not file or it.file == file.images[NEW][0].file)

        def list_choices(symbol: str, end: End) -> tuple[Slots, Slots, Slots]:
            """The slots that held the kernel, those that hold it now, and those beside them that lack it.

            A runtime chooses within one container, and a program loads one file, so copies elsewhere do not
            count.
            """
            image, file = end.place.image, end.place.file
            old = get_slots(
                it for it in self.targets.get_container(OLD, image) if end.symbol in it.outline.kernels
            )
            partners = self.targets.get_partner(file, image)
            if new := get_slots(it for it in partners if symbol in it.outline.kernels):
                return old, new, get_slots(partners) - new
            return (
                old,
                list_anywhere(symbol, file if file.is_kept and symbol in file.kernels[NEW] else None),
                frozenset(),
            )

        choices = {}
        for name, index, end in gone:
            sites, image, file = self.sites.by_name[name], end.place.image, end.place.file
            if file.is_kept and file.pair.is_lone and not file.name.endswith(_OBJECT_SUFFIXES):
                # The file is still there and has no device code, whatever other files hold.
                sites[index] = sites[index]._replace(findings=_TARGET, loss=Loss.ALL_CODE)
            elif name[1] in holders and self.sites.get_other_symbol(end):
                if (key := (name, file, image.container)) not in choices:
                    choices[key] = list_choices(name[1], end)
                if loss := find_loss(end.place.slot, *choices[key]):
                    sites[index] = sites[index]._replace(findings=_TARGET, loss=loss)
                elif end.place.slot not in choices[key][1]:
                    sites[index] = sites[index]._replace(findings=frozenset())

    def _judge_added(self) -> None:
        added = [
            (name, index, end)
            for name, index, end in self.sites.lone
            if end.place.side == NEW and end.is_kernel and not end.is_duplicate
            if not (end.place.file.is_alternative[NEW] or end.place.is_fallback)
            and judge.has_stack(end.row.figures)
        ]
        old_symbols = [self.sites.get_other_symbol(end) for _, _, end in added]
        holders = self._find_holders(OLD, set(old_symbols))
        slots = {symbol: {(it.kind, it.target) for it in images} for symbol, images in holders.items()}
        # A further copy on a target that the kernel already had is a new variant, so any stack in it is
        # growth.
        extended = {
            it
            for it, (_, _, end) in zip(old_symbols, added, strict=True)
            if it in slots and end.place.slot not in slots[it]
        }
        images = [image for symbol in extended for image in holders[symbol] if image.kind in WITH_FIGURES]
        elsewhere: defaultdict[str, list[Figures]] = defaultdict(list)
        for rows in self.copies.contents.get_rows(images, extended).values() if images else ():
            for row in rows:
                elsewhere[row.symbol].append(row.figures)
        for symbol, (name, index, end) in zip(old_symbols, added, strict=True):
            known = [] if end.place.slot in slots.get(symbol, ()) else elsewhere[symbol]
            cost = judge.judge_added(
                end.place.slot[1], end.row.figures, known, self._block_sizes(end.symbol, *end.place.slot)
            )
            site = self.sites.by_name[name][index]
            self.sites.by_name[name][index] = site._replace(findings=site.findings | cost.findings, cost=cost)

    def _judge_takeovers(self, takeovers: Iterable[tuple[_Takeover, Table, Table]]) -> None:
        """Judges the GPUs that now run another target's code.

        That code always differs, so only losses get a site.
        """
        partners = self.sites.follower.partners
        for (ours, theirs, gpu), old, new in takeovers:
            rows = [row for row in new.iter_rows() if row.owner.role is Role.KERNEL]
            by_owner, by_symbol = {row.owner: row for row in rows}, {row.symbol: row for row in rows}
            for row in old.iter_rows():
                heir = partners.get((OLD, None, row.symbol), "")
                if not (other := by_symbol.get(heir) or by_owner.get(row.owner)):
                    continue
                size = self._block_sizes(other.symbol, theirs.kind, theirs.target)
                if (cost := judge.judge_pair(gpu, row.figures, other.figures, size)).findings:
                    site = Site(theirs.kind, theirs.target, Copy(ours, row), Copy(theirs, other), How.SAME)
                    site = site._replace(findings=cost.findings, cost=cost)
                    self.sites.by_name[Role.KERNEL, other.symbol].append(site)
