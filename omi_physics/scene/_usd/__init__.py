"""What the USD importer and exporter share. Importing this module does not load OpenUSD."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..._util.optional import require

SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")


def is_usd(path: Any) -> bool:
    """Tells whether this is the path of a USD file, by its suffix."""
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in SUFFIXES


@contextmanager
def quiet_library() -> Iterator[None]:
    """Loads OpenUSD, and keeps it from printing warnings. Raises InputError if it is missing."""
    delegate = require("pxr.UsdUtils", "usd").CoalescingDiagnosticDelegate()
    try:
        yield
    finally:
        delegate.TakeUncoalescedDiagnostics()
        del delegate  # a traceback would keep it, and with it the silence
