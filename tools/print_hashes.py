"""Prints the state hashes of the test scenes and of scenes/, and hashes of the files of each run.

It uses the installed omi-sim, and every platform must print the same bytes.
Usage: python tools/print_hashes.py
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

from click.testing import CliRunner
from omi_sim.main import main as omi_sim

ROOT = Path(__file__).resolve().parents[1]
_OUTPUTS = ("run.npz", "run.csv", "run.jsonl", "run.glb", "run.html")


def run_hashes(scene: Path) -> dict[str, str]:
    """Runs a scene, and returns its state hash and a hash of each output file."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in _OUTPUTS]
        options = ["--every", "30", "--format", "json", *(f"-o{path}" for path in paths)]
        result = CliRunner().invoke(omi_sim, ["run", str(scene), *options], catch_exceptions=False)
        files = {
            f"{scene.name} {path.name}": hashlib.sha256(path.read_bytes()).hexdigest()[:16]
            for path in paths
        }
    return {scene.name: json.loads(result.stdout)["state_hash"], **files}


def main() -> None:
    sys.path.append(str(ROOT / "tests"))
    from support.hash_scenes import hashes

    found = hashes(threads=2)
    for scene in sorted((ROOT / "scenes").glob("*.gltf")):
        found |= run_hashes(scene)
    sys.stdout.buffer.write("".join(f"{name} {value}\n" for name, value in found.items()).encode())


if __name__ == "__main__":
    main()
