"""A review on one screen, the worst first. `verbose` gives every kernel."""

from collections.abc import Iterator, Sequence

from equiv.kernel_names import shorten_apart
from equiv.reports.acceptance import ON_A_SCREEN
from equiv.reports.review import facts, findings
from equiv.reports.review.findings import Row, Section
from equiv.reports.screen import (
    ANSWER_STYLES,
    WIDTH,
    Adapter,
    Fact,
    Line,
    Screen,
    Style,
    Styled,
    iter_details,
    iter_labelled,
    printable,
)
from equiv.reports.words import cut, name_rest
from equiv.results.review import Review

_MOST_LINES = 45
_MOST_CALM_ROWS = 3
_MOST_PROBLEMS = 3
_NAME_WIDTH = 44
_PATH_WIDTH = 48


def render(result: Review, verbose: bool, adapt: Adapter = iter) -> Screen:
    verdict = Styled(findings.get_verdict(result), ANSWER_STYLES[result.answer])
    problems = list(_iter_problems(result, verbose))
    footer = [line for fact in adapt(_iter_facts(result, verbose)) for line in iter_labelled(fact)]
    sections = findings.list_sections(result, is_folded=not verbose)
    # The headline, the line under the rows, and a blank line before each block.
    room = _MOST_LINES - len(problems) - len(footer) - 5
    blocks: list[Sequence[Line]] = [
        [[verdict, "  ", Styled(findings.get_headline(result), Style.STRONG)]],
        problems,
        list(_iter_in_full(sections) if verbose else _iter_sections(sections, room, result.passed)),
        footer,
    ]
    return [line for block in blocks if block for line in ("", *block)][1:]


def _iter_problems(result: Review, verbose: bool) -> Iterator[Line]:
    if result.problems:
        yield Styled("  Not read, and so not judged", Style.BAD)
        problems = [": ".join(filter(None, facts.describe_problem(each))) for each in result.problems]
        yield from iter_details(problems, _MOST_PROBLEMS, WIDTH - 6, verbose)


def _get_title(section: Section) -> Styled:
    return Styled(f"  {section.title}", Style.BAD if section.is_alarming else Style.STRONG)


def _iter_in_full(sections: Sequence[Section]) -> Iterator[Line]:
    for section in sections:
        yield _get_title(section)
        for row in section.rows:
            yield from (f"    {row.name}", "      " + f"{row.target}  {row.describe()}".strip())


def _iter_sections(every: Sequence[Section], room: int, is_pass: bool) -> Iterator[Line]:
    """The headline counts every kernel, so a pass needs only the sections with losses."""
    shares = _share_out([each for each in every if each.is_loss or not is_pass], room)
    sections = [section for section, share in zip(every, shares, strict=False) if share]
    shown = [section.rows[:share] for section, share in zip(sections, filter(None, shares), strict=True)]
    labels = [_list_labels(rows) for rows in shown]
    name_width = max((len(label) for each in labels for label in each), default=0)
    for section, rows, names in zip(sections, shown, labels, strict=True):
        yield _get_title(section)
        width = max(len(printable(row.target)) for row in rows)
        for row, name in zip(rows, names, strict=True):
            yield from _iter_row(
                f"    {name:{name_width}}  " + f"{printable(row.target):{width}}  " * bool(width), row
            )
        if rest := len(section.rows) - len(rows):
            yield Styled(f"    {name_rest(rest)}", Style.FAINT)
    folded = [row.kernels for rows in shown for row in rows if row.kernels > 1]
    remarks = [
        f"x{it} after a name: {it} instantiations, of which the largest change is shown." for it in folded[:1]
    ]
    remarks += [f"-v lists the {'other ' * bool(sections)}kernels."] * (len(sections) < len(every))
    if remarks:
        yield Styled(f"  {' '.join(remarks)}", Style.FAINT)


def _iter_row(start: str, row: Row) -> Iterator[str]:
    """Lesser figures give way to the width. A file and an old name get a second line if they need it."""
    changes = list(row.changes)
    while len(changes) > 2 and len(start) + len(", ".join(changes)) > WIDTH:
        changes.pop()
    references = [f"{words} {cut(printable(name), WIDTH // 2 + 10)}" for words, name in row.references]
    if len(line := start + row.join(changes, references)) <= WIDTH or not references:
        yield line
    else:
        yield from (start + row.join(changes, ()), f"      {', '.join(references)}")


def _list_labels(rows: Sequence[Row]) -> list[str]:
    names = shorten_apart([printable(row.name) for row in rows], _NAME_WIDTH)
    return [names[printable(row.name)] + f" x{row.kernels}" * (row.kernels > 1) for row in rows]


def _share_out(sections: Sequence[Section], room: int) -> list[int]:
    """How many rows of each section to show. What fails the run gets its room first, in turns."""
    shares = [0] * len(sections)
    for is_alarming, most in ((True, _MOST_LINES), (False, _MOST_CALM_ROWS)):
        for turn in range(most):
            for index, section in enumerate(sections):
                if section.is_alarming is is_alarming and shares[index] == turn < len(section.rows):
                    # The first row brings the title, and the line that counts the rest.
                    lines = (
                        1 + bool(section.rows[turn].references) + (0 if turn else 1 + (len(section.rows) > 1))
                    )
                    if lines <= room or (is_alarming and not turn):
                        shares[index] += 1
                        room -= lines
    return shares


def _iter_facts(result: Review, verbose: bool) -> Iterator[Fact]:
    for side, build in (("old", result.old), ("new", result.new)):
        yield Fact(
            side, f"{build.path if verbose else cut(build.path, _PATH_WIDTH)}: {facts.describe_build(build)}"
        )
    yield from (
        fact
        for fact in facts.iter_facts(result, None if verbose else ON_A_SCREEN)
        if verbose or not (result.passed and fact.label in facts.ASIDES)
    )
