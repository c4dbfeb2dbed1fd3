"""The docs' Python examples run and print what the page shows, and links lead somewhere."""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# An example, and the output in a bare block straight after it, where "..." stands for any text
CODE, OUTPUT = r"```python\n(.*?)```\n", r"(?:\n```\n(.*?)```)?"
EXAMPLE = re.compile(r"(<!-- not run: .*? -->\n)?" + CODE + OUTPUT, re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)]+)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


def examples(page):
    return [
        (code, shown) for skipped, code, shown in EXAMPLE.findall(page.read_text()) if not skipped
    ]


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = HEADING.findall(page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for code, shown in examples(page):
        exec(compile(code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        assert not shown or doctest.OutputChecker().check_output(
            shown, printed, doctest.ELLIPSIS
        ), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    links = LINK.findall(page.read_text())
    assert [link for link in links if not leads_somewhere(page, link)] == []
