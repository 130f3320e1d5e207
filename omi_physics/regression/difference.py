"""One way in which a run is not what it should be."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Difference:
    """`message` says it all in one line; the other fields are for programs."""

    kind: str  # position, orientation, event, body, length, hash, or a rule of [[expect]]
    message: str
    body: str | None = None
    step: int | None = None  # the first at which it shows
    expected: Any = None
    found: Any = None
    allowed: float | None = None

    def __str__(self) -> str:
        return self.message


def shown(vector: Any) -> str:
    """A vector to six decimals, with no trailing zeros."""
    parts = (np.format_float_positional(round(float(v), 6) + 0, trim="-") for v in vector)
    return f"({', '.join(parts)})"


def when(step: int | None, time: float) -> str:
    return f"{time:.4g} s" if step is None else f"step {step} ({time:.4g} s)"
