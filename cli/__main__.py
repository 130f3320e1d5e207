"""The start of the process, for `omi-sim` and `python -m omi_sim`."""

import gc
import io
import os
import sys

from . import memory, stopping


def start() -> None:
    """Runs the command line, with imports made as cheap as possible: they dominate a short run."""
    # We make no use of BLAS's threads, and while they wait they spin on the cores that ours need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _accept_any_text()
    try:
        stopping.stop_on_signals()
        # Imports make many objects and no garbage: spare the collector scanning them, now and at
        # exit.
        gc.disable()
        from .main import main

        gc.freeze()
        gc.enable()
        # On Windows, click would expand the patterns of --body too. `options.py` expands paths.
        main(prog_name="omi-sim", windows_expand_args=False)
    except KeyboardInterrupt:
        raise SystemExit(stopping.report_interruption()) from None
    except Exception as error:
        if not memory.is_out_of_memory(error):
            raise
        print(f"error {memory.CODE}: {memory.MESSAGE}", file=sys.stderr)
        raise SystemExit(2) from None
    finally:
        stopping.remove_unfinished_files()


def _accept_any_text() -> None:
    """Makes redirected output UTF-8 with \\n, and has a terminal escape what its encoding lacks."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")


if __name__ == "__main__":
    start()
