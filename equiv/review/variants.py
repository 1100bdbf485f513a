"""Pairs the kernels that go by one name, so that no regression is invented and none is hidden."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from math import inf

from equiv.gpus.occupancy import get_occupancy
from equiv.model import Figures
from equiv.pairing import Pairer
from equiv.review.assignment import Cost, avoid_growth
from equiv.review.copies import End, get_nameless_code

Pair = tuple[End, End]

_CONCERNS = ((0, 1, 2, 3), (4,), (5,), (6,))
"""The columns of a cost that `--fail-on` calls stack, occupancy, registers and shared."""
_NOTHING: Cost = (0, 0, 0, 0, inf, inf, inf)
"""What an added kernel grows from."""
_IDENTIFIERS: tuple[Callable[[End], Hashable], ...] = (
    lambda end: (end.file, end.host_symbol or end),
    lambda end: (end.new_name or end, end.file if end.is_named_alike else end),
    lambda end: end.new_name or end,
    lambda end: end.host_symbol or end,
    lambda end: end.file if end.is_named_alike else end,
    lambda end: ((figures := end.copy.figures).parameters, figures.launch_bound, figures.cluster),
)
"""An end stands for itself where it lacks the mark, and so equals no other."""


def pair_variants(old: list[End], new: list[End], block_size: int) -> list[Pair]:
    """What is not returned is added, removed or a spare copy."""
    if len(old) == len(new) == 1 and not (new[0].is_spare or new[0].is_repeat):
        return [(old[0], new[0])]
    costs = _get_costs(old + new, block_size)
    spares = {end for end in old + new if end.is_spare}
    if not (repeats := {end for end in old + new if end.is_repeat} - spares):
        return _pair_with_spares(old, new, spares, costs)
    # Copies came or went, so a file that has as many as before may have them by chance.
    by_variant = _pair_with_spares(old, new, spares | repeats, costs)
    is_whole = _pairs_all(old, {ours.variant for ours, _ in by_variant})
    if is_whole and _is_harmless(new, by_variant, costs):
        return by_variant
    by_copy = _pair_with_spares(old, new, spares, costs)
    is_excused = _is_harmless(new, by_copy, costs) and _pairs_all(new, {end.variant for _, end in by_copy})
    return by_variant if is_whole and not is_excused else by_copy


def _pairs_all(ends: list[End], paired: set[Hashable]) -> bool:
    return all(end.is_spare or end.is_repeat or end.variant in paired for end in ends)


def _is_harmless(new: list[End], pairs: Sequence[Pair], costs: dict[End, Cost]) -> bool:
    paired = {theirs.variant for _, theirs in pairs}
    added = (end for end in new if not (end.is_spare or end.is_repeat or end.variant in paired))
    return not any(_grows(costs[ours], costs[theirs]) for ours, theirs in pairs) and not any(
        _grows(_NOTHING, costs[end]) for end in added
    )


def _pair_with_spares(old: list[End], new: list[End], spares: set[End], costs: dict[End, Cost]) -> list[Pair]:
    def choose(is_old_spare: bool, is_new_spare: bool) -> tuple[list[End], list[End]]:
        taken = {end for pair in pairs for end in pair}
        return (
            [end for end in old if end not in taken and (end in spares) == is_old_spare],
            [end for end in new if end not in taken and (end in spares) == is_new_spare],
        )

    pairs: list[Pair] = []
    pairs += _pair(*choose(False, False), costs)
    if spares:
        pairs += _pair_spares(*choose(True, True), pairs)
        # Copies that were alike may have grown apart, and variants together.
        pairs += _pair(*choose(True, False), costs)
        merged = _pair(*choose(False, True), costs)
        pairs += [(ours, theirs) for ours, theirs in merged if not _grows(costs[ours], costs[theirs])]
    return pairs


def _pair_spares(old: list[End], new: list[End], pairs: Sequence[Pair]) -> list[Pair]:
    """A spare copy goes the way of its variant."""
    spares = Pairer(old, new)
    found = spares.by_key(lambda end: (end.copy.owner, end.copy.member.digests, end.file))
    found += spares.by_key(lambda end: (end.copy.owner, end.copy.member.digests))
    waiting: defaultdict[Hashable, Pairer[End]] = defaultdict(lambda: Pairer([], []))
    partners = {ours.variant: theirs.variant for ours, theirs in pairs}
    for end in spares.left:
        waiting[partners.get(end.variant)].left.append(end)
    for end in spares.right:
        waiting[end.variant].right.append(end)
    for pairer in waiting.values():
        found += pairer.by_key(lambda end: end.pair) + pairer.by_key(lambda end: end.file)
        found += pairer.by_position()
    return found


@lru_cache(maxsize=1 << 12)
def _get_cost(target: str, figures: Figures, block_size: int) -> tuple[float | None, ...]:
    occupancy = get_occupancy(target, figures, block_size)
    stack = figures.stack, figures.local, figures.spills, figures.dynamic_stack
    return *(each or 0 for each in stack), occupancy and -occupancy.share, figures.registers, figures.shared


def _get_costs(ends: Sequence[End], block_size: int) -> dict[End, Cost]:
    """A figure that one of them lacks counts for none."""
    rows = [_get_cost(end.copy.image.target, end.copy.figures._replace(code=0), block_size) for end in ends]
    is_known = [None not in column for column in zip(*rows, strict=True)]
    return {
        end: tuple((figure or 0) * known for figure, known in zip(row, is_known, strict=True))
        for end, row in zip(ends, rows, strict=True)
    }


def _grows(old: Cost, new: Cost) -> bool:
    return any(after > before for before, after in zip(old, new, strict=True))


def _pair(old: list[End], new: list[End], costs: dict[End, Cost]) -> list[Pair]:
    if not (old and new):
        return []

    def get_code(end: End) -> Hashable:
        return get_nameless_code(end.copy.member)

    # Growth is transitive, so setting aside two that cost the same never makes it harder to avoid.
    pairer = Pairer(old, new)
    equal = pairer.by_key(lambda end: (get_code(end), costs[end], end.copy.owner, end.pair))
    equal += pairer.by_key(lambda end: (get_code(end), costs[end], end.copy.owner, end.file))
    equal += pairer.by_key(lambda end: (get_code(end), costs[end], end.copy.owner))
    equal += pairer.by_key(lambda end: (get_code(end), costs[end]))
    old, new = pairer.left, pairer.right
    likely = pairer.by_key(get_code)
    # A snapshot of format 1 has no fingerprints.
    likely += pairer.by_key(lambda end: (end.copy.member.code, end.copy.member.data))
    for identify in _IDENTIFIERS:
        likely += pairer.by_key(identify, only_unique=True)
    likely += pairer.by_key(lambda end: (costs[end], end.copy.figures.code, end.pair))
    likely += pairer.by_key(lambda end: (costs[end], end.copy.figures.code))
    likely += pairer.by_key(lambda end: (costs[end], end.pair))
    likely += pairer.by_key(costs.__getitem__)
    likely += _pair_nearest(pairer.left, pairer.right, costs)
    return equal + _mend(old, new, likely, costs)


def _pair_nearest(old: list[End], new: list[End], costs: dict[End, Cost]) -> list[Pair]:
    """In the order of their figures. The longer side skips one where the next is nearer."""

    def get_figures(end: End) -> Cost:
        return *costs[end], end.copy.figures.code or 0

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


def _mend(old: list[End], new: list[End], likely: list[Pair], costs: dict[End, Cost]) -> list[Pair]:
    before = {theirs: costs[ours] for ours, theirs in likely}
    if not likely or not any(_grows(before.get(end, _NOTHING), costs[end]) for end in new):
        return likely
    # The cheapest old variant that fits is tried first.
    old = sorted(old, key=costs.__getitem__)
    positions = {end: index for index, end in enumerate(old)}
    partners = {theirs: positions[ours] for ours, theirs in likely}
    blanks = iter(range(len(old), len(new)))
    wanted = [partners[end] if end in partners else next(blanks) for end in new]
    padded = [costs[end] for end in old] + [_NOTHING] * (len(new) - len(old))
    found = avoid_growth(padded, [costs[end] for end in new], wanted, _CONCERNS)
    taken = set(found.values())
    for index, other in enumerate(wanted):
        if index not in found and other not in taken:
            found[index] = other
            taken.add(other)
    free = (other for other in range(len(padded)) if other not in taken)
    chosen = [found[index] if index in found else next(free) for index in range(len(new))]
    return [(old[other], end) for end, other in zip(new, chosen, strict=True) if other < len(old)]
