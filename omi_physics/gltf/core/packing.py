"""Writes an asset as one .gltf or .glb file, with its buffers and images."""

from __future__ import annotations

import json
import mimetypes
from pathlib import Path

from ..._interchange import limits, uris, values
from ..._interchange.values import Json
from ..._util.files import PathLike, atomic_write, suffix_of
from ...diagnostics import Diagnostic, InputError
from . import glb, infinity
from .container import MESHOPT, SUFFIXES, Asset
from .entry import Entry

_IMAGE_TYPES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"RIFF": "image/webp",
    b"\xabKTX": "image/ktx2",
}


def is_binary(path: PathLike) -> bool:
    """Tells whether an output path names a GLB. Raises InputError if it is not a glTF suffix."""
    return suffix_of(path, SUFFIXES, "a glTF file", streamed=".glb") != ".gltf"


def write_asset(asset: Asset, path: PathLike) -> list[Diagnostic]:
    """Writes one file atomically. Returns a warning for each image that could not be included.

    A .gltf in the source's own folder still refers to the files beside it. One elsewhere embeds
    them, so that no second file is ever created or overwritten.
    """
    pieces, warnings = file_pieces(asset, path)
    with atomic_write(path) as file:
        file.writelines(pieces)
    return warnings


def file_pieces(asset: Asset, path: PathLike) -> tuple[list[bytes | bytearray], list[Diagnostic]]:
    """Returns the bytes that `write_asset` would write to `path`, in pieces, and its warnings."""
    if is_binary(path):
        return _glb_pieces(asset)
    text, warnings = _gltf_text(asset, embed=Path(path).parent.resolve() != asset.folder)
    return [text], warnings


def glb_bytes(asset: Asset) -> bytes:
    """Returns the asset as the bytes of a .glb."""
    return b"".join(_glb_pieces(asset)[0])


def _glb_pieces(asset: Asset) -> tuple[list[bytes | bytearray], list[Diagnostic]]:
    asset, warnings = asset.copy(), list[Diagnostic]()
    for image, data, kind in _images(asset, warnings):
        del image["uri"]
        image.update(bufferView=asset.add_view(data), mimeType=kind)
    binary = _merge_buffers(asset)
    return glb.join(_encoded(asset.json, indent=None), binary), warnings


def _gltf_text(asset: Asset, embed: bool) -> tuple[bytes, list[Diagnostic]]:
    asset, warnings = asset.copy(), list[Diagnostic]()
    _check_total(asset)
    for index, buffer in enumerate(asset.root.children("buffers")):
        if (embed or "uri" not in buffer) and not asset.is_placeholder(index):
            buffer.raw["uri"] = uris.data_uri(asset.buffer(index), "application/octet-stream")
    if embed:
        for image, data, kind in _images(asset, warnings):
            image["uri"] = uris.data_uri(data, kind)
    text = _encoded(asset.json, indent=1) + b"\n"
    limits.check(len(text), limits.JSON_BYTES, "bytes of JSON to write (a .glb holds more)")
    return text, warnings


def _check_total(asset: Asset) -> None:
    buffers = enumerate(asset.root.children("buffers"))
    lengths = [b.get("byteLength", values.count) for i, b in buffers if not asset.is_placeholder(i)]
    limits.check(sum(lengths), limits.FILE_BYTES, "bytes in all buffers", "/buffers")


def _images(asset: Asset, warnings: list[Diagnostic]) -> list[tuple[Json, bytes, str]]:
    """Returns each image that has a URI and can be read, with its bytes and their media type."""
    found = []
    for image in asset.root.children("images"):
        uri = image.get("uri", values.text, "")
        if not uri:
            continue
        try:
            data = asset.fetch(image)
        except InputError as error:
            if error.diagnostic.code != "unreadable" and uris.is_relative(uri):
                raise
            message = f"{error.diagnostic.message}; the output keeps the image's URI"
            warnings.append(Diagnostic("image-left-behind", "warning", image.pointer, message))
            continue
        found.append((image.raw, data, media_type(image, uri, data)))
    limits.check(sum(len(data) for _, data, _ in found), limits.FILE_BYTES, "bytes in all images")
    return found


def media_type(image: Entry, uri: str, data: bytes) -> str:
    """Returns an image's media type: as declared, or else from its bytes or its URI."""
    known = (kind for magic, kind in _IMAGE_TYPES.items() if data.startswith(magic))
    return (
        image.get("mimeType", values.text, "")
        or next(known, "")
        or mimetypes.guess_type(uri)[0]
        or "application/octet-stream"
    )


def _merge_buffers(asset: Asset) -> bytearray:
    """Joins every buffer that has data into buffer 0, and points the bufferViews there."""
    _check_total(asset)
    binary = bytearray()
    merged: Json = {}
    buffers = [merged]
    moved = []  # for each old buffer: its new index, and where it starts there
    for index, buffer in enumerate(asset.root.children("buffers")):
        if asset.is_placeholder(index):
            moved.append((len(buffers), 0))
            buffers.append(buffer.raw)
        else:
            binary.extend(bytes(-len(binary) % 4))
            moved.append((0, len(binary)))
            binary.extend(asset.buffer(index))
            merged.update({k: v for k, v in buffer.raw.items() if k != "uri" and k not in merged})
    for view in asset.root.children("bufferViews"):
        for span in filter(None, (view, view.extension(*MESHOPT))):
            span.raw["buffer"], start = moved[span.get("buffer", asset.index_into("buffers"))]
            if start:
                span.raw["byteOffset"] = span.get("byteOffset", values.count, 0) + start
    if binary:
        merged["byteLength"] = len(binary)
        asset.json["buffers"] = buffers
    return binary


def _encoded(document: Json, indent: int | None) -> bytes:
    separators = (",", ":" if indent is None else ": ")
    try:
        text = json.dumps(
            document, ensure_ascii=False, allow_nan=False, indent=indent, separators=separators
        )
    except ValueError:  # there is an infinity or a NaN
        finite = infinity.made_finite(document)
        text = json.dumps(finite, ensure_ascii=False, indent=indent, separators=separators)
    return text.encode(errors="backslashreplace")  # half a surrogate pair, as its JSON escape
