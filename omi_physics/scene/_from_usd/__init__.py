"""The USD importer: turns a stage with UsdPhysics into a `SceneSpec`."""

from __future__ import annotations

from .._imported.source import ImportedFile
from .._usd import quiet_library
from .._usd.prim_log import PrimLog
from ..spec import SceneSpec


def read(file: ImportedFile) -> SceneSpec:
    """Imports a file. Its faults go to the file's log, each with a prim's path as its pointer."""
    log, spec = PrimLog(), SceneSpec()
    with quiet_library(), log.catching():
        from .assembly import read_stage  # imported here, as they need OpenUSD
        from .layers import Layers

        layers = Layers(file, log)
        spec = read_stage(layers.stage, log, layers, fixed_base=file.options.fixed_base)
    for found in log.diagnostics:
        file.log.add(found.code, found.pointer, found.message)
    return spec
