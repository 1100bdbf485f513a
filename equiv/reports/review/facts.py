"""What a review says beside the kernels: the builds, what was judged and how, and what to try next."""

import shlex
from collections.abc import Iterator

from equiv.demangling import get_base_name, get_short_name
from equiv.model import Build, Problem, Side, describe_path_map
from equiv.ordering import natural
from equiv.reports import acceptance
from equiv.reports.build_summary import (
    count_skips,
    describe_options,
    describe_selections,
    iter_warnings,
    list_compilers,
    name_policy,
)
from equiv.reports.problems import SEE_WHY, TO_DO, advise, describe_sealed, explain
from equiv.reports.review.findings import count_others, list_failing
from equiv.reports.screen import Fact
from equiv.reports.words import count, name_innermost, name_rest, name_some
from equiv.results.changes import FAIL_RULES, Doubt, Finding
from equiv.results.gates import Answer
from equiv.results.review import OUTDATED_BASELINE, Review

SIDES = {Side.LEFT: "old", Side.RIGHT: "new"}
ASIDES = ("also", "occupancy")
"""The labels of the facts that the screen leaves out when the run passes."""
OR_UPDATE = "or update"
_MOST_IN_A_DOCUMENT = 20
_MOST_LOCAL_TARGETS = 2


def describe_build(build: Build) -> str:
    compilers = name_some(list_compilers(build), 2)
    return count(len(build.kernels), "kernel") + (f", compiled by {compilers}" if compilers else "")


def describe_problem(problem: Problem) -> tuple[str, str]:
    """Where, and what."""
    offset = "" if problem.offset is None else f" at offset {problem.offset}"
    place = ": ".join(filter(None, (SIDES[problem.side] if problem.side else "", problem.file)))
    return place + offset, explain(problem)


def iter_facts(result: Review, most: int | None = _MOST_IN_A_DOCUMENT) -> Iterator[Fact]:
    """`most` is how many entries of a policy there is room for. With None, there is room for all."""
    details, question = result.details, result.details.question
    if others := count_others(other for other in details.others if other.answer is Answer.PASSED):
        yield Fact("also", f"{', '.join(others)} changed or appeared (-v lists them)")
    for side, files in zip(SIDES.values(), details.alternatives, strict=True):
        if files:
            names = name_some(list(map(name_innermost, files)), 2)
            yield Fact(
                f"only in {side}", f"{names}: not judged, since the files that stayed have the same kernels"
            )
    yield Fact(
        "checked for", f"{', '.join(FAIL_RULES[each].loss for each in question.fail_on)} (set with --fail-on)"
    )
    yield from name_policy(result.new)
    reasons = [f"{entry.as_flag}: {entry.reason}" for entry in details.excuses if entry.reason]
    yield from (Fact("reason", each) for each in reasons[:most])
    if most and reasons[most:]:
        yield Fact("reason", name_rest(len(reasons) - most))
    if result.answer is Answer.PASSED:
        yield from describe_sealed(result.new.images)
    if any(site.cost.new_occupancy for kernel in details.kernels for site in kernel.sites):
        own = ", or the policy's block-size" * any(entry.block_size for entry in question.entries)
        block = f"for blocks of the launch bound ({question.block_size} threads if none{own})"
        yield Fact("occupancy", f"theoretical, with no dynamic shared memory but Triton's, {block}")
    kernels = shlex.join(word for glob in question.kernel for word in ("--kernel", glob))
    targets = f"--target {shlex.quote(','.join(question.target))}" if question.target else ""
    if narrowing := " ".join(filter(None, (kernels, targets, _describe_narrowing(result)))):
        yield Fact("narrowed by", narrowing, is_command=True)
    skips = [
        f"{side}: {count_skips(build.skipped)}"
        for side, build in (("old", result.old), ("new", result.new))
        if build.skipped
    ]
    if skips:
        yield Fact("skipped", "; ".join(skips))
    yield from iter_warnings(details.warnings)
    yield from (fact._replace(is_advice=True) for fact in iter_hints(result, most))


def _describe_narrowing(result: Review) -> str:
    path_map = tuple(dict.fromkeys(result.old.path_map + result.new.path_map))
    subset = "--subset" * result.details.question.subset
    return " ".join(
        filter(None, (describe_selections(result.old.selections), subset, describe_path_map(path_map)))
    )


def iter_hints(result: Review, most: int | None) -> Iterator[Fact]:
    yield from (Fact(TO_DO, sentence) for sentence in _iter_sentences(result))
    yield from advise(result.problems, result.old, result.new)
    failing = list_failing(result)
    paired = [kernel for kernel in failing if kernel.is_code_changed] or [
        kernel for kernel in failing if any(site.categories for site in kernel.sites)
    ]
    if paired and not (result.old.is_snapshot or result.new.is_snapshot):
        symbol = paired[0].symbol
        name = get_base_name(get_short_name(symbol))
        namesakes = {each for each in result.old.kernels | result.new.kernels if name in each}
        words = ["equiv", "show", result.old.path, result.new.path, name if namesakes == {symbol} else symbol]
        yield Fact(SEE_WHY, f"{shlex.join(words)} {_describe_narrowing(result)}".rstrip(), is_command=True)
    details = result.details
    if result.answer is Answer.FAILED:
        yield from _iter_fewer_targets(result)
        yield from acceptance.advise(details.faults, result.new, details.question.entries, most)
    # Taken from a part of the build, the snapshot would lose the rest.
    is_partial = (
        details.question.subset
        or details.question.target
        or any(not it.is_accepted for it in details.dropped)
    )
    is_due = result.answer is Answer.FAILED or OUTDATED_BASELINE in details.warnings
    if is_due and details.has_baseline and not (is_partial or result.problems):
        command = shlex.join(["equiv", "snapshot", result.new.path, "-o", result.old.path])
        label = "to update" if result.passed else OR_UPDATE
        yield Fact(label, f"{command} {describe_options(result.new)}".rstrip(), is_command=True)


def _iter_fewer_targets(result: Review) -> Iterator[Fact]:
    has_lost = any(it.answer is Answer.FAILED and not it.file for it in result.details.dropped)
    is_local = result.new.targets < result.old.targets and len(result.new.targets) <= _MOST_LOCAL_TARGETS
    if has_lost and is_local and not result.details.question.target:
        targets = ",".join(sorted(result.new.targets, key=natural))
        yield Fact(TO_DO, f"If this is a local build for fewer targets, pass --target {targets}")


def _leave_out(result: Review, *findings: Finding) -> str:
    """`stack` takes the place of `slower`, as the part of it that needs no occupancy."""
    fail_on = result.details.question.fail_on
    rest = [Finding.STACK] * (Finding.SLOWER in findings and Finding.SLOWER in fail_on)
    rest += [each for each in fail_on if each not in (*findings, *rest)]
    return f"--fail-on {','.join(rest or [Finding.STACK])}"


def _iter_sentences(result: Review) -> Iterator[str]:
    details = result.details
    doubts = {each.doubt for each in details.judged if each.answer is Answer.UNKNOWN and not each.is_accepted}
    if Doubt.NO_FIGURES in doubts:
        yield (
            "Registers and spills are known only for machine code. Build that too, such as sm_90 beside "
            "compute_90, or check only that nothing was lost, with --fail-on target,removed"
        )
    if doubts & {Doubt.NO_LAUNCH_BOUND, Doubt.NO_OCCUPANCY_TABLE}:
        rest = _leave_out(result, Finding.OCCUPANCY, Finding.SLOWER)
        yield f"Occupancy is not known. To judge the rest, pass {rest}"
    if Doubt.NOT_LOCATED in doubts:
        kinds = sorted({each.symbol for each in details.others if each.doubt is Doubt.NOT_LOCATED})
        yield (
            "equiv cannot tell which kernel a change in such an image belongs to. If the linked files hold "
            f"the same code, leave that kind of image out with --skip-kind {','.join(kinds)}"
        )
