"""Checks pictures against geometry. An orthographic camera makes 1 m span 10 pixels."""

import base64
import io
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageSequence
from support.asset_builder import AssetBuilder
from support.commands import SCENES, cli

from omi_physics import load_scene
from omi_physics.diagnostics import InputError
from omi_physics.gltf.core.accessors import add_accessor
from omi_physics.gltf.core.meshes import add_mesh
from omi_physics.recording.annotations import Annotations, Area, Marker
from omi_physics.recording.pictures import PictureOptions, captions, colours, write_picture

DOWN = [-(0.5**0.5), 0, 0, 0.5**0.5]
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
SKY = tuple(colours.to_bytes(colours.BACKGROUND))


class Studio(AssetBuilder):
    """A scene seen from above: X and Z from -5 to 5 m fill 100 × 100 pixels."""

    def __init__(self):
        super().__init__()
        lens = {"xmag": 5, "ymag": 5, "znear": 0.1, "zfar": 100}
        camera = self.asset.append("cameras", {"type": "orthographic", "orthographic": lens})
        self.add("Above", camera=camera, translation=[0, 20, 0], rotation=DOWN)
        self.body("Aside", 0.1, translation=[5.5, 0, 5.5])

    def square(self, side=4, colour=(1, 0, 0, 1), material=None, unlit=True, repeats=1, **node):
        corners = np.array([[0, 0], [0, 1], [1, 1], [1, 0]], float)
        points = np.insert((corners - 0.5) * side, 1, 0, axis=1)
        mesh = add_mesh(self.asset, points, [[0, 1, 2], [0, 2, 3]])
        paint = {"pbrMetallicRoughness": {"baseColorFactor": list(colour)}, **(material or {})}
        if unlit:
            paint["extensions"] = {"KHR_materials_unlit": {}}
        primitive = self.asset.json["meshes"][mesh]["primitives"][0]
        primitive["material"] = self.asset.append("materials", paint)
        primitive["attributes"]["TEXCOORD_0"] = add_accessor(self.asset, corners * repeats)
        self.asset.json["nodes"][self.add("Square", **node)]["mesh"] = mesh
        return primitive

    def textured(self, texels, sampler=(), **info):
        data = io.BytesIO()
        Image.fromarray(np.array(texels, np.uint8)).save(data, "PNG")
        uri = "data:image/png;base64," + base64.b64encode(data.getvalue()).decode()
        texture = {
            "source": self.asset.append("images", {"uri": uri}),
            "sampler": self.asset.append("samplers", {"magFilter": 9728, **dict(sampler)}),
        }
        info["index"] = self.asset.append("textures", texture)
        return {"pbrMetallicRoughness": {"baseColorTexture": info}}

    def shot(self):
        return picture(load_scene(self.asset).run(0), camera="Above")


def picture(run, size=(100, 100), extra=None, **options):
    write_picture("shot.png", run, options=PictureOptions(size, **options), **(extra or {}))
    return np.asarray(Image.open("shot.png")).astype(int)


def where(pixels, colour):
    """Returns the box of the pixels of a colour, as left, top, right and bottom."""
    return Image.fromarray((pixels == colour).all(axis=2)).getbbox()


def is_magenta(pixels):
    return (pixels[..., 0] > pixels[..., 1] + 60) & (pixels[..., 2] > pixels[..., 1] + 60)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("seed", range(4))
def test_a_square_covers_just_its_own_pixels(seed):
    x, z = np.random.default_rng(seed).integers(-2, 3, 2).tolist()
    studio = Studio()
    studio.square(translation=[x, 0, z])
    pixels = studio.shot()
    assert where(pixels, RED) == (30 + 10 * x, 30 + 10 * z, 70 + 10 * x, 70 + 10 * z)
    assert (pixels == RED).all(axis=2).sum() == 1600


@pytest.mark.parametrize(
    ("node", "material", "expected"),
    [
        ({"scale": [-1, 1, 1]}, {}, RED),
        ({"rotation": [1, 0, 0, 0]}, {}, SKY),
        ({"rotation": [1, 0, 0, 0]}, {"doubleSided": True}, RED),
        ({"extensions": {"KHR_node_visibility": {"visible": False}}}, {}, SKY),
        ({}, {"alphaMode": "MASK", "alphaCutoff": 0.6}, SKY),
        ({}, {"alphaMode": "MASK", "alphaCutoff": 0.4}, RED),
    ],
)
def test_which_faces_show(node, material, expected):
    studio = Studio()
    studio.square(colour=(1, 0, 0, 0.5), material=material, **node)
    assert tuple(studio.shot()[45, 50]) == expected


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_a_strip_and_a_fan_cover_the_square_with_their_fronts(mode, order):
    studio = Studio()
    indices = add_accessor(studio.asset, np.array(order, np.uint16))
    studio.square().update(mode=mode, indices=indices)
    assert (studio.shot() == RED).all(axis=2).sum() == 1600


def test_each_instance_is_drawn_at_its_own_place():
    studio = Studio()
    places = add_accessor(studio.asset, np.array([[-3.0, 0, 0], [2, 0, 1]]))
    copies = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places}}}
    studio.square(side=2, extensions=copies)
    pixels = studio.shot()
    assert where(pixels, RED) == (10, 40, 80, 70) and (pixels == RED).all(axis=2).sum() == 800


def test_vertex_colours_multiply_the_base_colour():
    studio = Studio()
    cyan = add_accessor(studio.asset, np.tile([0.0, 1, 1], (4, 1)))
    studio.square(colour=(1, 1, 0, 1))["attributes"]["COLOR_0"] = cyan
    assert tuple(studio.shot()[45, 50]) == GREEN


def test_a_black_surface_shows_its_emission():
    studio = Studio()
    studio.square(colour=(0, 0, 0, 1), material={"emissiveFactor": [0, 0, 1]}, unlit=False)
    red, green, blue = studio.shot()[45, 50]
    assert blue > 200 and max(red, green) < blue / 2


def test_blending_is_in_linear_light_and_has_no_seam():
    studio = Studio()
    studio.square(colour=(0, 0, 1, 1))
    studio.square(colour=(1, 0, 0, 0.5), material={"alphaMode": "BLEND"}, translation=[0, 1, 0])
    assert (studio.shot()[32:68, 32:68] == (188, 0, 188)).all()


@pytest.mark.parametrize(
    ("wrap", "row"),
    [(10497, [RED, GREEN] * 2), (33071, [RED] + [GREEN] * 3), (33648, [RED, GREEN, GREEN, RED])],
)
def test_textures_wrap(wrap, row):
    studio = Studio()
    material = studio.textured([[RED, GREEN], [BLUE, WHITE]], {"wrapS": wrap})
    studio.square(material=material, repeats=2)
    pixels = studio.shot()
    assert list(map(tuple, pixels[35, 35:70:10])) == row
    assert tuple(pixels[45, 35]) == BLUE


def test_a_texture_transform_turns_and_shifts():
    studio = Studio()
    turn = {"KHR_texture_transform": {"rotation": np.pi / 2, "offset": [0, 1]}}  # (v, 1 - u)
    studio.square(material=studio.textured([[RED, GREEN], [BLUE, WHITE]], extensions=turn))
    pixels = studio.shot()
    assert [tuple(pixels[40, 40]), tuple(pixels[40, 60])] == [BLUE, RED]


def test_a_distant_chequer_is_an_even_grey():
    studio = Studio()
    material = studio.textured([[WHITE, (0, 0, 0)], [(0, 0, 0), WHITE]])
    studio.square(material=material, repeats=333)
    assert abs(studio.shot()[32:68, 32:68] - 188).max() <= 1


def test_a_missing_texture_warns():
    studio = Studio()
    studio.square(material=studio.textured([[RED]]))
    studio.asset.json["images"][0]["uri"] = "data:image/png;base64,AAAA"
    assert [w.code for w in load_scene(studio.asset).run(0).save("a.png")] == ["texture-not-drawn"]


def test_a_shadow_falls_away_from_the_light():
    studio = Studio()
    studio.square(10, (0.5, 0.5, 0.5, 1), unlit=False)
    studio.square(1, translation=[0, 3, 0])
    studio.body("Opposite", 0.1, translation=[-5.5, 0, -5.5])
    green = studio.shot()[..., 1]
    rows, columns = np.nonzero((green < 0.85 * np.median(green)) & (green > 80))
    away = 30 / np.tan(np.radians(52)) * np.array([np.sin(np.radians(62)), -np.cos(np.radians(62))])
    assert [np.median(columns), np.median(rows)] == pytest.approx(49.5 + away, abs=1.5)


def test_a_skin_follows_its_bone():
    studio = Studio()
    bone = studio.body("Bone", 0.1)
    skin = studio.asset.append("skins", {"joints": [bone]})
    attributes = studio.square(2, skin=skin, translation=[9, 9, 9])["attributes"]
    attributes["JOINTS_0"] = add_accessor(studio.asset, np.zeros((4, 4), np.uint16))
    attributes["WEIGHTS_0"] = add_accessor(studio.asset, np.tile([1.0, 0, 0, 0], (4, 1)))
    run = load_scene(studio.asset).run(0)
    run.position[:, run.name == "Bone"] += (3, 0, -2)
    assert where(picture(run, camera="Above"), RED) == (70, 20, 90, 40)


def boxed_in():
    builder = AssetBuilder()
    builder.floor()
    builder.body("Ball", 0.5, translation=[0, 0.5, 0])
    builder.body("Lid", [30, 0.1, 30], None, translation=[0, 2, 0])
    return load_scene(builder.asset).run(1)


def test_a_ceiling_is_seen_through_unless_that_is_turned_off():
    def saturation(**options):
        return np.ptp(picture(boxed_in(), camera="top", **options)[50, 50])

    assert saturation(cutaway=False) < 25 < 60 < saturation()


def test_a_body_that_falls_out_does_not_shrink_the_rest():
    builder = AssetBuilder()
    builder.body("Table", [3, 0.2, 3], None)
    builder.body("Stays", 0.5, translation=[0, 0.6, 0])
    builder.body("Falls", 0.5, translation=[3, 0.6, 0])
    assert (picture(load_scene(builder.asset).run(300)) != SKY).any(axis=2).mean() > 0.15


def test_the_ghost_shows_only_real_differences_at_its_own_steps():
    run = load_scene(SCENES / "ramp.gltf").run(40)
    same = run.frames(slice(0, None, 20))
    other = replace(same, position=same.position + (0, 0.8, 0))

    def ghosted(ghost, step):
        return is_magenta(picture(run, (200, 120), {"ghost": ghost, "start_step": step})).any()

    assert [ghosted(same, 20), ghosted(other, 20), ghosted(other, 30)] == [False, True, False]


def test_a_removed_body_is_not_drawn():
    builder = AssetBuilder()
    builder.body("Ball", 0.5)
    run = replace(load_scene(builder.asset).run(2), removed={"Ball": 1})
    assert (picture(run, extra={"start_step": 1}) != SKY).any()
    assert (picture(run) == SKY).all()


def test_an_area_and_a_marker_are_where_they_belong():
    hole = Area("hole", np.array([[[-4.0, 0, -4], [-4, 0, 0], [0, 0, -4]]]))
    notes = Annotations("Audit", [Marker("été", "<b>\n\0", "info", position=(2, 0, 3))], [hole])
    pixels = picture(
        load_scene(Studio().asset).run(0), extra={"annotations": notes}, camera="Above"
    )
    assert pixels[20, 20, 0] > 220 and pixels[20, 20, 1] < 130
    rows, columns = np.nonzero(pixels[..., 2] > pixels[..., 0] + 100)
    assert columns.mean() == pytest.approx(70, abs=1.5) and 50 < rows.min() < rows.max() < 87


def test_captions_have_accents_and_fit_their_width():
    masks = {bytes(captions.font(20).getmask(letter)) for letter in "éłЖΩ一"}
    assert len(masks) == 5
    lines = captions.wrapped("e\u0301" + "a long name " * 40, 12, 90, 3)
    assert len(lines) == 3 and lines[0][0] == "é" and lines[2][-1] == "…"
    assert max(map(captions.font(12).getlength, lines)) <= 90


def test_a_gif_plays_in_real_time_and_has_the_same_bytes_on_any_threads(tmp_path):
    common = "run", SCENES / "ramp.gltf", "--seconds", "1", "--size", "96x64", "--fps", "15"
    for threads in "12":
        assert (
            cli(*common, "--threads", threads, "-o", f"{threads}.GIF", "-o", "a.png").exit_code == 0
        )
    assert (tmp_path / "1.GIF").read_bytes() == (tmp_path / "2.GIF").read_bytes()
    with Image.open("1.GIF") as gif:
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == 1000
        assert (gif.n_frames, gif.size, gif.info["loop"]) == (15, (96, 64), 0)


def test_an_mp4_is_h264_and_keeps_its_colours():
    av = pytest.importorskip("av")
    studio = Studio()
    studio.square(colour=(0, 1, 0, 1))
    options = PictureOptions((101, 100), "Above")
    write_picture("a.mp4", load_scene(studio.asset).run(30), options=options)
    with av.open("a.mp4") as video:
        frames = list(video.decode(video=0))
        assert video.streams.video[0].codec_context.name == "h264"
    assert (len(frames), frames[0].width, frames[0].format.name) == (15, 100, "yuv420p")
    luma = np.frombuffer(frames[0].planes[0], np.uint8).reshape(100, -1)[50, 50]
    assert luma == pytest.approx(16 + 219 * 0.7152, abs=2)  # BT.709


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["-o", "a.mp4"], "[video]"),
        (["--camera", "Nowhere"], "unknown-camera"),
        (["--follow", "Nobody"], "unknown-body"),
        (["--size", "9999x100"], "4096"),
        (["--fps", "nan"], "fps"),
    ],
)
def test_a_mistake_shows_before_the_run(options, said, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "av", None)
    result = cli("run", SCENES / "ramp.gltf", "--steps", "100000000", "-o", "a.gif", *options)
    assert result.exit_code == 2 and said in result.output
    assert not list(tmp_path.iterdir())


def test_a_picture_needs_the_scene():
    with pytest.raises(InputError, match="needs-scene"):
        replace(boxed_in(), scene=None).save("a.png")


def test_a_contact_sheet_of_a_file_and_of_a_folder(tmp_path):
    pytest.importorskip("trimesh")
    (tmp_path / "art").mkdir()
    shutil.copy(SCENES / "art" / "wedge.obj", "art")
    for source, sheet in (("art/wedge.obj", "file.png"), ("art", "folder.png")):
        assert cli("cook", source, "--no-cache", "--jobs", "1", "-o", sheet).exit_code == 0
    assert (tmp_path / "file.png").read_bytes() == (tmp_path / "folder.png").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["art", "file.png", "folder.png"]
    pixels = np.asarray(Image.open("file.png")).astype(int)[5:600, 3:-3]
    mesh, pieces = ((half != SKY).any(axis=2) for half in np.split(pixels, 2, axis=1))
    assert mesh.mean() > 0.1 and (mesh != pieces).mean() < 0.02  # a wedge is its own hull


def test_a_draco_mesh_keeps_its_texture():
    draco = pytest.importorskip("DracoPy")
    studio = Studio()
    primitive = studio.square(material=studio.textured([[RED, GREEN], [BLUE, WHITE]]))
    uv = np.array([[0, 0], [0, 1], [1, 1], [1, 0]], float)
    points = np.insert((uv - 0.5) * 4, 1, 0, axis=1)
    data = draco.encode(points, np.array([[0, 1, 2], [0, 2, 3]]), tex_coord=uv)
    ids = {each["num_components"]: each["unique_id"] for each in draco.decode(data).attributes}
    stream = {
        "bufferView": studio.asset.add_view(data),
        "attributes": {"POSITION": ids[3], "TEXCOORD_0": ids[2]},
    }
    primitive["extensions"] = {"KHR_draco_mesh_compression": stream}
    for accessor in studio.asset.json["accessors"]:
        del accessor["bufferView"]
    pixels = studio.shot()
    assert [tuple(pixels[y, x]) for y in (40, 60) for x in (40, 60)] == [RED, GREEN, BLUE, WHITE]
