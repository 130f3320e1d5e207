"""Tests what an audit says of props: their start, their rest, their escapes and their cost."""

import random

import pytest
from support.gltf_files import BALL_JOINT, axis_angle_degrees, box, document, dynamic, node, sphere

from omi_physics.audit import AuditSettings, Budget, Finding, audit
from omi_physics.audit.nudges import escape_findings, nudge_props
from omi_physics.audit.props import Props
from omi_physics.scene import load_scene
from omi_physics.scene.settings import Settings

FLOOR, CUBE, BALL, SLAB, MARBLE = range(5)
SHAPES = [box(12, 1, 12), box(), sphere(0.25), box(3, 0.2, 3), sphere(0.04)]


def level(*nodes, floor=True, **more):
    return document([*nodes, *[node("Floor", (0, -0.5, 0), shape=FLOOR)] * floor], SHAPES, **more)


def prop(name, at, shape=CUBE, motion=(), **more):
    return node(name, at, shape=shape, motion=dynamic(**dict(motion)), **more)


def found(source, **settings):
    """Returns the findings about props, by their code and the name of their prop."""
    report = audit(source, Settings(**settings))
    about_props = [each for each in report.findings if each.code.startswith(("prop-", "over-"))]
    return {(each.code, each.bodies[0]): each for each in about_props}


def test_resting_props_and_stacks_are_sound():
    stack = [prop(f"Crate{i}", (0, 0.505 + i, 0)) for i in range(3)]
    assert found(level(*stack, prop("Ball", (3, 0.25, 0), BALL))) == {}


@pytest.mark.parametrize("seed", range(4))
def test_a_floating_prop_is_found_with_its_drop_and_place(seed):
    gap = 0.04 * 100 ** random.Random(seed).random()
    ((key, finding),) = found(level(prop("Crate", (1, 0.5 + gap, 2)))).items()
    assert key == ("prop-floating", "Crate")
    assert finding.position == pytest.approx((1, 0.5 + gap, 2), abs=1e-4)
    assert float(finding.message.split("drops ")[1].split()[0]) == pytest.approx(gap, abs=0.01)


def test_a_prop_that_is_knocked_or_carried_is_not_blamed():
    falling = prop("Floater", (0, 3, 0), motion={"mass": 50}), prop("Rider", (0, 4, 0))
    assert [*found(level(*falling, prop("Ball", (0.6, 0.25, 0), BALL)))] == [
        ("prop-floating", "Floater")
    ]


def test_a_prop_that_slides_off_a_slope_moves_and_what_it_hits_is_not_blamed():
    tilt = axis_angle_degrees((0, 0, 1), -45)
    ramp = node("Ramp", (0, 1, 0), shape=SLAB, rotation=tilt)
    sled = prop("Sled", (0, 1 + 0.6 * 2**0.5, 0), motion={"mass": 50}, rotation=tilt)
    source = level(ramp, sled, prop("Crate", (2.2, 0.5, 0)))
    assert [*found(source)] == [("prop-moves", "Sled")]
    assert audit(source).trajectory.position[-1, 1, 0] > 2.3


def test_a_prop_inside_something_is_named_once_with_the_depth():
    ((key, finding),) = found(level(prop("Crate", (0, 0.3, 0)))).items()
    assert key == ("prop-inside", "Crate")
    assert "0.2 m inside 'Floor'" in finding.message
    pair = prop("Crate", (0, 0.5, 0)), prop("Ball", (0.6, 0.25, 0), BALL)
    assert [each.bodies for each in found(level(*pair)).values()] == [("Ball", "Crate")]


def test_a_prop_beside_the_floor_falls_out_and_the_run_ends():
    source = level(prop("Crate", (9, 0.5, 0)))
    assert [*found(source)] == [("prop-falls-out", "Crate")]
    assert audit(source).trajectory.time[-1] < 2


def test_a_ball_that_bounces_for_ever_is_restless():
    ball = prop("Ball", (0, 1, 0), BALL, collider={"physicsMaterial": 0})
    source = level(ball, physicsMaterials=[{"restitution": 1, "restitutionCombine": "maximum"}])
    source["nodes"][1]["extensions"]["OMI_physics_body"]["collider"]["physicsMaterial"] = 0
    assert ("prop-restless", "Ball") in found(source, audit=AuditSettings(seconds=4))


def test_a_thrown_prop_must_come_to_rest_in_the_level():
    top = prop("Top", (0, 2, 0), BALL, {"angularVelocity": [0, 3, 0], "gravityFactor": 0})
    shot = prop("Shot", (4, 2, 0), BALL, {"linearVelocity": [9, 0, 0]})
    findings = found(level(top, shot), audit=AuditSettings(seconds=3))
    assert [*findings] == [("prop-falls-out", "Shot"), ("prop-restless", "Top")]


def test_what_is_meant_to_move_is_no_alarm():
    hook = {"connectedNode": 1, "joint": 0}
    nodes = [
        prop("Lamp", (1, 3, 0), BALL, children=[2]),
        node("Hook", (0, 3, 0)),
        node("Chain", (-1, 0, 0), joint=hook),
        prop("Thrown", (-2, 2, -4), CUBE, {"linearVelocity": [-3, 0, 0]}),
        prop("Kicked", (4, 0.25, -4), BALL),
        node(
            "Turntable",
            (3, 0.1, 3),
            shape=SLAB,
            motion={"type": "kinematic", "angularVelocity": [0, 1, 0]},
        ),
        prop("Rider", (3.5, 0.7, 3)),
        prop("Dropped on it", (2.2, 1.5, 3)),
    ]
    kick = {"at": 0.1, "body": "Kicked", "impulse": [0, 0, -5]}
    source = level(*nodes, joints=[BALL_JOINT])
    assert [*found(source, input=[kick], audit=AuditSettings(seconds=4))] == [
        ("prop-floating", "Dropped on it")
    ]


@pytest.mark.parametrize("floor", [True, False])
@pytest.mark.parametrize(
    "strength, knocked, breaks", [(50, False, True), (150, False, False), (150, True, False)]
)
def test_a_joint_that_cannot_bear_its_prop_is_found(strength, knocked, breaks, floor):
    extras = {"omiSim": {"version": 2, "breakForce": strength}}
    nodes = [
        prop("Lamp", (0, 2, 0), CUBE, {"mass": 10}, children=[2]),  # which weighs 98 N
        node("Hook", (0, 3, 0)),
        node("Chain", (0, 1, 0), joint={"connectedNode": 1, "joint": 0, "extras": extras}),
        *[prop("Brick", (0, 5, 0), CUBE, {"mass": 50})] * knocked,
    ]
    report = audit(level(*nodes, floor=floor, joints=[BALL_JOINT]))
    about_lamp = [each.code for each in report.findings if each.bodies[:1] == ("Lamp",)]
    assert about_lamp == ["joint-breaks"] * breaks
    assert report.trajectory.time[-1] < 10  # the run does not follow a lamp that has fallen out


def island(gap):
    """Returns a marble on a floor of nine slabs, which are `gap` apart."""
    pitch = 3 + gap
    slabs = [
        node(f"Slab {x} {z}", (pitch * x, -0.1, pitch * z), shape=SLAB)
        for x in (-1, 0, 1)
        for z in (-1, 0, 1)
    ]
    return level(prop("Marble", (1.2, 0.04, 0), MARBLE), *slabs, floor=False)


def test_a_prop_that_is_nudged_into_a_gap_escapes_there():
    ((key, finding),) = found(island(0.5)).items()
    assert key == ("prop-escapes", "Marble")
    assert any(1.5 <= abs(each) <= 2 for each in finding.position[::2])
    assert found(island(0.5)) == {key: finding}
    assert found(island(0.5), audit=AuditSettings(nudge=0)) == {}


def test_a_prop_that_is_nudged_off_an_open_edge_is_no_alarm():
    source, settings = island(0), Settings(audit=AuditSettings(nudge=6))
    scene = load_scene(source)
    assert nudge_props(scene, Props(scene, settings), settings, lambda *_: None)
    assert found(source, audit=settings.audit) == {}


def test_an_escape_names_its_opening_unless_that_is_intended():
    scene = load_scene(island(0.5))
    props = Props(scene, Settings())
    escapes = nudge_props(scene, props, Settings(), lambda *_: None)
    hole = Finding("floor-hole", "error", "", "", (0, 0, 0), 3)
    (finding,) = escape_findings(props, escapes, 2, [hole], [])
    assert "through the floor-hole at (0, 0, 0)" in finding.message
    assert escape_findings(props, escapes, 2, [], [hole]) == []


def test_a_prop_that_passes_through_a_wall_tunnels():
    walls = [
        node("Wall", (x, 0.5, z), shape=CUBE, scale=[3, 1, 3], collider={"collisionFilter": 0})
        for x, z in ((2, 0), (-2, 0), (0, 2), (0, -2))
    ]
    ball = prop("Ball", (0, 0.25, 0), BALL, collider={"collisionFilter": 1})
    filters = [{"notCollideWithSystems": ["ball"]}, {"collisionSystems": ["ball"]}]
    source = level(
        ball, *walls, node("Slab", (0, -0.1, 0), shape=SLAB), floor=False, collisionFilters=filters
    )
    ((key, finding),) = found(source).items()
    assert key == ("prop-tunnels", "Ball")
    assert finding.bodies[1].startswith("Wall")


def table_and_ball():
    legs = [node(f"Leg{x}", (x, 0, 0), shape=CUBE) for x in (-1, 1)]
    table = node("Table", (0, 0.5, 0), motion=dynamic(), children=[1, 2])
    return level(table, *legs, prop("Ball", (0, 0.25, 3), BALL))


def test_costs_are_counted():
    table, ball = audit(table_and_ball()).props
    assert (table.name, table.pieces, table.vertices, table.contacts) == ("Table", 2, 16, 8)
    assert (ball.name, ball.pieces, ball.vertices, ball.contacts) == ("Ball", 1, 0, 1)
    assert table.share > ball.share > 0
    assert table.share + ball.share == pytest.approx(1)


@pytest.mark.parametrize(
    ("budgets", "over"),
    [
        ([Budget(pieces=2, vertices=16, contacts=8, share=1)], []),
        ([Budget(pieces=1)], ["Table"]),
        ([Budget(vertices=0)], ["Table"]),
        ([Budget(share=0.5)], ["Table"]),
        ([Budget(contacts=0), Budget(body="T*", contacts=8)], ["Ball"]),
        ([Budget(pieces=1), Budget(body="T*", contacts=8)], ["Table"]),
    ],
)
def test_later_budgets_override_earlier_ones_limit_by_limit(budgets, over):
    findings = found(table_and_ball(), audit=AuditSettings(budget=budgets))
    assert [*findings] == [("over-budget", name) for name in over]
