"""What Godot's suffixes and Unreal's prefixes in a node's name ask for."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..model import DYNAMIC, STATIC


class Hint(NamedTuple):
    stem: str  # the name without the hint
    shape: str | None = None
    motion: str | None = None
    proxy: bool = False  # the mesh is only a collider, for the mesh called `stem`


_GODOT = {
    "col": ("trimesh", STATIC, False),
    "convcol": ("hull", STATIC, False),
    "colonly": ("trimesh", STATIC, True),
    "convcolonly": ("hull", STATIC, True),
    "rigid": (None, DYNAMIC, False),
}
_UNREAL = {"UCX": "hulls", "UBX": "box", "USP": "sphere", "UCP": "capsule"}

# Blender numbers a copy by adding ".001" after the suffix.
_SUFFIXED = re.compile(rf"(.*)[-_$]({'|'.join(_GODOT)})([\d.\s_]*)", re.IGNORECASE | re.DOTALL)
_PREFIXED = re.compile(rf"({'|'.join(_UNREAL)})_(.*)", re.IGNORECASE | re.DOTALL)
_NUMBER = re.compile(r"[._]\d+\Z")


def hint_in(name: str) -> Hint:
    if match := _PREFIXED.fullmatch(name):
        return Hint(match[2], _UNREAL[match[1].upper()], proxy=True)
    if match := _SUFFIXED.fullmatch(name):
        return Hint(match[1] + match[3].rstrip(), *_GODOT[match[2].lower()])
    return Hint(name)


def targets_of(proxy: Hint) -> list[str]:
    """The names that a proxy may stand for, likeliest first: Rock_01.002, Rock_01, Rock."""
    once = _NUMBER.sub("", proxy.stem)
    return [proxy.stem, once, _NUMBER.sub("", once)]
