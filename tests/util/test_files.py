"""Tests atomic file writes, the guard against overwriting an input, and optional imports."""

import os
import sys

import pytest

from omi_physics._util.files import atomic_write, refuse_overwrite, remove_temporary_files
from omi_physics._util.optional import require
from omi_physics.diagnostics import InputError


@pytest.mark.skipif(sys.platform == "win32", reason="it has no modes, and links need a privilege")
def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    with atomic_write(link) as file:
        file.write(b"new")
        assert target.read_text() == "old"
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o640)


def test_an_unfinished_output_is_removed_while_it_is_open(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "output"):
        assert len(os.listdir(tmp_path)) == 1
        remove_temporary_files()
        assert os.listdir(tmp_path) == []
        raise KeyboardInterrupt


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks a file that is open")
def test_an_output_that_is_open_elsewhere_is_kept_beside_it(tmp_path):
    target = tmp_path / "table.csv"
    target.write_text("old")
    with open(target), pytest.raises(InputError, match="open in another program"):  # noqa: SIM117
        with atomic_write(target) as file:
            file.write(b"new")
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["new", "old"]


@pytest.mark.parametrize(("name", "said"), [("", "is a folder"), ("no/file", "does not exist")])
def test_a_path_that_cannot_be_written_is_named(tmp_path, name, said):
    with pytest.raises(InputError, match=said), atomic_write(tmp_path / name):
        pass


def test_an_input_is_recognised_under_another_name(tmp_path):
    (tmp_path / "in").write_text("")
    os.link(tmp_path / "in", tmp_path / "twin")
    refuse_overwrite(tmp_path / "other", [tmp_path / "in"])
    with pytest.raises(InputError, match="is an input"):
        refuse_overwrite(tmp_path / "twin", [tmp_path / "in"])


def test_a_missing_extra_says_what_to_install():
    with pytest.raises(InputError, match=r'pip install "\.\[plot\]"'):
        require("omi_physics.absent", "plot")
