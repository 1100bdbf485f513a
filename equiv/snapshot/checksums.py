"""The checksums of format 2, which tell a snapshot that was written from one that was edited or badly merged.

Each group has its own, so that two branches that change different source files merge into a sound snapshot.
They are taken over the parsed values, so no editor's spacing or order of keys moves them. They are frozen.
"""

import json
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from hashlib import sha256
from typing import Any

from equiv.snapshot.format2 import TABLES

Json = dict[str, Any]

_DIGITS = 16
_OF_THE_GROUPS = ("files", "settings", "groups", *TABLES.values())
_spell = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def get_checksum(value: object) -> str:
    return sha256(_spell(value).encode()).hexdigest()[:_DIGITS]


def iter_checksums(document: Json) -> Iterator[tuple[Json, str]]:
    """The document and each of its groups, with the checksum that it must have."""
    yield document, get_checksum(_without(document, ("checksum", "escaped", *_OF_THE_GROUPS)))
    settings = {name: get_checksum(entry) for name, entry in document["settings"].items()}
    elsewhere = defaultdict(list)
    for file, containers in document["files"].items():
        for container in containers:
            elsewhere[container["group"]].append(get_checksum([file, container]))
    for variant, checksum in _iter_variants(document):
        for name in variant["in"]:
            elsewhere[name].append(checksum)
    for group in document["groups"]:
        pieces = [get_checksum(_without(group, ("checksum", *TABLES.values()))), *elsewhere[group["name"]]]
        pieces += (settings[image["settings"]] for image in group["images"].values())
        pieces += (checksum for _, checksum in _iter_variants(group))
        yield group, get_checksum(sorted(pieces))


def _iter_variants(holder: Json) -> Iterator[tuple[Json, str]]:
    for table in TABLES.values():
        for name, variants in holder.get(table, {}).items():
            for variant in variants:
                yield variant, get_checksum([table, name, _without(variant, ("in",))])


def _without(entry: Mapping[str, object], keys: Container[str]) -> Json:
    return {key: value for key, value in entry.items() if key not in keys}
