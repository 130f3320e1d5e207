"""Times robots that a Python loop drives, beside MuJoCo, and single joint calls beside PyBullet.

Times are CPU time on one thread. The exit status is 1 if omi-sim misses a goal.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable

import numpy as np

from omi_physics.joints import HingeJoint, SliderJoint
from omi_physics.model import Joint, JointLimit, Shape
from tests.support.robots import Link, add_robot, panda_like
from tests.support.worlds import G, X, Z, add, new_world

from .harness import row

WIDTH = 44
ARM_DT, ARM_STEPS, ARM_RANGE = 1 / 500, 1000, 2.9
CARTS, CART_STEPS = 1000, 25
CART_RUNS = (("Euler", 0.002), ("Euler", 0.01), ("Euler", 0.02), ("RK4", 0.02))  # and dt, in s
EXACT_SUBSTEPS = 20
ADD_HINGE_GOAL = 40  # µs


def best_seconds(runs: list[Callable[[], object]], rounds: int) -> list[float]:
    """Returns each run's least CPU time. They take turns, so that load slows all alike."""
    times = np.empty((rounds, len(runs)))
    for k, i in np.ndindex(times.shape):
        start = time.process_time()
        runs[i]()
        times[k, i] = time.process_time() - start
    return times.min(axis=0).tolist()


def one_thread_world():
    world = new_world(sleep=False)
    world.threads = 1
    return world


def numbers(values) -> str:
    return " ".join(map(str, np.ravel(values)))


def mujoco_arm(links: list[Link]):
    """Returns the arm in MuJoCo, with the integrator that its own models of arms use."""
    import mujoco

    bodies, actuators, origin = "", "", np.zeros(3)
    for i, link in enumerate(links):
        bodies += (
            f'<body pos="{numbers(link.center - origin)}">'
            f'<inertial pos="0 0 0" mass="{link.mass}" diaginertia="{numbers(link.moments)}"/>'
            f'<joint name="j{i}" pos="{numbers(link.anchor - link.center)}" '
            f'axis="{numbers(link.axis)}" range="{-ARM_RANGE} {ARM_RANGE}" '
            f'damping="{link.damping}" armature="{link.armature}"/>')
        actuators += (f'<position joint="j{i}" kp="{link.stiffness}" kv="{link.drive_damping}" '
                      f'forcerange="{-link.max_effort} {link.max_effort}"/>')
        origin = link.center
    return mujoco.MjModel.from_xml_string(
        f'<mujoco><compiler angle="radian"/>'
        f'<option timestep="{ARM_DT}" integrator="implicitfast" gravity="0 {-G} 0"/>'
        f'<worldbody>{bodies}{"</body>" * len(links)}</worldbody>'
        f"<actuator>{actuators}</actuator></mujoco>")


def arm(rounds: int) -> bool:
    """Seven joints track sines. Each step sets the targets, and reads positions and velocities."""
    import mujoco

    links, world = panda_like()[:7], one_thread_world()
    joints = add_robot(world, links)
    for joint in joints:
        stops = JointLimit((), (2,), -ARM_RANGE, ARM_RANGE)
        joint.joint = Joint([*joint.joint.limits, stops], joint.joint.drives)
    group, model = world.joint_group(joints), mujoco_arm(links)
    data, times = mujoco.MjData(model), ARM_DT * np.arange(ARM_STEPS)
    targets = list(0.25 * (1 - np.cos(np.outer(times, np.linspace(1, 3, 7)))))
    last = {}

    def ours():
        group.place(0)
        for target in targets:
            group.position_target[:] = target
            world.step(ARM_DT)
            last["ours"] = group.position, group.velocity

    def theirs():
        mujoco.mj_resetData(model, data)
        for target in targets:
            data.ctrl[:] = target
            mujoco.mj_step(model, data)
            last["theirs"] = data.qpos.copy(), data.qvel.copy()

    seconds = best_seconds([ours, theirs], rounds)
    make_exact(model)
    mujoco.mj_resetData(model, data)
    for target in targets:
        data.ctrl[:] = target
        mujoco.mj_step(model, data, EXACT_SUBSTEPS)
    errors = [np.abs(last[who][0] - data.qpos).max() for who in ("ours", "theirs")]
    return report("Seven-joint arm, implicitfast", ARM_STEPS, seconds, errors)


def cart_poles(rounds: int) -> bool:
    met = [cart_poles_at(integrator, dt, rounds) for integrator, dt in CART_RUNS]
    return all(met)


def cart_poles_at(integrator: str, dt: float, rounds: int) -> bool:
    """Each cart is pushed by its own random forces, and every state is kept."""
    import mujoco
    from mujoco import rollout

    world, sliders, hinges = one_thread_world(), [], []
    for k in range(CARTS):
        cart = add(world, None, (0, 0, k), mass=1, inertiaDiagonal=(0.01, 0.01, 0.01))
        pole = add(world, None, (0, 0.5, k), mass=0.1, inertiaDiagonal=(0.008, 1e-4, 0.008))
        sliders.append(world.add_joint_constraint(SliderJoint(-1, cart, X, -2.4, 2.4)))
        hinges.append(world.add_joint_constraint(HingeJoint(cart, pole, (0, 0, k), Z)))
    carts, both = world.joint_group(sliders), world.joint_group(sliders + hinges)
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option timestep="{dt}" integrator="{integrator}" gravity="0 {-G} 0"/>'
        '<worldbody><body><joint name="rail" type="slide" axis="1 0 0" range="-2.4 2.4"/>'
        '<inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/><body><joint axis="0 0 1"/>'
        '<inertial pos="0 0.5 0" mass="0.1" diaginertia="0.008 1e-4 0.008"/></body></body>'
        '</worldbody><actuator><motor joint="rail"/></actuator></mujoco>')
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    angles, forces = random.uniform(-0.05, 0.05, CARTS), random.uniform(-1, 1, (CART_STEPS, CARTS))
    start = np.zeros((CARTS, 5))  # the time, and then the positions and the velocities
    start[:, 2] = angles
    controls, last = np.ascontiguousarray(forces.T[..., None]), {}

    def ours():
        both.place(start[:, 1:3].T.ravel())
        last["ours"] = []
        for force in forces:
            carts.feedforward[:] = force
            world.step(dt)
            last["ours"].append((both.position, both.velocity))

    def theirs():
        last["theirs"] = rollout.rollout(model, data, start, controls)[0]

    seconds = best_seconds([ours, theirs], rounds)
    make_exact(model)
    exact = rollout.rollout(model, data, start, controls.repeat(EXACT_SUBSTEPS, axis=1))[0]
    ends = last["ours"][-1][0].reshape(2, -1).T, last["theirs"][:, -1, 1:3]
    errors = [np.abs(each - exact[:, -1, 1:3]).max() for each in ends]
    return report(f"{CARTS:,} cart-poles, {integrator} at {dt} s", CARTS * CART_STEPS, seconds,
                  errors, is_goal=integrator == "Euler")


def make_exact(model) -> None:
    """Makes a MuJoCo model the reference: RK4, with EXACT_SUBSTEPS steps for each one before."""
    import mujoco

    model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    model.opt.timestep /= EXACT_SUBSTEPS


def report(
    title: str, steps: int, seconds: list[float], errors: list[float], is_goal: bool = True
) -> bool:
    """Prints the speeds and the errors. The goal is to be no slower, and no further out."""
    met = not is_goal or (seconds[0] <= seconds[1] and errors[0] <= errors[1])
    row("Steps a second; error in rad or m", "omi-sim", "MuJoCo", "lead", "omi-sim", "MuJoCo",
        width=WIDTH)
    row(title, *(f"{steps / each:,.0f}" for each in seconds), f"{seconds[1] / seconds[0]:.2f}",
        *(f"{each:.1e}" for each in errors), "" if met else "MISSED", width=WIDTH)
    return met


def calls(rounds: int) -> bool:
    """The goal is at most twice PyBullet's cost. It cannot add a hinge between two bodies."""
    import pybullet

    world, count = one_thread_world(), 200
    bodies = [add(world, Shape.box(), (2 * k, 0, 0)) for k in range(count + 1)]
    hinge = world.add_joint_constraint(HingeJoint(-1, bodies[0], (0, 0, 0), Z, motor_torque=5))
    (loaded,) = add_robot(world, panda_like()[:1])
    pybullet.connect(pybullet.DIRECT)
    zero, upright = (0, 0, 0), (0, 0, 0, 1)
    robot = pybullet.createMultiBody(
        linkMasses=[1], linkCollisionShapeIndices=[-1], linkVisualShapeIndices=[-1],
        linkPositions=[zero], linkOrientations=[upright], linkInertialFramePositions=[zero],
        linkInertialFrameOrientations=[upright], linkParentIndices=[0],
        linkJointTypes=[pybullet.JOINT_REVOLUTE], linkJointAxis=[(0, 0, 1)])

    def microseconds(*each_call):
        values = np.linspace(0, 1, count).tolist()
        runs = [lambda call=call: list(map(call, values)) for call in each_call]
        return [1e6 * seconds / count for seconds in best_seconds(runs, rounds)]

    pairs = {
        "Read a hinge's angle and rate": (
            lambda _: (hinge.angle(world), hinge.angle_rate(world)),
            lambda _: pybullet.getJointState(robot, 0)),
        "Read those of a file's joint": (
            lambda _: (loaded.position(world), loaded.velocity(world)),
            lambda _: pybullet.getJointState(robot, 0)),
        "Set a motor": (
            lambda speed: setattr(hinge, "motor_speed", speed),
            lambda speed: pybullet.setJointMotorControl2(robot, 0, pybullet.VELOCITY_CONTROL,
                                                         targetVelocity=speed)),
        "Set a drive": (
            lambda angle: loaded.set_drive(world, 0, positionTarget=angle),
            lambda angle: pybullet.setJointMotorControl2(robot, 0, pybullet.POSITION_CONTROL,
                                                         targetPosition=angle)),
    }
    met = True
    row("Single calls, µs", "omi-sim", "PyBullet", width=WIDTH)
    for title, pair in pairs.items():
        ours, theirs = microseconds(*pair)
        met &= ours <= 2 * theirs
        row(title, f"{ours:.2f}", f"{theirs:.2f}", "MISSED" * (ours > 2 * theirs), width=WIDTH)
    (cost,) = microseconds(lambda x: world.add_joint_constraint(
        HingeJoint(-1, bodies[1 + int(x * (count - 1))], (x, 0, 0), (0, 0, 1))))
    row("Add a hinge", f"{cost:.1f}", "", "MISSED" * (cost > ADD_HINGE_GOAL), width=WIDTH)
    return met and cost <= ADD_HINGE_GOAL


if __name__ == "__main__":
    topics = {topic.__name__: topic for topic in (arm, cart_poles, calls)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"of {', '.join(topics)}")
    parser.add_argument("--repeat", type=int, default=7, help="timed rounds; the best counts")
    options = parser.parse_args()
    sys.exit(not all([topics[name](options.repeat) for name in options.topics or topics]))  # noqa: C419
