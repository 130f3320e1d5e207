from typing import Any

from numpy.typing import NDArray

def light(
    settings: NDArray[Any],
    depth: NDArray[Any],
    still_depth: NDArray[Any],
    still: NDArray[Any],
    moving: NDArray[Any],
    shadow_map: NDArray[Any],
    taps: NDArray[Any],
    image: NDArray[Any],
) -> None: ...
def resolve(image: NDArray[Any], encoding: NDArray[Any], pixels: NDArray[Any]) -> None: ...
