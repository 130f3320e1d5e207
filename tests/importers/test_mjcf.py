"""Tests the MJCF importer against MuJoCo and mechanics."""

import numpy as np
import pytest
from pytest import approx

mujoco = pytest.importorskip("mujoco")

from support import mujoco_oracle  # noqa: E402
from support.khronos import assert_other_tools_accept  # noqa: E402
from support.mujoco_oracle import UP  # noqa: E402

from omi_physics import load_scene, mathutil  # noqa: E402
from omi_physics.diagnostics import InputError  # noqa: E402
from omi_physics.scene.convert import convert  # noqa: E402
from omi_physics.scene.validation import validate  # noqa: E402

TETRAHEDRON = "v 0 0 0\nv .2 0 0\nv 0 .2 0\nv 0 0 .2\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
BALL = '<geom size=".1"/>'


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Saves a model in the current folder, which is one below `tmp_path`."""
    (folder := tmp_path / "robot").mkdir()
    monkeypatch.chdir(folder)

    def save(bodies, rest="", name="model.xml"):
        text = f'<mujoco><compiler angle="radian"/><worldbody>{bodies}</worldbody>{rest}</mujoco>'
        (folder / name).write_text(text)
        return folder / name

    return save


def codes(path, **options):
    return {each.code for each in validate(path, **options)}


def stepped(path, seconds):
    """Returns our scene, and MuJoCo's data, after some time from the start."""
    scene, reference = load_scene(path), mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(reference)
    if reference.nkey:
        mujoco.mj_resetDataKeyframe(reference, data, 0)
    reference.opt.timestep, reference.opt.integrator = 5e-4, mujoco.mjtIntegrator.mjINT_IMPLICIT
    mujoco.mj_step(reference, data, round(seconds / 5e-4))
    mujoco.mj_forward(reference, data)
    scene.run(round(seconds * 60))
    return scene, data


def random_tree(rng, depth, names):
    """Returns a body with up to three joints, or none, and its descendants."""

    def numbers(count, size=1.0):
        return " ".join(map(str, rng.uniform(-size, size, count)))

    name, joints = next(names), ""
    for number in range(rng.integers(depth == 3, 4)):
        kind = "slide" if rng.random() < 0.25 else "hinge"
        joints += (
            f'<joint name="j{name}_{number}" type="{kind}" axis="{numbers(3)}" armature=".02"'
            f' pos="{numbers(3, 0.1)}" ref="{numbers(1, 0.5)}" springref="{numbers(1, 0.5)}"'
            f' stiffness="{rng.choice([0, 3])}" damping="{rng.choice([0, 0.3])}"/>'
        )
    below = "".join(
        random_tree(rng, depth - 1, names) for _ in range(rng.integers(1, 3) * (depth > 1))
    )
    return (
        f'<body name="b{name}" pos="{numbers(3, 0.3)}" quat="{numbers(4)}">{joints}'
        f'<geom type="box" size=".1 .06 .04" pos="{numbers(3, 0.1)}" quat="{numbers(4)}"/>'
        f"{below}</body>"
    )


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_weigh_move_and_fall_as_in_mujoco(write, seed):
    path = write(random_tree(np.random.default_rng(seed), 3, iter(range(99))))
    errors = mujoco_oracle.compare(path, path)
    assert {key: errors[key] <= bound for key, bound in mujoco_oracle.BOUNDS.items()} == (
        dict.fromkeys(mujoco_oracle.BOUNDS, True)
    ), errors


def test_it_starts_at_the_home_key_with_its_velocities(write):
    path = write(
        f'<body name="a" pos="0 0 1"><freejoint/>{BALL}<body name="b" pos=".4 0 0">'
        f'<joint type="ball" pos="-.2 0 0"/>{BALL}<body name="c" pos=".4 0 0">'
        f'<joint name="h" axis="0 1 0" pos="-.2 0 0"/>{BALL}</body></body></body>',
        '<keyframe><key name="home" qpos="1 2 3 .8 .6 0 0  .8 0 0 .6  7"'
        ' qvel="1 0 2 0 1 0  .5 0 1  2"/></keyframe>',
    )
    assert load_scene(path).joint_group("h").position == approx([7])
    scene, data = stepped(path, 0.3)
    for name in "abc":
        assert scene.world.position[scene.body(name)] == approx(UP @ data.body(name).xpos, abs=2e-3)


@pytest.mark.parametrize(
    "actuator",
    [
        '<position joint="j" kp="30" kv="2" gear="2"/>',
        '<position joint="j" kp="300" kv="20" forcerange="-1 1" gear="-3"/>',
        '<position joint="j" kp="30" kv="2" ctrlrange="-.1 .1"/>',
        '<velocity joint="j" kv="5" gear="2"/>',
        '<motor joint="j" gear="4" ctrlrange="-1 1"/>',
        '<general joint="j" gainprm="20" biastype="affine" biasprm="3 -40 -2"/>',
    ],
)
@pytest.mark.parametrize("kind", ["hinge", "slide"])
def test_actuators_drive_as_in_mujoco(write, actuator, kind):
    path = write(
        f'<body><joint name="j" type="{kind}" axis="0 1 0" damping=".5" armature=".1"/>'
        '<geom size=".08" pos=".2 0 0"/></body>',
        f'<actuator>{actuator}</actuator><keyframe><key name="home" ctrl=".6"/></keyframe>',
    )
    scene, data = stepped(path, 0.5)
    assert scene.joint_group().position == approx(data.qpos, abs=5e-3)
    assert "conversion-loss" not in codes(path)


def test_a_gripper_is_driven_through_its_tendon_and_equality(write):
    finger = (
        '<body pos="{0} 0 0"><joint name="{1}" type="slide" axis="{0} 0 0" damping="20"/>'
        f"{BALL}</body>"
    )
    path = write(
        finger.format(1, "left") + finger.format(-1, "right"),
        '<tendon><fixed name="t"><joint joint="left" coef=".5"/><joint joint="right" coef=".5"/>'
        '</fixed></tendon><equality><joint joint1="left" joint2="right" polycoef=".01 2 0 0 0"/>'
        '</equality><actuator><position tendon="t" kp="400" kv="30"/></actuator>'
        '<keyframe><key name="home" qpos=".01 0" ctrl=".08"/></keyframe>',
    )
    scene = load_scene(path)
    scene.run(180)
    assert scene.joint_group().position == approx([0.11, 0.05], abs=1e-4)  # their mean is 0.08
    assert "conversion-loss" not in codes(path)


@pytest.mark.parametrize(
    "equality",
    [
        '<connect body1="a" body2="b" anchor=".2 0 .1"/>',
        '<weld body1="b" body2="a" anchor=".1 .2 0"/>',
        '<connect site1="s" site2="t"/>',
    ],
)
def test_connect_and_weld_hold_as_in_mujoco(write, equality):
    path = write(
        f'<body name="a" mocap="true" pos="0 0 1" quat="1 0 0 1">{BALL}'
        '<site name="s" pos=".2 0 0"/>'
        f'</body><body name="b" pos=".4 .2 1" quat="1 0 1 0"><freejoint/>{BALL}'
        '<site name="t" pos="0 0 -.4"/></body>',
        f'<default><equality solref=".002 1"/></default><equality>{equality}</equality>',
    )
    scene, data = stepped(path, 0.3)
    assert scene.counts()["kinematic"] == 1
    row = scene.body("b")
    assert scene.world.position[row] == approx(UP @ data.body("b").xpos, abs=3e-3)
    turn = mathutil.quat_to_matrix(scene.world.orientation[row])
    assert turn == approx(UP @ data.body("b").xmat.reshape(3, 3), abs=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_the_same_bodies_collide_as_in_mujoco(write, seed):
    rng, bodies = np.random.default_rng(seed), ""
    for number in range(8):
        joints = ["", '<joint axis="1 0 0"/>', '<joint axis="1 0 0"/><joint axis="0 1 0"/>']
        body = (
            f'<body name="b{number}" pos=".01 0 0">{rng.choice(joints[number in (3, 7) :])}'
            f'<geom name="g{number}" size=".5" contype="{rng.integers(4)}"'
            f' conaffinity="{rng.integers(4)}"/>'
        )
        bodies += body + "</body>" * 4 * (number in (3, 7))
    path = write(
        bodies, '<contact><exclude body1="b1" body2="b7"/><pair geom1="g3" geom2="g5"/></contact>'
    )
    reference = mujoco.MjModel.from_xml_path(str(path))
    mujoco.mj_forward(reference, data := mujoco.MjData(reference))
    scene = load_scene(path)
    expected = {frozenset(scene.body(f"g{geom}") for geom in pair) for pair in data.contact.geom}
    assert {frozenset(each[:2]) for each in scene.world.overlaps()} == expected


@pytest.mark.parametrize(
    "own, friction",
    [
        ('friction=".2"', 0.5),
        ('friction=".7"', 0.7),
        ('friction=".2" priority="1"', 0.2),
        ('condim="1" priority="1"', 0),
    ],
)
def test_friction_follows_priority_and_condim(write, own, friction):
    scene = load_scene(
        write(
            '<geom type="plane" size="0 0 1" friction=".5"/>'
            '<body name="a" pos="0 0 .05"><freejoint/>'
            f'<geom type="box" size=".2 .2 .05" {own}/></body>',
            '<keyframe><key name="home" qpos="0 0 .05 1 0 0 0" qvel="5 0 0 0 0 0"/></keyframe>',
        )
    )
    assert scene.run(30).linear_velocity[-1, 0, 0] == approx(5 - friction * 9.81 / 2, abs=0.02)


def test_every_kind_of_geom_is_where_mujoco_has_it(write):
    from omi_physics.raycast import raycast

    shapes = [
        'size=".2"',
        'type="box" size=".1 .2 .3"',
        'type="capsule" size=".1 .3"',
        'type="cylinder" size=".1 .3"',
        'type="ellipsoid" size=".1 .2 .3"',
        'type="mesh" mesh="part"',
        'type="hfield" hfield="hill"',
        'type="plane" size="1 1 1"',
    ]
    for number, shape in enumerate(shapes):
        path = write(
            f'<geom {shape} material="m" euler=".3 .2 .1"/>',
            '<asset><mesh file="part.obj" scale="-2 2 2" refpos=".05 .05 .05"/><hfield name="hill"'
            ' nrow="2" ncol="3" size=".4 .3 .2 .1" elevation="2 3 4 0 1 2"/><texture name="t"'
            ' type="2d" builtin="checker" width="4" height="4"/><material name="m" texture="t"/>'
            "</asset>",
        )
        path.with_name("part.obj").write_text(TETRAHEDRON)
        reference = mujoco.MjModel.from_xml_path(str(path))
        mujoco.mj_forward(reference, data := mujoco.MjData(reference))
        start, down = np.array([0.05, -0.04, 2]), np.array([0.0, 0, -1])
        expected = mujoco.mj_ray(reference, data, start, down, None, 1, -1, np.zeros(1, np.int32))
        hit = raycast(load_scene(path).world, UP @ start, UP @ down, 9)
        assert hit.distance == approx(expected, abs=4e-3 if "ellipsoid" in shape else 1e-6), shape
        assert not convert(path, f"{number}.glb").losses
    assert_other_tools_accept(*(path.with_name(f"{number}.glb") for number in range(len(shapes))))


def test_what_has_no_counterpart_is_a_loss(write):
    path = write(
        f'<site name="s"/><body pos="1 0 0"><joint name="j" range="0 1"/>{BALL}'
        '<site name="t"/></body>',
        '<tendon><spatial name="rope"><site site="s"/><site site="t"/></spatial></tendon>'
        '<actuator><muscle name="biceps" joint="j" lengthrange="0 1"/></actuator>'
        '<sensor><jointpos name="encoder" joint="j"/></sensor>',
    )
    result = convert(path, "out.glb")
    assert not result.written and len(result.losses) == 3
    assert all(name in str(result.losses) for name in ("rope", "biceps", "encoder"))
    assert convert(path, "out.glb", allow_loss=True).written
    assert "conversion-loss" not in codes("out.glb")
    assert {each.severity for each in validate(path) if each.code == "conversion-loss"} == {
        "warning"
    }


def test_made_up_names_give_way_to_the_files_own(write):
    path = write(
        f'<body><joint/>{BALL}</body><body name="body1" pos="1 0 0"><joint name="joint0"/>{BALL}'
        "</body>",
        '<equality><connect name="joint0" body1="body1" anchor="0 0 0"/></equality>',
    )
    scene = load_scene(path)
    assert scene.names == ["body1_", "body1"]
    assert list(scene.joints) == ["joint0_", "joint0", "joint0_connect"]


def test_gravity_is_turned_and_is_no_loss_beside_a_plane(write):
    path = write('<geom type="plane" size="0 0 1"/>', '<option gravity="0 3 -4"/>')
    gravity = load_scene(path).spec.gravity
    assert np.multiply(gravity.direction, gravity.gravity) == approx([0, -4, -3])
    assert convert(path, "out.glb").written


def test_validate_finds_the_usual_faults(write):
    path = write(
        f'<body><joint range="1 2"/>{BALL}'
        '<inertial pos="0 0 0" mass="1" diaginertia="1 1 3"/></body>'
        f'<body pos=".1 0 0"><freejoint/>{BALL}</body>'
    )
    assert {"impossible-inertia", "limit-excludes-start", "starts-overlapping"} <= codes(path)
    assert load_scene(path).joint_group().position == approx([1])


def test_fixed_base_fixes_robots_and_not_props(write):
    path = write(
        f'<body name="robot"><freejoint/>{BALL}<body pos="1 0 0"><joint/>{BALL}</body>'
        f'</body><body name="prop" pos="3 0 0"><freejoint/>{BALL}</body>'
    )
    kinds = [body.kind for body in load_scene(path, fixed_base=True).spec.bodies]
    assert kinds == ["static", "dynamic", "dynamic"]


def test_a_missing_mesh_is_an_error_only_if_it_collides(write):
    asset = '<asset><mesh file="gone.stl"/><texture type="2d" file="gone.png"/></asset>'
    shown = write('<geom type="mesh" mesh="gone" contype="0" conaffinity="0"/>', asset)
    assert sum(each.code == "missing-visual" for each in load_scene(shown).diagnostics) == 2
    with pytest.raises(InputError, match="missing-file.*gone.stl"):
        load_scene(write('<geom type="mesh" mesh="gone"/>', asset))


@pytest.mark.parametrize(
    "rest",
    [
        '<include file="../part.xml"/>',
        '<asset><model name="m" file="../part.xml"/></asset>',
        '<asset><mesh file="../part.obj"/></asset>'
        '<worldbody><geom type="mesh" mesh="part"/></worldbody>',
        '<compiler meshdir=".."/><asset><mesh file="part.obj"/></asset>'
        '<worldbody><geom type="mesh" mesh="part"/></worldbody>',
    ],
)
def test_no_file_is_read_outside_the_allowed_folders(write, tmp_path, rest):
    (tmp_path / "part.xml").write_text("<mujoco><worldbody/></mujoco>")
    (tmp_path / "part.obj").write_text(TETRAHEDRON)
    path = write(BALL, rest)
    with pytest.raises(InputError, match="forbidden-uri"):
        load_scene(path)
    assert len(set(load_scene(path, asset_root=tmp_path).asset.files())) == 2


def test_includes_are_limited(write):
    for number in range(40):
        write(BALL, f'<include file="{number + 1}.xml"/>', f"{number}.xml")
    write(BALL, name="40.xml")
    assert len(load_scene("10.xml").spec.bodies[0].colliders) == 31
    assert codes("0.xml") == {"too-large"}
    assert codes(write(BALL, '<include file="model.xml"/>')) == {"invalid-model"}


def test_textures_and_geoms_that_are_not_shown_are_named(write):
    kinds = {"floor": "2d", "ball": "2d", "die": "cube", "bumps": "2d"}
    assets = "".join(
        f'<texture name="{name}" type="{kind}" builtin="checker" width="2" height="2"/>'
        f'<material name="{name}" texture="{name}"/>'
        for name, kind in kinds.items()
    )
    geoms = (
        '<geom type="plane" size="1 1 1" material="floor"/><geom size=".1" material="ball"/>'
        '<geom type="box" size="1 1 1" material="die"/>'
        '<geom name="ballast" size=".1" group="4" contype="0" conaffinity="0"/>'
    )
    found = validate(write(geoms, f"<asset>{assets}</asset>"))
    notes = " ".join(each.message for each in found if each.code == "not-imported")
    assert "'ball', 'die', 'bumps'" in notes and "'ballast'" in notes and "'floor'" not in notes


def test_the_links_that_stacked_joints_need_give_no_warning(write):
    hip = f'<body pos="1 0 0"><joint axis="1 0 0"/><joint axis="0 1 0"/>{BALL}</body>'
    floor = '<geom type="plane" size="1 1 1" pos="0 0 -1"/>'
    found = validate(write(f"{floor}<body><freejoint/>{BALL}{hip}</body>"))
    assert {each.severity for each in found} == {"info"}


@pytest.mark.parametrize(("collides", "severity"), [(1, "error"), (0, "warning")])
def test_a_git_lfs_pointer_is_named(write, collides, severity):
    geom = f'<geom type="mesh" mesh="part" contype="{collides}" conaffinity="0"/>'
    path = write(BALL + geom, '<asset><mesh file="part.stl"/></asset>')
    path.with_name("part.stl").write_text("version https://git-lfs")
    found = validate(path)[0]
    assert found.severity == severity and "git lfs pull" in found.message
