# Writes a stepped articulation back to the world: bodies, joints' loads and warm starts.
from ...dynamics.bodies.integration cimport finalize_body
from ...dynamics.joint_axes cimport first_row_of
from ...dynamics.records cimport (LIMIT, LOCK, OFFSET, POINT, ROTOR, SPIN, SWING, Joint, JointRow,
                                  Wrench)
from ...dynamics.world cimport World
from ...maths.linear cimport (V3, Quat, component, compose, conjugate, cross, dot, inverse_rotate,
                              length, unit_axis, zero)
from ..joint_dampers cimport is_creeping
from .articulation cimport WELDED, Articulation, Link, link_position, renormalized
from .equations cimport pose_links, relative_motion


cdef inline Quat joint_frame(World* w, Joint* joint, int side) noexcept nogil:
    if joint.body[side] < 0:
        return joint.frame[side]
    return compose(w.bodies[joint.body[side]].orientation, joint.frame[side])


cdef inline void store_lock_forces(World* w, Link* link) noexcept nogil:
    """Gives each lock its part of the load, from which another solver can warm start.

    The directions are the Jacobians of joint_coordinates.pxd for a closed joint.
    """
    cdef Quat a = joint_frame(w, link.joint, 0), b
    cdef V3 torque = inverse_rotate(a, link.load.torque)
    cdef double force
    for r in range(link.joint.lock_count):
        row = first_row_of(w, link.joint) + r
        if row.coordinate == POINT:
            force = component(link.load.force, row.axis)
        elif row.coordinate == OFFSET:
            force = component(inverse_rotate(a, link.load.force), row.axis)
        elif row.coordinate == SWING:
            force = dot(torque, cross(unit_axis(row.other_axis), unit_axis(row.axis)))
        else:  # a TWIST, whose Jacobian has the sign of the relative quaternion
            b = joint_frame(w, link.joint, 1)
            force = component(torque, row.axis) * (dot(a.v, b.v) + a.w * b.w)
        row.force, row.steady_error = <float>force, 0


cdef inline void store_free_rows(World* w, Articulation* art, Link* link,
                                 double inverse_dt) noexcept nogil:
    """Stores the position and the forces of the rows on a joint's free axis."""
    cdef JointRow* row
    cdef double speed = link.ratio * art.velocities[link.coordinate]
    for r in range(link.joint.lock_count, link.joint.row_count):
        row = first_row_of(w, link.joint) + r
        if row.coordinate != SPIN:
            row.position = <float>link_position(link, art.displacements)
        row.force = row.mean_force = 0
        if row.type == ROTOR or row == link.drive or row == link.friction or (
                row == link.limit and row.type == LIMIT):
            row.force = <float>link.forces[<int>row.type]
            row.mean_force = <float>(link.impulses[<int>row.type] * inverse_dt)
            if w.settings.sleep_enabled and is_creeping(row, speed):
                w.body_slots[link.slot].unbalanced = True


cdef inline void store_coupling(Articulation* art, Link* link, double inverse_dt) noexcept nogil:
    cdef Link* end
    for side in range(2):
        end = link if side else &art.links[link.leader]
        link.coupling.position[side] = link.coupling_starts[side] + (
            end.shift + end.ratio * art.displacements[end.coordinate])
    link.coupling.force = link.forces[<int>LOCK]
    link.coupling.mean = link.impulses[<int>LOCK] * inverse_dt


cdef inline void store_articulation(World* w, Articulation* art, int worker) noexcept nogil:
    cdef double inverse_dt = 1 / w.clock.dt
    pose_links(art, art.displacements)
    for i in range(1, art.link_count):
        link = &art.links[i]
        body, joint = link.body, link.joint
        joint.mean = Wrench(link.total_load.force * inverse_dt, link.total_load.torque * inverse_dt)
        joint.peak, joint.load = link.peak_load, <float>length(link.load.force)
        if link.motion != WELDED:
            store_free_rows(w, art, link, inverse_dt)
        if link.coupling:
            store_coupling(art, link, inverse_dt)
        link.velocity = art.links[link.parent].velocity + relative_motion(link, art.velocities)
        # Adding zero makes +0 of −0.
        body.angular_velocity = link.velocity.angular() + zero()
        body.velocity = link.velocity.linear() + cross(body.angular_velocity, link.center) + zero()
        w.body_slots[link.slot].jointed = w.body_slots[link.slot].supported = True
        finalize_body(w, link.slot, link.center - (body.center - art.origin),
                      renormalized(compose(link.orientation, conjugate(body.principal_axes))),
                      link.rotation_vector, worker)
        store_lock_forces(w, link)
