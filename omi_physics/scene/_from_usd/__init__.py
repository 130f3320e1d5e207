"""The USD importer: turns a stage with UsdPhysics into a `SceneSpec`."""

from __future__ import annotations

from ...diagnostics import InputError
from .._imported.source import ImportedFile
from .._usd import quiet_library
from .._usd.prim_log import PrimLog
from ..spec import SceneSpec
from ..visuals import NodeSpec


def read(file: ImportedFile) -> SceneSpec:
    """Imports a file. Its faults go to the file's log, each with a prim's path as its pointer."""
    log, spec = PrimLog(), SceneSpec()
    with quiet_library(), log.catching():
        from pxr import Tf  # imported here, once OpenUSD is known to be installed

        from .assembly import read_stage
        from .layers import Layers, complaint

        try:
            layers = Layers(file, log)
            spec = read_stage(layers.stage, log, layers, fixed_base=file.options.fixed_base)
        except (Tf.ErrorException, UnicodeDecodeError) as error:  # a binary layer is read lazily
            message = f"{file.path.name} is damaged; export it again ({complaint(error)})"
            raise InputError("invalid-model", message) from None
        if not (spec.bodies or spec.nodes):
            spec.nodes.append(NodeSpec(file.path.stem, -1))  # it is a scene with no physics
    for found in log.diagnostics:
        file.log.add(found.code, found.pointer, found.message)
    return spec
