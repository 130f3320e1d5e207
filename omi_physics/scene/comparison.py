"""Finds the differences between the physics of two scenes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from .._interchange.values import Json
from .._util.files import PathLike
from ._analysis.description import Description, describe
from ._analysis.keyframes import BodyAnimations, animation_changes
from ._analysis.labels import Labels
from ._analysis.matching import changes
from ._analysis.pairing import KINDS, Pairing, owner_of
from .animation import Animation
from .importers import SceneSource
from .loading import read_layout
from .spec import SceneSpec

# How far two numbers may differ: absolute below 1, and relative above. It allows for float32.
TOLERANCE = 1e-5

_SINGULAR = {
    "world": "world gravity",
    "gravity": "gravity volume",
    "part": "vehicle part",
    "settings": "set of settings",
}
_NOUNS = {"body": "bodies", "gravity": "gravity volumes", "part": "vehicle parts"}


@dataclass(frozen=True)
class Difference:
    """One item that was lost or added, or one field of an item that changed."""

    kind: str  # body, collider, trigger, joint, gravity, vehicle, part, world or settings
    path: str  # the names of the node and its ancestors, joined by "/"
    change: Literal["lost", "added", "changed"]  # what happened to the item
    field: str = ""  # the field that changed
    before: Any = None  # its value in the first scene
    after: Any = None  # its value in the second scene

    def __str__(self) -> str:
        subject = f"{self.kind} {self.path}".strip()
        if self.change != "changed":
            return f"{subject} was {self.change}"
        if self.field == "animation":  # its values are digests
            what = "changed" if self.before and self.after else "lost" if self.before else "added"
            return f"{subject}: its animation was {what}"
        return f"{subject}: {self.field} {format_value(self.before)} -> {format_value(self.after)}"


def format_value(value: Any, digits: int = 7) -> str:
    """Formats a value of a description for people, with `digits` significant digits."""
    if isinstance(value, list):
        largest = max((abs(item) for item in value if isinstance(item, float)), default=0)
        noise = largest * 10**-digits  # smaller components are rounding left by a rotation
        items = [0 if isinstance(item, float) and abs(item) < noise else item for item in value]
        return f"({', '.join(format_value(item, digits) for item in items)})"
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{key} {format_value(item, digits)}" for key, item in value.items())
            + "}"
        )
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
    return value if isinstance(value, str) else str(value).lower()


def diff_scenes(
    a: SceneSource,
    b: SceneSource,
    *,
    asset_root: PathLike | None = None,
    tolerance: float = TOLERANCE,
) -> list[Difference]:
    """Lists what changed in the physics from file `a` to file `b`.

    The files may be in different dialects, and either may have no physics. Numbers count as equal
    within `tolerance`, which is absolute below 1 and relative above.
    """
    specs = [read_layout(each, asset_root=asset_root, need_physics=False) for each in (a, b)]
    before, after = map(describe, specs)
    pairing = Pairing(before, after, tolerance)
    old, new = map(_animations_by_path, specs)
    found: list[Difference] = []
    for each in differences(before, after, pairing, tolerance):
        if each.field == "animation" and each.before and each.after:  # two digests that differ
            pair = old(each.path), new(pairing.bodies[each.path])
            found += (
                Difference("body", each.path, "changed", *change)
                for change in animation_changes(*pair, tolerance)
            )
        else:
            found.append(each)
    return found


def _animations_by_path(spec: SceneSpec) -> Callable[[str], Animation]:
    """Returns a function that gives the animation of one body, by its path."""
    paths, animations = Labels(spec).body_paths, BodyAnimations(spec.animation)
    rows = {paths[row]: row for row in spec.animation.rows}
    return lambda path: animations.of(rows[path])


def summary(differences: list[Difference]) -> str:
    """Sums differences up in one line, such as "2 bodies and 1 joint lost; 1 collider changed"."""
    counts = Counter(
        (change, kind) for change, kind, _ in {(d.change, d.kind, d.path) for d in differences}
    )
    clauses = []
    for change in ("lost", "added", "changed"):
        nouns = [
            f"{count} {_NOUNS.get(kind, kind + 's') if count > 1 else _SINGULAR.get(kind, kind)}"
            for kind in KINDS
            if (count := counts[change, kind])
        ]
        if nouns:
            listed = " and ".join(filter(None, (", ".join(nouns[:-1]), nouns[-1])))
            clauses.append(f"{listed} {change}")
    return "; ".join(clauses) or "no differences"


def compare(a: Description, b: Description, tolerance: float = TOLERANCE) -> list[Difference]:
    """Lists the differences between two descriptions. Renaming or reparenting is not one."""
    return differences(a, b, Pairing(a, b, tolerance), tolerance)


def differences(
    a: Description, b: Description, pairing: Pairing, tolerance: float = TOLERANCE
) -> list[Difference]:
    """Does the work of `compare`, for two descriptions whose items are already paired."""
    found: list[Difference] = []
    unmatched: dict[tuple[str, str], Json] = {}  # (change, label) of what is on one side only
    sides = {"lost": a, "added": b}
    for kind, matching in pairing.matchings.items():
        if kind == "settings":  # a scene with no such item has the defaults
            changed = changes(a.get(kind, {}), b.get(kind, {}), tolerance)
            found += (Difference(kind, "", "changed", *each) for each in changed)
            continue
        for path, fields in matching.a.items():
            if (other := matching.pairs.get(path)) is not None:
                changed = changes(fields, matching.b[other], tolerance)
                found += (Difference(kind, path, "changed", *each) for each in changed)
        for change, left in (("lost", matching.unmatched_a), ("added", matching.unmatched_b)):
            for label in (f"{kind} {path}" if path else kind for path in left):
                unmatched[change, label] = sides[change][label]
    return [*_lost_and_added(unmatched, sides), *found]


def _lost_and_added(
    unmatched: dict[tuple[str, str], Json], sides: dict[str, Description]
) -> Iterator[Difference]:
    """Yields the items that only one side has.

    A body's colliders and vehicle parts are not listed beside it. A static body whose colliders
    remain was only regrouped, and is not listed.
    """
    emptied = {(change, f"body {f['of']}") for (change, _), f in unmatched.items() if "of" in f}
    solid = {
        (c, f"body {f['of']}") for c, side in sides.items() for f in side.values() if "of" in f
    }
    regrouped = solid - emptied
    for (change, label), fields in unmatched.items():
        kind, _, path = label.partition(" ")
        owner = f"body {owner_of(label, fields)}"
        if kind in ("collider", "vehicle", "part") and (change, owner) in unmatched:
            continue
        if fields.get("type") == "static" and (change, label) in regrouped:
            continue
        yield Difference(kind, path, "lost" if change == "lost" else "added")
