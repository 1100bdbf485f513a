"""Finds everything in a code object that holds an address, and where each one leads.

Code takes the address of data or of a function in one of these ways, with no-ops and waits between:

    s_getpc_b64 s[r:r+1]                     s_getpc_b64 s[r:r+1]
    s_sext_i32_i16 (gfx12 only)              s_add_nc_u64 s[r:r+1], s[r:r+1], <64-bit literal>   (gfx1250)
    s_add_u32  s[r], s[r], <low literal>
    s_addc_u32 s[r+1], s[r+1], <high literal>
"""

import re
import struct
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.layout import Layout
from equiv.errors import ContentError
from equiv.images.amdgpu.structure import KERNEL_DESCRIPTOR, CodeObject, Place, Symbol

ENTRY = b"entry"
"""How a descriptor refers to its kernel."""

_WORD = struct.Struct("<I")
_LITERAL_64 = struct.Struct("<q")
# The opcode is 0x1C on gfx8 and 9, 0x1F on gfx7 and 10, and 0x47 on gfx11 and 12.
_GETPC_ENDING = re.compile(rb"\xbe(?<=\x00[\x1c\x1f\x47][\x80-\xff]\xbe)")
_S_SEXT_I32_I16 = 0xBE800F00
_S_ADD_U32_LITERAL = 0x8000FF00
_S_ADDC_U32_LITERAL = 0x8200FF00
_S_ADD_NC_U64_LITERAL = 0xA980FE00
_S_NOP, _S_DELAY_ALU, _S_WAIT_ALU = 0xBF80, 0xBF87, 0xBF88
"""The high halves of their words."""
_MOST_FILLERS = 8

_R_AMDGPU_RELATIVE64 = 13
_PC_RELATIVE_CIE = re.compile(rb"[\x01\x03]zR\0(?:[\x80-\xff]*[\0-\x7f]){3}\x01\x1b", re.DOTALL)
"""Version, augmentation, three LEB128 numbers, and one byte of augmentation data: pcrel, sdata4."""


class FrameRecord(NamedTuple):
    length: int
    cie_pointer: int


class FrameDescription(NamedTuple):
    length: int
    cie_pointer: int
    pc_begin: int


_FRAME_RECORD = Layout(FrameRecord, "I I", "an .eh_frame record")
_FRAME_DESCRIPTION = Layout(FrameDescription, "I I i", "an .eh_frame description")


class Reference(NamedTuple):
    source: Place
    how: bytes
    """A code: it is hashed."""
    target: Place
    symbol: Symbol | None = None
    """For a relocation against a symbol; `target` then includes the addend."""
    literal: bytes = b""
    """The text that it leads to, where `--path-map` has cut that out. `target` then says nothing."""


class References(NamedTuple):
    all: list[Reference]
    """In the order of their sources."""
    contents: list[bytes]
    """Each section's content, with zeros where it held one of them."""
    complete: bool
    """False if some address may have been missed. The addresses themselves must then be equal."""

    def locate(self, symbol: Symbol) -> slice:
        """Those in `all` that the symbol holds."""
        return slice(
            *(
                bisect_left(self.all, place, key=lambda each: each.source)
                for place in (symbol.place, symbol.end)
            )
        )


def find_references(image: CodeObject) -> References:
    finder = _ReferenceFinder(image)
    for index, section in image.kept.items():
        if section.sh_type == elf.SHT_RELA:
            finder.add_relocations(index, section)
        elif not image.is_linked:
            continue
        elif section.sh_flags & elf.SHF_EXECINSTR:
            finder.add_code(index)
        elif image.labels[index] == b".eh_frame":
            finder.add_frames(index)
        elif section.sh_type == elf.SHT_REL or image.labels[index] == b".eh_frame_hdr":
            finder.complete = False
    if image.is_linked:
        for place in {symbol.place for symbol in image.definitions if symbol.is_descriptor}:
            finder.add_descriptor(place)
    contents = [bytes(finder.cleared.get(index, content)) for index, content in enumerate(image.contents)]
    return References(sorted(finder.found, key=lambda found: found.source), contents, finder.complete)


class _ReferenceFinder:
    def __init__(self, image: CodeObject) -> None:
        self.image = image
        self.found: list[Reference] = []
        self.cleared: dict[int, bytearray] = {}
        self.complete = True

    def add_relocations(self, index: int, section: elf.Section) -> None:
        image = self.image
        symbols = image.symbol_tables.get(section.sh_link, [])
        for r_offset, r_type, r_sym, r_addend in elf.RELA.iter_rows(image.contents[index]):
            source = image.locate(r_offset) if image.is_linked else Place(section.sh_info, r_offset)
            how = b"relocation %d in %s" % (r_type, image.labels[index])
            if r_type == _R_AMDGPU_RELATIVE64 and not r_sym:
                self.found.append(Reference(source, how, image.locate(r_addend)))
            elif r_sym < len(symbols):
                symbol = symbols[r_sym]
                target = Place(symbol.place.section, symbol.place.offset + r_addend)
                self.found.append(Reference(source, how, target, symbol))
            else:
                raise ContentError(f"expected a symbol with the index {r_sym} for a relocation")

    def add_descriptor(self, place: Place) -> None:
        descriptor = KERNEL_DESCRIPTOR.unpack(self.image.contents[place.section], place.offset)
        field = KERNEL_DESCRIPTOR.locate("kernel_code_entry_byte_offset", place.offset)
        self._add(place, ENTRY, descriptor.kernel_code_entry_byte_offset, [field])

    def add_code(self, index: int) -> None:
        code = self.image.contents[index]
        for ending in _GETPC_ENDING.finditer(code):
            if ending.end() % _WORD.size == 0:
                if literals := _find_literals(code, ending.end()):
                    (distance,) = _LITERAL_64.unpack(b"".join(code[at.start : at.stop] for at in literals))
                    self._add(Place(index, ending.end()), b"pc-relative", distance, literals)
                else:
                    self.complete = False

    def add_frames(self, index: int) -> None:
        frames = self.image.contents[index]
        offset = 0
        while offset + _FRAME_RECORD.size <= len(frames):
            record = _FRAME_RECORD.unpack(frames, offset)
            if record.cie_pointer:
                field = _FRAME_DESCRIPTION.locate("pc_begin", offset)
                distance = _FRAME_DESCRIPTION.unpack(frames, offset).pc_begin
                self._add(Place(index, field.start), b"frame", distance, [field])
            elif record.length and not _PC_RELATIVE_CIE.match(frames, offset + _FRAME_RECORD.size):
                self.complete = False
                return
            offset = _FRAME_RECORD.locate("length", offset).stop + record.length

    def _add(self, origin: Place, how: bytes, distance: int, fields: list[range]) -> None:
        image = self.image
        address = image.sections[origin.section].sh_addr + origin.offset + distance
        self.found.append(Reference(origin, how, image.locate(address)))
        if origin.section not in self.cleared:
            self.cleared[origin.section] = bytearray(image.contents[origin.section])
        for field in fields:
            self.cleared[origin.section][field.start : field.stop] = bytes(len(field))


def _find_literals(code: bytes, after_getpc: int) -> list[range] | None:
    """The low and the high half of what is added to the program counter, if the sequence is a known one."""
    (getpc,) = _WORD.unpack_from(code, after_getpc - _WORD.size)
    low = getpc >> 16 & 0x7F
    high = low + 1
    instructions = _iter_instructions(code, after_getpc)
    word, operand = next(instructions, (0, 0))
    if word == _S_SEXT_I32_I16 | high << 16 | high:
        word, operand = next(instructions, (0, 0))
    if word == _S_ADD_NC_U64_LITERAL | low << 16 | low:
        starts = [operand, operand + _WORD.size]
    elif word == _S_ADD_U32_LITERAL | low << 16 | low:
        word, high_operand = next(_iter_instructions(code, operand + _WORD.size), (0, 0))
        if word != _S_ADDC_U32_LITERAL | high << 16 | high:
            return None
        starts = [operand, high_operand]
    else:
        return None
    return (
        [range(start, start + _WORD.size) for start in starts]
        if starts[-1] + _WORD.size <= len(code)
        else None
    )


def _iter_instructions(code: bytes, offset: int) -> Iterator[tuple[int, int]]:
    """The next few words that do something, each with the offset that follows it."""
    end = min(offset + _MOST_FILLERS * _WORD.size, len(code) - _WORD.size + 1)
    for position in range(offset, end, _WORD.size):
        (word,) = _WORD.unpack_from(code, position)
        if word >> 16 not in (_S_NOP, _S_DELAY_ALU, _S_WAIT_ALU):
            yield word, position + _WORD.size
