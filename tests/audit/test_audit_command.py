"""Tests `omi-sim audit` and the [audit] table, on generated levels and a real one."""

import json
from math import dist

import pytest
from support.commands import cli, cli_json
from support.generated_levels import generate_level
from support.gltf_files import drop, node, saved
from support.real_files import real_file

from omi_physics.audit import audit


def typed(point):
    return ",".join(map(str, point))


def audited(level, folder, *more):
    places = "--from", typed(level.start), "--to", typed(level.goal)
    result = cli("audit", level.save(folder / "level.glb"), *places, *more, "--format", "json")
    return result.exit_code, json.loads(result.stdout)["diagnostics"]


def turned(seed, **more):
    return generate_level(seed, 3, degrees=37 * seed, offset=(-30 * seed, -seed, -9), **more)


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_level_has_no_findings(seed, tmp_path):
    assert audited(turned(seed), tmp_path, "--strict") == (0, [])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("fault", "code", "within"),
    [
        ("hole", "floor-hole", 1),
        ("blocked-door", "unreachable", 2),
        ("floating-prop", "prop-floating", 1e-3),
    ],
)
def test_a_planted_fault_is_found_at_its_place(fault, code, within, seed, tmp_path):
    level = turned(seed, faults=[fault])
    status, findings = audited(level, tmp_path)
    assert (status, [each["code"] for each in findings]) == (1, [code])
    assert dist(findings[0]["position"], level.planted[fault]) < within


def test_the_dungeon_has_one_hole_and_its_floating_props_are_grouped():
    report = audit(real_file("levels/dungeon.glb"), start=(0, 1, 0))
    codes = [each.code for each in report.findings]
    assert codes.count("floor-hole") == 1
    assert codes.count("prop-floating") == len(report.props) - 1  # all but the door
    assert len(report.annotations().markers) < 15


@pytest.fixture
def level(tmp_path):
    """A floating crate, and empties named Spawn and Exit."""
    source = drop()
    source["nodes"] += [node("Spawn", (-5, 0, -5)), node("Exit", (5, 0, 5))]
    source["scenes"][0]["nodes"] += [2, 3]
    return saved(source, tmp_path / "level.gltf")


def configure(level, text):
    level.with_suffix(".sim.toml").write_text(text, encoding="utf-8")


def test_places_come_from_the_table_unless_options_replace_them(level):
    configure(level, '[audit]\nfrom = "Spawn"\nto = ["Exit", [4, 0, -4]]')
    routes = cli_json("audit", level)["routes"]
    assert [(each["goal"], each["arrives"]) for each in routes] == [
        ("Exit", True),
        ("4,0,-4", True),
    ]
    assert [each["goal"] for each in cli_json("audit", level, "--to", "-3,0,-3")["routes"]] == [
        "-3,0,-3"
    ]


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ("", 0),
        ('name = "Cr*"', 0),
        ("at = [0, 2, 0.5]", 0),
        ('name = "Vase"', 1),
        ("at = [9, 2, 0]", 1),
    ],
)
def test_an_intended_finding_is_accepted_and_an_idle_table_is_named(level, keys, status):
    configure(level, f'[[audit.accept]]\ncode = "prop-floating"\n{keys}')
    result = cli("audit", level)
    assert result.exit_code == status
    assert ("audit-unused" if status else "1 accepted") in result.stdout


def test_ignore_and_strict_are_those_of_validate(level):
    configure(level, '[[audit.budget]]\nbody = "Vase"\npieces = 1')
    assert cli("audit", level, "--ignore", "Prop-Floating").exit_code == 0
    assert cli("audit", level, "--ignore", "prop-floating", "--strict").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "table", "said"),
    [
        (["--from", "Spwan"], "", "did you mean 'Spawn'"),
        (["--from", "1,2"], "", "three numbers"),
        (["--from", "nan,0,0"], "", "from"),
        (["--to", "Exit"], "", "no-start"),
        (["--radius", "2"], "", "twice the radius"),
        (["--ignore", "flor-hole"], "", "did you mean 'floor-hole'"),
        (["-o", "audit.txt"], "", ".html"),
        ([], "form = 'Spawn'", "did you mean 'from'"),
        ([], "from = [1, 2]", "/audit/from"),
        ([], "character.slope = 90", "/audit/character/slope"),
        ([], "budget.share = 10", "0.1 for 10%"),
        ([], "accept = [{code = 'prop-flaoting'}]", "/audit/accept/0/code"),
        ([], "accept = [{name = 'Crate'}]", "code is missing"),
    ],
)
def test_a_mistake_is_explained(level, arguments, table, said):
    configure(level, f"[audit]\n{table}")
    result = cli("audit", level, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr


def test_every_format_has_the_finding(level):
    assert "::error " in cli("audit", level, "--format", "github").stdout
    assert "| `prop-floating` | `0, 2, 0` |" in cli("audit", level, "--format", "markdown").stdout
    assert "error prop-floating: 'Crate' floats, and drops 1.5 m" in cli("audit", level).stdout


@pytest.mark.parametrize(("suffix", "start"), [(".html", b"<!"), (".PNG", b"\x89PNG")])
def test_an_output_is_written_although_the_audit_fails(level, suffix, start):
    output = level.with_suffix(suffix)
    assert cli("audit", level, "--from", "Spawn", "-o", output, "--size", "160x90").exit_code == 1
    assert output.read_bytes().startswith(start)


def test_the_table_does_not_change_a_baseline(level):
    cli("check", level, "--update")
    before = level.with_suffix(".baseline.jsonl").read_bytes()
    configure(level, '[audit]\nfrom = "Spawn"\nbudget.pieces = 4')
    level.with_suffix(".baseline.jsonl").unlink()
    cli("check", level, "--update")
    assert level.with_suffix(".baseline.jsonl").read_bytes() == before
