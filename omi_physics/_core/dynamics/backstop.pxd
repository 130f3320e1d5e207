from .state cimport World


# Puts a body back before the first surface that its path went through in this step. Contacts
# foresee a body's own motion; this catches one that was struck, or that ricocheted, on the way.
cdef void catch_stray(World* w, int index) noexcept nogil
