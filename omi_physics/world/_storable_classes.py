"""Says which classes a snapshot's bytes may name, and finds them again without importing anything.

They are the package's own dataclasses, named tuples, enums and subclasses of `Storable`, and a
caller's subclasses of those. A name is the module and the name of the nearest such class of the
package, and then the qualified name of the caller's class, if it is one.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import is_dataclass
from enum import Enum
from functools import lru_cache
from typing import Any

from .._util.checks import FieldError
from .._util.storable import Storable


class ModuleNotImported(FieldError):
    """The bytes hold an object from a part of the package that this process does not use."""


@lru_cache(maxsize=256)
def class_name(kind: type) -> tuple[str, ...] | None:
    """Returns the name under which a class is stored, or None if it is not storable."""
    for base in kind.__mro__:
        if _is_own_and_storable(base):
            return base.__module__, base.__name__, *(() if base is kind else (kind.__qualname__,))
    return None


def find_class(name: tuple[str, ...]) -> Any:
    """Returns the class for a name. Raises FieldError if this process has not defined it."""
    module, own, *callers = name
    if module not in sys.modules:
        public = module.partition("._")[0]
        raise ModuleNotImported("saved", f"holds a {own}; import {public} before restoring it")
    if not _is_own_and_storable(base := vars(sys.modules[module])[own]):
        raise KeyError(name)
    if not callers:
        return base
    found = [kind for kind in _subclasses(base) if [kind.__qualname__] == callers]
    if not found:
        problem = f"holds a {callers[0]}; define that subclass of {own} before restoring it"
        raise FieldError("saved", problem)
    return found[-1]


def _is_own_and_storable(kind: Any) -> bool:
    return (isinstance(kind, type) and kind.__module__.startswith("omi_physics.")
            and (is_dataclass(kind) or issubclass(kind, Enum | Storable)
                 or issubclass(kind, tuple) and hasattr(kind, "_fields")))


def _subclasses(kind: Any) -> Iterator[type]:
    for child in kind.__subclasses__():
        yield child
        yield from _subclasses(child)
