from ..._util.checks import Floats
from .drives import DriveArrays, DriveSet

def rowless_members(drives: DriveSet, arrays: DriveArrays) -> list[tuple[int, int]]: ...
def place(
    drives: DriveSet, arrays: DriveArrays, positions: Floats, velocities: Floats,
    bases: list[int],
) -> tuple[int, float] | None: ...
