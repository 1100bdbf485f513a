"""Judges one copy of a kernel on one target by its figures."""

from collections.abc import Iterator

from equiv.gpus.occupancy import get_occupancy
from equiv.model import Figures, KernelCopy, Occupancy, Role
from equiv.results.review import Cost, Doubt, Finding, Site

# Occupancy never rises with the first, and may go either way with the second.
_DEMANDS = ("registers", "scalar_registers", "barriers", "vgpr_blocks")
_SHAPE = ("launch_bound", "wave_size", "wgp_mode")
_NONE: frozenset[Finding] = frozenset()
_Judgement = tuple[frozenset[Finding], frozenset[Finding], int, Doubt | None]


class SiteJudge:
    """A library has tens of thousands of copies and far fewer distinct figures, so it remembers."""

    def __init__(self, block_size: int) -> None:
        self._block_size = block_size
        self._costs: dict[object, tuple[Figures, Occupancy | None]] = {}
        self._has_lost_names: dict[tuple[int, int], bool] = {}

    def has_same_code(self, old: KernelCopy, new: KernelCopy) -> bool:
        """Names in the code may differ only if some name is gone. Otherwise it refers to something else."""
        if (old.member.code, old.member.data) == (new.member.code, new.member.data):
            return True
        if not old.member.has_same_code(new.member):
            return False
        if (key := (id(old.form), id(new.form))) not in self._has_lost_names:
            gone = old.form.members.keys() - new.form.members.keys()
            self._has_lost_names[key] = any(owner.role is not Role.KERNEL for owner in gone)
        return old.owner != new.owner or self._has_lost_names[key]

    def get_cost(self, copy: KernelCopy) -> Cost:
        key = copy.image.target, copy.member.resources, copy.form.has_launch_figures
        if (known := self._costs.get(key)) is None:
            figures = copy.figures
            known = self._costs[key] = figures, get_occupancy(copy.image.target, figures, self._block_size)
        return Cost(copy.member.symbol, copy.image.file, *known)

    def judge_pair(self, old: KernelCopy, new: KernelCopy, target: str) -> Site:
        before, after = self.get_cost(old), self.get_cost(new)
        findings, gains, growth, doubt = (
            (_NONE, _NONE, 0, None)
            if before.figures is after.figures
            else self._compare(new.image.target, before, after)
        )
        if not self.has_same_code(old, new):
            findings |= {Finding.CODE}
        is_metadata_changed = old.member.metadata != new.member.metadata
        return Site(
            new.image.kind, target, before, after, findings, gains, growth, is_metadata_changed, doubt=doubt
        )

    def judge_added(self, new: KernelCopy, target: str, elsewhere: list[KernelCopy]) -> Site:
        """It grows from zero, unless it is the kernel of `elsewhere` built for one more target."""
        after = self.get_cost(new)
        known = [self.get_cost(copy).figures for copy in elsewhere] or [Figures()]
        is_worse = all(_uses_more_memory(figures, after.figures) for figures in known)
        growth = _get_memory(after.figures) - max(map(_get_memory, known))
        findings = frozenset({Finding.CODE, Finding.STACK} if is_worse else {Finding.CODE})
        return Site(new.image.kind, target, None, after, findings, stack_growth=growth if is_worse else 0)

    def _compare(self, target: str, before: Cost, after: Cost) -> _Judgement:
        old, new = before.figures, after.figures
        if old.stack is None or new.stack is None:
            return _NONE, _NONE, 0, None
        findings, gains = set(_iter_growths(old, new)), set()
        if Finding.STACK not in findings and _uses_more_memory(new, old):
            gains.add(Finding.STACK)
        doubt = None
        if before.occupancy is None or after.occupancy is None:
            doubt = self._doubt_occupancy(target, old, after)
        elif before.occupancy.share != after.occupancy.share:
            (findings if after.occupancy.share < before.occupancy.share else gains).add(Finding.OCCUPANCY)
        return frozenset(findings), frozenset(gains), _get_memory(new) - _get_memory(old), doubt

    def _doubt_occupancy(self, target: str, old: Figures, after: Cost) -> Doubt | None:
        """There is none if the figures that both sides have cannot have lowered it."""
        new = after.figures
        if old.registers is None or new.registers is None:
            return Doubt.NO_LAUNCH_BOUND
        demands_more = _get_own_shared(new, old) > _get_own_shared(old, new) or any(
            before < now for before, now in _iter_known(old, new, _DEMANDS)
        )
        if old.launch_bound is not None and new.launch_bound is not None:
            is_reshaped = any(before != now for before, now in _iter_known(old, new, _SHAPE))
            return Doubt.NO_OCCUPANCY_TABLE if demands_more or is_reshaped else None
        if demands_more and after.occupancy:
            # Most growth stays within one step of occupancy, which the new launch bound is enough to show.
            alike = new._replace(
                **{name: figure for name, figure in old._asdict().items() if figure is not None}
            )
            occupancy = get_occupancy(target, alike, self._block_size)
            demands_more = occupancy is None or occupancy.share > after.occupancy.share
        return Doubt.NO_LAUNCH_BOUND if demands_more else None


def _iter_growths(old: Figures, new: Figures) -> Iterator[Finding]:
    if _uses_more_memory(old, new):
        yield Finding.STACK
    if old.registers is not None and old.registers < (new.registers or 0):
        yield Finding.REGISTERS
    if _get_own_shared(new, old) > _get_own_shared(old, new):
        yield Finding.SHARED


def _uses_more_memory(old: Figures, new: Figures) -> bool:
    return (
        (new.stack or 0) > (old.stack or 0)
        or (new.local or 0) > (old.local or 0)
        or (new.spills or 0) > (old.spills or 0)
        or bool(new.dynamic_stack and not old.dynamic_stack)
    )


def _get_memory(figures: Figures) -> int:
    """Intel counts its spills apart from the stack, and AMD's may lie in other registers."""
    return max((figures.stack or 0) + (figures.local or 0), figures.spills or 0)


def _get_own_shared(figures: Figures, other: Figures) -> int:
    """Without the driver's share, which some toolkits count and others do not, if both sides tell it."""
    return (figures.shared or 0) - (0 if other.reserved_shared is None else figures.reserved_shared or 0)


def _iter_known(old: Figures, new: Figures, names: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    pairs = ((getattr(old, name), getattr(new, name)) for name in names)
    return (pair for pair in pairs if None not in pair)
