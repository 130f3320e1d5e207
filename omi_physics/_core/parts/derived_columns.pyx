"""The read-only columns, which show fields of the bodies' records.

A world makes them when one is first read, and from then on writes a row whenever a record changes.
"""
import numpy as np

from omi_physics.model import DYNAMIC, MOTION_TYPES

from ..api.arrays cimport fields_of
from .shape_cache cimport COLLIDER, MASS, MOTION, TRIGGER

cdef tuple INDEX_COLUMNS = (
    "collider_shape", "collider_material", "collider_filter", "trigger_shape", "trigger_filter")


cdef inline double inverse(double value, bint dynamic) noexcept:
    return 1 / value if dynamic and value > 0 else 0


cdef class DerivedColumns:
    def __init__(self, records):
        self.capacity = capacity = max(64, 2 * len(records))
        self.arrays = {
            "motion_type": np.empty(capacity, np.int8), "mass": np.empty(capacity),
            "inv_mass": np.empty(capacity), "inv_inertia": np.empty((capacity, 3)),
            **{name: np.empty(capacity, np.int32) for name in INDEX_COLUMNS}}
        self.motion_type = <signed char*>fields_of(self.arrays["motion_type"]).data
        self.mass = <double*>fields_of(self.arrays["mass"]).data
        self.inv_mass = <double*>fields_of(self.arrays["inv_mass"]).data
        self.inv_inertia = <double*>fields_of(self.arrays["inv_inertia"]).data
        for k, name in enumerate(INDEX_COLUMNS):
            self.indices[k] = <int*>fields_of(self.arrays[name]).data
        for array in self.arrays.values():
            array.flags.writeable = False
        for row, record in enumerate(records):
            self.write_row(row, record)

    cdef int write_row(self, Py_ssize_t row, record) except -1:
        cdef double mass = 0, x = 0, y = 0, z = 0
        cdef bint dynamic = False
        self.motion_type[row] = 0
        for k in range(5):
            self.indices[k][row] = -1
        if record is not None:
            motion_type = record[<int>MOTION].type
            self.motion_type[row], dynamic = MOTION_TYPES.index(motion_type), motion_type == DYNAMIC
            mass, (x, y, z) = record[<int>MASS][0], record[<int>MASS][2]
            if (collider := record[<int>COLLIDER]) is not None:
                self.indices[0][row] = collider.shape
                self.indices[1][row] = collider.physicsMaterial
                self.indices[2][row] = collider.collisionFilter
            if (trigger := record[<int>TRIGGER]) is not None:
                self.indices[3][row], self.indices[4][row] = trigger.shape, trigger.collisionFilter
        self.mass[row], self.inv_mass[row] = mass, inverse(mass, dynamic)
        moments = self.inv_inertia + 3 * row
        moments[0], moments[1] = inverse(x, dynamic), inverse(y, dynamic)
        moments[2] = inverse(z, dynamic)
        return 0

    cdef object view(self, str name, Py_ssize_t rows):
        return self.arrays[name][:rows]
