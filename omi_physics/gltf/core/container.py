"""Holds a glTF file as plain JSON and buffers, so that what is not understood is still kept."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..._interchange import limits, uris, values
from ..._interchange.values import Json
from ..._util.files import PathLike
from ...diagnostics import Diagnostic, InputError
from . import glb, infinity, versions
from .entry import Entry
from .repairs import repair

# A path, a file's bytes, a dict of glTF JSON, a pygltflib.GLTF2 or an Asset.
Source: TypeAlias = Any
Bytes: TypeAlias = bytes | bytearray | memoryview

SUFFIXES = (".gltf", ".glb", ".vrm")  # of glTF files
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")  # the two names of meshopt

_OPENS_WITH_BRACKET = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*[\[{]")  # after any byte-order mark
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_STEP = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


class Asset:
    """A glTF file in memory. `json` is its document, which may be edited.

    Buffers are read when they are first needed, and images only to copy them into an output. URIs
    may reach the file's folder, the current folder and `asset_root`.
    """

    def __init__(
        self,
        document: Json | None = None,
        *,
        path: Path | None = None,
        binary: Bytes | None = None,
        asset_root: PathLike | None = None,
    ) -> None:
        self.json = document or {"asset": {"version": "2.0", "generator": "omi-sim"}}
        self.path = path
        self.warnings: list[Diagnostic] = []  # from reading the file, such as what was repaired
        self.sources: list[Path] = []  # the files that it was translated from, if it was
        self.folder = (path.parent if path else Path()).resolve()
        self.roots = [self.folder, Path.cwd().resolve()]
        if asset_root is not None:
            self.roots.append(Path(asset_root).resolve())
        self._embedded: dict[int, Bytes] = (
            {} if binary is None else {0: binary}
        )  # buffers with no URI
        self._fetched: dict[str | Path, bytes] = {}
        self._appended: int | None = None  # the buffer that takes new data

    @cached_property
    def json(self) -> Json:
        """The document. This code runs only to parse it again after `drop_parsed_json`."""
        document: Json = infinity.loads(self._text)
        return document

    def drop_parsed_json(self, text: bytes) -> None:
        """Frees `json`, and keeps the `text` that it was parsed from, to parse again on demand.

        The text is a fifth of the size. Freeing the JSON before the world is built takes the peak
        memory of loading 10,000 bodies from 51 MB to 38 MB. Edits to `json` are lost.
        """
        with suppress(InputError):  # the JSON is then kept, and `files` raises again if called
            self._text, self._files = text, self.files()
            del self.json
            for uri in [uri for uri in self._fetched if uris.is_data(str(uri))]:
                del self._fetched[uri]  # it can be decoded from the text again

    def copy(self) -> Asset:
        """Returns a copy that can be edited without changing this asset."""
        copy = Asset(json.loads(json.dumps(self.json)), path=self.path)
        copy.folder, copy.roots, copy._fetched = self.folder, self.roots, self._fetched
        copy.warnings, copy.sources = list(self.warnings), self.sources
        copy._embedded = {
            index: bytes(data) if isinstance(data, bytearray) else data
            for index, data in self._embedded.items()
        }
        return copy

    def __getstate__(self) -> dict[str, Any]:
        """Includes the buffers in a pickle, for a machine that does not have the files."""
        with suppress(InputError):
            for index in range(len(self.table("buffers"))):
                with suppress(InputError):  # it is reported if the buffer is ever needed
                    self.buffer(index)
        embedded = {index: bytes(data) for index, data in self._embedded.items()}
        return self.__dict__ | {"_embedded": embedded, "_appended": None}

    @property
    def root(self) -> Entry:
        """The document as an `Entry`."""
        return Entry(self.json, "")

    def at(self, pointer: str) -> Any:
        """Returns the value at a JSON pointer with no escapes, or None if a key is absent."""
        found: Any = self.json
        for key in pointer.split("/")[1:]:
            found = found[int(key)] if type(found) is list else found and found.get(key)
        return found

    def table(self, name: str) -> list[Any]:
        """Returns a top-level array, such as `nodes`, or an empty list if the file has none."""
        return self.root.get(name, values.array, [])

    def entry(self, table: str, index: int) -> Entry:
        """Returns one object of a top-level array."""
        return Entry(self.table(table)[index], f"/{table}/{index}")

    def index_into(self, table: str) -> values.Converter[int]:
        """Makes a converter of indices into a top-level array."""
        return values.index_into(len(self.table(table)), table)

    def append(self, table: str, item: Json) -> int:
        """Adds to a top-level array, and returns the new index."""
        self.json[table] = items = self.table(table)
        items.append(item)
        return len(items) - 1

    def fetch(self, owner: Entry) -> bytes:
        """Returns the data that the `uri` of a buffer or an image refers to."""
        uri, pointer = owner.get("uri", values.text), f"{owner.pointer}/uri"
        if uri in self._fetched:
            return self._fetched[uri]
        if uris.is_data(uri):
            data = uris.decoded(uri, pointer)
        else:  # several URIs may name one file
            path = uris.locate(uri, self.folder, self.roots, pointer)
            data = self._fetched.get(path) or uris.read_file(path, pointer)
            self._fetched[path] = data
        self._fetched[uri] = data
        return data

    def files(self) -> list[Path]:
        """Returns its own file, its `sources`, and those that its buffers and images name."""
        if "json" not in vars(self):
            return list(self._files)
        found = [self.path, *self.sources] if self.path else []
        for owner in self.root.children("buffers") + self.root.children("images"):
            with suppress(InputError):  # a forbidden file is never read, so it is not listed
                if uris.is_relative(uri := owner.get("uri", values.text)):
                    found.append(uris.locate(uri, self.folder, self.roots, owner.pointer))
        return found

    def is_placeholder(self, index: int) -> bool:
        """Tells whether a buffer has no data, and only stands for decoded meshopt streams."""
        buffer = self.entry("buffers", index)
        if "uri" in buffer or index in self._embedded:
            return False
        views = [v for v in self.root.children("bufferViews") if v.raw.get("buffer") == index]
        only_streams = views and all(view.extension(*MESHOPT) for view in views)
        return bool(only_streams or buffer.extension(*MESHOPT))  # its own extension is optional

    def buffer(self, index: int) -> memoryview:
        """Returns the bytes of a buffer. Raises InputError if they are missing or cut off."""
        buffer = self.entry("buffers", index)
        length = buffer.get("byteLength", values.count)
        data = self._embedded[index] if "uri" not in buffer and index in self._embedded else None
        if data is None:
            data = self.fetch(buffer)
        if len(data) < length:
            problem = f"is {length:,}, but the data ends at {len(data):,}; copy or export it again"
            raise buffer.error("byteLength", problem, "cut-off")
        return memoryview(bytes(data) if isinstance(data, bytearray) else data)[:length]

    def stored(self, view: Entry) -> memoryview:
        """Returns the bytes that a bufferView, or its meshopt extension, spans, undecoded."""
        data = self.buffer(view.get("buffer", self.index_into("buffers")))
        start = view.get("byteOffset", values.count, 0)
        end = start + view.get("byteLength", values.count)
        if end > len(data):
            problem = f"reaches byte {end:,} of a buffer of {len(data):,}; export the file again"
            raise view.error("byteLength", problem, "cut-off")
        return data[start:end]

    def replace_buffer(self, index: int, data: Bytes) -> None:
        """Gives a buffer other bytes, which are kept in the asset and not in a file beside it."""
        self._embedded[index] = bytearray(data)
        self.json["buffers"][index].pop("uri", None)
        self.json["buffers"][index]["byteLength"] = len(data)

    def forget_buffers(self, indices: Collection[int]) -> None:
        """Drops the bytes of buffers that are being deleted, and renumbers those of the others."""
        self._appended = None
        self._embedded = {
            index - sum(each < index for each in indices): data
            for index, data in self._embedded.items()
            if index not in indices
        }

    def add_view(self, data: Bytes, target: int | None = None) -> int:
        """Stores bytes in a new bufferView, and returns its index."""
        if self._appended is None:
            self._appended = self.append("buffers", {})
            self._embedded[self._appended] = bytearray()
        embedded = self._embedded[self._appended]
        assert isinstance(embedded, bytearray)
        embedded.extend(bytes(-len(embedded) % 4))
        view = {"buffer": self._appended, "byteOffset": len(embedded), "byteLength": len(data)}
        embedded.extend(data)
        self.json["buffers"][self._appended]["byteLength"] = len(embedded)
        return self.append("bufferViews", view if target is None else view | {"target": target})


def read_asset(source: Source, asset_root: PathLike | None = None) -> Asset:
    """Reads a path, bytes, a dict or a pygltflib.GLTF2. An Asset is returned as it is."""
    return source if isinstance(source, Asset) else read_with_text(source, asset_root)[0]


def read_with_text(source: Source, asset_root: PathLike | None = None) -> tuple[Asset, bytes]:
    """Returns a new asset, and the JSON text of its document."""
    path: Path | None = None
    binary: Bytes | None = None
    repairs = []
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        source = uris.read_file(path)
    if isinstance(source, bytes):
        text = source
        if text.startswith(glb.MAGIC):
            text, binary = glb.split(text)
            if glb.has_wrong_length(source):
                repairs.append(("", "the GLB's header has the wrong length, which is ignored"))
    elif isinstance(source, dict):
        text = _dumped(source)
    elif hasattr(source, "gltf_to_json"):
        text, binary = source.gltf_to_json().encode(), source.binary_blob()
        if getattr(source, "_name", None):  # set where pygltflib read it from a file
            path = Path(source._path, source._name)
    else:
        raise TypeError(f"expected a path, a dict or a pygltflib.GLTF2, not {type(source)}")
    asset = Asset(_parsed(text), path=path, binary=binary, asset_root=asset_root)
    repairs += repair(asset.json, has_null=b"null" in text.replace(b"\0", b""))  # UTF-16 too
    versions.check_version(asset.json)
    external = list(versions.external_assets(asset.json))
    asset.warnings = [
        Diagnostic(code, "warning", pointer, message)
        for code, found in (("repaired-file", repairs), ("newer-gltf", external))
        for pointer, message in found
    ]
    return asset, _dumped(asset.json) if repairs else text


def _dumped(document: Json) -> bytes:
    try:
        return json.dumps(document, default=lambda array: array.tolist()).encode()
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise InputError("not-gltf", f"the dict cannot be written as JSON: {error}") from None


def _parsed(text: bytes) -> Json:
    limits.check(len(text), limits.JSON_BYTES, "bytes of JSON")
    uris.refuse_lfs_pointer(text, "this", "not-gltf")
    if opened := _OPENS_WITH_BRACKET.match(text):
        limits.check(_nesting(text), limits.JSON_DEPTH, "levels of nesting in the JSON")
    try:
        document = infinity.loads(text)
    except (ValueError, RecursionError) as error:
        message = f"this is neither a GLB nor valid JSON: {error}"
        if not opened:
            message = "this is not glTF; for an OBJ, STL or PLY mesh, run `omi-sim cook` first"
        raise InputError("not-gltf", message if text else "the file is empty") from None
    if type(document) is not dict or type(document.get("asset")) is not dict:
        raise InputError("not-gltf", "this JSON is not glTF: it has no `asset` object")
    return document


def _nesting(text: bytes) -> int:
    """Returns how deeply the brackets outside strings are nested, without parsing the text."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(text.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    quoted = np.logical_xor.accumulate(marks == ord('"'))
    steps = np.where(quoted, np.int8(0), _DEPTH_STEP[marks])
    return int(np.cumsum(steps, dtype=np.int32).max(initial=0))


def find_assets(paths: Iterable[PathLike], suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """Lists each file given, and the glTF files below each folder given, in order of name.

    Hidden files, hidden folders and node_modules are skipped.
    """
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.is_dir():
            found.append(path)
        for folder, inner, names in os.walk(path):
            inner[:] = sorted(name for name in inner if name[0] != "." and name != "node_modules")
            wanted = (name for name in names if name.lower().endswith(suffixes) and name[0] != ".")
            found += (Path(folder, name) for name in sorted(wanted))
    return list(dict.fromkeys(found))
