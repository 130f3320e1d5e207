"""Reads the options that a prim keeps in its custom data."""

from __future__ import annotations

from math import inf
from typing import Any, TypeVar

from ..._util.schema import Table
from ...model.water import Water
from .prims import Prim
from .scene import UsdScene

Options = TypeVar("Options", bound=Table)


def kept_options(scene: UsdScene, prim: Prim, default: Options, **others: Any) -> Options:
    """Returns `default` with the options in the prim's custom data, and then with `others`."""
    options = default
    if "options" in prim.kept:
        with scene.reading_kept(prim):
            given: dict[str, Any] = {
                key: inf if isinstance(value, float) and value > 1e30 else value
                for key, value in prim.kept["options"].items()
                if key not in others
            }
            if "water" in given:
                given["water"] = Water(**given["water"])
            options = default.replaced(**given)
    return options.replaced(**others) if others else options
