"""Finds the entries of a joint group from names and patterns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from .._util import checks
from .._util.checks import FieldError
from ..diagnostics import InputError
from ..joints import SixAxisJoint
from ..joints.drives import AXIS_NAMES, named_axis
from ..world._joint_groups import JointOrAxis
from .joint_names import resolve_joints
from .spec import SceneSpec

# A name or a pattern, alone or with the name of an axis.
JointSelector: TypeAlias = str | tuple[str, str]


def select_axes(
    spec: SceneSpec, joints: Mapping[str, SixAxisJoint],
    selectors: JointSelector | Iterable[JointSelector],
) -> dict[str, JointOrAxis]:
    """Returns the entries by name, each where it is first selected. An axis is named `Hip.rx`."""
    entries: dict[str, JointOrAxis] = {}
    listed = [selectors] if isinstance(selectors, str) or _has_axis(selectors) else selectors
    for selector in listed:
        if isinstance(selector, tuple | list) and len(selector) == 2:
            axis = AXIS_NAMES[named_axis(selector[1])]
            for name in _matching(spec, joints, checks.instance("joints", selector[0], str)):
                entries[f"{name}.{axis}"] = joints[name], axis
        else:
            entries |= _with_one_axis(spec, joints, checks.instance("joints", selector, str))
    return entries


def _has_axis(selector: object) -> bool:
    """Tells a name with an axis from a tuple of two names."""
    return isinstance(selector, tuple) and len(selector) == 2 and (
        str(selector[1]).lower() in AXIS_NAMES)


def _matching(spec: SceneSpec, joints: Mapping[str, SixAxisJoint], pattern: str) -> list[str]:
    """Returns the names of the joints that a name or a pattern selects."""
    if pattern in joints:  # which spares a search of all joints for each name in a long list
        return [pattern]
    return [joint.name for joint in resolve_joints(spec, pattern)]


def _with_one_axis(
    spec: SceneSpec, joints: Mapping[str, SixAxisJoint], pattern: str
) -> dict[str, JointOrAxis]:
    """Returns the selected joints that have one free axis. Raises InputError if none has."""
    found: dict[str, JointOrAxis] = {}
    refused: list[tuple[str, FieldError]] = []
    for name in _matching(spec, joints, pattern):
        try:
            joints[name]._axis_number(None)
            found[name] = joints[name]
        except FieldError as error:
            refused.append((name, error))
    if not found:
        name, problem = refused[0]
        raise InputError("unknown-joint", f"{pattern!r} names no hinge or slider. For {name!r}, an "
                                          f"{problem}; write ({name!r}, 'rx') or the like")
    return found
