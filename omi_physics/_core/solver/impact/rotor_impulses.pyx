"""Applies the caller's impulse to a body whose joints have rotors.

A rotor has no state of its own, and turns at its joint's speed. So it must take its share at once:
the bodies that rotors connect get Δv = (M + Jᵀ·I·J)⁻¹·p, for the rotors' Jacobians J and inertias
I. The joints' locks act in the next step, as they do after any impulse.
"""
from libc.math cimport INFINITY

from ...base.containers cimport Array
from ...dynamics.changes cimport velocity_changed
from ...dynamics.contacts.pairs cimport index_joints
from ...dynamics.islands.joint_graph cimport first_joint_of
from ...dynamics.islands.sleep cimport wake
from ...dynamics.records cimport DYNAMIC, ROTOR, Joint
from ...maths.linear cimport inverse_or_zero
from ..direct.free_motion cimport set_mass_factors
from ..direct.joint_rows cimport add_joint_rows, finish_joints
from ..direct.newton cimport solve_rows
from ..direct.system cimport (ConstraintSystem, Pose, add_body, clear_system, disable_row,
                              make_rigid, scale_rows, speed_of, velocity_change)


cdef bint has_armature(World* w, Joint* joint) noexcept nogil:
    for r in range(joint.first_row + joint.lock_count, joint.first_row + joint.row_count):
        if w.joint_rows[r].type == ROTOR and w.joint_rows[r].armature > 0:
            return True
    return False


cdef int place_of(ConstraintSystem* s, int index) noexcept nogil:
    """Returns a body's place among the system's dynamic ones, or else that of the ground."""
    for b in range(s.dynamic_count):
        if s.bodies[b].index == index:
            return b
    return s.dynamic_count


cdef void add_dynamic_body(World* w, ConstraintSystem* s, int index) noexcept nogil:
    """Appends a body, at rest, if it is dynamic and new to the system."""
    if index < 0 or w.bodies[index].motion_type != DYNAMIC or place_of(s, index) < s.dynamic_count:
        return
    source, body = &w.bodies[index], add_body(s, index)
    body.pose = Pose(source.center, source.orientation)
    body.inverse_moments = source.inverse_moments
    set_mass_factors(source, body)
    s.dynamic_count += 1
    s.mass += inverse_or_zero(source.inverse_mass)
    s.extent = max(s.extent, source.outer_radius)


cdef void build_system(World* w, ConstraintSystem* s, int first) noexcept nogil:
    """Fills the system with the body `first`, and with all that joints with armature lead to."""
    cdef Array[int] joints
    cdef int at = 0, body, other
    clear_system(s)
    index_joints(w)
    add_dynamic_body(w, s, first)
    while at < s.dynamic_count:
        body = s.bodies[at].index
        for i in range(first_joint_of(w, body), first_joint_of(w, body + 1)):
            index = w.joint_order[w.body_joints[i]].index
            other = w.joints[index].body[0] + w.joints[index].body[1] - body
            if has_armature(w, &w.joints[index]) and place_of(s, other) > at:
                joints.push_back(index)
                add_dynamic_body(w, s, other)
        at += 1
    add_body(s, -1)
    for i in range(joints.size()):
        ends = w.joints[joints[i]].body
        add_joint_rows(w, s, joints[i], place_of(s, ends[0]), place_of(s, ends[1]))
    s.mass, s.support_speed = s.mass or 1, 1
    finish_joints(w, s)
    scale_rows(s)


cdef void share_with_rotors(World* w, int body, Velocity change) noexcept nogil:
    cdef ConstraintSystem system
    cdef Velocity share
    s = &system
    build_system(w, s, body)
    s.bodies[0].velocity = change
    for i in range(s.rows.size()):
        row = &s.rows[i]
        disable_row(row)
        if row.armature > 0:
            make_rigid(row, speed_of(s, row), -INFINITY, INFINITY)
            row.compliance = 1 / row.armature
    solve_rows(s)
    for b in range(s.dynamic_count):
        pushed, target = &s.bodies[b], &w.bodies[s.bodies[b].index]
        share = velocity_change(pushed, s.solution[b])
        target.velocity = target.velocity + pushed.velocity.linear + share.linear
        target.angular_velocity = target.angular_velocity + pushed.velocity.angular + share.angular
        velocity_changed(w, pushed.index)
        wake(w, pushed.index)
