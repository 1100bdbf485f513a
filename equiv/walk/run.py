"""What the steps of one command share: its options, its temporary folder and its workers."""

import gc
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar

from equiv import log
from equiv.binary.codecs import DEFAULT_SIZE_LIMIT
from equiv.errors import EquivError
from equiv.model import PathMap, Selection
from equiv.sources.spool import Spool
from equiv.walk.changed_files import Watch

if TYPE_CHECKING:
    from equiv.walk.workers import Worker

Task = TypeVar("Task")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""A callback that takes a stage's name, its finished steps and its total steps."""

MOST_THREADS = 2
"""A quarter of reading images holds the GIL, so that more threads mostly wait for it."""

_LARGEST_KEPT_BLOCK = 31 << 20
_EVERYTHING = Selection()


class Run:
    def __init__(
        self,
        jobs: int | None = None,
        size_limit: int = DEFAULT_SIZE_LIMIT,
        progress: Progress | None = None,
        selection: Selection = _EVERYTHING,
        path_map: PathMap = (),
        policy_file: str = "",
    ) -> None:
        if jobs is not None and jobs < 1:
            raise EquivError(f"--jobs must be at least 1, not {jobs}")
        if size_limit < 1:
            raise EquivError(f"--max-size must be at least 1, not {size_limit}")
        _keep_freed_memory()
        self.jobs = jobs or _count_cores()
        self.size_limit = size_limit
        self.selection = selection
        self.given_path_map = path_map
        """The map that the user gave. The map in force is `Build.path_map`, which includes a snapshot's."""
        self.policy_file = policy_file
        self.watch = Watch()
        self.spool = Spool(size_limit)
        self.package_compressions: dict[str, str] = {}
        """For the temporary file of each member of a package, the compression that it was stored with."""
        self._progress = progress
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
        # All are killed before any is waited for, so that they end side by side.
        for worker in self._workers.values():
            worker.kill()
        for worker in self._workers.values():
            worker.close()
        self.spool.close()

    def check_cancelled(self) -> None:
        if self._is_cancelled:
            raise Cancelled

    def report(self, stage: str, finished: int, total: int) -> None:
        if self._progress:
            self._progress(stage, finished, total)

    def map_in_threads(
        self, stage: str, function: Callable[[Task], Result], tasks: Sequence[Task], is_counted: bool = True
    ) -> list[Result]:
        """For reading, inflating and hashing, which release the GIL. Uncounted tasks `report` themselves."""
        return self._map(stage, lambda _, task: function(task), tasks, self.jobs, is_counted)

    def map_here(self, stage: str, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        return self._map(stage, lambda _, task: function(task), tasks, 1)

    @property
    def has_workers(self) -> bool:
        return bool(self._workers)

    def start_workers(self, count: int, *modules: str) -> None:
        """Starts worker processes without waiting for them. Each imports `modules` meanwhile."""
        for thread in range(len(self._workers), min(self.jobs, count)):
            from equiv.walk.workers import Worker

            self._workers[thread] = Worker(*modules)

    def map_in_processes(
        self, stage: str, function: Callable[[Task], Result], tasks: Sequence[Task], is_worth_it: bool
    ) -> list[Result]:
        """Runs tasks in workers if `is_worth_it`, and else here.

        Starting a worker takes a tenth of a second.
        """
        if not is_worth_it or self.jobs == 1:
            return self.map_here(
                stage, partial(_call_and_collect, function) if len(tasks) > 1 else function, tasks
            )
        self.start_workers(len(tasks))
        return self._map(
            stage, lambda thread, task: self._workers[thread].call(function, task), tasks, self.jobs
        )

    def _map(
        self,
        stage: str,
        call: Callable[[int, Task], Result],
        tasks: Sequence[Task],
        threads: int,
        is_counted: bool = True,
    ) -> list[Result]:
        results: dict[int, Result] = {}
        pending = iter(list(enumerate(tasks)))

        def work(thread: int) -> None:
            for index, task in pending:
                self.check_cancelled()
                if is_counted:
                    self.report(stage, len(results), len(tasks))
                results[index] = call(thread, task)

        if tasks:
            with log.timed(f"{stage} ({len(tasks)} tasks)"):
                run_in_threads(work, min(threads, len(tasks)), self._cancel)
        return [results[index] for index in range(len(tasks))]

    def _cancel(self) -> None:
        self._is_cancelled = True
        for worker in self._workers.values():
            worker.kill()


def _call_and_collect(function: Callable[[Task], Result], task: Task) -> Result:
    """Collects garbage after a task, as a worker does, since some readers leave cycles that hold an image."""
    result = function(task)
    gc.collect(1)
    return result


def _keep_freed_memory() -> None:
    """glibc returns a large block to the system when it is freed, and each page of the next one then faults.

    That takes half as long as inflating. Once it has freed a block of this size, it keeps the smaller ones.
    """
    bytes(_LARGEST_KEPT_BLOCK)


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Cancelled(Exception):
    """Ends a task that is no longer waited for."""


def run_in_threads(work: Callable[[int], None], count: int, cancel: Callable[[], None]) -> None:
    """Calls `work` with each thread's number. `cancel` must make every such call end soon.

    `concurrent.futures` would add 8 ms to every start, and it fails the task when a cap on memory or on
    processes refuses a thread. Here the calling thread works too, so a run needs no other.
    """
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
    """Ranks failures so that the real cause is raised, and not a `Cancelled` that it led to."""
    return not isinstance(failure, KeyboardInterrupt), isinstance(failure, Cancelled)
