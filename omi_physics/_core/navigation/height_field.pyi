from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._util.checks import Floats

NODE: np.dtype[np.void]

class HeightField:
    def __init__(
        self, radius: float, height: float, step: float, cosine: float, cell: float
    ) -> None: ...
    def build(
        self, corners: Floats, neighbours: NDArray[np.int32], owners: NDArray[np.int32],
        low: Floats, high: Floats, most: int,
    ) -> tuple[NDArray[Any], NDArray[np.int32]] | None: ...
    def columns_at(self, points: Floats) -> NDArray[np.int32]: ...
