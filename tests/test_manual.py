"""Runs the manual's examples, and checks its links and the generated API reference."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.commands import SCENES, cli
from support.external_programs import skip_or_fail

from omi_physics.backend import has_gl_compute
from tools import make_api_reference

ROOT = SCENES.parent
DOCS = sorted((ROOT / "docs").glob("*.md"))
API = sorted((ROOT / "docs" / "api").glob("*.md"))
READMES = [ROOT / folder / "README.md" for folder in (".", "benchmarks", "tests/released")]
PAGES = [*READMES, *DOCS, *API]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text("utf-8")


def run_commands(block):
    """Runs each `$ omi-sim` line, and compares what it prints with the lines shown below it.

    There, `…` stands for any part of a line. A command with no output shown must exit with 0.
    """
    for entry in re.split(r"^\$ omi-sim ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = entry.partition("\n")
        result = cli(*shlex.split(command, comments=True))
        assert result.exit_code in ((0, 1) if shown else (0,)), f"{command}\n{result.output}"
        shown, printed = (re.sub(" +", " ", text) for text in (shown, result.output))
        pattern = ".*".join(map(re.escape, re.split(" ?… ?", shown)))
        assert not shown or re.fullmatch(pattern, printed), f"{command}\n{result.output}"


@pytest.mark.parametrize(
    "page",
    [page for page in DOCS if re.search("```(console|python)", text_of(page))],
    ids=lambda page: page.stem,
)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    if page.stem == "gpu" and not has_gl_compute():
        skip_or_fail("there is no OpenGL 4.3 context")
    shutil.copytree(SCENES, tmp_path / "scenes")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in BLOCK.findall(text_of(page)):
        if language == "console":
            run_commands(block)
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif file := re.match(r"(?:#|<!--) (\S+\.\w+)(?: -->)?\n", block):
            Path(file[1]).write_text(block, encoding="utf-8")


def links(page):
    """(file, anchor) for each link that stays in the checkout."""
    for target in re.findall(r"\]\((?!https:)([^)]+)\)", BLOCK.sub("", text_of(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(DOCS) - {target for target, _ in links(ROOT / "README.md")} == set()


def test_every_code_that_is_raised_is_explained():
    sources = [path for folder in ("omi_physics", "cli") for path in (ROOT / folder).rglob("*.py")]
    raising = r'(?:InputError|Diagnostic)\(\s*"([a-z0-9-]+)"'
    raised = {code for path in sources for code in re.findall(raising, text_of(path))}
    names = "diagnostics.md", "cooking.md", "cooking-folders.md"
    pages = "".join(text_of(ROOT / "docs" / name) for name in names)
    assert len(raised) > 30
    assert {code for code in raised if f"`{code}`" not in pages} == set()


@pytest.fixture(scope="module")
def reference():
    return make_api_reference.Reference()


def test_the_api_reference_is_current(reference):
    written = {page: text_of(page) for page in [ROOT / "docs" / "api.md", *API]}
    assert written == reference.files, "run `python -m tools.make_api_reference`"


def test_the_api_reference_has_no_blank_entry(reference):
    assert reference.blank == []


def test_the_api_reference_has_every_released_name():
    listed = {
        f"omi_physics.{module}:{name}"
        for _, modules in make_api_reference.PAGES.values()
        for module in modules
        for name in make_api_reference.public_names(module)
    }
    released = {
        name
        for path in (ROOT / "tests" / "released").glob("*/surface.json")
        for name in json.loads(text_of(path))["calls"]
        if re.fullmatch(r"omi_physics\.[\w.]+:\w+", name)
    }
    assert released and released - listed == set()


def test_the_reference_leaves_out_private_parameters():
    assert make_api_reference.call("f", lambda size, _cache=None: None) == "f(size)"
