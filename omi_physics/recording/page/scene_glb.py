"""Builds the GLB that the replay page draws: the file's meshes, the colliders and the triggers.

A node's `extras.replay` gives the row of its body, its layer and the hub of its wheel, for it and
all below it.
"""

from __future__ import annotations

from urllib.parse import unquote

from ..._geometry.shape_types import operations
from ..._interchange.frames import Frame
from ..._interchange.values import Json
from ...diagnostics import InputError
from ...gltf.core.container import Asset
from ...gltf.core.entry import Entry
from ...gltf.core.meshes import DRACO, MeshReader, add_mesh
from ...gltf.core.packing import glb_bytes
from ...gltf.core.placing import matrix_of
from ...scene._to_gltf.visuals import visual_asset
from ...scene.spec import SceneSpec
from ..debug_meshes import STATIC_COLOUR, DebugMeshes, unit_parts
from ..wheels import turning_hubs
from .visibility import expand_instances, remove_hidden_meshes

_NODE_KEYS = ("children", "mesh", "skin", "translation", "rotation", "scale", "matrix")
# The page carries no decoder for the first two, and has lights of its own.
_UNUSED = (DRACO, "KHR_texture_basisu", "KHR_lights_punctual")
_WHITE_PNG = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)
_SEGMENTS = 32  # in a circle of a wireframe
_NAMES_LISTED = 3  # in a notice


def rest_frames(spec: SceneSpec) -> list[Frame]:
    """Returns the frame that each row's body has in the GLB."""
    world = spec.tree.world
    return [
        (world.position[body.node], world.rotation[body.node]) if body.node >= 0 else body.frame
        for body in spec.bodies
    ]


def scene_glb(spec: SceneSpec, notices: list[str] | None = None) -> bytes:
    """Returns the bytes of the GLB. Adds a line to `notices` for each kind of thing it lacks."""
    asset = visual_asset(spec)
    lacking = {
        "Draco meshes are shown without textures": _decode_draco(asset),
        "Missing textures are shown as white": _replace_missing_images(asset),
        "KTX2 textures are shown as white": _replace_ktx2_textures(asset),
    }
    debug_meshes = DebugMeshes(asset, spec)
    debug_meshes.add_missing()
    lacking["Hidden by KHR_node_visibility"] = remove_hidden_meshes(asset)
    if notices is not None:
        notices += [f"{what}: {_listed(names)}." for what, names in lacking.items() if names]
    expand_instances(asset)
    _simplify(asset, debug_meshes.material((0.55, 0.55, 0.55)))
    for row, node in enumerate(debug_meshes.nodes):
        asset.json["nodes"][node]["extras"] = {"replay": {"body": row}}
    for hub in turning_hubs(spec):
        asset.json["nodes"][hub.node]["extras"] = {"replay": {"wheel": hub.node}}
    _add_layer(debug_meshes, "colliders")
    _add_layer(debug_meshes, "triggers")
    return glb_bytes(asset)


def _listed(names: list[str]) -> str:
    """Joins the first few names, and counts the rest."""
    names = list(dict.fromkeys(names))
    more = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + f" and {more} more" * (more > 0)


def _name(entry: Entry) -> str:
    return str(entry.raw.get("name") or entry.pointer)


def _add_layer(debug_meshes: DebugMeshes, layer: str) -> None:
    """Adds a wireframe of each collider or each trigger. A trigger also gets faces, to tint."""
    asset, bodies, rests = (
        debug_meshes.asset,
        debug_meshes.spec.bodies,
        rest_frames(debug_meshes.spec),
    )
    parts = [(row, part) for row, body in enumerate(bodies) for part in getattr(body, layer)]
    if not parts:
        return
    shapes, matrices = unit_parts([part for _, part in parts])
    matrices = matrix_of(*zip(*(rests[row] for row, _ in parts), strict=True)) @ matrices
    outlines: dict[int, int] = {}
    for (row, _), shape, matrix in zip(parts, shapes, matrices, strict=True):
        if id(shape) not in outlines:
            points, edges = operations(shape).wireframe(shape, _SEGMENTS)
            outlines[id(shape)] = add_mesh(asset, points, edges[:, (0, 1, 1)])
        meshes = {True: outlines[id(shape)]}
        if layer == "triggers":
            meshes[False] = debug_meshes.mesh(shape, STATIC_COLOUR)
        for lines, mesh in meshes.items():
            tags = {"body": row, "layer": layer, "lines": lines}
            node = {"mesh": mesh, "matrix": matrix.T.ravel().tolist(), "extras": {"replay": tags}}
            asset.json["scenes"][0]["nodes"].append(asset.append("nodes", node))


def _simplify(asset: Asset, default_material: int) -> None:
    """Removes all that is not drawn. A primitive with no material gets one, or it would be dark."""
    document = asset.json
    document["nodes"] = [{k: n[k] for k in _NODE_KEYS if k in n} for n in asset.table("nodes")]
    document["scenes"], document["scene"] = [{"nodes": _roots(asset)}], 0
    used = [name for name in asset.table("extensionsUsed") if name not in _UNUSED]
    for key in ("animations", "cameras", "extensions", "extensionsRequired", "extras"):
        document.pop(key, None)
    document["extensionsUsed"] = used
    for mesh in asset.root.children("meshes"):
        mesh.raw.pop("extras", None)
        for primitive in mesh.children("primitives"):
            primitive.raw.setdefault("material", default_material)


def _roots(asset: Asset) -> list[int]:
    return list(dict.fromkeys(asset.json["scenes"][asset.json["scene"]].get("nodes", ())))


def _decode_draco(asset: Asset) -> list[str]:
    """Decompresses each Draco primitive. It keeps its triangles and material, but not its UVs.

    Returns the names of the meshes that may have lost a texture with them.
    """
    names = []
    for mesh in asset.root.children("meshes"):
        for primitive in (each for each in mesh.children("primitives") if each.extension(DRACO)):
            if asset.table("textures") and "TEXCOORD_0" in primitive.child("attributes"):
                names.append(_name(mesh))
            alone = asset.append("meshes", {"primitives": [primitive.raw]})
            decoded = add_mesh(asset, *MeshReader(asset).geometry(alone))
            plain: Json = asset.json["meshes"][decoded]["primitives"][0]
            del asset.json["meshes"][alone:]
            kept = {key: primitive.raw[key] for key in ("material",) if key in primitive}
            primitive.raw.clear()
            primitive.raw.update(plain | kept)
    return names


def _replace_missing_images(asset: Asset) -> list[str]:
    """Replaces each image that cannot be embedded by white, and returns their file names."""
    names = []
    for image in asset.root.children("images"):
        try:
            if "uri" in image:
                asset.fetch(image)
        except InputError:
            uri = str(image.raw["uri"])
            names.append(_name(image) if uri.startswith("data:") else unquote(uri))
            image.raw.update(uri=_WHITE_PNG, mimeType="image/png")
    return names


def _replace_ktx2_textures(asset: Asset) -> list[str]:
    """Gives each KTX2 texture its fallback image. Returns the names of those that get white."""
    names = []
    for texture in asset.root.children("textures"):
        if texture.extension("KHR_texture_basisu"):
            del texture.raw["extensions"]
            if "source" not in texture:
                texture.raw["source"] = asset.append("images", {"uri": _WHITE_PNG})
                names.append(_name(texture))
    return names
