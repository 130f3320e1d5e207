import multiprocessing
import subprocess
import sys
from functools import partial

import pytest
from support.fragile import square

from omi_physics.regression.workers import Lost, run_tasks


def test_a_task_that_raises_or_kills_its_process_costs_no_other(tmp_path):
    results = dict(run_tasks(partial(square, tmp_path), range(8), jobs=2))
    assert results.pop(1) == Lost("ValueError: one is refused")
    assert "died twice" in results.pop(3).reason
    assert results == {number: number**2 for number in (0, 2, 4, 5, 6, 7)}
    assert multiprocessing.active_children() == []


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_forked_workers_end_when_their_parent_is_killed():
    script = (
        "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'\n"
        "from omi_physics.regression import workers\n"
        "results = workers.run_tasks(abs, range(10**9), jobs=3)\n"
        "print(workers._can_fork(), next(results), flush=True)\n"
        "os._exit(0)"
    )
    # The pipe reaches its end only when the workers, which share it, have gone too.
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60).startswith(b"True")


def test_workers_end_when_their_results_are_no_longer_wanted():
    results = run_tasks(abs, range(10**9), jobs=2)
    task, result = next(results)
    assert task == result
    results.close()
    assert multiprocessing.active_children() == []
