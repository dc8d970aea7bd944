"""The code in the manual's pages, for its tests and its pictures."""

import re
from pathlib import Path

_BLOCK = re.compile(r"^(?:<!-- (\S+) -->\n)?```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(language, page):
    """Those that stand by themselves."""
    found = _BLOCK.findall(page.read_text("utf-8"))
    return [code for file, kind, code in found if kind == language and not file]


def write_files(page):
    """A block below a comment that names a file is a part of that file, which is written to the working folder."""
    for file, _, code in _BLOCK.findall(page.read_text("utf-8")):
        if file:
            with Path(file).open("a", encoding="utf-8") as text:
                text.write(f"{code}\n\n")


def commands(page):
    """Those in `sh` blocks. One that waits for a person, takes minutes or needs other hardware is marked `text`."""
    return [line for code in blocks("sh", page) for line in code.splitlines() if line.startswith("evolarium ")]
