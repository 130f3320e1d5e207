"""Decodes Draco and meshopt streams. The decoders are native code, so sizes are checked first."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._interchange import values
from ..._util.optional import require
from ...diagnostics import InputError
from .entry import Entry

_EXTRA = "compressed"
# For each meshopt filter: its function in the decoder, and the strides that it can take.
_FILTERS = {
    "NONE": ("", range(4, 257, 4)),
    "OCTAHEDRAL": ("decode_filter_oct", (4, 8)),
    "QUATERNION": ("decode_filter_quat", (8,)),
    "EXPONENTIAL": ("decode_filter_exp", range(4, 257, 4)),
}
_DRACO_HEADER = struct.Struct("<5sBBBBH")
_DRACO_HAS_METADATA = 0x8000


def _decoding_error(stream: Entry, reason: object) -> InputError:
    message = f"the compressed data cannot be decoded ({reason}); export the file again"
    return InputError("bad-compression", message, stream.pointer)


def meshopt(stream: Entry, data: memoryview) -> memoryview:
    """Decodes the bytes of a bufferView that has the meshopt extension `stream`."""
    mode = stream.get("mode", values.choice("ATTRIBUTES", "TRIANGLES", "INDICES"))
    unfilter, strides = _FILTERS[stream.get("filter", values.choice(*_FILTERS), "NONE")]
    count, stride = stream.get("count", values.count), stream.get("byteStride", values.count)
    if stride not in (strides if mode == "ATTRIBUTES" else (2, 4)):
        raise stream.error("byteStride", f"cannot be {stride} in {mode} mode with this filter")
    if mode == "TRIANGLES" and count % 3:
        raise stream.error("count", f"must be a multiple of 3 for triangles, not {count}")
    decoder = require("meshoptimizer", _EXTRA)
    try:
        if mode == "ATTRIBUTES":
            decoded = decoder.decode_vertex_buffer(count, stride, data, np.dtype(f"V{stride}"))
            if unfilter:
                decoded = getattr(decoder, unfilter)(decoded, count, stride)
        else:
            triangles = mode == "TRIANGLES"
            decode = decoder.decode_index_buffer if triangles else decoder.decode_index_sequence
            decoded = decode(count, 4, data).astype(f"<u{stride}")
    except (RuntimeError, ValueError) as error:
        raise _decoding_error(stream, error) from None
    return memoryview(decoded.tobytes())


def draco(
    stream: Entry, data: memoryview, charge: Callable[[int, str], None]
) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Decodes the positions and the indices of a primitive that has the Draco extension `stream`.

    `charge` is called with the size that the header states, before the decoder allocates it.
    """
    attribute = stream.child("attributes").get("POSITION", values.count)
    try:
        claimed = _DracoHeader(data).elements()
    except (IndexError, ValueError, struct.error, RecursionError):
        raise _decoding_error(stream, "its header is not Draco's") from None
    charge(3 * claimed, stream.pointer)
    decoder = require("DracoPy", _EXTRA)
    try:
        mesh = decoder.decode(bytes(data))
        points = np.asarray(mesh.get_attribute_by_unique_id(attribute)["data"])
        faces = np.asarray(getattr(mesh, "faces", ()), np.int64).ravel()
    except Exception as error:  # DracoPy has no one class for a stream that it cannot read
        raise _decoding_error(stream, error) from None
    if points.ndim != 2 or points.shape[1] != 3:
        raise _decoding_error(stream, "its positions are not 3D")
    return points, faces if len(faces) else None


def draco_attributes(stream: Entry, data: memoryview) -> dict[str, NDArray[Any]]:
    """Decodes every attribute of a stream that `draco` has accepted, and returns them by name."""
    named = stream.child("attributes")
    ids = {name: named.get(name, values.count) for name in named.raw}
    try:
        mesh = require("DracoPy", _EXTRA).decode(bytes(data))
        return {n: np.asarray(mesh.get_attribute_by_unique_id(i)["data"]) for n, i in ids.items()}
    except Exception as error:  # as in `draco`
        raise _decoding_error(stream, error) from None


class _DracoHeader:
    """Parses a Draco header as far as the counts from which the decoder sizes its arrays."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._at = _DRACO_HEADER.size

    def elements(self) -> int:
        """Returns the number of vertices plus the number of triangles."""
        magic, major, minor, is_mesh, edgebreaker, flags = _DRACO_HEADER.unpack_from(self._data)
        if magic != b"DRACO" or (major, minor) < (2, 2):  # glTF asks for 2.2
            raise ValueError
        if flags & _DRACO_HAS_METADATA:
            for _ in range(self._varint()):
                self._varint()
                self._skip_metadata()
            self._skip_metadata()
        if not is_mesh:
            return int(struct.unpack_from("<I", self._data, self._at)[0])
        self._at += 1 if edgebreaker else 0  # its kind of traversal
        return self._varint() + self._varint()

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def _varint(self) -> int:
        result = 0
        for shift in range(0, 35, 7):
            byte = self._byte()
            result |= (byte & 0x7F) << shift
            if byte < 0x80:
                return result
        raise ValueError

    def _skip(self, length: int) -> None:
        self._at += length

    def _skip_metadata(self) -> None:
        for _ in range(self._varint()):
            self._skip(self._byte())
            self._skip(self._varint())
        for _ in range(self._varint()):
            self._skip(self._byte())
            self._skip_metadata()
