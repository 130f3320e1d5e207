"""Chooses the output path for the verbs that write an edited copy of a scene."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from omi_physics._util.files import refuse_overwrite, same_file
from omi_physics.gltf.core.packing import is_binary


def checked_output(
    path: Path,
    output: Path | None,
    in_place: bool,
    companions: Iterable[Path] = (),
    check_name: Callable[[Path], object] = is_binary,
) -> Path:
    """Returns the path to write: `output`, or with `in_place` and no output, the input `path`.

    Raises if it would overwrite an input. `companions` are the buffers and images that the input
    refers to, which may never be overwritten. `check_name` by default refuses all but a glTF's.
    """
    if output is None and not in_place:
        raise click.UsageError("give OUT, or --in-place to replace IN")
    output = output or path
    check_name(output)
    if not in_place:
        refuse_overwrite(output, [path], "choose another name, or pass --in-place")
    refuse_overwrite(output, [each for each in companions if not same_file(each, path)])
    return output
