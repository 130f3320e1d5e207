"""Quick forms of the rules in `_util.checks`, for the calls whose cost is mostly their checks.

Each accepts an ordinary valid value itself, and leaves any other to the rule of the same name,
which converts it or words the error. So the two always agree.
"""
from cpython.dict cimport PyDict_Next, PyDict_Values
from cpython.float cimport PyFloat_Check
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.object cimport PyObject, PyObject_GenericSetAttr
from libc.math cimport INFINITY, fabs, isfinite, sqrt
from libc.string cimport memcpy

import numpy as np

from omi_physics._util import checks

from .arrays cimport fields_of
from .guard cimport guard_module

cdef enum Form:  # of a sequence of numbers
    UNUSUAL  # a rule must look at it
    CONVERTED
    FLOAT_TUPLE  # the form in which it is stored

cdef double largest = checks.LARGEST, farthest = checks.FARTHEST
cdef object ndarray = np.ndarray, float64 = np.dtype(np.float64), new_object = object.__new__


cdef inline bint read_number(value, double* result) except -1:
    """Reads a float or a small int. Returns whether it was one."""
    cdef int overflow = 0
    if PyFloat_Check(value):
        result[0] = value
    elif type(value) is int:
        result[0] = PyLong_AsLongAndOverflow(value, &overflow)
    else:
        return False
    return not overflow


cdef int read_numbers(value, double* results, int count) except -1:
    """Reads a tuple, a list or a float64 array of `count` numbers, and returns its Form."""
    cdef Form form = FLOAT_TUPLE
    if type(value) is ndarray:
        array = fields_of(value)
        if array.ndim != 1 or array.shape[0] != count or value.dtype is not float64:
            return UNUSUAL
        for k in range(count):
            memcpy(&results[k], array.data + k * array.strides[0], sizeof(double))
        return CONVERTED
    if type(value) is list:
        value, form = tuple(<list>value), CONVERTED
    if type(value) is not tuple or len(<tuple>value) != count:
        return UNUSUAL
    for k in range(count):
        item = (<tuple>value)[k]
        if not read_number(item, &results[k]):
            return UNUSUAL
        if type(item) is not float:
            form = CONVERTED
    return form


cdef inline bint is_bounded(V3 a) noexcept:
    return fabs(a.x) <= largest and fabs(a.y) <= largest and fabs(a.z) <= largest


cdef inline bint is_in_reach(V3 a) noexcept:
    return fabs(a.x) + fabs(a.y) + fabs(a.z) <= farthest


cdef inline object stored(int form, value, V3 a):
    return value if form == FLOAT_TUPLE else (a.x, a.y, a.z)


cdef V3 checked_bounded(field, value) except *:
    cdef V3 a
    if not (read_numbers(value, &a.x, 3) and is_bounded(a)):
        a.x, a.y, a.z = checks.bounded(field, value)
    return a


cdef V3 checked_place(field, value) except *:
    cdef V3 a
    if not (read_numbers(value, &a.x, 3) and is_in_reach(a)):
        a.x, a.y, a.z = checks.place(field, value)
    return a


cdef Quat checked_quaternion(field, value) except *:
    cdef Quat q
    if not (read_numbers(value, <double*>&q, 4)
            and fabs(q.v.x * q.v.x + q.v.y * q.v.y + q.v.z * q.v.z + q.w * q.w - 1) < 1e-14):
        q.v.x, q.v.y, q.v.z, q.w = checks.quaternion(field, value)
    return q


cdef double checked_amount(field, value, double least, double most) except? -1:
    cdef double result
    if read_number(value, &result) and least <= result <= most and isfinite(result):
        return result
    return checks.amount(field, value, least, most)


cdef Py_ssize_t checked_table_index(field, value, Py_ssize_t count) except -2:
    cdef double index
    if type(value) is int and read_number(value, &index) and -1 <= index < count:
        return <Py_ssize_t>index
    return checks.table_index(field, value, count)


def number(field, value, double least=-INFINITY, *, bint infinite=False):
    cdef double result
    if read_number(value, &result) and least <= result and isfinite(result):
        return value if type(value) is float else result
    return checks.number(field, value, least, infinite=infinite)


def amount(field, value, double least=-largest, double most=largest):
    return checked_amount(field, value, least, most)


def positive(field, value, *, bint infinite=False):
    cdef double result
    if read_number(value, &result) and 0 < result < INFINITY:
        return value if type(value) is float else result
    return checks.positive(field, value, infinite=infinite)


def vector(field, value, *, bint infinite=False):
    cdef V3 a
    cdef int form = read_numbers(value, &a.x, 3)
    if form and is_bounded(a):
        return stored(form, value, a)
    return checks.vector(field, value, infinite=infinite)


def bounded(field, value):
    cdef V3 a
    cdef int form = read_numbers(value, &a.x, 3)
    return stored(form, value, a) if form and is_bounded(a) else checks.bounded(field, value)


def place(field, value):
    cdef V3 a
    cdef int form = read_numbers(value, &a.x, 3)
    return stored(form, value, a) if form and is_in_reach(a) else checks.place(field, value)


def direction(field, value):
    cdef V3 a
    cdef double length = 0
    if read_numbers(value, &a.x, 3):
        length = sqrt(a.x * a.x + a.y * a.y + a.z * a.z)
    if 1e-150 < length < INFINITY:
        return a.x / length, a.y / length, a.z / length
    return checks.direction(field, value)


def check_fields(instance, tuple rules):
    """Replaces each field that does not hold its default with what its rule returns.

    `rules` has the name, the default and the rule of each field.
    """
    cdef tuple entry
    cdef dict fields = instance.__dict__
    for entry in rules:
        value = fields.get(entry[0], entry[1])
        if value is not entry[1]:
            fields[entry[0]] = entry[2](entry[0], value)


def remember_fields(instance):
    """Notes that the present fields of a `Checked` object are valid."""
    instance._values = tuple(PyDict_Values(instance.__dict__))


cdef dict valid_fields(instance):
    """Returns a `Checked` object's fields, and checks them again first if one was assigned."""
    cdef Py_ssize_t position = 0, k = 0
    cdef PyObject* value
    cdef dict fields = instance.__dict__
    cdef tuple valid = getattr(instance, "_values", ())
    cdef bint is_same = len(fields) == len(valid)
    while is_same and PyDict_Next(fields, &position, NULL, &value):
        is_same, k = <object>value is valid[k], k + 1
    if not is_same:
        instance.__post_init__()
    return fields


def recheck(instance):
    valid_fields(instance)


cdef object checked_copy(original):
    copy = new_object(type(original))
    copy.__dict__ = valid_fields(original).copy()
    copy._values = original._values
    return copy


def private_copy(original):
    return checked_copy(original)


def frozen_instance(kind, tuple names, tuple values):
    """Returns a frozen dataclass with these fields. Its own `__init__` is several times slower."""
    made = new_object(kind)
    for k in range(len(names)):
        PyObject_GenericSetAttr(made, names[k], values[k])
    return made


guard_module(globals())
