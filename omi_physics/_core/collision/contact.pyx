from libc.math cimport fabs

from ..maths.linear cimport V3, cross, dot, length, squared, unapply
from ..shapes.shape cimport BOX, HULL, MESH, PLANE, Shape
from .axis cimport closing_along, find_axis, sweep
from .convex cimport Axis, center_of, farthest, forget, triangle_normal
from .gjk cimport search_axis
from .nearest cimport over_triangle
from .patch cimport MAX_POINTS, clip_patch, deepest_of, reduce_patch
from .pieces cimport visit_pieces

include "../tuning.pxi"

cdef const double LEVEL = 2e-3  # rad within which corners of a triangle are equally far along an axis
cdef const double RISING = 1e-4  # rad by which a neighbour may rise above a contact's plane
cdef const double MESH_RISING = 0.05  # the same between two meshes, which lie face on face
# Cosines within which the patches of neighbouring triangles become one. A round shape needs each
# facet's own normal, or the facets would act as a flat spot on it.
cdef const double SAME_FOR_FLAT = 0.996
cdef const double SAME_FOR_ROUND = 0.999999

cdef struct Meeting:
    const Placed* a
    const Placed* b
    const Travel* travel_a
    const Travel* travel_b
    double margin
    double reach  # the margin plus all the relative travel
    Contacts* contacts
    Axis buried  # the way out of the deepest triangle that gave no point

cdef struct Encounter:  # of two convex pieces, at the moment that matters
    Placed a, b
    Axis axis
    double time
    double margin


cdef inline Patch* spare_patch(Contacts* contacts) noexcept nogil:
    if contacts.count == contacts.patches.size():
        contacts.patches.emplace_back()
    return &contacts.patches[contacts.count]


cdef inline bint approach(Meeting* meeting, Encounter* pieces, bint may_sweep,
                          Memory* memory) noexcept nogil:
    """Whether the pieces come within the margin. If they hit at speed, moves them to the hit."""
    cdef V3 shift = meeting.travel_b.shift, normal = pieces.axis.normal
    cdef double closing = closing_along(normal, meeting.travel_a, meeting.travel_b)
    cdef double near = 0.1 * meeting.margin
    pieces.time = 0
    if pieces.axis.separation > meeting.margin + max(closing, 0):
        return False
    # The gap's plane would stop a shape that in truth passes by, or in the wrong place.
    if may_sweep and near < pieces.axis.separation < closing and (
            length(cross(shift - meeting.travel_a.shift, normal))
            + meeting.travel_a.swing + meeting.travel_b.swing > meeting.margin):
        meeting.contacts.clearance = -1
        pieces.time = sweep(&pieces.a, meeting.travel_a, &pieces.b, meeting.travel_b, near, memory,
                            &pieces.axis)
        if pieces.time < 0:
            return False
        closing = closing_along(pieces.axis.normal, meeting.travel_a, meeting.travel_b)
    pieces.margin = meeting.margin + max(closing, 0) * (1 - pieces.time)
    return True


cdef inline V3 motion_at(const Travel* travel, V3 point, double time) noexcept nogil:
    cdef Travel by = travel[0]
    return by.shift + cross(by.turn, point - by.pivot - by.shift * time)


cdef void wind_back(Meeting* meeting, Patch* patch, double time) noexcept nogil:
    """Turns separations at the time of the hit into the gaps that the step starts with."""
    patch.time = time
    for i in range(patch.count):
        point = &patch.points[i]
        point.separation = max(0, point.separation - time * dot(
            motion_at(meeting.travel_b, point.at, time)
            - motion_at(meeting.travel_a, point.at, time), patch.normal))


cdef void meet_convex(Meeting* meeting, Memory* memory) noexcept nogil:
    cdef Encounter pieces
    cdef Contacts* contacts = meeting.contacts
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


cdef inline bint rises(Shape* mesh, int base, int other, V3 normal, double by) noexcept nogil:
    cdef V3 edge = mesh.vertices[other] - mesh.vertices[base]
    cdef double height = dot(edge, normal)
    return height > 0 and height * height > by * by * squared(edge)


cdef bint is_outermost(const Placed* mesh, int index, V3 direction, double by) noexcept nogil:
    """Whether the mesh can push along `direction` from this triangle.

    It cannot from an edge or a vertex beside which a neighbour rises further that way: pushing
    there is what makes ghost bumps.
    """
    cdef Shape* shape = mesh.shape
    cdef V3 normal = unapply(&mesh.basis, direction)
    cdef int top = 0
    cdef int* corner = shape.triangles[index].corner
    for k in range(1, 3):
        if rises(shape, corner[top], corner[k], normal, 0):
            top = k
    cdef int vertex = corner[top], after = (top + 1) % 3, before = (top + 2) % 3, apex
    cdef bint after_level = not rises(shape, corner[after], vertex, normal, LEVEL)
    cdef bint before_level = not rises(shape, corner[before], vertex, normal, LEVEL)
    if after_level and before_level:
        return True
    if after_level or before_level:
        apex = shape.triangles[index].across[top if after_level else before]
        return apex < 0 or not rises(shape, vertex, apex, normal, by)
    for i in range(shape.ring.start[vertex], shape.ring.start[vertex + 1]):
        if rises(shape, vertex, shape.ring.entries[i], normal, by):
            return False
    return True


cdef void keep_patch(Meeting* meeting, Patch* patch, double time) noexcept nogil:
    """Adds the spare patch to one with its normal, or else to the list."""
    cdef Contacts* contacts = meeting.contacts
    cdef V3 delay
    cdef double same = SAME_FOR_ROUND
    if meeting.b.kind == BOX or meeting.b.kind == HULL or meeting.b.kind == MESH:
        same = SAME_FOR_FLAT
    if patch.count == 0:
        return
    if time > 0:
        wind_back(meeting, patch, time)
    for i in range(contacts.count):
        other = &contacts.patches[i]
        if dot(other.normal, patch.normal) < same:
            continue
        if deepest_of(patch) < deepest_of(other):
            other.normal, other.triangle = patch.normal, patch.triangle
        if other.count + patch.count > MAX_POINTS:
            reduce_patch(other)
            reduce_patch(patch)
        delay = meeting.travel_b.shift
        delay = delay * (other.time - time)
        for k in range(patch.count):
            other.points[other.count].at = patch.points[k].at + delay
            other.points[other.count].separation = patch.points[k].separation
            other.count += 1
        return
    contacts.count += 1


cdef inline Axis face_axis(const Placed* triangle, const Placed* other) noexcept nogil:
    """Triangles have two sides: the one that counts is where the other shape's centre is."""
    cdef Axis axis
    cdef V3 corner = triangle.basis.x
    corner = corner + triangle.position
    axis.normal = triangle_normal(triangle)
    if dot(center_of(other) - corner, axis.normal) < 0:
        axis.normal = -axis.normal
    axis.point, axis.witnessed = farthest(other, -axis.normal), False
    axis.separation = dot(axis.point - corner, axis.normal)
    return axis


cdef void clip_to_triangle(Encounter* pieces, Axis face, Patch* patch) noexcept nogil:
    """The points straight over the triangle, but none deeper than the shapes truly overlap."""
    cdef double floor = min(1.5 * pieces.axis.separation, 0) - 2 * SLOP
    cdef int kept = 0
    if dot(face.normal, pieces.axis.normal) < -0.5:
        face.normal = -face.normal
    clip_patch(&pieces.a, &pieces.b, &face, pieces.margin, patch)
    for i in range(patch.count):
        patch.points[kept] = patch.points[i]
        kept += patch.points[i].separation >= floor
    patch.count = kept


cdef bint meet_triangle(void* context, const Placed* triangle, const Placed* other) noexcept nogil:
    cdef Meeting* meeting = <Meeting*>context
    cdef Encounter pieces
    cdef Memory memory
    cdef Axis face = face_axis(triangle, other)
    cdef double closing = closing_along(face.normal, meeting.travel_a, meeting.travel_b)
    if face.separation > meeting.margin + max(closing, 0):
        return True
    memory.normal, memory.count = face.normal, 0
    if face.separation > -other.shape.inner and over_triangle(triangle.basis,
                                                              face.point - triangle.position):
        pieces.axis = face
        pieces.axis.witnessed = True
    else:
        find_axis(triangle, other, meeting.reach, &memory, &pieces.axis)
    pieces.a, pieces.b = triangle[0], other[0]
    # A shape that glides in the triangle's plane is not about to hit its edge.
    if not approach(meeting, &pieces, fabs(face.separation) > 4 * SLOP, &memory):
        return True
    patch = spare_patch(meeting.contacts)
    if is_outermost(meeting.a, triangle.triangle, pieces.axis.normal,
                    RISING + pieces.time * length(meeting.travel_a.turn)):
        clip_patch(&pieces.a, &pieces.b, &pieces.axis, pieces.margin, patch)
    else:
        clip_to_triangle(&pieces, face_axis(&pieces.a, &pieces.b) if pieces.time else face, patch)
        if pieces.axis.separation < meeting.buried.separation:
            meeting.buried = pieces.axis
            meeting.buried.normal = face.normal
    keep_patch(meeting, patch, pieces.time)
    return True


cdef bint meet_two_triangles(void* context, const Placed* a, const Placed* b) noexcept nogil:
    cdef Meeting* meeting = <Meeting*>context
    cdef Encounter pieces
    cdef Memory memory
    cdef V3 normal
    cdef double by
    forget(&memory)
    pieces.a, pieces.b = a[0], b[0]
    pieces.b.radius = MESH_SKIN
    search_axis(&pieces.a, &pieces.b, meeting.reach, &memory, &pieces.axis)
    if not approach(meeting, &pieces, True, &memory):
        return True
    by = MESH_RISING + pieces.time * (length(meeting.travel_a.turn) + length(meeting.travel_b.turn))
    if (is_outermost(meeting.a, a.triangle, pieces.axis.normal, by)
            and is_outermost(meeting.b, b.triangle, -pieces.axis.normal, by)):
        for side in range(2):
            normal = triangle_normal(&pieces.b if side else &pieces.a)
            if squared(cross(normal, pieces.axis.normal)) < MESH_RISING * MESH_RISING:
                pieces.axis.normal = normal if dot(normal, pieces.axis.normal) > 0 else -normal
                break
        patch = spare_patch(meeting.contacts)
        clip_patch(&pieces.a, &pieces.b, &pieces.axis, pieces.margin, patch)
        keep_patch(meeting, patch, pieces.time)
    return True


cdef bint meet_plane(void* context, const Placed* triangle, const Placed* plane) noexcept nogil:
    cdef Meeting* meeting = <Meeting*>context
    cdef Encounter pieces
    find_axis(triangle, plane, meeting.reach, NULL, &pieces.axis)
    if approach(meeting, &pieces, False, NULL):
        patch = spare_patch(meeting.contacts)
        clip_patch(triangle, plane, &pieces.axis, pieces.margin, patch)
        keep_patch(meeting, patch, 0)
    return True


cdef void meet_mesh(Meeting* meeting) noexcept nogil:
    cdef Contacts* contacts = meeting.contacts
    visit = meet_triangle
    if meeting.b.kind == MESH:
        visit = meet_two_triangles
    elif meeting.b.kind == PLANE:
        visit = meet_plane
    meeting.buried.separation, meeting.buried.witnessed = -2 * SLOP, False
    visit_pieces(meeting.a, meeting.travel_a, meeting.b, meeting.travel_b, meeting.margin,
                 &contacts.stack, visit, meeting)
    if contacts.count == 0 and meeting.buried.witnessed:  # so deep that each triangle gave way
        patch = spare_patch(contacts)
        patch.normal, patch.time, patch.triangle, patch.count = meeting.buried.normal, 0, -1, 1
        patch.points[0].at = meeting.buried.point
        patch.points[0].separation = meeting.buried.separation
        contacts.count = 1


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
