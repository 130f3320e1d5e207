"""Makes colliders and visuals of a compiled model's geoms, and named nodes of its sites."""

from __future__ import annotations

import io
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._interchange.frames import Frame, compose_frames
from ..._util.checks import FieldError
from ...hull import convex_hull
from ...model import ORIGIN, Shape
from .._imported.links import Y_TO_Z, LinkCollider, LinkVisual
from ..visuals import Surface, VisualMaterial, shape_surface
from .compiling import Compiled, as_frame
from .contacts import Contacts
from .tree import Tree

_SHOWN_GROUPS = 3  # MuJoCo's viewer starts with the groups below this one
_DEFAULT_COLOR = (0.5, 0.5, 0.5, 1.0)  # of a geom; any other overrides its material's
_PLANE_HALF_SIDE = 10.0  # m, to which an endless plane is drawn
_ALONG_Z = ("plane", "hfield", "capsule", "cylinder")  # these lie along Y in a `Shape`


def add_geoms(tree: Tree) -> None:
    """Gives the links their colliders, visuals and sites."""
    compiled, model, links = tree.compiled, tree.model, tree.mechanism.links
    geoms, contacts = _Geoms(compiled), Contacts(tree)
    approximated, hidden, unshown = [], [], set(range(model.ntex))
    for geom in range(model.ngeom):
        link, name = links[tree.links[model.geom_bodyid[geom]]], compiled.given_name("geom", geom)
        kind = compiled.word("mjtGeom", model.geom_type[geom])
        if kind in ("mesh", "sdf") and model.geom_dataid[geom] in compiled.missing_meshes:
            continue
        frame: Frame = as_frame(model.geom_pos[geom], model.geom_quat[geom])
        if kind in _ALONG_Z:
            frame = compose_frames(frame, (ORIGIN, Y_TO_Z))
        try:
            if compiled.collides(geom):
                shape, groups = geoms.shape(geom, kind), contacts.groups(geom)
                collider = LinkCollider(name, shape, frame, contacts.material(geom), groups)
                link.colliders.append(collider)
                approximated += [name or link.name] * (kind == "ellipsoid")
                if kind == "sdf":
                    compiled.source.report_loss(
                        f"a signed distance field of {link.name!r} collides as its convex hull")
            material_shown = geoms.material(geom)
            if model.geom_group[geom] < _SHOWN_GROUPS and material_shown.color[3] > 0:
                surface = geoms.surface(geom, kind, material_shown)
                link.visuals.append(LinkVisual(name, frame, (surface,)))
                if surface.uvs is not None:
                    unshown.discard(geoms.colour_texture(int(model.geom_matid[geom])))
            elif not compiled.collides(geom):
                hidden.append(name or link.name)
        except FieldError as error:
            message = f"body {link.name!r}: geom {compiled.name('geom', geom)!r}: its {error}"
            compiled.source.report("degenerate-shape", message)
    contacts.finish()
    compiled.source.report(
        "approximated-shape", "ellipsoids collide as convex hulls within them", approximated)
    compiled.source.report(
        "not-imported", "geoms that are hidden and do not collide give only their mass", hidden)
    compiled.source.report(
        "not-imported", "a texture is shown only as the colour of a plane or of a mesh that has"
        " coordinates, and not if it is a cube map, so these are left out",
        [compiled.name("texture", index) for index in sorted(unshown)])
    for site in range(model.nsite):
        frame = as_frame(model.site_pos[site], model.site_quat[site])
        marker = LinkVisual(compiled.given_name("site", site), frame)
        links[tree.links[model.site_bodyid[site]]].visuals.append(marker)


class _Geoms:
    """Converts each mesh and texture of a model once."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled, self.model = compiled, compiled.model
        self._hulls: dict[int, Shape] = {}
        self._meshes: dict[int, Surface] = {}
        self._surfaces: dict[tuple[object, ...], Surface] = {}
        self._textures: dict[int, bytes] = {}

    def shape(self, geom: int, kind: str) -> Shape:
        """Returns a geom's shape. As in MuJoCo, a mesh is its hull and a plane is endless."""
        size, index = self.model.geom_size[geom], int(self.model.geom_dataid[geom])
        if kind == "sphere":
            return Shape.sphere(size[0])
        if kind == "box":
            return Shape.box(tuple(2 * size))
        if kind in ("capsule", "cylinder"):
            return (Shape.capsule if kind == "capsule" else Shape.cylinder)(2 * size[1], size[0])
        if kind == "plane":
            return Shape.plane()
        if kind == "ellipsoid":
            return Shape.convex(_unit_ball().points * size)
        if kind == "hfield":
            x, y, height, _ = self.model.hfield_size[index].tolist()
            rows, columns = self.model.hfield_nrow[index], self.model.hfield_ncol[index]
            samples = self.model.hfield_data[self.model.hfield_adr[index] :][: rows * columns]
            heights = samples.astype(float).reshape(rows, columns)[::-1].T  # its Y becomes -Z
            return Shape.heightfield(heights * height, (2 * x, 2 * y))
        if index not in self._hulls:
            points = self._part("vert", index).astype(float)
            self._hulls[index] = Shape.convex(convex_hull(points)[0])
        return self._hulls[index]

    def surface(self, geom: int, kind: str, material: VisualMaterial) -> Surface:
        """Returns what is drawn of a geom. Like geoms give one object."""
        size, index = self.model.geom_size[geom], int(self.model.geom_dataid[geom])
        if (key := (kind, index, *size.tolist(), material)) in self._surfaces:
            return self._surfaces[key]
        if kind in ("mesh", "sdf"):
            surface = replace(self._mesh(index), material=material)
        elif kind == "ellipsoid":
            ball = _unit_ball()
            normals = ball.points / size
            surface = Surface(ball.points * size, ball.triangles, normals, material=material)
        elif kind == "plane":
            x, z = (2 * (half or _PLANE_HALF_SIDE) for half in size[:2].tolist())
            surface = self._tiled(geom, shape_surface(Shape.plane(x, z), material), (x, z))
        else:
            surface = shape_surface(self.shape(geom, kind), material)
        self._surfaces[key] = surface
        return surface

    def _tiled(self, geom: int, plane: Surface, sides: tuple[float, float]) -> Surface:
        """Gives a plane the coordinates that repeat its texture."""
        if not plane.material.texture:
            return plane
        material = self.model.geom_matid[geom]
        tile = 2.0 if self.model.mat_texuniform[material] else np.array(sides)
        return replace(plane, uvs=plane.points[:, ::2] / tile * self.model.mat_texrepeat[material])

    def _part(self, table: str, mesh: int) -> NDArray[Any]:
        """Returns a mesh's rows of `mesh_vert`, `mesh_normal` or `mesh_texcoord`."""
        rows, start, count = (
            getattr(self.model, f"mesh_{table}{suffix}") for suffix in ("", "adr", "num"))
        return np.array(rows[start[mesh] : start[mesh] + count[mesh]])

    def _mesh(self, mesh: int) -> Surface:
        """Returns a mesh with one index for each corner, and not one for each attribute."""
        if mesh not in self._meshes:
            model = self.model
            faces = slice(start := model.mesh_faceadr[mesh], start + model.mesh_facenum[mesh])
            has_uvs = model.mesh_texcoordadr[mesh] >= 0
            tables = [model.mesh_face, model.mesh_facenormal]
            tables += [model.mesh_facetexcoord] if has_uvs else []
            corners = np.stack([table[faces].ravel() for table in tables], axis=1)
            used, triangles = np.unique(corners, axis=0, return_inverse=True)
            self._meshes[mesh] = Surface(
                self._part("vert", mesh)[used[:, 0]], triangles.reshape(-1, 3),
                self._part("normal", mesh)[used[:, 1]],
                self._part("texcoord", mesh)[used[:, 2]] if has_uvs else None)
        return self._meshes[mesh]

    def material(self, geom: int) -> VisualMaterial:
        """Returns a geom's look."""
        model, index = self.model, int(self.model.geom_matid[geom])
        color = tuple(model.geom_rgba[geom].astype(float).round(6).tolist())
        if index < 0:
            return VisualMaterial(color=color)
        if color == _DEFAULT_COLOR:
            color = tuple(model.mat_rgba[index].astype(float).round(6).tolist())
        roughness = float(model.mat_roughness[index])  # negative where it is not given
        return VisualMaterial(
            self.compiled.given_name("material", index), color,
            max(float(model.mat_metallic[index]), 0.0),
            roughness if roughness >= 0 else 1 - 0.7 * float(model.mat_shininess[index]),
            self._texture(index),
            tuple(each * float(model.mat_emission[index]) for each in color[:3]))

    def colour_texture(self, material: int) -> int:
        """Returns the index of a material's colour texture, or -1 if it has none or a cube map."""
        if material < 0:
            return -1
        model, roles = self.model, self.compiled.mujoco.mjtTextureRole
        index = max(int(model.mat_texid[material, int(role)])
                    for role in (roles.mjTEXROLE_RGB, roles.mjTEXROLE_RGBA))
        is_flat = index >= 0 and self.compiled.word("mjtTexture", model.tex_type[index]) == "2d"
        return index if is_flat else -1

    def _texture(self, material: int) -> bytes | None:
        """Returns a material's colour texture as a PNG."""
        from PIL import Image

        model = self.model
        if (index := self.colour_texture(material)) < 0:
            return None
        if index not in self._textures:
            shape = model.tex_height[index], model.tex_width[index], model.tex_nchannel[index]
            pixels = model.tex_data[model.tex_adr[index] :][: np.prod(shape)].reshape(shape)
            image = Image.fromarray(pixels[..., 0] if shape[2] == 1 else pixels)
            image.save(stored := io.BytesIO(), "PNG")
            self._textures[index] = stored.getvalue()
        return self._textures[index]


def _unit_ball() -> Surface:
    return shape_surface(Shape.sphere(1), VisualMaterial())
