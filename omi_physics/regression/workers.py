"""Runs tasks in this process, in processes beside it, or on a Dask cluster."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

Task = TypeVar("Task")
Result = TypeVar("Result")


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
            connection.send(attempt(function, connection.recv()))


def _can_fork() -> bool:
    """A fork saves a worker its imports, but could copy a lock that another thread holds."""
    return os.path.isdir(threads := "/proc/self/task") and len(os.listdir(threads)) == 1


def _move_to_core(process: int, number: int, jobs: int) -> None:
    """Where jobs are to fill all cores, starts each on its own, and then leaves it free to move.

    The scheduler of a virtual machine may keep new processes together on one for seconds.
    """
    with suppress(AttributeError, OSError):  # it is not Linux, or the process has died
        if jobs >= len(cores := sorted(os.sched_getaffinity(0))):
            os.sched_setaffinity(process, [cores[number % len(cores)]])
            os.sched_setaffinity(process, cores)


class _Worker:
    """A process with one task at a time, so that its death is known to be that task's."""

    def __init__(self, others: Sequence[_Worker], jobs: int) -> None:
        import multiprocessing

        forks = _can_fork()
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self.connection: Connection
        self.connection, theirs = context.Pipe()
        inherited = [worker.connection for worker in (self, *others)] if forks else []
        self._process: BaseProcess = context.Process(
            target=_serve, args=(theirs, inherited), daemon=True
        )
        self._process.start()
        theirs.close()
        _move_to_core(self._process.pid or 0, len(others), jobs)

    def send(self, message: Any) -> None:
        with suppress(ConnectionError):  # its death shows when the answer is awaited
            self.connection.send(message)

    def stop(self) -> int | None:
        self._process.kill()
        self._process.join()
        self.connection.close()
        return self._process.exitcode


def _run_in_processes(
    function: Callable[[Task], Result], tasks: Iterator[Task], jobs: int
) -> Iterator[tuple[Task, Result | Lost]]:
    from multiprocessing.connection import wait

    workers: list[_Worker] = []
    busy: dict[Any, tuple[_Worker, Task, bool]] = {}  # by connection; the flag marks a second try

    def assign(worker: _Worker | None, task: Task, again: bool = False) -> None:
        if worker is None:
            workers.append(worker := _Worker(workers, jobs))
            worker.send(function)
        busy[worker.connection] = worker, task, again
        worker.send(task)

    try:
        for task in islice(tasks, jobs):
            assign(None, task)
        while busy:
            for connection in wait(list(busy)):
                worker, task, again = busy.pop(connection)
                alive: _Worker | None = worker
                try:
                    result = worker.connection.recv()
                except (EOFError, ConnectionError):
                    alive, result = None, Lost(f"its process died twice (status {worker.stop()})")
                    if not again:
                        assign(None, task, again=True)
                        continue
                for following in islice(tasks, 1):
                    assign(alive, following)
                yield task, result
    finally:
        for worker in workers:
            worker.stop()
