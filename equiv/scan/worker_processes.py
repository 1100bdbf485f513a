"""Worker processes, for the work that holds the GIL.

`multiprocessing` either forks, which is unsafe beside threads, or imports the caller's `__main__` again,
which runs an unguarded script twice. loky does neither, but takes 0.25 s longer to import and start two
workers, and they live on after equiv is killed. These import equiv alone, and end when their pipe closes.
"""

import io
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, TypeVar, cast

from equiv.errors import EquivError
from equiv.scan import replies

Task = TypeVar("Task")
Result = TypeVar("Result")

# Ctrl-C reaches the whole process group. It is the parent's to handle.
_START = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN);"
    "sys.path[:] = pickle.load(sys.stdin.buffer); import equiv.scan.equal_images;"
    "from equiv.scan.worker_processes import serve; serve()"
)


class Worker:
    def __init__(self) -> None:
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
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
        replies.forget_names()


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
            reply = replies.dump((function(task), None))
        except MemoryError:
            reply = pickle.dumps((None, MemoryError()))
        except Exception:
            reply = pickle.dumps((None, RuntimeError(f"in a worker process:\n{traceback.format_exc()}")))
        # Pickled twice, so that the pipe is read in one piece and a cut reply is never half believed.
        pickle.dump(reply, pipe)
        pipe.flush()
        gc.collect()
