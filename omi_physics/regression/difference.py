"""The record of one failed comparison or expectation, and the formatting of its message."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..scene._config.expectations import BoundRule

POSE_KINDS = ("position", "orientation")
TIME_SLACK = 1e-9  # s: the clock is a sum of rounded steps


@dataclass(frozen=True)
class Difference:
    """One way in which a run differs from its baseline, another run or an expectation."""

    kind: str  # position, orientation, event, body, length, hash, or a rule of [[expect]]
    message: str  # the whole difference in one line; the other fields are for programs
    body: str | None = None  # the name of the body or joint concerned
    step: int | None = None  # the first step at which the difference shows
    expected: Any = None  # the value in the baseline, the first trajectory or the rule
    found: Any = None  # the value in this run
    allowed: float | None = None  # the tolerance, in metres, degrees or steps
    # These are for a table or a label, and have their units.
    amount: str = ""  # what was measured; for a pose, the distance and the angle at `step`
    allowance: str = ""  # what would have passed
    peak: str = ""  # for a pose, the largest distance and angle of all that were compared

    def __str__(self) -> str:
        return self.message


def missing_body(name: str) -> Difference:
    """Returns the difference of a body that only the expected run has."""
    return Difference("body", f"{name}: expected, but not found", name, amount="missing")


def rule_failure(
    bound: BoundRule,
    name: str,
    problem: str,
    found: Any,
    step: int | None,
    amount: str,
    allowance: str,
) -> Difference:
    """Returns the difference of a body or joint that broke a rule of `[[expect]]`."""
    wanted = getattr(bound.expectation, bound.rule)
    message = f"{name}: {bound.rule} = {wanted!r} fails {problem}"
    return Difference(bound.rule, message, name, step, wanted, found, None, amount, allowance)


def format_vector(vector: Any) -> str:
    """Formats a vector to six decimals, with no trailing zeros."""
    parts = (np.format_float_positional(round(float(v), 6) + 0, trim="-") for v in vector)
    return f"({', '.join(parts)})"


def format_count(count: int, noun: str) -> str:
    """Formats a count as "1 step" or "2 steps"."""
    return f"{count} {noun}{'s' * (count != 1)}"


def format_time(step: int | None, time: float) -> str:
    """Formats a moment of a run as "step 30 (0.5 s)", or as "0.5 s" if the step is unknown."""
    return f"{time:.4g} s" if step is None else f"step {step} ({time:.4g} s)"
