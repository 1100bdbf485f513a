"""A comparison on one screen, however many images there are. `verbose` gives all."""

from collections.abc import Iterable, Iterator, Sequence

from equiv.model import Verdict
from equiv.reports.compare import differences, facts
from equiv.reports.compare.differences import Item, Section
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
    tabulate,
    wrap,
)
from equiv.reports.words import cut
from equiv.results.comparison import Comparison
from equiv.results.gates import Answer, get_verdict_answer

_PATH_WIDTH = 48
_MOST_LINES = 40
_LINES_OF_DIFFERENCES = 20
_MOST_DETAILS = 4


def render(result: Comparison, verbose: bool, adapt: Adapter = iter) -> Screen:
    verdict = Styled(result.verdict.upper(), ANSWER_STYLES[get_verdict_answer(result.verdict)])
    head: list[Line] = [[verdict, "  ", Styled(differences.get_headline(result), Style.STRONG)]]
    head += _iter_gates(result, verbose)
    if result.verdict is Verdict.NORMALISED_IDENTICAL:
        head.append(f"  {facts.SAME_BUT_FOR_NOISE}")
    images = facts.tabulate_images(result)
    storage = [
        [side, path if verbose else cut(path, _PATH_WIDTH), *rest]
        for side, path, *rest in facts.tabulate_storage(result)
    ]
    blocks: list[Sequence[Line]] = [
        head,
        tabulate(images, "<<>>>>"),
        tabulate(storage, "<<<>>"),
        [*_iter_facts(adapt(facts.iter_facts(result)), verbose), Styled(f"  {facts.HOST_CODE}", Style.FAINT)],
    ]
    # A blank line follows each block.
    room = min(_LINES_OF_DIFFERENCES, _MOST_LINES - sum(len(block) + 1 for block in blocks if block))
    blocks.insert(1, list(_iter_differences(list(differences.iter_sections(result)), room, verbose)))
    return [line for block in blocks if block for line in ("", *block)][1:]


def _iter_gates(result: Comparison, verbose: bool) -> Iterator[Line]:
    for gate in result.details.storage.gates:
        if gate.answer is Answer.PASSED:
            yield f"  --{gate.name} passed: {gate.message}"
            continue
        yield [Styled(gate.answer.upper(), ANSWER_STYLES[gate.answer]), f"  --{gate.name}: {gate.message}"]
        yield from _iter_details(gate.details, verbose)


def _iter_details(details: Sequence[str], verbose: bool) -> Iterator[Line]:
    return iter_details(details, _MOST_DETAILS, WIDTH - 6, verbose)


def _iter_differences(sections: Sequence[Section], room: int, verbose: bool) -> Iterator[Line]:
    shares = [len(section.items) for section in sections] if verbose else _share_out(sections, room)
    for section, share in zip(sections, shares, strict=True):
        title = Styled(f"  {section.title}", Style.BAD if section.is_alarming else Style.STRONG)
        yield [title, Styled(" (-v lists all)" if share < len(section.items) else "", Style.FAINT)]
        for item in section.items[:share]:
            yield from _format_item(item, verbose)


def _share_out(sections: Sequence[Section], room: int) -> list[int]:
    """How many items of each section to show: in turns, until the room is used up."""
    shares = [0] * len(sections)
    room -= len(sections)
    for turn in range(_LINES_OF_DIFFERENCES):
        for index, section in enumerate(sections):
            if shares[index] == turn < len(section.items):
                lines = len(_format_item(section.items[turn], verbose=False))
                if lines <= room or not turn:
                    shares[index] += 1
                    room -= lines
    return shares


def _format_item(item: Item, verbose: bool) -> list[str]:
    name = f"    {item.label if verbose else cut(printable(item.label), WIDTH - 4)}"
    notes = list(item.notes) if verbose else [cut(printable(note), 2 * WIDTH - 24) for note in item.notes[:1]]
    if len(notes) == 1 and len(name) + len(notes[0]) + 2 <= WIDTH:
        return [f"{name}  {notes[0]}"]
    return [name, *(f"      {line}" for note in notes for line in wrap(note, WIDTH - 6))]


def _iter_facts(listed: Iterable[Fact], verbose: bool) -> Iterator[Line]:
    for fact in listed:
        is_listed = verbose or fact.always_shows_details
        is_pointed_to = fact.details and not is_listed
        yield from iter_labelled(
            fact._replace(text=f"{fact.text} (-v lists them)") if is_pointed_to else fact
        )
        if is_listed:
            yield from _iter_details(fact.details, verbose)
