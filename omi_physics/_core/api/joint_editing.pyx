"""Adds, updates, removes and reads joints.

`index` is a joint's index. `rows` are JointRows and `params` is a SolverParams, as in
`omi_physics.joints`.
"""
from libc.math cimport sqrt
from libc.string cimport memset

from ..base.containers cimport make_room
from ..dynamics.changes cimport joint_changed
from ..dynamics.islands.sleep cimport wake
from ..dynamics.records cimport (LIMIT, NEVER_SOLVED, TWIST, Coordinate, Joint, JointRow, RowType,
                                 Wrench)
from ..dynamics.world cimport World
from ..maths.linear cimport clamp
from .engine cimport Engine, as_quat, as_tuple, as_vector
from .guard cimport guard_module


cdef double correction_rate_of(World* w, fraction):
    """Converts a fraction of the error to remove per step (an ERP) to a rate in 1/s.

    The rate holds for four sub-steps, each of which removes rate·dt/4:

        (1 − rate·dt/4)⁴ = 1 − fraction

    None gives 0, which stands for the default, so a fraction of 0 gives a tiny positive rate.
    """
    if fraction is None:
        return 0
    return max(4 * (1 - sqrt(sqrt(1 - <double>fraction))), 1e-9) / w.clock.dt


cdef int set_rows(World* w, Joint* joint, rows, params) except -1:
    """Copies the rows' definitions and the joint's parameters, but none of the solver's state.

    Values are clamped so that they are finite in float32.
    """
    cdef JointRow* row
    for r, given in enumerate(rows):
        row = &w.joint_rows[joint.first_row + r]
        row.coordinate, row.type = <Coordinate><int>given.coordinate, <RowType><int>given.type
        row.axis, row.other_axis = given.axis, given.other_axis
        row.acceleration_mode = given.acceleration_mode
        row.low, row.high = clamp(given.low, -1e15, 1e15), clamp(given.high, -1e15, 1e15)
        row.stiffness, row.damping = clamp(given.stiffness, 0, 1e18), clamp(given.damping, 0, 1e18)
        row.target_velocity = clamp(given.target_velocity, -1e15, 1e15)
        row.max_force, row.restitution = clamp(given.max_force, 0, 1e25), params.stop_bounce
        row.correction_rate = correction_rate_of(w, params.stop_erp) if row.type == LIMIT else 0
    joint.correction_rate, joint.compliance = correction_rate_of(w, params.erp), params.cfm
    old_strength = joint.break_force, joint.break_torque
    joint.break_force = params.break_force if params.break_force < 1e30 else 0  # 0 is never
    joint.break_torque = params.break_torque if params.break_torque < 1e30 else 0
    # The world keeps track of whether any joint can break.
    w.joints_changed |= old_strength != (joint.break_force, joint.break_torque)
    return 0


cdef int read_ends(Engine engine, int a, int b) except -1:
    """Imports what was written to the columns for a joint's bodies, before the joint wakes them."""
    for body in (a, b):
        if body >= 0:
            engine.read_body(body)
    return 0


def add_joint(Engine engine, int index, bodies, frames, rows, int lock_count, int layout,
              bint collide, params):
    """Adds a joint at `index`, which is that of a removed joint with as many rows, or the next.

    `bodies` and `frames` have an entry for each side. A frame is an anchor and an orientation.
    """
    cdef World* w = &engine.w
    read_ends(engine, bodies[0], bodies[1])
    if index == w.joints.size():
        make_room(&w.joints, 1)
        make_room(&w.joint_rows, len(rows))
        w.joints.emplace_back()
        w.joints.back().first_row = w.joint_rows.size()
        w.joint_rows.resize(w.joint_rows.size() + len(rows))
    cdef Joint* joint = &w.joints[index]
    for side in range(2):
        joint.body[side] = bodies[side]
        joint.anchor[side], joint.frame[side] = as_vector(frames[side][0]), as_quat(frames[side][1])
    joint.row_count, joint.lock_count, joint.layout = len(rows), lock_count, layout
    joint.alive, joint.collide, joint.load = True, collide, <int>NEVER_SOLVED
    joint.elastic_energy = 0
    memset(&joint.mean, 0, sizeof(Wrench))
    joint.peak = joint.mean
    set_rows(w, joint, rows, params)
    for r in range(joint.row_count):
        row = &w.joint_rows[joint.first_row + r]
        row.force, row.steady_error, row.position = 0, 0, rows[r].start
    joint_changed(w, joint)


def update_joint(Engine engine, int index, rows, params):
    """Sets a joint's rows and parameters, and wakes its bodies. The layout must be the same."""
    cdef Joint* joint = &engine.w.joints[index]
    read_ends(engine, joint.body[0], joint.body[1])
    set_rows(&engine.w, joint, rows, params)
    for side in range(2):
        if joint.body[side] >= 0:
            wake(&engine.w, joint.body[side])


def remove_joint(Engine engine, int index):
    read_ends(engine, engine.w.joints[index].body[0], engine.w.joints[index].body[1])
    engine.w.joints[index].alive = False
    joint_changed(&engine.w, &engine.w.joints[index])


def joint_load(Engine engine, int index):
    """Returns the mean force and torque on b in the last step, then the peak force and torque."""
    cdef Joint* joint = &engine.w.joints[index]
    return (as_tuple(joint.mean.force), as_tuple(joint.mean.torque), as_tuple(joint.peak.force),
            as_tuple(joint.peak.torque))


def twist_angles(Engine engine, int index):
    """Returns the angles of the TWIST rows by axis, in rad, counted through whole revolutions."""
    cdef Joint* joint = &engine.w.joints[index]
    cdef JointRow* rows = engine.w.joint_rows.data() + joint.first_row
    return {rows[r].axis: rows[r].position
            for r in range(joint.row_count) if rows[r].coordinate == TWIST}


guard_module(globals())
