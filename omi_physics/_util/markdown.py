"""Builds GitHub Flavored Markdown in which users' names and paths stay text.

A backslash would not do: GitHub finds @mentions, #references, :emoji:, e-mail addresses and maths
in the rendered text, after escapes are gone. It leaves code spans alone, so those are used.

`text` and `code` take plain text. Every other function takes Markdown.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import TypeVar

T = TypeVar("T")

MOST_BYTES = 60_000  # a comment on GitHub holds 65,536 characters; the rest is left to its poster
MOST_CHARACTERS = 400  # of one name or message
UNFOLDED_ROWS = 10  # of a table
UNFOLDED_LINES = 6  # of a list
UNFOLDED_SECTIONS = 5
_LIST_LENGTHS = (200, 100, 50, 30, 20, 15, 10, 7, 5, 3, 2, 1)  # tried in turn by `fitted`

_NUMBER = r"[-+]?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?[%°]?"
# A digit after a hyphen may be a reference, as in GH-12.
_WORD = r"[^\W_]+(?:[_/'][^\W_]+|-[^\W\d_][^\W_]*)*"
_IN_A_VECTOR = rf"\[{_NUMBER},|{_NUMBER}\]"
_PLAIN = re.compile(rf"""[("']*(?:{_NUMBER}|{_WORD})[)"',;:.?]*|{_IN_A_VECTOR}|->|[-+=×≤≥]""")
_COMMIT = re.compile(r"(?<![\w.])[0-9a-fA-F]{7,}(?!\w)")
_OPENS_A_BLOCK = re.compile(r"[-+=]|[0-9]+[.)]|\[.*")  # as the first word of a line
_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian, Indic scripts and emoji


def code(plain: str) -> str:
    """Returns a name or a path as a code span."""
    return _span(_visible(plain))


def text(plain: str) -> str:
    """Returns a message as Markdown, with any word that could take effect in a code span."""
    words = [word for word in _visible(plain).split(" ") if word]
    inert = [bool(_PLAIN.fullmatch(word)) and not _COMMIT.search(word) for word in words]
    if words and _OPENS_A_BLOCK.fullmatch(words[0]):
        inert[0] = False
    parts = []
    for is_inert, run in groupby(zip(inert, words, strict=True), lambda pair: pair[0]):
        joined = " ".join(word for _, word in run)
        spanned = re.sub("(?<=.)[,;:]$", "", joined)  # the sentence's punctuation stays outside
        parts.append(joined if is_inert else _span(spanned) + joined[len(spanned) :])
    return " ".join(parts)


def _visible(plain: str) -> str:
    """Spells out line breaks and control characters, and cuts the middle out of a long text."""
    if not plain.isprintable():
        plain = "".join(ascii(each)[1:-1] if _is_control(each) else each for each in plain)
    half = MOST_CHARACTERS // 2
    return plain if len(plain) <= MOST_CHARACTERS else f"{plain[:half]}…{plain[1 - half :]}"


def _is_control(character: str) -> bool:
    category = unicodedata.category(character)
    return category in ("Cc", "Cf", "Cs", "Zl", "Zp") and character not in _JOINERS


def _span(visible: str) -> str:
    if not visible.strip():
        return ""
    fence = "`" * (1 + max(map(len, re.findall("`+", visible)), default=0))
    pad = " " * (visible[0] in "` " or visible[-1] in "` ")  # a parser strips one from each end
    return f"{fence}{pad}{visible}{pad}{fence}"


def blocks(*parts: str) -> str:
    """Joins paragraphs, headings, lists and tables. Empty ones are left out."""
    return "\n\n".join(filter(None, parts))


def folded(summary: str, content: str) -> str:
    """Hides content until `summary` is clicked. That is HTML, so it must hold no user's text."""
    return content and f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def _left_out(items: Sequence[object], most: int, noun: str = "") -> str:
    """Returns a line that counts the items after the first `most`, or nothing if there are none."""
    return f"… and {len(items) - most:,} more{noun and f' of the {noun}'}." * (len(items) > most)


def sections(items: Sequence[T], section: Callable[[T], str], noun: str, most: int) -> str:
    """Returns sections for the first `most` items, and a count of the rest. `noun` is plural.

    The sections after the first few are folded.
    """
    shown = [section(item) for item in items[:most]]
    first, rest = shown[:UNFOLDED_SECTIONS], shown[UNFOLDED_SECTIONS:]
    more = folded(f"{len(rest)} more of the {noun}", blocks(*rest))
    return blocks(*first, more, _left_out(items, most, noun))


def bullets(
    items: Sequence[T], line: Callable[[T], str], most: int, unfolded: int = UNFOLDED_LINES
) -> str:
    """Lists the first `most` items, folded after `unfolded`, and a count of the rest."""
    lines = [f"- {line(item)}" for item in items[:most]]
    more = folded(f"{len(lines) - unfolded} more", "\n".join(lines[unfolded:]))
    return blocks("\n".join(lines[:unfolded]), more, _left_out(items, most))


def table(
    header: Sequence[str], items: Sequence[T], row: Callable[[T], Sequence[str]], most: int
) -> str:
    """Returns a table of the first `most` items, and a count of the rest.

    The rows after the first few are folded. A column that is empty in every row is left out.
    """
    rows = [row(item) for item in items[:most]]
    columns = [index for index in range(len(header)) if any(cells[index] for cells in rows)]

    def lines(part: Iterable[Sequence[str]]) -> str:
        return "\n".join(
            "| " + " | ".join(cells[index].replace("|", "\\|") for index in columns) + " |"
            for cells in [header, ["---"] * len(header), *part]
        )

    first, rest = rows[:UNFOLDED_ROWS], rows[UNFOLDED_ROWS:]
    return blocks(
        lines(first) if first else "",
        folded(f"{len(rest)} more", lines(rest)) if rest else "",
        _left_out(items, most),
    )


def fitted(document: Callable[[int], str]) -> str:
    """Returns the longest `document(most)` that fits a comment, where `most` cuts each list."""
    for most in _LIST_LENGTHS:
        if len((result := document(most)).encode()) <= MOST_BYTES:
            break
    return result
