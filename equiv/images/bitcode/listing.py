"""The functions and variables of a bitcode module as text in which nothing is a table index.

The text says which of them changed. It need not be complete, since the layout part holds every record.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap

from equiv.binary import ir
from equiv.binary.span import decode_name
from equiv.images.bitcode.attributes import EXTENSIONS, TYPE_KIND, Group
from equiv.images.bitcode.instructions import (
    ATTRIBUTES,
    CST_INLINEASM,
    METADATA,
    NUMBER,
    TYPE,
    VALUE,
    Instruction,
    get_constant_kinds,
)
from equiv.images.bitcode.metadata import METADATA_VALUE, Metadata, String
from equiv.images.hashed_text import TextsById, quote, spell

_PLAIN_TYPES = {2: "void", 3: "float", 4: "double", 5: "label", 10: "half", 16: "metadata", 23: "bfloat"}
_PLAIN_CONSTANTS = {ir.CST_NULL: "zero", ir.CST_UNDEF: "undef", 26: "poison"}
_TABLE_INDICES = ("strtab_offset", "strtab_size", "partition_offset", "initid")


class Listing:
    def __init__(
        self,
        module: ir.Module,
        names: Sequence[bytes],
        groups: Iterable[Group],
        metadata: Metadata,
        renamed_strings: Mapping[int, bytes],
    ) -> None:
        """`names` are the canonical names of the global values. Records are keyed by their position."""
        self._module = module
        self._names = names
        self._metadata = metadata
        self._renamed_strings = renamed_strings
        self._groups = {record.operands[0]: (record, attributes) for record, attributes in groups}
        self._lists = dict(enumerate(module.block.iter_records_in(ir.PARAMATTR_BLOCK), 1))
        self._kinds = {
            record.operands[0]: _get_printable(record.operands[1:])
            for record in module.block.iter_records_in(ir.METADATA_KIND_BLOCK)
            if record.operands
        }
        self._types = TextsById(self._describe_type)
        self._group_texts = TextsById(self._describe_group)
        self._attributes = TextsById(self._describe_attributes)
        self._values = TextsById(self._describe_value)
        self._nodes = TextsById(self._describe_node)
        self._first_local = len(module.globals) + len(module.constants)
        self.enter(-1, 0, [])

    def enter(self, function_id: int, argument_count: int, constants: Sequence[ir.Constant]) -> None:
        self._function_id = function_id
        self._constants = dict(enumerate(constants, self._first_local + argument_count))
        self.first_result = self._first_local + argument_count + len(constants)
        self._local_values = TextsById(self._describe_value)
        self._local_nodes = TextsById(self._describe_node)

    def list_header(self, value: ir.Global) -> list[str]:
        lines = []
        for field, number in value.fields.items():
            if field == "type":
                lines.append(f"type {self._types[number]}")
            elif field == "attributes" and number in self._lists:
                for group_id in dict.fromkeys(self._lists[number].operands):
                    lines.append(f"attributes {self._group_texts[group_id]}")
            elif field == "section" and number:
                lines.append(f"section {decode_name(self._module.section_names.get(number, b''))}")
            elif field in ("aliasee", "resolver"):
                lines.append(f"{field} {self._get_value(number)}")
            elif number and field not in _TABLE_INDICES:
                lines.append(field if field == "comdat" else f"{field} {number}")
        return lines

    def list_float_attributes(self, function: ir.Global) -> list[bytes]:
        """Such as `denormal-fp-math-f32` and `no-nans-fp-math`."""
        attributes = (each for _, attributes in self._list_groups(function) for each in attributes)
        return [b"%s=%s" % (key, value or b"") for _, key, value in attributes if b"-fp-math" in key]

    def list_parameters(self, function: ir.Global) -> list[str]:
        """Its type, and the attributes that say how a value is passed, such as the type of a `byref`."""
        lines = [self._types[function.fields["type"]]]
        for record, attributes in self._list_groups(function):
            for numbers, _, _ in attributes:
                if numbers[:1] == (TYPE_KIND,):
                    lines.append(f"{record.operands[1]}: {self._types[numbers[-1]]}")
                elif numbers in EXTENSIONS:
                    lines.append(f"{record.operands[1]}: {EXTENSIONS[numbers]}")
        return lines

    def _list_groups(self, function: ir.Global) -> list[Group]:
        found = self._lists.get(function.fields.get("attributes", 0))
        group_ids = dict.fromkeys(found.operands if found else ())
        return [self._groups[group_id] for group_id in group_ids if group_id in self._groups]

    def list_initialiser(self, value: ir.Global) -> list[str]:
        value_id = value.fields.get("initid", 0) - 1
        constant = self._module.constants.get(value_id)
        if constant is None:
            return [self._get_value(value_id)] if value_id >= 0 else []
        if renamed := self._renamed_strings.get(value.record.start):
            return [spell(renamed)]
        return [self._describe_constant(constant)]

    def list_instruction(self, instruction: Instruction) -> str:
        words = [] if instruction.result is None else [self._get_value(instruction.result), "="]
        return " ".join([*words, instruction.name, *starmap(self._spell_operand, instruction.operands)])

    def list_attachments(self, operands: Sequence[int]) -> list[str]:
        """`operands` are kinds and nodes in turn."""
        return [
            f"!{self._kinds.get(kind, kind)} {self.get_node(node_id)}"
            for kind, node_id in zip(operands[::2], operands[1::2], strict=False)
            if not self._metadata.is_debug(node_id)
        ]

    def _spell_operand(self, kind: str, number: int) -> str:
        if kind == VALUE:
            return self._get_value(number)
        if kind == TYPE:
            return self._types[number]
        if kind == METADATA:
            return self.get_node(number)
        return self._attributes[number] if kind == ATTRIBUTES else str(number)

    def _get_value(self, value_id: int) -> str:
        if value_id == self._function_id:
            return "@self"
        if value_id < self._first_local:
            return self._values[value_id]
        if value_id >= self.first_result:
            return f"%{value_id - self.first_result}"
        return self._local_values[value_id]

    def get_node(self, node_id: int) -> str:
        return (self._nodes if node_id < self._metadata.module_size else self._local_nodes)[node_id]

    def _describe_type(self, type_id: int) -> str:
        code, operands, _name = self._module.get_type(type_id)
        match list(operands):
            case [width] if code == ir.TYPE_INTEGER:
                return f"i{width}"
            case [address_space] if code == ir.TYPE_POINTER:
                return f"ptr({address_space})"
            case [count, element] if code == ir.TYPE_ARRAY:
                return f"[{count} x {self._types[element]}]"
            case [count, element] if code == ir.TYPE_VECTOR:
                return f"<{count} x {self._types[element]}>"
            case [packed, *members] if code in (ir.TYPE_STRUCT_ANON, ir.TYPE_STRUCT_NAMED):
                return f"{'packed' * bool(packed)}{{{', '.join(self._types[member] for member in members)}}}"
            case [vararg, returned, *parameters] if code == ir.TYPE_FUNCTION:
                listed = [self._types[parameter] for parameter in parameters] + ["..."] * bool(vararg)
                return f"{self._types[returned]}({', '.join(listed)})"
        return _PLAIN_TYPES.get(code) or f"type{code}{spell(list(operands))}"

    def _describe_attributes(self, list_id: int) -> str:
        group_ids = self._lists[list_id].operands if list_id in self._lists else ()
        return f"#({'; '.join(self._group_texts[group_id] for group_id in group_ids)})"

    def _describe_group(self, group_id: int) -> str:
        if group_id not in self._groups:
            return "?"
        record, attributes = self._groups[group_id]
        words = [f"{record.operands[1]}:"]
        for numbers, key, value in attributes:
            if numbers[:1] == (TYPE_KIND,):
                words.append(f"{spell(numbers[1:-1])}={self._types[numbers[-1]]}")
            elif numbers:
                words.append("=".join(map(str, numbers[1:])))
            else:
                words.append(decode_name(key if value is None else key + b"=" + value))
        return " ".join(words)

    def _describe_value(self, value_id: int) -> str:
        if 0 <= value_id < len(self._names):
            value = self._module.globals[value_id]
            if is_literal(value):
                return f"@({' '.join(self.list_initialiser(value))})"
            return f"@{decode_name(self._names[value_id])}"
        constant = self._module.constants.get(value_id) or self._constants.get(value_id)
        return self._describe_constant(constant) if constant else f"%arg{value_id - self._first_local}"

    def _describe_constant(self, constant: ir.Constant) -> str:
        code, operands = constant.record.code, constant.record.operands
        if code == ir.CST_INTEGER and operands:
            text = str(ir.decode_signed(operands[0]))
        elif code in (ir.CST_STRING, ir.CST_CSTRING):
            text = _get_printable(operands)
        elif code == CST_INLINEASM and operands:
            text = f"asm {_get_printable(operands[1:])}"
        else:
            kinds = (get_constant_kinds(constant.record) or "").ljust(len(operands), NUMBER)
            words = list(map(self._spell_operand, kinds, operands))
            text = _PLAIN_CONSTANTS.get(code) or f"const{code}({' '.join(words)})"
        return f"{self._types[constant.type_id]} {text}"

    def _describe_node(self, node_id: int) -> str:
        node = self._metadata.get_node(node_id)
        if isinstance(node, String):
            return quote(self._metadata.rename(node.text))
        if self._metadata.is_debug(node_id):
            return "debug"
        if node.code == METADATA_VALUE:
            return " ".join(map(self._get_value, node.operands[1:]))
        members = (self.get_node(operand - 1) if operand else "null" for operand in node.operands)
        return f"!{{{', '.join(members)}}}"


def is_literal(value: ir.Global) -> bool:
    """Such as `.str.3`, whose number depends on the literals of other functions."""
    return bool(value.fields.get("initid")) and value.fields["linkage"] == ir.PRIVATE_LINKAGE


def get_low_bytes(characters: Sequence[int]) -> bytes:
    return bytes(character & 0xFF for character in characters)


def _get_printable(characters: Sequence[int]) -> str:
    return spell(get_low_bytes(characters))[1:]
