"""Worker processes, for the work that holds the GIL.

`multiprocessing` either forks, which is unsafe beside threads, or imports the caller's `__main__` again,
which runs an unguarded script twice. loky does neither, but takes 0.25 s longer to import and start two
workers, and they live on after equiv is killed. These import equiv alone, and end when their pipe closes.
"""

import copyreg
import io
import marshal
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import cache
from itertools import repeat
from operator import attrgetter
from typing import IO, Any, TypeVar, cast

from equiv.errors import EquivError
from equiv.model import Outline, Owner, Role, Table

Task = TypeVar("Task")
Result = TypeVar("Result")

# Ctrl-C reaches the whole process group. A worker ignores it, and leaves it to the parent.
_START = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN);"
    "sys.path[:] = pickle.load(sys.stdin.buffer); list(map(__import__, sys.argv[1:]));"
    "from equiv.walk.workers import serve; serve()"
)
# By default glibc gives freed memory back at once, and uses small pages, so that each page of the next image
# faults again. That is 5% of a large review. Other C libraries ignore this variable.
_TUNABLES = (
    f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold={32 << 20}:glibc.malloc.trim_threshold={256 << 20}"
)

_ROLES = tuple(Role)
_get_columns = attrgetter(*[each.name for each in fields(Table)[2:]])
_KNOWN: dict[Any, Any] = {}
"""One object for each name and owner. `sys.intern` would keep them for ever."""


class Worker:
    def __init__(self, *modules: str) -> None:
        """It imports `modules` at once, and all others when a task needs them."""
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, *modules],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={"GLIBC_TUNABLES": _TUNABLES, **os.environ},
            )
        except OSError as error:
            raise EquivError(
                f"cannot start a worker process: {error.strerror}; --jobs 1 needs none"
            ) from error
        self._requests = cast("IO[bytes]", self._process.stdin)
        self._replies = cast("IO[bytes]", self._process.stdout)
        # The first call reports a worker that has ended.
        with suppress(OSError):
            pickle.dump(sys.path, self._requests)
            self._requests.flush()

    def call(self, function: Callable[[Task], Result], task: Task) -> Result:
        try:
            self._requests.write(pickle.dumps((function, task)))
            self._requests.flush()
            result, error = pickle.loads(pickle.load(self._replies))
        except (OSError, EOFError, pickle.UnpicklingError) as broken:
            self.kill()
            raise EquivError(
                f"a worker process ended early with status {self._process.wait()}, "
                "perhaps for lack of memory; a lower --jobs needs less"
            ) from broken
        if error is not None:
            raise error
        return cast("Result", result)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()
        _KNOWN.clear()


def serve() -> None:
    import gc
    import traceback

    # Tasks make many small records and few cycles, so collecting between tasks is enough.
    gc.disable()
    # Under PYTHONUNBUFFERED, `sys.stdout.buffer` drops the rest of a write that Ctrl-Z has cut short.
    pipe = io.BufferedWriter(io.FileIO(sys.stdout.fileno(), "w", closefd=False))
    while True:
        function, task = pickle.load(sys.stdin.buffer)
        gc.freeze()
        try:
            reply = dump_reply((function(task), None))
        except MemoryError:
            reply = pickle.dumps((None, MemoryError()))
        except Exception:
            reply = pickle.dumps((None, RuntimeError(f"in a worker process:\n{traceback.format_exc()}")))
        # Pickled twice, so that the pipe is read in one piece and a cut reply is never half believed.
        pickle.dump(reply, pipe)
        pipe.flush()
        gc.collect()


class _Call:
    """Unpickles as the result of a call, which `pickle` then remembers for the rest of the reply."""

    def __init__(self, *call: Any) -> None:
        self._call = call

    def __reduce__(self) -> Any:
        return self._call[0], self._call[1:]


def dump_reply(reply: object) -> bytes:
    """Pickles a reply so that each list of names is sent once, and the parent keeps one object for each name.

    The parent unpickles all replies on one core, and a source's images for each target name the same kernels.
    """

    @cache
    def share_names(names: tuple[str, ...]) -> _Call:
        return _Call(_load_names, marshal.dumps(names))

    @cache
    def share_owners(owners: tuple[Owner, ...]) -> _Call:
        roles, names = zip(*owners, strict=True) if owners else ((), ())
        return _Call(_load_owners, bytes(map(_ROLES.index, roles)), share_names(names))

    def reduce_table(table: Table) -> Any:
        return Table, (
            share_owners(table.owners),
            share_names(table.symbols),
            *_get_columns(table),
        )

    def reduce_outline(outline: Outline) -> Any:
        return Outline, (share_names(outline.kernels), *outline[1:])

    pickler = pickle.Pickler(file := io.BytesIO())
    pickler.dispatch_table = copyreg.dispatch_table | {Table: reduce_table, Outline: reduce_outline}
    pickler.dump(reply)
    return file.getvalue()


def _load_names(marshalled: bytes) -> tuple[str, ...]:
    return _share(marshal.loads(marshalled))


def _load_owners(roles: bytes, names: tuple[str, ...]) -> tuple[Owner, ...]:
    return _share(
        tuple(map(tuple.__new__, repeat(Owner), zip(map(_ROLES.__getitem__, roles), names, strict=True)))
    )


def _share(values: tuple[Any, ...]) -> tuple[Any, ...]:
    shared = tuple(map(_KNOWN.setdefault, values, values))
    return cast("tuple[Any, ...]", _KNOWN.setdefault(shared, shared))
