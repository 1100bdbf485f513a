"""Reads what is inside images, each distinct one once, and on all cores where that pays."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace
from enum import Enum, IntEnum, auto
from functools import partial
from operator import call
from typing import NamedTuple

from equiv.binary import elf
from equiv.errors import ContentError, Unreadable
from equiv.images import get_kind
from equiv.model import (
    Form,
    Forms,
    Identity,
    Image,
    Location,
    Outline,
    Pair,
    PathMap,
    Role,
    Row,
    Sealed,
    Table,
    Tables,
    explain_seal,
)
from equiv.walk.payloads import Loader, group_by_unit, make_batches
from equiv.walk.run import Run

# Costs are counted in bytes of a large image, of which a core reads a few hundred MB a second.
_COST_OF_AN_IMAGE = 300_000
COST_WORTH_WORKERS = 60_000_000
BATCH_COST = 16_000_000
_COST_OF_PARTS = 4
_MOST_RATIO = 1000
_SHARE_OF_THE_LIMIT = 512


class Depth(IntEnum):
    """How far an image is read. Each takes several times as long as the one before it."""

    FIGURES = auto()
    DIGESTS = auto()
    """Adds the quick digests, which can prove a difference but not equality."""
    PARTS = auto()
    """The form, whose SHA-256 can prove equality, and which a snapshot keeps."""


class Exact(Enum):
    """Which kernels of an image that is read ahead are to lose their stand-ins."""

    NONE = auto()
    UNPROVEN = auto()
    ALL = auto()


class Question(NamedTuple):
    depth: Depth
    exact_kernels: frozenset[str] | None = frozenset()
    """See `FormWriter.exact_kernels`."""


_ROUGH = Question(Depth.DIGESTS)
Answer = Table | Form | Sealed
_Asked = tuple[Image, Question, Table | None]
"""An image, a question and its rough table, as `Recipe.read` takes them."""


class Recipe(NamedTuple):
    """All that an answer depends on, beside its image and the question."""

    size_limit: int
    versions: Mapping[str, int]
    path_map: PathMap
    only_follows: bool = False
    """See `Needs.only_follows`."""

    def read(
        self, image: Image, question: Question, load: Callable[[], bytes], rough: Table | None = None
    ) -> Answer:
        """Answers one question. `rough` is the image's table with stand-ins, if that was already read."""
        try:
            data = load()
            if _is_bomb(data, image.storage.stored_size, self.size_limit):
                return Sealed("limit", f"it inflates over {_MOST_RATIO} times; --max-size raises that limit")
            if question.depth is Depth.FIGURES and (get_table := get_kind(image.kind).get_table):
                return get_table(data)
            from equiv.images.forms import get_form, get_quick_table

            if question.depth is Depth.PARTS:
                return get_form(
                    image.kind, data, image.attributes, self.versions.get(image.kind), self.path_map
                )
            return get_quick_table(
                image.kind, data, image.attributes, self.path_map, question.exact_kernels, rough
            )
        except ContentError as error:
            return Sealed(error.code if isinstance(error, Unreadable) else "sealed", error.message)
        except MemoryError:
            return Sealed("limit", "there is not enough memory to take it apart")

    def read_ahead(
        self, depth: Depth, images: list[tuple[Image, bytes]], exact_kernels: Exact
    ) -> tuple[list[dict[Question, Answer]], frozenset[str] | None]:
        """Answers in advance what a command will ask of one image, or of two that it will compare.

        For two images, it also returns the kernels that it read in full.
        """
        answers = []
        for image, data in images:
            question = Question(choose_depth(image, depth))
            answers.append({question: self.read(image, question, partial(bytes, data))})
        if exact_kernels is Exact.NONE:
            return answers, None
        tables = [each.get(_ROUGH) for each in answers]
        unproven = None if exact_kernels is Exact.ALL else _find_unproven(self, *tables)
        exact = Question(Depth.DIGESTS, unproven)
        for each, (image, data), table in zip(answers, images, tables, strict=True):
            if isinstance(table, Table) and table.has_stand_ins and exact != _ROUGH:
                each[exact] = self.read(image, exact, partial(bytes, data), table)
        return answers, unproven if len(images) > 1 else None


class ImageContents:
    """The `Contents` of one run."""

    def __init__(
        self,
        run: Run,
        depth: Depth,
        recipe: Recipe,
        stored: Iterable[Forms] = (),
        spared: Set[Location | None] = frozenset(),
    ) -> None:
        """`stored` are the forms of snapshots. Their tables can be compared only with those of other forms.

        For `spared`, see `Needs.spares_fallbacks`.
        """
        self._spared = spared
        self.recipe = recipe
        self._run = run
        self._depth = depth
        self._stored = list(stored)
        self._answers: dict[tuple[Identity, Question], Answer] = {}
        self._unproven: dict[frozenset[Identity], frozenset[str]] = {}
        self._restamped: dict[Identity, Image] = {}

    def is_exact(self, image: Image) -> bool:
        return Depth.PARTS in (self._depth, choose_depth(image, Depth.DIGESTS))

    def spares(self, images: Iterable[Image | None]) -> bool:
        return bool(self._spared) and all(image.location in self._spared for image in images if image)

    def remember(self, image: Image, question: Question, answer: Answer) -> None:
        self._answers[image.identity, question] = answer
        if image.location and isinstance(answer, Sealed) and answer.code == Unreadable.code:
            self._run.watch.failures[image.location.path] = answer.reason

    def remember_unproven(self, one: Image, other: Image, kernels: frozenset[str]) -> None:
        self._unproven[frozenset((one.identity, other.identity))] = kernels

    def link_restamped(self, image: Image, original: Image) -> None:
        """Records that `image` is `original` with another version stamp, so that the two share a table."""
        if original.identity not in self._restamped:
            self._restamped.setdefault(image.identity, original)

    def get_original(self, image: Image) -> Image:
        return self._restamped.get(image.identity, image) if self._restamped else image

    def do_together(self, work: Callable[[], None], ask: Callable[[], None]) -> None:
        self._run.map_in_threads("reading beside other work", call, [work, ask], is_counted=False)

    def get_forms(self, images: Iterable[Image]) -> Forms:
        wanted = [(image, Question(Depth.PARTS)) for image in images]
        answers = zip(wanted, self._ask(wanted), strict=True)
        return {image.identity: answer for (image, _), answer in answers if isinstance(answer, Form | Sealed)}

    def get_tables(self, images: Iterable[Image]) -> Tables:
        return self._get_tables(images, lambda image: Question(Depth.DIGESTS))

    def get_figures(self, images: Iterable[Image]) -> Tables:
        listed = list(images)
        # Bitcode and SPIR-V record no figures, and are slow to take apart.
        named = {image.identity: image for image in listed if not _has_figures(image) and image.content}
        tables = self._get_tables((image for image in listed if _has_figures(image)), self._ask_for_figures)
        return {**tables, **{identity: _get_names(image) for identity, image in named.items()}}

    def get_rows(self, images: Iterable[Image], symbols: Set[str]) -> Mapping[Identity, list[Row]]:
        tables = self._get_tables(images, lambda image: _ask_for(image, symbols)).items()
        return {identity: table.select(symbols) for identity, table in tables if isinstance(table, Table)}

    def get_pair_tables(
        self, pairs: Iterable[Pair]
    ) -> list[tuple[Table | Sealed | None, Table | Sealed | None]]:
        listed = list(pairs)
        are_spared = list(map(self.spares, listed))
        wanted = [
            (image, _ROUGH if is_spared or all(pair) else _ask_for(image, None)) if image else None
            for pair, is_spared in zip(listed, are_spared, strict=True)
            for image in pair
        ]
        tables = self._ask_for_tables(wanted)
        for at, (left, right) in enumerate(listed):
            if not (left and right) or are_spared[at]:
                continue
            if (key := frozenset((left.identity, right.identity))) not in self._unproven:
                self._unproven[key] = _find_unproven(self.recipe, *tables[2 * at : 2 * at + 2])
            if unlike := self._unproven[key]:
                wanted[2 * at : 2 * at + 2] = (
                    (image, Question(Depth.DIGESTS, unlike)) for image in (left, right)
                )
        tables = self._ask_for_tables(wanted)
        return list(zip(tables[::2], tables[1::2], strict=True))

    def _ask_for_figures(self, image: Image) -> Question:
        has_table = self._depth is not Depth.DIGESTS and get_kind(image.kind).get_table
        return Question(self._depth) if has_table else _ask_for(image, None)

    def _get_tables(self, images: Iterable[Image], ask: Callable[[Image], Question]) -> Tables:
        distinct = {image.identity: image for image in images}
        tables = self._ask_for_tables([(image, ask(image)) for image in distinct.values()])
        return {
            identity: table for identity, table in zip(distinct, tables, strict=True) if table is not None
        }

    def _ask_for_tables(self, wanted: list[tuple[Image, Question] | None]) -> list[Table | Sealed | None]:
        asked = [
            (image, Question(Depth.PARTS))
            if self.is_exact(image) and question.depth is not Depth.FIGURES
            else self._simplify(self.get_original(image), question)
            for image, question in filter(None, wanted)
        ]
        answers = (each.table if isinstance(each, Form) else each for each in self._ask(asked))
        return [next(answers) if each else None for each in wanted]

    def _simplify(self, image: Image, question: Question) -> tuple[Image, Question]:
        """Reuses the rough table if it has no stand-ins, since it is then exact for every kernel."""
        if question.depth is Depth.DIGESTS and question != _ROUGH:
            rough = self._answers.get((image.identity, _ROUGH))
            return image, _ROUGH if isinstance(rough, Table) and not rough.has_stand_ins else question
        return image, question

    def _ask(self, wanted: list[tuple[Image, Question]]) -> list[Answer | None]:
        """The answer to each question, or None for an image whose bytes could not be read."""
        keys = [(image.identity, question) for image, question in wanted]
        located: list[tuple[Location, _Asked]] = []
        for key, (image, question) in dict(zip(keys, wanted, strict=True)).items():
            if key in self._answers or not image.content:
                continue
            if stored := self._find_stored(image.identity):
                self._answers[key] = stored
            elif is_readable(image) and image.location:
                rough = (
                    self._answers.get((image.identity, _ROUGH)) if get_kind(image.kind).add_figures else None
                )
                asked = (
                    replace(image, outline=Outline()),
                    question,
                    rough if isinstance(rough, Table) else None,
                )
                located.append((image.location, asked))
            else:
                self._answers[key] = Sealed("sealed", explain_seal(image.seal) or "its kind has no reader")
        units = group_by_unit(located).values()
        costs = [sum(get_cost(image, question.depth) for image, question, _ in unit) for unit in units]
        # The caller waits, so even a small question is shared out among workers that are running.
        least = min(BATCH_COST, sum(costs) // self._run.jobs + 1) if self._run.has_workers else BATCH_COST
        tasks = make_batches(zip(costs, units, strict=True), least, self._run.jobs)
        is_worth_it = self._run.has_workers or (len(tasks) > 1 and sum(costs) > COST_WORTH_WORKERS)
        results = self._run.map_in_processes(
            "taking images apart", partial(_read_batch, self.recipe), tasks, is_worth_it
        )
        for task, answers in zip(tasks, results, strict=True):
            for (image, question, _), answer in zip(task, answers, strict=True):
                self.remember(image, question, answer)
        return list(map(self._answers.get, keys))

    def _find_stored(self, identity: Identity) -> Form | Sealed | None:
        form = next((forms[identity] for forms in reversed(self._stored) if identity in forms), None)
        if isinstance(form, Form) and form.version not in get_kind(identity.kind).forms:
            reason = f"this equiv lacks version {form.version} of the {identity.kind} form"
            return Sealed("outdated-snapshot", f"{reason}: take the snapshot again")
        return form


def is_readable(image: Image) -> bool:
    return not image.seal and get_kind(image.kind).read is not None


def choose_depth(image: Image, wanted: Depth) -> Depth:
    """The depth to read at. A kind without quick digests must be read to its parts to get digests."""
    return Depth.PARTS if wanted is Depth.DIGESTS and not get_kind(image.kind).has_quick_digests else wanted


def get_cost(image: Image, depth: Depth) -> int:
    is_slow = choose_depth(image, depth) is Depth.PARTS
    return (_COST_OF_AN_IMAGE + (image.location.size if image.location else 0)) * (
        _COST_OF_PARTS if is_slow else 1
    )


def _has_figures(image: Image) -> bool:
    """Whether to ask an image for figures.

    A sealed image is asked too, since its answer tells why it has none.
    """
    kind = get_kind(image.kind)
    return bool(kind.get_table or kind.has_stand_ins) or not is_readable(image)


def _get_names(image: Image) -> Table:
    return Table.of_names([Role.KERNEL] * len(image.outline.kernels), image.outline.kernels)


def _ask_for(image: Image, symbols: Set[str] | None) -> Question:
    """The question for a table with no stand-in for these symbols, or with none at all if they are None."""
    if not get_kind(image.kind).has_stand_ins:
        return Question(Depth.DIGESTS)
    return Question(
        Depth.DIGESTS,
        None if symbols is None else frozenset(filter(symbols.__contains__, image.outline.kernels)),
    )


def _find_unproven(
    recipe: Recipe, ours: Answer | None = None, theirs: Answer | None = None
) -> frozenset[str]:
    """The kernels to read in full: those that differ between two tables of which one has stand-ins."""
    if not (
        isinstance(ours, Table) and isinstance(theirs, Table) and (ours.has_stand_ins or theirs.has_stand_ins)
    ):
        return frozenset()
    may_keep = recipe.only_follows and ours.has_stand_ins and theirs.has_stand_ins
    kept = set(ours.owners).intersection(theirs.owners) if may_keep else ()
    return frozenset(
        table.symbols[index]
        for table, indices in zip((ours, theirs), ours.find_unlike(theirs), strict=True)
        for index in indices
        if (owner := table.owners[index]).role is Role.KERNEL and owner not in kept
    )


def _read_batch(recipe: Recipe, wanted: list[_Asked]) -> list[Answer]:
    with Loader(recipe.size_limit) as loader:
        return [
            recipe.read(image, question, partial(loader.load_image, image), rough)
            for image, question, rough in wanted
        ]


def _is_bomb(data: bytes, stored_size: int, size_limit: int) -> bool:
    """Whether an image inflates too much to be parsed token by token.

    An ELF is exempt, since an honest one can hold a large table of equal values.
    """
    harmless = max(stored_size * _MOST_RATIO, size_limit // _SHARE_OF_THE_LIMIT)
    return len(data) > harmless and not data.startswith(elf.MAGIC)
