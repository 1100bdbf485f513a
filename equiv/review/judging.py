"""From the tracks of two builds to the answer: did any kernel get worse?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from equiv.errors import EquivError
from equiv.kernel_names import KernelGlobs
from equiv.model import UNKNOWN, Build, Forms, Image, Owner, Problem, Role, Sealed, Side, Verdict
from equiv.ordering import natural
from equiv.results.comparison import FilePair, ImagePair
from equiv.results.gates import Answer, Notice, get_worst_answer
from equiv.results.review import (
    ON_FIGURES,
    WORSE,
    Details,
    Doubt,
    DroppedTarget,
    Finding,
    KernelReview,
    OtherChange,
    Question,
    Rename,
    Review,
    Site,
)
from equiv.results.tracks import Track
from equiv.review import frames, kept_files, notes
from equiv.review.copies import GetForms
from equiv.review.kernel_sites import SiteFinder
from equiv.review.other_code import Found, iter_other_changes
from equiv.review.outcomes import get_urgency, review_kernel


def judge(
    old: Build,
    new: Build,
    files: Sequence[FilePair],
    tracks: Sequence[Track],
    get_forms: GetForms,
    problems: Iterable[Problem],
    warnings: Iterable[Notice],
    question: Question,
) -> Review:
    pairs = [pair for file in files for pair in file.images]
    forms = get_forms(())
    # Which of two namesakes stands where changes no figure, but does change the code that a caller gets.
    problems = [each for each in problems if each.code != "reordered" or Finding.CODE in question.fail_on]
    problems = _list_problems(old, new, pairs, forms, problems)
    if not (old.images and new.images):
        pairs, tracks = [], []
    finder = SiteFinder(old, new, pairs, get_forms, question.block_size)
    kernel_tracks = [track for track in tracks if track.latest.owner.role is Role.KERNEL]
    groups = finder.group(kernel_tracks)
    sites = defaultdict(list, {symbol: finder.list_sites(symbol, group) for symbol, group in groups.items()})
    for pair in pairs:
        for symbol, site in finder.iter_device_sites(pair) if pair.verdict is Verdict.DIFFERING else ():
            sites[symbol].append(site)
    losses = list(kept_files.iter_losses(files, kernel_tracks, finder, get_forms, question.block_size))
    _add_losses(sites, (loss for loss in losses if loss.is_certain))
    growths = frames.list_growths(tracks, old.targets)
    _add_frames(sites, frames.iter_sites(growths, finder))
    kernels = [
        review_kernel(symbol, groups.get(symbol, []), each, finder, question.fail_on)
        for symbol, each in sites.items()
    ]
    kernels += map(KernelReview, _find_known(pairs).difference(sites))
    found = list(iter_other_changes(files if pairs else [], tracks, forms, finder))
    if question.kernel:
        kernels, found = _narrow(kernels, found, question.kernel, is_whole=not problems)
    accept = KernelGlobs(question.accept)
    accept.select(kernel.symbol for kernel in kernels if kernel.answer is not Answer.PASSED)
    kernels = sorted((_accept(kernel, accept) for kernel in kernels), key=get_urgency)
    others = tuple(_gather(found, question.fail_on, accept))
    unjudged = notes.list_without_occupancy(kernels)
    notices = (
        *warnings,
        *notes.iter_idle(accept.idle),
        *notes.iter_unjudged(unjudged if Finding.OCCUPANCY in question.fail_on else []),
        *notes.iter_lost_ptx(kernels),
        *notes.iter_grown_functions(growths if Finding.STACK in question.fail_on else [], kernels),
        *notes.iter_unlinked(new, found if ON_FIGURES.intersection(question.fail_on) else []),
        *notes.iter_crosswise(losses, kernels, question.fail_on),
    )
    details = Details(
        question, tuple(kernels), others, tuple(_iter_dropped(kernels, question)), notices, not unjudged
    )
    answers = {each.answer for each in details.judged if not each.is_accepted}
    return Review(
        get_worst_answer({*answers, *[Answer.UNKNOWN] * bool(problems)}),
        frozenset(kernel.symbol for kernel in kernels if kernel.findings & WORSE),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_better),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_code_changed),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_moved),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_added),
        frozenset(kernel.symbol for kernel in kernels if kernel.is_removed),
        frozenset(Rename(name, kernel.symbol) for kernel in kernels for name in kernel.old_symbols),
        problems,
        old,
        new,
        details,
    )


def _add_losses(sites: defaultdict[str, list[Site]], losses: Iterable[kept_files.Loss]) -> None:
    """Each takes the place of the site that saw the same copy come or go, unless that says as much."""
    found: defaultdict[str, dict[object, Site]] = defaultdict(dict)
    for symbol, site, _ in losses:
        found[symbol][_identify(site)] = site
    for symbol, waiting in found.items():
        for index, site in enumerate(sites[symbol]):
            loss = None if site.old and site.new else waiting.pop(_identify(site), None)
            if loss and Finding.TARGET not in site.findings:
                sites[symbol][index] = loss._replace(findings=loss.findings | site.findings)
        sites[symbol] += waiting.values()


def _add_frames(sites: defaultdict[str, list[Site]], grown: Iterable[tuple[str, Site]]) -> None:
    for symbol, site in grown:
        own = next((each for each in sites[symbol] if _identify(each) == _identify(site)), None)
        if own is None:
            sites[symbol].append(site)
        elif Finding.STACK not in own.findings:
            sites[symbol][sites[symbol].index(own)] = own._replace(
                findings=own.findings | site.findings, stack_growth=site.stack_growth, frame=site.frame
            )


def _identify(site: Site) -> object:
    return site.kind, site.target, site.new is None, site.new or site.old


def _iter_dropped(kernels: Iterable[KernelReview], question: Question) -> Iterator[DroppedTarget]:
    losers: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    kept = set()
    for kernel in kernels:
        for site in kernel.sites if Finding.TARGET in kernel.findings else ():
            if site.is_dropped:
                losers[site.target][kernel.symbol] = kernel.is_accepted
                kept.update([site.target] * site.is_kind_gone)
    for target in sorted(losers, key=natural):
        fails = Finding.TARGET in question.fail_on and not all(losers[target].values())
        yield DroppedTarget(
            target, target in kept, len(losers[target]), Answer.FAILED if fails else Answer.PASSED
        )


def _find_known(pairs: Iterable[ImagePair]) -> set[str]:
    """The kernels of the new build, without those of which nothing can be said."""
    images = (pair.right for pair in pairs if pair.right and pair.verdict is not Verdict.INCONCLUSIVE)
    lists = {id(image.outline.kernels): image.outline.kernels for image in images}
    return set[str]().union(*lists.values())


def _list_problems(
    old: Build, new: Build, pairs: Sequence[ImagePair], forms: Forms, known: Iterable[Problem]
) -> tuple[Problem, ...]:
    """Where `compare` has proof of a difference, a review may still lack what it needs."""
    problems = list(known)
    lone = [pair for pair in pairs if pair.verdict is Verdict.DIFFERING and not (pair.left and pair.right)]
    for side, build, other in ((Side.LEFT, old, new), (Side.RIGHT, new, old)):
        if not (build.images or problems):
            problems.append(
                Problem("no-device-code", "", f"no device code was found in {build.path}", side=side)
            )
        theirs = {image.identity for image in other.images} if lone else set()
        for image in (pair.image for pair in lone if getattr(pair, side)):
            if isinstance(sealed := forms.get(image.identity), Sealed) and image.identity not in theirs:
                problems.append(_describe_sealed(image, sealed, side))
    return tuple(dict.fromkeys(problems))


def _describe_sealed(image: Image, sealed: Sealed, side: Side) -> Problem:
    what = f"{image.kind} image" + f" for {image.target}" * (image.target != UNKNOWN)
    message = f"only this build has the {what}, and equiv cannot look inside it: {sealed.reason}"
    return Problem(sealed.code, image.file, message, side=side)


def _narrow(
    kernels: list[KernelReview], found: list[Found], globs: tuple[str, ...], is_whole: bool
) -> tuple[list[KernelReview], list[Found]]:
    """What shares an image with a chosen kernel stays, since that may call or read it."""
    wanted = KernelGlobs(globs)
    chosen = wanted.select(name for kernel in kernels for name in (kernel.symbol, *kernel.old_symbols))
    if wanted.idle and is_whole:
        raise EquivError(
            f"--kernel {wanted.idle[0]} matches no kernel of either build; `equiv kernels` lists them"
        )
    kernels = [kernel for kernel in kernels if not chosen.isdisjoint((kernel.symbol, *kernel.old_symbols))]
    symbols = {kernel.symbol for kernel in kernels}
    lists = {id(each.image): each.image.outline.kernels for each in found}
    near = {key for key, names in lists.items() if not (names and symbols.isdisjoint(names))}
    return kernels, [each for each in found if id(each.image) in near]


def _accept(kernel: KernelReview, accept: KernelGlobs) -> KernelReview:
    if kernel.answer is Answer.PASSED or not accept:
        return kernel
    # Every name is asked, so that a glob for the old one is not called idle.
    matches = [accept.matches(name) for name in (kernel.symbol, *kernel.old_symbols)]
    return kernel._replace(is_accepted=any(matches))


def _gather(found: Iterable[Found], fail_on: Sequence[Finding], accept: KernelGlobs) -> Iterator[OtherChange]:
    groups: defaultdict[tuple[Owner, Finding | None], list[Found]] = defaultdict(list)
    for each in found:
        groups[each.owner, each.finding].append(each)
    for owner, finding in sorted(
        groups, key=lambda key: (list(Role).index(key[0].role), key[0].name, key[1] or "")
    ):
        group = groups[owner, finding]
        doubt = next((each.doubt for each in group if each.doubt), None)
        needs_it = {Finding.CODE} if doubt is Doubt.NOT_LOCATED else ON_FIGURES
        answer = Answer.UNKNOWN if doubt and needs_it.intersection(fail_on) else Answer.PASSED
        answer = Answer.FAILED if finding in fail_on else answer
        yield OtherChange(
            owner.role,
            owner.name,
            finding,
            doubt,
            tuple(sorted({each.image.target for each in group}, key=natural)),
            tuple(sorted({each.image.file for each in group})),
            answer,
            answer is not Answer.PASSED and accept.matches(owner.name),
        )
