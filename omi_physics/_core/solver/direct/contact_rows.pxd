from .workspace cimport Contact, Workspace


# Appends a normal for each point, and two tangents after it unless it has no friction.
cdef void add_rows(Workspace* ws, Contact* contact) noexcept nogil
# Moves what its rows have done into the contact, which then has none.
cdef void take_from_rows(Workspace* ws, Contact* contact) noexcept nogil
# Sets the Jacobians and gaps of all contact rows for the bodies' present poses.
cdef void measure_contacts(Workspace* ws) noexcept nogil
