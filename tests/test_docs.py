"""The manual's examples work as written."""

import re
import shlex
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


@pytest.mark.parametrize("code", blocks("python", PAGES), ids=lambda code: code.splitlines()[2][:40])
def test_python_examples_run_and_print(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("text", blocks("toml", PAGES), ids=lambda text: text.splitlines()[0])
def test_config_examples_train(text):
    Path("example.toml").write_text(text, "utf-8")
    assert evo.train("example.toml").generations


def test_the_readmes_commands_run():
    lines = [line for code in blocks("sh", PAGES[:1]) for line in code.splitlines() if line.startswith("evolarium ")]
    assert [cli(*shlex.split(line, comments=True)[1:]).returncode for line in lines] == [0] * len(lines) != []
