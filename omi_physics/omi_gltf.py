"""Reads the physics of a glTF file as model values, and writes model values or a world as glTF.

For example:

    document = load_document(json.loads(text))        # any dialect
    top_level, by_node = export_extensions(document)  # current OMI
    save_world(world, "scene.glb")
"""

from __future__ import annotations

from dataclasses import replace
from math import inf

from .gltf import extensions
from .gltf.core.container import Source, read_asset
from .gltf.core.report import Report
from .gltf.document import NodeBody, PhysicsDocument
from .gltf.read.physics import read_physics
from .gltf.write.extension_json import Extensions, omi_extensions
from .gltf.write.extras import add_options
from .gltf.write.labels import Labels
from .gltf.write.lower_filters import lower_filters
from .scene._to_gltf.saving import save_world
from .scene._to_gltf.write_back import make_masses_explicit

__all__ = [
    "SUPPORTED",
    "NodeBody",
    "PhysicsDocument",
    "export_extensions",
    "load_document",
    "save_world",
]

# The extensions that `export_extensions` writes. `load_document` reads every dialect.
SUPPORTED = (
    extensions.OMI_SHAPE,
    extensions.OMI_BODY,
    extensions.OMI_GRAVITY,
    extensions.OMI_JOINT,
)


def load_document(gltf: Source) -> PhysicsDocument:
    """Reads the physics of a dict of glTF JSON, a path or a pygltflib.GLTF2, in any dialect.

    The result is by node, and no node's scale is applied. A mesh shape has its `mesh` index, and
    also its points if its buffers can be read. Raises InputError for the first error.
    """
    if isinstance(gltf, dict) and "asset" not in gltf:
        gltf = gltf | {"asset": {"version": "2.0"}}
    report = Report(read_asset(gltf))
    with report.catching():
        context = read_physics(report.asset, report)
        if any(b.computed_mass or b.computed_center for b in context.document.node_bodies.values()):
            make_masses_explicit(context)
    report.raise_first_error()
    for index in range(len(context.document.shapes)):
        context.load_shape(index)
    return context.document


def export_extensions(doc: PhysicsDocument) -> Extensions:
    """Encodes a document as OMI: the top-level `extensions`, and each node's by its index.

    Raises ValueError for what needs new nodes or meshes, or is not in OMI. `save_world` and
    `scene.convert` handle all of those.
    """
    for index, shape in enumerate(doc.shapes):
        if shape.type in ("plane", "compound", "heightfield"):
            raise ValueError(f"shape {index} is a {shape.type}, which is not an OMI shape")
        if shape.type in ("convex", "trimesh") and shape.mesh < 0:
            raise ValueError(f"shape {index} needs the index of a glTF mesh, in `mesh`")
    for node, body in doc.node_bodies.items():
        if body.joint_bodies:
            raise ValueError(f"node {node} has an old joint, which needs a node on each body")
        if body.motion and inf in (body.motion.mass, *body.motion.inertiaDiagonal):
            raise ValueError(f"node {node} has an infinite mass or inertia, which OMI has not")
        if (
            body.gravity
            and body.gravity.shape
            and all(s is not body.gravity.shape for s in doc.shapes)
        ):
            raise ValueError(f"the shape of node {node}'s gravity must be one of `shapes`")
    bodies = {node: body.copy() for node, body in doc.node_bodies.items()}
    lowered = replace(doc, filters=[*doc.filters], node_bodies=bodies)
    lower_filters(lowered, khr=False)
    written = omi_extensions(lowered, Labels())
    add_options(lowered, written, khr=False)
    return written
