"""`.nv.callgraph`, and the shared arrays that the device link has yet to give to each kernel.

The section is pairs of 32-bit words, in lists that each begin with a pair of 0 and the list's number.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator

from equiv.binary import elf
from equiv.binary.span import decode_name
from equiv.images.cubin.section_types import SHT_CUDA_CALLGRAPH, STO_CUDA_SHARED, STO_CUDA_SPACE, TEXT
from equiv.images.cubin.sections import Sections
from equiv.model import BY_POINTER, Calls

_PAIR = struct.Struct("<Ii")
_DIRECT_CALLS, _ADDRESSES_TAKEN, _INDIRECT_CALLS = -1, -2, -3
"""The first pairs two symbols. The others pair a symbol with the offset of a prototype among the names."""
_OF_THE_DRIVER = ("vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile")
_PREFIXES_OF_THE_DRIVER = ("__cuda_syscall", "cnp")
"""nvlink leaves these functions undefined, and counts nothing for them."""


def read_calls(cubin: Sections) -> dict[str, Calls]:
    """By the symbol of each function that calls another, or that uses an array which is not its own."""
    callees: defaultdict[str, set[str]] = defaultdict(set)
    for index in cubin.ownership.unowned:
        if cubin.ownership.types[index] == SHT_CUDA_CALLGRAPH:
            for caller, callee in _iter_edges(_Symbols(cubin, index), cubin.read(index)):
                if callee not in _OF_THE_DRIVER and not callee.startswith(_PREFIXES_OF_THE_DRIVER):
                    callees[caller].add(callee)
    arrays = {} if cubin.is_linked else _find_arrays(cubin)
    return {
        symbol: Calls(tuple(sorted(callees[symbol])), tuple(sorted(arrays.get(symbol, ()))))
        for symbol in sorted(callees.keys() | arrays.keys())
    }


class _Symbols:
    """Those that a section refers to."""

    def __init__(self, cubin: Sections, referrer: int) -> None:
        table = cubin.ownership.find_symbol_table(referrer) or 0
        self.symbols = cubin.elf.layouts.symbol.unpack_table(cubin.read(table))
        self._strings = cubin.elf.read(cubin.elf.get_section(cubin.ownership.links[table]))

    def get_string(self, offset: int) -> str:
        return decode_name(elf.get_strings(self._strings, [offset])[0])

    def get_name(self, index: int) -> str:
        return self.get_string(self.symbols[index].st_name) if 0 <= index < len(self.symbols) else ""


def _iter_edges(symbols: _Symbols, content: bytes) -> Iterator[tuple[str, str]]:
    listed = 0
    for first, second in _PAIR.iter_unpack(content[: len(content) - len(content) % _PAIR.size]):
        if not first:
            listed = second
        elif listed == _DIRECT_CALLS:
            yield symbols.get_name(first), symbols.get_name(second)
        elif listed == _ADDRESSES_TAKEN:
            yield BY_POINTER + symbols.get_string(second), symbols.get_name(first)
        elif listed == _INDIRECT_CALLS:
            yield symbols.get_name(first), BY_POINTER + symbols.get_string(second)


def _find_arrays(cubin: Sections) -> dict[str, set[tuple[str, int]]]:
    ownership = cubin.ownership
    sections = [index for start in (b".rel", b".rela") for index in ownership.by_prefix.get(start + TEXT, ())]
    if not sections:
        return {}
    table = _Symbols(cubin, sections[0])
    arrays = {
        index: (table.get_name(index), symbol.st_size)
        for index, symbol in enumerate(table.symbols)
        if symbol.st_other & STO_CUDA_SPACE == STO_CUDA_SHARED and symbol.st_shndx not in ownership.owners
    }
    found: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
    for index in sections if arrays else ():
        for _, _, r_sym, *_ in cubin.elf.iter_relocations(ownership.types[index], cubin.read(index)):
            if r_sym in arrays:
                found[ownership.symbols[ownership.owners[index]]].add(arrays[r_sym])
    return found
