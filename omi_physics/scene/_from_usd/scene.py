"""A stage as a list of prims, each with its transform in metres and with Y up."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import Any

import numpy as np
from pxr import Tf, Usd, UsdGeom, UsdPhysics

from ... import mathutil
from ..._interchange import limits, transforms
from ..._interchange.diagnostic_log import DiagnosticLog
from ..._interchange.frames import Frame, relative_frame
from ..._interchange.transforms import Transforms
from ..._util.checks import FieldError, Floats, Vec
from ...diagnostics import InputError
from ...model import IDENTITY, ORIGIN
from .layers import NESTING, PRIMS, complaint
from .prims import Prim, quaternion_of
from .xform_ops import local_matrix, ops_of, product

_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])  # takes +Z to +Y
_DRAWN_PURPOSES = ("default", "render")


class UsdScene:
    """The state of one import: the `prims`, parents first, their `world` transforms and the `log`.

    `metres` and `kilograms` are the stage's units, and `up` is the matrix that turns it upright.
    """

    def __init__(self, stage: Any, log: DiagnosticLog) -> None:
        self.stage, self.log = stage, log
        self.metres = float(UsdGeom.GetStageMetersPerUnit(stage))
        self.kilograms = float(UsdPhysics.GetStageKilogramsPerUnit(stage))
        for name, unit in (("metersPerUnit", self.metres), ("kilogramsPerUnit", self.kilograms)):
            if not 0 < unit < inf:
                raise InputError("invalid-value", f"{name} must be above 0, not {unit:g}")
        self.metres = float(f"{self.metres:.7g}")  # exporters write float32's 0.009999999776
        if not UsdGeom.StageHasAuthoredMetersPerUnit(stage):
            message = "it has no metersPerUnit, so by USD's rule its lengths are centimetres"
            log.add("assumed-units", "", message)
        self.up = _Z_UP if UsdGeom.GetStageUpAxis(stage) == "Z" else np.eye(4)
        has_range = stage.HasAuthoredTimeCodeRange()
        self.time = Usd.TimeCode(stage.GetStartTimeCode() if has_range else 0)
        self.prims: list[Prim] = []
        self.by_path: dict[str, Prim] = {}
        self.varying: dict[Prim, list[Any]] = {}  # the ops of each prim whose transform is animated
        self._local: list[Floats] = []
        self._matrices: list[Floats] = []  # in world space, in the file's units
        self._add_children(stage.GetPseudoRoot(), None, True, True, 0)
        self.world = self.decomposed(self._matrices)

    def decomposed(self, matrices: list[Floats]) -> Transforms:
        """Converts world matrices in the file's units to transforms in metres."""
        columns = np.reshape(matrices, (-1, 4, 4)).swapaxes(1, 2).reshape(-1, 16)
        with np.errstate(all="ignore"):  # the range of the result is checked where it is used
            position, rotation, stretch = transforms.from_matrices(columns)
        whole = stretch.round()
        stretch = np.where((abs(stretch - whole) < 1e-12) & (whole != 0), whole, stretch)
        return Transforms(position * self.metres + 0.0, rotation + 0.0, stretch + 0.0)

    def matrix_at(self, prim: Prim, time: float) -> Floats:
        """Returns a prim's world matrix at a time code, in the file's units."""
        matrix = self.up
        for each in reversed(prim.ancestry()):
            ops = self.varying.get(each)
            matrix = product(matrix, local_matrix(ops, time) if ops else self._local[each.index])
        return matrix

    def frame(self, prim: Prim) -> Frame:
        """Returns a prim's pose in the world."""
        return self.world.frame(prim.index)

    def upright(self, vector: Vec) -> Floats:
        """Turns a vector of the stage's world."""
        return transforms.stretched(self.up[:3, :3], vector) + 0.0

    def point_in(self, prim: Prim, point: Floats) -> Floats:
        """Converts a point in a prim's own space to metres along the axes of its `frame`."""
        return transforms.stretched(self.world.stretch[prim.index], point * self.metres) + 0.0

    def target(self, prim: Prim, name: str) -> Prim | None:
        """Returns the prim that a relationship leads to, or None if it has no target."""
        if not (paths := prim.targets(name)):
            return None
        if len(paths) > 1 or paths[0] not in self.by_path:
            message = f"{name} must lead to one active prim, not to {', '.join(paths)}"
            raise InputError("dangling-index", message, f"{prim.path}.{name}")
        return self.by_path[paths[0]]

    def report_loss(self, prim: Prim, message: str) -> None:
        """Reports physics that has no counterpart here."""
        self.log.add_grouped("conversion-loss", prim.path, message)

    @contextmanager
    def reading(self, prim: Prim) -> Iterator[None]:
        """Logs a fault that the block finds in a prim, and goes on after the block."""
        with self.log.catching():
            try:
                yield
            except FieldError as error:
                raise InputError("invalid-value", str(error), prim.path) from None
            except Tf.ErrorException as error:
                message = f"it cannot be read: {complaint(error)}"
                raise InputError("invalid-model", message, prim.path) from None

    @contextmanager
    def reading_kept(self, prim: Prim) -> Iterator[None]:
        """Does the same as `reading`, for a block that builds values from `prim.kept` alone."""
        with self.reading(prim):
            try:
                yield
            except (TypeError, ValueError, LookupError, AttributeError) as error:
                if isinstance(error, InputError) and error.diagnostic.code == "newer-extras":
                    raise
                cause = error.diagnostic.message if isinstance(error, InputError) else error
                message = f"its custom data omiSim cannot be used ({cause}); delete it"
                raise InputError("invalid-value", message, prim.path) from None

    def _add_children(
        self, usd_prim: Any, parent: Prim | None, visible: bool, drawn: bool, depth: int
    ) -> None:
        for child in usd_prim.GetFilteredChildren(Usd.TraverseInstanceProxies()):
            self._add(child, parent, visible, drawn, depth + 1)

    def _add(
        self,
        usd_prim: Any,
        parent: Prim | None,
        visible: bool,
        drawn: bool,
        depth: int,
        instance: Floats | None = None,
    ) -> None:
        """Adds a prim and all below it. `instance` places a prototype of a point instancer."""
        limits.check(depth, NESTING, "prims within one another", str(usd_prim.GetPath()))
        limits.check(len(self.prims) + 1, PRIMS, "prims")
        prim = Prim(usd_prim, len(self.prims), parent, self.time)
        prim.is_copy = instance is not None or bool(parent and parent.is_copy)
        local = np.eye(4)
        with self.reading(prim):
            visible = visible and prim.get("visibility") != "invisible"
            if "purpose" in prim.authored:
                drawn = prim.get("purpose", "default") in _DRAWN_PURPOSES
            if ops := ops_of(prim):
                local = local_matrix(ops, self.time)
            if instance is not None:
                local = product(instance, local)
            elif any(op.MightBeTimeVarying() for op in ops):
                self.varying[prim] = ops
            if "!resetXformStack!" in map(str, np.atleast_1d(prim.get("xformOpOrder", ()))):
                prim.parent = None
        prim.is_drawn = visible and drawn
        self.prims.append(prim)
        self.by_path.setdefault(prim.path, prim)
        self._local.append(local)
        above = self._matrices[prim.parent.index] if prim.parent else self.up
        self._matrices.append(product(above, local))
        if prim.type == "PointInstancer":
            instances = []
            with self.reading(prim):
                instances = list(self._instances(prim))
            for prototype, matrix in instances:
                self._add(prototype, prim, visible, drawn, depth + 1, matrix)
        elif prim.type != "Material":
            self._add_children(usd_prim, prim, visible, drawn, depth)

    def _instances(self, prim: Prim) -> Iterator[tuple[Any, Floats]]:
        """Yields the prototype and the matrix of each active instance of a point instancer."""
        prototypes = [self.stage.GetPrimAtPath(path) for path in prim.targets("prototypes")]
        indices, positions = prim.array("protoIndices", dtype=int), prim.array("positions", 3)
        limits.check(len(indices), PRIMS, "instances", prim.path)
        scales = prim.array("scales", 3)
        turns = [*map(quaternion_of, prim.get("orientationsf") or prim.get("orientations", ()))]
        count = len(indices)
        if len(positions) != count or {len(scales), len(turns)} - {0, count}:
            raise prim.error("positions", "and its other arrays must be as long as protoIndices")
        if not all(0 <= index < len(prototypes) and prototypes[index] for index in {*indices}):
            raise prim.error("protoIndices", "must each name a prototype that exists")
        if any(prim.array(name, 3).any() for name in ("velocities", "angularVelocities")):
            self.report_loss(prim, "the velocities of its instances are not read")
        matrices = Transforms.of(
            positions,
            mathutil.quat_normalize(turns or np.tile(IDENTITY, (count, 1))),
            scales if len(scales) else np.ones((count, 3)),
        ).matrices()
        mask = UsdGeom.PointInstancer(prim.prim).ComputeMaskAtTime(self.time) or [True] * count
        for index, matrix, is_active in zip(indices, matrices, mask, strict=False):
            if is_active:
                yield prototypes[index], matrix


def frame_in(outer: Frame, frame: Frame) -> Frame:
    """Expresses a frame within another, exactly if the two are the same."""
    return (ORIGIN, IDENTITY) if outer == frame else relative_frame(outer, frame)
