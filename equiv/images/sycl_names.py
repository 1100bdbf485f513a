"""The id that icpx draws at random for each compile. Checked on icpx 2025.1 and 2025.3.

uid<16 hex>____<mangled name>    how the host names a file-local device global or specialization constant
"""

import re
from collections.abc import Iterator

from equiv.images.form_writer import Numbering
from equiv.images.rules import SYCL_UID, Rule

_UID = re.compile(rb"uid([0-9a-f]{16})____")


def iter_id_ranges(name: bytes, offset: int = 0) -> Iterator[tuple[Rule, range]]:
    if match := _UID.match(name):
        yield SYCL_UID, range(offset + match.start(1), offset + match.end(1))


def rename(name: bytes, numbering: Numbering) -> bytes:
    """`name` comes from a place that holds such names, never from data."""
    match = _UID.match(name)
    if match is None:
        return name
    return name[: match.start(1)] + numbering.get_placeholder(SYCL_UID, match[1]) + name[match.end(1) :]
