"""Which operands of an instruction or constant are values, types and metadata. From LLVM's bitcode writer.

An instruction names a value by its distance back from the id that the next result would take. It names
metadata that a call passes in the same way, although that has ids of its own.
"""

from collections.abc import Iterator
from itertools import chain, cycle
from typing import NamedTuple

from equiv.binary import ir
from equiv.binary.bitstream import Block, Record
from equiv.errors import ContentError, Unsupported

NUMBER, TYPE, VALUE, METADATA, ATTRIBUTES = "ntvmp"
_TYPED_VALUE, _SIGNED_VALUE, _ABSOLUTE_VALUE = "Vsa"
"""A typed value is followed by its type if it is not defined yet."""

DEBUG_CODES = frozenset((33, 35, *range(61, 67)))

CST_INLINEASM = 30

_DECLAREBLOCKS, _SWITCH, _PHI, _ALLOCA, _CALL, _OPERAND_BUNDLE = 1, 12, 16, 19, 34, 55
_CST_WIDE_INTEGER, _CST_CE_BINOP, _CST_CE_CAST, _CST_POISON, _CST_CE_GEP_WITH_INRANGE = 5, 10, 11, 26, 31
_CST_CE_GEPS = (12, 20, 24, 32)
_CONSTANT_KINDS = {
    **dict.fromkeys((ir.CST_NULL, ir.CST_UNDEF, _CST_POISON, ir.CST_INTEGER, _CST_WIDE_INTEGER), ""),
    **dict.fromkeys((ir.CST_FLOAT, ir.CST_STRING, ir.CST_CSTRING, ir.CST_DATA), ""),
    ir.CST_SETTYPE: TYPE,
    CST_INLINEASM: TYPE,
    _CST_CE_CAST: "ntv",
    _CST_CE_BINOP: "nvv",
}
_CALL_EXPLICIT_TYPE, _CALL_FMF = 1 << 15, 1 << 17
_BUNDLE_METADATA = 1 << 31
_ID_MASK = (1 << 32) - 1


class _Shape(NamedTuple):
    name: str
    """It is hashed."""
    has_result: bool
    operands: str = ""
    repeated: str = NUMBER


_SHAPES = {
    _DECLAREBLOCKS: _Shape("blocks", False),
    2: _Shape("binop", True, "Vv"),
    3: _Shape("cast", True, "Vt"),
    6: _Shape("extractelement", True, "VV"),
    7: _Shape("insertelement", True, "VvV"),
    8: _Shape("shufflevector", True, "Vvv"),
    10: _Shape("ret", False, "V"),
    11: _Shape("br", False, "nnv"),
    _SWITCH: _Shape("switch", False, "tvn", "an"),
    15: _Shape("unreachable", False),
    _PHI: _Shape("phi", True, "t", "sn"),
    _ALLOCA: _Shape("alloca", True, "tta"),
    20: _Shape("load", True, "Vt"),
    23: _Shape("va_arg", True, "tvt"),
    26: _Shape("extractvalue", True, "V"),
    27: _Shape("insertvalue", True, "VV"),
    28: _Shape("cmp", True, "Vv"),
    29: _Shape("select", True, "VvV"),
    31: _Shape("indirectbr", False, "tv"),
    36: _Shape("fence", False),
    38: _Shape("atomicrmw", True, "Vv"),
    41: _Shape("load atomic", True, "Vt"),
    43: _Shape("getelementptr", True, "nt", "V"),
    44: _Shape("store", False, "VV"),
    45: _Shape("store atomic", False, "VV"),
    46: _Shape("cmpxchg", True, "VVv"),
    _OPERAND_BUNDLE: _Shape("bundle", False, "n", "V"),
    56: _Shape("unop", True, "V"),
    58: _Shape("freeze", True, "V"),
    59: _Shape("atomicrmw", True, "VV"),
}


class Instruction(NamedTuple):
    record: Record
    name: str
    result: int | None
    operands: list[tuple[str, int]]
    """The kind of each operand and its number, which for a value or metadata is the id itself."""

    @property
    def is_counted(self) -> bool:
        """Whether it counts among the instructions that attachments name by position."""
        return self.record.code not in (_DECLAREBLOCKS, _OPERAND_BUNDLE)

    @property
    def is_known(self) -> bool:
        return self.record.code == _CALL or self.record.code in _SHAPES

    def get_stride(self, index: int) -> int:
        """How much the operand at this index grows, when the id of an earlier value grows by one."""
        code = self.record.code
        is_absolute = code == _ALLOCA or (code == _SWITCH and index >= len(_SHAPES[_SWITCH].operands))
        return 1 if is_absolute else -2 if code == _PHI else -1


def get_constant_kinds(record: Record) -> str | None:
    """Of its first operands; the rest are numbers. None for a record that is not known."""
    count = len(record.operands)
    if record.code == ir.CST_AGGREGATE:
        return VALUE * count
    if record.code in _CST_CE_GEPS:
        return ("t" if count % 2 else "tn") + "tv" * count
    if record.code == _CST_CE_GEP_WITH_INRANGE:
        match list(record.operands):
            case [_type, _flags, width, *_] if width <= ir.WIDEST_PLAIN_RANGE:
                return "tnnnn" + "tv" * count
    return _CONSTANT_KINDS.get(record.code)


def get_signature(module: ir.Module, type_id: int) -> tuple[int, list[int]]:
    """The return type and the parameter types."""
    function_type = module.get_type(type_id)
    if function_type.code != ir.TYPE_FUNCTION or len(function_type.operands) < 2:
        raise ContentError(f"expected the bitcode type {type_id} to be that of a function")
    _is_vararg, returned, *parameters = function_type.operands
    return returned, parameters


def iter_instructions(module: ir.Module, function: Block, next_id: int) -> Iterator[Instruction]:
    """Without debug records. `next_id` is the first value id after the arguments and constants."""
    ids_are_known = True
    for record in function.iter_records():
        if record.code in DEBUG_CODES:
            continue
        shape = _get_call_shape(module, record) if record.code == _CALL else _SHAPES.get(record.code)
        if shape is None:
            shape, ids_are_known = _Shape(f"instruction {record.code}", True), False
        # Metadata is numbered anew, so a reference to it that went unresolved could hide a change.
        if (METADATA in shape.operands and not ids_are_known) or (
            record.code == _OPERAND_BUNDLE and _BUNDLE_METADATA in record.operands
        ):
            raise Unsupported("expected to tell which metadata a bitcode instruction refers to")
        operands = _resolve(record, shape, next_id)
        yield Instruction(record, shape.name, next_id if shape.has_result else None, operands)
        next_id += shape.has_result


def _get_call_shape(module: ir.Module, record: Record) -> _Shape:
    ir.require_operands(record, 4)
    flags = record.operands[1]
    head = "pnnt" if flags & _CALL_FMF else "pnt"
    if not flags & _CALL_EXPLICIT_TYPE:
        raise Unsupported("expected a bitcode call that states its type")
    returned, parameters = get_signature(module, record.operands[len(head) - 1])
    ir.require_operands(record, len(head) + 1 + len(parameters))
    arguments = "".join(
        METADATA if module.get_type(parameter).code == ir.TYPE_METADATA else VALUE for parameter in parameters
    )
    has_result = module.get_type(returned).code != ir.TYPE_VOID
    return _Shape("call", has_result, head + _TYPED_VALUE + arguments, _TYPED_VALUE)


def _resolve(record: Record, shape: _Shape, next_id: int) -> list[tuple[str, int]]:
    kinds = chain(shape.operands, cycle(shape.repeated))
    resolved = []
    type_follows = False
    for number in record.operands:
        kind, type_follows = TYPE if type_follows else next(kinds), False
        if kind in (VALUE, _TYPED_VALUE, METADATA):
            number = next_id - number & _ID_MASK
            type_follows = kind == _TYPED_VALUE and number >= next_id
        elif kind == _SIGNED_VALUE:
            number = next_id - ir.decode_signed(number)
        resolved.append((VALUE if kind in (_TYPED_VALUE, _SIGNED_VALUE, _ABSOLUTE_VALUE) else kind, number))
    if record.code == _PHI and resolved and len(resolved) % 2 == 0:
        resolved[-1] = NUMBER, record.operands[-1]
    return resolved
