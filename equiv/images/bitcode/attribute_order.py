"""The tables of attributes follow the order of first use, so they change when declarations are sorted.

group    its id, the parameter that it is for, then attributes
list     the ids of groups. Functions, variables and calls name a list by its position, from 1
"""

from collections.abc import Callable, Mapping

from equiv.binary import ir
from equiv.binary.bitstream import Record
from equiv.errors import Unsupported
from equiv.images.bitcode.renumbering import Renumbering

_LIST, _GROUP = 2, 3


def sort_attributes(module: ir.Module) -> ir.Module:
    groups = sorted(
        _get_records(module, ir.PARAMATTR_GROUP_BLOCK, _GROUP), key=lambda group: list(group.operands[1:])
    )
    group_ids = {group.operands[0]: new_id for new_id, group in enumerate(groups, 1)}
    if len(group_ids) != len(groups):
        raise Unsupported("expected an id of its own for each group of attributes")
    get_group = _look_up_in(group_ids)
    lists = [
        record._replace(operands=list(map(get_group, record.operands)))
        for record in _get_records(module, ir.PARAMATTR_BLOCK, _LIST)
    ]
    order = sorted(range(len(lists)), key=lambda index: list(lists[index].operands))
    list_ids = {0: 0} | {index + 1: new_id for new_id, index in enumerate(order, 1)}
    tables = {
        ir.PARAMATTR_GROUP_BLOCK: [
            group._replace(operands=[new_id, *group.operands[1:]]) for new_id, group in enumerate(groups, 1)
        ],
        ir.PARAMATTR_BLOCK: [lists[index] for index in order],
    }
    block = Renumbering(module, int, int, _look_up_in(list_ids)).map_module(module.block)
    block = block.map_items(
        lambda record: record,
        lambda inner: inner.replace_records(tables[inner.block_id]) if inner.block_id in tables else inner,
    )
    return ir.Module(block, module.strtab)


def _get_records(module: ir.Module, block_id: int, code: int) -> list[Record]:
    records = list(module.block.iter_records_in(block_id))
    is_known = all(record.code == code and record.operands for record in records)
    if len([*module.block.iter_blocks(block_id)]) > 1 or not is_known:
        raise Unsupported("expected one table of known attribute records")
    return records


def _look_up_in(new_ids: Mapping[int, int]) -> Callable[[int], int]:
    def look_up(old_id: int) -> int:
        if old_id not in new_ids:
            raise Unsupported(f"expected attributes with the id {old_id}")
        return new_ids[old_id]

    return look_up
