"""The settings that hold for a whole world: gravity, sleep, reporting, the solver and threads."""

from __future__ import annotations

import copy
import operator
import os
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from .. import model
from .._core.api.engine import Engine
from .._util import checks
from ..backend import NumpyBackend, as_backend
from ..model.options import MAX_ITERATIONS
from ._gravity import GravityVolumeSet
from ._tables import Saved

Reporting: TypeAlias = Literal["off", "flagged", "all"]
REPORTING_LEVELS = ("off", "flagged", "all")  # in the order in which the core numbers them
MAX_THREADS = 256


def available_cores() -> int:
    """Returns the number of CPU cores that this process may use, up to MAX_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


class SolverOverrides(NamedTuple):
    """The values that replace the core's own tuning. A field at its default replaces nothing.

    The fields are in the order of ContactSolver's, without `velocity_iterations`.
    """

    slop: float = 0.0
    bounce_speed: float = 0.0
    warm_start: bool = True
    max_correction: float = 0.0
    correction: float = -1.0
    softness: float = -1.0


@dataclass
class ContactSolver:
    """Settings that override the contact solver's own tuning. They are checked when assigned.

    A setting that is left at its default overrides nothing: the engine then uses its own value,
    which is tighter than the one shown. `restitution_threshold` applies once it has been assigned,
    even if to its default.
    """

    # Each ten give a step at 60 Hz at least four sub-steps.
    velocity_iterations: int = 10
    # The overlap, in m, that is not pushed out.
    slop: float = 0.005
    # The closing speed, in m/s, below which nothing bounces.
    restitution_threshold: float = 0.5
    # Whether a contact starts from the impulse that it had in the last step.
    warm_start: bool = True
    # The most overlap, in m, that one step may remove.
    max_correction: float = 0.2
    # The fraction of an overlap that one step removes.
    correction: float = 0.8
    # The speed at which a contact yields along its normal, in m/s for each newton.
    softness: float = 0.0

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.__dataclass_fields__:
            raise AttributeError(f"the contact solver has no setting {name!r}")
        if name == "velocity_iterations":
            value = checks.whole(name, value, 1, MAX_ITERATIONS)
        elif name == "max_correction":
            value = checks.amount(name, value, 1e-12)
        elif name == "warm_start":
            value = bool(value)
        else:
            value = checks.amount(name, value, 0, 1 if name == "correction" else checks.LARGEST)
        if name == "restitution_threshold":
            vars(self)["_has_threshold"] = name in vars(self)  # False while it is constructed
        vars(self)[name] = value

    def _overrides(self) -> SolverOverrides | None:
        """Returns the settings that differ from their defaults, or None if none does."""
        has_threshold = vars(self)["_has_threshold"]
        if self == _DEFAULT_SOLVER and not has_threshold:
            return None
        names = list(self.__dataclass_fields__)[1:]
        found = SolverOverrides._make(
            unchanged if vars(self)[name] == getattr(ContactSolver, name) else vars(self)[name]
            for name, unchanged in zip(names, SolverOverrides(), strict=True))
        if has_threshold:
            found = found._replace(bounce_speed=self.restitution_threshold)
        return None if found == SolverOverrides() else found


_DEFAULT_SOLVER = ContactSolver()

# The settings that a snapshot holds as they are. Gravity and the solver are mutable, so are copied.
_PLAIN_SETTINGS = (
    "fixed_dt", "max_frame", "backend", "gpu_threshold", "sleep_enabled", "sleep_linear_speed",
    "sleep_angular_speed", "sleep_time", "default_linear_damping", "default_angular_damping",
    "reporting", "report_persist", "joint_iterations")
_read_plain_settings = operator.attrgetter(*_PLAIN_SETTINGS)


def with_backend(saved: Saved, backend: NumpyBackend | None) -> Saved:
    """Returns what `WorldSettings.save` returned, with another backend."""
    *others, values = saved
    at = _PLAIN_SETTINGS.index("backend")
    return *others, (*values[:at], backend, *values[at + 1:])


class WorldSettings:
    """A world's settings, which `PhysicsWorld` documents.

    Callers assign them freely, and edit gravity and the solver in place. So `apply` looks for
    changes, and must be called before anything that depends on the core's copy of them.
    """

    def __init__(self, engine: Engine, volumes: GravityVolumeSet) -> None:
        self._engine, self._volumes = engine, volumes
        self.gravity = model.Gravity()
        self.fixed_dt = 1 / 60
        self.max_frame = 0.25
        self.backend = NumpyBackend()
        self.gpu_threshold = 10000
        self.sleep_enabled = True
        self.sleep_linear_speed = 0.08
        self.sleep_angular_speed = 0.25
        self.sleep_time = 0.4
        self.default_linear_damping = 0.0
        self.default_angular_damping = 0.0
        self.reporting: Reporting = "off"
        self.report_persist = False
        self.joint_iterations = 10
        self.solver = ContactSolver()
        self.overrides: SolverOverrides | None = None  # the solver's, as of the last `apply`
        self._applied: tuple[Any, ...] = ()  # the values that the core was last given
        self._integrator: object = None  # the backend's hook in the step, which lasts while held
        engine.threads = available_cores()

    def save(self) -> Saved:
        """The number of threads is left out: it belongs to the machine, and changes no result."""
        return copy.copy(self.gravity), vars(self.solver).copy(), _read_plain_settings(self)

    def restore(self, saved: Saved) -> None:
        gravity, solver, values = saved
        self.gravity = copy.copy(gravity)
        vars(self.solver).update(solver)  # in place, as the caller may hold the object
        for name, value in zip(_PLAIN_SETTINGS, values, strict=True):
            setattr(self, name, value)
        self._applied = ()

    def set_threads(self, count: int) -> None:
        """Checks a number of threads, and gives it to the core."""
        if count not in range(1, MAX_THREADS + 1):
            raise checks.FieldError("threads", f"must be from 1 to {MAX_THREADS}, not {count!r}")
        self._engine.threads = int(count)

    def apply(self) -> None:
        """Checks the settings and gravity volumes that have changed, and sends them to the core."""
        gravity = self.gravity
        values = (gravity.type, gravity.gravity, tuple(gravity.direction), self.sleep_enabled,
                  self.sleep_linear_speed, self.sleep_angular_speed, self.sleep_time,
                  self.reporting, self.report_persist, self.joint_iterations, self.backend,
                  self.gpu_threshold, self.solver.__dict__)
        if values != self._applied:
            self._configure_core()
            self._applied = *values[:-1], vars(self.solver).copy()
        self._volumes.apply(gravity)

    def _configure_core(self) -> None:
        gravity = self.gravity
        strength, down = checks.amount("gravity", gravity.gravity), model.ORIGIN
        if gravity.type == model.DIRECTIONAL and any(gravity.direction):
            down = checks.direction("direction", gravity.direction)
        iterations = checks.whole("joint_iterations", self.joint_iterations, 1, MAX_ITERATIONS)
        substep_multiplier = (max(iterations, self.solver.velocity_iterations) + 9) // 10
        self._engine.configure(
            (down[0] * strength, down[1] * strength, down[2] * strength),
            self.sleep_enabled,
            checks.amount("sleep_linear_speed", self.sleep_linear_speed, 0),
            checks.amount("sleep_angular_speed", self.sleep_angular_speed, 0),
            checks.number("sleep_time", self.sleep_time, 0, infinite=True),
            REPORTING_LEVELS.index(self.reporting),
            self.report_persist,
            substep_multiplier,
        )
        self.overrides = self.solver._overrides()
        self._integrator = as_backend(self.backend)._install(self._engine, self.gpu_threshold)
