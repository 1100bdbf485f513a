"""Judges an old and a new copy of a kernel by their figures. A figure that either lacks is never compared.

A library has tens of thousands of copies and far fewer distinct figures, so each judgement is remembered.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from operator import attrgetter, ne

from equiv.changes import slower
from equiv.gpus.occupancy import get_launch_bound, get_occupancy
from equiv.gpus.targets import AMD, NVIDIA, get_vendor
from equiv.model import FIGURES, NO_FIGURES, Figures, Occupancy
from equiv.results.changes import Cost, Doubt, Finding

_NAMES, _INDICES = Figures._fields, range(len(Figures._fields))
_SHOWN = frozenset(name for name, figure in FIGURES.items() if figure.words)
_RULES = {name: Finding(figure.rule) for name, figure in FIGURES.items() if figure.rule}
FIGURES_OF_RULES = {rule: [name for name, own in _RULES.items() if own is rule] for rule in Finding}
_STACK_FIGURES = FIGURES_OF_RULES[Finding.STACK]
_get_stack_figures = attrgetter(*_STACK_FIGURES)
_NO_STACK = NO_FIGURES._replace(**dict.fromkeys(_STACK_FIGURES, 0))
_DEMANDS = ("registers", "scalar_registers", "shared", "barriers", "vgpr_blocks")
"""Occupancy never rises when one of these does."""
_SHAPE = ("launch_bound", "wave_size", "wgp_mode")
"""Occupancy may go either way when one of these changes."""


def _find_rises(old: Figures, new: Figures) -> dict[str, int]:
    """By how much each figure rose or fell, if both sides know it and it changed."""
    return {
        _NAMES[index]: after - before
        for index in compress(_INDICES, map(ne, old, new))
        if (before := old[index]) is not None and (after := new[index]) is not None
    }


def _count_own_shared(rises: dict[str, int]) -> dict[str, int]:
    """Some toolkits count the driver's share of shared memory, and others do not."""
    if "reserved_shared" in rises and (own := rises.pop("shared", 0) - rises["reserved_shared"]):
        rises["shared"] = own
    return rises


def list_changed_figures(old: Figures, new: Figures) -> tuple[str, ...]:
    return tuple(filter(_SHOWN.__contains__, _find_rises(old, new)))


@lru_cache(maxsize=1 << 15)
def judge_pair(target: str, old: Figures, new: Figures, block_size: int) -> Cost:
    if None in (old.dynamic_shared, new.dynamic_shared) and (old.dynamic_shared or new.dynamic_shared):
        cost = judge_pair(target, _without_dynamic_shared(old), _without_dynamic_shared(new), block_size)
        return cost._replace(doubt=Doubt.UNKNOWN_FIGURE)
    rises = _find_rises(old, new)
    changed, rises = tuple(filter(_SHOWN.__contains__, rises)), _count_own_shared(rises)
    # The driver may put PTX's local memory into registers, so its growth is no finding.
    if old.stack is None and new.stack is None:
        growth = max(rises.get("local", 0), 0)
        return Cost(changed=changed, growth=growth)
    if new.stub and _was_working(old, new, rises):
        return Cost(frozenset({Finding.TARGET}), changed=changed)
    # The old kernel called functions that its build lacked, so its figures are only a lower bound.
    if rises.get("unknown_callees", 0) < 0:
        return Cost(changed=changed, doubt=Doubt.UNKNOWN_FIGURE)
    findings: set[Finding] = set()
    gains: set[Finding] = set()
    for name in _RULES.keys() & rises.keys():
        (findings if rises[name] > 0 else gains).add(_RULES[name])
    gains = gains & {Finding.STACK} - findings
    before, after = _get_occupancies(target, old, new, block_size)
    lost = 0.0
    if before and after and before.share != after.share:
        (findings if after.share < before.share else gains).add(Finding.OCCUPANCY)
        lost = 1 - after.share / before.share if before.share else -1
    # A static shared array may have become a dynamic one, so the higher occupancy is no sure gain.
    if lost < 0 and rises.get("shared", 0) < 0 and _has_dynamic_shared(new):
        gains.remove(Finding.OCCUPANCY)
        lost = 0
    doubt = _find_doubt(target, old, new, rises, has_occupancy=bool(before and after))
    cost = Cost(
        frozenset(findings), frozenset(gains), changed, before, after, lost, _get_growth(rises), doubt
    )
    # A stub that gets its body back is heavier, but no slower than a kernel that did the work.
    return cost if old.stub else slower.add_signs(slower.Change(target, old, new, rises, cost))


def _without_dynamic_shared(figures: Figures) -> Figures:
    static = figures.shared and figures.shared - (figures.dynamic_shared or 0)
    return figures._replace(shared=static, dynamic_shared=None)


def _was_working(old: Figures, new: Figures, rises: dict[str, int]) -> bool:
    """Whether a kernel that is now a stub had a real body.

    CUB's EmptyKernel and its like have no parameters.
    """
    has_shrunk = min(rises.get("code", 0), rises.get("registers", 0)) < 0
    return new.parameters != 0 and (has_shrunk if old.stub is None else not old.stub)


def _find_doubt(
    target: str, old: Figures, new: Figures, rises: dict[str, int], has_occupancy: bool
) -> Doubt | None:
    """Why the figures cannot be judged, if so. For code that is compiled at load, `outcomes` decides that."""
    if old.registers is None and new.registers is None:
        return None
    if None in (old.launch_bound, new.launch_bound):
        return Doubt.NO_LAUNCH_BOUND if None not in (old.stack, new.stack) else Doubt.UNKNOWN_FIGURE
    # Only instructions tell how much `alloca` takes. An older snapshot lacks the frames of recursion.
    is_open = (
        (new.alloca and old.alloca != 0)
        or new.unknown_callees
        or (new.callee_stack and old.callee_stack is None)
    )
    # On NVIDIA and AMD, the stack includes any spills that are not known. On Intel it does not.
    is_counted_once = None in (old.spills, new.spills) and (old.spills or new.spills)
    lacks_spills = is_counted_once and get_vendor(target) not in (NVIDIA, AMD)
    if is_open or lacks_spills or None in (old.stack, new.stack, old.registers, new.registers):
        return Doubt.UNKNOWN_FIGURE
    if has_occupancy:
        return None
    may_be_lower = any(rises.get(name, 0) > 0 for name in _DEMANDS) or not rises.keys().isdisjoint(_SHAPE)
    return Doubt.NO_OCCUPANCY_TABLE if may_be_lower else None


def _get_occupancies(
    target: str, old: Figures, new: Figures, block_size: int
) -> tuple[Occupancy | None, Occupancy | None]:
    if None in (old.tensor_memory, new.tensor_memory):
        old, new = (it._replace(tensor_memory=None) if it.tensor_memory else it for it in (old, new))
    # If all of a cubin's shared memory was dynamic and is now static, assume that its size stayed the same.
    was_all_dynamic = old.shared == old.reserved_shared and get_vendor(target) == NVIDIA
    if was_all_dynamic and _has_dynamic_shared(old) and not _has_dynamic_shared(new):
        old = old._replace(shared=new.shared, reserved_shared=new.reserved_shared)
    # A side with no launch bound is judged at the other side's bound.
    block = get_launch_bound(old) or get_launch_bound(new) or block_size
    return get_occupancy(target, old, block), get_occupancy(target, new, block)


def _has_dynamic_shared(figures: Figures) -> bool:
    """Whether a launch may add shared memory.

    False in an older snapshot, which is known by its lack of `stub`.
    """
    return figures.dynamic_shared is None and figures.stub is not None


def _get_growth(rises: dict[str, int]) -> int:
    """The growth of the stack or of spills, whichever is larger, since spills need not lie in the stack."""
    frame, spills = rises.get("stack", 0) + rises.get("local", 0), rises.get("spills", 0)
    return max(frame, spills) if max(frame, spills) > 0 else min(frame, spills)


@lru_cache(maxsize=1 << 15)
def judge_lone(target: str, figures: Figures, block_size: int, is_new: bool) -> Cost:
    occupancy = get_occupancy(target, figures, block_size)
    return Cost(new_occupancy=occupancy) if is_new else Cost(old_occupancy=occupancy)


def has_stack(figures: Figures) -> bool:
    """Whether machine code has a stack.

    PTX never counts, since the driver may put its arrays into registers.
    """
    return figures.stack is not None and any(_get_stack_figures(figures))


def judge_added(target: str, new: Figures, elsewhere: Sequence[Figures], block_size: int) -> Cost:
    """Judges a copy that only the new build has.

    A new kernel is compared with an empty stack, and an old kernel on a new target with its figures
    `elsewhere`, on the old targets.
    """
    cost = judge_lone(target, new, block_size, is_new=True)
    rises = [_find_rises(old, new) for old in elsewhere or [_NO_STACK]] if has_stack(new) else []
    if rises and all(any(each.get(name, 0) > 0 for name in _STACK_FIGURES) for each in rises):
        return cost._replace(findings=frozenset({Finding.STACK}), growth=min(map(_get_growth, rises)))
    return cost


def judge_callee(target: str, growth: int) -> Cost:
    """The cost to a kernel of a called function whose frame grew by `growth` bytes, outside its figures."""
    cost = Cost(frozenset({Finding.STACK}), growth=growth)
    return slower.add_signs(slower.Change(target, NO_FIGURES, NO_FIGURES, {"stack": growth}, cost))
