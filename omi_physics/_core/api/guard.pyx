"""Installs the handler of failed allocations round the functions that Python calls."""
from types import BuiltinFunctionType

cdef extern from "guard.h" namespace "guard":
    int (*before_call)(object subject) except -1
    void (*after_failure)(object subject) noexcept
    int guard_methods(kind) except -1
    object guarded_copy(function, const char* name, const char* doc, module_name)

# The classes and functions that are guarded. With a function is the text that it points to.
GUARDED = {}


cdef class Guarded:
    cdef void discard(self) noexcept:
        self.discarded = True


cdef int refuse_if_discarded(object subject) except -1:
    if isinstance(subject, Guarded) and (<Guarded>subject).discarded:
        raise MemoryError("this world was lost when memory ran out in the middle of a change; "
                          "restore a snapshot, or make a new world")
    return 0


cdef void discard_subject(object subject) noexcept:
    if isinstance(subject, Guarded):
        (<Guarded>subject).discard()


before_call, after_failure = refuse_if_discarded, discard_subject


cdef int guard_module(dict names) except -1:
    for name, value in list(names.items()):
        if not isinstance(value, (type, BuiltinFunctionType)) or value in GUARDED:
            continue
        if not (value.__module__ or "").startswith("omi_physics._core."):
            continue
        if isinstance(value, type):
            guard_methods(value)
            GUARDED[value] = None
        else:
            text = value.__name__.encode(), (value.__doc__ or "").encode()
            names[name] = guarded_copy(value, text[0], text[1], value.__module__)
            GUARDED[names[name]] = text
    return 0
