"""Follows each kernel, device function and variable from one build to the next, on each kind and target.

Each round takes what the earlier ones left: the same name, the same name but for generated and version
parts, the same code, and the same qualified name. Tracking only explains, and never moves a verdict.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain

from equiv.demangling import get_base_name, get_short_name
from equiv.kernel_names import get_family
from equiv.model import DEFAULT_BLOCK_SIZE, Build, KernelCopy, Owner
from equiv.results.comparison import CopyTrack, FilePair
from equiv.results.tracks import How, Track
from equiv.review import stems
from equiv.review.copies import Copies, End, Ends, GetForms, Slot, get_nameless_code, get_variant
from equiv.review.variants import pair_variants

_GetKey = Callable[[End], Hashable]
"""An end whose key is None sits the round out."""


def find_tracks(
    old: Build,
    new: Build,
    files: Sequence[FilePair],
    get_forms: GetForms,
    block_size: int = DEFAULT_BLOCK_SIZE,
) -> list[Track]:
    """One track for all copies of a kernel. `files` are the pairs that `match` made of the two builds."""

    def identify(copy: KernelCopy | None) -> Hashable:
        return copy and (copy.image.kind, copy.image.target, get_variant(copy.owner, copy.member))

    distinct: dict[Hashable, Track] = {}
    for track in follow_copies(old, new, files, get_forms, block_size):
        key = identify(track.old), identify(track.new)
        if track.how is not How.COPY and (key not in distinct or track.how is How.SAME):
            distinct[key] = track
    return list(distinct.values())


def follow_copies(
    old: Build,
    new: Build,
    files: Sequence[FilePair],
    get_forms: GetForms,
    block_size: int = DEFAULT_BLOCK_SIZE,
) -> list[Track]:
    """One track for each copy that changed, moved, came or went."""
    return [each.track for each in locate_copies(old, new, files, get_forms, block_size)]


def locate_copies(
    old: Build,
    new: Build,
    files: Sequence[FilePair],
    get_forms: GetForms,
    block_size: int = DEFAULT_BLOCK_SIZE,
    with_lone: bool = True,
) -> list[CopyTrack]:
    """The same with their pairs of files and images, since links can put an image into several.

    Without `with_lone`, a file or a target on one side only is left out where nothing could pair with it.
    """
    host_symbols = {
        id(image): container.symbol
        for container in (*old.containers, *new.containers)
        if container.symbol
        for image in container.images
    }
    tracker = _Tracker(Copies(files, get_forms, host_symbols, with_lone), block_size)
    tracker.mark_spares()
    tracker.follow_names()
    tracker.follow_code()
    tracker.follow_families(old.kernels & new.kernels)
    return [*tracker.tracks, *tracker.iter_rest()]


class _Tracker:
    def __init__(self, copies: Copies, block_size: int) -> None:
        self.tracks: list[CopyTrack] = []
        self._copies = copies
        self._block_size = block_size
        self._rest = dict(copies.ends)
        self._renames: Counter[tuple[Owner, Owner]] = Counter()
        self._successors: dict[Owner, Owner] = {}

    def mark_spares(self) -> None:
        """Each variant needs one partner, however many copies it has.

        But where a file has as many of a name as before, no copy came or went, and each needs its own.
        """
        loose: set[End] = set()
        firsts: dict[Slot, list[End]] = {}
        for slot, sides in self._rest.items():
            old, new = (Counter((end.file, end.copy.owner) for end in side) for side in sides)
            uneven = {place for place, _ in old.items() ^ new.items()}
            found = [
                end
                for side in sides
                for end in side
                if not end.is_named_alike or (end.file, end.copy.owner) in uneven
            ]
            loose.update(found)
            owners, firsts[slot] = {end.copy.owner for end in found}, []
            for side in sides:
                seen: set[Hashable] = set()
                ends = (end for end in side if end.copy.owner in owners)
                for end in sorted(ends, key=lambda end: (end in loose, not end.has_namesake)):
                    end.is_repeat = end.variant in seen
                    seen.add(end.variant)
                    if not end.is_repeat:
                        firsts[slot].append(end)
        unchanged = self._copies.find_unchanged(firsts)
        for slot, each in firsts.items():
            for end in each:
                end.is_repeat = (slot, end.variant) in unchanged
        for end in loose:
            end.is_spare = end.is_repeat

    def follow_names(self) -> None:
        shifted = self._find_shifted_lambdas()

        def unless_shifted(get_key: _GetKey) -> _GetKey:
            return (lambda end: None if end.copy.owner in shifted else get_key(end)) if shifted else get_key

        self._pair_by(unless_shifted(lambda end: end.copy.owner.name))
        # Generated ids are numbered within an image, so a new one can change the others' canonical names.
        self._pair_by(unless_shifted(lambda end: end.copy.member.symbol))
        rest = (end for ends in self._rest.values() if all(ends) for side in ends for end in side)
        stems.prepare({end.copy.owner.name for end in rest})
        self._pair_by(unless_shifted(lambda end: _get_versionless(end.copy.owner)))
        self._pair_by(lambda end: (stems.get_stem(name := end.copy.owner.name), stems.list_sources(name)))
        self._pair_by(lambda end: stems.get_stem(end.copy.owner.name))

    def follow_code(self) -> None:
        for get_code in (_get_code, _get_fingerprint):
            self._pair_by(get_code, is_one_to_one=True)
            # Kernels with equal code are told apart by what is left of their names.
            codes = {
                end: code
                for ends in self._rest.values()
                for code, group in _group(ends, get_code).items()
                for end in (*group.old, *group.new)
            }
            for get_name in (_get_signature, _get_family, _get_unqualified):
                self._pair_by(partial(_get_code_and_name, codes.get, get_name), is_one_to_one=True)
        self._pair_by(lambda end: end.copy.member.code or None, is_one_to_one=True)
        self._spread_renames()
        self._pair_twins(_get_code)
        self._pair_twins(_get_fingerprint)

    def follow_families(self, kept: frozenset[str]) -> None:
        """A kernel whose name both builds have, if only on other targets, was not renamed."""

        def get_key(get_name: _GetKey, end: End) -> Hashable:
            return None if end.copy.member.symbol in kept else get_name(end)

        for get_name in (_get_signature, _get_family):
            self._pair_by(partial(get_key, get_name), is_one_to_one=True)
            self._spread_renames()

    def iter_rest(self) -> Iterator[CopyTrack]:
        for slot, ends in self._rest.items():
            for side, how in enumerate((How.REMOVED, How.ADDED)):
                private = self._find_private_copies(slot, ends[side], self._copies.ends[slot][1 - side])
                lone = {end.variant for end in ends[side] if not end.is_spare and end not in private}
                for end in ends[side]:
                    fate = how if end.variant in lone else How.COPY
                    if side:
                        yield CopyTrack(Track(None, end.copy, fate), None, end.at)
                    else:
                        yield CopyTrack(Track(end.copy, None, fate), end.at, None)

    def _find_private_copies(self, slot: Slot, ends: Sequence[End], others: Sequence[End]) -> set[End]:
        """What a header defines as static gets another generated name in each source that includes it."""
        private: defaultdict[Hashable, list[End]] = defaultdict(list)
        for end in ends:
            if stems.list_sources(end.copy.owner.name):
                private[get_nameless_code(end.copy.member)].append(end)
        if not private:
            return set()
        members = chain(
            self._copies.iter_unchanged(slot), ((end.copy.owner, end.copy.member) for end in others)
        )
        present: defaultdict[Hashable, set[str]] = defaultdict(set)
        for owner, member in members:
            if (code := get_nameless_code(member)) in private:
                present[code].add(stems.get_versionless(owner.name))
        return {
            end
            for code, names in present.items()
            for end in private[code]
            if stems.get_versionless(end.copy.owner.name) in names
        }

    def _find_shifted_lambdas(self) -> set[Owner]:
        """A lambda that came or went renumbers those after it, so that their names mislead."""
        old, new = ({end.copy.owner for ends in self._rest.values() for end in ends[side]} for side in (0, 1))
        if not any(stems.has_lambda(owner.name) for owner in old ^ new):
            return set()
        old, new = ({owner for owner in side if stems.has_lambda(owner.name)} for side in (old, new))
        stems.prepare(owner.name for owner in old | new)
        one_sided = set(map(_get_versionless, old)) ^ set(map(_get_versionless, new))
        shifted = {stems.get_stem(owner.name) for owner in old ^ new if _get_versionless(owner) in one_sided}
        return {owner for owner in old | new if stems.get_stem(owner.name) in shifted}

    def _spread_renames(self) -> None:
        """What one target has shown holds on the others, where code or names left it open."""
        keys: dict[Owner, Hashable] = {}
        for rename in sorted(self._renames, key=lambda rename: (-self._renames[rename], rename)):
            if keys.keys().isdisjoint(rename):
                keys.update(dict.fromkeys(rename, rename))
        self._pair_by(lambda end: keys.get(end.copy.owner))

    def _pair_twins(self, get_code: _GetKey) -> None:
        """As many names with one code as before: whichever became which, no code changed."""
        keys: dict[End, Hashable] = {}
        for ends in self._rest.values():
            for code, group in _group(ends, get_code).items():
                old, new = (sorted(_list_names(side)) for side in group)
                if len(old) == len(new):
                    for names, side in zip((old, new), group, strict=True):
                        ranks = {name: (code, rank) for rank, name in enumerate(names)}
                        keys.update((end, ranks.get(end.copy.owner)) for end in side)
        self._pair_by(keys.get)

    def _pair_by(self, get_key: _GetKey, is_one_to_one: bool = False) -> None:
        """With `is_one_to_one`, a key that several names of one side share pairs nothing."""
        for slot, ends in self._rest.items():
            taken: set[End] = set()
            for group in _group(ends, get_key).values():
                if is_one_to_one and any(len(_list_names(side)) != 1 for side in group):
                    continue
                if len(group.old) + len(group.new) > 2:
                    self._expect_names(group)
                pairs = pair_variants(*group, self._block_size)
                for old, new in pairs:
                    taken.update((old, new))
                    self._add(old, new)
                for side, members in enumerate(group):
                    if len(pairs) < len(members):
                        followed = {pair[side].variant for pair in pairs}
                        for end in members:
                            end.is_spare |= end.is_repeat or end.variant in followed
            if taken:
                self._rest[slot] = Ends(*([end for end in side if end not in taken] for side in ends))

    def _expect_names(self, group: Ends) -> None:
        """As on the targets before this one. A lambda's own name tells nothing, since it may have shifted."""
        for end in group.old:
            owner = end.copy.owner
            end.new_name = self._successors.get(owner, None if stems.has_lambda(owner.name) else owner)
        for end in group.new:
            end.new_name = end.copy.owner

    def _add(self, old: End, new: End) -> None:
        self._successors.setdefault(old.copy.owner, new.copy.owner)
        if old.copy.owner != new.copy.owner and old.copy.member.symbol != new.copy.member.symbol:
            how = How.RENAMED
            self._renames[old.copy.owner, new.copy.owner] += 1
        else:
            # Containers and unnamed files that hold the same names may have been paired crosswise.
            is_guess = old.file == new.file or not (old.is_named_alike or new.is_named_alike)
            is_in_place = is_guess and old.has_namesake and new.has_namesake
            how = How.SAME if old.pair == new.pair or is_in_place else How.MOVED
        self.tracks.append(CopyTrack(Track(old.copy, new.copy, how), old.at, new.at))


def _group(ends: Ends, get_key: _GetKey) -> Mapping[Hashable, Ends]:
    """Only the keys that both sides have."""
    new: defaultdict[Hashable, list[End]] = defaultdict(list)
    for end in ends.new if ends.old else ():
        if (key := get_key(end)) is not None:
            new[end.copy.owner.role, key].append(end)
    old: defaultdict[Hashable, list[End]] = defaultdict(list)
    for end in ends.old if new else ():
        if (key := (end.copy.owner.role, get_key(end))) in new:
            old[key].append(end)
    return {key: Ends(group, new[key]) for key, group in old.items()}


def _list_names(ends: Iterable[End]) -> set[Owner]:
    return {end.copy.owner for end in ends if not end.is_spare}


def _get_code(end: End) -> Hashable:
    member = end.copy.member
    return (member.code, member.data) if member.code or member.data else None


def _get_fingerprint(end: End) -> Hashable:
    return end.copy.member.fingerprint or None


def _get_code_and_name(get_code: _GetKey, get_name: _GetKey, end: End) -> Hashable:
    return (code := get_code(end)) and (code, get_name(end))


def _get_versionless(owner: Owner) -> Hashable:
    return stems.get_versionless(owner.name), stems.list_sources(owner.name)


@lru_cache(maxsize=1 << 16)
def _shorten(name: str, shorten: Callable[[str], str]) -> str:
    return stems.drop_versions(shorten(stems.get_plain_symbol(name)))


def _get_signature(end: End) -> str:
    """With template arguments, and without parameters."""
    return _shorten(end.copy.owner.name, get_short_name)


def _get_family(end: End) -> str:
    return _shorten(end.copy.owner.name, get_family).replace("<>", "")


def _get_unqualified(end: End) -> str:
    return get_base_name(_get_family(end))
