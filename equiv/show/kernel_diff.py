"""Takes apart the images that hold one kernel, to say what changed in it.

The diffs are of the same parts that decide the verdict of `compare`, so generated names and debug information
do not appear in them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, groupby

from equiv.binary import elf
from equiv.binary.span import encode_name
from equiv.errors import ContentError, EquivError, Unreadable
from equiv.images.form_writer import FormWriter
from equiv.images.forms import take_apart
from equiv.model import (
    Category,
    Contents,
    Image,
    Kind,
    Part,
    PathMap,
    Role,
    Sealed,
    Verdict,
    name_device,
)
from equiv.ordering import natural
from equiv.results.changes import Copy, Site
from equiv.results.comparison import Comparison, ImagePair
from equiv.results.show import Candidate, KernelDiff, KernelVerdict, PartDiff, Place
from equiv.show import lookup
from equiv.show.disassemblers import Disassemblers
from equiv.show.lookup import LoadImage
from equiv.show.part_diff import KernelParts, diff_variants

_OPAQUE_PART = "content"
_VARIANTS_IN_A_TASK = 32
_Map = Callable[..., Iterable[list[list[PartDiff]]]]
_Changed = list[tuple[Place, KernelParts, KernelParts]]


def diff_kernel(
    comparison: Comparison,
    name: str,
    target: str,
    load_image: LoadImage,
    contents: Contents,
    map_in_threads: _Map,
) -> KernelDiff:
    """`map_in_threads` is called as `map` is."""
    pairs = _select_pairs(comparison, target)
    subject, passed_over = lookup.find(name, comparison, [pair for _, pair in pairs], load_image, contents)
    sites = _select_sites(comparison, subject, target)
    if renamed := [site.first for site in sites if site.new_symbol]:
        subject = Candidate(subject.role, renamed[0].row.symbol, is_changed=True)
    holders = _find_holders(subject, [pair for _, pair in pairs], load_image, contents)
    doubts = _list_doubts(pairs, holders, contents)
    held = {
        pair.image.target
        for _, pair in pairs
        if pair.verdict is not Verdict.INCONCLUSIVE
        and not holders.isdisjoint((id(pair.left), id(pair.right)))
    }
    if not (sites or held or doubts):
        doubts.append("it is in no image that could be taken apart")
    tools = Disassemblers()
    changed = []
    if not (comparison.left.is_snapshot or comparison.right.is_snapshot):
        changed = _read_changed(sites, load_image, comparison.right.path_map, doubts)
    diffs = _get_diffs(changed, tools, map_in_threads)
    unless_changed = KernelVerdict.UNPROVEN if doubts or comparison.problems else KernelVerdict.UNCHANGED
    return KernelDiff(
        KernelVerdict.CHANGED if sites else unless_changed,
        subject,
        passed_over,
        tuple(sites),
        frozenset(held - {site.last.image.target for site in sites}),
        diffs,
        tuple(dict.fromkeys(doubts)),
        tools.notices,
        comparison,
        tuple(sorted({site.moved_to for site in sites} - {""})),
    )


def _select_pairs(comparison: Comparison, target: str) -> list[tuple[str, ImagePair]]:
    pairs = [(file.name, pair) for file in comparison.details.files for pair in file.images]
    if not pairs:
        problem = comparison.problems[0]
        raise EquivError(f"{problem.file}: {problem.message}" if problem.file else problem.message)
    if not target:
        return pairs
    if selected := [each for each in pairs if _is_on(each[1].image, target)]:
        return selected
    known = sorted(comparison.left.targets | comparison.right.targets, key=natural)
    raise EquivError(f"neither side has the target {target}; they have {', '.join(known)}")


def _select_sites(comparison: Comparison, subject: Candidate, target: str) -> list[Site]:
    """Where both sides use a symbol for different kernels, the left's counts, as it does in a comparison."""

    def is_subject(copy: Copy | None) -> bool:
        return copy is not None and copy.row.symbol == subject.symbol

    sites = [
        (site, change.first_symbol)
        for change in comparison.details.followed
        for site in change.sites
        if not target or _is_on(site.last.image, target)
    ]
    if subject.symbol in comparison.left.kernels or any(is_subject(site.old) for site, _ in sites):
        return [
            site
            for site, first in sites
            if is_subject(site.old) or (not site.old and first == subject.symbol)
        ]
    return [site for site, _ in sites if is_subject(site.new)]


def _is_on(image: Image, target: str) -> bool:
    """`gfx90a` stands for `gfx90a:xnack-` too."""
    return f"{image.target}:".startswith(f"{target}:")


def _find_holders(
    subject: Candidate, pairs: Sequence[ImagePair], load_image: LoadImage, contents: Contents
) -> set[int]:
    """The `id` of each image that has it."""
    images = [image for pair in pairs for image in (pair.left, pair.right) if image]
    if subject.role is Role.KERNEL:
        return {id(image) for image in images if subject.symbol in image.outline.kernels}
    images = list(
        lookup.iter_images_with(load_image, images, re.compile(re.escape(encode_name(subject.symbol))))
    )
    rows = contents.get_rows(images, {subject.symbol})
    return {id(image) for image in images if rows.get(image.identity, True)}


def _list_doubts(pairs: Sequence[tuple[str, ImagePair]], holders: set[int], contents: Contents) -> list[str]:
    """Where a change of the kernel may have been missed."""
    unsure = [
        (file, pair)
        for file, pair in pairs
        if pair.verdict is Verdict.DIFFERING
        and (_may_hide_kernels(pair) or not holders.isdisjoint((id(pair.left), id(pair.right))))
    ]
    found = contents.get_pair_tables((pair.left, pair.right) for _, pair in unsure)
    doubts = []
    for (file, pair), tables in zip(unsure, found, strict=True):
        place = f"the {pair.image.kind} for {pair.image.target} in {file}"
        opaque: set[object] = set()
        for table in tables:
            if isinstance(table, Sealed):
                doubts.append(f"{place} cannot be taken apart: {table.reason}")
            elif table:
                opaque ^= {part for part in table.module.items() if part[0][1].endswith(_OPAQUE_PART)}
        if opaque:
            doubts.append(f"{place} differs, and cannot be cut into kernels")
    return doubts


def make_reader(
    load_image: LoadImage, path_map: PathMap
) -> Callable[[Site], tuple[KernelParts, KernelParts]]:
    """It gives the parts of the two copies of a site, and keeps the last two images that it took apart."""

    @lru_cache(maxsize=2)
    def read_image(image: Image) -> tuple[bytes, FormWriter]:
        data = load_image(image)
        writer = take_apart(image.kind, data, image.attributes, path_map=path_map)
        return data if image.kind == Kind.SPIRV else data[: elf.HEADER.size], writer

    def read(site: Site) -> tuple[KernelParts, KernelParts]:
        first, last = (
            _get_kernel_parts(copy, site.target, read_image(copy.image)) for copy in (site.first, site.last)
        )
        return first, last

    return read


def _read_changed(
    sites: Iterable[Site], load_image: LoadImage, path_map: PathMap, doubts: list[str]
) -> _Changed:
    read = make_reader(load_image, path_map)
    known: dict[object, tuple[KernelParts, KernelParts]] = {}
    changed = []
    for site in sites:
        if site.categories:
            place = Place(site.kind, site.target, site.files[0])
            key = site.target, *((image.identity, row.owner) for image, row in (site.first, site.last))
            try:
                if key not in known:
                    known[key] = read(site)
            except (Unreadable, ContentError) as error:
                doubts.append(
                    f"the {site.kind} for {site.target} in {place.file} cannot be read: {error.message}"
                )
            else:
                changed.append((place, *known[key]))
    return changed


def _get_diffs(
    changed: _Changed, tools: Disassemblers, map_in_threads: _Map
) -> dict[PartDiff, tuple[Place, ...]]:
    """Source-like kinds first, then by target. Equal diffs are one."""
    changed.sort(key=lambda each: (each[0].kind != Kind.PTX, natural(each[0].target), each[0]))
    copies: defaultdict[object, _Changed] = defaultdict(list)
    for place, left, right in changed:
        copies[place.kind, place.target, left.parts, right.parts].append((place, left, right))

    def diff(task: list[_Changed]) -> list[list[PartDiff]]:
        place = task[0][0][0]
        return diff_variants(place.kind, place.target, [alike[0][1:] for alike in task], tools)

    slots = [list(it) for _, it in groupby(copies.values(), lambda it: (it[0][0].kind, it[0][0].target))]
    tasks = [
        it[at : at + _VARIANTS_IN_A_TASK] for it in slots for at in range(0, len(it), _VARIANTS_IN_A_TASK)
    ]
    places: defaultdict[PartDiff, dict[Place, None]] = defaultdict(dict)
    for alike, diffs in zip(copies.values(), chain.from_iterable(map_in_threads(diff, tasks)), strict=True):
        for each in diffs:
            places[each].update((place, None) for place, _, _ in alike)
    return {each: tuple(where) for each, where in places.items()}


def _may_hide_kernels(pair: ImagePair) -> bool:
    """An image that names no kernel may be of a kind that is not cut into kernels."""
    outline = pair.image.outline
    return pair.verdict is Verdict.DIFFERING and not (outline.kernels or outline.empty)


def _get_kernel_parts(copy: Copy, target: str, side: tuple[bytes, FormWriter]) -> KernelParts:
    image, writer = side
    parts = list(writer.iter_parts(copy.row.owner))
    if copy.row.figures.bank_offset is not None:
        parts.append(Part(copy.row.owner, Category.DATA, "bank offset", b"%d" % copy.row.figures.bank_offset))
    if member := next((name for name in writer.devices if name_device(name) == target), None):
        parts = [part for part in parts if part.name.startswith(f"{member}: ")]
    return KernelParts(copy.row.owner, copy.row.symbol, tuple(parts), image)
