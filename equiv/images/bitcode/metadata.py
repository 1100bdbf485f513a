"""The metadata of a bitcode module, without its debug information.

Metadata ids count the strings, then the records of the module's block, then those of one function's block.
Debug nodes share that numbering, and clang emits them in an order that varies from run to run. So the other
nodes are numbered anew, in the order in which named metadata, attachments and calls reach them.

    strings    count, offset of the text; a blob of vbr6 lengths, zeros to a word, then the text
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from types import ModuleType
from typing import NamedTuple

from equiv.binary import ir
from equiv.binary.bitstream import WORD_BITS, Block, Record, get_text, locate_blob, pack_vbr, unpack_vbrs
from equiv.binary.span import round_up
from equiv.errors import ContentError, Unsupported
from equiv.images import clang_names, sycl_names
from equiv.images.bitcode.attributes import iter_operand_bytes
from equiv.images.form_writer import FormWriter
from equiv.images.hashed_text import spell
from equiv.images.rules import COMPILER_STAMP, DEBUG_INFO, FILE_LAYOUT

METADATA_VALUE, NODE, DISTINCT_NODE = 2, 3, 5
_NAME, _NAMED_NODE, _STRINGS, GLOBAL_DECL_ATTACHMENT, _INDEX_OFFSET, _INDEX = 4, 10, 35, 36, 38, 39
_DEBUG_CODES = frozenset((7, *range(12, 35), 37, 40, 41, *range(44, 50)))
_STAMPS = (b"llvm.ident", b"llvm.commandline")
_LENGTH_WIDTH = 6
_ID_BITS = 5
"""At least as wide as the abbreviation id before a record in a metadata or function block."""

DEBUG = -1
"""The number of every debug node."""


class String(NamedTuple):
    text: bytes
    offset: int


Node = String | Record


class Metadata:
    def __init__(self, data: bytes, module: ir.Module, writer: FormWriter) -> None:
        self._data = data
        self._constants = module.constants
        self._writer = writer
        self._symbols = {value.name for value in module.globals}
        self._numbers: dict[int, int] = {}
        self._count = 0
        self._pending: list[int] = []
        self._stamp_ids: set[int] = set()
        self.nodes: list[Node] = []
        self.named: list[tuple[bytes, Record]] = []
        self.attachments: list[Record] = []
        """Those of global variables and of declared functions: a value id, then kinds and nodes."""
        self.lines: list[str] = []
        """Every node that was reached, by its new number."""
        self.load(module.block)
        self.module_size = len(self.nodes)

    def get_node(self, node_id: int) -> Node:
        if not 0 <= node_id < len(self.nodes):
            raise ContentError(f"expected bitcode metadata with the id {node_id}")
        return self.nodes[node_id]

    def get_value_id(self, node_id: int) -> int:
        """Of the value that a node stands for. -1 for another node, and for a null, whose id is -1."""
        node = self.get_node(node_id) if node_id >= 0 else None
        if isinstance(node, Record) and node.code == METADATA_VALUE and node.operands:
            return node.operands[-1]
        return -1

    def get_constant(self, node_id: int) -> Record | None:
        constant = self._constants.get(self.get_value_id(node_id))
        return constant.record if constant else None

    def is_debug(self, node_id: int) -> bool:
        node = self.get_node(node_id)
        return isinstance(node, Record) and node.code in _DEBUG_CODES

    def renumber(self, record: Record, indices: Iterable[int]) -> str:
        """The operands of a record as text, with the metadata ids at these indices numbered anew."""
        operands = list(record.operands)
        for index in indices:
            operands[index] = self.reach(operands[index], record, index)
        return spell(operands)

    def reach(self, node_id: int, record: Record, index: int) -> int:
        """The new number of a node that an operand of a record refers to."""
        number = self._number(node_id, record, index)
        while self._pending:
            node_id = self._pending.pop()
            node = self.nodes[node_id]
            if isinstance(node, String):
                content = spell(self.rename(node.text))
                self._writer.declare_each(self._get_names(node.text).iter_id_ranges(node.text, node.offset))
            elif node.code == METADATA_VALUE:
                content = f"value {spell(list(node.operands))}"
            else:
                numbers = [
                    self._number(operand - 1, node, position) if operand else None
                    for position, operand in enumerate(node.operands)
                ]
                content = f"{node.code} {spell(numbers)}"
            self.lines.append(f"!{self._numbers[node_id]} {content}")
        return number

    def rename(self, text: bytes) -> bytes:
        renamed: bytes = self._get_names(text).rename(text, self._writer.numbering)
        return renamed

    def _get_names(self, text: bytes) -> ModuleType:
        """Strings such as printf formats are data, so only one that is a symbol's whole name is renamed."""
        return clang_names if text in self._symbols else sycl_names

    def _number(self, node_id: int, record: Record, index: int) -> int:
        if self.is_debug(node_id):
            self._writer.declare(DEBUG_INFO, iter_operand_bytes(self._data, record, index, index + 1))
            return DEBUG
        if node_id not in self._numbers:
            self._numbers[node_id] = self._count
            self._count += 1
            self._pending.append(node_id)
        return self._numbers[node_id]

    def load(self, parent: Block) -> None:
        name = b""
        stamps = []
        for block in parent.iter_blocks(ir.METADATA_BLOCK):
            _require_names_paired(block)
            for record in block.iter_records():
                if record.code == _STRINGS:
                    self.nodes += _iter_strings(record)
                elif record.code in (METADATA_VALUE, NODE, DISTINCT_NODE) or record.code in _DEBUG_CODES:
                    self.nodes.append(record)
                elif record.code in (_INDEX_OFFSET, _INDEX):
                    self._writer.remove(FILE_LAYOUT, spell(record.operands).encode())
                    self._writer.declare(FILE_LAYOUT, [locate_record(record)])
                elif record.code not in (_NAME, _NAMED_NODE, GLOBAL_DECL_ATTACHMENT):
                    raise Unsupported(f"expected a known bitcode metadata record, found code {record.code}")
                elif parent.block_id == ir.FUNCTION_BLOCK:
                    raise ContentError("expected named metadata outside functions only")
                elif record.code == _NAME:
                    name = get_text(record.operands)
                elif record.code == GLOBAL_DECL_ATTACHMENT:
                    self.attachments.append(record)
                elif name in _STAMPS:
                    stamps.append(record)
                else:
                    self.named.append((name, record))
        for record in stamps:
            self._writer.declare(COMPILER_STAMP, [locate_record(record)])
        for node_id in {node_id for record in stamps for node_id in record.operands}:
            node = self.get_node(node_id)
            self._stamp_ids.add(node_id)
            if isinstance(node, Record):
                self._stamp_ids.update(operand - 1 for operand in node.operands)

    def drop(self, first_id: int) -> None:
        """What nothing has reached by now serves only the debug information or the stamp."""
        for node_id, node in enumerate(self.nodes[first_id:], first_id):
            if self._numbers.pop(node_id, None) is not None:
                continue
            rule = COMPILER_STAMP if node_id in self._stamp_ids else DEBUG_INFO
            if isinstance(node, String):
                self._writer.remove(rule, node.text)
                self._writer.declare(rule, [range(node.offset, node.offset + len(node.text))])
            else:
                if rule is DEBUG_INFO:
                    self._writer.remove(rule, spell((node.code, node.operands)).encode())
                self._writer.declare(rule, [locate_record(node)])
            # A function's own nodes lie in its block, and count towards its size.
            if rule is DEBUG_INFO and node_id < self.module_size:
                size = len(node.text) if isinstance(node, String) else (node.end - node.start) // 8
                self._writer.debug_size += size
        del self.nodes[first_id:]


def _require_names_paired(block: Block) -> None:
    """A name with no node would go uncompared, and a node with no name could pass for a stamp."""
    codes = [None, *(record.code for record in block.iter_records()), None]
    if any((code == _NAME) != (following == _NAMED_NODE) for code, following in pairwise(codes)):
        raise ContentError("expected each name in the bitcode's metadata to be followed by its node")


def locate_record(record: Record) -> range:
    return range((record.start - _ID_BITS) // 8, round_up(record.end, 8) // 8)


def _iter_strings(record: Record) -> Iterator[String]:
    if len(record.operands) != 2:
        raise ContentError("expected a count and an offset before the bitcode's metadata strings")
    count, text_offset = record.operands
    packed = record.blob[:text_offset]
    lengths = unpack_vbrs(packed, _LENGTH_WIDTH, count)
    bits = sum(pack_vbr(length, _LENGTH_WIDTH)[1] for length in lengths)
    if (
        round_up(bits, WORD_BITS) != text_offset * 8
        or int.from_bytes(packed, "little") >> bits
        or text_offset + sum(lengths) != len(record.blob)
    ):
        raise ContentError("expected metadata strings that fill their bitcode record")
    base = locate_blob(record)
    for start, end in pairwise(accumulate(lengths, initial=text_offset)):
        yield String(record.blob[start:end], base + start)
