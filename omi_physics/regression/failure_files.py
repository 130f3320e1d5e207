"""Names the pages and pictures of failed checks, and deletes those left by earlier failures."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from .._util.files import PathLike, check_writable, is_stream, refuse_overwrite, suffix_of
from ..diagnostics import InputError
from ..recording import pictures
from ..scene._imported.source import ImportOptions
from ..scene.importers import read_document

SUFFIXES = (".html", *pictures.SUFFIXES)
_LONGEST_NAME = 200  # characters; most file systems allow 255 bytes
_LONGEST_LABEL = 120  # bytes of a scene's part in an output's name


def page_path(folder: PathLike, scene: Path) -> Path:
    """Returns the path of a scene's page in a folder of pages, named after the scene's path."""
    return Path(folder, _flattened(scene)[-_LONGEST_NAME:] + ".html")


def _flattened(path: Path) -> str:
    return "-".join(part for part in path.parts if part not in (path.anchor, ".."))


def _labels(scenes: list[Path]) -> dict[Path, str]:
    """Names each scene by its stem, or by its path if it shares that, and by a number at need."""
    stems = Counter(scene.stem.casefold() for scene in scenes)
    labels, uses = {}, Counter[str]()
    for scene in scenes:
        label = scene.stem if stems[scene.stem.casefold()] == 1 else _flattened(scene)
        label = os.fsencode(label)[-_LONGEST_LABEL:].decode(errors="ignore")
        while uses[key := label.casefold()]:
            uses[key] += 1
            label += f"-{uses[key]}"
        labels[scene], uses[key] = label, 1
    return labels


class FailureFiles:
    """The outputs of one check. Constructing it raises InputError for one that cannot be used.

    The first scene that fails gets the paths as given, so that they exist if anything failed. A
    further scene gets "-NAME" before each suffix.
    """

    def __init__(
        self, outputs: Iterable[PathLike], scenes: list[Path], options: ImportOptions
    ) -> None:
        self._outputs = list(dict.fromkeys(map(Path, outputs)))
        for path in self._outputs:
            is_page = suffix_of(path, SUFFIXES, "a page or a picture") == ".html"
            (check_writable if is_page else pictures.check_picture)(path)
        self._labels = _labels(scenes)
        possible = [*self._outputs, *(path for each in scenes for path in self.of(each, False))]
        self._older = [path for path in possible if path.is_file() and not is_stream(path)]
        for scene in scenes if self._older else ():
            inputs = []
            with suppress(InputError):  # the check itself reports it
                inputs = read_document(scene, options).files()
            for path in self._older:
                refuse_overwrite(path, inputs)

    def of(self, scene: Path, is_first: bool) -> list[Path]:
        """Returns the paths of a failed scene's outputs."""
        if is_first:
            return list(self._outputs)
        return [path.with_stem(f"{path.stem}-{self._labels[scene]}") for path in self._outputs]

    def remove_older(self, written: Collection[Path]) -> list[Path]:
        """Deletes and returns the files by these names that were there before, less `written`."""
        kept = set(map(os.path.realpath, written))
        stale = [path for path in self._older if os.path.realpath(path) not in kept]
        for path in stale:
            path.unlink(missing_ok=True)
        return stale
