"""A world takes no joint of another for its own, unless one is a copy of the other."""

import copy
import pickle

import pytest
from support.worlds import Z, add, new_world

from omi_physics import joints
from omi_physics.model import ORIGIN, Shape


def two_hinges():
    world = new_world()
    return world, *(
        world.add_joint_constraint(joints.HingeJoint(-1, add(world, Shape.box()), ORIGIN, Z))
        for _ in range(2))


@pytest.mark.parametrize("duplicate", [lambda world: world, copy.copy, copy.deepcopy])
@pytest.mark.parametrize("call", [
    lambda world, a, b: world.remove_joint_constraint(a),
    lambda world, a, b: world.joint_group([a]),
    lambda world, a, b: world.add_coupling(joints.JointCoupling(a, b)),
])
def test_the_joints_of_a_world_that_was_built_alike_are_refused(call, duplicate):
    world, (other, *foreign) = duplicate(two_hinges()[0]), two_hinges()
    with pytest.raises(ValueError, match="not in the"):
        call(world, *foreign)
    assert len(world.joint_constraints) == len(other.joint_constraints) == 2


@pytest.mark.parametrize("duplicate", [
    copy.copy, copy.deepcopy, lambda world: pickle.loads(pickle.dumps(world))])
def test_a_joint_stands_for_its_counterpart_in_a_copy(duplicate):
    world, first, second = two_hinges()
    twin = duplicate(duplicate(world))
    twin.remove_joint_constraint(first)
    world.remove_joint_constraint(twin.joint_constraints[0])
    assert world.joint_constraints == [first] and len(twin.joint_constraints) == 1
