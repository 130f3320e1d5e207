"""Runs tasks in worker processes, which `multiprocessing` starts by its default method.

Each worker has its own pipe and one task at a time, so a crash is blamed on the right task. The
ready-made pools do not fit. In `ProcessPoolExecutor` and loky, one crash fails every pending task.
Pebble blames the right one, but polls ten times a second, which delays every short command. With
all three, busy workers run on after their parent is killed.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from .tasks import Result, Task, TaskFailure, attempt

# The most pipes that one process can wait on in Windows, by the limit of WaitForMultipleObjects.
_MOST_JOBS_ON_WINDOWS = 63

_to_parent: Connection | None = None  # set in a worker


class _Progress(NamedTuple):
    """A message from a task that is still running."""

    values: tuple[Any, ...]


def send_progress(*values: Any) -> None:
    """Makes the parent call its `on_progress(task, *values)`. Only a task in a worker may."""
    assert _to_parent is not None
    _to_parent.send(_Progress(values))


def run_in_processes(
    function: Callable[[Task], Result],
    tasks: Iterator[Task],
    jobs: int,
    on_progress: Callable[..., None] | None = None,
) -> Generator[tuple[Task, Result | TaskFailure], None, None]:
    """Yields each task with its result, from up to `jobs` workers.

    A task whose worker dies is tried once more, as the cause may lie elsewhere. All workers are
    killed when the iteration ends, for whatever reason.
    """
    jobs = min(jobs, _MOST_JOBS_ON_WINDOWS) if sys.platform == "win32" else jobs
    workers: list[_Worker] = []
    busy: dict[Any, tuple[_Worker, Task, bool]] = {}  # by connection; the flag marks a second try

    def assign(worker: _Worker | None, task: Task, is_retry: bool = False) -> None:
        """Sends a task to an idle worker, or to a new one if `worker` is None."""
        if worker is None:
            workers.append(worker := _Worker())
            worker.send(function)
        busy[worker.connection] = worker, task, is_retry
        worker.send(task)

    try:
        for task in islice(tasks, jobs):
            assign(None, task)
        while busy:
            for connection in wait(list(busy)):
                worker, task, is_retry = busy.pop(connection)
                idle: _Worker | None = worker
                try:
                    result = worker.connection.recv()
                except (EOFError, OSError):
                    idle, status = None, worker.stop()
                    if not is_retry:
                        assign(None, task, is_retry=True)
                        continue
                    result = TaskFailure(f"its process died twice (status {status})")
                if isinstance(result, _Progress):
                    busy[connection] = worker, task, is_retry
                    if on_progress:
                        on_progress(task, *result.values)
                    continue
                for next_task in islice(tasks, 1):
                    assign(idle, next_task)
                yield task, result
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    """The parent's handle on one worker process."""

    def __init__(self) -> None:
        self.connection, child_end = multiprocessing.Pipe()
        self._process = multiprocessing.Process(target=_serve, args=(child_end,), daemon=True)
        with _signals_held():
            self._process.start()
        child_end.close()  # so that the worker's death closes the pipe

    def send(self, message: Any) -> None:
        """Sends a message. If the worker has died, that shows when its answer is awaited."""
        with suppress(ConnectionError):
            self.connection.send(message)

    def stop(self) -> int | None:
        """Kills the worker if it is still alive, and returns its exit status."""
        self._process.kill()
        self._process.join()
        self.connection.close()
        return self._process.exitcode


@contextmanager
def _signals_held() -> Iterator[None]:
    """Holds signals back from this thread, and from a worker that it starts until `_serve` runs.

    Until then the worker has its parent's handlers, and would print what they raise.
    """
    if sys.platform == "win32":  # a new process inherits no handlers there
        yield
    else:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _stop_signals())
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _stop_signals() -> list[int]:
    return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def _serve(connection: Connection) -> None:
    """Runs in a worker: receives the function, and then answers each task with its result."""
    global _to_parent
    _to_parent = connection
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and kills its workers
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _stop_signals())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        function = connection.recv()
        while True:
            connection.send(attempt(function, connection.recv()))


def _exit_with_parent() -> None:
    """Ends the worker as soon as its parent has ended, even in the middle of a task."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
