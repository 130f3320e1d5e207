"""Sorts a level's dynamic bodies into loose props and those that are meant to move."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .. import mathutil
from .._util.checks import Floats, Vec
from ..model import DYNAMIC
from ..scene import Scene
from ..scene._config.joint_inputs import JointInputs
from ..scene.select import select_bodies
from ..scene.settings import Settings, prefix_errors, with_tables
from ..scene.spec import BodySpec
from .findings import Finding
from .prop_codes import SEVERITY

_FALL_MARGIN = 2.0  # m below the lowest point of the level: a prop there has fallen out


class Props:
    """The dynamic bodies of a level that has not been stepped yet.

    `rows` lists them all. An assembly is a body with all that is jointed to it, and `assembly` has
    that of each row. One is `driven` if something sets it in motion on purpose, and `anchored` if
    a joint ties it to the level. The others are `loose`. One is `thrown` if it has a starting
    velocity.
    """

    def __init__(self, scene: Scene, settings: Settings) -> None:
        self.spec, world = scene.spec, scene.world
        bodies = self.spec.bodies
        self.rows = [row for row in scene.recorded if bodies[row].kind == DYNAMIC]
        dynamic = set(self.rows)
        ends = [(joint.a, joint.b) for joint in self.spec.joints]
        self.assembly = connected(self.rows, (pair for pair in ends if dynamic.issuperset(pair)))
        self.driven = self._whole(_driven_rows(scene, settings))
        tied = (pair for pair in ends if not dynamic.issuperset(pair))
        self.anchored = self._whole(row for pair in tied for row in pair)
        speeds = mathutil.length([world.linear_velocity, world.angular_velocity]).max(axis=0)
        self.thrown = self._whole(np.flatnonzero(speeds).tolist())
        meant = self.driven | self.anchored
        self.loose = [
            row
            for row in self.rows
            if row not in meant and bodies[row].node >= 0 and not bodies[row].options.sensor
        ]

        gravity = np.multiply(world.gravity.direction, world.gravity.gravity)
        self.gravity = float(mathutil.length(gravity))  # m/s²
        self.down = gravity / (self.gravity or 1)  # all zeros if there is no gravity
        low, high = world.aabb_min, world.aabb_max
        bounded = np.isfinite([low, high]).all(axis=(0, 2), keepdims=True)
        low, high = np.where(bounded, [low, high], world.position)
        self.radius = mathutil.length(high - low) / 2  # m, of each row
        self._centers = np.zeros((len(bodies), 3))  # of mass, in each body's frame
        for row in self.rows:
            self._centers[row] = world.mass_properties(row).center
        self.start = self.centers(range(len(bodies)), world.position, world.orientation)
        depths = np.maximum(low * self.down, high * self.down).sum(axis=1)
        self._bottom = float(depths.max(initial=-np.inf)) + _FALL_MARGIN

    def _whole(self, rows: Iterable[int]) -> set[int]:
        """Returns every body of the assemblies that `rows` are in."""
        firsts = {self.assembly[row][0] for row in rows if row in self.assembly}
        return {row for first in firsts for row in self.assembly[first]}

    def centers(self, rows: Iterable[int], position: Floats, orientation: Floats) -> Floats:
        """Returns the centres of mass of `rows` at these poses, which may be of many frames."""
        return position + mathutil.quat_rotate(orientation, self._centers[list(rows)])

    def is_out(self, rows: list[int], centers: Floats) -> NDArray[np.bool_]:
        """Tells which of `rows` are wholly below the level, with their centres at these places."""
        return np.asarray(mathutil.dot(centers, self.down) > self._bottom + self.radius[rows])

    def finding(
        self,
        code: str,
        row: int,
        text: str,
        *,
        position: Vec | None = None,
        others: Iterable[int] = (),
        step: int | None = None,
    ) -> Finding:
        """Makes a finding about a prop, by default at its start. `text` follows its name."""
        body = self.spec.bodies[row]
        x, y, z = np.round(self.start[row] if position is None else position, 4).tolist()
        return Finding(
            code,
            SEVERITY[code],
            self.spec.source.pointer(body),
            f"{body.name!r} {text}",
            (x + 0.0, y + 0.0, z + 0.0),
            round(float(self.radius[row]), 4),
            (body.name, *(self.spec.bodies[other].name for other in others)),
            step,
        )


def connected(rows: Iterable[int], links: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    """Returns, for each row, all the rows that links lead to from it. Those share one list."""
    groups = {row: [row] for row in rows}
    for a, b in links:
        smaller, larger = sorted((groups[a], groups[b]), key=len)
        if smaller is not larger:
            larger += smaller
            groups.update(dict.fromkeys(smaller, larger))
    return groups


def _driven_rows(scene: Scene, settings: Settings) -> set[int]:
    """Returns the bodies that a motor, a vehicle, a timed input or their own settings move."""
    spec = scene.spec
    rows = {row for row, body in enumerate(spec.bodies) if _is_pushed(body)} | {*spec.vehicles}
    for joint in spec.joints:
        if any(drive.velocityTarget or drive.positionTarget for drive in joint.definition.drives):
            rows |= {joint.a, joint.b}
    inputs = sorted(enumerate(with_tables(settings).input), key=lambda item: item[1].at)
    planner = JointInputs(scene, settings.dt)
    with prefix_errors(settings.path):
        for index, given in inputs:
            if given.body is not None:
                rows.update(select_bodies(scene, given.body, f"/input/{index}/body").values())
            else:
                for name in planner.plan(given, f"/input/{index}")[0]:
                    rows |= {scene.joints[name].a, scene.joints[name].b}
    return rows


def _is_pushed(body: BodySpec) -> bool:
    """Tells whether the file gives a body a constant force, torque or lift."""
    rises = body.motion is not None and body.motion.gravityFactor < 0
    return rises or any(body.options.force) or any(body.options.torque)
