"""Takes apart the images that hold one kernel, to say what changed in it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.span import encode_name
from equiv.errors import ContentError, EquivError, Unreadable
from equiv.images.form_writer import FormWriter
from equiv.images.forms import take_apart
from equiv.model import MODULE, Category, Identity, Image, Kind, Owner, Part, Role, Verdict
from equiv.ordering import natural
from equiv.pairing import Pairer
from equiv.results.comparison import Comparison, ImagePair, Site, Status, compare_resources
from equiv.results.show import Candidate, KernelDiff, KernelVerdict, PartDiff, Place
from equiv.show import lookup
from equiv.show.disassemblers import Disassemblers
from equiv.show.lookup import GetForms, LoadImage
from equiv.show.part_diff import KernelParts, diff_parts

_OPAQUE_PART = "content"
_Map = Callable[..., Iterable[list[PartDiff]]]


_BothSides = tuple[KernelParts | None, KernelParts | None]


class _PairContents(NamedTuple):
    """What one pair of images has of the kernel."""

    both_sides: list[_BothSides]
    has_opaque_change: bool


def diff_kernel(
    comparison: Comparison,
    name: str,
    target: str,
    load_image: LoadImage,
    get_forms: GetForms,
    map_in_threads: _Map,
) -> KernelDiff:
    """`map_in_threads` is called as `map` is."""
    pairs = _select_pairs(comparison, target)
    subject, passed_over = lookup.find(name, comparison, [pair for _, pair in pairs], load_image, get_forms)
    finder = _SiteFinder(load_image, subject, comparison)
    finder.search(pairs)
    if not (finder.sites or finder.unchanged or finder.doubts):
        finder.doubts["it is in no image that could be taken apart"] = None
    tools = Disassemblers()
    diffs = finder.get_diffs(tools, map_in_threads)
    sites = sorted(finder.sites, key=lambda it: (natural(it.target), it.kind, it.status, it.resources))
    unless_changed = (
        KernelVerdict.UNPROVEN if finder.doubts or comparison.problems else KernelVerdict.UNCHANGED
    )
    return KernelDiff(
        KernelVerdict.CHANGED if sites else unless_changed,
        subject,
        passed_over,
        tuple(sites),
        frozenset(finder.unchanged - {site.target for site in sites}),
        diffs,
        tuple(finder.doubts),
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


class _SiteFinder:
    """Gathers where the kernel changed, where it did not, and where that cannot be told."""

    def __init__(self, load_image: LoadImage, subject: Candidate, comparison: Comparison) -> None:
        self.sites: set[Site] = set()
        self.unchanged: set[str] = set()
        self.doubts: dict[str, None] = {}
        self._load_image = load_image
        self._subject = subject
        self._comparison = comparison
        self._contents: dict[tuple[Identity | None, ...], _PairContents] = {}
        self._changed: list[tuple[Place, KernelParts, KernelParts]] = []

    def search(self, pairs: Sequence[tuple[str, ImagePair]]) -> None:
        has_snapshot = self._comparison.left.is_snapshot or self._comparison.right.is_snapshot
        holders = self._find_holders([pair for _, pair in pairs])
        both_sides: defaultdict[Place, list[_BothSides]] = defaultdict(list)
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
                    self.sites.add(Site(place.kind, place.target, status))
            elif not has_snapshot and (is_holder or _may_hide_kernels(pair)):
                both_sides[place] += self._get_both_sides(place, pair)
        for place, found in both_sides.items():
            self._add_sites(place, found)
        self._add_compared_sites({(pair.image.kind, pair.image.target) for _, pair in pairs})

    def _find_holders(self, pairs: Sequence[ImagePair]) -> set[int]:
        images = [image for pair in pairs for image in (pair.left, pair.right) if image]
        symbol = self._subject.symbol
        if self._subject.role is Role.KERNEL:
            return {id(image) for image in images if symbol in image.outline.kernels}
        pattern = re.compile(re.escape(encode_name(symbol)))
        return set(map(id, lookup.iter_images_with(self._load_image, images, pattern)))

    def _is_wholly_lone(self, place: Place) -> bool:
        """Its file or its target is on one side only, which a comparison reports without naming kernels."""
        details = self._comparison.details
        return any(
            change.target == place.target and place.file in change.files for change in details.target_changes
        ) or any(file.name == place.file and file.is_lone for file in details.files)

    def _add_compared_sites(self, slots: set[tuple[str, str]]) -> None:
        """All that a snapshot can tell. For two builds it adds nothing, unless an image could not be read."""
        for change in self._comparison.details.changes:
            if change.symbol == self._subject.symbol:
                self.sites.update(site for site in change.sites if (site.kind, site.target) in slots)

    def _get_both_sides(self, place: Place, pair: ImagePair) -> list[_BothSides]:
        key = tuple(image.identity if image else None for image in (pair.left, pair.right))
        try:
            contents = self._contents[key] = self._contents.get(key) or self._read(pair)
        except Unreadable as error:
            self._doubt(place, f"cannot be read: {error.message}")
            return []
        except ContentError as error:
            if not pair.verdict.is_equivalent:
                self._doubt(place, f"cannot be taken apart: {error.message}")
            return []
        if contents.has_opaque_change:
            self._doubt(place, "differs, and cannot be cut into kernels")
        return contents.both_sides

    def _doubt(self, place: Place, reason: str) -> None:
        self.doubts[f"the {place.kind} for {place.target} in {place.file} {reason}"] = None

    def _read(self, pair: ImagePair) -> _PairContents:
        sides = [self._take_apart(image) for image in (pair.left, pair.right)]
        _keep_shared_devices(sides[0][1], sides[1][1])
        on_left, on_right = (
            {owner for owner, symbol in writer.symbols.items() if symbol == self._subject.symbol}
            for _, writer in sides
        )
        # Where generated ids changed places, the left's spelling counts, as it does in a comparison.
        owners = on_left | (on_right.difference(sides[0][1].symbols) if on_left else on_right)
        both_sides = [
            (_get_kernel_parts(it, *sides[0]), _get_kernel_parts(it, *sides[1])) for it in sorted(owners)
        ]
        ours, theirs = (
            [part for part in writer.parts if part.owner == MODULE and part.name.endswith(_OPAQUE_PART)]
            for _, writer in sides
        )
        return _PairContents(both_sides, ours != theirs)

    def _take_apart(self, image: Image | None) -> tuple[bytes, FormWriter]:
        if image is None:
            return b"", FormWriter(version=0)
        data = self._load_image(image)
        writer = take_apart(image.kind, data, image.attributes, path_map=self._comparison.right.path_map)
        return data if image.kind == Kind.SPIRV else data[: elf.HEADER.size], writer

    def _add_sites(self, place: Place, both_sides: Sequence[_BothSides]) -> None:
        """As in a comparison, a kernel that moved to another container of its file is still one kernel."""
        lone = Pairer(
            [left for left, right in both_sides if left and not right],
            [right for left, right in both_sides if right and not left],
        )
        whole = [(left, right) for left, right in both_sides if left and right]
        whole += lone.by_key(lambda kernel: tuple(tuple(kernel.get_parts(each)) for each in Category))
        whole += lone.by_key(lambda kernel: kernel.owner.role)
        for left, right in whole:
            if categories := frozenset(it for it in Category if left.get_parts(it) != right.get_parts(it)):
                resources = compare_resources(left.resources, right.resources)
                self.sites.add(Site(place.kind, place.target, Status.CHANGED, categories, resources))
                self._changed.append((place, left, right))
            else:
                self.unchanged.add(place.target)
        for status, kernels in ((Status.REMOVED, lone.left), (Status.ADDED, lone.right)):
            if kernels:
                self.sites.add(Site(place.kind, place.target, status))

    def get_diffs(self, tools: Disassemblers, map_in_threads: _Map) -> dict[PartDiff, tuple[Place, ...]]:
        """Source-like kinds first, then by target. Equal diffs are one."""
        self._changed.sort(key=lambda each: (each[0].kind != Kind.PTX, natural(each[0].target), each[0]))
        copies: defaultdict[object, list[tuple[Place, KernelParts, KernelParts]]] = defaultdict(list)
        for place, left, right in self._changed:
            copies[place.kind, place.target, left.parts, right.parts].append((place, left, right))

        def diff(alike: list[tuple[Place, KernelParts, KernelParts]]) -> list[PartDiff]:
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


def _get_kernel_parts(owner: Owner, image: bytes, writer: FormWriter) -> KernelParts | None:
    if owner not in writer.symbols:
        return None
    parts = tuple(part for part in writer.parts if part.owner == owner)
    return KernelParts(owner, writer.symbols[owner], parts, writer.resources[owner], image)
