"""Distance and overlap from support functions.

Overlap needs no expanding polytope: the second shape is lifted along the present axis until it is
just clear, GJK finds the direction of that small gap, and the separation along it can only be
better. From last step's axis this ends in a round or two, and it never jumps to a far face.
"""
from libc.math cimport INFINITY

from ..maths.linear cimport V3, apply, column, cross, dot, is_zero, length, squared, unit, zero
from ..shapes.shape cimport HULL, SPHERE, TRIANGLE
from ..tuning cimport CLEARANCE, CONVERGED, DEEP_SHARE, MOST_LIFTS, MOST_SIMPLICES, SETTLED_SHIFT
from .convex cimport CURVED, center_of, support, triangle_normal, vertex_of

cdef struct Corner:
    V3 on_b
    V3 apart  # from the point on a to the one on b
    int a, b
    double weight

cdef struct Simplex:
    Corner corner[4]
    int count

cdef struct Face:  # of a simplex: up to three of its corners, and its point nearest the origin
    int count
    int index[3]
    double weight[3]
    V3 nearest


cdef inline Corner corner_along(const Placed* a, const Placed* b, V3 normal,
                                int hint_a, int hint_b) noexcept nogil:
    cdef Corner corner
    corner.a, corner.b, corner.weight = hint_a, hint_b, 1
    corner.on_b = support(b, -normal, &corner.b)
    corner.apart = corner.on_b - support(a, normal, &corner.a)
    return corner


cdef inline Face on_segment(V3* w, int i, int j) noexcept nogil:
    cdef Face face
    cdef V3 edge = w[j] - w[i]
    cdef double along = -dot(w[i], edge), full = squared(edge)
    if along <= 0 or along >= full:
        face.count, face.index[0], face.weight[0] = 1, i if along <= 0 else j, 1
        face.nearest = w[face.index[0]]
    else:
        face.count, face.index[0], face.index[1] = 2, i, j
        face.weight[1] = along / full
        face.weight[0] = 1 - face.weight[1]
        face.nearest = w[i] + edge * face.weight[1]
    return face


cdef Face on_triangle(V3* w, int i, int j, int k) noexcept nogil:
    cdef Face face, edge
    cdef V3 normal = cross(w[j] - w[i], w[k] - w[i])
    cdef double best = INFINITY, scale
    cdef double share[3]
    cdef int index[3]
    index[0], index[1], index[2] = i, j, k
    share[0] = dot(normal, cross(w[j], w[k] - w[j]))
    share[1] = dot(normal, cross(w[k], w[i] - w[k]))
    share[2] = dot(normal, cross(w[i], w[j] - w[i]))
    if share[0] > 0 and share[1] > 0 and share[2] > 0:
        face.count, scale = 3, 1 / (share[0] + share[1] + share[2])
        for n in range(3):
            face.index[n], face.weight[n] = index[n], share[n] * scale
        face.nearest = normal * (dot(normal, w[i]) / squared(normal))
        return face
    face.count, face.nearest = 0, zero()
    for n in range(3):
        if share[n] <= 0:
            edge = on_segment(w, index[(n + 1) % 3], index[(n + 2) % 3])
            if squared(edge.nearest) < best:
                face, best = edge, squared(edge.nearest)
    return face


cdef Face on_tetrahedron(V3* w) noexcept nogil:
    """The last corner is the newest, so the answer holds it. A count of 0 means inside."""
    cdef Face face, side
    cdef V3 normal
    cdef double best = INFINITY
    face.count, face.nearest = 0, zero()
    for n in range(3):
        i, j = (n + 1) % 3, (n + 2) % 3
        normal = cross(w[i] - w[3], w[j] - w[3])
        if dot(normal, w[3]) * dot(normal, w[n] - w[3]) >= 0:
            side = on_triangle(w, 3, i, j)
            if squared(side.nearest) < best:
                face, best = side, squared(side.nearest)
    return face


cdef inline V3 reduce(Simplex* simplex, V3 lift) noexcept nogil:
    """Keeps the corners that hold the point nearest the origin, and returns that point."""
    cdef V3 w[4]
    cdef Corner kept[3]
    cdef Face face
    for i in range(simplex.count):
        w[i] = simplex.corner[i].apart + lift
    if simplex.count == 1:
        simplex.corner[0].weight = 1
        return w[0]
    if simplex.count == 2:
        face = on_segment(w, 0, 1)
    elif simplex.count == 3:
        face = on_triangle(w, 0, 1, 2)
    else:
        face = on_tetrahedron(w)
    if face.count == 0:
        simplex.count = min(simplex.count, 3)
        return zero()
    if face.count < simplex.count:
        for i in range(face.count):
            kept[i] = simplex.corner[face.index[i]]
        for i in range(face.count):
            simplex.corner[i] = kept[i]
    for i in range(face.count):
        simplex.corner[i].weight = face.weight[i]
    simplex.count = face.count
    return face.nearest


cdef bint descend(const Placed* a, const Placed* b, V3 lift, double reach, Simplex* simplex,
                  Axis* axis) noexcept nogil:
    """GJK with `b` lifted. Keeps in `axis` the best separation of the unlifted cores that it sees.

    Returns false if the lifted cores overlap.
    """
    cdef V3 normal
    cdef Corner corner
    cdef double distance, previous = INFINITY, separation
    for _ in range(MOST_SIMPLICES):
        normal = reduce(simplex, lift)
        distance = length(normal)
        if distance < 1e-11:
            return False
        normal = normal * (1 / distance)
        corner = corner_along(a, b, normal, simplex.corner[0].a, simplex.corner[0].b)
        separation = dot(corner.apart, normal)
        if separation >= axis.separation:
            axis.normal, axis.separation = normal, separation
        if (separation > reach or distance >= previous
                or distance - (separation + dot(lift, normal)) < CONVERGED):
            return True
        previous = distance
        simplex.corner[simplex.count] = corner
        simplex.count += 1
    reduce(simplex, lift)
    return True


cdef void try_normal(const Placed* a, const Placed* b, V3 normal, Axis* axis) noexcept nogil:
    cdef double separation = dot(corner_along(a, b, normal, 0, 0).apart, normal)
    if separation > axis.separation and not is_zero(normal):
        axis.normal, axis.separation = normal, separation


cdef void try_faces(const Placed* a, const Placed* b, const Placed* owner, double sign,
                    Axis* axis) noexcept nogil:
    """Starts a deep overlap from the best face, so that the descent finds the shortest way out."""
    cdef V3 normal = center_of(b) - center_of(a), along = owner.basis.y
    if owner.kind == HULL:
        for f in range(owner.shape.faces.size()):
            try_normal(a, b, apply(&owner.basis, owner.shape.faces[f].normal) * sign, axis)
    elif owner.kind != SPHERE:
        for k in range(1 if owner.kind == TRIANGLE else 4):
            if owner.kind == TRIANGLE:
                normal = triangle_normal(owner)
            elif k == 0:  # a cylinder's or a capsule's side
                normal = unit(cross(along, cross(normal, along)))
            else:
                normal = column(&owner.basis, k - 1)
            try_normal(a, b, normal, axis)
            try_normal(a, b, -normal, axis)


cdef void search_axis(const Placed* a, const Placed* b, double reach, Memory* memory,
                      Axis* axis) noexcept nogil:
    cdef Simplex simplex
    cdef V3 before
    cdef double radii = a.radius + b.radius, lift
    cdef bint cold = is_zero(memory.normal), settled = False
    axis.normal = unit(center_of(b) - center_of(a)) if cold else memory.normal
    if cold and is_zero(axis.normal):
        axis.normal = V3(0, 1, 0)
    simplex.count = 1
    simplex.corner[0] = corner_along(a, b, axis.normal, memory.on_a[0] if memory.count else 0,
                                     memory.on_b[0] if memory.count else 0)
    axis.separation = dot(simplex.corner[0].apart, axis.normal)
    reach += radii
    if axis.separation <= reach:
        for i in range(memory.count):
            corner = &simplex.corner[i]
            corner.a, corner.b, simplex.count = memory.on_a[i], memory.on_b[i], i + 1
            corner.on_b = vertex_of(b, corner.b)
            corner.apart = corner.on_b - vertex_of(a, corner.a)
        if axis.separation < (CLEARANCE if cold
                              else -DEEP_SHARE * min(a.shape.inner, b.shape.inner)):
            settled = descend(a, b, zero(), reach, &simplex, axis) and axis.separation > 0
            if not settled:
                try_faces(a, b, a, 1, axis)
                try_faces(a, b, b, -1, axis)
        for _ in range(MOST_LIFTS):
            if settled:
                break
            before, lift = axis.normal, max(CLEARANCE - axis.separation, 0)
            settled = (not descend(a, b, before * lift, reach, &simplex, axis) or lift == 0
                       or axis.separation > reach or squared(axis.normal - before) < 1e-12
                       or (simplex.count == 3
                           and lift * length(axis.normal - before) < SETTLED_SHIFT))
    axis.witnessed = axis.separation <= reach
    axis.near_a, axis.near_b = simplex.corner[0].a, simplex.corner[0].b
    axis.separation -= radii
    axis.point = axis.normal * -b.radius
    memory.normal, memory.count = axis.normal, simplex.count
    for i in range(simplex.count):
        corner = &simplex.corner[i]
        axis.point = axis.point + corner.on_b * corner.weight
        memory.on_a[i], memory.on_b[i] = corner.a, corner.b
        if corner.a == CURVED or corner.b == CURVED:
            memory.count = 0
