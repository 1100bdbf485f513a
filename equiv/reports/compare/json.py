"""A comparison for scripts. Its keys are a promise: see `equiv/schemas/compare.json`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from equiv.demangling import demangle
from equiv.model import Build, Role, Verdict
from equiv.ordering import natural
from equiv.reports import json_parts
from equiv.reports.build_summary import list_compilers
from equiv.reports.compare import advice, differences
from equiv.reports.json_parts import Json
from equiv.results.comparison import Change, Comparison, FilePair, Site, Status
from equiv.results.gates import Stored


def render(result: Comparison) -> str:
    details, storage = result.details, result.details.storage
    document = {
        "verdict": result.verdict,
        "passed": result.passed,
        "headline": differences.get_headline(result),
        "changed_kernels": sorted(result.changed_kernels),
        "changed_functions": sorted(result.changed_functions),
        "changed_variables": sorted(result.changed_variables),
        "changed_targets": sorted(result.changed_targets, key=natural),
        "rules": sorted(result.rules),
        "problems": json_parts.describe_problems(result.problems),
        "gates": json_parts.describe_gates(storage.gates),
        "warnings": json_parts.describe_warnings(storage.warnings),
        "hints": advice.list_sentences(result),
        "only_metadata": result.is_only_metadata,
        "stored_alike": storage.is_stored_alike,
        "subset": details.subset,
        "left": _describe_side(result.left, storage.left),
        "right": _describe_side(result.right, storage.right),
        "changes": list(_iter_changes(details.changes)),
        "module_changes": [
            {"category": category, "name": name, "detail": detail, "targets": targets, "files": files}
            for category, name, detail, targets, files in details.module_changes
        ],
        "one_sided_targets": [
            {"target": change.target, "side": change.side, "kinds": change.kinds, "files": change.files}
            for change in details.target_changes
        ],
        "files": list(map(_describe_files, details.files)),
    }
    return json_parts.dump(document)


def _describe_side(build: Build, stored: Stored) -> Json:
    return {
        **json_parts.describe_build(build, stored),
        "compilers": list_compilers(build),
        **json_parts.describe_omissions(build),
    }


def _iter_changes(changes: Iterable[Change]) -> Iterator[Json]:
    """By symbol, so a renamed kernel has two entries, which name each other."""
    entries: defaultdict[tuple[Role, str], tuple[list[Json], set[str], list[str]]] = defaultdict(
        lambda: ([], set(), [])
    )
    for change in changes:
        sites, files, moved_to = entries[change.role, change.symbol]
        sites += map(describe_site, change.sites)
        files.update(change.files)
        moved_to += change.moved_to
        for kind, target, symbol in dict.fromkeys((it.kind, it.target, it.new_symbol) for it in change.sites):
            if symbol:
                sites, files, _ = entries[change.role, symbol]
                sites.append(
                    describe_site(Site(kind, target, Status.ADDED)) | {"renamed_from": change.symbol}
                )
                files.update(change.files)
    for (role, symbol), (sites, files, moved_to) in sorted(entries.items()):
        name = demangle(symbol)
        yield {
            "role": role,
            "symbol": symbol,
            "name": name,
            "files": sorted(files),
            "moved_to": moved_to,
            "sites": sites,
        }


def describe_site(site: Site) -> Json:
    """Scripts know three statuses."""
    status = Status.CHANGED if site.status is Status.MOVED else site.status
    return {
        "kind": site.kind,
        "target": site.target,
        "status": Status.REMOVED if site.new_symbol else status,
        "categories": sorted(site.categories),
        "resources": {name: {"left": left, "right": right} for name, left, right in site.resources},
        "occupancy": dict(zip(("left", "right"), site.occupancy, strict=False)) or None,
        "renamed_to": site.new_symbol or None,
        "renamed_from": None,
    }


def _describe_files(pair: FilePair) -> Json:
    verdicts = Counter(images.verdict for images in pair.images)
    return {
        "left": pair.left,
        "right": pair.right,
        "paired_by": pair.pairing.name.lower() if not pair.is_lone else None,
        "verdict": pair.verdict,
        "reordered": pair.is_reordered,
        "images": {verdict.value: verdicts[verdict] for verdict in Verdict},
    }
