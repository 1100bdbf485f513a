"""Where the records of a bitcode module hold type ids and value ids, and the module with other ids there.

A reference that kept its old id would lead somewhere else, and could hide a change. So every block,
record and instruction must be a known one, or `Unsupported` is raised.
"""

from collections.abc import Callable
from typing import NamedTuple

from equiv.binary import ir
from equiv.binary.bitstream import BLOCKINFO_BLOCK, Block, Record
from equiv.errors import Unsupported
from equiv.images.bitcode.attributes import iter_type_positions
from equiv.images.bitcode.instructions import (
    ATTRIBUTES,
    NUMBER,
    TYPE,
    VALUE,
    get_constant_kinds,
    get_signature,
    iter_instructions,
)
from equiv.images.bitcode.metadata import GLOBAL_DECL_ATTACHMENT, METADATA_VALUE

_USELIST_BLOCK, _BUNDLE_TAGS_BLOCK, _SYNC_SCOPES_BLOCK = 18, 21, 26
_BLOCKS_WITHOUT_IDS = (
    *(BLOCKINFO_BLOCK, ir.PARAMATTR_BLOCK, ir.METADATA_ATTACHMENT_BLOCK),
    *(_BUNDLE_TAGS_BLOCK, ir.METADATA_KIND_BLOCK, _SYNC_SCOPES_BLOCK),
)
_MODULE_CODES_WITHOUT_IDS = (ir.VERSION, 2, 3, ir.ASM, ir.SECTION_NAME, ir.COMDAT, 13, 16, 17)
"""Also the triple, the data layout, the offset of the symbol table, the source name and the hash."""
_VST_BBENTRY, _USELIST_DEFAULT = 2, 1
_FIELDS_FROM_ONE = ("initid", "prologuedata", "prefixdata", "personalityfn")
_TYPES_WITHOUT_IDS = (
    *(ir.TYPE_NUMENTRY, ir.TYPE_STRUCT_NAME, ir.TYPE_VOID, ir.TYPE_FLOAT, ir.TYPE_DOUBLE, ir.TYPE_INTEGER),
    *(ir.TYPE_METADATA, ir.TYPE_POINTER, 5, 6, 10, 14, 22, 23),
)
"""Also label, opaque, half, fp128, token and bfloat."""


class Renumbering(NamedTuple):
    """Gives each record new ids, and leaves it where it stands."""

    module: ir.Module
    get_type: Callable[[int], int]
    get_value: Callable[[int], int]
    get_attributes: Callable[[int], int] = int
    """For the number of a list of attributes, where 0 stands for none."""

    def map_module(self, block: Block) -> Block:
        definitions = iter(self.module.definitions)

        def map_block(inner: Block) -> Block:
            function = next(definitions, None) if inner.block_id == ir.FUNCTION_BLOCK else None
            return self._map_function(function, inner) if function else self._map_block(inner)

        return block.map_items(self._map_module_record, map_block)

    def _map_module_record(self, record: Record) -> Record:
        if record.code in _MODULE_CODES_WITHOUT_IDS:
            return record
        if record.code not in ir.FIELDS:
            raise Unsupported(f"expected a known bitcode module record, found code {record.code}")
        operands = list(record.operands)
        for index, (field, number) in enumerate(zip(ir.FIELDS[record.code], record.operands, strict=False)):
            if field == "type":
                operands[index] = self.get_type(number)
            elif field == "attributes":
                operands[index] = self.get_attributes(number)
            elif field in ("aliasee", "resolver"):
                operands[index] = self.get_value(number)
            elif field in _FIELDS_FROM_ONE and number:
                operands[index] = self.get_value(number - 1) + 1
        return record._replace(operands=operands)

    def map_type(self, record: Record) -> Record:
        if record.code in _TYPES_WITHOUT_IDS:
            return record
        if record.code in (ir.TYPE_ARRAY, ir.TYPE_VECTOR):
            return self._map(record, NUMBER + TYPE)
        if record.code in (ir.TYPE_STRUCT_ANON, ir.TYPE_STRUCT_NAMED, ir.TYPE_FUNCTION):
            return self._map(record, NUMBER + TYPE * len(record.operands))
        raise Unsupported(f"expected a known bitcode type, found code {record.code}")

    def map_constant(self, record: Record) -> Record:
        kinds = get_constant_kinds(record)
        if kinds is None:
            raise Unsupported(f"expected a known bitcode constant, found code {record.code}")
        return self._map(record, kinds)

    def _map_function(self, function: ir.Global, body: Block) -> Block:
        module = self.module
        own_values = len(get_signature(module, function.fields["type"])[1]) + len([*ir.iter_constants(body)])
        mapped = {}
        for instruction in iter_instructions(
            module, body, len(module.globals) + len(module.constants) + own_values
        ):
            if not instruction.is_known:
                raise Unsupported(f"expected a known bitcode instruction, found {instruction.name}")
            operands = list(instruction.record.operands)
            for index, (kind, number) in enumerate(instruction.operands):
                if kind == TYPE:
                    operands[index] = self.get_type(number)
                elif kind == ATTRIBUTES:
                    operands[index] = self.get_attributes(number)
                elif kind == VALUE:
                    operands[index] += instruction.get_stride(index) * (self.get_value(number) - number)
            mapped[instruction.record.start] = instruction.record._replace(operands=operands)
        return body.map_items(lambda record: mapped.get(record.start, record), self._map_block)

    def _map_block(self, block: Block) -> Block:
        if any(isinstance(item, Block) for item in block.items):
            raise Unsupported(f"expected no block inside the bitcode block {block.block_id}")
        items = [self._map_record(block, item) if isinstance(item, Record) else item for item in block.items]
        return block._replace(items=items)

    def _map_record(self, block: Block, record: Record) -> Record:
        block_id, code = block.block_id, record.code
        if block_id in _BLOCKS_WITHOUT_IDS:
            return record
        if block_id == ir.TYPE_BLOCK:
            return self.map_type(record)
        if block_id == ir.CONSTANTS_BLOCK:
            return self.map_constant(record)
        if block_id == ir.METADATA_BLOCK:
            return self._map(
                record, {METADATA_VALUE: TYPE + VALUE, GLOBAL_DECL_ATTACHMENT: VALUE}.get(code, "")
            )
        if block_id == ir.VALUE_SYMTAB_BLOCK:
            return self._map(record, "" if code == _VST_BBENTRY else VALUE)
        if block_id == _USELIST_BLOCK:
            return self._map(record, NUMBER * (len(record.operands) - 1) + VALUE * (code == _USELIST_DEFAULT))
        if block_id == ir.PARAMATTR_GROUP_BLOCK:
            positions = set(iter_type_positions(record))
            kinds = (TYPE if index in positions else NUMBER for index in range(len(record.operands)))
            return self._map(record, "".join(kinds))
        raise Unsupported(f"expected a known bitcode block, found the id {block_id}")

    def _map(self, record: Record, kinds: str) -> Record:
        if not kinds.strip(NUMBER):
            return record
        operands = list(record.operands)
        for index, kind in enumerate(kinds[: len(operands)]):
            if kind != NUMBER:
                operands[index] = (self.get_type if kind == TYPE else self.get_value)(operands[index])
        return record._replace(operands=operands)
