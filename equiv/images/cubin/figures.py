"""The figures of the kernels and functions in a cubin, read column by column."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from itertools import compress

from equiv.binary import elf
from equiv.images.calls import NOTHING, CallGraph
from equiv.images.cubin import address_bank, info, opcodes, stack_pointer, stubs
from equiv.images.cubin.calls import read_calls
from equiv.images.cubin.frames import Frames
from equiv.images.cubin.outline import OLD_ABI_VERSION, STO_CUDA_ENTRY, get_architecture
from equiv.images.cubin.section_types import SYMBOL_INDEX_BITS, VARIABLE_SECTIONS
from equiv.images.cubin.sections import Sections
from equiv.images.recent import Recent
from equiv.model import (
    UNKNOWN_FIGURE,
    Calls,
    Role,
    Table,
    pack_columns,
    pack_figures,
    unpack_figures,
)

_UNKNOWN_STACK_SIZE = 0xFFFFFFFF
"""What nvlink records for a kernel that reaches recursion."""
_SHF_BARRIERS, _SHF_BARRIERS_SHIFT = 0x07F00000, 20
_DEBUG_INFO = b".nv_debug_info_reg_sass"
"""Only `ptxas -g` makes this section. `.debug_info` also comes with the line tables of optimised code."""
_DEBUG_FRAME = b".debug_frame"
_DYNAMIC_ALIGNMENT = 16
"""The least of a kernel's shared section where its source declares an `extern __shared__` array."""
_RESERVED_SHARED = 1024
_FIRST_WITH_RESERVE_IN_SECTION = 90


def get_table(cubin: Sections) -> Table:
    rows = _name_rows((cubin.is_kernel, cubin.ownership.symbols))
    packed, calls = read_figures(cubin, counts_opcodes=False)
    return Table(rows.owners, rows.symbols, packed, rows.sizes, rows.digests, calls=calls)


@Recent
def _name_rows(question: tuple[list[int], tuple[str, ...]]) -> Table:
    is_kernel, symbols = question
    return Table.of_names([Role.KERNEL if each else Role.FUNCTION for each in is_kernel], symbols)


def has_lone_kernels(cubin: Sections) -> bool:
    """Whether each kernel has its figures from its own sections, so that they follow its digests."""
    return cubin.is_linked and all(cubin.is_kernel)


def add_figures(cubin: Sections, table: Table, kernels: Set[str] | None) -> Table:
    """Completes these kernels of a quick table of lone kernels, and drops the others. None stands for all."""
    if kernels is not None:
        cubin.ownership = cubin.ownership.select(kernels)
        table = table.keep_kernels(kernels)
    found = dict(zip(cubin.ownership.symbols, _pack_stated(cubin, True), strict=True))
    rows = map(found.get, table.symbols, table.figures)
    return replace(table, figures=tuple(rows), has_stand_ins=False)


def read_figures(
    cubin: Sections, counts_opcodes: bool = True, is_whole: bool = False
) -> tuple[tuple[bytes, ...], Mapping[str, Calls]]:
    """Those of each function by its number, and the calls that are left to the device link.

    `is_whole` adds what only the table of a form has.
    """
    packed = _pack_stated(cubin, counts_opcodes, is_whole)
    if not cubin.is_linked:
        return packed, read_calls(cubin)
    if has_lone_kernels(cubin):
        return packed, {}
    rows = dict(zip(cubin.ownership.symbols, packed, strict=False))
    own = {symbol: unpack_figures(row) for symbol, row in rows.items()}
    callees = {symbol: calls.callees for symbol, calls in read_calls(cubin).items()}
    graph = CallGraph(callees, lambda symbol: own.get(symbol, NOTHING))
    for symbol in callees.keys() & compress(own, cubin.is_kernel):
        stated, whole = own[symbol], graph.add_callees(symbol, graph.find_reached(symbol))
        # The link has counted registers and barriers, and the frames too unless it met recursion.
        rows[symbol] = pack_figures(
            whole._replace(
                registers=stated.registers,
                barriers=stated.barriers,
                dynamic_stack=stated.dynamic_stack,
                callee_stack=whole.callee_stack if stated.dynamic_stack else 0,
            )
        )
    return tuple(map(rows.__getitem__, cubin.ownership.symbols)), {}


def _pack_stated(cubin: Sections, counts_opcodes: bool, is_whole: bool = False) -> tuple[bytes, ...]:
    ownership, header = cubin.ownership, cubin.elf.header
    texts, architecture = ownership.texts, get_architecture(header)
    stated = cubin.module_figures
    stacks = stated[info.EIATTR_MIN_STACK_SIZE]
    launch: dict[str, Sequence[int]] = dict(
        zip(info.FunctionRecords._fields, zip(*cubin.function_records, strict=True), strict=False)
    )
    if texts and header.ei_abiversion <= OLD_ABI_VERSION:
        launch["barriers"] = tuple(
            barriers or (ownership.flags[text] & _SHF_BARRIERS) >> _SHF_BARRIERS_SHIFT
            for barriers, text in zip(launch["barriers"], texts, strict=True)
        )
    shared = _add_sizes(cubin, b".nv.shared")
    # From sm_90, the link puts the driver's part of shared memory into the kernel's section.
    has_reserve = cubin.is_linked and architecture >= _FIRST_WITH_RESERVE_IN_SECTION
    # Up to CUDA 10.0 only the section's header has the registers.
    counts = [
        cubin.infos[text] >> SYMBOL_INDEX_BITS or registers if registers == UNKNOWN_FIGURE else registers
        for registers, text in zip(stated[info.EIATTR_REGCOUNT], texts, strict=True)
    ]
    if counts_opcodes and architecture in opcodes.CHECKED_ARCHITECTURES:
        columns = zip(*opcodes.count_all(cubin), strict=True)
        launch |= zip(opcodes.Counts._fields, columns, strict=False)
    unowned = {ownership.names[index]: index for index in ownership.unowned}
    if is_whole:
        launch["reads_variables"] = _find_variable_readers(cubin, unowned, architecture)
    # Only a linked kernel has a stack size that includes its callees. Elsewhere its own frame stands in.
    frames = [
        stack if 0 <= stack < _UNKNOWN_STACK_SIZE else frame if frame > 0 else 0
        for stack, frame in zip(stacks, stated[info.EIATTR_FRAME_SIZE], strict=True)
    ]
    if _DEBUG_FRAME in unowned:
        launch |= _read_frames(Frames(cubin, unowned[_DEBUG_FRAME]), frames)
    else:
        launch |= _measure_frames(cubin, architecture, frames)
    dynamic_shared = [0] * len(texts)
    for index in ownership.list_owned(b".nv.shared") if cubin.is_linked else ():
        if cubin.alignments[index] >= _DYNAMIC_ALIGNMENT:
            dynamic_shared[ownership.owners[index]] = UNKNOWN_FIGURE
    return pack_columns(
        len(texts),
        registers=counts,
        stack=frames,
        unknown_callees=[0] * len(texts),
        dynamic_shared=dynamic_shared,
        dynamic_stack=[stack == _UNKNOWN_STACK_SIZE for stack in stacks],
        local=_add_sizes(cubin, b".nv.local"),
        shared=shared,
        reserved_shared=[size and has_reserve * min(size, _RESERVED_SHARED) for size in shared],
        constant=_add_sizes(cubin, b".nv.constant"),
        code=list(map(cubin.sizes.__getitem__, texts)),
        exported=[
            bool(st_other & STO_CUDA_ENTRY) and st_info >> elf.STB_SHIFT != elf.STB_LOCAL
            for st_info, st_other in cubin.function_symbols
        ],
        debug_build=[_DEBUG_INFO in unowned] * len(texts),
        stub=[
            cubin.sizes[text] <= stubs.LARGEST and stubs.is_stub(architecture, count, cubin.read(text))
            for text, count in zip(texts, counts, strict=True)
        ],
        **launch,
    )


def _find_variable_readers(cubin: Sections, unowned: Collection[bytes], architecture: int) -> list[int]:
    texts = cubin.ownership.texts
    has_variables = any(name.startswith(VARIABLE_SECTIONS) for name in unowned)
    if not has_variables or architecture not in opcodes.CHECKED_ARCHITECTURES:
        return [has_variables] * len(texts)
    # The device link may yet add a bank.
    banks = [
        bank for name, bank in address_bank.VARIABLE_BANKS.items() if name in unowned or not cubin.is_linked
    ]
    return [any(address_bank.reads_bank(cubin.read(text), bank) for bank in banks) for text in texts]


def _read_frames(frames: Frames, stack: list[int]) -> dict[str, list[int]]:
    callee_stack, alloca = [0] * len(stack), [0] * len(stack)
    for number, own, inner in frames.iter_inner_frames():
        # ptxas counts the frames of callees in the kernel's, unless it meets recursion.
        if stack[number] <= own:
            callee_stack[number] = inner
    for number in frames.find_alloca_users():
        alloca[number] = 1
    return {"callee_stack": callee_stack, "alloca": alloca}


def _measure_frames(cubin: Sections, architecture: int, stack: list[int]) -> dict[str, list[int]]:
    callee_stack, alloca = [], []
    columns = zip(cubin.ownership.texts, stack, cubin.module_figures[info.EIATTR_FRAME_SIZE], strict=True)
    for text, whole, own in columns:
        taken, has_alloca = stack_pointer.measure(
            architecture, cubin.data, cubin.starts[text], cubin.ends[text]
        )
        callee_stack.append(max(taken - whole, 0) if whole <= own else 0)
        alloca.append(int(has_alloca))
    return {"callee_stack": callee_stack, "alloca": alloca}


def _add_sizes(cubin: Sections, prefix: bytes) -> list[int]:
    totals, owners, sizes = [0] * len(cubin.ownership.texts), cubin.ownership.owners, cubin.sizes
    for index in cubin.ownership.list_owned(prefix):
        totals[owners[index]] += sizes[index]
    return totals
