"""What the product has to say about an input, and the error that carries it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

Severity: TypeAlias = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Diagnostic:
    """A finding. `code` is stable, and `message` names the node, the value and the cure."""

    code: str
    severity: Severity
    pointer: str  # a JSON pointer into the input; empty for the input as a whole
    message: str

    def __str__(self) -> str:
        place = f" (at {self.pointer})" if self.pointer else ""
        return f"{self.severity} {self.code}: {self.message}{place}"


class InputError(ValueError):
    """An input that cannot be used: the user's to mend, so a command prints it and exits 2."""

    def __init__(self, code: str, message: str, pointer: str = "") -> None:
        super().__init__(code, message, pointer)
        self.diagnostic = Diagnostic(code, "error", pointer, message)

    def __str__(self) -> str:
        return str(self.diagnostic)


class NonFiniteState(ArithmeticError):
    """A body's state overflowed in a step. The body is left where that step found it, at rest."""

    def __init__(self, body: int, step: int) -> None:
        super().__init__(body, step)
        self.body = body
        self.step = step

    def __str__(self) -> str:
        return f"the state of body {self.body} stopped being finite in step {self.step}"
