from .convex cimport Memory, Placed, Travel
from .meeting cimport Contacts


# Finds the patches, of up to four points each, that may touch within `margin` during the step.
# A fast pair gets them where it first meets, as gaps that the solver lets close: that is the
# continuous collision. If only one shape is a mesh, it must be the first. Patches that
# are `farther` away than that are kept too, but not swept.
cdef void find_contacts(const Placed* a, const Travel* travel_a, const Placed* b,
                        const Travel* travel_b, double margin, double farther, Memory* memory,
                        Contacts* contacts) noexcept nogil
