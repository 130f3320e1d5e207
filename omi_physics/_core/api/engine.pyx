"""Engine, the object through which Python configures, steps and records a world.

The other modules of `api` and `game` are mostly functions that take an Engine. They trust nearly
all of their arguments and take no lock: `omi_physics.world` does the checking and the locking.
"""
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.string cimport memcpy

import importlib
import os

from ..base.clock cimport now
from ..base.containers cimport Array, make_room
from ..dynamics.islands.builder cimport joint_space_substeps
from ..dynamics.islands.sleep cimport wake
from ..dynamics.records cimport DYNAMIC
from ..dynamics.step cimport collide, solve_and_move
from ..dynamics.world cimport STAGE_COUNT, Clock, Columns, Reporting, Worker, World
from .event_records cimport drain_events
from .geometry cimport Geometry
from .guard cimport guard_module

cdef extern from "platform.h" namespace "platform":
    bint has_avx2()

cdef extern from * nogil:
    """
    template <class T> static void reconstruct(T* value) { value->~T(); new (value) T(); }
    """
    void reconstruct[T](T* value)  # frees what it holds, and zeroes it

# After this many seconds `record` returns to Python, which can then act on a signal.
cdef const double RECORD_SECONDS = 0.05

# The build of the wide kernels that an Engine uses by default.
SIMD = "baseline"
if has_avx2() and os.getenv("OMI_SIM_SIMD", "").lower() != "baseline":
    SIMD = "avx2"
# By StepStage.
STAGE_NAMES = ("broadphase", "narrowphase", "islands", "solver", "flight", "events", "sleep")

cdef struct StepRun:  # the arguments of a run of steps, and the arrays that it records into
    World* w
    Solver solve
    double dt
    long long steps, every  # a frame is recorded after every `every`-th step; 0 for never
    bint until_rest  # stop early once no dynamic body is awake
    const bint* has_backend_error
    const Py_ssize_t* bodies  # the indices of the bodies to record
    Py_ssize_t body_count, frame_count
    double* times  # s, for each frame
    double* columns[4]  # position, orientation and both velocities, by frame and then body
    char* awake


cdef bint is_at_rest(World* w) noexcept nogil:
    for slot in range(w.awake.size()):
        if w.bodies[w.awake[slot]].motion_type == DYNAMIC:
            return False
    return True


cdef void record_frame(StepRun* r) noexcept nogil:
    """Appends the present state of the recorded bodies to the arrays."""
    cdef Py_ssize_t start = r.frame_count * r.body_count
    for i in range(r.body_count):
        body = r.bodies[i]
        memcpy(r.columns[0] + 3 * (start + i), r.w.columns.position + 3 * body, sizeof(V3))
        memcpy(r.columns[1] + 4 * (start + i), r.w.columns.orientation + 4 * body, sizeof(Quat))
        memcpy(r.columns[2] + 3 * (start + i), r.w.columns.velocity + 3 * body, sizeof(V3))
        memcpy(r.columns[3] + 3 * (start + i), r.w.columns.angular_velocity + 3 * body, sizeof(V3))
        r.awake[start + i] = r.w.columns.awake[body]
    r.times[r.frame_count] = r.w.clock.time
    r.frame_count += 1


cdef void run_steps(StepRun* r) noexcept nogil:
    """Takes the steps of a StepRun, or as many as fit in RECORD_SECONDS.

    It also stops if a body's state stops being finite, or a backend fails.
    """
    cdef double deadline = now() + RECORD_SECONDS
    for _ in range(r.steps):
        collide(r.w, r.dt)
        solve_and_move(r.w, r.solve)
        if r.w.diverged_body >= 0:
            break
        if r.every and r.w.clock.step % r.every == 0:
            record_frame(r)
        if r.has_backend_error[0] or r.until_rest and is_at_rest(r.w):
            break
        if not r.w.awake.empty() and now() > deadline:  # the clock would slow a world that sleeps
            break


cdef void* address_of(array) except? NULL:
    return <void*><size_t>array.__array_interface__["data"][0]


cdef void rescale_joint_rates(World* w, double dt) noexcept:
    """Rescales the joints' correction rates when the length of the step changes.

    The caller gave each as a fraction of the error to remove per step, but it is stored in 1/s.
    """
    if dt == w.clock.dt:
        return
    for j in range(w.joints.size()):
        w.joints[j].correction_rate *= w.clock.dt / dt
    for r in range(w.joint_rows.size()):
        w.joint_rows[r].correction_rate *= w.clock.dt / dt


cdef class Engine(BodyColumns):
    """A world, with its thread pool and the NumPy columns that mirror its bodies."""

    def __init__(self, simd=SIMD):
        kernels = importlib.import_module(f"omi_physics._core.solver.soft.{simd}")
        self.solve = <Solver>PyCapsule_GetPointer(kernels.solver, b"solver")
        self.geometries = []
        self.w.clock.dt, self.w.diverged_body = 1.0 / 60, -1
        self.threads = 1
        BodyColumns.__init__(self)

    cdef void discard(self) noexcept:
        """Frees the world, which may be half changed. What is left is an empty one, with the same
        clock, columns, backend and threads, that a snapshot can be loaded into.
        """
        cdef Clock clock = self.w.clock
        cdef Columns columns = self.w.columns
        cdef int threads = self.w.pool.threads
        cdef Array[Worker] workers
        integrator, context = self.w.external_integrator, self.w.integrator_context
        workers.swap(self.w.workers)  # their array is kept, so that nothing is allocated here
        workers.clear()
        reconstruct(&self.w)
        workers.resize(threads)
        workers.swap(self.w.workers)
        self.w.clock, self.w.columns, self.w.pool.threads = clock, columns, threads
        self.w.external_integrator, self.w.integrator_context = integrator, context
        self.w.diverged_body, self.discarded = -1, True
        del self.geometries[:]

    @property
    def threads(self):
        return self.w.pool.threads

    @threads.setter
    def threads(self, int count):
        make_room(&self.w.workers, max(count - self.w.workers.size(), 0))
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

    @property
    def has_events(self):
        return not (self.w.events.empty() and self.w.joint_breaks.empty())

    def configure(self, gravity, bint sleep_enabled, double sleep_speed, double sleep_angular_speed,
                  double sleep_time, int reporting, bint report_persist, int min_multiplier):
        """Sets the world's settings. New gravity, or turning sleep off, wakes every body."""
        settings = &self.w.settings
        if as_tuple(settings.gravity) != gravity or settings.sleep_enabled and not sleep_enabled:
            self.wake_all()
        settings.gravity, settings.sleep_enabled = as_vector(gravity), sleep_enabled
        settings.sleep_speed, settings.sleep_angular_speed = sleep_speed, sleep_angular_speed
        settings.sleep_time = sleep_time
        settings.reporting, settings.report_persist = <Reporting>reporting, report_persist
        settings.min_multiplier = min_multiplier

    def wake_all(self):
        for body in range(self.w.bodies.size()):
            if self.w.bodies[body].motion_type == DYNAMIC:
                wake(&self.w, body)

    def add_geometry(self, Geometry geometry):
        """Adds a shape for colliders to use, and returns its index."""
        make_room(&self.w.shapes, 1)
        self.geometries.append(geometry)
        self.w.shapes.push_back(&geometry.shape)
        return len(self.geometries) - 1

    def step(self, double dt):
        """Takes one step. Returns the body whose state stopped being finite, or -1."""
        self.read_columns()
        rescale_joint_rates(&self.w, dt)
        with nogil:
            collide(&self.w, dt)
            solve_and_move(&self.w, self.solve)
        return self.w.diverged_body

    def begin_step(self, double dt):
        """Runs the first half of a step: collision detection. See `contact_hooks`."""
        self.read_columns()
        rescale_joint_rates(&self.w, dt)
        with nogil:
            collide(&self.w, dt)

    def finish_step(self):
        """Runs the second half of a step, from the solver on. Returns what `step` does."""
        self.bvhs_stale = True
        with nogil:
            solve_and_move(&self.w, self.solve)
        return self.w.diverged_body

    def record(self, double dt, long long steps, long long every, bint until_rest, bodies, times,
               columns, awake):
        """Takes up to `steps` steps without the GIL, and records frames as `run_steps` does.

        The arrays must be contiguous and have room for every frame. Returns what `step` does, and
        the number of frames recorded.
        """
        cdef StepRun r
        r.w, r.solve, r.dt, r.has_backend_error = &self.w, self.solve, dt, &self.has_backend_error
        r.steps, r.every, r.until_rest = steps, every, until_rest
        r.bodies, r.body_count, r.frame_count = <Py_ssize_t*>address_of(bodies), len(bodies), 0
        r.times, r.awake = <double*>address_of(times), <char*>address_of(awake)
        for k in range(4):
            r.columns[k] = <double*>address_of(columns[k])
        self.w.diverged_body = -1
        self.read_columns()
        rescale_joint_rates(&self.w, dt)
        with nogil:
            run_steps(&r)
        return self.w.diverged_body, r.frame_count

    def raise_backend_error(self):
        """Raises what a backend raised in the last step, if anything, and forgets it."""
        error, self.backend_error, self.has_backend_error = self.backend_error, None, False
        if error is not None:
            raise error

    def take_events(self):
        """Returns the events since the last call, in order, as the classes of `event_records`."""
        return drain_events(&self.w)

    def profile(self, bint enabled):
        """Returns the seconds in each stage since the last call, and turns timing on or off."""
        seconds = {STAGE_NAMES[k]: self.w.seconds[k] for k in range(<int>STAGE_COUNT)}
        self.w.profiling = enabled
        for k in range(<int>STAGE_COUNT):
            self.w.seconds[k] = 0
        return seconds

    def counts(self):
        """Returns the statistics of the last step, for `PhysicsWorld.counts`."""
        cdef long long work = 0, max_substeps = 0, direct_islands = 0, joint_space_islands = 0
        for i in range(self.w.islands.size()):
            substeps = joint_space_substeps(&self.w.islands[i])
            work += <long long>self.w.islands[i].body_count * substeps
            joint_space_islands += substeps > 0
            max_substeps = max(max_substeps, substeps)
        for b in range(self.w.batches.size()):
            work += <long long>self.w.batches[b].constraint_count * self.w.batches[b].substeps
            direct_islands += self.w.batches[b].direct
            max_substeps = max(max_substeps, self.w.batches[b].substeps)
        return {"awake": self.w.awake.size(), "pairs": self.w.active_pairs.size(),
                "constraints": self.w.constraints.size(), "islands": self.w.islands.size(),
                "direct_islands": direct_islands, "joint_space_islands": joint_space_islands,
                "most_substeps": max_substeps, "constraint_substeps": work}

    def accuracy_limits(self):
        """Returns the accuracy limits that were recorded, sorted.

        Each is the cause, body, generation, first and last step, number of steps and worst amount.
        """
        limits = []
        for i in range(self.w.accuracy_limits.size()):
            limit = &self.w.accuracy_limits[i]
            limits.append((<int>limit.cause, limit.body, limit.generation, limit.first_step,
                           limit.last_step, limit.steps, limit.worst))
        return sorted(limits)

    def clear_accuracy_limits(self):
        for i in range(self.w.accuracy_limits.size()):
            self.w.bodies[self.w.accuracy_limits[i].body].first_accuracy_limit = 0
        self.w.accuracy_limits.clear()


guard_module(globals())
