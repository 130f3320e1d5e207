from .state cimport World


cdef void wake(World* w, int body) noexcept nogil  # and its whole island
cdef void wake_touching(World* w, int body) noexcept nogil  # what touches it or is jointed to it
cdef void put_to_sleep(World* w) noexcept nogil  # the islands of this step that are at rest
cdef void sleep_now(World* w, int body) noexcept nogil  # alone; whatever touches it awake wakes it
