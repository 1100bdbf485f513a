"""From the changes of all kernels to the answer of `review`: did any kernel get worse?"""

from collections.abc import Iterable, Iterator, Sequence, Set

from equiv.changes import notes
from equiv.changes.acceptance import Acceptance
from equiv.changes.copies import NEW, OLD, SIDES, list_kernels
from equiv.changes.frames import count_frames_against_callers
from equiv.changes.losses import Losses
from equiv.changes.modules import list_other_changes
from equiv.changes.outcomes import get_answer, get_urgency, sum_up
from equiv.errors import EquivError
from equiv.gpus.kinds import WITH_FIGURES
from equiv.kernel_names import KernelGlobs
from equiv.model import UNKNOWN, Build, Costs, Kind, Problem, Role, Sealed, Side, Verdict
from equiv.ordering import natural
from equiv.policy.entries import Entries
from equiv.results.changes import WORSE, Finding, KernelChange
from equiv.results.comparison import FilePair
from equiv.results.gates import Answer, Notice, get_worst_answer
from equiv.results.review import OUTDATED_BASELINE, Details, DroppedTarget, Question, Rename, Review


def review(
    old: Build,
    new: Build,
    files: Sequence[FilePair],
    contents: Costs,
    problems: Iterable[Problem],
    warnings: Iterable[Notice],
    question: Question,
) -> Review:
    fail_on = question.fail_on
    reads_all = Finding.CODE in fail_on or Finding.REMOVED in fail_on
    entries = Entries(question.entries)
    entries.prepare(old.kernels | new.kernels if entries.sizing else ())
    block_sizes = entries.with_default(question.block_size)
    losses = Losses(old, new, files if old.images and new.images else (), contents, block_sizes, reads_all)
    # Exchanging two containers with the same kernel names changes no figure, so only the rule `code` cares.
    problems = [each for each in problems if each.code != "reordered" or Finding.CODE in fail_on]
    problems = tuple(dict.fromkeys((*problems, *_iter_problems(losses, is_whole=not problems))))
    count_frames_against_callers(losses.sites, losses.copies)
    changes = losses.sites.list_changes()
    compiled = list_kernels(image for image in new.images if changes and image.kind in WITH_FIGURES)
    kernels = [
        sum_up(_name_devices(each), fail_on, each.symbol in compiled)
        for each in changes
        if each.role is Role.KERNEL
    ]
    others = list_other_changes(losses, (each for each in changes if each.role is not Role.KERNEL), compiled)
    others = [each._replace(answer=get_answer(each, fail_on)) for each in others]
    dropped = losses.targets.list_dropped()
    known = list_kernels(
        pair.right
        for file in losses.copies.files
        for pair in file.pair.images
        if pair.verdict is not Verdict.INCONCLUSIVE
    )
    unchanged = known.difference(kernel.symbol for kernel in kernels)
    if question.kernel:
        chosen = _choose(kernels, unchanged, dropped, question.kernel, is_whole=not problems)
        kernels = [kernel for kernel in kernels if kernel.symbol in chosen]
        unchanged &= chosen
        dropped = [
            it._replace(symbols=it.symbols & chosen)
            for it in dropped
            if it.symbols & chosen or not it.symbols
        ]
        others = [each for each in others if _is_near(each, chosen)]
    entries.prepare(
        kernel.symbol for kernel in kernels if entries.has_ceilings or kernel.answer is not Answer.PASSED
    )
    acceptance = Acceptance(entries, fail_on)
    dropped = list(map(acceptance.judge_dropped, dropped))
    kernels = sorted(map(acceptance.judge, kernels), key=get_urgency)
    others = [acceptance.judge(_name_devices(each)) for each in others]
    unjudged = notes.list_without_occupancy(kernels)
    alternatives = [
        tuple(
            file.images[side][0].file
            for file in losses.copies.files
            if file.is_alternative[side] and file.pair.verdict is Verdict.DIFFERING
        )
        for side in SIDES
    ]
    # A shell's `<(...)` names a pipe.
    has_baseline = old.is_snapshot and not (new.is_snapshot or old.path.startswith(("/dev/", "/proc/")))
    warnings = [
        *warnings,
        *notes.iter_idle(entries, question, new),
        *notes.iter_notices(kernels if old.is_snapshot or new.is_snapshot else (), unjudged, fail_on),
    ]
    answers = {each.answer for each in (*kernels, *others) if not each.is_accepted} | {
        it.answer for it in dropped
    }
    answer = get_worst_answer({*answers, *[Answer.UNKNOWN] * bool(problems)})
    if has_baseline and answer is Answer.PASSED and any(it.verdict is Verdict.DIFFERING for it in files):
        warnings.append(OUTDATED_BASELINE)
    details = Details(
        question,
        tuple(files),
        tuple(kernels),
        frozenset(unchanged),
        tuple(others),
        tuple(sorted(dropped, key=lambda each: (natural(each.file), natural(each.target)))),
        (alternatives[OLD], alternatives[NEW]),
        tuple(warnings),
        not unjudged,
        tuple(acceptance.faults),
        tuple(entry for entry in question.entries if entry in entries.used),
        has_baseline,
    )
    return Review(
        answer,
        frozenset(kernel.symbol for kernel in kernels if kernel.findings & WORSE),
        frozenset(kernel.symbol for kernel in kernels if Finding.SLOWER in kernel.findings),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_better),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_code_changed),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_moved),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_added),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_removed),
        frozenset(Rename(name, kernel.symbol) for kernel in kernels for name in kernel.renamed_from),
        problems,
        old,
        new,
        details,
    )


def _name_devices(change: KernelChange) -> KernelChange:
    """Gives each Intel site its device as its target. For pairing, all Intel devices share one target."""
    if Kind.ZEBIN not in {site.kind for site in change.sites}:
        return change
    return change._replace(
        sites=[
            site._replace(target=site.last.image.targets[0]) if site.kind == Kind.ZEBIN else site
            for site in change.sites
        ]
    )


def _iter_problems(losses: Losses, is_whole: bool) -> Iterator[Problem]:
    """Yields problems that only a review has: an empty build, or a sealed image that only one build holds."""
    builds = losses.copies.builds
    for index, side in enumerate(Side):
        if is_whole and not builds[index].images:
            is_whole = False
            yield Problem(
                "no-device-code", "", f"no device code was found in {builds[index].path}", side=side
            )
        sealed = [
            (pair.image, table)
            for _, pair, tables in losses.copies.read
            if isinstance(table := tables[index], Sealed) and not (pair.left and pair.right)
        ]
        theirs = {image.identity for image in builds[1 - index].images if sealed}
        for image, (code, reason) in sealed:
            if image.identity not in theirs:
                what = f"{image.kind} image" + f" for {image.target}" * (image.target != UNKNOWN)
                message = f"only this build has the {what}, and equiv cannot look inside it: {reason}"
                yield Problem(code, image.file, message, side=side)


def _choose(
    kernels: Sequence[KernelChange],
    unchanged: Set[str],
    dropped: Sequence[DroppedTarget],
    globs: Sequence[str],
    is_whole: bool,
) -> set[str]:
    """The symbols that `--kernel` names. A renamed kernel answers to both its names."""
    wanted = KernelGlobs(globs)
    names = [{kernel.symbol, *kernel.renamed_from} for kernel in kernels]
    chosen = wanted.select(set(unchanged).union(*names, *(each.symbols for each in dropped)))
    if wanted.idle and is_whole:
        raise EquivError(
            f"--kernel {wanted.idle[0]} matches no kernel of either build; `equiv kernels` lists them"
        )
    return chosen.union(*(each for each in names if each & chosen))


def _is_near(other: KernelChange, chosen: set[str]) -> bool:
    """Whether a function or variable shares an image with a chosen kernel, which may then call or read it."""
    lists = (site.last.image.outline.kernels for site in other.sites)
    return any(not (kernels and chosen.isdisjoint(kernels)) for kernels in lists)
