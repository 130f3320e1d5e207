"""Tests joint friction, passive damping and armature as settings: edits, copies and files."""

import pickle

import numpy as np
import pytest
from pytest import approx
from support.commands import cli
from support.worlds import DT, X, Y, Z, add, new_world, run

from omi_physics import load_scene, omi_gltf
from omi_physics._util.checks import FieldError
from omi_physics.joints import (
    AngularMotor,
    BallJoint,
    HingeJoint,
    SliderJoint,
    SpringJoint,
    TwoAxisHingeJoint,
)
from omi_physics.model import Shape
from omi_physics.planar import Circle, PhysicsWorld2D, PinJoint
from omi_physics.scene.convert import convert

BOX = Shape.box((0.4, 0.2, 0.3))


def resisting_joints():
    """Each kind of joint holds a body of its own, which its weight moves."""
    world = new_world()
    kinds = (lambda body, at: HingeJoint(-1, body, at, Z + X / 2),
             lambda body, at: SliderJoint(-1, body, X + Y),
             lambda body, at: BallJoint(-1, body, at),
             lambda body, at: TwoAxisHingeJoint(-1, body, at, Z, X),
             lambda body, at: AngularMotor(body, Y, 3, 1))
    for i, make in enumerate(kinds):
        joint = make(add(world, BOX, (0.5, 0, 2 * i + 0.3)), (0, 0, 2 * i))
        joint.friction, joint.passive_damping, joint.armature = 0.3, 0.2, 0.1
        world.add_joint_constraint(joint)
    world.joint_constraints[2].friction = [0, 0, 0, 0.1, 0.2, 2]
    return world


@pytest.mark.parametrize("value", [-1, np.nan, np.inf, "x", None, (1, 2, 3), (1, 1, 1, 1, 1, -1)])
@pytest.mark.parametrize("name", ["friction", "passive_damping", "armature"])
def test_a_bad_value_is_named_and_changes_nothing(name, value):
    joint = resisting_joints().joint_constraints[0]
    before = getattr(joint, name)
    with pytest.raises(FieldError, match=name):
        setattr(joint, name, value)
    assert getattr(joint, name) == before


def test_a_spring_has_no_axis_for_friction():
    world = new_world()
    spring = world.add_joint_constraint(SpringJoint(-1, add(world, BOX), Y))
    with pytest.raises(FieldError, match="friction needs an axis"):
        spring.friction = 1


def test_a_motors_friction_does_not_hold_its_body_up():
    world = resisting_joints()
    assert run(world, 30).linear_velocity[-1, 4] == approx((0, -9.81 / 2, 0), abs=1e-4)


def test_a_joint_that_friction_holds_sleeps_until_that_is_lowered():
    world = new_world()
    hinge = HingeJoint(-1, add(world, BOX, (0.5, 0, 0)), (0, 0, 0), Z)
    hinge.friction, hinge.armature = 5, 0.1
    world.add_joint_constraint(hinge)
    run(world, 90)
    assert not world.awake[hinge.b]
    hinge.friction = 4
    run(world, 30)
    assert hinge.angle(world) < -0.2


@pytest.mark.parametrize("leaves", ["removed", "broken"])
def test_an_impulse_acts_at_once_when_the_joint_with_the_rotor_has_gone(leaves):
    world = new_world()
    hinge = world.add_joint_constraint(HingeJoint(-1, add(world, BOX), (0, 0, 0), Z))
    hinge.armature = 1
    if leaves == "removed":
        world.remove_joint_constraint(hinge)
    else:
        hinge.break_force = 1
        world.step(DT)
    world.apply_impulse(hinge.b, X)
    assert world.linear_velocity[hinge.b][0] == approx(1)


def test_a_snapshot_and_a_pickle_go_on_alike():
    world = resisting_joints()
    run(world, 10)
    world.apply_impulse(0, Y)
    snapshot, twin = world.snapshot(), pickle.loads(pickle.dumps(world))
    expected = run(world, 20).position
    world.joint_constraints[0].armature = 0
    world.restore(snapshot)
    assert np.array_equal(run(world, 20).position, expected)
    assert np.array_equal(run(twin, 20).position, expected)


@pytest.mark.parametrize("form", ["omi", "khr"])
def test_a_saved_and_converted_world_moves_alike(tmp_path, form):
    world = resisting_joints()
    omi_gltf.save_world(world, tmp_path / "saved.gltf")
    convert(tmp_path / "saved.gltf", tmp_path / "converted.glb", to=form)
    expected, found = run(world, 30), run(load_scene(tmp_path / "converted.glb").world, 30)
    assert found.position == approx(expected.position, abs=1e-4)
    assert found.angular_velocity == approx(expected.angular_velocity, abs=1e-3)
    assert "passiveDamping" in cli("inspect", tmp_path / "converted.glb").stdout


@pytest.mark.parametrize("unit", [1, 50])
def test_a_pin_resists_in_its_worlds_unit(unit):
    world = PhysicsWorld2D(units_per_metre=unit)
    wheel = world.add_body(Circle(unit), mass=2)  # 1 kg·m²
    pin = world.add_joint(PinJoint(-1, wheel, (0, 0)))
    pin.friction, pin.passive_damping, pin.armature = unit**2, 2 * unit**2, unit**2
    world.torque[wheel] = 3 * unit**2
    for _ in range(60):
        world.step(DT)
    assert pin.angle_rate(world) == approx(1 - np.exp(-1), rel=2e-3)
