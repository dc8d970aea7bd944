"""The worlds that ship as examples. They are users' code, so they are only ever copied, and never imported.

An example is `evolarium/examples/NAME.py`. What is in the folder `NAME` beside it is its data, and is copied with it.
"""

import ast
from pathlib import Path

from evolarium.core.errors import InputError, suggest
from evolarium.core.folders import files_in
from evolarium.core.outputs import check_output, write_output

_FOLDER = Path(__file__).parents[2] / "examples"


def examples() -> dict[str, str]:
    """The first line of each one's docstring, by name."""
    docstrings = {file.stem: ast.get_docstring(ast.parse(file.read_bytes())) for file in files_in(_FOLDER, "*.py")}
    return {name: str(docstring).partition("\n")[0] for name, docstring in docstrings.items()}


def copy_example(name: str, file: Path, *, force: bool = False) -> None:
    """Write the example to `file`, and its data beside that. If anything is in the way, nothing is written."""
    if name not in examples():
        raise InputError(f"There is no example {name!r}. {suggest(str(name), examples())}")
    check_output(file, (".py",), force)
    shown = file.name if file.stem.replace("-", "_").isidentifier() else "FILE.py"  # it goes into a docstring
    contents = {
        file.parent / data.relative_to(_FOLDER / name): data.read_bytes() for data in files_in(_FOLDER / name, "**/*")
    }
    contents[file] = (_FOLDER / f"{name}.py").read_text("utf-8").replace("NAME.py", shown).encode()
    for path, content in contents.items():
        _check_room(path, content, force)
    for path, content in contents.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {path.parent}: {error.strerror}.") from None
        write_output(path, content)


def _check_room(path: Path, content: bytes, force: bool) -> None:
    """Data that an earlier copy left, and that is unchanged, is not in the way."""
    if blocker := path if path.is_dir() else next(filter(Path.is_file, path.parents), None):
        raise InputError(f"{blocker} is in the way of the example's files. Move it, or use another folder.")
    if not force and path.exists() and path.read_bytes() not in (b"", content):
        raise InputError(
            f"{path} exists, and is not the example's. Use another folder, or add --force (force=True) to replace it."
        )
