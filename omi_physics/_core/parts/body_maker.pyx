"""The compiled half of `BodyFactory`: checks a caller's description of one body, and adds it."""
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject

from dataclasses import replace

from omi_physics._util import checks
from omi_physics.model import DYNAMIC, MOTION_TYPES, STATIC, Collider, Motion, Trigger

from ..api.arguments cimport checked_copy
from ..api.guard cimport guard_module
from .body_rows cimport BodyRows
from .shape_cache cimport COLLIDER, HANDLE, ShapeCache

cdef object static_motion = Motion(type=STATIC)
cdef dict motion_codes = {name: number for number, name in enumerate(MOTION_TYPES)}
cdef object dynamic_code = motion_codes[DYNAMIC]
cdef object new_object = object.__new__, new_tuple = tuple.__new__  # they skip Python constructors


cdef inline object of_class(field, value, kind):
    return value if type(value) is kind else checks.instance(field, value, kind)


cdef bint has_values(instance, tuple values) except -1:
    """Whether an object's attributes are these very objects, in order."""
    cdef dict fields = instance.__dict__
    cdef Py_ssize_t position = 0, k = 0
    cdef PyObject* value
    cdef bint is_same = len(fields) == len(values)
    while is_same and PyDict_Next(fields, &position, NULL, &value):
        is_same, k = <object>value is values[k], k + 1
    return is_same


cdef tuple own_copies(motion, collider, trigger):
    own_collider = own_trigger = None
    if motion is not None:
        motion = checked_copy(of_class("motion", motion, Motion))
    if collider is not None:
        own_collider = new_object(Collider)
        own_collider.shape = of_class("collider", collider, Collider).shape
        own_collider.physicsMaterial = collider.physicsMaterial
        own_collider.collisionFilter = collider.collisionFilter
    if trigger is not None:
        own_trigger = new_object(Trigger)
        own_trigger.shape = of_class("trigger", trigger, Trigger).shape
        own_trigger.collisionFilter = trigger.collisionFilter
    return motion, own_collider, own_trigger


def checked_copies(motion, collider, trigger):
    """Checks the caller's objects and copies them, so that later changes to them do nothing."""
    return own_copies(motion, collider, trigger)


cdef class BodyMaker:
    cdef readonly BodyRows _bodies
    cdef ShapeCache shapes
    cdef object settings, record_class
    cdef tuple defaults  # of the last fields of a BodyRecord
    # The last body that `add` described: its record and template, and what it was made from.
    cdef tuple last_record, last_template, last_fields, last_damping

    def __init__(self, BodyRows bodies, ShapeCache shapes, settings, record_class):
        self._bodies, self.shapes, self.settings = bodies, shapes, settings
        self.record_class = record_class
        self.defaults = tuple(record_class._field_defaults.values())

    cdef tuple describe(self, motion, collider, trigger, bint sensor, density):
        """Returns a body's record, and its template as `editing.add_body` takes it."""
        if motion is None:
            motion = checked_copy(static_motion)
        motion_type = motion.type
        cdef bint dynamic = motion_type == DYNAMIC
        colliders = self.shapes.colliders_of(dynamic, collider, trigger)
        shape = -1 if collider is None else collider.shape
        if density is not None:
            motion = replace(motion, mass=(<object>self.shapes).mass_from_density(shape, density))
        mass = self.shapes.mass_of(motion, dynamic, shape)
        linear = self.settings.default_linear_damping
        angular = self.settings.default_angular_damping
        if linear or angular:
            linear = checks.amount("default_linear_damping", linear, 0)
            angular = checks.amount("default_angular_damping", angular, 0)
        fields = (motion, collider, trigger, None, -1, mass, sensor) + self.defaults
        return new_tuple(self.record_class, fields), (
            motion_codes[motion_type], motion, mass, colliders, motion.linearDamping or linear,
            motion.angularDamping or angular, sensor)

    cdef bint is_like_last(self, motion, collider) except -1:
        """Whether a body with no trigger, sensor or density can share the last one's record.

        The shape table makes a new list of colliders whenever what an index means has changed.
        """
        if self.last_record is None or type(motion) is not Motion or type(collider) is not Collider:
            return False
        own = self.last_record[<int>COLLIDER]
        shape, material, filter = collider.shape, collider.physicsMaterial, collider.collisionFilter
        return (shape is own.shape and material is own.physicsMaterial
                and filter is own.collisionFilter and has_values(motion, self.last_fields)
                and has_values(self.last_template[1], self.last_fields)
                and self.settings.default_linear_damping is self.last_damping[0]
                and self.settings.default_angular_damping is self.last_damping[1]
                and self.last_template[3] is self.shapes.colliders_of_shape(
                    shape, material, filter, False, self.last_template[0] == dynamic_code))

    def _describe(self, motion, collider, trigger, bint sensor, density):
        return self.describe(motion, collider, trigger, sensor, density)

    def add(self, motion, collider, trigger, position, orientation, handle, bint flagged,
            bint sensor, density):
        """Adds one body, and returns its row."""
        cdef bint is_simple = trigger is None and density is None and not sensor
        if is_simple and self.is_like_last(motion, collider):
            record, for_core = self.last_record, self.last_template
        else:
            motion, collider, trigger = own_copies(motion, collider, trigger)
            record, for_core = self.describe(motion, collider, trigger, sensor, density)
            if is_simple and motion is not None and collider is not None:
                self.last_record, self.last_template = <tuple>record, for_core
                self.last_fields = motion._values
                self.last_damping = (self.settings.default_linear_damping,
                                     self.settings.default_angular_damping)
        if handle is not None:
            fields = list(record)
            fields[<int>HANDLE] = handle
            record = new_tuple(self.record_class, fields)
        return self._bodies.add(record, for_core, position, orientation, flagged)


guard_module(globals())
