"""Reports what a compiled model holds that has no counterpart."""

from __future__ import annotations

from typing import Any

import numpy as np

from .compiling import Compiled

# The fields that make a tendon more than an actuator's transmission.
_TENDON_FIELDS = ("limited", "stiffness", "damping", "frictionloss", "armature", "actfrclimited")
# For each kind of object, the fields that are lost where they are not 0, and their description.
_LOST_FIELDS = (
    ("joint", "jnt_stiffnesspoly", "the non-linear stiffness of these joints"),
    ("joint", "jnt_springyield", "the yielding of the springs of these joints"),
    ("geom", "geom_adhesion", "the adhesion of these geoms"),
    ("geom", "geom_surfacevel", "the surface velocity of these geoms"),
    ("actuator", "actuator_delay", "the delay of these actuators"),
    ("actuator", "actuator_dampingpoly", "the non-linear damping of these actuators"),
)


def report_losses(compiled: Compiled, transmissions: set[int]) -> None:
    """Lists the losses. `transmissions` are the tendons that a drive stands for."""
    model, source = compiled.model, compiled.source

    def names(kind: str, chosen: Any) -> list[str]:
        """Names the objects whose row of `chosen` is not all 0."""
        return [compiled.name(kind, index) for index in np.nonzero(chosen)[0].tolist()]

    is_lost = np.any([getattr(model, f"tendon_{each}") for each in _TENDON_FIELDS], axis=0)
    is_lost[[each for each in range(model.ntendon) if each not in transmissions]] = True
    source.report_loss("tendons have no counterpart, and are left out", names("tendon", is_lost))
    for kind, count, plural in (
        ("sensor", model.nsensor, "sensors"),
        ("flex", model.nflex, "soft bodies"),
        ("plugin", model.nplugin, "plugins"),
    ):
        source.report_loss(
            f"{plural} have no counterpart, and are left out", names(kind, np.ones(count)))
    for kind, field, what in _LOST_FIELDS:
        source.report_loss(f"{what} is left out", names(kind, getattr(model, field)))
    damped = model.dof_jntid[np.nonzero(model.dof_dampingpoly)[0]].tolist()
    source.report_loss("the non-linear damping of these joints is left out",
                       [compiled.name("joint", joint) for joint in damped])
    if model.opt.density or model.opt.viscosity:
        source.report_loss("the drag and lift of the medium's density and viscosity are left out")
    source.report("not-simulated", "the torsional and rolling friction of these geoms is not"
                  " simulated", names("geom", (model.geom_condim > 3)
                                      & (model.geom_contype | model.geom_conaffinity != 0)))
    counts = {"cameras": model.ncam, "lights": model.nlight, "skins": model.nskin,
              "custom fields": model.nnumeric + model.ntext + model.ntuple}
    left_out = ", ".join(kind for kind, count in counts.items() if count)
    source.report("not-imported", "the time step, solver settings and contact softness are MuJoCo's"
                  " own, and are not read" + f"; nor are its {left_out}" * bool(left_out))
