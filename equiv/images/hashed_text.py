"""Types and constants of SPIR-V and bitcode by value, so that no kernel's text depends on a table index."""

from collections.abc import Callable
from hashlib import sha256

from equiv.binary.span import encode_name

_LONGEST = 72
_DIGEST_DIGITS = 16
_MOST_DEPTH = 40
_CUT = "..."


class Descriptions(dict[int, str]):
    """The text of each id, made when first asked for. It is cut at a cycle and far down.

    Such text only says where a difference lies. The image's layout part holds the tables themselves.
    """

    def __init__(self, describe: Callable[[int], str]) -> None:
        self._describe = describe
        self._depth = 0

    def __missing__(self, key: int) -> str:
        if self._depth == _MOST_DEPTH:
            return _CUT
        self[key] = _CUT
        self._depth += 1
        self[key] = text = shorten(self._describe(key))
        self._depth -= 1
        return text


def shorten(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    digest = sha256(encode_name(text)).hexdigest()[:_DIGEST_DIGITS]
    return f"{text[: _LONGEST - _DIGEST_DIGITS - len(_CUT)]}{_CUT}{digest}"


def join_lines(lines: list[str]) -> bytes:
    return encode_name("".join(f"{line}\n" for line in lines))
