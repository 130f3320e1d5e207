"""Tests `cook_shape`, collider fitting and mesh repair, on solids of known size and volume."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from support.asset_builder import UPRIGHT, box, rotated
from trimesh import creation

from omi_physics import massprops
from omi_physics._geometry.mesh import Mesh
from omi_physics._util.checks import FieldError
from omi_physics.cookery import CookOptions, cook_shape
from omi_physics.cookery.fit import fit_mesh
from omi_physics.cookery.repair import repair
from omi_physics.cookery.solid import Solid


def plain(mesh):
    return Mesh(np.array(mesh.vertices, np.float32).astype(float), np.array(mesh.faces))


def fitted(mesh, shape="auto", static=False, **options):
    return fit_mesh(plain(mesh), shape, static, CookOptions(**options))


def inverted(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1])


@pytest.mark.parametrize(
    ("mesh", "kind", "fields"),
    [
        (creation.icosphere(2, 0.7), "sphere", {"radius": 0.7}),
        (creation.uv_sphere(0.01, (12, 12)), "sphere", {"radius": 0.01}),
        (creation.capsule(1, 0.3, (16, 16)), "capsule", {"radius": 0.3, "height": 1}),
        (creation.cylinder(0.5, 2), "cylinder", {"radius": 0.5, "height": 2}),
        (creation.cylinder(1, 0.1), "cylinder", {"radius": 1, "height": 0.1}),
        (creation.cylinder(0.025, 2), "cylinder", {"radius": 0.025, "height": 2}),
        # Its three moments are equal and its sides odd, so neither gives the axis away.
        (creation.cylinder(1, 3**0.5, 15), "cylinder", {"radius": 1, "height": 3**0.5}),
    ],
)
def test_a_turned_round_solid_becomes_its_primitive(mesh, kind, fields):
    (piece,) = fitted(rotated(mesh, (0.3, 0.2, 0.1))).pieces
    assert piece.shape.type == kind
    assert {name: getattr(piece.shape, name) for name in fields} == pytest.approx(fields, rel=0.01)
    assert piece.position == pytest.approx((0.3, 0.2, 0.1), abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_any_crate_becomes_its_box(seed):
    random = np.random.default_rng(seed)
    size = random.uniform(0.1, 1, 3) * 10.0 ** random.integers(-2, 3)
    mesh = box(size).subdivide()
    mesh.vertices = Rotation.random(rng=random).apply(mesh.vertices) + size
    fit = fitted(mesh)
    assert fit.shape == "box"
    assert sorted(fit.pieces[0].shape.size) == pytest.approx(sorted(size), rel=1e-4)
    assert fit.pieces[0].position == pytest.approx(size, rel=1e-4)


@pytest.mark.parametrize("mesh", [creation.cone(1, 2), creation.cylinder(1, 1, 6)])
def test_other_convex_solids_become_their_own_hull(mesh):
    fit = fitted(rotated(mesh))
    assert fit.shape == "hull"
    assert (fit.volume_error, fit.distance) == pytest.approx((0, 0), abs=1e-5)


@pytest.mark.parametrize("budget", [4, 12, 64])
def test_a_hull_keeps_to_its_budget_and_is_never_decomposed_for_it(budget):
    fit = fitted(creation.icosphere(3).apply_scale((1, 2, 3)), max_vertices=budget)
    assert (fit.shape, fit.vertices) == ("hull", budget)
    assert fit.volume_error < 0 < fit.distance


def test_the_report_measures_a_ball_in_a_box():
    fit = fitted(creation.icosphere(4), "box")
    assert fit.volume_error == pytest.approx(6 / np.pi - 1, rel=0.01)
    assert fit.distance == pytest.approx(3**0.5 - 1, rel=0.01)


def test_a_looser_tolerance_takes_a_cheaper_shape():
    ball = creation.icosphere(1)
    assert [fitted(ball, tolerance=t).shape for t in (0.02, 0.1)] == ["hull", "sphere"]


@pytest.mark.parametrize("shape", ["box", "sphere", "capsule", "cylinder"])
def test_a_primitive_that_is_asked_for_holds_every_point(shape):
    points = np.random.default_rng(1).normal(size=(60, 3)) * (3, 1, 0.5)
    (piece,) = cook_shape(points, strategy=shape).parts
    x, y, z = Rotation.from_quat(piece.orientation).inv().apply(points - piece.position).T
    solid, beyond = piece.shape, np.maximum(abs(y) - piece.shape.height / 2, 0)
    reach = {
        "box": lambda: np.abs([x, y, z]).T / solid.size * 2,
        "sphere": lambda: np.sqrt(x * x + y * y + z * z) / solid.radius,
        "capsule": lambda: np.sqrt(x * x + z * z + beyond**2) / solid.radius,
        "cylinder": lambda: np.maximum(np.hypot(x, z) / solid.radius, abs(y) * 2 / solid.height),
    }[shape]()
    assert reach.max() == pytest.approx(1, abs=1e-6)


def test_convex_parts_are_fitted_one_by_one_and_merged_to_the_budget():
    legs = [box((0.1, 1, 0.1), (x, 0.5, z)) for x in (-0.9, 0.9) for z in (-0.4, 0.4)]
    table = trimesh.util.concatenate([box((2, 0.1, 1), (0, 1, 0)), *legs])
    assert [piece.shape.type for piece in fitted(table).pieces] == ["box"] * 5
    merged = fitted(table, max_hulls=3)  # the nearer legs pair up
    volumes = sorted(massprops.volume(piece.shape) for piece in merged.pieces)
    assert volumes == pytest.approx([0.09, 0.09, 0.2], rel=1e-4)


def test_loose_sheets_each_get_a_piece_and_a_mass():
    corners = np.random.default_rng(0).random((30, 3))
    leaves = trimesh.Trimesh(corners, np.arange(30).reshape(-1, 3))
    fit = fitted(leaves)
    assert (len(fit.pieces), fit.repaired.inside_out) == (10, False)
    assert fit.solid.moments.volume == pytest.approx(leaves.area * 0.001, rel=0.05)
    assert fit.distance < 0.002


def test_static_geometry_with_a_dent_or_no_inside_stays_a_triangle_mesh():
    steps = box((40, 20, 40)) + box((1, 0.1, 1), (0, 10.05, 0))  # within the tolerance, yet felt
    sheet = trimesh.Trimesh([(0, 0, 0), (0, 0, 1), (1, 0, 0)], [(0, 1, 2)])
    shapes = [fitted(mesh, static=True).shape for mesh in (steps, sheet, box())]
    assert shapes == ["trimesh", "trimesh", "box"]


def _damaged():
    whole = box((1, 2, 3))
    mixed = whole.faces.copy()
    mixed[::3] = mixed[::3, ::-1]
    corners = whole.triangles.reshape(-1, 3)
    return {
        "inside out": inverted(whole),
        "mixed winding": trimesh.Trimesh(whole.vertices, mixed),
        "no lid": trimesh.Trimesh(whole.vertices, whole.faces[whole.face_normals[:, 1] < 1]),
        "torn": trimesh.Trimesh(whole.vertices, whole.faces[2:]),
        "unwelded": trimesh.Trimesh(corners, np.arange(36).reshape(-1, 3), process=False),
        "double-sided": trimesh.Trimesh(whole.vertices, np.r_[whole.faces, whole.faces[:, ::-1]]),
        "doubled": whole + whole,
    }


@pytest.mark.parametrize("damage", _damaged())
def test_a_damaged_crate_is_still_that_crate(damage):
    fit = fitted(rotated(_damaged()[damage]))
    assert fit.shape == "box"
    assert fit.solid.moments.volume == pytest.approx(6, rel=1e-3)


def test_a_concave_solid_with_a_hole_is_closed_and_keeps_its_volume():
    ring = creation.torus(1, 0.3, 24, 12)
    repaired = repair(plain(trimesh.Trimesh(ring.vertices, ring.faces[2:])))
    assert repaired.holes >= 1
    assert Solid(repaired.mesh).moments.volume == pytest.approx(ring.volume, rel=1e-3)


LENS = np.pi * (4 + 1) * (2 - 1) ** 2 / 12  # common to two unit balls whose centres are 1 apart


@pytest.mark.parametrize(
    ("parts", "volume"),
    [
        ([box((3, 1, 1)), box((1, 3, 1))], 5),
        ([box((2, 1, 1), (1, 0.5, 0)), box((1, 2, 1), (0.5, 1, 0))], 3),  # they share vertices
        ([box(), box(at=(1, 0, 0))], 2),
        ([box((2, 2, 2)), box()], 8),
        ([box((2, 2, 2)), inverted(box())], 7),  # a cavity
        ([box((2, 2, 2)), inverted(box(at=(1, 0, 0)))], 8.5),  # a part that was mirrored
        ([box((4, 0.01, 0.01)), box((4, 0.01, 0.01), (2, 0, 0))], 6e-4),
        (
            [creation.icosphere(4).apply_translation((x, 0, 0)) for x in (0, 1)],
            8 * np.pi / 3 - LENS,
        ),
    ],
)
def test_overlapping_parts_count_once(parts, volume):
    solid = Solid(repair(plain(trimesh.util.concatenate(parts))).mesh)
    assert solid.moments.volume == pytest.approx(volume, rel=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_a_union_of_boxes_has_the_moments_of_the_cells_that_it_fills(seed):
    random = np.random.default_rng(seed)
    filled, parts = np.zeros((8, 8, 8), bool), []
    for low, size in zip(random.integers(0, 4, (4, 3)), random.integers(2, 5, (4, 3)), strict=True):
        filled[tuple(map(slice, low, low + size))] = True
        parts.append(box(size, low + size / 2))
    cells = np.argwhere(filled) + 0.5
    moments = Solid(repair(plain(trimesh.util.concatenate(parts))).mesh).moments
    spread = np.cov(cells.T, bias=True) + np.eye(3) / 12
    assert moments.volume == pytest.approx(len(cells), rel=0.005)
    assert moments.centre == pytest.approx(cells.mean(axis=0), abs=0.01)
    assert moments.covariance == pytest.approx(spread, abs=0.005 * spread.max())


def test_cook_shape_gives_a_bare_shape_only_where_it_needs_no_placing():
    crate = box((1, 2, 3))
    assert cook_shape(crate.vertices, crate.faces).size == pytest.approx((1, 2, 3))
    assert cook_shape(crate.vertices + 5).parts[0].position == pytest.approx((5, 5, 5))
    assert len(cook_shape(crate.vertices, strategy="convex").points) == 8
    assert cook_shape(crate.vertices, crate.faces, "trimesh").indices.shape == (12, 3)
    can = creation.cylinder(1, 3).apply_transform(UPRIGHT)
    assert cook_shape(can.vertices, strategy="primitive").type == "cylinder"


def test_cook_shape_splits_a_concave_body_but_not_concave_scenery():
    cross = box((3, 1, 1)) + box((1, 3, 1))
    assert [shape.type for shape in cook_shape(cross.vertices, cross.faces)] == ["box", "box"]
    assert cook_shape(cross.vertices, cross.faces, dynamic=False).type == "trimesh"


@pytest.mark.parametrize(
    ("points", "problem"),
    [
        ([(1, 1, 1)] * 4, "two different points"),
        ([(k, k, k) for k in range(4)], "one line"),
        ([(0, 0, np.nan)] * 4, "finite"),
    ],
)
def test_points_that_make_no_solid_are_refused(points, problem):
    with pytest.raises(FieldError, match=problem):
        cook_shape(points)


@pytest.mark.parametrize("strategy", ["auto", "convex", "primitive", "trimesh"])
@pytest.mark.parametrize("size", [(1, 1, 1), (2, 1, 3), (10, 0.1, 10)])
def test_the_corners_of_a_static_box_give_that_box(size, strategy):
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * size
    shape = cook_shape(corners, strategy=strategy, dynamic=False)
    assert massprops.volume(shape) == pytest.approx(np.prod(size))
