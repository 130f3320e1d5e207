"""The `[audit]` table of a .sim.toml: the character that walks the level, and the budgets."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from ..._util import checks
from ..._util.checks import FieldError, Vec3
from ..._util.schema import Table, key
from ..._util.spelling import suggestion
from ...diagnostics import InputError


@dataclass(frozen=True, kw_only=True)
class AuditCharacter(Table):
    """The size and abilities of the character for which a level is audited."""

    height: float = key(checks.strict_positive, 1.8)  # m
    radius: float = key(checks.strict_positive, 0.3)  # m
    step: float = key(checks.strict_non_negative, 0.35)  # m: the highest step that it climbs
    slope: float = key(checks.strict_non_negative, 50.0)  # degrees: the steepest that it walks up

    def _check_combination(self) -> None:
        if self.height < 2 * self.radius:
            problem = f"must be at least twice the radius, {2 * self.radius:g}, not {self.height:g}"
            raise FieldError("height", problem)
        if self.step >= self.height:
            raise FieldError("step", f"must be less than the height, not {self.step:g}")
        if self.slope >= 90:
            raise FieldError("slope", f"must be less than 90 degrees, not {self.slope:g}")


def _place(name: str, value: Any) -> str | Vec3:
    """Checks for a node's name or a point."""
    if isinstance(value, str):
        return checks.strict_name(name, value)
    return checks.place(name, checks.strict_vector(name, value))


def _places(name: str, value: Any) -> tuple[str | Vec3, ...]:
    """Checks for one place or a list of them."""
    is_list = isinstance(value, list | tuple) and not any(isinstance(x, Real) for x in value)
    return tuple(_place(name, each) for each in (value if is_list else [value]))


def _share(name: str, value: Any) -> float:
    if (share := checks.strict_positive(name, value)) > 1:
        raise FieldError(name, f"must be a fraction of the step, as 0.1 for 10%, not {share:g}")
    return share


@dataclass(frozen=True, kw_only=True)
class Budget(Table):
    """The most that one prop may cost. A limit that is not given is left to earlier budgets."""

    body: tuple[str, ...] = key(checks.strict_names, ("*",))  # patterns of the props' names
    pieces: int | None = key(checks.strict_count)
    vertices: int | None = key(checks.strict_count)
    contacts: int | None = key(checks.strict_count)
    share: float | None = key(_share)  # of the step, from 0 to 1


@dataclass(frozen=True, kw_only=True)
class Acceptance(Table):
    """Findings that are intended: those that match every key that is given."""

    code: tuple[str, ...] = key(checks.strict_names, ())
    name: tuple[str, ...] = key(checks.strict_names, ())  # patterns of a body or node concerned
    at: Vec3 | None = key(checks.strict_vector)  # a point in the finding, or near it
    reason: str | None = key(checks.strict_name)  # for the reader of the file

    def _check_combination(self) -> None:
        if not self.code:
            raise FieldError("code", 'is missing; give the code to accept, such as "pit"')


def _budgets(name: str, value: Any) -> tuple[Budget, ...]:
    return Budget.several(f"audit/{name}", [value] if isinstance(value, dict | Budget) else value)


def _acceptances(name: str, value: Any) -> tuple[Acceptance, ...]:
    tables = [value] if isinstance(value, dict | Acceptance) else value
    return Acceptance.several(f"audit/{name}", tables)


def _character(name: str, value: Any) -> AuditCharacter:
    return AuditCharacter.one(f"audit/{name}", value)


@dataclass(frozen=True, kw_only=True)
class AuditSettings(Table):
    """The `[audit]` table. `start` is written `from` in a file, which Python reserves."""

    start: str | Vec3 | None = key(lambda _, value: _place("from", value))
    to: tuple[str | Vec3, ...] = key(_places, ())
    character: AuditCharacter = key(_character, AuditCharacter())
    seconds: float = key(checks.between(1, 3600), 20.0)  # that the props have to come to rest
    nudge: float = key(checks.between(0, 1000), 2.0)  # m/s; 0 nudges nothing
    seed: int = key(checks.strict_count, 0)  # of the nudges' directions
    budget: tuple[Budget, ...] = key(_budgets, ())  # later ones override earlier ones
    accept: tuple[Acceptance, ...] = key(_acceptances, ())

    @classmethod
    def from_toml(cls, table: Any, pointer: str) -> Self:
        if isinstance(table, dict):
            keys = ["from" if name == "start" else name for name in cls._rules]
            if unknown := [name for name in table if name not in keys]:
                cure = suggestion(unknown[0], keys) or f"; the keys are {', '.join(keys)}"
                message = f"there is no key {unknown[0]!r}{cure}"
                raise InputError("config-unknown-key", message, pointer)
            table = {"start" if name == "from" else name: item for name, item in table.items()}
        return super().from_toml(table, pointer)
