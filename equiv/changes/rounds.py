"""The table of rounds in which the names of the old build are paired with those of the new one.

A round groups the names that earlier rounds left by a key, and then splits each group into the names that
belong together. Following only explains, and never moves the verdict of `compare`.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from equiv.changes import stems
from equiv.changes.copies import End
from equiv.changes.templates import Groups, Names, split_by_arguments
from equiv.demangling import demangle, get_short_name
from equiv.model import Owner
from equiv.pairing import Pairer


class Round(NamedTuple):
    name: str
    get_keys: Callable[[list[End]], Sequence[Hashable]]
    """Gives the keys of one name, from those of its copies that are still unpaired."""
    split: Callable[[Names, Names], Groups]
    """Splits the names that share a key into groups.

    Copies in a group of several names are paired as variants.
    """
    is_by_name: bool = False
    """If false, the round takes only the names that the other side lacks."""
    is_guess: bool = False
    """A guess is tried only after the other rounds have looked in every file."""


def _together(old: Names, new: Names) -> Groups:
    yield old, new


def _if_as_many(old: Names, new: Names) -> Groups:
    if len(old) == len(new):
        yield from (([ours], [theirs]) for ours, theirs in zip(sorted(old), sorted(new), strict=True))


def _by_demangled(get_key: Callable[[str], Hashable]) -> Callable[[Names, Names], Groups]:
    def split(old: Names, new: Names) -> Groups:
        groups: dict[Hashable, tuple[list[Owner], list[Owner]]] = {}
        for side, owners in enumerate((old, new)):
            for owner in owners:
                groups.setdefault(get_key(owner.name), ([], []))[side].append(owner)
        return filter(all, groups.values())

    return split


def _by_nearest_name(old: Names, new: Names) -> Groups:
    """Kernels with equal code are told apart by what is left of their names."""
    pairer = Pairer(list(old), list(new))
    pairs = []
    if len(old) + len(new) > 2:
        stems.prepare(owner.name for owner in (*old, *new))
        pairs += pairer.by_key(lambda owner: stems.get_signature(owner.name), only_unique=True)
        pairs += pairer.by_key(lambda owner: stems.get_unqualified(owner.name), only_unique=True)
    pairs += pairer.by_key(lambda _: None, only_unique=True)
    return (([ours], [theirs]) for ours, theirs in pairs)


def _list_code(ends: list[End]) -> list[Hashable]:
    """Keys by fingerprint, and also by digest, since a snapshot of format 1 has no fingerprints."""
    return [
        (end.place.slot, digest)
        for end in ends
        for digest in (end.row.code or end.row.data, end.row.fingerprint)
        if digest
    ]


def _list_whole_code(ends: list[End]) -> list[Hashable]:
    code = frozenset([(end.place.slot, end.code) for end in ends if end.row.code or end.row.data])
    return [code] if code else []


def _list_generated(ends: list[End]) -> list[Hashable]:
    return [end.symbol for end in ends] if "{" in ends[0].name else []


def _list_unqualified(ends: list[End]) -> list[Hashable]:
    """Keys by unqualified name. That needs no demangling, which is slow and so is left to the split."""
    return [stems.get_unqualified(ends[0].name)]


def _list_sources(ends: list[End]) -> list[Hashable]:
    """The pairs of images in which a kernel has no namesake."""
    return [end.place.pair for end in ends if end.is_kernel and not end.has_namesake]


def _if_same_parameters(old: Names, new: Names) -> Groups:
    """Pairs one old and one new kernel with equal parameters.

    An `extern "C"` name has none, so it never pairs.
    """
    if len(old) == len(new) == 1:
        symbols = [stems.get_plain_symbol(owner.name) for owner in (*old, *new)]
        ours, theirs = (demangle(symbol).rpartition(get_short_name(symbol))[2] for symbol in symbols)
        if ours and ours == theirs:
            yield old, new


SAME_NAME = Round("the same name", lambda ends: [ends[0].name], _together, is_by_name=True)
BY_TEMPLATE = Round("the same template", _list_unqualified, split_by_arguments, is_guess=True)
LIKELY_RENAME = Round("a likely rename", _list_sources, _if_same_parameters, is_guess=True)
ROUNDS = (
    SAME_NAME,
    # Generated ids are numbered within an image, so a new one can change the others' canonical names.
    Round("the same symbol", _list_generated, _together, is_by_name=True),
    Round(
        "the same name but for versions",
        _list_unqualified,
        _by_demangled(lambda name: (stems.get_versionless(name), stems.list_sources(name))),
        is_by_name=True,
    ),
    Round(
        "the same name but for the numbers of lambdas",
        _list_unqualified,
        _by_demangled(lambda name: (stems.get_stem(name), stems.list_sources(name))),
        is_by_name=True,
    ),
    Round(
        "the same name in another source", _list_unqualified, _by_demangled(stems.get_stem), is_by_name=True
    ),
    Round("the same code", _list_code, _by_nearest_name),
    Round("as many names for one code on every target", _list_whole_code, _if_as_many),
    BY_TEMPLATE,
    LIKELY_RENAME,
)
FIRST_FOR_SHIFTED_LAMBDAS = 3
"""The index of the first round that does not trust the number in a lambda's name."""
