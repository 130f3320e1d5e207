"""Records what a result was made from (asset, settings and engine), and finds what has changed."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import mathutil
from .._util.schema import Table
from ..scene._analysis.description import Description, describe
from ..scene._analysis.fields import rounded_json
from ..scene._analysis.labels import Labels
from ..scene._analysis.pairing import Pairing
from ..scene.comparison import differences, summary
from ..scene.overrides import added_names
from ..scene.settings import Settings, with_tables
from ..scene.spec import BodySpec, SceneSpec
from ..world import ENGINE_REVISION

# Keys of a .sim.toml that do not affect the motion, and the two ways to give the run's length,
# which is stored as a number of steps instead.
_NOT_CAUSES = ("every", "expect", "baseline_every", "tolerance", "audit", "steps", "seconds",
               "packages")
_ANIMATION_SAMPLES = 5  # by which a baseline with no order describes an animation


def as_json(value: Any) -> Any:
    """Returns `value` as it would be after being written as JSON and read again."""
    return json.loads(json.dumps(value, default=Table.to_toml))


def digest(value: Any) -> str:
    """Returns a short hash of a JSON value, which does not depend on the order of its keys."""
    text = json.dumps(value, sort_keys=True, default=Table.to_toml)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Change:
    """One change to a scene's asset, settings or engine since its baseline was made."""

    what: str  # 'asset', 'settings' or 'engine'
    message: str

    def __str__(self) -> str:
        return f"{self.what} changed: {self.message}"


SAME_PHYSICS = Change("asset", "it was edited, but its physics is the same")


def mass_sums(body: BodySpec) -> dict[str, list[float]]:
    """Returns, to the last bit, the mass properties that may be sums over a body's colliders.

    The importer adds those up in the order of the nodes, so a new order rounds them differently.
    """
    if body.motion is None or not body.moves or len(body.colliders) < 2:
        return {}
    motion = body.motion
    sums = {
        "mass": body.computed_mass and [motion.mass],
        "centerOfMass": body.computed_center and motion.centerOfMass,
        "inertiaDiagonal": any(motion.inertiaDiagonal) and motion.inertiaDiagonal,
    }
    return {k: [*map(float, v)] for k, v in sums.items() if v and np.isfinite(v).all()}


def _with_sampled_animation(spec: SceneSpec, physics: Description) -> Description:
    """Describes each animation by a few poses, as baselines that record no order do."""
    animation = spec.animation
    if not animation.rows:
        return physics
    times = np.arange(1, _ANIMATION_SAMPLES + 1) * animation.end / _ANIMATION_SAMPLES
    positions, orientations = animation.poses(times)
    axes = mathutil.quat_rotate(orientations, (0.48, 0.6, 0.64))  # q and -q give the same
    paths, sampled = Labels(spec).body_paths, {}
    for column, row in enumerate(animation.rows):
        samples = np.append(animation.end, [positions[:, column], axes[:, column]])
        label = f"body {paths[row]}"
        sampled[label] = physics[label] | {"animation": rounded_json(samples)}
    return physics | sampled


@dataclass(frozen=True)
class Provenance:
    """Everything that decides the result of a run."""

    engine: int  # the engine's revision
    document: str  # a digest of the glTF's JSON, whatever its spacing and line ends
    physics: dict[str, dict[str, Any]]  # the scene's description, as `diff` compares it
    settings: dict[str, Any]  # those that affect the motion
    # The labels of `physics` in the order of the world. The first release did not record it.
    order: list[str] | None = None
    mass_sums: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # by a body's path
    added: list[str] = field(default_factory=list)  # the names of the probes and the ground

    @classmethod
    def of(cls, spec: SceneSpec, settings: Settings, like: Provenance | None = None) -> Provenance:
        """Returns the provenance of a run of this scene with these settings.

        `like` is an earlier one that it will be compared with, and whose form it takes.
        """
        causes = {key: value for key, value in settings.to_toml().items() if key not in _NOT_CAUSES}
        causes |= {"steps": settings.step_limit, "dt": settings.dt}
        for entry in with_tables(settings).input:
            if entry.contents:
                causes[f"table {entry.table}"] = entry.contents.digest()
        document, physics = digest(spec.source.contents()), describe(spec)
        if like is not None and like.order is None:
            physics = _with_sampled_animation(spec, physics)
        sums = zip(Labels(spec).body_paths, map(mass_sums, spec.bodies), strict=True)
        return cls(
            ENGINE_REVISION,
            document,
            as_json(physics),
            as_json(causes),
            list(physics),
            {path: each for path, each in sums if each},
            added_names(spec, len(settings.probes), settings.ground),
        )

    def changes_since(self, old: Provenance, pairing: Pairing) -> list[Change]:
        """Returns the changes from `old`, in the order asset, settings, engine.

        `pairing` is that of the old physics with this one.
        """
        physics = differences(old.physics, self.physics, pairing)
        changes = [Change("asset", summary(physics))] if len(physics) > 2 else []
        changes += [Change("asset", str(difference)) for difference in physics]
        # A baseline that records no order has other labels and fields for the same scene.
        edited = self.document != old.document or (old.order and self.physics != old.physics)
        if edited and not physics:
            changes.append(SAME_PHYSICS)
        for key in sorted(old.settings.keys() | self.settings.keys()):
            was, now = (json.dumps(side.settings.get(key, "default")) for side in (old, self))
            if old.settings.get(key) != self.settings.get(key):
                changes.append(Change("settings", f"{key} {was} -> {now}"))
        if self.engine != old.engine:
            changes.append(Change("engine", f"revision {old.engine} -> {self.engine}"))
        return changes
