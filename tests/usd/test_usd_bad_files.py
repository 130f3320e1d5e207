"""Tests that damaged USD files get a clear error, and that no file reaches outside its folders."""

import sys

import pytest
from support.commands import SCENES, cli
from support.usd_files import COLLIDER, MASS, ball, layer, losses, prim, read

from omi_physics.diagnostics import InputError
from omi_physics.scene.convert import convert
from omi_physics.scene.loading import read_layout
from omi_physics.scene.validation import validate


@pytest.mark.parametrize("suffix", [".usda", ".usdc", ".usdz"])
def test_a_cut_off_file_gives_one_line(tmp_path, capfd, suffix):
    convert(SCENES / "chain.gltf", whole := tmp_path / f"whole{suffix}")
    data = whole.read_bytes()
    for length in (0, 8, 100, len(data) // 2, len(data) - 9):
        (cut := tmp_path / f"cut{length}{suffix}").write_bytes(data[:length])
        result = cli("run", cut)
        assert result.exit_code == 2 and result.stderr.count("\n") == 1
        assert "invalid-model" in result.stderr and cut.name in result.stderr
        assert "anon:" not in result.stderr
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("text", "pointer"),
    [
        (ball("B", "double radius = -1"), "/B"),
        (ball("B", 'string radius = "big"'), "/B.radius"),
        (ball("B", "float physics:mass = -2", apis=[MASS]), "/B.physics:mass"),
        (ball("B", "vector3f physics:velocity = (nan, 0, 0)"), "/B.physics:velocity"),
        (
            ball(
                "B", 'double3 xformOp:scale = (inf, 1, 1)\ntoken[] xformOpOrder = ["xformOp:scale"]'
            ),
            "/B.xformOp:scale",
        ),
        (prim("PhysicsFixedJoint", "J", "rel physics:body0 = </Gone>"), "/J.physics:body0"),
        (
            prim(
                "Mesh",
                "M",
                "int[] faceVertexCounts = [3]",
                "int[] faceVertexIndices = [0, 1, 2]",
                apis=[COLLIDER],
            ),
            "/M.faceVertexIndices",
        ),
        (prim("Xform", "R", metadata="references = @gone.usda@"), "/R"),
        *(
            (
                prim(
                    "Xform", "X", metadata=f"customData = {{ dictionary omiSim = {{ {fields} }} }}"
                ),
                "/X",
            )
            for fields in (
                "",
                "int version = 2",
                "int version = 1\nstring json = '[1]'",
                """int version = 1\nstring json = '{"body": "static", "options": {"x": 1}}'""",
            )
        ),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_an_error_points_at_its_prim(tmp_path, text, pointer):
    found = validate(layer(tmp_path / "a.usda", ball("Sound"), text))
    assert [each.pointer for each in found if each.severity == "error"] == [pointer]


@pytest.mark.parametrize("arc", ["references = @{}@", "payload = @{}@</B>", "subLayers = [@{}@]"])
def test_layers_stay_in_the_allowed_folders(tmp_path, arc):
    outside = layer(tmp_path / "outside.usda", ball("B"), metadata='defaultPrim = "B"')
    for name in ("../outside.usda", outside.as_posix(), "scheme://nowhere/outside.usda"):
        own, is_sublayer = arc.format(name), arc.startswith("sub")
        path = layer(
            tmp_path / "in" / "a.usda",
            prim("", "R", metadata="" if is_sublayer else own),
            metadata=own if is_sublayer else "",
        )
        with pytest.raises(InputError, match="forbidden-uri"):
            read_layout(path)
        if "://" not in name:
            assert len(read_layout(path, asset_root=tmp_path).bodies) == 1


def test_textures_and_clips_stay_in_the_allowed_folders(tmp_path):
    (tmp_path / "outside.png").write_bytes(b"\x89PNG")
    layer(tmp_path / "clip.usda", prim("Sphere", "B", "double radius.timeSamples = { 0: 7 }"))
    clips = """clips = { dictionary default = { asset[] assetPaths = [@../clip.usda@]
        string primPath = "/B"\ndouble2[] active = [(0, 0)] } }"""
    material = prim(
        "Material",
        "M",
        "token outputs:surface.connect = </M/S.outputs:surface>",
        prim(
            "Shader",
            "S",
            'token info:id = "UsdPreviewSurface"',
            "token outputs:surface",
            "color3f inputs:diffuseColor.connect = </M/T.outputs:rgb>",
        ),
        prim(
            "Shader",
            "T",
            'token info:id = "UsdUVTexture"',
            "float3 outputs:rgb",
            "asset inputs:file = @../outside.png@",
        ),
    )
    spec = read(
        tmp_path / "in",
        material,
        prim(
            "Sphere",
            "B",
            "rel material:binding = </M>",
            apis=[COLLIDER, "MaterialBindingAPI"],
            metadata=clips,
        ),
    )
    assert spec.bodies[0].colliders[0].shape.radius == 1 and len(losses(spec)) == 1
    assert any(
        "outside.png" in each.message for each in spec.diagnostics if each.code == "missing-visual"
    )
    assert [path.name for path in spec.source.files()] == ["scene.usda"] * 2


def test_deep_and_wide_composition_is_refused(tmp_path):
    def chain(length, copies):
        return [
            prim(
                "Xform",
                f"P{n}",
                *(
                    prim("Xform", f"C{c}", metadata=f"references = </P{n + 1}>")
                    for c in range(copies)
                ),
            )
            for n in range(length)
        ]

    for number in range(40):
        layer(tmp_path / f"{number}.usda", metadata=f"subLayers = [@{number + 1}.usda@]")
    for prims, metadata in (
        (chain(40, 1), ""),
        (chain(12, 10), ""),
        ([], "subLayers = [@0.usda@]"),
        (['def "A" {\n' * 50_000 + "}\n" * 50_000], ""),
    ):
        with pytest.raises(InputError, match="too-large"):
            read(tmp_path, *prims, metadata=metadata)


def test_a_cycle_of_references_is_listed(tmp_path, capfd):
    spec = read(tmp_path, ball("B"), prim("Xform", "A", metadata="references = @scene.usda@</A>"))
    assert [found.pointer for found in losses(spec)] == ["/A"]
    assert "anon:" not in losses(spec)[0].message and capfd.readouterr() == ("", "")


def test_a_file_as_users_save_it(tmp_path):
    (folder := tmp_path / "café [1]").mkdir()
    text = layer(tmp_path / "a.usda", ball("B")).read_bytes()
    (path := folder / "My Scene.USDA").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    for name in ("b.USDZ", "c [2].usdz", "d [3].usdc", "e.USD"):
        assert convert(path, folder / name).written
        assert [body.name for body in read_layout(folder / name).bodies] == ["B"]


def test_without_the_extra_the_error_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pxr.UsdUtils", None)
    for arguments in (
        ("run", layer(tmp_path / "a.usda", ball("B"))),
        ("convert", SCENES / "chain.gltf", tmp_path / "b.usda"),
    ):
        result = cli(*arguments)
        assert result.exit_code == 2 and '".[usd]"' in result.stderr
