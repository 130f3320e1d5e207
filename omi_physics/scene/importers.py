"""Chooses how a source is read.

A file in one of `formats.FORMATS` is imported as a `SceneSpec`, which is written as glTF in memory
and then read like any glTF. So every verb takes it, and it runs as the file that `convert` writes.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from .._interchange.diagnostic_log import DiagnosticLog
from .._util.checks import FieldError
from .._util.files import PathLike
from ..diagnostics import Diagnostic, InputError
from ..gltf.core.container import Asset, read_asset
from . import _from_gltf
from ._imported.source import ImportedFile, ImportOptions
from .formats import reader_for
from .spec import SceneSpec

# Whatever some importer accepts: a path, or a file's content as bytes or as parsed objects.
SceneSource: TypeAlias = Any


class Importer(NamedTuple):
    """The three functions of a format."""

    # Tells whether a source is in this format, without reading all of it.
    accepts: Callable[[SceneSource], bool]
    # read(source, asset_root, scene, need_physics) raises InputError for the first error.
    read: Callable[[SceneSource, PathLike | None, int | None, bool], SceneSpec]
    # check(source, asset_root) logs every fault, and returns the spec of the parts without one.
    check: Callable[[SceneSource, PathLike | None], tuple[SceneSpec, DiagnosticLog]]


# A spec is accepted wherever a file is, and is used as it stands.
_SPEC = Importer(
    lambda source: isinstance(source, SceneSpec),
    lambda spec, *_: spec,
    lambda spec, _: (spec, spec.source.new_log()),
)
# glTF takes whatever is left, as it has the best messages for a file of no known format.
GLTF = Importer(lambda _: True, _from_gltf.read_spec, _from_gltf.check)

IMPORTERS = [_SPEC, GLTF]  # in the order in which they are asked


def importer_for(source: SceneSource) -> Importer:
    """Returns the first importer that accepts the source."""
    return next(importer for importer in IMPORTERS if importer.accepts(source))


def translated(source: SceneSource, options: ImportOptions) -> SceneSource:
    """Returns a file of another format as a glTF asset, and any other source for its importer.

    Raises InputError for the first error.
    """
    result, log = translate(source, options)
    log.raise_first_error()
    return result


def read_document(source: SceneSource, options: ImportOptions) -> Asset:
    """Returns a scene's file, of any format, as a glTF asset. An Asset is returned as it is."""
    return read_asset(translated(source, options), options.asset_root)


def translate(source: SceneSource, options: ImportOptions) -> tuple[SceneSource, DiagnosticLog]:
    """Does the work of `translated`, and returns the log. If it has an error, there is no asset."""
    if not (read := reader_for(source)):
        if options.fixed_base and isinstance(source, str | os.PathLike):
            source = read_asset(source, options.asset_root)
            message = "--fixed-base does nothing to glTF; make the base static with --set"
            source.warnings.append(Diagnostic("ignored-field", "warning", "", message))
        return source, DiagnosticLog()
    file = ImportedFile(source, options)
    with file.log.catching():
        try:
            spec = read(file)
            if not (spec.bodies or spec.nodes or file.log.errors):
                raise InputError("no-physics", f"{file.path.name} has no body or shape; add one")
            return None if file.log.errors else _as_asset(file, spec), file.log
        except FieldError as error:
            raise InputError("invalid-value", f"{file.path.name}: {error}") from None
    return None, file.log


def _as_asset(file: ImportedFile, spec: SceneSpec) -> Asset:
    from ._to_gltf.export import intermediate_asset  # imported on use, to keep start-up short

    asset = intermediate_asset(spec)
    asset.path, asset.sources = file.path, list(file.files)
    asset.warnings[:0] = file.log.diagnostics
    return asset
