"""Adds, updates, removes and reads joints.

`index` is a joint's index. `rows` are JointRows and `params` is a SolverParams, as in
`omi_physics.joints`.
"""
from libc.math cimport sqrt
from libc.string cimport memset

from ..base.containers cimport make_room
from ..dynamics.changes cimport joint_changed
from ..dynamics.islands.sleep cimport wake
from ..dynamics.joint_axes cimport ANGULAR, axis_of, axis_position, counted_angle, relative_frame
from ..dynamics.records cimport (AXIS_DRIVE, FEEDFORWARD, LIMIT, NEVER_SOLVED, NO_DRIVE, TWIST,
                                 Coordinate, Drive, DriveRole, Joint, JointRow, RowType, Wrench)
from ..dynamics.turn_counts cimport choose_counted_axis
from ..dynamics.world cimport World
from ..maths.linear cimport clamp
from ..solver.joint_dampers cimport count_rotors, rotor_of
from .drive_records cimport copy_drive, release_idle_motor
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


cdef int set_drive(World* w, int r, given, feedforward) except -1:
    """Keeps the settings of row `r` if it is a drive. `feedforward` has a force for each axis."""
    cdef DriveRole role = <DriveRole><int>given.role
    w.joint_rows[r].feedforward = 0
    if r >= w.drives.size():
        if role == NO_DRIVE:
            return 0
        w.drives.resize(w.joint_rows.size())
    cdef Drive* drive = &w.drives[r]
    drive.role, drive.padding = role, False
    if role == AXIS_DRIVE:
        drive.values[:] = [given.low, given.target_velocity, given.stiffness, given.damping,
                           feedforward[axis_of(&w.joint_rows[r])], given.max_force]
        release_idle_motor(drive)
        if drive.values[<int>FEEDFORWARD] != 0:
            copy_drive(drive, &w.joint_rows[r])
    return 0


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
        set_drive(w, joint.first_row + r, given, params.feedforward)
        row.correction_rate = correction_rate_of(w, params.stop_erp) if row.type == LIMIT else 0
        row.armature = clamp(given.armature, 0, 1e18)
    for r in range(joint.lock_count, joint.row_count):
        row = &w.joint_rows[joint.first_row + r]
        rotor = rotor_of(w, joint, row)
        if rotor:
            row.armature = rotor.armature
    count_rotors(w, joint, 1)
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
              bint collide, params, int serial):
    """Adds a joint at `index`, which is that of a removed joint with as many rows, or the next.

    `bodies` and `frames` have an entry for each side. A frame is an anchor and an orientation.
    """
    cdef World* w = &engine.w
    read_ends(engine, bodies[0], bodies[1])
    if index == w.joints.size():
        make_room(&w.joints, 1)
        make_room(&w.joint_rows, len(rows))
        make_room(&w.drives, w.joint_rows.size() + len(rows) - w.drives.size())
        w.joints.emplace_back()
        w.joints.back().first_row = w.joint_rows.size()
        w.joint_rows.resize(w.joint_rows.size() + len(rows))
    cdef Joint* joint = &w.joints[index]
    for side in range(2):
        joint.body[side] = bodies[side]
        joint.anchor[side], joint.frame[side] = as_vector(frames[side][0]), as_quat(frames[side][1])
    joint.row_count, joint.lock_count, joint.layout = len(rows), lock_count, layout
    joint.alive, joint.collide, joint.load = True, collide, <int>NEVER_SOLVED
    joint.elastic_energy, joint.serial = 0, serial
    memset(&joint.mean, 0, sizeof(Wrench))
    joint.peak = joint.mean
    set_rows(w, joint, rows, params)
    for r in range(joint.row_count):
        row = &w.joint_rows[joint.first_row + r]
        row.force, row.mean_force, row.steady_error, row.position = 0, 0, 0, rows[r].start
    choose_counted_axis(w, joint)
    joint_changed(w, joint)


def update_joint(Engine engine, int index, rows, params):
    """Sets a joint's rows and parameters, and wakes its bodies. The layout must be the same."""
    cdef Joint* joint = &engine.w.joints[index]
    count_rotors(&engine.w, joint, -1)
    read_ends(engine, joint.body[0], joint.body[1])
    set_rows(&engine.w, joint, rows, params)
    for side in range(2):
        if joint.body[side] >= 0:
            wake(&engine.w, joint.body[side])


def remove_joint(Engine engine, int index):
    read_ends(engine, engine.w.joints[index].body[0], engine.w.joints[index].body[1])
    if engine.w.joints[index].alive:
        count_rotors(&engine.w, &engine.w.joints[index], -1)
    engine.w.joints[index].alive = False
    joint_changed(&engine.w, &engine.w.joints[index])


def joint_load(Engine engine, int index):
    """Returns the mean force and torque on b in the last step, then the peak force and torque."""
    cdef Joint* joint = &engine.w.joints[index]
    return (as_tuple(joint.mean.force), as_tuple(joint.mean.torque), as_tuple(joint.peak.force),
            as_tuple(joint.peak.torque))


def last_angle(Engine engine, int index, int axis):
    """Returns the angle about an axis, 0 to 2, as the last step counted it, or else 0."""
    return counted_angle(&engine.w, &engine.w.joints[index], axis)


def twist_angles(Engine engine, int index):
    """Returns the angles whose whole revolutions are counted, by axis, in rad."""
    cdef Joint* joint = &engine.w.joints[index]
    cdef JointRow* rows = engine.w.joint_rows.data() + joint.first_row
    if joint.counted_axis >= 0:
        relative = relative_frame(&engine.w, joint)
        return {joint.counted_axis: axis_position(&engine.w, joint, &relative,
                                                  ANGULAR + joint.counted_axis)}
    return {rows[r].axis: rows[r].position
            for r in range(joint.row_count) if rows[r].coordinate == TWIST}


guard_module(globals())
