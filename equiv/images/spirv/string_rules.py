"""The rules for SPIR-V strings: generated ids in names, and the paths that debug information records."""

from collections.abc import Iterator

from equiv.images import clang_names, sycl_names
from equiv.images.form_writer import FormWriter
from equiv.images.rules import DEBUG_INFO
from equiv.images.spirv.instructions import (
    HOST_ACCESS_DECORATIONS,
    LINKAGE_ATTRIBUTES,
    OP_DECORATE,
    OP_ENTRY_POINT,
    OP_EXT_INST,
    OP_NAME,
    OP_STRING,
    STRING,
    Instruction,
    Parser,
)

_DEBUG_SOURCE, _DEBUG_ENTRY_POINT = 35, 107
_PATH_OPERANDS = {_DEBUG_SOURCE: slice(0, 1), _DEBUG_ENTRY_POINT: slice(3, 4)}
"""The file, and the command line."""


def normalise_strings(
    parser: Parser, instructions: list[Instruction], writer: FormWriter
) -> Iterator[Instruction]:
    paths = _find_debug_paths(parser, instructions)
    for instruction in instructions:
        if instruction.strings:
            opcode = instruction.opcode
            decoration = instruction.operands[1] if opcode == OP_DECORATE else None
            text, *others = instruction.strings
            start = instruction.locate(instruction.kinds.index(STRING))
            is_symbol = opcode in (OP_NAME, OP_ENTRY_POINT) or decoration == LINKAGE_ATTRIBUTES
            if opcode == OP_STRING and instruction.result in paths:
                writer.remove(DEBUG_INFO, text)
                writer.declare(DEBUG_INFO, [range(start, start + len(text) + 1)])
                text = b""
            elif is_symbol or decoration in HOST_ACCESS_DECORATIONS:
                names = clang_names if is_symbol else sycl_names
                for rule, found in names.iter_id_ranges(text):
                    writer.declare(rule, [range(start + found.start, start + found.stop)])
                text = names.rename(text, writer.numbering)
            instruction = instruction._replace(strings=(text, *others))
        yield instruction


def _find_debug_paths(parser: Parser, instructions: list[Instruction]) -> set[int]:
    """Other strings stay: printf formats, and the argument types that a driver reads from unused ones."""
    paths = set()
    for instruction in filter(parser.is_debug, instructions):
        if instruction.opcode == OP_EXT_INST:
            _, _, _, number, *operands = instruction.operands
            paths.update(operands[_PATH_OPERANDS.get(number, slice(0))])
        else:
            paths.update(instruction.iter_ids())
    if paths:
        for instruction in instructions:
            if not parser.is_debug(instruction):
                paths.difference_update(instruction.iter_ids())
    return paths
