"""What became of every known kernel on every target, changed or not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntFlag, auto
from typing import NamedTuple

from equiv.model import Category, Image, Role, Verdict
from equiv.ordering import natural
from equiv.reports.compare import differences
from equiv.results.comparison import Change, Comparison, ImagePair, Site, Status


class State(IntFlag):
    """The most urgent first. A kernel that is in several images of one column can have several."""

    CODE = auto()
    DATA = auto()
    METADATA = auto()
    REMOVED = auto()
    ADDED = auto()
    UNPROVEN = auto()
    LEFT_ONLY = auto()
    RIGHT_ONLY = auto()
    BYSTANDER = auto()
    """Its own parts are equal. That proves nothing: it may call or read what did change in its image."""
    NORMALISED = auto()
    IDENTICAL = auto()


class Column(NamedTuple):
    target: str
    kind: str


class Row(NamedTuple):
    name: str
    symbol: str
    cells: tuple[int, ...]
    """For each column its states, or 0 where the kernel is in no image."""
    change: Change | None


class Grid(NamedTuple):
    columns: Sequence[Column]
    rows: Sequence[Row]
    """The most urgent first."""
    unlisted: int
    """Distinct images that did not pass and name no kernel, so that no row stands for them."""


_PAIRED = {
    Verdict.IDENTICAL: State.IDENTICAL,
    Verdict.NORMALISED_IDENTICAL: State.NORMALISED,
    Verdict.DIFFERING: State.BYSTANDER,
}
_CATEGORIES = {Category.CODE: State.CODE, Category.DATA: State.DATA, Category.METADATA: State.METADATA}
LABELS = {
    **{state: differences.OUTCOMES[category] for category, state in _CATEGORIES.items()},
    State.REMOVED: Status.REMOVED,
    State.ADDED: Status.ADDED,
    State.UNPROVEN: "unproven",
    State.LEFT_ONLY: "in an image only on the left",
    State.RIGHT_ONLY: "in an image only on the right",
    State.BYSTANDER: "unchanged itself, in a differing image",
    State.NORMALISED: Verdict.NORMALISED_IDENTICAL,
    State.IDENTICAL: Verdict.IDENTICAL,
}


def make_grid(result: Comparison) -> Grid:
    cells: defaultdict[Column, defaultdict[str, int]] = defaultdict(lambda: defaultdict(int))
    pairs = (pair for file in result.details.files for pair in file.images)
    distinct = {(image.identity, state): image for pair in pairs for image, state in _iter_images(pair)}
    unlisted = 0
    for (_, state), image in distinct.items():
        unlisted += not image.outline.kernels and state not in State.NORMALISED | State.IDENTICAL
        column, bit = Column(image.target, image.kind), state.value
        for symbol in image.outline.kernels:
            cells[column][symbol] |= bit
    changes = {change.symbol: change for change in result.details.changes if change.role is Role.KERNEL}
    # These say less than a site does.
    kept = (~(State.BYSTANDER | State.LEFT_ONLY | State.RIGHT_ONLY)).value
    for symbol, change in changes.items():
        for site in change.sites:
            states = cells[Column(site.target, site.kind)]
            states[symbol] = states[symbol] & kept | _get_state(site).value
            if site.new_symbol:
                states[site.new_symbol] = states[site.new_symbol] & kept | State.ADDED.value
    columns = sorted(cells, key=lambda column: (natural(column.target), column.kind))
    by_column = [cells[column] for column in columns]
    rows = [
        Row(name, symbol, tuple(states.get(symbol, 0) for states in by_column), changes.get(symbol))
        for symbol, name in differences.name_symbols(set().union(*by_column)).items()
    ]
    return Grid(columns, sorted(rows, key=_get_order), unlisted)


def _iter_images(pair: ImagePair) -> Iterator[tuple[Image, State]]:
    if pair.verdict is Verdict.INCONCLUSIVE:
        yield from ((image, State.UNPROVEN) for image in (pair.left, pair.right) if image)
    elif pair.left and pair.right:
        # The right may spell a generated id otherwise. What it really adds is among the changes.
        yield pair.left, _PAIRED[pair.verdict]
    else:
        yield pair.image, State.LEFT_ONLY if pair.left else State.RIGHT_ONLY


def _get_state(site: Site) -> State:
    if site.status is Status.MOVED:
        return State.REMOVED | State.ADDED
    if site.status is not Status.CHANGED:
        return State.ADDED if site.status is Status.ADDED else State.REMOVED
    return min(_CATEGORIES[category] for category in site.categories)


def _get_order(row: Row) -> tuple[int, int, str, str]:
    most_urgent = min(cell & -cell for cell in row.cells if cell)
    return -row.change.growth if row.change else 0, most_urgent, row.name, row.symbol
