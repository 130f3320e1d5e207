"""Authors the prims of a layer. It uses Sdf, as a stage would be recomposed after each edit."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pxr import Gf, Sdf, Vt

from ..._geometry.mesh import Mesh
from ..._interchange.frames import Frame
from ..._interchange.values import Json
from ..._util.checks import Floats, Vec
from ...model import IDENTITY, ORIGIN
from .._usd import custom_data

RESET = "!resetXformStack!"  # the transform op after which a prim's pose is in world space


def identifier(name: str) -> str:
    """Returns the nearest name that every version of USD allows a prim."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    plain = re.sub(r"[^A-Za-z0-9_]", "_", "".join(letters))
    return plain if re.match(r"[A-Za-z_]", plain) else f"_{plain}"


def _converted(type_name: str, value: Any) -> Any:
    """Converts a value for an attribute. Arrays are NumPy's, and quaternions x, y, z, w."""
    if type_name in ("quatf", "quatd"):
        x, y, z, w = map(float, value)
        return (Gf.Quatf if type_name == "quatf" else Gf.Quatd)(w, x, y, z)
    python_class = Sdf.ValueTypeNames.Find(type_name).type.pythonClass
    if isinstance(value, np.ndarray) and type_name.endswith("[]"):
        number = {Vt.IntArray: np.int32, Vt.Vec3dArray: np.float64}.get(python_class, np.float32)
        return python_class.FromNumpy(np.ascontiguousarray(value, number))
    if type_name[-1] in "234" or type_name[-2:] == "3f":
        return python_class(*map(float, value))
    return float(value) if type_name in ("float", "double") else value


class Prim:
    """A prim that is being written."""

    def __init__(self, spec: Any) -> None:
        self.spec, self.path = spec, spec.path
        self._repeats: Counter[str] = Counter()  # of the names that its children asked for
        self._apis: list[str] = []
        self._kept: Json = {}

    def child(self, name: str, type_name: str, *, specifier: Any = Sdf.SpecifierDef) -> Prim:
        """Adds a child. If it cannot have that name, the name becomes its display name."""
        own = stem = identifier(name or type_name)
        while self.spec.layer.GetPrimAtPath(self.path.AppendChild(own)):
            self._repeats[stem] += 1
            own = f"{stem}_{self._repeats[stem]}"
        spec = Sdf.PrimSpec(self.spec, own, specifier, type_name)
        if name and own != name:
            spec.SetInfo("displayName", name.encode(errors="replace").decode())
        return Prim(spec)

    def apply(self, api: str) -> None:
        """Applies an API schema."""
        if api not in self._apis:
            self._apis.append(api)
            self.spec.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=self._apis))

    def set(self, name: str, declaration: str, value: Any = None) -> Any:
        """Adds an attribute and returns it. `declaration` is as in a file: "uniform token"."""
        *words, type_name = declaration.split()
        variability = Sdf.VariabilityUniform if "uniform" in words else Sdf.VariabilityVarying
        attribute = Sdf.AttributeSpec(
            self.spec, name, Sdf.ValueTypeNames.Find(type_name), variability, "custom" in words
        )
        if value is not None:
            attribute.default = _converted(type_name, value)
        return attribute

    def connect(self, name: str, type_name: str, source: Any) -> None:
        """Adds an attribute that takes its value from the attribute `source`."""
        self.set(name, type_name).connectionPathList.explicitItems = [source.path]

    def relate(self, name: str, targets: Iterable[Prim], *, custom: bool = False) -> None:
        """Adds a relationship."""
        paths = [target.path for target in targets]
        Sdf.RelationshipSpec(self.spec, name, custom).targetPathList.explicitItems = paths

    def bind(self, material: Prim, purpose: str = "") -> None:
        """Binds a material, for one purpose or for all."""
        self.apply("MaterialBindingAPI")
        self.relate("material:binding" + (purpose and f":{purpose}"), [material])

    def refer_to(self, prototype: Prim) -> None:
        """Makes it a copy of another prim of the layer."""
        self.spec.referenceList.Prepend(Sdf.Reference(primPath=prototype.path))

    def keep(self, **fields: Any) -> None:
        """Adds fields to its custom data."""
        self._kept |= fields
        self.spec.SetInfo("customData", custom_data.encoded(self._kept))

    def place(self, frame: Frame, scale: Vec = (1, 1, 1)) -> None:
        """Gives it a transform in its parent's space."""
        order = []
        for name, type_name, value, default in (
            ("xformOp:translate", "double3", frame[0], ORIGIN),
            ("xformOp:orient", "quatd", frame[1], IDENTITY),
            ("xformOp:scale", "double3", scale, (1, 1, 1)),
        ):
            if tuple(value) != default:
                self.set(name, type_name, value)
                order.append(name)
        if order:
            self.set("xformOpOrder", "uniform token[]", order)

    def stretch(self, matrix: Floats) -> None:
        """Gives it a scale, which may have shear, as its whole transform."""
        if (matrix == np.diag(matrix.diagonal())).all():
            self.place((ORIGIN, IDENTITY), matrix.diagonal().tolist())
            return
        rows = np.eye(4)
        rows[:3, :3] = matrix.T
        self.set("xformOp:transform", "matrix4d", Gf.Matrix4d(rows.tolist()))
        self.set("xformOpOrder", "uniform token[]", ["xformOp:transform"])

    def animate(self, codes: Floats, positions: Floats, turns: Floats, in_world: bool) -> None:
        """Gives it a pose at each of these time codes."""
        ops = {"xformOp:translate": ("double3", positions), "xformOp:orient": ("quatd", turns)}
        for name, (type_name, values) in ops.items():
            path = self.set(name, type_name, values[0]).path
            for code, value in zip(codes.tolist(), values.tolist(), strict=True):
                self.spec.layer.SetTimeSample(path, code, _converted(type_name, value))
        self.set("xformOpOrder", "uniform token[]", [*[RESET] * in_world, *ops])

    def set_extent(self, low: ArrayLike, high: ArrayLike) -> None:
        """Gives a geometric prim its bounding box."""
        self.set("extent", "float3[]", np.array([low, high]))

    def set_mesh(self, mesh: Mesh) -> None:
        """Gives a Mesh prim its triangles."""
        self.set("points", "point3f[]", mesh.points)
        self.set("faceVertexCounts", "int[]", np.full(len(mesh.triangles), 3))
        self.set("faceVertexIndices", "int[]", mesh.triangles.ravel())
        self.set("subdivisionScheme", "uniform token", "none")
        self.set_extent(mesh.points.min(axis=0), mesh.points.max(axis=0))
