"""The Khronos glTF validator (npm `gltf-validator`), and the two Python loaders that users have.

Install it with `npm install --prefix tests/support --no-package-lock`, or anywhere on NODE_PATH.
"""

import functools
import json
import shutil
import subprocess
from pathlib import Path

from .programs import missing

_SCRIPT = Path(__file__).with_name("khronos.js")


@functools.cache
def _installed():
    probe = ["node", "-e", "require('gltf-validator')"]
    return (
        bool(shutil.which("node"))
        and not subprocess.run(probe, cwd=_SCRIPT.parent, capture_output=True).returncode
    )


def khronos_errors(*paths):
    """For each file, its errors as "CODE pointer". One call serves many files: it starts node."""
    if not _installed():
        missing("the Khronos validator is missing: npm install --prefix tests/support")
    done = subprocess.run(
        ["node", _SCRIPT], input=json.dumps(list(map(str, paths))), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_other_tools_accept(*paths):
    """The files have no Khronos error, and load in pygltflib and trimesh."""
    for path in paths:
        assert_python_loaders_accept(path)
    assert khronos_errors(*paths) == [[] for _ in paths]


def assert_python_loaders_accept(path):
    import pygltflib
    import trimesh

    assert pygltflib.GLTF2().load(str(path)).nodes
    assert trimesh.load_scene(path).graph.nodes
