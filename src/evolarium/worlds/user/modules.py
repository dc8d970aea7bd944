"""The user's own modules: which they are, and running a world's file with its imports as they are on disk now."""

import functools
import hashlib
import inspect
import linecache
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from evolarium.core.errors import InputError, blame, is_users

_readers: list[list[str]] = []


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
        return hashlib.sha256(self.text.encode()).hexdigest()

    def execute(self, module: ModuleType) -> None:
        module.__file__ = self.path
        linecache.cache[self.path] = (len(self.text), None, self.text.splitlines(True), self.path)  # for a worker
        exec(compile(self.text, self.path, "exec"), vars(module))


class Loaded(NamedTuple):
    namespace: dict[str, Any]
    modules: dict[str, SourceFile]
    hashes: dict[str, str]
    """Of the user's modules that it imported, and the data files nearby that it read."""


def users_modules() -> dict[str, ModuleType]:
    """Those imported so far that are neither ours nor a library's, without the program itself."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in [*sys.modules.items()]}
    return {name: sys.modules[name] for name, file in files.items() if _is_users_source(file) and name[:2] != "__"}


def source_hash(code: Any) -> str:
    with suppress(OSError, TypeError):  # not everything that can be called has a source
        return hashlib.sha256(inspect.getsource(getattr(code, "py_func", code)).encode()).hexdigest()
    return ""


def hashes_for(code: Any) -> dict[str, str]:
    """Of each module that the user has imported, and of what `code` calls in the program, whose rest may change."""
    hashes, program = {}, vars(sys.modules["__main__"])
    for name, module in users_modules().items() if code else ():
        with suppress(InputError):  # the file may be gone
            hashes[name] = SourceFile.read(Path(str(module.__file__))).sha256
    pending = [code]
    while pending:
        with suppress(OSError, TypeError):
            for name in re.findall(r"\w+", inspect.getsource(getattr(used := pending.pop(), "py_func", used))):
                if (
                    name not in hashes
                    and callable(helper := program.get(name))
                    and getattr(helper, "__module__", "") == "__main__"
                ):
                    hashes[name] = source_hash(helper)
                    pending.append(helper)
    return hashes


def run_file(file: SourceFile, known: Mapping[str, SourceFile]) -> Loaded:
    """The modules in `known` need not be on this machine."""
    importer, module = _Importer(known), ModuleType(f"__world_{file.sha256[:16]}__")
    sys.modules[module.__name__] = module
    folder = Path(file.path).parent
    with _imports_set_aside(importer, str(folder)), _noting_reads() as opened:
        try:
            file.execute(module)
        except Exception as error:
            raise blame(error) from error
    hashes = {name: source.sha256 for name, source in importer.sources.items()}
    for path in (Path(name).absolute() for name in opened if is_users(name) and not name.endswith((".py", ".pyc"))):
        home = next((home for home in (folder, Path.cwd()) if path.is_relative_to(home)), None)
        name = path.relative_to(home).as_posix() if home else "."
        if path.is_file() and not re.search(r"(^|/)\.\w|^\.$", name):  # hidden folders hold libraries' caches
            with path.open("rb") as data:
                hashes[name] = hashlib.file_digest(data, "sha256").hexdigest()
    return Loaded(vars(module), importer.sources, hashes)


@contextmanager
def _noting_reads() -> Iterator[list[str]]:
    _hear_of_reads()
    opened: list[str] = []
    _readers.append(opened)
    try:
        yield opened
    finally:
        _readers.pop()


@functools.cache
def _hear_of_reads() -> None:
    def note(event: str, details: tuple[Any, ...]) -> None:
        if _readers and event == "open" and "r" in (details[1] or "") and not isinstance(details[0], int):
            _readers[-1].append(os.fsdecode(details[0]))

    sys.addaudithook(note)


@contextmanager
def _imports_set_aside(importer: MetaPathFinder, folder: str) -> Iterator[None]:
    """Python would hand one world the helpers of another, or those that it imported before an edit."""
    aside, search_path = _remove_users_modules(), sys.path.copy()
    sys.meta_path.insert(0, importer)
    sys.path.insert(0, folder)
    sys.path_importer_cache.pop(folder, None)
    try:
        yield
    finally:
        sys.path[:] = search_path
        sys.meta_path.remove(importer)
        _remove_users_modules()
        sys.modules.update(aside)


def _remove_users_modules() -> dict[str, ModuleType]:
    """A folder with no `__init__.py` goes with the modules that it holds."""
    names = {name[:end] for name in users_modules() for end, letter in enumerate(f"{name}.") if letter == "."}
    return {name: sys.modules.pop(name) for name in names if name in sys.modules}


class _Importer(MetaPathFinder, Loader):
    """Runs the user's modules from their text, and keeps it. Cached bytecode would miss an edit within a second."""

    def __init__(self, known: Mapping[str, SourceFile]) -> None:
        self.sources = dict(known)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self.sources:
            if any(known.startswith(f"{name}.") for known in self.sources):
                return ModuleSpec(name, None, is_package=True)
            specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
            if not (spec := next(filter(None, specs), None)) or not _is_users_source(spec.origin):
                return spec
            self.sources[name] = SourceFile.read(Path(str(spec.origin)))
        file = Path(self.sources[name].path)
        folders = [str(file.parent)] if file.stem == "__init__" else None
        return spec_from_file_location(name, file, loader=self, submodule_search_locations=folders)

    def exec_module(self, module: ModuleType) -> None:
        self.sources[module.__name__].execute(module)


def _is_users_source(file: object) -> bool:
    return isinstance(file, str) and file.endswith(".py") and is_users(file)
