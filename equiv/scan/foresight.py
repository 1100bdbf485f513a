"""Guesses from sizes which images will be taken apart, so that it is done while they are first inflated.

A wrong guess costs time, and changes no result: `FormCache` hands out only the forms that are asked for.
"""

from collections import Counter
from collections.abc import Callable, Collection, Container, Sequence
from typing import NamedTuple

from equiv.binary.span import round_up
from equiv.images import KIND_NAMES, get_kind
from equiv.model import Build, Image, Location

PADDING = 8


class Foresight(NamedTuple):
    sure: Sequence[Image] = ()
    unless_equal: Sequence[Image] = ()
    """One image of the other live build may have their bytes."""


Foresee = Callable[[Sequence[Build]], Foresight]
"""Takes one build or two, whose images are not read yet. One may be a snapshot."""


class _Shape(NamedTuple):
    kind: str
    target: str
    size: int


def foresee_all(builds: Sequence[Build], kinds: Container[str] = KIND_NAMES) -> Foresight:
    if any(build.is_snapshot for build in builds):
        # Its forms are known already.
        return foresee_changes(builds, with_lone=True)
    sides = (_without_repeats(_get_distinct(build).values()) for build in builds)
    return Foresight([image for images in sides for image in images if image.kind in kinds])


def foresee_changes(builds: Sequence[Build], with_lone: bool = False) -> Foresight:
    """`with_lone` includes what one side merely has more of, such as a target or a file."""
    distinct = list(map(_get_distinct, builds))
    # A container that both builds have was opened once, so its images have one location.
    shared = distinct[0].keys() & distinct[1].keys()
    sides = [[image for key, image in images.items() if key not in shared] for images in distinct]
    shapes = [Counter(map(_get_shape, images)) for images in sides]
    is_live = not any(build.is_snapshot for build in builds)
    sure, unless_equal = [], []
    for images, ours, theirs in zip(sides, shapes, reversed(shapes), strict=True):
        unsettled = {(shape.kind, shape.target) for shape in theirs - ours}
        for image in _without_repeats(images):
            shape = _get_shape(image)
            if not theirs[shape] and (with_lone or (image.kind, image.target) in unsettled):
                sure.append(image)
            elif is_live and ours[shape] == theirs[shape] == 1:
                unless_equal.append(image)
    return Foresight(sure, unless_equal)


def _get_distinct(build: Build) -> dict[Location | str, Image]:
    return {image.location or image.content: image for image in build.images}


def _without_repeats(images: Collection[Image]) -> list[Image]:
    """Those that can be taken apart. What may be a repeat is better taken apart once that is known."""
    readable = [image for image in images if image.location and not image.seal and get_kind(image.kind).forms]
    sizes = [(_get_shape(image), image.storage.stored_size) for image in readable]
    counts = Counter(sizes)
    return [image for image, size in zip(readable, sizes, strict=True) if counts[size] == 1]


def _get_shape(image: Image) -> _Shape:
    # A snapshot has the size without the NUL that ends text.
    size = image.location.size if image.location else (image.size or 0) + get_kind(image.kind).is_text
    return _Shape(image.kind, image.target, round_up(size, PADDING))
