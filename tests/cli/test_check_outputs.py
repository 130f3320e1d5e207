"""Tests `check -o`, and `--format markdown` of `check`, `validate` and `diff`."""

import re
from pathlib import Path

import pytest
from support.commands import cli, cli_json, floating, write_project
from support.gltf_files import box, document, dynamic, node
from support.markdown import rendered

SMALL = ("--size", "160x90")
NAME = "<img src=x> | @team #1 :tada: $x$ `a` [b](c) www.example.com"


def project(path, speed=0):
    path = Path(path)
    return write_project(path.parent, floating(linearVelocity=[speed, 0, 0]), "steps=20", path.name)


def recorded(*paths):
    cli("check", "--update", "-j1", *map(project, paths))


def files():
    return sorted(path.name for path in Path().glob("out*"))


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_first_failure_has_the_name_given_and_others_add_theirs(jobs):
    scenes = "a/first", "a/good", "a/level", "a/third", "b/level"
    recorded(*scenes)
    for path in set(scenes) - {"a/good"}:
        project(path, speed=1)
    report = cli_json("check", "a", "b", "-j", jobs, "-o", "out.html")
    names = ["out.html", "out-a-level.gltf.html", "out-third.html", "out-b-level.gltf.html"]
    assert [path for scene in report["scenes"] for path in scene["outputs"]] == names
    assert files() == sorted(names)


def test_a_pass_deletes_the_files_of_older_failures_and_no_others():
    recorded("a", "b")
    Path("out-notes.html").touch()
    project("a", speed=1), project("b", speed=1)
    assert "replay: out-b.html" in cli("check", ".", "-j1", "-o", "out.html").stdout
    project("a")
    assert cli_json("check", ".", "-j1", "-o", "out.html")["removed"] == ["out-b.html"]
    project("b")
    assert cli("check", ".", "-j1", "-o", "out.html").exit_code == 0
    assert files() == ["out-notes.html"]


def test_a_picture_shows_the_baseline_unless_told_not_to():
    recorded("a")
    scene = project("a", speed=9)
    assert cli("check", scene, *SMALL, "-o", "out.PNG", "-o", "out.gif").exit_code == 1
    cli("check", scene, *SMALL, "-o", "alone.png", "--no-baseline")
    assert Path("out.gif").read_bytes().startswith(b"GIF89a")
    assert Path("out.PNG").read_bytes().startswith(b"\x89PNG")
    assert Path("out.PNG").read_bytes() != Path("alone.png").read_bytes()


def test_a_picture_that_cannot_be_drawn_does_not_lose_the_report():
    recorded("a")
    result = cli("check", project("a", speed=1), "-o", "out.png", "--follow", "Nobody")
    assert result.exit_code == 1 and "position" in result.stdout and "Nobody" in result.stderr
    assert files() == []


@pytest.mark.parametrize(
    ("output", "code"),
    [("out.csv", "unknown-format"), ("no/out.png", "unwritable"), ("wood.png", "output-is-input")],
)
def test_a_bad_output_is_refused_before_anything_runs(output, code):
    Path("wood.png").write_bytes(b"texture")
    scene = write_project(Path(), floating() | {"images": [{"uri": "wood.png"}]})
    result = cli("check", "--update", scene, "-o", output)
    assert result.exit_code == 2 and code in result.stderr
    assert Path("wood.png").read_bytes() == b"texture" and not list(Path().glob("*.jsonl"))


def swarm(count, speed, mass=1):
    motion = dynamic(gravityFactor=0, linearVelocity=[speed, 0, 0], mass=mass)
    nodes = [node(f"{NAME} {i}", (0, 3 * i, 0), shape=0, motion=motion) for i in range(count)]
    return write_project(Path("@art_$1$"), document(nodes, [box()]), "steps = 20")


def summary(*arguments):
    """Runs a command for its Markdown, which must fit and have no element that a name made."""
    result = cli(*arguments, "--format", "markdown")
    page = rendered(result.stdout)
    assert len(result.stdout) <= 65_536
    assert not page.tags & {"a", "img", "em", "s", "html_inline"}
    assert not re.search(r"[@#$<]|:tada:", page.outside_code)
    for block in page.html:
        assert re.fullmatch(r"<details><summary>[\w ]+</summary>|</details>", block)
    return result.exit_code, page.lines


def test_the_summary_of_a_check_gives_the_verdict_and_each_finding():
    cli("check", "--update", scene := swarm(1, 0))
    status, lines = summary("check", scene)
    assert (status, lines[:2]) == (0, ["✅ omi-sim check passed", "1 scene: 1 passed"])
    status, lines = summary("check", swarm(1, 0.6), "-o", "out.html")
    assert (status, lines[0]) == (1, "❌ omi-sim check failed")
    row = lines[lines.index("position") :][:6]
    assert row == ["position", f"{NAME} 0", "1", "0.01 m, 0°", "0.005 m, 1°", "0.2 m, 0°"]
    assert lines[-1] == "See replay out.html."


def test_the_summary_of_many_failures_is_cut_with_a_count():
    cli("check", "--update", swarm(400, 0))
    _, lines = summary("check", swarm(400, 1))
    assert f"… and {400 - lines.count('position')} more." in lines


def test_the_summary_tells_of_a_scene_that_cannot_be_read():
    Path("bad.gltf").write_text("{")
    status, lines = summary("check", "bad.gltf")
    assert status == 2 and lines[2] == "bad.gltf: error" and lines[3].startswith("error ")


def test_the_summary_of_validate_follows_its_exit_status():
    assert summary("validate", swarm(1, 0))[1][0] == "✅ omi-sim validate passed"
    status, lines = summary("validate", swarm(1, 0, mass=-1))
    assert (status, lines[0]) == (1, "❌ omi-sim validate failed")
    assert "@art_$1$/scene.gltf" in lines and "error" in lines


def test_the_summary_of_diff_lists_scenes_and_trajectories():
    for name, speed in (("a", 0), ("b", 0.6)):
        cli("run", project(name, speed), "-o", f"{name}.npz")
    assert summary("diff", "a.gltf", "a.gltf")[1][0] == "✅ omi-sim diff: the same"
    assert "linearVelocity" in summary("diff", "a.gltf", "b.gltf")[1][-1]
    assert "0.01 m, 0°" in summary("diff", "a.npz", "b.npz")[1]
