"""Random robots of hinges and sliders, and their dynamics in joint space as an oracle.

The oracle shares nothing with the engine. Its state is the joints' coordinates q, and it solves

    (M(q) + armature)·q̈ = gravity and inertial forces + drives − damping·q̇ + friction
"""

from typing import NamedTuple

import numpy as np

from omi_physics.joints import SixAxisJoint
from omi_physics.joints.presets import axes_with_z
from omi_physics.model import Joint, JointDrive

from .worlds import XYZ, G, Y, add, lock


class Link(NamedTuple):
    """A body and the joint to its parent. Points and axes are the world's, with all joints at 0."""

    parent: int  # -1 is the base
    anchor: np.ndarray
    axis: np.ndarray
    center: np.ndarray
    mass: float
    moments: np.ndarray
    slides: bool = False
    friction: float = 0.0
    damping: float = 0.0
    armature: float = 0.0
    stiffness: float = 0.0  # this and the rest: of a drive
    drive_damping: float = 0.0
    target: float = 0.0
    max_effort: float = 0.0


def random_robot(seed, count=5, friction=1.0, damping=(0.05, 10), armature=(0.01, 0.1)):
    """Returns the links of a tree, of 10 g to 10 kg, with radii of gyration down to 3 mm."""
    random, links = np.random.default_rng(seed), []

    def between(low, high, size=None):
        return np.exp(random.uniform(np.log(low), np.log(high), size)) if high else 0.0

    for i in range(count):
        parent = i - 1 if i < 2 or random.random() < 0.7 else int(random.integers(i))
        anchor = (links[parent].anchor if i else 0) + random.uniform(-0.2, 0.2, 3)
        axis, mass = random.normal(size=3), between(0.01, 10)
        links.append(Link(
            parent, anchor, axis / np.linalg.norm(axis), anchor + random.uniform(-0.1, 0.1, 3),
            mass, mass * between(0.003, 0.1) ** 2 * random.uniform(1, 2, 3), random.random() < 0.2,
            friction * between(0.01, 1) * (random.random() < 0.6), between(*damping),
            between(*armature)))
    return links


def panda_like():
    """Returns an arm with about the sizes and gains of a Franka Panda, and two light fingers."""
    x, y, z = np.eye(3)
    anchors = np.array([(0, 0.33, 0), (0, 0.33, 0), (0, 0.65, 0), (0.08, 0.65, 0), (0.47, 0.73, 0),
                        (0.47, 0.73, 0), (0.55, 0.64, 0), (0.55, 0.47, 0)])
    gains = [(4500, 87)] * 2 + [(3500, 87)] * 2 + [(2000, 12)] * 3
    links = [
        Link(i - 1, anchors[i], axis, (anchors[i] + anchors[i + 1]) / 2 + 0.02 * z, mass,
             mass * np.array([0.01, 0.008, 0.003]), False, 0, 1, 0.1, gains[i][0], gains[i][0] / 10,
             0, gains[i][1])
        for i, (axis, mass) in enumerate(zip((y, z, y, z, x, z, y),
                                             (5, 0.65, 3.2, 3.6, 1.2, 1.7, 1.5), strict=True))]
    return links + [Link(6, anchors[7], side * z, anchors[7] + 0.02 * side * z, 0.015,
                         np.array([2.4e-6, 2.4e-6, 7.5e-7]), True, 0, 1, 0.1, 100, 10, 0, 100)
                    for side in (-1, 1)]


def add_robot(world, links, base=-1):
    """Adds the links, on a base whose frame is the world's. Returns the joints."""
    bodies, joints = [], []
    for link in links:
        bodies.append(add(world, None, link.center, mass=link.mass, inertiaDiagonal=link.moments))
        parent, origin = (base, 0) if link.parent < 0 else (bodies[link.parent],
                                                            links[link.parent].center)
        drive = JointDrive("linear" if link.slides else "angular", "force", 2, link.max_effort,
                           link.target, 0, link.stiffness, link.drive_damping)
        axes = axes_with_z(link.axis)
        joint = SixAxisJoint(
            parent, bodies[-1],
            Joint([lock((0, 1), XYZ) if link.slides else lock(XYZ, (0, 1))],
                  [drive] if link.max_effort else []),
            (link.anchor - origin, axes), (link.anchor - link.center, axes))
        joint.friction, joint.passive_damping = link.friction, link.damping
        joint.armature = link.armature
        joints.append(world.add_joint_constraint(joint))
    return joints


def coordinates(world, links, joints):
    return np.array([joint._offset(world)[2] if link.slides else joint._twist(world, 2)
                     for link, joint in zip(links, joints, strict=True)])


def _skew(v):
    return np.array([[0, -v[2], v[1]], [v[2], 0, -v[0]], [-v[1], v[0], 0]])


def _mass_and_forces(links, q, speeds):
    """Returns M(q), and the generalised forces of gravity and of the velocity products."""
    count, zero = len(links), np.zeros(3)
    mass, forces = np.zeros((count, count)), np.zeros(count)
    # Of each body: rotation, centre now and at q = 0, Jacobians, and accelerations with q̈ = 0.
    states = {-1: (np.eye(3), zero, zero, np.zeros((3, count)), np.zeros((3, count)), zero, G * Y)}
    for i, link in enumerate(links):
        rotation, center, start, linear, angular, alpha, acceleration = states[link.parent]
        axis, spin = rotation @ link.axis, _skew(angular @ speeds)
        arm = rotation @ (link.anchor - start) + axis * q[i] * link.slides
        linear, angular = linear - _skew(arm) @ angular, angular.copy()
        acceleration = acceleration + (_skew(alpha) + spin @ spin) @ arm
        if link.slides:
            linear[:, i] = axis
            acceleration = acceleration + 2 * spin @ axis * speeds[i]
        else:
            angular[:, i], alpha, k = axis, alpha + spin @ axis * speeds[i], _skew(axis)
            rotation = (np.eye(3) + np.sin(q[i]) * k + (1 - np.cos(q[i])) * k @ k) @ rotation
        lever, omega = rotation @ (link.center - link.anchor), angular @ speeds
        spin, inertia = _skew(omega), rotation * link.moments @ rotation.T
        linear = linear - _skew(lever) @ angular
        acceleration = acceleration + (_skew(alpha) + spin @ spin) @ lever
        states[i] = (rotation, center + arm + lever, link.center, linear, angular, alpha,
                     acceleration)
        mass += link.mass * linear.T @ linear + angular.T @ inertia @ angular
        forces -= link.mass * acceleration @ linear + (inertia @ alpha
                                                       + spin @ inertia @ omega) @ angular
    return mass, forces


def static_coordinates(links):
    """Returns where the springs of stiff drives balance gravity."""
    q = rest = np.zeros(len(links))
    for _ in range(10):
        forces = _mass_and_forces(links, q, rest)[1]
        q = [link.target + force / link.stiffness
             for link, force in zip(links, forces, strict=True)]
    return q


def exact_coordinates(links, duration, h=1e-3):
    """Integrates from rest by the midpoint rule, with friction by projected Gauss-Seidel."""
    values = Link(*(np.array(column) for column in zip(*links, strict=True)))
    q, speeds, change, held = np.zeros((4, len(links)))
    for _ in range(round(duration / h)):
        q += speeds * h / 2
        mass, forces = _mass_and_forces(links, q, speeds + change / 2)
        efforts = values.stiffness * (values.target - q) - values.drive_damping * (speeds
                                                                                   + change / 2)
        forces += efforts.clip(-values.max_effort, values.max_effort) - values.damping * speeds
        response = h * np.linalg.inv(mass + np.diag(values.armature + values.damping * h / 2))
        for i in [*np.flatnonzero(values.friction)] * 8:
            wanted = held[i] - (speeds[i] + response[i] @ (forces + held)) / response[i, i]
            held[i] = min(max(wanted, -values.friction[i]), values.friction[i])
        change = response @ (forces + held)
        speeds += change
        q += speeds * h / 2
    return q
