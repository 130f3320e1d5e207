"""Writes a run as one HTML file that replays it offline.

The page's own scripts and styles are in web/.
"""

from __future__ import annotations

import html
from importlib.resources import files
from string import Template

from ..._util.files import PathLike, atomic_write_text
from ..annotations import Annotations
from ..trajectory import Trajectory
from .payload import encode_payload

__all__ = ["write_page"]

# Joined into one module, in this order.
_SCRIPTS = (
    "run", "joints", "series", "text",
    "paints", "batches", "skins", "figures", "walls", "overlays", "floors", "framing", "stage",
    "values", "finder", "events", "findings", "pins", "plot", "captions", "input", "player",
)  # fmt: skip


def write_page(
    path: PathLike,
    trajectory: Trajectory,
    *,
    ghost: Trajectory | None = None,
    start_step: int | None = None,
    body: str | None = None,
    annotations: Annotations | None = None,
) -> None:
    """Writes the replay of a trajectory, which must come from a run and not from a file.

    `ghost` is another run to show beside it, matched by body name. The page opens at `start_step`,
    with the body or joint named `body` selected. It lists the markers of `annotations`, and draws
    them with the areas and routes.
    """
    assert trajectory.scene

    def read(name: str) -> str:
        return files(__package__).joinpath(name).read_text("utf-8")

    source = trajectory.scene.spec.source.path
    text = Template(read("web/page.html")).substitute(
        title=html.escape(source.name if source else "Replay"),
        run=encode_payload(trajectory, ghost, start_step, body, annotations or Annotations()),
        style=read("web/page.css"),
        script="\n".join(read(f"web/{name}.js") for name in _SCRIPTS),
        licence=read("vendor/LICENSE"),
        three=read("vendor/three.min.js"),
    )
    with atomic_write_text(path) as file:
        file.write(text)
