"""The user's own modules: which they are, their text, and the hashes by which a run knows them."""

import hashlib
import inspect
import linecache
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from evolarium.core.errors import InputError
from evolarium.core.ownership import is_editable
from evolarium.jit.linker import nested


class SourceFile(NamedTuple):
    path: str
    text: str

    @classmethod
    def read(cls, path: Path) -> "SourceFile":
        try:
            return cls(str(path.absolute()), decode_source(path.read_bytes()))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. `evolarium new NAME` writes a world.") from None
        except (SyntaxError, UnicodeDecodeError):
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

    @property
    def sha256(self) -> str:
        return text_hash(self.text)

    def cache_lines(self) -> None:
        """Let tracebacks and the compiler read the text in a worker, which may not have the file."""
        linecache.cache[self.path] = (len(self.text), None, self.text.splitlines(keepends=True), self.path)

    def execute(self, module: ModuleType) -> None:
        module.__file__ = self.path
        self.cache_lines()
        exec(compile(self.text, self.path, "exec"), vars(module))


def users_modules() -> dict[str, ModuleType]:
    """Those imported so far that are neither ours nor a library's, without the program itself."""
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if not name.startswith("__") and is_users_source(getattr(module, "__dict__", {}).get("__file__"))
    }


def has_other_code(name: str) -> bool:
    """Whether a module's functions are no longer those in its file."""
    module = sys.modules.get(name)
    if not module or not isinstance(module.__loader__, SourceFileLoader):
        return False
    members = [*vars(module).values()]
    members += [member for kind in members if isinstance(kind, type) for member in vars(kind).values()]
    codes = [getattr(_unwrapped(member), "__code__", None) for member in members]
    own = {code for code in codes if isinstance(code, CodeType) and code.co_filename == module.__file__}
    with suppress(InputError, SyntaxError):
        file = SourceFile.read(Path(str(module.__file__)))
        return not own <= {*nested(compile(file.text, file.path, "exec", dont_inherit=True))}
    return True


def source_hash(code: Any) -> str:
    return text_hash(source) if (source := source_of(code)) else ""


def hashes_for(*code: Any, constants: Mapping[str, Any] = {}) -> dict[str, str]:
    """Hashes of each module that the user has imported, and of the main program's parts that `code` names.

    The rest of the main program may change, as when a script is edited to resume with a higher limit.
    """
    hashes = {name: text_hash(repr(value)) for name, value in constants.items() if isinstance(value, int | float | str)}
    for name, module in users_modules().items() if any(code) else ():
        with suppress(InputError):  # the file may be gone
            hashes[name] = SourceFile.read(Path(str(module.__file__))).sha256
    program = vars(sys.modules["__main__"])
    pending = [*code, *(getattr(each, "__self__", None) for each in code)]
    while pending:
        for name in {*re.findall(r"\w+", source_of(pending.pop()))} & program.keys() - hashes.keys():
            value = program[name]
            if name.isupper() and isinstance(value, int | float | str):
                hashes[name] = text_hash(repr(value))
            elif getattr(value, "__module__", "") == "__main__":
                hashes[name] = source_hash(value)
                pending.append(value)
    return hashes


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _unwrapped(code: Any) -> Any:
    inner = (getattr(code, name, None) for name in ("py_func", "func", "__wrapped__") if callable(code))
    return next(filter(inspect.isfunction, inner), code)


def source_of(code: Any) -> str:
    """Of a function or a class, or of an object's class."""
    code = _unwrapped(code)
    with suppress(OSError, TypeError):  # not everything has one
        return inspect.getsource(code if inspect.isroutine(code) or inspect.isclass(code) else type(code))
    return ""


def is_users_source(file: object) -> bool:
    return isinstance(file, str) and file.endswith(".py") and is_editable(file)
