"""Gathers an MJCF model's includes and assets, so that MuJoCo itself opens no file."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, tostring

from ...diagnostics import InputError
from .._imported.source import ImportedFile
from .._imported.xml_files import XML_DEPTH, parse_xml, refuse_xacro

INCLUDE_DEPTH = 32  # files that include or attach one another
XML_FILES = 1000  # in all, each time counted

_PATH_KEYS: tuple[str, ...] = ("assetdir", "meshdir", "texturedir", "strippath")  # of `compiler`
_SMALL_MESH = {"scale": "1 1 1", "vertex": "0 0 0  .001 0 0  0 .001 0  0 0 .001"}
_WHITE_TEXTURE = {"builtin": "flat", "rgb1": "1 1 1", "rgb2": "1 1 1", "width": "1", "height": "1"}


class ModelFiles:
    """A model as one text, `xml`, the `models` that it attaches, and its other files, `assets`.

    `missing` has the error for each mesh that cannot be read, by its name. A small tetrahedron
    stands in for it, and white for such a texture.
    """

    def __init__(self, source: ImportedFile) -> None:
        self._source, self._count = source, 0
        self.assets: dict[str, bytes] = {}
        self.models: dict[str, bytes] = {}
        self.missing: dict[str, InputError] = {}
        self.xml = self._model(source.path, ())

    def _model(self, path: Path, above: tuple[Path, ...]) -> str:
        """Returns the text of a main file, or of a model that one attaches."""
        folders: dict[Element, Path] = {}  # of the file in which each element was written
        root = self._expanded(path, folder := path.parent.resolve(), above, folders, 0)
        if root.tag != "mujoco":
            message = f"{path.name} is not MJCF or URDF: its root is <{root.tag}>"
            if root.tag == "mujocoinclude":
                message = f"{path.name} is part of a model; name the file that includes it"
            raise InputError("invalid-model", message)
        settings: dict[str, str] = {}
        for compiler in root.iter("compiler"):
            given = {key: compiler.attrib.pop(key) for key in _PATH_KEYS if key in compiler.attrib}
            if "assetdir" in given:
                settings |= dict.fromkeys(("meshdir", "texturedir"), given["assetdir"])
            settings |= given
        for element in root.iter():
            for key in [key for key in element.attrib if key.startswith("file")]:
                if name := element.get(key):
                    if settings.get("strippath") == "true":
                        name = PureWindowsPath(name).name
                    setting = "texturedir" if element.tag == "texture" else "meshdir"
                    inner = "" if element.tag == "model" else settings.get(setting, "")
                    inner = inner.replace("\\", "/")
                    places = folder / inner, folders[element] / inner, folders[element]
                    self._embed(element, key, name, places, (*above, path.resolve()))
        return tostring(root, "unicode")

    def _expanded(
        self, path: Path, main: Path, above: tuple[Path, ...], folders: dict[Element, Path],
        depth: int,
    ) -> Element:
        """Parses a file whose root is `depth` elements down, and puts in what it includes."""
        self._count += 1
        if path.resolve() in above:
            raise InputError("invalid-model", f"{path.name} includes itself; remove the include")
        if len(above) > INCLUDE_DEPTH or self._count > XML_FILES:
            message = (f"at {path.name}, the includes pass the limit of {INCLUDE_DEPTH} levels or"
                       f" {XML_FILES:,} files; join some of them")
            raise InputError("too-large", message)
        root = parse_xml(self._source.read(path), path.name)
        refuse_xacro(root, path)
        here, waiting = path.parent.resolve(), [(root, depth)]
        while waiting:
            element, level = waiting.pop()
            if level > XML_DEPTH:
                message = f"with {path.name}, elements are nested past the limit of {XML_DEPTH}"
                raise InputError("too-large", message)
            folders[element], children = here, list[Element]()
            for child in element:
                if child.tag == "include":
                    found = self._source.locate(child.get("file", ""), main, here)
                    chain = (*above, path.resolve())
                    children += self._expanded(found, main, chain, folders, level)
                else:
                    children.append(child)
                    waiting.append((child, level + 1))
            element[:] = children
        return root

    def _embed(
        self, element: Element, key: str, name: str, places: tuple[Path, ...],
        above: tuple[Path, ...],
    ) -> None:
        """Reads the file that an attribute names into `assets`, and names that entry instead."""
        written = PureWindowsPath(name)
        if key == "file" and element.tag in ("mesh", "texture", "hfield", "skin"):
            element.attrib.setdefault("name", written.stem)
        try:
            data = self._source.read(path := self._source.locate(name, *places))
        except InputError as error:
            if element.tag == "mesh":
                self.missing[element.attrib["name"]] = error
                element.attrib = {"name": element.attrib["name"]} | _SMALL_MESH
            elif element.tag == "texture":
                with self._source.optional("a texture"):
                    raise
                kept = {k: v for k, v in element.attrib.items() if k in ("name", "type")}
                element.attrib = kept | _WHITE_TEXTURE
            else:
                raise
            return
        is_model = element.tag == "model" and path.suffix.lower() != ".mjb"
        data = self._model(path, above).encode() if is_model else data
        # MuJoCo caches assets by name between compilations, so the name must follow the content.
        suffix = ".xml" if is_model else written.suffix.lower()
        element.set(key, stored := sha256(data).hexdigest()[:32] + suffix)
        (self.models if element.tag == "model" else self.assets)[stored] = data
