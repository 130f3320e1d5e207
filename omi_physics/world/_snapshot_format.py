"""The layout of a snapshot's bytes, and the checks that they are whole and of this build.

    header      `_HEADER`
    index       JSON: the roots, the records, each block's digest and size, and the static blocks
    blocks      in order, without the static ones if those are left out
    checksum    SHA-256 of all before it

Nothing is compressed, so what is read from the bytes is in proportion to their length.
"""

from __future__ import annotations

import hashlib
import json
import struct
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from .._util.checkout import core_digest
from .._util.checks import FieldError
from ._encoding import Block

_MAGIC = b"omi-snap"
# The magic, the build's digest, the lengths of the whole and of the index, and whether the static
# blocks are there.
_HEADER = struct.Struct("<8s32sQQ?")
_CHECKSUM_SIZE = hashlib.sha256().digest_size


class Contents(NamedTuple):
    """What a snapshot's bytes hold."""

    roots: dict[str, Any]  # encoded values, by name
    records: str  # a JSON list
    blocks: list[Block]
    static: range  # the blocks of static geometry


@cache
def build_digest(build: tuple[int, ...]) -> bytes:
    """Returns a digest of the engine's revision and record sizes, and of the package's source."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(repr((build, sys.byteorder, core_digest(package / "_core"))).encode())
    for path in sorted(package.rglob("[!.]*.py"), key=lambda path: path.parts):
        if path.relative_to(package).parts[0] != "_core":
            digest.update(path.read_bytes())
    return digest.digest()


def pack(contents: Contents, build: bytes, static_geometry: bool) -> bytes:
    """Returns the bytes of the contents. Static blocks that they lack stay left out."""
    roots, records, blocks, static = contents
    has_static = static_geometry and all(block.data is not None for block in blocks)
    table = roots, [block[:2] for block in blocks], static.start, static.stop
    index = f"{json.dumps(table, separators=(',', ':'))}\n{records}".encode()
    pieces = [block.data for at, block in enumerate(blocks)
              if block.data is not None and (has_static or at not in static)]
    length = _HEADER.size + len(index) + sum(map(len, pieces)) + _CHECKSUM_SIZE
    header = _HEADER.pack(_MAGIC, build, length, len(index), has_static)
    checksum = hashlib.sha256(header + index)
    for piece in pieces:
        checksum.update(piece)
    return b"".join((header, index, *pieces, checksum.digest()))


def unpack(data: bytes, build: bytes) -> Contents:
    """Checks bytes, and returns their contents, which refer to them. Raises FieldError."""
    if not data or not _MAGIC.startswith(data[:len(_MAGIC)]):
        raise FieldError("data", "is not a snapshot: it does not begin as those of to_bytes() do")
    if len(data) < _HEADER.size + _CHECKSUM_SIZE:
        raise FieldError("data", f"is truncated: it has only {len(data)} bytes")
    _, its_build, length, index_length, has_static = _HEADER.unpack_from(data)
    if length != len(data):
        problem = "is truncated or damaged" if len(data) < length else "is too long or damaged"
        raise FieldError("data", f"{problem}: it has {len(data):,} bytes, and not {length:,}")
    body = memoryview(data)[:-_CHECKSUM_SIZE]
    if hashlib.sha256(body).digest() != data[-_CHECKSUM_SIZE:]:
        raise FieldError("data", "is damaged: its checksum does not match")
    if its_build != build:
        raise FieldError("data", "is a snapshot of another build of omi-sim, and only that build "
                         "can restore it")
    try:
        return _contents(body[_HEADER.size:], index_length, has_static)
    except (ValueError, TypeError, RecursionError) as error:
        raise FieldError("data", "is damaged: its index cannot be read") from error


def _contents(body: memoryview, index_length: int, has_static: bool) -> Contents:
    table, records = str(body[:index_length], "ascii").split("\n")
    roots, entries, first_static, end_static = json.loads(table)
    static, blocks, at = range(first_static, end_static), list[Block](), index_length
    for digest, size in entries:
        if size < 0:
            raise ValueError(size)
        is_there = has_static or len(blocks) not in static
        blocks.append(Block(digest, size, body[at:at + size] if is_there else None))
        at += size * is_there
    if at != len(body):
        raise ValueError(at)
    return Contents(roots, records, blocks, static)
