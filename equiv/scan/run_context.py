"""What one call shares: its settings, its temporary folder and its workers."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from equiv.binary.codecs import DEFAULT_SIZE_LIMIT
from equiv.errors import EquivError
from equiv.model import PathMap
from equiv.scan.changed_files import Watch
from equiv.sources.spool import Spool

if TYPE_CHECKING:
    from equiv.scan.worker_processes import Worker

Task = TypeVar("Task")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Takes what is being done, and how many of how many tasks are finished."""


class Settings(NamedTuple):
    """How a run works. Only `path_map`, and a payload over `size_limit`, bear on its result."""

    jobs: int | None = None
    size_limit: int = DEFAULT_SIZE_LIMIT
    progress: Progress | None = None
    path_map: PathMap = ()


class Cancelled(Exception):
    """Ends a task that is no longer waited for."""


class Run:
    def __init__(self, settings: Settings) -> None:
        if settings.jobs is not None and settings.jobs < 1:
            raise EquivError(f"--jobs must be at least 1, not {settings.jobs}")
        if settings.size_limit < 1:
            raise EquivError(f"--max-size must be at least 1, not {settings.size_limit}")
        self.jobs = settings.jobs or _count_cores()
        self.size_limit = settings.size_limit
        self.given_path_map = settings.path_map
        """The one in force is `Build.path_map`, which a snapshot adds to."""
        self.watch = Watch()
        self.spool = Spool(settings.size_limit)
        self._progress = settings.progress
        self._workers: dict[int, Worker] = {}
        self._is_cancelled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._clean_up()
        except KeyboardInterrupt:
            self._clean_up()
            raise

    def _clean_up(self) -> None:
        for worker in self._workers.values():
            worker.close()
        self.spool.close()

    def check_cancelled(self) -> None:
        if self._is_cancelled:
            raise Cancelled

    def map_in_threads(
        self, stage: str, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """For reading, inflating and hashing, which release the GIL."""
        return self._map(stage, lambda _, task: function(task), tasks, self.jobs)

    def map_in_processes(
        self, stage: str, function: Callable[[Task], Result], tasks: Sequence[Task], is_worth_it: bool
    ) -> list[Result]:
        """Starting a worker takes a tenth of a second, so little work is done right here."""
        if not is_worth_it or self.jobs == 1:
            return self._map(stage, lambda _, task: function(task), tasks, 1)
        from equiv.scan.worker_processes import Worker

        for lane in range(len(self._workers), min(self.jobs, len(tasks))):
            self._workers[lane] = Worker()
        return self._map(stage, lambda lane, task: self._workers[lane].call(function, task), tasks, self.jobs)

    def _map(
        self, stage: str, call: Callable[[int, Task], Result], tasks: Sequence[Task], lanes: int
    ) -> list[Result]:
        results: dict[int, Result] = {}
        failures: list[BaseException] = []
        pending = iter(list(enumerate(tasks)))

        def work(lane: int) -> None:
            try:
                for index, task in pending:
                    self.check_cancelled()
                    if self._progress:
                        self._progress(stage, len(results), len(tasks))
                    results[index] = call(lane, task)
            except BaseException as failure:
                failures.append(failure)
                self._cancel()

        threads = [threading.Thread(target=work, args=(lane,)) for lane in range(1, min(lanes, len(tasks)))]
        try:
            # Where a cap on memory or on processes refuses a thread, the others do its share.
            with suppress(RuntimeError):
                for thread in threads:
                    thread.start()
            work(0)
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
        except BaseException:
            self._cancel()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
            raise
        if failures:
            # A signal to the whole group also ends the workers, and another lane may notice that first.
            raise min(failures, key=lambda failure: not isinstance(failure, KeyboardInterrupt))
        return [results[index] for index in range(len(tasks))]

    def _cancel(self) -> None:
        self._is_cancelled = True
        for worker in self._workers.values():
            worker.kill()


def make_batches(items: Sequence[Task], weigh: Callable[[Task], int], batch_weight: int) -> list[list[Task]]:
    """Neighbours stay together. The heaviest go first, so that no lane is left with a long one at the end."""
    batches: list[list[Task]] = []
    weights: list[int] = []
    for item in items:
        if not batches or weights[-1] >= batch_weight:
            batches.append([])
            weights.append(0)
        batches[-1].append(item)
        weights[-1] += weigh(item)
    return [batches[index] for index in sorted(range(len(batches)), key=weights.__getitem__, reverse=True)]


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
