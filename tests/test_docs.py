"""The manual's examples work as written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import evolarium as evo
from browser import CHROMIUM
from docs.snippets import blocks, commands, write_files
from helpers import ROOT, cli_here

TUTORIAL = ROOT / "docs" / "tutorial.md"


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def in_all_pages(language):
    return [code for page in PAGES for code in blocks(language, page)]


@pytest.mark.parametrize("code", in_all_pages("python"), ids=lambda code: code.splitlines()[-1][:40])
def test_python_examples_run_and_print(code, capsys):
    file = Path("example.py").absolute()  # rules whose text Python cannot find would not be compiled
    file.write_text(code, "utf-8")
    exec(compile(code, file, "exec"), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("text", in_all_pages("toml"), ids=lambda text: text.splitlines()[0])
def test_config_examples_train(text):
    Path("example.toml").write_text(text, "utf-8")
    assert evo.train("example.toml").generations


def follow(page):
    write_files(page)
    for line in commands(page):
        result = cli_here(*shlex.split(line, comments=True)[1:])
        assert result.returncode == 0, (line, result.stderr)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) and page != TUTORIAL], ids=lambda page: page.name
)
def test_each_pages_commands_run_in_order(page):
    shutil.copytree(ROOT / "examples", "examples")
    follow(page)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_tutorial_ends_in_a_page_on_which_the_rocket_lands(browser):
    follow(TUTORIAL)
    assert evo.load("runs/lander").metrics["landed"].mean > 0.9
    page = browser.new_page()
    page.route("**/*", lambda route: route.fulfill(path=route.request.url.rpartition("/")[2]))
    page.clock.install()
    page.goto("http://127.0.0.1/index.html")
    page.clock.run_for(60_000)
    assert int(page.locator("output").inner_text().split()[-1]) >= 5


def test_the_reference_has_every_public_name_and_each_has_a_docstring():
    listed = re.findall(r":: evolarium\.(\w+)", (ROOT / "docs" / "reference.md").read_text("utf-8"))
    assert [name for name in evo.__all__ if name not in listed or not getattr(evo, name).__doc__] == []


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
            if anchor:
                headings = re.findall(
                    r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.MULTILINE
                )
                slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in slugs, (page.name, target, anchor)
