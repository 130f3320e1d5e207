"""Sets, removes and reads couplings. A pair of values is the leader's and then the follower's."""
from ..base.containers cimport make_room
from ..dynamics.islands.sleep cimport wake
from ..dynamics.records cimport Coupling
from ..dynamics.world cimport World
from .engine cimport Engine
from .guard cimport guard_module


cdef void coupling_changed(World* w, Coupling* coupling) noexcept:
    """Wakes the bodies of both joints, and has the mechanisms found again."""
    w.joints_changed = True
    for end in range(4):
        body = w.joints[coupling.joint[end // 2]].body[end % 2]
        if body >= 0:
            wake(w, body)


def set_coupling(Engine engine, int index, joints, axes, linear, double ratio, double offset,
                 positions):
    """Sets the coupling at `index`, which is that of a present or a removed one, or the next."""
    cdef World* w = &engine.w
    if index == w.couplings.size():
        make_room(&w.couplings, 1)
        w.couplings.emplace_back()
    cdef Coupling* coupling = &w.couplings[index]
    for side in range(2):
        coupling.joint[side], coupling.axis[side] = joints[side], axes[side]
        coupling.linear[side], coupling.position[side] = linear[side], positions[side]
    coupling.alive, coupling.ratio, coupling.offset = True, ratio, offset
    coupling.force = coupling.mean = 0
    coupling_changed(w, coupling)


def remove_coupling(Engine engine, int index):
    engine.w.couplings[index].alive = False
    coupling_changed(&engine.w, &engine.w.couplings[index])


def coupling_state(Engine engine, int index):
    """Returns the two positions as last measured, and the mean load on the follower."""
    cdef Coupling* coupling = &engine.w.couplings[index]
    return (coupling.position[0], coupling.position[1]), coupling.mean


guard_module(globals())
