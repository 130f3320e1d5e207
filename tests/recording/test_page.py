"""Tests the replay page in Chromium. Poses are read from the matrices that it draws with."""

import base64
from dataclasses import replace

import numpy as np
import pytest
from support.asset_builder import AssetBuilder, awkward_hierarchy, box, moved_matrix
from support.browser import chromium, opened
from support.replay_page import DRAWN, drawn, picture, scrub, values

from omi_physics.gltf.core.meshes import add_mesh
from omi_physics.recording.page import payload, write_page
from omi_physics.scene import load_scene
from omi_physics.scene.settings import Settings

ODD_NAME = "</script><img src=x onerror=alert(1)> $& é"

PLAYED = """async ([text, names, times]) => {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const { scene, animations } = await new THREE.GLTFLoader().parseAsync(bytes.buffer, "");
  const mixer = new THREE.AnimationMixer(scene);
  mixer.clipAction(animations[0]).play();
  return times.map((time) => {
    mixer.setTime(time);
    scene.updateMatrixWorld(true);
    return names.map((name) => [...scene.getObjectByName(name).matrixWorld.elements]);
  });
}"""


def playground():
    builder = AssetBuilder()
    builder.floor()
    builder.body(ODD_NAME, [1, 1, 1], mesh=box(), translation=[0, 2, 0], motion_fields={"mass": 7})
    builder.body("Goal", [2, 0.5, 2], None, "trigger", translation=[0, 1.1, 0])
    builder.body("Gone", 0.3, translation=[-2, 0.3, 0])
    bob = builder.body("Bob", 0.3, translation=[3, 2, 0])
    joint = {
        "OMI_physics_joint": {"joint": 0,
                              "connectedNode": builder.add("Hook", translation=[2, 2, 0])}
    }
    builder.add("Pin", parent=bob, translation=[-1, 0, 0], extensions=joint)
    builder.body("Aura", 0.4, None, "trigger", parent=bob, translation=[0, 0.5, 0])
    document, pin = builder.asset.json, {"limits": [{"linearAxes": [0, 1, 2], "min": 0, "max": 0}]}
    document["extensions"]["OMI_physics_joint"] = {"physicsJoints": [pin]}
    # An image that is not there must not be asked for.
    document.update(images=[{"uri": "lost.png"}], textures=[{"source": 0}])
    document["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
    document["meshes"][0]["primitives"][0]["material"] = 0
    return builder.asset


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def run():
    settings = Settings.from_toml({"input": [{"at": 1, "body": "Gone", "remove": True}]}, "")
    return load_scene(playground()).run(150, settings=settings, contacts=True)


@pytest.fixture(scope="module")
def page(browser, run, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "run.html"
    run.save(path)
    with opened(browser, path) as page:
        yield page


def test_scrubbing_and_stepping_put_bodies_where_the_trajectory_says(page, run):
    scrub(page, 20)
    for button, frame in ((None, 20), ("#forward", 21), ("#back", 20)):
        if button:
            page.dispatch_event(button, "click")
        for column in (0, 2):
            assert drawn(page, run.name[column])[:3, 3] == pytest.approx(
                run.position[frame, column], abs=1e-5
            )
    assert "step 20 / 150" in page.text_content("#clock")


def test_a_trigger_rides_on_its_body_and_a_removed_body_goes(page, run):
    scrub(page, 30)
    poses = [(run.position[frame, 2], run.orientation[frame, 2]) for frame in (0, 30)]
    expected = moved_matrix(run.scene.asset.json, "Aura", *poses)[:3, 3]
    assert drawn(page, "Aura", "triggers")[:3, 3] == pytest.approx(expected, abs=1e-4)
    assert drawn(page, "Gone")[:3, :3].any()
    scrub(page, 61)
    assert not drawn(page, "Gone")[:3, :3].any()


def test_playing_runs_to_the_end_and_stops(page):
    scrub(page, 120)
    page.select_option("#speed", "4")
    page.dispatch_event("#play", "click")
    page.locator("#clock:has-text('step 150 /')").wait_for()
    assert not page.evaluate("replay.playing")


def test_clicking_a_body_shows_its_values_and_its_name_as_text(page):
    scrub(page, 150)
    page.mouse.click(*page.evaluate(DRAWN, [ODD_NAME, "meshes"])["pixel"])
    shown = values(page)
    assert page.input_value("#find") == ODD_NAME
    assert (shown["Mass"], shown["State"], shown["Touches"]) == ("7 kg", "asleep", "Floor")
    assert float(shown["Position"].split(",")[1]) == pytest.approx(0.5, abs=0.01)
    assert page.locator("img").count() == 0
    page.keyboard.press("Escape")


def test_an_event_jumps_to_its_step(page, run):
    (landing,) = [e for e in run.events if e.phase == "begin" and ODD_NAME in (e.a, e.b)]
    scrub(page, 0)
    page.locator("#events button", has_text="begin").filter(has_text=ODD_NAME).click()
    assert page.evaluate("replay.frame") == landing.step


@pytest.mark.parametrize(
    "toggle", ["meshes", "colliders", "triggers", "joints", "contacts", "trails", "sleep"]
)
def test_each_toggle_changes_the_picture(page, toggle):
    scrub(page, 150)
    before = picture(page)
    page.dispatch_event(f"[name={toggle}]", "click")
    changed = (abs(picture(page) - before).max(axis=2) > 20).sum()
    page.dispatch_event(f"[name={toggle}]", "click")
    assert changed > 15


def test_a_missing_texture_is_named(page):
    assert "Missing textures are shown as white: lost.png." in page.inner_text("#notice")


def test_dragging_orbits(page):
    before = page.evaluate("replay.stage.controls.getAzimuthalAngle()")
    page.mouse.move(200, 300)
    page.mouse.down()
    page.mouse.move(260, 300)
    page.mouse.up()
    assert page.evaluate("replay.stage.controls.getAzimuthalAngle()") < before - 0.3


def test_three_js_plays_the_baked_file_to_the_same_poses(page, tmp_path):
    source, _ = awkward_hierarchy()
    run, frames = load_scene(source).run(120), [0, 17, 60, 119]
    run.save(tmp_path / "run.glb")
    text = base64.b64encode((tmp_path / "run.glb").read_bytes()).decode()
    played = page.evaluate(PLAYED, [text, run.name.tolist(), run.time[frames].tolist()])
    for frame, matrices in zip(frames, played, strict=True):
        for column, matrix in enumerate(matrices):
            poses = [(run.position[f, column], run.orientation[f, column]) for f in (0, frame)]
            expected = moved_matrix(source.json, run.name[column], *poses)
            assert pytest.approx(expected, abs=3e-4) == np.reshape(matrix, (4, 4)).T


def test_a_ghost_page_opens_at_the_first_difference(browser, tmp_path):
    source, names = awkward_hierarchy()
    for node in source.json["nodes"]:
        if node["name"] in names:
            node["mesh"] = 0
    add_mesh(source, box().vertices, box().faces)
    run = load_scene(source).run(60)
    ghost = replace(
        run.frames(slice(None, None, 20)), scene=None, position=run.position[::20].copy()
    )
    ghost.position[2:, 0, 0] += 1
    write_page(tmp_path / "run.html", run, ghost=ghost, start_step=40, body=run.name[0])
    with opened(browser, tmp_path / "run.html") as page:
        assert (page.evaluate("replay.frame"), page.input_value("#find")) == (40, run.name[0])
        assert "1.0000 m away" in page.text_content("#values")
        assert drawn(page, run.name[0], "ghost")[:3, 3] == pytest.approx(
            ghost.position[2, 0], abs=1e-5
        )
        assert not drawn(page, run.name[1], "ghost")[:3, :3].any()
        for column, name in enumerate(run.name):
            poses = [(run.position[f, column], run.orientation[f, column]) for f in (0, 40)]
            assert drawn(page, name) == pytest.approx(
                moved_matrix(source.json, name, *poses), abs=3e-4
            )


def test_3000_far_off_bodies_are_a_few_draw_calls_and_a_long_run_is_thinned(
    browser, tmp_path, monkeypatch
):
    builder, far = AssetBuilder(), 586507
    for index, (x, y, z) in enumerate(np.ndindex(15, 10, 20)):
        builder.body(f"B{index}", [0.3 + index / 1e4] * 3, translation=[x, y, z + far + 0.01])
    run = load_scene(builder.asset).run(10)
    monkeypatch.setattr(payload, "MOST_POSES", 12_000)
    run.save(tmp_path / "crowd.html")
    with opened(browser, tmp_path / "crowd.html", (760, 300)) as page:
        assert page.evaluate("replay.run.tracks.step") == [0, 3, 6, 9, 10]
        assert "One frame in 3" in page.text_content("#notice")
        scrub(page, 4)
        assert drawn(page, "B2999")[:3, 3] == pytest.approx(run.position[-1, -1], abs=1e-5)
        assert page.evaluate("replay.stage.renderer.info.render.calls") < 20


def test_the_same_run_gives_the_same_bytes_with_the_licence_of_three_js(run, tmp_path):
    for name in "ab":
        run.save(tmp_path / f"{name}.html")
    text = (tmp_path / "a.html").read_text("utf-8")
    assert text == (tmp_path / "b.html").read_text("utf-8")
    assert "three.js authors" in text and ODD_NAME not in text
