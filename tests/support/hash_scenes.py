"""Builds the worlds of the determinism tests, which between them run every stage of the step.

`python -m support.hash_scenes [THREADS]` prints each one's name and state hash. It needs only
NumPy. The set-up avoids libm, whose results differ between machines.
"""

import sys
from itertools import product
from math import nan
from random import Random

from omi_physics import massprops
from omi_physics.gravity import GravityVolume, SphereRegion, TriggerRegion
from omi_physics.joints import JointCoupling
from omi_physics.model import KINEMATIC, POINT, Gravity, JointDrive, JointLimit, Shape, Water

from .shapes import KINDS, cube, random_rotation, random_shape, sheet, uniform
from .worlds import (
    DT,
    XYZ,
    add,
    add_floor,
    add_static,
    add_trigger,
    join,
    lock,
    new_material,
    new_world,
)

STEPS = 60


def _scatter(world, rng, places, kinds=KINDS, **more):
    for number, place in enumerate(places):
        shape = random_shape(rng, kinds[number % len(kinds)])
        add(
            world,
            shape,
            place,
            random_rotation(rng),
            centerOfMass=massprops.centroid(shape),
            mass=rng.uniform(0.5, 4),
            velocity=uniform(rng, -2, 2),
            angular_velocity=uniform(rng, -3, 3),
            **more,
        )


def pyramid():
    """One island, large enough to be partitioned between threads."""
    world = new_world(sleep=False)
    add_floor(world)
    for level in range(11):
        for x, z in product(range(11 - level), repeat=2):
            add(world, cube(), (1.02 * (x + level / 2), level + 0.5, 1.02 * (z + level / 2)))
    add(world, Shape.sphere(1), (-6, 4, 5), mass=8, velocity=(20, 0, 0))
    return world


def rubble():
    """Every kind of shape on a rough mesh: many islands, that merge and split."""
    world, rng = new_world(), Random(1)
    add_static(world, sheet(30, 24, lambda x, z: (x * x + z * z) / 100 + (x * z % 1) / 5))
    _scatter(world, rng, [(1.3 * x - 6, 1.3 * y + 2, 1.3 * z - 6)
                          for x, y, z in product(range(10), range(3), range(9))],
             material=new_material(0.4, 0.3, static=0.6))
    return world


def mechanisms():
    """Chains with every kind of joint row, and with unequal masses."""
    world, rng = new_world(), Random(2)
    add_static(world, Shape.plane(), (0, -1.5, 0))
    kinds = [
        [lock(XYZ)],
        [lock(XYZ, XYZ)],
        [lock(XYZ, (0, 1)), JointLimit((), (2,), -0.4, 0.4)],
        [lock(XYZ), JointLimit((), (1, 2), 0, 0.5), JointLimit((), (0,), -0.2, 0.2, 50, 1)],
        [JointLimit(XYZ, (), 0, 0.1), JointLimit((), XYZ, 0, 0.6)],
        [lock((1, 2), XYZ), JointDrive("linear", "force", 0, 80, 0.1, None, 300, 10)],
        [lock(XYZ, (1, 2)), JointDrive("angular", "acceleration", 0, 5, None, 3, 0, 20)],
    ]
    for chain in range(42):
        previous = add_static(world, None, (0, 0, chain))
        for link in range(1, 8):
            body = add(world, Shape.box((0.4, 0.2, 0.2)), (0.5 * link, 0, chain),
                       mass=30 if link == 7 and chain % 5 == 0 else 1,
                       angular_velocity=uniform(rng, -1, 1))
            join(world, previous, body, *kinds[(chain + link * (chain % 2)) % len(kinds)],
                 on_a=(0.25, 0, 0), on_b=(-0.25, 0, 0))
            previous = body
    return world


def shooting_range():
    """Fast bodies, a rotating paddle, triggers, gravity volumes and drag, with events on."""
    world, rng = new_world(), Random(3)
    world.contact_reporting = "all"
    add_floor(world, material=new_material(restitution=0.8))
    add_static(world, Shape.box((0.02, 10, 30)), (8, 5, 0))
    add(world, Shape.box((6, 1, 0.2)), (0, 0.6, 0), type=KINEMATIC, angular_velocity=(0, 3, 0))
    lift = add_trigger(world, cube(4), (4, 2, 0))
    world.add_gravity_volume(GravityVolume(Gravity(gravity=-15), TriggerRegion(lift)))
    world.add_gravity_volume(GravityVolume(Gravity(POINT, 6, center=(0, 4, 0), unitDistance=2),
                                           SphereRegion((0, 4, 0), 5)))
    _scatter(world, rng, [(1.3 * x - 3, 2, 1.3 * z - 3) for x, z in product(range(5), repeat=2)],
             linearDamping=0.1, angularDamping=0.2, quadraticDrag=0.05)
    for shot in range(20):
        add(world, random_shape(rng, KINDS[shot % len(KINDS)], 0.2), (-20, 1.8, 0.5 * shot - 5),
            mass=0.1, velocity=(rng.uniform(50, 200), 0, 0), angular_velocity=uniform(rng, -20, 20))
    return world


def dormitory():
    """Stacks that fall asleep far from the origin, and a ball that wakes some."""
    world, far = new_world(), 1e6
    add_static(world, Shape.box((100, 1, 100)), (far, -0.5, far))
    for x, y, z in product(range(8), range(3), range(8)):
        add(world, cube(), (far + 2 * x, y + 0.5, far + 2 * z))
    add(world, Shape.sphere(), (far - 8, 3, far + 1), mass=5, velocity=(10, 0, 2))
    return world


def crowd():
    """Enough changing pairs that the engine reorders them, with hard impacts and events on."""
    world, rng = new_world(), Random(4)
    world.contact_reporting = "all"
    add_floor(world)
    for x, y, z in product(range(15), range(4), range(15)):
        add(world, cube() if rng.random() < 0.3 else Shape.sphere(),
            (1.02 * x, 1.1 * y + 0.5, 1.02 * z), mass=40 if y == 3 and x % 5 == z % 5 == 0 else 1,
            velocity=uniform(rng, -1, 1))
    return world


def chain_heap():
    """Trees of joints with limits and motors, which start in the air and fall into one island."""
    world, rng = new_world(), Random(5)
    add_floor(world)
    kinds = [
        [lock(XYZ), JointLimit((), (1, 2), 0, 0.5), JointLimit((), (0,), -0.2, 0.2)],
        [lock(XYZ, (0, 1)), JointDrive("angular", "force", 2, 3, None, 1, 0, 50)],
    ]
    for chain, layer in product(range(11), range(4)):
        previous = None
        for link in range(12):
            x, z = 0.3 * link, 0.3 * chain
            body = add(world, Shape.sphere(0.14), (x, 0.3 + 0.4 * layer, z + 0.1 * layer),
                       mass=rng.uniform(1, 3), velocity=uniform(rng, -0.5, 0.5))
            if previous is not None:
                join(world, previous, body, *kinds[layer % 2], on_a=(0.15, 0, 0),
                     on_b=(-0.15, 0, 0))
            previous = body
    return world


def gearboxes():
    """Makes pairs of geared wheels: on a pile, which the soft step solves, and beside it."""
    world, cube_shape = new_world(), Shape.box((0.5, 0.5, 0.5))
    add_floor(world)
    for i, j, k in product(range(8), range(3), range(8)):
        add(world, cube_shape, (0.5 * i, 0.25 + 0.5 * j, 0.5 * k))
    for i, k in product(range(6), range(3)):
        x, z, hinges = 1.2 * i, 1.2 * k, []
        carrier = add(world, Shape.box((0.9, 0.2, 0.9)), (x, 1.7, z), velocity=(0, -2, 0))
        for side in (-0.25, 0.25):
            wheel = add(world, Shape.box((0.2, 0.1, 0.3)), (x + side, 2, z), mass=0.3,
                        angular_velocity=(0, 3, 0))
            hinges.append(join(world, carrier, wheel, lock(XYZ, (0, 2)), on_a=(side, 0.3, 0)))
        world.add_coupling(JointCoupling(*hinges, ratio=k - 1.5))
    return world


def hillside():
    """Drops shapes on a height field that has holes, and a crater that was dug under them."""
    world, rng = new_world(), Random(8)
    heights = [[rng.uniform(0, 0.2) + 0.05 * i for _ in range(25)] for i in range(25)]
    heights[8][8] = heights[15][12] = nan
    add_static(world, Shape.heightfield(heights, (12, 12)))
    for n, (i, k) in enumerate(product(range(8), range(8))):
        add(world, random_shape(rng, KINDS[n % len(KINDS)], 0.5),
            (1.3 * i - 4.5, 1.2 + 0.13 * i, 1.3 * k - 4.5), random_rotation(rng),
            velocity=(0, -4, 0))
    world.set_heights(0, (10, 10), world.get_heights(0, (10, 10), (4, 4)) - 0.3)
    return world


def harbour():
    """Throws light and heavy shapes into a sea that flows, and into a round pool within it."""
    world, rng = new_world(), Random(9)
    world.set_water(Water(current=(0.5, 0, 0)))
    world.set_water(Water(density=1200), add_trigger(world, Shape.cylinder(2, 3), (0, -0.8, 0)))
    for n, (i, k) in enumerate(product(range(8), range(8))):
        add(world, random_shape(rng, KINDS[n % len(KINDS)], 0.5),
            (1.1 * i - 4, rng.uniform(-0.5, 0.5), 1.1 * k - 4), random_rotation(rng),
            mass=rng.choice((0.2, 5, 60)), velocity=(0, -2, 0))
    return world


SCENES = {build.__name__: build for build in (
    pyramid, rubble, mechanisms, shooting_range, dormitory, crowd, chain_heap, hillside, harbour,
    gearboxes)}


def hash_after(world, steps=STEPS):
    """Steps the world and returns its state hash."""
    world.record(DT, steps, [])
    return world.state_hash()


def hashes(threads=1):
    found = {}
    for name, build in SCENES.items():
        world = build()
        world.threads = threads
        found[name] = hash_after(world)
    return found


if __name__ == "__main__":
    for line in hashes(*map(int, sys.argv[1:])).items():
        print(*line)
