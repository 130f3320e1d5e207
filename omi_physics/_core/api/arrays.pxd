# Makes small NumPy arrays, several times as fast as a call of `np.empty` or `np.ndarray` does.
from cpython.object cimport PyObject

cdef extern from *:
    """
    // The first fields of NumPy's PyArrayObject, which are the same in NumPy 1 and 2.
    struct ArrayFields {
        PyObject_HEAD
        char* data;
        int ndim;
        Py_ssize_t *shape, *strides;
        PyObject* base;
    };
    """
    ctypedef struct ArrayFields:
        char* data
        int ndim
        Py_ssize_t* shape
        Py_ssize_t* strides  # bytes
        PyObject* base


cdef inline ArrayFields* fields_of(array) noexcept:
    """The caller knows that `array` is an ndarray."""
    return <ArrayFields*><PyObject*>array


# Returns a new float64 array with a copy of `count` values.
cdef object new_vector(const double* values, Py_ssize_t count)
# Returns a writable array of the class `kind` over `data`, which `base` keeps alive. Without
# `strides` it is in C order.
cdef object new_view(kind, dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides,
                     char* data, base)
