"""The attribute groups of a bitcode module, with the two SYCL attributes that vary between builds.

group        id, parameter index, then attributes, each a kind and its operands
kind 3, 4    a key, and for 4 a value, as characters that end in 0
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from equiv.binary import ir
from equiv.binary.bitstream import Record, get_text, locate_operands
from equiv.errors import ContentError, Unsupported
from equiv.images import sycl_names
from equiv.images.form_writer import FormWriter
from equiv.images.hashed_text import spell
from equiv.images.rules import SOURCE_NAME, Rule

TYPE_KIND = 6
EXTENSIONS: dict[tuple[int, ...], str] = {(0, 24): "signext", (0, 34): "zeroext"}
"""By `Attribute.numbers`."""

_GROUP_HEADER_SIZE = 2
_KEY_KIND, _KEY_VALUE_KIND, _RANGE_KIND, _RANGE_LIST_KIND = 3, 4, 7, 8
_SIZES = {0: 2, 1: 3, 5: 2, TYPE_KIND: 3}


class Attribute(NamedTuple):
    numbers: tuple[int, ...]
    """Its kind and operands; empty for one with a key."""
    key: bytes = b""
    value: bytes | None = None


Group = tuple[Record, list[Attribute]]


def iter_groups(data: bytes, module: ir.Module, writer: FormWriter) -> Iterator[Group]:
    """Each group record with its canonical attributes."""
    for record in iter_group_records(module):
        group = []
        for end, attribute in iter_attributes(record):
            value = attribute.value or b""
            noise: list[tuple[Rule, range]] = []
            if attribute.key == b"sycl-unique-id":
                noise += sycl_names.iter_id_ranges(value)
                attribute = attribute._replace(value=sycl_names.rename(value, writer.numbering))
            elif attribute.key == b"sycl-module-id" and value:
                # Kernels are grouped into images by this value, so it is renamed and not blanked.
                noise.append((SOURCE_NAME, range(len(value))))
                attribute = attribute._replace(value=writer.numbering.get_placeholder(SOURCE_NAME, value))
            declare_in_operands(data, record, noise, writer, start=end - 1 - len(value))
            group.append(attribute)
        yield record, group


def spell_group(record: Record, group: list[Attribute]) -> str:
    """Form 1 hashed this text, so it stays whatever the record and its fields are called."""
    texts = ("Attribute(numbers={}, key={}, value={})".format(*map(spell, each)) for each in group)
    return f"({spell(record.operands[:_GROUP_HEADER_SIZE])}, [{', '.join(texts)}])"


def declare_in_operands(
    data: bytes, record: Record, noise: Iterable[tuple[Rule, range]], writer: FormWriter, start: int = 0
) -> None:
    """For the ranges of a text whose characters are the operands from `start` on."""
    for rule, found in noise:
        writer.declare(rule, iter_operand_bytes(data, record, start + found.start, start + found.stop))


def iter_operand_bytes(data: bytes, record: Record, first: int, stop: int) -> Iterator[range]:
    """For `FormWriter.declare`: the record is only read again if someone asks."""
    if first < stop:
        yield locate_operands(data, record, first, stop)


def iter_group_records(module: ir.Module) -> Iterator[Record]:
    for record in module.block.iter_records_in(ir.PARAMATTR_GROUP_BLOCK):
        ir.require_operands(record, _GROUP_HEADER_SIZE)
        yield record


def iter_attributes(record: Record) -> Iterator[tuple[int, Attribute]]:
    """Each with the index of the operand that follows it."""
    operands = record.operands
    position = _GROUP_HEADER_SIZE
    while position < len(operands):
        kind = operands[position]
        if kind in (_KEY_KIND, _KEY_VALUE_KIND):
            key, position = _read_string(operands, position + 1)
            value = None
            if kind == _KEY_VALUE_KIND:
                value, position = _read_string(operands, position)
            yield position, Attribute((), key, value)
        else:
            size = _measure(operands[position : position + 4]) or len(operands)
            position += size
            yield position, Attribute(tuple(operands[position - size : position]))


def iter_type_positions(record: Record) -> Iterator[int]:
    """The indices of the operands that are type ids."""
    for end, attribute in iter_attributes(record):
        if attribute.numbers and _measure(attribute.numbers[:4]) != len(attribute.numbers):
            raise Unsupported(f"expected a known bitcode attribute, found the kind {attribute.numbers[0]}")
        if attribute.numbers[:1] == (TYPE_KIND,):
            yield end - 1


def _measure(head: Sequence[int]) -> int | None:
    """None where the size is not known. The rest of the group is then compared as it stands."""
    match list(head):
        case [kind, _, width, _] if kind == _RANGE_KIND and width <= ir.WIDEST_PLAIN_RANGE:
            return 5
        case [kind, _, count, width] if kind == _RANGE_LIST_KIND and width <= ir.WIDEST_PLAIN_RANGE:
            return 4 + 2 * count
    return _SIZES.get(head[0])


def _read_string(operands: Sequence[int], start: int) -> tuple[bytes, int]:
    try:
        end = operands.index(0, start)
    except ValueError as error:
        raise ContentError("expected the end of a string in a bitcode attribute") from error
    return get_text(operands[start:end]), end + 1
