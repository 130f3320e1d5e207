from ..._util.checks import Vec3
from ..api.engine import Engine

def contacts(engine: Engine, index: int) -> tuple[Vec3, list[tuple[int, Vec3]]]: ...
def drive(
    engine: Engine, index: int, position: Vec3, velocity: Vec3, idle: bool, push: Vec3,
    weight: float, ground: int, feet: Vec3, dt: float, debris: tuple[float, float],
) -> None: ...
