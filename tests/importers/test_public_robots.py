"""Tests two robots of `example-robot-data` at the default settings, where that is installed."""

import pytest
from pytest import approx

from omi_physics import load_scene

pytest.importorskip("yourdfpy")
check_robots = pytest.importorskip("tools.check_robots")


def driven(name, joints, pose, stiffness, damping, **options):
    """Returns a scene and a group of its joints, after they have held a pose for 5 s."""
    found = [each for each in check_robots.installed_robots() if each[0].name == name]
    if not found:
        pytest.skip("example-robot-data is not installed")
    path, root = found[0]
    scene = load_scene(path, asset_root=root, **options)
    group = scene.joint_group(joints)
    group.place(pose)
    group.position_target, group.stiffness, group.damping = pose, stiffness, damping
    scene.run(300)
    return scene, group


def test_a_panda_holds_its_pose():
    pose = [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
    _, arm = driven("panda.urdf", "panda_joint*", pose, 4000, 400, fixed_base=True)
    assert arm.position == approx(pose, abs=30 / 4000)  # its weight is under 30 N·m at any joint


def test_an_a1_stands():
    scene, legs = driven("a1.urdf", "*", [0, 0.9, -1.8] * 4, 100, 2, ground=True)
    height = scene.world.position[0, 1] - scene.world.position[scene.body("Ground"), 1]
    assert height == approx(0.4 * 0.6216 + 0.02, abs=0.02)  # two 0.2 m links at 0.9 rad, and a foot
    assert legs.velocity == approx([0] * 12, abs=1e-3)
