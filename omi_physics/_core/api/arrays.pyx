"""Makes NumPy arrays through NumPy's table of C functions.

The table is read at run time, so the build needs no header of NumPy's. A function keeps its place
in the table for as long as the ABI version stays the same.
"""
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport Py_INCREF
from libc.string cimport memcpy

import numpy as np

cdef enum:  # places in the table
    ABI_VERSION = 0
    NEW_FROM_DESCR = 94
    SET_BASE_OBJECT = 282

cdef enum:
    LATEST_ABI = 0x02000000  # of NumPy 2
    WRITEABLE = 0x400  # NPY_ARRAY_WRITEABLE

ctypedef unsigned (*AbiVersion)() noexcept
# These two take over a reference: to the dtype, and to the base.
ctypedef object (*NewFromDescr)(object kind, object dtype, int ndim, const Py_ssize_t* shape,
                                const Py_ssize_t* strides, void* data, int flags, void* parent)
ctypedef int (*SetBaseObject)(object array, object base) except -1

cdef void** table = <void**>PyCapsule_GetPointer(np.frombuffer.__self__._ARRAY_API, NULL)
if (<AbiVersion>table[<int>ABI_VERSION])() > LATEST_ABI:
    raise ImportError(f"this build of omi-sim needs NumPy 1 or 2, not {np.__version__}")
cdef NewFromDescr new_from_descr = <NewFromDescr>table[<int>NEW_FROM_DESCR]
cdef SetBaseObject set_base_object = <SetBaseObject>table[<int>SET_BASE_OBJECT]
cdef object ndarray = np.ndarray, float64 = np.dtype(np.float64)


cdef object new_vector(const double* values, Py_ssize_t count):
    Py_INCREF(float64)
    array = new_from_descr(ndarray, float64, 1, &count, NULL, NULL, 0, NULL)
    memcpy(fields_of(array).data, values, count * sizeof(double))
    return array


cdef object new_view(kind, dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides,
                     char* data, base):
    Py_INCREF(dtype)
    array = new_from_descr(kind, dtype, ndim, shape, strides, data, WRITEABLE, NULL)
    Py_INCREF(base)
    set_base_object(array, base)
    return array
