from .entries cimport Entries


cdef enum:  # the fields of a BodyRecord
    MOTION, COLLIDER, TRIGGER, HANDLE, PARENT, MASS


cdef class ShapeCache(Entries):
    cdef public object _geometry_table  # the GeometryTable
    cdef public Entries _materials, _filters
    # `ShapeTable` describes these.
    cdef public dict _frozen, _originals, _parts, _geometries, _colliders, _unit_inertias

    cdef object frozen_at(self, shape)
    cdef list colliders_of(self, bint dynamic, collider, trigger)
    cdef list colliders_of_shape(self, shape, material, filter, bint trigger, bint dynamic)
    cdef object mass_of(self, motion, bint dynamic, shape)
    cdef int add_bodies(self, tuple body, Py_ssize_t count) except -1
    cdef int remove_body(self, tuple body) except -1
