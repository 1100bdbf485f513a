"""Gathers the tracks of each kernel, and says what a copy without a partner means.

Such a copy may be one more or one fewer of the same code, a variant that came or went, or a target.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter

from equiv.gpus.kinds import MACHINE_CODE
from equiv.model import Build, Form, Forms, Image, KernelCopy, Kind
from equiv.results.comparison import ImagePair
from equiv.results.review import Finding, Site
from equiv.results.tracks import How, Track
from equiv.review.copies import GetForms
from equiv.review.sites import SiteJudge

WITH_FIGURES = MACHINE_CODE | {Kind.ZEBIN}
_COMPILED = WITH_FIGURES | {Kind.INTEL_ARCHIVE, Kind.PATCH_TOKEN}
_Place = tuple[str, int]
"""A container, by its file and its position there."""


_ANYWHERE = (None,)

get_place: Callable[[Image], _Place] = attrgetter("file", "container")


class Holders:
    """Where one build has each kernel, also in the images that were not taken apart."""

    def __init__(self, build: Build, forms: Forms, partners: Iterable[tuple[Image, Image]]) -> None:
        """`partners` are an image of the other build and one of this."""
        self.build = build
        self._forms = forms
        self._partners: defaultdict[_Place, list[Image]] = defaultdict(list)
        self._partner_places: dict[_Place, set[_Place]] = {}
        for theirs, ours in partners:
            self._partners[get_place(theirs)].append(ours)

    @cached_property
    def _by_symbol(self) -> dict[str, list[Image]]:
        images = defaultdict(list)
        for image in self.build.images:
            for symbol in image.outline.kernels:
                images[symbol].append(image)
        return images

    def list_images(self, symbol: str) -> list[Image]:
        return self._by_symbol.get(symbol, [])

    def has_figures(self, symbol: str) -> bool:
        return any(image.kind in WITH_FIGURES for image in self.list_images(symbol))

    def list_partners(self, image: Image) -> list[Image]:
        """Of the images in a container of the other build."""
        return self._partners.get(get_place(image), [])

    def get_partner_places(self, image: Image) -> set[_Place]:
        if (place := get_place(image)) not in self._partner_places:
            self._partner_places[place] = set(map(get_place, self.list_partners(image)))
        return self._partner_places[place]

    def spell(self, copy: KernelCopy) -> str:
        """The symbol here of the other build's kernel, in which a generated id may differ."""
        if copy.owner.name != copy.member.symbol and copy.member.symbol not in self.build.kernels:
            for image in self.list_partners(copy.image):
                if isinstance(form := self._forms.get(image.identity), Form) and copy.owner in form.members:
                    return form.members[copy.owner].symbol
        return copy.member.symbol


class SiteFinder:
    def __init__(
        self, old: Build, new: Build, pairs: Sequence[ImagePair], get_forms: GetForms, block_size: int
    ) -> None:
        whole = [(pair.left, pair.right) for pair in pairs if pair.left and pair.right]
        self.old = Holders(old, get_forms(()), ((right, left) for left, right in whole))
        self.new = Holders(new, get_forms(()), whole)
        self._compiled = {image.target for image in new.images if image.kind in _COMPILED}
        self._get_forms = get_forms
        self.judge = SiteJudge(block_size)

    def group(self, tracks: Iterable[Track]) -> dict[str, list[Track]]:
        """By the symbol in the new build, so that a renamed kernel keeps the targets that it lost."""
        groups: defaultdict[str, list[Track]] = defaultdict(list)
        successors: dict[str, str] = {}
        gone = []
        for track in tracks:
            if track.new:
                groups[track.new.member.symbol].append(track)
                if track.old:
                    successors.setdefault(track.old.member.symbol, track.new.member.symbol)
            else:
                gone.append(track)
        for track in gone:
            symbol = track.latest.member.symbol
            is_kept = symbol in self.new.build.kernels
            groups[symbol if is_kept else successors.get(symbol) or self.new.spell(track.latest)].append(
                track
            )
        return groups

    def list_old_symbols(self, tracks: list[Track]) -> set[str]:
        symbols = {track.old.member.symbol if track.old else self.old.spell(track.latest) for track in tracks}
        return symbols & self.old.build.kernels

    def list_sites(self, symbol: str, tracks: list[Track]) -> list[Site]:
        paired = [(track.old, track.new) for track in tracks if track.old and track.new]
        sites = [site for old, new in paired for site in self._iter_paired(old, new)]
        if not all(track.old for track in tracks):
            sites += self._iter_added(tracks)
        if not all(track.new for track in tracks):
            sites += self._iter_gone(symbol, tracks)
        return sites

    def _iter_paired(self, old: KernelCopy, new: KernelCopy) -> Iterator[Site]:
        if not (old.form.devices and new.form.devices):
            yield self.judge.judge_pair(old, new, new.image.target)
            return
        before, after = _split_devices(old), _split_devices(new)
        for device in sorted(before.keys() & after.keys()):
            yield self.judge.judge_pair(before[device], after[device], device)

    def iter_device_sites(self, pair: ImagePair) -> Iterator[tuple[str, Site]]:
        """For the devices that came to an image for several, or went from it. No track tells of those."""
        forms = self._get_forms(())
        old, new = (forms.get(image.identity) if image else None for image in (pair.left, pair.right))
        if not (pair.left and pair.right and isinstance(old, Form) and isinstance(new, Form)):
            return
        for device in sorted(old.devices.keys() ^ new.devices.keys()) if old.devices and new.devices else ():
            for owner, member in (old.devices.get(device) or new.devices.get(device, {})).items():
                if member.symbol not in self.new.build.kernels or owner not in old.members:
                    continue
                if device in old.devices:
                    cost = self.judge.get_cost(KernelCopy(pair.left, old, owner, member))
                    yield member.symbol, Site(pair.left.kind, device, cost, None, frozenset({Finding.TARGET}))
                else:
                    before = KernelCopy(pair.left, old, owner, old.members[owner])
                    copy = KernelCopy(pair.right, new, owner, member)
                    yield member.symbol, self.judge.judge_added(copy, device, [before])

    def _iter_added(self, tracks: list[Track]) -> Iterator[Site]:
        symbols = self.list_old_symbols(tracks)
        images = [image for symbol in symbols for image in self.old.list_images(symbol)]
        slots = {(image.kind, image.target) for image in images}
        elsewhere: list[KernelCopy] | None = None
        for track in tracks:
            if track.old:
                continue
            copy, target = track.latest, track.latest.image.target
            if track.how is How.COPY:
                yield Site(copy.image.kind, target, None, self.judge.get_cost(copy))
            elif (copy.image.kind, target) in slots or Finding.STACK not in self.judge.judge_added(
                copy, target, []
            ).findings:
                yield self.judge.judge_added(copy, target, [])
            else:
                if elsewhere is None:
                    owners = {each.owner for track in tracks for each in (track.old, track.new) if each}
                    forms = self._get_forms(images)
                    elsewhere = [
                        KernelCopy(image, form, owner, form.members[owner])
                        for image in images
                        if isinstance(form := forms.get(image.identity), Form)
                        for owner in owners
                        if owner in form.members
                    ]
                yield self.judge.judge_added(copy, target, elsewhere)

    def _iter_gone(self, symbol: str, tracks: list[Track]) -> Iterator[Site]:
        images = [*self.new.list_images(symbol), *(track.new.image for track in tracks if track.new)]
        places = set(map(get_place, images))
        targets = {track.latest.image.target for track in tracks if not track.new}
        kinds: defaultdict[tuple[_Place | None, str], set[str]] = defaultdict(set)
        """Those in which the new build has the kernel for a target: in one container, and anywhere."""
        for image in images:
            if image.target in targets:
                kinds[get_place(image), image.target].add(image.kind)
                kinds[None, image.target].add(image.kind)
        moves: defaultdict[_Place, set[_Place]] = defaultdict(set)
        for track in tracks:
            if track.old and track.new:
                moves[get_place(track.old.image)].add(get_place(track.new.image))
        for track in tracks:
            if track.new:
                continue
            image = track.latest.image
            findings = set() if track.how is How.COPY else {Finding.REMOVED}
            # A runtime chooses within one container, so another file's copy does not make up for a target.
            successors = moves[get_place(image)] or places & self.new.get_partner_places(image)
            left = set[str]().union(*(kinds[place, image.target] for place in successors or _ANYWHERE))
            if not places:
                findings |= {Finding.TARGET} if image.target not in self.new.build.targets else set()
            elif not left or (image.kind in _COMPILED and not left & _COMPILED):
                findings = {Finding.TARGET}
            elif image.kind not in left:
                findings = set()
            yield Site(
                image.kind,
                image.target,
                self.judge.get_cost(track.latest),
                None,
                frozenset(findings),
                is_kind_gone=bool(left) and image.kind not in left,
                is_dropped=Finding.TARGET in findings
                and image.target not in (self._compiled if left else self.new.build.targets),
            )


def _split_devices(copy: KernelCopy) -> dict[str, KernelCopy]:
    devices = copy.form.devices.items()
    return {
        name: copy._replace(member=members[copy.owner]) for name, members in devices if copy.owner in members
    }
