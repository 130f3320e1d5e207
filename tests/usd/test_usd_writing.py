"""Tests the USD that `convert` writes: with OpenUSD's parser and validators, and by reading it."""

import io
import subprocess
import zipfile
from math import degrees, inf, pi

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from support.commands import COMMAND, SCENES, cli
from support.samples import SAMPLES, samples
from support.usd_files import COLLIDER, Usd, losses, prim, validator_findings

from omi_physics import load_scene, model
from omi_physics._interchange.channels import Channel
from omi_physics._interchange.scene_graph import SceneGraph
from omi_physics.gltf.core.meshes import MeshReader
from omi_physics.model import CollisionFilter, Joint, JointDrive, JointLimit, Motion, Shape
from omi_physics.model.options import (
    BodyOptions,
    Coupling,
    JointOptions,
    PairFriction,
    WorldOptions,
)
from omi_physics.scene._to_gltf.export import export_spec
from omi_physics.scene.animation import Animation
from omi_physics.scene.colliders import ColliderSpec
from omi_physics.scene.comparison import diff_scenes
from omi_physics.scene.convert import convert
from omi_physics.scene.loading import read_layout
from omi_physics.scene.spec import BodySpec, GravityVolumeSpec, JointSpec, SceneSpec, pack_pose
from omi_physics.scene.visuals import NodeSpec, Surface, VisualMaterial

BALL = (ColliderSpec(Shape.sphere(0.5)),)
HINGE = [JointLimit((0, 1, 2), (0, 1), 0, 0)]
TURNED = (0, 0.5**0.5, 0, 0.5**0.5)  # a quarter turn about Y


def round_trip(source, output, **options):
    """Converts with no loss, checks the file, and returns its stage."""
    result = convert(source, output, **options)
    assert result.losses == [] and result.written
    assert diff_scenes(source, output) == [] and validator_findings(output) == []
    return Usd.Stage.Open(str(output))


def jointed(*joints):
    bodies = [BodySpec(name, Motion(), pack_pose((x, 0, 0)), BALL) for x, name in enumerate("ABC")]
    return SceneSpec(bodies, list(joints))


def textured():
    """Returns a scene whose two bodies show one mesh, of a textured and a plain triangle."""
    Image.new("RGB", (2, 2), "red").save(image := io.BytesIO(), "PNG")
    points, corners = np.eye(3), np.array([[0, 1, 2]])
    uvs = np.array([[0, 0], [1, 0.25], [0.5, 1]])
    surfaces = (
        Surface(
            points, corners, uvs=uvs, material=VisualMaterial("Paint é", texture=image.getvalue())
        ),
        Surface(-points, corners, material=VisualMaterial("Blue", (0, 0, 1, 0.5), 1, 0.25)),
    )
    spec = jointed()
    spec.nodes = [NodeSpec(f"Look{row}", row, surfaces=surfaces, scale=(1, 2, 3)) for row in (0, 1)]
    return spec


@pytest.mark.parametrize("path", samples("**/*.gltf", "**/*.glb"))
def test_every_public_sample_comes_back_or_lists_its_losses(tmp_path, path):
    result = convert(path, output := tmp_path / "a.usdz", allow_loss=True, asset_root=SAMPLES)
    assert validator_findings(output) == []
    differences = diff_scenes(path, output, asset_root=SAMPLES)
    assert {each.kind for each in differences} <= {"vehicle", "part"}
    assert len(result.losses) == len(differences)
    assert all(str(d) in loss.message for d, loss in zip(differences, result.losses, strict=True))


def test_openusd_parses_the_physics_that_was_meant(tmp_path):
    from pxr import UsdPhysics

    motion = Motion(mass=3, linearVelocity=(2, 0, 0), angularVelocity=(0, pi, 0))
    box = ColliderSpec(Shape.box((1, 2, 3)))
    drive = JointDrive("angular", "force", 2, 40, pi / 2, None, 180 / pi, 0)
    hinge = Joint([*HINGE, JointLimit((), (2,), -0.5, 1)], [drive])
    spec = SceneSpec(
        [BodySpec("Box", motion, pack_pose((0, 5, 0), TURNED), (box,))],
        [JointSpec("Hinge", hinge, -1, 0, options=JointOptions(breakForce=70))],
    )
    stage = round_trip(spec, tmp_path / "a.usda")
    parsed = UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/"])
    body, cube, joint, scene = (
        parsed[getattr(UsdPhysics.ObjectType, kind)][1][0]
        for kind in ("RigidBody", "CubeShape", "RevoluteJoint", "Scene")
    )
    assert [*body.position, *body.linearVelocity] == approx([0, 5, 0, 0, 0, 2], abs=1e-6)
    assert [*body.angularVelocity, *cube.halfExtents] == approx([0, 180, 0, 0.5, 1, 1.5], abs=1e-4)
    assert (joint.limit.lower, joint.limit.upper) == approx((degrees(-0.5), degrees(1)))
    assert (joint.drive.targetPosition, joint.drive.stiffness, joint.drive.forceLimit) == approx(
        (90, 1, 40)
    )
    assert (joint.axis, joint.breakForce) == (UsdPhysics.Axis.Z, 70)
    assert [*scene.gravityDirection, scene.gravityMagnitude] == approx([0, -1, 0, 9.81])
    inertia = stage.GetAttributeAtPath("/World/Box.physics:diagonalInertia").Get()
    assert [*inertia] == approx([13 / 4, 10 / 4, 5 / 4])


def test_every_shape_and_option_comes_back(tmp_path):
    points = np.random.default_rng(0).normal(size=(20, 3))
    heights = np.array([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [np.nan, 0.7, 0.8]])
    shapes = [
        Shape.plane(),
        Shape.plane(2, inf),
        Shape.plane(2, 3, True),
        Shape.heightfield(heights, (3, 4.1)),
        Shape.convex(points),
        Shape.capsule(),
        Shape("capsule", radiusBottom=0.2, radiusTop=0.4),
        *(Shape("cylinder", radiusBottom=b, radiusTop=t) for b, t in ((1, 0), (0, 1), (1, 2))),
    ]
    bodies = [
        BodySpec(
            f"{kind}{n}",
            Motion(kind, gravityFactor=0.5),
            pack_pose((n, 0, 0), TURNED),
            (ColliderSpec(shape, (0, 1, 0), material=n % 2),),
        )
        for kind in ("static", "dynamic")
        for n, shape in enumerate(shapes)
    ]
    bodies += [
        BodySpec(
            "Heavy",
            Motion(mass=inf, inertiaDiagonal=(1, inf, 2)),
            colliders=BALL,
            options=BodyOptions(asleep=True, dominance=3, sleepTime=inf),
        ),
        BodySpec("Sensor", None, pack_pose((0, 9, 0)), triggers=BALL, parent=len(bodies)),
    ]
    materials = [
        model.Material(0.9, 0.8, 0.1, "minimum", None),
        model.Material(0.1, 0.1, 1, None, "maximum"),
    ]
    options = WorldOptions(slop=0.01, pairFriction=(PairFriction((1, -1), 0.3, 0.2),))
    spec = SceneSpec(bodies, materials=materials, options=options, gravity=model.Gravity(gravity=0))
    round_trip(spec, tmp_path / "a.usdc")
    assert "kept-as-custom-data" in {
        each.code for each in convert(spec, tmp_path / "b.usd").diagnostics
    }


def test_random_joints_and_filters_come_back(tmp_path):
    random = np.random.default_rng(3)

    def some(items):
        return tuple(each for each in items if random.random() < 0.4)

    def limit():
        low, high = [(0, 0), (-0.5, 0.5), (-inf, 0.7), (0.2, 0.9), (0.3, 0.3)][random.integers(5)]
        axes = some(range(3)) or (0,)
        ends = (axes, ()) if random.random() < 0.5 else ((), axes)
        return JointLimit(*ends, low, high, *[(inf, 0), (50, 2)][int(random.random() < 0.3)])

    for number in range(5):
        joints = [
            JointSpec(
                f"J{n}",
                Joint(
                    [limit() for _ in range(3)],
                    [
                        JointDrive("angular", "acceleration", axis, 9, 0.4, None, 5, 1)
                        for axis in some(range(3))
                    ],
                ),
                n % 3 - 1,
                2,
                ((n, 0, 0), TURNED),
                collide=bool(n % 2),
            )
            for n in range(8)
        ]
        spec = jointed(*joints)
        spec.filters = [CollisionFilter((name,), None, some("xyz")) for name in "xy"]
        spec.filters.append(CollisionFilter(("z",), some("xyz") or None, (), True))
        for body in spec.bodies:
            body.colliders = (BALL[0]._replace(filter=int(random.integers(-1, 3))),)
        round_trip(spec, tmp_path / f"{number}.usda")


def test_a_robot_is_an_articulation_with_filtered_pairs(tmp_path):
    follows = JointOptions(armature=0.1, couplings=(Coupling("J1", -2, 0.1),))
    spec = jointed(
        JointSpec("J1", Joint(HINGE), 0, 1), JointSpec("J2", Joint(HINGE), 1, 2, options=follows)
    )
    spec.filters = [CollisionFilter(("a",), None, ("c",)), CollisionFilter(("c",))]
    for row, index in ((0, 0), (2, 1)):
        spec.bodies[row].colliders = (BALL[0]._replace(filter=index),)
    stage = round_trip(spec, tmp_path / "a.usda")
    assert "PhysicsArticulationRootAPI" in stage.GetPrimAtPath("/World/A").GetAppliedSchemas()
    assert stage.GetRelationshipAtPath("/World/A.physics:filteredPairs").GetTargets() == [
        "/World/C"
    ]


def test_an_edit_in_another_program_wins_over_the_custom_data(tmp_path):
    spec = jointed(JointSpec("Soft", Joint([*HINGE, JointLimit((), (2,), -1, 1, 50)]), 0, 1))
    spec.filters = [CollisionFilter(("a",), None, ("a",))]
    for body in spec.bodies:
        body.colliders = (BALL[0]._replace(filter=0),)
    stage = round_trip(spec, path := tmp_path / "a.usda")
    stage.GetAttributeAtPath("/World/Joints/Soft.physics:upperLimit").Set(90)
    stage.GetAttributeAtPath("/World/A.physics:diagonalInertia").Set((1, 1, 1))
    stage.RemovePrim("/World/CollisionGroups")
    stage.Save()
    edited = read_layout(path)
    limit = edited.joints[0].definition.limits[-1]
    assert (limit.max, limit.stiffness) == (approx(pi / 2), inf)
    assert edited.bodies[0].motion.inertiaDiagonal == (1, 1, 1) and edited.filters == []


def test_names_that_usd_forbids_come_back(tmp_path):
    names = ["Crate.001", "Crate 001", "9 lives", "箱", 'a"/b', "World", "Joints"]
    spec = SceneSpec(
        [BodySpec(name, Motion(), pack_pose((x, 0, 0)), BALL) for x, name in enumerate(names)],
        [JointSpec("the hinge", Joint(HINGE), 0, 1)],
    )
    stage = round_trip(spec, path := tmp_path / "a.usda")
    assert stage.GetPrimAtPath("/World1/Crate_001").GetMetadata("displayName") == "Crate.001"
    read = read_layout(path)
    assert [each.name for each in read.bodies + read.joints] == [*names, "the hinge"]


@pytest.mark.parametrize("name", ["a.usda", "a.usdz"])
def test_meshes_materials_and_textures_come_back(tmp_path, name):
    source = export_spec(textured()).asset
    stage = round_trip(source, path := tmp_path / name)
    assert len(stage.GetPrototypes()) == 1
    st = stage.GetAttributeAtPath("/World/A/Look0/Look0_mesh/Geometry.primvars:st").Get()
    assert np.array(st)[:3].tolist() == [[0, 1], [1, 0.75], [0.5, 0]]
    asset = read_layout(path).source.asset
    shown = [node for node in asset.table("nodes") if "mesh" in node]
    assert [(node["mesh"], node["scale"]) for node in shown] == [(0, [1, 2, 3])] * 2
    assert asset.table("materials") == [
        each | {"pbrMetallicRoughness": approx_colours(each)} for each in source.table("materials")
    ]
    first = asset.entry("meshes", 0).children("primitives")[0]
    mesh, named = MeshReader(asset).with_attributes(first, ())
    assert mesh.corners.tolist() == [np.eye(3).tolist()]
    assert named["TEXCOORD_0"][mesh.triangles[0]].tolist() == [[0, 0], [1, 0.25], [0.5, 1]]


def approx_colours(material):
    given = material["pbrMetallicRoughness"].items()
    return {key: value if isinstance(value, dict) else approx(value) for key, value in given}


def test_an_animation_is_a_listed_loss_that_plays_alike(tmp_path):
    spec = jointed()
    spec.bodies[1].motion, spec.bodies[1].animated = Motion("kinematic"), True
    times = np.array([0.0, 1.5])
    spec.animation = Animation(
        SceneGraph(["B"], [()]),
        [
            Channel(0, "translation", "LINEAR", times, np.array([[1.0, 0, 0], [1, 3, 0]])),
            Channel(0, "rotation", "LINEAR", times, np.array([(0, 0, 0, 1), TURNED])),
        ],
    )
    spec.animation.rows[1] = 0
    assert convert(spec, source := tmp_path / "a.glb").written
    output = tmp_path / "a.usda"
    assert cli("convert", source, output).exit_code == 1 and not output.exists()
    assert cli("convert", source, output, "--allow-loss").exit_code == 0
    first, second = (load_scene(each).run(120) for each in (source, output))
    assert second.name.tolist() == first.name.tolist()
    assert second.position == approx(first.position, abs=1e-4)
    assert second.position[45, 1] == approx((1, 1.5, 0), abs=1e-4)
    assert second.orientation[-1, 1] == approx(TURNED, abs=1e-4)


def test_the_same_input_gives_the_same_bytes(tmp_path):
    convert(textured(), source := tmp_path / "a.glb")
    convert(source, first := tmp_path / "first.usdz")
    subprocess.run([*COMMAND, "convert", source, second := tmp_path / "second.usdz"], check=True)
    assert first.read_bytes() == second.read_bytes()
    with zipfile.ZipFile(first) as archive:
        starts = [e.header_offset + 30 + len(e.filename) + len(e.extra) for e in archive.infolist()]
    assert len(starts) == 2 and all(start % 64 == 0 for start in starts)


def test_a_dialect_of_gltf_is_refused(tmp_path):
    result = cli("convert", SCENES / "chain.gltf", tmp_path / "a.usd", "--to", "khr")
    assert result.exit_code == 2 and "leave out --to" in result.stderr


def test_a_gravity_volume_that_an_import_drops_is_a_loss(tmp_path):
    zone = BodySpec("Zone", triggers=(ColliderSpec(Shape.sphere(1)),))
    moon = model.Gravity(gravity=1.6)
    spec = SceneSpec([zone], volumes=[GravityVolumeSpec(0, moon)], gravity=moon)
    assert convert(spec, path := tmp_path / "zone.usda").written
    assert not losses(read_layout(path))
    # A plane needs KHR, which has no volumes. The world's gravity is kept, so it is no loss.
    path.write_text(path.read_text() + prim("Plane", "Floor", apis=[COLLIDER]))
    (loss,) = losses(spec := read_layout(path))
    assert "'Zone'" in loss.message and "gravity volumes" in loss.message
    assert spec.gravity.gravity == approx(1.6)
