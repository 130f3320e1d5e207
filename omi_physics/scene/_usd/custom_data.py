"""The custom data `omiSim`, in which a prim keeps what UsdPhysics has no attribute for.

It is a dictionary of `version`, and of `json`: the text of an object, as USD has no nested lists.
"""

from __future__ import annotations

import json
from typing import Any

from ..._interchange.values import Json
from ...diagnostics import InputError

KEY = "omiSim"
VERSION = 1
INFINITE = 1e12  # kg or kg·m², written for an infinite mass or moment of inertia
LEADERS = "omiSim:leaders"  # a relationship from a joint to the leader of each of its couplings
EXACT_POINTS = "omiSim:points"  # the points of a height field's mesh, as float64


def encoded(fields: Json) -> Json:
    """Returns a prim's `customData` for these fields."""
    text = json.dumps(fields, sort_keys=True, default=lambda array: array.tolist())
    return {KEY: {"version": VERSION, "json": text}}


def decoded(data: Any, pointer: str) -> Json:
    """Returns the fields in the value of a prim's `omiSim`, or raises InputError."""
    try:
        if data["version"] <= VERSION:
            return {**json.loads(data["json"])}
    except (TypeError, KeyError, ValueError, RecursionError):
        message = f"its custom data {KEY} is damaged; delete it, or convert the scene again"
        raise InputError("invalid-value", message, pointer) from None
    message = f"its custom data {KEY} is of version {data['version']}; update omi-sim"
    raise InputError("newer-extras", message, pointer)
