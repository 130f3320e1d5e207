"""An .npz whose arrays all grow at once, a few rows at a time.

A zip holds one member after another, so each gets room for the rows that are expected, and every
byte is written once, in its place. Only if the count turns out otherwise are members moved.
"""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

_MOST_RESERVED = 1 << 31  # bytes: a run may end long before its limit
_PIECE = 1 << 20  # bytes moved at a time

# The records of PKWARE's zip format, always in their 64-bit form, undated and uncompressed.
_ENTRY = struct.Struct("<5H3I2H")  # what a member's local and central headers share
_SIZES = struct.Struct("<2H2Q")
_SIZES_AND_OFFSET = struct.Struct("<2H3Q")
_IN_64_BITS = 0xFFFFFFFF
_ZIP64 = 45  # the version that reading needs
_FIRST_DATE = 0x21  # 1980-01-01


class _Member:
    """An array; one that `grows` is given without rows, or with any number of them."""

    def __init__(self, key: str, array: NDArray[Any], grows: bool) -> None:
        self.name, self.grows = f"{key}.npy".encode(), grows
        self._type, self._shape = array.dtype, array.shape[1:] if grows else array.shape
        self.row_bytes = int(np.prod(self._shape)) * array.itemsize
        self.offset = self.data_offset = self.written = self.crc = 0
        self.head = b""

    def place(self, offset: int, rows: int) -> int:
        """Takes room from `offset` on, and returns where it ends."""
        shape = (rows, *self._shape) if self.grows else self._shape
        fields = {"descr": self._type.str, "fortran_order": False, "shape": shape}
        npy.write_array_header_1_0(head := io.BytesIO(), fields)
        self.head, self.offset = head.getvalue(), offset
        self.crc = zlib.crc32(self.head)
        self.data_offset = offset + len(self.local_header())
        return self.data_offset + self.row_bytes * (rows if self.grows else 1)

    def _entry(self, extra: struct.Struct) -> bytes:
        sizes = _IN_64_BITS, _IN_64_BITS, len(self.name), extra.size
        return _ENTRY.pack(_ZIP64, 0, 0, 0, _FIRST_DATE, self.crc, *sizes)

    def local_header(self) -> bytes:
        size = len(self.head) + self.written
        extra = _SIZES.pack(1, _SIZES.size - 4, size, size)
        return b"PK\3\4" + self._entry(_SIZES) + self.name + extra + self.head

    def central_header(self) -> bytes:
        size = len(self.head) + self.written
        extra = _SIZES_AND_OFFSET.pack(1, _SIZES_AND_OFFSET.size - 4, size, size, self.offset)
        start = struct.pack("<4sH", b"PK\1\2", _ZIP64) + self._entry(_SIZES_AND_OFFSET)
        return start + struct.pack("<3H2I", 0, 0, 0, 0, _IN_64_BITS) + self.name + extra


class NpzStream:
    """Writes to a file that can also be read and sought. The bytes never depend on `expected`."""

    def __init__(
        self,
        file: BinaryIO,
        fixed: Mapping[str, NDArray[Any]],
        growing: Mapping[str, NDArray[Any]],
        expected: int,
    ) -> None:
        """`growing` only shows the arrays' types and shapes; their rows come through `append`."""
        self._file, self._rows, self._moved = file, 0, False
        self._members = {k: _Member(k, a, k in growing) for k, a in {**fixed, **growing}.items()}
        row_bytes = sum(self._members[key].row_bytes for key in growing)
        self._room = min(expected, _MOST_RESERVED // row_bytes)
        self._end = self._place()
        self._write(fixed)

    def append(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Adds the same number of rows to each growing array."""
        self._rows += len(next(iter(arrays.values())))
        if self._rows > self._room:
            self._move(2 * self._rows)
        self._write(arrays)

    def finish(self) -> None:
        if self._rows != self._room:
            self._move(self._rows)
        members, file = self._members.values(), self._file
        for member in members:
            if self._moved:  # the checksum began with a header that had another number of rows
                member.crc = zlib.crc32(member.head)
                for _, piece in self._pieces(member.data_offset, member.written):
                    member.crc = zlib.crc32(piece, member.crc)
            file.seek(member.offset)
            file.write(member.local_header())
        listing = b"".join(member.central_header() for member in members)
        totals = len(members), len(members), len(listing), self._end
        file.seek(self._end)
        file.write(listing)
        file.write(struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, _ZIP64, _ZIP64, 0, 0, *totals))
        file.write(struct.pack("<4sIQI", b"PK\6\7", 0, self._end + len(listing), 1))
        file.write(struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, *totals[:3], _IN_64_BITS, 0))
        file.truncate()

    def _place(self) -> int:
        end = 0
        for member in self._members.values():
            end = member.place(end, self._room)
        return end

    def _write(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        for key, array in arrays.items():
            member, data = self._members[key], np.ascontiguousarray(array).data
            self._file.seek(member.data_offset + member.written)
            member.written += self._file.write(data)
            member.crc = zlib.crc32(data, member.crc)

    def _move(self, room: int) -> None:
        """Gives each array other room, in an order in which none lands on one yet to move."""
        order = -1 if room > self._room else 1
        sources = [(member, member.data_offset) for member in self._members.values()]
        self._room, self._moved = room, True
        self._end = self._place()
        for member, source in sources[::order]:
            for start, piece in self._pieces(source, member.written, order):
                self._file.seek(member.data_offset + start)
                self._file.write(piece)

    def _pieces(self, offset: int, size: int, order: int = 1) -> Iterator[tuple[int, bytes]]:
        for start in range(0, size, _PIECE)[::order]:
            self._file.seek(offset + start)
            yield start, self._file.read(min(_PIECE, size - start))
