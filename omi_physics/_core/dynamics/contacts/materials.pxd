# Combines two materials into the friction and restitution of a contact.
from ..records cimport MAXIMUM, MINIMUM, MULTIPLY, UNSET, CombineRule, Material
from ..world cimport World


cdef enum:
    # The rule of a character's body: the minimum, whatever the other material's rule is.
    ALWAYS_MINIMUM = <int>UNSET + 1


cdef inline CombineRule winning_rule(CombineRule a, CombineRule b) noexcept nogil:
    return MINIMUM if <int>max(a, b) == <int>ALWAYS_MINIMUM else min(a, b)


cdef inline double combine_values(double a, double b, CombineRule rule) noexcept nogil:
    if rule == MINIMUM:
        return min(a, b)
    if rule == MAXIMUM:
        return max(a, b)
    return a * b if rule == MULTIPLY else (a + b) / 2


cdef inline Material material_of(World* w, int index) noexcept nogil:
    """Returns a material, or for -1 the default: a friction of 0.6, and no restitution."""
    return w.materials[index] if index >= 0 else Material(0.6, 0.6, 0, UNSET, UNSET)


cdef inline Material combine_materials(World* w, int first, int second) noexcept nogil:
    """Returns the coefficients between two materials, given by index.

    A PairFriction for the two overrides their combined friction. Static friction is never less than
    dynamic.
    """
    cdef Material a = material_of(w, first), b = material_of(w, second)
    cdef CombineRule mode = winning_rule(a.friction_combine, b.friction_combine)
    a.static_friction = combine_values(a.static_friction, b.static_friction, mode)
    a.dynamic_friction = combine_values(a.dynamic_friction, b.dynamic_friction, mode)
    a.restitution = combine_values(a.restitution, b.restitution,
                                   winning_rule(a.restitution_combine, b.restitution_combine))
    for i in range(w.pair_frictions.size()):
        rule = &w.pair_frictions[i]
        if rule.a == min(first, second) and rule.b == max(first, second):
            a.static_friction, a.dynamic_friction = rule.static_friction, rule.dynamic_friction
    a.static_friction = max(a.static_friction, a.dynamic_friction)
    return a
