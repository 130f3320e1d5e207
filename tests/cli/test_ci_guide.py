"""Runs the commands of docs/ci.md on a folder that holds scenes and decorative meshes."""

import re
import shlex
from pathlib import Path

import pytest
from support.commands import SCENES, cli, cli_json, write_project, yard
from support.gltf_files import document, node, saved, with_mesh

GUIDE = (SCENES.parent / "docs" / "ci.md").read_text("utf-8")
AT_THE_DESK = re.findall(r"^\d\. Run `omi-sim (.+?)`", GUIDE, re.MULTILINE)
IN_THE_WORKFLOW = re.findall(r"^ +- run: omi-sim (.+?)(?: > \S+)?$", GUIDE, re.MULTILINE)
DECORATION = document([node("Fern", mesh=0)])


def statuses(commands):
    return [cli(*shlex.split(command)).exit_code for command in commands]


@pytest.fixture
def assets(tmp_path):
    write_project(tmp_path / "assets", yard(), "steps = 60")
    (tmp_path / "assets" / "plants").mkdir()
    saved(with_mesh(DECORATION), tmp_path / "assets" / "plants" / "fern.glb")
    return tmp_path / "assets"


def test_each_step_passes_until_the_physics_changes(assets):
    assert statuses(AT_THE_DESK) == statuses(IN_THE_WORKFLOW) == [0, 0]
    assert not list(Path().glob("failure*"))
    write_project(assets, yard(mass=3))
    assert statuses(IN_THE_WORKFLOW) == [0, 1]
    assert sorted(map(str, Path().glob("failure*.*"))) == ["failure.html", "failure.png"]


def test_a_scene_that_lost_its_physics_is_not_taken_for_decoration(assets):
    write_project(assets, yard(), name="other")
    assert statuses(AT_THE_DESK) == [0, 0]
    write_project(assets, document([node("Crate")]), name="other")
    assert statuses(IN_THE_WORKFLOW) == [1, 1]


def test_validate_skips_decoration_only_among_scenes_in_a_folder(assets):
    fern = assets / "plants" / "fern.glb"
    assert cli_json("validate", assets)["skipped"] == [fern.as_posix()]
    assert "1 with no physics skipped" in cli("validate", assets).stdout
    for paths in ([assets, fern], [fern.parent]):
        result = cli("validate", *paths)
        assert result.exit_code == 1 and "omi-sim cook" in result.stdout


def test_the_workflow_needs_nothing_that_a_fork_is_denied():
    assert not re.search(r"\{\{ *(vars|secrets)\.", GUIDE)
    assert re.search(r"^env:\n  OMI_SIM_SOURCE: ", GUIDE, re.MULTILINE)
