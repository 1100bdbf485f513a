"""The verdict on two images, and where they differ."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress, starmap
from typing import NamedTuple

from equiv.match import alignments
from equiv.match.attributes import describe_changes
from equiv.match.keys import Keys
from equiv.model import (
    DEBUG_LINK,
    LAYOUT,
    UNKNOWN_FIGURE,
    Category,
    Clue,
    Form,
    Identity,
    Image,
    Sealed,
    Side,
    Table,
    Verdict,
)

_ONLY_PLACEMENT = frozenset({"file-layout"})
_ONLY_THE_STAMP = frozenset({"compiler-stamp"})
_ABI_PART = "code object version"
_SYMBOLS_PART = "symbol table (.symtab)"


class ModulePart(NamedTuple):
    category: Category
    name: str
    detail: str = ""


class ImageVerdict(NamedTuple):
    verdict: Verdict
    rules: frozenset[str] = frozenset()
    module: tuple[ModulePart, ...] = ()
    categories: frozenset[Category] = frozenset()
    clues: frozenset[Clue] = frozenset()
    source_paths: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
    devices: tuple[tuple[Side, str], ...] = ()
    """The Intel devices for which only one side's image holds code."""
    seal: tuple[Side, Sealed] | None = None
    """Why the images could not be compared beyond their bytes. None if reading already reported a problem."""


_IDENTICAL = ImageVerdict(Verdict.IDENTICAL)


def compare_images(
    pairs: Iterable[tuple[Image, Image]], keys: Keys, is_proof: bool
) -> dict[tuple[Identity, Identity], ImageVerdict]:
    """Compares each pair of images by bytes, then by tables, and by forms only if those leave it open."""
    distinct = {(left.identity, right.identity): (left, right) for left, right in pairs}
    verdicts = {key: _compare_bytes(*pair, keys) for key, pair in distinct.items()}
    by_table = [key for key, pair in distinct.items() if not (verdicts[key] or _needs_forms(*pair, keys))]
    for key, tables in zip(
        by_table, keys.contents.get_pair_tables(map(distinct.__getitem__, by_table)), strict=True
    ):
        verdicts[key] = _compare_tables(*distinct[key], *tables, is_proof)
    keys.take_apart(image for key, pair in distinct.items() if not verdicts[key] for image in pair)
    return {key: verdicts[key] or _compare_forms(*pair, keys) for key, pair in distinct.items()}


def _compare_bytes(left: Image, right: Image, keys: Keys) -> ImageVerdict | None:
    if not (left.content and right.content):
        return ImageVerdict(Verdict.INCONCLUSIVE)
    if keys.get_exact(left) == keys.get_exact(right):
        return _IDENTICAL
    is_restamped = keys.contents.get_original(left).identity == keys.contents.get_original(right).identity
    return ImageVerdict(Verdict.NORMALISED_IDENTICAL, _ONLY_THE_STAMP) if is_restamped else None


def _needs_forms(left: Image, right: Image, keys: Keys) -> bool:
    """Whether to skip the tables, since the forms are at hand or since a bare image meets a wrapped one.

    Only a form tells whether a container's load attributes merely repeat what its image says.
    """
    return keys.contents.is_exact(left) or (
        left.attributes != right.attributes and (keys.is_bare(left) or keys.is_bare(right))
    )


def _compare_tables(
    left: Image,
    right: Image,
    ours: Table | Sealed | None,
    theirs: Table | Sealed | None,
    is_proof: bool,
) -> ImageVerdict | None:
    if not (isinstance(ours, Table) and isinstance(theirs, Table)):
        return None
    differences = _find_differences(left, right, ours, theirs, has_details=is_proof)
    if differences.categories or (is_proof and ours.module != theirs.module):
        return differences
    return None if is_proof else ImageVerdict(Verdict.NORMALISED_IDENTICAL)


def _compare_forms(left: Image, right: Image, keys: Keys) -> ImageVerdict:
    ours, theirs = keys.forms[left.identity], keys.forms[right.identity]
    if isinstance(ours, Sealed):
        return _compare_sealed(left, right, (Side.LEFT, ours))
    if isinstance(theirs, Sealed):
        return _compare_sealed(left, right, (Side.RIGHT, theirs))
    if ours.version != theirs.version:
        older = Side.LEFT if ours.version < theirs.version else Side.RIGHT
        reason = "the other snapshot holds a newer version of its form: take this one again"
        return _compare_sealed(left, right, (older, Sealed("outdated-snapshot", reason)))
    if (keys.is_bare(left) or keys.is_bare(right)) and _can_unwrap(left, ours) and _can_unwrap(right, theirs):
        if left.content == right.content:
            return _IDENTICAL
        ours, theirs = _unwrap(left, ours), _unwrap(right, theirs)
    if ours.digest == theirs.digest:
        if verdict := _judge_alignments(ours, theirs):
            return verdict
        # Every rule records what it removed, except `file-layout`, which simply writes no offsets.
        rules = frozenset(name for name, _ in ours.removed.items() ^ theirs.removed.items())
        return ImageVerdict(Verdict.NORMALISED_IDENTICAL, rules or _ONLY_PLACEMENT)
    return _find_differences(left, right, ours.table, theirs.table)


def _judge_alignments(ours: Form, theirs: Form) -> ImageVerdict | None:
    """None if the variables that the rules moved can have the same alignments on both sides."""
    if changes := dict(alignments.iter_changes(ours.alignments, theirs.alignments)):
        module = tuple(ModulePart(Category.DATA, *change) for change in changes.items())
        return ImageVerdict(Verdict.DIFFERING, module=module, categories=frozenset({Category.DATA}))
    for side, form, other in ((Side.LEFT, ours, theirs), (Side.RIGHT, theirs, ours)):
        if alignments.may_have_changed(other.alignments, form.alignments):
            reason = "a variable may have lost an alignment that the snapshot does not record: take it again"
            return ImageVerdict(Verdict.INCONCLUSIVE, seal=(side, Sealed("outdated-snapshot", reason)))
    return None


def _can_unwrap(image: Image, form: Form) -> bool:
    return bool(form.bare_digest) or not image.attributes


def _unwrap(image: Image, form: Form) -> Form:
    """The form that the image would have without its container."""
    stated = {(Category.METADATA, name) for name, _ in image.attributes}
    module = {key: digest for key, digest in form.table.module.items() if key not in stated}
    return form._replace(digest=form.bare_digest or form.digest, table=replace(form.table, module=module))


def _compare_sealed(left: Image, right: Image, seal: tuple[Side, Sealed]) -> ImageVerdict:
    if (left.content, left.seal) != (right.content, right.seal) or seal[1].code != "sealed":
        return ImageVerdict(Verdict.INCONCLUSIVE, seal=seal)
    changes = describe_changes(left.attributes, right.attributes) or {"order of load attributes": ""}
    module = tuple(ModulePart(Category.METADATA, *change) for change in changes.items())
    return ImageVerdict(Verdict.DIFFERING, module=module, categories=frozenset({Category.METADATA}))


def _find_differences(
    left: Image, right: Image, ours: Table, theirs: Table, has_details: bool = True
) -> ImageVerdict:
    """Only `compare` prints the details, and putting load attributes into words imports a slow library."""
    # An image for several devices is compared device by device, so that a device that came or went does not
    # count as a change to every kernel.
    tables: list[tuple[Table, Table]] = [(ours, theirs)]
    devices: tuple[tuple[Side, str], ...] = ()
    if ours.devices and theirs.devices:
        shared = sorted(ours.devices.keys() & theirs.devices.keys())
        tables = [(ours.devices[name], theirs.devices[name]) for name in shared]
        sides = zip(Side, (ours, theirs), strict=True)
        devices = tuple((side, name) for side, table in sides for name in table.devices if name not in shared)
    of_both, of_one = (
        frozenset[Category]().union(*each)
        for each in zip((frozenset(), frozenset()), *starmap(_compare_rows, tables), strict=True)
    )
    of_lone_devices = tuple(f"{device}: " for _, device in devices)
    changed = sorted({key for key, _ in ours.module.items() ^ theirs.module.items() if key[1] != LAYOUT})
    details = _get_details(left, right, ours, theirs) if changed and has_details else {}
    module = tuple(
        ModulePart(category, name, details.get(name, ""))
        for category, name in changed
        if not name.startswith(of_lone_devices)
    )
    categories = of_both.union(of_one, (part.category for part in module))
    if devices:
        categories |= {Category.CODE}
    elif not categories:
        module = (ModulePart(Category.METADATA, LAYOUT),)
    clues = frozenset(clue for clue, digest in ours.clues.items() if theirs.clues.get(clue, digest) != digest)
    if Category.CODE not in of_both:
        # Every other clue explains changed code, and so would mislead here.
        clues &= {Clue.SOURCE_PATHS}
    paths = ours.source_paths, theirs.source_paths
    return ImageVerdict(Verdict.DIFFERING, frozenset(), module, categories, clues, paths, devices)


def _get_details(left: Image, right: Image, ours: Table, theirs: Table) -> dict[str, str]:
    details = dict(describe_changes(left.attributes, right.attributes))
    if left.outline.abi != right.outline.abi:
        details[_ABI_PART] = f"{left.outline.abi} -> {right.outline.abi}"
    for name, is_in_stripped in ((_SYMBOLS_PART, False), (DEBUG_LINK, True)):
        on_left, on_right = ((Category.METADATA, name) in form.module for form in (ours, theirs))
        if on_left != on_right:
            details[name] = f"the {Side.LEFT if on_left == is_in_stripped else Side.RIGHT} is stripped"
    return details


def _compare_rows(ours: Table, theirs: Table) -> tuple[frozenset[Category], frozenset[Category]]:
    """The categories that differ in the rows that both tables have, and those of the unpaired rows."""
    indices, others = ours.find_unlike(theirs)
    partners = {theirs.owners[index]: index for index in others}
    found = [(index, partners.pop(ours.owners[index], None)) for index in indices]
    pairs = [(index, other) for index, other in found if other is not None]
    lone = [index for index, other in found if other is None], partners.values()
    old, new = ([table.list_digests(category) for category in Category] for table in (ours, theirs))
    of_both = {
        category
        for category, before, after in zip(Category, old, new, strict=True)
        if any(before[index] != after[other] for index, other in pairs)
    }
    # A variable's offset counts as its data, as in `Row.find_differences`.
    before, after = ours.get_column("bank_offset"), theirs.get_column("bank_offset")
    if any(UNKNOWN_FIGURE != before[index] != after[other] != UNKNOWN_FIGURE for index, other in pairs):
        of_both.add(Category.DATA)
    held = {
        (code[index] > 0, data[index] > 0, metadata[index] > 0 or not (code[index] or data[index]))
        for (code, data, metadata), rows in zip((old, new), lone, strict=True)
        for index in rows
    }
    return frozenset(of_both), frozenset(category for each in held for category in compress(Category, each))
