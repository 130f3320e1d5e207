"""Gives the bodies in water their buoyancy, drag and damping for one step.

The forces are constant over the step, and are found at the pose that a body has in the middle of
it. That is the Verlet method, which neither feeds nor damps bobbing, and is of second order.

It is unstable for a body that is light for its size. With K the water's stiffness and C its
resistance, the linearly implicit Euler method would solve

    (M + dt·C + dt²·K)·Δv = dt·f + the impulses of contacts and joints

So where dt·C + dt²·K, with the factors below, outweighs a body's mass or one of its moments, it
takes that one's place for the step. Both solvers then treat the water implicitly without knowing of
it. The forces are not scaled, so every state of rest or of steady motion stays exact, whatever the
body carries.
"""
from libc.math cimport sqrt

from ...base.containers cimport key_high, key_low
from ...collision.posed_shape cimport PosedShape
from ...maths.linear cimport (V3, cross, dot, inverse_or_zero, inverse_rotate, length, length_sq,
                              rotate, uniform, unit, vmul, zero)
from ...shapes.shape cimport SPHERE
from ..records cimport Body, Water
from .basins cimport carried_velocity, find_visits, flow_at
from .facets cimport SKIN, WATERPLANE, Facet, area_of
from .immersion cimport Immersion, SavedBody, WaterState, begin_immersion, immerse

# A facet whose sides are under this fraction of the body's radius has its drag at its centroid.
cdef const double SMALL_FACET = 0.5
# The factor on dt·C + dt²·K. It allows for the terms off the diagonal, which are left out.
cdef const double INERTIA_MARGIN = 1.5
# A light body's buoyancy is taken this many steps ahead. It then settles without the overshoot that
# would lift it clear of the water for a step.
cdef const double STIFF_STEPS = 3
# A torque keeps its direction for the step while the body turns, so a part of it comes to act about
# the other axes, which would spin a thin rod up. That is a stiffness of this many times the torque.
cdef const double TORQUE_STIFFNESS = 4
# A current carries a body that has this fraction of its speed. The body may then not sleep.
cdef const double CARRIED_FRACTION = 1e-3

cdef struct Spatial:  # a force and a torque, or a velocity and an angular velocity
    V3 linear, angular

cdef struct Diagonal:  # of a matrix such as K or C
    double linear  # a bound for any direction
    V3 angular  # about the principal axes

cdef struct Loads:  # the sums over a body's waters, in the frame of its Immersion
    double displaced_mass  # kg
    V3 displaced_moment  # kg·m
    Spatial resistance  # drag and damping
    Spatial stiffening  # N/s and N·m/s at which the buoyancy changes as the body moves
    Diagonal stiffness, damping  # K and C
    Diagonal bluffness  # kg/m: the drag over the square of the speed, as it rises or sinks


cdef inline void add_force(Spatial* total, V3 force, V3 point) noexcept nogil:
    total.linear, total.angular = total.linear + force, total.angular + cross(point, force)


cdef inline void add_along(Diagonal* total, double amount, V3 direction, V3 point) noexcept nogil:
    """Adds a spring or damper that acts along a unit direction at a point."""
    cdef V3 arm = cross(point, direction)
    total.linear, total.angular = total.linear + amount, total.angular + vmul(arm, arm) * amount


cdef inline void add_scaled(Diagonal* total, Diagonal* other, double scale) noexcept nogil:
    total.linear += other.linear * scale
    total.angular = total.angular + other.angular * scale


cdef inline void add_spatial(Spatial* total, Spatial* other, double scale) noexcept nogil:
    total.linear = total.linear + other.linear * scale
    total.angular = total.angular + other.angular * scale


cdef inline V3 gauss_point(Facet* facet, int k) noexcept nogil:
    """Returns one of the three points whose mean integrates a quadratic over a facet exactly."""
    return (facet.a + facet.b + facet.c) * (1.0 / 6) + (&facet.a)[k] * 0.5


cdef inline V3 smooth_normal(PosedShape* posed, V3 normal, V3 point) noexcept nogil:
    """Returns a round shape's normal in place of a facet's, so that pressure cannot spin it."""
    cdef V3 outward = point - posed.position, axis = posed.basis.y
    if posed.kind == SPHERE:
        return unit(outward)
    cdef double along = dot(normal, axis)
    return axis * along + unit(outward - axis * dot(outward, axis)) * sqrt(
        max(1 - along * along, 0))


cdef void add_drag(Immersion* im, Water* water, Spatial velocity, double radius,
                   Loads* loads) noexcept nogil:
    """Adds the drag on the wetted surface, which moves through the water at `velocity`.

    Where it advances at u along its normal it meets the pressure ½·ρ·drag·u², which is Newton's
    sine-squared law. All of it also meets the stress ρ·linear_drag times its velocity.
    """
    cdef V3 point, normal, local, squares
    cdef double area, advance, pressure, friction, rising
    cdef double small = SMALL_FACET * SMALL_FACET * radius * radius
    cdef int points
    for i in range(im.wet.size()):
        facet = &im.wet[i]
        if facet.kind != SKIN:
            continue
        normal = area_of(facet)
        area = length(normal)
        normal = normal * inverse_or_zero(area)
        points = 1 if max(length_sq(facet.b - facet.a), length_sq(facet.c - facet.b),
                          length_sq(facet.a - facet.c)) < small else 3
        pressure = 0.5 * water.density * water.drag * area / points
        friction = water.density * water.linear_drag * area / points
        for k in range(points):
            point = (gauss_point(facet, k) if points == 3
                     else (facet.a + facet.b + facet.c) * (1.0 / 3))
            if im.revolved:
                normal = smooth_normal(&im.posed, normal, point)
            local = velocity.linear + cross(velocity.angular, point)
            advance, rising = max(dot(local, normal), 0), dot(normal, im.up)
            add_force(&loads.resistance,
                      normal * (-pressure * advance * advance) - local * friction, point)
            add_along(&loads.damping, pressure * advance, normal, point)
            add_along(&loads.bluffness, pressure * rising * rising / 2, normal, point)
            squares = vmul(point, point)
            loads.damping.linear += friction
            loads.damping.angular = loads.damping.angular + V3(
                squares.y + squares.z, squares.z + squares.x, squares.x + squares.y) * friction


cdef void add_waterplane(Immersion* im, Water* water, Spatial velocity, double gravity,
                         Loads* loads) noexcept nogil:
    """Adds the stiffness of the waterplane, and the damping that stands for the waves it makes.

    A body that displaces V and has a waterplane A bobs at ω² = g·A/V. A damper of 2·ζ/ω times the
    stiffness gives that the damping ratio ζ.
    """
    cdef Diagonal moments = Diagonal(0, zero())
    cdef Spatial swept = Spatial(zero(), zero())
    cdef double area
    for i in range(im.wet.size()):
        if im.wet[i].kind == WATERPLANE:
            area = dot(area_of(&im.wet[i]), im.up) / 3
            for k in range(3):
                point = gauss_point(&im.wet[i], k)
                add_along(&moments, area, im.up, point)
                add_force(&swept, im.up * (-area * dot(
                    velocity.linear + cross(velocity.angular, point), im.up)), point)
    if moments.linear <= 0:
        return
    cdef double damper = 2 * water.damping * water.density * sqrt(
        gravity * max(im.displaced.volume, 0) / moments.linear)
    add_scaled(&loads.stiffness, &moments, water.density * gravity)
    add_spatial(&loads.stiffening, &swept, water.density * gravity)
    add_scaled(&loads.damping, &moments, damper)
    add_spatial(&loads.resistance, &swept, damper)


cdef inline Spatial relative_velocity(Body* body, Immersion* im, V3 flow) noexcept nogil:
    return Spatial(inverse_rotate(im.orientation, body.velocity - flow),
                   inverse_rotate(im.orientation, body.angular_velocity))


cdef void apply_loads(Body* body, Immersion* im, Loads* loads, V3 gravity,
                      double dt) noexcept nogil:
    """Adds the loads to a body's force and torque, and raises its inertia if they need it."""
    cdef Diagonal needed = Diagonal(0, zero())
    cdef Spatial total = loads.resistance
    cdef V3 buoyancy = gravity * -loads.displaced_mass
    # Drag will grow with the speed that the other forces give it: its terminal speed at most.
    cdef double acceleration = length(gravity + (buoyancy + body.force) * body.inverse_mass)
    cdef double gained = acceleration * dt, bluffness = loads.bluffness.linear * body.inverse_mass
    if bluffness * gained * gained > acceleration:
        gained = sqrt(acceleration / bluffness)
    add_scaled(&needed, &loads.damping, INERTIA_MARGIN * dt)
    add_scaled(&needed, &loads.bluffness, INERTIA_MARGIN * dt * gained)
    add_scaled(&needed, &loads.stiffness, INERTIA_MARGIN * STIFF_STEPS * dt * dt)
    cdef double heavier = max(needed.linear * body.inverse_mass, 1)
    add_spatial(&total, &loads.stiffening, (1 - 1 / heavier) * (STIFF_STEPS - 0.5) * dt)
    body.force = body.force + buoyancy + rotate(im.orientation, total.linear)
    cdef V3 torque = (rotate(im.orientation, total.angular)
                      - cross(rotate(im.orientation, loads.displaced_moment), gravity))
    cdef V3 ratios = vmul(needed.angular + uniform(TORQUE_STIFFNESS * dt * dt * length(torque)),
                          body.inverse_moments)
    body.torque = body.torque + torque
    if heavier > 1:  # the added mass has no weight
        body.force = body.force - gravity * ((heavier - 1) / body.inverse_mass)
        body.inverse_mass /= heavier
    body.inverse_moments = vmul(body.inverse_moments, V3(
        1 / max(ratios.x, 1), 1 / max(ratios.y, 1), 1 / max(ratios.z, 1)))


cdef void float_body(World* w, WaterState* state, int run, Immersion* im) noexcept nogil:
    cdef int first = state.first_visits[run], end = state.first_visits[run + 1]
    cdef int index = key_high(state.visits[first])
    cdef Body* body = &w.bodies[index]
    cdef V3 gravity = (w.settings.gravity if w.fields.empty()
                       else body.gravity) * body.gravity_factor
    cdef Loads loads
    loads.displaced_mass, loads.displaced_moment = 0, zero()
    loads.resistance = loads.stiffening = Spatial(zero(), zero())
    loads.stiffness = loads.damping = loads.bluffness = Diagonal(0, zero())
    state.saved[run] = SavedBody(body.force, body.torque, body.inverse_moments, body.inverse_mass)
    begin_immersion(w, index, w.clock.dt / 2, im)
    for visit in range(first, end):
        basin = &state.basins[key_low(state.visits[visit])]
        water = &w.waters[basin.water]
        if not immerse(w, basin, visit == end - 1, im) or water.density == 0:
            continue
        body.in_water = True
        loads.displaced_mass += water.density * im.displaced.volume
        loads.displaced_moment = loads.displaced_moment + im.displaced.moment * water.density
        flow = flow_at(w, water, im.center)
        if dot(body.velocity, flow) > CARRIED_FRACTION * length_sq(flow):
            body.rest_time = 0
        add_drag(im, water, relative_velocity(body, im, flow), body.outer_radius, &loads)
        add_waterplane(im, water,
                       relative_velocity(body, im, carried_velocity(w, water, im.center)),
                       max(-dot(gravity, state.up), 0), &loads)
    if body.in_water:
        apply_loads(body, im, &loads, gravity, w.clock.dt)


cdef void float_bodies_job(void* context, int first, int last, int worker) noexcept nogil:
    cdef World* w = <World*>context
    for run in range(first, last):
        float_body(w, w.water_scratch.get[WaterState](), run,
                   w.workers[worker].water_scratch.get[Immersion]())


cdef void apply_water(World* w) noexcept nogil:
    if w.waters.empty():
        return
    find_visits(w)
    cdef WaterState* state = w.water_scratch.get[WaterState]()
    state.saved.resize(state.first_visits.size() - 1)
    w.pool.run(float_bodies_job, w, 0, state.saved.size(), 16)


cdef void remove_water_forces(World* w) noexcept nogil:
    if w.waters.empty():
        return
    cdef WaterState* state = w.water_scratch.get[WaterState]()
    for run in range(state.saved.size()):
        body, saved = &w.bodies[key_high(state.visits[state.first_visits[run]])], &state.saved[run]
        body.force, body.torque, body.in_water = saved.force, saved.torque, False
        body.inverse_mass, body.inverse_moments = saved.inverse_mass, saved.inverse_moments
