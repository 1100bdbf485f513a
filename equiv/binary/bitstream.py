"""The LLVM bitstream: nested blocks of records, packed without regard to byte boundaries.

    file      `BC C0 DE`, then blocks: identification, module, symbol table, string table
    block     id 1, vbr8 block id, vbr4 id width, zeros to a word, u32 length in words; items; id 0, zeros
    item      a block, an abbreviation (id 2), a plain record (id 3: vbr6 code, count and operands),
              or a record laid out by the abbreviation that its id selects

From LLVM's "Bitcode File Format". Checked on LLVM 19 to 22 and icpx 2025.3. Block lengths, padding and
the spelling of numbers are verified, so the items that come out account for every bit. Positions count
bits from the start of the file.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from equiv.binary.allowance import COST_OF_A_RECORD
from equiv.binary.layout import Layout
from equiv.binary.span import Span, decode_name, is_zero, round_up
from equiv.errors import ContentError

MAGIC = b"BC\xc0\xde"
WORD_BITS = 32

BLOCKINFO_BLOCK, MODULE_BLOCK, IDENTIFICATION_BLOCK, STRTAB_BLOCK, SYMTAB_BLOCK = 0, 8, 13, 23, 25
MODULE_CODE_TRIPLE = 2

_END_BLOCK, _ENTER_SUBBLOCK, _DEFINE_ABBREV, _UNABBREV_RECORD, _FIRST_APPLICATION_ABBREV = range(5)
_LITERAL, _FIXED, _VBR, _ARRAY, _CHAR6_FIELD, _BLOB = range(6)
_BLOCKINFO_CODE_SETBID = 1
_TOP_ID_WIDTH = 2
_BLOCK_ID_WIDTH = 8
_TOP_BLOCKS = (IDENTIFICATION_BLOCK, MODULE_BLOCK, STRTAB_BLOCK, SYMTAB_BLOCK)
_CHAR6 = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._".ljust(256)
_WINDOW_BYTES = 40
_WIDEST_VALUE = 64
# LLVM stays far below these. Without them a few bits could stand for any amount of work.
_MOST_DEPTH = 16
_MOST_ABBREVIATIONS = 256
_MOST_FIELDS = 64
_COST_OF_A_BIT = 50


class Abbreviation(NamedTuple):
    fields: tuple[tuple[int, int], ...]
    """Each an encoding, and a width or the literal value."""


class Record(NamedTuple):
    code: int
    operands: Sequence[int]
    """`bytes` for one array of characters, `()` for no array, else a list. The form hashes which it is."""
    blob: bytes
    abbreviation_id: int
    abbreviation: Abbreviation | None
    start: int
    """Just after the abbreviation id."""
    end: int


class Block(NamedTuple):
    block_id: int
    id_width: int
    items: "list[Item]"
    """Empty for a block that was skipped."""
    start: int
    """Just after the length word."""
    end: int

    def iter_records(self) -> Iterator[Record]:
        return (item for item in self.items if isinstance(item, Record))

    def iter_blocks(self, block_id: int) -> "Iterator[Block]":
        return (item for item in self.items if isinstance(item, Block) and item.block_id == block_id)

    def iter_records_in(self, block_id: int) -> Iterator[Record]:
        return (record for block in self.iter_blocks(block_id) for record in block.iter_records())

    def map_items(
        self, map_record: Callable[[Record], Record], map_block: "Callable[[Block], Block]"
    ) -> "Block":
        items = [map_record(item) if isinstance(item, Record) else item for item in self.items]
        return self._replace(items=[map_block(item) if isinstance(item, Block) else item for item in items])

    def replace_records(self, records: list[Record]) -> "Block":
        return self._replace(items=[*(item for item in self.items if not isinstance(item, Record)), *records])


Item = Record | Block | Abbreviation


class TopHeader(NamedTuple):
    ids: int
    blocklen: int


TOP_HEADER = Layout(TopHeader, "I I", "a bitcode block header")


def measure_module(span: Span) -> int:
    """The stored length of the one bitcode file that the span starts with."""
    if span.peek(0, len(MAGIC)) != MAGIC:
        raise ContentError("expected the bitcode magic", span.start)
    offset = len(MAGIC)
    found: set[int] = set()
    while offset + TOP_HEADER.size <= span.size:
        header = TOP_HEADER.read(span, offset)
        block_id, abbreviation_id = divmod(header.ids % (1 << _TOP_ID_WIDTH + _BLOCK_ID_WIDTH), 4)
        if abbreviation_id != _ENTER_SUBBLOCK or block_id not in _TOP_BLOCKS or header.ids >> 16:
            break
        span.allowance.spend(COST_OF_A_RECORD // 4)
        offset += TOP_HEADER.size
        offset += span.slice(offset, header.blocklen * WORD_BITS // 8, "a bitcode block").size
        found.add(block_id)
    if MODULE_BLOCK not in found:
        raise ContentError("expected a bitcode module", span.start + offset)
    return offset


def get_triple(span: Span) -> str:
    """Empty for a module that states none."""
    stream = _Stream(span.read(0, measure_module(span)), (MODULE_BLOCK,))
    try:
        for block in stream.iter_top_blocks():
            if block.block_id != MODULE_BLOCK:
                stream.fill(block, 0)
                continue
            for item in stream.iter_items(block, 0):
                if isinstance(item, Record) and item.code == MODULE_CODE_TRIPLE:
                    return decode_name(get_text(item.operands))
        return ""
    finally:
        # This is asked at every magic in a file, and their modules can lie over each other.
        decoded = min(stream.position, stream.size) - stream.skipped
        span.allowance.spend(len(stream.data) + decoded * _COST_OF_A_BIT)


def read_blocks(data: bytes, wanted: Container[int] | None = None) -> list[Block]:
    """The top-level blocks of one file. With `wanted`, blocks of other ids are skipped unread."""
    stream = _Stream(data, wanted)
    return [stream.fill(block, 0) for block in stream.iter_top_blocks()]


def get_text(operands: Sequence[int]) -> bytes:
    try:
        return bytes(operands)
    except ValueError as error:
        raise ContentError("expected a bitcode record of characters") from error


def locate_operands(data: bytes, record: Record, first: int, stop: int) -> range:
    """The bytes that hold some bit of the operands from `first` up to `stop`."""
    stream = _Stream(data, None)
    stream.position = record.start
    plain = ((_VBR, 6), (_ARRAY, 0), (_VBR, 6))
    fields = record.abbreviation.fields if record.abbreviation else plain
    bounds = []
    for index, (encoding, width) in enumerate(fields):
        count = 1
        if encoding == _ARRAY:
            count = stream.read_vbr(6)
            encoding, width = fields[-1]
        elif encoding == _BLOB or (index and fields[index - 1][0] == _ARRAY):
            break
        for _ in range(count):
            start = stream.position
            stream.read_scalar(encoding, width)
            bounds.append((start, stream.position))
    _code, *operands = bounds
    return range(operands[first][0] // 8, round_up(operands[stop - 1][1], 8) // 8)


def locate_blob(record: Record) -> int:
    """The offset in bytes."""
    return record.end // 8 - round_up(len(record.blob), WORD_BITS // 8)


def pack_vbr(value: int, width: int) -> tuple[int, int]:
    """The bits of a value, and how many they are."""
    more = 1 << width - 1
    bits = size = 0
    while value >= more:
        value, low = divmod(value, more)
        bits |= (low | more) << size
        size += width
    return bits | value << size, size + width


def unpack_vbrs(data: bytes, width: int, count: int) -> list[int]:
    return _Stream(data, None).read_vbrs(width, count)


class _Stream:
    def __init__(self, data: bytes, wanted: Container[int] | None) -> None:
        self.data = data
        self.size = len(data) * 8
        self.position = 0
        self.skipped = 0
        self.wanted = wanted
        self.shared: dict[int, list[Abbreviation]] = {}

    def fail(self, expected: str) -> ContentError:
        return ContentError(f"expected {expected} at bit {self.position} of the bitcode")

    def iter_top_blocks(self) -> Iterator[Block]:
        if not self.data.startswith(MAGIC):
            raise self.fail("the bitcode magic")
        self.position = len(MAGIC) * 8
        while self.position < self.size:
            if self.read_fixed(_TOP_ID_WIDTH) != _ENTER_SUBBLOCK:
                if is_zero(self.data[self.position // 8 :]):
                    return
                raise self.fail("a block")
            block = self.enter_block(self.size)
            yield block
            self.position = block.end

    def enter_block(self, outer_end: int) -> Block:
        block_id, id_width = self.read_vbr(_BLOCK_ID_WIDTH), self.read_vbr(4)
        self.align()
        end = self.read_fixed(WORD_BITS) * WORD_BITS + self.position
        if end > outer_end or not _TOP_ID_WIDTH <= id_width <= WORD_BITS:
            raise self.fail("a block that fits its surroundings")
        return Block(block_id, id_width, [], self.position, end)

    def fill(self, block: Block, depth: int) -> Block:
        if self.wanted is None or block.block_id in self.wanted or block.block_id == BLOCKINFO_BLOCK:
            block.items.extend(self.iter_items(block, depth))
        self.skipped += block.end - self.position
        self.position = block.end
        return block

    def iter_items(self, block: Block, depth: int) -> Iterator[Item]:
        if depth > _MOST_DEPTH:
            raise self.fail("less deeply nested blocks")
        abbreviations = defining = list(self.shared.get(block.block_id, ()))
        while item_id := self.read_fixed(block.id_width):
            if self.position >= block.end:
                raise self.fail("the end of a block")
            if item_id == _ENTER_SUBBLOCK:
                yield self.fill(self.enter_block(block.end), depth + 1)
            elif item_id == _DEFINE_ABBREV:
                if len(defining) == _MOST_ABBREVIATIONS:
                    raise self.fail("fewer abbreviations")
                defining.append(self.read_abbreviation())
                yield defining[-1]
            else:
                record = self.read_record(item_id, abbreviations)
                if block.block_id == BLOCKINFO_BLOCK and record.code == _BLOCKINFO_CODE_SETBID:
                    if not record.operands:
                        raise self.fail("a block id")
                    defining = self.shared.setdefault(record.operands[0], [])
                yield record
        self.align()
        if self.position != block.end:
            raise self.fail("a block as long as its header says")

    def read_abbreviation(self) -> Abbreviation:
        count = self.read_vbr(5)
        if not 0 < count <= _MOST_FIELDS:
            raise self.fail(f"an abbreviation of 1 to {_MOST_FIELDS} fields")
        fields: list[tuple[int, int]] = []
        for index in range(count):
            if self.read_fixed(1):
                encoding, value = _LITERAL, self.read_vbr(8)
                sound = True
            else:
                encoding = self.read_fixed(3)
                value = self.read_vbr(5) if encoding in (_FIXED, _VBR) else 0
                sound = {
                    _FIXED: value <= WORD_BITS,
                    _VBR: 1 < value <= WORD_BITS,
                    _ARRAY: 0 < index == count - 2,
                    _CHAR6_FIELD: True,
                    _BLOB: 0 < index == count - 1,
                }.get(encoding, False)
            if fields and fields[-1][0] == _ARRAY:
                sound &= encoding == _CHAR6_FIELD or (encoding in (_FIXED, _VBR) and value > 0)
            if not sound:
                raise self.fail("a sound abbreviation")
            fields.append((encoding, value))
        return Abbreviation(tuple(fields))

    def read_record(self, item_id: int, abbreviations: list[Abbreviation]) -> Record:
        start = self.position
        if item_id == _UNABBREV_RECORD:
            code, count = self.read_vbrs(6, 2)
            return Record(code, self.read_vbrs(6, count), b"", item_id, None, start, self.position)
        if item_id - _FIRST_APPLICATION_ABBREV >= len(abbreviations):
            raise self.fail("the id of a defined abbreviation")
        abbreviation = abbreviations[item_id - _FIRST_APPLICATION_ABBREV]
        values: list[int] = []
        array: Sequence[int] = ()
        blob = b""
        for encoding, width in abbreviation.fields:
            if encoding == _ARRAY:
                array = self.read_array(*abbreviation.fields[-1])
                break
            if encoding == _BLOB:
                blob = self.read_blob()
            else:
                values.append(self.read_scalar(encoding, width))
        operands = [*values[1:], *array] if len(values) > 1 else array
        return Record(values[0], operands, blob, item_id, abbreviation, start, self.position)

    def read_scalar(self, encoding: int, width: int) -> int:
        if encoding == _LITERAL:
            return width
        if encoding == _FIXED:
            return self.read_fixed(width)
        return self.read_vbr(width) if encoding == _VBR else _CHAR6[self.read_fixed(6)]

    def read_array(self, encoding: int, width: int) -> Sequence[int]:
        count = self.read_vbr(6)
        if encoding == _VBR:
            return self.read_vbrs(width, count)
        if encoding == _CHAR6_FIELD:
            return bytes(self.read_fixed_array(6, count)).translate(_CHAR6)
        return self.read_fixed_array(width, count)

    def read_fixed_array(self, width: int, count: int) -> Sequence[int]:
        self.require(width * count)
        bits = self.read_fixed(width * count)
        packed = bits.to_bytes(round_up(count, 8) * width // 8, "little")
        if width == 8:
            return packed[:count]
        # Eight elements fill a whole number of bytes, whatever their width.
        groups = (int.from_bytes(packed[at : at + width], "little") for at in range(0, len(packed), width))
        shifts, mask = range(0, 8 * width, width), (1 << width) - 1
        elements = (group >> shift & mask for group in groups for shift in shifts)
        return bytes(elements)[:count] if width < 8 else list(elements)[:count]

    def read_blob(self) -> bytes:
        size = self.read_vbr(6)
        self.align()
        self.require(size * 8)
        start = self.position // 8
        self.position += size * 8
        self.align()
        return self.data[start : start + size]

    def read_fixed(self, width: int) -> int:
        start = self.position
        self.position = end = start + width
        if end > self.size:
            raise self.fail("more data")
        return int.from_bytes(self.data[start >> 3 : end + 7 >> 3], "little") >> (start & 7) & ~(-1 << width)

    def read_vbr(self, width: int) -> int:
        return self.read_vbrs(width, 1)[0]

    def read_vbrs(self, width: int, count: int) -> list[int]:
        """Most of the time goes here, so it works on a window of bits held in local variables."""
        data, position = self.data, self.position
        if position + width * count > self.size:
            raise self.fail(f"{count} operands")
        more = 1 << width - 1
        low = more - 1
        values = []
        bits = window_end = value = shift = 0
        while count:
            if position + width > window_end:
                first = position >> 3
                bits = int.from_bytes(data[first : first + _WINDOW_BYTES], "little") >> (position & 7)
                window_end = (first + _WINDOW_BYTES) * 8
            position += width
            if bits & more:
                value |= (bits & low) << shift
                shift += width - 1
                if shift > _WIDEST_VALUE:
                    raise self.fail(f"a value of at most {_WIDEST_VALUE} bits")
            elif shift and not bits & low:
                raise self.fail("a value in its shortest form")
            else:
                values.append(value | (bits & low) << shift)
                value = shift = 0
                count -= 1
            bits >>= width
        self.position = position
        self.require(0)
        return values

    def align(self) -> None:
        if self.read_fixed(-self.position % WORD_BITS):
            raise self.fail("zeros up to a word boundary")

    def require(self, bits: int) -> None:
        if self.position + bits > self.size:
            raise self.fail("more data")
