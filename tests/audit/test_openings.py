"""Tests that holes and gaps are found at their places, and that sound levels have none."""

import math
import random

import numpy as np
import pytest
from support import gltf_files as files
from support.generated_levels import LevelBuilder, generate_level
from support.real_files import real_file
from support.shapes import sheet
from support.surveys import faults, hall, survey

from omi_physics.audit import audit

CODES = {"hole": "floor-hole", "rim-hole": "floor-hole", "wall-gap": "wall-gap", "pit": "pit",
         "blocked-door": "unreachable"}


def seeded_level(seed, **options):
    rng = random.Random(seed)
    offset = (rng.uniform(-9000, 9000), rng.uniform(-99, 99), rng.uniform(-9000, 9000))
    return generate_level(seed, rooms=2, degrees=rng.uniform(0, 90), offset=offset, **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_level_has_no_finding(seed):
    level = seeded_level(seed, storeys=1 + seed)
    found = survey(level.builder.asset(), level.start, level.goal)
    assert found.findings == [] and found.routes[0].arrives
    assert math.dist(found.routes[0].points[-1], level.goal) < 0.3


@pytest.mark.parametrize("seed, fault", list(enumerate(CODES)))
def test_a_planted_fault_is_found_at_its_place(seed, fault):
    level = seeded_level(seed, faults=[fault])
    (finding,) = faults(survey(level.builder.asset(), level.start, level.goal))
    assert finding.code == CODES[fault]
    assert math.dist(finding.position, level.planted[fault]) < (1.4 if "door" in fault else 0.3)


def test_holes_and_gaps_need_no_start():
    level = seeded_level(7, storeys=2, faults=["hole", "wall-gap"])
    found = faults(survey(level.builder.asset()))
    assert [each.code for each in found] == ["floor-hole", "wall-gap"]


@pytest.mark.parametrize("walled", [False, True])
@pytest.mark.parametrize("width, faller", [(0.01, None), (0.09, None), (0.12, "'Coin'"),
                                           (0.57, "'Coin'"), (0.63, "the character")])
def test_a_crack_is_reported_for_what_fits(walled, width, faller):
    level = hall(floor=False, degrees=25) if walled else LevelBuilder(25)
    for sign in (-1, 1):
        level.box("Floor", ((3 + width / 2) * sign, -0.1, 0), (6, 0.2, 6))
    level.box("Coin", (3, 0.05, 0), (0.2, 0.1, 0.2), 1)
    found = faults(survey(level))
    assert [each.code for each in found] == ["floor-hole"] * bool(faller)
    for each in found:
        assert f"{faller} falls" in each.message
        assert float(each.message.split("a gap ")[1].split()[0]) == pytest.approx(width, abs=0.015)


def tiled(side, count, missing, y=0.0, level=None):
    """Returns a square of tiles with its corner at the origin, less the one that is `missing`."""
    level = level or LevelBuilder()
    for i, j in sorted(set(np.ndindex(count, count)) - {missing}):
        level.box("Tile", ((i + 0.5) * side, y - 0.1, (j + 0.5) * side), (side, 0.2, side))
    return level


def add_walls(level, low, high):
    """Walls a square. The walls meet only along their inner edges."""
    for at in (low - 0.1, high + 0.1):
        level.box("Wall", (at, 1.5, (low + high) / 2), (0.2, 3, high - low))
        level.box("Wall", ((low + high) / 2, 1.5, at), (high - low, 3, 0.2))
    return level


@pytest.mark.parametrize("missing", [(1, 1), (2, 1), (2, 2)])
@pytest.mark.parametrize("side, severity", [(0.5, "warning"), (1, "error"), (2, "error")])
def test_a_missing_tile_is_found_beside_a_tile_in_the_smallest_room(side, severity, missing):
    start = (0.4, 0, 0.4) if side < 1 else None
    (hole,) = survey(add_walls(tiled(side, 3, missing), 0, 3 * side), start).findings
    assert (hole.code, hole.severity, hole.bodies[0][:4]) == ("floor-hole", severity, "Tile")
    assert hole.position[::2] == pytest.approx(np.add(missing, 0.5) * side, abs=0.1)


def test_a_roof_round_a_courtyard_is_no_floor():
    level = add_walls(add_walls(tiled(2, 5, (2, 2)), 0, 10), 4, 6)
    tiled(2, 5, (2, 2), 3.2, level)
    assert survey(level).findings == survey(level, (1, 0, 1)).findings == []
    assert [each.code for each in faults(survey(level, (1, 4, 1)))] == ["floor-hole"]


@pytest.mark.parametrize("seed", range(8))
def test_the_space_between_platforms_is_no_hole_however_thin_the_props(seed):
    rng = random.Random(seed)
    level, width, size = LevelBuilder(seed % 2 * 30), rng.uniform(1.2, 2.2), rng.uniform(0.04, 0.3)
    for sign in (-1, 1):
        level.box("Platform", (0, -0.1, (2 + width / 2) * sign), (6, 0.2, 4))
    level.box("Die", (0, size / 2, 3), (size,) * 3, 1)
    assert faults(survey(level)) == []


@pytest.mark.parametrize("seed", range(8))
def test_no_prop_passes_between_walls_that_only_touch(seed):
    size = random.Random(seed).uniform(0.04, 0.2)
    level = add_walls(tiled(2, 2, None, level=LevelBuilder(seed % 2 * 11 * seed)), 0, 4)
    level.box("Die", (1, size / 2, 1), (size,) * 3, 1)
    assert survey(level, (2, 0, 2)).findings == []


@pytest.mark.parametrize("spin", [0, 2])
def test_a_doorway_is_no_gap_even_if_its_door_has_swung_open(spin):
    level = hall(gap=2.4, offset=(5, 1, 7))
    door = level.door((0, 0, 3.1), width=2.4)
    motion = level.nodes[door]["extensions"]["KHR_physics_rigid_bodies"]["motion"]
    motion["angularVelocity"] = [0, spin, 0]
    report = audit(level.asset(), start=level.placed((0, 0, 0)))
    assert [(each.code, each.bodies) for each in report.findings] == [("open-edge", ("Door",))]


def test_a_hole_under_a_prop_counts():
    level = seeded_level(1, faults=["hole"])
    builder = level.builder
    lid = builder.box("Lid", (0, 0, 0), (2.6, 0.1, 2.6), 200)
    builder.nodes[lid]["translation"] = np.add(level.planted["hole"], (0, 0.05, 0)).tolist()
    assert [each.code for each in faults(survey(builder.asset(), level.start))] == ["floor-hole"]


@pytest.mark.parametrize("overhang", [0, 0.8])
@pytest.mark.parametrize("width, severity", [(0.1, None), (0.3, "warning"), (0.8, "error"),
                                             (4, "error")])
def test_a_gap_in_a_wall_is_measured(overhang, width, severity):
    level = hall(gap=width, degrees=40, overhang=overhang)
    level.box("Ball", (3, 0.1, 0), (0.2, 0.2, 0.2), 1)
    found = faults(survey(level, (-3, 0, 0)))
    expected = [("wall-gap", severity)] if severity else []
    assert [(each.code, each.severity) for each in found] == expected
    for each in found:
        assert f"{width:.2f} m" in each.message
        assert math.dist(each.position, level.placed((0, 0, 3.1))) < 0.3


@pytest.mark.parametrize("side", [3, 300])
def test_the_edge_of_a_platform_is_only_a_note(side):
    level = LevelBuilder()
    level.box("Ground", (0, -0.5, 0), (side, 1, side))
    level.box("Pillar", (0.8, 1, 0.8), (0.5, 2, 0.5))
    found = survey(level, (0, 0, 0), (-side / 3, 0, 0))
    assert [each.code for each in found.findings] == ["open-edge"] and found.routes[0].arrives
    assert found.walkable_area == pytest.approx(side**2 - 1, abs=side)


def test_an_infinite_plane_has_no_edge():
    ground = files.node("Ground", shape=0, khr=True)
    plane = files.document([ground], [files.shape("plane")], khr=True)
    found = survey(plane, (500, 1, 0), (520, 0, 30))
    assert found.findings == [] and found.routes[0].arrives


@pytest.mark.parametrize("holed", [False, True])
def test_hilly_terrain_has_only_the_hole_that_is_cut(holed):
    shape = sheet(40, 20, lambda x, z: 2 * np.sin(x / 4) + np.cos(z / 3))
    points, triangles = np.asarray(shape.points), np.asarray(shape.indices)
    keep = np.abs(points[triangles].mean(axis=1)[:, [0, 2]]).max(axis=1) > 2 * holed
    nodes = [files.node("Terrain", khr=True, collider={"geometry": {"mesh": 0}})]
    found = survey(files.with_mesh(files.document(nodes, khr=True), points, triangles[keep]),
                   (-15, 5, -15), (15, 5, 15))
    assert found.routes[0].arrives
    assert [each.code for each in faults(found)] == ["floor-hole"] * holed


def test_a_trigger_is_no_floor():
    level = hall(floor=False)
    for x in (-4, 0, 4):
        tile = level.box("Floor", (x, -0.1, 0), (4, 0.2, 6))
        if x == 0:
            body = level.nodes[tile]["extensions"]["KHR_physics_rigid_bodies"]
            body["trigger"] = body.pop("collider")
    (hole,) = faults(survey(level))
    assert hole.position == pytest.approx((0, 0, 0), abs=0.1)


def test_the_dungeon_has_one_hole():
    found = survey(real_file("levels/dungeon.glb"), (0, 1, 0))
    hole, door = [each for each in found.findings if each.code != "pit"]
    assert hole.bodies[0].startswith("Floor") and door.bodies == ("Door-rigid",)
    areas = {area.kind: area.triangles for area in found.areas}
    assert np.ptp(areas["hole"][..., 1]) == 0
    assert areas["walkable"][..., 2].max() < 8.5  # the plinth outside the wall is no floor
    # The tile's square is 4 m wide, and walls cover 0.5 m of it on two sides.
    assert hole.code == "floor-hole"
    assert hole.position == pytest.approx((5.75, 0, -5.75), abs=0.1)
