"""Reads the fields of JSON objects, and logs each fault without stopping."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from ..._interchange.diagnostic_log import DiagnosticLog
from ..._interchange.values import Converter, InvalidValue, Json, escaped, quoted
from ..._util.checks import FieldError
from ..._util.spelling import suggestion
from ...diagnostics import Diagnostic
from .container import Asset

T = TypeVar("T")
Schema: TypeAlias = Mapping[str, Converter[Any]]

_SUBJECT = re.compile(r"(?:/extensions/\w+)?/([A-Za-z]+)/(\d+)")
_SINGULAR = {
    "meshes": "mesh",
    "colliders": "shape",
    "physicsMaterials": "material",
    "collisionFilters": "filter",
    "physicsJoints": "joint",
    "physicsJointLimits": "joint",
}


def node_name(node: Any) -> str:
    """Returns a node's name, safe to print and in Unicode NFC form, or "" if it has none."""
    name = node.get("name") if type(node) is dict else None
    if type(name) is not str:
        return ""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


class Report(DiagnosticLog):
    """The diagnostic log of one glTF asset, with the means to read its JSON and log the faults."""

    def __init__(self, asset: Asset) -> None:
        super().__init__()
        self.asset = asset
        # Returns the first node to use each shape, material, filter or joint, by its pointer.
        self.users: Callable[[], Mapping[str, int]] = dict

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The diagnostics. If the asset was translated, they have no pointer into its JSON.

        The user has no such file, and each message names its node.
        """
        found = super().diagnostics
        if not self.asset.sources:
            return found
        own = {each.pointer for each in self.asset.warnings}
        return [each if each.pointer in own else replace(each, pointer="") for each in found]

    def add_asset_warnings(self) -> None:
        """Adds the warnings that reading the asset's file gave."""
        for found in self.asset.warnings:
            self.add_grouped(found.code, found.pointer, found.message)

    def require(self, raw: Any, keys: Collection[str], pointer: str) -> bool:
        """Tells whether `raw` is an object with all these keys, and reports it if not."""
        if type(raw) is not dict:
            self.add("invalid-value", pointer, f"must be an object, not {quoted(raw)}")
            return False
        missing = [key for key in keys if key not in raw]
        for key in missing:
            self.add("missing-field", pointer, f"{key} is missing; add it")
        return not missing

    def get(self, raw: Json, key: str, convert: Converter[T], pointer: str, default: Any) -> T:
        """Converts one field of the object at `pointer`. Returns `default` if absent or invalid."""
        result: T = default
        if key in raw:
            try:
                result = convert(raw[key])
            except InvalidValue as refusal:
                self.add(refusal.code, f"{pointer}/{key}", f"{key} {refusal.problem}")
        return result

    def fields(self, raw: Any, schema: Schema, pointer: str) -> Json:
        """Converts the fields of an object by a schema. Invalid and unknown ones are left out."""
        result: Json = {}
        if type(raw) is not dict:
            self.require(raw, (), pointer)
            return result
        for key, value in raw.items():
            if key not in schema:
                self._unknown(key, value, schema, pointer)
                continue
            try:
                result[key] = schema[key](value)
            except InvalidValue as refusal:
                self.add(refusal.code, f"{pointer}/{key}", f"{key} {refusal.problem}")
        return result

    def build(
        self, kind: Callable[..., T], fields: Json, pointer: str, file_keys: Json | None = None
    ) -> T | None:
        """Constructs a model value, reporting and dropping each field that it rejects.

        `file_keys` gives a field's key in the file, where that differs from its name in the model.
        Returns None if the value cannot be made even so.
        """
        while True:
            try:
                return kind(**fields)
            except FieldError as error:
                key = (file_keys or {}).get(error.field, error.field)
                given = error.field in fields
                self.add(
                    "invalid-value",
                    f"{pointer}/{key}" if given else pointer,
                    f"{key} {error.problem}",
                )
                if not given:
                    return None
                del fields[error.field]

    def _unknown(self, key: str, value: Any, schema: Schema, pointer: str) -> None:
        if key == "extensions" and type(value) is dict:
            for name in value:
                message = f"the extension {quoted(name)} is not simulated"
                self.add_grouped("not-simulated", f"{pointer}/extensions/{escaped(name)}", message)
        elif key not in ("name", "extras"):
            cure = suggestion(key, schema) or "; remove it, or move it into extras"
            message = f"the field {quoted(key)} is unknown here and is ignored{cure}"
            self.add_grouped("unknown-field", f"{pointer}/{escaped(key)}", message)

    def node(self, index: int) -> str:
        """Returns what messages call a node: its name, or else its index."""
        name = node_name(self.asset.json["nodes"][index])
        return f"node {name[:80]!r}" if name else f"node {index}"

    def subjects(self, pointers: Sequence[str]) -> list[str]:
        """Names the node or the table entry that each pointer leads into."""
        users = self.users() if pointers else {}
        return [self._subject(pointer, users) for pointer in pointers]

    def _subject(self, pointer: str, users: Mapping[str, int]) -> str:
        if not (match := _SUBJECT.match(pointer)):
            return ""
        table, index = match[1], int(match[2])
        if pointer.startswith("/nodes/"):
            return self.node(index)
        subject = f"{_SINGULAR.get(table, table.removesuffix('s'))} {index}"
        return f"{subject} of {self.node(users[match[0]])}" if match[0] in users else subject
