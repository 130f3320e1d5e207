"""Turns the time samples of transforms into the animation of bodies that are not dynamic."""

from __future__ import annotations

from math import ceil

import numpy as np

from ..._interchange.channels import Channel
from ..._interchange.scene_graph import SceneGraph
from ..._util.checks import Floats
from ...model import DYNAMIC, KINEMATIC, STATIC, Motion
from ..animation import Animation
from ..spec import BodySpec
from .bodies import TRIGGER, Bodies
from .prims import Prim
from .scene import UsdScene

_MOST_FRAMES = 10_000  # at which one body is sampled, apart from its keys


def read_animation(scene: UsdScene, bodies: Bodies, specs: list[BodySpec]) -> Animation:
    """Returns the animation, whose nodes are the rows, and makes the bodies in it kinematic."""
    channels = []
    for body, spec in zip(bodies.all, specs, strict=True) if scene.varying else ():
        moving = [prim for prim in body.prim.ancestry() if prim in scene.varying]
        is_attached = body.kind == TRIGGER and body.carrier and body.carrier.kind != STATIC
        if moving and (body.kind == DYNAMIC or (is_attached and body.prim in moving)):
            scene.report_loss(
                body.prim, "it is simulated, so the animation of its pose is not used"
            )
        elif moving and not is_attached:
            with scene.reading(body.prim):
                codes = _time_codes(scene, moving)
                poses = scene.decomposed(
                    [scene.matrix_at(body.prim, code) for code in codes.tolist()]
                )
                if np.ptp(poses.stretch, axis=0).max() > 1e-5 * np.abs(poses.stretch).max():
                    scene.report_loss(
                        body.prim, "its scale is animated, but shapes keep their size"
                    )
                times = (codes - codes[0]) / scene.stage.GetTimeCodesPerSecond()
                channels.append(Channel(body.row, "translation", "LINEAR", times, poses.position))
                channels.append(Channel(body.row, "rotation", "LINEAR", times, poses.rotation))
                center = spec.motion.centerOfMass if spec.motion else (0, 0, 0)
                spec.motion, spec.animated = Motion(KINEMATIC, centerOfMass=center), True
    for body in bodies.all if scene.varying else ():
        for part in body.colliders + body.triggers:
            if any(
                prim in scene.varying and prim not in body.prim.ancestry()
                for prim in part.prim.ancestry()
            ):
                scene.report_loss(part.prim, "it is animated within its body, but stays in place")
    if not channels:
        return Animation()
    animation = Animation(SceneGraph([spec.name for spec in specs], [()] * len(specs)), channels)
    animation.rows = {channel.node: channel.node for channel in channels}
    return animation


def _time_codes(scene: UsdScene, prims: list[Prim]) -> Floats:
    """Returns the start, each later key, and every frame between, as angles may turn far."""
    start, ops = scene.time.GetValue(), [op for prim in prims for op in scene.varying[prim]]
    keys = np.array([start, *(code for op in ops for code in op.GetTimeSamples())])
    keys = keys[np.isfinite(keys) & (keys >= start)]
    has_spline = any(op.GetAttr().HasSpline() for op in ops)
    end = max(keys.max(), scene.stage.GetEndTimeCode() if has_spline else start)
    frames = np.linspace(start, end, min(ceil(end - start), _MOST_FRAMES) + 1)
    codes = np.unique(np.concatenate([keys, frames]))
    seconds = ((codes - start) / scene.stage.GetTimeCodesPerSecond()).astype(np.float32)
    return codes[np.unique(seconds, return_index=True)[1]]  # glTF's times must differ as float32
