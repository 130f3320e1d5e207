"""Adds up the masses of links, and gives a mass to moving bodies that have none.

Products are written out, as BLAS gives other bits on other machines.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ... import massprops, mathutil
from ..._geometry.shape_types import operations
from ..._interchange.frames import Frame, relative_frame
from ..._util.checks import Floats, Vec
from ...model import DYNAMIC, Motion
from ...model.joints import free_axes
from ..colliders import combined_shape
from ..spec import BodySpec, JointSpec
from .links import Inertial
from .source import ImportedFile

DENSITY = 1000.0  # kg/m³, of a body that has colliders and no mass
BORROWED = 1e-3  # the share of its mass and least moment that a body lends to a massless one
PASSED_ON = 0.2  # the share of its own loan that a massless body lends to another
# The share of the mass beyond a slider that is lent across it. No point moves with both sides, so
# this loan shifts the centre of mass of the whole as the joint slides.
BORROWED_SLIDING = 2e-7
LEAST_MASS = 1e-6  # kg, of a body that has nothing to take a mass from
_ENGINE_MASS = 1e-9  # kg, the least that the engine takes
_LEAST_RADIUS = 1e-3  # m: the radius of gyration of a point mass
_SLACK = 1.001  # a factor that allows for rounding in the file


def rotated(tensor: Floats, rotation: Vec) -> Floats:
    """Returns R·T·Rᵀ for a symmetric tensor."""
    return mathutil.quat_rotate(rotation, mathutil.quat_rotate(rotation, tensor).T)


def placed(inertial: Inertial, frame: Frame) -> Inertial:
    """Takes a mass that is given within `frame` into the space that the frame is in."""
    center = np.add(frame[0], mathutil.quat_rotate(frame[1], inertial.center))
    return Inertial(inertial.mass, center, rotated(inertial.tensor, frame[1]))


def point_tensor(arm: Floats) -> Floats:
    """Returns the inertia tensor of 1 kg at `arm`, about the origin."""
    return np.asarray(mathutil.dot(arm, arm) * np.eye(3) - arm[:, None] * arm)


def total(parts: Sequence[Inertial]) -> Inertial | None:
    """Adds masses by the parallel axis theorem. Returns None unless the sum is above 0."""
    if (mass := sum(part.mass for part in parts)) <= 0:
        return None
    if len(parts) == 1:
        return parts[0]
    center = sum((part.mass * part.center for part in parts), np.zeros(3)) / mass
    tensor = np.zeros((3, 3))
    for part in parts:
        tensor += part.tensor + part.mass * point_tensor(part.center - center)
    return Inertial(mass, center, tensor)


def is_impossible(inertial: Inertial) -> bool:
    """Tells whether no solid has these moments. It is so if one is negative."""
    least, middle, largest = sorted(massprops.principal_axes(inertial.tensor)[0])
    return least < -1e-9 * largest or largest > (least + middle) * _SLACK


def as_motion(inertial: Inertial, motion: Motion) -> Motion:
    """Gives a motion this mass. A moment that is not above 0 becomes that of a small ball."""
    moments, axes = massprops.principal_axes(inertial.tensor)
    least = max(inertial.mass * _LEAST_RADIUS * _LEAST_RADIUS, 1e-6 * max(moments))
    return Motion(
        motion.type, max(inertial.mass, _ENGINE_MASS), tuple(inertial.center.tolist()),
        tuple(each if each > 1e-6 * least else least for each in moments), axes,
        motion.linearVelocity, motion.angularVelocity, motion.gravityFactor)


def fill_masses(
    source: ImportedFile,
    bodies: list[BodySpec],
    joints: list[JointSpec],
    inertials: list[Inertial | None],
) -> None:
    """Gives each dynamic body that has None in `inertials` a mass, by the first rule that applies.

    1. One with solid colliders has their volume at DENSITY.
    2. One that carries another body on a joint borrows from it, so that totals are unchanged.
    3. Any other has LEAST_MASS.
    """
    rows = [row for row, body in enumerate(bodies) if body.kind == DYNAMIC and not inertials[row]]
    for row in rows:
        inertials[row] = _of_colliders(bodies[row])
    names = [bodies[row].name for row in rows if inertials[row]]
    source.report("computed-mass", "these links move and have no mass, so they weigh as their"
                  f" colliders at {DENSITY:g} kg/m³; give each an inertial", names)
    rows = [row for row in rows if not inertials[row]]
    borrowers = _borrow(rows, bodies, joints, inertials)
    source.report("massless-link", "these links have no mass, so each borrows a little from the"
                  " link that it carries", [bodies[row].name for row in rows if row in borrowers])
    rows = [row for row in rows if row not in borrowers]
    for row in rows:
        inertials[row] = Inertial(LEAST_MASS, np.zeros(3), np.zeros((3, 3)))
    source.report("computed-mass", "these links move and have no mass or collider, so they weigh"
                  f" {LEAST_MASS:g} kg; give each an inertial", [bodies[row].name for row in rows])


def _borrow(
    rows: list[int],
    bodies: list[BodySpec],
    joints: list[JointSpec],
    inertials: list[Inertial | None],
) -> set[int]:
    """Moves some mass to each of `rows` from a body that it carries. Returns those that got any."""
    carried: dict[int, JointSpec] = {}
    beyond = [each.mass if each else 0.0 for each in inertials]  # of a body and all that it carries
    above = {joint.b: joint for joint in reversed(joints) if joint.a >= 0 and joint.b > joint.a}
    for row in sorted(above, reverse=True):  # a link comes after the one that carries it
        if bodies[row].kind == DYNAMIC and beyond[row]:
            carried[above[row].a] = above[row]
            beyond[above[row].a] += beyond[row]
    borrowers: set[int] = set()
    for row in reversed(rows):
        if not (joint := carried.get(row)) or not (lender := inertials[joint.b]):
            continue
        share = PASSED_ON if joint.b in borrowers else BORROWED
        if any(axis.type == "linear" for axis in free_axes(joint.definition)):
            loan = _loan(lender, lender.center, share)
            loan = loan._replace(mass=min(loan.mass, BORROWED_SLIDING * beyond[joint.b]))
        else:
            loan = _loan(lender, np.array(joint.frame_b[0]), share)
        inertials[joint.b] = total([lender, Inertial(-loan.mass, loan.center, -loan.tensor)])
        inertials[row] = placed(loan, relative_frame(bodies[row].frame, bodies[joint.b].frame))
        borrowers.add(row)
    return borrowers


def _of_colliders(body: BodySpec) -> Inertial | None:
    solid = tuple(part for part in body.colliders if operations(part.shape).has_volume)
    if not solid or not (mass := DENSITY * massprops.volume(shape := combined_shape(solid))):
        return None
    center = massprops.centroid(shape)
    return Inertial(mass, center, massprops.inertia_tensor(shape, mass, tuple(center.tolist())))


def _loan(lender: Inertial, point: Floats, share: float) -> Inertial:
    """Returns a ball at `point` that takes at most about `share` of any of the lender's moments.

    At a hinge's anchor its mass moves alike on either link, so only its small moment is misplaced.
    """
    moment = max(min(massprops.principal_axes(lender.tensor)[0]), 0.0)
    squared = float(mathutil.dot(point - lender.center, point - lender.center))
    mass = min(lender.mass, moment / squared) if squared and moment else lender.mass
    return Inertial(share * mass, point, share * moment * np.eye(3))
