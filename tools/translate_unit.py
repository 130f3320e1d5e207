"""Runs Cython on a unit that `join_core.py` made, and adapts the C++ that it writes.

    python translate_unit.py CYTHON_ARGUMENTS... UNIT.pyx -o UNIT.cpp

Neither change affects what the C++ computes, so a Cython that writes it otherwise does no harm.
"""

import gc
import re
import sys
from pathlib import Path


def outline_helpers(cpp: str) -> str:
    """Leaves it to the compiler whether to inline Cython's own helpers, such as its conversions.

    The build raises the limits on inlining for the core's arithmetic, and these would follow.
    """
    return re.sub(r"^static CYTHON_INLINE (?=[^(\n]*\b__Pyx_\w+\()", "static ", cpp, flags=re.M)


def name_classes(cpp: str, unit: str, pyx: str) -> str:
    """Gives each class the module that defines it as its `__module__`, in place of the unit."""
    module = ""
    for path, kind in re.findall(r"^# (\S+)\.pyx$|^cdef class (\w+)", pyx, re.M):
        module = path.replace("/", ".") or module
        if kind:
            cpp = re.sub(rf'\.{unit}\.(?:"")?{kind}"', f'.{module}.{kind}"', cpp)
    return cpp


def main() -> None:
    gc.disable()  # Cython keeps nearly all it allocates, so collecting only costs time
    from Cython.Compiler.Main import setuptools_main

    setuptools_main()
    pyx, cpp = Path(sys.argv[-3]), Path(sys.argv[-1])
    text = name_classes(cpp.read_text("utf-8"), pyx.stem, pyx.read_text("utf-8"))
    cpp.write_text(outline_helpers(text), "utf-8")


if __name__ == "__main__":
    main()
