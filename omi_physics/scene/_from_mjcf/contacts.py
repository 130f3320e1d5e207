"""Maps MuJoCo's rules for which geoms collide, and with what friction."""

from __future__ import annotations

from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

from ...model import Material
from ...model.contacts import MAXIMUM
from ...model.options import PairFriction, WorldOptions
from .._imported.links import WORLD
from .tree import Tree


class _Mask(NamedTuple):
    """What decides whether a geom collides. `geom` is its index if a `pair` names it, or -1."""

    contype: int
    conaffinity: int
    geom: int


class _Surface(NamedTuple):
    """What decides a geom's friction. `geom` is as in `_Mask`."""

    friction: float
    is_smooth: bool  # its `condim` is 1
    priority: int
    geom: int


class Contacts:
    """Gives geoms their groups and materials. `finish` then adds the rules between those."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._model = tree, (model := tree.model)
        self._pairs = {
            frozenset((int(model.pair_geom1[pair]), int(model.pair_geom2[pair]))):
                float(model.pair_friction[pair, 0]) * int(model.pair_dim[pair] > 1)
            for pair in range(model.npair)
        }
        self._paired = {geom for pair in self._pairs for geom in pair}
        self._masks: dict[_Mask, str] = {}
        self._surfaces: dict[_Surface, int] = {}

    def groups(self, geom: int) -> tuple[str, ...]:
        """Returns the collision groups of a geom."""
        model, own = self._model, geom if geom in self._paired else -1
        mask = _Mask(int(model.geom_contype[geom]), int(model.geom_conaffinity[geom]), own)
        name = f"geom {geom}" if own >= 0 else f"contype {mask[0]} conaffinity {mask[1]}"
        return (self._masks.setdefault(mask, name),)

    def material(self, geom: int) -> int:
        """Returns the index of a geom's material."""
        model = self._model
        surface = _Surface(float(model.geom_friction[geom, 0]), bool(model.geom_condim[geom] == 1),
                           int(model.geom_priority[geom]), geom if geom in self._paired else -1)
        return self._surfaces.setdefault(surface, len(self._surfaces))

    def finish(self) -> None:
        """Adds the materials, the frictions that are not the greater of two, and the exclusions."""
        mechanism, is_on = self._tree.mechanism, self._tree.compiled.enabled("contact")
        for (a, name_a), (b, name_b) in combinations_with_replacement(self._masks.items(), 2):
            fits = a.contype & b.conaffinity or b.contype & a.conaffinity
            if not (is_on and (fits or frozenset((a.geom, b.geom)) in self._pairs)):
                mechanism.excluded_groups.add((name_a, name_b))
        own = [self._friction(each, each) for each in self._surfaces]
        mechanism.materials = [Material(each, each, frictionCombine=MAXIMUM) for each in own]
        mechanism.options = WorldOptions(pairFriction=tuple(
            PairFriction((i, k), friction, friction)
            for (i, a), (k, b) in combinations(enumerate(self._surfaces), 2)
            if (friction := self._friction(a, b)) != max(own[i], own[k])))

    def _friction(self, a: _Surface, b: _Surface) -> float:
        if (pair := frozenset((a.geom, b.geom))) in self._pairs:
            return self._pairs[pair]
        deciding = [each for each in (a, b) if each.priority == max(a.priority, b.priority)]
        is_smooth = all(each.is_smooth for each in deciding)
        return 0.0 if is_smooth else max(each.friction for each in deciding)


def add_exclusions(tree: Tree) -> None:
    """Keeps apart the bodies of each `exclude`, and each body and its parent.

    As in MuJoCo, a body does collide with a parent that is fixed to the world, and the geoms of a
    `pair` collide whatever else is said.
    """
    model, mechanism, roots = tree.model, tree.mechanism, tree.mechanism.roots()
    bodies = {body[0]: body for body in mechanism.bodies()}
    pairs = {
        frozenset(tree.links[model.geom_bodyid[geom]] for geom in pair)
        for pair in zip(model.pair_geom1, model.pair_geom2, strict=True)
    }
    paired_bodies = {frozenset(roots[link] for link in pair) for pair in pairs}
    for signature in model.exclude_signature.tolist():
        a, b = (tree.links[body] for body in divmod(signature, 1 << 16))
        if WORLD not in (a, b) and frozenset((a, b)) not in pairs:
            mechanism.exclude([a], [b])
    for body in range(1, model.nbody):
        first, count = model.body_jntadr[body], model.body_jntnum[body]
        if not count or first not in tree.joints:
            continue
        link, parent = tree.links[body], tree.links[above := model.body_parentid[body]]
        if parent == WORLD:
            continue
        is_filtered = model.body_weldid[above] and tree.compiled.enabled("filterparent")
        if not is_filtered or frozenset((link, roots[parent])) in paired_bodies:
            tree.joints[first].collide = True
        elif count > 1:  # no one joint lies between the two
            mechanism.exclude(bodies[link], bodies[roots[parent]])
