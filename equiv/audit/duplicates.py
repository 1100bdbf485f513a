"""What a build stores more than once: kernels under different names, and whole images."""

from collections import Counter, defaultdict

from equiv.kernel_names import get_family
from equiv.model import Build, Form, Forms, Image, Member, Role
from equiv.ordering import natural
from equiv.results.size import Repeat, Twins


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
