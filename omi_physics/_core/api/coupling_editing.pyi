from collections.abc import Sequence

from .engine import Engine

def set_coupling(
    engine: Engine, index: int, joints: Sequence[int], axes: Sequence[int], linear: Sequence[bool],
    ratio: float, offset: float, positions: Sequence[float],
) -> None: ...
def remove_coupling(engine: Engine, index: int) -> None: ...
def coupling_state(engine: Engine, index: int) -> tuple[tuple[float, float], float]: ...
