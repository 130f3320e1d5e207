"""Opens a stage so that it can reach no file outside the allowed folders, and no network.

OpenUSD would follow any asset path. So each layer is opened here as an anonymous one, and each of
its composition arcs is pointed at another of those before anything is composed.
"""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pxr import Sdf, Tf, Usd

from ..._interchange import limits
from ..._interchange.diagnostic_log import DiagnosticLog
from ...diagnostics import InputError
from .._imported.source import ImportedFile, as_png_or_jpeg
from .._usd import SUFFIXES

COMPOSITION_DEPTH = 32  # sublayers, references, payloads and inherits within one another
NESTING = 200  # prims, or brackets in text, within one another
PRIMS = 1_000_000  # after composition

_NOT_SYNTAX = re.compile(
    rb'""".*?"""|\'\'\'.*?\'\'\'|"(?:[^"\\\n]|\\.)*"|\'(?:[^\'\\\n]|\\.)*\'|@[^@\n]*@|#[^\n]*', re.S
)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"{[()]}"))


class _Place(NamedTuple):
    """A file, or a member of a .usdz."""

    path: Path
    member: str = ""

    def __str__(self) -> str:
        return self.path.name + (self.member and f"[{self.member}]")


class Layers:
    """The layers of one file, and the `stage` that they compose. Raises InputError."""

    def __init__(self, file: ImportedFile, log: DiagnosticLog) -> None:
        self._file, self._log = file, log
        self._layers: dict[_Place, Any] = {}
        self._places: dict[str, _Place] = {}  # by a layer's identifier
        self._archives: dict[Path, zipfile.ZipFile] = {}
        # An empty layer for each that cannot be opened. One in a variant may never be needed.
        self._failures: list[tuple[Any, InputError]] = []
        self._sizes: dict[tuple[str, str], tuple[int, int]] = {}
        self._root = self._open(_Place(file.folder / file.path.name), 0)
        total = sum(self._size(spec, 0, 0)[0] for spec in self._stack_at(self._root, "/"))
        limits.check(total, PRIMS, "prims after composition")
        self.stage = Usd.Stage.Open(self._root)
        self._check_composition()

    def texture(self, attribute: Any) -> bytes | None:
        """Reads the image that an asset attribute names. Warns, and returns None, if it cannot."""
        # The composed value is not asked for, as OpenUSD would then look for the file itself.
        for spec in attribute.GetPropertyStack(Usd.TimeCode.Default()):
            if isinstance(spec.default, Sdf.AssetPath) and spec.default.path:
                with self._file.optional(f"the texture of {attribute.GetPrimPath()}"):
                    place = self._locate(spec.default.path, self._places[spec.layer.identifier])
                    return as_png_or_jpeg(self._read(place), str(place))
                break
        return None

    def _locate(self, name: str, origin: _Place) -> _Place:
        """Finds the file that an asset path names in the layer at `origin`."""
        if name.startswith("`"):
            message = f"the asset path {name} is an expression; write the path itself"
            raise InputError("invalid-model", message)
        if origin.member:
            members = self._archive(origin.path).namelist()
            for folder in (posixpath.dirname(origin.member), ""):
                if (member := posixpath.normpath(posixpath.join(folder, name))) in members:
                    return _Place(origin.path, member)
        outer, _, inner = name.partition("[") if name.endswith("]") else (name, "", "")
        return _Place(self._file.locate(outer, origin.path.parent), inner[:-1])

    def _archive(self, path: Path) -> zipfile.ZipFile:
        if path not in self._archives:
            try:
                self._archives[path] = zipfile.ZipFile(io.BytesIO(self._file.read(path)))
            except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
                message = f"{path.name} is not a whole zip archive; export or download it again"
                raise InputError("invalid-model", message) from None
        return self._archives[path]

    def _read(self, place: _Place) -> bytes:
        if not place.member:
            return self._file.read(place.path)
        archive = self._archive(place.path)
        try:
            if archive.getinfo(place.member).compress_type == zipfile.ZIP_STORED:
                return archive.read(place.member)
        except (KeyError, zipfile.BadZipFile, RuntimeError, EOFError, ValueError):
            raise InputError("invalid-model", f"{place} is missing or damaged") from None
        message = f"{place} is compressed, which a .usdz forbids; pack it with usdzip"
        raise InputError("invalid-model", message)

    def _open(self, place: _Place, depth: int) -> Any:
        """Returns the layer at a place, with those that it refers to opened too."""
        limits.check(depth, COMPOSITION_DEPTH, "levels of composition")
        if place.path.suffix.lower() == ".usdz" and not place.member:
            if not (members := self._archive(place.path).namelist()):
                raise InputError("invalid-model", f"{place} is empty")
            place = _Place(place.path, members[0])
        if place in self._layers:
            return self._layers[place]
        self._layers[place] = layer = self._parse(place)
        self._places[layer.identifier] = place
        self._redirect_arcs(layer, cache(lambda name: self._identifier(name, place, depth + 1)))
        return layer

    def _identifier(self, name: str, origin: _Place, depth: int) -> str:
        """Returns the identifier of the layer that an asset path names, or of an empty one."""
        try:
            layer = self._open(self._locate(name, origin), depth)
        except InputError as error:
            if error.diagnostic.code == "too-large":  # which may have left a layer half done
                raise
            self._failures.append((layer := Sdf.Layer.CreateAnonymous(), error))
        return str(layer.identifier)

    def _parse(self, place: _Place) -> Any:
        if not (place.member or place.path.name).lower().endswith(SUFFIXES):
            raise InputError("invalid-model", f"{place} is not a USD layer; convert it to one")
        data = self._read(place).removeprefix(b"\xef\xbb\xbf")
        try:
            if data.startswith(b"PXR-USDC"):
                name = f"{place.path}[{place.member}]" if place.member else str(place.path)
                if layer := Sdf.Layer.OpenAsAnonymous(name):
                    return layer
            elif data.startswith(b"#usda"):
                limits.check(_bracket_depth(data), NESTING, f"levels of nesting in {place}")
                layer = Sdf.Layer.CreateAnonymous(".usda")
                if layer.ImportFromString(data.decode(errors="replace").replace("\r\n", "\n")):
                    return layer
            reason = "it starts with neither #usda nor PXR-USDC" if data else "it is empty"
        except Tf.ErrorException as error:
            reason = complaint(error)
        raise InputError("invalid-model", f"{place} cannot be read as USD: {reason}")

    def _redirect_arcs(self, layer: Any, identifier: Callable[[str], str]) -> None:
        """Points each arc at an opened layer. Removes value clips, which OpenUSD would open."""

        def redirected(arc: Any) -> Any:
            name = arc.assetPath and identifier(arc.assetPath)
            return type(arc)(name, arc.primPath, arc.layerOffset)

        offsets = zip(layer.subLayerPaths, layer.subLayerOffsets, strict=True)
        sublayers = {identifier(name): offset for name, offset in list(offsets)}
        layer.subLayerPaths = list(sublayers)
        for index, offset in enumerate(sublayers.values()):
            layer.subLayerOffsets[index] = offset
        waiting = [(spec, 1) for spec in layer.rootPrims]
        while waiting:
            spec, depth = waiting.pop()
            limits.check(depth, NESTING, "prims within one another")
            for key, arcs in (("references", spec.referenceList), ("payload", spec.payloadList)):
                if spec.HasInfo(key):
                    arcs.ModifyItemEdits(redirected)
            if spec.HasInfo("clips"):
                spec.ClearInfo("clips")
                message = "its value clips are not read; flatten the stage to keep that animation"
                self._log.add_grouped("conversion-loss", str(spec.path), message)
            waiting += ((each, depth + 1) for each in (*spec.nameChildren, *_variants(spec)))

    def _stack_at(self, layer: Any, path: Any) -> list[Any]:
        """Returns the specs at a path in a layer and in its sublayers."""
        stack = [layer]
        for each in stack:
            stack += (s for s in map(Sdf.Layer.Find, each.subLayerPaths) if s and s not in stack)
        return [spec for each in stack if (spec := each.GetPrimAtPath(path))]

    def _arcs(self, spec: Any) -> Iterator[Any]:
        """Yields the specs that a prim refers to, loads, inherits or specializes."""
        paths = [*spec.inheritPathList.GetAppliedItems(), *spec.specializesList.GetAppliedItems()]
        for arc in (*spec.referenceList.GetAppliedItems(), *spec.payloadList.GetAppliedItems()):
            layer = Sdf.Layer.Find(arc.assetPath) if arc.assetPath else spec.layer
            if not (path := layer and (arc.primPath or layer.GetDefaultPrimAsPath())):
                continue
            if arc.assetPath:
                yield from self._stack_at(layer, path)
            else:
                paths.append(path)
        for path in paths:
            own = self._stack_at(spec.layer, path)
            yield from own or self._stack_at(self._root, path)

    def _size(self, spec: Any, arcs: int, depth: int) -> tuple[int, int]:
        """Estimates the prims that a spec composes to, and its depth of arcs, without composing."""
        limits.check(depth, NESTING, "prims and references within one another")
        if (key := (spec.layer.identifier, str(spec.path))) not in self._sizes:
            self._sizes[key] = 0, 0  # for a cycle, which OpenUSD reports
            children = [self._size(each, arcs, depth + 1) for each in spec.nameChildren]
            variants = [self._size(each, arcs, depth + 1) for each in _variants(spec)]
            targets = [self._size(each, arcs + 1, depth + 1) for each in self._arcs(spec)]
            size = 1 + sum(n for n, _ in children + targets) + max(variants, default=(0, 0))[0]
            below = [levels for _, levels in children + variants] + [n + 1 for _, n in targets]
            self._sizes[key] = size, max(below, default=0)
        limits.check(arcs + self._sizes[key][1], COMPOSITION_DEPTH, "levels of composition")
        return self._sizes[key]

    def _check_composition(self) -> None:
        """Raises InputError if a layer that the stage needs is missing, or an arc leads nowhere."""
        errors, used = self.stage.GetCompositionErrors(), self.stage.GetUsedLayers()
        for layer, failure in self._failures:
            found = [error for error in errors if layer.identifier in str(error)]
            if found or layer in used:
                pointer = str(found[0].rootSite.path) if found else ""
                raise InputError(failure.diagnostic.code, failure.diagnostic.message, pointer)
        for error in errors:
            text = re.sub(r"anon:(0x)?[0-9A-Fa-f]+[^@>,]*", self._name_in, str(error))
            message = f"it cannot be composed, so a part may be missing: {' '.join(text.split())}"
            self._log.add("conversion-loss", str(error.rootSite.path), message)

    def _name_in(self, identifier: re.Match[str]) -> str:
        return str(self._places.get(identifier[0], ""))


def _variants(spec: Any) -> list[Any]:
    return [
        each.primSpec for group in spec.variantSets.values() for each in group.variants.values()
    ]


def _bracket_depth(text: bytes) -> int:
    """Returns how deeply a text layer nests. Its parser recurses, and could overflow the stack."""
    brackets = np.frombuffer(_NOT_SYNTAX.sub(b"", text).translate(None, _NOT_BRACKETS), np.uint8)
    return int(np.cumsum(np.where(np.isin(brackets, list(b"{[(")), 1, -1)).max(initial=0))


def complaint(error: Any) -> str:
    """Returns OpenUSD's first complaint on one line, without the name of an anonymous layer."""
    first = error.args[0]
    text = " ".join(str(getattr(first, "commentary", first)).split())
    return re.sub(r"anon:\S*?\.usda:?", "line ", text)[:300]
