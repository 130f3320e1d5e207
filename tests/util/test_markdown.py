"""Tests through a GFM parser that users' text stays text in Markdown, and that summaries fit."""

import random
import re

import pytest
from support.markdown import rendered

from omi_physics._util import markdown

PIECES = [
    *"\\`*_{}[]()<>#+-.!|~$&:@=^\"'/;, ", "``", "```", "**", "~~", "  ", "\\|", "a", "é", "門", "7",
    "1.", "2)", "---", "<b>", "</details>", "<!--", "&amp;", "&#64;", "[x](y)", "![x](y)", "[^1]",
    "[ ]", "[!NOTE]", "@team", "#12", "GH-12", "a/b#1", "deadbeef", ":tada:", "$x$", "$$", "_a_",
    "www.example.com", "https://example.com", "example.com", "me@example.com", "mailto:",
    "[1, ", "2]", "2]: ", "[1, a]:b",
]  # fmt: skip
# What GitHub looks for in the rendered text outside code.
GITHUB_ACTS_ON = re.compile(r"[@#$]|:\S+:|[A-Z]-\d|(?<![\w.])[0-9a-f]{7,40}\b|[a-z]\.[a-z]|://")


def names(count):
    draw = random.Random(1)
    made = ("".join(draw.choices(PIECES, k=draw.randint(1, 6))) for _ in range(count))
    return [name for name in [*PIECES, *made] if name.strip()]


@pytest.mark.parametrize("escape", [markdown.text, markdown.code])
def test_any_name_is_shown_as_it_is_in_each_kind_of_block(escape):
    for name in names(500):
        shown = escape(name)
        table = markdown.table(("A", "B"), [shown], lambda cell: [cell, "end"], 1)
        page = rendered(
            markdown.blocks(shown, f"### {shown}", markdown.bullets([shown], str, 1), table)
        )
        wanted = name if escape is markdown.code else " ".join(name.split())
        assert page.lines == [wanted] * 3 + ["A", "B", wanted, "end"], name
        assert page.tags == {"p", "h3", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
        assert not GITHUB_ACTS_ON.search(page.outside_code), name


def test_control_characters_are_spelled_out():
    shown = rendered(markdown.text("a\nb\r\x1b[2J\u202e\u2028\ud800\x00"))
    assert shown.lines == [r"a\nb\r\x1b[2J\u202e\u2028\ud800\x00"]


def test_an_ordinary_message_needs_no_code():
    message = 'Crate_2: "Door touches Wall" is off by 1e-05 m/s (26.9°); 0.8 -> [0, -9.8]'
    assert markdown.text(message) == message


@pytest.mark.parametrize("name", ["Crate", "𝒳" * 5000, "`" * 5000, "| a " * 5000])
def test_a_long_table_is_cut_to_fit_and_counts_the_rest(name):
    def document(most):
        return markdown.table("ABCD", range(10_000), lambda _: [markdown.text(name)] * 4, most)

    result = markdown.fitted(document)
    rows = sum(line.startswith("| ") for line in result.splitlines()) - 2 * result.count("| A |")
    assert len(result.encode()) <= 65_536 and rows > 0
    assert result.endswith(f"… and {10_000 - rows:,} more.")
