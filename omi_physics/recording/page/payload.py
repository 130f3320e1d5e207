"""Encodes all that the replay page shows as one compressed text, which web/run.js decodes."""

from __future__ import annotations

import base64
import json
import math
import zlib
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._interchange.frames import Frame, compose_frames, relative_frame
from ..._interchange.values import Json
from ..._util.checks import Floats
from ...scene.spec import BodySpec, SceneSpec
from ..annotations import Annotations
from ..events import Event
from ..trajectory import Trajectory
from ..wheels import wheel_turns
from .findings import annotations_header, area_corners
from .ghost import ghost_states, matching_frames
from .joints import joints_header
from .scene_glb import rest_frames, scene_glb

MOST_POSES = 2_000_000  # bodies times frames: 112 MB in the browser. Past it, frames are skipped
MOST_EVENTS = 200_000  # past it, "persist" events are dropped, and then the latest
_PHASES = ("begin", "persist", "end", "enter", "exit", "break")
_LARGEST = 1e15  # float32 must hold the square


def encode_payload(
    run: Trajectory,
    ghost: Trajectory | None,
    step: int | None,
    body: str | None,
    annotations: Annotations,
) -> str:
    """Returns the payload, deflated and in base64.

    It holds the length of a JSON header, the header, and five blobs: the GLB, the states, the
    ghost's states, the events and the areas. Positions are relative to an origin near the bodies,
    to suit float32.
    """
    assert run.scene
    spec, notices = run.scene.spec, []
    rows = {each.name: row for row, each in enumerate(spec.bodies)}
    if ghost is not None and not (shared := matching_frames(ghost, run) >= 0).all():
        notices.append(
            f"The run has no frame for {(~shared).sum()} of the baseline's {len(shared)} samples."
        )
        ghost = ghost.frames(shared) if shared.any() else None
    if (stride := math.ceil(run.awake.size / MOST_POSES)) > 1:
        notices.append(f"One frame in {stride} is shown, to keep the page small.")
        steps = [run.step[-1], step or 0, *(each.step or 0 for each in annotations.markers)]
        wanted = np.isin(run.step, steps)
        if ghost is not None:
            wanted[matching_frames(ghost, run)] = True
        run = run.frames(wanted | (np.arange(len(wanted)) % stride == 0))
    events = [event for event in run.events if event.phase in _PHASES]
    drawn = [event for event in events if event.joint or (event.a in rows and event.b in rows)]
    if len(drawn) < len(events):
        notices.append("Bodies that were added after loading are left out, with their events.")
        events = drawn
    if len(events) > MOST_EVENTS:
        events = [event for event in events if event.phase != "persist"]
    if len(events) > MOST_EVENTS:
        notices.append(f"Events after step {events[MOST_EVENTS].step} are left out.")

    starts = [each.position for each in spec.bodies if each.moves] or [(0, 0, 0)]
    origin = np.median(np.array(starts), axis=0).round()
    columns = [rows[name] for name in run.name.tolist()]
    states = _states(run, origin)
    columns, states = _with_triggers(spec, columns, states)
    wheels, states = _with_wheels(run, states)
    blobs = [
        scene_glb(spec, notices),
        _byte_planes(states),
        b"" if ghost is None else _byte_planes(ghost_states(ghost, run, origin)),
        _byte_planes(_event_table(events[:MOST_EVENTS], rows, spec, origin)),
        _byte_planes(area_corners(annotations, origin)),
    ]
    tracked = set(columns)
    header = {
        "origin": origin.tolist(),
        "bodies": [
            _body_header(each, rest, origin, _last_step(run, spec, row, tracked))
            for row, (each, rest) in enumerate(zip(spec.bodies, rest_frames(spec), strict=True))
        ],
        "joints": joints_header(spec.joints, origin),
        "tracks": _tracks(run, columns, len(rows)) | {"count": states.shape[1]},
        "wheels": wheels,
        "recorded": len(run.name),
        "ghost": ghost and _ghost_header(ghost, run, rows),
        "annotations": annotations_header(annotations, spec, origin),
        "start": {"step": None if step is None else int(step), "name": body},
        "notices": notices,
        "lengths": list(map(len, blobs)),
    }
    text = json.dumps(header, separators=(",", ":")).encode()
    data = b"".join([len(text).to_bytes(4, "little"), text, *blobs])
    return base64.b64encode(zlib.compress(data, 4)).decode()


def _body_header(body: BodySpec, rest: Frame, origin: Floats, last_step: int | None) -> Json:
    shapes = Counter(part.shape.type for part in body.colliders or body.triggers)
    header = {
        "name": body.name,
        "type": body.kind,
        "shape": ", ".join(f"{n} × {kind}" if n > 1 else kind for kind, n in shapes.items())
        or "none",
        "mass": body.motion.mass if body.motion and body.motion.mass < math.inf else None,
        "rest": [*(rest[0] - origin), *rest[1]],
        "start": [*(body.position - origin), *body.orientation],
    }
    return header if last_step is None else header | {"gone": last_step}


def _last_step(run: Trajectory, spec: SceneSpec, row: int, tracked: set[int]) -> int | None:
    """Returns the step after which a body is hidden, or None. One that moves unrecorded gets -1."""
    body = spec.bodies[row]
    carrier = spec.bodies[body.parent] if body.parent >= 0 else body
    return -1 if carrier.moves and row not in tracked else run.removed.get(body.name)


def _ghost_header(ghost: Trajectory, run: Trajectory, rows: dict[str, int]) -> Json:
    tracks = _tracks(ghost, [rows.get(name, -1) for name in ghost.name.tolist()], len(rows))
    return tracks | {"frames": matching_frames(ghost, run).tolist()}


def _tracks(run: Trajectory, rows: list[int], count: int) -> Json:
    """Returns the times of a run's frames, and for each of `count` bodies its track, or -1."""
    of = np.full(count + 1, -1)  # the last takes the names that the scene lacks
    of[rows] = np.arange(len(rows))
    times = {"time": run.time.tolist(), "step": run.step.tolist()}
    return {**times, "of": of[:count].tolist(), "count": len(rows)}


def _states(run: Trajectory, origin: Floats) -> Floats:
    """Returns the (F, B, 14) states, rounded to what can be seen so that they compress well."""
    velocities = np.concatenate([run.linear_velocity, run.angular_velocity], axis=-1)
    columns = run.position - origin, _rounded(run.orientation, 16), _rounded(velocities, 9)
    return np.concatenate([*columns, run.awake[..., None]], axis=-1)


def _rounded(values: Floats, bits: int) -> Floats:
    return np.asarray(np.rint(np.clip(values, -_LARGEST, _LARGEST) * 2**bits) / 2**bits + 0.0)


def _with_triggers(spec: SceneSpec, rows: list[int], states: Floats) -> tuple[list[int], Floats]:
    """Adds a track for each trigger that a recorded body carries."""
    column = {row: index for index, row in enumerate(rows)}
    triggers = {row: body for row, body in enumerate(spec.bodies) if body.parent in column}
    triggers = {row: body for row, body in triggers.items() if row not in column}
    tracks = states[:, [column[body.parent] for body in triggers.values()]]
    for track, body in zip(tracks.swapaxes(0, 1), triggers.values(), strict=True):
        offset = relative_frame(spec.bodies[body.parent].frame, body.frame)
        track[:, :3], track[:, 3:7] = compose_frames((track[:, :3], track[:, 3:7]), offset)
    return [*rows, *triggers], np.concatenate([states, tracks], axis=1) if triggers else states


def _with_wheels(run: Trajectory, states: Floats) -> tuple[Json, Floats]:
    """Adds a track for each wheel that turns, with its centre and its turn in its body's frame.

    Returns the track of each, by its hub's node, and all the states.
    """
    wheels: Json = {}
    tracks = [states]
    for hub, _, turns in wheel_turns(run):
        wheels[str(hub.node)] = states.shape[1] + len(wheels)
        tracks.append(np.zeros((len(states), 1, states.shape[2])))
        tracks[-1][:, 0, :3], tracks[-1][:, 0, 3:7] = hub.centre, _rounded(turns, 16)
    return wheels, np.concatenate(tracks, axis=1) if wheels else states


def _event_table(
    events: list[Event], rows: dict[str, int], spec: SceneSpec, origin: Floats
) -> Floats:
    """Returns 13 numbers for each event.

    They are its step, the step of that pair's next event, its time, its phase, the two rows, the
    point, the normal, and the index of the joint that broke or -1. The row of the world is -1.
    """
    table: list[Any] = []
    following: dict[tuple[str, str, str], int] = {}
    joints = {joint.name: (index, joint.a, joint.b) for index, joint in enumerate(spec.joints)}
    for e in reversed(events):
        until, following[e.kind, e.a, e.b] = following.get((e.kind, e.a, e.b), _LARGEST), e.step
        joint, a, b = joints[e.joint] if e.joint else (-1, rows[e.a], rows[e.b])
        who = _PHASES.index(e.phase), a, b
        table.append((e.step, until, e.time, *who, *e.point, *(e.normal or (0, 0, 0)), joint))
    columns = np.array(table[::-1]).reshape(-1, 13)
    columns[:, 6:9] -= origin
    columns[:, 9:12] = _rounded(columns[:, 9:12], 7)
    return columns


def _byte_planes(values: ArrayLike) -> bytes:
    """Encodes an array so that it deflates well.

    The numbers become float32, in order along the first axis. Each is replaced by the difference of
    its bits from the one before, and all first bytes are stored, then all second bytes, and so on.
    Smooth motion then changes only the low bytes, and a body at rest none.
    """
    words = np.clip(values, -_LARGEST, _LARGEST).astype("<f4").ravel("F").view("<u4")
    changes = np.diff(words, prepend=np.uint32(0)).astype("<u4")
    return changes.view(np.uint8).reshape(-1, 4).T.tobytes()
