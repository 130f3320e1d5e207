# The choice of solver, and the soft step's sub-steps

# A contact or a joint may yield by this share of the thinner body's inner radius, up to a limit.
cdef const double SAG_SHARE = 0.008
cdef const double MOST_SAG = 0.004  # m
cdef const double USUAL_GRAVITY = 9.81  # m/s², the least with which a new contact's load is guessed
# A contact that is made once a step may turn by this much in it.
cdef const double CONTACT_TURN = 0.01  # rad
# Each such speed of a recent impact, above IMPACT_SPEED, adds those tolerances once more.
cdef const double IMPACT_ALLOWANCE = 0.15  # m/s
cdef const double MOST_SAG_ALLOWANCE = 8
# The direct solver costs one more soft step for each so many loops of contacts and joints. It is
# used where it costs less than the soft step's error asks for, and never above the second figure.
cdef const double LOOPS_PER_COST = 25
cdef const double DIRECT_WORTH = 16
cdef const int DIRECT_HOLD = 60  # steps that an island stays with it, as each change is a jolt
# The soft step's budget: each so many constraints let an island sag by the tolerance once more.
cdef const double BUDGET_CONSTRAINTS = 400
cdef const double MULTIPLIER_HYSTERESIS = 1.3
cdef const int MOST_MULTIPLIER = 64
# An island that wanted this many times the sub-steps that it got is reported.
cdef const double REPORTED_SHORTFALL = 4
