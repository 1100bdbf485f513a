"""The gates on kernels' figures: `--at-most` and `--at-least`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from equiv.audit.findings import Scope, make_gate, name_files
from equiv.audit.kernels import is_closed
from equiv.gpus.kinds import WITH_FIGURES
from equiv.gpus.targets import AMD, INTEL, NVIDIA, get_vendor
from equiv.model import Build, Kind
from equiv.ordering import natural
from equiv.policy.entries import list_reasons, make_fault
from equiv.policy.limits import get_figure
from equiv.results.check import Finding, Reading
from equiv.results.gates import Answer, Gate, get_worst_answer
from equiv.results.kernels import KernelRow
from equiv.results.policy import AT_MOST, OCCUPANCY, Entry, Fault, Limit, format_figure

_VENDORS_WITHOUT = {"scalar_registers": (NVIDIA, INTEL), "barriers": (AMD,)}
_NOT_FROM_CALLEES = ("code", "parameters")
_ON_THE_STACK = ((AT_MOST, "stack"), (AT_MOST, "spills"))


class _Fault(NamedTuple):
    answer: Answer
    figure: str
    value: float | None
    words: str
    """What stands before the targets."""
    note: str = ""


def require_limits(
    build: Build, rows: Sequence[KernelRow], limits: Sequence[Limit], scope: Scope
) -> tuple[Gate, list[Finding]]:
    """The limits are all of one gate."""
    name, asked = limits[0].gate, ", ".join(map(str, limits))
    measured = {(row.symbol, get_vendor(row.target)) for row in rows if row.has_figures}
    faults: defaultdict[str, list[tuple[KernelRow, _Fault]]] = defaultdict(list)
    judged: set[Limit] = set()
    for row in rows:
        if row.has_figures:
            for limit in limits:
                if get_vendor(row.target) not in _VENDORS_WITHOUT.get(limit.figure, ()):
                    judged.add(limit)
                    if fault := _judge(row, limit):
                        faults[row.symbol].append((row, fault))
        elif (row.symbol, get_vendor(row.target)) not in measured:
            fault = _Fault(Answer.UNKNOWN, "", None, f"has no figures, since it is only {row.kind}")
            faults[row.symbol].append((row, fault))
    scope.entries.prepare(faults)
    accepted: dict[str, list[Entry]] = {}
    for symbol, found in faults.items():
        excuses = [_find_excuses(row, fault, name, scope) for row, fault in found]
        if all(excuses):
            accepted[symbol] = [entry for each in excuses for entry in each]
        else:
            faults[symbol] = [each for each, entries in zip(found, excuses, strict=True) if not entries]
    worst_first = sorted(
        faults, key=lambda symbol: -max(_weigh(fault, limits) for _, fault in faults[symbol])
    )
    findings = [
        _make_finding(name, symbol, faults[symbol], accepted.get(symbol, [])) for symbol in worst_first
    ]

    notes = list(_iter_unopened(build))
    if not measured:
        notes.append(
            "only machine code has figures: add a real target, such as -arch=sm_90, and link the code"
        )
    else:
        notes += (f"no kernel here has the figure {it.figure}" for it in limits if it not in judged)
    counted = [each.answer for each in findings if not each.is_accepted]
    answer = get_worst_answer([*counted, *[Answer.UNKNOWN] * bool(notes)])
    total = len({row.symbol for row in rows})
    message = _sum_up(asked, counted, len(accepted), total) if measured else "there are no figures to judge"
    if fallbacks := sorted({row.kind for row in rows if not row.has_figures} | _list_closed_kinds(build)):
        message += f" (not judged: {', '.join(fallbacks)})"
    dynamic = {row.symbol for row in rows if row.occupancy and row.figures.dynamic_shared is None}
    if dynamic and any(limit.figure in ("shared", OCCUPANCY) for limit in limits):
        kernels = f"{len(dynamic):,} kernel{'s' * (len(dynamic) > 1)}"
        message += f" (dynamic shared memory is not known for {kernels}, and is not counted)"
    notes += dict.fromkeys(
        fault.note
        for symbol in worst_first
        if symbol not in accepted
        for _, fault in faults[symbol]
        if fault.note
    )
    return make_gate(name, answer, message, notes, findings)


def _find_excuses(row: KernelRow, fault: _Fault, gate: str, scope: Scope) -> list[Entry]:
    """A ceiling takes the place of the limit on its own figure, and of no other."""
    found = [
        entry
        for entry in scope.entries.find([row.symbol], row.kind, row.target)
        if entry.accepts_all
        or any(it[:2] == (gate, fault.figure) and not _judge(row, it) for it in entry.ceilings)
    ]
    scope.entries.use(found)
    return found


def _advise(gate: str, row: KernelRow, fault: _Fault) -> Fault:
    if fault.value is not None:
        ceiling = Limit.ceiling(fault.figure, fault.value)
        if ceiling.gate == gate and not _judge(row, ceiling):
            return make_fault(row.symbol, row.kind, row.target, (ceiling,))
    return make_fault(row.symbol, row.kind, row.target)


def require_size(build: Build, limit: Limit, kernels: Gate | None) -> Gate:
    """`kernels` is what the same flag asks of the kernels."""
    size = sum(container.stored_size for container in build.containers)
    answer, verb = (Answer.PASSED, "meets") if limit.allows(size) else (Answer.FAILED, "does not meet")
    message = f"the device code takes {size:,} bytes, which {verb} size={limit.value:,}"
    if not kernels:
        return Gate(limit.gate, answer, message)
    answer = get_worst_answer([answer, kernels.answer])
    return kernels._replace(answer=answer, message=f"{message}; {kernels.message}")


def _judge(row: KernelRow, limit: Limit) -> _Fault | None:
    if fault := _judge_figure(row, limit):
        return fault
    lacks_callees = row.kind == Kind.CUBIN and row.figures.callee_stack is None
    if lacks_callees and (limit.gate, limit.figure) in _ON_THE_STACK:
        note = "this older snapshot does not tell the stack of recursion and alloca: take it again"
        return _Fault(Answer.UNKNOWN, limit.figure, None, f"{limit.figure} is not known", note)
    return None


def _judge_figure(row: KernelRow, limit: Limit) -> _Fault | None:
    figures, figure = row.figures, limit.figure
    value = get_figure(figure, figures, row.occupancy)
    if figure == "spills" and value is None and figures.stack is not None:
        return _judge_hidden_spills(row, limit)
    if value is None:
        note = (
            "equiv cannot read this figure on every target. If the build is an older snapshot, take it again"
        )
        return _Fault(Answer.UNKNOWN, figure, None, f"{figure} is not known", note)
    words = f"{figure} {format_figure(figure, value)}"
    is_open_ended = figure == "stack" and figures.dynamic_stack
    if is_open_ended and limit.allows(value) == (limit.gate == AT_MOST):
        note = (
            "a dynamic stack comes from recursion, indirect calls or alloca, and the file does not bound it"
        )
        return _Fault(Answer.UNKNOWN, figure, value, f"{words} plus a dynamic stack", note)
    may_grow = figures.unknown_callees and figure not in _NOT_FROM_CALLEES
    if may_grow and limit.allows(value) == ((limit.gate == AT_MOST) != (figure == OCCUPANCY)):
        note = "a kernel calls a function that is not in this build: check the program after its device link"
        return _Fault(Answer.UNKNOWN, figure, value, f"{words} without its callees", note)
    if limit.allows(value):
        return None
    if figure == OCCUPANCY and row.occupancy and row.occupancy.limit:
        words += f" (limited by {row.occupancy.limit})"
    note = ""
    if figure == "shared" and figures.reserved_shared:
        note = f"from sm_90, shared includes the {figures.reserved_shared:,} bytes that the driver reserves"
    return _Fault(Answer.FAILED, figure, value, words, note)


def _judge_hidden_spills(row: KernelRow, limit: Limit) -> _Fault | None:
    """Where a compiler does not count its spills, their bytes are at most those of the frame."""
    frame = (row.figures.stack or 0) + (row.figures.local or 0)
    is_open_ended = row.figures.dynamic_stack or row.figures.unknown_callees
    if limit.gate == AT_MOST and limit.allows(frame) and not is_open_ended:
        return None
    words = "may spill into a stack of unknown size" if is_open_ended else f"may spill up to {frame:,} bytes"
    note = (
        "cubins before CUDA 12.8, some of Intel's binaries and older snapshots do not tell spills from other "
        "uses of a stack frame: --at-most stack=0 forbids both"
    )
    return _Fault(Answer.UNKNOWN, limit.figure, None, words, note)


def _weigh(fault: _Fault, limits: Sequence[Limit]) -> float:
    """How far beyond its limit, as a share of that."""
    if fault.value is None:
        return 0
    return max(abs(fault.value - it.value) / (it.value or 1) for it in limits if it.figure == fault.figure)


def _make_finding(
    gate: str, symbol: str, faults: Sequence[tuple[KernelRow, _Fault]], excuses: Sequence[Entry]
) -> Finding:
    targets: defaultdict[str, dict[str, None]] = defaultdict(dict)
    ordered = sorted(faults, key=lambda pair: (pair[1].figure, natural(pair[0].target)))
    for row, fault in ordered:
        targets[fault.words][row.target] = None
    message = "; ".join(f"{words} on {', '.join(found)}" for words, found in targets.items())
    files = tuple(dict.fromkeys(file for row, _ in faults for file in row.files))
    readings = dict.fromkeys(Reading(it.figure, row.target, it.value) for row, it in ordered if it.figure)
    answer = get_worst_answer(fault.answer for _, fault in faults)
    advice = () if excuses else tuple(_advise(gate, *each) for each in faults)
    return Finding(
        gate,
        symbol,
        answer,
        bool(excuses),
        message,
        files,
        (),
        tuple(readings),
        list_reasons(excuses),
        advice,
    )


def _list_closed_kinds(build: Build) -> set[str]:
    return {image.kind for image in build.images if is_closed(image)}


def _iter_unopened(build: Build) -> Iterator[str]:
    """Images whose kernels are not even named, with no machine code beside them to stand for them."""
    files: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for container in build.containers:
        if not any(image.kind in WITH_FIGURES for image in container.images):
            for image in filter(is_closed, container.images):
                files[image.kind][image.file] = None
    for kind, found in files.items():
        yield f"the {kind} {name_files(list(found))} cannot be taken apart; --skip-kind {kind} leaves it out"


def _sum_up(asked: str, answers: Sequence[Answer], accepted: int, total: int) -> str:
    failed, unknown = answers.count(Answer.FAILED), answers.count(Answer.UNKNOWN)
    among = f"of {total:,} kernel{'s' * (total > 1)}"
    if failed:
        parts = [f"{failed:,} {among} {'does' if failed == 1 else 'do'} not meet {asked}"]
        parts += [f"{unknown:,} more may not"] if unknown else []
    elif unknown:
        parts = [f"{unknown:,} {among} may not meet {asked}"]
    else:
        parts = [f"{total - accepted:,} {among} {'meets' if total - accepted == 1 else 'meet'} {asked}"]
    return "; ".join([*parts, f"{accepted:,} accepted"] if accepted else parts)
