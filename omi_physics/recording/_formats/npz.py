"""Trajectories as NumPy's .npz: a zip archive with one .npy file for each column."""

from __future__ import annotations

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..._util.files import PathLike, atomic_write, is_stream, naming_errors
from ...diagnostics import InputError
from .columns import FRAME_COLUMNS, malformed, validate_columns

if TYPE_CHECKING:
    from ..trajectory import Trajectory
    from . import Write

_FIXED = ("format", "node", "name")  # the columns that are the same for every frame
_MAX_INFLATED_BYTES = 1 << 32  # how far a compressed archive may expand beyond its own size
_UNIX = 3  # a value of a zip entry's "made by" field


@contextmanager
def writer(path: PathLike) -> Iterator[Write]:
    """Yields `write(batch)`, and writes the archive when the block ends.

    A zip holds its members one after another, but all the columns grow at once. So each is spooled
    to a temporary file, which keeps memory flat. These are in the output's folder, because the
    system's temporary folder may itself be in memory.
    """
    fixed: dict[str, NDArray[Any]] = {}

    def write(batch: Trajectory) -> None:
        fixed.update({column: np.asarray(getattr(batch, column)) for column in _FIXED})
        with naming_errors(path):
            for column, spool in spools.items():
                spool.append(getattr(batch, column))

    with atomic_write(path) as file, naming_errors(path), ExitStack() as stack:
        folder = None if is_stream(path) else os.path.dirname(file.name)
        spools = {c: _Spool(stack.enter_context(TemporaryFile(dir=folder))) for c in FRAME_COLUMNS}
        yield write
        with zipfile.ZipFile(file, "w") as archive:
            for column, array in fixed.items():
                with _open_member(archive, column, array.nbytes) as member:
                    npy.write_array(member, array)
            for column, spool in spools.items():
                with _open_member(archive, column, spool.nbytes) as member:
                    spool.move_to(member)


class _Spool:
    """An array in a temporary file, which grows along its first axis."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.nbytes = 0
        self._length = 0
        self._header: dict[str, Any] = {}

    def append(self, array: NDArray[Any]) -> None:
        self._file.write(np.ascontiguousarray(array).data)
        self.nbytes += array.nbytes
        self._length += len(array)
        shape = (self._length, *array.shape[1:])
        self._header = {"descr": array.dtype.str, "fortran_order": False, "shape": shape}

    def move_to(self, target: IO[bytes]) -> None:
        """Writes the array to `target` as a .npy file, and frees its disk space."""
        npy.write_array_header_1_0(target, self._header)
        self._file.seek(0)
        shutil.copyfileobj(self._file, target)
        self._file.close()


def _open_member(archive: zipfile.ZipFile, column: str, nbytes: int) -> IO[bytes]:
    """Adds an uncompressed member, whose header depends on neither the date nor the system.

    Only a large one gets a Zip64 header, since releases of Python 3.11 write those differently.
    """
    info = zipfile.ZipInfo(f"{column}.npy")
    info.create_system = _UNIX
    info.file_size = nbytes  # zipfile chooses the header by it, with room for that of the .npy
    return archive.open(info, "w")


def read(path: PathLike) -> dict[str, Any]:
    """Reads a .npz, and returns its validated columns."""
    wanted = {f"{column}.npy": column for column in (*_FIXED, *FRAME_COLUMNS)}
    columns = {}
    try:
        with zipfile.ZipFile(path) as archive:
            members = [info for info in archive.infolist() if info.filename in wanted]
            if sum(m.file_size for m in members) > os.path.getsize(path) + _MAX_INFLATED_BYTES:
                raise ValueError(f"it inflates to over {_MAX_INFLATED_BYTES >> 30} GiB")
            for info in members:
                with archive.open(info) as member:
                    columns[wanted[info.filename]] = npy.read_array(member)
    except OSError as error:
        raise InputError("unreadable", f"cannot read {path}: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError, MemoryError) as e:
        raise malformed(path, f"cannot be read as .npz: {e}") from None
    return validate_columns(path, columns)
