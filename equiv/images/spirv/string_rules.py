"""The rules for SPIR-V strings: generated ids in names, and the paths that debug information records."""

from collections.abc import Iterator

from equiv.images import clang_names, sycl_names
from equiv.images.form_writer import FormWriter
from equiv.images.rules import DEBUG_INFO
from equiv.images.spirv import instructions as spv
from equiv.images.spirv.instructions import Instruction, Parser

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
            decoration = instruction.operands[1] if opcode == spv.OP_DECORATE else None
            text, *others = instruction.strings
            start = instruction.locate(instruction.kinds.index(spv.STRING))
            is_symbol = opcode in (spv.OP_NAME, spv.OP_ENTRY_POINT) or decoration == spv.LINKAGE_ATTRIBUTES
            if opcode == spv.OP_STRING and instruction.result in paths:
                writer.remove(DEBUG_INFO, text)
                writer.declare(DEBUG_INFO, [range(start, start + len(text) + 1)])
                writer.debug_size += instruction.size
                text = b""
            elif is_symbol or decoration in spv.HOST_ACCESS_DECORATIONS:
                names = clang_names if is_symbol else sycl_names
                writer.declare_each(names.iter_id_ranges(text, start))
                text = names.rename(text, writer.numbering)
            instruction = instruction._replace(strings=(text, *others))
        yield instruction


def _find_debug_paths(parser: Parser, instructions: list[Instruction]) -> set[int]:
    """Other strings stay: printf formats, and the argument types that a driver reads from unused ones."""
    paths = set()
    for instruction in filter(parser.is_debug, instructions):
        if instruction.opcode == spv.OP_EXT_INST:
            _, _, _, number, *operands = instruction.operands
            paths.update(operands[_PATH_OPERANDS.get(number, slice(0))])
        else:
            paths.update(instruction.iter_ids())
    if paths:
        for instruction in instructions:
            if not parser.is_debug(instruction):
                paths.difference_update(instruction.iter_ids())
    return paths
