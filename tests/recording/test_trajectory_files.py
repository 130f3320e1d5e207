"""Tests that each trajectory format round-trips, and that CSV from other programs is read."""

import csv
import itertools
import json
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.trajectories import assert_identical, random_trajectory

from omi_physics._util.spreadsheet import escape_formula, unescape_formula
from omi_physics.diagnostics import InputError
from omi_physics.recording import Trajectory
from omi_physics.recording._formats import npz, trajectory_writer

SUFFIXES = [".npz", ".csv", ".jsonl"]
NAMES = ["=1+1", "+x", "-x", "@x", " =x", "'=x", "'a", 'a,"b"', "a;=1", "a\nb", "Côte 木", " #3"]


@pytest.mark.parametrize("suffix", SUFFIXES + [".CSV"])
def test_every_bit_and_name_survives(tmp_path, suffix):
    saved = random_trajectory(NAMES)
    saved.save(tmp_path / f"t{suffix}")
    assert_identical(Trajectory.load(tmp_path / f"t{suffix}"), saved)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_bytes_do_not_depend_on_the_batches(tmp_path, suffix):
    run = random_trajectory()
    whole, parts = tmp_path / f"whole{suffix}", tmp_path / f"parts{suffix}"
    run.save(whole)
    with trajectory_writer(parts, []) as write:
        for part in (np.s_[:1], np.s_[1:1], np.s_[1:4], np.s_[4:]):
            write(run.frames(part))
    assert whole.read_bytes() == parts.read_bytes()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupted_writer_leaves_the_old_file_and_nothing_else(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), trajectory_writer(path, []) as write:
        write(random_trajectory())
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize("stage", ["append", "move_to"])
def test_a_full_disk_reaches_the_caller_and_leaves_no_npz(tmp_path, monkeypatch, stage):
    def full(*_):
        raise OSError("no space left")

    monkeypatch.setattr(npz._Spool, stage, full)
    path = tmp_path / "t.npz"
    with pytest.raises(OSError, match="no space"), trajectory_writer(path, []) as write:
        for _ in range(3):
            write(random_trajectory())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("seed", range(20))
def test_npz_is_the_same_however_the_run_is_cut(tmp_path, seed):
    random = np.random.default_rng(seed)
    run = random_trajectory(NAMES[: seed % 5], frames=40)
    run.save(tmp_path / "known.npz")
    cuts = [0, *sorted(random.integers(0, 41, 5)), 40]
    with trajectory_writer(tmp_path / "t.npz", []) as write:
        for start, end in itertools.pairwise(cuts):
            write(run.frames(np.s_[start:end]))
    assert (tmp_path / "t.npz").read_bytes() == (tmp_path / "known.npz").read_bytes()
    assert_identical(Trajectory.load(tmp_path / "t.npz"), run)


def test_writing_npz_does_not_hold_the_run_in_memory(tmp_path):
    batch = random_trajectory(frames=500)
    tracemalloc.start()
    try:
        with trajectory_writer(tmp_path / "t.npz", []) as write:
            for _ in range(200):
                write(batch)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "t.npz").stat().st_size / 10


def test_npz_opens_with_plain_numpy_and_has_no_date(tmp_path):
    random_trajectory(frames=5).save(tmp_path / "t.npz")
    with np.load(tmp_path / "t.npz") as data:
        assert {key: data[key].shape for key in data} == {
            "format": (),
            **dict.fromkeys(["step", "time"], (5,)),
            **dict.fromkeys(["node", "name"], (2,)),
            **dict.fromkeys(["position", "linear_velocity", "angular_velocity"], (5, 2, 3)),
            "orientation": (5, 2, 4),
            "awake": (5, 2),
        }
        assert data["format"] == 1
    with zipfile.ZipFile(tmp_path / "t.npz") as archive:
        assert {info.date_time[0] for info in archive.infolist()} == {1980}


def test_csv_has_the_promised_header_and_no_formula(tmp_path):
    random_trajectory(NAMES).save(tmp_path / "t.csv")
    with open(tmp_path / "t.csv", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert ",".join(header) == "step,time,node,name,x,y,z,qx,qy,qz,qw,vx,vy,vz,wx,wy,wz,awake"
    assert not [row for row in rows if row[3].lstrip()[0] in "=+-@"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("'=+-@ \t\ra1"))
def test_guarding_a_cell_is_undone_by_reading(text):
    assert unescape_formula(escape_formula(text)) == text
    assert not escape_formula(text).lstrip().startswith(tuple("=+-@"))


RESAVED = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "truth in words": lambda text: text.replace(",1\n", ",TRUE\n").replace(",0\n", ",FALSE\n"),
    "title and blank rows": lambda text: "sep=,\nRun 7,,\n\n" + text + ",,,,\n\n",
    "capitals and units": lambda text: text.replace("time,", "Time (s),").replace(",x,", ", X ,"),
    "extra column": lambda text: text.replace("\n", ",note\n"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "all quoted": lambda text: "".join(
        ",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in text.splitlines()
    ),
    "sorted by name": lambda text: "".join(
        sorted(text.splitlines(True), key=lambda line: (line[0] != "s", line.split(",")[3]))
    ),
}


@pytest.mark.parametrize("change", RESAVED)
def test_csv_saved_again_reads_the_same(tmp_path, change):
    path, saved = tmp_path / "t.csv", random_trajectory()
    saved.save(path)
    path.write_bytes(RESAVED[change](path.read_text()).encode())
    assert_identical(Trajectory.load(path), saved)


def test_csv_of_another_engine_says_what_it_lacks(tmp_path):
    (tmp_path / "t.csv").write_text("body,t,x,y,z\nA,0,1,2,3\nA,0.5,4,5,6\n")
    read = Trajectory.load(tmp_path / "t.csv")
    assert read.position.tolist() == [[[1, 2, 3]], [[4, 5, 6]]]
    assert read.time.tolist() == [0, 0.5]
    assert {"step", "orientation", "linear_velocity"} <= read.missing


def test_accents_match_however_they_were_typed(tmp_path):
    random_trajectory(["Co\u0302te"]).save(tmp_path / "t.csv")
    assert Trajectory.load(tmp_path / "t.csv").name.tolist() == ["C\xf4te"]


HEAD = "time,name,x,y,z\n"
FRAME = json.dumps({"time": 0, "name": ["A"], "position": [[0, 0, 0]]}) + "\n"


@pytest.mark.parametrize(
    ("suffix", "content", "said"),
    [
        (".csv", "", "needs a header row"),
        (".csv", "time (ms),name,x,y,z\n0,A,0,0,0\n", "in seconds and metres"),
        (".csv", HEAD, "no rows"),
        (".csv", HEAD + "0,A,0,up,0\n", "line 2: y must be a number, not 'up'"),
        (".csv", HEAD + "0,A,0,0\n", "line 2 has 4 cells"),
        (".csv", HEAD + "0,A,0,5,0,5,0,5\n", "line 2 has 8 cells"),
        (".csv", HEAD + "0,A,0,0,0\n0,A,0,0,0\n", "'A' has two rows at time 0"),
        (".csv", HEAD + "0,A,0,0,0\n0,B,0,0,0\n1,A,0,0,0\n", "'B' has no row at time 1"),
        (".csv", HEAD + "0,A,0,0,0\n1,A ,0,0,0\n", "'A' and 'A ' differ by a space"),
        (".csv", "time,name,x,y,z,qx\n0,A,0,0,0,0\n", "add qy, qz, qw"),
        (".csv", "time,name,x,x,y,z\n", "two columns called x"),
        (".csv", HEAD + "0,C\xf4te,0,0,0\n", "not UTF-8"),
        (".jsonl", "[1]\n", "line 1 is not a JSON object"),
        (".jsonl", "[" * 100_000, "line 1 is not a JSON object"),
        (".jsonl", '{"step": 1, "time": 0, "kind": "contact"}\n', "not a trajectory"),
        (".jsonl", FRAME + FRAME, "rise from frame to frame"),
        (".jsonl", FRAME + FRAME.replace("A", "B"), "line 2 has other keys or bodies"),
        (".jsonl", FRAME.replace("0, 0, 0", "0, 0"), "shape (1, 1, 3)"),
        (".jsonl", FRAME.replace("{", '{"format": 2, '), "has format 2"),
        (".jsonl", FRAME.replace("{", '{"format": "1", '), "has format '1'"),
        (".npz", "not a zip", "cannot be read as .npz"),
        (".txt", "", "must end in .npz, .csv, .jsonl"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, suffix, content, said):
    (tmp_path / f"t{suffix}").write_bytes(content.encode("latin-1"))
    with pytest.raises(InputError) as refusal:
        Trajectory.load(tmp_path / f"t{suffix}")
    assert said in str(refusal.value)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_damaged_file_is_read_or_refused(tmp_path, suffix):
    path, random = tmp_path / f"t{suffix}", np.random.default_rng(5)
    random_trajectory(frames=2).save(path)
    good, refused = path.read_bytes(), 0
    for _ in range(200):
        at = random.integers(len(good))
        path.write_bytes(good[:at] + random.bytes(1) + good[at + random.choice([1, 1, 40]) :])
        try:
            assert Trajectory.load(path).position.shape[2] == 3
        except InputError:
            refused += 1
    assert refused > 50
