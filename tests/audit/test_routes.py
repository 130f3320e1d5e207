"""Tests the routes of a character, and the names and amounts of what blocks them."""

import math

import pytest
from support import gltf_files as files
from support.generated_levels import LevelBuilder
from support.surveys import divided_hall, faults, hall, survey

from omi_physics.diagnostics import InputError

WEST, EAST = (-4, 0, 1), (4, 0, -1)


def blocker(level, goal=EAST, **character):
    """Returns the message of the goal's `unreachable` finding, or None if the route arrives."""
    found = survey(level, WEST, goal, **character)
    messages = [each.message for each in found.findings if each.code == "unreachable"]
    assert found.routes[0].arrives == (not messages)
    return messages[0] if messages else None


def assert_blocked(message, words):
    assert (message is None if words is None else words in message), message


@pytest.mark.parametrize("degrees", [0, 33])
@pytest.mark.parametrize("width, height, words", [
    (0.62, 1.82, None), (0.57, 2.2, "0.57 m wide"), (0.4, 2.2, "0.40 m wide"),
    (1.2, 1.7, "1.70 m high"), (1.2, 1.0, "1.00 m high")])
def test_a_doorway_must_fit_the_character(degrees, width, height, words):
    assert_blocked(blocker(divided_hall(width, height, degrees=degrees)), words)


@pytest.mark.parametrize("rise, step, words", [
    (0.34, 0.35, None), (0.38, 0.35, "0.38 m high"), (1.2, 0.35, "1.20 m high"), (0.55, 0.6, None),
    (0.2, 0.15, "0.20 m high")])
def test_a_step_must_be_low_enough(rise, step, words):
    level = hall(degrees=10)
    level.box("Dais", (3, rise / 2, 0), (6, rise, 6))
    assert_blocked(blocker(level, (4, rise, 0), step=step), words)


@pytest.mark.parametrize("degrees, words", [(47, None), (54, "is 54°"), (70, "is 70°")])
def test_a_slope_must_be_gentle_enough(degrees, words):
    level, angle = hall(), math.radians(degrees)
    run, length = 1.5 / math.tan(angle), 1.5 / math.sin(angle)
    level.box("Dais", (3, 0.75, 0), (6, 1.5, 6))
    level.box("Ramp", (0.05 * math.sin(angle) - run / 2, 0.75 - 0.05 * math.cos(angle), 0),
              (length, 0.1, 6), rotation=files.axis_angle_degrees((0, 0, 1), degrees))
    assert_blocked(blocker(level, (4, 1.5, 0)), words)


def test_a_wall_is_named():
    level = hall()
    level.box("Partition", (0, 1.5, 0), (0.2, 3, 6))
    assert "'Partition'" in blocker(level)


def test_a_gap_is_measured():
    level = LevelBuilder()
    for sign in (-1, 1):
        level.box("Island", (4 * sign, -0.5, 0), (6, 1, 6))
    assert float(blocker(level).split("gap of ")[1].split()[0]) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("options, words", [
    ({}, None), ({"angles": (0, 1.6)}, None), ({"angles": (-0.1, 0.1)}, "opens only 6°"),
    ({"angles": (0, 0)}, "held shut"), ({"slide": (0, 1.1)}, None),
    ({"slide": (0, 0.2)}, "moves only 0.20 m")])
def test_a_door_is_a_way_only_if_it_opens(options, words):
    level = divided_hall()
    level.door((-0.15 if "slide" in options else 0, 0, 0), along_x=False, **options)
    assert_blocked(blocker(level), words)


@pytest.mark.parametrize("mass, words", [(5, None), (500, "'Crate' jams it")])
def test_only_a_heavy_prop_jams_a_door(mass, words):
    level = divided_hall()
    level.door((0, 0, 0), along_x=False, angles=(-1.6, 0))  # it opens only towards the crate
    level.box("Crate", (0.36, 0.3, 0.2), (0.6, 0.6, 0.6), mass)
    assert_blocked(blocker(level), words)


@pytest.mark.parametrize("degrees", [0, 20])
@pytest.mark.parametrize("boxes", [
    [((0, 0.5, 0), (1, 1, 1))],
    [((0, 1.09, 0), (0.1, 2.18, 1.2))],
    [((0, 0.5, 0), (1, 1, 1)), ((0, 1.5, 0), (1, 1, 1))],
    [((0, 1, 0), (1, 2, 1.1)), ((-1, 1, 0), (1, 2, 1.1))],
])
def test_what_is_fixed_in_a_doorway_is_named_and_not_the_wall(boxes, degrees):
    level = divided_hall(degrees=degrees)
    level.box("Bench", (-0.4, 0.3, 2), (0.5, 0.6, 1.5))
    for center, size in boxes:
        level.box("Crate", center, size)
    assert "'Crate" in blocker(level, (4, 0, 2.5))


@pytest.mark.parametrize("room, severity", [(0.05, "warning"), (1.0, "info")])
def test_a_light_prop_needs_room_to_slide(room, severity):
    level = divided_hall()
    level.box("Crate", (-0.4, 0.6, 0), (0.5, 1.2, 1.6), 20)
    for sign in (-1, 1):
        level.box("Post", (-0.6, 1, (0.9 + room) * sign), (1, 2, 0.2))
    (finding,) = survey(level, WEST, EAST).findings
    assert (finding.code, finding.severity) == ("pushed-aside", severity)


@pytest.mark.parametrize("rise", [0.33, 0.38, 0.45, 0.5])
def test_the_walkable_area_ends_at_a_step_that_is_just_too_high(rise):
    level = hall(degrees=20)
    level.box("Stage", (3, rise / 2, 0), (6, rise, 6))
    length = 11.4 if rise < 0.35 else 5.4
    assert survey(level, WEST).walkable_area == pytest.approx(length * 5.4, rel=0.06)


@pytest.mark.parametrize("mass, code", [(10, "pushed-aside"), (200, "unreachable")])
def test_only_a_light_prop_is_pushed_out_of_a_doorway(mass, code):
    level = divided_hall()
    level.box("Crate", (0, 0.5, 0), (1, 1, 1), mass)
    (finding,) = survey(level, WEST, EAST).findings
    assert (finding.code, finding.bodies) == (code, ("Crate",))


@pytest.mark.parametrize("travel, arrives", [(2.0, True), (1.0, False)])
def test_a_lift_must_reach_the_floor(travel, arrives):
    level = hall()
    level.box("Dais", (3, 1.1, 0), (6, 2.2, 6))
    lift = level.box("Lift", (-1.02, 0.1, 0), (2, 0.2, 2), motion={"isKinematic": True})
    asset = files.animated(level.asset(), lift, "translation", [0, 2],
                           [(-1.02, 0.1, 0), (-1.02, 0.1 + travel, 0)])
    assert survey(asset, WEST, (4, 2.2, 0)).routes[0].arrives == arrives


@pytest.mark.parametrize("goal", [
    (4, 2.5, 0), (4, -0.15, 0), (5.95, 0, 2.95), "Chest", (2, 0.4, 2)])
def test_a_goal_need_not_be_exactly_on_the_floor(goal):
    level = hall()
    level.box("Chest", (2, 0.4, 2), (1, 0.8, 0.6), 90)
    assert blocker(level, goal) is None


def test_a_chest_is_not_reached_through_a_wall():
    level = hall()
    level.box("Partition", (0, 1.5, 0), (0.1, 3, 6))
    level.box("Chest", (0.3, 0.2, 0), (0.4, 0.4, 0.4), 90)
    assert "'Partition'" in blocker(level, "Chest")


@pytest.mark.parametrize("point, words", [
    ((0, 1, -3.1), "is inside 'Wall'"), ((50, 0, 0), "no floor")])
def test_a_place_with_no_footing_is_explained(point, words):
    assert words in blocker(hall(), point)
    with pytest.raises(InputError, match=words):
        survey(hall(), point)


@pytest.mark.parametrize("depth, goals, codes", [(0.3, [], []), (1, [], ["pit"]),
                                                 (1, [(5, -1, 0)], [])])
def test_a_pit_is_a_drop_that_leads_to_no_goal(depth, goals, codes):
    level = hall(floor=False)
    level.box("Floor", (-1, -1, 0), (10, 2, 6))
    level.box("Bottom", (5, -depth - 0.1, 0), (2, 0.2, 6))
    for center, size in (((6.1, -1, 0), (0.2, 2, 6)), ((5, -1, 3.1), (2, 2, 0.2)),
                         ((5, -1, -3.1), (2, 2, 0.2))):
        level.box("Footing", center, size)
    assert [each.code for each in faults(survey(level, WEST, *goals))] == codes
