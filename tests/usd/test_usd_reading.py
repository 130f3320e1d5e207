"""Tests that stages are read as UsdPhysics defines them. Expected values are worked out by hand."""

from math import inf, pi, radians

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from support.usd_files import BODY, COLLIDER, MASS, ball, by_name, layer, losses, placed, prim, read

from omi_physics import load_scene, massprops, mathutil
from omi_physics.diagnostics import InputError
from omi_physics.model.joints import free_axes
from omi_physics.scene.loading import read_layout

# An L of three unit squares, one unit thick. Its two concave faces start at a corner that a fan
# cannot cover them from.
_OUTLINE = [(2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 0)]
_FACES = [
    [0, 5, 4, 3, 2, 1],
    [6, 7, 8, 9, 10, 11],
    *([i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6] for i in range(6)),
]
L_MESH = f"""point3f[] points = {[(x, y, z) for z in (0, 1) for x, y in _OUTLINE]}
int[] faceVertexCounts = {[len(face) for face in _FACES]}
int[] faceVertexIndices = {[index for face in _FACES for index in face]}"""


def joint(kind, name, a, b, *lines, apis=()):
    ends = [f"rel physics:body{n} = </{end}>" for n, end in enumerate((a, b)) if end]
    return prim(f"Physics{kind}Joint", name, *ends, *lines, apis=apis)


def colliding(spec):
    """Returns the pairs of names of the bodies whose first colliders' filters let them collide."""

    def meet(a, b):
        i, k = a.colliders[0].filter, b.colliders[0].filter
        return min(i, k) < 0 or spec.filters[i].collides_with(spec.filters[k])

    solid = [body for body in spec.bodies if body.colliders]
    return {a.name + b.name for a in solid for b in solid if a.name < b.name and meet(a, b)}


def test_units_and_the_up_axis_are_converted(tmp_path):
    spec = read(
        tmp_path,
        prim("PhysicsScene", "S", "float physics:gravityMagnitude = 162"),
        ball(
            "B",
            placed(translate=(100, 200, 300), rotateZ=90),
            "double radius = 10",
            "float physics:mass = 500",
            "float3 physics:diagonalInertia = (2e4, 3e4, 4e4)",
            "vector3f physics:velocity = (100, 0, 0)",
            "vector3f physics:angularVelocity = (0, 0, 180)",
            apis=[MASS],
        ),
        metadata='metersPerUnit = 0.01\nkilogramsPerUnit = 0.001\nupAxis = "Z"',
    )
    (body,) = spec.bodies
    assert body.position == approx((1, 3, -2))
    assert body.colliders[0].shape.radius == approx(0.1)
    assert body.motion.mass == approx(0.5)
    assert body.motion.inertiaDiagonal == approx((0.002, 0.003, 0.004))
    assert body.motion.linearVelocity == approx((0, 0, -1))  # its X is the stage's Y
    assert body.motion.angularVelocity == approx((0, pi, 0))
    assert np.multiply(spec.gravity.direction, spec.gravity.gravity) == approx((0, -1.62, 0))


def test_a_stage_with_no_units_is_in_centimetres_and_says_so(tmp_path):
    spec = read(tmp_path, ball("B"), metadata="")
    assert spec.bodies[0].motion.mass == approx(4 / 3 * pi * 1e-3)
    assert [found.code for found in spec.diagnostics] == ["assumed-units"]


@pytest.mark.parametrize("seed", range(6))
def test_transforms_agree_with_openusd(tmp_path, seed):
    from pxr import Usd, UsdGeom

    random = np.random.default_rng(seed)

    def ops(order):
        signs = random.choice([-1, 1], 3)
        return placed(
            **{
                "translate": tuple(random.uniform(-5, 5, 3).tolist()),
                f"rotate{order}": tuple(random.uniform(-180, 180, 3).tolist()),
                "scale": tuple((random.uniform(0.5, 2, 3) * signs).tolist()),
            }
        )

    order = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")[seed]
    pivoted = """double3 xformOp:translate:pivot = (1, 2, 3)
        float xformOp:rotateY = 40
        uniform token[] xformOpOrder = [
            "xformOp:translate:pivot", "xformOp:rotateY", "!invert!xformOp:translate:pivot"]"""
    mesh = prim("Mesh", "C", L_MESH, ops(order), apis=[COLLIDER])
    spec = read(
        tmp_path, prim("Xform", "A", pivoted, prim("Xform", "B", ops(order), mesh, apis=[BODY]))
    )
    stage = Usd.Stage.Open(str(tmp_path / "scene.usda"))
    shown = UsdGeom.Mesh(stage.GetPrimAtPath("/A/B/C"))
    matrix = np.array(shown.ComputeLocalToWorldTransform(0))
    expected = np.array(shown.GetPointsAttr().Get()) @ matrix[:3, :3] + matrix[3, :3]
    (body,) = spec.bodies
    (part,) = body.colliders
    in_body = mathutil.quat_rotate(part.orientation, part.shape.points) + part.position
    assert mathutil.quat_rotate(body.orientation, in_body) + body.position == approx(
        expected, abs=1e-5
    )
    assert body.motion.mass == approx(3000 * abs(np.linalg.det(matrix)), rel=1e-5)


@pytest.mark.parametrize(
    ("kind", "lines", "volume", "extent"),
    [
        ("Cube", placed(scale=(1, 2, -3)), 48, (2, 4, 6)),
        ("Sphere", placed(scale=(2, 2, 2)), 32 / 3 * pi, (4, 4, 4)),
        ("Capsule", "", 5 / 12 * pi, (1, 1, 2)),
        ("Cylinder", 'token axis = "X"\n' + placed(scale=(3, 1, 1)), 6 * pi, (6, 2, 2)),
        ("Cone", "double height = 3", pi, (2, 2, 3)),
        ("Cylinder_1", "double radiusTop = 2", 14 / 3 * pi, (4, 4, 2)),
        (
            "Points",
            "point3f[] points = [(0,0,0), (3,0,0)]\nfloat[] widths = [2, 2]",
            8 / 3 * pi,
            (5, 2, 2),
        ),
        ("Mesh", L_MESH, 3, (2, 2, 1)),
        ("Mesh", L_MESH + '\ntoken physics:approximation = "convexHull"', 3.5, (2, 2, 1)),
        ("Mesh", L_MESH + '\ntoken physics:approximation = "convexDecomposition"', 3, (2, 2, 1)),
        ("Mesh", L_MESH + '\ntoken physics:approximation = "boundingCube"', 4, (2, 2, 1)),
        ("Mesh", L_MESH + '\ntoken physics:approximation = "boundingSphere"', 4.5 * pi, (3, 3, 3)),
    ],
    ids=lambda value: value[-22:] if isinstance(value, str) else "",
)
def test_each_collider_has_its_size(tmp_path, kind, lines, volume, extent):
    from omi_physics.scene.colliders import support_distances

    is_decomposed = "Decomposition" in lines
    if is_decomposed:
        pytest.importorskip("trimesh")
    spec = read(tmp_path, prim(kind, "B", lines, apis=[BODY, COLLIDER]))
    (body,) = spec.bodies
    reach = [
        support_distances(body.colliders, [body.frame] * len(body.colliders), sign * np.eye(3))
        for sign in (1, -1)
    ]
    assert sum(reach) == approx(extent, abs=1e-6)
    assert body.motion.mass == approx(1000 * volume, rel=0.02 if is_decomposed else 1e-6)
    assert not losses(spec)


def test_a_concave_face_is_covered_once(tmp_path):
    shape = read(tmp_path, prim("Mesh", "M", L_MESH, apis=[COLLIDER])).bodies[0].colliders[0].shape
    a, b, c = shape.points[shape.indices.T]
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == approx(2 * 3 + 8)


def test_a_ball_rests_on_a_plane_of_a_z_up_stage(tmp_path):
    path = layer(
        tmp_path / "a.usda",
        prim("Plane", "Ground", apis=[COLLIDER]),
        ball("B", placed(translate=(50, 0, 2))),
        metadata='metersPerUnit = 1\nupAxis = "Z"',
    )
    assert load_scene(path).run(90).position[-1, 0] == approx((50, 1, 0), abs=0.01)


def test_mass_follows_the_rules_of_precedence(tmp_path):
    def cube(name, x, *lines):  # of 1 m³
        return prim(
            "Cube",
            name,
            "double size = 1",
            placed(translate=(x, 0, 0)),
            *lines,
            apis=[COLLIDER, MASS, "MaterialBindingAPI"],
        )

    def body(name, *lines):
        return prim("Xform", name, *lines, apis=[BODY, MASS])

    foam = "rel material:binding:physics = </Foam>"
    own = cube("a", 0, "float physics:mass = 30"), cube("b", 4, "float physics:density = 10")
    bodies = by_name(
        read(
            tmp_path,
            prim("Material", "Foam", "float physics:density = 50", apis=["PhysicsMaterialAPI"]),
            body("Water", cube("a", 0)),
            body("OfMaterial", cube("a", 0, foam)),
            body("OfBody", "float physics:density = 7", cube("a", 0, foam)),
            body("OfParts", "float physics:density = 7", *own),
            body("Whole", "float physics:mass = 4", *own),
            body("Disabled", cube("a", 0), cube("b", 4, "bool physics:collisionEnabled = 0")),
            body("Bare"),
            body(
                "Scaled",
                placed(scale=(2, 2, 2)),
                "point3f physics:centerOfMass = (1, 0, 0)",
                "float physics:mass = 3",
                cube("a", 0),
            ),
        )
    )
    assert {name: each.motion.mass for name, each in bodies.items()} == approx(
        {
            "Water": 1000,
            "OfMaterial": 50,
            "OfBody": 7,
            "OfParts": 40,
            "Whole": 4,
            "Disabled": 1000,
            "Bare": 1,
            "Scaled": 3,
        }
    )
    whole = bodies["Whole"].motion  # 3 kg at 0 and 1 kg at 4
    assert whole.centerOfMass == approx((1, 0, 0))
    assert whole.inertiaDiagonal == approx((4 / 6, 4 / 6 + 12, 4 / 6 + 12))
    assert bodies["Scaled"].motion.centerOfMass == approx((2, 0, 0))


def test_nested_disabled_and_kinematic_bodies(tmp_path):
    off = "bool physics:rigidBodyEnabled = 0"
    bodies = by_name(
        read(
            tmp_path,
            prim(
                "Xform",
                "A",
                placed(translate=(1, 0, 0)),
                ball("Inner", placed(translate=(0, 5, 0))),
                ball("Merged", off),
                apis=[BODY],
            ),
            ball("Off", off),
            ball("K", "bool physics:kinematicEnabled = 1"),
            prim("Sphere", "Inactive", apis=[BODY, COLLIDER], metadata="active = false"),
        )
    )
    assert {name: (each.kind, len(each.colliders)) for name, each in bodies.items()} == {
        "A": ("dynamic", 1),
        "Inner": ("dynamic", 1),
        "Off": ("static", 1),
        "K": ("kinematic", 1),
    }
    assert bodies["Inner"].position == (1, 5, 0)


def test_references_payloads_variants_and_instances(tmp_path):
    layer(
        tmp_path / "parts" / "shape.usda",
        prim("Xform", "P", prim("Cube", "C", apis=[COLLIDER])),
        metadata='defaultPrim = "P"',
    )
    layer(tmp_path / "base.usda", ball("FromSublayer"))
    shape = "references = @parts/shape.usda@\ninstanceable = true"
    variants = """variantSet "v" = { "far" (references = @../../absent.usda@) {}
        "near" (payload = @./parts/shape.usda@</P>) {} }"""
    spec = read(
        tmp_path,
        *(prim("Xform", name, apis=[BODY], metadata=shape) for name in "AB"),
        prim(
            "Xform",
            "V",
            variants,
            apis=[BODY],
            metadata='variants = { string v = "near" }\nprepend variantSets = "v"',
        ),
        prim(
            "PointInstancer",
            "Many",
            "int[] protoIndices = [0, 0]",
            "rel prototypes = </Many/P>",
            "point3f[] positions = [(5, 0, 0), (9, 0, 0)]",
            ball("P"),
        ),
        metadata="metersPerUnit = 1\nsubLayers = [@base.usda@]",
    )
    assert [round(body.motion.mass) for body in spec.bodies] == [4189, 8000, 8000, 8000, 4189, 4189]
    assert [body.position[0] for body in spec.bodies[4:]] == [5, 9]
    nodes = spec.source.asset.table("nodes")
    assert len({node["mesh"] for node in nodes if node["name"] == "C"}) == 1
    assert {path.name for path in spec.source.files()} == {"scene.usda", "base.usda", "shape.usda"}


def test_collision_groups_agree_with_openusd(tmp_path):
    from pxr import Usd, UsdPhysics

    random, names = np.random.default_rng(1), "ABCDE"
    for number in range(8):
        groups = []
        for name in names:
            listed = ", ".join(f"</G{each}>" for each in names if random.random() < 0.3)
            groups.append(
                prim(
                    "PhysicsCollisionGroup",
                    f"G{name}",
                    f"rel collection:colliders:includes = </{name}>",
                    f"rel physics:filteredGroups = [{listed}]",
                    'string physics:mergeGroup = "m"'
                    if name in "AB"
                    else f"bool physics:invertFilteredGroups = {int(random.random() < 0.4)}",
                )
            )
        path = layer(tmp_path / f"{number}.usda", *map(ball, names), *groups)
        table = UsdPhysics.CollisionGroup.ComputeCollisionGroupTable(
            stage := Usd.Stage.Open(str(path))
        )
        at = {name: stage.GetPrimAtPath(f"/G{name}").GetPath() for name in names}
        assert colliding(read_layout(path)) == {
            a + b for a in names for b in names if a < b and table.IsCollisionEnabled(at[a], at[b])
        }


def test_filtered_pairs_and_self_collision(tmp_path):
    root = prim(
        "Xform",
        "R",
        "bool physxArticulation:enabledSelfCollisions = 0",
        *map(ball, "CDE"),
        apis=["PhysicsArticulationRootAPI"],
    )
    spec = read(
        tmp_path,
        ball("A", "rel physics:filteredPairs = [</B>, </R/C>]", apis=["PhysicsFilteredPairsAPI"]),
        ball("B"),
        root,
        joint("Fixed", "J", "R/C", "R/D"),
        joint("Fixed", "K", "R/D", "R/E"),
    )
    assert colliding(spec) == {"AD", "AE", "BC", "BD", "BE"}


def test_joints_in_centimetres_and_degrees(tmp_path):
    spec = read(
        tmp_path,
        ball("A"),
        ball("B", placed(scale=(2, 2, 2))),
        joint(
            "Revolute",
            "Hinge",
            "A",
            "B",
            'token physics:axis = "Y"',
            "float physics:lowerLimit = -30",
            "point3f physics:localPos1 = (10, 0, 0)",
            "float physics:breakTorque = 5e4",
            "float drive:angular:physics:stiffness = 1e4",
            "float physxJoint:armature = 300",
            "float drive:angular:physics:targetPosition = 45",
            apis=["PhysicsDriveAPI:angular"],
        ),
        joint(
            "Prismatic",
            "Slider",
            "",
            "B",
            "float physics:upperLimit = 50",
            "float physxMimicJoint:rotX:gearing = -2",
            "rel physxMimicJoint:rotX:referenceJoint = </Hinge>",
            apis=["PhysxMimicJointAPI:rotX"],
        ),
        joint(
            "Spherical",
            "Cone",
            "A",
            "B",
            *(f"float physics:coneAngle{n}Limit = 20" for n in (0, 1)),
        ),
        joint("Distance", "Rope", "A", "B", "float physics:maxDistance = 200"),
        joint(
            "",
            "Six",
            "A",
            "B",
            "float limit:transY:physics:low = 1",
            "float limit:transY:physics:high = -1",
            "float limit:rotZ:physics:high = 90",
            apis=["PhysicsLimitAPI:transY", "PhysicsLimitAPI:rotZ"],
        ),
        joint("Fixed", "Off", "A", "B", "bool physics:jointEnabled = 0"),
        metadata="metersPerUnit = 0.01",
    )
    hinge, slider, cone, rope, six = spec.joints

    def bounds(each):
        last = each.definition.limits[-1]
        return last.linearAxes, last.angularAxes, approx((last.min, last.max))

    assert bounds(hinge) == ((), (1,), (-radians(30), inf))
    assert bounds(slider) == ((0,), (), (-inf, 0.5))
    assert bounds(cone) == ((), (1, 2), (-inf, radians(20)))
    assert bounds(rope) == ((0, 1, 2), (), (-inf, 2))
    assert bounds(six) == ((), (2,), (-inf, pi / 2)) and len(free_axes(six.definition)) == 5
    (drive,) = hinge.definition.drives
    assert (drive.positionTarget, drive.stiffness) == approx((pi / 4, 180 / pi))  # 1 N·m a degree
    assert hinge.frame_b[0] == approx((0.2, 0, 0))
    assert (hinge.options.breakTorque, hinge.options.armature) == approx((5, 0.03))
    assert slider.options.couplings[0].ratio == approx(0.02 * 180 / pi)  # 2 cm a degree
    assert not losses(spec)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (1, -1, 1), (1, 1, -1), (-1, -1, -1)])
def test_a_mirrored_door_opens_to_the_mirrored_place(tmp_path, scale):
    door = ball("Door", placed(translate=(1, 0, 0)), "double radius = 0.1")
    motor = joint(
        "Revolute",
        "J",
        "M",
        "M/Door",
        'token physics:axis = "Y"',
        "float physics:upperLimit = 60",
        "point3f physics:localPos1 = (-1, 0, 0)",
        "float drive:angular:physics:damping = 1",
        "float drive:angular:physics:targetVelocity = 120",
        apis=["PhysicsDriveAPI:angular"],
    )
    path = layer(tmp_path / "a.usda", prim("Xform", "M", placed(scale=scale), door, motor))
    expected = np.multiply((0.5, 0, -(0.75**0.5)), scale)
    assert load_scene(path).run(90).position[-1, 0] == approx(expected, abs=0.01)


def test_mujocos_stacked_joints_are_in_series(tmp_path):
    hips = [
        joint("Revolute", axis, "A", "B", f'token physics:axis = "{axis}"', apis=["MjcJointAPI"])
        for axis in "XYZ"
    ]
    spec = read(tmp_path, ball("A"), ball("B"), *hips)
    assert [(each.a, each.b) for each in spec.joints] == [(0, 2), (2, 3), (3, 1)]
    assert sum(body.motion.mass for body in spec.bodies) == approx(2 * 4000 / 3 * pi)
    assert colliding(spec) == set()


def test_fixed_base_holds_the_root_of_each_floating_robot(tmp_path):
    path = layer(
        tmp_path / "a.usda",
        *map(ball, "ABCDE"),
        joint("Revolute", "J", "B", "A"),
        joint("Revolute", "K", "", "C"),
        joint("Revolute", "L", "C", "D"),
    )
    spec = read_layout(path, fixed_base=True)
    assert [body.name for body in spec.bodies if body.kind == "static"] == ["B"]


def test_time_samples_move_a_kinematic_body(tmp_path):
    turning = """float xformOp:rotateY.timeSamples = { 10: 0, 58: 360 }
        uniform token[] xformOpOrder = ["xformOp:rotateY"]"""
    arm = ball("K", "bool physics:kinematicEnabled = 1", placed(translate=(3, 0, 0)))
    path = layer(
        tmp_path / "a.usda",
        prim("Xform", "Hub", turning, arm),
        metadata="metersPerUnit = 1\nstartTimeCode = 10\nendTimeCode = 58",
    )
    scene = load_scene(path)
    assert scene.run(30).position[-1, 0] == approx((0, 0, -3), abs=1e-4)  # a quarter of 2 s
    assert scene.diagnostics == []


def test_only_what_a_renderer_draws_is_shown(tmp_path):
    spec = read(
        tmp_path,
        ball("B", "color3f[] primvars:displayColor = [(1, 0, 0)]"),
        prim(
            "Xform", "Hidden", 'token visibility = "invisible"', prim("Cube", "C1", apis=[COLLIDER])
        ),
        prim("Xform", "Guides", 'token purpose = "guide"', prim("Cube", "C2")),
        prim("Cube", "C3", 'token purpose = "render"'),
    )
    asset = spec.source.asset
    assert [node["name"] for node in asset.table("nodes") if "mesh" in node] == ["B_visual", "C3"]
    assert asset.table("materials")[0]["pbrMetallicRoughness"]["baseColorFactor"] == [1, 0, 0, 1]
    assert massprops.volume(by_name(spec)["C1"].colliders[0].shape) == 8


def test_what_has_no_counterpart_is_listed_at_its_prim(tmp_path):
    spec = read(
        tmp_path,
        ball(
            "A",
            "float physxRigidBody:maxLinearVelocity = 3",
            "int physxRigidBody:solverPositionIterationCount = 8",
            "float physics:mass.timeSamples = { 0: 1, 5: 2 }",
            apis=[MASS],
        ),
        prim("Mesh", "Jelly", L_MESH, apis=["PhysxDeformableBodyAPI"]),
        prim("PhysxPhysicsGearJoint", "Gears"),
        prim("BasisCurves", "Hair", apis=[COLLIDER]),
    )
    assert {found.pointer for found in losses(spec)} == {
        "/A.physxRigidBody:maxLinearVelocity",
        "/A.physics:mass",
        "/Jelly",
        "/Gears",
        "/Hair",
    }


def test_a_stage_with_no_physics_points_to_cook(tmp_path):
    for prims in ([], [prim("Cube", "C")]):
        with pytest.raises(InputError, match="no-physics.*cook"):
            read(tmp_path, *prims)


def test_what_is_not_shown_is_named(tmp_path):
    def material(name, output, *inputs):
        surface = prim(
            "Shader", "S", 'uniform token info:id = "UsdPreviewSurface"', "token outputs:out",
            *(f"{each}.connect = </{name}/T.outputs:rgb>" for each in inputs),
        )
        image = prim("Shader", "T", "asset inputs:file = @a.png@", "float3 outputs:rgb")
        return prim("Material", name, f"token {output}.connect = </{name}/S.outputs:out>",
                    surface, image)

    Image.new("RGB", (1, 1)).save(tmp_path / "a.png")
    spec = read(
        tmp_path,
        material("Bumpy", "outputs:surface", "normal3f inputs:normal"),
        material("Wood", "outputs:surface", "color3f inputs:diffuseColor"),
        material("Mdl", "outputs:mdl:surface"),
        *(
            ball(f"{name}Ball", f"rel material:binding = </{name}>", apis=["MaterialBindingAPI"])
            for name in ("Bumpy", "Wood", "Mdl")
        ),
        prim("Camera", "Eye"),
        prim("DistantLight", "Sun"),
    )
    notes = {found.pointer for found in spec.diagnostics if found.code == "not-imported"}
    assert notes == {"/Bumpy", "/WoodBall", "/Mdl", "/Eye", "/Sun"}
