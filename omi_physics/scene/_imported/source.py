"""A scene file that is being imported: the files that it may read, and its diagnostics."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from ..._interchange import uris
from ..._interchange.diagnostic_log import DiagnosticLog
from ..._util.files import PathLike
from ...diagnostics import InputError

_PACKAGE_SCHEMES = ("package", "model")  # of ROS and of Gazebo
_NAMES_LISTED = 5  # in one message


class ImportOptions(NamedTuple):
    """How a scene's file is read."""

    asset_root: PathLike | None = None  # one more folder that it may reach
    packages: Mapping[str, PathLike] | None = None  # the folder of each package, which it may reach
    fixed_base: bool = False  # whether the root of each robot is fixed to the world
    # The same as `packages`, but from a .sim.toml, which cannot widen the allowed folders.
    package_hints: Mapping[str, PathLike] | None = None


def as_png_or_jpeg(data: bytes, name: str) -> bytes:
    """Returns an image file in one of the two formats that glTF takes. Raises InputError."""
    from PIL import Image  # imported on use, to keep start-up short

    try:
        with Image.open(io.BytesIO(data)) as image:
            if image.format in ("PNG", "JPEG"):
                return data
            image.convert("RGBA").save(converted := io.BytesIO(), "PNG")
            return converted.getvalue()
    except (OSError, ValueError, Image.DecompressionBombError):
        raise InputError("unreadable", f"{name} cannot be decoded; save it as a PNG") from None


class ImportedFile:
    """One import. Every file is read through it, so that none is outside the allowed folders.

    Those are the file's own, the current one, `asset_root` and those of `packages`. `files` lists
    what has been read, and `log` holds the diagnostics.
    """

    def __init__(self, path: PathLike, options: ImportOptions) -> None:
        self.path, self.options, self.log = Path(path), options, DiagnosticLog()
        self.folder = self.path.parent.resolve()
        given = options.packages or {}
        named = {**(options.package_hints or {}), **given}
        self._packages = {name: Path(folder).resolve() for name, folder in named.items()}
        allowed = (self.folder, Path(), options.asset_root, *given.values())
        self.roots = [Path(each).resolve() for each in allowed if each is not None]
        self.files: dict[Path, None] = {}  # a set that keeps its order

    def read(self, path: Path) -> bytes:
        """Reads the main file, or one that `locate` has returned."""
        self.files[path] = None
        uris.refuse_lfs_pointer(data := uris.read_file(path), path.name, "unreadable")
        return data

    def locate(self, name: str, *folders: Path) -> Path:
        """Finds a file by a path from one of `folders` or else the main file's, or a package URI.

        Raises InputError: `missing-file`, or `forbidden-uri` if it is outside the allowed folders.
        """
        scheme, separator, rest = name.strip().replace("\\", "/").partition("://")
        scheme, folders = scheme.lower(), folders or (self.folder,)
        cure = f"put it there, or mend the path in {self.path.name}"
        if separator and scheme in _PACKAGE_SCHEMES:
            package, _, relative = unquote(rest).lstrip("/").partition("/")
            places = [(folder, relative.lstrip("/")) for folder in self._package_folders(package)]
            cure = f"name the package's folder with --package {package}=DIR"
        elif separator and scheme == "file":
            places = [(folder, unquote(rest)) for folder in folders]
        elif separator:
            message = f"{name!r} is never fetched; save it beside {self.path.name}, and name it so"
            raise InputError("forbidden-uri", message)
        else:
            places = [(folder, name.strip()) for folder in folders]
        is_outside = False
        for folder, relative in places:
            try:
                if (path := uris.locate(quote(relative), folder, self.roots, "")).is_file():
                    return path
            except (InputError, OSError):
                is_outside = True
        if is_outside:
            cure = cure if "--package" in cure else "name a folder that holds it with --asset-root"
            message = f"{name!r} is not in the file's folder or the current one; {cure}"
            raise InputError("forbidden-uri", message)
        raise InputError("missing-file", f"{name!r} is not found; {cure}")

    def _package_folders(self, package: str) -> list[Path]:
        """Returns where a package may be: as given, or else at, beside or above the main file.

        A folder of another name is tried last, as a download often has a suffix such as "-main".
        """
        if package in self._packages:
            return [self._packages[package]]
        above = [self.folder, *self.folder.parents]
        near = [each for each in above if any(map(each.is_relative_to, self.roots))] + self.roots
        named = [each for each in above if each.name == package]
        return list(dict.fromkeys([*named, *(each / package for each in near), *near]))

    def texture(self, name: str, *folders: Path) -> bytes | None:
        """Reads an image as a PNG or a JPEG. Warns, and returns None, if it cannot."""
        with self.optional("a texture"):
            return as_png_or_jpeg(self.read(self.locate(name, *folders)), repr(name))
        return None

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """Turns an InputError in reading something that is only for show into a warning."""
        try:
            yield
        except InputError as error:
            if error.diagnostic.code == "missing-extra":
                raise
            self.log.add("missing-visual", "", f"{what} is left out: {error.diagnostic.message}")

    def report(self, code: str, message: str, names: list[str] | None = None) -> None:
        """Adds a diagnostic. With `names`, it lists some, and is not added if there is none."""
        if names is None:
            self.log.add(code, "", message)
        elif names := list(dict.fromkeys(names)):
            more = len(names) - _NAMES_LISTED
            listed = ", ".join(map(repr, names[:_NAMES_LISTED])) + f" and {more} more" * (more > 0)
            self.log.add(code, "", f"{message}: {listed}")

    def report_loss(self, message: str, names: list[str] | None = None) -> None:
        """Reports physics that has no counterpart. `convert` then needs `--allow-loss`."""
        self.report("conversion-loss", message, names)
