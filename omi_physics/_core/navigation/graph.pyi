import numpy as np
from numpy.typing import NDArray

from ..._util.checks import Floats

class Graph:
    def __init__(self, positions: Floats, links: NDArray[np.int32]) -> None: ...
    def search(
        self, sources: NDArray[np.intp], allowed: NDArray[np.bool_], limit: float = ...,
        costs: Floats | None = None, heights: Floats | None = None, tops: Floats | None = None,
    ) -> tuple[Floats, NDArray[np.int32]]: ...
    def flood(
        self, sources: NDArray[np.intp], allowed: NDArray[np.bool_]
    ) -> NDArray[np.bool_]: ...
    def components(self, allowed: NDArray[np.bool_]) -> NDArray[np.int32]: ...
