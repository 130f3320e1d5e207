from ..._util.checks import Floats, Vec, Vec3
from .engine import Engine
from .geometry import Geometry
from .height_fields import HeightFieldGeometry

def patch_height_field(
    engine: Engine, index: int, i: int, k: int, patch: Floats, riders: list[tuple[Geometry, Vec]]
) -> tuple[HeightFieldGeometry, list[int], dict[int, Vec3], dict[int, Vec3]]: ...
