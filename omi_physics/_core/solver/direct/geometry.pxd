# Brings all the rows of an island up to its bodies' poses.
from .bodies cimport set_roots
from .contact_rows cimport measure_contacts
from .joint_rows cimport measure_joints
from .system cimport scale_rows
from .workspace cimport Workspace


cdef inline void measure_rows(Workspace* ws) noexcept nogil:
    measure_joints(ws.w, &ws.system)
    measure_contacts(ws)


cdef inline void rescale(Workspace* ws) noexcept nogil:
    """Brings the bodies' inverse masses, and the rows' scaling, up to their poses."""
    s = &ws.system
    for b in range(s.pushable):
        set_roots(&ws.w.bodies[s.bodies[b].index], &s.bodies[b])
    scale_rows(s)
