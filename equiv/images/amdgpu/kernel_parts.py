"""Adds code and data as parts of the symbols that define them, with names for what they refer to.

Everything here is in the layout part too, with its offsets, so this only tells where a change lies.
"""

import re
from bisect import bisect_right
from functools import cached_property
from hashlib import sha256
from typing import Any

from equiv.binary import elf
from equiv.binary.layout import Layout
from equiv.binary.span import decode_name
from equiv.errors import ContentError
from equiv.images import clang_names
from equiv.images.amdgpu import code_object_v2, notes
from equiv.images.amdgpu.modes import add_modes
from equiv.images.amdgpu.path_map import TEXT
from equiv.images.amdgpu.references import Reference, References
from equiv.images.amdgpu.structure import (
    DESCRIPTOR_SUFFIX,
    KERNEL_DESCRIPTOR,
    PADDING_WORDS,
    STT_AMDGPU_HSA_KERNEL,
    CodeObject,
    Place,
    Symbol,
)
from equiv.images.form_writer import NAME_BEFORE_ADDEND, FormWriter
from equiv.model import MODULE, Category, Part, Role

_LITERALS_PART = "literals"
_LONGEST_STRING = 4096
_DIGEST_DIGITS = 16
_UNPRINTABLE = re.compile(rb"[^\x20-\x7e]")
_MOST_ALIASING = 16
_LAYOUTS: dict[str, Layout[Any]] = {
    "descriptor": KERNEL_DESCRIPTOR,
    code_object_v2.HEADER_PART: code_object_v2.KERNEL_CODE,
}


def add_parts(image: CodeObject, references: References, writer: FormWriter) -> None:
    if (
        sum(len(image.get_range(symbol)) for symbol in image.definitions)
        > _MOST_ALIASING * image.elf.span.size
    ):
        raise ContentError("expected symbols that fit the image, found them overlapping")
    namer = _ReferenceNamer(
        image, references, by_content=writer.version.literals_are_their_users_data and image.is_linked
    )
    kernels = {
        symbol.name.removesuffix(DESCRIPTOR_SUFFIX) for symbol in image.definitions if symbol.is_descriptor
    }
    counted: set[Place] = set()
    # By name, so that a variable which only moved has its parts in the same order.
    for symbol in sorted(image.definitions, key=lambda symbol: (symbol.name, symbol.place)):
        if symbol.name.startswith(clang_names.MARKER_PREFIX):
            continue
        stored = image.get_range(symbol)
        content = references.contents[symbol.place.section][stored.start : stored.stop]
        header_size = 0
        if symbol.is_descriptor:
            name, raw_name = (name.removesuffix(DESCRIPTOR_SUFFIX) for name in (symbol.name, symbol.raw_name))
            owner = writer.get_owner(Role.KERNEL, name, raw_name)
            writer.add(owner, Category.METADATA, "descriptor", content)
            if len(content) == KERNEL_DESCRIPTOR.size:
                add_modes(owner, KERNEL_DESCRIPTOR.unpack(content), writer)
            category = Category.METADATA
        elif image.sections[symbol.place.section].sh_flags & elf.SHF_EXECINSTR:
            has_header = writer.version.reads_code_object_v2 and symbol.type == STT_AMDGPU_HSA_KERNEL
            role = Role.KERNEL if has_header or symbol.name in kernels else Role.FUNCTION
            owner, category = writer.get_owner(role, symbol.name, symbol.raw_name), Category.CODE
            if has_header and len(content) >= code_object_v2.KERNEL_CODE.size:
                writer.add(
                    owner,
                    Category.METADATA,
                    code_object_v2.HEADER_PART,
                    content[: code_object_v2.KERNEL_CODE.size],
                )
                add_modes(owner, code_object_v2.KERNEL_CODE.unpack(content), writer)
                writer.traits[owner].append(content[: code_object_v2.KERNEL_CODE.size])
                header_size = code_object_v2.KERNEL_CODE.size
            writer.add(owner, category, ".text", content[header_size:])
        else:
            owner, category = writer.get_owner(Role.VARIABLE, symbol.name, symbol.raw_name), Category.DATA
            writer.add(owner, category, "value", content or b"%d bytes" % symbol.size)
        writer.traits[owner].append(_describe_symbol(image, symbol, content))
        lines, literals = namer.list_references(symbol, header_size)
        if lines:
            writer.add_with_names(owner, category, "references", b"\n".join(lines), NAME_BEFORE_ADDEND)
        if literals:
            writer.add(owner, Category.DATA, _LITERALS_PART, b"\n".join(literals))
        if symbol.place not in counted:
            counted.add(symbol.place)
            writer.sizes[owner] += len(content)
    _add_unnamed(image, references, writer)


def list_part(part: Part) -> list[str] | None:
    if part.name == notes.NOTE_PART:
        return notes.list_note(part.content)
    layout = _LAYOUTS.get(part.name)
    if layout and len(part.content) == layout.size:
        fields = layout.unpack(part.content)._asdict().items()
        return [
            f"{name}: {value.hex() if isinstance(value, bytes) else hex(value)}" for name, value in fields
        ]
    return None


def _describe_symbol(image: CodeObject, symbol: Symbol, content: bytes) -> bytes:
    """Its traits. They include the image's version, so that code which moves to another image keeps it."""
    section, header = image.sections[symbol.place.section], image.elf.header
    binding = symbol.st_info >> elf.STB_SHIFT
    fields = binding, symbol.st_other, section.sh_flags, header.ei_abiversion, header.e_flags
    return b"%d %d %d %d %d " % fields + (content if symbol.is_descriptor else b"")


def _add_unnamed(image: CodeObject, references: References, writer: FormWriter) -> None:
    """String literals, constant tables and whatever else no symbol covers."""
    for index, section in image.kept.items():
        if not image.holds_program(index) or image.labels[index] == b".eh_frame":
            continue
        is_code = section.sh_flags & elf.SHF_EXECINSTR
        is_data = section.sh_flags & elf.SHF_ALLOC
        category = Category.CODE if is_code else Category.DATA if is_data else Category.METADATA
        for unnamed in image.list_gaps(index):
            gap = references.contents[index][unnamed.start : unnamed.stop]
            if gap.strip(b"\0") and not (is_code and _is_padding(gap)):
                writer.add(MODULE, category, decode_name(image.labels[index]), gap.strip(b"\0") + b"\0")


def _is_padding(code: bytes) -> bool:
    return sum(code.count(word) for word in PADDING_WORDS) * len(PADDING_WORDS[0]) >= len(code)


class _ReferenceNamer:
    def __init__(self, image: CodeObject, references: References, by_content: bool) -> None:
        self.image = image
        self.references = references
        self.by_content = by_content
        self.starts = [symbol.place for symbol in image.definitions]
        self.slots = {
            reference.source: reference
            for reference in references.all
            if image.labels.get(reference.source.section) == b".got"
        }
        self._contents: dict[Place, bytes] = {}

    def list_references(self, symbol: Symbol, header_size: int) -> tuple[list[bytes], list[bytes]]:
        """A line for each reference from a symbol, and one for each literal that they lead to.

        A literal is its user's data. Its place is left out, since an edit to another literal moves it.
        """
        lines, numbers = [], dict[bytes, int]()
        for reference in self.references.all[self.references.locate(symbol)]:
            slot = self.slots.get(reference.target)
            name, is_literal = self._name(slot or reference)
            if is_literal:
                name = b"literal %d" % numbers.setdefault(name, len(numbers))
            offset = reference.source.offset - symbol.place.offset - header_size
            lines.append(b"%#x %s: %s%s" % (offset, reference.how, b"the address of " if slot else b"", name))
        return lines, list(numbers)

    def _name(self, reference: Reference) -> tuple[bytes, bool]:
        """And whether that is the content of a literal."""
        section, offset = reference.target
        if reference.literal:
            return _quote(reference.literal), True
        if reference.symbol and reference.symbol.name:
            return b"%s%+d" % (reference.symbol.name, offset - reference.symbol.place.offset), False
        position = bisect_right(self.starts, reference.target)
        before = self.image.definitions[position - 1] if position else None
        if before and before.place.section == section:
            offset -= before.place.offset
            if offset < before.size:
                return b"%s%+d" % (before.name, offset), False
            # From the start of the unnamed stretch, which stays when descriptors are added before it.
            offset -= before.size
        if self.by_content and self._is_in_data(reference.target):
            if reference.target not in self._contents:
                self._contents[reference.target] = self._spell_content(reference.target)
            return self._contents[reference.target], True
        return b"unnamed data in %s%+d" % (self.image.get_label(section), offset), False

    def _is_in_data(self, place: Place) -> bool:
        section = self.image.kept.get(place.section)
        if section is None or section.sh_flags & elf.SHF_EXECINSTR:
            return False
        return 0 <= place.offset < len(self.references.contents[place.section])

    @cached_property
    def _bounds(self) -> list[Place]:
        return sorted({*self.starts, *(reference.target for reference in self.references.all)})

    def _spell_content(self, place: Place) -> bytes:
        """A string runs to its NUL, and a table to whatever else is named or reached."""
        content, start = self.references.contents[place.section], place.offset
        position = bisect_right(self._bounds, place)
        following = self._bounds[position] if position < len(self._bounds) else None
        stop = following.offset if following and following.section == place.section else len(content)
        table = content[start:stop].rstrip(b"\0")
        text = TEXT.match(content, start, start + _LONGEST_STRING)
        # A table of small numbers starts as a string of one character does.
        if text and content.startswith(b"\0", text.end()) and (len(text[0]) > 1 or len(table) == 1):
            return _quote(text[0])
        return b"constants with the digest %s" % sha256(table).hexdigest()[:_DIGEST_DIGITS].encode()


def _quote(text: bytes) -> bytes:
    return b'"%s"' % _UNPRINTABLE.sub(lambda byte: b"\\x%02x" % ord(byte[0]), text)
