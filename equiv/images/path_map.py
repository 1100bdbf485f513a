"""`--path-map`: the folders of two checkouts, in the text of a string literal."""

import re
from functools import cache

from equiv.binary.span import encode_name
from equiv.model import PathMap

# `/opt/a` must match neither in `/x/opt/a/k.cu` nor in `/opt/ab/k.cu`.
_WHOLE_FOLDER = rb"(?<![\w.~+@/\\\x80-\xff-])(?:%s)(?=[/\\])"


def map_literal(literal: bytes, path_map: PathMap) -> bytes | None:
    """With each OLD spelt as its NEW. None if it holds neither, so that such a literal is left as it is."""
    if not path_map:
        return None
    pattern, folders = _compile(path_map)
    mapped, count = pattern.subn(lambda folder: folders[folder[0]], literal)
    return mapped if count else None


@cache
def _compile(path_map: PathMap) -> tuple[re.Pattern[bytes], dict[bytes, bytes]]:
    """NEW maps to itself and the longest folder goes first, so that one checkout may lie in the other."""
    folders = {encode_name(new): encode_name(new) for _, new in path_map}
    folders |= {encode_name(old): encode_name(new) for old, new in path_map}
    choices = b"|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    return re.compile(_WHOLE_FOLDER % choices), folders
