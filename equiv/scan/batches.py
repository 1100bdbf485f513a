"""Divides images into tasks, so that what was compressed together is inflated once."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from equiv.model import Location, Slice

Item = TypeVar("Item")


def get_unit(location: Location) -> Location:
    """What must be inflated to get at a location: itself, or the group that it was compressed with."""
    steps = location.steps
    return location._replace(steps=steps[:-1]) if steps and isinstance(steps[-1], Slice) else location


def group_by_unit(located: Iterable[tuple[Location, Item]]) -> dict[Location, list[Item]]:
    units: defaultdict[Location, list[Item]] = defaultdict(list)
    for location, item in located:
        units[get_unit(location)].append(item)
    return units


def make_batches(groups: Iterable[tuple[int, list[Item]]], batch_weight: int) -> list[list[Item]]:
    """Joins neighbouring groups by their weights. The heaviest go first, so no thread ends on a long one."""
    batches: list[list[Item]] = []
    weights: list[int] = []
    for weight, items in groups:
        if not batches or weights[-1] >= batch_weight:
            batches.append([])
            weights.append(0)
        batches[-1] += items
        weights[-1] += weight
    return [batches[index] for index in sorted(range(len(batches)), key=weights.__getitem__, reverse=True)]
