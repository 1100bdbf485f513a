"""What a snapshot says only for the person who reads its diff: demangled names and occupancy."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat

from equiv.demangling import demangle_all, get_short_name
from equiv.gpus.occupancy import get_occupancy
from equiv.model import OPCODE_COUNTS, Table, unpack_figures
from equiv.snapshot import Captions

_LONGEST_TITLE = 200
# These do not bear on occupancy, and without them most kernels of a library have the figures of another.
_IDLE_FIGURES = (
    "code",
    "constant",
    "parameters",
    "stack",
    "traits",
    "spill_instructions",
    "reads_variables",
    *OPCODE_COUNTS,
)


def _get_titles(symbols: Iterable[str]) -> dict[str, str]:
    """A name that is cut keeps both its ends, where instantiations of a template mostly differ."""
    half = _LONGEST_TITLE // 2
    names = {symbol: get_short_name(symbol) for symbol in demangle_all(sorted(symbols))}
    return {
        symbol: name if len(name) <= _LONGEST_TITLE else f"{name[:half]}...{name[-half:]}"
        for symbol, name in names.items()
    }


def _list_occupancies(target: str, table: Table) -> list[str | None]:
    return list(map(_say_occupancy, repeat(target), table.iter_figures_without(*_IDLE_FIGURES)))


@lru_cache(maxsize=1 << 14)
def _say_occupancy(target: str, packed: bytes) -> str | None:
    occupancy = get_occupancy(target, unpack_figures(packed))
    return f"{occupancy.share:.0%}" if occupancy else None


CAPTIONS = Captions(_get_titles, _list_occupancies)
