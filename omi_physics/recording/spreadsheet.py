"""CSV as spreadsheets treat it: users' text stays text, and never runs as a formula."""

from __future__ import annotations

import re

# A name that already starts with apostrophes gets one more, so that reading undoes writing.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def text_cell(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def cell_text(cell: str) -> str:
    """The inverse of `text_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def quoted(text: str) -> str:
    """A whole CSV field for `text`. Semicolons and tabs are quoted too: they are delimiters in
    some locales, where the rest of a name would otherwise start a cell of its own."""
    cell = text_cell(text)
    return '"' + cell.replace('"', '""') + '"' if re.search('^ |[,;\t"\r\n]', cell) else cell


def csv_line(values: list[object]) -> str:
    """A row in which None is empty, truth is 1 or 0 and numbers keep every bit."""
    return ",".join(map(_field, values)) + "\n"


def _field(value: object) -> str:
    if type(value) is float:
        return repr(value)
    if isinstance(value, str):
        return quoted(value)
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)
