"""Runs the rounds of pairing. A name is followed once for all targets, and its copies are then paired on
each.

A program loads a file by its name, and an embedded array by its host symbol. So the rounds first run within
each file and array. Only a kernel that left or entered its file is looked for in the other files.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from functools import cache, partial
from itertools import chain, filterfalse

from equiv import log
from equiv.changes import stems
from equiv.changes.copies import NEW, OLD, SIDES, Copies, End, File, Slot
from equiv.changes.rounds import BY_TEMPLATE, FIRST_FOR_SHIFTED_LAMBDAS, ROUNDS, SAME_NAME, Round
from equiv.changes.templates import Names, find_nearest
from equiv.changes.variants import find_fitting, list_heaviest, pair_variants
from equiv.model import BlockSizes, Owner

_Pool = tuple[dict[Owner, list[End]], dict[Owner, list[End]]]
"""The unpaired copies of each name, on the old side and on the new."""


class Follower:
    def __init__(self, copies: Copies, block_sizes: BlockSizes) -> None:
        self.pairs: list[tuple[End, End, Round]] = []
        self.rest = list(copies.ends)
        self.partners: dict[tuple[int, File | None, str], str] = {}
        """Maps a side, a file (None for the whole build) and a symbol to its partner's symbol."""
        self._copies = copies
        self._block_sizes = block_sizes
        self._taken: set[End] = set()
        self._links: set[Hashable] = set()
        self._successors: dict[Owner, Owner] = {}
        self._list_kept = cache(partial(_list_kept, copies))

    def follow(self) -> None:
        sure, guesses = ([each for each in ROUNDS if each.is_guess is flag] for flag in (False, True))
        self._pair_in_place()
        if any(place.host_symbol for place in self._copies.places):
            self._run(sure, _get_blob)
        for rounds in (sure, guesses):
            self._run(rounds, lambda end: end.place.file if end.place.file.is_kept else None)
            if any(not file.is_kept or len(self._copies.files) > 1 for file in self._copies.files):
                self._run(rounds, self._get_build)
        self._pair_with_alternatives()
        names = set(map(stems.drop_ids, {end.name for end in self.rest}))
        taken = {end.name for end in self._taken} if names else set()
        wanted = {name for name in taken if stems.drop_ids(name) in names}
        alike = [end for end in self._taken if end.name in wanted] if wanted else []
        variants, codes = {end.variant for end in alike}, {end.code for end in alike}
        for end in self.rest if alike else ():
            end.is_duplicate = end.is_duplicate or (end.code in codes and end.variant in variants)

    def _pair_in_place(self) -> None:
        """A shortcut for the first round: pairs each copy whose only namesake is in its image's partner."""
        names = {end.name for end in self.rest if end.has_namesake}
        names = set(filterfalse(stems.has_lambda, names))
        keys = [
            end.name in names and (end.place.slot, end.owner, end.place.file.is_kept and end.place.file)
            for end in self.rest
        ]
        ends, rest = zip(self.rest, map(Counter(keys).get, keys), strict=True), []
        for end, count in ends:
            if not end.has_namesake:
                rest.append(end)
                continue
            # `Copies` lists two namesakes side by side.
            other, _ = next(ends)
            if count == 2 and end.name in names and not end.is_duplicate:
                self._add(end, other, SAME_NAME)
            else:
                rest += end, other
        self.rest = rest

    def stays(self, end: End, file: File | None) -> bool:
        """Whether the other side of this file, or with None of the whole build, has the kernel too."""
        side = end.place.side
        kernels = file.kernels[1 - side] if file else self._copies.builds[1 - side].kernels
        return (
            end.has_namesake
            or self._copies.spell(end) in kernels
            or (side, file, end.symbol) in self.partners
        )

    def _get_build(self, end: End) -> Hashable:
        file = end.place.file
        is_held_back = self.stays(end, file) if file.is_kept else file.is_alternative[end.place.side]
        return None if is_held_back else "build"

    def _run(self, rounds: Sequence[Round], get_scope: Callable[[End], Hashable]) -> None:
        """Runs the rounds among the copies of each scope separately.

        A copy whose scope is None is left out.
        """
        pools: defaultdict[Hashable, _Pool] = defaultdict(lambda: ({}, {}))
        for end in self.rest:
            if scope := get_scope(end):
                pools[scope][end.place.side].setdefault(end.owner, []).append(end)
        for scope, pool in pools.items():
            shifted = _find_shifted_lambdas(pool) if rounds[0] is SAME_NAME else set()
            for index, each in enumerate(rounds):
                if all(pool):
                    left_out = shifted if index < FIRST_FOR_SHIFTED_LAMBDAS else set()
                    self._run_round(each, pool, scope if isinstance(scope, File) else None, left_out)
        if pools:
            self.rest = [end for end in self.rest if end not in self._taken]

    def _run_round(self, each: Round, pool: _Pool, file: File | None, left_out: set[Owner]) -> None:
        names = [
            [
                owner
                for owner, ends in side.items()
                if (owner not in left_out if each.is_by_name else self._has_lost_its_name(ends[0], file))
            ]
            for side in pool
        ]
        if not all(names):
            return
        listed = [{owner: each.get_keys(pool[side][owner]) for owner in names[side]} for side in SIDES]
        shared = set().union(*listed[OLD].values()).intersection(chain.from_iterable(listed[NEW].values()))
        keyed: defaultdict[Hashable, tuple[dict[Owner, None], ...]] = defaultdict(lambda: ({}, {}))
        for side in SIDES if shared else ():
            for owner, keys in listed[side].items():
                for key in filter(shared.__contains__, keys):
                    keyed[owner.role, key][side][owner] = None
        # Each target gives its own keys of code, and the pairing that most targets agree on goes first.
        votes = Counter((tuple(old), tuple(new)) for old, new in keyed.values() if old and new)
        if each.get_keys is BY_TEMPLATE.get_keys:
            stems.prepare(owner.name for group in votes for side in group for owner in side)
        before = len(self.pairs)
        for group in sorted(votes, key=lambda group: (len(group[OLD]) + len(group[NEW]) > 2, -votes[group])):
            old, new = ([owner for owner in group[side] if owner in pool[side]] for side in SIDES)
            gone = [end for owner in old for end in pool[OLD][owner]] if each is BY_TEMPLATE else []
            for ours, theirs in each.split(old, new) if old and new else ():
                self._pair_names(each, pool, ours, theirs)
            if gone and gone[0].is_kernel and (surplus := [owner for owner in new if owner in pool[NEW]]):
                self._pair_surplus(gone, pool, surplus, file)
        if len(self.pairs) > before:
            log.debug("paired %d copies of kernels by %s", len(self.pairs) - before, each.name)

    def _has_lost_its_name(self, end: End, file: File | None) -> bool:
        if file is None and end.place.file.is_kept and not end.is_duplicate:
            # A kernel that left its library is gone, even if another library has a kernel of that name.
            file = end.place.file
        return not self.stays(end, file)

    def _pair_names(self, each: Round, pool: _Pool, old: Names, new: Names) -> None:
        slots: defaultdict[Slot, tuple[list[End], list[End]]] = defaultdict(lambda: ([], []))
        firsts = [end for side, names in enumerate((old, new)) for end in pool[side].get(names[0], ())[:1]]
        for side, owners in enumerate((old, new)):
            for owner in owners:
                for end in pool[side].pop(owner, ()):
                    slots[end.place.slot][side].append(end)
        if len(old) + len(new) == len(firsts) == 2:
            self._link(*firsts)
        for ours, theirs in slots.values():
            if len(old) + len(new) > 2:
                for end in ours:
                    # A lambda's own name tells nothing, since its number may have shifted.
                    own = None if stems.has_lambda(end.name) else end.owner
                    end.likely_name = self._successors.get(end.owner, own)
                for end in theirs:
                    end.likely_name = end.owner
            pairs = pair_variants(ours, theirs, self._block_sizes) if ours and theirs else []
            for pair in pairs:
                self._add(*pair, each)
            if 2 * len(pairs) < len(ours) + len(theirs):
                paired = {end.variant for pair in pairs for end in pair}
                for end in (end for end in (*ours, *theirs) if end not in self._taken):
                    end.is_duplicate = end.is_duplicate or (bool(paired) and end.variant in paired)
                    pool[end.place.side].setdefault(end.owner, []).append(end)

    def _pair_surplus(self, gone: list[End], pool: _Pool, surplus: Names, file: File | None) -> None:
        """Pairs each surplus new instantiation with an old one, if no instantiation of the template kept its
        name.

        The partner is one that is at least as heavy, so only a kernel that outweighs each old one shows
        growth.
        """
        name = stems.get_unqualified(surplus[0].name)
        if any(stems.get_unqualified(it) == name for it in self._list_kept(file) if name in it):
            return
        by_slot: defaultdict[Slot, list[End]] = defaultdict(list)
        for end in gone:
            by_slot[end.place.slot].append(end)
        heaviest = {slot: list_heaviest(ends, self._block_sizes) for slot, ends in by_slot.items()}
        by_name = {(end.owner, end.place.slot): end for end in gone}
        parents = find_nearest(surplus, list(dict.fromkeys(end.owner for end in gone)))
        for owner in surplus:
            for end in (end for end in pool[NEW].pop(owner) if not end.is_duplicate):
                nearest = by_name.get((parents.get(owner, owner), end.place.slot))
                if rivals := [*filter(None, [nearest]), *heaviest.get(end.place.slot, ())]:
                    self._add(find_fitting(rivals, end, self._block_sizes), end, BY_TEMPLATE)

    def _pair_with_alternatives(self) -> None:
        """Pairs each kernel that moved into or out of an alternative, such as a new object file."""
        waiting: defaultdict[Hashable, list[End]] = defaultdict(list)
        for end in self.rest:
            if end.place.file.is_alternative[end.place.side]:
                waiting[end.place.side, end.variant].append(end)
        for end in self.rest if waiting else ():
            if self._get_build(end) and (others := waiting[1 - end.place.side, end.variant]):
                old, new = sorted((end, others.pop()), key=lambda it: it.place.side)
                self._add(old, new, SAME_NAME)
        self.rest = [end for end in self.rest if end not in self._taken]

    def _add(self, old: End, new: End, each: Round) -> None:
        self.pairs.append((old, new, each))
        self._taken.update((old, new))
        if old.symbol != new.symbol or old.place.file is not new.place.file:
            self._link(old, new)

    def _link(self, old: End, new: End) -> None:
        """Records that two names are partners, which then also holds on targets that only one of them has."""
        if (key := (old.place.file, new.place.file, old.symbol, new.symbol)) not in self._links:
            self._links.add(key)
            self._successors.setdefault(old.owner, new.owner)
            for file in (old.place.file, None) if old.place.file is new.place.file else (None,):
                self.partners.setdefault((OLD, file, old.symbol), new.symbol)
                self.partners.setdefault((NEW, file, new.symbol), old.symbol)


def _list_kept(copies: Copies, file: File | None) -> Set[str]:
    """The kernels that both sides of a file have, or with None both builds."""
    old, new = file.kernels if file else (build.kernels for build in copies.builds)
    return old & new


def _get_blob(end: End) -> Hashable:
    place = end.place
    is_kept = place.file.is_kept and place.partner and place.partner.host_symbol == place.host_symbol
    return (place.file, place.host_symbol) if place.host_symbol and is_kept and end.has_namesake else None


def _find_shifted_lambdas(pool: _Pool) -> set[Owner]:
    """Finds the lambdas whose names mislead, since a lambda that came or went has renumbered them."""

    def list_lambdas(owners: Iterable[Owner]) -> list[Owner]:
        return [owner for owner in owners if stems.has_lambda(owner.name)]

    if not (all(pool) and (lone := list_lambdas(pool[OLD].keys() ^ pool[NEW].keys()))):
        return set()
    old, new = map(list_lambdas, pool)
    stems.prepare(owner.name for owner in old + new)
    ours, theirs = ({stems.get_versionless(owner.name) for owner in side} for side in (old, new))
    one_sided = ours ^ theirs
    shifted = {stems.get_stem(owner.name) for owner in lone if stems.get_versionless(owner.name) in one_sided}
    return {owner for owner in old + new if stems.get_stem(owner.name) in shifted}
