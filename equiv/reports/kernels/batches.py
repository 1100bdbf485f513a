"""The rows with their demangled names, a few at a time."""

from collections.abc import Iterator, Sequence

from equiv.demangling import demangle_all
from equiv.results.kernels import Kernel, KernelRow

_BATCH_SIZE = 2000


def iter_batches(rows: Sequence[KernelRow]) -> Iterator[list[Kernel]]:
    for start in range(0, len(rows), _BATCH_SIZE):
        batch = rows[start : start + _BATCH_SIZE]
        names = demangle_all(row.symbol for row in batch)
        yield [row.flatten(names[row.symbol]) for row in batch]
