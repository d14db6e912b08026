"""Blocks marked sh or python run, page by page. Those that need the reader's own files are marked console or py."""

import re
import shlex
from pathlib import Path

import pytest

from longmark.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


def commands(code):
    return [
        shlex.split(line, comments=True)[1:]
        for line in code.replace("\\\n", "").splitlines()
        if line.startswith("longmark ")
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh", "python")], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(page, "sh", "python"):
        if language == "python":
            exec(code, names)
        for arguments in commands(code):
            assert app(arguments, exit_on_error=False, result_action="return_value") is None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_other_examples_parse_and_links_lead_somewhere(page):
    for language, code in blocks(page, "console", "py"):
        if language == "py":
            compile(code, page.name, "exec")
        for arguments in commands(code):
            app.parse_args(arguments, exit_on_error=False)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
