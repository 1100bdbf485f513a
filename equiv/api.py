"""One function for each command. `equiv/__init__.py` says which of them are public.

Each imports its part of the engine when it is called, so that no command pays for the others.
"""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from equiv.binary.codecs import DEFAULT_SIZE_LIMIT
from equiv.errors import EquivError
from equiv.model import Build, PathMap, Selection, Side
from equiv.scan.run_context import Progress as Progress
from equiv.scan.run_context import Settings

if TYPE_CHECKING:
    from equiv.results.check import Check
    from equiv.results.comparison import Comparison
    from equiv.results.show import KernelDiff
    from equiv.results.size import SizeReport
    from equiv.scan.baselines import Taken

Path = str | os.PathLike[str]
PathPairs = Mapping[Any, Path] | Iterable[str]
"""Each OLD with its NEW, or strings of the form `OLD=NEW`."""


class Options(TypedDict, total=False):
    """What every function takes. A lone string counts as a list of one."""

    include: Iterable[str]
    exclude: Iterable[str]
    skip_kinds: Iterable[str]
    jobs: int | None
    max_size: int | None
    progress: Progress | None


class CompareOptions(Options, total=False):
    subset: bool
    exact: bool
    expect_compressed: Literal["left", "right"] | None
    targets: Iterable[str]
    path_map: PathPairs


def compare(
    left: Path,
    right: Path,
    *,
    subset: bool = False,
    exact: bool = False,
    expect_compressed: Literal["left", "right"] | None = None,
    targets: Iterable[str] = (),
    path_map: PathPairs = (),
    **options: Unpack[Options],
) -> "Comparison":
    """Say whether two folders, files, packages or snapshots carry the same device code.

    Bad content becomes a problem in the result. Only a bad call raises `EquivError`.
    """
    from equiv.scan import compare as engine

    if expect_compressed not in (None, *Side):
        raise EquivError(f"expect_compressed is 'left' or 'right', not {expect_compressed!r}")
    gates = engine.Gates(exact, Side(expect_compressed) if expect_compressed else None, _split(targets))
    selection, settings = _sort_out(_parse_path_map(path_map), **options)
    return engine.compare(os.fsdecode(left), os.fsdecode(right), subset, gates, selection, settings)


def assert_equivalent(left: Path, right: Path, **options: Unpack[CompareOptions]) -> "Comparison":
    """Like `compare`, but raises `AssertionError` with the text report unless it passes."""
    __tracebackhide__ = True
    result = compare(left, right, **options)
    if not result.passed:
        from equiv.reports.compare.text import render
        from equiv.reports.screen import to_text

        raise AssertionError(to_text(render(result, verbose=False)).rstrip())
    return result


def scan(path: Path, **options: Unpack[Options]) -> Build:
    """Find every image in a folder, a file, a package or a snapshot."""
    from equiv.scan import builds

    return builds.scan(os.fsdecode(path), *_sort_out(**options))


def check(
    path: Path,
    *,
    compressed: bool = False,
    targets: Iterable[str] = (),
    cuda_driver: str | int | None = None,
    rocm: str | None = None,
    **options: Unpack[Options],
) -> "Check":
    """Say whether one build is compressed, has these targets and no others, and loads on these runtimes."""
    from equiv.audit.check import check_build, parse_demands

    demands = parse_demands(compressed, _split(targets), cuda_driver, rocm)
    return check_build(scan(path, **options), demands)


def extract(path: Path, folder: Path, **options: Unpack[Options]) -> tuple[Build, list[str]]:
    """Also returns the name that each image was written under, or an empty one if it could not be read."""
    from equiv.scan import write_images as engine

    return engine.extract(os.fsdecode(path), os.fsdecode(folder), *_sort_out(**options))


def take_snapshot(
    path: Path, file: Path | None, path_map: PathPairs = (), **options: Unpack[Options]
) -> "Taken":
    from equiv.scan import baselines

    destination = None if file is None else os.fsdecode(file)
    return baselines.take(os.fsdecode(path), destination, *_sort_out(_parse_path_map(path_map), **options))


def is_snapshot(path: Path) -> bool:
    from equiv.snapshot import files

    return files.is_snapshot(os.fsdecode(path), DEFAULT_SIZE_LIMIT)


def show(
    left: Path,
    right: Path,
    kernel: str,
    target: str = "",
    subset: bool = False,
    path_map: PathPairs = (),
    **options: Unpack[Options],
) -> "KernelDiff":
    from equiv.show import kernel as engine

    selection, settings = _sort_out(_parse_path_map(path_map), **options)
    return engine.show(os.fsdecode(left), os.fsdecode(right), kernel, target, subset, selection, settings)


def measure(path: Path, other: Path | None = None, **options: Unpack[Options]) -> "SizeReport":
    from equiv.scan import size as engine

    paths = [os.fsdecode(given) for given in (path, other) if given is not None]
    return engine.measure(paths, *_sort_out(**options))


def _sort_out(
    path_map: PathMap = (),
    /,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    skip_kinds: Iterable[str] = (),
    jobs: int | None = None,
    max_size: int | None = None,
    progress: Progress | None = None,
) -> tuple[Selection, Settings]:
    selection = Selection(_list(include), _list(exclude), _split(skip_kinds))
    return selection, Settings(jobs, DEFAULT_SIZE_LIMIT if max_size is None else max_size, progress, path_map)


def _parse_path_map(pairs: PathPairs) -> PathMap:
    if not pairs:
        return ()
    from equiv.scan.path_maps import make_path_map, split_pair

    try:
        if isinstance(pairs, Mapping):
            return make_path_map((os.fsdecode(old), os.fsdecode(new)) for old, new in pairs.items())
        return make_path_map(map(split_pair, _list(pairs)))
    except TypeError as error:
        raise EquivError(f"path_map takes a mapping or strings of the form OLD=NEW, not {pairs!r}") from error


def _list(strings: Iterable[str]) -> tuple[str, ...]:
    listed = [strings] if isinstance(strings, str | os.PathLike) else strings or ()
    return tuple(dict.fromkeys(map(os.fspath, listed)))


def _split(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for item in _list(names) for name in item.replace(",", " ").split())
