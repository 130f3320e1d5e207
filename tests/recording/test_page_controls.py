"""Tests in Chromium how the replay page is worked: selecting, plots, keys and narrow windows."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support.asset_builder import AssetBuilder, box
from support.browser import chromium, opened
from support.replay_page import (
    choose,
    click_at,
    colour,
    drawn,
    pixel,
    scrub,
    target,
    text,
    values,
)

from omi_physics.gltf.core.accessors import add_accessor
from omi_physics.model import Joint, JointLimit
from omi_physics.recording.page import write_page
from omi_physics.recording.page.joints import coordinates
from omi_physics.scene import load_scene, read_layout
from omi_physics.scene.settings import Settings

SIZE = (800, 560)
LONG_NAME = "A_very_long_name_that_a_modelling_program_made_up_for_Ball"
SPIN = 200  # rad/s: over half a turn between two frames
FLOATING = {"gravityFactor": 0}

# The lowest contrast of any text in the panels with its background, as WCAG 2 defines it.
CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const light = (rgb) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => sum + weight * linear(rgb[i] / 255), 0.05);
  const texts = [...document.querySelectorAll("aside :is(span, dt, dd, h2), footer span")];
  return Math.min(...texts.map((text) => {
    let [behind, opacity] = [null, 1];
    for (let each = text; !behind; each = each.parentElement) {
      const style = getComputedStyle(each);
      opacity *= style.opacity;
      if (channels(style.backgroundColor)[3] !== 0) behind = channels(style.backgroundColor);
    }
    const ink = channels(getComputedStyle(text).color);
    return light(ink.map((c, i) => opacity * c + (1 - opacity) * behind[i])) / light(behind);
  }));
}"""


def join(builder, name, body, at, limits):
    """Joins a body to the world at its origin, which is `at`."""
    document = builder.asset.json
    joints = document["extensions"].setdefault("OMI_physics_joint", {"physicsJoints": []})
    joint = {"joint": len(joints["physicsJoints"]), "connectedNode": body}
    joints["physicsJoints"].append({"limits": limits})
    builder.add(name, translation=at, extensions={"OMI_physics_joint": joint})


def lock(kind, *axes):
    return {f"{kind}Axes": list(axes), "min": 0, "max": 0}


def workshop():
    """Builds a wheel on a hinge, a slider, a ball that lands and a skinned head.

    The head is far above its node's origin. Two cubes share a metal.
    """
    builder = AssetBuilder()
    asset, cube = builder.asset, box((0.5, 0.5, 0.5))
    builder.floor()
    builder.body(LONG_NAME, 0.3, translation=[4, 0.3 + 9.81 * 0.11**2 / 2, 0])
    spinning = FLOATING | {"angularVelocity": [0, 0, SPIN]}
    wheel = builder.body("Wheel", 0.4, translation=[-4, 1, 0], motion_fields=spinning)
    join(builder, "Axle", wheel, [-4, 1, 0], [lock("linear", 0, 1, 2), lock("angular", 0, 1)])
    sliding = FLOATING | {"linearVelocity": [1, 0, 0]}
    slider = builder.body("Slidér", 0.3, translation=[-2, 1, 0], motion_fields=sliding)
    travel = {"linearAxes": [0], "min": -0.1, "max": 0.2}
    limits = [lock("angular", 0, 1, 2), lock("linear", 1, 2), travel]
    join(builder, "Rail", slider, [-2, 1, 0], limits)
    for x in (1.5, 2.5):
        builder.add("Metal", cube, translation=[x, 0.25, 0])
    asset.json["materials"] = [{"pbrMetallicRoughness": {"metallicFactor": 1}}]
    asset.json["meshes"][0]["primitives"][0]["material"] = 0

    moving = {"OMI_physics_body": {"motion": {"type": "kinematic", "linearVelocity": [0, 1, 0]}}}
    head = builder.add("Head", extensions=moving)
    builder.body("Skull", [1, 1, 1], None, parent=head, translation=[0, 3, 0])
    builder.add("Skin", box(at=(0, 3, 0)), skin=0)
    asset.json["skins"] = [{"joints": [builder.add("Bone", parent=head)]}]
    asset.json["meshes"][1]["primitives"][0]["attributes"].update(
        JOINTS_0=add_accessor(asset, np.zeros((8, 4))),
        WEIGHTS_0=add_accessor(asset, np.tile([1.0, 0, 0, 0], (8, 1))),
    )
    return asset


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def run():
    settings = Settings(dt=1 / 1000, every=20)
    return settings.load_scene(read_layout(workshop())).run(400, settings=settings, contacts=True)


@pytest.fixture(scope="module")
def open_page(browser, run, tmp_path_factory):
    ghost = replace(run.frames(slice(-1, None)), position=run.position[-1:].copy())
    ghost.position[0, run.name == "Head", 0] += 2
    path = tmp_path_factory.mktemp("controls") / "page.html"
    write_page(path, run, ghost=ghost)
    with opened(browser, path, SIZE) as page:
        yield page


@pytest.fixture
def page(open_page):
    """The page with nothing selected or in focus, and all the action in view."""
    open_page.evaluate("document.activeElement.blur()")
    for key in ("Escape", "Home", "f"):
        open_page.keyboard.press(key)
    return open_page


def focused(page):
    return page.evaluate("document.activeElement.id || document.activeElement.name")


def test_a_skinned_mesh_is_clicked_followed_and_given_a_ghost_as_its_body(page):
    click_at(page, (0, 3, 0))
    page.select_option("#quantity", "Centre Y (height)")
    assert page.input_value("#find") == "Head" and text(page, "#reading") == "3.000 m"
    page.click("[name=follow]")
    page.click("[name=trails]")
    scrub(page, 20)
    assert target(page) == pytest.approx([0, 3.4, 0], abs=1e-4)
    start = page.evaluate("replay.overlays.path.children[0].geometry.attributes.position.getY(0)")
    assert start + page.evaluate("replay.run.origin[1]") == pytest.approx(3)
    assert drawn(page, "Head", "ghost")[:3, 3] == pytest.approx([2, 0.4, 0], abs=1e-4)
    page.click("[name=follow]")
    page.click("[name=trails]")


def test_meshes_that_share_a_material_keep_its_metalness(page):
    metalness = "Math.max(...replay.figures.items.meshes.map((each) => each.material.metalness))"
    assert page.evaluate(metalness) == pytest.approx(0.4)


def test_a_hinge_counts_whole_turns_between_sparse_frames(page):
    page.click("[name=joints]")
    click_at(page, (-4, 1, 0))
    page.click("[name=joints]")
    assert page.input_value("#find") == "Axle"
    page.keyboard.press("End")
    angle = float(values(page)["Angle about Z"].removesuffix("°"))
    assert angle == pytest.approx(math.degrees(SPIN * 0.4), rel=0.01)


def test_a_slider_is_plotted_with_its_limits_and_a_click_on_the_plot_seeks(page):
    choose(page, "slider")
    page.click("#related button")
    assert page.input_value("#quantity") == "Travel along X"
    upper = page.locator("#chart .limit").nth(1)
    left, right, limit = (float(upper.get_attribute(name)) for name in ("x1", "x2", "y1"))
    curve = page.get_attribute("#chart .curve", "points").split()
    assert float(curve[-1].split(",")[1]) == pytest.approx(limit, abs=1)
    page.click("#chart", position={"x": left + (right - left) / 4, "y": 30})
    assert values(page)["Travel along X"] == "0.100 m (limit -0.100 m to 0.200 m)"  # 1 m/s, 0.1 s
    assert text(page, "#clock") == "0.100 s   step 100 / 400"


def test_a_joint_offers_what_its_limits_bound_and_then_its_free_axes():
    ball = JointLimit(linearAxes=(0, 1, 2), min=0, max=0)
    cone = JointLimit(angularAxes=(0, 2), min=-0.5, max=0.5)
    assert [tuple(each.values()) for each in coordinates(Joint([ball, cone]))] == [
        (True, (0, 2), [0.5], False),
        (True, (1,), [], False),
        (False, (0, 1, 2), [0], True),
    ]


def test_typed_text_stays_and_an_event_between_frames_says_so(page, run):
    (step,) = [event.step for event in run.events if event.phase == "begin"]
    choose(page, "Whel")
    assert page.input_value("#find") == "Whel" and "No body" in text(page, "#hint")
    page.click("#events button")
    shown = 20 * math.ceil(step / 20)
    assert text(page, "#note") == f"Step {step} has no frame in this page. This is step {shown}."
    assert page.input_value("#find") == "Whel"
    page.keyboard.press("ArrowRight")
    assert text(page, "#note") == ""


def test_an_event_shows_both_names_with_enough_contrast(page):
    page.locator("#events .later").wait_for()
    row = page.locator("#events button").bounding_box()
    for name in ("Floor", LONG_NAME):
        line = page.locator("#events .name", has_text=name).bounding_box()
        assert line["width"] > 200 and line["y"] + line["height"] <= row["y"] + row["height"]
    assert page.evaluate(CONTRAST) >= 4.5


def test_the_field_lets_go_of_the_keys(page):
    page.keyboard.press("/")
    page.keyboard.type("whe\n")
    page.keyboard.press("ArrowRight")
    assert page.input_value("#find") == "Wheel" and "step 20 /" in text(page, "#clock")
    page.keyboard.press("/")
    page.keyboard.press("Escape")
    assert not focused(page) and page.input_value("#find") == ""


def test_tab_reaches_play_at_once_and_the_events_are_one_stop(page):
    page.click("#view", position={"x": 5, "y": 100})
    for _ in range(2):
        page.keyboard.press("Tab")
    assert focused(page) == "play"
    page.focus("#events")
    page.keyboard.press("ArrowDown")
    assert "has no frame" in text(page, "#note")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.tagName") == "SUMMARY"


def test_keys_orbit_zoom_and_pan(page):
    view = "[replay.stage.controls.getAzimuthalAngle(), replay.stage.controls.getDistance()]"
    (angle, distance), before = page.evaluate(view), target(page)
    for key in ("d", "+", "Shift+W"):
        page.keyboard.press(key)
    assert page.evaluate(view) == pytest.approx([angle + math.radians(10), distance / 1.2])
    assert target(page)[1] > before[1]
    page.keyboard.press("a")


def test_a_narrowed_window_keeps_the_scene_and_the_timeline(page):
    page.set_viewport_size({"width": 390, "height": 900})
    page.wait_for_function("() => replay.stage.camera.aspect < 1")
    assert pixel(page, (-4.4, 1, 0)) and pixel(page, (4.3, 0.3, 0))
    assert page.locator("#scrub").bounding_box()["width"] > 350
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.set_viewport_size({"width": SIZE[0], "height": SIZE[1]})


def test_a_wall_that_hides_the_action_is_seen_and_clicked_through(browser, tmp_path):
    builder = AssetBuilder()
    builder.body("Ball", 0.5, translation=[0, 0.5, 0])  # the first colour is orange
    builder.floor()
    builder.body("Wall", [20, 20, 0.2], "static", translation=[0, 10, 1])
    load_scene(builder.asset).run(1).save(tmp_path / "page.html")
    with opened(browser, tmp_path / "page.html") as page:
        red, _, blue = colour(page, (0, 0.5, 0))
        assert red > blue + 60
        click_at(page, (0, 0.5, 0))
        assert page.input_value("#find") == "Ball"
        page.click("[name=through]")
        click_at(page, (0, 0.5, 0))
        assert page.input_value("#find") == "Wall"
