"""CSV for spreadsheets: fields in which no name runs as a formula, and the search for a header."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator
from typing import TextIO

_HEADER_SEARCH_LINES = 20  # a header must be within this many lines of the top

# Matches text that a spreadsheet would run as a formula. Leading apostrophes are skipped, so that
# text which only looks escaped is escaped again, and reading always undoes writing.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def header_candidates(file: TextIO) -> Iterator[tuple[int, str, list[str]]]:
    """Reads the first lines, and yields the number, a delimiter and the cells of each reading.

    Stop at the header, and the file is left at the line after it.
    """
    for number, line in enumerate(itertools.islice(file, _HEADER_SEARCH_LINES), 1):
        for delimiter in ",;\t":
            rows = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
            yield number, delimiter, next(rows, [])


def escape_formula(text: str) -> str:
    """Puts an apostrophe before `text` if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(cell: str) -> str:
    """Undoes `escape_formula`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def text_field(text: str) -> str:
    """Returns `text` as a CSV field, escaped and quoted as needed.

    Semicolons and tabs are quoted too. They are delimiters in some locales, where the rest of a
    name would otherwise start a cell of its own.
    """
    cell = escape_formula(text)
    return '"' + cell.replace('"', '""') + '"' if re.search('^ |[,;\t"\r\n]', cell) else cell


def csv_line(values: list[object]) -> str:
    """Encodes one line. None is an empty field, a bool is 1 or 0, and floats keep every bit."""
    return ",".join(map(_field, values)) + "\n"


def _field(value: object) -> str:
    if type(value) is float:
        return repr(value)
    if isinstance(value, str):
        return text_field(value)
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)
