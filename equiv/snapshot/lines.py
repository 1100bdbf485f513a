"""Lays a document of format 2 out in lines: one for each container, image and row, as a diff shows them.

The text comes in pieces that end between values, so that a large snapshot is not held several times over.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from equiv.snapshot.checksums import Json
from equiv.snapshot.format2 import TABLES

_spell = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
# No string holds a raw line break, so these mark the commas between values.
_spell_with_breaks = json.JSONEncoder(separators=(",\n", ":"), check_circular=False).encode


def iter_text(document: Json) -> Iterator[str]:
    yield from _lay_out_object(document, _lay_out_entry, "")
    yield "\n"


def _lay_out_entry(key: str, value: Any) -> Iterable[str]:
    """Of the document or a group. Indents stay shallow, since each space is there on every row."""
    if key == "groups":
        return _enclose("[]", (_lay_out_object(group, _lay_out_entry, "") for group in value), "")
    if key in TABLES.values():
        return _lay_out_object(value, lambda _, each: [f"[{', '.join(map(_format_variant, each))}]"], " ")
    if key == "files":
        return _lay_out_object(value, lambda _, containers: _lay_out_list(containers, "  "), " ")
    if isinstance(value, dict):
        return _lay_out_object(value, lambda _, entry: [_spell(entry)], " ")
    return _lay_out_list(value, " ") if isinstance(value, list) else [_spell(value)]


def _format_variant(variant: Json) -> str:
    """The rows follow the columns at once, so that a diff has them and the name in its context."""
    lines = []
    if "in" in variant:
        lines.append(f'"in": {"".join(_lay_out_list(variant["in"], "   "))},')
    if "symbol" in variant:
        lines.append(f'"symbol": {_spell(variant["symbol"])},')
    columns = f'"columns": {_spell(variant["columns"])}, ' if "columns" in variant else ""
    lines.append(f'{columns}"rows": {{')
    # One call for all rows takes a third of the time of one for each.
    rows = _spell_with_breaks(variant["rows"])[1:-1].split("],\n")
    lines.append("],\n  ".join([row.replace("\n", "") for row in rows]))
    return "{{\n  {}\n }}}}".format("\n  ".join(lines))


def _lay_out_list(values: Iterable[object], indent: str) -> Iterator[str]:
    return _enclose("[]", ([_spell(value)] for value in values), indent)


def _lay_out_object(
    entries: Mapping[str, Any], lay_out: Callable[[str, Any], Iterable[str]], indent: str
) -> Iterator[str]:
    items = (chain([f"{_spell(key)}: "], lay_out(key, value)) for key, value in entries.items())
    return _enclose("{}", items, indent)


def _enclose(brackets: str, items: Iterable[Iterable[str]], indent: str) -> Iterator[str]:
    yield brackets[0]
    comma = ""
    for item in items:
        yield f"{comma}\n{indent}"
        yield from item
        comma = ","
    yield f"\n{indent[1:]}{brackets[1]}" if comma else brackets[1]
