# The joint-space solver's costs, tolerances and budget.

cdef extern from * nogil:
    # In the tree solver, with its SIMD lanes full, a joint costs (rows / 5)². In joint space it
    # costs LINK_COST, and COORDINATE_COST for each joint of its island that moves.
    const double LINK_COST "0.5"
    const double COORDINATE_COST "0.125"
    # A joint counts as closed if it opens by no more than JOINT_SLOP, and no faster than
    # CLOSED_SPEED plus CLOSED_FRACTION of its body's speed. The other solvers leave less than that.
    const double CLOSED_SPEED "1e-5"  # m/s or rad/s
    const double CLOSED_FRACTION "2e-5"
    const double LONGEST_JOINT_SUBSTEP "(1.0 / 40)"  # s
    # A midpoint sub-step is longer than BASE_SUBSTEP only if no joint's speed changes by more.
    const double STEADY_SPEED_CHANGE "1e-4"  # m/s or rad/s
    # No link rotates, and no spring's phase advances, by more than this in a Runge-Kutta sub-step.
    # Its error is about a hundredth of the fourth power of that.
    const double RUNGE_KUTTA_ANGLE "0.12"  # rad
    # The most that h² times the second difference of its accelerations may be. That is h⁴/4 times
    # the fourth derivative of the coordinates, as a vector.
    const double RUNGE_KUTTA_ERROR "2e-5"  # m or rad
    # The part of a speed that a damper may take in a sub-step, and still be stepped explicitly.
    const double EXPLICIT_DAMPING "0.25"
    # An island that needs shorter sub-steps than this is left to the other solvers, which can make
    # a stiff spring implicit, and follow a fast wheel in long sub-steps.
    const double SHORTEST_JOINT_SUBSTEP "(1.0 / 2000)"  # s
    # A rigid row is a damper that takes this many times its joint's speed in a sub-step. So it
    # yields by a billionth of what it holds back, and its force is good to seven digits.
    const double RIGID_ROW_DAMPING "1e9"

cdef enum:
    # The active-set method changes all the rows that are wrong in so many solves. Then it changes
    # only the first (Murty's rule, which cannot cycle), up to MAX_ACTIVE_SETS solves.
    BLOCK_ACTIVE_SETS = 4
    MAX_ACTIVE_SETS = 24
