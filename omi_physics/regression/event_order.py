"""Compares the order of two runs' events."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from itertools import zip_longest
from typing import NamedTuple

from ..recording.events import Event
from .difference import Difference, format_count

_PHRASES = {
    "begin": "{a} touches {b}",
    "end": "{a} leaves {b}",
    "enter": "{b} enters {a}",
    "exit": "{b} exits {a}",
    "break": "the joint between {a} and {b} breaks",
}
PHASES = tuple(_PHRASES)  # those that a baseline stores


class BaselineEvent(NamedTuple):
    """An event as a baseline stores it, in a form that is the same for any order of the nodes."""

    step: int
    phase: str
    a: str  # the trigger; otherwise the name that sorts first
    b: str

    @classmethod
    def of(cls, event: Event) -> BaselineEvent:
        """Converts a recorded event."""
        pair = (event.a, event.b)
        return cls(event.step, event.phase, *(pair if event.kind == "trigger" else sorted(pair)))


def stable_events(events: Iterable[BaselineEvent]) -> list[BaselineEvent]:
    """Returns the trigger events, the breaks, and the first touch of each pair of bodies.

    How often a contact ends and begins again after that depends on the engine, not on the scene.
    """
    touched = set()
    kept = []
    for event in events:
        if event.phase == "end" or event[1:] in touched:
            continue
        if event.phase == "begin":
            touched.add(event[1:])
        kept.append(event)
    return kept


def first_difference(
    expected: Iterable[BaselineEvent],
    found: Iterable[BaselineEvent],
    slack: int,
    horizon: Callable[[str, str], float],
    moving: Container[str] = (),
) -> Difference | None:
    """Returns the earliest event that is missing, extra, or early or late by over `slack` steps.

    The events of a pair of bodies are compared up to the step `horizon(a, b)`. The result's body
    is one of the pair that is in `moving`, if either is.
    """
    steps: dict[tuple[str, str, str], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, events in enumerate((expected, found)):
        for event in events:
            steps[event.phase, event.a, event.b][side].append(event.step)
    mismatches = []
    for (phase, a, b), sides in steps.items():
        for was, now in zip_longest(*sides):
            if was is None or now is None or abs(was - now) > slack:
                step = min(step for step in (was, now) if step is not None)
                if step <= horizon(a, b):
                    mismatches.append((step, phase, a, b, was, now))
                break
    if not mismatches:
        return None
    step, phase, a, b, was, now = min(mismatches)
    texts = ["never" if at is None else f"at step {at}" for at in (was, now)]
    phrase = _PHRASES[phase].format(a=a, b=b)
    message = f'first event that differs: "{phrase}" was expected {texts[0]}, found {texts[1]}'
    if was is None or now is None:
        amount = f"{phrase}: {'new' if was is None else 'missing'}"
    else:
        amount = f"{phrase}: {format_count(abs(now - was), 'step')} "
        amount += "late" if now > was else "early"
    body = a if a in moving and b not in moving else b
    allowance = format_count(slack, "step")
    return Difference("event", message, body, step, was, now, slack, amount, allowance)
