"""Maps a compiled model's equality constraints to joints and couplings."""

from __future__ import annotations

import numpy as np

from ..._interchange.frames import Frame
from ...model import IDENTITY, Joint
from ...model.options import Coupling
from .._imported import axes
from ..spec import JointSpec
from .compiling import as_frame
from .tree import Tree


def add_equalities(tree: Tree) -> None:
    """Adds a ball joint for each `connect`, a fixed one for each `weld`, and couplings."""
    compiled, model, lost, inactive = tree.compiled, tree.model, [], []
    taken = {joint.name for joint in tree.joints.values()}
    for index in range(model.neq):
        kind, name = compiled.word("mjtEq", model.eq_type[index]), compiled.name("equality", index)
        if not (model.eq_active0[index] and compiled.enabled("equality")):
            inactive.append(name)
        elif kind in ("connect", "weld"):
            name += f"_{kind}" * (name in taken)
            tree.mechanism.joints.append(_attachment(tree, index, name, kind == "weld"))
        elif kind == "joint":
            _couple(tree, index, name)
        else:
            lost.append(name)
    tree.source.report_loss("these equalities have no counterpart, and are left out", lost)
    tree.source.report("not-imported", "these equalities are not active", inactive)


def _attachment(tree: Tree, index: int, name: str, is_weld: bool) -> JointSpec:
    model, data = tree.model, tree.model.eq_data[index]
    ends = int(model.eq_obj1id[index]), int(model.eq_obj2id[index])
    frames: list[Frame]
    if tree.compiled.word("mjtObj", model.eq_objtype[index]) == "site":
        frames = [as_frame(model.site_pos[site], model.site_quat[site]) for site in ends]
        ends = int(model.site_bodyid[ends[0]]), int(model.site_bodyid[ends[1]])
    elif is_weld:  # the anchor in the second body, that in the first, and the second's rotation
        frames = [as_frame(data[3:6], data[6:10]), (tuple(data[:3].tolist()), IDENTITY)]
    else:
        frames = [(tuple(data[at : at + 3].tolist()), IDENTITY) for at in (0, 3)]
    a, b = (tree.links[body] for body in ends)
    definition = Joint(axes.lock(axes.ALL, axes.ALL if is_weld else ()))
    # An equality does not keep its bodies from colliding.
    return JointSpec(name, definition, a, b, frames[0], frames[1], collide=True)


def _couple(tree: Tree, index: int, name: str) -> None:
    """Makes one joint follow another, or holds it still."""
    model = tree.model
    follower, leader = int(model.eq_obj1id[index]), int(model.eq_obj2id[index])
    offset, ratio, *higher = model.eq_data[index, :5].tolist()
    joint = tree.joints[follower]
    offset += float(model.qpos0[model.jnt_qposadr[follower]])
    if leader < 0:
        joint.definition.limits.append(axes.on_free_axis(tree.kind(follower), offset, offset))
        return
    if np.any(higher):
        tree.source.report_loss(f"equality {name!r} keeps only the linear part of its polynomial")
    offset -= ratio * float(model.qpos0[model.jnt_qposadr[leader]])
    coupling = Coupling(tree.joints[leader].name, ratio, offset)
    joint.options = joint.options.replaced(couplings=(*joint.options.couplings, coupling))
