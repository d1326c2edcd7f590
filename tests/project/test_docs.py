"""The README and the manual: their examples run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest
from child_process import run_python

ROOT = Path(__file__).parents[2]
PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
EXAMPLES = {
    page.name: "\n".join(blocks)
    for page, text in PAGES.items()
    if (blocks := re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
}


@pytest.mark.parametrize("name", sorted(EXAMPLES))
def test_the_examples_of_a_page_run_in_order(name, tmp_path):
    optional = r"^import (torch|dask|zarr|av|h5py|transformers)\b"
    for module in re.findall(optional, EXAMPLES[name], re.MULTILINE):
        pytest.importorskip(module)
    (tmp_path / "page.py").write_text(EXAMPLES[name], "utf-8")
    done = run_python("page.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def sections(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.once
def test_links():
    for page, text in PAGES.items():
        for link, section in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            target = (page.parent / link).resolve() if link else page
            assert target.exists(), (page.name, link)
            assert not section or section in sections(target), (page.name, link, section)
        assert page.name == "README.md" or f"docs/{page.name}" in PAGES[ROOT / "README.md"]
