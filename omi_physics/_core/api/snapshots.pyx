"""Saves and restores a world's persistent state as bytes.

Records refer to each other by index, so their arrays are copied as they are. What is derived from
them, such as the BVHs, is rebuilt on loading.
"""
from libcpp.string cimport string

from ..base.containers cimport Array
from ..dynamics.contacts.broadphase cimport rebuild_bvh
from ..dynamics.records cimport (AccuracyLimit, Attachment, Body, Collider, ExternalImpulse,
                                 Filter, GravityField, Joint, JointRow, LastTouch, Manifold,
                                 Material, Pair, PairFriction, TouchEvent)
from ..dynamics.world cimport Clock, Settings, World
from .engine cimport Engine
from .geometry cimport Geometry
from .guard cimport guard_module

cdef extern from "archive.h" nogil:
    cdef cppclass Archive:
        string bytes
        bint reading
        void block(void* data, size_t size)
        void array[T](Array[T]&)

cdef extern from "<functional>":
    # Saving changes nothing, so a failure is caught here, before the guard would discard the world.
    void checked_transfer "std::invoke" (void (*transfer)(World*, Archive*) noexcept nogil,
                                         World* w, Archive* archive) except +

# Bytes saved by a build with other records cannot be read.
RECORD_SIZES = (sizeof(Settings), sizeof(Clock), sizeof(Body), sizeof(Collider),
                sizeof(Pair), sizeof(Manifold), sizeof(Joint), sizeof(JointRow), sizeof(Attachment),
                sizeof(Material), sizeof(GravityField), sizeof(TouchEvent), sizeof(LastTouch),
                sizeof(PairFriction), sizeof(Filter), sizeof(ExternalImpulse),
                sizeof(AccuracyLimit))


cdef void transfer(World* w, Archive* archive) noexcept nogil:
    """Writes the state to the archive, or reads it from there if `archive.reading`."""
    archive.block(&w.settings, sizeof(w.settings))
    archive.block(&w.clock, sizeof(w.clock))
    archive.block(&w.unsorted_count, sizeof(w.unsorted_count))
    archive.array(w.bodies)
    archive.array(w.slot_of)
    archive.array(w.awake)
    archive.array(w.colliders)
    archive.array(w.moved_colliders)
    archive.array(w.pairs)
    archive.array(w.last_touches)
    archive.array(w.active_pairs)
    archive.array(w.manifolds)
    archive.array(w.joints)
    archive.array(w.joint_rows)
    archive.array(w.drives)
    archive.array(w.placements)
    archive.array(w.placed_bodies)
    archive.array(w.attachments)
    archive.array(w.materials)
    archive.array(w.pair_frictions)
    archive.array(w.filters)
    archive.array(w.systems)
    archive.array(w.fields)
    archive.array(w.field_points)
    archive.array(w.collider_free_list)
    archive.array(w.pair_free_list)
    archive.array(w.manifold_free_list)
    archive.array(w.ended_touches)
    archive.array(w.external_impulses)
    archive.array(w.accuracy_limits)


def save(Engine engine):
    """Returns the state as bytes, and the geometries that its colliders refer to by index."""
    cdef Archive archive
    engine.read_columns()
    checked_transfer(transfer, &engine.w, &archive)
    return <bytes>archive.bytes, tuple(engine.geometries)


def load(Engine engine, bytes state, geometries):
    """Replaces the world's state with what `save` returned, and refills the columns."""
    cdef Archive archive
    cdef World* w = &engine.w
    cdef int dirty_columns = engine.dirty_columns
    archive.bytes, archive.reading = state, True
    kept = list(geometries)
    w.shapes.clear()
    for geometry in kept:
        w.shapes.push_back(NULL if geometry is None else &(<Geometry?>geometry).shape)
    engine.geometries = kept
    transfer(w, &archive)
    for i in range(w.colliders.size()):
        w.colliders[i].posed.shape = w.shapes[w.colliders[i].shape]
    for bvh in range(2):
        rebuild_bvh(w, bvh)
    w.joints_changed = True
    w.events.clear()
    w.joint_breaks.clear()
    w.constraints.clear()
    engine.dirty_columns = 0  # so that `reserve` does not import writes that are pending
    try:
        engine.reserve(w.bodies.size())
    except MemoryError:  # the columns are too short for the bodies
        engine.discard()
        raise
    engine.dirty_columns = dirty_columns
    for body in range(w.bodies.size()):
        engine.write_row(body)


guard_module(globals())
