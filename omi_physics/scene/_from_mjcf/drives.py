"""Maps a compiled model's actuators to the drives of its hinges and sliders.

An actuator's force is gain · ctrl + bias₀ + bias₁ · length + bias₂ · velocity. Its length is
gear · position + offset, and the joint gets gear times its force. `ctrl` is that of the start.
"""

from __future__ import annotations

from collections import defaultdict
from math import inf
from typing import NamedTuple

from ...model import JointDrive
from .tree import Tree


class _Transmission(NamedTuple):
    """The length of an actuator, as `gear` times the position of a joint, plus `offset`."""

    joint: int
    gear: float
    offset: float = 0.0


class _Effort(NamedTuple):
    """An effort on a joint: `constant` − `stiffness` · position − `damping` · velocity."""

    constant: float
    stiffness: float
    damping: float
    most: float  # either way


def add_drives(tree: Tree) -> set[int]:
    """Gives each actuated joint a drive. Returns the tendons that a drive stands for."""
    compiled, model = tree.compiled, tree.model
    efforts: dict[int, list[_Effort]] = defaultdict(list)
    tendons, lost, instant = set(), [], []
    for index in range(len(model.actuator_trntype) * compiled.enabled("actuation")):
        name, group = compiled.name("actuator", index), int(model.actuator_group[index])
        if 0 <= group < 31 and model.opt.disableactuator >> group & 1:
            continue
        transmission = _transmission(tree, index)
        if not transmission or not (effort := _effort(tree, index, transmission)):
            lost.append(name)
            continue
        efforts[transmission.joint].append(effort)
        _add_rotor(tree, index, transmission)
        if compiled.word("mjtTrn", model.actuator_trntype[index]) == "tendon":
            tendons.add(int(model.actuator_trnid[index, 0]))
        if compiled.word("mjtDyn", model.actuator_dyntype[index]) != "none":
            instant.append(name)
    for joint, acting in efforts.items():
        _add_drive(tree, joint, _Effort(*map(sum, zip(*acting, strict=True))))
    tree.source.report_loss(
        "these actuators are not motors or servos of one hinge or slider, and are left out", lost)
    tree.source.report_loss("these actuators lose their activation dynamics", instant)
    return tendons


def _transmission(tree: Tree, index: int) -> _Transmission | None:
    """Returns the joint that an actuator moves, or None if that is not one hinge or slider."""
    model = tree.model
    kind = tree.compiled.word("mjtTrn", model.actuator_trntype[index])
    target = int(model.actuator_trnid[index, 0])
    gear = float(model.actuator_gear[model.actuator_outadr[index], 0])
    if kind in ("joint", "jointinparent"):
        return _Transmission(target, gear) if tree.kind(target) else None
    if kind != "tendon":
        return None
    wraps = range(start := model.tendon_adr[target], start + model.tendon_num[target])
    if tree.compiled.word("mjtWrap", model.wrap_type[start]) != "joint":
        return None
    # A fixed tendon whose joints all follow one of them, as a gripper's do, is that joint geared.
    terms = [(gear * model.wrap_prm[wrap], _leader(tree, model.wrap_objid[wrap])) for wrap in wraps]
    if len({term.joint for _, term in terms}) > 1:
        return None
    return _Transmission(terms[0][1].joint, float(sum(share * term.gear for share, term in terms)),
                         float(sum(share * term.offset for share, term in terms)))


def _leader(tree: Tree, joint: int) -> _Transmission:
    """Returns a joint's position in terms of the last joint that its couplings lead to."""
    indices = {each.name: index for index, each in tree.joints.items()}
    found, seen = _Transmission(int(joint), 1.0), {joint}
    while couplings := tree.joints[found.joint].options.couplings:
        first = couplings[0]
        if (leader := indices[first.leader]) in seen:
            break
        seen.add(leader)
        found = _Transmission(leader, found.gear * first.ratio,
                              found.offset + found.gear * first.offset)
    return found


def _effort(tree: Tree, index: int, transmission: _Transmission) -> _Effort | None:
    """Returns what an actuator applies at the start, or None if it is no linear motor or servo."""
    model, word, (_, gear, offset) = tree.model, tree.compiled.word, transmission
    dynamics = word("mjtDyn", model.actuator_dyntype[index])
    bias_type = word("mjtBias", model.actuator_biastype[index])
    if (word("mjtGain", model.actuator_gaintype[index]) != "fixed"
            or bias_type not in ("none", "affine") or model.actuator_plugin[index] >= 0
            or dynamics not in ("none", "integrator", "filter", "filterexact")):
        return None
    gain, input_ = float(model.actuator_gainprm[index, 0]), model.actuator_ctrladr[index]
    constant, per_length, per_speed = (
        model.actuator_biasprm[index, :3].tolist() if bias_type == "affine" else (0.0, 0.0, 0.0))
    if per_length > 0 or per_speed > 0:  # a spring or a damper that pushes the wrong way
        return None
    control, most = float(tree.data.ctrl[input_]), inf
    if dynamics == "integrator":
        control = float(tree.data.act[model.actuator_actadr[index]])
    elif model.actuator_ctrllimited[input_] and tree.compiled.enabled("clampctrl"):
        low, high = model.actuator_ctrlrange[input_].tolist()
        control = min(max(control, low), high)
        if not (per_length or per_speed):  # a motor, whose controls bound its force
            most = max(abs(gain * low + constant), abs(gain * high + constant))
    if model.actuator_forcelimited[index]:
        low, high = model.actuator_forcerange[index].tolist()
        most = min(most, _bound(tree, "actuator", index, low, high))
    force = gain * control + constant + per_length * offset
    return _Effort(gear * force, -per_length * gear * gear, -per_speed * gear * gear,
                   most * abs(gear) if gear else 0.0)


def _bound(tree: Tree, kind: str, index: int, low: float, high: float) -> float:
    """Returns the one bound that stands for a range of force."""
    if low != -high:
        tree.source.report_loss(
            f"{kind} {tree.compiled.name(kind, index)!r}: its force range of {low:g} to {high:g}"
            " becomes the same both ways")
    return max(abs(low), abs(high))


def _add_rotor(tree: Tree, index: int, transmission: _Transmission) -> None:
    """Adds an actuator's own armature and damping to its joint."""
    joint, squared = tree.joints[transmission.joint], transmission.gear * transmission.gear
    armature, damping = tree.model.actuator_armature[index], tree.model.actuator_damping[index]
    joint.options = joint.options.replaced(
        armature=joint.options.armature + squared * armature,
        passiveDamping=joint.options.passiveDamping + squared * damping)


def _add_drive(tree: Tree, index: int, effort: _Effort) -> None:
    model, joint, kind = tree.model, tree.joints[index], tree.kind(index)
    constant, stiffness, damping, most = effort
    if model.jnt_actfrclimited[index]:
        most = min(most, _bound(tree, "joint", index, *model.jnt_actfrcrange[index].tolist()))
    drive = JointDrive(kind, maxForce=most, stiffness=stiffness + 0.0, damping=damping + 0.0)
    if stiffness:
        drive.positionTarget = constant / stiffness + 0.0
    elif damping:
        drive.velocityTarget = constant / damping + 0.0
    elif constant:
        wrench = [0.0] * 6
        wrench[0 if kind == "linear" else 3] = constant
        joint.options = joint.options.replaced(feedforward=wrench)
    joint.definition.drives.append(drive)
