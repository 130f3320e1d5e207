from ..._util.checks import Vec3
from .engine import Engine
from .height_fields import HeightFieldGeometry

def replace_height_field(
    engine: Engine, index: int, field: HeightFieldGeometry
) -> tuple[list[int], dict[int, Vec3]]: ...
