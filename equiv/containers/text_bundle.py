"""Clang's text offload bundle, which `--gpu-bundle-output` writes with `-S` or `-E`. Checked on clang 22.

Each entry is a blank line, `<c> __CLANG_OFFLOAD_BUNDLE____START__ <id>`, its text, and a like line with
`END`. `<c>` is the comment sign of the language, and so tells the kind.
"""

import re

from equiv.binary.occurrences import iter_occurrences
from equiv.binary.span import Span, decode_name
from equiv.containers.accounting import check_entry_count
from equiv.containers.bundle_id import MAGIC, parse_id, require_id
from equiv.containers.format import Entry, MagicFormat, Opened
from equiv.errors import ContentError
from equiv.model import Format, Kind

_KINDS = {b"#": Kind.ASSEMBLY, b";": Kind.LLVM_IR, b"//": Kind.SOURCE}
_START = re.compile(rb"\s*\n(#|;|//) %s__START__ (\S{1,1024})\r?\n" % MAGIC)
_END = MAGIC + b"__END__ "
_LONGEST_START = 2048


def is_plausible(span: Span) -> bool:
    start = _START.match(span.peek(0, _LONGEST_START))
    return start is not None and parse_id(decode_name(start[2])) is not None


def open_text_bundle(span: Span) -> Opened:
    entries, labels = [], []
    position = 0
    ends = iter_occurrences(span, [_END])
    while start := _START.match(span.peek(position, _LONGEST_START)):
        bundle_id = require_id(start[2], span.start + position)
        end_line = b"\n%s %s%s" % (start[1], _END, start[2])
        text_start = position + start.end()
        for end in ends:
            text_end = end - end_line.index(_END)
            if text_end >= text_start and span.peek(text_end, len(end_line)) == end_line:
                break
        else:
            raise ContentError("expected the line that ends a text bundle entry", span.start + span.size)
        if bundle_id.is_host:
            labels.append(range(position, text_end + len(end_line)))
        else:
            text = span.slice(text_start, text_end - text_start)
            entries.append(Entry(text, _KINDS[start[1]], bundle_id.target, bundle_id.attributes))
            labels.append(range(position, position + start.start(1)))
        position = text_end + len(end_line)
        check_entry_count(len(labels), span)
    if not position:
        raise ContentError("expected the first line of a text bundle", span.start)
    return Opened(Format.TEXT_BUNDLE, span.slice(0, position), entries, labels=labels)


FORMAT = MagicFormat(
    tuple(b"\n%s %s__START__ " % (sign, MAGIC) for sign in _KINDS), is_plausible, open_text_bundle
)
