"""The callbacks that run between collision detection and the solver: pair rule, contact filter."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from .. import model
from .._core.api import contact_hooks
from .._core.api.engine import Engine
from .._util import checks
from .._util.checks import FieldError
from ..contactevents import BodyRef, PairPreview, Verdict
from ._bodies import BodySet
from ._events import EventQueue

Pair: TypeAlias = tuple[int, int]  # the rows of two bodies
PairRule: TypeAlias = Callable[[int, int], Any]
ContactFilter: TypeAlias = Callable[[PairPreview], Any]

_CORE_VERDICTS = {
    None: contact_hooks.SOLVE,
    Verdict.SOLVE: contact_hooks.SOLVE,
    Verdict.IGNORE_STEP: contact_hooks.IGNORE_STEP,
    Verdict.IGNORE_PAIR: contact_hooks.IGNORE_PAIR,
}


class ContactHooks:
    """A world's pair rule and contact filter. They are the caller's, so no snapshot holds them."""

    def __init__(self, engine: Engine, bodies: BodySet, events: EventQueue) -> None:
        self._engine, self._bodies, self._events = engine, bodies, events
        self.pair_rule: PairRule | None = None
        self.contact_filter: ContactFilter | None = None
        # The 2D world's filter for one-way platforms. The caller's gets the pairs that it solves.
        self.platform_filter: ContactFilter | None = None
        self.running = False  # one of them is being called, in the middle of a step

    def restore(self) -> None:
        """Clears the verdicts that a snapshot brought into the core, if there is no filter."""
        if not (self.contact_filter or self.platform_filter):
            contact_hooks.clear_verdicts(self._engine)

    def set_pair_rule(self, rule: PairRule | None) -> None:
        """Sets or clears the rule, and wakes every body so that it is asked about them."""
        self.pair_rule = rule and checks.function("rule", rule)
        self._engine.wake_all()

    def set_contact_filter(self, fn: ContactFilter | None) -> None:
        """Sets or clears the filter. The core asks it only about pairs that are reported."""
        self.contact_filter = fn and checks.function("fn", fn)
        if fn is not None:
            self._events.ensure_reporting()
        elif self.platform_filter is None:
            contact_hooks.clear_verdicts(self._engine)

    def run(self, dt: float, failures: list[Exception]) -> tuple[dict[Pair, Any], dict[Pair, int]]:
        """Calls both for the step of `dt` in progress. Returns the answers and the verdicts.

        An exception that they raise is added to `failures`, and counts as an answer of None.
        """
        self._events.in_callback = self.running = True
        try:
            return self._ask(dt, failures)
        finally:
            self._events.in_callback = self.running = False

    def _ask(
        self, dt: float, failures: list[Exception]
    ) -> tuple[dict[Pair, Any], dict[Pair, int]]:
        engine, rule, filter = self._engine, self.pair_rule, self.contact_filter
        if self.platform_filter:
            filter = partial(_ask_in_turn, self.platform_filter, filter)
        pairs = contact_hooks.solved_pairs(engine) if rule else []
        previews = contact_hooks.pair_previews(engine) if filter else {}
        # A callback may remove a body and fill its row, so each pair's generations are compared.
        generations = self._bodies.generations
        before = generations.copy() if pairs or previews else []

        def present(pair: Pair) -> bool:
            a, b = pair
            return generations[a] == before[a] and generations[b] == before[b]

        answers, verdicts = {}, {}
        for pair in pairs:
            if present(pair):
                answers[pair] = attempt(failures, _ask_rule, rule, pair)
        for (a, b), fields in previews.items():
            if present((a, b)) and False not in (answers.get((a, b)), answers.get((b, a))):
                preview = PairPreview(BodyRef(a, before[a]), BodyRef(b, before[b]), *fields,
                                      engine.step_count + 1, engine.time + dt)
                verdicts[a, b] = _CORE_VERDICTS[attempt(failures, _ask_filter, filter, preview)]
        return ({key: each for key, each in answers.items() if each is not None and present(key)},
                {key: each for key, each in verdicts.items() if present(key)})


def attempt(failures: list[Exception], call: Callable[..., Any], *arguments: Any) -> Any:
    """Returns the result of a call. If it raises, adds the exception to `failures` instead."""
    try:
        return call(*arguments)
    except Exception as error:
        failures.append(error)
        return None


def _ask_rule(rule: PairRule, pair: Pair) -> Any:
    """Returns the rule's checked answer: None, False, or a copy of its ContactParameters."""
    answer = rule(*pair)
    if isinstance(answer, model.ContactParameters):
        return answer._private_copy()
    if answer not in (None, True, False):
        raise FieldError("rule", f"must return False, None or ContactParameters, not {answer!r}")
    return None if answer is None or answer else False


def _ask_in_turn(first: ContactFilter, second: ContactFilter | None, preview: PairPreview) -> Any:
    verdict = first(preview)
    return second(preview) if second and verdict is Verdict.SOLVE else verdict


def _ask_filter(filter: ContactFilter, preview: PairPreview) -> Verdict | None:
    answer = filter(preview)
    return None if answer is None else checks.instance("a filter's answer", answer, Verdict)
