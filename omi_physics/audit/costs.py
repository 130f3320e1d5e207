"""Counts what each prop costs, and compares that with the budgets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..model import Shape
from ..scene import Scene
from ..scene._config.audit import Budget
from .acceptance import matches, unused
from .findings import Finding
from .props import Props

# The time in a step of a moving prop, of each of its pieces, vertices and contact points, and of
# each end of a joint. Only their ratios matter. `benchmarks/audit.py` fits them to measured steps.
WEIGHTS = (0.2, 0.2, 0.02, 1.0, 1.5)
_BOX_VERTICES = 8
_CURES = {
    "pieces": "cook it with a lower --max-hulls",
    "vertices": "cook it with a lower --max-vertices, or as a primitive",
    "contacts": "give it fewer pieces, or a simpler floor to lie on",
    "share": "give it a simpler collider, or make it static",
}


@dataclass(frozen=True)
class PropCost:
    """What one dynamic body costs. Every figure is counted, so it is the same on any machine."""

    name: str
    pieces: int  # the shapes of its collider
    vertices: int  # of its hulls, meshes and boxes
    contacts: int  # the points at which it touches others, once the level has settled
    share: float  # its estimated fraction of a step in which every prop moves


def count_work(scene: Scene, rows: Sequence[int]) -> list[tuple[int, int, int, int, int]]:
    """Returns, for each row, the counts that `WEIGHTS` apply to."""
    points: Counter[int] = Counter()
    for contact in scene.world.contacts:
        if contact.solved:
            points.update(dict.fromkeys((contact.body, contact.other), len(contact.points)))
    joints = Counter(end for joint in scene.spec.joints for end in (joint.a, joint.b))
    colliders = [scene.spec.bodies[row].colliders for row in rows]
    return [
        (1, len(parts), sum(_vertices(part.shape) for part in parts), points[row], joints[row])
        for row, parts in zip(rows, colliders, strict=True)
    ]


def _vertices(shape: Shape) -> int:
    if shape.points is not None:
        return len(shape.points)
    if shape.heights is not None:
        return shape.heights.size
    return _BOX_VERTICES if shape.type == "box" else 0


def prop_costs(scene: Scene, props: Props) -> dict[int, PropCost]:
    """Returns the cost of each prop of a settled scene by its row, the costliest first."""
    counts = count_work(scene, props.rows)
    work = [sum(w * n for w, n in zip(WEIGHTS, each, strict=True)) for each in counts]
    total = sum(work)
    costs = {
        row: PropCost(scene.names[row], *each[1:4], round(own / total, 6))
        for row, each, own in zip(props.rows, counts, work, strict=True)
    }
    return dict(sorted(costs.items(), key=lambda item: -item[1].share))


def budget_findings(
    props: Props, costs: dict[int, PropCost], budgets: Sequence[Budget]
) -> list[Finding]:
    """Returns a finding for each limit that a prop exceeds, and each budget that names no prop."""
    findings, used = [], set()
    for row, cost in costs.items():
        limits: dict[str, float] = {}
        for index, budget in enumerate(budgets):
            if matches(cost.name, budget.body):
                used.add(index)
                limits |= {kind: getattr(budget, kind) for kind in budget.given(*_CURES)}
        for kind, limit in limits.items():
            if (value := getattr(cost, kind)) > limit:
                text = f"has {value:,} {kind}, over its budget of {limit:,}"
                if kind == "share":
                    text = f"takes {100 * value:.3g}% of the step,"
                    text += f" over its budget of {100 * limit:g}%"
                findings.append(props.finding("over-budget", row, f"{text}; {_CURES[kind]}"))
    return findings + [
        unused(f"/audit/budget/{index}", f"no prop is named {' or '.join(map(repr, budget.body))}")
        for index, budget in enumerate(budgets)
        if index not in used and budget.body != Budget().body
    ]
