"""Times a .png, a .gif and an .mp4 of 5 s of a level, without the time to simulate it.

python -m benchmarks.pictures LEVEL.glb [SUFFIX...]
"""

import sys
import tempfile
import time
from pathlib import Path

from omi_physics import load_scene
from omi_physics.recording.pictures import SUFFIXES

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    run = load_scene(sys.argv[1]).run(300)
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in sys.argv[2:] or SUFFIXES:
            path, start = Path(scratch, "level" + suffix), time.process_time()
            run.save(path)
            seconds = time.process_time() - start
            print(f"{suffix}{seconds:8.1f} s of CPU{path.stat().st_size / 1e6:8.2f} MB")
