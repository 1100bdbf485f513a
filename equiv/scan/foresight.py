"""Guesses from sizes which images will be taken apart, so that it is done while they are first inflated.

A wrong guess costs time, and changes no result: `FormCache` hands out only the forms that are asked for.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from equiv.binary.span import round_up
from equiv.images import get_kind
from equiv.model import Build, Image

PADDING = 8


class Foresight(NamedTuple):
    sure: Sequence[Image] = ()
    """No other image can have their bytes."""
    unless_equal: Sequence[Image] = ()
    """One image of the other live build may."""


class _Shape(NamedTuple):
    kind: str
    target: str
    size: int


def foresee(builds: Sequence[Build]) -> Foresight:
    """All the images of one build, or those in which two differ. The builds may be snapshots.

    Images of one size in one build are often repeats, which are better taken apart once they are known.
    """
    distinct = [{image.location or image.content: image for image in build.images} for build in builds]
    # A container that both builds have was opened once, so its images have one location.
    shared = distinct[0].keys() & distinct[1].keys() if len(builds) > 1 else set()
    sides = [[image for key, image in images.items() if key not in shared] for images in distinct]
    shapes = [Counter(map(_get_shape, images)) for images in sides]
    is_live = all(image.location for images in sides for image in images)
    sure, unless_equal = [], []
    for images, ours, theirs in zip(sides, shapes, reversed(shapes), strict=True):
        is_alone = ours is theirs
        # What one side merely has more of, such as a target or a file, is reported as that.
        unsettled = {(shape.kind, shape.target) for shape in theirs - ours}
        for image in images:
            shape = _get_shape(image)
            if ours[shape] > 1 or image.seal or not image.location or not get_kind(image.kind).forms:
                continue
            if is_alone or (not theirs[shape] and (image.kind, image.target) in unsettled):
                sure.append(image)
            elif is_live and theirs[shape] == 1:
                unless_equal.append(image)
    return Foresight(sure, unless_equal)


def _get_shape(image: Image) -> _Shape:
    # A snapshot has the size without the NUL that ends text.
    size = image.location.size if image.location else (image.size or 0) + get_kind(image.kind).is_text
    return _Shape(image.kind, image.target, round_up(size, PADDING))
