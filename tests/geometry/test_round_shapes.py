"""The radius of a capsule or a cylinder, and those of its ends, agree after any change."""

from dataclasses import replace

import pytest
from support.worlds import add, new_world

from omi_physics.model import Shape


def radii(shape):
    return shape.radius, shape.radiusBottom, shape.radiusTop


@pytest.mark.parametrize("make", [Shape.capsule, Shape.cylinder])
@pytest.mark.parametrize("before", [0.3, 0.5])
@pytest.mark.parametrize("after", [0.1, 0.5, 2])
def test_the_radii_that_are_changed_win(make, before, after):
    shape, world = make(1, before), new_world()
    assert radii(replace(shape, radius=after)) == (after,) * 3
    assert radii(replace(shape, radiusBottom=after, radiusTop=after)) == (after,) * 3
    assert radii(replace(shape, height=3)) == (before,) * 3
    shape.radius = after
    row = add(world, shape)
    assert world.aabb_max[row, 0] == pytest.approx(after)


def test_a_cone_stays_a_cone():
    assert radii(replace(Shape("cylinder", radiusBottom=1, radiusTop=0), radius=2)) == (2, 2, 0)
