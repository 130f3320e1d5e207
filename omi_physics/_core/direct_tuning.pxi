# The direct solver's sub-steps

# No constraint row may turn by more than this in a sub-step, nor a spring's phase advance by more.
# The error of a second-order method is about a tenth of its square.
cdef const double SUBSTEP_TURN = 0.06  # rad
cdef const double REJECTED_TURN = 1.6  # times as much: the sub-step is taken again, shorter
cdef const double SPIN_SHARE = 0.25  # of an uneven body's own spin that counts as turning
cdef const double CORNER_SHARE = 0.5  # and of the spin of a shape with corners that is near another
cdef const double FLUTTER_MARGIN = 4  # times h²·F·r, the least moment of a link that F pulls through
cdef const double UNCLOSED_SLOPS = 5  # by which a row may miss its target before a retry
cdef const double LONGEST_SUBSTEP = 1.0 / 60  # s
# The budget of a step: so many rows times sub-steps, within these bounds on the sub-steps.
cdef const double DIRECT_BUDGET = 60000
cdef const double FEWEST_ALLOWED = 8
cdef const double MOST_ALLOWED = 512
cdef const int MOST_ATTEMPTS = 5  # at one sub-step
cdef const int MOST_PASSES = 6  # of solving and measuring, to close the constraints at its end
cdef const double PASS_SHARE = 0.02  # of a row's slop, within which it is closed

# A contact or a joint's limit touches within its slop, and is pushed out from beyond it.
cdef const double CONTACT_SLOP = 1e-4  # m, at most
cdef const double CONTACT_SLOP_SHARE = 0.01  # of the thinner shape's inner radius
cdef const double JOINT_SLOP = 2e-5  # m or rad
cdef const double REPORTED_OPENING = 0.001  # m by which a joint must open to be reported
# Overlaps and open joints are taken out by moving the bodies, which gives them no velocity.
cdef const double CORRECTION_SPEED = 1  # m/s, at most, for contacts
cdef const double CORRECTION_TURN = 0.2  # rad that one correction may turn a body
cdef const double CORRECTION_TOLERANCE = 100  # times the usual tolerance
cdef const double SOFT_CORRECTION = 32  # 1/s, for a contact or a joint that is given softness alone

# A joint stays awake while a damper lets it creep by more than this in its time constant, which
# is taken as from 1 s to the second figure.
cdef const double CREEP_DISTANCE = 1e-4  # m or rad
cdef const double LONGEST_CREEP = 100  # s

# A point of a cylinder runs round it if the normal leans this far from its axis.
cdef const double RIM_LEAN = 0.02  # rad

cdef const double SAME_MANIFOLD = 0.8

# Impacts

cdef const double ARRIVAL_SPEED = 0.02  # m/s: a slower arrival is left to the sub-step
cdef const double LIMIT_BOUNCE_SPEED = 0.1  # m/s or rad/s, below which a joint's stop is dead
cdef const double IMPACT_DURATION = 1e-4  # s for which drives resist an impact
cdef const int IMPACT_ROUNDS = 16  # and one more for each contact point, to pass a blow along

# The direct solver's iterations

cdef const double SPEED_TOLERANCE = 1e-5  # m/s or rad/s that a row may be left off its target
cdef const double RELATIVE_TOLERANCE = 1e-4  # and this share of the greatest speed that it stops
cdef const double FRICTION_TOLERANCE = 1e-3  # the share by which a friction limit may be stale
cdef const int MOST_SWEEPS = 12
cdef const int MOST_ITERATIONS = 40
# Penalties, as multiples of a mass. A contact's starts from the mass that it carries, and grows
# while the error falls slowly. Loops get less than trees: their rows may contradict each other.
cdef const double CONTACT_PENALTY = 100
cdef const double PENALTY_GROWTH = 30
cdef const double MOST_CONTACT_PENALTY = 1e5  # of the island's mass, as are the next two
cdef const double TREE_PENALTY = 1e7
cdef const double LOOP_PENALTY = 1e4
cdef const double MOST_PENALTY = 1e11  # of the row's own mass: float64 loses the bodies beyond it
