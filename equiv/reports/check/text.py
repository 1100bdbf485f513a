"""The gates on one build, on one screen. `verbose` gives all."""

from collections.abc import Iterator
from dataclasses import replace

from equiv.reports.build_summary import advise_on_unlinked, iter_footnotes
from equiv.reports.screen import WIDTH, Line, Screen, Style, Styled, iter_details, iter_labelled
from equiv.reports.words import count, format_size, name_targets
from equiv.results.check import Check
from equiv.results.gates import Answer, Floor, Gate

_MOST_DETAILS = 10
_STYLES = {Answer.PASSED: Style.GOOD, Answer.FAILED: Style.BAD, Answer.UNKNOWN: Style.WARNING}


def render(result: Check, verbose: bool) -> Screen:
    build = result.build
    verdict = Styled(result.answer.upper(), _STYLES[result.answer])
    screen: list[Line] = [[verdict, "  ", Styled(_get_headline(result), Style.STRONG)]]
    if not build.images and not build.problems:
        return [*screen, *iter_footnotes(build, verbose)]
    for gate in result.gates:
        # The name of a package would take up most of every line.
        details = tuple(detail.removeprefix(f"{build.root_file}!") for detail in gate.details)
        screen += _iter_gate(gate._replace(details=details), verbose)
    screen.append("")
    for label, text in _iter_facts(result):
        screen += iter_labelled(label, text)
    problems = tuple(replace(problem, file=problem.file or build.path) for problem in result.problems)
    return [*screen, *iter_footnotes(replace(build, problems=problems), verbose)]


def _get_headline(result: Check) -> str:
    build = result.build
    if not build.images:
        return f"no device code was {'read' if build.problems else 'found'} in {build.path}"
    files = count(len({image.file for image in build.images}), "file")
    found = f"{count(len(build.images), 'image')}, {count(len(build.kernels), 'kernel')}, in {files}"
    return f"{found}; {count(len(result.problems), 'problem')}" if result.problems else found


def _iter_gate(gate: Gate, verbose: bool) -> Iterator[Line]:
    yield [f"  --{gate.name} ", Styled(gate.answer, _STYLES[gate.answer]), f": {gate.message}"]
    yield from iter_details(gate.details, _MOST_DETAILS, WIDTH + 2, verbose)


def _iter_facts(result: Check) -> Iterator[tuple[str, str]]:
    build, stored = result.build, result.details.stored
    if stored.images:
        yield "targets", name_targets(build.targets, most=len(build.targets))
        codecs = f" ({', '.join(stored.codecs)})" if stored.codecs else ""
        sizes = f"{format_size(stored.stored_size)} ({format_size(stored.size)} inflated)"
        yield "stored", f"{stored.compressed} of {stored.images} compressed{codecs}, {sizes}"
    yield from (("loads on", _describe_floor(floor)) for floor in result.details.floors)
    yield from (("warning", warning.message) for warning in result.warnings)
    if not result.gates and result.passed:
        yield "note", "the device code is there and intact; nothing more was asked"
        yield "next", "add --compressed, --targets, --cuda-driver or --rocm"
    # LTO-IR has a target and a codec, which is all that a gate asks.
    sealed = [image for image in build.images if image.seal and image.kind != "ltoir"]
    yield from (("next", hint) for hint in advise_on_unlinked(sealed, build))


def _describe_floor(floor: Floor) -> str:
    if floor.loads:
        return f"{floor.runtime} {floor.loads} and later, because of {floor.form}"
    return f"not known for {floor.runtime}, because of {floor.form}"
