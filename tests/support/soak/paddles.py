"""Bars that turn into a ball, which must not pass through them or lag behind."""

from omi_physics.model import KINEMATIC, ORIGIN, Shape

from ..worlds import DT, Z, add, norm, surface, turn
from .draws import log_uniform
from .laws import advance, at_most, soak_world


def swing(rng, split):
    """A kinematic bar sweeps into a still ball, which leaves at 1 + e times the bar's speed."""
    restitution, spin, reach = rng.uniform(0, 1), log_uniform(rng, 2, 40), rng.uniform(0.4, 0.9)
    thickness, radius = log_uniform(rng, 0.005, 0.1), log_uniform(rng, 0.01, 0.1)
    backswing = rng.uniform(0.4, 1)
    world, material = soak_world(gravity=0), surface(0, restitution)
    bar = Shape.box((2, thickness, 0.3))
    add(world, bar, ORIGIN, turn(Z, -backswing), type=KINEMATIC, spin=spin * Z, material=material)
    on_level_bar = (reach, radius + thickness / 2, 0)
    ball = add(world, Shape.sphere(radius), on_level_bar, mass=0.1, material=material)
    advance(world, int(backswing / spin / DT) + 3, split)
    share = norm(world.linear_velocity[ball]) / ((1 + restitution) * spin * reach)
    at_most(1 - share, 0.05, "share of its speed that the ball lacks")
