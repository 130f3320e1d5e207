from typing import TypeAlias

from ..._util.checks import Vec, Vec3
from ..api.engine import Engine
from ..api.geometry import Geometry

GroundAnchor: TypeAlias = tuple[int, int, Vec3, Vec3]
Ground: TypeAlias = tuple[Vec3, Vec3, GroundAnchor]
Touches: TypeAlias = dict[int, tuple[float, Vec3, Vec3]]
Block: TypeAlias = tuple[int, Vec3, int]
Solidity: TypeAlias = tuple[int, float, float]

SKIN: float

def checked_vector(name: str, value: Vec) -> Vec3: ...
def move(
    engine: Engine, capsule: Geometry, position: Vec3, anchor: GroundAnchor | None, motion: Vec3,
    flying: bool, slope_degrees: float, step_height: float, touch_distance: float,
    solidity: Solidity | None,
) -> tuple[Vec3, Vec3, bool, Ground | None, list[Block], Touches | None]: ...
def fits(engine: Engine, capsule: Geometry, position: Vec3, solidity: Solidity | None) -> bool: ...
def has_ground(
    engine: Engine, capsule: Geometry, position: Vec3, depth: float, solidity: Solidity | None
) -> bool: ...
def find_placement(
    engine: Engine, capsule: Geometry, position: Vec3, search: float, slope_degrees: float,
    solidity: Solidity | None,
) -> tuple[Vec3, Ground | None] | None: ...
def place_sensor(engine: Engine, index: int, position: Vec3, velocity: Vec3) -> None: ...
