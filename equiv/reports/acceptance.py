"""The `--accept` flags and `[[kernel]]` entries that excuse some faults, and no other kernel or target."""

import json
import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from equiv.demangling import demangle, get_short_name
from equiv.kernel_names import Glob, Spellings, get_family, split_name
from equiv.model import Build
from equiv.ordering import natural
from equiv.reports.screen import Fact
from equiv.results.policy import AT_MOST, OCCUPANCY, Entry, Fault, Limit

TO_ACCEPT = "to accept"
ON_A_SCREEN = 3
_LONGEST_GLOB = 200
_MOST_NAMESAKES = 50
"""With more, a kernel on the page goes by its symbol, which spares spelling all the others."""


def advise(faults: Sequence[Fault], build: Build, given: Sequence[Entry], most: int | None) -> Iterator[Fact]:
    """`most` is how many entries there is room for. With None, there is room for all."""
    # Each template takes an entry, and working the entries out spells every kernel of the build.
    is_crowded = most and len({split_name(fault.symbol) for fault in faults}) > most
    entries = [] if is_crowded else list(islice(_iter_entries(faults, build), most and most + 1))
    if is_crowded or (most and (entries[most:] or any(len(it.name) > _LONGEST_GLOB for it in entries))):
        targets = sorted({fault.target for fault in faults if fault.symbol == "*"}, key=natural)
        dropped = shlex.join(word for it in targets for word in ("--accept", Entry("*", it).as_flag))
        rest = "-v gives all the --accept flags, and the entries for a policy file"
        yield Fact(TO_ACCEPT, f"A dropped target takes {dropped}. {rest}" if dropped else rest)
    elif entries:
        yield from _spell(entries, build, given)


def advise_each(
    faults: Sequence[Fault], build: Build, given: Sequence[Entry]
) -> dict[str, dict[str, list[Fact]]]:
    """For each kernel by itself and then by target. The empty target stands for all targets."""
    by_symbol: defaultdict[str, list[Fault]] = defaultdict(list)
    for fault in faults:
        by_symbol[fault.symbol].append(fault)
    namesakes = _group_by_name(build.kernels if faults else ())
    make_select = cache(lambda name: _make_select(namesakes[name]))
    advice = {}
    for symbol, own in by_symbol.items():
        name, base = symbol, split_name(symbol)[-1]
        if len(namesakes[base]) <= _MOST_NAMESAKES:
            name = next(_name_apart({symbol: own}, make_select(base), "")).name
        entries = (
            _make_entry(name, target, [fault for fault in own if target in ("", fault.target)])
            for target in ("", *(fault.target for fault in own))
        )
        advice[symbol] = {entry.target: list(_spell([entry], build, given)) for entry in entries}
    return advice


def _spell(entries: Sequence[Entry], build: Build, given: Sequence[Entry]) -> Iterator[Fact]:
    # A flag displaces the key `accept` of a policy file, whose values are therefore repeated.
    kept = [entry for entry in given if entry.is_flag and build.policy_file]
    flags = shlex.join(word for entry in (*kept, *entries) for word in ("--accept", entry.as_flag))
    yield Fact(TO_ACCEPT, flags, is_command=True)
    if build.policy_file or any(entry.ceilings for entry in entries):
        file = build.policy_file or "equiv.toml"
        table = "tool.equiv.kernel" if os.path.basename(file) == "pyproject.toml" else "kernel"
        lines = tuple(line for entry in entries for line in _iter_toml(entry, table))
        yield Fact("or add to", file, lines, is_command=True)


def _iter_entries(faults: Sequence[Fault], build: Build) -> Iterator[Entry]:
    families: defaultdict[tuple[str, ...], list[Fault]] = defaultdict(list)
    for fault in faults:
        families[split_name(fault.symbol)].append(fault)
    targets: dict[str, set[str]] = {fault.symbol: set() for fault in faults}
    for image in build.images:
        for symbol in targets.keys() & image.outline.kernels:
            targets[symbol].update(image.targets)
    namesakes = _group_by_name(build.kernels if faults else ())
    for family, own in families.items():
        at_fault = {fault.symbol for fault in own}
        by_target: defaultdict[str, dict[str, list[Fault]]] = defaultdict(dict)
        for fault in own:
            by_target[fault.target].setdefault(fault.symbol, []).append(fault)
        built = {target for symbol in at_fault for target in targets[symbol]}
        is_everywhere = built == {target.replace("compute_", "sm_") for target in by_target}
        if is_everywhere and all(each.keys() == at_fault for each in by_target.values()):
            whole = {it: [fault for each in by_target.values() for fault in each[it]] for it in at_fault}
            by_target = defaultdict(dict, {"": whole})
        select = _make_select(namesakes[family[-1]])
        for target in sorted(by_target, key=natural):
            yield from _name_apart(by_target[target], select, target)


def _group_by_name(symbols: Iterable[str]) -> defaultdict[str, set[str]]:
    """Each kernel is under its name and under each of its namespaces, since a `*` can match the rest."""
    groups = defaultdict(set)
    for symbol in symbols:
        for name in split_name(symbol):
            groups[name].add(symbol)
    return groups


def _make_select(symbols: Iterable[str]) -> Callable[[str], set[str]]:
    spellings = Spellings(symbols)
    return cache(lambda glob: spellings.select(Glob(glob)))


def _name_apart(
    faults: dict[str, list[Fault]], select: Callable[[str], set[str]], target: str
) -> Iterator[Entry]:
    """Each glob is the shortest that matches no kernel that is not at fault."""
    rest = dict(faults)
    for symbol in filter(rest.__contains__, sorted(faults)):
        names = (get_family(symbol).replace("<>", ""), get_short_name(symbol), demangle(symbol))
        name = next((each for each in names if select(each) <= faults.keys()), symbol)
        own = [fault for each in select(name) | {symbol} for fault in rest.pop(each, ())]
        yield _make_entry(name, target, own)


def _make_entry(name: str, target: str, own: Sequence[Fault]) -> Entry:
    has_ceilings = all(fault.ceilings for fault in own)
    ceilings = _join(limit for fault in own for limit in fault.ceilings) if has_ceilings else ()
    return Entry(name, target, not has_ceilings, ceilings)


def _join(limits: Iterable[Limit]) -> tuple[Limit, ...]:
    widest_last = sorted(limits, key=lambda limit: limit.value if limit.gate == AT_MOST else -limit.value)
    return tuple(sorted({limit.figure: limit for limit in widest_last}.values(), reverse=True))


def _iter_toml(entry: Entry, table: str) -> Iterator[str]:
    yield f"[[{table}]]"
    yield f"name = {json.dumps(entry.name)}"
    if entry.target:
        yield f"target = {json.dumps(entry.target)}"
    ceilings = ", ".join(
        f"{it.figure} = {json.dumps(it.spelt_value) if it.figure == OCCUPANCY else it.spelt_value}"
        for it in entry.ceilings
    )
    yield f"accept = {f'{{ {ceilings} }}' if ceilings else 'true'}"
    yield 'reason = ""'
