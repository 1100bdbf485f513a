"""Text to checked values. People edit and merge these files, so every value is checked.

`json` parses, since msgspec's parser takes only UTF-8, lets a repeated key pass and refuses lone surrogates.
"""

import json
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from equiv.errors import ContentError

_Value = TypeVar("_Value")


def parse(content: bytes) -> Any:
    return json.loads(content, object_pairs_hook=_refuse_repeats, parse_int=_parse_number)


def convert(value: object, declared: type[_Value], place: str = "$") -> _Value:
    try:
        return msgspec.convert(value, declared)
    except (msgspec.ValidationError, UnicodeError) as error:
        complaint, _, below = str(error).partition(" - at ")
        below = below.partition("$")[2].rstrip("`")
        raise ContentError(f"{complaint[0].lower()}{complaint[1:]} at {place}{below}") from error


def _refuse_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A bad merge leaves both sides' entries, and the last would silently win."""
    if len(by_key := dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return by_key


@lru_cache(maxsize=1 << 14)
def _parse_number(digits: str) -> int:
    if abs(number := int(digits)) > 1 << 64:
        raise ContentError(f"expected a number of at most 64 bits, found one that starts with {digits[:20]}")
    return number
