"""Tests a character that has a mass against dynamic bodies, and swimming in a world's water."""

import copy

import numpy as np
import pytest
from support.worlds import (
    DT,
    G,
    X,
    Y,
    Z,
    add,
    add_floor,
    add_static,
    add_trigger,
    events,
    new_material,
    new_world,
    norm,
    twist_angles,
)

from omi_physics.character import CharacterCapabilities, CharacterController
from omi_physics.joints import HingeJoint
from omi_physics.model import Shape, Water

MASS, FORCE = 80.0, 400.0
CRATE = Shape.box((1.5, 1, 1.5))


def hero_at(world, position=(0, 1, 0), mass=MASS, **caps):
    hero = CharacterController(world, CharacterCapabilities(**caps), mass=mass)
    assert hero.safe_bind(position)
    return hero


def on_floor(**caps):
    world = new_world()
    add_floor(world, material=new_material(0.5))
    return world, hero_at(world, **caps)


def crate_at(world, x, mass, **more):
    return add(world, CRATE, (x, 0.5, 0), mass=mass, material=new_material(0.5), **more)


def play(hero, seconds, direction=None):
    """Runs the character and its world, and returns the top speed of each body."""
    if direction is not None:
        hero.set_move(direction)
    fastest = 0
    for _ in range(round(seconds / DT)):
        hero.update(DT)
        hero.world.step(DT)
        fastest = np.maximum(fastest, norm(hero.world.linear_velocity))
    return fastest


def test_without_a_mass_it_walks_through_a_crate():
    world, hero = on_floor(mass=None)
    crate = crate_at(world, 2, 10)
    assert play(hero, 2, X)[crate] < 0.01 and hero.position[0] == pytest.approx(6)


def test_a_heavy_crate_stops_it_after_an_inelastic_collision():
    world, hero = on_floor()
    crate = crate_at(world, 2, 400)
    play(hero, 3, X)
    speed, slowing = 3 * MASS / 480, (0.5 * 400 * G - FORCE) / 480
    assert world.position[crate, 0] - 2 == pytest.approx(speed**2 / (2 * slowing), abs=0.006)
    assert hero.position[0] == pytest.approx(world.position[crate, 0] - 1.05, abs=0.005)


def test_it_shoves_a_light_crate_at_its_walking_speed():
    world, hero = on_floor()
    crate = crate_at(world, 2, 20)
    assert play(hero, 3, X)[crate] < 3.15
    assert world.linear_velocity[crate] == pytest.approx(3 * X, abs=0.01)
    assert hero.velocity == pytest.approx(3 * X, abs=0.01)


def test_from_rest_it_and_a_crate_gain_speed_by_newtons_second_law():
    world, hero = on_floor()
    crate = crate_at(world, 1.051, 60)
    play(hero, 2, X)
    assert world.linear_velocity[crate, 0] == pytest.approx(
        2 * (FORCE - 0.5 * 60 * G) / (MASS + 60), rel=0.02)


@pytest.mark.parametrize(("force", "moves"), [(470, False), (510, True)])
def test_a_crate_moves_only_if_the_force_overcomes_its_friction(force, moves):
    world, hero = on_floor(pushForce=force)
    crate = crate_at(world, 1.051, 100)
    play(hero, 3, X)
    assert (world.position[crate, 0] > 1.3) if moves else (world.position[crate, 0] < 1.056)


def test_it_opens_a_hinged_door_and_walks_through():
    world, hero = on_floor()
    door = add(world, Shape.box((0.05, 2, 1)), (1.5, 1.05, 0), mass=25, angularDamping=1)
    world.add_joint_constraint(HingeJoint(-1, door, (1.5, 1, -0.5), Y, -2, 2))
    play(hero, 2, X)
    assert hero.position[0] > 4
    assert abs(twist_angles(world.orientation[[door]], 1)[0]) > 1.2


def test_it_walks_over_coins_and_a_plank_and_leaves_them_lying():
    world, hero = on_floor()
    things = [add(world, Shape.cylinder(0.003, 0.015), (0.5 + 0.1 * i, 0.0015, 0.02 * (i % 5)),
                  mass=0.008) for i in range(15)]
    things.append(add(world, Shape.box((0.05, 0.05, 0.05)), (2.5, 0.025, 0), mass=0.2))
    things.append(add(world, Shape.box((0.5, 0.04, 2)), (3.5, 0.02, 0), mass=3))
    play(hero, 0.5)
    before = world.position[things].copy()
    assert play(hero, 2, X)[things].max() < 0.3
    assert world.position[things] == pytest.approx(before, abs=0.005)
    assert hero.position[0] > 5.8


def test_it_cannot_push_a_crate_through_a_thin_wall():
    world, hero = on_floor(pushForce=5000, walkSpeed=9)
    add_static(world, Shape.box((0.02, 4, 9)), (4.01, 2, 0))
    crate = add(world, Shape.box((0.6, 1.2, 2)), (2, 0.6, 0), mass=2)
    play(hero, 3, X)
    assert world.position[crate, 0] == pytest.approx(3.7, abs=0.005)
    assert hero.position[0] == pytest.approx(3.1, abs=0.01)


def test_a_boulder_knocks_it_back_but_not_through_a_wall():
    world, hero = on_floor()
    add_static(world, Shape.box((0.02, 4, 9)), (-2.01, 2, 0))
    block = add(world, Shape.box((2, 2, 4)), (2, 1, 0), mass=3000, velocity=(-12, 0, 0))
    for _ in range(120):
        play(hero, DT)
        assert -1.701 < hero.position[0] < world.position[block, 0] - 1
    assert hero.position[0] < -1.2 and hero.grounded


def test_a_thrown_ball_stops_at_it_and_a_leaning_crate_does_not_move_it():
    world, hero = on_floor()
    ball = add(world, Shape.sphere(0.11), (0, 1.4, 3), mass=0.4, velocity=(0, 0, -12))
    crate = add(world, CRATE, (1.06, 0.5, 0), mass=30)
    world.set_force(crate, (-350, 0, 0))
    play(hero, 3)
    assert world.position[ball, 2] > 0.3
    assert hero.position[[0, 2]] == pytest.approx(0, abs=0.01)


def test_a_raft_dips_under_it_carries_it_and_sleeps():
    world = new_world()
    world.set_water(Water())
    raft = add(world, Shape.box((2, 0.4, 2)), (0, 0.1, 0), mass=400)
    hero = hero_at(world, (0, 2, 0))
    play(hero, 10)
    assert world.position[raft, 1] == pytest.approx(0.1 - MASS / 4000, abs=1e-3)
    assert not world.awake[raft]
    world.set_water(Water(current=Z))
    play(hero, 10)
    assert hero.grounded and world.position[raft, 2] > 5
    assert hero.base() == pytest.approx(world.position[raft] + 0.2 * Y, abs=0.02)


def test_standing_off_centre_heels_a_raft_and_does_not_propel_it():
    world = new_world()
    world.set_water(Water())
    raft = add(world, Shape.box((3, 0.4, 3)), mass=1800)
    hero = hero_at(world, (1, 2, 0))
    play(hero, 20)
    draught = 1880 / 9000
    stiffness = 1000 * 3**4 / 12 + 1880 * draught / 2 - 1800 * 0.2 - MASS * 0.7  # kg·m
    assert -twist_angles(world.orientation[[raft]], 2)[0] == pytest.approx(MASS / stiffness, 0.02)
    assert abs(world.position[raft, 0]) < 0.02 and not world.awake[raft]


@pytest.mark.parametrize(("counterweight", "tips"), [(60, True), (100, False)])
def test_it_tips_a_see_saw_if_it_outweighs_the_other_end(counterweight, tips):
    world = new_world()
    add_floor(world)
    plank = add(world, Shape.box((4, 0.1, 1)), (0, 0.5, 0), mass=20)
    world.add_joint_constraint(HingeJoint(-1, plank, (0, 0.5, 0), Z))
    add(world, Shape.box((0.5, 0.2, 0.5)), (-1.5, 0.65, 0), mass=counterweight)
    hero = hero_at(world, (1.5, 2, 0))
    play(hero, 3)
    angle = twist_angles(world.orientation[[plank]], 2)[0]
    assert angle == pytest.approx(-0.228 if tips else 0.228, abs=0.01) and hero.grounded


def test_it_lands_on_a_body_with_its_momentum():
    world = new_world(gravity=0)
    slab = add(world, Shape.box((4, 0.4, 4)), mass=240)
    hero = CharacterController(world, position=(0, 3, 0), gravity=0, mass=MASS)
    hero.apply_impulse((0, -4, 0))
    play(hero, 1.5)
    assert world.linear_velocity[slab, 1] == pytest.approx(-1, rel=0.01) and hero.grounded


def test_two_solid_characters_block_each_other():
    world, hero = on_floor()
    other = hero_at(world, (2, 1, 0))
    hero.set_move(X)
    other.set_move(-X)
    for _ in range(120):
        other.update(DT)
        play(hero, DT)
    assert other.position[0] - hero.position[0] > 0.59


def test_its_body_enters_triggers_and_can_be_removed():
    world, hero = on_floor()
    trigger, crate = add_trigger(world, Shape.box((1, 1, 1)), (2, 1, 0)), crate_at(world, 6, 500)
    world.contact_reporting = "all"
    play(hero, 1.2, X)
    assert [(e.phase, e.trigger.index, e.other.index) for e in events(world)
            if hasattr(e, "trigger")] == [(p, trigger, hero.body) for p in ("enter", "exit")]
    hero.remove()
    play(hero, 2)
    assert hero.position[0] > 9 and world.position[crate, 0] == pytest.approx(6, abs=1e-3)


def test_characters_that_come_and_go_leave_no_materials():
    world, _ = on_floor()
    count = len(world.materials)
    for _ in range(5):
        hero_at(world, (3, 1, 0)).remove()
    assert len(world.materials) == count


def test_a_snapshot_or_a_copy_in_the_middle_of_a_push_plays_the_same():
    world, hero = on_floor()
    crate_at(world, 1.5, 50)
    play(hero, 0.5, (1, 0, 0.1))
    saved, twin = world.snapshot(), copy.deepcopy(hero)
    play(hero, 1)
    first = world.state_hash(), hero.position.tolist()
    world.restore(saved)
    for each in (hero, twin):
        play(each, 1)
        assert (each.world.state_hash(), each.position.tolist()) == first


@pytest.mark.parametrize("mass", [None, MASS])
def test_it_swims_in_deep_water_drifts_with_it_and_wades_in_shallow(mass):
    world, hero = on_floor(mass=mass, swimInWater=True)
    world.set_water(Water(level=1))
    play(hero, 0.5)
    assert hero.grounded and not hero.swimming
    world.set_water(Water(level=4, current=0.5 * X))
    play(hero, 12)
    assert hero.swimming and hero.base()[1] == pytest.approx(4 - 0.8 * 1.8, abs=0.01)
    assert hero.velocity == pytest.approx(0.5 * X, abs=0.01)
