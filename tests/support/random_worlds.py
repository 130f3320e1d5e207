"""Makes random worlds that combine every feature that affects a trajectory, and edits them."""

from math import inf

import numpy as np

from omi_physics import PhysicsWorld, joints
from omi_physics.gravity import BoxRegion, GravityVolume, SphereRegion, TriggerRegion
from omi_physics.model import (
    COMBINE_MODES,
    Collider,
    CollisionFilter,
    Gravity,
    Joint,
    JointDrive,
    JointLimit,
    Material,
    Motion,
    Shape,
    ShapePart,
    Trigger,
)

from .shapes import BOX_TRIANGLES, CORNERS


class RandomEdits:
    """Applies random changes to a world. Each public method makes one."""

    def __init__(self, world, seed, prefix="Added"):
        self.world, self.rng, self._added = world, np.random.default_rng(seed), 0
        self._prefix = prefix  # of the names of new bodies

    def _number(self, low, high):
        return float(self.rng.uniform(low, high))

    def _vector(self, size=1.0):
        return self.rng.uniform(-size, size, 3)

    def _pick(self, options):
        return options[self.rng.integers(len(options))]

    def _chance(self, probability=0.5):
        return bool(self.rng.random() < probability)

    def _some(self, **fields):
        return {name: value for name, value in fields.items() if self._chance(0.4)}

    def _turn(self):
        return self.rng.normal(size=4)

    def _place(self):
        return self._vector(1.5) + (0, 2, 0)

    def _rows(self, *kinds):
        """The bodies that are not attached, of the given motion types or of any."""
        return [row for row, body in enumerate(self.world.bodies) if body and body.parent < 0
                and (not kinds or body.motion.type in kinds)]

    def _index(self, table):
        return int(self.rng.integers(-1, len(table)))

    def _leaf(self):
        size = self.rng.uniform(0.2, 0.7, 3)
        return self._pick([
            lambda: Shape.box(size),
            lambda: Shape.sphere(size[0] / 2),
            lambda: Shape.capsule(size[0], size[1] / 2),
            lambda: Shape("cylinder", height=size[0], radiusBottom=size[1] / 2, radiusTop=0.2),
            lambda: Shape.convex(self.rng.uniform(-0.35, 0.35, (12, 3))),
            lambda: Shape.trimesh(CORNERS * size, BOX_TRIANGLES),
        ])()

    def _shape(self):
        if self._chance(0.75):
            return self.world.add_shape(self._leaf())
        world = self.world
        return world.add_shape(Shape.compound(
            ShapePart(self._leaf(), self._vector(0.3), self._turn(), self._index(world.materials),
                      self._index(world.filters)) for _ in range(2)))

    def _add(self, motion=None, collider=None, trigger=None, **more):
        self._added += 1
        return self.world.add_body(motion, collider, trigger, self._place(), self._turn(),
                                   handle=f"{self._prefix}{self._added}", **more)

    def add_surfaces(self):
        world, systems = self.world, ["a", "b", "c"]
        for _ in range(2):
            modes = [self._pick(COMBINE_MODES) for _ in range(2)]
            world.add_material(Material(*self.rng.uniform(0, 0.8, 3), *modes))
            world.add_filter(CollisionFilter(
                *([name for name in systems if self._chance(p)] for p in (0.7, 0.3, 0.2))))

    def add_body(self):
        world, kind = self.world, self._pick(["dynamic"] * 5 + ["kinematic", "static"])
        motion = Motion(kind, self._number(0.5, 5), **self._some(
            centerOfMass=self._vector(0.1), inertiaDiagonal=self.rng.uniform(0.1, 0.2, 3),
            inertiaOrientation=self._turn(), linearVelocity=self._vector(),
            angularVelocity=self._vector(3), gravityFactor=self._number(0, 2),
            linearDamping=0.3, angularDamping=0.4, quadraticDrag=0.2))
        collider = Collider(self._shape(), self._index(world.materials), self._index(world.filters))
        trigger = Trigger(self._shape()) if self._chance(0.15) else None
        self._add(motion, collider, trigger, sensor=self._chance(0.1))

    def add_trigger(self):
        parents = self._rows("dynamic", "kinematic")
        row = self._add(trigger=Trigger(self.world.add_shape(Shape.box((2, 3, 2)))))
        if parents and self._chance():
            self.world.attach(row, self._pick(parents))
        return row

    def add_volume(self):
        kind = self._pick(["directional", "point", "disc", "torus", "line", "shaped"])
        field = Gravity(
            kind, self._number(-3, 8), self._vector(), int(self.rng.integers(2)),
            points=self.rng.uniform(-2, 2, (3, 3)) if kind == "line" else None,
            shape=self._leaf() if kind == "shaped" else None,
            **self._some(replace=True, stop=True, center=self._vector(2), radius=2.0))
        triggers = [row for row, body in enumerate(self.world.bodies) if body and body.trigger]
        region = self._pick([
            lambda: None,
            lambda: SphereRegion(self._place(), 1.5),
            lambda: BoxRegion(self._place(), (1, 2, 1.5)),
            lambda: TriggerRegion(self._pick(triggers) if triggers else self.add_trigger()),
            lambda: "the world's own",
        ])()
        if isinstance(region, str):
            self.world.gravity = field
        else:
            self.world.add_gravity_volume(GravityVolume(field, region))

    def add_joint(self):
        if not (moving := self._rows("dynamic")):
            return
        b = self._pick(moving)
        a = self._pick([row for row in (*self._rows(), -1) if row != b])
        at, axis, other = self.world.position[b] + self._vector(0.3), self._vector(), self._vector()
        stops = self._some(lower=-0.1, upper=self._pick([0.1, 7.0]), stop_bounce=0.6, stop_erp=0.5)
        general = Joint(
            [JointLimit((0, 1, 2), (), 0, 3, self._pick([inf, 200]), 2),
             JointLimit((), (1,), -1, 1)],
            [JointDrive("angular", axis=1, positionTarget=0.3, stiffness=5, damping=1, maxForce=9)])
        joint = self._pick([
            lambda: joints.SixAxisJoint(a, b, general, (self._vector(), self._turn())),
            lambda: joints.BallJoint(a, b, at),
            lambda: joints.PointConstraint(a, b, at),
            lambda: joints.FixedJoint(a, b),
            lambda: joints.HingeJoint(a, b, at, axis, **stops, motor_speed=3,
                                      **self._some(motor_torque=2)),
            lambda: joints.SliderJoint(a, b, axis, **stops,
                                       **self._some(force=3, motor_speed=1, motor_force=5)),
            lambda: joints.DistanceJoint(a, b, at + axis, at, **self._some(min_length=0)),
            lambda: joints.SpringJoint(a, b, at + axis, at),
            lambda: joints.UniversalJoint(a, b, at, axis, other),
            lambda: joints.TwoAxisHingeJoint(a, b, at, axis, other, **self._some(
                lower1=-0.2, upper1=0.3, stop1_bounce=0.5, motor1_torque=1, motor2_speed=5,
                motor2_torque=2, suspension_stiffness=300, suspension_damping=5)),
            lambda: joints.MotorJoint(a, b, [axis, other], [0.3, -0.2]),
            lambda: joints.AngularMotor(b, axis, 4, 2),
        ])()
        self.world.add_joint_constraint(joint)
        self._tune_joint(joint)

    def _tune_joint(self, joint):
        given = self._some(break_force=self._number(20, 200), break_torque=self._number(5, 50),
                           erp=self._pick([0.2, 0.6]), cfm=1e-3, collide_connected=True)
        if joint._RESISTED_AXES:
            given |= self._some(friction=0.5, passive_damping=(1, 0, 0, 0.2, 0, 0.1), armature=0.05)
        for name, value in given.items():
            setattr(joint, name, value)

    def tune_joint(self):
        if found := self.world.joint_constraints:
            self._tune_joint(joint := self._pick(found))
            if type(joint) is joints.SixAxisJoint and self._chance():
                joint.joint = Joint(joint.joint.limits, [JointDrive(
                    "angular", axis=2, velocityTarget=2, damping=3)])

    def remove_joint(self):
        if found := self.world.joint_constraints:
            self.world.remove_joint_constraint(self._pick(found))

    def remove_body(self):
        if len(rows := [row for row, body in enumerate(self.world.bodies) if body]) > 2:
            self.world.remove_body(self._pick(rows))

    def tune_body(self):
        world, row = self.world, self._pick(self._rows("dynamic") or self._rows())
        self._pick([
            lambda: world.set_locks(row, *(self.rng.random((2, 3)) < 0.4)),
            lambda: world.set_axis_damping(row, self.rng.uniform(0, 3, 3)),
            lambda: world.set_dominance(row, int(self.rng.integers(-2, 3))),
            lambda: world.set_continuous(row, False),
            lambda: world.set_extra_substeps(row, 6),
            lambda: world.set_sleep(row, 5, 20, self._pick([0.1, inf])),
            lambda: world.set_force(row, self._vector(10)),
            lambda: world.set_torque(row, self._vector()),
            lambda: world.set_mass(row, 3, **self._some(center=self._vector(0.1),
                                                        inertia=(0.2, 0.3, 0.4))),
            lambda: world.apply_impulse(row, self._vector(3), self._place()),
            lambda: world.gravity_factor.__setitem__(row, 0.3),
            lambda: world.linear_damping.__setitem__(row, 2),
        ])()

    def edit_body(self):
        world, row = self.world, self._pick(self._rows())
        edits = [
            lambda: world.place_body(row, self._place(), self._turn()),
            lambda: world.set_shape(row, self._shape()),
            lambda: world.set_scale(row, self._pick([0.7, 1.3, -1.0])),
        ]
        if world.bodies[row].collider:
            edits += [
                lambda: world.set_motion_type(row, self._pick(["static", "kinematic", "dynamic"])),
                lambda: world.set_material(row, self._index(world.materials)),
                lambda: world.set_filter(row, self._index(world.filters)),
            ]
        self._pick(edits)()

    def tune_world(self):
        world = self.world
        for name, value in self._some(
            sleep_enabled=self._chance(), sleep_linear_speed=2.0, sleep_angular_speed=9.0,
            sleep_time=0.1, joint_iterations=25, default_linear_damping=0.5, fixed_dt=1 / 90,
            gravity=Gravity(gravity=6, direction=self._vector(0.3) - (0, 1, 0)),
        ).items():
            setattr(world, name, value)
        for name, value in self._some(
            velocity_iterations=21, slop=0.02, restitution_threshold=2.0, warm_start=False,
            max_correction=0.01, correction=0.3, softness=1e-4,
        ).items():
            setattr(world.contact_solver, name, value)
        pair = self._index(world.materials), self._index(world.materials)
        world.set_pair_friction(*pair, 0.05, 0.02)

    def sleep(self):
        if rows := self._rows("dynamic"):
            self.world.sleep(self._pick(rows))

    def several(self, count, *names):
        """Makes `count` changes, each by one of the named methods."""
        for _ in range(count):
            getattr(self, self._pick(names))()


ADDITIONS = ("add_body", "add_joint", "add_joint", "add_trigger", "add_volume")
TUNINGS = ("tune_body", "tune_body", "tune_body", "tune_joint", "tune_world")
REARRANGEMENTS = ("edit_body", "edit_body", "edit_body", "remove_body", "remove_joint")


def random_world(seed):
    """Returns a world that has not been stepped, in which no body was removed or reshaped."""
    world = PhysicsWorld()
    edits = RandomEdits(world, seed)
    edits.add_surfaces()
    floor = Shape.plane() if seed % 4 == 0 else Shape.box((30, 1, 30))
    world.add_body(None, Collider(world.add_shape(floor)), handle="Floor")
    edits.several(5, "add_body")
    edits.several(14, *ADDITIONS, *TUNINGS)
    edits.several(seed % 2, "sleep")
    return world
