"""Pairs the copies of one name on one target, so that no regression is invented and none is hidden."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from math import inf

from equiv.changes.assignment import Weights, avoid_growth
from equiv.changes.copies import End
from equiv.changes.judge import FIGURES_OF_RULES
from equiv.gpus.occupancy import get_occupancy
from equiv.model import BlockSizes, Figures
from equiv.pairing import Pairer
from equiv.results.changes import Finding

Pair = tuple[End, End]

_COLUMNS = [
    (rule, name)
    for rule in Finding
    for name in FIGURES_OF_RULES[rule] + ["occupancy"] * (rule is Finding.OCCUPANCY)
]
"""The figures in a copy's weights, each with the rule that fails if it grows."""
_CONCERNS = [
    columns for rule in Finding if (columns := [at for at, (own, _) in enumerate(_COLUMNS) if own is rule])
]
_NOTHING: Weights = tuple(0 if rule is Finding.STACK else inf for rule, _ in _COLUMNS)
"""The weights that an added kernel is compared with: no stack, and no limit on anything else."""
# A copy without one of these properties gets a unique key, so that it pairs with nothing by that property.
_IDENTIFIERS: tuple[Callable[[End], Hashable], ...] = (
    lambda end: end.likely_name or end,
    lambda end: end.place.host_symbol or end,
    lambda end: ((figures := end.row.figures).parameters, figures.launch_bound, figures.cluster),
)


def pair_variants(old: list[End], new: list[End], block_sizes: BlockSizes) -> list[Pair]:
    """Pairs old and new copies. A copy that stays unpaired was added or removed, or is a duplicate."""
    if len(old) == len(new) == 1 and not (old[0].is_duplicate and new[0].is_duplicate):
        return [(old[0], new[0])]
    firsts = _list_firsts(old), _list_firsts(new)
    if len(firsts[0]) == len(firsts[1]) == 1 and all(
        len({end.variant for end in side}) == 1 for side in (old, new)
    ):
        return _pair_copies(Pairer(old, new))
    weights = _weigh_all(old + new, block_sizes)
    by_copy = _pair(old, new, weights)
    if firsts == (old, new):
        return by_copy
    # Duplicates allow two readings: every copy has a partner, or the number of copies changed and only every
    # variant has one.
    is_even = len(old) == len(new)
    if is_even and len(firsts[0]) != len(firsts[1]):
        return by_copy
    by_variant = _pair(*firsts, weights)
    covers_all = {end.variant for end in firsts[1]} <= {end.variant for _, end in by_copy}
    is_excused = covers_all and not _has_growth(by_copy, firsts[1], weights)
    if _has_growth(by_variant, firsts[1], weights) and is_excused:
        return by_copy
    return by_variant + _pair_duplicates(old, new, by_variant)


def _list_firsts(ends: list[End]) -> list[End]:
    """The first copy of each variant, leaving out the variants that some image holds unchanged."""
    firsts: dict[Hashable, End] = {}
    for end in ends:
        if not end.is_duplicate:
            firsts.setdefault(end.variant, end)
    return list(firsts.values())


def _has_growth(pairs: Iterable[Pair], new: Iterable[End], weights: dict[End, Weights]) -> bool:
    paired = {theirs.variant for _, theirs in pairs}
    return any(_grows(weights[ours], weights[theirs]) for ours, theirs in pairs) or any(
        _grows(_NOTHING, weights[end]) for end in new if end.variant not in paired
    )


def _pair_duplicates(old: list[End], new: list[End], pairs: list[Pair]) -> list[Pair]:
    """Each further copy of an old variant pairs with a further copy of what that variant became."""
    taken = {end for pair in pairs for end in pair}
    successors = {ours.variant: theirs.variant for ours, theirs in pairs}
    pools: defaultdict[Hashable, Pairer[End]] = defaultdict(lambda: Pairer([], []))
    for end in old:
        pools[successors.get(end.variant, end.variant)].left += [end] * (end not in taken)
    for end in new:
        pools[end.variant].right += [end] * (end not in taken)
    return [pair for pairer in pools.values() for pair in _pair_copies(pairer)]


def _pair_copies(pairer: Pairer[End]) -> list[Pair]:
    return pairer.by_key(lambda end: end.place.pair) + pairer.by_position()


@lru_cache(maxsize=1 << 12)
def _weigh(target: str, figures: Figures, block_size: int) -> list[float | None]:
    occupancy = get_occupancy(target, figures, block_size)
    return [getattr(figures, name, occupancy and -occupancy.share) for _, name in _COLUMNS]


def _weigh_all(ends: list[End], block_sizes: BlockSizes) -> dict[End, Weights]:
    """The weights of each copy. A figure that any of the copies lacks counts as 0 for all."""
    rows = [
        _weigh(end.place.slot[1], end.row.figures, block_sizes(end.symbol, *end.place.slot)) for end in ends
    ]
    is_known = [None not in column for column in zip(*rows, strict=True)]
    return {
        end: tuple([(figure or 0) * known for figure, known in zip(row, is_known, strict=True)])
        for end, row in zip(ends, rows, strict=True)
    }


def _grows(old: Weights, new: Weights) -> bool:
    return any(after > before for before, after in zip(old, new, strict=True))


def list_heaviest(ends: list[End], block_sizes: BlockSizes) -> list[End]:
    """The copies that no other copy equals or outweighs in every figure."""
    weights, heaviest = _weigh_all(ends, block_sizes), list[End]()
    for end in sorted(ends, key=weights.__getitem__, reverse=True):
        if all(_grows(weights[other], weights[end]) for other in heaviest):
            heaviest.append(end)
    return heaviest


def find_fitting(old: list[End], new: End, block_sizes: BlockSizes) -> End:
    """The first old copy that is at least as heavy as the new one, or else simply the first."""
    weights = _weigh_all([*old, new], block_sizes)
    return next((end for end in old if not _grows(weights[end], weights[new])), old[0])


def _pair(old: list[End], new: list[End], weights: dict[End, Weights]) -> list[Pair]:
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    # Pairing two copies of equal weights first never makes growth harder to avoid among the rest.
    pairer = Pairer(old, new)
    equal = pairer.by_key(lambda end: (end.code, weights[end], end.owner, end.place.pair))
    equal += pairer.by_key(lambda end: (end.code, weights[end], end.owner))
    equal += pairer.by_key(lambda end: (end.code, weights[end]))
    if not pairer:
        return equal
    old, new = pairer.left, pairer.right
    likely = pairer.by_key(lambda end: end.code)
    # A snapshot of format 1 has no fingerprints.
    likely += pairer.by_key(lambda end: (end.row.code, end.row.data))
    for identify in _IDENTIFIERS:
        likely += pairer.by_key(identify, only_unique=True)
    likely += pairer.by_key(lambda end: (weights[end], end.row.figures.code, end.place.pair))
    likely += pairer.by_key(lambda end: (weights[end], end.row.figures.code))
    likely += pairer.by_key(lambda end: (weights[end], end.place.pair))
    likely += pairer.by_key(weights.__getitem__)
    if pairer:
        likely += _pair_nearest(pairer.left, pairer.right, weights)
    return equal + _mend(old, new, likely, weights)


def _pair_nearest(old: list[End], new: list[End], weights: dict[End, Weights]) -> list[Pair]:
    """Pairs copies in the order of their figures. The longer side skips a copy if its next one is nearer."""

    def get_figures(end: End) -> Weights:
        return *weights[end], end.row.figures.code or 0

    def get_distance(one: End, other: End) -> float:
        figures = zip(get_figures(one), get_figures(other), strict=True)
        return sum(
            abs(ours - theirs) / (abs(ours) + abs(theirs)) for ours, theirs in figures if ours != theirs
        )

    few, many = (sorted(side, key=get_figures) for side in sorted((old, new), key=len))
    pairs, skipped = [], 0
    for index, end in enumerate(few):
        while skipped < len(many) - len(few) and (
            get_distance(end, many[index + skipped + 1]) <= get_distance(end, many[index + skipped])
        ):
            skipped += 1
        pairs.append((end, many[index + skipped]))
    return pairs if len(old) <= len(new) else [(ours, theirs) for theirs, ours in pairs]


def _mend(old: list[End], new: list[End], likely: list[Pair], weights: dict[End, Weights]) -> list[Pair]:
    before = {theirs: weights[ours] for ours, theirs in likely}
    if not likely or not any(_grows(before.get(end, _NOTHING), weights[end]) for end in new):
        return likely
    # The lightest old variant that fits is tried first.
    old = sorted(old, key=weights.__getitem__)
    positions = {end: index for index, end in enumerate(old)}
    partners = {theirs: positions[ours] for ours, theirs in likely}
    blanks = iter(range(len(old), len(new)))
    wanted = [partners[end] if end in partners else next(blanks) for end in new]
    padded = [weights[end] for end in old] + [_NOTHING] * (len(new) - len(old))
    found = avoid_growth(padded, [weights[end] for end in new], wanted, _CONCERNS)
    taken = set(found.values())
    for index, other in enumerate(wanted):
        if index not in found and other not in taken:
            found[index] = other
            taken.add(other)
    free = (other for other in range(len(padded)) if other not in taken)
    chosen = [found[index] if index in found else next(free) for index in range(len(new))]
    return [(old[other], end) for end, other in zip(new, chosen, strict=True) if other < len(old)]
