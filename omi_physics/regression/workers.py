"""Runs tasks in this process, in processes beside it, or on a Dask cluster."""

from __future__ import annotations

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Task = TypeVar("Task")
Result = TypeVar("Result")

_ERRAND_SECONDS = 0.03  # quick tasks go out in lists that take about this long


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task that raised, or that killed its worker again and again."""

    reason: str


def attempt(function: Callable[[Task], Result], task: Task) -> Result | Lost:
    try:
        return function(task)
    except Exception as error:
        return Lost(f"{type(error).__name__}: {error}")


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    jobs: int = 1,
    scheduler: str | None = None,
) -> Iterator[tuple[Task, Result | Lost]]:
    """Each task with its result, as they finish. No task's fate touches another's.

    `function` goes to each worker once, so it may be a partial that holds a scene. Tasks are taken
    from `tasks` only as workers become free.
    """
    if scheduler is not None:
        from .cluster import run_on_cluster

        return run_on_cluster(function, tasks, scheduler)
    if jobs > 1:
        return _run_in_processes(function, iter(tasks), jobs)
    return ((task, attempt(function, task)) for task in tasks)


def _serve(connection: Connection, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    for parents_end in inherited:  # or the parent's death would not show as the end of the pipe
        parents_end.close()
    with suppress(EOFError, ConnectionError):
        function = connection.recv()
        while True:
            connection.send([attempt(function, task) for task in connection.recv()])


def _can_fork() -> bool:
    """A fork saves a worker its imports, but could copy a lock that another thread holds."""
    return os.path.isdir(threads := "/proc/self/task") and len(os.listdir(threads)) == 1


class _Worker:
    """A process with one errand at a time: a list of tasks, whose results come back together."""

    def __init__(self, function: Callable[[Any], Any], others: Iterable[Connection]) -> None:
        import multiprocessing

        forks = _can_fork()
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self.connection, theirs = context.Pipe()
        inherited = [self.connection, *others] if forks else []
        self._process = context.Process(target=_serve, args=(theirs, inherited), daemon=True)
        self._process.start()
        theirs.close()
        self._send(function)
        self.appetite = 1  # the tasks that its next errand should have

    def _send(self, message: Any) -> None:
        with suppress(ConnectionError):  # its death shows when the answer is awaited
            self.connection.send(message)

    def begin(self, tasks: list[Any], again: bool) -> None:
        """`again` marks a task that has killed a worker."""
        self.tasks, self.again, self._begun = tasks, again, time.perf_counter()
        self._send(tasks)

    def results(self) -> list[Any] | None:
        """None if the process has died."""
        try:
            results: list[Any] = self.connection.recv()
        except (EOFError, ConnectionError):
            return None
        share = _ERRAND_SECONDS / max(time.perf_counter() - self._begun, _ERRAND_SECONDS / 2)
        self.appetite = max(1, int(len(results) * share))
        return results

    def stop(self) -> int | None:
        self._process.kill()
        self._process.join()
        self.connection.close()
        status: int | None = self._process.exitcode
        return status


def _run_in_processes(
    function: Callable[[Task], Result], tasks: Iterator[Task], jobs: int
) -> Iterator[tuple[Task, Result | Lost]]:
    from multiprocessing.connection import wait

    busy: dict[Any, _Worker] = {}  # by connection
    suspects: deque[tuple[list[Task], bool]] = deque()  # errands of one task, from dead workers

    def employ(worker: _Worker | None) -> None:
        size = worker.appetite if worker else 1
        errand, again = suspects.popleft() if suspects else (list(islice(tasks, size)), False)
        if errand:
            worker = worker or _Worker(function, busy)
            busy[worker.connection] = worker
            worker.begin(errand, again)
        elif worker:
            busy.pop(worker.connection).stop()

    try:
        for _ in range(jobs):
            employ(None)
        while busy:
            for worker in map(busy.__getitem__, wait(list(busy))):
                errand, results = worker.tasks, worker.results()
                if results is not None:
                    employ(worker)
                    yield from zip(errand, results, strict=True)
                    continue
                status = busy.pop(worker.connection).stop()
                if worker.again:
                    yield errand[0], Lost(f"its process died twice (status {status})")
                else:  # only a task that was alone is known to be the cause
                    suspects.extend(([task], len(errand) == 1) for task in errand)
                employ(None)
    finally:
        for worker in busy.values():
            worker.stop()
