"""Reads accessors as NumPy arrays, and stores arrays as new accessors."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._interchange import limits, values
from ..._util.checks import Floats
from . import compression
from .container import MESHOPT, Asset
from .entry import Entry

VERTICES, INDICES = 34962, 34963  # bufferView targets

_COMPONENTS: dict[int, np.dtype[Any]] = {
    code: np.dtype(name)
    for code, name in {
        5120: "i1",
        5121: "u1",
        5122: "<i2",
        5123: "<u2",
        5125: "<u4",
        5126: "<f4",
    }.items()
}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_KINDS = {None: values.choice(*_WIDTHS)} | {kind: values.choice(kind) for kind in _WIDTHS}
_COMPONENT = values.choice(*_COMPONENTS)
_UNSIGNED = values.choice(5121, 5123, 5125)


class AccessorReader:
    """Reads an asset's accessors, up to `limits.NUMBERS` numbers in all."""

    def __init__(self, asset: Asset) -> None:
        self.asset = asset
        self._charged = 0
        self._views: dict[int, memoryview] = {}

    def charge(self, numbers: int, pointer: str) -> None:
        """Counts numbers against the limit, or raises InputError. Call it before allocating."""
        limits.check(
            self._charged + numbers, limits.NUMBERS, "numbers of geometry and keys", pointer
        )
        self._charged += numbers

    def view(self, index: int) -> memoryview:
        """Returns the bytes of a bufferView, decompressed."""
        if index not in self._views:
            view = self.asset.entry("bufferViews", index)
            if stream := view.extension(*MESHOPT):
                size = stream.get("count", values.count) * stream.get("byteStride", values.count)
                self.charge(size // 4, stream.pointer)
                self._views[index] = compression.meshopt(stream, self.asset.stored(stream))
            else:
                self._views[index] = self.asset.stored(view)
        return self._views[index]

    def read(self, index: int, kind: str | None = None) -> NDArray[Any]:
        """Returns an accessor as a (count, width) array of its stored type, which may be read-only.

        `kind` is the type that it must have, such as "VEC3".
        """
        accessor = self.asset.entry("accessors", index)
        width = _WIDTHS[accessor.get("type", _KINDS[kind])]
        dtype = _COMPONENTS[accessor.get("componentType", _COMPONENT)]
        count = accessor.get("count", values.count)
        self.charge(count * width, accessor.pointer)
        if "bufferView" in accessor:
            data = self._elements(accessor, count, width, dtype)
        else:
            data = np.broadcast_to(np.zeros((), dtype), (count, width))
        return self._with_sparse(data, accessor.child("sparse")) if "sparse" in accessor else data

    def floats(self, index: int, kind: str | None = None) -> Floats:
        """Returns an accessor as a (count, width) float64 array. See `to_floats`."""
        return to_floats(self.read(index, kind), self.asset.entry("accessors", index))

    def indices(self, index: int) -> NDArray[Any]:
        """Returns an accessor of unsigned integers as a flat array."""
        self.asset.entry("accessors", index).get("componentType", _UNSIGNED)
        return self.read(index, "SCALAR")[:, 0]

    def _elements(self, owner: Entry, count: int, width: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        index = owner.get("bufferView", self.asset.index_into("bufferViews"))
        view, data = self.asset.entry("bufferViews", index), self.view(index)
        size = width * dtype.itemsize
        stride = view.get("byteStride", values.count, 0) or size
        if not size <= stride <= 252:
            raise view.error("byteStride", f"must be from {size} to 252, not {stride}")
        start = owner.get("byteOffset", values.count, 0)
        end = start + (stride * (count - 1) + size if count else 0)
        if end > len(data):
            problem = f"{index} has {len(data):,} bytes, not {end:,}; export the file again"
            raise owner.error("bufferView", problem, "cut-off")
        return np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))

    def _with_sparse(self, base: NDArray[Any], sparse: Entry) -> NDArray[Any]:
        count, places = sparse.get("count", values.count), sparse.child("indices")
        dtype = _COMPONENTS[places.get("componentType", _UNSIGNED)]
        rows = self._elements(places, count, 1, dtype)[:, 0]
        if count and rows.max() >= len(base):
            problem = f"reach element {rows.max()} of {len(base)}; export the file again"
            raise sparse.error("indices", problem, "dangling-index")
        data = base.copy()
        data[rows] = self._elements(sparse.child("values"), count, base.shape[1], base.dtype)
        return data


def to_floats(stored: NDArray[Any], accessor: Entry) -> Floats:
    """Converts an accessor's data to float64, and maps normalised integers into -1 to 1.

    Raises InputError for NaN, or a number that is too large to simulate.
    """
    is_float = stored.dtype.kind == "f"
    if is_float and np.count_nonzero(np.abs(stored) <= values.LARGEST) < stored.size:
        problem = f"holds NaN or a number above {values.LARGEST:g}; mend it in the modelling tool"
        raise accessor.error("bufferView", problem)
    result = stored.astype(np.float64)
    if not is_float and accessor.get("normalized", values.boolean, False):
        return np.maximum(result / np.iinfo(stored.dtype).max, -1.0)
    return result


def add_accessor(
    asset: Asset, array: NDArray[Any], *, target: int | None = None, bounds: bool = False
) -> int:
    """Stores an (N,) or (N, width) array: floats as float32, other integers as uint32.

    Returns its index. glTF requires `bounds` (min and max) on positions and on animation times.
    """
    data = np.asarray(array).reshape(len(array), -1)
    if data.dtype not in _COMPONENTS.values():
        data = data.astype("<f4" if data.dtype.kind == "f" else "<u4")
    accessor = {
        "bufferView": asset.add_view(data.tobytes(), target),
        "componentType": next(code for code, dtype in _COMPONENTS.items() if dtype == data.dtype),
        "count": len(data),
        "type": next(kind for kind, width in _WIDTHS.items() if width == data.shape[1]),
    }
    if bounds:
        accessor.update(min=data.min(axis=0).tolist(), max=data.max(axis=0).tolist())
    return asset.append("accessors", accessor)
