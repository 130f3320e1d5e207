# The equations of motion in joint space, M(q)·q̈ = τ − b(q, q̇), and the loads on the joints.
#
# M is found by the composite-rigid-body algorithm, and b and the loads by the recursive
# Newton-Euler algorithm (Featherstone, Rigid Body Dynamics Algorithms, 2008).
from ...dynamics.records cimport FRICTION, LIMIT, LOCK, ROTOR, SPRING, Wrench
from ...maths.linear cimport (V3, compose, cross, dot, length, length_sq, quat, rotation_matrix,
                              transform, vmul, zero)
from ...maths.spatial cimport Spatial, spatial_zero
from ...maths.trigonometry cimport sincos
from .articulation cimport (GROUND_LINK, HINGED, MAX_LINKS, SLIDING, WELDED, Articulation, Link,
                            SpatialInertia, inertia_times, tensor_times, triangle_row)


cdef inline void pose_links(Articulation* art, const double* displacements) noexcept nogil:
    """Sets each link's pose and `unit_motion`, from the root outwards."""
    cdef double moved = 0, sine, cosine
    for i in range(1, art.link_count):
        link = &art.links[i]
        parent = &art.links[link.parent]
        link.orientation = link.rest
        if link.motion != WELDED:
            moved = link.shift + link.ratio * displacements[link.coordinate]
        if link.motion == HINGED and moved != 0:
            sincos(moved / 2, &sine, &cosine)
            link.orientation = compose(link.rest, quat(link.local_axis * sine, cosine))
        link.anchor = link.parent_arm
        if link.parent != GROUND_LINK:
            link.orientation = compose(parent.orientation, link.orientation)
            link.anchor = parent.center + transform(&parent.axes, link.parent_arm)
        link.axes = rotation_matrix(link.orientation)
        link.axis = transform(&link.axes, link.local_axis)
        if link.motion == SLIDING:
            link.anchor = link.anchor + link.axis * (link.start + moved)
            link.unit_motion = Spatial(link.axis, zero())
        else:
            link.unit_motion = Spatial(cross(link.anchor, link.axis), link.axis)
        link.center = link.anchor - transform(&link.axes, link.arm)


cdef inline void set_link_inertia(Link* link) noexcept nogil:
    """Rotates a link's inertia into the world's axes, and moves it to the origin."""
    cdef V3 x = link.axes.x, y = link.axes.y, c = link.center, moment = c * link.inertia.mass
    # It is a sphere's with the third moment, and what the other two have beyond that.
    cdef double third = link.moments.z
    cdef V3 a = x * (link.moments.x - third), b = y * (link.moments.y - third)
    cdef V3 squares = vmul(moment, c)
    link.own_diagonal = vmul(a, x) + vmul(b, y) + V3(third, third, third)
    link.own_products = V3(a.y * x.z + b.y * y.z, a.z * x.x + b.z * y.x, a.x * x.y + b.x * y.y)
    link.inertia.moment = moment
    link.inertia.diagonal = link.own_diagonal + V3(squares.y + squares.z, squares.z + squares.x,
                                                   squares.x + squares.y)
    link.inertia.products = link.own_products - V3(moment.y * c.z, moment.z * c.x, moment.x * c.y)


cdef inline void add_mass_row(Articulation* art, Link* link, Spatial force) noexcept nogil:
    """Adds a joint's terms to the mass matrix. `force` gives its subtree a unit acceleration."""
    cdef int own = link.coordinate, other
    cdef Link* ancestor = link
    cdef double mass
    force = force * link.ratio
    art.masses[triangle_row(own) + own] += link.ratio * (link.unit_motion.dot(force)
                                                         + link.ratio * link.armature)
    while ancestor.parent != GROUND_LINK:
        ancestor = &art.links[ancestor.parent]
        other = ancestor.coordinate
        if other >= 0:
            mass = ancestor.ratio * ancestor.unit_motion.dot(force)
            art.masses[triangle_row(max(own, other)) + min(own, other)] += (
                2 * mass if other == own else mass)


cdef inline void find_mass_matrix(Articulation* art) noexcept nogil:
    """Sets the links' inertias and the mass matrix, with the rotors, at the links' poses."""
    cdef SpatialInertia subtrees[<int>MAX_LINKS + 1]
    for i in range(triangle_row(art.coordinate_count)):
        art.masses[i] = 0
    for i in range(1, art.link_count):
        set_link_inertia(&art.links[i])
        subtrees[i] = art.links[i].inertia
    for i in range(art.link_count - 1, 0, -1):
        link, subtree = &art.links[i], &subtrees[i]
        if link.motion != WELDED:
            add_mass_row(art, link, inertia_times(subtree, link.unit_motion))
        if link.parent != GROUND_LINK:
            total = &subtrees[link.parent]
            total.mass, total.moment = total.mass + subtree.mass, total.moment + subtree.moment
            total.diagonal = total.diagonal + subtree.diagonal
            total.products = total.products + subtree.products


cdef inline Spatial relative_motion(Link* link, const double* rates) noexcept nogil:
    """Returns what its joint adds to a link's motion, for coordinates that change at `rates`."""
    if link.motion == WELDED:
        return spatial_zero()
    return link.unit_motion * (link.ratio * rates[link.coordinate])


cdef inline Spatial own_bias_force(Link* link, Spatial acceleration) noexcept nogil:
    """Returns the force that gives a link an acceleration, against gravity, loads and damping."""
    body = link.body
    cdef V3 spin = link.velocity.angular(), spin_rate = acceleration.angular()
    cdef V3 velocity = link.velocity.linear() + cross(spin, link.center)
    cdef V3 force = (acceleration.linear() + cross(spin_rate, link.center) + cross(spin, velocity)
                     - link.acceleration)
    if body.linear_damping + body.drag + body.angular_damping > 0:
        force = force + velocity * (body.linear_damping + body.drag * length(velocity))
        spin_rate = spin_rate + spin * body.angular_damping
    force = force * link.inertia.mass
    return Spatial(force, tensor_times(link.own_diagonal, link.own_products, spin_rate)
                   + cross(spin, tensor_times(link.own_diagonal, link.own_products, spin))
                   + cross(link.center, force) - body.torque)


cdef inline void find_free_forces(Articulation* art, const double* velocities,
                                  double* forces) noexcept nogil:
    """Sets `forces` to −b, and each link's `velocity` and `bias_force`."""
    cdef Spatial accelerations[<int>MAX_LINKS + 1]  # with q̈ = 0
    cdef Spatial relative
    cdef V3 spin
    for i in range(1, art.link_count):
        link = &art.links[i]
        relative = relative_motion(link, velocities)
        if link.parent == GROUND_LINK:
            link.velocity, accelerations[i] = relative, spatial_zero()
        else:
            parent = &art.links[link.parent]
            link.velocity, spin = parent.velocity + relative, parent.velocity.angular()
            accelerations[i] = accelerations[link.parent] + Spatial(
                cross(spin, relative.linear())
                + cross(parent.velocity.linear(), relative.angular()),
                cross(spin, relative.angular()))
        link.bias_force = own_bias_force(link, accelerations[i])
    for c in range(art.coordinate_count):
        forces[c] = 0
    for i in range(art.link_count - 1, 0, -1):
        link = &art.links[i]
        if link.motion != WELDED:
            forces[link.coordinate] -= link.ratio * link.unit_motion.dot(link.bias_force)
        if link.parent != GROUND_LINK:
            art.links[link.parent].bias_force = art.links[link.parent].bias_force + link.bias_force


cdef inline void start_factors(Articulation* art) noexcept nogil:
    for i in range(triangle_row(art.coordinate_count)):
        art.factors[i] = art.masses[i]


cdef inline void eliminate_coordinate(Articulation* art, int c, double added) noexcept nogil:
    """Takes one step of the LDLᵀ factorisation, with `added` on the diagonal.

    Coordinates are eliminated from the last to the first, which is from the leaves inwards.
    """
    cdef double* row = art.factors + triangle_row(c)
    cdef double* target = art.factors
    cdef double scale
    art.pivots[c] = row[c] + added
    art.inverse_pivots[c] = 1 / art.pivots[c]
    for i in range(c):
        scale = row[i] * art.inverse_pivots[c]
        for j in range(i + 1):
            target[j] -= scale * row[j]
        target += i + 1


cdef inline void solve_factored(Articulation* art, double* values) noexcept nogil:
    """Turns forces into the accelerations that they cause."""
    cdef double* row
    cdef double value
    for c in range(art.coordinate_count - 1, 0, -1):
        row, value = art.factors + triangle_row(c), values[c] * art.inverse_pivots[c]
        for i in range(c):
            values[i] -= row[i] * value
    for c in range(art.coordinate_count):
        row, value = art.factors + triangle_row(c), values[c]
        for i in range(c):
            value -= row[i] * values[i]
        values[c] = value * art.inverse_pivots[c]


cdef inline double own_rows_force(const Link* link) noexcept nogil:
    """Returns the force that a joint's own rows give along its free axis."""
    return (link.forces[<int>LIMIT] + link.forces[<int>SPRING] + link.forces[<int>FRICTION]
            + link.forces[<int>ROTOR])


cdef inline void set_link_load(Link* link, Spatial passed) noexcept nogil:
    """Sets a joint's load on b, from the force that passes through it to the child.

    Along the free axis, only the joint's own rows count. The rest there is from couplings, and is
    left in place of the LOCK's force.
    """
    cdef V3 force = passed.linear(), torque = passed.angular() - cross(link.anchor, force)
    cdef double coupled = 0
    if link.motion == HINGED:
        coupled = dot(torque, link.axis) - own_rows_force(link)
        torque = torque - link.axis * coupled
    elif link.motion == SLIDING:
        coupled = dot(force, link.axis) - own_rows_force(link)
        force = force - link.axis * coupled
    link.forces[<int>LOCK] = coupled
    link.load = Wrench(force, torque) if link.child_side else Wrench(-force, -torque)


cdef inline void find_link_loads(Articulation* art, const double* displacements,
                                 const double* accelerations) noexcept nogil:
    """Sets each link's `load` and `spin`, the couplings' forces, and `rotation_rate_sq`.

    It follows `find_free_forces`, and needs the forces of the joints' own rows.
    """
    cdef Spatial gained[<int>MAX_LINKS + 1]  # the acceleration that q̈ adds
    cdef Spatial needed[<int>MAX_LINKS + 1]  # the force for that
    gained[<int>GROUND_LINK] = needed[<int>GROUND_LINK] = spatial_zero()
    art.rotation_rate_sq = 0
    for i in range(1, art.link_count):
        link = &art.links[i]
        gained[i] = gained[link.parent] + relative_motion(link, accelerations)
        needed[i], link.spin = inertia_times(&link.inertia, gained[i]), link.velocity.angular()
        art.rotation_rate_sq = max(art.rotation_rate_sq, length_sq(link.spin))
    for i in range(art.link_count - 1, 0, -1):
        link = &art.links[i]
        needed[link.parent] = needed[link.parent] + needed[i]
        set_link_load(link, link.bias_force + needed[i])
        if link.motion == SLIDING and not link.child_side:  # b's anchor is on the parent
            link.load.torque = link.load.torque + cross(link.axis, link.load.force) * (
                link.start + link.shift + link.ratio * displacements[link.coordinate])
    for k in range(art.follower_count - 1, -1, -1):
        link = &art.links[art.followers[k]]
        art.links[link.leader].forces[<int>LOCK] += link.coupling.ratio * link.forces[<int>LOCK]
