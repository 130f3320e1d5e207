"""Turns the values that a snapshot holds into JSON records and blocks of bytes, and back.

None, booleans, floats, strings and integers of 64 bits stand for themselves. Any other value is a
record, `[tag, field, ...]`, and is referred to as `[n]` by its place in the list of records. A
record refers only to earlier ones. Equal immutable values share a record. A mutable value has one
of its own, so what was one object is one object again.

The bytes of a large array are a block, which is known by its SHA-256 digest.
"""

from __future__ import annotations

import hashlib
import marshal
import re
from collections.abc import Callable, Iterable
from enum import Enum
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from .._core.api import geometry
from .._core.api.geometry import Geometry
from .._core.api.height_fields import height_field
from ..gravity import GravityVolume
from ._storable_classes import class_name, find_class

Array: TypeAlias = NDArray[Any]

_LARGEST_INLINE = 64  # bytes of an array that are written in its record
_DEEPEST_PLAIN = 32  # containers in containers
_SCALARS = frozenset({type(None), bool, float, str})
_COLLECTIONS: dict[str, type] = {kind.__name__: kind for kind in (tuple, list, set, frozenset)}
_NUMERIC_DTYPE = re.compile(r"[<>|][biuf][1248]")
# The functions that `Geometry.__reduce__` may name.
_FACTORIES: dict[str, Callable[..., Geometry]] = {each.__name__: each for each in (
    geometry.sphere, geometry.box, geometry.capsule, geometry.cylinder, geometry.half_space,
    geometry.hull, geometry.mesh, height_field)}


class NotStorable(TypeError):
    """A value has no encoding."""

    def __init__(self, kind: type) -> None:
        super().__init__(f"a snapshot cannot hold a {kind.__module__}.{kind.__qualname__} as bytes")
        self.kind = kind


class Block(NamedTuple):
    """The bytes of an array, or of a `bytes`."""

    digest: str
    size: int
    data: memoryview | None  # None if they are left out


class DigestCache:
    """Remembers what was computed from a world's immutable arrays and geometries, by identity.

    It has only those of the latest encoding, so a large mesh is hashed once and is not kept long.
    """

    def __init__(self) -> None:
        self.entries: dict[int, tuple[object, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return DigestCache, ()


def is_plain(value: Any, depth: int = 0, known: set[int] | None = None) -> bool:
    """Returns whether a value is made of numbers, strings, bytes and built-in containers alone."""
    kind = type(value)
    if kind in _SCALARS or kind in (int, bytes):
        return True
    if isinstance(value, np.generic):
        return kind is np.str_ or bool(_NUMERIC_DTYPE.fullmatch(value.dtype.str))
    if depth == _DEEPEST_PLAIN or not (kind is dict or kind in _COLLECTIONS.values()):
        return False
    known = set() if known is None else known
    if id(value) not in known:
        items = (*value, *value.values()) if kind is dict else value
        if not all(is_plain(item, depth + 1, known) for item in items):
            return False
        known.add(id(value))
    return True


class Encoder:
    """Encodes values. The same values in the same order give the same records and blocks.

    `stand_ins` has a function, for some named tuples, that gives what to encode in place of one.
    """

    def __init__(
        self, cache: DigestCache, stand_ins: dict[type, Callable[[Any], Any]] | None = None
    ) -> None:
        self.records: list[list[Any]] = []
        self.blocks: list[Block] = []
        self.block_by_digest: dict[str, int] = {}
        self.geometries: dict[str, Geometry] = {}  # by `_geometry_key`
        self.constants: dict[tuple[Any, ...], Array] = {}  # by digest, dtype and shape
        self.left_out: list[str] = []  # the names of the attributes that had no encoding
        self.computed: dict[int, tuple[object, Any]] = {}  # the cache's next entries
        self._cached, self._stand_ins = cache.entries, stand_ins or {}
        # By identity. The value is kept, or another might get its id. None is for one in progress.
        self._done: dict[int, tuple[object, list[int] | None]] = {}
        self._by_value: dict[bytes, list[int]] = {}
        self._saved_attributes: dict[int, dict[str, Any]] = {}  # by the identity of their object
        self._owners: dict[int, object] = {}  # by the identity of those, or of objects' own

    def use_attributes(self, saved: Iterable[tuple[object, dict[str, Any]]]) -> None:
        """Has objects encoded with attributes that were saved, and not with their present ones."""
        for owner, attributes in saved:
            self._saved_attributes.setdefault(id(owner), attributes)
            self._owners[id(attributes)] = owner

    def encode(self, value: Any) -> Any:
        """Returns the JSON value that stands for a value. Raises NotStorable if there is none."""
        kind = type(value)
        if kind in _SCALARS or kind is int and value.bit_length() <= 64:
            return value
        identity, done = id(value), self._done
        if identity in done:
            if (reference := done[identity][1]) is None:  # it contains itself
                raise NotStorable(kind)
            return reference
        done[identity] = value, None
        try:
            record, is_mutable = self._record(value)
        except BaseException:
            del done[identity]
            raise
        reference = new = [len(self.records)]
        if not is_mutable:  # unlike `==`, this key tells 1 from 1.0, and 0.0 from -0.0
            reference = self._by_value.setdefault(marshal.dumps(record, 2), new)
        if reference is new:
            self.records.append(record)
        done[identity] = value, reference
        return reference

    def _encode_each(self, values: Iterable[Any]) -> list[Any]:
        return [each if type(each) in _SCALARS else self.encode(each) for each in values]

    def _record(self, value: Any) -> tuple[list[Any], bool]:
        """Returns a value's record, and whether the value is mutable."""
        kind: Any = type(value)
        encode, encode_each = self.encode, self._encode_each
        if kind is tuple or kind is list:
            return [kind.__name__, *encode_each(value)], kind is list
        if kind is dict:
            try:
                items = encode_each(value.values())
            except NotStorable:
                if (owner := self._owners.get(id(value))) is None:
                    raise
                value = {key: each for key, each in value.items() if self._keeps(owner, key, each)}
                items = encode_each(value.values())
            return ["dict", encode(tuple(value)), *items], True
        if kind is set or kind is frozenset:
            return [kind.__name__, *encode_each(sorted(value, key=repr))], kind is set
        if kind is int:
            return ["int", hex(value)], False
        if kind is bytes:
            return ["bytes", self._contents(np.frombuffer(value, np.uint8), False)], False
        if kind is np.ndarray or isinstance(value, np.number | np.bool_):
            if not _NUMERIC_DTYPE.fullmatch(value.dtype.str):
                raise NotStorable(kind)
            if kind is not np.ndarray:
                return ["number", value.dtype.str, value.tobytes().hex()], False
            contents = self._contents(value, not value.flags.writeable)
            return ["array", value.dtype.str, value.shape, contents], False
        if isinstance(value, Geometry):
            name, arguments = self._once(value, _factory_call)
            record = ["geometry", name, encode(arguments)]
            self.geometries[_geometry_key(name, arguments, self._digest)] = value
            return record, False
        if (name := class_name(kind)) is None:
            return ["same", encode(_built_in_value(value))], False
        if isinstance(value, Enum):
            return ["enum", encode(name), encode(value.value)], False
        if isinstance(value, tuple):
            fields = self._stand_ins[kind](value) if kind in self._stand_ins else value
            return ["named", encode(name), *encode_each(fields)], False
        attributes = self._saved_attributes.get(id(value)) or _attributes_of(value)
        self._owners[id(attributes)] = value
        return ["object", encode(name), encode(attributes)], True

    def _keeps(self, owner: object, name: str, value: Any) -> bool:
        """Returns whether an attribute has an encoding. One that a caller added need not."""
        try:
            self.encode(value)
        except NotStorable as error:
            is_region = isinstance(owner, GravityVolume) and name == "region"
            if is_region or name in getattr(owner, "__dataclass_fields__", ()) or (
                    name.startswith("_") and error.kind.__module__.startswith("omi_physics.")):
                raise
            self.left_out.append(name)
            return False
        return True

    def _contents(self, array: Array, is_constant: bool) -> str | int:
        """Returns an array's bytes in hexadecimal, or the index of their block."""
        if array.nbytes <= _LARGEST_INLINE:
            return array.tobytes().hex()
        digest = self._digest(array) if is_constant else _digest_of(array)
        if is_constant:
            self.constants.setdefault((digest, array.dtype.str, *array.shape), array)
        if digest not in self.block_by_digest:
            self.block_by_digest[digest] = len(self.blocks)
            self.blocks.append(Block(digest, array.nbytes, _bytes_of(array)))
        return self.block_by_digest[digest]

    def _digest(self, array: Array) -> str:
        return str(self._once(array, _digest_of))

    def _once(self, constant: Any, compute: Callable[[Any], Any]) -> Any:
        """Returns `compute(constant)`, from the cache if it is there."""
        key = id(constant)
        if key not in self.computed:
            self.computed[key] = self._cached.get(key) or (constant, compute(constant))
        return self.computed[key][1]


class Decoder:
    """Makes values from an Encoder's records, each when it is first asked for.

    `own` has encoded what the caller has at hand. It supplies the blocks that have no data, and its
    geometries and read-only arrays are used in place of equal new ones. A small array is a new one
    each time; a large one is shared and read-only.
    """

    def __init__(self, records: list[list[Any]], blocks: list[Block], own: Encoder) -> None:
        self._records, self._blocks, self._own = records, blocks, own
        self._copies: dict[int, bytes] = {}  # by block; unlike its data, they are aligned
        self._values: dict[int, Any] = {}  # by record
        self._digests: dict[int, str] = {}  # by the identity of a large array

    def decode(self, encoded: Any, user: int | None = None) -> Any:
        """Returns the value that `Encoder.encode` was given. `user` is the record that has it."""
        if type(encoded) is not list:
            return encoded
        (index,) = encoded
        if not 0 <= index < (len(self._records) if user is None else user):
            raise IndexError(index)
        if index not in self._values:
            self._values[index] = self._value(index, *self._records[index])
        value = self._values[index]
        return value.copy() if type(value) is np.ndarray and value.flags.writeable else value

    def _value(self, index: int, tag: str, *fields: Any) -> Any:
        if tag == "array":
            return self._array(*fields)
        values = [self.decode(field, index) for field in fields]
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](values)
        first, *rest = values
        match tag:
            case "dict":
                return dict(zip(first, rest, strict=True))
            case "same":
                return first
            case "int":
                return int(first, 16)
            case "bytes":
                return self._array("|u1", [-1], first).tobytes()
            case "number":
                return self._array(first, [], *rest)[()]
            case "geometry":
                known = self._own.geometries.get(_geometry_key(first, rest[0], self._digest))
                return known or _FACTORIES[first](*rest[0])
            case "enum":
                members: Any = find_class(first)
                return {member.value: member for member in members}[rest[0]]
            case "named":
                return tuple.__new__(find_class(first), rest)
            case "object":
                made = object.__new__(find_class(first))
                if hasattr(made, "__dict__"):
                    vars(made).update(rest[0])
                else:
                    for name, value in rest[0].items():
                        object.__setattr__(made, name, value)
                return made
        raise KeyError(tag)

    def _array(self, dtype: str, shape: list[int], contents: str | int) -> Array:
        if not _NUMERIC_DTYPE.fullmatch(dtype):
            raise KeyError(dtype)
        if isinstance(contents, str):
            return np.frombuffer(bytearray.fromhex(contents), dtype).reshape(shape)
        digest, _, data = self._blocks[contents]
        if (array := self._own.constants.get((digest, dtype, *shape))) is None:
            if contents not in self._copies:
                found: Any = data or self._own.blocks[self._own.block_by_digest[digest]].data
                self._copies[contents] = bytes(found)
            array = np.frombuffer(self._copies[contents], dtype).reshape(shape)
        self._digests[id(array)] = digest
        return array

    def _digest(self, array: Array) -> str:
        return _digest_of(array) if array.flags.writeable else self._digests[id(array)]


def _digest_of(array: Array) -> str:
    """Returns the SHA-256 digest of an array's bytes."""
    return hashlib.sha256(_bytes_of(array)).hexdigest()


def _geometry_key(name: str, arguments: tuple[Any, ...], digest: Callable[[Any], str]) -> str:
    """Returns a key that is the same for geometries that are made by the same call."""
    return repr((name, [(each.shape, digest(each)) if isinstance(each, np.ndarray) else each
                        for each in arguments]))


def _bytes_of(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _factory_call(made: Geometry) -> tuple[str, tuple[Any, ...]]:
    """Returns the name of the function that makes a geometry, and its immutable arguments."""
    call: Any = made.__reduce__()
    factory, arguments = call
    if factory not in _FACTORIES.values():
        raise NotStorable(Geometry)
    views = tuple(each.view() if isinstance(each, np.ndarray) else each for each in arguments)
    for each in views:
        if isinstance(each, np.ndarray):
            each.flags.writeable = False
    return factory.__name__, views


def _built_in_value(value: Any) -> Any:
    """Returns the built-in value for a caller's own kind of string, number or sequence."""
    if isinstance(value, str):
        return str.__str__(value)
    for kind, convert in ((Integral, int), (Real, float), (tuple, tuple)):
        if isinstance(value, kind):
            return convert(cast(Any, value))
    raise NotStorable(type(value))


def _attributes_of(value: Any) -> dict[str, Any]:
    if hasattr(value, "__dict__"):
        return cast(dict[str, Any], vars(value))
    return {name: getattr(value, name) for name in value.__dataclass_fields__}
