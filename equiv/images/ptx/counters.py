"""Takes out of a function the numbers that run across the file, and so change when another one is added."""

import re

from equiv.binary.occurrences import find, has_any, iter_positions

_PARAMETER = b"_param"
_NUMBERED_BY_FUNCTION = [
    (prefix, re.compile(re.escape(prefix) + rb"\d+" + suffix))
    for prefix, suffix in ((b"$L__BB", b"_"), (b"__local_depot", b""))
]
_NUMBERED_BY_FILE = {
    prefix: re.compile(re.escape(prefix) + rb"[a-z_]*\d+")
    for prefix in (b"prototype_", b"$L__tmp", b"$L__func_", b"$L_brx_")
}


def drop_own_counters(body: bytes, name: bytes) -> bytes:
    """The function's number, and its name where that only starts the name of a parameter."""
    body = b"param".join(_split_at_parameters(body, name))
    for prefix, pattern in _NUMBERED_BY_FUNCTION:
        position = find(body, prefix)
        if position >= 0 and (numbered := pattern.match(body, position)):
            # From the left, Python would prepare a new search after each of the many hits.
            body = prefix.join(body.rsplit(numbered[0]))
    return body


def _split_at_parameters(body: bytes, name: bytes) -> list[bytes]:
    """As `body.split(name + _PARAMETER)`, which is slow for a long name. Most parameters are its own."""
    pieces, start = list[bytes](), 0
    for position in iter_positions(body, _PARAMETER):
        if not body.endswith(name, start, position):
            return pieces + body[start:].split(name + _PARAMETER)
        pieces.append(body[start : position - len(name)])
        start = position + len(_PARAMETER)
    return [*pieces, body[start:]]


def drop_counters(body: bytes, name: bytes) -> bytes:
    body = drop_own_counters(body, name)
    if has_any(body, *_NUMBERED_BY_FILE):
        for prefix, pattern in _NUMBERED_BY_FILE.items():
            body = _renumber(body, prefix, pattern) if has_any(body, prefix) else body
    return body


def _renumber(body: bytes, prefix: bytes, pattern: re.Pattern[bytes]) -> bytes:
    numbers: dict[bytes, int] = {}
    return pattern.sub(lambda match: b"%s%d" % (prefix, numbers.setdefault(match[0], len(numbers))), body)
