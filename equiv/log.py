"""What equiv is doing, as records of the logger `equiv`. `EQUIV_LOG=debug` shows them on standard error.

Importing `logging` takes 7 ms of each start, and nobody can be listening until someone has imported it.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager


def debug(message: str, *values: object) -> None:
    """Give a name from a build as `%r`, which escapes its control characters."""
    if "logging" in sys.modules:
        import logging

        logging.getLogger("equiv").debug(message, *values, stacklevel=2)


@contextmanager
def timed(stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    debug("%s took %.3f s", stage, time.perf_counter() - start)
