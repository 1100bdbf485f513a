"""A comparison as one page that needs no other file and no network.

Only the kernel grid needs the script: it draws a screenful at a time, however many kernels there are.
"""

import base64
import hashlib
import html
import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from importlib.resources import files
from string import Template
from typing import TypeVar

from equiv import __version__
from equiv.model import Side
from equiv.ordering import natural
from equiv.reports.compare import differences, facts, kernel_grid
from equiv.reports.compare.differences import Item
from equiv.reports.compare.kernel_grid import Grid, State
from equiv.reports.screen import printable
from equiv.reports.words import count, cut, format_size
from equiv.results.comparison import Comparison
from equiv.results.gates import Answer, StorageReport, get_verdict_answer

Value = TypeVar("Value", bound=Hashable)

_PREVIEW_ITEMS = 4
_MOST_ITEMS = 1000
_LONGEST_NAME = 260
_ANSWER_TONES = {Answer.PASSED: "good", Answer.UNKNOWN: "warning", Answer.FAILED: "bad"}
# Colour alone would not do for everyone.
_MARKS = {
    State.CODE: "C",
    State.DATA: "D",
    State.METADATA: "M",
    State.REMOVED: "\N{MINUS SIGN}",
    State.ADDED: "+",
    State.UNPROVEN: "?",
    State.LEFT_ONLY: "L",
    State.RIGHT_ONLY: "R",
    State.BYSTANDER: "\N{MIDDLE DOT}",
    State.NORMALISED: "\N{ALMOST EQUAL TO}",
    State.IDENTICAL: "=",
}


def render(result: Comparison) -> str:
    style, script = _read_asset("comparison.css"), _read_asset("comparison.js")
    grid = kernel_grid.make_grid(result)
    verdict_tone = _ANSWER_TONES[get_verdict_answer(result.verdict)]
    page = Template(_read_asset("comparison.html")).substitute(
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        version=__version__,
        state="passed" if result.passed else "did not pass",
        tone="bad" if result.verdict.is_equivalent and not result.passed else verdict_tone,
        verdict=result.verdict.upper(),
        verdict_tone=verdict_tone,
        headline=_escape(differences.get_headline(result)),
        storage=_tabulate([facts.STORAGE_TITLES, *facts.tabulate_storage(result)], 3),
        gates="\n".join(_iter_gates(result)),
        findings="\n".join(_iter_differences(result)),
        facts="\n".join(_iter_facts(result)),
        images=_tabulate(facts.tabulate_images(result), text_columns=2),
        chart=_draw_sizes(result.details.storage),
        unlisted=f"No row stands for {count(grid.unlisted, 'image')} that did not pass and "
        "in which no kernel is known." * bool(grid.unlisted),
        grid=_encode_grid(grid),
        host_code=facts.HOST_CODE,
    )
    # Character references keep it right on a standard output of any encoding.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _read_asset(name: str) -> str:
    return files("equiv.reports.compare").joinpath("assets", name).read_text("ascii")


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _escape(text: str) -> str:
    return html.escape(printable(text))


def _iter_gates(result: Comparison) -> Iterator[str]:
    storage = result.details.storage
    if storage.is_stored_alike and result.verdict.is_equivalent:
        yield f'<p class="warning">{facts.STORED_ALIKE}</p>'
    for name, answer, message, details in storage.gates:
        yield (
            f'<p><b class="{_ANSWER_TONES[answer]}">{answer.upper()}</b> '
            f"<code>--{name}</code>: {_escape(message)}</p>"
        )
        yield _list(list(map(Item, details)), _PREVIEW_ITEMS)


def _iter_differences(result: Comparison) -> Iterator[str]:
    for title, items, is_alarming in differences.iter_sections(result):
        yield f'<h3 class="{"bad" * is_alarming}">{_escape(title)}</h3>{_list(items, _PREVIEW_ITEMS)}'


def _iter_facts(result: Comparison) -> Iterator[str]:
    for fact in facts.iter_facts(result):
        said = f"<code>{_escape(fact.text)}</code>" if fact.is_command else _escape(fact.text)
        details = _list(list(map(Item, fact.details)), preview=0)
        yield f'<dt class="{"warning" * fact.is_warning}">{fact.label}</dt><dd>{said}{details}</dd>'


def _list(items: Sequence[Item], preview: int) -> str:
    shown = f"<ul>{''.join(map(_format_item, items[:preview]))}</ul>" if items[:preview] else ""
    if len(items) <= preview:
        return shown
    folded = "\n".join(map(_format_item, items[preview:_MOST_ITEMS]))
    if len(items) > _MOST_ITEMS:
        folded += f"<li>and {len(items) - _MOST_ITEMS} more (<code>-v</code> lists them)</li>"
    summary = f"{len(items) - preview} more" if preview else "in full"
    return f"{shown}<details><summary>{summary}</summary><ul>{folded}</ul></details>"


def _format_item(item: Item) -> str:
    first, *others = list(map(_escape, item.notes)) or [""]
    notes = f"<details><summary>{first}</summary>{'<br>'.join(others)}</details>" if others else first
    name = cut(item.name, _LONGEST_NAME)
    title = "" if name == item.name else f' title="{_escape(item.name)}"'
    return f'<li><code{title}>{_escape(name)}</code> <div class="notes">{notes}</div></li>'


def _tabulate(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    def format_row(tag: str, row: Iterable[str]) -> str:
        cells = (
            f'<{tag} class="{"number" * (column >= text_columns)}">{_escape(cell)}</{tag}>'
            for column, cell in enumerate(row)
        )
        return f"<tr>{''.join(cells)}</tr>"

    lines = [format_row("td" if number else "th", row) for number, row in enumerate(rows)]
    return "\n".join(["<table>", *lines, "</table>"]) if lines else "<p>None.</p>"


def _draw_sizes(storage: StorageReport) -> str:
    sides = {Side.LEFT: storage.left.stored_size_by_target, Side.RIGHT: storage.right.stored_size_by_target}
    largest = max([1, *(size for sizes in sides.values() for size in sizes.values())])
    rows = []
    for target in sorted({target for sizes in sides.values() for target in sizes}, key=natural):
        for side, sizes in sides.items():
            title = f'<th scope="rowgroup" rowspan="2">{_escape(target)}</th>' * (side is Side.LEFT)
            rows.append(
                f'<tr class="{side}">{title}<td class="bar"><svg role="img" aria-label="{side}">'
                f'<rect width="{sizes.get(target, 0) / largest:.2%}" height="100%"/></svg></td>'
                f'<td class="number">{format_size(sizes[target]) if target in sizes else "none"}</td></tr>'
            )
    return "\n".join(['<table id="sizes">', *rows, "</table>"]) if rows else "<p>None.</p>"


def _number(value: Value, numbers: dict[Value, int]) -> int:
    """So that each value is written once."""
    return numbers.setdefault(value, len(numbers))


def _encode_grid(grid: Grid) -> str:
    texts: dict[str, int] = {}
    patterns: dict[tuple[int, ...], int] = {}
    positions = {(column.target, column.kind): position for position, column in enumerate(grid.columns)}
    rows = [
        (
            printable(name),
            printable(symbol) if symbol != name else "",
            _number(cells, patterns),
            [
                (
                    positions[site.target, site.kind],
                    _number(printable(differences.describe_figures(site)), texts),
                )
                for site in (change.sites if change else ())
                if site.resources
            ],
            [_number(printable(file), texts) for file in (change.files if change else ())],
            bool(change and change.growth),
        )
        for name, symbol, cells, change in grid.rows
    ]
    document = {
        "states": [
            {"bit": state.value, "name": state.name, "mark": mark, "label": kernel_grid.LABELS[state]}
            for state, mark in _MARKS.items()
        ],
        "columns": [{"target": printable(target), "kind": printable(kind)} for target, kind in grid.columns],
        "patterns": list(patterns),
        "texts": list(texts),
        "rows": rows,
    }
    # Within a script element only these two mean anything to the parser, and templates are full of `<`.
    return json.dumps(document, separators=(",", ":")).replace("</", r"<\/").replace("<!", r"<\u0021")
