"""Makes the nodes that bodies and the world carry: groups, markers, meshes and colliders."""

from __future__ import annotations

from pxr import UsdGeom, UsdLux, UsdSkel

from ..._interchange.frames import Frame
from ..visuals import NodeSpec
from .bodies import Bodies
from .layers import Layers
from .prims import Prim
from .scene import UsdScene, frame_in
from .visuals import DRAWN_TYPES, VisualReader


def _unshown_kind(prim: Prim) -> str:
    """Returns the plural for a camera, a light or a skeleton, and "" for any other prim."""
    if prim.prim.IsA(UsdGeom.Camera):
        return "cameras"
    if prim.prim.HasAPI(UsdLux.LightAPI):
        return "lights"
    return "skeletons" if prim.prim.IsA(UsdSkel.Skeleton) else ""


def read_nodes(scene: UsdScene, bodies: Bodies, layers: Layers, joints: set[str]) -> list[NodeSpec]:
    """Returns a node for each collider, each visible shape and each Xform that leads to no body.

    A node leaves its name to a body or one of the `joints` that has it, as users call those so.
    """
    visuals, nodes = VisualReader(scene, layers), list[NodeSpec]()
    taken = joints | {body.prim.name for body in bodies.all}
    groups: dict[Prim | None, int] = {}  # the node of each prim that holds others

    def place(prim: Prim) -> tuple[int, Frame, int]:
        """Returns the row, the frame and the parent of a node at a prim."""
        body, frame = bodies.nearest(prim), scene.frame(prim)
        parent = -1
        if prim.parent and not (body and body.prim in (prim, prim.parent)):
            if prim.parent not in groups:
                add_group(prim.parent)
            parent = groups[prim.parent]
        return (
            (body.row, frame_in(scene.frame(body.prim), frame), parent)
            if body
            else (-1, frame, parent)
        )

    def named(prim: Prim, role: str, is_shared: bool = False) -> str:
        return f"{prim.name}_{role}" if is_shared or prim.name in taken else prim.name

    def add_group(prim: Prim) -> None:
        node = NodeSpec(named(prim, "group", prim.type in DRAWN_TYPES), *place(prim))
        groups[prim] = len(nodes)
        nodes.append(node)

    shown, parents = set(), {prim.parent for prim in scene.prims}
    of_bodies = {body.prim for body in bodies.all}
    for prim in scene.prims:
        if prim.type in DRAWN_TYPES and prim.is_drawn:
            surfaces, scale = visuals.of(prim)
            if surfaces:
                shown.add(prim)
                nodes.append(NodeSpec(named(prim, "visual"), *place(prim), surfaces, scale))
        elif prim.is_drawn and prim.prim.IsA(UsdGeom.Gprim):
            scene.log.add_grouped("missing-visual", prim.path, f"a {prim.type} is not shown")
        elif kind := _unshown_kind(prim):
            scene.log.add_grouped("not-imported", prim.path, f"{kind} are left out")
        elif prim.type == "Xform" and prim not in parents and prim not in of_bodies:
            add_group(prim)
    for body in bodies.all:
        for number, (collider, prim, _) in enumerate(body.colliders):
            parent = place(prim)[2] if bodies.nearest(prim) is body else -1
            name = named(prim, "collider", prim in shown)
            nodes.append(NodeSpec(name, body.row, collider[1:3], parent, collider=number))
    return nodes
