"""Tests the contact filter, the pair rule and the contact solver's settings."""

import numpy as np
import pytest
from pytest import approx
from support.worlds import (
    DT,
    ICE,
    G,
    add,
    add_floor,
    add_static,
    events,
    new_material,
    new_world,
    run,
)

from omi_physics import load_scene
from omi_physics.contactevents import Verdict
from omi_physics.model import ContactParameters, Shape
from omi_physics.omi_gltf import save_world

SLAB = Shape.box((1, 0.2, 1))


def ball_and_pane(speed=10, pane=None):
    world = new_world(gravity=0)
    glass = add_static(world, pane or Shape.box((0.05, 4, 4)), (2, 0, 0))
    return world, glass, add(world, Shape.sphere(0.2), velocity=(speed, 0, 0), mass=3)


def answering(world, verdict):
    asked = []
    world.set_contact_filter(lambda preview: asked.append(preview) or verdict)
    return asked


def slab_under(parameters, **motion):
    world = new_world(sleep=False)
    add_floor(world)
    world.set_pair_rule(lambda a, b: parameters)
    return world, add(world, SLAB, (0, 0.1, 0), **motion)


@pytest.mark.parametrize("speed", [1, 10, 200])
def test_a_pane_that_breaks_lets_the_ball_through_with_its_momentum(speed):
    world, glass, ball = ball_and_pane(speed)
    asked = answering(world, Verdict.IGNORE_PAIR)
    run(world, 180)
    (preview,) = asked
    assert (preview.a, preview.b) == (world.ref(glass), world.ref(ball))
    assert (preview.approach, preview.mass, preview.impulse) == approx((speed, 3, 3 * speed))
    assert preview.normal == approx((-1, 0, 0))
    assert world.position[ball] == approx((3 * speed, 0, 0))
    log = events(world)
    assert [(event.phase, event.solved) for event in log] == [("begin", False), ("end", False)]
    assert log[0].step == preview.step


def test_a_pair_that_is_solved_is_asked_about_once_for_each_touch():
    world = new_world()
    add_floor(world, material=new_material(0, 0.8))
    add(world, Shape.sphere(), (0, 2, 0), material=new_material(0, 0.8))
    asked = answering(world, Verdict.SOLVE)
    run(world, 150)
    begins = [event for event in events(world) if event.phase == "begin"]
    assert [preview.step for preview in asked] == [event.step for event in begins]
    assert len(asked) == 3 and all(event.solved for event in begins)


def test_ignoring_a_step_asks_again_in_the_next():
    world, _, ball = ball_and_pane(1)
    verdicts = [Verdict.SOLVE] + [Verdict.IGNORE_STEP] * 3
    world.set_contact_filter(lambda preview: verdicts.pop())
    frames = run(world, 150)
    assert not verdicts
    assert frames.position[:, ball, 0].max() == approx(1.775 + 2.5 * DT, abs=DT)


def test_one_verdict_holds_for_every_part_of_a_compound():
    layers = Shape.compound([(Shape.box((0.1, 4, 4)), (0.1 * k, 0, 0)) for k in range(6)])
    world, _, ball = ball_and_pane(3, layers)
    asked = answering(world, Verdict.IGNORE_PAIR)
    run(world, 90)
    assert len(asked) == 1 and world.linear_velocity[ball] == approx((3, 0, 0))


def test_a_verdict_is_dropped_with_the_flag():
    world, _, ball = ball_and_pane(1)
    world.contact_reporting = "flagged"
    world.report_contacts(ball)
    asked = answering(world, Verdict.IGNORE_PAIR)
    run(world, 112)
    world.report_contacts(ball, False)
    world.report_contacts(ball)
    run(world, 5)
    assert len(asked) == 2


def test_a_filter_may_remove_the_pane_and_reuse_its_body_index():
    world, glass, ball = ball_and_pane()

    def shatter(preview):
        world.set_contact_filter(None)
        world.remove_body(glass)
        assert add_static(world, Shape.box(), (4, 0, 0)) == glass
        return Verdict.IGNORE_PAIR

    world.set_contact_filter(shatter)
    run(world, 60)
    assert world.position[ball, 0] == approx(3.3, abs=0.005)


@pytest.mark.parametrize("setter", ["set_contact_filter", "set_pair_rule"])
@pytest.mark.parametrize("answer, error", [(lambda *_: 1 / 0, ZeroDivisionError),
                                           (lambda *_: "yes", ValueError)])
def test_a_bad_answer_is_raised_after_a_step_in_which_the_pair_was_solved(setter, answer, error):
    world, _, ball = ball_and_pane(120)
    getattr(world, setter)(answer)
    with pytest.raises(error):
        world.step(DT)
    assert world.step_count == 1 and world.position[ball, 0] < 1.78


def test_a_rule_lets_one_pair_pass_and_leaves_another_to_its_materials():
    world = new_world()
    add_floor(world)
    ghost, crate = (add(world, Shape.box(), (x, 0.5, 0)) for x in (0, 3))
    run(world, 60)
    world.set_pair_rule(lambda a, b: False if ghost in (a, b) else None)
    run(world, 60)
    assert world.position[[ghost, crate], 1] == approx((0.5 - G / 2, 0.5), abs=0.005)


@pytest.mark.parametrize("belt_first", [True, False])
def test_a_conveyor_carries_a_crate_along_its_direction(belt_first):
    world = new_world()
    makers = [lambda: add_floor(world), lambda: add(world, SLAB, (0, 0.1, 0))]
    rows = [make() for make in makers[:: 1 if belt_first else -1]]
    conveyor, crate = rows[:: 1 if belt_first else -1]
    belt = ContactParameters(friction=1.0, friction_direction=(1, 0, 0), surface_speed=(0.8, 0.3))
    world.set_pair_rule(lambda a, b: belt if conveyor in (a, b) else None)
    run(world, 90)
    assert world.linear_velocity[crate] == approx((0.8, 0, -0.3), abs=0.005)  # Y × X is -Z
    world.set_pair_rule(None)
    run(world, 30)
    assert world.linear_velocity[crate] == approx((0, 0, 0), abs=0.005)


@pytest.mark.parametrize("heading, friction", [((1, 0, 0), 0.1), ((0, 0, 1), 0.5)])
def test_friction_differs_along_and_across(heading, friction):
    skate = ContactParameters(friction=(0.1, 0.5), friction_direction=(1, 0, 0))
    world, slab = slab_under(skate, velocity=np.multiply(heading, 2))
    run(world, 150)
    assert world.position[slab] @ heading == approx(4 / (2 * friction * G), rel=0.03)


def test_slip_creeps_in_proportion_to_the_force():
    world, slab = slab_under(ContactParameters(friction=1, friction_direction=(1, 0, 0),
                                               slip=(0.02, 0.0)))
    world.set_force(slab, (3, 0, 3))
    run(world, 60)
    assert world.linear_velocity[slab] == approx((0.06, 0, 0), abs=0.002)


@pytest.mark.parametrize("speed, rebound", [(3, 1.5), (1.5, 0)])
def test_restitution_and_the_speed_below_which_nothing_bounces(speed, rebound):
    world, _, ball = ball_and_pane(speed)
    world.set_pair_rule(lambda a, b: ContactParameters(restitution=0.5, bounce_speed=2))
    run(world, 90)
    assert world.linear_velocity[ball, 0] == approx(-rebound, abs=0.02)


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_soft_contact_sinks_until_its_correction_makes_up_for_its_give(everywhere):
    world = new_world(sleep=False)
    add_floor(world)
    ball = add(world, Shape.sphere(), (0, 0.5, 0), mass=2)
    if everywhere:
        world.contact_solver.softness, world.contact_solver.correction = 0.01, 0.2
    else:
        world.set_pair_rule(lambda a, b: ContactParameters(softness=0.01, error_correction=0.2))
    run(world, 180)
    assert 0.5 - world.position[ball, 1] == approx(0.01 * 2 * G * DT / 0.2, rel=0.05)


def test_a_pair_with_a_surface_may_sleep_and_be_woken_by_an_impact():
    world, slab = slab_under(ContactParameters(friction=0.3))
    world.sleep_enabled = True
    run(world, 60)
    assert world.at_rest
    add(world, SLAB, (0, 0.5, 0))
    run(world, 60)
    assert world.position[slab] == approx((0, 0.1, 0), abs=0.003)


def sunken_box(**settings):
    world = new_world(sleep=False)
    add_floor(world, material=ICE)
    box = add(world, Shape.box(), (0, 0.3, 0), material=ICE)
    for name, value in settings.items():
        setattr(world.contact_solver, name, value)
    return run(world, 90).position[:, box, 1]


def test_slop_is_left_and_max_correction_bounds_the_rest():
    assert sunken_box()[-1] == approx(0.5, abs=0.001)
    assert sunken_box(slop=0.05)[-1] == approx(0.45, abs=0.001)
    rises = np.diff(sunken_box(max_correction=0.001))
    assert rises.min() > 0 and rises.max() <= 0.001


def test_the_solver_s_other_settings():
    world = new_world(sleep=False)
    add_floor(world, material=new_material(0, 1))
    ball = add(world, Shape.sphere(), (0, 0.7, 0), material=new_material(0, 1))
    world.contact_solver.restitution_threshold = 3
    world.contact_solver.velocity_iterations = 30
    world.contact_solver.warm_start = False
    assert run(world, 60).position[20:, ball, 1] == approx(0.5, abs=0.002)
    assert world.counts()["most_substeps"] == 12
    with pytest.raises(ValueError, match="correction"):
        world.contact_solver.correction = 2
    with pytest.raises(AttributeError, match="sloop"):
        world.contact_solver.sloop = 0


def test_two_materials_may_have_a_friction_of_their_own():
    world = new_world()
    add_floor(world, material=new_material(0.8))
    oiled, dry = (add(world, SLAB, (0, 0.1, z), material=new_material(0.4), velocity=(3, 0, 0))
                  for z in (0, 5))
    stone, oil, wood = world.collider_material
    world.set_pair_friction(oil, stone, 0.3, 0.25)
    run(world, 90)
    assert world.position[[oiled, dry], 0] == approx(9 / (2 * G * np.array([0.25, 0.6])), abs=0.02)
    assert world.pair_friction == {(stone, oil): world.pair_friction_for(stone, oil)}
    assert world.pair_friction_for(stone, wood) is None
    assert (world.material_for(wood),
            world.material_for(-1)) == (new_material(0.4), new_material(0.6))


@pytest.mark.parametrize("persist", [False, True])
@pytest.mark.parametrize("hook", ["filter", "rule"])
def test_a_pair_that_is_solved_after_an_ignored_step_begins_again_with_its_impact(hook, persist):
    world, heard = new_world(0), []
    add(world, Shape.box((2, 4, 4)), type="static")
    add(world, Shape.sphere(0.3), (-1.35, 0, 0), velocity=(5, 0, 0))
    if hook == "filter":
        world.set_contact_filter(lambda pair: Verdict.IGNORE_STEP if pair.step == 1 else None)
    else:
        world.set_pair_rule(lambda a, b: world.step_count > 0)
    world.report_persist = persist
    world.add_contact_listener(heard.append)
    run(world, 3)
    changes = [event for event in heard if event.phase != "persist"]
    assert [(event.phase, event.solved) for event in changes] == [
        ("begin", False), ("end", False), ("begin", True)]
    assert changes[2].approach == approx(5) and changes[2].impulse >= 4.99


@pytest.mark.parametrize(("threshold", "speed", "rebound"), [
    (None, 0.3, 0.3), (0.5, 0.3, 0), (0.5, 0.6, 0.6)])
def test_a_restitution_threshold_of_the_default_value_can_be_asked_for(
    threshold, speed, rebound, tmp_path
):
    world, elastic = new_world(0, sleep=False), new_material(0, 1)
    add_floor(world, material=elastic)
    ball = add(world, Shape.sphere(), (0, 0.55, 0), material=elastic, velocity=(0, -speed, 0))
    saved = world.snapshot()
    world.contact_solver.restitution_threshold = 9
    world.restore(saved)
    if threshold:
        world.contact_solver.restitution_threshold = threshold
    save_world(world, tmp_path / "world.gltf")
    for each in (world, load_scene(tmp_path / "world.gltf").world):
        assert run(each, 30).linear_velocity[-1, ball, 1] == approx(rebound, abs=0.01)
