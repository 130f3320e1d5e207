"""Worlds with enough pairs that the engine moves their records about."""

import numpy as np
from pytest import approx
from support.hash_scenes import crowd
from support.worlds import DT, G


def test_touches_begin_and_end_in_turn_while_bodies_are_removed():
    world, touching = crowd(), set()
    world.contact_log.maxlen = 100_000
    for step in range(90):
        world.step(DT)
        for event in world.contact_log.drain():
            pair = event.a.index, event.b.index
            assert (pair in touching) == (event.phase == "end")
            touching ^= {pair}
            if event.reason != "removed" and event.a.index > 0:  # a cube's corner is 0.87 m out
                assert np.linalg.norm(event.point - world.position[pair[1]]) < 1.1
        if step < 40:
            assert world.counts()["pairs"] > 4096
            world.remove_body(1 + 17 * step)
    assert touching


def test_the_floor_takes_up_the_momentum_of_the_whole_crowd():
    world = crowd()
    mass, pushed = world.mass.copy(), 0.0
    mass[0] = 0
    before = mass @ world.linear_velocity[:, 1]
    for _ in range(90):
        world.step(DT)
        pushed += sum(contact.impulse for contact in world.contacts_of(0))
    gained = mass @ world.linear_velocity[:, 1] - before
    assert pushed == approx(gained + mass.sum() * G * 90 * DT, rel=0.02)
    assert world.position[1:, 1].min() > 0.48
