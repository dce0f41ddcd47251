"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest

import llmexplorer
from llmexplorer.cli.arguments import COMMANDS
from tests.support import ROOT, SAMPLE

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text(encoding="utf-8"))
        )
        if language == "python" or code.startswith("llmexplorer ")
    ]


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z0-9-]*", text))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(autouse=True)
def beside_a_story(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "story.txt")


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples(code):
    exec(code, found := {})
    if "TinyGPT" in found:
        assert sum(found["losses"][-5:]) < 0.5 * sum(found["losses"][:5])
    else:
        assert "assert " in code


@pytest.mark.parametrize("code", examples("sh"))
def test_command_examples(code, cli):
    for line in code.splitlines():
        outcome = cli(*shlex.split(line)[1:])
        assert (outcome.status, bool(outcome.out)) == (0, True), (line, outcome.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_headings(page):
    links = re.findall(r"\]\(([^)#]*)#([^)]+)\)", page.read_text(encoding="utf-8"))
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links
        if anchor not in anchors_of(page.parent / (target or page.name))
    ]
    assert broken == []


def test_the_whole_public_surface_is_documented(cli):
    commands, python = (
        (ROOT / "docs" / f"{n}.md").read_text("utf-8") for n in ("commands", "python")
    )
    flags = {flag for name in COMMANDS for flag in flags_in(cli(name, "-h").out)}
    assert flags - flags_in(commands) == set()
    assert [name for name in llmexplorer.__all__ if not re.search(rf"`{name}\b", python)] == []
