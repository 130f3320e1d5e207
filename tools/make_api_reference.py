"""Writes docs/api.md from the library's signatures and docstrings."""

import dataclasses
import enum
import importlib
import inspect
import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
GUIDES = {
    "world": "world", "model": "world", "gravity": "world", "contactevents": "events",
    "joints": "joints", "raycast": "queries", "queries": "queries", "kinematic": "bodies",
    "threaded": "threads", "massprops": "world", "scene.hierarchy": "bodies", "accuracy": "world",
}
INTERNAL = {"Hierarchy"}
OPAQUE = {"Snapshot", "Node", "RecordingStopped"}  # callers do not make these
INTRODUCTION = """\
# API reference

Written by `python tools/make_api_reference.py`. All names are under `omi_physics`. A vector is any
sequence of three numbers, and `i` is a body's row. These have pages of their own:
[loading scenes](loading.md), [characters](characters.md), [vehicles](vehicles.md), [2D](planar.md),
[other engines](engines.md), [the GPU backend](gpu.md), [cooking](cooking.md) and
[reading and writing glTF](converting.md#in-python). A name is public if the manual gives it or
its module's `__all__` lists it. Any other may change.
"""


def summary(thing):
    text = thing.__doc__ or ""
    if dataclasses.is_dataclass(thing) or inspect.isclass(thing) and issubclass(thing, tuple):
        text = "" if text.startswith(thing.__name__ + "(") else text  # Python made that one up
    return " ".join(text.split("\n\n")[0].split()).replace("|", "\\|")


def call(name, function):
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values()
                  if each.name != "self"]
    bare = signature.replace(parameters=parameters, return_annotation=signature.empty)
    return name + re.sub(r"=(<factory>|BodyTuning\(.*\)(?=\)))", "=...", str(bare))


def members(kind, listed):
    """Its public methods and properties, the layers' included, but not a listed base's."""
    bases = [base for base in kind.__mro__[1:] if base in listed]
    for layer in reversed(kind.__mro__):
        if not layer.__module__.startswith("omi_physics") or any(layer in b.__mro__ for b in bases):
            continue
        for name, member in vars(layer).items():
            if name.startswith("_"):
                continue
            if isinstance(member, property):
                yield name, summary(member)
            elif inspect.isfunction(member) or isinstance(member, classmethod):
                yield call(name, getattr(kind, name)), summary(getattr(kind, name))


def section(name, guide):
    module = importlib.import_module(f"omi_physics.{name}")
    public = getattr(module, "__all__", vars(module).keys() - INTERNAL)
    things = {key: thing for key, thing in vars(module).items()
              if (inspect.isclass(thing) or inspect.isfunction(thing)) and key == thing.__name__
              and thing.__module__.startswith(module.__name__)
              and not key.startswith("_") and key in public}
    yield f"\n## `{name}`\n\nSee the [guide]({guide}.md).\n\n| Name | |\n|---|---|"
    for key, thing in things.items():
        if isinstance(thing, enum.EnumType):
            title = f"{key}: {', '.join(thing.__members__)}"
        else:
            title = key if key in OPAQUE else call(key, thing)
        yield f"| **`{title}`** | {summary(thing)} |"
        for title, text in members(thing, things.values()) if inspect.isclass(thing) else ():
            yield f"| `.{title}` | {text} |"


def page():
    lines = [line for name, guide in GUIDES.items() for line in section(name, guide)]
    return INTRODUCTION + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
