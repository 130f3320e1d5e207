"""Makes links and joints of a compiled model's bodies, in the pose at which it starts."""

from __future__ import annotations

from math import inf

import numpy as np

from ... import mathutil
from ..._interchange.frames import Frame, compose_frames, relative_frame
from ..._util.checks import Floats
from ...model import IDENTITY, KINEMATIC, ORIGIN, STATIC, Gravity, Joint, JointLimit
from ...model.options import JointOptions
from .._imported import axes, masses
from .._imported.links import WORLD, Inertial, Link, Mechanism
from ..spec import JointSpec
from .compiling import Compiled, as_frame

HOME = "home"  # the name of the keyframe at which a model starts
KINDS = {"hinge": "angular", "slide": "linear"}
_UNMOVED: Frame = (ORIGIN, IDENTITY)


class Tree:
    """The `mechanism` of a model, with the link of each body and the `JointSpec` of each joint.

    `data` is an `MjData` with the state at the start.
    """

    def __init__(self, compiled: Compiled) -> None:
        self.compiled, self.model, self.source = compiled, compiled.model, compiled.source
        self.mechanism = Mechanism(gravity=self._gravity())
        self.data = compiled.mujoco.MjData(self.model)
        self.links = [WORLD]  # of each body
        self.joints: dict[int, JointSpec] = {}  # by MuJoCo's index; a free joint has none
        self._moved_by: list[int] = []  # the last degree of freedom above each link, or -1
        self._choose_start()
        if self.model.body_geomnum[0] or 0 in self.model.site_bodyid:
            self.links[0] = self._add(Link("world", _UNMOVED, type=STATIC), -1)
        for body in range(1, self.model.nbody):
            self._add_body(body)
        self.mechanism.joints = list(self.joints.values())
        if self.data.qvel.any():
            self._add_velocities()

    def _gravity(self) -> Gravity:
        vector = self.model.opt.gravity * self.compiled.enabled("gravity")
        size = float(mathutil.length(vector))
        return Gravity(gravity=size, direction=tuple(vector / size) if size else (0, 0, -1))

    def _choose_start(self) -> None:
        names = [self.compiled.name("key", key) for key in range(self.model.nkey)]
        if HOME in names:
            self.compiled.mujoco.mj_resetDataKeyframe(self.model, self.data, names.index(HOME))
            self.source.report("start-keyframe", f"the model starts at its keyframe {HOME!r}")
        self.source.report("not-imported", f"only a keyframe named {HOME!r} is used, and not these",
                           [name for name in names if name != HOME])

    def _add(self, link: Link, dof: int) -> int:
        self._moved_by.append(dof)
        return self.mechanism.add(link)

    def frame_of(self, link: int) -> Frame:
        """Returns the frame of a link, or of WORLD, at the start."""
        return _UNMOVED if link == WORLD else self.mechanism.links[link].frame

    def _add_body(self, body: int) -> None:
        """Adds a body's link, after a massless one for each of its joints but the last."""
        model, name = self.model, self.compiled.name("body", body)
        above = int(model.body_parentid[body])
        parent, offset = self.links[above], as_frame(model.body_pos[body], model.body_quat[body])
        link = Link(name, compose_frames(self.frame_of(parent), offset))
        first, count = int(model.body_jntadr[body]), int(model.body_jntnum[body])
        if (mocap := model.body_mocapid[body]) >= 0:
            link.type = KINEMATIC
            link.frame = _unit(as_frame(self.data.mocap_pos[mocap], self.data.mocap_quat[mocap]))
        elif not count:
            link.type, link.fixed_to = STATIC, parent if above else None
        elif self.compiled.word("mjtJoint", model.jnt_type[first]) == "free":
            self._free(link, body, first)
        else:
            for joint in range(first, first + count):
                is_last = joint == first + count - 1
                made = self.joints[joint] = self._joint(joint, parent, offset)
                moved = compose_frames(made.frame_a, self._displacement(joint))
                own = compose_frames(moved, relative_frame(made.frame_b, _UNMOVED))
                link.frame = _unit(compose_frames(self.frame_of(parent), own))
                if not is_last:
                    between = Link(f"{name}_{made.name}", link.frame)
                    parent, offset = self._add(between, self._last_dof(joint)), _UNMOVED
        if mass := float(model.body_mass[body]):
            inertial = Inertial(mass, np.zeros(3), np.diag(model.body_inertia[body]))
            link.inertial = masses.placed(
                inertial, as_frame(model.body_ipos[body], model.body_iquat[body]))
        link.gravity_factor = 1 - float(model.body_gravcomp[body])
        self.links.append(self._add(link, self._last_dof(first + count - 1) if count else -1))

    def _last_dof(self, joint: int) -> int:
        return int(np.flatnonzero(self.model.dof_jntid == joint)[-1])

    def _free(self, link: Link, body: int, joint: int) -> None:
        """Places a free body. With `fixed_base` it is fixed, unless it is a prop among others."""
        model = self.model
        pose = self.data.qpos[model.jnt_qposadr[joint] :][:7]
        link.frame = _unit(as_frame(pose[:3], pose[3:]))
        joints = np.count_nonzero(model.body_rootid[model.jnt_bodyid] == body)
        if self.source.options.fixed_base and (joints > 1 or model.njnt == 1):
            link.type = STATIC
            self.data.qvel[model.jnt_dofadr[joint] :][:6] = 0
            return
        dofs = slice(model.jnt_dofadr[joint], model.jnt_dofadr[joint] + 6)
        passive = (model.dof_damping[dofs], model.dof_armature[dofs], model.dof_frictionloss[dofs])
        if np.any(passive) or model.jnt_stiffness[joint]:
            self.source.report_loss(
                f"body {link.name!r}: the damping, armature, friction or spring of a free joint is"
                " left out; write <freejoint/>, which has none")

    def _joint(self, joint: int, parent: int, offset: Frame) -> JointSpec:
        """Returns a joint from a link to the next one added, whose frame at rest is `offset`."""
        model, enabled = self.model, self.compiled.enabled
        name, kind = self.compiled.name("joint", joint), self.kind(joint)
        address, dof = model.jnt_qposadr[joint], model.jnt_dofadr[joint]
        is_limited = model.jnt_limited[joint] and enabled("limit")
        lower, upper = model.jnt_range[joint].tolist() if is_limited else (-inf, inf)
        stiffness = float(model.jnt_stiffness[joint]) * enabled("spring")
        frame_b: Frame = tuple(model.jnt_pos[joint].tolist()), IDENTITY
        frame_a, start = compose_frames(offset, frame_b), 0.0
        if kind:
            frame_b = frame_b[0], axes.along(model.jnt_axis[joint])
            to_zero = axes.displacement(kind, -float(model.qpos0[address]))  # from its `ref`
            frame_a = compose_frames(compose_frames(offset, frame_b), to_zero)
            start = self.data.qpos[address] = axes.start_within(
                self.source, name, float(self.data.qpos[address]), lower, upper)
            definition, rest = axes.one_axis_joint(kind, lower, upper), model.qpos_spring[address]
            if stiffness > 0:
                definition.limits.append(axes.on_free_axis(kind, rest, rest, stiffness))
        else:
            definition = Joint(axes.lock(axes.ALL))
            if is_limited:
                definition.limits.append(JointLimit((), axes.ALL, 0, upper))
            if stiffness > 0:
                definition.limits.append(JointLimit((), axes.ALL, 0, 0, stiffness))
        options = JointOptions(
            friction=float(model.dof_frictionloss[dof]) * enabled("frictionloss"),
            passiveDamping=float(model.dof_damping[dof]) * enabled("damper"),
            armature=float(model.dof_armature[dof]),
            startAngles=axes.start_angles(kind, start),
        )
        child = len(self.mechanism.links)
        return JointSpec(name, definition, parent, child, frame_a, frame_b, options=options)

    def kind(self, joint: int) -> str:
        """Returns "angular" for a hinge, "linear" for a slider, and "" for any other joint."""
        return KINDS.get(self.compiled.word("mjtJoint", self.model.jnt_type[joint]), "")

    def _displacement(self, joint: int) -> Frame:
        position = self.data.qpos[self.model.jnt_qposadr[joint] :]
        if kind := self.kind(joint):
            return axes.displacement(kind, float(position[0]))
        return _unit(as_frame(np.zeros(3), position[:4]))

    def _add_velocities(self) -> None:
        """Gives each body the velocity that the joints above it have in the keyframe."""
        model, data, links = self.model, self.data, self.mechanism.links
        self.compiled.mujoco.mj_kinematics(model, data)
        self.compiled.mujoco.mj_comPos(model, data)
        for members in self.mechanism.bodies():
            link, dof = links[members[0]], self._moved_by[members[0]]
            if dof < 0:
                continue
            # A degree of freedom's motion is given about the centre of mass of its whole tree.
            about: Floats = data.subtree_com[model.body_rootid[model.dof_bodyid[dof]]]
            motion = np.zeros(6)
            while dof >= 0:
                motion, dof = motion + data.cdof[dof] * data.qvel[dof], model.dof_parentid[dof]
            whole = masses.total([masses.placed(own, links[each].frame) for each in members
                                  if (own := links[each].inertial)])
            arm = (whole.center if whole else link.frame[0]) - about
            link.angular_velocity = tuple(motion[:3].tolist())
            link.linear_velocity = tuple((motion[3:] + mathutil.cross(motion[:3], arm)).tolist())


def _unit(frame: Frame) -> Frame:
    """Normalises a frame's quaternion. MuJoCo reads one of zeros as no rotation."""
    position, turn = frame
    return position, tuple(mathutil.quat_normalize(turn).tolist()) if any(turn) else IDENTITY
