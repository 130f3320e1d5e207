from .engine import Engine
from .geometry import Geometry

RECORD_SIZES: tuple[int, ...]

def save(engine: Engine) -> tuple[bytes, tuple[Geometry | None, ...]]: ...
def load(engine: Engine, state: bytes, geometries: tuple[Geometry | None, ...]) -> None: ...
