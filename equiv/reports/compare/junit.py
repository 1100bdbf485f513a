"""A comparison as JUnit XML: a case for the run, and one for each gate, file pair and other problem."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from equiv.model import Build, Container, Problem, Side, Verdict
from equiv.reports.build_summary import describe_problem
from equiv.reports.compare import differences
from equiv.reports.compare import text as comparison_text
from equiv.reports.screen import Screen, printable, to_text
from equiv.reports.words import cut
from equiv.results.comparison import Change, Comparison, FilePair, ModuleChange, TargetChange
from equiv.results.gates import Answer

Finding = TypeVar("Finding", Change, ModuleChange, TargetChange)

_FAILURE, _ERROR = "failure", "error"
_VERDICT_TAGS = {Verdict.DIFFERING: _FAILURE, Verdict.INCONCLUSIVE: _ERROR}
_ANSWER_TAGS = {Answer.FAILED: _FAILURE, Answer.UNKNOWN: _ERROR}
# A kernel is listed under every file that holds it, and CI servers refuse large reports.
_MOST_ITEMS = 50
_LONGEST_LINE = 1000


class _Case(NamedTuple):
    group: str
    name: str
    tag: str | None
    """None if it passed."""
    type: str
    message: str
    body: Screen = ()


def render(result: Comparison) -> str:
    cases = [_describe_run(result), *_iter_gates(result), *_iter_files(result)]
    tags = Counter(case.tag for case in cases)
    totals = {"tests": str(len(cases)), "failures": str(tags[_FAILURE]), "errors": str(tags[_ERROR])}
    root = Element("testsuites", totals, name="equiv")
    suite = SubElement(root, "testsuite", totals, name="equiv", skipped="0", time="0")
    # GitLab shows only one of the cases that share a name.
    uses: Counter[tuple[str, str]] = Counter()
    for case in cases:
        name = printable(case.name)
        uses[case.group, name] += 1
        name += f" ({uses[case.group, name]})" if uses[case.group, name] > 1 else ""
        element = SubElement(suite, "testcase", classname=case.group, name=name, time="0")
        text = to_text(case.body or [case.message])
        if case.tag:
            SubElement(
                element, case.tag, type=printable(case.type), message=printable(case.message)
            ).text = text
        else:
            SubElement(element, "system-out").text = text
    indent(root)
    # Character references keep it valid on a standard output of any encoding.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'


def _describe_run(result: Comparison) -> _Case:
    tag, message = _VERDICT_TAGS.get(result.verdict), differences.get_headline(result)
    if not (result.passed or tag):
        unmet = [gate for gate in result.details.storage.gates if gate.answer is not Answer.PASSED]
        tag = _FAILURE if any(gate.answer is Answer.FAILED for gate in unmet) else _ERROR
        message = "; ".join(f"--{gate.name}: {gate.message}" for gate in unmet)
    return _Case("equiv", "verdict", tag, result.verdict, message, comparison_text.render(result, False))


def _iter_gates(result: Comparison) -> Iterator[_Case]:
    for name, answer, message, details in result.details.storage.gates:
        body = [message, *_shorten([f"  {detail}" for detail in details[:_MOST_ITEMS]], len(details))]
        yield _Case("equiv.gates", f"--{name}", _ANSWER_TAGS.get(answer), answer, message, body)


def _iter_files(result: Comparison) -> Iterator[_Case]:
    narrower = _Narrower(result)
    for pair in result.details.files:
        narrowed = narrower.narrow(pair)
        verdict = narrowed.verdict
        if verdict.is_equivalent:
            yield _Case("equiv.files", pair.name, None, verdict, verdict)
            continue
        # A lone file is unproven through a problem in some other file, where its partner may be.
        explained = narrowed if verdict is Verdict.DIFFERING or narrowed.problems else result
        message = differences.get_headline(explained)
        body = list(_iter_findings(narrowed))
        yield _Case("equiv.files", pair.name, _VERDICT_TAGS[verdict], verdict, message, body)
    for problem in narrower.iter_unclaimed_problems():
        place, message = describe_problem(problem)
        yield _Case("equiv.problems", place or problem.code, _ERROR, problem.code, message)


def _iter_findings(result: Comparison) -> Iterator[str]:
    for section in differences.iter_sections(result):
        yield section.title
        lines = [
            line
            for item in section.items[:_MOST_ITEMS]
            for line in (f"  {item.name}", *(f"    {note}" for note in item.notes))
        ]
        yield from _shorten(lines, len(section.items))


def _shorten(lines: Iterable[str], items: int) -> Iterator[str]:
    yield from (cut(line, _LONGEST_LINE) for line in lines)
    if items > _MOST_ITEMS:
        yield f"  and {items - _MOST_ITEMS} more (-v lists them)"


class _Narrower:
    """Makes the comparison of one file pair out of the whole, so that it can be put in the same words."""

    def __init__(self, result: Comparison) -> None:
        self._result = result
        self._changes = _group_by_file(result.details.changes)
        self._module_changes = _group_by_file(result.details.module_changes)
        self._target_changes = _group_by_file(result.details.target_changes)
        self._containers: defaultdict[tuple[Side, str | None], list[Container]] = defaultdict(list)
        for side, build in ((Side.LEFT, result.left), (Side.RIGHT, result.right)):
            for container in build.containers:
                self._containers[side, container.file].append(container)
        self._problems: defaultdict[tuple[Side | None, str | None], list[Problem]] = defaultdict(list)
        for problem in result.problems:
            self._problems[problem.side, problem.file].append(problem)

    def narrow(self, pair: FilePair) -> Comparison:
        """Claims the problems of its files."""
        problems = (
            *self._problems.pop((Side.LEFT, pair.left), ()),
            *self._problems.pop((Side.RIGHT, pair.right), ()),
        )
        slots = {
            (images.image.kind, images.image.target)
            for images in pair.images
            if images.verdict is Verdict.DIFFERING
        }
        targets = {target for _, target in slots}
        details = self._result.details._replace(
            files=(pair,),
            changes=tuple(
                change._replace(
                    sites=tuple(site for site in change.sites if (site.kind, site.target) in slots)
                )
                for change in self._changes[pair.name]
            ),
            module_changes=tuple(
                change._replace(targets=tuple(filter(targets.__contains__, change.targets)))
                for change in self._module_changes[pair.name]
            ),
            target_changes=tuple(self._target_changes[pair.name]),
        )
        return replace(
            self._result,
            verdict=Verdict.INCONCLUSIVE if problems and pair.verdict.is_equivalent else pair.verdict,
            problems=problems,
            left=Build(self._result.left.path, tuple(self._containers[Side.LEFT, pair.left])),
            right=Build(self._result.right.path, tuple(self._containers[Side.RIGHT, pair.right])),
            details=details,
        )

    def iter_unclaimed_problems(self) -> Iterator[Problem]:
        return (problem for problems in self._problems.values() for problem in problems)


def _group_by_file(found: Iterable[Finding]) -> defaultdict[str, list[Finding]]:
    groups: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in found:
        for file in finding.files:
            groups[file].append(finding._replace(files=(file,)))
    return groups
