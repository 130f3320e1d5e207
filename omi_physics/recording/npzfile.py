"""Trajectories as NumPy's .npz, written without holding the run in memory."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib import format as npy

from ..diagnostics import InputError
from ..files import PathLike, atomic_write
from .reading import assemble, malformed
from .trajectory import FRAME_COLUMNS, Trajectory

if TYPE_CHECKING:
    from .formats import Write

_COPY_BYTES = 1 << 18  # small enough to stay in the cache between reading, checksum and writing
_MAX_INFLATED_BYTES = 1 << 32  # what a compressed archive may claim beyond its own size


@contextmanager
def writer(path: PathLike) -> Iterator[Write]:
    # An archive holds one column after the other, so each waits in a file until the run ends.
    with atomic_write(path) as file, ExitStack() as stack:
        folder = Path(path).parent
        spools = {c: stack.enter_context(tempfile.TemporaryFile(dir=folder)) for c in FRAME_COLUMNS}
        last: Trajectory | None = None
        frames = 0

        def write(batch: Trajectory) -> None:
            nonlocal last, frames
            last, frames = batch, frames + len(batch.step)
            for column, spool in spools.items():
                spool.write(np.ascontiguousarray(getattr(batch, column)).data)

        yield write
        assert last is not None
        with zipfile.ZipFile(file, "w") as archive:
            for column in ("format", "node", "name"):
                with archive.open(_member(column), "w") as member:
                    npy.write_array(member, np.asarray(getattr(last, column)))
            for column, spool in spools.items():
                array = getattr(last, column)
                shape = (frames, *array.shape[1:])
                header = {"descr": array.dtype.str, "fortran_order": False, "shape": shape}
                with archive.open(_member(column), "w", force_zip64=True) as member, spool:
                    npy.write_array_header_1_0(member, header)
                    spool.seek(0)
                    shutil.copyfileobj(spool, member, _COPY_BYTES)


def _member(column: str) -> zipfile.ZipInfo:
    """An entry with no date and no trace of the system, so that the bytes repeat."""
    info = zipfile.ZipInfo(f"{column}.npy")
    info.create_system = 3
    return info


def read(path: PathLike) -> Trajectory:
    wanted = {f"{column}.npy": column for column in ("format", "node", "name", *FRAME_COLUMNS)}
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
    return assemble(path, columns)
