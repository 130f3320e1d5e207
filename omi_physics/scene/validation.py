"""Finds every fault in a file's physics, in one pass."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._interchange.codes import SEVERITY
from .._util.files import PathLike
from .._util.spelling import suggestion
from ..diagnostics import Diagnostic, InputError
from ._analysis.lint import lint
from .formats import reader_for
from .importers import SceneSource, importer_for, translate
from .loading import Scene
from .settings import read_import_options

_ORDER = ("error", "warning", "info")


def validate(
    source: SceneSource,
    *,
    asset_root: PathLike | None = None,
    ignore: Collection[str] = (),
    packages: Mapping[str, PathLike] | None = None,
    fixed_base: bool = False,
) -> list[Diagnostic]:
    """Checks a file, and returns its errors, then its warnings, then its notes.

    A bad file does not raise. Diagnostics whose codes are in `ignore` are left out, and an unknown
    code there raises InputError. `packages` and `fixed_base` are as in `load_scene`, and add to
    those in the .sim.toml of a file that is not glTF.
    """
    for code in ignore:
        if code not in SEVERITY:
            cure = suggestion(code, SEVERITY) or "; docs/diagnostics.md lists them"
            raise InputError("unknown-code", f"there is no diagnostic code {code!r}{cure}")
    try:
        is_imported = reader_for(source) is not None
        options = read_import_options(source, asset_root, packages, fixed_base)
        source, log = translate(source, options)
        if not log.errors:
            spec, log = importer_for(source).check(source, asset_root)
            with log.catching():
                lint(Scene(spec), log, is_imported=is_imported)
        found = log.diagnostics
    except InputError as error:
        found = [error.diagnostic]
    found.sort(key=lambda each: _ORDER.index(each.severity))
    return [each for each in found if each.code not in ignore]
