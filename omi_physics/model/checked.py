"""The base of the model's dataclasses that a world checks again before it copies them."""

from __future__ import annotations

from typing import Self

from .._core.api import arguments


class Checked:
    """A base for the model's dataclasses, whose `__post_init__` checks the fields together.

    `__post_init__` must end by calling `_passed`. Assignments are not checked when they are made,
    so the world takes a `_private_copy`, which checks again if any field has changed.
    """

    __slots__ = ("_values",)

    def __post_init__(self) -> None:
        raise NotImplementedError

    def _passed(self) -> None:
        """Remembers the current field values as valid."""
        arguments.remember_fields(self)

    def _recheck(self) -> None:
        """Checks the fields again if one was assigned. Skipping the rest keeps `add_body` fast."""
        arguments.recheck(self)

    def _private_copy(self) -> Self:
        """Returns a valid shallow copy, which the caller's later assignments cannot affect."""
        return arguments.private_copy(self)
