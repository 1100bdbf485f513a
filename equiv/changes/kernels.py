"""Turns the pairs of files that `match` made into a `KernelChange` for each kernel that changed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from functools import cache, partial

from equiv.changes import harmless, judge, stems
from equiv.changes.copies import NEW, OLD, SIDES, Copies, End, File, Place, ReadPair, has_changed
from equiv.changes.follow import Follower
from equiv.changes.rounds import LIKELY_RENAME, Round
from equiv.model import DEFAULT_BLOCK_SIZE, BlockSizes, Build, Category, Contents, Role
from equiv.results.changes import Copy, Cost, Finding, How, KernelChange, Move, Site
from equiv.results.comparison import FilePair

Name = tuple[Role, str]
"""A role and the new build's symbol, under which a renamed kernel also lists the targets that it lost."""
_Pair = tuple[End, End, Round]
_NONE: frozenset[Finding] = frozenset()
_CODE = frozenset({Finding.CODE})
_REMOVED = frozenset({Finding.REMOVED})
_FURTHER_COPY, _ADDED, _GONE = (How.COPY, _NONE), (How.ADDED, _CODE), (How.REMOVED, _REMOVED)
_METADATA = frozenset({Category.METADATA})


def find_changes(
    old: Build, new: Build, pairs: Sequence[FilePair], contents: Contents, with_lone: bool
) -> list[KernelChange]:
    return Sites(_gather(old, new, pairs, contents, with_lone), _get_default_size).list_changes()


def find_moves(old: Build, new: Build, pairs: Sequence[FilePair], contents: Contents) -> list[Move]:
    """The copies that have another name or place. No figures are judged."""
    follower = Follower(_gather(old, new, pairs, contents, with_lone=False), _get_default_size)
    follower.follow()
    return [
        (ours.owner, theirs.owner, how)
        for ours, theirs, _ in follower.pairs
        if (how := _get_how(ours, theirs)) is How.MOVED or ours.owner != theirs.owner
    ]


def _get_default_size(symbol: str, kind: str, target: str) -> int:
    return DEFAULT_BLOCK_SIZE


def _gather(old: Build, new: Build, pairs: Sequence[FilePair], contents: Contents, with_lone: bool) -> Copies:
    """Unless `with_lone` is set, an image whose target the other side lacks is read only if it could pair."""
    files = list(map(File, pairs))
    differing = [(file, pair) for file in files for pair in file.differing]
    if not with_lone:
        ours, theirs = (
            {(image.kind, image.target) for _, pair in differing if (image := (pair.left, pair.right)[side])}
            for side in SIDES
        )
        both = ours & theirs
        differing = [
            (file, it)
            for file, it in differing
            if not it.lacks_target or (it.image.kind, it.image.target) in both
        ]
    tables = contents.get_pair_tables([(pair.left, pair.right) for _, pair in differing])
    read = [ReadPair(*each, found) for each, found in zip(differing, tables, strict=True)]
    copies = Copies((old, new), files, contents, read)
    copies.gather({})
    return copies


def _get_how(old: End, new: End) -> How:
    if old.owner != new.owner and old.symbol != new.symbol:
        return How.RENAMED
    ours, theirs = old.place, new.place
    # Containers and unnamed files that hold the same names may have been paired crosswise.
    is_guess = ours.file is theirs.file or not (ours.file.is_kept or theirs.file.is_kept)
    is_in_place = ours.pair == theirs.pair or (is_guess and old.has_namesake and new.has_namesake)
    return How.SAME if is_in_place else How.MOVED


class Sites:
    """Makes a site for each pair of copies that the rounds found, and for each copy that stayed unpaired."""

    def __init__(self, copies: Copies, block_sizes: BlockSizes) -> None:
        self.by_name: defaultdict[Name, list[Site]] = defaultdict(list)
        self.lone: list[tuple[Name, int, End]] = []
        """Each unpaired copy, with the index of its site."""
        self.follower = Follower(copies, block_sizes)
        copies.read_in_full(_list_changed_only_in_ptx(copies.ends), self.follower.follow)
        self._copies, self._block_sizes = copies, block_sizes
        self._has_lost_names = cache(_has_lost_names)
        self._is_explained = cache(_is_explained)
        self._kept: set[Name] = set()
        self._old_symbols: dict[Name, str] = {}
        self._vacated = {
            (old.place.slot, old.symbol): old
            for old, new, _ in self.follower.pairs
            if old.symbol != new.symbol
        }
        rough, plain = self._split_pairs()
        copies.read_in_full(
            (end for old, new, _ in rough for end in (old, new)), partial(self._add_plain, plain)
        )
        for pair in rough:
            self._add_pair(*pair)

    def _split_pairs(self) -> tuple[list[_Pair], list[_Pair]]:
        """The pairs that must be read in full before they get a site, and the others.

        That is slow, so PTX beside machine code that changed too is in neither list.
        """
        rough, plain = list[_Pair](), list[_Pair]()
        for pair in self.follower.pairs:
            old, new, _ = pair
            is_rough = old.row.code != new.row.code and (old.is_stand_in or new.is_stand_in)
            (rough if is_rough else plain).append(pair)
        unsure, changed = {new.symbol for _, new, _ in rough}, set()
        for old, new, _ in plain if unsure else ():
            if new.symbol in unsure and new.is_kernel and not self._has_same_code(old, new):
                unsure.remove(new.symbol)
                changed.add(new.symbol)
        return [it for it in rough if not (it[1].place.is_fallback and it[1].symbol in changed)], plain

    def _add_plain(self, pairs: Iterable[_Pair]) -> None:
        """Makes the sites of these pairs, and of the copies that stayed unpaired."""
        for pair in pairs:
            self._add_pair(*pair)
        for end in self.follower.rest:
            side, other = end.place.side, self.get_other_symbol(end)
            name = end.owner.role, end.symbol if side == NEW else other or end.symbol
            if old_symbol := other if side == NEW else end.symbol:
                self._old_symbols.setdefault(name, old_symbol)
            if other:
                self._kept.add(name)
            sites = self.by_name[name]
            self.lone.append((name, len(sites), end))
            sites.append(self._make_lone_site(end))

    def _add_pair(self, old: End, new: End, found_by: Round) -> None:
        is_in_place = old.place.partner is new.place and old.owner == new.owner
        if is_in_place and not has_changed(old.row, new.row):
            # Only their stand-ins differed.
            return
        name = new.owner.role, new.symbol
        self._old_symbols.setdefault(name, old.symbol)
        site = self._make_site(old, new)
        if found_by is LIKELY_RENAME:
            # This round only guesses, so the old kernel also counts as removed.
            site = site._replace(findings=site.findings | _REMOVED)
        holder = self._vacated.get((new.place.slot, new.symbol))
        if holder and site.how is How.RENAMED and _takes_name(old, holder):
            site = site._replace(findings=site.findings | _CODE, is_code_changed=True)
        self.by_name[name].append(site)

    def get_other_symbol(self, end: End) -> str:
        """The kernel's symbol in the other build. Empty if that build lacks the kernel."""
        side, file, symbol, partners = end.place.side, end.place.file, end.symbol, self.follower.partners
        if partner := partners.get((side, file, symbol)):
            return partner
        spelling = self._copies.spell(end)
        if end.has_namesake or spelling in self._list_rivals(end):
            return spelling
        return partners.get((side, None, symbol), symbol * end.is_duplicate)

    def _list_rivals(self, end: End) -> Set[str]:
        """The other side's kernels: those of the same file if it kept its name, or else the build's."""
        file, side = end.place.file, 1 - end.place.side
        return (
            file.kernels[side] if file.is_kept and not end.is_duplicate else self._copies.builds[side].kernels
        )

    def _has_same_code(self, old: End, new: End) -> bool:
        before, after = old.row, new.row
        if before.code == after.code and before.data == after.data:
            return True
        # Equal fingerprints mean a rename only if some name is gone. Otherwise the code now refers to
        # another function or variable.
        return 0 != before.fingerprint == after.fingerprint and (
            before.owner != after.owner or self._has_lost_names(old.place, new.place)
        )

    def _make_site(self, old: End, new: End) -> Site:
        ours, theirs, before, after = old.place, new.place, old.row, new.row
        categories = before.find_differences(after)
        is_same_code, how = self._has_same_code(old, new), _get_how(old, new)
        if 0 != before.fingerprint == after.fingerprint and how is How.RENAMED:
            # Code can contain the kernel's own name, so a rename alone can change its digest.
            categories &= _METADATA
        kind, target = theirs.slot
        size = self._block_sizes(new.symbol, kind, target)
        cost = judge.judge_pair(target, before.figures, after.figures, size)
        if theirs.is_fallback:
            cost = Cost(changed=cost.changed)
        is_harmless = is_same_code and not cost.changed and not _has_other_traits(old, new)
        if is_harmless and Category.METADATA in categories:
            is_harmless = self._is_explained(ours, theirs, how)
        is_elsewhere = ours.file is not theirs.file and not (how is How.SAME and categories)
        return Site(
            kind,
            target,
            Copy(ours.image, before),
            Copy(theirs.image, after),
            how,
            (ours.file.name, theirs.file.name),
            categories,
            cost.findings if is_harmless else _add_code(cost.findings),
            cost,
            not is_same_code,
            (theirs.file.pair.right or "") if is_elsewhere else "",
            ours.is_lone and theirs.is_lone and not categories and how is not How.RENAMED,
            theirs.is_fallback,
        )

    def _make_lone_site(self, end: End) -> Site:
        place, is_new = end.place, end.place.side == NEW
        copy, (kind, target) = Copy(place.image, end.row), place.slot
        how, findings = _FURTHER_COPY if end.is_duplicate else _ADDED if is_new else _GONE
        return Site(
            kind,
            target,
            None if is_new else copy,
            copy if is_new else None,
            how,
            (place.file.name, place.file.name),
            findings=findings,
            cost=judge.judge_lone(
                target, end.row.figures, self._block_sizes(end.symbol, kind, target), is_new
            ),
            is_lone=place.is_lone,
            is_fallback=place.is_fallback,
        )

    def list_changes(self) -> list[KernelChange]:
        return [
            KernelChange(
                role,
                symbol,
                self._old_symbols.get((role, symbol)) or (symbol if all(it.old for it in sites) else ""),
                sites,
                _NONE.union(*{site.findings for site in sites}),
                is_removed=(role, symbol) not in self._kept and {it.how for it in sites} <= {How.REMOVED},
            )
            for (role, symbol), sites in self.by_name.items()
        ]


def _list_changed_only_in_ptx(ends: Sequence[End]) -> list[End]:
    """The kernels that kept their names and differ only in a stand-in, so that nothing else tells of them."""
    rough = [end for end in ends if end.has_namesake and end.is_stand_in]
    exact = {end.symbol for end in ends if not end.is_stand_in} if rough else set()
    return [end for end in rough if end.symbol not in exact]


def _takes_name(taker: End, holder: End) -> bool:
    """A kernel was renamed to what another file's kernel was called, so that name now launches other code."""
    return (
        holder.is_kernel
        and holder.place.file is not taker.place.file
        and holder.symbol not in taker.place.file.kernels[OLD]
        and not stems.has_lambda(holder.name)
    )


def _has_lost_names(old: Place, new: Place) -> bool:
    return any(owner.role is not Role.KERNEL for owner in set(old.table.owners).difference(new.table.owners))


def _is_explained(old: Place, new: Place, how: How) -> bool:
    is_renamed, is_moved = how is How.RENAMED or _has_lost_names(old, new), how is How.MOVED
    return harmless.explains_metadata((old.image, old.table), (new.image, new.table), is_renamed, is_moved)


def _has_other_traits(old: End, new: End) -> bool:
    return harmless.has_other_traits(old.row.figures, new.row.figures) or harmless.is_realigned(
        old.place.table.alignments.get(old.name), new.place.table.alignments.get(new.name)
    )


@cache
def _add_code(findings: frozenset[Finding]) -> frozenset[Finding]:
    return findings | _CODE
