"""What a build stores more than once: kernels under one name or several, and whole images."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from equiv.kernel_names import get_family
from equiv.model import (
    Build,
    Codec,
    Form,
    Format,
    Forms,
    Image,
    KernelCopy,
    Kind,
    Member,
    Owner,
    Role,
    iter_kernels,
)
from equiv.ordering import natural
from equiv.results.size import Clash, Copies, Repeat, Twins

_EXPORTED = ("exported", 1)
_EMPTY_KERNEL = "11EmptyKernelIvE"
"""CUB puts this into every source that includes it. Comparing its copies would take every image apart."""


def find_twins(build: Build, forms: Forms) -> tuple[Twins, ...]:
    """Equal instructions that read other constants are not the same kernel, so data counts too."""
    alike: defaultdict[tuple[str, str, str, str], dict[str, Member]] = defaultdict(dict)
    for identity in dict.fromkeys(image.identity for image in build.images):
        if isinstance(form := forms.get(identity), Form):
            for owner, member in form.members.items():
                if owner.role is Role.KERNEL and member.code:
                    alike[identity.kind, identity.target, member.code, member.data][member.symbol] = member
    spare: Counter[tuple[str, ...]] = Counter()
    targets: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for (_, target, *_), members in alike.items():
        if len(members) > 1:
            symbols, sizes = tuple(sorted(members)), [member.size for member in members.values()]
            spare[symbols] += sum(sizes) - min(sizes)
            targets[symbols].add(target)
    twins = (
        Twins(
            symbols,
            tuple(sorted(set(map(get_family, symbols)))),
            tuple(sorted(found, key=natural)),
            spare[symbols],
        )
        for symbols, found in targets.items()
    )
    return tuple(sorted(twins, key=lambda each: (-each.spare_size, each.symbols)))


def find_copies(build: Build, forms: Forms) -> tuple[Copies, ...]:
    """Static kernels of one name may be different kernels, so only equal code and data is spare."""
    found: defaultdict[tuple[str, Owner], list[list[KernelCopy]]] = defaultdict(list)
    for namesakes in _iter_namesakes(_list_slots(build), forms):
        alike: defaultdict[tuple[str, str], list[KernelCopy]] = defaultdict(list)
        for copy in namesakes:
            alike[copy.member.code, copy.member.data].append(copy)
        for (code, _), copies in alike.items():
            if code and len(copies) > 1:
                found[copies[0].image.file, copies[0].owner].append(copies)
    return tuple(sorted(map(_add_up, found.values()), key=lambda it: (-it.spare_size, it.symbol, it.file)))


def _add_up(groups: list[list[KernelCopy]]) -> Copies:
    first, spare = groups[0][0], [copy for copies in groups for copy in copies[1:]]
    compressed = [copy for copy in spare if copy.image.storage.codec is not Codec.NONE]
    size = sum(copy.member.size for copy in spare)
    saved = sum(
        member.size - member.size * image.storage.stored_size // max(image.counted_size, 1)
        for image, _, _, member in compressed
    )
    targets = tuple(sorted({copy.image.target for copy in spare}, key=natural))
    most = max(map(len, groups))
    return Copies(first.member.symbol, first.image.file, most, targets, size, size - saved, bool(compressed))


def find_clashes(build: Build, get_forms: Callable[[Iterable[Image]], Forms]) -> tuple[Clash, ...]:
    """The host linker may keep one stub for such a name, and then link order decides which copy runs."""
    slots = [_keep_rivals(images) for images in _list_slots(build, only_registered=True)]
    forms = get_forms(image for images in slots for image in images)
    targets: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for namesakes in _iter_namesakes(slots, forms):
        exported = [copy for copy in namesakes if _EXPORTED in copy.member.resources]
        if len({copy.member.code for copy in exported}) > 1:
            targets[exported[0].member.symbol, exported[0].image.file].add(exported[0].image.target)
    return tuple(Clash(*key, tuple(sorted(targets[key], key=natural))) for key in sorted(targets))


def _keep_rivals(images: list[Image]) -> list[Image]:
    """The cubins that share a kernel's name with one of other bytes."""
    distinct = {image.content: image for image in images if image.kind == Kind.CUBIN}.values()
    counts = Counter(symbol for image in distinct for symbol in image.outline.kernels)
    shared = {symbol for symbol, count in counts.items() if count > 1 and _EMPTY_KERNEL not in symbol}
    return [image for image in distinct if not shared.isdisjoint(image.outline.kernels)]


def _list_slots(build: Build, only_registered: bool = False) -> list[list[Image]]:
    """The images of one kind that one file holds for one target, where there are several.

    The result of a device link is no copy of its input.
    """
    slots: defaultdict[tuple[str, str, str, bool], list[Image]] = defaultdict(list)
    for container in build.containers:
        # A kpack archive holds the code of many libraries.
        if container.format != Format.KPACK and (container.registered or not only_registered):
            for image in container.images:
                slots[image.file, image.kind, image.target, container.is_relocatable].append(image)
    return [images for images in slots.values() if len(images) > 1]


def _iter_namesakes(slots: Iterable[list[Image]], forms: Forms) -> Iterator[list[KernelCopy]]:
    """The copies of one kernel in one slot, where there are several."""
    for images in slots:
        copies: defaultdict[Owner, list[KernelCopy]] = defaultdict(list)
        for copy in iter_kernels(images, forms):
            copies[copy.owner].append(copy)
        yield from (namesakes for namesakes in copies.values() if len(namesakes) > 1)


def find_repeats(build: Build) -> tuple[Repeat, ...]:
    copies: defaultdict[tuple[str, str, str], list[Image]] = defaultdict(list)
    for image in build.images:
        if image.content:
            copies[image.kind, image.target, image.content].append(image)
    repeats = [_describe(images) for images in copies.values() if len(images) > 1]
    return tuple(sorted(repeats, key=lambda each: -each.spare_stored_size))


def _describe(images: list[Image]) -> Repeat:
    sizes = [image.storage.stored_size for image in images]
    return Repeat(
        images[0].kind,
        images[0].target,
        len(images),
        tuple(dict.fromkeys(image.file for image in images)),
        sum(sizes) - min(sizes),
        any(image.storage.joint for image in images),
    )
