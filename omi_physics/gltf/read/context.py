"""The state that the readers of all dialects share while they fill one document."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ..._core.api.geometry import extent
from ..._geometry.mesh import Mesh
from ..._geometry.shape_types.height_field import field_of_mesh
from ..._geometry.tessellate import surface
from ..._interchange import values
from ..._interchange.height_grid import Grid, decoded_grid
from ..._interchange.values import Converter, Json
from ...diagnostics import InputError
from ...model import Shape
from .. import extensions
from ..core.container import Asset
from ..core.meshes import MeshReader
from ..core.nodes import NodeTree
from ..core.report import Report, Schema
from ..document import PhysicsDocument
from ..exact_points import decoded_points, with_exact_points
from ..pointers import physics_pointer

if TYPE_CHECKING:
    from ...model.vehicles import CraftPart, VehicleBody

# The document's lists, and the fields that point into them.
_REFERENCES = {
    "shapes": "shape",
    "materials": "physicsMaterial",
    "filters": "collisionFilter",
    "joints": "joint",
}
_MESH_EXTRAS: Schema = {"points": decoded_points, "heightField": decoded_grid}
# The tools whose files need special handling, and how `asset.generator` starts for each.
_GENERATORS = {"godot 3": r"Godot\D*3\.", "godot": "Godot", "blender": "(?!omi-sim).*Blender"}


class ReadContext:
    """An asset, the physics read from it so far, where each entry was written, and the report."""

    def __init__(self, asset: Asset, report: Report) -> None:
        self.asset = asset
        self.report = report
        self.tree = NodeTree(asset, report)
        self.meshes = MeshReader(asset)
        self.document = PhysicsDocument()
        self.extensions: dict[str, None] = {}  # those that hold physics, as an ordered set
        self.legacy: dict[str, None] = {}  # the outdated forms found, as an ordered set
        # For each list of the document: the pointer of each entry in the file.
        self.origins: dict[str, list[str]] = {table: [] for table in _REFERENCES}
        self.core_shapes: Converter[int] | None = None  # of indices into glTF 2.1's `shapes`
        self.node_velocities: set[int] = set()  # nodes whose velocities were in their own space
        self.vehicles: list[tuple[int, str, VehicleBody | CraftPart]] = []  # with node and pointer
        self._grids: dict[int, Grid] = {}  # by mesh, for those that were saved from a height field
        self._height_fields: dict[int, Shape | None] = {}  # by mesh
        self.broken_shapes: set[int] = set()  # already reported; their entries are placeholders
        self.flat_shapes: dict[str, int] = {}  # the axis that was given a thickness, by pointer
        self.extension_shapes: dict[str, str] = {}  # why its type is refused, by pointer

    @property
    def dialect(self) -> str | None:
        """The family of dialects: "omi", "khr", or None for a file with no physics."""
        if any(name in self.extensions for name in extensions.KHR_BODIES):
            return "khr"
        return "omi" if self.extensions else None

    @property
    def node_index(self) -> Converter[int]:
        """A converter of indices into the file's nodes."""
        return self.asset.index_into("nodes")

    @cached_property
    def generator(self) -> str:
        """The key in `_GENERATORS` of the tool that wrote the file, or "" for any other."""
        generator = str(self.asset.json["asset"].get("generator", ""))
        return next(
            (name for name, pattern in _GENERATORS.items() if re.match(pattern, generator)), ""
        )

    def note_legacy(self, pointer: str, form: str) -> None:
        """Notes that the file uses an outdated form, which `form` describes."""
        self.legacy[form] = None
        self.report.add_grouped(
            "legacy-dialect", pointer, f"{form}; `omi-sim convert --to` updates it"
        )

    def top_level(self, name: str, schema: Schema) -> Json:
        """Reads the fields of a document-level extension. There are none if the file lacks it."""
        found = self.report.get(self.asset.json, "extensions", values.mapping, "", {})
        if name not in found:
            return {}
        self.extensions[name] = None
        return self.report.fields(found[name], schema, f"/extensions/{name}")

    def own_extras(self, raw: Any, schema: Schema, pointer: str) -> Json:
        """Reads the fields that this project keeps in an object's `extras.omiSim`."""
        extras = raw.get("extras") if type(raw) is dict else None
        if type(extras) is not dict or extensions.EXTRAS_KEY not in extras:
            return {}
        pointer = f"{pointer}/extras/{extensions.EXTRAS_KEY}"
        if not self.report.require(own := extras[extensions.EXTRAS_KEY], (), pointer):
            return {}
        version = self.report.get(own, "version", _version, pointer, 1)
        if version > extensions.EXTRAS_VERSION:
            message = (
                f"its extras.{extensions.EXTRAS_KEY} is of version {version}, and this omi-sim"
                f" reads up to {extensions.EXTRAS_VERSION}; upgrade omi-sim"
            )
            self.report.add_grouped("newer-extras", f"{pointer}/version", message)
            return {}
        given = {key: value for key, value in own.items() if key != "version"}
        return self.report.fields(given, schema, pointer)

    def add(self, table: str, entry: Any, pointer: str) -> int:
        """Appends to a list of the document, and returns the index."""
        getattr(self.document, table).append(entry)
        self.origins[table].append(pointer)
        return len(self.origins[table]) - 1

    def origin(self, table: str, index: int) -> str:
        """Returns the pointer of an entry of the document, or "" if it is not from the file."""
        origins = self.origins[table]
        return origins[index] if 0 <= index < len(origins) else ""

    def add_shape(self, read: Callable[[], Shape | None], pointer: str) -> int:
        """Adds the shape that `read` returns. If it has an error, a placeholder keeps its index."""
        errors = self.report.errors
        shape = read()
        index = self.add("shapes", shape or Shape(), pointer)
        if shape is None or self.report.errors > errors:
            self.broken_shapes.add(index)
        return index

    def read_table(
        self,
        table: str,
        owner: Json,
        pointer: str,
        key: str,
        read: Callable[[ReadContext, Any, str], Any],
    ) -> Converter[int]:
        """Reads the array `owner[key]` into one of the document's lists.

        Several arrays may go into one list, so this returns a converter from the file's indices to
        the document's.
        """
        raws, offset = owner.get(key, ()), len(self.origins[table])
        for index, raw in enumerate(raws):
            place = f"{pointer}/{key}/{index}"
            if table == "shapes":
                self.add_shape(partial(read, self, raw, place), place)
            else:
                self.add(table, read(self, raw, place), place)
        check = values.index_into(len(raws), table, optional=True)
        if not offset:
            return check
        return lambda value: given + offset if (given := check(value)) >= 0 else -1

    def geometry(self, mesh: int, pointer: str, node: int = -1) -> Mesh:
        """Returns a mesh for the shape at `pointer`, with a warning if it is skinned or morphed.

        `node` is a node that shows the mesh, whose morph weights then replace the mesh's own.
        """
        geometry = self.meshes.geometry(mesh, node)
        if self.meshes.is_deformed(mesh):
            message = (
                f"mesh {mesh} is skinned or morphed; it collides at its default morph weights,"
                " and follows neither bones nor changes to the weights"
            )
            self.report.add("deformed-mesh", pointer, message)
        own = self.own_extras(self.asset.table("meshes")[mesh], _MESH_EXTRAS, f"/meshes/{mesh}")
        if "heightField" in own:
            self._grids[mesh] = own["heightField"]
        return with_exact_points(geometry, own.get("points"))

    def as_height_field(self, shape: Shape) -> Shape:
        """Returns the height field that a loaded shape was saved from, or else the shape."""
        if shape.type != "trimesh" or shape.mesh not in self._grids:
            return shape
        if shape.mesh not in self._height_fields:
            samples, size = self._grids[shape.mesh]
            self.meshes.accessors.charge(samples[0] * samples[1], f"/meshes/{shape.mesh}")
            self._height_fields[shape.mesh] = field_of_mesh(surface(shape), samples, size)
        return self._height_fields[shape.mesh] or shape

    def mesh_shape(self, kind: str, geometry: Mesh, pointer: str, mesh: int = -1) -> Shape:
        """Makes a "convex" or "trimesh" shape. Raises InputError if the mesh is degenerate."""
        points, triangles = geometry
        if extent(points)[0] < values.SMALLEST:
            problem = "its mesh has no two different points; give it a mesh with some extent"
        elif kind == "trimesh" and not len(triangles):
            problem = "its mesh has no triangles; give it faces, or make the shape convex"
        else:
            indices = triangles if kind == "trimesh" else None
            return Shape(kind, points=points, indices=indices, mesh=mesh)
        raise InputError("degenerate-shape", problem, pointer)

    def load_shape(self, index: int) -> Shape | None:
        """Returns a shape of the document, or None if it has an error.

        A shape that names a mesh is given its points on the first call.
        """
        shape, pointer = self.document.shapes[index], self.origins["shapes"][index]
        if shape.mesh >= 0 and shape.points is None and index not in self.broken_shapes:
            self.broken_shapes.add(index)
            with self.report.catching():
                read = self.mesh_shape(shape.type, self.geometry(shape.mesh, pointer), pointer)
                shape.points, shape.indices = read.points, read.indices
                shape._passed()  # a second check would copy the points, and so rebuild their hull
                self.broken_shapes.remove(index)
        return None if index in self.broken_shapes else shape

    def pointer(self, node: int, part: str, field: str = "") -> str:
        """Returns where a part of a node's physics is written. See `physics_pointer`."""
        return physics_pointer(self.asset, node, part, field)


def _version(value: Any) -> int:
    if (version := values.integer(value)) < 1:
        raise values.InvalidValue(f"must be at least 1, not {version}")
    return version


def first_users(document: PhysicsDocument, origins: dict[str, list[str]]) -> dict[str, int]:
    """Returns the first node to use each entry of the file's lists, by the entry's pointer."""
    users: dict[str, int] = {}
    for node, body in document.node_bodies.items():
        for part in (body.collider, body.trigger, body.joint):
            for table, key in _REFERENCES.items():
                if 0 <= (index := getattr(part, key, -1)) < len(origins[table]):
                    users.setdefault(origins[table][index], node)
    return users
