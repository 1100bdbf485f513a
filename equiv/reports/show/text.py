"""One kernel's changes: a summary, then a unified diff of each part."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from equiv.demangling import demangle
from equiv.model import Category, Role, Verdict
from equiv.reports.build_summary import describe_problem, describe_selections
from equiv.reports.figures import describe_figures
from equiv.reports.problems import advise
from equiv.reports.screen import LABEL_WIDTH, WIDTH, Line, Screen, Style, Styled, wrap
from equiv.reports.words import count, name_innermost, name_rest, name_some, name_targets
from equiv.results.changes import Status
from equiv.results.show import Depth, Hunk, KernelDiff, KernelVerdict, PartDiff, Place, UnclearName

_MOST_LISTED = 8
_MOST_CANDIDATES = 20
_MOST_OPCODES = 3
_ALL = 1 << 30
_ROLES = {Role.KERNEL: "kernel", Role.FUNCTION: "device function", Role.VARIABLE: "device variable"}
_VERDICT_STYLES = {
    KernelVerdict.UNCHANGED: Style.GOOD,
    KernelVerdict.CHANGED: Style.BAD,
    KernelVerdict.UNPROVEN: Style.WARNING,
}
_LINE_STYLES = {" ": Style.PLAIN, "-": Style.BAD, "+": Style.GOOD}
_DEPTHS = {
    Depth.UNKNOWN: "different instructions; only a disassembler can tell whether it is more than scheduling",
    Depth.SCHEDULING: "only scheduling: the same instructions, in another order or with other waits",
    Depth.OPERANDS: "the same opcodes with other operands",
}
_NO_CODE = "a snapshot holds no code, so there is no diff to show; give two builds"


def render(result: KernelDiff, verbose: bool) -> Screen:
    role, symbol, _ = result.subject
    verdict = Styled(result.verdict.upper(), _VERDICT_STYLES[result.verdict])
    screen: list[Line] = [[verdict, f"  {_ROLES[role]} ", Styled(demangle(symbol), Style.STRONG)]]
    shown = result.diffs if verbose else _drop_echoes(result.diffs)
    facts = list(_iter_facts(result, verbose))
    if left_out := sorted({diff.name for diff in result.diffs if diff not in shown}):
        facts.append(("not shown", f"{', '.join(left_out)} (-v shows them)"))
    previous = ""
    for label, text in facts:
        screen.append([Styled(f"  {'' if label == previous else label:{LABEL_WIDTH}}", Style.FAINT), text])
        previous = label
    for title, diffs in groupby(shown, lambda diff: _get_title(diff, shown[diff], verbose)):
        screen += ["", Styled(title, Style.STRONG), *(line for diff in diffs for line in _iter_diff(diff))]
    return screen


def render_candidates(error: UnclearName, verbose: bool) -> Screen:
    screen: list[Line] = [f"equiv: {error}"]
    shown = error.candidates if verbose else error.candidates[:_MOST_CANDIDATES]
    for role, symbol, is_changed in shown:
        screen.append(f"  {demangle(symbol)}  ({'changed ' * is_changed}{_ROLES[role]})")
        if demangle(symbol) != symbol:
            screen.append(f"    {symbol}")
    if rest := len(error.candidates) - len(shown):
        screen.append(f"  {name_rest(rest)}")
    return screen


def _drop_echoes(diffs: Mapping[PartDiff, tuple[Place, ...]]) -> Mapping[PartDiff, tuple[Place, ...]]:
    """A secondary part is worth its lines only where nothing else of its category differs."""
    covered = {
        (it.category, place) for it, places in diffs.items() if not it.is_secondary for place in places
    }
    return {
        diff: places
        for diff, places in diffs.items()
        if not (diff.is_secondary and covered.issuperset((diff.category, place) for place in places))
    }


def _iter_facts(result: KernelDiff, verbose: bool) -> Iterator[tuple[str, str]]:
    most = _ALL if verbose else _MOST_LISTED
    comparison, symbol = result.comparison, result.subject.symbol
    if summary := summarise(result, _ALL if verbose else _MOST_OPCODES):
        yield "in short", summary
    if demangle(symbol) != symbol:
        yield "symbol", symbol
    for new_symbol in sorted({site.new_symbol for site in result.sites} - {""}):
        yield "renamed to", demangle(new_symbol)
    if result.moved_to:
        yield "moved to", name_some(result.moved_to, _ALL if verbose else 1)
    elif any(site.status is Status.MOVED for site in result.sites):
        yield "moved to", "the place of another kernel of this name"
    yield from _iter_sites(result, most)
    if result.unchanged_targets:
        yield "unchanged", f"on {name_targets(result.unchanged_targets, most=most)}"
    if result.verdict is not KernelVerdict.CHANGED and comparison.verdict is Verdict.DIFFERING:
        yield "elsewhere", _describe_the_rest(result)
    if result.passed_over:
        names = [demangle(each.symbol) for each in result.passed_over]
        yield "also matches", name_some(names, _ALL if verbose else 1)
    if comparison.left.policy_file:
        yield "policy", comparison.left.policy_file
    if selections := describe_selections(comparison.left.selections):
        yield "narrowed by", selections
    troubles = [*(": ".join(describe_problem(problem)) for problem in comparison.problems), *result.doubts]
    yield from (("problem", trouble) for trouble in troubles[:most])
    if len(troubles) > most:
        yield "problem", name_rest(len(troubles) - most)
    for fact in advise(comparison.problems, comparison.left, comparison.right):
        yield from ((fact.label, line) for line in wrap(fact.text, WIDTH - LABEL_WIDTH - 2))
    yield from (("not decoded", notice) for notice in result.notices)
    if result.has_snapshot:
        yield "snapshot", _NO_CODE


def summarise(result: KernelDiff, most: int = _MOST_OPCODES) -> str:
    """One line on the kind of change. Empty unless both sides have the kernel and something differs."""
    paired = [site for site in result.sites if site.status not in (Status.ADDED, Status.REMOVED)]
    if not paired or result.subject.role is Role.VARIABLE:
        return ""
    if not any(Category.CODE in site.categories for site in paired):
        return "its instructions are the same"
    if result.code_change is None:
        return "its code changed" + ", but equiv cannot decode it to say how" * (not result.has_snapshot)
    (depth, came, went), place = result.code_change
    where = f"({place.kind} for {place.target})"
    if depth is not Depth.OPCODES:
        return f"{_DEPTHS[depth]} {where}"
    lists = (
        f"{verb}: {name_some([f'{number} {opcode}' for opcode, number in opcodes], most)}"
        for verb, opcodes in (("added", came), ("removed", went))
        if opcodes
    )
    return f"different opcodes {where}; {'; '.join(lists)}"


def _iter_sites(result: KernelDiff, most: int) -> Iterator[tuple[str, str]]:
    groups: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    figures: defaultdict[str, set[str]] = defaultdict(set)
    for site in result.sites:
        if site.status is Status.CHANGED:
            what = ", ".join(category for category in Category if category in site.categories)
            groups[site.status, f"{what} of the {site.kind}"].add(site.target)
        elif site.status in (Status.ADDED, Status.REMOVED):
            side = "left" if site.status is Status.REMOVED else "right"
            groups[site.status, f"only on the {side}, in the {site.kind}"].add(site.target)
        if site.cost.changed:
            figures[describe_figures(site)].add(site.target)
    for (status, what), targets in sorted(groups.items()):
        yield status, f"{what} for {name_targets(targets, most=most)}"
    for resources, targets in figures.items():
        yield "resources", f"{resources} ({name_targets(targets, most=most)})"


def _describe_the_rest(result: KernelDiff) -> str:
    """Equal parts do not make equal behaviour: a kernel calls functions and reads variables."""
    comparison = result.comparison
    changed = [
        count(len(symbols), noun)
        for symbols, noun in (
            (comparison.changed_functions, _ROLES[Role.FUNCTION]),
            (comparison.changed_variables, _ROLES[Role.VARIABLE]),
        )
        if symbols
    ]
    if comparison.details.module_changes:
        changed.append("what lies outside any kernel")
    if not changed:
        return "the builds differ; equiv compare says where"
    return f"it may depend on other changes ({', '.join(changed)}); equiv compare lists them"


def _get_title(diff: PartDiff, places: Sequence[Place], verbose: bool) -> str:
    most = _ALL if verbose else _MOST_LISTED
    kinds = ", ".join(dict.fromkeys(place.kind for place in places))
    targets = name_targets({place.target for place in places}, most=most)
    paths = dict.fromkeys(place.file if verbose else name_innermost(place.file) for place in places)
    files = name_some(list(paths), _ALL if verbose else 1)
    return f"{diff.category} of the {kinds} for {targets}, in {files}"


def _iter_diff(diff: PartDiff) -> Iterator[Line]:
    if diff.is_renamed:
        yield Styled(
            "(the right's labels and virtual registers are renamed to match the left's)", Style.FAINT
        )
    if diff.reencoded:
        number = count(diff.reencoded, "unmarked instruction")
        yield Styled(f"(the encoding of {number} differs too, in bits that are not printed)", Style.FAINT)
    notation = f" ({diff.notation})" if diff.notation else ""
    yield Styled(f"--- left {diff.name}{notation}", Style.STRONG)
    yield Styled(f"+++ right {diff.name}{notation}", Style.STRONG)
    for hunk in diff.hunks:
        yield Styled(_format_heading(hunk), Style.FAINT)
        yield from (Styled(line, _LINE_STYLES[line[0]]) for line in hunk.lines)


def _format_heading(hunk: Hunk) -> str:
    left, right = (f"{lines.start + bool(lines)},{len(lines)}" for lines in (hunk.left, hunk.right))
    return f"@@ -{left} +{right} @@" + ("" if hunk.offset is None else f" offset {hunk.offset:#x}")
