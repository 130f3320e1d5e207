from .system cimport System


# Finds every row's `impulse`, starting from those given, and each body's `solution`.
cdef void solve_rows(System* s) noexcept nogil
