"""PTX as one line of tokens, without comments, debug data and generated ids.

String literals are percent-encoded first. No later step can then mistake their text for a comment, a
directive or a name, and each can run over the whole text at the speed of `bytes.replace`.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

from stringzilla import translate

from equiv.binary import magics
from equiv.binary.occurrences import has_any, iter_positions, replace
from equiv.errors import ContentError
from equiv.images import cuda_names
from equiv.images.form_writer import FormWriter
from equiv.images.ptx import declaration_rules
from equiv.images.ranges import splice
from equiv.images.rules import COMPILER_STAMP, DEBUG_INFO, PATH_MAP, PTX_LINES, PTX_TEXT, Rule
from equiv.model import MODULE, Category, FormVersion

# The last alternatives catch what is never closed, so that no failed match is tried again further on.
_COMMENT_OR_UNCLOSED = rb'//[^\n\r]*+|/\*.*?\*/|"|/\*'
_ESCAPED_STRING_OR_COMMENT = re.compile(rb'"(?:[^"\\\n]|\\.)*+"|%s' % _COMMENT_OR_UNCLOSED, re.DOTALL)
# ptxas knows no escapes: a quote after a backslash ends the string, and what follows is code.
_STRING_OR_COMMENT = re.compile(rb'"[^"\n]*+"|%s' % _COMMENT_OR_UNCLOSED, re.DOTALL)
_UNCLOSED = (b'"', b"/*")
_NOT_PLAIN = re.compile(rb"[^A-Za-z0-9]")
_BLANKS = bytes.maketrans(b"\n\t\r", b"   ")
_FILE = re.compile(rb'\.file\s+\d+\s+"[^"]*"(?:\s*,\s*\d+)*\s*')
_DEBUG_SECTION = re.compile(rb"\.section\s+\.debug_\w+\s*\{[^{}]*+\}\s*")
_TOKEN_ENDS = b" ;{}:"
_LONE_CR = re.compile(rb"\r++[^\n]")
_CONFLICT_MARKERS = (b"<<<<<<<", b"=======", b">>>>>>>")
_POSITION = rb"\s++\d++\s++\d++\s++\d++(?![\w$.])"
_LOC = re.compile(
    rb"\.loc(?<![\w$.%%]\.loc)(%s)(?:(\s?,\s?function_name [\w$.+ ]++,\s?inlined_at)(%s))?"
    % (_POSITION, _POSITION)
)


class Canonical(NamedTuple):
    spelt: bytes
    """With names as the image spells them."""
    renamed: bytes


def canonicalise(data: bytes, writer: FormWriter) -> Canonical:
    if b"\0" in data:
        raise ContentError("expected PTX text, found a NUL inside it")
    writer.declare_each(_iter_declared(data, writer.version))
    if writer.path_map:
        writer.declare(PATH_MAP, declaration_rules.iter_literal_ranges(data))
    if writer.version.reads_text_as_ptxas and data.startswith(BOM_UTF8):
        # ptxas refuses it, and a loader that reads the file as text drops it.
        writer.add(MODULE, Category.METADATA, "byte order mark", BOM_UTF8)
        data = data.removeprefix(BOM_UTF8)
    banner_end = max(data.find(magics.PTX_VERSION), 0)
    writer.remove(COMPILER_STAMP, data[:banner_end].strip())
    comments: list[bytes] = []

    def disguise_or_drop(match: re.Match[bytes]) -> bytes:
        token = match[0]
        if token in _UNCLOSED:
            raise ContentError(f"expected the end of the string or comment at {match.start()} in the PTX")
        if token.startswith(b'"'):
            return b'"%s"' % _NOT_PLAIN.sub(lambda byte: b"%%%02X" % ord(byte[0]), token[1:-1])
        if match.start() >= banner_end:
            comments.append(token)
        return b" "

    edits = []
    has_lone_cr = False
    for token in _iter_strings_and_comments(data, writer.version):
        edits.append((*token.span(), disguise_or_drop(token)))
        has_lone_cr |= token[0].startswith(b"//") and bool(_LONE_CR.match(data, token.end()))
    if writer.version.reads_text_as_ptxas and has_lone_cr:
        # For ptxas the comment runs on, and for a loader that reads the file as text it does not.
        writer.add(MODULE, Category.METADATA, "text with comments that end in CR alone", data)
    text = splice(data, edits)
    if writer.version.reads_text_as_ptxas and b"#" in text:
        # The end of a line matters to `#line`.
        lines = (b" ".join(line.split()) for line in text.split(b"\n") if b"#" in line)
        writer.add(MODULE, Category.METADATA, "preprocessor lines", b"\n".join(lines))
    text = translate(text, _BLANKS)
    if writer.version.reads_text_as_ptxas and has_any(text, *_CONFLICT_MARKERS):
        raise ContentError("expected PTX, found the markers of a merge conflict in it")
    spaced_size = len(text)
    while has_any(text, b"  "):
        text = replace(text, b"  ", b" ")
    writer.remove(PTX_TEXT, b"\n".join([*comments, b"%d" % (spaced_size - len(text))]))
    for keyword, directive in ((b".file", _FILE), (b".section", _DEBUG_SECTION)):
        if has_any(text, keyword):
            text = splice(text, list(_iter_debug_edits(text, directive, writer)))
            writer.debug_size += sum(found.end() - found.start() for found in directive.finditer(data))
    text = text.strip(b" ")
    if writer.version.drops_loc_positions:
        text = _drop_positions(text, writer)
    if writer.version.rewrites_declarations:
        text = declaration_rules.rewrite(text, writer)
    return Canonical(text, cuda_names.rename(text, writer.numbering))


def _iter_debug_edits(
    text: bytes, directive: re.Pattern[bytes], writer: FormWriter
) -> Iterator[tuple[int, int, bytes]]:
    """ptxas refuses these directives inside braces, so there they stay."""
    depth = counted = 0
    for match in directive.finditer(text):
        start = match.start()
        depth += text.count(b"{", counted, start) - text.count(b"}", counted, start)
        counted = start
        is_joined = start > 0 and text[start - 1] not in _TOKEN_ENDS
        if not writer.version.keeps_misplaced_debug_directives or not (
            depth or is_joined or b";" in match[0]
        ):
            writer.remove(DEBUG_INFO, match[0])
            yield start, match.end(), b""


def _drop_positions(text: bytes, writer: FormWriter) -> bytes:
    """Each `.loc` stays, with the function that it names."""
    if not has_any(text, b".loc "):
        return text
    positions = []

    def drop(loc: re.Match[bytes]) -> bytes:
        positions.append(loc[0])
        return b".loc 0 0 0%s 0 0 0" % loc[2] if loc[2] else b".loc 0 0 0"

    text = _LOC.sub(drop, text)
    writer.remove(PTX_LINES, b"".join(positions))
    return text


def _iter_strings_and_comments(data: bytes, version: FormVersion) -> Iterator[re.Match[bytes]]:
    """Ten times as fast as letting the pattern search."""
    pattern = _STRING_OR_COMMENT if version.reads_text_as_ptxas else _ESCAPED_STRING_OR_COMMENT
    end = 0
    for start in iter_positions(data, b'"', b"/"):
        if start >= end and (token := pattern.match(data, start)):
            end = token.end()
            yield token


def _iter_declared(data: bytes, version: FormVersion) -> Iterator[tuple[Rule, range]]:
    for token in _iter_strings_and_comments(data, version):
        if not token[0].startswith(b'"'):
            yield PTX_TEXT, range(*token.span())
    yield from ((PTX_TEXT, range(*blank.span())) for blank in re.finditer(rb"[\t\n\r]+", data))
    # A space may follow the text, in place of its first NUL.
    yield PTX_TEXT, range(len(data), len(data) + 1)
    for directive in (_FILE, _DEBUG_SECTION):
        yield from ((DEBUG_INFO, range(*match.span())) for match in directive.finditer(data))
    yield from cuda_names.iter_id_ranges(data)
    if version.drops_loc_positions:
        for loc in _LOC.finditer(data):
            yield from ((PTX_LINES, range(*loc.span(position))) for position in (1, 3) if loc[position])
