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

# To sleep, a body may drift at this share of the sleep speed, and less if it is below this size.
cdef const double SLEEP_DRIFT_SHARE = 0.125
cdef const double SLEEP_SIZE = 0.2  # m
# Its velocity may change by this share of the sleep speed in the sleep time: 0.01 m/s² by default.
cdef const double SLEEP_BALANCE_SHARE = 0.05

# A shape's core is this share of its inner radius. Deeper overlaps are reported, and a core is
# never let through a surface.
cdef const double CORE_SHARE = 0.5
cdef const double IMPACT_MEMORY = 0.5  # s in which an island forgets an impact by a factor of e

# Two depths are the same within SLOP, or within this share of the thinner shape's inner radius.
cdef const double SLOP_SHARE = 0.1
cdef const double TIE_SHARE = 0.2  # of that, by which an axis or a point must be better to be taken

# A contact that slips more slowly than this has static friction.
cdef const double STICKING_SPEED = 0.02  # m/s

# Arrivals faster than this are resolved as impacts even when they do not bounce.
cdef const double IMPACT_SPEED = 1  # m/s
cdef const double FLAT_IMPACT_SPEED = 0.05  # m/s, on several points, which one sweep can't balance
# Nothing bounces below this plus two steps of gravity, so that bouncing ends.
cdef const double BOUNCE_SPEED = 0.02  # m/s

cdef const double SUBSTEP = 1.0 / 240  # s, the longest of the soft step
