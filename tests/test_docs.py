import re

import pytest

from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.manifest import Manifest
from pytest_contextbench.records.trajectory import Step, ToolCall, Turn, Usage
from tests.harness import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MAX_WORDS = 20_000


def read(path):
    return path.read_text(encoding="utf-8")


def outside_code_blocks(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", read(page))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", outside_code_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", outside_code_blocks(page))

    assert [link for link in links if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", read(PAGES[0])))

    assert linked == {page.name for page in PAGES[1:]}


def test_every_page_that_the_source_names_exists():
    sources = [
        path for kind in ("py", "yml", "toml") for path in ROOT.glob(f"pytest_contextbench/**/*.{kind}")
    ]
    named = {name for path in sources for name in re.findall(r"(?<![\w/])docs/[\w-]+\.md", read(path))}

    assert named
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_every_pytest_flag_is_documented_and_no_other(project):
    usage = project.pytest("--help").stdout.str().partition("Deep Agent evals")[2].partition("\n\n")[0]
    table = read(ROOT / "docs" / "running.md").partition("| Flag |")[2].partition("\n\n")[0]
    first_cells = " ".join(re.findall(r"(?m)^\| (.*?) \|", table))

    assert "--model" in usage
    assert set(re.findall(r"`(--[\w-]+)", first_cells)) == set(re.findall(r"(?m)^  (--[\w-]+)", usage))


def test_every_command_is_documented_and_no_other(project):
    usage = project.cli("--help").stdout.str()
    table = read(ROOT / "docs" / "running.md").partition("| Commands |")[2].partition("\n\n")[0]

    assert "report" in usage
    assert set(re.findall(r"`([\w -]+)`", table)) == set(re.findall(r"(?m)^  (\w[\w-]*(?: \w+)?)  ", usage))


@pytest.mark.parametrize("stored", [Manifest, Attempt, Turn, Step, ToolCall, Usage])
def test_every_stored_key_is_documented(stored):
    documented = set(re.findall(r"`(\w+)`", read(ROOT / "docs" / "run-directory.md")))

    assert stored.model_fields.keys() - documented == set()


def test_the_manual_stays_short():
    assert sum(len(read(page).split()) for page in PAGES) <= MAX_WORDS
