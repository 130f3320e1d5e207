"""What holds for the whole of a world."""

from __future__ import annotations

import os
import threading
from typing import Any, Literal, TypeAlias

from .. import checks, model
from .._core import engine

Reporting: TypeAlias = Literal["off", "flagged", "all"]
REPORTING_LEVELS = ("off", "flagged", "all")
MAX_THREADS = 256


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


class WorldSettings:
    """Settings are plain attributes: they are checked, and take effect, when they are next used."""

    def __init__(
        self,
        gravity: model.Gravity | None = None,
        fixed_dt: float = 1 / 60,
        max_frame: float = 0.25,
        backend: Any = None,
        sleep_enabled: bool = True,
        default_linear_damping: float = 0.0,
        default_angular_damping: float = 0.0,
        gpu_threshold: int = 10000,
    ) -> None:
        self.gravity = gravity or model.Gravity()
        self.fixed_dt = checks.positive("fixed_dt", fixed_dt)
        self.max_frame = checks.positive("max_frame", max_frame)
        self.backend = backend
        self.gpu_threshold = gpu_threshold
        self.sleep_enabled = sleep_enabled
        self.sleep_linear_speed = 0.08  # m/s
        self.sleep_angular_speed = 0.25  # rad/s
        self.sleep_time = 0.4  # s
        self.default_linear_damping = default_linear_damping
        self.default_angular_damping = default_angular_damping
        self.report_persist = False
        self._reporting: Reporting = "off"
        self._connect()
        self._start()

    def _connect(self) -> None:
        self._lock = threading.RLock()
        self._engine = engine.Engine()
        self._engine.threads = available_cores()
        self._applied: tuple[Any, ...] = ()

    def _start(self) -> None:
        """Each layer sets up its own attributes here."""

    @property
    def threads(self) -> int:
        """How many threads a step may use. The result is the same for any number."""
        return self._engine.threads

    @threads.setter
    def threads(self, count: int) -> None:
        if count not in range(1, MAX_THREADS + 1):
            raise checks.FieldError("threads", f"must be from 1 to {MAX_THREADS}, not {count!r}")
        with self._lock:
            self._engine.threads = int(count)

    @property
    def simd(self) -> str:
        """The kernels in use: 'avx2' or 'baseline'. The result is the same for both."""
        return engine.SIMD

    @property
    def time(self) -> float:
        return self._engine.time

    @property
    def step_count(self) -> int:
        return self._engine.step_count

    def _apply_settings(self) -> None:
        gravity = self.gravity
        settings = (gravity.gravity, *gravity.direction, self.sleep_enabled, self.sleep_linear_speed,
                    self.sleep_angular_speed, self.sleep_time, self._reporting, self.report_persist)
        if settings == self._applied:
            return
        strength = checks.number("gravity", gravity.gravity)
        down = model.ORIGIN
        if any(gravity.direction):
            down = checks.direction("direction", gravity.direction)
        self._engine.configure(
            (down[0] * strength, down[1] * strength, down[2] * strength),
            self.sleep_enabled,
            checks.number("sleep_linear_speed", self.sleep_linear_speed, 0),
            checks.number("sleep_angular_speed", self.sleep_angular_speed, 0),
            checks.number("sleep_time", self.sleep_time, 0, infinite=True),
            REPORTING_LEVELS.index(self._reporting),
            self.report_persist,
        )
        self._applied = settings
