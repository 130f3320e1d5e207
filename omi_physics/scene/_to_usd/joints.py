"""Writes joints, each as the most specific type of UsdPhysics that fits it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict
from math import inf

from ..._interchange import model_json
from ...model import DYNAMIC, JointDrive
from .._analysis.fields import joint_fields
from .._usd.custom_data import LEADERS
from .._usd.joint_form import AXES, AXIS_NAMES, DEGREE, LOCKED, JointForm, nearest_form
from ..spec import JointSpec
from .prims import Prim
from .stage import StageWriter

_ARTICULATED = ("PhysicsRevoluteJoint", "PhysicsPrismaticJoint", "PhysicsFixedJoint")


def write_joints(stage: StageWriter) -> None:
    """Writes every joint, except one between two static bodies, which UsdPhysics forbids."""
    bodies = stage.spec.bodies
    joints = [
        joint
        for joint in stage.spec.joints
        if any(row >= 0 and bodies[row].moves for row in (joint.a, joint.b))
    ]
    prims = {joint.name: _add_joint(stage, joint) for joint in joints}
    for joint in joints:
        _write_options(stage, joint, prims)
    _mark_articulations(stage, joints, prims)


def _add_joint(stage: StageWriter, joint: JointSpec) -> Prim:
    form, name = nearest_form(joint.definition), joint.name.removesuffix(f"#{joint.node}")
    prim = _add_typed(stage.scope("Joints"), name, form)
    for end, (row, frame) in enumerate(((joint.a, joint.frame_a), (joint.b, joint.frame_b))):
        if row >= 0:
            prim.relate(f"physics:body{end}", [stage.bodies[row].prim])
        prim.set(f"physics:localPos{end}", "point3f", frame[0])
        prim.set(f"physics:localRot{end}", "quatf", frame[1])
    if joint.collide:
        prim.set("physics:collisionEnabled", "bool", True)
    if joint_fields(form.joint()) != joint_fields(joint.definition):
        prim.keep(joint=asdict(joint.definition))
    if not form.is_exact:
        stage.note_kept(joint, "such limits or drives as these, so the nearest are written")
    return prim


def _add_typed(scope: Prim, name: str, form: JointForm) -> Prim:
    """Adds a joint with its limits and drives."""
    free, is_undriven = form.free, not form.drives
    if not free and is_undriven and not form.distance:
        return scope.child(name, "PhysicsFixedJoint")
    if len(free) == 1 and form.drives.keys() <= {*free} and not form.distance:
        (kind, axis), is_hinge = free[0], free[0].type == "angular"
        prim = scope.child(name, "PhysicsRevoluteJoint" if is_hinge else "PhysicsPrismaticJoint")
        prim.set("physics:axis", "uniform token", "XYZ"[axis])
        names = "physics:lowerLimit", "physics:upperLimit"
        _set_range(prim, names, form.ranges.get(free[0], (-inf, inf)), kind)
        for drive in form.drives.values():
            _add_drive(prim, kind, drive)
    elif free == AXES[3:] and len(form.ranges) == 3 and is_undriven and not form.distance:
        prim = scope.child(name, "PhysicsSphericalJoint")
        if form.cone:
            prim.set("physics:axis", "uniform token", "XYZ"[form.cone[0]])
            for index in range(2):
                prim.set(f"physics:coneAngle{index}Limit", "float", form.cone[1] / DEGREE)
    elif form.distance and not form.ranges and is_undriven:
        prim = scope.child(name, "PhysicsDistanceJoint")
        _set_range(prim, ("physics:minDistance", "physics:maxDistance"), form.distance, "linear")
    else:
        prim = scope.child(name, "PhysicsJoint")
        for each in AXES:
            if bounds := form.ranges.get(each):
                # A low bound above the high one locks the axis.
                _add_limit(prim, AXIS_NAMES[each], None if bounds == LOCKED else bounds, each.type)
            if each in form.drives:
                _add_drive(prim, AXIS_NAMES[each], form.drives[each])
        if form.distance:
            _add_limit(prim, "distance", form.distance, "linear")
    return prim


def _set_range(prim: Prim, names: tuple[str, str], bounds: tuple[float, float], kind: str) -> None:
    for name, bound in zip(names, bounds, strict=True):
        if abs(bound) < inf:
            prim.set(name, "float", bound / DEGREE if kind == "angular" else bound)


def _add_limit(prim: Prim, name: str, bounds: tuple[float, float] | None, kind: str) -> None:
    prim.apply(f"PhysicsLimitAPI:{name}")
    names = f"limit:{name}:physics:low", f"limit:{name}:physics:high"
    _set_range(prim, names, bounds or (1, -1), kind if bounds else "linear")


def _add_drive(prim: Prim, name: str, drive: JointDrive) -> None:
    """Adds a drive. An angular one's targets are in degrees, and its gains are for each degree."""
    unit = DEGREE if drive.type == "angular" else 1.0
    prim.apply(f"PhysicsDriveAPI:{name}")
    prim.set(f"drive:{name}:physics:type", "uniform token", drive.mode)
    for key, value in {
        "maxForce": drive.maxForce,
        "targetPosition": (drive.positionTarget or 0) / unit,
        "targetVelocity": (drive.velocityTarget or 0) / unit,
        "stiffness": drive.stiffness * unit,
        "damping": drive.damping * unit,
    }.items():
        if value < inf:
            prim.set(f"drive:{name}:physics:{key}", "float", value)


def _write_options(stage: StageWriter, joint: JointSpec, prims: dict[str, Prim]) -> None:
    prim, options = prims[joint.name], model_json.options(joint.options)
    for name in ("breakForce", "breakTorque"):
        if name in options:
            prim.set(f"physics:{name}", "float", options.pop(name))
    if not options:
        return
    stage.note_kept(joint, ", ".join(options))
    if couplings := [each for each in options.pop("couplings", ()) if each["leader"] in prims]:
        prim.relate(LEADERS, [prims[each["leader"]] for each in couplings], custom=True)
        prim.keep(couplings=[[each["ratio"], each["offset"]] for each in couplings])
    prim.keep(options=options)


def _mark_articulations(
    stage: StageWriter, joints: list[JointSpec], prims: dict[str, Prim]
) -> None:
    """Marks each tree of two or more hinges, sliders and welds, such as a robot."""
    dynamic = {row for row, body in enumerate(stage.spec.bodies) if body.kind == DYNAMIC}
    outward, inward = defaultdict(list), defaultdict(list)
    for joint in joints:
        outward[joint.a].append(joint)
        inward[joint.b].append(joint)
    marked: set[object] = set()  # the paths of the roots, and of their ancestors
    roots: set[object] = set()
    for row in sorted(dynamic):
        if any(joint.a in dynamic for joint in inward[row]) or len(inward[row]) > 1:
            continue
        tree = [*inward[row], *outward[row]]
        for joint in tree:
            if not (
                joint.b in dynamic
                and len(inward[joint.b]) == 1
                and prims[joint.name].spec.typeName in _ARTICULATED
                and joint.options.breakForce == joint.options.breakTorque == inf
                and (joint.a < 0 or not stage.spec.bodies[joint.a].moves or joint.a in dynamic)
            ):
                break
            tree += outward[joint.b] if joint.b != row else []
        else:
            root = prims[tree[0].name] if inward[row] else stage.bodies[row].prim
            above = root.path.GetPrefixes()
            if len(tree) > 1 and root.path not in marked and roots.isdisjoint(above):  # none nest
                root.apply("PhysicsArticulationRootAPI")
                roots.add(root.path)
                marked.update(above)
