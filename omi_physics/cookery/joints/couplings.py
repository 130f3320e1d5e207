"""Turns the `follows` and `ratio` of a recipe's joints into couplings."""

from __future__ import annotations

from collections.abc import Mapping
from math import radians

from ..._util.spelling import suggestion
from ...diagnostics import InputError
from ...model import Coupling, Joint
from ...model.joints import only_free_axis
from .links import Link

_UNITS = {"linear": 1.0, "angular": radians(1)}  # a recipe's, in m and rad


def couplings_of(link: Link, joints: Mapping[str, Joint]) -> tuple[Coupling, ...]:
    """Returns a link's coupling, if it has one. `joints` has all the cooked file's, by name."""
    name, pointer = link.rule.follows, f"{link.pointer}/follows"
    if name is None:
        return ()
    if name not in joints or name == link.name:
        cure = suggestion(name, joints.keys() - {link.name}) or "; give its table that name"
        raise InputError("bad-joint", f"there is no other joint {name!r} to follow{cure}", pointer)
    leader, follower = only_free_axis(joints[name]), only_free_axis(joints[link.name])
    if not (leader and follower):
        message = f"{name if follower else link.name!r} must be a hinge or a slider that can move"
        raise InputError("bad-joint", message, pointer)
    ratio = 1.0 if link.rule.ratio is None else link.rule.ratio
    return (Coupling(name, ratio * (_UNITS[follower.type] / _UNITS[leader.type])),)
