"""Tests that each compiled rule returns and raises exactly what the rule in `checks` does."""

from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest

from omi_physics import PhysicsWorld, model
from omi_physics._core.api import arguments
from omi_physics._util import checks

NUMBERS = [0.0, -0.0, 0.3, -2, 7, True, 1e12, -1e12, 1.1e12, 6e11, 1e-200, 1e200, 2**53 + 1, 2**70,
           10**400, inf, -inf, nan, np.float64(0.1), np.float32(0.1), np.int64(3), Fraction(1, 3),
           "4", "four", None, 1j]


def sequences(count):
    rng = np.random.default_rng(count)
    for picks in rng.integers(0, len(NUMBERS), (300, count)) // rng.integers(1, 5, (300, 1)):
        yield (items := tuple(NUMBERS[k] for k in picks))
        yield list(items)
    array = rng.normal(size=2 * count)
    yield from (array[:count], array[::-2], array, array[:count].astype("f4"), np.arange(count),
                array[:count].astype(">f8"), array.reshape(count, 2), np.full(count, nan),
                (), (1.0,) * (count + 1), "1234"[:count], None, 1.0, range(count))


def outcome(call, *given, **options):
    try:
        return repr(call(*given, **options))  # which tells 1 from 1.0, and 0.0 from -0.0
    except checks.FieldError as error:
        return str(error)


@pytest.mark.parametrize(("name", "more", "options"), [
    ("number", (), {}), ("number", (0,), {"infinite": True}), ("amount", (), {}),
    ("amount", (0, 5), {}), ("positive", (), {}), ("positive", (), {"infinite": True}),
    ("vector", (), {}), ("vector", (), {"infinite": True}), ("bounded", (), {}), ("place", (), {}),
    ("direction", (), {})])
def test_a_compiled_rule_agrees_with_its_rule(name, more, options):
    for value in [*NUMBERS, *sequences(3)]:
        quick, full = (outcome(getattr(module, name), "x", value, *more, **options)
                       for module in (arguments, checks))
        assert quick == full, value


@pytest.mark.parametrize(("field", "rule", "count"),
                         [("position", checks.place, 3), ("orientation", checks.quaternion, 4)])
def test_a_new_body_gets_the_pose_that_the_rule_gives(field, rule, count):
    world = PhysicsWorld()

    def added(value):
        row = world.add_body(**{field: value})
        return tuple(getattr(world, field)[row].tolist())

    for value in [(0, 0, 0, 1), (0.6, 0.0, 0.0, 0.8), *sequences(count)]:
        assert outcome(added, value) == outcome(rule, field, value), value


def test_every_field_of_a_motion_is_checked_when_made_and_when_added():
    for name in vars(model.Motion()):
        with pytest.raises(ValueError, match=name):
            model.Motion(**{name: "none"})
        setattr(motion := model.Motion(), name, "none")
        with pytest.raises(ValueError, match=name):
            PhysicsWorld().add_body(motion)
