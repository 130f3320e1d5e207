"""Parses XML within limits, before any format's library sees it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..._interchange import limits
from ...diagnostics import InputError

XML_BYTES = 256 << 20
XML_DEPTH = 500  # elements within one another
ENTITY_CHARACTERS = 16 << 20  # the longest entity's length times the count of references

_OPENING_BYTES = 1 << 16  # read at a time, to find a file's root element


def parse_xml(data: bytes, name: str) -> Element:
    """Returns the root element, with entities expanded and no comments. Prefixes stay in tags.

    Raises InputError for XML that is malformed or past a limit, and for an entity that names a file
    or another entity.
    """
    limits.check(len(data), XML_BYTES, f"bytes in {name}")
    builder, parser, depth = TreeBuilder(), expat.ParserCreate(), 0
    references = data.count(b"&")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        limits.check(depth := depth + 1, XML_DEPTH, f"levels of nesting in {name}")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def declare(entity: str, is_parameter: bool, value: str | None, *_: Any) -> None:
        if value is None:
            message = f"{name}: the entity {entity!r} names a file, which is never read; inline it"
            raise InputError("forbidden-uri", message)
        if is_parameter or "&" in value:
            message = f"{name}: the entity {entity!r} is nested, and the limit is one level"
            raise InputError("too-large", f"{message}; write its text out")
        what = f"characters that the entities of {name} may expand to"
        limits.check(len(value) * references, ENTITY_CHARACTERS, what)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, declare
    parser.buffer_text = True
    try:
        parser.Parse(data.lstrip(), True)  # editors leave blank lines before the declaration
    except InputError:
        raise
    except (expat.ExpatError, ValueError, LookupError) as error:
        message = f"{name} is not valid XML: {error}" if data.strip() else f"{name} is empty"
        raise InputError("invalid-model", message) from None
    return builder.close()


def root_tag(path: Path) -> str:
    """Returns the tag of a file's root element from its opening, or "" if it has none."""
    tags: list[str] = []
    parser = expat.ParserCreate()

    def start(tag: str, _: Any) -> None:
        tags.append(tag)
        raise ValueError  # stops the parser

    parser.StartElementHandler = start
    with suppress(OSError, ValueError, LookupError, expat.ExpatError):
        if path.is_file():
            with path.open("rb") as file:
                parser.Parse(file.read(_OPENING_BYTES).lstrip(), False)
    return tags[0] if tags else ""


def refuse_xacro(root: Element, path: Path) -> None:
    """Raises InputError, with the command that expands it, if a robot still holds xacro."""
    if path.suffix.lower() == ".xacro" or any(_xacro_marks(root)):
        expanded = path.name.removesuffix(".xacro").removesuffix(".urdf")
        expanded += ".urdf" if path.suffix.lower() == ".xacro" else ".expanded.urdf"
        message = (
            f"{path.name} is xacro, whose macros must be expanded first; run:"
            f' xacro "{path}" -o "{path.with_name(expanded)}" (pip install xacro)'
        )
        raise InputError("needs-xacro", message)


def _xacro_marks(root: Element) -> Iterator[bool]:
    yield from (element.tag.startswith("xacro:") for element in root.iter())
    for part in (*root.findall("link"), *root.findall("joint")):
        values = (value for element in part.iter() for value in element.attrib.values())
        yield from ("${" in value or "$(" in value for value in values)
