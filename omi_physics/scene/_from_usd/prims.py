"""A prim as it is read: checked access to its properties, which notes those that were used."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np
from pxr import Gf

from ... import mathutil
from ..._interchange.values import Json
from ..._util.checks import Floats, Vec
from ...diagnostics import InputError
from .._usd import custom_data

# Schemas that include one of UsdPhysics. OpenUSD knows that only if their plug-in is installed.
_IMPLIED = {
    "NewtonArticulationRootAPI": "PhysicsArticulationRootAPI",
    "NewtonCollisionAPI": "PhysicsCollisionAPI",
    "NewtonMeshCollisionAPI": "PhysicsCollisionAPI",
    "NewtonMaterialAPI": "PhysicsMaterialAPI",
}


def _as_typed(number: float) -> float:
    """Returns the shortest decimal that gives a float32, so that 0.1 in a file is 0.1 here."""
    with np.errstate(over="ignore"):
        single = np.float32(number)
    return float(str(single)) if float(single) == number else number


def quaternion_of(value: Any) -> list[float]:
    """Returns a quaternion of OpenUSD as x, y, z, w."""
    return [*value.GetImaginary(), value.GetReal()]


class Prim:
    """A prim of the stage, or one copy of it in a point instancer.

    `index` is its place in the scene's list. `parent` is None if its transform is in world space.
    """

    def __init__(self, prim: Any, index: int, parent: Prim | None, time: Any) -> None:
        self.prim, self.index, self.parent, self._time = prim, index, parent, time
        self.path, self.type = str(prim.GetPath()), str(prim.GetTypeName())
        self.apis: set[str] = set(prim.GetPrimTypeInfo().GetAppliedAPISchemas())
        self.apis |= {_IMPLIED[api] for api in self.apis & _IMPLIED.keys()}
        self.authored: set[str] = set(prim.GetAuthoredPropertyNames())
        self.used: set[str] = set()  # the names of the properties that have been read
        self.is_drawn = True  # whether its visibility and its purpose let a renderer show it
        self.is_copy = False  # whether a point instancer made it

    @cached_property
    def name(self) -> str:
        """Its display name, or else its own."""
        shown = self.prim.GetMetadata("displayName")
        return unicodedata.normalize("NFC", str(shown or self.prim.GetName()))

    @cached_property
    def kept(self) -> Json:
        """The fields of its custom data `omiSim`."""
        data = self.prim.GetCustomDataByKey(custom_data.KEY)
        return {} if data is None else custom_data.decoded(data, self.path)

    def ancestry(self) -> list[Prim]:
        """Returns itself and the prims that it moves with, nearest first."""
        found = [self]
        while found[-1].parent:
            found.append(found[-1].parent)
        return found

    def error(self, name: str, problem: str) -> InputError:
        """Makes the error for one of its properties."""
        return InputError("invalid-value", f"{name} {problem}", f"{self.path}.{name}")

    def get(self, name: str, default: Any = None) -> Any:
        """Returns an attribute's value at the start, or `default` if none is authored."""
        if name not in self.authored:
            return default
        self.used.add(name)
        attribute = self.prim.GetAttribute(name)
        if (
            not attribute or attribute.GetTypeName().scalarType == "asset"
        ):  # reading would resolve it
            raise self.error(name, "has the wrong type")
        value = attribute.Get(self._time) if attribute.HasAuthoredValue() else None
        return default if value is None else value

    def number(self, name: str, default: float, least: float = -np.inf) -> float:
        """Returns a number from `least` up, which may be infinite."""
        if (value := self.get(name)) is None:
            return default
        if not isinstance(value, int | float) or isnan(value):
            raise self.error(name, f"must be a number, not {value!r}")
        if value < least:
            raise self.error(name, f"must be at least {least:g}, not {value:g}")
        return _as_typed(float(value))

    def flag(self, name: str, default: bool) -> bool:
        """Returns a boolean."""
        return bool(self.number(name, default))

    def token(self, name: str, options: Collection[str], default: str) -> str:
        """Returns one of `options`."""
        if not isinstance(value := self.get(name, default), str) or value not in options:
            raise self.error(name, f"must be one of {', '.join(options)}, not {value!r}")
        return value

    def vector(self, name: str, default: Vec) -> Floats:
        """Returns as many numbers as `default` has."""
        value = self.get(name, default)
        if isinstance(value, Gf.Quatf | Gf.Quatd | Gf.Quath):
            value = quaternion_of(value)
        try:
            numbers = np.array([_as_typed(float(each)) for each in value])
            if len(numbers) == len(default) and not np.isnan(numbers).any():
                return numbers
        except (TypeError, ValueError):
            pass
        raise self.error(name, f"must be {len(default)} numbers, not {value!r}")

    def rotation(self, name: str) -> Vec:
        """Returns a unit quaternion. One of zeros stands for no rotation."""
        numbers = self.vector(name, (0, 0, 0, 1))
        if not np.isfinite(numbers).all():
            raise self.error(name, "must be finite")
        return tuple(mathutil.quat_normalize(numbers if numbers.any() else (0, 0, 0, 1)).tolist())

    def array(self, name: str, width: int = 0, dtype: Any = np.float64) -> Any:
        """Returns an array of finite numbers, or of rows of `width`. It may be empty."""
        try:
            found = np.array(self.get(name, ()), dtype)
            if not found.size:
                return found.reshape((0, width) if width else 0)
            fits = found.ndim and found.shape[1:] == ((width,) if width else ())
            if fits and np.isfinite(found).all():
                return found
        except (TypeError, ValueError):
            pass
        raise self.error(name, "must be an array of finite numbers")

    def targets(self, name: str) -> list[str]:
        """Returns the paths in a relationship."""
        self.used.add(name)
        relationship = name in self.authored and self.prim.GetRelationship(name)
        return [str(path) for path in relationship.GetTargets()] if relationship else []
