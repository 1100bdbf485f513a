"""Tells the files that may be part of a container image, so that most runs need not import its reader."""

import re

DIGEST = r"[0-9a-f]{64}(?:[0-9a-f]{64})?"
TAR = r"\.t(?:ar(?:\.\w+)?|gz)"
_PART_NAME = re.compile(
    rf"oci-layout|index\.json|manifest\.json|layer[^/]*{TAR}"
    rf"|(?:sha256:)?{DIGEST}(?:\.json|\.manifest\.json|{TAR})?"
)


def is_part(name: str) -> bool:
    return _PART_NAME.fullmatch(name.rpartition("/")[2]) is not None
