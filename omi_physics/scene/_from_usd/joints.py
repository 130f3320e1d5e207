"""Reads joints: their ends, limits and drives, and the settings that other engines add."""

from __future__ import annotations

from math import inf

import numpy as np

from ... import mathutil
from ..._interchange import mirrors, transforms
from ..._interchange.frames import Frame, compose_frames
from ..._interchange.values import Json
from ..._util.checks import Floats
from ...model import IDENTITY, ORIGIN, Joint, JointDrive, JointLimit
from ...model.joints import JointAxis, only_free_axis
from ...model.options import NO_JOINT_OPTIONS, Coupling, JointOptions
from .._analysis.fields import joint_fields
from .._analysis.matching import changes
from .._imported.links import Z_UP
from .._usd.custom_data import LEADERS
from .._usd.joint_form import AXES, AXIS_NAMES, DEGREE, LOCKED, JointForm, nearest_form
from ..spec import JointSpec
from .bodies import Bodies, unique_names
from .options import kept_options
from .prims import Prim
from .scene import UsdScene, frame_in

JOINT_TYPES = tuple(
    f"Physics{kind}Joint"
    for kind in ("", "Fixed", "Revolute", "Prismatic", "Spherical", "Distance")
)
_UNLIMITED = 1e30  # exporters write the largest float32 for infinity
# The attributes of PhysX, Newton and MuJoCo for each option. Angles in their units are radians.
_ENGINE_OPTIONS = {
    "armature": (
        "physxJointAxis:{}:armature",
        "physxJoint:armature",
        "newton:armature",
        "mjc:armature",
    ),
    "friction": ("physxJointAxis:{}:dynamicFrictionEffort", "newton:friction", "mjc:frictionloss"),
    "passiveDamping": ("mjc:damping",),
}


def read_joints(scene: UsdScene, bodies: Bodies) -> dict[Prim, JointSpec]:
    """Returns the enabled joints, by their prims."""
    return _JointReader(scene, bodies).joints


class _JointReader:
    """The state of one `read_joints`. The result is in `joints`."""

    def __init__(self, scene: UsdScene, bodies: Bodies) -> None:
        self._scene, self._bodies = scene, bodies
        self.joints: dict[Prim, JointSpec] = {}
        self._signs: dict[Prim, float] = {}  # -1 where a mirror reverses a joint's position
        prims = [prim for prim in scene.prims if prim.type in JOINT_TYPES]
        for prim, name in zip(prims, unique_names(prims), strict=True):
            with scene.reading(prim):
                if prim.is_copy:
                    scene.report_loss(prim, "a joint in a point instancer is left out")
                elif prim.flag("physics:jointEnabled", True):
                    self._add(prim, name)
                if prim not in self.joints:
                    prim.used |= prim.authored
        for prim, joint in self.joints.items():
            with scene.reading(prim):
                if couplings := self._couplings(prim):
                    joint.options = joint.options.replaced(couplings=couplings)

    def _add(self, prim: Prim, name: str) -> None:
        (a, world_a, signs_a), (b, world_b, signs_b) = self._end(prim, 0), self._end(prim, 1)
        if a == b:
            message = "its joint has both ends on one body, or on none, so it is left out"
            self._scene.log.add_grouped("idle-joint", prim.path, message)
            return
        definition = self._definition(prim)
        options = self._options(prim, definition)
        turn = mirrors.matching_signs(
            np.array([world_a[1], world_b[1]]), np.array([signs_a, signs_b])
        )
        world_b = world_b[0], mirrors.half_turned(world_b[1], turn)
        self._signs[prim] = mirrors.position_sign(definition, signs_a)
        frames = [
            frame if row < 0 else frame_in(self._scene.frame(self._bodies.all[row].prim), frame)
            for row, frame in ((a, world_a), (b, world_b))
        ]
        prim.get("physics:excludeFromArticulation")  # every joint is solved alike
        self.joints[prim] = JointSpec(
            name,
            mirrors.mirrored_joint(definition, signs_a),
            a,
            b,
            frames[0],
            frames[1],
            prim.flag("physics:collisionEnabled", False),
            options=mirrors.mirrored_options(options, signs_a),
        )

    def _end(self, prim: Prim, end: int) -> tuple[int, Frame, Floats]:
        """Returns an end's row or -1, its frame in the world, and -1 for each mirrored axis."""
        scene, target = self._scene, self._scene.target(prim, f"physics:body{end}")
        position = prim.vector(f"physics:localPos{end}", ORIGIN)
        rotation = prim.rotation(f"physics:localRot{end}")
        if not np.isfinite(position).all():
            raise prim.error(f"physics:localPos{end}", "must be finite")
        if not target:
            turn = IDENTITY if scene.up[1, 1] else Z_UP
            frame = scene.upright(position * scene.metres), mathutil.quat_mul(turn, rotation)
            return -1, (tuple(frame[0].tolist()), tuple(frame[1].tolist())), np.ones(3)
        signs = transforms.signs_of(scene.world.stretch[target.index])
        local = scene.point_in(target, position), mirrors.mirrored_rotation(rotation, signs)
        body = self._bodies.solid(target)
        return body.row if body else -1, compose_frames(scene.frame(target), local), signs

    def _unit(self, kind: str) -> float:
        """Returns the file's unit of position on an axis, in metres or radians."""
        return self._scene.metres if kind == "linear" else DEGREE

    def _load_unit(self, kind: str) -> float:
        """Returns the file's unit of force or of torque."""
        scene = self._scene
        return scene.kilograms * scene.metres * (1 if kind == "linear" else scene.metres)

    def _gain_unit(self, kind: str) -> float:
        """Returns the file's unit of load for each of its lengths, or for each radian."""
        return self._load_unit(kind) / (self._scene.metres if kind == "linear" else 1)

    def _definition(self, prim: Prim) -> Joint:
        """Returns a joint's limits and drives: those that it keeps, unless it has been edited."""
        read = self._form(prim).joint()
        if "joint" in prim.kept:
            with self._scene.reading_kept(prim):
                kept = Joint(
                    [JointLimit(**each) for each in prim.kept["joint"]["limits"]],
                    [JointDrive(**each) for each in prim.kept["joint"]["drives"]],
                )
                written = joint_fields(nearest_form(kept).joint())
                if not any(changes(written, joint_fields(read), 1e-5)):
                    return kept
        return read

    def _form(self, prim: Prim) -> JointForm:
        form, names = JointForm(), {name: axis for axis, name in AXIS_NAMES.items()}
        kind = prim.type.removeprefix("Physics").removesuffix("Joint")
        if kind in ("Fixed", "Revolute", "Prismatic", "Spherical"):
            form.ranges = dict.fromkeys(AXES[:3] if kind == "Spherical" else AXES, LOCKED)
        along = "XYZ".index(prim.token("physics:axis", ("X", "Y", "Z"), "X"))
        if kind in ("Revolute", "Prismatic"):
            axis = JointAxis("angular" if kind == "Revolute" else "linear", along)
            names[axis.type] = axis
            form.ranges[axis] = self._range(
                prim, "physics:lowerLimit", "physics:upperLimit", axis.type
            )
            if f"PhysicsDriveAPI:{axis.type}" not in prim.apis:
                self._add_spring(prim, form, axis)
        elif kind == "Spherical":
            self._add_cone(prim, form, along)
        elif kind == "Distance":
            self._add_distance(prim, form, "physics:minDistance", "physics:maxDistance")
        for name, axis in names.items():
            if f"PhysicsLimitAPI:{name}" in prim.apis:
                low, high = f"limit:{name}:physics:low", f"limit:{name}:physics:high"
                form.ranges[axis] = self._range(prim, low, high, axis.type)
            if f"PhysicsDriveAPI:{name}" in prim.apis:
                form.drives[axis] = self._drive(prim, f"drive:{name}:physics", axis)
        if "PhysicsLimitAPI:distance" in prim.apis:
            self._add_distance(
                prim, form, "limit:distance:physics:low", "limit:distance:physics:high"
            )
        return form

    def _add_spring(self, prim: Prim, form: JointForm, axis: JointAxis) -> None:
        """Reads MuJoCo's spring, whose stiffness is for each radian, if it pulls towards 0."""
        if prim.number("mjc:springref", 0):
            return
        if stiffness := prim.number("mjc:stiffness", 0, 0) * self._gain_unit(axis.type):
            form.drives[axis] = JointDrive(
                axis.type, axis=axis.axis, positionTarget=0, stiffness=stiffness
            )

    def _range(self, prim: Prim, low_name: str, high_name: str, kind: str) -> tuple[float, float]:
        low, high, unit = prim.number(low_name, -inf), prim.number(high_name, inf), self._unit(kind)
        if low > high:
            return LOCKED
        return low * unit if low > -_UNLIMITED else -inf, high * unit if high < _UNLIMITED else inf

    def _add_distance(self, prim: Prim, form: JointForm, low_name: str, high_name: str) -> None:
        """A negative bound is none."""
        low, high = max(prim.number(low_name, -1), 0), prim.number(high_name, -1)
        high = high if 0 <= high < _UNLIMITED else inf
        if low > high:
            raise prim.error(low_name, f"must be at most {high_name}, {high:g}, not {low:g}")
        if (low, high) != (0, inf):
            form.distance = low * self._scene.metres, high * self._scene.metres

    def _add_cone(self, prim: Prim, form: JointForm, along: int) -> None:
        first, second = (prim.number(f"physics:coneAngle{n}Limit", -1) * DEGREE for n in range(2))
        if first == second >= 0:
            form.cone = along, first
            return
        # To lean towards the next axis is to turn about the one after that.
        for angle, about in ((first, along + 2), (second, along + 1)):
            if angle >= 0:
                form.ranges[JointAxis("angular", about % 3)] = -angle, angle
                self._scene.report_loss(prim, "its elliptical cone becomes a limit about each axis")

    def _drive(self, prim: Prim, prefix: str, axis: JointAxis) -> JointDrive:
        mode = prim.token(f"{prefix}:type", ("force", "acceleration"), "force")
        unit, load = self._unit(axis.type), self._load_unit(axis.type)
        gain = load / unit
        if mode == "acceleration":  # whose gains have no unit of mass or length
            gain = 1 if axis.type == "linear" else 1 / DEGREE
        most = prim.number(f"{prefix}:maxForce", inf, 0)
        return JointDrive(
            axis.type,
            mode,
            axis.axis,
            most * load if most < _UNLIMITED else inf,
            prim.number(f"{prefix}:targetPosition", 0) * unit,
            prim.number(f"{prefix}:targetVelocity", 0) * unit,
            prim.number(f"{prefix}:stiffness", 0, 0) * gain,
            prim.number(f"{prefix}:damping", 0, 0) * gain,
        )

    def _options(self, prim: Prim, definition: Joint) -> JointOptions:
        scene, found = self._scene, Json()
        for name, kind in (("breakForce", "linear"), ("breakTorque", "angular")):
            if (load := prim.number(f"physics:{name}", inf, 0)) < _UNLIMITED:
                found[name] = max(load * self._load_unit(kind), 1e-9)  # which must be above 0
        free = only_free_axis(definition)
        if free or prim.type == "PhysicsSphericalJoint":
            kind = free.type if free else "angular"
            for option, names in _ENGINE_OPTIONS.items():
                unit = self._load_unit(kind) if option == "friction" else self._gain_unit(kind)
                given = [prim.number(name.format(kind), 0, 0) for name in names]
                if value := next(filter(None, given), 0):
                    found[option] = value * unit
        return kept_options(scene, prim, NO_JOINT_OPTIONS, **found)

    def _couplings(self, prim: Prim) -> list[Coupling]:
        """Returns the couplings in which a joint follows: ours, Newton's and PhysX's."""
        scene, mimics = self._scene, []
        if "newton:mimicJoint" in prim.authored:
            numbers = prim.number("newton:mimicCoef1", 1), prim.number("newton:mimicCoef0", 0)
            leader = scene.target(prim, "newton:mimicJoint")
            mimics += [(leader, *numbers)] * prim.flag("newton:mimicEnabled", True)
        for axis in ("rotX", "rotY", "rotZ"):  # position + gearing · leader + offset = 0
            if f"PhysxMimicJointAPI:{axis}" in prim.apis:
                prefix = f"physxMimicJoint:{axis}"
                prim.get(f"{prefix}:referenceJointAxis")
                mimics.append(
                    (
                        scene.target(prim, f"{prefix}:referenceJoint"),
                        -prim.number(f"{prefix}:gearing", 1),
                        -prim.number(f"{prefix}:offset", 0),
                    )
                )
        found: dict[Prim, tuple[float, float]] = {}  # by leader, in metres and radians
        own = only_free_axis(self.joints[prim].definition)
        for leader, ratio, offset in mimics:
            other = leader in self.joints and only_free_axis(self.joints[leader].definition)
            if leader and own and other:
                unit = self._unit(own.type)
                found[leader] = ratio * unit / self._unit(other.type), offset * unit
            else:
                scene.report_loss(prim, "it mimics a joint, but the two are not hinges or sliders")
        with scene.reading_kept(prim):
            kept = zip(prim.targets(LEADERS), prim.kept.get("couplings", ()), strict=False)
            for path, (ratio, offset) in kept:
                if (leader := scene.by_path.get(path)) in self.joints:
                    found[leader] = float(ratio), float(offset)
        sign = self._signs[prim]
        return [
            Coupling(
                self.joints[leader].name, ratio * sign * self._signs[leader], offset * sign + 0.0
            )
            for leader, (ratio, offset) in found.items()
        ]
