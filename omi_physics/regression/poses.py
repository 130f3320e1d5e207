"""Compares the poses of two trajectories, body by body."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._util.files import PathLike
from ..diagnostics import InputError
from ..recording.trajectory import Trajectory, degrees_between
from ..scene.settings import Tolerance
from . import baseline
from .difference import Difference, format_time, format_vector, missing_body

# How far two times may differ and still name the same frame, in seconds.
_SAME_TIME = 5.1e-4  # allows for times written with three decimals
_SAME_TIME_OF_A_STEP = 5.1e-3  # allows for two decimals, where the step numbers agree as well

_UNITS = {"position": " m", "orientation": "°"}
_TINY = 1e-12  # stands in for a tolerance of 0 as a divisor


@dataclass(frozen=True)
class Comparison:
    """The result of comparing two trajectories."""

    differences: list[Difference]  # one for each body that differs, earliest first
    bodies: int  # the number of bodies that both trajectories hold
    frames: int  # the number of frames that both hold
    position_error: float  # the largest distance between a body's two positions, in metres
    angle_error: float | None  # the largest angle, in degrees; None if a side has no orientations


def compare_trajectories(
    expected: Trajectory | PathLike,
    found: Trajectory | PathLike,
    tolerance: Tolerance | None = None,
) -> Comparison:
    """Compares the poses of bodies of the same name, at the times that both trajectories hold.

    Each side is a Trajectory, or the path of a trajectory file or a baseline. Raises InputError if
    they have no time in common after the start.
    """
    expected, found = _load(expected), _load(found)
    left, right = _common_frames(expected, found)
    if len(left) < min(2, len(expected.time), len(found.time)):
        raise InputError(
            "no-common-times",
            "the trajectories have no times in common after the start; record both at one rate",
        )
    result = compare_poses(expected.frames(left), found.frames(right), tolerance or Tolerance())
    spans = [(float(each.time[0]), float(each.time[-1])) for each in (expected, found)]
    # One side may be sampled more coarsely, or leave out the start.
    slack = max(np.diff(each.time).max(initial=0) for each in (expected, found))
    early, late = np.abs(np.subtract(spans[0], spans[1]))
    if early > slack + _SAME_TIME or late > max(slack - _SAME_TIME_OF_A_STEP, _SAME_TIME):
        texts = [f"{start:.4g} to {end:.4g} s" for start, end in spans]
        message = f"the runs differ in length: expected {texts[0]}, found {texts[1]}"
        result.differences.append(Difference("length", message, expected=spans[0], found=spans[1]))
    return result


def _load(source: Trajectory | PathLike) -> Trajectory:
    if isinstance(source, Trajectory):
        return source
    if str(source).lower().endswith(baseline.SUFFIX):
        return baseline.read_baseline(source).poses
    return Trajectory.load(source)


def _common_frames(a: Trajectory, b: Trajectory) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns the indices into `a` and into `b` of the frames that both hold.

    Frames are matched by step number if the times agree with that, and otherwise by time.
    """
    if "step" not in a.missing | b.missing:
        _, left, right = np.intersect1d(a.step, b.step, return_indices=True)
        if len(left) > 1 and (np.abs(a.time[left] - b.time[right]) <= _SAME_TIME_OF_A_STEP).all():
            return left, right
    nearest = np.searchsorted((b.time[1:] + b.time[:-1]) / 2, a.time)
    spacing = min(np.median(np.diff(each.time)) if len(each.time) > 1 else 1 for each in (a, b))
    left = np.flatnonzero(np.abs(b.time[nearest] - a.time) <= min(_SAME_TIME, spacing / 4))
    return left, nearest[left]


def _format_error(kind: str, error: float) -> str:
    """Formats a distance or an angle to three digits, with its unit."""
    digits = np.format_float_positional(error, 3, fractional=False, trim="-")
    return f"{digits if 1e-6 <= error < 1e9 else format(error, '.3g')}{_UNITS[kind]}"


def compare_poses(
    expected: Trajectory,
    found: Trajectory,
    tolerance: Tolerance,
    horizons: Mapping[str, int] | None = None,
) -> Comparison:
    """Compares two trajectories that have the same frames.

    `horizons` gives, by name, the last step at which each body is compared.
    """
    left = {name: column for column, name in enumerate(expected.name.tolist())}
    right = {name: column for column, name in enumerate(found.name.tolist())}
    names = [name for name in left if name in right]
    a, b = [left[name] for name in names], [right[name] for name in names]
    with np.errstate(invalid="ignore", over="ignore"):
        errors = {"position": mathutil.length(found.position[:, b] - expected.position[:, a])}
        if "orientation" not in expected.missing | found.missing:
            angles = degrees_between(found.orientation[:, b], expected.orientation[:, a])
            errors["orientation"] = angles
    if horizons is not None:
        beyond = expected.step[:, None] > [horizons[name] for name in names]
        errors = {kind: np.where(beyond, 0.0, error) for kind, error in errors.items()}
    allowed = {"position": tolerance.position, "orientation": tolerance.angle}
    # Written so that NaN fails.
    failing = {kind: ~(error <= allowed[kind]) for kind, error in errors.items()}
    either = np.logical_or.reduce(list(failing.values()))
    numbered = found if "step" in expected.missing else expected

    def labelled(values: Mapping[str, Any]) -> str:
        return ", ".join(_format_error(kind, values[kind]) for kind in errors)

    def difference(frame: int, body: int) -> Difference:
        kind = "position" if failing["position"][frame, body] else "orientation"
        step = None if "step" in numbered.missing else int(numbered.step[frame])
        was, now = getattr(expected, kind)[frame, a[body]], getattr(found, kind)[frame, b[body]]
        off = {each: error[frame, body] for each, error in errors.items()}
        limits = {each: f"{allowed[each]:g}{_UNITS[each]}" for each in errors}
        message = (
            f"{names[body]}: {kind} at {format_time(step, expected.time[frame])} is off by "
            f"{_format_error(kind, off[kind])}, allowed {limits[kind]}: "
            f"expected {format_vector(was)}, found {format_vector(now)}"
        )
        if kind == "position" and "orientation" in off and failing["orientation"][frame, body]:
            angle = _format_error("orientation", off["orientation"])
            message += f"; it is also turned by {angle}, allowed {limits['orientation']}"
        return Difference(
            kind, message, names[body], step, was.tolist(), now.tolist(), allowed[kind],
            amount=labelled(off), allowance=", ".join(limits.values()),
            peak=labelled({each: error[:, body].max() for each, error in errors.items()}),
        )

    def rank(first: tuple[int, int]) -> tuple[int, float]:
        """Sorts by frame, and then by how many times over its tolerance a body is."""
        excess = (float(errors[kind][first]) / (allowed[kind] or _TINY) for kind in errors)
        return first[0], -max(math.inf if math.isnan(each) else each for each in excess)

    differences = [missing_body(name) for name in left if name not in right]
    differences += [
        Difference("body", f"{name}: found, but not expected", name, amount="new")
        for name in right
        if name not in left
    ]
    bodies = np.flatnonzero(either.any(axis=0))
    firsts = zip(either.argmax(axis=0)[bodies].tolist(), bodies.tolist(), strict=True)
    differences += [difference(frame, body) for frame, body in sorted(firsts, key=rank)]
    worst = {kind: float(error.max(initial=0)) for kind, error in errors.items()}
    return Comparison(
        differences, len(names), len(expected.time), worst["position"], worst.get("orientation")
    )
