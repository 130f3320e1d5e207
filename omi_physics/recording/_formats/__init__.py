"""The file formats of trajectories and contact logs. A file's suffix picks its format.

A data format is a module with `writer(path)`, which streams, and `read(path)`. A replay format is a
function that needs the whole run and its scene. Each is imported only when it is used, to keep
start-up short. Readers return plain columns, from which `Trajectory.load` builds the object.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ..._util.files import PathLike, check_writable, suffix_of
from ...diagnostics import Diagnostic, InputError
from ..pictures import SUFFIXES as PICTURES
from ..pictures import PictureOptions, check_picture, write_picture

if TYPE_CHECKING:
    from ..trajectory import Trajectory

Write: TypeAlias = Callable[["Trajectory"], None]

_DATA_FORMATS = {".npz": ".npz", ".csv": ".csv", ".jsonl": ".jsonl"}  # suffix -> module
_REPLAY_FORMATS = {  # suffix -> (module, function)
    ".glb": ("..bake", "write_baked"),
    ".gltf": ("..bake", "write_baked"),
    ".html": ("..page", "write_page"),
}
READABLE = tuple(_DATA_FORMATS)  # suffixes
WRITABLE = (*_DATA_FORMATS, *_REPLAY_FORMATS, *PICTURES)


def _output_suffix(path: PathLike) -> str:
    return suffix_of(path, WRITABLE, "a trajectory", streamed=".csv")


def shows_events(path: PathLike) -> bool:
    """Tells whether the format of `path` shows contact events, so that a run must record them."""
    return _output_suffix(path) == ".html"


def trajectory_writer(
    path: PathLike,
    warnings: list[Diagnostic],
    picture: PictureOptions | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> AbstractContextManager[Write]:
    """Returns a context that yields `write(batch)`, to call with consecutive parts of a run.

    The file appears when the block ends without an exception. Warnings are appended to `warnings`.
    `picture` and `progress` are for `write_picture`.
    """
    suffix = _output_suffix(path)
    if suffix in PICTURES:
        check_picture(path)
        draw = partial(write_picture, options=picture, progress=progress)
        return _replay_writer(path, warnings, draw)
    if suffix in _REPLAY_FORMATS:
        name, function = _REPLAY_FORMATS[suffix]
        write = getattr(importlib.import_module(name, __package__), function)
        return _replay_writer(path, warnings, write)
    module = importlib.import_module(_DATA_FORMATS[suffix], __package__)
    writer: AbstractContextManager[Write] = module.writer(path)
    return writer


def read_columns(path: PathLike) -> dict[str, Any]:
    """Reads a trajectory file, and returns the arguments of a `Trajectory`."""
    module = _DATA_FORMATS[suffix_of(path, READABLE, "read as a trajectory")]
    columns: dict[str, Any] = importlib.import_module(module, __package__).read(path)
    return columns


@contextmanager
def _replay_writer(
    path: PathLike, warnings: list[Diagnostic], write: Callable[..., list[Diagnostic] | None]
) -> Iterator[Write]:
    """Collects the batches in memory, and writes the replay at the end."""
    check_writable(path)
    batches: list[Trajectory] = []
    yield batches.append
    trajectory = batches[0].join(batches)
    if trajectory.scene is None:
        raise InputError(
            "needs-scene",
            f"{path} shows the scene, which a trajectory read from a file lacks; run the scene",
        )
    warnings += write(path, trajectory) or ()
