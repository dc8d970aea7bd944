"""The manual's examples work as written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import evolarium as evo
from helpers import cli

ROOT = Path(__file__).parents[1]


def blocks(language, pages):
    return [
        code for page in pages for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("code", blocks("python", PAGES), ids=lambda code: code.splitlines()[-1][:40])
def test_python_examples_run_and_print(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("text", blocks("toml", PAGES), ids=lambda text: text.splitlines()[0])
def test_config_examples_train(text):
    Path("example.toml").write_text(text, "utf-8")
    assert evo.train("example.toml").generations


def commands(page):
    """Those in `sh` blocks. One that waits for a person, takes minutes or needs other hardware is marked `text`."""
    return [line for code in blocks("sh", [page]) for line in code.splitlines() if line.startswith("evolarium ")]


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_each_pages_commands_run_in_order(page):
    shutil.copytree(ROOT / "examples", "examples")
    for line in commands(page):
        result = cli(*shlex.split(line, comments=True)[1:])
        assert result.returncode == 0, (line, result.stderr)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
            if anchor:
                headings = re.findall(
                    r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.MULTILINE
                )
                slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in slugs, (page.name, target, anchor)
