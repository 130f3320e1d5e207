"""The library's pages say what it does."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GUIDES = ["world", "bodies", "events", "contact-rules", "joints", "queries", "threads"]


@pytest.mark.parametrize("guide", GUIDES)
def test_the_samples_of_a_guide_run_in_order(guide):
    path = ROOT / "docs" / f"{guide}.md"
    samples = re.findall(r"^```python\n(.*?)^```", path.read_text("utf-8"), re.S | re.M)
    assert any("assert " in sample for sample in samples)
    exec(compile("\n".join(samples), path.name, "exec"), {})


def test_the_api_reference_is_current():
    tool = runpy.run_path(str(ROOT / "tools" / "make_api_reference.py"))
    assert tool["PAGE"].read_text("utf-8") == tool["page"](), "run tools/make_api_reference.py"
