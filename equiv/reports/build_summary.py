"""What every command says about a build: its totals, its problems, and what was left out."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from equiv.model import Build, Image, Kind, Problem, Selection, Skip, SkipReason
from equiv.reports.screen import Fact, Line, Style, Styled
from equiv.reports.words import count, name_rest
from equiv.results.gates import Notice, Stored

_MOST_PROBLEMS = 8
_HOST_LTO_KINDS = (Kind.LTO_OBJECT, Kind.HCF)
_PLURALS = {
    SkipReason.NOT_INCLUDED: "paths not included",
    SkipReason.KIND: "images of skipped kinds",
    SkipReason.SUBSET: "files outside the subset",
    SkipReason.NOT_IN_SNAPSHOT: "files that the snapshot's release could not read",
}


def count_contents(build: Build, kinds: str = "") -> str:
    files = count(len({image.file for image in build.images}), "file")
    return f"{count(len(build.images), 'image')}{kinds}, {count(len(build.kernels), 'kernel')}, in {files}"


def count_kinds(images: Iterable[Image]) -> str:
    kinds = Counter(image.kind for image in images)
    return ", ".join(f"{number} {kind}" for kind, number in sorted(kinds.items()))


def count_compressed(stored: Stored) -> str:
    codecs = f" ({', '.join(stored.codecs)})" if stored.codecs else ""
    return f"{stored.compressed} of {stored.images} compressed{codecs}"


def describe_empty(build: Build, verbose: bool) -> list[Line]:
    return [
        Styled(f"no device code was found in {build.path}", Style.WARNING),
        *iter_footnotes(build, verbose),
    ]


def iter_warnings(warnings: Iterable[Notice]) -> Iterator[Fact]:
    return (Fact("warning", warning.message, is_warning=True) for warning in warnings)


def describe_problem(problem: Problem) -> tuple[str, str]:
    """Where, and what."""
    side = f"{problem.side}: " if problem.side else ""
    offset = "" if problem.offset is None else f" at offset {problem.offset}"
    return f"{side}{problem.file}{offset}", problem.message


def describe_selections(selections: Iterable[Selection]) -> str:
    return " ".join(
        f"{flag} {shlex.quote(value)}"
        for selection in selections
        for flag, values in (
            ("--include", selection.include),
            ("--exclude", selection.exclude),
            ("--skip-kind", selection.skip_kinds),
        )
        for value in values
    )


def advise_on_unlinked(unproven: Sequence[Image], build: Build) -> Iterator[str]:
    """Only a link turns these into code that can be read, so leaving them out must leave some."""
    objects = [image for image in unproven if image.kind in _HOST_LTO_KINDS]
    has_lto_ir = any(image.kind == Kind.LTO_IR for image in unproven)
    if not (objects or has_lto_ir):
        return
    has_other_code = any(
        image.kind not in (Kind.LTO_IR, *_HOST_LTO_KINDS)
        and not image.outline.empty
        and not (objects and image.file.endswith(".o"))
        for image in build.images
    )
    if not has_other_code or not all(image.file.endswith(".o") for image in objects):
        # A link by nvcc keeps the LTO-IR of its inputs beside the machine code.
        option = ", with --skip-kind ltoir" if has_lto_ir else ""
        yield f"only a link makes this code readable: name the linked library or program instead{option}"
        return
    if has_lto_ir:
        yield "--skip-kind ltoir leaves LTO-IR out, where the linked outputs hold the same code"
    if objects:
        yield "--exclude '*.o' leaves such objects out, where the linked outputs hold the same code"


def count_skips(skipped: Iterable[Skip]) -> str:
    reasons = Counter(skip.reason for skip in skipped)
    return ", ".join(
        count(reasons[reason], reason, _PLURALS.get(reason, "")) for reason in SkipReason if reasons[reason]
    )


def list_skips(skipped: Iterable[Skip]) -> list[str]:
    return [
        f"{file}: {reason if repeats == 1 else count(repeats, reason, _PLURALS.get(reason, ''))}"
        for (file, reason), repeats in Counter(skipped).items()
    ]


def iter_footnotes(build: Build, verbose: bool) -> Iterator[Line]:
    """For the commands that read one build."""
    if build.selections:
        yield f"  narrowed by  {describe_selections(build.selections)}"
    if build.skipped:
        yield f"  skipped      {count_skips(build.skipped)}{'' if verbose else ' (-v lists them)'}"
        yield from (f"    {line}" for line in (list_skips(build.skipped) if verbose else ()))
    shown = build.problems if verbose else build.problems[:_MOST_PROBLEMS]
    for problem in shown:
        yield [Styled("  problem      ", Style.BAD), ": ".join(describe_problem(problem))]
    if rest := len(build.problems) - len(shown):
        yield f"               {name_rest(rest)}"
