"""Runs CoACD in a process of its own: `python coacd_worker.py JOB.npz PIECES.npz`.

CoACD does not heed Ctrl-C, prints to stdout and aborts on some meshes, and only on one thread does
it give the same pieces each time. None of that should reach the caller's process.
"""

import sys

import coacd
import numpy as np

if __name__ == "__main__":
    job = np.load(sys.argv[1])
    coacd.set_log_level("error")
    # The search tries its cuts on the whole mesh, so a dense one gets a shallower search.
    quick = {"mcts_nodes": 8, "mcts_iterations": 24, "mcts_max_depth": 2}
    pieces = coacd.run_coacd(
        coacd.Mesh(job["points"], job["triangles"]),
        threshold=float(job["threshold"]),
        max_convex_hull=int(job["max_hulls"]),
        preprocess_mode=str(job["remesh"]),
        resolution=1000,
        **(quick if job["dense"] else {"mcts_iterations": 100}),
    )
    np.savez(sys.argv[2], *(points for points, _ in pieces))
