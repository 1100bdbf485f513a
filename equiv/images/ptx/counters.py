"""Takes out of a function the numbers that run across the file, and so change when another one is added."""

import re

from equiv.binary.occurrences import find, has_any, replace

_NUMBERED_BY_FUNCTION = [
    (prefix, re.compile(re.escape(prefix) + rb"\d+" + suffix))
    for prefix, suffix in ((b"$L__BB", b"_"), (b"__local_depot", b""))
]
_NUMBERED_BY_FILE = {
    prefix: re.compile(re.escape(prefix) + rb"[a-z_]*\d+")
    for prefix in (b"prototype_", b"$L__tmp", b"$L__func_", b"$L_brx_")
}


def drop_own_counters(body: bytes | memoryview, name: bytes) -> bytes:
    """The function's number, and its name where that only starts the name of a parameter."""
    body = replace(body, name + b"_param", b"param")
    for prefix, pattern in _NUMBERED_BY_FUNCTION:
        position = find(body, prefix)
        if position >= 0 and (numbered := pattern.match(body, position)):
            body = replace(body, numbered[0], prefix)
    return body


def drop_counters(body: bytes, name: bytes) -> bytes:
    body = drop_own_counters(body, name)
    if has_any(body, *_NUMBERED_BY_FILE):
        for prefix, pattern in _NUMBERED_BY_FILE.items():
            body = _renumber(body, prefix, pattern) if has_any(body, prefix) else body
    return body


def _renumber(body: bytes, prefix: bytes, pattern: re.Pattern[bytes]) -> bytes:
    numbers: dict[bytes, int] = {}
    return pattern.sub(lambda match: b"%s%d" % (prefix, numbers.setdefault(match[0], len(numbers))), body)
