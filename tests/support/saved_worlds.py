"""Compares a world with the scene that it was saved as."""

import numpy as np
from numpy.testing import assert_allclose

from omi_physics import mathutil
from omi_physics.joints.resistance import on_each_axis
from omi_physics.model import DYNAMIC

TOLERANCE = 1e-9  # for what passing through a tree of nodes does to a number


def matching_rows(world, saved, original=None):
    """Returns each body's row in `saved`, by its node in the `original` scene or else its name."""
    by_node = {node: row for row, node in enumerate(saved.nodes)}
    loaded = len(original.nodes) if original else 0

    def find(row, body):
        if row < loaded and world.ref(row).generation == 0 and original.nodes[row] >= 0:
            return by_node[original.nodes[row]]
        return saved.body(body.handle)

    return {row: find(row, body) for row, body in enumerate(world.bodies) if body}


def assert_same_state(world, other, rows, tolerance=TOLERANCE):
    """Asserts that bodies have the same poses, bounds, motion and settings, and joints too."""
    def close(a, b, name):
        assert_allclose(b, a, rtol=tolerance, atol=tolerance, err_msg=name)

    here = [row for row in rows if world.bodies[row].parent < 0]  # the others follow in a step
    there = [rows[row] for row in here]
    close(world.position[here], other.position[there], "position")
    turns = map(mathutil.quat_to_matrix, (world.orientation[here], other.orientation[there]))
    close(*turns, "orientation")
    moving = [row for row in rows if world.bodies[row].motion.type == DYNAMIC]
    assert sorted(rows[row] for row in moving) == np.flatnonzero(other.dynamic_mask()).tolist()
    for row in moving:  # a velocity along a locked axis lasts only until the next step
        tuning = world.bodies[row].tuning
        for name, locked in (("linear_velocity", tuning.locked_translation),
                             ("angular_velocity", tuning.locked_rotation)):
            free = np.logical_not(locked)
            close(getattr(world, name)[row, free], getattr(other, name)[rows[row], free], name)
    for name in ("force", "torque", "gravity_factor", "linear_damping", "angular_damping",
                 "quadratic_drag", "awake", "inv_mass"):
        close(getattr(world, name)[moving], getattr(other, name)[[rows[r] for r in moving]], name)
    for row in rows:
        a, b = world.bodies[row], other.bodies[rows[row]]
        assert (a.sensor, a.tuning[:7]) == (b.sensor, b.tuning[:7])
        if a.motion.type == DYNAMIC:
            close(world.center_of_mass(row), other.center_of_mass(rows[row]), "centre of mass")
            close(sorted(a.mass.moments), sorted(b.mass.moments), "moments")

    def joints_of(each, row_of):
        found = [(row_of(j.a), row_of(j.b), *j.anchor_a(each).round(4), *j.anchor_b(each).round(4),
                  j.break_force, j.break_torque, j.erp, j.cfm, j.collide_connected,
                  getattr(j, "stop_bounce", 0) or getattr(j, "stop1_bounce", 0),
                  len(j._rows().rows), *np.concatenate([*map(on_each_axis, j._resistance())]))
                 for j in each.joint_constraints]
        return np.array(sorted(found), float)

    assert_allclose(joints_of(other, lambda row: row), joints_of(world, (rows | {-1: -1}).get),
                    atol=2e-4)  # one step of the rounding that the sort needs
    assert world.contact_solver == other.contact_solver
    assert world.pair_friction == other.pair_friction
