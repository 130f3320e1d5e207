"""Tests the glTF node hierarchy: transforms, names, and the errors for invalid ones."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.gltf_files import document, node

from omi_physics._interchange import limits, transforms
from omi_physics.diagnostics import InputError
from omi_physics.gltf.core.container import read_asset
from omi_physics.gltf.core.nodes import NodeTree


def tree_of(nodes):
    return NodeTree(read_asset(document(nodes)))


def random_chain(seed, length=5):
    """Nodes with uneven and mirrored scales, some as matrices; and each one's world matrix."""
    random = np.random.default_rng(seed)
    nodes, world = [], [np.eye(4)]
    for index in range(length):
        position, rotation = random.normal(size=3), Rotation.from_quat(random.normal(size=4))
        scale = random.uniform(0.5, 2, 3) * random.choice([1, 1, -1], 3)
        scale = scale if random.random() < 0.7 else np.full(3, scale[0])
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix() * scale, position
        fields = {"translation": position, "rotation": rotation.as_quat(), "scale": scale}
        fields = fields if random.random() < 0.7 else {"matrix": matrix.T.ravel()}
        below = {"children": [index + 1]} if index + 1 < length else {}
        nodes.append({key: value.tolist() for key, value in fields.items()} | below)
        world.append(world[-1] @ matrix)
    return nodes, np.array(world[1:])


@pytest.mark.parametrize("seed", range(30))
def test_world_transforms_are_the_matrix_products(seed):
    nodes, expected = random_chain(seed)
    tree = tree_of(nodes)
    np.testing.assert_allclose(tree.world_matrices(), expected, atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(tree.world.rotation, axis=1), 1)


@pytest.mark.parametrize("seed", range(10))
def test_relative_undoes_compose(seed):
    tree = tree_of(random_chain(seed, 2)[0])
    local = transforms.relative(tree.world.take([0]), tree.world.take([1]))
    np.testing.assert_allclose(local.matrices(), tree.local.take([1]).matrices(), atol=1e-9)


def test_a_mirror_does_not_turn_the_node():
    mirror = np.diag([1.0, 1, -2, 1]).ravel().tolist()
    world = tree_of([node("A", scale=[1, 1, -2]), node("B", matrix=mirror)]).world
    assert world.rotation.tolist() == [[0, 0, 0, 1]] * 2
    assert (world.stretch == np.diag([1, 1, -2])).all()


def test_names():
    tree = tree_of([node("A"), node("B"), node("B"), {}, node("B#1"), node("Cafe\u0301")])
    assert tree.names == ["A", "B#1", "B#2", "#3", "B#1#4", "Café"]
    assert [tree.find(name) for name in tree.names] == [[0], [1], [2], [3], [4], [5]]
    assert [tree.find(name) for name in ("B", "A#0", "A#1", "3")] == [[1, 2], [0], [], []]


@pytest.mark.parametrize(
    ("children", "code", "words"),
    [
        ([[0]], "bad-hierarchy", "own ancestor"),
        ([[], [2, 0], [1]], "bad-hierarchy", "own ancestor"),
        ([[2], [2], []], "bad-hierarchy", "one parent"),
        ([[7]], "dangling-index", "nodes 0 to 0"),
        ([[1.5], []], "invalid-value", "whole number"),
        ([[i + 1] for i in range(limits.NODE_DEPTH)] + [[]], "too-large", "levels of nodes"),
    ],
)
def test_bad_hierarchies(children, code, words):
    with pytest.raises(InputError, match=words) as caught:
        tree_of([{"children": each} for each in children])
    assert caught.value.diagnostic.code == code


@pytest.mark.parametrize(
    "fields",
    [
        {"translation": [0, float("nan"), 0]},
        {"translation": [0, "1", 0]},
        {"translation": [0, True, 0]},
        {"translation": [0, 10**400, 0]},
        {"rotation": [0, 0, 0, 0]},
        {"scale": 2},
        {"matrix": [1] * 15},
    ],
    ids=lambda fields: str(fields)[:30],
)
def test_a_bad_transform_names_its_node_and_field(fields):
    (key,) = fields
    with pytest.raises(InputError, match=f"node 'Crate': {key}") as caught:
        tree_of([node("Floor", (1, 2, 3)), node("Crate", **fields)])
    assert caught.value.diagnostic.pointer == f"/nodes/1/{key}"
