# Makes a failed allocation in the core a MemoryError. include/guard.h has the mechanism.


# The base of an object whose state a failed allocation may leave half changed.
cdef class Guarded:
    # Set by such a failure. Guarded calls on the object are refused until it is cleared.
    cdef public bint discarded

    # Drops the state, after a guarded call on the object has failed.
    cdef void discard(self) noexcept


# Guards the functions that a module defines, and the methods of its classes. Each module that
# Python calls ends with `guard_module(globals())`. Properties and special methods are not covered,
# so one of those that allocates must do it through a function that is declared `except +`. What is
# guarded already is left alone, since modules that are joined share their globals.
cdef int guard_module(dict names) except -1
