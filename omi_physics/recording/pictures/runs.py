"""Turns a run, with its ghost and annotations, into the frames of a picture."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..._util.checks import Floats
from ..._util.files import PathLike
from ...diagnostics import Diagnostic
from ...scene import Scene
from ..annotations import Annotations, Marker
from ..trajectory import Trajectory
from . import captions, colours, subject
from .camera import Camera, camera_node, direction_of, file_camera, framing, sphere_around
from .encoders import DEFAULT_FPS, GIF_FPS, write_frames
from .figures import Figures, Playback, Pose
from .model import BOX_CORNERS, Instances, Material, Model
from .options import PictureOptions
from .stage import Lines, Stage

SIZES = {".png": (1280, 720), ".gif": (640, 400), ".mp4": (960, 540)}
GHOST_DISTANCE = 1e-3  # m, or radians: a ghost that is nearer to its body is not drawn
_FRAMING_FRAMES = 24  # of a run, that decide where the camera goes
_FOLLOW_SECONDS = 0.25  # either side of a frame, over which a following camera's path is averaged


def draw_run(
    path: PathLike,
    suffix: str,
    run: Trajectory,
    options: PictureOptions,
    ghost: Trajectory | None,
    annotations: Annotations | None,
    start_step: int | None,
    body: str | None,
    progress: Callable[[int, int], None] | None,
) -> list[Diagnostic]:
    """Does the work of `write_picture`."""
    fps = min(options.fps or DEFAULT_FPS[suffix], GIF_FPS if suffix == ".gif" else np.inf)
    usable = np.arange(len(run.step))
    if ghost is not None and (shared := np.isin(run.step, ghost.step)).any():
        usable = usable[shared]  # between its samples, nobody knows where the ghost was
    if suffix != ".png":
        frames = _in_real_time(run, usable, fps)
    elif start_step is None:
        frames = [int(usable[-1])]
    else:
        frames = [int(abs(run.step - start_step).argmin())]
    size = options.size or SIZES[suffix]
    shot = _Shot(run, frames, size, options, ghost, annotations or Annotations(), body)
    write_frames(path, suffix, shot.draw, frames, fps, progress)
    return shot.figures.warnings


def check_names(scene: Scene, options: PictureOptions) -> None:
    """Raises InputError if the options name a body or a camera that the scene lacks."""
    if options.follow is not None:
        scene.body(options.follow)
    if options.camera is not None and direction_of(options.camera) is None:
        camera_node(Figures(scene.spec, Model()), options.camera)


def _in_real_time(run: Trajectory, usable: NDArray[np.intp], fps: float) -> list[int]:
    """Returns the frame to show at each tick."""
    times = run.time[usable] - run.time[usable[0]]
    ticks = np.arange(max(round(times[-1] * fps), 1)) / fps
    frames = usable[np.searchsorted((times[1:] + times[:-1]) / 2, ticks)].tolist()
    frames[-1] = int(usable[-1])
    return list(frames)


class _Shot:
    """Draws any of the chosen frames of a run."""

    def __init__(
        self,
        run: Trajectory,
        frames: list[int],
        size: tuple[int, int],
        options: PictureOptions,
        ghost: Trajectory | None,
        annotations: Annotations,
        body: str | None,
    ) -> None:
        assert run.scene
        self.run, self.options, self.annotations, self.size = run, options, annotations, size
        self.model = model = Model()
        self.figures = figures = Figures(run.scene.spec, model, with_solids=ghost is not None)
        self.rows = {name: row for row, name in enumerate(run.scene.names)}
        self.playback = Playback(figures, run)
        self.ghost = None if ghost is None else Playback(figures, ghost)
        self.areas = self._add_areas()
        self.legend = captions.legend(annotations, ghost is not None, size)
        view = size[0] - (self.legend.width if self.legend else 0), size[1]
        self.stage = Stage(model, view, fine=len(frames) == 1)
        self.followed = None if options.follow is None else run.scene.body(options.follow)

        # A body that could move is never scenery, so it is never seen through.
        self.is_body = figures.changing(np.array([b.moves for b in figures.spec.bodies], bool))
        self.is_moving = figures.changing(self.playback.changing()) | self.is_body
        first = figures.instances(self.playback.pose(frames[0]))
        self.scenery = first.take(~self.is_moving)
        close = self.rows.get(body or "") if self.followed is None else self.followed
        self._aim(frames, close, view[0] / view[1])
        self._aimed: Camera | None = None
        self._last: tuple[Pose, Image.Image] | None = None

    def _add_areas(self) -> Instances:
        """Adds the areas to the model, and returns their instances."""
        found, paint = [], Material(cutoff=-1, unlit=True)
        for area in self.annotations.areas:
            if len(points := area.triangles.reshape(-1, 3)):
                matrix = np.eye(4)
                matrix[:3, 3] = points[0] + (0, 0.06, 0)  # clear of a floor's bumps
                corners = np.arange(len(points)).reshape(-1, 3)
                mesh = self.model.add_mesh(points - points[0], corners, paint)
                found.append(Instances.of(mesh, matrix, colours.AREAS[area.kind]))
        return Instances.join(*found)

    def _aim(self, frames: list[int], close: int | None, aspect: float) -> None:
        """Sets `camera`, and `subject`: the points that no wall should hide."""
        figures, notes = self.figures, self.annotations
        picked = np.linspace(0, len(frames) - 1, _FRAMING_FRAMES).astype(int)
        sampled = sorted({frames[i] for i in picked[: None if self.followed is None else 1]})
        boxes, rows = [], []
        for frame in sampled if close is not None else sorted({0, *sampled}):
            for pose in filter(None, [self.playback.pose(frame), self._ghost_pose(frame)]):
                shown = figures.instances(pose)
                wanted = self.is_body if close is None else shown.row == close
                shown = shown.take(wanted & (shown.tint[:, 3] > 0))
                boxes.append(self.model.corners(shown))
                rows.append(shown.row)
        scenery = self.model.corners(self.scenery)
        action = subject.action(np.concatenate(boxes), np.concatenate(rows), scenery)
        if close is not None and not len(action):  # it is gone, or has no mesh
            if self.followed is None:
                return self._aim(frames, None, aspect)
            action = self.playback.pose(frames[0]).bodies[close, :3, 3] + BOX_CORNERS[None] - 0.5
        middles = action.mean(axis=1, keepdims=True)
        self.subject = (middles + 0.4 * (action - middles)).reshape(-1, 3)
        self.points = action.reshape(-1, 3)
        from_above = close is None and bool(notes.areas or notes.routes)
        if close is not None:
            centre, radius = sphere_around(self.points)
            room = subject.CLOSE_UP * sphere_around(action[0])[1]
            self.points = centre + max(1.2 * radius, room) * np.r_[np.eye(3), -np.eye(3)]
        else:
            places = [m.position for m in notes.markers if m.position is not None]
            marked = np.reshape(places[: captions.MOST_MARKERS], (-1, 3))
            points = np.concatenate([self.points, subject.annotated(notes), marked])
            self.points = subject.with_setting(points, scenery)
            self.subject = np.concatenate([self.subject, subject.floor_points(notes)])
        view = self.options.camera
        direction = direction_of(view) if view else subject.best_direction(self.points, from_above)
        self.node = camera_node(figures, view) if view and direction is None else None
        self.camera = framing(self.points, direction or (0, 0), aspect)
        self._first = frames[0]

    def _path(self, frame: int) -> Floats:
        """Returns where the followed body is at a frame, with its jolts smoothed out."""
        run, columns = self.run, self.playback.columns[self.playback.rows == self.followed]
        if not len(columns):
            return np.zeros(3)
        now = run.time[frame]
        reach = min(_FOLLOW_SECONDS, now - run.time[0], run.time[-1] - now) + 1e-9
        start, end = np.searchsorted(run.time, [now - reach, now + reach])
        return np.asarray(run.position[start:end, columns[0]].mean(axis=0))

    def _ghost_pose(self, frame: int) -> Pose | None:
        """Returns the ghost's pose at a frame's step, with only the bodies that differ present."""
        if not self.ghost or not len(
            at := np.flatnonzero(self.ghost.run.step == self.run.step[frame])
        ):
            return None
        own, other = self.playback.pose(frame), self.ghost.pose(int(at[0]))
        differs = abs(own.bodies - other.bodies).max(axis=(1, 2), initial=0) > GHOST_DISTANCE
        known = np.isin(np.arange(len(differs)), self.ghost.rows)
        return other._replace(present=other.present & known & (differs | ~own.present))

    def _place(self, marker: Marker, pose: Pose) -> Floats | None:
        if marker.position is not None:
            return np.array(marker.position, float)
        row = self.rows.get(marker.body or "")
        return pose.bodies[row, :3, 3] if row is not None and pose.present[row] else None

    def draw(self, frame: int) -> Image.Image:
        """Draws a frame, by its index in the run."""
        pose, notes = self.playback.pose(frame), self.annotations
        image, em = self._render(frame, pose).copy(), captions.text_size(self.size)
        if notes.markers or notes.routes:
            places = [self._place(each, pose) for each in notes.markers[: captions.MOST_MARKERS]]
            captions.mark(image, self.stage.camera, notes, places, em)
        if self.ghost or any(marker.step is not None for marker in notes.markers):
            captions.stamp(image, f"step {self.run.step[frame]}, {self.run.time[frame]:.2f} s", em)
        if self.legend:
            image = image.crop((0, 0, *self.size))
            image.paste(self.legend, (self.size[0] - self.legend.width, 0))
        return image

    def _render(self, frame: int, pose: Pose) -> Image.Image:
        """Draws the scene itself, unless nothing in it has changed since the last time."""
        figures, camera, hidden = self.figures, self.camera, self.subject
        if self.node is not None:
            camera = file_camera(figures, self.node, pose, self.points)
        elif self.followed is not None:
            offset = self._path(frame) - self._path(self._first)
            camera, hidden = camera.moved(offset), hidden + offset
        if self._aimed is None or not np.array_equal(camera.view, self._aimed.view):
            fades = self.options.cutaway and self.node is None
            self.stage.set_up(camera, self.scenery, hidden if fades else None)
            self._aimed, self._last = camera, None
        if self._last and not self.ghost and all(map(np.array_equal, pose[:2], self._last[0][:2])):
            return self._last[1]
        lines: list[Lines] = []
        if self.options.colliders:
            lines.append((figures.outlines(pose, "colliders", pose.present), colours.COLLIDER_LINE))
            lines.append((figures.outlines(pose, "triggers", pose.present), colours.TRIGGER_LINE))
        overlays = self.areas
        if other := self._ghost_pose(frame):
            lines.append((figures.outlines(other, "colliders", other.present), colours.GHOST_LINE))
            overlays = Instances.join(overlays, figures.solids(other, colours.GHOST))
        image = self.stage.frame(figures.instances(pose).take(self.is_moving), overlays, lines)
        self._last = pose, image
        return image
