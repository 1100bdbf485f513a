"""Lays a document of format 2 out in lines: one for each container, image and row, as a diff shows them."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from equiv.snapshot.checksums import Json
from equiv.snapshot.format2 import TABLES

_spell = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def format_document(document: Json) -> str:
    return _format_object(document, _format_entry, "") + "\n"


def _format_entry(key: str, value: Any) -> str:
    """Of the document or a group. Indents stay shallow, since each space is there on every row."""
    if key == "groups":
        return _enclose("[]", (_format_object(group, _format_entry, "") for group in value), "")
    if key in TABLES.values():
        return _format_object(value, lambda _, variants: _format_variants(variants), " ")
    if key == "files":
        return _format_object(value, lambda _, containers: _enclose("[]", map(_spell, containers), "  "), " ")
    if isinstance(value, dict):
        return _format_object(value, lambda _, entry: _spell(entry), " ")
    return _enclose("[]", map(_spell, value), " ") if isinstance(value, list) else _spell(value)


def _format_variants(variants: list[Json]) -> str:
    return "[{}]".format(", ".join(map(_format_variant, variants)))


def _format_variant(variant: Json) -> str:
    """The rows follow the columns at once, so that a diff has them and the name in its context."""
    lines = []
    if "in" in variant:
        lines.append(f'"in": {_enclose("[]", map(_spell, variant["in"]), "   ")},')
    if "symbol" in variant:
        lines.append(f'"symbol": {_spell(variant["symbol"])},')
    columns = f'"columns": {_spell(variant["columns"])}, ' if "columns" in variant else ""
    lines.append(f'{columns}"rows": {{')
    lines.append(",\n  ".join(f"{_spell(label)}:{_spell(row)}" for label, row in variant["rows"].items()))
    return "{{\n  {}\n }}}}".format("\n  ".join(lines))


def _format_object(entries: Mapping[str, Any], format_value: Callable[[str, Any], str], indent: str) -> str:
    lines = (f"{_spell(key)}: {format_value(key, value)}" for key, value in entries.items())
    return _enclose("{}", lines, indent)


def _enclose(brackets: str, lines: Iterable[str], indent: str) -> str:
    text = f",\n{indent}".join(lines)
    return f"{brackets[0]}\n{indent}{text}\n{indent[1:]}{brackets[1]}" if text else brackets
