from ..maths.linear cimport V3, length
from ..shapes.shape cimport MESH
from .axis cimport find_axis
from .convex cimport center_of
from .gjk cimport search_axis
from .meeting cimport Encounter, Meeting, approach, spare_patch, wind_back
from .mesh_contact cimport meet_mesh
from .patch cimport clip_patch, reduce_patch


cdef void meet_convex(Meeting* meeting, Memory* memory) noexcept nogil:
    cdef Encounter pieces
    cdef Contacts* contacts = meeting.contacts
    cdef double apart = length(center_of(meeting.b) - center_of(meeting.a)) - (
        meeting.a.shape.outer + meeting.b.shape.outer)
    if apart > meeting.reach:
        contacts.clearance = apart
        return
    find_axis(meeting.a, meeting.b, meeting.reach, memory, &pieces.axis)
    if pieces.axis.separation > meeting.margin:
        contacts.clearance = pieces.axis.separation
        if pieces.axis.separation > meeting.reach:
            return
    pieces.a, pieces.b = meeting.a[0], meeting.b[0]
    if not approach(meeting, &pieces, True, memory):
        return
    patch = spare_patch(contacts)
    clip_patch(&pieces.a, &pieces.b, &pieces.axis, pieces.margin, patch)
    if patch.count == 0 and not pieces.axis.witnessed:  # boxes that meet corner to edge
        memory.normal = pieces.axis.normal
        search_axis(&pieces.a, &pieces.b, pieces.margin, memory, &pieces.axis)
        clip_patch(&pieces.a, &pieces.b, &pieces.axis, pieces.margin, patch)
    if pieces.time > 0:
        wind_back(meeting, patch, pieces.time)
    contacts.count = patch.count > 0
    contacts.clearance = min(contacts.clearance, meeting.margin)


cdef void find_contacts(const Placed* a, const Travel* travel_a, const Placed* b,
                        const Travel* travel_b, double margin, Memory* memory,
                        Contacts* contacts) noexcept nogil:
    cdef Meeting meeting
    cdef V3 shift = travel_b.shift
    meeting.a, meeting.b, meeting.travel_a, meeting.travel_b = a, b, travel_a, travel_b
    meeting.margin, meeting.contacts = margin, contacts
    meeting.reach = margin + length(shift - travel_a.shift) + travel_a.swing + travel_b.swing
    contacts.count, contacts.clearance = 0, margin
    if a.kind == MESH:
        meet_mesh(&meeting)
    else:
        meet_convex(&meeting, memory)
    for i in range(contacts.count):
        reduce_patch(&contacts.patches[i])
