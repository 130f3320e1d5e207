from ...maths.linear cimport V3, cross, rotate, zero
from ..records cimport Water
from ..world cimport World


# Makes the WaterState's basins, and lists the visits of the awake dynamic bodies to them.
cdef void find_visits(World* w) noexcept nogil
# Makes the basins of all waters, and lists no visits.
cdef void find_all_basins(World* w) noexcept nogil
# Wakes the bodies that may be in a water.
cdef void wake_in_water(World* w, Water* water) noexcept nogil
# Returns whether a water has changed or moved since the last call.
cdef bint update_water(World* w, Water* water) noexcept nogil
# Wakes the bodies in each water that has changed or moved. Call it after the broadphase.
cdef void wake_in_changed_waters(World* w) noexcept nogil
# Call this when a body gains or loses a collider.
cdef void colliders_changed(World* w, int body, bint trigger) noexcept nogil
# Drops what is kept about the bodies' shapes, as after loading a snapshot.
cdef void forget_surfaces(World* w) noexcept nogil


cdef inline V3 carried_velocity(World* w, Water* water, V3 point) noexcept nogil:
    """Returns the velocity that the motion of a pool's trigger gives the water at a point."""
    if water.body < 0:
        return zero()
    trigger = &w.bodies[water.body]
    return trigger.velocity + cross(trigger.angular_velocity, point - trigger.center)


cdef inline V3 flow_at(World* w, Water* water, V3 point) noexcept nogil:
    """Returns the water's velocity at a point, in world axes."""
    if water.body < 0:
        return water.current
    return (carried_velocity(w, water, point)
            + rotate(w.bodies[water.body].orientation, water.current))
