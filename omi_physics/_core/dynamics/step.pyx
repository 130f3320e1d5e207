"""Runs the stages of one step in order.

    collide
        Broadphase      Finds the pairs of colliders that were edited since the last step.
        Narrowphase     Gives each active pair its contact manifolds.
    solve_and_move
        Islands         Lists the constraints, and groups them.
        Solver          Steps the islands that it can in joint space.
        Islands         Chooses the solver of each other island.
        Solver          Solves those islands and moves their bodies.
        Free bodies     Moves the kinematic bodies, and those that have no constraint.
        Time of impact  Moves back the bodies that tunnelled.
        Broadphase      Finds the pairs for the next step.
        Events          Reports the contacts and triggers that began or ended.
        Sleep           Puts resting islands to sleep. Overloaded joints then break.

The stages share their work among threads, but no result depends on the number of threads.
docs/solver.md describes the solvers.
"""
from ..base.clock cimport now
from ..base.containers cimport sort_ints
from ..maths.linear cimport length
from ..solver.joint_dampers cimport count_rotors
from ..solver.joint_space.joint_space_step cimport step_in_joint_space
from .bodies.ccd cimport solve_continuous
from .bodies.gravity_fields cimport apply_fields, wake_in_fields
from .bodies.integration cimport integrate_free_bodies, move_attached_bodies
from .changes cimport joint_changed, velocity_changed
from .contacts.broadphase cimport find_pairs
from .contacts.events cimport detect_touches, emit_events
from .contacts.narrowphase cimport commit_manifolds, update_pairs
from .islands.builder cimport build_batches, build_islands
from .islands.constraint_list cimport collect_constraints
from .islands.sleep cimport sleep_resting_islands
from .placement cimport forget_placed_bodies
from .records cimport END, AccuracyLimit, Body, JointBreak, Wrench, is_overloaded
from .turn_counts cimport count_turns
from .water.basins cimport wake_in_changed_waters
from .water.buoyancy cimport apply_water, remove_water_forces
from .world cimport (BROADPHASE, EVENTS, FREE_BODIES, ISLANDS, NARROWPHASE, OFF, SLEEP, SOLVER,
                     AccuracyNote, StepStage, is_joint)


cdef inline double start_timer(World* w) noexcept nogil:
    return now() if w.profiling else 0


cdef inline void end_stage(World* w, StepStage finished, double* since) noexcept nogil:
    """Adds the time from `since` to the stage's total, if profiling is on, and restarts `since`."""
    cdef double time
    if w.profiling:
        time = now()
        w.seconds[<int>finished] += time - since[0]
        since[0] = time


cdef void collide(World* w, double dt) noexcept nogil:
    cdef double since = start_timer(w)
    w.pool.check()
    # Sweeps and fat AABBs were predicted for the last step's length, so another length redoes them.
    if dt != w.clock.dt:
        w.clock.dt = dt
        for slot in range(w.awake.size()):
            velocity_changed(w, w.awake[slot])
    forget_placed_bodies(w)
    find_pairs(w)  # of what was edited since the last step
    wake_in_fields(w)
    wake_in_changed_waters(w)
    end_stage(w, BROADPHASE, &since)
    update_pairs(w)
    end_stage(w, NARROWPHASE, &since)


cdef void merge_worker_lists(World* w) noexcept nogil:
    """Merges the workers' lists of moved colliders, diverged bodies and tunnelling suspects.

    The suspects end up in the first worker's list, sorted, so that their order does not depend on
    which thread found them.
    """
    tunneling_suspects = &w.workers[0].tunneling_suspects
    w.diverged_body = -1
    for k in range(w.workers.size()):
        worker = &w.workers[k]
        for i in range(worker.moved_colliders.size()):
            w.moved_colliders.push_back(worker.moved_colliders[i])
        for i in range(worker.diverged_bodies.size()):
            if w.diverged_body < 0 or worker.diverged_bodies[i] < w.diverged_body:
                w.diverged_body = worker.diverged_bodies[i]
        for i in range(worker.tunneling_suspects.size() if k else 0):
            tunneling_suspects.push_back(worker.tunneling_suspects[i])
        worker.moved_colliders.clear()
        worker.diverged_bodies.clear()
        if k:
            worker.tunneling_suspects.clear()
    sort_ints(tunneling_suspects.data(), tunneling_suspects.data() + tunneling_suspects.size())


cdef void record_accuracy_note(World* w, AccuracyNote* note) noexcept nogil:
    """Adds a note to its body's AccuracyLimit for that cause, which it creates if there is none."""
    cdef Body* body = &w.bodies[note.body]
    cdef int at = body.first_accuracy_limit
    while at and w.accuracy_limits[at - 1].cause != note.cause:
        at = w.accuracy_limits[at - 1].next
    if not at:
        w.accuracy_limits.push_back(AccuracyLimit(note.cause, note.body, body.generation,
                                                  body.first_accuracy_limit, w.clock.step, -1, 0,
                                                  0))
        at = body.first_accuracy_limit = w.accuracy_limits.size()
    limit = &w.accuracy_limits[at - 1]
    limit.steps += limit.last_step != w.clock.step
    limit.last_step, limit.worst = w.clock.step, max(limit.worst, note.amount)


cdef void record_accuracy_notes(World* w) noexcept nogil:
    for k in range(w.workers.size()):
        for i in range(w.workers[k].accuracy_notes.size()):
            record_accuracy_note(w, &w.workers[k].accuracy_notes[i])
        w.workers[k].accuracy_notes.clear()


cdef void apply_external_impulses(World* w) noexcept nogil:
    """Adds each external impulse, divided by dt, to its body's force and torque for this step."""
    w.saved_forces.resize(w.external_impulses.size())
    for i in range(w.external_impulses.size()):
        applied = &w.external_impulses[i]
        body = &w.bodies[applied.body]
        w.saved_forces[i] = Wrench(body.force, body.torque)
        if applied.generation == body.generation:
            body.force = body.force + applied.impulse * (1 / w.clock.dt)
            body.torque = body.torque + applied.angular_impulse * (1 / w.clock.dt)


cdef void remove_external_impulses(World* w) noexcept nogil:
    """Restores the bodies' own forces and torques.

    It goes backwards, as a body may have several impulses and only the first saved its own force.
    """
    for i in range(w.saved_forces.size() - 1, -1, -1):
        body = &w.bodies[w.external_impulses[i].body]
        body.force, body.torque = w.saved_forces[i].force, w.saved_forces[i].torque
    w.external_impulses.clear()


cdef void break_joints(World* w) noexcept nogil:
    """Removes each joint whose peak load in this step was over its strength, and reports it."""
    for i in range(w.constraints.size() if w.has_breakable_joints else 0):
        if not is_joint(&w.constraints[i]):
            continue
        joint = &w.joints[w.constraints[i].index]
        if is_overloaded(joint):
            joint.alive = False
            count_rotors(w, joint, -1)
            joint_changed(w, joint)
            w.joint_breaks.push_back(JointBreak(
                w.constraints[i].index, w.events.size(), w.clock.step, w.clock.time,
                length(joint.peak.force), length(joint.peak.torque)))


cdef void solve_and_move(World* w, Solver solve) noexcept nogil:
    cdef double since = start_timer(w)
    collect_constraints(w)
    apply_fields(w)
    apply_external_impulses(w)
    apply_water(w)
    build_islands(w)
    end_stage(w, ISLANDS, &since)

    step_in_joint_space(w)
    end_stage(w, SOLVER, &since)
    build_batches(w)
    end_stage(w, ISLANDS, &since)
    solve(w)  # runs the other two solvers; it is in solver/soft/soft_step.pyx, built for this CPU
    commit_manifolds(w)
    end_stage(w, SOLVER, &since)

    if w.external_integrator:
        w.external_integrator(w)
    integrate_free_bodies(w)
    remove_water_forces(w)
    remove_external_impulses(w)
    move_attached_bodies(w)
    merge_worker_lists(w)
    end_stage(w, FREE_BODIES, &since)

    # The poses are final after the time-of-impact pass. The events below see the pairs that are
    # found here, so a trigger that a body was thrown into is reported in this step.
    solve_continuous(w)
    count_turns(w)
    find_pairs(w)
    end_stage(w, BROADPHASE, &since)

    w.clock.step += 1
    w.clock.time += w.clock.dt
    record_accuracy_notes(w)
    if w.settings.reporting != OFF:
        detect_touches(w)
        emit_events(w, END)
    end_stage(w, EVENTS, &since)

    sleep_resting_islands(w)
    break_joints(w)
    end_stage(w, SLEEP, &since)
