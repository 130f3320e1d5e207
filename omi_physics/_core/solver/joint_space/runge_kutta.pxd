# A sub-step of fourth order, for an articulation whose forces are all smooth and gentle.
#
# It is Nyström's form of the classical Runge-Kutta method. Its two middle stages are at the same
# positions, so it needs three mass matrices. With the accelerations a(q, v):
#
#     a₁ = a(q, v)                                  a₂ = a(q + v·h/2 + a₁·h²/8, v + a₁·h/2)
#     a₃ = a(the same, v + a₂·h/2)                  a₄ = a(q + v·h + a₃·h²/2, v + a₃·h)
#     q ← q + v·h + (a₁ + a₂ + a₃)·h²/6             v ← v + (a₁ + 2·a₂ + 2·a₃ + a₄)·h/6
from libc.math cimport sqrt

from ...dynamics.records cimport LIMIT, ROTOR, SPRING
from ...maths.linear cimport clamp
from .articulation cimport MAX_LINKS, WELDED, Articulation, link_position
from .equations cimport (eliminate_coordinate, find_free_forces, find_link_loads, find_mass_matrix,
                         pose_links, solve_factored, start_factors)
from .tolerances cimport RUNGE_KUTTA_ERROR


cdef inline void factor_at_pose(Articulation* art, const double* displacements) noexcept nogil:
    pose_links(art, displacements)
    find_mass_matrix(art)
    start_factors(art)
    for c in range(art.coordinate_count - 1, -1, -1):
        eliminate_coordinate(art, c, 0)


cdef inline void find_accelerations(Articulation* art, const double* displacements,
                                    const double* velocities, double* result) noexcept nogil:
    """Finds q̈ at the pose of the factors, and sets the forces of the drives and the dampers."""
    cdef double speed, force
    find_free_forces(art, velocities, result)
    for i in range(1, art.link_count):
        link, force = &art.links[i], 0
        if link.motion == WELDED:
            continue
        drive, speed = link.drive, link.ratio * velocities[link.coordinate]
        if drive:
            force = clamp(drive.stiffness * (drive.low - link_position(link, displacements))
                          + drive.damping * (drive.target_velocity - speed) + drive.feedforward,
                          -drive.max_force, drive.max_force)
        link.forces[<int>SPRING], link.forces[<int>ROTOR] = force, -link.damping * speed
        result[link.coordinate] += link.ratio * (force - link.damping * speed)
    solve_factored(art, result)


cdef inline double try_runge_kutta(Articulation* art, double h, double* displacements,
                                   double* velocities) noexcept nogil:
    """Finds the state after a sub-step `h`, and the links' loads at its middle.

    Returns `h` over the longest sub-step that would be accurate enough, if that is above 1.
    """
    cdef double stages[4][<int>MAX_LINKS]
    cdef double drives[<int>MAX_LINKS + 1]  # by link: the sums of the stages' weighted forces
    cdef double rotors[<int>MAX_LINKS + 1]
    cdef const double* q = art.displacements
    cdef const double* v = art.velocities
    cdef double error = 0, time, weight, middle, difference
    for i in range(1, art.link_count):
        drives[i] = rotors[i] = art.links[i].forces[<int>LIMIT] = 0
    for stage in range(4):
        time = 0.0 if stage == 0 else h if stage == 3 else h / 2
        weight = 1.0 / 3 if 0 < stage < 3 else 1.0 / 6
        for c in range(art.coordinate_count):
            velocities[c] = v[c] + time * stages[stage - 1][c] if stage else v[c]
            if stage != 2:
                displacements[c] = q[c] + time / 2 * (v[c] + velocities[c])
        if stage != 2:
            factor_at_pose(art, displacements)
        find_accelerations(art, displacements, velocities, stages[stage])
        for i in range(1, art.link_count):
            link = &art.links[i]
            if link.armature > 0:
                link.forces[<int>ROTOR] -= (link.armature * link.ratio
                                            * stages[stage][link.coordinate])
            drives[i] += weight * link.forces[<int>SPRING]
            rotors[i] += weight * link.forces[<int>ROTOR]
        if stage == 2:
            find_link_loads(art, displacements, stages[2])
    for i in range(1, art.link_count):
        art.links[i].forces[<int>SPRING], art.links[i].forces[<int>ROTOR] = drives[i], rotors[i]
    for c in range(art.coordinate_count):
        middle = stages[1][c] + stages[2][c]
        displacements[c] = q[c] + h * (v[c] + h * (1.0 / 6) * (stages[0][c] + middle))
        velocities[c] = v[c] + h * (1.0 / 6) * (stages[0][c] + 2 * middle + stages[3][c])
        difference = stages[0][c] - middle + stages[3][c]
        error += difference * difference
    error *= (h * h / RUNGE_KUTTA_ERROR) * (h * h / RUNGE_KUTTA_ERROR)
    return 1 if error <= 1 else sqrt(sqrt(sqrt(error)))
