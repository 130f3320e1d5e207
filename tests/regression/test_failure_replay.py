"""Tests that each way to fail a check becomes a marker, and where the replay opens."""

import math

import numpy as np
import pytest
from support.commands import edit_baseline, floating, write_project, yard
from support.gltf_files import box, document, dynamic, node

from omi_physics.recording.annotations import Annotations, Marker
from omi_physics.regression import Difference, check
from omi_physics.regression.failure_replay import FailureReplay
from omi_physics.regression.markers import abridged, by_importance

SETTINGS = "steps = 60\nbaseline_every = 10\n"


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Records `before`, checks `after`, and returns what would be written."""

    def replay(before, after, settings=SETTINGS, later=None, edit=None):
        written = []
        monkeypatch.setattr(FailureReplay, "write", lambda self, *_: written.append(self) or [])
        if before:
            scene = write_project(tmp_path, before, settings)
            check([scene], update=True)
            edit_baseline(scene, edit or len)
        check([write_project(tmp_path, after, later or settings)], outputs=[tmp_path / "f.html"])
        return written[0]

    return replay


def marker(shown, title):
    return next(each for each in shown.annotations.markers if each.title == title)


def test_a_position_has_its_metres_and_degrees(replay):
    shown = replay(floating(), floating(linearVelocity=[0.6, 0, 0]))
    found = shown.annotations.markers[0]
    assert (found.title, found.body, found.step) == ("position", "Ball", 10)
    assert (found.amount, found.allowance) == ("0.1 m, 0°", "0.005 m, 1°")
    assert (shown.step, shown.body) == (10, "Ball")
    assert "linearVelocity" in marker(shown, "asset changed").message


def test_a_rotation_alone_has_its_degrees(replay):
    shown = replay(floating(), floating(angularVelocity=[0, math.radians(60), 0]))
    assert marker(shown, "orientation").amount == "0 m, 10°"


def test_it_opens_on_the_body_that_is_furthest_off(replay):
    def drifting(*speeds):
        motions = [dynamic(gravityFactor=0, linearVelocity=[speed, 0, 0]) for speed in speeds]
        nodes = [node(f"B{i}", (0, 3 * i, 0), shape=0, motion=m) for i, m in enumerate(motions)]
        return document(nodes, [box()])

    assert replay(drifting(0, 0, 0), drifting(0.1, 2, 0.5)).body == "B1"


def test_an_event_opens_on_its_moving_body_at_the_next_sample(replay):
    def forget(records):
        records[:] = [r for r in records if (r.get("a"), r.get("b")) != ("Crate", "Floor")]

    shown = replay(yard(), yard(), edit=forget)
    found = marker(shown, "event")
    assert (found.body, found.step, found.amount) == ("Crate", 1, "Crate touches Floor: new")
    assert (shown.step, shown.body) == (10, "Crate")


def test_the_run_has_a_frame_at_each_sample_whatever_every_says(replay):
    shown = replay(floating(), floating(linearVelocity=[1, 0, 0]), SETTINGS + "every = 25")
    assert shown.run.step.tolist() == [0, 10, 20, 25, 30, 40, 50, 60]


def test_a_run_that_rests_early_holds_its_pose_to_the_baselines_end(replay):
    def dropped(height):
        crate = node("Crate", (0, height, 0), shape=1, motion=dynamic())
        return document([node("Floor", (0, -0.5, 0), shape=0), crate], [box(9, 1, 9), box()])

    shown = replay(dropped(9), dropped(0.5), "until_rest = true")
    assert set(shown.ghost.step) <= set(shown.run.step) and (np.diff(shown.run.step) > 0).all()
    assert shown.run.time == pytest.approx(shown.run.step / 60)


@pytest.mark.parametrize(
    ("rule", "step", "amount", "allowance"),
    [
        ("never_below = 1", 0, "y = 0 m", "y ≥ 1 m"),
        ("never_above = 0.31", 19, "y = 1 m", "y ≤ 0.31 m"),
        ("stays_within = 0.31", 19, "1 m from its start", "0.31 m"),
        ("stays_within = [[-1, -1, -1], [1, 0.31, 1]]", 19, "0.69 m outside", "0 m"),
        ("top_speed = 0.5", 0, "1 m/s", "0.5 m/s"),
        ("at_rest_by = 0.5", 60, "still moves at 1 s", "0.5 s"),
        ("ends_near = [0, 3, 0]", 60, "2 m away", "0.1 m"),
        ("touches = 'Lift'\nby = 0.5", 60, "0 times by 0.5 s", "at least 1 time by 0.5 s"),
    ],
)
def test_a_rule_alone_opens_at_its_own_step_with_no_ghost(replay, rule, step, amount, allowance):
    rising = floating(linearVelocity=[0, 1, 0])
    shown = replay(rising, rising, f"{SETTINGS}[[expect]]\nbody = 'Ball'\n{rule}")
    (found,) = shown.annotations.markers
    assert (found.body, found.step, found.amount) == ("Ball", step, amount)
    assert found.allowance == allowance
    assert (shown.step, shown.body, shown.ghost) == (step, "Ball", None)


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("body = 'Floor'\nnever_touches = 'Puck'", "Puck"),
        ("body = 'Puck'\nnever_enters = 'Goal'", "Puck"),
        ("body = 'Bob'\njoint_gap = 0", "Bob"),
        ("body = 'Bob'\nbreaks = true", "Bob"),
        ("joint = 'Pivot'\nbreaks = true", "Bob"),
    ],
)
def test_a_rule_on_a_joint_or_a_static_body_opens_on_what_moves(replay, rule, body):
    shown = replay(yard(), yard(), f"{SETTINGS}[[expect]]\n{rule}")
    found = shown.annotations.markers[0]
    assert shown.body == body and found.amount and found.allowance
    assert found.position is not None or found.body == body


def test_missing_and_new_bodies_are_marked_where_they_start(replay):
    after = floating()
    after["nodes"][1] = node("Drone", (7, 0, 0), shape=0, motion=dynamic(gravityFactor=0))
    shown = replay(floating(), after)
    missing, new = (each for each in shown.annotations.markers if each.title == "body")
    assert (missing.body, missing.amount, missing.position) == ("Lift", "missing", (0, 0, 50))
    assert (new.body, new.amount, shown.body, shown.step) == ("Drone", "new", "Drone", 0)


def test_a_missing_baseline_is_a_finding(replay):
    shown = replay(None, floating())
    assert "--update" in marker(shown, "baseline").message and shown.ghost is None


def test_another_length_is_marked_where_the_shorter_run_ends(replay):
    found = marker(replay(floating(), floating(), later="steps = 40"), "length")
    assert (found.step, found.amount, found.allowance) == (40, "40 steps", "60 steps")


def test_another_hash_is_a_finding(replay):
    shown = replay(floating(), floating(), edit=lambda records: records[2].update(state_hash="0"))
    assert [each.title for each in shown.annotations.markers] == ["hash"]


def test_a_run_that_stopped_comes_first_at_its_last_frame(replay):
    push = "[[input]]\nat = 0.25\nbody = 'Ball'\nforce = [1e12, 0, 0]"
    shown = replay(floating(mass=1e-6), floating(mass=1e-6), later=SETTINGS + push)
    found = shown.annotations.markers[0]
    assert (found.title, found.body, found.step) == ("not-finite", "Ball", shown.run.step[-1])
    assert marker(shown, "hash")  # and no note that all is within tolerance
    assert (shown.step, shown.body) == (10, "Ball")


def test_a_body_that_a_rule_names_is_lost(replay):
    after = floating()
    after["nodes"][0] = node("Ball")
    shown = replay(floating(), after, f"{SETTINGS}[[expect]]\nbody = 'Ball'\ntop_speed = 1")
    assert "Ball" in marker(shown, "physics").message
    assert (marker(shown, "body").amount, marker(shown, "body").position) == ("missing", (0, 0, 0))


def test_a_picture_gets_a_few_short_findings_and_their_count():
    found = Marker("position", "long", step=9, amount="1 m, 2°", allowance="0.1 m, 1°")
    shown = abridged(Annotations("Check failed", [found] * 70 + [Marker("asset", "mass", "info")]))
    assert shown.heading == "Check failed: 6 of 70 findings"
    messages = [each.message for each in shown.markers]
    assert messages == ["step 9: 1 m, 2°; allowed 0.1 m, 1°"] * 6 + ["mass"]


def test_many_bodies_do_not_bury_a_rule():
    kinds = ["hash", "position", "orientation", "position", "event", "top_speed"]
    ranked = [each.kind for each in by_importance(Difference(kind, "") for kind in kinds)]
    assert ranked == ["position", "event", "top_speed", "orientation", "position", "hash"]
