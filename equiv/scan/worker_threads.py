"""Worker threads, for the work that releases the GIL.

`concurrent.futures` would add 8 ms to every start, and it fails the task when a cap on memory or on
processes refuses a thread. Here the calling thread works too, so a run needs no other.
"""

import threading
from collections.abc import Callable
from contextlib import suppress


class Cancelled(Exception):
    """Ends a task that is no longer waited for."""


def run_in_threads(work: Callable[[int], None], count: int, cancel: Callable[[], None]) -> None:
    """Calls `work` with each thread's number. `cancel` must make every such call end soon."""
    failures: list[BaseException] = []

    def attempt(number: int) -> None:
        try:
            work(number)
        except BaseException as failure:
            failures.append(failure)
            cancel()

    threads = [threading.Thread(target=attempt, args=(number,)) for number in range(1, count)]
    try:
        # Where a thread is refused, the others do its share.
        with suppress(RuntimeError):
            for thread in threads:
                thread.start()
        attempt(0)
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
    except BaseException:
        cancel()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
        raise
    if failures:
        # A signal to the whole group also ends the workers, and another thread may notice that first.
        raise min(failures, key=_rank)


def _rank(failure: BaseException) -> tuple[bool, bool]:
    """A task with tasks of its own cancels the others before its failure arrives here."""
    return not isinstance(failure, KeyboardInterrupt), isinstance(failure, Cancelled)
