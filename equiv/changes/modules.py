"""Finds changes outside kernels: in device functions, variables, sections, and images with no kernels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count
from operator import not_

from equiv.changes import harmless, stems
from equiv.changes.copies import NEW, OLD, Copies, End, Place
from equiv.changes.losses import Losses
from equiv.gpus.kinds import COMPILED_AT_LOAD, WITH_FIGURES, WITHOUT_CODE
from equiv.model import LAYOUT, NO_FIGURES, Category, Image, Kind, Owner, PartKey, Role, Row, Table
from equiv.results.changes import Copy, Cost, Doubt, Finding, How, KernelChange, Site
from equiv.results.comparison import Pairing

_FULLY_CUT = WITH_FIGURES | {Kind.PTX}
"""In these kinds, every instruction is in a part of the category code, and all data in one of the category
data.
"""
_WITH_UNCUT_DATA = frozenset({Kind.ASSEMBLY, Kind.LLVM_IR})
_CODE = frozenset({Finding.CODE})
_AMD_VERSION = (Category.METADATA, "code object version")
_Part = tuple[str, frozenset[Finding], Doubt | None]


def list_other_changes(
    losses: Losses, changes: Iterable[KernelChange], compiled: set[str]
) -> list[KernelChange]:
    """Lists the changes outside kernels. `compiled` names the new build's kernels that have machine code."""

    def has_figures(image: Image) -> bool:
        """Whether the image has machine code in or beside it, whose kernels' figures show what its code
        costs.
        """
        neighbours = losses.targets.get_container(NEW, image)
        return not compiled.isdisjoint(image.outline.kernels[:1]) or any(
            each.kind in WITH_FIGURES and not each.outline.empty for each in neighbours
        )

    # An older snapshot does not tell who calls what, so no kernel's figures include an unlinked callee.
    are_counted = all(build.counts_callees for build in losses.copies.builds)

    def find_doubt(site: Site) -> Doubt | None:
        image, row = site.last
        if (site.cost.findings or row.figures.shared) and not are_counted and image.outline.is_unlinked:
            return Doubt.UNKNOWN_FIGURE
        # In PTX, a kernel's figures are only what its own body declares.
        has_grown = _get_declared(row) > (_get_declared(site.old.row) if site.old else 0)
        if has_grown and image.kind == Kind.PTX and not site.is_fallback:
            return Doubt.NO_FIGURES
        is_new_code = row.code and (site.is_code_changed or not site.old)
        return Doubt.NO_FIGURES if is_new_code and not has_figures(image) else None

    found = []
    for change in changes:
        if sites := list(filter(_changes_code, change.sites)):
            doubt = next(filter(None, map(find_doubt, sites)), None)
            found.append(change._replace(sites=sites, findings=_CODE, doubt=doubt))
    parts: defaultdict[tuple[str, frozenset[Finding]], list[Site]] = defaultdict(list)
    for image, (name, findings, doubt) in _iter_parts(losses):
        is_judged = doubt is Doubt.NO_FIGURES and image.kind == Kind.PTX and has_figures(image)
        copy, cost = (
            Copy(image, Row(Owner(Role.MODULE, name), name, NO_FIGURES)),
            Cost(doubt=None if is_judged else doubt),
        )
        parts[name, findings].append(
            Site(image.kind, image.target, None, copy, How.SAME, findings=findings, cost=cost)
        )
    for (name, findings), sites in parts.items():
        doubt = next(filter(None, (site.cost.doubt for site in sites)), None)
        found.append(KernelChange(Role.MODULE, name, name, sites, findings, doubt=doubt))
    return sorted(
        found, key=lambda change: (list(Role).index(change.role), change.symbol, sorted(change.findings))
    )


def _changes_code(site: Site) -> bool:
    """A removed function or variable does not change the code that remains."""
    if not site.new or Finding.CODE not in site.findings:
        return False
    return not (site.old and harmless.is_keep_alive_list(site.old.row, site.new.row))


def _get_declared(row: Row) -> int:
    return (row.figures.local or 0) + (row.figures.shared or 0)


def _iter_parts(losses: Losses) -> Iterator[tuple[Image, _Part]]:
    """Compares each image's module with its partner's, and with those from which kernels moved to it."""
    copies = losses.copies
    whole = {
        id(image): table
        for _, pair, tables in copies.read
        for image, table in zip(pair[:2], tables, strict=True)
        if isinstance(table, Table)
    }
    sources: defaultdict[int, dict[int, Table]] = defaultdict(dict)
    respelt, moved = set(), []
    for old, new, _ in losses.sites.follower.pairs:
        if old.row.fingerprint and old.row.fingerprint == new.row.fingerprint:
            respelt.add(id(new.place.image))
        if old.place.pair != new.place.pair:
            moved.append((old, new))
            sources[id(new.place.image)][id(old.place.image)] = whole[id(old.place.image)]
    lone = any(not pair.left for _, pair, _ in copies.read)
    old_images = {image.identity for image in copies.builds[OLD].images if lone}
    for file, pair, _ in copies.read:
        image = pair.right or pair.image
        if not (table := whole.get(id(image))) or image.kind in WITHOUT_CODE or image.outline.empty:
            continue
        if not pair.right:
            is_uncut = not table.owners and any(category is Category.CODE for category, _ in table.module)
            if is_uncut and losses.targets.get_partner(file, image) and not file.is_alternative[OLD]:
                yield image, (image.kind, frozenset({Finding.TARGET}), None)
        elif pair.left or image.identity not in old_images:
            earlier = [*sources[id(image)].values(), *filter(None, [whole.get(id(pair.left))])]
            yield from ((image, part) for part in _iter_module_parts(image, table, earlier))
            for each in earlier:
                if id(image) in respelt or any(
                    table.module[key] != each.module.get(key) and _has_same_part(key, table, each)
                    for key in table.module_fingerprints
                ):
                    yield from ((image, (symbol, _CODE, None)) for symbol in _iter_traded(each, table))
            if pair.left and earlier:
                metadata = list(_iter_metadata((pair.left, earlier[-1]), (image, table)))
                if not metadata and copies.contents.is_exact(image):
                    metadata = [(name, _CODE, None) for name in harmless.iter_unlisted(earlier[-1], table)]
                yield from ((image, part) for part in metadata)
            if (
                earlier
                and Category.DATA in pair.categories
                and table.module == earlier[-1].module
                and _has_same_rows(table, earlier[-1])
            ):
                yield image, ("the alignment of variables", _CODE, None)
    yield from _iter_swapped(copies, whole)
    yield from _iter_rebound(moved)


def _iter_module_parts(image: Image, table: Table, earlier: Sequence[Table]) -> Iterator[_Part]:
    """Yields the changed sections. Code reads a section by offset, so equal variables do not excuse one."""
    changed = [key for key in table.module if not any(_has_same_part(key, table, each) for each in earlier)]
    for category, name in changed:
        if category is Category.CODE and image.kind not in WITH_FIGURES:
            yield image.kind, _CODE, Doubt.NO_FIGURES
        elif category is not Category.METADATA:
            yield name, _CODE, None
    # The layout part holds the whole image, of which the other parts may have left something out.
    if image.kind not in _FULLY_CUT and (Category.METADATA, LAYOUT) in changed:
        is_unexplained = len(changed) == 1 and any(_has_same_rows(table, each) for each in earlier)
        if is_unexplained or image.kind in _WITH_UNCUT_DATA:
            yield image.kind, frozenset(), Doubt.NOT_LOCATED


def _iter_metadata(old: tuple[Image, Table], new: tuple[Image, Table]) -> Iterator[_Part]:
    """Yields the changed metadata. JIT options steer the driver's compiler, so no figure shows their cost."""
    ours, theirs = old[1], new[1]
    # In a snapshot of format 1, only the outline has it.
    is_amd = new[0].kind == Kind.AMDGPU
    if is_amd and _AMD_VERSION not in ours.module and old[0].outline.abi != new[0].outline.abi:
        yield _AMD_VERSION[1], _CODE, None
    lone_devices = tuple(f"{device}: " for device in ours.devices.keys() ^ theirs.devices.keys())
    for category, name in sorted({key for key, _ in ours.module.items() ^ theirs.module.items()}):
        if (
            category is Category.METADATA
            and not name.startswith(lone_devices)
            and not harmless.is_harmless_part(name, old, new)
        ):
            steers = name.endswith("options") and new[0].kind in COMPILED_AT_LOAD
            yield name, _CODE, Doubt.NO_FIGURES if steers else None


def _iter_traded(old: Table, new: Table) -> Iterator[str]:
    """Finds variables of equal size and value whose uses were exchanged.

    Fingerprints take such an exchange for a rename. It is a real change, since the host fills and reads each
    variable by its name.
    """
    ours, theirs = (
        {row.fingerprint: row for row in _list_variables(each) if row.fingerprint} for each in (old, new)
    )
    renamed = [
        (ours[key], theirs[key])
        for key in ours.keys() & theirs.keys()
        if ours[key].owner != theirs[key].owner
    ]
    # In an exchange, the old name still exists: whole, or without its namespace if that was renamed too.
    for get_name in (str, stems.get_unqualified) if renamed else ():
        before, after = ({get_name(row.owner.name) for row in side.values()} for side in (ours, theirs))
        for one, other in renamed:
            old_name, new_name = get_name(one.owner.name), get_name(other.owner.name)
            if old_name != new_name and (old_name in after or new_name in before):
                yield other.symbol


def _list_variables(table: Table) -> list[Row]:
    return [row for row in _list_callees_and_variables(table) if row.owner.role is Role.VARIABLE]


def _has_same_rows(table: Table, other: Table) -> bool:
    """Figures are left out, since a snapshot may lack some."""
    return (table.owners, table.digests) == (other.owners, other.digests) or not any(table.find_unlike(other))


def _has_same_part(key: PartKey, table: Table, other: Table) -> bool:
    """Whether two tables have an equal part under this key, apart from renamed symbols in it."""
    fingerprint = table.module_fingerprints.get(key)
    return table.module[key] == other.module.get(key) or (
        fingerprint is not None and fingerprint == other.module_fingerprints.get(key)
    )


def _iter_swapped(copies: Copies, whole: dict[int, Table]) -> Iterator[tuple[Image, _Part]]:
    """Finds images that swapped places: a program that loads either by path or symbol now gets other code."""
    pairs = [
        pair
        for file, pair, _ in copies.read
        if file.pair.pairing is Pairing.PATH and pair.left and pair.right
    ]
    old_images = {pair.image.identity for pair in pairs}
    for pair in pairs:
        if (
            pair.right
            and pair.right.identity in old_images
            and id(pair.left) in whole
            and id(pair.right) in whole
        ):
            old, new = whole[id(pair.left)], whole[id(pair.right)]
            indices, others = old.find_unlike(new)
            ours = {row.owner: row for row in old.list_rows(indices)}
            unlike = (row for row in new.list_rows(others) if row.owner in ours)
            if any(row.find_differences(ours[row.owner]) - {Category.METADATA} for row in unlike):
                yield pair.right, (pair.right.kind, _CODE, None)


def _iter_rebound(moved: Sequence[tuple[End, End]]) -> Iterator[tuple[Image, _Part]]:
    """Code that moved to another image gets the statics of that image, even if neither image's changed."""
    moves: defaultdict[tuple[Place, Place], list[Row]] = defaultdict(list)
    for old, new in moved:
        if old.row.code and (old.row.code == new.row.code or old.code == new.code):
            moves[old.place, new.place].append(new.row)
    # So does a kernel that stayed, if another image's static of the same name took the place of its own.
    for source, place in dict.fromkeys(
        (old.place, new.place) for old, new in moved if new.has_namesake and not new.is_kernel
    ):
        if place.partner:
            stayed = set(place.partner.table.list_kernels()).difference(source.table.symbols)
            moves[place.partner, place] += place.table.select(stayed)
    for (source, place), rows in moves.items():
        before, after = source.table, place.table
        # Code with a fingerprint names a function or a variable.
        if any(row.fingerprint for row in rows):
            ours = {stems.drop_ids(row.owner.name): row for row in _list_callees_and_variables(before)}
            for row in _list_callees_and_variables(after):
                other = ours.get(stems.drop_ids(row.owner.name), row)
                is_respelt = row.fingerprint and row.fingerprint == other.fingerprint
                if (row.code, row.data) != (other.code, other.data) and not is_respelt:
                    yield place.image, (row.symbol, _CODE, None)
        if any(row.figures.reads_variables for row in rows):
            for key in sorted(before.module.keys() & after.module.keys()):
                if key[0] is Category.DATA and not _has_same_part(key, after, before):
                    yield place.image, (key[1], _CODE, None)


def _list_callees_and_variables(table: Table) -> list[Row]:
    return table.list_rows(list(compress(count(), map(not_, table.iter_is_kernel()))))
