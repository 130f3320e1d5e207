"""Compares an imported robot with what MuJoCo makes of the same file."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from omi_physics import load_scene, mathutil, model
from omi_physics.scene import read_layout
from omi_physics.scene._from_mjcf.compiling import Compiled

# The greatest errors allowed: relative for the mass, in metres and radians for the rest.
BOUNDS = {"mass": 1e-6, "center": 1e-6, "pose": 1e-6, "fall": 5e-3, "fine_fall": 5e-3}
UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # from Z up to Y up
FREE = int(mujoco.mjtJoint.mjJNT_FREE)
ONE_AXIS = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
FALL_SECONDS = 0.3
FALL_RATES = {"fall": 60, "fine_fall": 1000}  # steps a second


def mujoco_model(path, balance=False):
    """Compiles a file. A URDF's shapes are left out, so that only its inertials give it mass."""
    if Path(path).suffix != ".urdf":
        spec = mujoco.MjSpec.from_file(str(path))
    else:
        root = ElementTree.parse(path).getroot()
        root[:] = root.findall("link") + root.findall("joint")
        for link in root.findall("link"):
            link[:] = link.findall("inertial")
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"))
    spec.compiler.fusestatic = False
    spec.compiler.balanceinertia |= balance
    return spec.compile()


def compare(path, converted):
    """Returns the errors named in BOUNDS of the file `converted` from `path`, or a loaded spec.

    Both have their base fixed, and no limits, drives, couplings, friction or contacts. The result
    is empty if MuJoCo refuses the file, or if it has no hinge or slider.
    """
    mujoco.set_mju_user_warning(lambda _: None)  # or it writes a log file
    try:
        for balance in (False, True):
            try:
                reference = mujoco_model(path, balance)
            except (ValueError, ElementTree.ParseError):
                continue
            return _Pair(reference, converted).errors(fall=not balance)
        return {}
    finally:
        mujoco.set_mju_user_warning(None)


class _Pair:
    def __init__(self, reference, converted):
        self.model, self.data = reference, mujoco.MjData(reference)
        self.spec, self.named = read_layout(converted), Compiled(None, mujoco, reference)
        if reference.nkey and mujoco.mj_name2id(reference, mujoco.mjtObj.mjOBJ_KEY, "home") >= 0:
            mujoco.mj_resetDataKeyframe(reference, self.data, reference.key("home").id)
        self.data.qvel[:] = 0
        joints = map(reference.joint, range(reference.njnt))
        self.joints = [joint for joint in joints if joint.type[0] in ONE_AXIS]
        self.names = [self.named.name("joint", joint.id) for joint in self.joints]
        self.addresses = [joint.qposadr[0] for joint in self.joints]

    def limp_scene(self):
        """Loads the robot's tree alone. A body that has no joint above it is made static."""
        spec = self.spec.copy()
        tree = {self.named.name("joint", j) for j in range(self.model.njnt)}
        joints = [each for each in spec.joints if each.name.partition("#")[0] in tree]
        spec.joints = [
            replace(
                joint,
                options=joint.options.replaced(couplings=(), friction=0, feedforward=None),
                definition=model.Joint([x for x in joint.definition.limits if x.min == x.max]),
            )
            for joint in joints
        ]
        held = {joint.b for joint in joints}
        spec.bodies = [
            replace(
                body,
                colliders=(),
                motion=replace(body.motion, linearVelocity=(0, 0, 0), angularVelocity=(0, 0, 0))
                if row in held
                else None,
            )
            for row, body in enumerate(spec.bodies)
        ]
        scene = load_scene(spec)
        scene.world.threads, scene.world.sleep_enabled = 1, False
        return scene

    def errors(self, fall):
        reference, data = self.model, self.data
        if not self.joints or not all(map(self.spec.tree.find, self.names)):
            return {}
        scene, rng = self.limp_scene(), np.random.default_rng(0)
        group, world = scene.joint_group(self.names), scene.world
        low, high = np.array([j.range if j.limited[0] else (-1, 1) for j in self.joints]).T
        low, high = np.maximum(low, -10), np.minimum(high, 10)  # some files write 1e16 for no limit
        data.qpos[self.addresses] = position = rng.uniform(low, high)
        group.place(position)
        mujoco.mj_forward(reference, data)
        found = {"pose": self.pose_error(scene), **self.mass_errors(scene)}
        if not fall:  # MuJoCo has changed an impossible inertia, which we keep
            return found
        self.make_limp()
        mujoco.mj_step(reference, data, round(FALL_SECONDS / reference.opt.timestep))
        if data.warning.number.any():  # RK4 is unstable with a strong damper on a light link
            return found
        start = world.snapshot()
        for figure, rate in FALL_RATES.items():
            world.restore(start)
            for _ in range(round(FALL_SECONDS * rate)):
                world.step(1 / rate)
            found[figure] = float(abs(group.position - data.qpos[self.addresses]).max())
        return found

    def pose_error(self, scene):
        worst = 0.0
        for body in range(1, self.model.nbody):
            name = self.named.name("body", body)
            if not (nodes := scene.tree.find(name)):  # a URDF's `world`
                continue
            pose = scene.node(min(nodes)).world_pose
            turn = mathutil.quat_to_matrix(pose[1]) - UP @ self.data.xmat[body].reshape(3, 3)
            worst = max(worst, abs(pose[0] - UP @ self.data.xpos[body]).max(), abs(turn).max())
        return float(worst)

    def mass_errors(self, scene):
        """Compares the bodies that the joints move."""
        reference, world = self.model, scene.world
        moved = np.zeros(reference.nbody, bool)
        for body in range(1, reference.nbody):
            first, count = reference.body_jntadr[body], reference.body_jntnum[body]
            own = count and reference.jnt_type[first] != FREE
            moved[body] = own or moved[reference.body_parentid[body]]
        expected = reference.body_mass[moved]
        center = UP @ np.average(self.data.xipos[moved], 0, expected)
        rows = [row for row, body in enumerate(scene.spec.bodies) if body.kind == "dynamic"]
        local = [scene.spec.bodies[row].motion.centerOfMass for row in rows]
        centers = world.position[rows] + mathutil.quat_rotate(world.orientation[rows], local)
        return {
            "mass": float(abs(world.mass[rows].sum() / expected.sum() - 1)),
            "center": float(abs(np.average(centers, 0, world.mass[rows]) - center).max()),
        }

    def make_limp(self):
        reference, bits = self.model, mujoco.mjtDisableBit
        reference.opt.disableflags |= int(bits.mjDSBL_CONSTRAINT) | int(bits.mjDSBL_ACTUATION)
        reference.opt.integrator, reference.opt.timestep = mujoco.mjtIntegrator.mjINT_RK4, 1e-4
        reference.opt.density = reference.opt.viscosity = 0
        reference.tendon_stiffness[:] = reference.tendon_damping[:] = 0
        reference.tendon_armature[:] = reference.jnt_actgravcomp[:] = 0
        for joint in map(reference.joint, range(reference.njnt)):
            if joint.type[0] == FREE:  # a rotor that nothing can turn holds it
                reference.dof_armature[joint.dofadr[0] :][:6] = 1e12
