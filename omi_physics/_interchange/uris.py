"""Reads the bytes behind a path or a URI, never from a network or outside the allowed folders."""

from __future__ import annotations

import base64
import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from ..diagnostics import InputError
from . import limits
from .values import quoted

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:")
# Windows reaches a host by \\host\share and by \??\UNC\host, with either kind of slash.
_HOST = re.compile(r"[/\\]([/\\]|\?\?)")


def is_data(uri: str) -> bool:
    """Tells whether a URI holds its own data."""
    return uri[:5].lower() == "data:"


def is_relative(uri: str) -> bool:
    """Tells whether a URI has no scheme and no host."""
    return not (_SCHEME.match(uri) or _HOST.match(unquote(uri[:12])))


def data_uri(data: bytes | bytearray | memoryview, media_type: str) -> str:
    """Encodes bytes as a base64 data URI."""
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def read_file(path: Path, pointer: str = "") -> bytes:
    """Reads a regular file within the size limit, or raises InputError."""
    try:
        limits.check(path.stat().st_size, limits.FILE_BYTES, f"bytes in {path.name}", pointer)
        if not path.is_file():  # a folder, or a device that may never end
            raise InputError("unreadable", f"{path} is not a file", pointer)
        return path.read_bytes()
    except OSError as error:
        raise InputError("unreadable", f"cannot read {path}: {error.strerror}", pointer) from None


def refuse_lfs_pointer(data: bytes, name: str, code: str) -> None:
    """Raises InputError if the data is what a checkout without Git LFS has in a file's place."""
    if data.startswith(b"version https://git-lfs"):
        raise InputError(code, f"{name} is a Git LFS pointer, not the file; run `git lfs pull`")


def decoded(uri: str, pointer: str) -> bytes:
    """Returns the bytes in a data URI."""
    header, _, payload = uri.partition(",")
    try:
        data = unquote_to_bytes(payload)
        if not header.lower().endswith(";base64"):
            return data
        # Some writers use the URL alphabet, or leave out the padding.
        return base64.b64decode(data.replace(b"-", b"+").replace(b"_", b"/") + b"==")
    except ValueError:
        message = "the data URI is not valid base64; export the file again"
        raise InputError("invalid-value", message, pointer) from None


def locate(uri: str, folder: Path, roots: Sequence[Path], pointer: str) -> Path:
    """Resolves a URI against `folder`. Raises InputError if it is not below one of `roots`."""
    if not is_relative(uri):
        message = f"uri {quoted(uri)} is never fetched; save it beside the file and use its name"
        raise InputError("forbidden-uri", message, pointer)
    try:  # links are followed first, so that one cannot lead out of the roots
        path = Path(os.path.realpath(folder / unquote(uri).replace("\\", "/")))
        path = Path(os.path.realpath(_as_stored(path, roots)))
    except (ValueError, RecursionError):
        raise InputError("invalid-value", f"uri {quoted(uri)} is no file name", pointer) from None
    if not any(path.is_relative_to(root) for root in roots):
        message = (
            f"uri {quoted(uri)} leaves the file's folder and the current one;"
            " name a folder that holds it with --asset-root"
        )
        raise InputError("forbidden-uri", message, pointer)
    return path


def _as_stored(path: Path, roots: Sequence[Path]) -> Path:
    """Returns the one path below `roots` that differs only in case or Unicode form, or else `path`.

    Windows and macOS find such a file, so their users never see that its name is misspelt.
    """
    if os.path.exists(path) or not any(path.parent.is_relative_to(root) for root in roots):
        return path
    path = _as_stored(path.parent, roots) / path.name
    with suppress(OSError):
        found = [each for each in path.parent.iterdir() if _folded(each.name) == _folded(path.name)]
        if len(found) == 1:
            return found[0]
    return path


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
