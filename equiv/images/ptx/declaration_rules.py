"""The rules that rewrite declarations in PTX: paths in literals, and two orders that clang varies."""

import re
from collections import Counter
from collections.abc import Iterator

from equiv.binary.occurrences import has_any
from equiv.images.clang_names import KEEP_ALIVE_LIST, is_static
from equiv.images.cuda_names import STRING, is_one_string
from equiv.images.form_writer import FormWriter
from equiv.images.path_map import map_literal
from equiv.images.ranges import splice
from equiv.images.rules import KEEP_ALIVE_ORDER, PATH_MAP, VARIABLE_ORDER

# With no linkage before it, so that neither the host nor another module can name the variable.
_PRIVATE = rb"\.global(?:(?<=[;}\d] \.global)|(?<=[;}]\.global)) \.align \d+"
_BYTE = rb"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_LITERAL = re.compile(
    rb"(?P<head>%s \.[bu]8 (?:%s))\[(?P<size>[1-9]\d{0,8})\] ?= ?\{(?P<bytes>%s(?:, ?%s)*+)\};"
    % (_PRIVATE, STRING.pattern, _BYTE, _BYTE)
)
_ADDRESS = rb"(?:generic\([\w$]++\)|[\w$]++)"
_KEEP_ALIVE = re.compile(
    rb"(%s \.u(?:32|64) %s\[\d+\] = \{)(%s(?:, %s)*+)(?=\};)"
    % (_PRIVATE, KEEP_ALIVE_LIST, _ADDRESS, _ADDRESS)
)
_EXPORTED = re.compile(
    rb"\.visible \.(?:global|const) \.align \d+ \.\w+ (?P<name>_Z[\w$]++)(?:\[\d+\])?"
    rb"(?: = (?P<value>[^;.]++))?; ?"
)
_SPELT_LITERAL = re.compile(rb"(?:%s)(\[\d+\] ?= ?\{[\d, ]*+\})" % STRING.pattern)
_MANGLED_NAME = re.compile(rb"_Z[\w$]++")


def rewrite(text: bytes, writer: FormWriter) -> bytes:
    if has_any(text, b"$str", b"_$_"):
        text = _LITERAL.sub(lambda literal: _map_path(literal, writer), text)
    if has_any(text, KEEP_ALIVE_LIST) and text.count(KEEP_ALIVE_LIST) == 1:
        text = _KEEP_ALIVE.sub(lambda entries: _sort_keep_alive(entries, writer), text)
    if has_any(text, b".visible .global", b".visible .const"):
        text = _sort_host_only(text, writer)
    return text


def iter_literal_ranges(data: bytes) -> Iterator[range]:
    """The size and the list of each literal, in the text as it was given."""
    for literal in _SPELT_LITERAL.finditer(data):
        yield range(*literal.span(1))


def _map_path(literal: re.Match[bytes], writer: FormWriter) -> bytes:
    listed = bytes(map(int, literal["bytes"].split(b",")))
    # What the list leaves out is zero, and compilers leave out the NUL.
    value = listed + b"\0" if int(literal["size"]) == len(listed) + 1 else listed
    if len(value) != int(literal["size"]) or not is_one_string(value):
        return literal[0]
    writer.literals.append(value[:-1])
    mapped = map_literal(value[:-1], writer.path_map)
    if mapped is None:
        return literal[0]
    writer.remove(PATH_MAP, value)
    return b"%s[%d] = {%s};" % (literal["head"], len(mapped) + 1, b", ".join(b"%d" % byte for byte in mapped))


def _sort_keep_alive(entries: re.Match[bytes], writer: FormWriter) -> bytes:
    writer.remove(KEEP_ALIVE_ORDER, entries[2])
    return entries[1] + b", ".join(sorted(entries[2].split(b", ")))


def _sort_host_only(text: bytes, writer: FormWriter) -> bytes:
    """Sorts each run of neighbouring statics that nothing names but the initialisers of other statics."""
    statics = [found for found in _EXPORTED.finditer(text) if is_static(found["name"])]
    if len(statics) < 2:
        return text
    uses = Counter(_MANGLED_NAME.findall(text))
    declared = set()
    for static in statics:
        # ptxas refuses a name ahead of its declaration, so such a use keeps the variable in its place.
        uses.subtract(name for name in _MANGLED_NAME.findall(static["value"] or b"") if name in declared)
        declared.add(static["name"])
    runs: list[list[re.Match[bytes]]] = []
    for static in statics:
        if uses[static["name"]] == 1:
            if not runs or runs[-1][-1].end() != static.start():
                runs.append([])
            runs[-1].append(static)
    edits = []
    for run in runs:
        if len(run) > 1:
            writer.remove(VARIABLE_ORDER, b" ".join(static["name"] for static in run))
            ordered = sorted(run, key=lambda static: static["name"])
            edits.append(
                (run[0].start(), run[-1].end(), b"".join(each[0].rstrip() + b" " for each in ordered))
            )
    return splice(text, edits)
