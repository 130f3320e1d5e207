"""Tests that imports only point down the library's layers, and never form a cycle."""

import ast
import subprocess
import sys
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import pytest

from tools.make_api_reference import PAGES

ROOT = Path(__file__).parents[1]

# A part may import from its own layer and those before it.
LAYERS = {
    "basics": "_core _util diagnostics mathutil",
    "model": "model",
    "geometry": "_geometry _interchange hull massprops",
    "engine": "accuracy backend contactevents gravity joints raycast world",
    "on a world": "character engines glcompute kinematic planar queries sliding threaded vehicle",
    "files": "gltf",
    "scene": "scene",
    "on a scene": "cookery omi_gltf recording",
    "regression": "audit regression",
    "public names": "omi_physics",
    "command line": "omi_sim",
}
LAYER_OF = {part: layer for layer, parts in LAYERS.items() for part in parts.split()}
RANK = list(LAYERS).index
# A dialect is read into the model, with no world.
FORBIDDEN = {("files", "engine"), ("files", "on a world")}


def sources():
    for package, folder in (("omi_physics", "omi_physics"), ("omi_sim", "cli")):
        for path in (ROOT / folder).rglob("*.py"):
            inside = path.relative_to(ROOT / folder).with_suffix("").parts
            yield ".".join([package, *inside]).removesuffix(".__init__"), path


SOURCES = dict(sources())


def imports(nodes, package):
    """The module of each import that can run, those inside functions included."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{base}.{alias.name}"
                yield submodule if submodule in SOURCES else base
        elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            yield from imports(node.orelse, package)
        elif name := imported_by_call(node):
            yield resolve_name(name, package)
        else:
            yield from imports(ast.iter_child_nodes(node), package)


def imported_by_call(node):
    """The literal name in `import_module("name")`, or None."""
    match node:
        case ast.Call(func=function, args=[ast.Constant(str(name)), *_]):
            return name if ast.unparse(function).endswith("import_module") else None


@pytest.fixture(scope="module")
def edges():
    """(importer, imported) for each import within the project."""
    found = set()
    for module, path in SOURCES.items():
        package = module if path.stem == "__init__" else module.rpartition(".")[0]
        for target in imports(ast.parse(path.read_bytes()).body, package):
            if target.split(".")[0] in ("omi_physics", "omi_sim"):
                found.add((module, target))
    assert len(found) > len(SOURCES)
    return sorted(found)


def part(module):
    """The top-level module or package that holds `module`. `omi_physics` itself is one too."""
    names = module.split(".")
    return names[1] if names[0] == "omi_physics" and names[1:] else names[0]


def test_every_part_has_a_layer():
    assert set(map(part, SOURCES)) - set(LAYER_OF) == set()


def test_only_public_modules_are_at_the_top():
    public = {module for _, modules in PAGES.values() for module in modules}
    at_the_top = {path.stem for path in (ROOT / "omi_physics").glob("*.py")} - {"__init__"}
    assert at_the_top - public == set()


def test_imports_point_down(edges):
    wrong = []
    for module, target in edges:
        ours, theirs = LAYER_OF[part(module)], LAYER_OF[part(target)]
        if RANK(theirs) > RANK(ours) or (ours, theirs) in FORBIDDEN:
            wrong.append(f"{module} imports {target}")
    assert wrong == []


def circles(edges):
    """Each group of nodes that can all reach one another: the strongly connected components."""
    targets = defaultdict(set)
    for source, target in edges:
        targets[source].add(target)
    reach = {}
    for start in list(targets):
        found, waiting = set(), [start]
        while waiting:
            new = targets[waiting.pop()] - found
            found |= new
            waiting += new
        reach[start] = found
    groups = {tuple(sorted(b for b in reach[a] if a in reach.get(b, ()))) for a in reach}
    return sorted(group for group in groups if len(group) > 1)


def test_the_search_finds_every_circle_and_nothing_else():
    assert circles(["ab", "bc", "ca", "cd", "de", "ed", "ef", "gg"]) == [tuple("abc"), tuple("de")]


def test_no_modules_import_in_a_circle(edges):
    assert circles(edges) == []


def test_no_top_level_packages_import_in_a_circle(edges):
    assert circles((part(module), part(target)) for module, target in edges) == []


def test_running_a_scene_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "omi_sim", "run"]
    scene = ROOT / "scenes" / "dominoes.gltf"
    done = subprocess.run([*command, scene, "--steps", "1"], capture_output=True, text=True)
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "numpy" in loaded
    heavy = {"OpenGL", "dask", "matplotlib", "pygltflib", "rapier3d", "rich", "scipy", "trimesh"}
    assert loaded & heavy == set()
