# A contact's lasting force follows its force with this time constant. A pile rings if it is shorter
# than the pile's own period.
cdef const double LASTING_TIME = 0.7  # s
# The soft step reports a joint that is open by this share of its body's reach, too.
cdef const double REPORTED_OPENING_SHARE = 0.05
# An impact is solved together with what a struck body touches if that body is this many times
# lighter than the striker, or too thin to give way; but with no more than so many bodies.
cdef const double CRUSHING_RATIO = 4
cdef const int MOST_STRUCK_BODIES = 32
cdef const int IMPACTS_PER_CONTACT = 8  # in one sub-step, on average
cdef const double IMPACT_TOLERANCE = 100  # times the direct solver's
