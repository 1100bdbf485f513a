"""The well-known causes of a difference, and what to try next. A test follows each piece of advice."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from equiv.demangling import demangle, get_base_name, get_short_name
from equiv.model import Clue, Image, Kind, Role, Verdict, describe_path_map
from equiv.reports.build_summary import advise_on_unlinked, describe_selections
from equiv.reports.screen import Fact
from equiv.results.comparison import Comparison, Pairing, Status

_NVIDIA_KINDS = frozenset({Kind.CUBIN, Kind.PTX})
_MAPPED_KINDS = frozenset({Kind.CUBIN, Kind.PTX, Kind.AMDGPU})
"""Those in which `--path-map` finds string literals."""


def iter_notes(result: Comparison) -> Iterator[str]:
    """Well-known causes. They explain a difference, and never excuse it."""
    details = result.details
    if result.is_only_metadata:
        yield "metadata is not harmless: the driver reads launch bounds, options and features from it"
    if Clue.DATA_PLACEMENT in details.clues:
        yield "kernels may differ only because data moved: code holds the offsets of constants and globals"
    if Clue.KERNEL_IDS in details.clues:
        yield "kernels may differ only because the linker numbered those that share LDS in another order"
    if _has_other_paths(result):
        yield "a source path in device data differs (assert, __FILE__ or Tile IR)"


def iter_hints(result: Comparison) -> Iterator[Fact]:
    if advice := result.details.path_map_advice:
        yield Fact("next", f"add {describe_path_map(advice)}", is_command=True)
    yield from (Fact("next", sentence) for sentence in _iter_sentences(result))
    if result.changed_kernels:
        yield Fact("next", _make_command("review", result), is_command=True)
    yield from (Fact("next", command, is_command=True) for command in _iter_show_command(result))


def _iter_sentences(result: Comparison) -> Iterator[str]:
    if _has_other_paths(result):
        yield from _iter_path_hints(result)
    if result.verdict is Verdict.NORMALISED_IDENTICAL:
        yield from _iter_cures(result)
    yield from advise_on_unlinked(_list_images(result, Verdict.INCONCLUSIVE), result.left)
    if any(problem.code == "no-device-code" and not problem.file for problem in result.problems):
        yield "check that these are the build folders, that they were built, and that the globs match"
    codes = {problem.code for problem in result.problems}
    if "outside-link" in codes:
        yield "--exclude a linked folder, or compare it in a run of its own"
    if "reordered" in codes:
        yield "compare the files before they are stripped, or link both sides in one order"
    yield from _iter_lone_file_hints(result)


def _has_other_paths(result: Comparison) -> bool:
    return Clue.SOURCE_PATHS in result.details.clues or bool(result.details.path_map_advice)


def _list_images(result: Comparison, verdict: Verdict) -> list[Image]:
    return [pair.image for file in result.details.files for pair in file.images if pair.verdict is verdict]


def _iter_path_hints(result: Comparison) -> Iterator[str]:
    advice = result.details.path_map_advice
    kinds = {image.kind for image in _list_images(result, Verdict.DIFFERING)}
    snapshots = [build for build in (result.left, result.right) if build.is_snapshot]
    if not advice and snapshots and kinds & _MAPPED_KINDS:
        if len(snapshots) == 2:
            yield "take each snapshot again with --path-map DIR=/src, where DIR is the checkout of its build"
        elif snapshots[0].path_map:
            option = describe_path_map((("DIR", snapshots[0].path_map[0][1]),))
            yield f"compare with {option}, where DIR is the checkout of the build"
        else:
            yield (
                "take the snapshot again with --path-map DIR=/src, and compare with --path-map DIR=/src, "
                "where DIR is each time the checkout of that build"
            )
    if Kind.TILE_IR in kinds:
        # It records the source's absolute path, whatever -ffile-prefix-map says.
        yield "for Tile IR, build both sides from one checkout, and name the sources by absolute paths"
        return
    lead, tail = ("-Xcompiler ", "; clang needs no -Xcompiler") if kinds & _NVIDIA_KINDS else ("", "")
    folder = (
        f"{advice[0][0]} on the left and {advice[0][1]} on the right"
        if len(advice) == 1
        else "the folder in which its source paths differ"
    )
    again = ", and take the snapshot again" if snapshots else ""
    yield (
        f"to keep the folder out of device code, build each side with {lead}-ffile-prefix-map=DIR=. "
        f"(DIR is {folder}{tail}){again}"
    )
    if not advice or any(each.startswith("..") for pair in advice for each in pair):
        yield "for two build folders of one checkout, it is enough to name the sources by absolute paths"


def _iter_cures(result: Comparison) -> Iterator[str]:
    rules: defaultdict[str, list[str]] = defaultdict(list)
    for name, use in result.details.rules.items():
        if use.cure:
            rules[use.cure].append(name)
    for cure, names in rules.items():
        yield f"to do without {' and '.join(names)}, build with {cure}"


def _iter_lone_file_hints(result: Comparison) -> Iterator[str]:
    files = result.details.files
    lone = [pair for pair in files if pair.verdict is Verdict.DIFFERING and pair.is_lone]
    if lone:
        is_surplus = len(lone) < len(files) and all(
            pair.right and pair.pairing is Pairing.NONE for pair in lone
        )
        options = "--exclude or --subset" if is_surplus else "--exclude"
        yield f"a file on one side only may be stale: rebuild from clean, or use {options}"


def _iter_show_command(result: Comparison) -> Iterator[str]:
    changed = [
        change
        for change in result.details.changes
        if change.role is not Role.VARIABLE and any(site.status is Status.CHANGED for site in change.sites)
    ]
    if changed and not (result.left.is_snapshot or result.right.is_snapshot):
        first = max(changed, key=lambda it: (it.growth, it.lost_occupancy, it.role is Role.KERNEL))
        name = get_base_name(get_short_name(first.symbol))
        namesakes = {demangle(each) for each in result.left.kernels | result.right.kernels if name in each}
        own = set(map(demangle, (first.symbol, *first.new_symbols)))
        is_unique = sum(name in change.symbol for change in result.details.changes) == 1 and all(
            each in own or get_base_name(each) != name for each in namesakes
        )
        yield _make_command("show", result, name if is_unique else first.symbol)


def _make_command(name: str, result: Comparison, *arguments: str) -> str:
    """With the options of this run. A snapshot brings its own, which follow the caller's."""
    sides = result.left, result.right
    words = ["equiv", name, *(build.path for build in sides), *arguments]
    command = shlex.join(words + ["--subset"] * result.details.subset)
    path_map = next((build.path_map for build in sides if not build.is_snapshot), ())
    options = describe_selections(result.left.selections[:1]), describe_path_map(path_map)
    return " ".join(filter(None, (command, *options)))
