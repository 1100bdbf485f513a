"""Sorts a build's images into groups, and gives names that an edit elsewhere in the build leaves alone."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from equiv.model import Build, Container, Form, Forms, Identity, Image, Kind, Member, Owner, Role
from equiv.ordering import natural
from equiv.snapshot.checksums import get_checksum

_DIGITS = 8
_NAMED_BY_TARGET = (Kind.CUBIN, Kind.AMDGPU)


class Names:
    """Numbers a name only from its second use."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def claim(self, name: str) -> str:
        while uses := self._uses[name]:
            self._uses[name] += 1
            name = f"{name} #{uses + 1}"
        self._uses[name] = 1
        return name


class Labelled(NamedTuple):
    image: Image
    label: str
    devices: dict[str, str]
    """The label of each."""


class Group(NamedTuple):
    """The images of a container, which is mostly one source file. Containers with the same share it."""

    name: str
    images: dict[Identity, Labelled]

    def iter_members(self, forms: Forms) -> Iterator[tuple[str, Mapping[Owner, Member]]]:
        for identity, (_, label, devices) in self.images.items():
            if isinstance(form := forms.get(identity), Form):
                yield label, form.members
                yield from ((devices[name], form.devices[name]) for name in devices)


def get_key(container: Container) -> frozenset[Identity]:
    return frozenset(image.identity for image in container.images)


def get_label(image: Image) -> str:
    return image.target if image.kind in _NAMED_BY_TARGET else f"{image.kind} {image.target}"


def make_name(readable: str, distinct: object) -> str:
    return f"{readable} {get_checksum(distinct)[:_DIGITS]}"


def find_groups(build: Build, forms: Forms) -> dict[frozenset[Identity], Group]:
    """In the order of their first places.

    A group is named after its first file and one of its members. Its position would change with each new
    source file, and its bytes with each edit.
    """
    firsts: dict[frozenset[Identity], Container] = {}
    for container in sorted(build.containers, key=lambda each: (each.file, each.index)):
        firsts.setdefault(get_key(container), container)
    owners = {
        key: {owner for each in key if isinstance(form := forms.get(each), Form) for owner in form.members}
        for key in firsts
    }
    uses = Counter(owner for found in owners.values() for owner in found)

    @cache
    def rank(owner: Owner) -> tuple[bool, bool, str]:
        return uses[owner] > 1, owner.role is not Role.KERNEL, get_checksum(owner.name)

    names, groups = Names(), {}
    for key, first in firsts.items():
        path = first.file.removeprefix(build.root_file)
        mark = min(map(rank, owners[key]))[-1] if owners[key] else sorted(each.content for each in key)
        name = make_name(re.split("[/!]", first.file)[-1], [path, first.symbol, mark])
        groups[key] = Group(names.claim(name), _label_images(first, forms))
    return groups


def _label_images(container: Container, forms: Forms) -> dict[Identity, Labelled]:
    names, labelled = Names(), {}
    for image in sorted(
        container.images, key=lambda each: (each.kind not in _NAMED_BY_TARGET, natural(get_label(each)))
    ):
        if image.identity not in labelled:
            label = names.claim(get_label(image))
            devices = sorted(form.devices) if isinstance(form := forms.get(image.identity), Form) else ()
            labels = {device: names.claim(f"{label} {device}") for device in devices}
            labelled[image.identity] = Labelled(image, label, labels)
    return labelled
