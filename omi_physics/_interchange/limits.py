"""Limits on the size of a file. One that exceeds them is refused before the memory is allocated."""

from __future__ import annotations

from ..diagnostics import InputError

FILE_BYTES = 2 << 30  # a .glb, a buffer or an image
JSON_BYTES = 256 << 20
JSON_DEPTH = 200  # objects and arrays within one another
NODES = 1_000_000
NODE_DEPTH = 1_000
# Numbers that one use of a file may decode or copy from its accessors, all told. A closed mesh
# takes about 4.5 for each triangle.
NUMBERS = 100_000_000


def check(amount: int, limit: int, what: str, pointer: str = "") -> None:
    """Raises InputError if `amount` is above `limit`. `what` names the things counted."""
    if amount > limit:
        message = f"{what}: {amount:,} is more than the limit of {limit:,}; split or simplify it"
        raise InputError("too-large", message, pointer)
