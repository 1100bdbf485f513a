"""The diffs between the parts that one kernel has in two images.

A part is tried in one notation after another, the most readable first, until one shows a difference.
The last is always its bytes.

A disassembler does not print every bit: nvdisasm leaves out scheduling. So where the listings are equal and
the bytes are not, the words are printed beside the instructions.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from equiv.binary.span import decode_name, is_zero
from equiv.errors import ContentError
from equiv.images import get_kind
from equiv.model import Category, Kind, Owner, Part
from equiv.results.show import CodeChange, Depth, PartDiff
from equiv.show.disassemblers import Disassemblers, Instruction
from equiv.show.line_diff import Alignment, align, align_code, get_hunks
from equiv.show.opcodes import classify, split_statements

_MACHINE_CODE = ".text"
_PTX_BODY = "body"
_REFERENCES = (".rel.text", ".rela.text", "references", "relocations")
"""The parts that say what machine code refers to, in lines that start with an offset."""
_REFERENCE = re.compile(r"(?:(0x[0-9a-f]+) )?(.+)")
_MERCURY = (".nv.merc.", ".nv.capmerc.")
_TEXT = re.compile(rb"[\t\n\x20-\x7e]*")
_WORDS = "words"
_WORD_SIZE = 4
_ROW_SIZE = 16
_SASS_64_BIT_TARGET = re.compile(r"sm_[2-6][0-9]")
_INTEL_COMPACTED = 1 << 29


class KernelParts(NamedTuple):
    """What one image has of a kernel."""

    owner: Owner
    symbol: str
    parts: tuple[Part, ...]
    image: bytes
    """As much of the image as its disassembler needs."""

    def get_parts(self, category: Category) -> list[tuple[str, bytes]]:
        return [(part.name, part.content) for part in self.parts if part.category is category]


class _Piece(NamedTuple):
    kernel: KernelParts
    content: bytes
    references: bytes = b""


class _Listing(NamedTuple):
    lines: list[str]
    offsets: Sequence[int] = ()
    encodings: Sequence[bytes] = ()
    """Of each line that should read differently when its bytes differ; else empty."""


def diff_parts(
    kind: str, target: str, left: KernelParts, right: KernelParts, tools: Disassemblers
) -> list[PartDiff]:
    diffs = []
    for category in Category:
        ours, theirs = left.get_parts(category), right.get_parts(category)
        if ours != theirs:
            found = list(_iter_diffs(kind, target, category, left, right, tools))
            if not found:
                sizes = (
                    [f"{name}: {len(content)} bytes" for name, content in each] for each in (ours, theirs)
                )
                found = [PartDiff(category, "parts", "", get_hunks(align(*sizes)))]
            diffs += found
    return diffs


def diff_variants(
    kind: str, target: str, pairs: Sequence[Sequence[KernelParts]], tools: Disassemblers
) -> list[list[PartDiff]]:
    """`diff_parts` of each pair, with one run of nvdisasm for all."""
    if kind == Kind.CUBIN:
        codes = ([dict(each.get_parts(Category.CODE)).get(_MACHINE_CODE, b"") for each in it] for it in pairs)
        tools.read_sass_ahead(target, [code for it in codes if all(it) and it[0] != it[1] for code in it])
    return [diff_parts(kind, target, left, right, tools) for left, right in pairs]


def _iter_diffs(
    kind: str, target: str, category: Category, left: KernelParts, right: KernelParts, tools: Disassemblers
) -> Iterator[PartDiff]:
    ours, theirs = _gather(left, category), _gather(right, category)
    for name in ours | theirs:
        pieces = ours.get(name, _Piece(left, b"")), theirs.get(name, _Piece(right, b""))
        if (pieces[0].content, pieces[0].references) == (pieces[1].content, pieces[1].references):
            continue
        readable: Alignment | None = None
        for notation, (one, other) in _iter_notations(kind, target, category, name, pieces, tools):
            alignment = (align_code if category is Category.CODE else align)(one.lines, other.lines)
            readable = readable or (alignment if notation != _WORDS else None)
            if alignment.distance:
                partners = alignment.partners if one.encodings and other.encodings else ()
                yield PartDiff(
                    category,
                    name,
                    notation,
                    get_hunks(alignment, one.offsets),
                    is_renamed=alignment.right is not other.lines,
                    reencoded=sum(one.encodings[our] != other.encodings[their] for our, their in partners),
                    is_secondary=name.startswith(_MERCURY),
                    change=_classify(kind, name, readable) if category is Category.CODE else None,
                )
                break


def _classify(kind: str, name: str, readable: Alignment | None) -> CodeChange | None:
    is_machine_code = name.rpartition(": ")[2] == _MACHINE_CODE
    if readable and (is_machine_code or kind == Kind.SPIRV):
        return classify(readable.left, readable.right)
    if readable and (kind, name) == (Kind.PTX, _PTX_BODY):
        return classify(split_statements(readable.left), split_statements(readable.right))
    return CodeChange(Depth.UNKNOWN) if is_machine_code else None


def _gather(kernel: KernelParts, category: Category) -> dict[str, _Piece]:
    """By name. References join their machine code, where they need no offsets."""
    contents: defaultdict[str, list[bytes]] = defaultdict(list)
    for name, content in kernel.get_parts(category):
        contents[name].append(content)
    pieces = {name: _Piece(kernel, b"".join(each)) for name, each in contents.items()}
    for name in contents:
        outer, separator, inner = name.rpartition(": ")
        code = outer + separator + _MACHINE_CODE
        if inner in _REFERENCES and code in pieces and pieces[code].content:
            references = b"\n".join([pieces[code].references, pieces.pop(name).content]).strip(b"\n")
            pieces[code] = pieces[code]._replace(references=references)
    return pieces


def _iter_notations(
    kind: str, target: str, category: Category, name: str, pieces: Sequence[_Piece], tools: Disassemblers
) -> Iterator[tuple[str, list[_Listing]]]:
    if category is Category.CODE and name.rpartition(": ")[2] == _MACHINE_CODE:
        yield from _iter_machine_notations(kind, target, pieces, tools)
        return
    parts = [Part(piece.kernel.owner, category, name, piece.content) for piece in pieces]
    listed = [lines for part in parts if (lines := _list_part(kind, part)) is not None]
    if len(listed) == len(parts):
        if kind == Kind.SPIRV and category is Category.CODE:
            yield from _iter_spirv_notation(pieces, listed, tools)
        yield "", list(map(_Listing, listed))
    if all(is_zero(piece.content) for piece in pieces):
        yield "", [_Listing([f"{len(piece.content)} zero bytes"]) for piece in pieces]
    yield _WORDS, [_list_rows(piece.content) for piece in pieces]


def _list_part(kind: str, part: Part) -> list[str] | None:
    if not part.content:
        return []
    with suppress(ContentError):
        if (lines := get_kind(kind).list_part(part)) is not None:
            return lines
    # Code that is text may hold names in any encoding.
    is_text = _TEXT.fullmatch(part.content) or (part.category is Category.CODE and b"\0" not in part.content)
    return decode_name(part.content).removesuffix("\n").expandtabs(4).split("\n") if is_text else None


def _iter_spirv_notation(
    pieces: Sequence[_Piece], listed: Sequence[list[str]], tools: Disassemblers
) -> Iterator[tuple[str, list[_Listing]]]:
    """spirv-dis leaves decorations and composite constants out of a function, so it can miss a change."""
    kernels = [piece.kernel for piece in pieces]
    if read := tools.read_spirv([each.image for each in kernels], [each.symbol for each in kernels]):
        tool, (ours, theirs) = read
        if align_code(ours, theirs).distance == align_code(listed[0], listed[1]).distance:
            yield tool, [_Listing(ours), _Listing(theirs)]


def _iter_machine_notations(
    kind: str, target: str, pieces: Sequence[_Piece], tools: Disassemblers
) -> Iterator[tuple[str, list[_Listing]]]:
    codes = [piece.content for piece in pieces]
    read = None
    if kind == Kind.CUBIN and all(codes):
        read = tools.read_sass(target, codes)
    elif kind == Kind.AMDGPU and all(codes):
        read = tools.read_amdgpu([piece.kernel.image for piece in pieces], codes)
    if read:
        tool, disassembled = read
        yield tool, list(map(_list_code, pieces, disassembled))
        yield f"{tool} and {_WORDS}", list(map(_list_code, pieces, map(_add_words, codes, disassembled)))
    words = [[Instruction(offset, "") for offset in _iter_starts(kind, target, code)] for code in codes]
    yield _WORDS, list(map(_list_code, pieces, map(_add_words, codes, words)))


def _iter_starts(kind: str, target: str, code: bytes) -> Iterator[int]:
    """Where instructions start. AMD's are one to three words long, which only a disassembler can tell."""
    if kind == Kind.AMDGPU:
        yield from range(0, len(code), _WORD_SIZE)
    elif kind == Kind.CUBIN:
        yield from range(0, len(code), 8 if _SASS_64_BIT_TARGET.fullmatch(target) else 16)
    else:
        offset = 0
        while offset < len(code):
            yield offset
            first_word = int.from_bytes(code[offset : offset + _WORD_SIZE], "little")
            offset += 8 if first_word & _INTEL_COMPACTED else 16


def _cut(code: bytes, instructions: Sequence[Instruction]) -> list[bytes]:
    bounds = [*(instruction.offset for instruction in instructions), len(code)]
    return [code[start:end] for start, end in pairwise(bounds)]


def _add_words(code: bytes, instructions: Sequence[Instruction]) -> list[Instruction]:
    return [
        instruction._replace(text=f"{_format_words(encoding)}  {instruction.text}".rstrip())
        for instruction, encoding in zip(instructions, _cut(code, instructions), strict=True)
    ]


def _format_words(content: bytes) -> str:
    """Little-endian, in the order of their addresses."""
    return " ".join(reversed(content[::-1].hex(" ", _WORD_SIZE).split()))


def _list_rows(content: bytes) -> _Listing:
    offsets = range(0, len(content), _ROW_SIZE)
    return _Listing([_format_words(content[offset : offset + _ROW_SIZE]) for offset in offsets], offsets)


def _list_code(piece: _Piece, instructions: Sequence[Instruction]) -> _Listing:
    """With labels for addresses, so that a line reads the same wherever it stands."""
    starts = [instruction.offset for instruction in instructions]
    references = list(_iter_references(piece))
    destinations = {each.destination for each in (*instructions, *references)}
    labelled = (start for start in starts if start in destinations)
    labels = {start: f".L{number}" for number, start in enumerate(labelled)}

    def spell(each: Instruction) -> str:
        if each.destination is None:
            return each.text
        return f"{each.text} {labels.get(each.destination) or hex(each.destination)}"

    comments: defaultdict[int, str] = defaultdict(str)
    for reference in references:
        comments[max(bisect_right(starts, reference.offset) - 1, 0)] += f"  // {spell(reference)}"
    lines, offsets, encodings = [], [], []
    for index, (each, encoding) in enumerate(
        zip(instructions, _cut(piece.content, instructions), strict=True)
    ):
        if each.offset in labels:
            lines.append(f"{labels[each.offset]}:")
            offsets.append(each.offset)
            encodings.append(b"")
        lines.append(f"  {spell(each)}{comments.get(index, '')}")
        offsets.append(each.offset)
        encodings.append(encoding if each.destination is None else b"")
    return _Listing(lines, offsets, encodings)


def _iter_references(piece: _Piece) -> Iterator[Instruction]:
    own_name = f" {piece.kernel.owner.name}"
    for offset, text in _REFERENCE.findall(decode_name(piece.references)):
        before, _, addend = text.rpartition("+")
        if before.endswith(own_name) and addend.isdecimal():
            yield Instruction(int(offset or "0", 16), before.removesuffix(own_name), int(addend))
        else:
            yield Instruction(int(offset or "0", 16), text)
