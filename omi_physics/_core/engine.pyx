"""A world's state as Python holds it: the NumPy columns, stepping, recording and snapshots.

Nothing here checks an argument or takes a lock; `omi_physics.world` does both.
"""
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport Py_REFCNT
from libc.math cimport fabs
from libc.string cimport memcmp, memcpy
from libcpp.string cimport string

import importlib
import os

import numpy as np

from .dynamics.broadphase cimport rebuild_tree
from .dynamics.edits cimport pose_changed, velocity_changed
from .dynamics.records cimport DYNAMIC, Body, Event
from .dynamics.sleep cimport sleep_now, wake, wake_touching
from .dynamics.state cimport STAGES, Reporting
from .dynamics.step cimport advance, collide
from .geometry cimport Geometry
from .maths.containers cimport Array
from .maths.linear cimport normalized, rotate, squared

cdef extern from "cpu.h":
    bint cpu_has_avx2()

cdef extern from "archive.h" nogil:
    cdef cppclass Archive:
        string bytes
        bint reading
        void block(void* data, size_t size)
        void array[T](Array[T]&) except +

cdef extern from * nogil:
    """
    static void guarded(void (*job)(void*), void* context) { job(context); }
    """
    void guarded(void (*job)(void*) noexcept nogil, void* context) except +

SIMD = "avx2" if cpu_has_avx2() and os.getenv("OMI_SIM_SIMD", "").lower() != "baseline" else "baseline"
STAGE_NAMES = ("broadphase", "narrowphase", "islands", "solver", "flight", "events", "sleep")
LARGEST = 1e12  # of any number in a column: its square must fit a float32

cdef Body sample
cdef dict LAYOUT = {  # where each float64 column's row is in a Body, and its width
    name: (offset - <size_t>&sample, width) for name, offset, width in [
        ("position", <size_t>&sample.position, 3), ("orientation", <size_t>&sample.orientation, 4),
        ("linear_velocity", <size_t>&sample.velocity, 3),
        ("angular_velocity", <size_t>&sample.spin, 3), ("force", <size_t>&sample.force, 3),
        ("torque", <size_t>&sample.torque, 3), ("gravity_factor", <size_t>&sample.gravity_factor, 1),
        ("linear_damping", <size_t>&sample.linear_damping, 1),
        ("angular_damping", <size_t>&sample.angular_damping, 1),
        ("quadratic_drag", <size_t>&sample.drag, 1)]}

cdef struct Recording:
    World* w
    Solver solve
    double dt
    long long steps, every
    bint until_rest
    const Py_ssize_t* rows
    Py_ssize_t row_count, frames
    double* times
    double* columns[4]
    char* awake


cdef class Column:
    """A NumPy array that mirrors one field of every body."""

    cdef object array
    cdef char* data
    cdef size_t offset, size
    cdef Py_ssize_t own_references

    def __init__(self, int capacity, size_t offset, int width, dtype):
        self.array = np.zeros([capacity, width] if width > 1 else [capacity], dtype)
        self.data = <char*><size_t>self.array.__array_interface__["data"][0]
        self.offset, self.size = offset, width * self.array.itemsize
        self.own_references = Py_REFCNT(self.array)

    cdef bint is_viewed(self):
        """A view holds a reference to its array."""
        return Py_REFCNT(self.array) > self.own_references


cdef bint is_at_rest(World* w) noexcept nogil:
    for slot in range(w.awake.size()):
        if w.bodies[w.awake[slot]].mode == DYNAMIC:
            return False
    return True


cdef void take_frame(Recording* r) noexcept nogil:
    cdef Py_ssize_t at = r.frames * r.row_count
    for i in range(r.row_count):
        row = r.rows[i]
        memcpy(r.columns[0] + 3 * (at + i), r.w.columns.position + 3 * row, sizeof(V3))
        memcpy(r.columns[1] + 4 * (at + i), r.w.columns.orientation + 4 * row, sizeof(Quat))
        memcpy(r.columns[2] + 3 * (at + i), r.w.columns.velocity + 3 * row, sizeof(V3))
        memcpy(r.columns[3] + 3 * (at + i), r.w.columns.spin + 3 * row, sizeof(V3))
        r.awake[at + i] = r.w.columns.awake[row]
    r.times[r.frames] = r.w.clock.time
    r.frames += 1


cdef void run_steps(void* context) noexcept nogil:
    cdef Recording* r = <Recording*>context
    for _ in range(r.steps):
        collide(r.w, r.dt)
        advance(r.w, r.solve)
        if r.w.broken >= 0:
            break
        if r.every and r.w.clock.step % r.every == 0:
            take_frame(r)
        if r.until_rest and is_at_rest(r.w):
            break


cdef void run_collide(void* context) noexcept nogil:
    collide((<Recording*>context).w, (<Recording*>context).dt)


cdef void run_advance(void* context) noexcept nogil:
    advance((<Recording*>context).w, (<Recording*>context).solve)


cdef void* address_of(array) except? NULL:
    return <void*><size_t>array.__array_interface__["data"][0]


cdef int transfer(World* w, Archive* archive) except -1:
    archive.block(&w.settings, sizeof(w.settings))
    archive.block(&w.clock, sizeof(w.clock))
    archive.array(w.bodies)
    archive.array(w.slot)
    archive.array(w.awake)
    archive.array(w.colliders)
    archive.array(w.moved)
    archive.array(w.pairs)
    archive.array(w.active)
    archive.array(w.manifolds)
    archive.array(w.joints)
    archive.array(w.joint_rows)
    archive.array(w.followers)
    archive.array(w.materials)
    archive.array(w.pair_frictions)
    archive.array(w.filters)
    archive.array(w.systems)
    archive.array(w.fields)
    archive.array(w.field_points)
    archive.array(w.free_colliders)
    archive.array(w.free_pairs)
    archive.array(w.free_manifolds)
    archive.array(w.parted)
    archive.array(w.loads)
    return 0


cdef class Engine:
    def __init__(self, simd=SIMD):
        kernels = importlib.import_module(f"omi_physics._core.solver.{simd}")
        self.solve = <Solver>PyCapsule_GetPointer(kernels.solver, b"solver")
        self.geometries, self.columns, self.lent = [], {}, set()
        self.w.clock.dt, self.w.broken = 1.0 / 60, -1
        self.threads = 1
        self.reserve(1)

    @property
    def threads(self):
        return self.w.pool.threads

    @threads.setter
    def threads(self, int count):
        self.w.pool.threads = count
        self.w.pool.check()
        self.w.workers.resize(count)

    @property
    def time(self):
        return self.w.clock.time

    @property
    def step_count(self):
        return self.w.clock.step

    @property
    def at_rest(self):
        return is_at_rest(&self.w)

    def configure(self, gravity, bint sleep_enabled, double sleep_speed, double sleep_spin,
                  double sleep_after, int reporting, bint report_persist):
        settings = &self.w.settings
        if as_tuple(settings.gravity) != gravity or settings.sleep_enabled and not sleep_enabled:
            self.wake_all()
        settings.gravity, settings.sleep_enabled = as_vector(gravity), sleep_enabled
        settings.sleep_speed, settings.sleep_spin = sleep_speed, sleep_spin
        settings.sleep_after = sleep_after
        settings.reporting, settings.report_persist = <Reporting>reporting, report_persist

    def wake_all(self):
        for body in range(self.w.bodies.size()):
            if self.w.bodies[body].mode == DYNAMIC:
                wake(&self.w, body)

    def add_geometry(self, Geometry geometry):
        self.geometries.append(geometry)
        self.w.shapes.push_back(&geometry.shape)
        return len(self.geometries) - 1

    # Columns. The bodies hold the state; a column is compared with them only while it is lent out.

    cdef int reserve(self, int bodies) except -1:
        if self.columns and bodies <= len((<Column>self.columns["awake"]).array):
            return 0
        self.read_columns()
        capacity = max(64, 2 * bodies)
        self.columns = {name: Column(capacity, offset, width, np.float64)
                        for name, (offset, width) in LAYOUT.items()}
        self.columns["awake"] = Column(capacity, 0, 1, np.bool_)
        self.lent.clear()
        self.w.columns.position = <double*>(<Column>self.columns["position"]).data
        self.w.columns.orientation = <double*>(<Column>self.columns["orientation"]).data
        self.w.columns.velocity = <double*>(<Column>self.columns["linear_velocity"]).data
        self.w.columns.spin = <double*>(<Column>self.columns["angular_velocity"]).data
        self.w.columns.awake = (<Column>self.columns["awake"]).data
        for body in range(self.w.bodies.size()):
            self.write_row(body)
        return 0

    cdef int write_row(self, int body) except -1:
        cdef Column column
        for column in self.columns.values():
            if column.data != self.w.columns.awake:
                memcpy(column.data + body * column.size, <char*>&self.w.bodies[body] + column.offset,
                       column.size)
        self.w.columns.awake[body] = self.w.slot[body] >= 0
        return 0

    cdef int read_row(self, str name, int index) except -1:
        cdef Column column = self.columns[name]
        cdef Body* body = &self.w.bodies[index]
        cdef double* row = <double*>(column.data + index * column.size)
        cdef char* field = <char*>body + column.offset
        if name == "awake":
            wanted = self.w.columns.awake[index] != 0
            self.w.columns.awake[index] = self.w.slot[index] >= 0
            if wanted and self.w.slot[index] < 0:
                wake(&self.w, index)
            elif not wanted and self.w.slot[index] >= 0:
                self.read_body(index)
                sleep_now(&self.w, index)
            return 0
        if memcmp(row, field, column.size) == 0:
            return 0
        cdef double least = 0 if name.endswith(("damping", "drag")) else -LARGEST
        cdef bint valid = name != "orientation" or squared((<Quat*>row).v) + row[3] * row[3] > 1e-30
        for k in range(column.size // 8):
            valid &= least <= row[k] <= LARGEST
        if not (valid and body.alive):
            refused = column.array[index].tolist()
            memcpy(row, field, column.size)
            if not body.alive:
                return 0
            raise ValueError(f"{name}[{index}] cannot be {refused}; it keeps its earlier value")
        memcpy(field, row, column.size)
        for other in ("position", "orientation", "linear_velocity", "angular_velocity"):
            if other in self.lent:  # before the body is written back over them
                self.read_row(other, index)
        if name in ("position", "orientation"):
            if fabs(squared(body.orientation.v) + body.orientation.w * body.orientation.w - 1) > 1e-14:
                body.orientation = normalized(body.orientation)
            body.earlier_center = body.center = body.position + rotate(body.orientation,
                                                                       body.local_center)
            body.earlier_orientation = body.orientation
            wake_touching(&self.w, index)
            pose_changed(&self.w, index)
        else:
            velocity_changed(&self.w, index)
        wake(&self.w, index)
        return 0

    cdef int read_body(self, int body) except -1:
        for name in LAYOUT if self.lent else ():
            if name in self.lent:
                self.read_row(name, body)
        return 0

    cpdef read_columns(self):
        """Takes in what was written to the columns."""
        cdef int body
        cdef Column column
        if not self.lent:
            return
        if "awake" in self.lent:  # noted first, as the other edits wake bodies
            flipped = [(body, self.w.columns.awake[body]) for body in range(self.w.bodies.size())
                       if (self.w.columns.awake[body] != 0) != (self.w.slot[body] >= 0)]
        else:
            flipped = []
        for name in LAYOUT:
            if name in self.lent:
                column = self.columns[name]
                for body in range(self.w.bodies.size()):
                    if differ(column.data + body * column.size,
                              <char*>&self.w.bodies[body] + column.offset, column.size):
                        self.read_row(name, body)
        for body, wanted in flipped:
            self.w.columns.awake[body] = wanted
            self.read_row("awake", body)
        self.lent = {name for name in self.lent if (<Column>self.columns[name]).is_viewed()}

    def lend(self, str name):
        self.lent.add(name)
        return (<Column>self.columns[name]).array[:self.w.bodies.size()]

    def peek(self, str name):
        """A column for reading alone."""
        return (<Column>self.columns[name]).array[:self.w.bodies.size()]

    def write(self, str name, int body, value):
        self.read_body(body)
        (<Column>self.columns[name]).array[body] = value
        self.read_row(name, body)

    # Stepping. Each of these returns the body whose state stopped being finite, or -1.

    def step(self, double dt):
        cdef Recording r
        r.w, r.solve, r.dt, r.steps, r.every, r.until_rest = &self.w, self.solve, dt, 1, 0, False
        self.read_columns()
        with nogil:
            guarded(run_steps, &r)
        return self.w.broken

    def begin_step(self, double dt):
        cdef Recording r
        r.w, r.dt = &self.w, dt
        self.read_columns()
        with nogil:
            guarded(run_collide, &r)

    def finish_step(self):
        cdef Recording r
        r.w, r.solve = &self.w, self.solve
        with nogil:
            guarded(run_advance, &r)
        return self.w.broken

    def record(self, double dt, long long steps, long long every, bint until_rest, rows, times,
               columns, awake):
        """Fills the arrays, which have room for every frame. Returns how many it took, too."""
        cdef Recording r
        r.w, r.solve, r.dt = &self.w, self.solve, dt
        r.steps, r.every, r.until_rest = steps, every, until_rest
        r.rows, r.row_count, r.frames = <Py_ssize_t*>address_of(rows), len(rows), 0
        r.times, r.awake = <double*>address_of(times), <char*>address_of(awake)
        for k in range(4):
            r.columns[k] = <double*>address_of(columns[k])
        self.w.broken = -1
        self.read_columns()
        with nogil:
            guarded(run_steps, &r)
        return self.w.broken, r.frames

    def take_events(self):
        """The events since the last call, a row each in the order of the Event record; or None."""
        if self.w.events.empty():
            return None
        table = np.empty((self.w.events.size(), sizeof(Event) // sizeof(double)))
        memcpy(address_of(table), self.w.events.data(), table.nbytes)
        self.w.events.clear()
        return table

    def profile(self, bint on):
        """The seconds in each stage since the last call, and whether to go on counting."""
        seconds = {STAGE_NAMES[k]: self.w.seconds[k] for k in range(<int>STAGES)}
        self.w.profiling = on
        for k in range(<int>STAGES):
            self.w.seconds[k] = 0
        return seconds

    def counts(self):
        """Of the last step."""
        cdef long long work = 0, most = 0
        for b in range(self.w.batches.size()):
            work += <long long>self.w.batches[b].links * self.w.batches[b].substeps
            most = max(most, self.w.batches[b].substeps)
        return {"awake": self.w.awake.size(), "pairs": self.w.active.size(),
                "constraints": self.w.links.size(), "islands": self.w.islands.size(),
                "most_substeps": most, "constraint_substeps": work}

    # Snapshots

    def save(self):
        cdef Archive archive
        self.read_columns()
        transfer(&self.w, &archive)
        return <bytes>archive.bytes, tuple(self.geometries)

    def load(self, bytes state, geometries):
        cdef Archive archive
        self.geometries = []
        self.w.shapes.clear()
        for geometry in geometries:
            self.add_geometry(geometry)
        archive.bytes, archive.reading = state, True
        transfer(&self.w, &archive)
        for i in range(self.w.colliders.size()):
            self.w.colliders[i].placed.shape = self.w.shapes[self.w.colliders[i].shape]
        for which in range(2):
            rebuild_tree(&self.w, which)
        self.w.joints_changed = True
        self.w.events.clear()
        self.w.links.clear()
        lent, self.lent = self.lent, set()
        self.reserve(self.w.bodies.size())
        self.lent = lent
        for body in range(self.w.bodies.size()):
            self.write_row(body)


cdef inline bint differ(const char* a, const char* b, size_t size) noexcept nogil:
    cdef unsigned long long difference = 0
    for k in range(size // 8):
        difference |= (<unsigned long long*>a)[k] ^ (<unsigned long long*>b)[k]
    return difference != 0
