"""Joins a comparison with the parts of one kernel, to say what changed in it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.span import encode_name
from equiv.errors import ContentError, EquivError, Unreadable
from equiv.images.form_writer import FormWriter
from equiv.images.forms import take_apart
from equiv.model import MODULE, Category, Identity, Image, Owner, Part, Role, Verdict
from equiv.ordering import natural
from equiv.pairing import Pairer
from equiv.results.comparison import Comparison, ImagePair, Site, Status, compare_resources
from equiv.results.show import Candidate, KernelDiff, KernelVerdict, PartDiff, Place
from equiv.show import lookup
from equiv.show.disassemblers import Disassemblers
from equiv.show.lookup import GetForms, LoadImage
from equiv.show.part_diff import Holding, diff_parts

_OPAQUE_PART = "content"


class _Couple(NamedTuple):
    left: Holding | None
    right: Holding | None


class _Reading(NamedTuple):
    """What one pair of images has of the kernel."""

    couples: list[_Couple]
    has_opaque_change: bool


def diff_kernel(
    comparison: Comparison,
    name: str,
    target: str,
    load_image: LoadImage,
    get_forms: GetForms,
    map_in_threads: Callable[..., Iterable[list[PartDiff]]],
) -> KernelDiff:
    """`map_in_threads` is called as `map` is."""
    pairs = _select_pairs(comparison, target)
    subject, passed_over = lookup.find(name, comparison, [pair for _, pair in pairs], load_image, get_forms)
    survey = _Survey(load_image, subject, comparison)
    survey.look_at(pairs)
    if not (survey.sites or survey.unchanged or survey.doubts):
        survey.doubts["it is in no image that could be taken apart"] = None
    tools = Disassemblers()
    diffs = survey.get_diffs(tools, map_in_threads)
    doubts = tuple(survey.doubts)
    sites = sorted(
        survey.sites, key=lambda site: (natural(site.target), site.kind, site.status, site.resources)
    )
    return KernelDiff(
        KernelVerdict.CHANGED
        if sites
        else KernelVerdict.UNPROVEN
        if doubts or comparison.problems
        else KernelVerdict.UNCHANGED,
        subject,
        passed_over,
        tuple(sites),
        frozenset(survey.unchanged - {site.target for site in sites}),
        diffs,
        doubts,
        tools.notices,
        comparison,
    )


def _select_pairs(comparison: Comparison, target: str) -> list[tuple[str, ImagePair]]:
    """`gfx90a` stands for `gfx90a:xnack-` too."""
    pairs = [(file.name, pair) for file in comparison.details.files for pair in file.images]
    if not pairs:
        problem = comparison.problems[0]
        raise EquivError(f"{problem.file}: {problem.message}" if problem.file else problem.message)
    if not target:
        return pairs
    if selected := [each for each in pairs if f"{each[1].image.target}:".startswith(f"{target}:")]:
        return selected
    known = sorted(comparison.left.targets | comparison.right.targets, key=natural)
    raise EquivError(f"neither side has the target {target}; they have {', '.join(known)}")


class _Survey:
    def __init__(self, load_image: LoadImage, subject: Candidate, comparison: Comparison) -> None:
        self.sites: set[Site] = set()
        self.unchanged: set[str] = set()
        self.doubts: dict[str, None] = {}
        self._load_image = load_image
        self._subject = subject
        self._comparison = comparison
        self._readings: dict[tuple[Identity | None, ...], _Reading] = {}
        self._changed: list[tuple[Place, Holding, Holding]] = []

    def look_at(self, pairs: Sequence[tuple[str, ImagePair]]) -> None:
        has_snapshot = self._comparison.left.is_snapshot or self._comparison.right.is_snapshot
        holders = self._find_holders([pair for _, pair in pairs])
        couples: defaultdict[Place, list[_Couple]] = defaultdict(list)
        for file, pair in pairs:
            place = Place(pair.image.kind, pair.image.target, file)
            is_holder = id(pair.left) in holders or id(pair.right) in holders
            if pair.verdict is Verdict.INCONCLUSIVE:
                continue
            if is_holder and pair.verdict.is_equivalent and self._subject.role is Role.KERNEL:
                self.unchanged.add(place.target)
            elif has_snapshot and is_holder:
                # A comparison names what changed by the left's spelling.
                if id(pair.left) in holders:
                    self.unchanged.add(place.target)
                if not (pair.left and pair.right) and self._is_wholly_lone(place):
                    status = Status.REMOVED if pair.left else Status.ADDED
                    self.sites.add(Site(place.kind, place.target, status, frozenset(), ()))
            elif not has_snapshot and (is_holder or _may_hide_kernels(pair)):
                couples[place] += self._get_couples(place, pair)
        for place, found in couples.items():
            self._judge(place, found)
        self._add_compared_sites({(pair.image.kind, pair.image.target) for _, pair in pairs})

    def _find_holders(self, pairs: Sequence[ImagePair]) -> set[int]:
        images = [image for pair in pairs for image in (pair.left, pair.right) if image]
        symbol = self._subject.symbol
        if self._subject.role is Role.KERNEL:
            return {id(image) for image in images if symbol in image.outline.kernels}
        clue = re.compile(re.escape(encode_name(symbol)))
        return set(map(id, lookup.iter_images_with(self._load_image, images, clue)))

    def _is_wholly_lone(self, place: Place) -> bool:
        """Its file or its target is on one side only, which a comparison reports without naming kernels."""
        details = self._comparison.details
        return any(
            change.target == place.target and place.file in change.files for change in details.target_changes
        ) or any(file.name == place.file and not (file.left and file.right) for file in details.files)

    def _add_compared_sites(self, slots: set[tuple[str, str]]) -> None:
        """All that a snapshot can tell. For two builds it adds nothing, unless an image could not be read."""
        for change in self._comparison.details.changes:
            if change.symbol == self._subject.symbol:
                self.sites.update(site for site in change.sites if (site.kind, site.target) in slots)

    def _get_couples(self, place: Place, pair: ImagePair) -> list[_Couple]:
        key = tuple(image.identity if image else None for image in (pair.left, pair.right))
        try:
            reading = self._readings[key] = self._readings.get(key) or self._read(pair)
        except Unreadable as error:
            self._doubt(place, f"cannot be read: {error.message}")
            return []
        except ContentError as error:
            if not pair.verdict.is_equivalent:
                self._doubt(place, f"cannot be taken apart: {error.message}")
            return []
        if reading.has_opaque_change:
            self._doubt(place, "differs, and cannot be cut into kernels")
        return reading.couples

    def _doubt(self, place: Place, reason: str) -> None:
        self.doubts[f"the {place.kind} for {place.target} in {place.file} {reason}"] = None

    def _read(self, pair: ImagePair) -> _Reading:
        sides = [self._take_apart(image) for image in (pair.left, pair.right)]
        _keep_shared_devices(sides[0][1], sides[1][1])
        on_left, on_right = (
            {owner for owner, symbol in writer.symbols.items() if symbol == self._subject.symbol}
            for _, writer in sides
        )
        # Where generated ids changed places, the left's spelling counts, as it does in a comparison.
        owners = on_left | (on_right.difference(sides[0][1].symbols) if on_left else on_right)
        couples = [_Couple(*(_get_holding(owner, *side) for side in sides)) for owner in sorted(owners)]
        ours, theirs = (
            [part for part in writer.parts if part.owner == MODULE and part.name.endswith(_OPAQUE_PART)]
            for _, writer in sides
        )
        return _Reading(couples, ours != theirs)

    def _take_apart(self, image: Image | None) -> tuple[bytes, FormWriter]:
        if image is None:
            return b"", FormWriter(version=0)
        data = self._load_image(image)
        writer = take_apart(image.kind, data, image.attributes, path_map=self._comparison.right.path_map)
        return data if image.kind == "spirv" else data[: elf.HEADER.size], writer

    def _judge(self, place: Place, couples: Sequence[_Couple]) -> None:
        """As in a comparison, a kernel that moved to another container of its file is still one kernel."""
        lone = Pairer(
            [left for left, right in couples if left and not right],
            [right for left, right in couples if right and not left],
        )
        whole = [(left, right) for left, right in couples if left and right]
        whole += lone.by_key(lambda holding: tuple(tuple(holding.get_parts(each)) for each in Category))
        whole += lone.by_key(lambda holding: holding.owner.role)
        for left, right in whole:
            if categories := frozenset(
                each for each in Category if left.get_parts(each) != right.get_parts(each)
            ):
                resources = compare_resources(left.resources, right.resources)
                self.sites.add(Site(place.kind, place.target, Status.CHANGED, categories, resources))
                self._changed.append((place, left, right))
            else:
                self.unchanged.add(place.target)
        for status, holdings in ((Status.REMOVED, lone.left), (Status.ADDED, lone.right)):
            if holdings:
                self.sites.add(Site(place.kind, place.target, status, frozenset(), ()))

    def get_diffs(
        self, tools: Disassemblers, map_in_threads: Callable[..., Iterable[list[PartDiff]]]
    ) -> dict[PartDiff, tuple[Place, ...]]:
        """Source-like kinds first, then by target. Equal diffs are one."""
        self._changed.sort(key=lambda each: (each[0].kind != "ptx", natural(each[0].target), each[0]))
        copies: defaultdict[object, list[tuple[Place, Holding, Holding]]] = defaultdict(list)
        for place, left, right in self._changed:
            copies[place.kind, place.target, left.parts, right.parts].append((place, left, right))

        def diff(alike: list[tuple[Place, Holding, Holding]]) -> list[PartDiff]:
            place, left, right = alike[0]
            return diff_parts(place.kind, place.target, left, right, tools)

        tasks = list(copies.values())
        places: defaultdict[PartDiff, dict[Place, None]] = defaultdict(dict)
        for alike, diffs in zip(tasks, map_in_threads(diff, tasks), strict=True):
            for each in diffs:
                places[each].update((place, None) for place, _, _ in alike)
        return {each: tuple(where) for each, where in places.items()}


def _may_hide_kernels(pair: ImagePair) -> bool:
    """An image that names no kernel may be of a kind that is not cut into kernels."""
    outline = pair.image.outline
    return pair.verdict is Verdict.DIFFERING and not (outline.kernels or outline.empty)


def _keep_shared_devices(left: FormWriter, right: FormWriter) -> None:
    """A device of an Intel archive that came, went or changed places changes no kernel."""
    if left.devices and right.devices:
        lone = left.devices.keys() ^ right.devices.keys()
        for writer in (left, right):
            parts = (part for part in writer.parts if _get_member_name(part) not in lone)
            writer.parts = sorted(parts, key=_get_member_name)


def _get_member_name(part: Part) -> str:
    """Of the archive's member that the part comes from."""
    return part.name.partition(": ")[0]


def _get_holding(owner: Owner, image: bytes, writer: FormWriter) -> Holding | None:
    if owner not in writer.symbols:
        return None
    parts = tuple(part for part in writer.parts if part.owner == owner)
    return Holding(owner, writer.symbols[owner], parts, writer.resources[owner], image)
