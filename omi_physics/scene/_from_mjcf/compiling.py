"""Has MuJoCo compile a model, and gives access to the result."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..._interchange.frames import Frame
from ..._util.checks import Floats
from ..._util.optional import require
from ...diagnostics import InputError
from .._imported.source import ImportedFile
from .files import ModelFiles


class Compiled:
    """A compiled `model`, which is an `MjModel`, with the `mujoco` module and the import."""

    def __init__(self, source: ImportedFile, mujoco: Any, model: Any) -> None:
        self.source, self.mujoco, self.model = source, mujoco, model
        self.missing_meshes: set[int] = set()  # those that only have a stand-in

    def given_name(self, kind: str, index: int) -> str:
        """Returns the name of a "body", a "joint" or the like, which may be empty."""
        return str(self.mujoco.mj_id2name(self.model, self._type(kind), index) or "")

    def name(self, kind: str, index: int) -> str:
        """Returns the given name, or else one such as "joint3" that no other of its kind has."""
        if name := self.given_name(kind, index):
            return name
        name = f"{kind}{index}"
        while self.mujoco.mj_name2id(self.model, self._type(kind), name) >= 0:
            name += "_"
        return name

    def _type(self, kind: str) -> Any:
        return getattr(self.mujoco.mjtObj, f"mjOBJ_{kind.upper()}")

    def word(self, enum: str, value: int) -> str:
        """Returns a value of an enum in lower case: "hinge" for `mjtJoint` and mjJNT_HINGE."""
        return str(getattr(self.mujoco, enum)(int(value)).name).partition("_")[2].lower()

    def enabled(self, feature: str) -> bool:
        """Tells whether a `flag` of the model's options, such as "contact", is on."""
        bit = getattr(self.mujoco.mjtDisableBit, f"mjDSBL_{feature.upper()}")
        is_constraint = feature in ("contact", "equality", "limit", "frictionloss")
        return not self.model.opt.disableflags & int(bit) and (
            not is_constraint or self.enabled("constraint"))

    def collides(self, geom: int) -> bool:
        """Tells whether a geom can touch anything."""
        model = self.model
        in_pair = geom in model.pair_geom1 or geom in model.pair_geom2
        return bool(model.geom_contype[geom] or model.geom_conaffinity[geom] or in_pair)


def as_frame(position: Floats, quaternion: Floats) -> Frame:
    """Converts a position and one of MuJoCo's quaternions, which have w first."""
    w, x, y, z = quaternion.tolist()
    return tuple(position.tolist()), (x, y, z, w)


def compile_model(source: ImportedFile) -> Compiled:
    """Compiles the main file. Raises InputError with MuJoCo's reason if that fails."""
    files = ModelFiles(source)
    mujoco = require("mujoco", "mjcf")
    try:
        with _warnings_reported(source, mujoco):
            spec = mujoco.MjSpec.from_string(files.xml, files.models, files.assets)
            spec.compiler.fusestatic = False  # it would drop the names of fixed bodies
            compiled = Compiled(source, mujoco, _compile(source, spec))
    except (ValueError, mujoco.FatalError) as error:
        raise InputError("invalid-model", f"MuJoCo refuses the model: {_reason(error)}") from None
    _report_missing(compiled, files.missing)
    return compiled


def _compile(source: ImportedFile, spec: Any) -> Any:
    """Compiles a spec. Inertias that no solid has are reported, and then balanced by MuJoCo."""
    try:
        return spec.compile()
    except ValueError as error:
        if "A + B >= C" not in str(error):
            raise
        message = (f"no solid has this inertia, so its moments are averaged, as are any others"
                   f" like it; MuJoCo refuses it: {_reason(error)}")
        source.report("impossible-inertia", message)
        spec.compiler.balanceinertia = True
        return spec.compile()


def _reason(error: Exception) -> str:
    """Returns MuJoCo's message on one line, less its line numbers, which are not the file's."""
    text = re.sub(r",? line \d+", "", str(error).removeprefix("Error: "))
    return "; ".join(line.strip() for line in text.splitlines() if line.strip())


@contextmanager
def _warnings_reported(source: ImportedFile, mujoco: Any) -> Iterator[None]:
    """Makes diagnostics of MuJoCo's warnings, which it would print and log to a file."""
    earlier = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda text: source.report("not-imported", f"MuJoCo: {text}"))
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
        for each in caught:
            source.report("not-imported", f"MuJoCo: {each.message}")
    finally:
        mujoco.set_mju_user_warning(earlier)


def _report_missing(compiled: Compiled, missing: dict[str, InputError]) -> None:
    """Reports each mesh that is not found: as an error if a geom collides with it."""
    model = compiled.model
    uses_mesh = model.geom_type != int(compiled.mujoco.mjtGeom.mjGEOM_HFIELD)
    for mesh in range(model.nmesh if missing else 0):
        name = compiled.given_name("mesh", mesh)
        # A model that is attached has a prefix before its names, and the stand-in has four corners.
        own = [each for each in missing if name.endswith(each) and model.mesh_vertnum[mesh] == 4]
        if not own:
            continue
        compiled.missing_meshes.add(mesh)
        found = missing[max(own, key=len)].diagnostic
        if any(map(compiled.collides, (uses_mesh & (model.geom_dataid == mesh)).nonzero()[0])):
            compiled.source.report(found.code, f"a collision mesh is needed: {found.message}")
        else:
            message = f"a visual mesh is left out, with any mass that it gives: {found.message}"
            compiled.source.report("missing-visual", message)
