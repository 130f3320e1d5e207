"""Writes docs/api.md and docs/api/ from the library's signatures, docstrings and comments.

Run it as `python -m tools.make_api_reference`, so that it reads the checkout's code.
"""

from __future__ import annotations

import ast
import dataclasses
import enum
import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).parents[1] / "docs"

# For each page, its title, and its modules with the page of the manual that explains each.
PAGES = {
    "world": ("Worlds", {"world": "world", "accuracy": "world"}),
    "model": ("Shapes, materials and mass", {
        "model": "world", "gravity": "world", "massprops": "world", "hull": "cooking",
        "mathutil": None}),
    "joints": ("Joints", {"joints": "joints"}),
    "queries": ("Events and queries", {
        "contactevents": "events", "raycast": "queries", "queries": "queries"}),
    "scene": ("Scenes and files", {
        "scene": "loading", "scene.hierarchy": "bodies", "scene.settings": "sim-toml",
        "scene.validation": "diagnostics", "scene.inspection": "loading",
        "scene.convert": "converting", "scene.comparison": "comparing", "omi_gltf": "converting",
        "cookery": "cooking", "cookery.folders": "cooking-folders", "diagnostics": "diagnostics"}),
    "recording": ("Recording and regression tests", {
        "recording": "output-formats", "recording.settle": "settling",
        "recording.page": "watching", "recording.pictures": "pictures",
        "recording.pictures.sheets": "pictures", "regression": "baselines", "audit": "audit"}),
    "game": ("Characters and vehicles", {
        "kinematic": "bodies", "character": "characters", "sliding": "characters",
        "vehicle": "vehicles"}),
    "planar": ("2D", {"planar": "planar"}),
    "engines": ("Threads, backends and other engines", {
        "threaded": "threads", "backend": "gpu", "glcompute": "gpu", "engines": "engines",
        "engines.rapier": "engines"}),
}  # fmt: skip

# The public names of modules that have no `__all__` and define helpers too.
NAMES = {
    "scene.hierarchy": ["Node", "Pose"],
    "scene.settings": ["Settings", "read_settings"],
    "scene.validation": ["validate"],
    "scene.inspection": ["inspect_scene"],
    "scene.convert": ["convert", "Conversion"],
    "scene.comparison": ["diff_scenes", "Difference"],
    "recording.settle": ["settle", "Settled"],
}

# Classes that only the library constructs. Their constructors are left out.
OPAQUE = {"Snapshot", "Node", "RecordingStopped", "Scene"}

GENERATED = "<!-- Written by tools/make_api_reference.py. Edit the docstrings, not this. -->"
INTRODUCTION = """\
# API reference

All modules are under `omi_physics`. A vector is any sequence of three numbers, and `i` is a body's
index in the world's columns. A name is public if the manual gives it or its module's `__all__`
lists it. Any other may change.
"""


class Entry(NamedTuple):
    """One documented name."""

    title: str  # the name, with its parameters if it is callable
    text: str


def module_named(name: str):
    return importlib.import_module(f"omi_physics.{name}")


def public_names(name: str) -> dict[str, object]:
    """Returns a module's public objects by name.

    They are those in its `__all__`, or else in NAMES, or else the classes and functions that it
    defines.
    """
    module = module_named(name)
    names = getattr(module, "__all__", None) or NAMES.get(name) or [
        key for key, thing in vars(module).items()
        if not key.startswith("_") and is_definition(thing)
        and f"{thing.__module__}.".startswith(f"{module.__name__}.")
    ]
    return {key: getattr(module, key) for key in names}


def is_definition(thing: object) -> bool:
    return inspect.isclass(thing) or inspect.isroutine(thing)


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith("omi_physics")


def docstring(thing: object) -> str:
    """Returns an object's own docstring, or "" if it has none or only a generated one."""
    text = inspect.cleandoc(thing.__doc__ or "")
    made_up = inspect.isclass(thing) and text.startswith(f"{thing.__name__}(")
    return "" if made_up else text


@cache
def comments(module: str) -> dict[str, str]:
    """Returns the comment on each assignment of a module, by `NAME` or `Class.name`.

    That is the comment lines just above the assignment, and the one at the end of its first line.
    """
    file = getattr(sys.modules[module], "__file__", None) or ""
    source = Path(file).read_text("utf-8") if file.endswith(".py") else ""
    lines, body = source.splitlines(), ast.parse(source).body
    statements = [("", each) for each in body]
    for kind in (each for each in body if isinstance(each, ast.ClassDef)):
        statements += [(f"{kind.name}.", each) for each in kind.body]
    found = {}
    for prefix, statement in statements:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            number = statement.lineno - 1
            parts = [lines[number].partition("  # ")[2]]
            while lines[number := number - 1].lstrip().startswith("# "):
                parts.insert(0, lines[number].lstrip()[2:])
            found[prefix + ast.unparse(target)] = " ".join(parts).strip()
    return found


def describe_constant(name: str, value: object) -> str:
    """Returns the comment where a constant is assigned, which may be in a private module."""
    holders = [
        key for key, module in sorted(sys.modules.items())
        if key.startswith("omi_physics") and vars(module).get(name) is value
    ]
    return next(filter(None, (comments(key).get(name) for key in holders)), "")


class _Elided:
    def __repr__(self) -> str:
        return "..."


def call(name: str, function: object) -> str:
    """Formats `name(parameters)`, without annotations. A long default is shown as `...`."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception with no constructor of its own
        return name
    shown = []
    for each in parameters:
        if each.default is not each.empty and re.search(r"<|.{40}", repr(each.default)):
            each = each.replace(default=_Elided())
        if each.name != "self" and not each.name.startswith("_"):
            shown.append(each.replace(annotation=each.empty))
    return f"{name}{inspect.Signature(shown)}"


def field_names(kind: type) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(kind.__members__ if issubclass(kind, enum.Enum) else getattr(kind, "_fields", ()))


def members(kind: type, documented: set[type]) -> Iterator[Entry]:
    """Yields a class's public methods, properties and columns, and its fields with a comment.

    What it inherits from a base in `documented` is left out, unless overridden with a docstring.
    """
    inherited = {layer for base in kind.__mro__[1:] if base in documented for layer in base.__mro__}
    fields, layers = field_names(kind), [layer for layer in kind.__mro__ if is_ours(layer)]
    names = [name for layer in reversed(layers) for name in vars(layer)]
    for name in dict.fromkeys([*fields, *names]):
        if name.startswith("_"):
            continue
        if name in fields:
            own = (layer for layer in layers if layer not in inherited)
            texts = (comments(each.__module__).get(f"{each.__name__}.{name}") for each in own)
            if text := next(filter(None, texts), ""):
                yield Entry(name, text)
            continue
        definitions = [(layer, vars(layer)[name]) for layer in layers if name in vars(layer)]
        member = definitions[0][1]
        if not hasattr(type(member), "__get__") or inspect.ismemberdescriptor(member):
            continue  # a plain class attribute or a slot
        described = [(layer, docstring(each)) for layer, each in definitions if docstring(each)]
        layer, text = described[0] if described else (definitions[-1][0], "")
        if layer not in inherited:
            is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
            yield Entry(call(name, getattr(kind, name)) if is_method else name, text)


def heading_entry(name: str, thing: object) -> Entry:
    """Returns the entry for a module's class, function or constant."""
    if not is_definition(thing):
        value = f" = {thing!r}" if isinstance(thing, int | float | str) else ""
        return Entry(name + value, describe_constant(name, thing))
    if isinstance(thing, enum.EnumType):
        return Entry(f"{name}: {', '.join(thing.__members__)}", docstring(thing))
    return Entry(name if name in OPAQUE else call(name, thing), docstring(thing))


class Reference:
    """Builds the pages. A class or member that appears twice is described once, and linked to."""

    def __init__(self) -> None:
        self.blank: list[str] = []  # the names that have no description
        self._homes: dict[object, tuple[str, str, str]] = {}  # page, module and name
        self._described: dict[Entry, type] = {}  # the first class that has each member
        for page, (_, modules) in PAGES.items():
            for module in modules:
                for name, thing in public_names(module).items():
                    if is_definition(thing):
                        self._homes.setdefault(thing, (page, module, name))
        self._classes = set(filter(inspect.isclass, self._homes))
        self.files = {DOCS / "api" / f"{page}.md": self._page(page) for page in PAGES}
        self.files[DOCS / "api.md"] = self._index()

    def _link(self, thing: object, folder: str = "") -> str:
        page, module, name = self._homes[thing]
        return f"[`{name}`]({folder}{page}.md#{module.replace('.', '')}{name.lower()})"

    def _index(self) -> str:
        package = importlib.import_module("omi_physics")
        exported = ((name, getattr(package, name)) for name in package.__all__)
        top = [self._link(thing, "api/") if is_definition(thing) else f"`{name}`"
               for name, thing in exported]
        lines = [GENERATED, INTRODUCTION, f"`omi_physics` itself has {', '.join(top)}.\n"]
        lines += ["| Page | Modules |", "|---|---|"]
        for page, (title, modules) in PAGES.items():
            links = (f"[`{name}`](api/{page}.md#{name.replace('.', '')})" for name in modules)
            lines.append(f"| [{title}](api/{page}.md) | {', '.join(links)} |")
        return "\n".join(lines) + "\n"

    def _page(self, page: str) -> str:
        title, modules = PAGES[page]
        blocks = [f"{GENERATED}\n# {title}", "Part of the [API reference](../api.md)."]
        for module, guide in modules.items():
            summary = " ".join(docstring(module_named(module)).split("\n\n")[0].split())
            see = f" See the [guide](../{guide}.md)." if guide else ""
            blocks += [f"## `{module}`", summary + see]
            for name, thing in public_names(module).items():
                blocks += self._section(page, module, name, thing)
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _section(self, page: str, module: str, name: str, thing: object) -> Iterator[str]:
        yield f"### `{module}.{name}`"
        if is_definition(thing) and self._homes[thing] != (page, module, name):
            yield f"The same as {self._link(thing)}."
            return
        entry = heading_entry(name, thing)
        self.blank += [] if entry.text else [f"{module}.{name}"]
        yield "" if entry.title == name else f"`{entry.title}`"
        yield entry.text
        if inspect.isclass(thing):
            yield from self._members(f"{module}.{name}", thing)

    def _members(self, path: str, kind: type) -> Iterator[str]:
        if base := next((base for base in kind.__mro__[1:] if base in self._classes), None):
            yield f"It has the members of its base, {self._link(base)}."
        titles: dict[str, list[str]] = {}  # by description
        shared: dict[type, list[str]] = {}  # by the class that they are described under
        for entry in members(kind, self._classes):
            name = entry.title.partition("(")[0]
            if not entry.text:
                self.blank.append(f"{path}.{name}")
            elif name not in field_names(kind) and entry in self._described:
                shared.setdefault(self._described[entry], []).append(f"`{name}`")
            else:
                self._described.setdefault(entry, kind)
                titles.setdefault(entry.text, []).append(f"`{entry.title}`")
        yield "\n".join(
            f"- {', '.join(names)}: {textwrap.indent(text, '  ').lstrip()}"
            for text, names in titles.items()
        )
        for other, names in shared.items():
            yield f"As in {self._link(other)}: {', '.join(names)}."


if __name__ == "__main__":
    reference = Reference()
    (DOCS / "api").mkdir(exist_ok=True)
    for old in (DOCS / "api").glob("*.md"):
        old.unlink()
    for path, text in reference.files.items():
        path.write_text(text, encoding="utf-8")
    if reference.blank:
        sys.exit("These lack a docstring, or a constant's comment: " + " ".join(reference.blank))
