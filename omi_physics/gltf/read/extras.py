"""Reads `extras.omiSim`, which holds what no dialect has a field for."""

from __future__ import annotations

from dataclasses import fields
from functools import partial
from typing import Any, TypeVar

from ..._interchange import values
from ..._interchange.values import Converter, InvalidValue, Json
from ..._util.checks import FieldError
from ..._util.schema import Table
from ...model.options import (
    NO_JOINT_OPTIONS,
    BodyOptions,
    Coupling,
    JointOptions,
    PairFriction,
    WorldOptions,
)
from ...model.water import Water
from .. import extensions
from ..core.report import Schema
from ..document import NodeBody
from .context import ReadContext

Options = TypeVar("Options", bound=Table)

_BY_TYPE: dict[Any, Converter[Any]] = {
    "bool": values.boolean,
    "int": values.integer,
    "float": values.bound,
    "str": values.text,
    "Vec3": values.vector,
    "PerAxis": lambda given: (
        values.each(values.bound) if type(given) is list else values.bound)(given),
    "tuple[float, ...]": values.each(values.number),
    "tuple[bool, ...]": lambda given: _three(values.each(values.boolean)(given)),
    "tuple[PairFriction, ...]": values.array,
    "tuple[Coupling, ...]": lambda given: values.each(_coupling)(given),
    "Water": values.mapping,
}


def _three(flags: tuple[bool, ...]) -> tuple[bool, ...]:
    if len(flags) != 3:
        raise InvalidValue(f"must be true or false for each of 3 axes, not {values.quoted(flags)}")
    return flags


def _coupling(raw: Any) -> Coupling:
    """Converts one entry of `couplings`."""
    schema: Schema = {"leader": values.text, "ratio": values.number, "offset": values.number}
    if "leader" not in values.mapping(raw) or raw.keys() - schema.keys():
        raise InvalidValue("must list objects that have a leader, and may have a ratio and an"
                           f" offset, not {values.quoted(raw)}")
    try:
        return Coupling(**{key: schema[key](given) for key, given in raw.items()})
    except FieldError as error:
        raise InvalidValue(f"has an entry whose {error}") from None


def _schema_of(kind: type[Any]) -> Schema:
    """Checks the JSON type of each field. The class itself checks the ranges."""
    return {each.name: _BY_TYPE[str(each.type).removesuffix(" | None")] for each in fields(kind)}


_BODY, _JOINT, _WORLD, _WATER = map(_schema_of, (BodyOptions, JointOptions, WorldOptions, Water))


def _build(context: ReadContext, kind: type[Options], given: Json, pointer: str) -> Options:
    report, pointer = context.report, f"{pointer}/extras/{extensions.EXTRAS_KEY}"
    if "water" in given:
        settings = report.fields(given["water"], _WATER, f"{pointer}/water")
        given["water"] = report.build(Water, settings, f"{pointer}/water")
    return report.build(kind, given, pointer) or kind()


def read_body_extras(context: ReadContext, raw: Any, pointer: str, body: NodeBody) -> bool:
    """Reads the options on a node's body extension. Returns whether it is marked `static`."""
    if type(raw) is not dict or "extras" not in raw:
        return False
    given = context.own_extras(raw, {**_BODY, "static": values.boolean}, pointer)
    is_static = bool(given.pop("static", False))
    if given:
        body.options = _build(context, BodyOptions, given, pointer)
    return is_static


def read_joint_extras(context: ReadContext, raw: Any, pointer: str) -> JointOptions:
    """Reads the options of the joint on a node."""
    given = context.own_extras(raw, _JOINT, pointer)
    return _build(context, JointOptions, given, pointer) if given else NO_JOINT_OPTIONS


def check_node_extras(context: ReadContext, node: int) -> None:
    """Checks the version and the mark on a joint's node, which `joint_origin` reads."""
    context.own_extras(context.tree.nodes[node], {"jointOf": values.text}, f"/nodes/{node}")


def read_world_extras(context: ReadContext) -> None:
    """Reads the options on the document's body extension. The materials must have been read."""
    found = context.report.get(context.asset.json, "extensions", values.mapping, "", {})
    for name in (extensions.KHR_BODY, extensions.OMI_BODY):
        pointer = f"/extensions/{name}"
        schema = {**_WORLD, "pairFriction": values.each(partial(_pair_friction, context, pointer))}
        if given := context.own_extras(found.get(name), schema, pointer):
            context.document.options = _build(context, WorldOptions, given, pointer)


def _pair_friction(context: ReadContext, extension: str, raw: Any) -> PairFriction:
    """Converts one entry of `pairFriction`, whose indices are into the extension's materials."""
    keys = [each.name for each in fields(PairFriction)]
    if values.mapping(raw).keys() != set(keys):
        raise InvalidValue(f"must list objects of {', '.join(keys)}, not {values.quoted(raw)}")
    origins = enumerate(context.origins["materials"])
    own = [index for index, origin in origins if origin.startswith(f"{extension}/")]
    a, b = values.each(values.index_into(len(own), "materials", optional=True), 2)(raw["materials"])
    own.append(-1)
    try:
        return PairFriction((own[a], own[b]), *(values.number(raw[key]) for key in keys[1:]))
    except FieldError as error:
        raise InvalidValue(f"has an entry whose {error}") from None
