# Every tolerance of the step, with its unit and its reason. Changing one changes trajectories, so
# raise ENGINE_REVISION with it.

# Contacts are made this far ahead of touching, so that a body pushed during a step meets what it
# was about to meet. Small shapes get less, down to what gravity moves a body in one step.
cdef const double MARGIN = 0.02  # m
cdef const double LEAST_MARGIN = 0.004  # m

# Contact recycling: a pair keeps its points until it has moved by this share of its margin.
cdef const double RECYCLE_SHARE = 0.5

# Two depths within this are the same: the choice between faces, flush floors, a sweep's target.
cdef const double SLOP = 0.0005  # m

# Triangles have no inside to tell which way is out, so two meshes are kept this far apart.
cdef const double MESH_SKIN = 0.002  # m

# A pair goes on touching until it is this far apart, so that events do not flicker.
cdef const double PARTED = 0.004  # m

# Room round a moving collider's bounds, within which it moves without asking the broadphase.
cdef const double FAT_MARGIN = 0.05  # m

# Constraints are stiff springs. Their angular frequency times the sub-step is fixed, so more
# sub-steps make them stiffer. Static contacts are twice as stiff, or piles would press into floors.
cdef const double CONTACT_STIFFNESS = 0.7853981633974483  # 30 Hz at 240 sub-steps a second
cdef const double CONTACT_DAMPING = 10  # ratio; with less, piles do not settle
cdef const double JOINT_STIFFNESS = 1.5707963267948966  # 60 Hz
cdef const double JOINT_DAMPING = 2
cdef const double PUSH_OUT_SPEED = 3  # m/s, at most, for bodies inside each other

# Shapes that begin inside each other are pushed apart as if they overlapped by at most this (three
# times as much if both move), which is under 1 m/s, for at most so many steps.
cdef const double EASED_DEPTH = 0.025  # m
cdef const int EASING_STEPS = 120

# In contact or jointed, a needle turns about its length as if its moments were at most this far
# apart. The solver's rows are made once a step, which a faster spin would outrun.
cdef const double MOMENT_RATIO = 500

# Where sleep is on, a body in contact that stays this near one pose for this long is damped, and
# after twice as long sleeps as soon as it is slow. Otherwise it may rock on rough ground for ever.
cdef const double HEMMED_DRIFT = 0.015  # m
cdef const double HEMMED_TIME = 1.5  # s
cdef const double HEMMED_DAMPING = 8  # 1/s

# A contact that slips more slowly than this has static friction.
cdef const double STICKING_SPEED = 0.02  # m/s

# Arrivals faster than this are resolved as impacts even when they do not bounce.
cdef const double IMPACT_SPEED = 1  # m/s
cdef const double FLAT_IMPACT_SPEED = 0.05  # m/s, on several points, which one sweep can't balance
# A blow on a resting body this many times lighter is crushing: it is passed on at once, until it
# has reached this many times the striker's mass.
cdef const double CRUSHING_RATIO = 4
# Nothing bounces below this plus two steps of gravity, so that bouncing ends.
cdef const double BOUNCE_SPEED = 0.02  # m/s

# An island gets sub-steps until its springs yield by no more than this share of its bodies' size.
cdef const double SAG_SHARE = 0.008
cdef const double LEAST_SAG = 0.00005  # m
cdef const double MOST_SAG = 0.004  # m
cdef const double SUBSTEP = 1.0 / 240  # s, the longest
cdef const int MOST_EFFORT = 64  # times as many sub-steps
# Constraints times effort. Past this an island of like masses stays at its pace and sags a little;
# one of unlike masses, which would collapse, may go on to the second figure.
cdef const double EFFORT_BUDGET = 1000
cdef const double RATIO_BUDGET = 32000
cdef const int EFFORT_HOLD = 30  # steps, at most, that it is kept: each change is a small jolt
