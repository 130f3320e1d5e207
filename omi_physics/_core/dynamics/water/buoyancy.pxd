from ..world cimport World


# Adds the water's forces to the awake bodies that are in it, and raises the mass of those that are
# too light for them. It does nothing in a world without water.
cdef void apply_water(World* w) noexcept nogil
# Undoes that, once the bodies have moved.
cdef void remove_water_forces(World* w) noexcept nogil
