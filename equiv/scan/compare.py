"""Joins reading, matching and the gates into one comparison."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from equiv.audit.storage import report_storage
from equiv.audit.targets import parse_targets
from equiv.images.path_advice import advise
from equiv.images.restated_attributes import is_always_restated
from equiv.images.rules import RULES
from equiv.match import Matched, match
from equiv.model import Build, Role, Rule, Selection, Side, Skip, SkipReason, Verdict
from equiv.results.comparison import Change, Comparison, Details, RuleUse
from equiv.results.gates import Answer, Gate, Notice
from equiv.scan.builds import load, mark_changed, require_apart
from equiv.scan.run_context import Run, Settings
from equiv.sources.selection import Selector


class Gates(NamedTuple):
    exact: bool = False
    expect_compressed: Side | None = None
    targets: tuple[str, ...] = ()


def compare(
    left: str, right: str, subset: bool, gates: Gates, selection: Selection, settings: Settings
) -> Comparison:
    require_apart(left, right)
    # A misspelt target should not cost a whole run.
    parse_targets(gates.targets)
    with Run(settings) as run:
        return compare_in(run, left, right, subset, gates, selection)


def compare_in(
    run: Run, left_path: str, right_path: str, subset: bool, gates: Gates, selection: Selection
) -> Comparison:
    """The images of the result can be loaded for as long as `run` lasts."""
    builds, describe = load(run, [left_path, right_path], selection)
    matched = match(builds[0], builds[1], describe, subset, is_always_restated)
    if (marked := mark_changed(run, builds)) is not builds:
        builds, matched = marked, match(marked[0], marked[1], describe, subset, is_always_restated)
    left, right = builds
    right = _leave_out(right, matched.surplus)
    reviewed = report_storage(left, right, gates.expect_compressed, gates.targets)
    if gates.exact:
        reviewed = reviewed._replace(gates=(_require_exact(matched.verdict), *reviewed.gates))
    warnings = (*matched.warnings, *reviewed.warnings, *_warn_of_idle_globs(left, right))
    reviewed = reviewed._replace(warnings=warnings)
    changes = tuple(matched.changes.iter_members())
    details = Details(
        matched.files,
        changes,
        tuple(matched.changes.iter_module()),
        tuple(matched.changes.iter_targets(left, right)),
        matched.clues,
        {name: _describe_rule(name, count) for name, count in sorted(matched.rules.items())},
        subset,
        reviewed,
        advise(matched.source_paths, left.path_map or right.path_map),
    )
    return Comparison(
        matched.verdict,
        _get_symbols(changes, Role.KERNEL),
        _get_symbols(changes, Role.FUNCTION),
        _get_symbols(changes, Role.VARIABLE),
        _get_changed_targets(matched, left.targets ^ right.targets),
        frozenset(matched.rules),
        matched.problems,
        left,
        right,
        details,
    )


def _leave_out(build: Build, files: frozenset[str]) -> Build:
    if not files:
        return build
    skipped = sorted((*build.skipped, *(Skip(file, SkipReason.SUBSET) for file in files)))
    containers = tuple(container for container in build.containers if container.file not in files)
    suspects = tuple(suspect for suspect in build.suspects if suspect.file not in files)
    return replace(build, containers=containers, skipped=tuple(skipped), suspects=suspects)


def _warn_of_idle_globs(left: Build, right: Build) -> Iterator[Notice]:
    for glob in dict.fromkeys(glob for selection in left.selections for glob in selection.include):
        for build in (left, right):
            selector = Selector([Selection(include=(glob,))], build.root_file)
            if any(not selector.get_reason(container.file) for container in build.containers):
                break
        else:
            yield Notice("idle-include", f"--include {glob} matches no file with device code")


def _require_exact(verdict: Verdict) -> Gate:
    if verdict is Verdict.IDENTICAL:
        return Gate("exact", Answer.PASSED, "every image is byte-equal")
    answer = Answer.UNKNOWN if verdict is Verdict.INCONCLUSIVE else Answer.FAILED
    return Gate("exact", answer, f"only identical passes, and these builds are {verdict}")


def _describe_rule(name: str, count: int) -> RuleUse:
    rule = RULES.get(name, Rule(name, ""))
    return RuleUse(rule.summary, rule.cure, count)


def _get_symbols(changes: Iterable[Change], role: Role) -> frozenset[str]:
    return frozenset(change.symbol for change in changes if change.role is role)


def _get_changed_targets(matched: Matched, one_sided: frozenset[str]) -> frozenset[str]:
    """A file on one side only is reported as that, unless it brings a target with it."""
    return frozenset(
        pair.image.target
        for file in matched.files
        if file.verdict is Verdict.DIFFERING
        for pair in file.images
        if pair.verdict is Verdict.DIFFERING
        and ((file.left and file.right) or pair.image.target in one_sided)
    )
