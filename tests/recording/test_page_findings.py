"""Tests in Chromium how the replay page shows a check's or an audit's findings, and a baseline."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.asset_builder import AssetBuilder, box
from support.browser import chromium, opened
from support.commands import cli
from support.replay_page import choose, colour, drawn, picture, pixel, scrub, target, text, values

from omi_physics.recording.annotations import Annotations, Area, Marker, Route
from omi_physics.recording.page import write_page
from omi_physics.recording.page.ghost import ghost_states
from omi_physics.scene import load_scene

SCENES = Path(__file__).parents[2] / "scenes"
ODD_TEXT = "</script><img src=x onerror=alert(1)> $& é"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def ghost_is_drawn(page, name):
    return drawn(page, name, "ghost")[:3, :3].any()


def test_a_failed_check_opens_at_its_first_finding_and_lists_the_others(browser, tmp_path):
    for path in SCENES.glob("ramp.*"):
        shutil.copy(path, tmp_path)
    scene = tmp_path / "ramp.gltf"
    scene.write_text(scene.read_text("utf-8").replace('Friction": 0.8', 'Friction": 0.4'), "utf-8")
    assert cli("check", scene, "-o", tmp_path / "failure.html").exit_code == 1
    with opened(browser, tmp_path / "failure.html") as page:
        assert page.input_value("#find") == "Crate" and ghost_is_drawn(page, "Crate")
        assert "m away" in values(page)["Baseline"]
        assert "allowed 0.005 m" in text(page, "#findings [aria-selected=true] .allowance")
        assert {"event", "stays_within"} < {*page.locator("#findings .title").all_inner_texts()}


class TestCheck:
    """A slab turns on the spot. In the baseline it has another 26.9° from step 40 on."""

    @pytest.fixture(scope="class")
    @classmethod
    def run(cls):
        builder = AssetBuilder()
        builder.body("Slab", [1, 2, 0.3], "kinematic", motion_fields={"angularVelocity": [0, 3, 0]})
        builder.body("Far", 0.5, "kinematic", translation=[9, 0, 0])
        builder.body("Post", 0.5, "static", translation=[4, 0, 0])
        return load_scene(builder.asset).run(60)

    @pytest.fixture(scope="class")
    @classmethod
    def page(cls, browser, run, tmp_path_factory):
        ghost = run.frames(np.array([0, 20, 40, 60, 60]))
        ghost.step[-1], ghost.time[-1], ghost.position[-1] = 80, 80 / 60, 5  # after the run's end
        turn = Rotation.from_euler("x", 26.9, degrees=True)
        ghost.orientation[2:, 0] = (turn * Rotation.from_quat(ghost.orientation[2:, 0])).as_quat()
        markers = [
            Marker("orientation", "off", body="Slab", step=40, amount="26.9°", allowance="1°"),
            Marker("event", "late", body="Far", step=13),
            Marker("missing body", ODD_TEXT, body=ODD_TEXT),
            Marker("hash", "The state hash differs", "info", position=(np.nan, 0, 0)),
        ]
        path = tmp_path_factory.mktemp("check") / "page.html"
        annotations = Annotations("Check failed", markers)
        write_page(path, run, ghost=ghost, start_step=31, body="Slab", annotations=annotations)
        with opened(browser, path) as page:
            assert "step 40 /" in text(page, "#clock")  # the first sample from step 31 on
            yield page

    def test_each_finding_is_listed_as_text(self, page):
        rows = [row.split("\n") for row in page.locator("#findings button").all_inner_texts()]
        assert rows[0] == ["1", "orientation", "Slab · step 40", "26.9°", "allowed 1°", "off"]
        assert rows[2] == ["3", "missing body", ODD_TEXT, ODD_TEXT]
        assert rows[3][-1] == "The state hash differs" and not page.locator("img").count()
        assert text(page, "#report h2") == "Check failed · 3 findings, 1 note"

    def test_a_click_or_a_key_goes_to_a_finding(self, page):
        page.click("#findings-1")
        assert "step 13 /" in text(page, "#clock") and page.input_value("#find") == "Far"
        assert target(page) == pytest.approx([9, 0, 0], abs=1e-3)
        page.keyboard.press("ArrowDown")  # it has no step, and no body in the scene
        assert "step 13 /" in text(page, "#clock") and page.input_value("#find") == ""
        for key in "pp":
            page.keyboard.press(key)
        assert values(page)["Baseline"] == "turned 26.9°"
        assert page.input_value("#quantity") == "Turn from the start"

    def test_the_ghost_is_drawn_only_at_samples_that_differ(self, page):
        choose(page, "Slab")
        for frame, drawn_there in ((10, False), (20, False), (39, False), (40, True), (50, False)):
            scrub(page, frame)
            assert ghost_is_drawn(page, "Slab") == drawn_there
        assert "no sample at this step" in text(page, "#legend")
        assert values(page)["Baseline, step 60"] == "turned 26.9°"
        page.keyboard.press("]")
        assert text(page, "#legend") == "Baseline: 1 body differs"
        assert "no frame for 1 of the baseline's 5 samples" in text(page, "#notice")
        assert not ghost_is_drawn(page, "Far")

    def test_the_ghost_is_hatched(self, page):
        page.click("#findings-0")
        page.keyboard.press("Escape")
        edges = []
        for _ in ("with the ghost", "without"):
            edges.append((abs(np.diff(picture(page)[..., 2])) > 60).sum())
            page.click("[name=ghost]")
        assert edges[0] > 3 * edges[1]  # a plain ghost would only add its outline

    def test_the_plot_has_the_baselines_samples_and_a_click_on_one_goes_to_it(self, page):
        choose(page, "Slab")
        assert page.locator("#chart circle").count() == 4
        mark = page.locator("#chart circle").nth(1).bounding_box()
        page.mouse.click(mark["x"] + mark["width"], mark["y"])
        assert "step 20 /" in text(page, "#clock") and text(page, "#reading") == "57.3°"  # 1 rad

    def test_a_body_that_became_static_where_it_was_has_no_ghost(self, run):
        ghost = replace(run, name=np.array(["Slab", "Post"]), position=run.position.copy())
        ghost.position[:, 1] = (4, 0, 0)
        ghost.position[-1, 1, 1] = 0.5
        differs = ghost_states(ghost, run, np.zeros(3))[..., 7]
        assert np.argwhere(differs).tolist() == [[60, 1]]


def square(x, z):
    """Returns the two triangles of the 4 m square of floor about a point."""
    corners = np.array([(-2, 0, -2), (-2, 0, 2), (2, 0, 2), (2, 0, -2)]) + np.array([x, 0.0, z])
    return corners[[(0, 1, 2), (0, 2, 3)],]


class TestAudit:
    """A level with a roof over it, all one mesh, far from the origin, in a run of one frame."""

    FAR = 1000

    @pytest.fixture(scope="class")
    @classmethod
    def page(cls, browser, tmp_path_factory):
        builder, far = AssetBuilder(), cls.FAR
        level = box((12, 0.2, 4), (0, -0.1, 0)) + box((14, 0.2, 12), (0, 3, 0))
        builder.body("Level", [12, 0.2, 4], "static", mesh=level, translation=[far, 0, 0])
        builder.body("Prop", 0.2, translation=[far, 0.2, -1.5])
        annotations = Annotations(
            "Audit",
            [Marker("floor-hole", "A hole", position=(far + 4, 0, 0), radius=2)],
            [Area("walkable", square(far - 4, 0)), Area("hole", square(far + 4, 0))],
            [Route(ODD_TEXT, np.array([(far - 4, 0, 1.0), (far, 0, 1)]), arrives=False)],
        )
        path = tmp_path_factory.mktemp("audit") / "page.html"
        write_page(path, load_scene(builder.asset).run(0), annotations=annotations)
        with opened(browser, path) as page:
            yield page

    def test_areas_show_through_the_roof_with_a_legend_and_a_toggle(self, page):
        places = [(self.FAR - 4, 0, -1), (self.FAR + 4, 0, -1)]
        assert [colour(page, place).argmax() for place in places] == [1, 0]  # green and red
        assert text(page, "#legend").split("\n") == ["Walkable", "Hole", "Blocked route"]
        assert text(page, "#pins .goal") == f"✕ {ODD_TEXT}"
        assert page.is_hidden("#scrub")
        for toggle in ("through", "areas"):
            page.click(f"[name={toggle}]")
            assert np.ptp(colour(page, places[1])) < 25  # grey
            page.click(f"[name={toggle}]")

    def test_the_floor_stays_solid_under_a_roof_of_the_same_mesh(self, page):
        x, y = map(int, pixel(page, (self.FAR, 0, 0)))
        assert picture(page)[y, x, 3] == 255

    def test_a_click_on_a_pin_goes_to_its_place(self, page):
        page.click("#pins button")
        assert target(page) == pytest.approx([self.FAR + 4, 0, 0])
        assert "floor-hole" in text(page, "#findings [aria-selected=true]")
