"""Draws frames: shadows, surfaces, light, and then all that is see-through."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ... import mathutil
from ..._core.drawing import lighting, raster
from ..._core.drawing.raster import Cut, Output
from ..._util.checks import Floats
from . import colours
from .camera import FAR_AWAY, Camera, axes, looking_from, sphere_around
from .model import NOTHING, Instances, Model, placed

MOST_SUPERSAMPLED = 2_200_000  # pixels: a larger picture has one sample a pixel, and not four
LIGHT_AZIMUTH, LIGHT_ELEVATION = -62.0, 52.0  # degrees; the azimuth is from the camera's
SHADOW_REACH = 2.0  # radii of the subject, within which there are shadows
# A wall is seen through if it hides this share of the subject. If all of them together hide MOSTLY,
# as a ceiling of small tiles does, then so is each that hides any.
HIDES, MOSTLY = 0.025, 0.3
_LAYERS = 6  # of walls, one behind another
_ENCODING = colours.to_bytes(np.linspace(0, 1, 8192))
_SURFACE = 11  # numbers a sample; the last is the instance
_NO_TARGET = np.zeros((1, 1, _SURFACE), np.float32)

Lines = tuple[Floats, tuple[float, ...]]  # (N, 2, 3) ends in the world, and their colour


class Stage:
    """Draws the instances of a model. What stands still is drawn once for each camera."""

    def __init__(self, model: Model, size: tuple[int, int], fine: bool) -> None:
        """`fine` takes more taps for shadows and occlusion, as suits a single frame."""
        self.model, self.size = model, size
        self._side = 2 if size[0] * size[1] <= MOST_SUPERSAMPLED else 1
        self._samples = size[0] * self._side, size[1] * self._side
        shape = self._samples[::-1]
        self._taps = _spiral(24 if fine else 7)
        self._shadow_side = int(np.clip(1.5 * max(shape), 256, 3072))
        self._still, self._moving = (np.empty((*shape, _SURFACE), np.float32) for _ in range(2))
        self._still_depth = np.zeros(shape, np.float32)
        self._image = np.empty((*shape, 3), np.float32)
        self._blends = np.array(model.blends, bool)
        self._cuts, self._faded = np.empty(0, np.int32), np.empty(0, bool)

    def set_up(self, camera: Camera, still: Instances, subject: Floats | None = None) -> None:
        """Aims the camera, and draws what stands still, seeing through all that hides `subject`.

        What was seen through before stays so, if `still` is the same, so that walls do not flicker.
        """
        self.camera = camera
        self._sun = self._key_light(still)
        still, self._glass = self._by_opacity(still)
        if len(self._cuts) != len(still.mesh):
            self._cuts, self._faded = np.zeros(len(still.mesh), np.int32), still.mesh < 0
        for layer in range(_LAYERS + 1):
            kept = np.flatnonzero(~self._faded | (self._cuts != Cut.WHOLE))
            solid, cuts = still.take(kept), self._cuts[kept]
            self._still_depth[:] = 0
            self._draw(solid, Output.SURFACE, self._still_depth, self._still, cuts)
            if subject is None or layer == _LAYERS:
                break
            if not self._fade(still, kept[self._hiding(subject)], subject):
                break
        self._walls = still.take(self._faded)
        self._walls.tint[:, 3] = colours.SEE_THROUGH
        self._wall_cuts = np.where(self._cuts[self._faded], Cut.NEAR_SIDE, 0).astype(np.int32)
        self._still_shadow = np.zeros((self._shadow_side,) * 2, np.float32)
        self._draw(solid, Output.DEPTH, self._still_shadow, _NO_TARGET, cuts)

    def frame(
        self,
        moving: Instances = NOTHING,
        overlays: Instances = NOTHING,
        lines: Sequence[Lines] = (),
    ) -> Image.Image:
        """Draws a frame. `overlays` are blended and cast no shadow."""
        moving, glass = self._by_opacity(moving)
        depth, shadow = self._still_depth.copy(), self._still_shadow.copy()
        self._draw(moving, Output.SURFACE, depth, self._moving)
        self._draw(moving, Output.DEPTH, shadow, _NO_TARGET)
        layers = depth, self._still_depth, self._still, self._moving
        lighting.light(self._lights(), *layers, shadow, self._taps, self._image)
        glass = Instances.join(self._glass, glass)
        distance = placed(self.camera.view, self.model.corners(glass).mean(axis=1))[:, 2]
        for blended in (glass.take(np.argsort(-distance, kind="stable")), overlays):
            self._draw(blended, Output.BLEND, depth, self._image)
        self._draw(self._walls, Output.BLEND, depth, self._image, self._wall_cuts)
        thickness = max(self._side, round(self._samples[1] / 640))
        for ends, colour in lines:
            seen = self.camera.project(ends, self._samples)
            seen = np.ascontiguousarray(
                seen[((seen[..., 2] > 0) & (seen[..., 2] < 1e9)).all(axis=1)]
            )
            paint = np.array(colour, np.float32)
            raster.draw_lines(seen, depth, self._image, paint, thickness, self.camera.radius / 80)
        pixels = np.empty((self.size[1], self.size[0], 3), np.uint8)
        lighting.resolve(self._image, _ENCODING, pixels)
        return Image.fromarray(pixels)

    def _by_opacity(self, instances: Instances) -> tuple[Instances, Instances]:
        """Returns the opaque instances and the blended ones, without those that have no alpha."""
        shown, blends = instances.tint[:, 3] > 0, self._blends[instances.mesh]
        return instances.take(shown & ~blends), instances.take(shown & blends)

    def _hiding(self, subject: Floats) -> NDArray[np.intp]:
        """Returns the instance that was drawn in front of each point that is hidden."""
        seen = self.camera.project(subject, self._samples)
        seen = seen[((seen > 0) & (seen < [*np.subtract(self._samples, 1), np.inf])).all(axis=1)]
        column, row = np.rint(seen[:, :2]).astype(np.intp).T
        hidden = self._still_depth[row, column] * (1 / seen[:, 2] - self.camera.radius / 100) > 1
        return np.asarray(self._still[row[hidden], column[hidden], -1], np.intp)

    def _fade(self, still: Instances, hiding: NDArray[Any], subject: Floats) -> bool:
        """Marks the instances that hide too much as see-through. Tells whether there were any.

        Of one that reaches round the focus, like a room made as one mesh, only the near side fades.
        """
        shares = np.bincount(hiding, minlength=len(still.mesh)) / max(len(subject), 1)
        new = np.flatnonzero(shares > (0 if shares.sum() > MOSTLY else HIDES))
        new = new[~self._faded[new]]
        corners, focus = self.model.corners(still.take(new)), self.camera.focus
        around = ((corners.min(axis=1) < focus) & (focus < corners.max(axis=1)))[:, ::2].all(axis=1)
        self._faded[new], self._cuts[new[around]] = True, Cut.FAR_SIDE
        return bool(len(new))

    def _key_light(self, still: Instances) -> Camera:
        """Returns the view of the key light, which comes from above the camera's left shoulder."""
        camera = self.camera
        right = camera.view[0, :3]
        azimuth = math.degrees(mathutil.atan2(-right[2], right[0])) + LIGHT_AZIMUTH
        rows, radius = axes(azimuth, LIGHT_ELEVATION), camera.radius * SHADOW_REACH
        if len(still.mesh):
            centre, extent = sphere_around(self.model.corners(still).reshape(-1, 3))
            whole = extent + float(mathutil.length(centre - camera.focus))
            radius = min(radius, max(whole, camera.radius) * 1.05)
        eye = camera.focus - rows[2] * radius * FAR_AWAY
        return looking_from(eye, rows, FAR_AWAY / 2, camera.focus, radius)

    def _lights(self) -> NDArray[np.float32]:
        """Returns the fields of `Lights` in `_core/drawing/lighting.pyx`."""
        camera, sun, softness = self.camera, self._sun, self._shadow_side / 480
        texel = 2 * sun.radius / self._shadow_side
        fields = (
            (camera.zoom * self._samples[1], sun.zoom * self._shadow_side, softness),
            (texel * (softness + 1.2), camera.radius / 11, camera.radius * 2.2, camera.radius * 7),
            placed(camera.view, camera.focus),
            self._towards_light(),
            camera.view[:3, 1],
            *(colours.KEY_LIGHT, colours.SKY_LIGHT, colours.GROUND_LIGHT, colours.BACKGROUND),
            (sun.view @ np.linalg.inv(camera.view))[:3].ravel(),
        )
        return np.concatenate(fields).astype(np.float32)

    def _towards_light(self) -> Floats:
        return -mathutil.dot(self.camera.view[:3, :3], self._sun.view[2, :3])

    def _draw(
        self,
        instances: Instances,
        output: Output,
        depth: NDArray[np.float32],
        target: NDArray[np.float32],
        cuts: NDArray[np.int32] | None = None,
    ) -> None:
        camera = self._sun if output == Output.DEPTH else self.camera
        raster.draw(
            self.model.tables(),
            instances.mesh,
            np.ascontiguousarray(camera.view @ instances.matrix),
            instances.tint,
            np.zeros(len(instances.mesh), np.int32) if cuts is None else cuts,
            output,
            depth,
            target,
            camera.zoom * len(depth),
            camera.radius / 1000,
            placed(camera.view, camera.focus),
            self._towards_light(),
        )


def _spiral(taps: int) -> NDArray[np.float32]:
    """Returns (4, taps, 2) points that together cover the unit disc evenly, by the golden angle."""
    turn = math.pi * (3 - math.sqrt(5))
    points = [
        [math.sqrt((i + 0.5) / (4 * taps)) * f(i * turn) for f in (mathutil.cos, mathutil.sin)]
        for i in range(4 * taps)
    ]
    return np.ascontiguousarray(np.array(points, np.float32).reshape(taps, 4, 2).swapaxes(0, 1))
