"""The `--path-map` that would make the source paths of differing images equal. It never decides."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from equiv.binary.span import encode_name
from equiv.images.path_map import map_literal
from equiv.model import PathMap

_Pair = tuple[str, str]

_SEPARATOR = re.compile(r"(?=[/\\])")
# So many headers of one name tell nothing, and would make the time quadratic.
_MOST_NAMESAKES = 16
_MOST_PAIRS = 8


def advise(images: Iterable[tuple[Sequence[str], Sequence[str]]], given: PathMap) -> PathMap:
    """`images` are the left and right paths of each differing pair. Returns what to add to `given`."""
    cures: defaultdict[_Pair, set[_Pair]] = defaultdict(set)
    for paths in {paths for left, right in images for paths in _iter_namesakes(left, right, given)}:
        for folders in _iter_folders(*paths):
            cures[folders].add(paths)
    advice: PathMap = ()
    while cures and len(advice) < _MOST_PAIRS:
        best = min(cures, key=lambda folders: (-len(cures[folders]), len(folders[0]), folders))
        cured = cures.pop(best)
        chosen = (*given, *advice)
        if any(best[0] in pair or best[1] == pair[0] for pair in chosen):
            continue
        advice += (best,)
        lefts, rights = map(set, zip(*cured, strict=True))
        for folders, rest in list(cures.items()):
            rest -= {paths for paths in rest if paths[0] in lefts or paths[1] in rights}
            if not rest:
                del cures[folders]
    return tuple(sorted(advice))


def _iter_namesakes(left: Sequence[str], right: Sequence[str], given: PathMap) -> Iterator[_Pair]:
    """Two paths of one file name, each of which the other side lacks."""
    ours, theirs = (
        {map_literal(encode_name(path), given) or encode_name(path): path for path in paths}
        for paths in (left, right)
    )
    by_name: defaultdict[str, list[str]] = defaultdict(list)
    for mapped in sorted(theirs.keys() - ours.keys()):
        by_name[_SEPARATOR.split(theirs[mapped])[-1]].append(theirs[mapped])
    for path in (ours[mapped] for mapped in ours.keys() - theirs.keys()):
        yield from ((path, other) for other in by_name[_SEPARATOR.split(path)[-1]][:_MOST_NAMESAKES])


def _iter_folders(left: str, right: str) -> Iterator[_Pair]:
    """What precedes each tail that the two have in common."""
    ours, theirs = _SEPARATOR.split(left), _SEPARATOR.split(right)
    while ours and theirs and ours.pop() == theirs.pop():
        old, new = "".join(ours), "".join(theirs)
        if old.strip("/\\") and new.strip("/\\") and "=" not in old + new:
            yield old, new
