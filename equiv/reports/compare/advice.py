"""The well-known causes of a difference, and what to try next. A test follows each piece of advice."""

import glob
import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from equiv.demangling import demangle, get_base_name, get_short_name
from equiv.model import DEBUG_LINK, Clue, Image, Kind, Role, Side, Verdict, describe_path_map
from equiv.reports import problems
from equiv.reports.build_summary import describe_selections
from equiv.reports.problems import SEE_WHY, TO_DO
from equiv.reports.screen import Fact
from equiv.reports.words import name_some
from equiv.results.changes import Status, get_urgency
from equiv.results.comparison import Comparison, FilePair, Pairing

_RERUN = "rerun with"
_NVIDIA_KINDS = frozenset({Kind.CUBIN, Kind.PTX})
_MAPPED_KINDS = frozenset({Kind.CUBIN, Kind.PTX, Kind.AMDGPU})
"""Those in which `--path-map` finds string literals."""
_DEBUG_SUFFIXES = (".debug", ".dbg", ".sym")


class _DebugFile(NamedTuple):
    """What `objcopy --only-keep-debug` writes. It keeps the symbols, and so looks like device code."""

    pair: FilePair
    side: Side
    stripped: str


def iter_notes(result: Comparison) -> Iterator[str]:
    """Well-known causes. They explain a difference, and never excuse it."""
    details = result.details
    if result.is_only_metadata:
        yield "Metadata is not harmless: the driver reads launch bounds, options and features from it."
    if Clue.DATA_PLACEMENT in details.clues:
        yield "Kernels may differ only because data moved: code holds the offsets of constants and globals."
    if Clue.KERNEL_IDS in details.clues:
        yield "Kernels may differ only because the linker numbered those that share LDS in another order."
    if _has_other_paths(result):
        yield "A source path in device data differs. It was put there by assert, __FILE__ or Tile IR."
    debug_files = _find_debug_files(result)
    for side in Side:
        if found := [f"{each.pair.name} (of {each.stripped})" for each in debug_files if each.side is side]:
            yield f"The {side} is stripped, and its debug information is in {name_some(found, 2)}."


def iter_hints(result: Comparison) -> Iterator[Fact]:
    if advice := result.details.path_map_advice:
        yield Fact(_RERUN, describe_path_map(advice), is_command=True)
    if _has_other_paths(result):
        yield from (Fact("or" if advice else TO_DO, sentence) for sentence in _iter_path_hints(result))
    if result.verdict is Verdict.NORMALISED_IDENTICAL:
        yield from (Fact("optional", cure) for cure in _iter_cures(result))
    yield from problems.advise(result.problems, result.left, result.right)
    debug_files = [each.pair for each in _find_debug_files(result)]
    yield from _iter_stripping_hints(result, debug_files)
    yield from _iter_lone_file_hints(result, debug_files)
    if result.changed_kernels:
        yield Fact("any worse?", _make_command("review", result), is_command=True)
    yield from (Fact(SEE_WHY, command, is_command=True) for command in _iter_show_command(result))


def list_sentences(result: Comparison) -> list[str]:
    """The notes and the hints, for a format that has no labels."""
    hints = (f"add {hint.text}" if hint.label == _RERUN else hint.text for hint in iter_hints(result))
    return [*iter_notes(result), *hints]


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
            yield "Take each snapshot again with --path-map DIR=/src, where DIR is the checkout of its build."
        elif snapshots[0].path_map:
            option = describe_path_map((("DIR", snapshots[0].path_map[0][1]),))
            yield f"Compare with {option}, where DIR is the checkout of the build."
        else:
            yield (
                "Take the snapshot again with --path-map DIR=/src, and compare with --path-map DIR=/src, "
                "where DIR is each time the checkout of that build."
            )
    if Kind.TILE_IR in kinds:
        # It records the source's absolute path, whatever -ffile-prefix-map says.
        yield "For Tile IR, build both sides from one checkout, and name the sources by absolute paths."
        return
    lead, tail = ("-Xcompiler ", "; clang needs no -Xcompiler") if kinds & _NVIDIA_KINDS else ("", "")
    folder = (
        f"{advice[0][0]} on the left and {advice[0][1]} on the right"
        if len(advice) == 1
        else "the folder in which its source paths differ"
    )
    again = ", and take the snapshot again" if snapshots else ""
    yield (
        f"To keep the folder out of device code, build each side with {lead}-ffile-prefix-map=DIR=. "
        f"(DIR is {folder}{tail}){again}."
    )
    if not advice or any(each.startswith("..") for pair in advice for each in pair):
        yield "For two build folders of one checkout, it is enough to name the sources by absolute paths."


def _iter_cures(result: Comparison) -> Iterator[str]:
    rules: defaultdict[str, list[str]] = defaultdict(list)
    for name, use in result.details.rules.items():
        if use.cure:
            rules[use.cure].append(name)
    for cure, names in rules.items():
        yield f"To avoid the {' and '.join(names)} difference, build with {cure}."


def _list_debug_linked(result: Comparison) -> set[str]:
    changes = result.details.module_changes
    return {file for change in changes if change.name == DEBUG_LINK for file in change.files}


def _find_debug_files(result: Comparison) -> list[_DebugFile]:
    """Those on one side only that name the same kernels as a file which both sides have."""
    files, linked = result.details.files, _list_debug_linked(result)
    lone = [pair for pair in files if pair.is_lone and (linked or pair.name.endswith(_DEBUG_SUFFIXES))]
    found = []
    for side in Side if lone else ():
        twins: defaultdict[frozenset[object], list[FilePair]] = defaultdict(list)
        for pair in files:
            if not pair.is_lone:
                twins[_describe_images(pair, side)].append(pair)
        for pair in lone:
            for twin in twins[_describe_images(pair, side)] if getattr(pair, side) else ():
                if twin.name in linked or pair.name.endswith(_DEBUG_SUFFIXES):
                    found.append(_DebugFile(pair, side, getattr(twin, side)))
                    break
    return found


def _describe_images(file: FilePair, side: Side) -> frozenset[object]:
    images = filter(None, (getattr(pair, side) for pair in file.images))
    return frozenset((image.kind, image.target, frozenset(image.outline.kernels)) for image in images)


def _iter_stripping_hints(result: Comparison, debug_files: list[FilePair]) -> Iterator[Fact]:
    if _list_debug_linked(result):
        yield Fact(
            TO_DO,
            f"Compare the builds before they are stripped, or run `llvm-objcopy --strip-debug -R {DEBUG_LINK}"
            " FILE` on the file of each side.",
        )
    names = [pair.name.replace("!", "/").rpartition("/")[2] for pair in debug_files]
    globs = {
        f"*.{name.rpartition('.')[2]}" if name.endswith(_DEBUG_SUFFIXES) else glob.escape(name)
        for name in names
    }
    if options := [word for each in sorted(globs) for word in ("--exclude", each)]:
        yield Fact(TO_DO, f"No GPU loads a debug file. Leave it out with {shlex.join(options)}.")


def _iter_lone_file_hints(result: Comparison, debug_files: list[FilePair]) -> Iterator[Fact]:
    explained = set(map(id, debug_files))
    files = [pair for pair in result.details.files if id(pair) not in explained]
    lone = [pair for pair in files if pair.verdict is Verdict.DIFFERING and pair.is_lone]
    if not lone:
        return
    if empty := next((build for build in (result.left, result.right) if not build.images), None):
        # A problem says better why nothing was found.
        if not empty.problems:
            yield problems.advise_on_empty(empty)
        return
    is_surplus = len(lone) < len(files) and all(pair.right and pair.pairing is Pairing.NONE for pair in lone)
    options = "--exclude or --subset" if is_surplus else "--exclude"
    yield Fact(
        TO_DO,
        "A file that only one build has may be left over from an earlier build. Rebuild in a clean folder, "
        f"or leave the file out with {options}.",
    )


def _iter_show_command(result: Comparison) -> Iterator[str]:
    changed = [
        change
        for change in result.details.changes
        if change.role is not Role.VARIABLE and any(site.status is Status.CHANGED for site in change.sites)
    ]
    if changed and not (result.left.is_snapshot or result.right.is_snapshot):
        first = max(changed, key=lambda it: (max(map(get_urgency, it.sites))[:2], it.role is Role.KERNEL))
        name = get_base_name(get_short_name(first.first_symbol))
        namesakes = (demangle(each) for each in result.left.kernels | result.right.kernels if name in each)
        own = set(map(demangle, (first.first_symbol, first.symbol)))
        is_unique = sum(name in change.first_symbol for change in result.details.changes) == 1 and all(
            each in own or get_base_name(each) != name for each in namesakes
        )
        yield _make_command("show", result, name if is_unique else first.first_symbol)


def _make_command(name: str, result: Comparison, *arguments: str) -> str:
    """With the options of this run. A snapshot brings its own, which follow the caller's."""
    sides = result.left, result.right
    words = ["equiv", name, *(build.path for build in sides), *arguments]
    command = shlex.join(words + ["--subset"] * result.details.subset)
    path_map = next((build.path_map for build in sides if not build.is_snapshot), ())
    options = describe_selections(result.left.selections[:1]), describe_path_map(path_map)
    return " ".join(filter(None, (command, *options)))
