"""Reads Markdown with GitHub's tables and raw HTML. Bare addresses are left as text."""

from typing import NamedTuple

from markdown_it import MarkdownIt


class Rendered(NamedTuple):
    lines: list[str]  # the text of each paragraph, heading, item and cell
    tags: set[str]  # each kind of element but text and code spans
    html: list[str]  # the blocks of raw HTML
    outside_code: str


def rendered(source):
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(source)
    inlines = [token.children for token in tokens if token.type == "inline"]
    spans = [span for children in inlines for span in children]
    plain = ("inline", "text", "code_inline", "html_block")
    return Rendered(
        ["".join(span.content for span in children) for children in inlines],
        {token.tag or token.type for token in [*tokens, *spans] if token.type not in plain},
        [token.content.strip() for token in tokens if token.type == "html_block"],
        " ".join(span.content for span in spans if span.type == "text"),
    )
