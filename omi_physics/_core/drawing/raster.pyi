from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

class Output(IntEnum):
    DEPTH = 0
    SURFACE = 1
    BLEND = 2

class Cut(IntEnum):
    WHOLE = 0
    NEAR_SIDE = 1
    FAR_SIDE = 2

def draw(
    tables: Any,
    mesh_of: NDArray[Any],
    matrices: NDArray[Any],
    tints: NDArray[Any],
    cuts: NDArray[Any],
    output: Output,
    depth: NDArray[Any],
    target: NDArray[Any],
    focal: float,
    near: float,
    focus: NDArray[Any],
    light: NDArray[Any],
) -> None: ...
def draw_lines(
    lines: NDArray[Any],
    depth: NDArray[Any],
    image: NDArray[Any],
    colour: NDArray[Any],
    thickness: int,
    slack: float,
) -> None: ...
