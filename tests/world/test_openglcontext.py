"""Runs OpenGLContext, a client of the package omi-physics, unchanged on this library.

It runs in a process of its own, as it brings its own PyOpenGL.
"""

import json
import os
import subprocess
import sys
from math import sqrt
from pathlib import Path

import pytest
from pytest import approx
from support.external_programs import skip_or_fail
from support.worlds import DT, G

ROOT = Path(__file__).parents[2]
CLIENT = ROOT / "build" / "openglcontext"


@pytest.fixture(scope="module")
def game():
    if not (CLIENT / "OpenGLContext").is_dir():
        skip_or_fail("OpenGLContext is not in build/openglcontext; see docs/building.md")
    path = os.pathsep.join(filter(None, [str(CLIENT), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-m", "tests.support.openglcontext_game"], cwd=ROOT, text=True,
        env=os.environ | {"PYTHONPATH": path}, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_its_manager_drops_boxes_on_streamed_terrain_and_reports_them(game):
    for x, drop in zip((-40, 8, 40), game["drops"], strict=True):
        assert drop["position"] == approx((x, 2.5, 8), abs=0.01)
        assert drop["rotation"] == approx((0, 1, 0, 0.5), abs=0.01)
        assert drop["approach"] == approx(sqrt(2 * G * 2), abs=G * DT)
        assert drop["normal"] == approx((0, 1, 0), abs=1e-3)
        assert drop["is_box"] and drop["last"] == "removed"
        assert drop["bodies"] == 2  # the box, and the one chunk that is within reach


def test_its_threaded_manager_reports_a_landing(game):
    assert game["threaded"] == ["begin"]


def test_its_camera_walks_up_to_a_wall(game):
    assert game["walk"]["feet"] == approx((8, 2, 5.3), abs=0.03)
    assert game["walk"]["free"] == [4, 3]
