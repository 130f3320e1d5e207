"""Tests the URDF importer against MuJoCo and mechanics, and every verb on its scenes."""

import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

pytest.importorskip("yourdfpy")

from support.commands import cli, cli_json  # noqa: E402
from support.khronos import assert_other_tools_accept  # noqa: E402

from omi_physics import load_scene, massprops  # noqa: E402
from omi_physics.diagnostics import InputError  # noqa: E402
from omi_physics.scene.colliders import combined_shape  # noqa: E402
from omi_physics.scene.convert import convert  # noqa: E402
from omi_physics.scene.formats import find_scene_files  # noqa: E402
from omi_physics.scene.validation import validate  # noqa: E402

TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
BALL = '<sphere radius=".1"/>'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def link(name, mass=1, shape=BALL, origin='xyz="0 0 0"', inertia='ixx=".02" iyy=".03" izz=".04"'):
    inertial = (
        f'<inertial><origin {origin}/><mass value="{mass}"/>'
        f'<inertia ixy=".002" ixz="0" iyz="-.001" {inertia}/></inertial>'
    ) * bool(mass)
    parts = "".join(
        f"<{role}><geometry>{shape}</geometry></{role}>"
        for role in ("visual", "collision")
        if shape
    )
    return f'<link name="{name}">{inertial}{parts}</link>'


def joint(name, kind, parent, child, rest="", origin='xyz=".5 0 0"', axis="0 1 0"):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin {origin}/><axis xyz="{axis}"/>{rest}</joint>'
    )


def write(*parts, name="robot.urdf", head=""):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'{head}<robot name="r">{"".join(parts)}</robot>', encoding="utf-8")
    return path


def arm(name="robot.urdf", shape=BALL):
    return write(
        link("base", shape=shape),
        link("upper"),
        link("tool", 0, ""),
        joint("hinge", "continuous", "base", "upper", '<dynamics damping=".5"/>'),
        joint("flange", "fixed", "upper", "tool"),
        name=name,
    )


def codes(path, **options):
    return {each.code for each in validate(path, **options)}


@pytest.mark.parametrize("seed", range(5))
def test_random_trees_weigh_move_and_fall_as_in_mujoco(seed):
    oracle, rng = pytest.importorskip("support.mujoco_oracle"), np.random.default_rng(seed)

    def numbers(size):
        return " ".join(map(str, rng.uniform(-size, size, 3)))

    def origin():
        return f'xyz="{numbers(0.3)}" rpy="{numbers(3)}"'

    parts = [link(f"l{k}", rng.uniform(0.5, 3), "", origin()) for k in range(8)]
    for k in range(1, 8):
        kind = rng.choice(["revolute", "continuous", "prismatic", "fixed"][: 4 - (k == 1)])
        rest = '<limit lower="-1" upper="2" effort="9" velocity="1"/><dynamics damping=".1"/>'
        parts.append(
            joint(f"j{k}", kind, f"l{rng.integers(k)}", f"l{k}", rest, origin(), numbers(1))
        )
    errors = oracle.compare(path := write(*parts), path)
    assert all(errors[key] <= bound for key, bound in oracle.BOUNDS.items()), errors


def test_fixed_links_are_nodes_of_one_body_and_z_becomes_y():
    scene = load_scene(
        write(link("a"), link("b", 3), joint("j", "fixed", "a", "b", "", 'xyz="0 1 2"'))
    )
    assert scene.names == ["a"] and scene.world.mass.tolist() == [4]
    assert scene.spec.bodies[0].motion.centerOfMass == approx((0, 0.75, 1.5))
    assert scene.node("b").world_pose.position == approx((0, 2, -1))


def test_limits_effort_friction_and_mimic():
    limit = '<limit lower=".2" upper="1" effort="7" velocity="1"/><dynamics friction=".3"/>'
    path = write(
        link("world", 0, ""),
        link("a"),
        link("b"),
        joint("lead", "revolute", "world", "a", limit),
        joint("copy", "prismatic", "a", "b", '<mimic joint="lead" multiplier="-2" offset=".1"/>'),
    )
    scene = load_scene(path)
    group = scene.joint_group()
    assert group.position == approx([0.2, -0.3]) and "limit-excludes-start" in codes(path)
    assert (group.lower[0], group.upper[0], group.max_effort[0]) == (0.2, 1, 7)
    assert scene.joint("lead").friction == 0.3
    scene.run(60)
    assert group.position[0] > 0.3 and group.position[1] == approx(
        0.1 - 2 * group.position[0], abs=1e-3
    )


def test_a_mimic_of_no_joint_and_a_misspelt_element_are_warnings():
    rest = '<mimic joint="gone"/><dinamics/>'
    path = write(link("a"), link("b"), joint("j", "continuous", "a", "b", rest))
    assert {each.code for each in load_scene(path).diagnostics} == {
        "idle-coupling",
        "unknown-field",
    }


def test_planar_and_floating_joints():
    scene = load_scene(
        write(
            link("world", 0, ""),
            link("puck"),
            link("free"),
            joint("table", "planar", "world", "puck", axis="1 0 1"),
            joint("none", "floating", "world", "free", origin='xyz="0 5 0"'),
        )
    )
    moved = np.diff(scene.run(60).position[[0, -1]], axis=0)[0]
    assert moved == approx(np.array([[0.25, -0.25, 0], [0, -0.5, 0]]) * 9.81, abs=0.01)


def test_massless_links():
    scene = load_scene(
        write(
            link("base", 0),
            link("cross", 0, ""),
            link("bob", 2, origin='xyz=".1 0 0"'),
            link("tip", 0),
            joint("x", "continuous", "base", "cross", axis="1 0 0"),
            joint("y", "continuous", "cross", "bob", origin='xyz="0 0 0"'),
            joint("z", "continuous", "bob", "tip"),
        )
    )
    assert scene.spec.bodies[0].kind == "static"
    assert scene.world.mass[1:3].sum() == approx(2) and scene.world.mass[1] < 0.003
    assert scene.world.mass[3] == approx(1000 * 4 / 3 * np.pi * 0.1**3)


def test_links_that_overlap_at_the_start_are_reported_and_kept_apart():
    path = write(
        link("a"),
        link("b"),
        link("c"),
        joint("j", "continuous", "a", "b"),
        joint("k", "continuous", "b", "c", origin='xyz="-.45 0 0"'),
    )
    assert "starts-overlapping" in codes(path) and not load_scene(path).world.overlaps()


def test_an_impossible_inertia_is_found_in_a_merged_link():
    path = write(
        link("a", 9),
        link("b", inertia='ixx=".01" iyy=".01" izz=".03"'),
        joint("j", "fixed", "a", "b"),
    )
    assert any(d.code == "impossible-inertia" and "'b'" in d.message for d in validate(path))


def test_meshes_are_scaled_and_mirrored_and_keep_their_materials():
    from PIL import Image

    Image.new("RGB", (2, 2), "red").save("paint.bmp")
    Path("part.mtl").write_text("newmtl paint\nKd 1 1 1\nmap_Kd paint.bmp\n")
    faces = "f 1/1 3/1 2/1\nf 1/1 2/1 4/1\n"
    Path("shown.obj").write_text(
        f"mtllib part.mtl\nusemtl paint\n{TETRAHEDRON[:32]}vt 0 0\n{faces}"
    )
    Path("Pièce 1.obj").write_text(TETRAHEDRON)
    plain = '<geometry><mesh filename="Pièce 1.obj" scale="-2 3 4"/></geometry>'
    path = write(
        '<material name="blue"><color rgba="0 0 1 1"/></material><link name="a">'
        f'<collision>{plain}</collision><visual>{plain}<material name="blue"/></visual>'
        '<visual><geometry><mesh filename="shown.obj"/></geometry></visual></link>'
    )
    scene = load_scene(path)
    assert massprops.centroid(combined_shape(scene.spec.bodies[0].colliders)) == approx(
        [-0.5, 0.75, 1]
    )
    blue, painted = (each["pbrMetallicRoughness"] for each in scene.asset.json["materials"])
    assert blue["baseColorFactor"] == [0, 0, 1, 1] and "baseColorTexture" in painted
    convert(path, "robot.glb")
    assert_other_tools_accept("robot.glb")


def test_a_dae_has_its_unit_and_not_its_up_axis():
    import trimesh

    text = trimesh.creation.box((100, 200, 300)).export(file_type="dae").decode()
    Path("part.DAE").write_text(text.replace("<up_axis>", '<unit meter="0.01"/><up_axis>'))
    shape = load_scene(arm(shape='<mesh filename="part.DAE"/>')).spec.bodies[0].colliders[0].shape
    assert np.ptp(shape.points, axis=0) == approx([1, 2, 3])


def test_packages_are_found_near_the_file_or_named(tmp_path):
    mesh = '<mesh filename="package://kit/meshes/part.obj"/>'
    for place in (tmp_path / "elsewhere/meshes", Path("src/kit/meshes")):
        place.mkdir(parents=True)
        (place / "part.obj").write_text(TETRAHEDRON)
    assert load_scene(arm("src/kit/urdf/a.urdf", mesh)) and load_scene(
        arm("src/other/a.urdf", mesh)
    )
    path = arm(shape=mesh)
    assert "--package kit=DIR" in cli("run", path).stderr
    assert {"missing-file", "missing-visual"} <= codes(path)
    assert cli("run", path, "--steps", 1, "--package", "kit=../elsewhere").exit_code == 0
    Path("robot.sim.toml").write_text('steps = 1\n[packages]\nkit = "../elsewhere"')
    assert "forbidden-uri" in codes(path)  # a file cannot widen the allowed folders
    assert cli("check", path, "--update", "--asset-root", "..").exit_code == 0


@pytest.mark.parametrize(
    "head, body, code",
    [
        ('<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>', "&b;", "too-large"),
        (f'<!DOCTYPE r [<!ENTITY a "{"a" * 9000}">]>', "&a;" * 9000, "too-large"),
        ('<!DOCTYPE r [<!ENTITY a SYSTEM "other.txt">]>', "&a;", "forbidden-uri"),
        ("", "<a>" * 600 + "</a>" * 600, "too-large"),
        ("", '<xacro:property name="a" value="1"/>', "needs-xacro"),
        ("", link("a", "${m}"), "needs-xacro"),
        ("", link("a", "0,5"), "invalid-model"),
        ("", link("a", "nan"), "invalid-model"),
        ("", link("a", shape="<cone/>"), "invalid-model"),
        ("", link("a") * 2, "invalid-model"),
        ("", link("a") + joint("j", "fixed", "a", "b"), "invalid-model"),
        ("", link("a") + link("b") + joint("j", "hinge", "a", "b"), "invalid-model"),
        (
            "",
            link("a") + link("b") + joint("j", "fixed", "a", "b") + joint("k", "fixed", "b", "a"),
            "invalid-model",
        ),
        ("", "<link", "invalid-model"),
        ("", "", "invalid-model"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_are_refused_with_the_cause(head, body, code):
    with pytest.raises(InputError, match=code):
        load_scene(write(body, head=head))


def test_a_byte_order_mark_and_a_plain_entity_are_read():
    path = write(link("a", "&m;"), head='\ufeff<!DOCTYPE robot [<!ENTITY m "2.5">]>\r\n')
    assert load_scene(path).world.mass.tolist() == [2.5]


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "yourdfpy", None)
    assert 'pip install ".[urdf]"' in cli("run", arm()).stderr


@pytest.mark.parametrize("options", [[], ["--fixed-base"]])
def test_the_converted_file_runs_the_same(options):
    assert cli("convert", path := arm(), "robot.glb", *options).exit_code == 0
    runs = [
        cli_json("run", each, "--ground", "--steps", 40, *given)
        for each, given in ((path, options), ("robot.glb", []))
    ]
    assert runs[0]["state_hash"] == runs[1]["state_hash"]
    assert runs[0]["bodies"]["dynamic"] == 2 - len(options)
    assert cli("diff", path, "robot.glb", *options).exit_code == 0


@pytest.mark.parametrize(
    "command",
    [
        "inspect",
        "validate",
        "convert - a.glb --to khr",
        "convert - a.gltf --to godot --allow-loss",
        "settle - a.glb",
        "cook - a.glb",
        "sweep - --vary upper.mass=1,2 --steps 5 --jobs 1",
        "run - --steps 5 -o a.html -o a.glb -o a.png",
        "audit",
        "check - --update",
    ],
)
def test_every_verb_takes_a_robot(command):
    verb, *rest = command.split()
    result = cli(verb, arm(), "--fixed-base", *rest[1:])
    assert result.exit_code == 0, result.output
    assert all(Path(each).stat().st_size for each in rest if each.startswith("a."))


def test_folders_hold_only_whole_models():
    arm()
    for name, text in {
        "scene.xml": '<mujoco><include file="part.xml"/></mujoco>',
        "part.xml": "<mujoco><worldbody/></mujoco>",
        "colours.xml": "<mujoco><asset/></mujoco>",
        "package.xml": "<package/>",
        "junit.xml": "<testsuites/>",
        "empty.xml": "",
        "robot.urdf.xacro": "<robot/>",
    }.items():
        Path(name).write_text(text)
    assert [path.name for path in find_scene_files(["."])] == ["robot.urdf", "scene.xml"]


def test_two_robots_of_one_name_do_not_share_a_baseline():
    pytest.importorskip("mujoco")
    arm()
    Path("robot.xml").write_text('<mujoco><worldbody><geom size="1"/></worldbody></mujoco>')
    Path("robot.sim.toml").write_text("steps = 5\nfixed_base = true")
    assert "baseline-shared" in cli("check", ".", "--update", "--jobs", 1).stderr
    assert cli("check", "robot.urdf").exit_code == 0 and cli("check", "robot.xml").exit_code == 1


def messages(path, code):
    return " ".join(each.message for each in validate(path) if each.code == code)


def test_a_quaternion_turns_an_origin():
    def robot(turn):
        return write(link("a"), link("b"), joint("j", "fixed", "a", "b", origin=turn))

    def orientation(turn):
        return load_scene(robot(turn)).node("b").world_pose[1]

    assert orientation('quat_xyzw="0 0 1 1"') == approx(orientation(f'rpy="0 0 {np.pi / 2}"'))
    for turn in ('quat_xyzw="0 0 0 0"', 'quat_xyzw="0 0 0 1" rpy="0 0 1"'):
        assert "quat_xyzw" in messages(robot(turn), "invalid-model")


def test_a_misspelt_attribute_is_named_and_needs_no_allow_loss():
    hinge = joint("j", "continuous", "a", "b", '<dynamics dampng="2" K="7"/>')
    found = messages(path := write(link("a"), link("b"), hinge), "unknown-field")
    assert "joint 'j'" in found and "dampng" in found and "damping" in found
    assert "<dynamics K>" in found
    assert convert(path, "robot.glb", to="khr").written


def test_paint_that_is_left_out_is_named():
    from PIL import Image

    trimesh = pytest.importorskip("trimesh")
    Image.new("RGB", (1, 1)).save("wood.png")
    (box := trimesh.creation.box()).visual.vertex_colors = (255, 0, 0, 255)
    box.export("red.ply")
    wood = '</geometry><material name="m"><texture filename="wood.png"/></material></visual>'
    plank = link("plank").replace("</geometry></visual>", wood)
    found = messages(write(plank, link("b", shape='<mesh filename="red.ply"/>')), "not-imported")
    assert "'plank'" in found and "red.ply" in found


def test_diagnostics_name_links_and_say_nothing_of_the_gltf_in_between():
    rod = '<cylinder radius=".1" length=".3"/>'
    small = link("small", inertia='ixx=".004" iyy=".004" izz=".004"').replace(".002", "0")
    path = write(link("big", 500, rod), small, joint("j", "continuous", "big", "small"))
    (found,) = validate(path)
    assert (found.code, found.pointer) == ("extreme-mass-ratio", "")
    assert all(name in found.message for name in ("'j'", "'big'", "'small'"))


def test_cook_takes_a_plain_mesh_with_the_options_of_a_robot():
    Path("part.obj").write_text(TETRAHEDRON)
    assert cli("cook", "part.obj", "part.glb", "--fixed-base", "--no-cache").exit_code == 0


def test_cook_lists_the_losses_of_an_import():
    path = write(link("a"), '<sensor name="imu"/>')
    assert "conversion-loss" in cli("cook", path, "robot.glb", "--no-cache").stderr
