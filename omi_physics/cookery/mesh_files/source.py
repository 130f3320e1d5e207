"""A mesh file that is being read: its text, the files that it names, and its diagnostics."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from math import nan
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

import charset_normalizer

from ..._interchange import uris
from ..._util.files import PathLike
from ...diagnostics import Diagnostic, InputError
from ...gltf.core.container import Asset

# Numbers say nothing of a language, so an open choice would take Western text for other code pages.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_COMMENT_AFTER_NAME = re.compile(r"(^|\s)#(\s.*)?$")  # 3ds Max puts # in names: "Material #25"
_COMMENT_AFTER_NUMBERS = re.compile(r"#(?!(?<=1[.,]#)[IQS][NA]).*")  # but not a NaN, as below
_WINDOWS_NAN = re.compile(r"[-+]?(1[.,]#\w+|nan\(\w*\))", re.IGNORECASE)  # -1.#IND, -nan(ind)
# A backslash that ends a name is part of it: a Windows folder, or half a character of Shift JIS.
_CONTINUED = re.compile(r"([^#]*\s|(v[tn]?|fo?)\s[^#]*|)\\", re.IGNORECASE)


def decoded(data: bytes) -> str:
    """Returns the text of a file in UTF-8, in UTF-16 with a byte-order mark, or in Latin-1."""
    data = data.replace(codecs.BOM_UTF8, b"")  # files that were joined have several
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    text = str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=""))
    text = text.replace("\r\r\n", "\n")  # CRLF that was written to a file in text mode
    return text.rstrip("\0\x1a")  # padding, and the end-of-file mark of DOS


def statements(data: bytes) -> Iterator[tuple[int, str, str]]:
    """Yields the line number, the lower-case keyword and the rest of each OBJ or MTL statement."""
    start = ""
    for number, line in enumerate(io.StringIO(decoded(data) + "\n\n", newline=None), 1):
        line = (start + line).strip()
        if line.endswith("\\") and _CONTINUED.fullmatch(line):
            start = line[:-1] + " "
        else:
            start = ""
            if line and line[0] != "#":
                keyword = line.split(None, 1)[0]
                yield number, keyword.lower(), line[len(keyword) :]


def name_in(rest: str) -> str:
    """Returns the name that a statement gives, without quotes or a comment."""
    return _COMMENT_AFTER_NAME.sub("", rest).strip().strip('"')


def words_in(rest: str) -> list[str]:
    """Returns the words of a statement of numbers, without a comment."""
    return _COMMENT_AFTER_NUMBERS.sub("", rest).split()


class MeshSource:
    """A mesh file's `data`, and the warnings about it. It may name the files that a glTF may."""

    def __init__(self, path: Path, asset_root: PathLike | None) -> None:
        self.path = path
        self.data = uris.read_file(path)
        self.warnings: dict[tuple[str, str], Diagnostic] = {}
        self._roots = Asset(path=path, asset_root=asset_root).roots

    def error(self, problem: str) -> InputError:
        """Makes the error for a file that cannot be read."""
        message = f"{self.path} is not a valid {self.path.suffix.lower()} file: {problem}"
        return InputError("unreadable-mesh", f"{message}; mend it, or export it again")

    def warn(self, code: str, problem: str, line: int = 0) -> None:
        """Adds a warning. Of several lines with the same problem, the first is named."""
        place = f"{self.path.name}, line {line}" if line else self.path.name
        found = Diagnostic(code, "warning", "", f"{place}: {problem}")
        self.warnings.setdefault((code, problem), found)

    def numbers(self, words: Sequence[str]) -> list[float]:
        """Converts words to numbers. Raises ValueError, with the word, for one that is none."""
        try:
            return list(map(float, words))
        except ValueError:
            numbers = [
                nan if _WINDOWS_NAN.fullmatch(word) else float(word.replace(",", "."))
                for word in words
            ]
        if any("," in word for word in words):
            self.warn("repaired-file", "its numbers have decimal commas, which are read as points")
        return numbers

    def read_named(self, name: str, folder: Path, what: str) -> tuple[Path, bytes] | None:
        """Reads a file that is named from `folder`, or warns that `what` is left out.

        Exporters write paths of their own machine, so the bare name is looked for too.
        """
        problems = []
        for spelling in (name, PureWindowsPath(name).name):
            try:
                path = uris.locate(quote(spelling), folder, self._roots, "")
                data = uris.read_file(path)
            except InputError as error:
                problems.append(error.diagnostic.code)
            else:
                return path, data
        cure = f"put it beside {self.path.name}"
        if problems[0] == "forbidden-uri":
            cure += ", or name a folder that holds it with --asset-root"
        self.warn("missing-material", f"the {what} {name!r} is not found, and is left out; {cure}")
        return None
