"""The compiled half of `ShapeTable`: the colliders, mass and inertia that a body gets from a shape.
"""
from libc.math cimport INFINITY

from collections import namedtuple

from omi_physics._geometry.shape_copies import private_copy
from omi_physics._geometry.shape_types import SHAPE_OPERATIONS
from omi_physics._util.checks import FieldError
from omi_physics.massprops import MassProperties, _principal_inertia
from omi_physics.model import DYNAMIC, IDENTITY, ORIGIN, Shape

from ..api.guard cimport guard_module

cdef enum:
    CACHED_PER_SHAPE = 16  # the most lists of colliders, and the most inertias

# The range of a dynamic body's mass, in kg. What the solver derives from it then fits a float32.
MIN_MASS, MAX_MASS = 1e-9, 1e15
cdef double min_mass = MIN_MASS, max_mass = MAX_MASS
cdef object new_tuple = tuple.__new__  # skips a named tuple's Python `__new__`

# One shape that is not a compound, placed in its body. The indices are the core's.
CoreCollider = namedtuple(
    "CoreCollider", "geometry position orientation material filter trigger", module=__name__)


cdef object remember(dict cache, shape, key, value):
    """Puts a value in one shape's cache, which is emptied first if it is full, and returns it."""
    cdef dict known = cache.get(shape)
    if known is None or len(known) == CACHED_PER_SHAPE:
        cache[shape] = {key: value}
    else:
        known[key] = value
    return value


cdef inline object recall(dict cache, shape, key):
    cdef dict known = cache.get(shape)
    return None if known is None else known.get(key)


cdef class ShapeCache(Entries):
    cdef object frozen_at(self, shape):
        frozen = self._frozen.get(shape)
        if frozen is None:
            frozen = self._frozen[shape] = private_copy(self.items[shape])
        return frozen

    cdef list colliders_of(self, bint dynamic, collider, trigger):
        cdef list found = [] if collider is None else self.colliders_of_shape(
            collider.shape, collider.physicsMaterial, collider.collisionFilter, False, dynamic)
        if trigger is None:
            return found
        return found + self.colliders_of_shape(trigger.shape, -1, trigger.collisionFilter, True,
                                               False)

    cdef list colliders_of_shape(self, shape, material, filter, bint trigger, bint dynamic):
        """Flattens a shape into core colliders. A compound part's own material or filter wins."""
        if material != -1:
            material = self._materials.checked("physicsMaterial", material)
        if filter != -1:
            filter = self._filters.checked("collisionFilter", filter)
        if shape == -1:
            return []
        key = material, filter, trigger, dynamic
        known = recall(self._colliders, shape, key)
        if known is not None:
            return known
        shape = self.checked("shape", shape)
        frozen = self.frozen_at(shape)
        if frozen.type == "compound":
            parts = self._parts_of(shape)
        else:
            parts = [(frozen, ORIGIN, IDENTITY, -1, -1)]
        cdef tuple geometries = self._geometries.get((shape, dynamic))
        if geometries is None:
            built = []  # all of them first, as one may fail
            for part in parts:
                kind = SHAPE_OPERATIONS[part[0].type]
                built.append(kind.dynamic_geometry(part[0]) if dynamic else kind.geometry(part[0]))
            geometries = tuple([self._geometry_table.add(each) for each in built])
            self._geometries[shape, dynamic] = geometries
        return remember(self._colliders, shape, key, [
            new_tuple(CoreCollider, (geometries[k], position, orientation,
                                     material if own_material == -1 else own_material,
                                     filter if own_filter == -1 else own_filter, trigger))
            for k, (_, position, orientation, own_material, own_filter) in enumerate(parts)])

    cdef object mass_of(self, motion, bint dynamic, shape):
        cdef double x, y, z, kilograms
        mass, center = motion.mass, motion.centerOfMass
        if not dynamic:
            return new_tuple(MassProperties, (mass, center, ORIGIN, IDENTITY))
        kilograms = mass
        if not (min_mass <= kilograms <= max_mass or kilograms == INFINITY):
            raise FieldError("mass", f"must be from {MIN_MASS:g} to {MAX_MASS:g}, not {mass}")
        x, y, z = moments = motion.inertiaDiagonal
        if x or y or z:
            return new_tuple(MassProperties, (mass, center, moments, motion.inertiaOrientation))
        unit = recall(self._unit_inertias, shape, center)
        if unit is None:
            frozen = self.frozen_at(shape) if shape >= 0 else Shape.plane()
            unit = remember(self._unit_inertias, shape, center, _principal_inertia(frozen, center))
        (x, y, z), axes = unit
        moments = x * kilograms, y * kilograms, z * kilograms
        return new_tuple(MassProperties, (mass, center, moments, axes))

    cdef int add_bodies(self, tuple body, Py_ssize_t count) except -1:
        collider, trigger = body[<int>COLLIDER], body[<int>TRIGGER]
        if collider is not None:
            self.add_users(collider.shape, count)
            self._materials.add_users(collider.physicsMaterial, count)
            self._filters.add_users(collider.collisionFilter, count)
        if trigger is not None:
            self.add_users(trigger.shape, count)
            self._filters.add_users(trigger.collisionFilter, count)
        return 0

    cdef int remove_body(self, tuple body) except -1:
        """Undoes `add_bodies` for one body, whose colliders the core no longer has."""
        collider, trigger = body[<int>COLLIDER], body[<int>TRIGGER]
        if collider is not None:
            self.remove_one_user(collider.shape)
            self._materials.remove_one_user(collider.physicsMaterial)
            self._filters.remove_one_user(collider.collisionFilter)
        if trigger is not None:
            self.remove_one_user(trigger.shape)
            self._filters.remove_one_user(trigger.collisionFilter)
        return 0

    def frozen(self, shape):
        """Returns the world's own copy of a shape, which is made when the shape is first used."""
        return self.frozen_at(shape)

    def add_user(self, body, Py_ssize_t count=1):
        """Counts `count` like bodies as users of their shapes, materials and filters."""
        self.add_bodies(<tuple>body, count)

    def core_colliders(self, motion, collider, trigger):
        """Returns a body's collider and trigger as the core takes them. Do not change the list."""
        return self.colliders_of(motion.type == DYNAMIC, collider, trigger)

    def mass_properties(self, motion, shape):
        """Returns the mass properties of a body, whose motion must have been checked.

        The inertia is the motion's if it gives one, and is otherwise computed from the shape.
        """
        return self.mass_of(motion, motion.type == DYNAMIC, shape)

    def _drop(self, index):
        for dynamic in (False, True):
            for geometry in <tuple>self._geometries.pop((index, dynamic), ()):
                self._geometry_table.remove(geometry)
        self._frozen.pop(index, None)
        self._colliders.pop(index, None)
        self._unit_inertias.pop(index, None)
        self.free_entry(index)
        parts = self._parts.pop(index, None)
        if parts is not None:
            for material in parts.materials:
                self._materials.remove_one_user(material)
            for filter in parts.filters:
                self._filters.remove_one_user(filter)
        self.remove_one_user(self._originals.pop(index, -1))


guard_module(globals())
