"""Cuts the kernels out of raw PTX, so that the slow reader has little left to read.

Each gets a digest of its raw text as a stand-in. Equal stand-ins show that a kernel is unchanged. Unequal
ones show nothing, so such a kernel is read again in full. One that is not laid out as compilers write it
stays in the text.
"""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from equiv.binary.occurrences import has_any, iter_positions
from equiv.binary.span import decode_name
from equiv.images import cuda_names
from equiv.images.form_writer import FormWriter
from equiv.images.ptx.counters import drop_own_counters
from equiv.images.ranges import splice
from equiv.model import NO_PACKED_FIGURES, Owner, Role, Table, pack_digests

_HEAD = re.compile(rb"(?:\.(?:visible|weak|extern) +)?\.(?:entry +([\w$%]+)|func\b)")
_LITERAL = re.compile(rb"(?:%s)[^;]*+" % cuda_names.LITERAL.pattern)
_SECTION = re.compile(rb"\n[ \t]*+\.section\b")
_LONGEST_LINKAGE = 16
_END = b"\n}\n"


class Kernel(NamedTuple):
    name: bytes
    start: int
    name_end: int
    end: int


def iter_kernels(data: bytes, has_sections: bool) -> Iterator[Kernel]:
    """From a head at the start of a line to the last lone brace before the next function or section."""
    heads = []
    for position in iter_positions(data, b".entry", b".func"):
        line_end = data.rfind(b"\n", max(position - _LONGEST_LINKAGE, 0), position)
        if line_end >= 0 and (head := _HEAD.match(data, line_end + 1)):
            heads.append(head)
    for head, limit in zip(heads, [*(each.start() for each in heads[1:]), len(data)], strict=False):
        if has_sections and (section := _SECTION.search(data, head.end(), limit)):
            limit = section.start() + 1
        if head[1] and (end := data.rfind(_END, head.end(), limit)) > 0:
            yield Kernel(head[1], head.start(), head.end(), end + len(_END) - 1)


def cut_out(data: bytes, kernels: list[Kernel], kept: Set[str], writer: FormWriter) -> bytes:
    """The rest of the text. If no kernel is to be kept, those that are cut out get stand-ins."""
    gone = [kernel for kernel in kernels if decode_name(kernel.name) not in kept]
    rest = splice(data, [(kernel.start, kernel.end, b"") for kernel in gone])
    if kept:
        return rest
    # The text of a literal counts as the data of the kernels that use it, and stands outside them.
    literals = b"".join(_LITERAL.findall(rest)) if has_any(rest, *cuda_names.LITERAL_HINTS) else b""
    seed = xxh3_64_intdigest(literals)
    names = cuda_names.rename(b"\0".join([kernel.name for kernel in gone]), writer.numbering).split(b"\0")
    view = memoryview(data)
    texts = (drop_own_counters(view[kernel.name_end : kernel.end], kernel.name) for kernel in gone)
    digests = [
        xxh3_64_intdigest(text, seed if literals and has_any(text, *cuda_names.LITERAL_HINTS) else 0)
        for text in texts
    ]
    writer.quick_rows = Table(
        tuple([Owner(Role.KERNEL, decode_name(name)) for name in names[: len(gone)]]),
        tuple([decode_name(kernel.name) for kernel in gone]),
        (NO_PACKED_FIGURES,) * len(gone),
        [kernel.end - kernel.start for kernel in gone],
        pack_digests(digests),
    )
    writer.has_stand_ins = True
    return rest
