"""Which of the images on offer a GPU runs, given the versions of its driver or runtime if those are known."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from equiv.gpus.amd import is_generic
from equiv.gpus.fit import Fit, get_fit, list_settings, looks_up
from equiv.gpus.floors import GENERIC, LATE_GENERIC_MEMBERS, ONE_DASH, PTX_SOURCE, describe, judge
from equiv.gpus.offers import Offer
from equiv.gpus.releases import judge_runtime
from equiv.gpus.runtimes import ROCM, rank
from equiv.gpus.targets import NVIDIA, get_vendor
from equiv.ordering import natural
from equiv.results.gates import Answer, get_worst_answer


class Choice(NamedTuple):
    answer: Answer
    offer: Offer | None = None
    """What runs, if the answer is a pass."""
    reason: str = ""
    """Why nothing runs, or what the choice depends on."""
    lacks_target: bool = False
    """Whether the GPU needs machine code of its own: nothing fits, or only PTX that is too new."""


def choose(
    gpu: str, offers: Sequence[Offer], versions: Mapping[str, str] = {}, loads_several: bool = False
) -> Choice:
    """`gpu` is a target. With `loads_several` the program chooses, and goes on when an image is refused."""
    # The name of an AMD GPU does not tell how its features are set, so every setting is tried.
    settings = list_settings(gpu)
    choices = {setting: _choose_for(setting, offers, versions, loads_several) for setting in settings}
    worst = max((choices[setting] for setting, is_usual in settings.items() if is_usual), key=_weigh)
    for runtime, version in versions.items():
        answer, reason = judge_runtime(gpu, runtime, version)
        if answer is not Answer.PASSED and answer is get_worst_answer([answer, worst.answer]):
            return Choice(answer, None, reason, worst.lacks_target)
    served = [setting for setting, choice in choices.items() if choice.answer is Answer.PASSED]
    if not served or len(served) == len(choices):
        return worst
    processor, *features = served[0].split(":")
    needed = [it for it in features if it not in gpu and all(it in setting for setting in served)]
    words = " and ".join(f"{it[:-1]} {'on' if it.endswith('+') else 'off'}" for it in needed or features)
    if worst.answer is Answer.PASSED:
        return worst._replace(reason=f"only with {words}")
    spelling = ":".join((processor, *(needed or features)))
    return Choice(Answer.UNKNOWN, None, f"the code runs only with {words} (if so, ask for {spelling})")


def _weigh(choice: Choice) -> int:
    return list(Answer).index(choice.answer)


def _choose_for(gpu: str, offers: Sequence[Offer], versions: Mapping[str, str], goes_on: bool) -> Choice:
    fits = {offer: fit for offer in offers if (fit := get_fit(gpu, offer.kind, offer.target))}
    by_preference = sorted(fits, key=lambda offer: fits[offer].preference, reverse=True)
    choices, doubt = [], ""
    for offer in fits if _takes_the_first_fit(offers, versions) else by_preference:
        if offer.filed_under and not looks_up(gpu, offer.filed_under):
            if not offer.doubt:
                reason = f"the {offer} code is filed under {offer.filed_under}, where this GPU does not look"
                choices.append(Choice(Answer.FAILED, None, reason))
            continue
        if offer.doubt:
            doubt = doubt or offer.doubt
            continue
        choice = _load(gpu, offer, fits[offer], versions)
        if choice.offer and offer.header_target and not get_fit(gpu, offer.kind, offer.header_target):
            # The runtime has chosen by the bundle's id before the loader reads the header.
            reason = f"the code object that is listed for {offer} was built for {offer.header_target}"
            choices.append(Choice(Answer.FAILED, None, reason))
            break
        choices.append(Choice(Answer.UNKNOWN, None, doubt) if doubt and choice.offer else choice)
        # The CUDA driver settles on the best image before it learns that it is too old for that one.
        if choice.offer or not (goes_on or get_vendor(gpu) != NVIDIA or fits[offer].doubt):
            break
    if choices:
        return min(choices, key=_weigh)
    built = ", ".join(sorted({str(offer) for offer in offers if not offer.doubt}, key=natural))
    return Choice(Answer.FAILED, None, f"there is code only for {built}", lacks_target=True)


def _takes_the_first_fit(offers: Iterable[Offer], versions: Mapping[str, str]) -> bool:
    """As HIP 6.4 does in a plain bundle that holds a generic target."""
    return (
        ROCM in versions and rank(versions[ROCM])[:2] == (6, 4) and any(GENERIC in it.floors for it in offers)
    )


def _load(gpu: str, offer: Offer, fit: Fit, versions: Mapping[str, str]) -> Choice:
    if offer.obstacle:
        return Choice(Answer.FAILED, None, offer.obstacle)
    if ONE_DASH in offer.floors:
        return Choice(Answer.FAILED, None, f"HIP does not find the {offer} code, because of {ONE_DASH.form}")
    late = LATE_GENERIC_MEMBERS.get(gpu.partition(":")[0]) if is_generic(offer.target) else None
    floors = [floor for floor in (*offer.floors, late) if floor and floor.runtime in versions]
    for answer in (Answer.FAILED, Answer.UNKNOWN):
        for floor in floors:
            if judge(floor, version := versions[floor.runtime]) is answer:
                reason = f"the image that fits, {offer}, uses {describe(floor, version)}"
                return Choice(answer, None, reason, lacks_target=floor.source == PTX_SOURCE)
    return Choice(Answer.UNKNOWN, None, fit.doubt) if fit.doubt else Choice(Answer.PASSED, offer)
