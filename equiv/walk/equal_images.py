"""Reads every distinct image, and proves which are equal.

The proof is a comparison of bytes. Each image is read together with its likely partner on the other side,
and xxh3 finds the equal ones that this guess missed. SHA-256 halves the speed, and so is the proof only
beside a snapshot, or where it is to be written.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, partial
from itertools import chain, starmap
from typing import NamedTuple, cast

from equiv.binary.span import round_up
from equiv.errors import ContentError
from equiv.images import get_kind
from equiv.model import (
    UNKNOWN,
    Build,
    Container,
    Image,
    Kind,
    Location,
    Outline,
    Problem,
    get_search,
)
from equiv.walk.contents import (
    BATCH_COST,
    COST_WORTH_WORKERS,
    Answer,
    Depth,
    Exact,
    ImageContents,
    Question,
    Recipe,
    get_cost,
    is_readable,
)
from equiv.walk.partners import PADDING, get_padded_size, guess_partners
from equiv.walk.payloads import (
    Loader,
    digest_payloads,
    get_sha256,
    get_unit,
    get_xxh3,
    group_by_unit,
    make_batches,
    make_token,
)
from equiv.walk.run import MOST_THREADS, Run

_SIZE_WORTH_WORKERS = 300_000_000


class Ahead(Enum):
    """Which images a command will ask about, so that they are read while they are first inflated.

    A wrong choice costs time, and changes no result.
    """

    NOTHING = auto()
    UNEQUAL = auto()
    """The images whose kind and target the other build has too, but with other bytes."""
    ALL = auto()


class Needs(NamedTuple):
    """What a command will ask of its builds, so that no more is done."""

    depth: Depth = Depth.FIGURES
    ahead: Ahead = Ahead.NOTHING
    sha256: bool = False
    """Whether each whole image needs a SHA-256."""
    only_follows: bool = False
    """The command asks which kernel became which, and not what changed in it. A kernel that keeps its name
    and its place then keeps its stand-in."""
    spares_fallbacks: bool = False
    """The kernels in PTX that has a cubin beside it keep their stand-ins, until their rows are asked for."""
    expects_changes: bool = False
    """The two builds are likely to differ, so that workers can start while the images are being found."""


@dataclass(slots=True, eq=False)
class _Source:
    """All that decides what reading an image gives.

    Copies in many files share one such object, which is read once.
    """

    location: Location
    kind: str
    is_sealed: bool
    needs_target: bool
    search_version: int

    def __reduce__(self) -> tuple[object, ...]:
        return _Source, (self.location, self.kind, self.is_sealed, self.needs_target, self.search_version)

    def view(self, data: bytes) -> memoryview:
        """The image without its padding, as its kind's `trim` gives it, but with no copy made."""
        size = len(data) if self.is_sealed else get_kind(self.kind).measure(data)
        return memoryview(data.ljust(size, b"\0"))[:size]


class _Facts(NamedTuple):
    """What reading a source gave. Sources that are proven equal share the very same record."""

    size: int
    digest: str
    target: str
    outline: Outline


_Reading = _Facts | ContentError
_Pair = tuple[_Source, _Source | None]
_Task = tuple[list[tuple[_Pair, Exact]], dict[_Source, Image]]
"""Pairs, and the images among them to read ahead."""
_KernelLists = dict[tuple[str, ...], tuple[str, ...]]


class _Loaded(NamedTuple):
    reading: _Reading
    stored: bytes = b""
    data: memoryview = memoryview(b"")

    def trim(self, source: _Source) -> bytes:
        is_ready = len(self.data) == len(self.stored) or get_kind(source.kind).ignores_padding
        return self.stored if is_ready else bytes(self.data)


class _Result(NamedTuple):
    reading: _Reading
    answers: Mapping[Question, Answer] = {}
    is_restamped: bool = False
    """True if this source and its likely partner differ only in a version stamp."""
    unproven: frozenset[str] | None = None
    """The kernels that differ from the likely partner's, if both images were read ahead."""


def read_images(
    run: Run, builds: Sequence[Build], stored: Sequence[Build], needs: Needs, contents: ImageContents
) -> list[Build]:
    """Reads the images of at most two live builds. Answers that were read ahead are stored in `contents`."""
    listed = _list_sources(builds)
    sides = [dict(zip(each, build.images, strict=True)) for each, build in zip(listed, builds, strict=True)]
    images = {source: image for side in sides for source, image in side.items()}
    payloads = digest_payloads(run, images.values()) if needs.sha256 and needs.depth is Depth.PARTS else {}
    readings = dict(_recall(images, payloads, stored))
    sides = [{source: side[source] for source in side if source not in readings} for side in sides]
    pairs = list(map(_put_leader_first, guess_partners(builds, sides)))
    compared = set() if needs.ahead is Ahead.NOTHING else _find_compared((*builds, *stored), sides)
    wishes = _choose_wishes(stored, sides, compared, needs)
    is_followed = needs.ahead is Ahead.UNEQUAL or (needs.only_follows and len(builds) > 1)

    def choose_exact(pair: _Pair) -> Exact:
        if contents.spares(map(wishes.get, _iter_sources([pair]))):
            return Exact.NONE
        return Exact.ALL if is_followed and not pair[1] and pair[0] in compared else Exact.UNPROVEN

    in_processes = _is_worth_workers(run, pairs, wishes, needs)
    ahead = wishes if in_processes or needs.ahead is Ahead.ALL else {}
    tasks = _make_tasks(run, pairs, ahead, choose_exact, needs)
    reader = partial(_read_batch, contents.recipe, needs, {})
    if in_processes:
        batches = run.map_in_processes("reading images", reader, tasks, is_worth_it=len(tasks) > 1)
    else:
        batches = run.map_in_threads("reading images", reader, tasks)
    sources = _iter_sources(pair for batch, _ in tasks for pair, _ in batch)
    results = dict(zip(sources, chain.from_iterable(batches), strict=True))
    readings |= {source: result.reading for source, result in results.items()}
    if not needs.sha256:
        readings = _settle_lookalikes(run, readings)

    read = [_apply(*each, readings, payloads, needs.sha256) for each in zip(builds, listed, strict=True)]
    images = dict(zip(chain(*listed), chain(*(build.images for build in read)), strict=True))
    for source, result in results.items():
        for question, answer in result.answers.items():
            contents.remember(images[source], question, answer)
    for one, other in pairs:
        if other and results[other].is_restamped and images[other].attributes == images[one].attributes:
            contents.link_restamped(images[other], images[one])
        if other and (unproven := results[other].unproven) is not None:
            contents.remember_unproven(images[one], images[other], unproven)
    return read


def _recall(
    images: Iterable[_Source], payloads: Mapping[Location, str], stored: Sequence[Build]
) -> Iterator[tuple[_Source, _Reading]]:
    """Takes the facts of a source from a snapshot that has the same payload, which saves inflating it."""
    known = {
        (image.payload, image.kind, bool(image.seal)): image
        for build in stored
        for image in build.images
        if image.payload and image.content
    }
    for source in images if known else ():
        if image := known.get((payloads.get(source.location, ""), source.kind, source.is_sealed)):
            yield source, _Facts(image.size or 0, image.content, image.target, image.outline)


def _find_compared(builds: Iterable[Build], sides: Sequence[Mapping[_Source, Image]]) -> set[_Source]:
    """The sources that the other build lacks, although it may have their kind and target."""
    shared = set.intersection(*({(image.kind, image.target) for image in build.images} for build in builds))
    return {
        source
        for side, images in enumerate(sides)
        for source, image in images.items()
        if not (len(sides) > 1 and source in sides[1 - side])
        and (not image.target or (image.kind, image.target) in shared)
    }


def _choose_wishes(
    stored: Sequence[Build], sides: Sequence[Mapping[_Source, Image]], compared: Set[_Source], needs: Needs
) -> dict[_Source, Image]:
    if needs.ahead is Ahead.NOTHING:
        return {}
    # A snapshot has the size without the NUL that ends text.
    known = {
        (image.kind, round_up((image.size or 0) + get_kind(image.kind).is_text, PADDING))
        for build in stored
        for image in build.images
    }
    wishes: dict[tuple[object, ...], tuple[_Source, Image]] = {}
    for side, images in enumerate(sides):
        for source, image in images.items():
            size, may_differ = get_padded_size(image), source in compared
            has_answer = is_readable(image) and (
                needs.depth is not Depth.FIGURES or get_kind(image.kind).get_table
            )
            # An image of the same size as one in the snapshot, or as an earlier one, is likely equal to it.
            # Reading such an image ahead would be wasted.
            if (needs.ahead is Ahead.ALL or may_differ) and has_answer and (image.kind, size) not in known:
                wishes.setdefault(
                    (side, image.kind, image.target, size, image.storage.stored_size), (source, image)
                )
    return dict(wishes.values())


def _is_worth_workers(
    run: Run, pairs: Sequence[_Pair], wishes: Mapping[_Source, Image], needs: Needs
) -> bool:
    sure = (
        wishes[one]
        for pair in pairs
        for one, other in (pair, pair[::-1])
        if one and one in wishes
        # Code objects in compressed bundles seldom equal their partners: the cuid follows the flags.
        if needs.ahead is Ahead.ALL or wishes[one].storage.joint or not other or _differ_in_size(one, other)
    )
    return sum(get_cost(image, needs.depth) for image in sure) > COST_WORTH_WORKERS or (
        run.jobs > MOST_THREADS and sum(leader.location.size for leader, _ in pairs) > _SIZE_WORTH_WORKERS
    )


def _differ_in_size(one: _Source, other: _Source) -> bool:
    return abs(one.location.size - other.location.size) >= PADDING


def _list_sources(builds: Iterable[Build]) -> list[list[_Source]]:
    """For each image of each build."""
    get_source = cache(_Source)
    return [
        [
            get_source(it.location, it.kind, bool(it.seal), not it.target, build.search_version)
            for it in build.images
        ]
        for build in builds
    ]


def _put_leader_first(pair: _Pair) -> _Pair:
    """Puts the source that costs more to inflate first. Tasks are grouped by it, so it is inflated once."""
    one, other = pair
    return (other, one) if other and _weigh_inflating(other) > _weigh_inflating(one) else pair


def _weigh_inflating(source: _Source) -> int:
    """The cost of inflating. A single image's size is ignored, so that one container's images all lead."""
    unit = get_unit(source.location)
    return unit.size if unit.steps != source.location.steps else len(unit.steps)


def _iter_sources(pairs: Iterable[_Pair]) -> Iterator[_Source]:
    return filter(None, chain.from_iterable(pairs))


def _make_tasks(
    run: Run,
    pairs: Iterable[_Pair],
    wishes: Mapping[_Source, Image],
    choose_exact: Callable[[_Pair], Exact],
    needs: Needs,
) -> list[_Task]:
    def choose(pairs: list[_Pair]) -> dict[_Source, Image]:
        return {each: wishes[each] for each in _iter_sources(pairs) if each in wishes} if wishes else {}

    def weigh(unit: Location, pairs: list[_Pair]) -> tuple[int, list[_Pair]]:
        costs = (get_cost(wishes[it], needs.depth) for pair in pairs for it in pair if it and it in wishes)
        return max(2 * unit.size, sum(costs)), pairs

    units = group_by_unit((pair[0].location, pair) for pair in pairs)
    ordered = sorted(units.items(), key=lambda item: (item[0].path, item[0].stored))
    batches = make_batches(starmap(weigh, ordered), BATCH_COST, run.jobs)
    return [([(pair, choose_exact(pair)) for pair in batch], choose(batch)) for batch in batches]


def _read_batch(recipe: Recipe, needs: Needs, kernel_lists: _KernelLists, task: _Task) -> list[_Result]:
    """Returns one result for each source of each pair, in order."""
    pairs, wishes = task
    results = []
    with Loader(recipe.size_limit) as loader:
        for pair, exact in pairs:
            loaded = _load_pair(loader, needs, kernel_lists, *pair)
            sources = [*_iter_sources([pair])]
            is_same = loaded[0].reading is loaded[-1].reading and len(loaded) > 1
            is_restamped = needs.depth is Depth.DIGESTS and not is_same and _is_restamped(pair[0], *loaded)
            # If the two are equal or restamped, the second has the first's table, and a comparison needs
            # neither.
            count = len(loaded) if not (is_same or is_restamped) else int(needs.ahead is Ahead.ALL)
            wanted = {
                source: (wishes[source], each.trim(source))
                for source, each in zip(sources[:count], loaded, strict=False)
                if source in wishes and isinstance(each.reading, _Facts)
            }
            found, unproven = recipe.read_ahead(needs.depth, list(wanted.values()), exact)
            answers = dict(zip(wanted, found, strict=True))
            results += [
                _Result(each.reading, answers.get(source, {}), is_restamped, unproven)
                for source, each in zip(sources, loaded, strict=True)
            ]
            # Otherwise these images would stay in memory while the next pair is inflated.
            del loaded, wanted
    return results


def _load_pair(
    loader: Loader, needs: Needs, kernel_lists: _KernelLists, leader: _Source, follower: _Source | None
) -> list[_Loaded]:
    """Loads a source and its likely partner. If their bytes are equal, both get the same record."""
    loaded: list[_Loaded] = []
    for source in filter(None, (leader, follower)):
        first = loaded[0] if loaded and isinstance(loaded[0].reading, _Facts) else None
        try:
            if not first:
                stored = loader.load(source.location)
            elif loader.is_copy(source.location, leader.location):
                stored = first.stored
            else:
                is_text = not source.is_sealed and get_kind(source.kind).is_text
                stored = loader.load_like(source.location, first.stored, is_text)
            data = first.data if first and stored is first.stored else source.view(stored)
            if first and _is_equal(first.data, data):
                loaded.append(first)
                continue
            digest = get_sha256(data) if needs.sha256 else get_xxh3(data)
            target, outline = _get_outline(source, stored)
            # The images of one container name the same kernels, and the names take more room than the rest.
            outline = outline._replace(kernels=kernel_lists.setdefault(outline.kernels, outline.kernels))
            loaded.append(_Loaded(_Facts(len(data), digest, target, outline), stored, data))
        except ContentError as error:
            loaded.append(_Loaded(error.with_traceback(None)))
    return loaded


def _is_restamped(source: _Source, one: _Loaded, other: _Loaded | None = None) -> bool:
    kind = get_kind(Kind.UNKNOWN if source.is_sealed else source.kind)
    try:
        is_read = other and one.data and other.data
        return bool(other and is_read and kind.is_restamped(one.trim(source), other.trim(source)))
    except ContentError:
        return False


def _is_equal(one: memoryview, other: memoryview) -> bool:
    """Compares two views that each start at the start of their bytes. `==` on views is 25 times slower."""
    return one is other or (len(one) == len(other) and cast("bytes", one.obj).startswith(other))


def _get_outline(source: _Source, data: bytes) -> tuple[str, Outline]:
    kind = get_kind(Kind.UNKNOWN if source.is_sealed else source.kind)
    get_target, search = kind.get_target, get_search(source.search_version)
    if not search.names_amd_targets_by_header and kind.name == Kind.AMDGPU:
        from equiv.images.amdgpu.targets import get_noted_target

        get_target = get_noted_target
    try:
        target, outline = get_target(data) if source.needs_target else "", kind.get_outline(data)
    except ContentError:
        # An image that equals its partner passes without being parsed. Otherwise its reader will meet this
        # same error, and seal the image.
        return "", Outline()
    return target, outline if search.names_intel_devices else outline._replace(devices=())


def _settle_lookalikes(run: Run, readings: dict[_Source, _Reading]) -> dict[_Source, _Reading]:
    """Replaces each xxh3 with a token that two sources share exactly when their bytes are equal."""
    representatives = {
        id(facts): (source, facts) for source, facts in readings.items() if isinstance(facts, _Facts)
    }
    lookalikes: defaultdict[str, list[_Source]] = defaultdict(list)
    for source, shared in representatives.values():
        lookalikes[shared.digest].append(source)
    doubtful = [sources for sources in lookalikes.values() if len(sources) > 1]
    doubtful.sort(key=lambda sources: get_unit(sources[0].location))
    size = len(doubtful) // (4 * run.jobs) + 1
    tasks = [doubtful[start : start + size] for start in range(0, len(doubtful), size)]
    variants: dict[_Source, int | ContentError] = {}
    for found in run.map_in_threads("confirming repeats", partial(_tell_apart, run.size_limit), tasks):
        variants |= found
    settled: dict[int, _Reading] = {}
    for key, (source, facts) in representatives.items():
        if isinstance(variant := variants.get(source, 0), ContentError):
            settled[key] = variant
        else:
            settled[key] = _Facts(facts.size, make_token(facts.digest, variant), facts.target, facts.outline)
    return {source: settled.get(id(reading), reading) for source, reading in readings.items()}


def _tell_apart(size_limit: int, groups: Sequence[Sequence[_Source]]) -> dict[_Source, int | ContentError]:
    """Numbers the different contents within each group."""
    variants: dict[_Source, int | ContentError] = {}
    with Loader(size_limit) as loader:
        for sources in groups:
            first: memoryview | None = None
            others: dict[str, int] = {}
            for source in sources:
                try:
                    data = source.view(loader.load(source.location))
                except ContentError as error:
                    variants[source] = error.with_traceback(None)
                    continue
                first = data if first is None else first
                variants[source] = (
                    0 if _is_equal(first, data) else others.setdefault(get_sha256(data), len(others) + 1)
                )
    return variants


def _complete(image: Image, facts: _Reading, use_sha256: bool, payload: str) -> Image:
    if isinstance(facts, ContentError):
        return replace(image, target=image.target or UNKNOWN)
    return Image(
        *(image.file, image.container, image.kind, image.target or facts.target or UNKNOWN),
        *(image.storage, image.attributes, image.location, image.seal),
        size=None if image.seal else facts.size,
        sha256=facts.digest if use_sha256 and not image.seal else None,
        content=facts.digest,
        outline=facts.outline,
        payload=payload,
    )


def _apply(
    build: Build,
    sources: Iterable[_Source],
    readings: dict[_Source, _Reading],
    payloads: Mapping[Location, str],
    use_sha256: bool,
) -> Build:
    problems, in_turn = list(build.problems), iter(sources)

    def complete(image: Image, container: Container) -> Image:
        source = next(in_turn)
        facts = readings[source]
        if isinstance(facts, ContentError):
            message = f"the {image.kind} for {image.target or 'an unknown target'}: {facts.message}"
            is_own_copy = (
                container.offset is not None
                and 0 <= source.location.stored.offset - container.offset < container.stored_size
            )
            offset = source.location.stored.offset if is_own_copy else container.offset
            problems.append(Problem(facts.code, image.file, message, offset))
        return _complete(image, facts, use_sha256, payloads.get(source.location, ""))

    containers = tuple(
        replace(container, images=tuple(complete(image, container) for image in container.images))
        for container in build.containers
    )
    return replace(build, containers=containers, problems=tuple(problems))
