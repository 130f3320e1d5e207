"""Tests `[[joint]]`, by running what it makes."""

import tomllib
from math import pi, radians

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.asset_builder import OBLIQUE, AssetBuilder, box
from support.commands import cli, cli_json
from support.khronos import assert_other_tools_accept
from support.real_files import real_file

from omi_physics import load_scene
from omi_physics.cookery import CookOptions, Recipe, cook
from omi_physics.diagnostics import InputError
from omi_physics.gltf.core.packing import glb_bytes

G = 9.81
HINGE = 'name = "H"; type = "hinge"; a = "Frame"; b = "Door"; limits = [-20, 75]'
MORTAR = 'type = "fixed"; b = "Brick*"; touching = true'


def cooked(source, *tables, **options):
    """Cooks with a `[[joint]]` for each table, whose lines are separated by semicolons."""
    text = "".join(f"[[joint]]\n{table}\n".replace("; ", "\n") for table in tables)
    recipe = Recipe.from_toml(tomllib.loads(text), "")
    options = CookOptions(**{"shape": "box"} | options)
    return cook(getattr(source, "asset", source), options, recipe=recipe)


def scene_of(*arguments, **options):
    return load_scene(cooked(*arguments, **options).asset)


def door(**parent):
    builder = AssetBuilder()
    root = builder.add("Root", **parent)
    frame = builder.add("Frame", box((0.2, 2, 0.2), (-0.1, 1, 0)), root)
    builder.add("Door", box((1, 2, 0.1), (0.5, 1, 0)), frame)
    return builder


def cube():
    """A cube of 8 kg, 1 m below the origin."""
    builder = AssetBuilder()
    builder.add("Cube", box((0.2, 0.2, 0.2)), translation=[0, -1, 0])
    return builder


def wall(columns, rows, shift=0.2, mortar=0.0, **parent):
    builder, brick = AssetBuilder(), box((0.4 - mortar, 0.2 - mortar, 0.2))
    group = builder.add("Bricks", **parent)
    for row, column in np.ndindex(rows, columns):
        place = [0.4 * (column - columns / 2) + shift * (row % 2), 0.2 * row + 0.1, 0]
        builder.add(f"Brick{row}_{column}", brick, group, translation=place)
    return builder


def turn(scene, name):
    """How far a body has turned from its start, as a rotation vector."""
    row = scene.body(name)
    start = Rotation.from_quat(scene.spec.bodies[row].orientation)
    return (Rotation.from_quat(scene.world.orientation[row]) * start.inv()).as_rotvec()


def ends(scene):
    names = [*scene.names, None]
    return {(names[joint.a], names[joint.b]) for joint in scene.joints.values()}


@pytest.mark.parametrize("speed, stop", [(90, 75), (-90, -20)])
@pytest.mark.parametrize("scale", [[1, 1, 1], [-1, 1, 1], [1, 2, -0.5], [0.3, 0.3, 0.3]])
def test_a_door_turns_to_its_stop_about_a_world_axis(scale, speed, stop):
    source = door(scale=scale, rotation=OBLIQUE.as_quat(), translation=[3, 2, 1])
    scene = scene_of(source, f"{HINGE}; motor_speed = {speed}", motion="static")
    scene.run(10)
    assert scene.world.angular_velocity[scene.body("Door")] == pytest.approx(
        [0, radians(speed), 0], abs=0.01
    )
    scene.run(90)
    assert turn(scene, "Door") == pytest.approx([0, radians(stop), 0], abs=0.005)
    assert scene.world.position[scene.body("Door")] == pytest.approx([3, 2, 1], abs=1e-3)


def test_the_door_of_the_kit_swings_to_its_stop():
    table = 'type = "hinge"; a = "wall_doorway"; b = "*_door"; limits = 90'
    scene = scene_of(real_file("kit/wall_doorway.glb"), table, motion="static", shape="hull")
    scene.world.angular_velocity[scene.body("wall_doorway_door")] = 0, 8, 0
    scene.run(120)
    assert turn(scene, "wall_doorway_door") == pytest.approx([0, pi / 2, 0], abs=0.005)


@pytest.mark.parametrize("motion", ["static", "dynamic"])
def test_a_part_of_a_cooked_body_becomes_a_body(motion):
    scene = scene_of(cooked(door(), motion=motion), HINGE)
    frame, leaf = (scene.spec.bodies[scene.body(name)] for name in ("Frame", "Door"))
    assert (frame.kind, leaf.kind, ends(scene)) == (motion, "dynamic", {("Frame", "Door")})
    assert leaf.motion.mass == pytest.approx(200)
    assert leaf.motion.centerOfMass == pytest.approx((0.5, 1, 0))
    if motion == "dynamic":
        assert (frame.motion.mass, *frame.motion.centerOfMass) == pytest.approx((80, -0.1, 1, 0))


@pytest.mark.parametrize("name", ["H", "Door", "Root"])
def test_cooking_again_adds_nothing_and_a_changed_table_replaces_its_joint(name):
    table = HINGE.replace('"H"', f'"{name}"')
    first = cooked(door(), table, motion="static")
    assert glb_bytes(cooked(first, table).asset) == glb_bytes(first.asset)
    scene = scene_of(first, f"{table}; at = [1, 0, 0]")
    assert list(scene.joints) == [name] and scene.names == ["Frame", "Door"]
    assert scene.joints[name].anchor_b(scene.world) == pytest.approx([1, 0, 0])


def test_a_slider_falls_to_its_limit():
    scene = scene_of(cube(), 'type = "Slider"; b = "Cube"; axis = [3, 4, 0]; limits = [-0.5, 1]')
    assert scene.run(90).position[-1, 0] == pytest.approx([-0.3, -1.4, 0], abs=1e-3)


@pytest.mark.parametrize("kind", ['"spring"; at = [0, 0, 0]', '"slider"'])
def test_a_spring_stretches_by_its_load_over_its_stiffness(kind):
    scene = scene_of(cube(), f'type = {kind}; b = "Cube"; stiffness = 800')
    assert scene.run(300).position[-1, 0, 1] == pytest.approx(-1 - 8 * G / 800, abs=1e-3)


def test_a_default_spring_swings_once_a_second():
    scene = scene_of(cube(), 'type = "hinge"; b = "Cube"; at = [1, 0, 0]; target = 30; damping = 0')
    scene.run(30)
    assert turn(scene, "Cube")[1] == pytest.approx(radians(60), rel=0.01)


def test_a_rope_is_slack_up_to_its_length():
    table = 'type = "rope"; b = "Cube"; at = [0, 0, 0]; to = [0, -0.9, 0]; length = 2'
    heights = scene_of(cube(), table).run(90).position[:, 0, 1]
    assert heights[12] == pytest.approx(-1 - G * 0.2**2 / 2, abs=0.01)
    assert heights[-1] == pytest.approx(-2.1, abs=1e-3)


@pytest.mark.parametrize("spin, degrees", [((3, 0, 3), 25), ((0, -3, 0), 40), ((0, 3, 0), 10)])
def test_a_ball_joint_stops_at_its_cone_and_twist(spin, degrees):
    scene = scene_of(
        cube(), 'type = "ball"; b = "Cube"; at = [0, 0, 0]; cone = 25; twist = [-10, 40]'
    )
    scene.world.angular_velocity[0] = spin
    scene.world.linear_velocity[0] = np.cross(spin, (0, -1, 0))
    widest = Rotation.from_quat(scene.run(30).orientation[:, 0]).magnitude().max()
    assert np.degrees(widest) == pytest.approx(degrees, abs=0.3)


def test_patterns_pair_each_body_with_its_own_post_and_marker():
    builder = AssetBuilder()
    doors = builder.add("Doors")
    for number, x in enumerate([0, 5, 10]):
        builder.add(f"Post{2 - number}", box(at=(x, 0, 0)))
        builder.add(f"Pin{number}", translation=[x + 0.5, 0, 0])
        leaf = box(at=(x + 1, 0, 0))
        builder.add(f"DoorHandle{number}", leaf, builder.add(f"Door{x}", leaf, doors))
    table = 'type = "hinge"; a = "Post*"; b = "Door*"; at = "Pin*"'
    scene = scene_of(
        builder, table, table.replace("Door*", "Door5").replace("Post*", "Post1") + "; limits = 9"
    )
    assert ends(scene) == {("Post2", "Door0"), ("Post1", "Door5"), ("Post0", "Door10")}
    assert [j.anchor_a(scene.world)[0] for j in scene.joints.values()] == [0.5, 5.5, 10.5]
    assert [len(j.joint.limits) for j in scene.joints.values()] == [2, 3, 2]


def test_a_chain_follows_the_numbers_in_the_names():
    builder = AssetBuilder()
    for number in (10, 8, 9):
        builder.add(f"Link{number}", box(), translation=[number, 0, 0])
    scene = scene_of(builder, 'type = "ball"; b = "Link*"; chain = true')
    assert ends(scene) == {(None, "Link8"), ("Link8", "Link9"), ("Link9", "Link10")}


@pytest.mark.parametrize("shape", ["box", "hull"])
@pytest.mark.parametrize("mortar", [0, 0.01])
@pytest.mark.parametrize("shift, between_rows", [(0, 4), (0.2, 7)])
def test_bricks_are_welded_across_their_faces(shift, between_rows, mortar, shape):
    source = wall(4, 3, shift, mortar, rotation=Rotation.from_rotvec([0, 0.7, 0]).as_quat())
    scene = scene_of(source, f"{MORTAR}; ground = true", shape=shape)
    assert len(scene.joints) == 3 * 3 + 2 * between_rows + 4
    for joint in scene.joints.values():
        on_b = scene.world.position[joint.b]
        on_a = scene.world.position[joint.a] if joint.a >= 0 else on_b * (1, -1, 1)
        assert joint.anchor_a(scene.world) == pytest.approx((on_a + on_b) / 2, abs=0.011)


def test_a_wall_sleeps_until_a_ball_makes_a_hole_in_it():
    builder = wall(20, 10)
    builder.floor()
    builder.body("Ball", 0.25, motion_fields={"mass": 200}, translation=[0, 0.25, 5])
    result = cooked(builder, f"{MORTAR}; ground = true; break_force = 20000", material="stone")
    scene = load_scene(result.asset)
    assert not scene.run(60, contacts=True).awake[-1].any() and result.diagnostics == []
    assert not any(joint.broken for joint in scene.joints.values())
    ball, hit = scene.body("Ball"), np.array([0, 1.2, 0])
    scene.world.position[ball], scene.world.linear_velocity[ball] = (0, 1.2, 0.5), (0, 0, -40)
    run = scene.run(20, contacts=True)
    moved = np.linalg.norm(run.position[-1] - run.position[0], axis=1) > 0.05
    assert scene.world.position[ball, 2] < -1 and moved[:-1].sum() >= 3
    assert np.linalg.norm(run.position[0, :-1][moved[:-1]] - hit, axis=1).max() < 1
    assert sum(event.kind == "joint" for event in run.events) < len(scene.joints) / 5


@pytest.mark.parametrize("strength, codes", [(0.9, ["weak-joint"]), (1.1, [])])
def test_a_joint_that_cannot_carry_its_load_is_reported(strength, codes):
    result = cooked(cube(), f'type = "fixed"; b = "Cube"; break_force = {strength * 8 * G}')
    assert [found.code for found in result.diagnostics] == codes


def test_a_brick_that_touches_nothing_is_reported():
    builder = wall(2, 1)
    builder.add("BrickAstray", box(), translation=[0, 5, 0])
    (found,) = cooked(builder, MORTAR).diagnostics
    assert found.code == "not-touching" and "BrickAstray" in found.message


@pytest.mark.parametrize(
    "table, pointer, words",
    [
        ('type = "hinj"; b = "Door"', "/type", "hinge"),
        ('b = "Door"', "/type", "must be given"),
        ('type = "hinge"; b = "Dor"', "/b", "Door"),
        ('type = "hinge"; b = "Door"; at = "Fram"', "/at", "Frame"),
        ('type = "hinge"; b = "Door"; limit = 3', "", "limits"),
        ('type = "hinge"; b = "Door"; limits = [3, 1]', "/limits", "lower first"),
        ('type = "hinge"; b = "Door"; axis = [0, 0, 0]', "/axis", "direction"),
        ('type = "hinge"; b = "Door"; motor_force = 0', "/motor_force", "slider"),
        ('type = "hinge"; a = "Door"; b = "Door"', "/a", "both on"),
        ('type = "rope"; b = "Door"', "/at", "no length"),
        ('type = "fixed"; b = "Door"; touching = true', "/touching", "larger gap"),
    ],
)
def test_a_mistake_names_its_key_and_its_cure(table, pointer, words):
    with pytest.raises(InputError, match=words) as caught:
        cooked(door(), table)
    assert caught.value.diagnostic.pointer == f"/joint/0{pointer}"


def test_every_type_is_valid_and_runs_alike_in_each_dialect(tmp_path):
    builder = wall(2, 2)
    kinds = [
        '"fixed"',
        '"ball"; cone = 20',
        '"hinge"; motor_speed = 9; break_torque = 1e6',
        '"slider"; limits = 1',
        '"rope"; length = 1',
        '"spring"; length = 1',
    ]
    for number in range(len(kinds)):
        builder.add(f"Part{number}", box(), translation=[2 * number, 0, 9])
    tables = [f'b = "Part{n}"; at = [{2 * n}, 0.5, 9]; type = {k}' for n, k in enumerate(kinds)]
    tables[-1] = tables[-1].replace("0.5", "1")
    cooked(builder, *tables, f"{MORTAR}; ground = true").save(path := tmp_path / "all.glb")
    expected = load_scene(path).run(30).position
    for dialect in ("omi", "khr"):
        assert (
            cli("convert", path, other := tmp_path / f"{dialect}.glb", "--to", dialect).exit_code
            == 0
        )
        assert load_scene(other).run(30).position == pytest.approx(expected, abs=1e-6)
    assert (
        cli("convert", path, tmp_path / "godot.glb", "--to", "godot", "--allow-loss").exit_code == 0
    )
    assert cli_json("validate", path)["files"][0]["diagnostics"] == []
    assert_other_tools_accept(*tmp_path.glob("*.glb"))


def rack_and_pinion():
    builder = AssetBuilder()
    builder.add("Pinion", box((0.2, 0.2, 0.2)))
    builder.add("Rack", box((1, 0.1, 0.1)), translation=[0, -1, 0])
    return builder


PINION = 'name = "Axle"; type = "hinge"; b = "Pinion"; motor_speed = 90; motor_torque = 1e4'
RACK = 'type = "slider"; b = "Rack"; axis = [1, 0, 0]; ratio = 0.002'


def test_a_rack_follows_its_pinion_by_metres_for_each_degree():
    scene = scene_of(rack_and_pinion(), RACK + '; follows = "Axle"', PINION)
    scene.run(60)
    assert scene.world.position[scene.body("Rack")] == pytest.approx([0.18, -1, 0], abs=1e-3)


@pytest.mark.parametrize("more, message", [("", "needs follows"), ('; follows = "Axel"', "'Axle'")])
def test_a_ratio_needs_a_joint_to_follow(more, message):
    with pytest.raises(InputError, match=message):
        cooked(rack_and_pinion(), RACK + more, PINION)
