"""Saves a layer and its textures as .usda, .usdc, .usd or .usdz."""

from __future__ import annotations

import io
import struct
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from pxr import Tf

from ..._util.files import PathLike, atomic_write, check_writable
from ...diagnostics import InputError

_ALIGNMENT = 64  # bytes: each file of a .usdz starts at a multiple of this
_ZIP_HEADER = 30  # bytes before a file's name
_PADDING_FIELD = 0x1986  # the id of the zip extra field that OpenUSD pads with


def save(layer: Any, textures: dict[str, bytes], output: PathLike) -> None:
    """Writes the file. Unless it is a .usdz, the textures are written beside it first.

    Their names come from their content, so none replaces a different picture.
    """
    check_writable(output)
    suffix = Path(output).suffix.lower()
    data = layer.ExportToString().encode() if suffix == ".usda" else _crate(layer)
    if suffix == ".usdz":
        data = _package({"scene.usdc": data, **textures})
    else:
        for name, image in textures.items():
            path = Path(output).parent / name
            try:
                path.parent.mkdir(exist_ok=True)
            except OSError as error:
                message = f"cannot make the folder {path.parent}: {error.strerror}"
                raise InputError("unwritable", message) from None
            with atomic_write(path) as file:
                file.write(image)
    with atomic_write(output) as file:
        file.write(data)


def _crate(layer: Any) -> bytes:
    """Returns a layer in the binary format, which OpenUSD writes only to a file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scene.usdc")
        try:
            layer.Export(str(path))
        except Tf.ErrorException:
            raise InputError("unwritable", f"cannot write a temporary file in {folder}") from None
        return path.read_bytes()


def _package(files: dict[str, bytes]) -> bytes:
    """Returns an uncompressed, aligned zip archive with no dates in it."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            padding = -(buffer.tell() + _ZIP_HEADER + len(name) + 4) % _ALIGNMENT
            entry.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
            entry.create_system = 0  # which would otherwise depend on the machine
            archive.writestr(entry, data)
    return buffer.getvalue()
