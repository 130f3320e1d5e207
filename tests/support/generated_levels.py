"""Generates seeded levels of rooms, corridors, doors, storeys and props, with planted faults."""

import math
import random
from dataclasses import dataclass

from omi_physics import mathutil

from . import gltf_files as files

FAULTS = ("hole", "rim-hole", "wall-gap", "blocked-door", "pit", "floating-prop")
TILE, STOREY, WALL, SLAB = 2.0, 3.0, 0.2, 0.2  # m; the last two are thicknesses
ROOM = 4  # tiles along a room's side. A corridor of one tile joins it to the next room.
PIT_DEPTH = 1.5  # m
SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))


class LevelBuilder:
    """Collects visible boxes and their joints. The whole is turned about Y, and then moved."""

    def __init__(self, degrees=0.0, offset=(0, 0, 0)):
        self.turn, self.offset = files.axis_angle_degrees((0, 1, 0), degrees), offset
        self.nodes, self.sizes, self.joints, self.counts = [], {}, [], {}

    def placed(self, point):
        """Returns where a point of the plan lies in the world."""
        return tuple((mathutil.quat_rotate(self.turn, point) + self.offset).tolist())

    def box(self, name, center, size, mass=None, rotation=(0, 0, 0, 1), **more):
        """Adds a box, dynamic if it has a mass, and returns its node. Repeated names get numbers."""
        self.counts[name] = count = self.counts.get(name, -1) + 1
        name += f".{count:03}" * (count > 0)
        if mass:
            more["motion"] = {"mass": mass}
        self.nodes.append({"name": f"{name} mesh", "mesh": 0, "scale": list(size)})
        self.nodes.append(files.node(
            name, self.placed(center), shape=self.sizes.setdefault(tuple(size), len(self.sizes)),
            khr=True, rotation=mathutil.quat_mul(self.turn, rotation).tolist(),
            children=[len(self.nodes) - 1], **more))
        return len(self.nodes) - 1

    def door(self, center, along_x=True, width=1.2, angles=(-1.6, 1.6), slide=None):
        """Adds a door that stands on `center`, and returns its node.

        It turns by `angles` about its low end or, given a range to `slide` by, moves along itself.
        """
        x, y, z = center
        size, arm = (width - 0.1, 2.1, 0.06), (0.05 - width / 2, 0, 0)
        turn = files.axis_angle_degrees((0, 1, 0), 0 if along_x else -90)
        door = self.box("Door", (x, y + 1.1, z), size, 25, turn)
        hinge = self.placed(mathutil.quat_rotate(turn, arm) + (x, y + 1.1, z))
        self.nodes.append(files.node("Post", hinge, rotation=self.nodes[door]["rotation"]))
        free, fixed = ("linearAxes", "angularAxes") if slide else ("angularAxes", "linearAxes")
        axis, (low, high) = (0, slide) if slide else (1, angles)
        self.joints.append({"limits": [
            {fixed: [0, 1, 2], "min": 0, "max": 0},
            {free: [other for other in range(3) if other != axis], "min": 0, "max": 0},
            {free: [axis], "min": low, "max": high}]})
        joint = {"connectedNode": len(self.nodes) - 1, "joint": len(self.joints) - 1}
        self.nodes.append(files.node(f"{self.nodes[door]['name']} hinge", arm, khr=True, joint=joint))
        self.nodes[door]["children"].append(len(self.nodes) - 1)
        return door

    def asset(self):
        shapes = [files.box(*size) for size in self.sizes]
        return files.with_mesh(files.document(self.nodes, shapes, khr=True, joints=self.joints))

    def save(self, path):
        """Writes the level as GLB, and returns the path."""
        return files.saved(self.asset(), path)


@dataclass
class Level:
    """A generated level. Its places are in world space, on the floor."""

    builder: LevelBuilder
    start: tuple  # in the first room
    goal: tuple  # in the last room of the top storey
    planted: dict  # the place of each fault; that of the floating prop is its centre

    def save(self, path):
        """Writes the level as GLB, and returns the path."""
        return self.builder.save(path)


def generate_level(seed, rooms=4, storeys=1, props=3, faults=(), degrees=0.0, offset=(0, 0, 0)):
    """Returns a level with `rooms` rooms on each storey and `props` (at most 8) crates in each.

    It is sound but for `faults`, which are among FAULTS and on the ground floor. The floating prop
    is named "Floater". The blocked door has a crate of 900 kg on each side, and cuts off the goal
    of a level with one storey.
    """
    assert set(faults) <= set(FAULTS) and rooms >= 2
    rng, builder, planted = random.Random(seed), LevelBuilder(degrees, offset), {}
    columns = math.ceil(math.sqrt(rooms))
    corners = []  # the rooms form one chain, which winds to and fro
    for index in range(rooms):
        row, column = divmod(index, columns)
        corners.append(((columns - 1 - column if row % 2 else column) * (ROOM + 1), row * (ROOM + 1)))
    corridors = {}  # whether each one's door lies along X
    for (ax, az), (bx, bz) in zip(corners, corners[1:], strict=False):
        lane = rng.choice((1, 2))
        corridors[(ax + lane, az + ROOM) if ax == bx else (max(ax, bx) - 1, az + lane)] = ax == bx
    tiles = {(x + i, z + j) for x, z in corners for i in range(ROOM) for j in range(ROOM)}
    tiles |= set(corridors)

    def middle(tile, y=0.0):
        return (tile[0] + 0.5) * TILE, y, (tile[1] + 0.5) * TILE

    x, z = rng.choice(corners[1:])
    inner = rng.sample([(x + 1, z + 1), (x + 2, z + 2)], 2)
    spots = {"hole": inner[0], "pit": inner[1], "rim-hole": (x + 3, z)}
    spots = {fault: tile for fault, tile in spots.items() if fault in faults}
    planted |= {fault: middle(tile, -PIT_DEPTH * (fault == "pit")) for fault, tile in spots.items()}
    gap = ((rng.choice((1, 2)), 0), (0, -1)) if "wall-gap" in faults else None
    blocked = rng.choice(sorted(corridors)) if "blocked-door" in faults else None

    for storey in range(storeys):
        y = storey * STOREY
        missing = {(2 - storey % 2, 1), (2 - storey % 2, 2)} if storey else set(spots.values())
        for tile in sorted(tiles):
            if tile not in missing:
                builder.box("Floor", middle(tile, y - SLAB / 2), (TILE, SLAB, TILE))
            for side in SIDES:
                if (tile, side) == gap and not storey:
                    planted["wall-gap"] = (middle(tile)[0], 0, 0)
                elif (tile[0] + side[0], tile[1] + side[1]) not in tiles:
                    _add_wall(builder, middle(tile, y), side, STOREY)
        for tile, along_x in corridors.items():
            jammed = tile == blocked and not storey
            _add_doorway(builder, middle(tile, y), along_x, jammed or rng.random() < 0.6, jammed)
        if storey + 1 < storeys:
            for step in range(12):
                rise, run = STOREY * (step + 1) / 12, 2 * TILE / 12
                center = ((1.5 + storey % 2) * TILE, y + rise / 2, TILE + run * (step + 0.5))
                builder.box("Step", center, (TILE, rise, run))
        for cx, cz in corners:  # crates stand in the two corners that nothing else uses
            free = [(cx + i, cz + 3, dx, dz) for i in (0, 3) for dx in (-1, 1) for dz in (-1, 1)]
            for i, j, dx, dz in rng.sample(free, props):
                side = rng.choice((0.3, 0.4, 0.5))
                px, py, pz = middle((i, j), y + side / 2)
                builder.box("Crate", (px + 0.35 * dx, py, pz + 0.35 * dz), (side,) * 3, 200 * side**3)
    if blocked:
        planted["blocked-door"] = middle(blocked)
    if "pit" in spots:
        builder.box("Pit floor", middle(spots["pit"], -PIT_DEPTH - SLAB / 2), (TILE, SLAB, TILE))
        for side in SIDES:
            _add_wall(builder, planted["pit"], side, PIT_DEPTH - SLAB)
    if "floating-prop" in faults:
        planted["floating-prop"] = middle((x, z), rng.uniform(0.8, 1.5))
        builder.box("Floater", planted["floating-prop"], (0.4, 0.4, 0.4), 10)
    last = corners[-1]
    goal = middle((last[0] + 1, last[1] + 3), (storeys - 1) * STOREY)
    return Level(builder, builder.placed(middle((0, 0))), builder.placed(goal),
                 {fault: builder.placed(point) for fault, point in planted.items()})


def _add_wall(builder, middle, side, height):
    """Adds a wall just outside one side of the tile with this middle."""
    (x, y, z), reach = middle, (TILE + WALL) / 2
    size = (WALL, height, TILE) if side[0] else (TILE, height, WALL)
    builder.box("Wall", (x + side[0] * reach, y + height / 2, z + side[1] * reach), size)


def _add_doorway(builder, middle, along_x, has_door, jammed):
    """Narrows a corridor to 1.2 m by 2.2 m."""
    x, y, z = middle

    def add(name, along, up, across, size, mass=None):
        at = (x + along, y + up, z + across) if along_x else (x + across, y + up, z + along)
        builder.box(name, at, size if along_x else size[::-1], mass)

    add("Lintel", 0, 2.5, 0, (TILE, 0.6, WALL))
    for sign in (-1, 1):
        add("Jamb", 0.8 * sign, 1.1, 0, (0.4, 2.2, WALL))
        if jammed:
            add("Heavy crate", 0, 0.5, 0.62 * sign, (1.0, 1.0, 1.0), 900)
    if has_door:
        builder.door(middle, along_x)
