"""The user's own modules: which they are, and running a world's file with its imports as they are on disk now."""

import functools
import hashlib
import importlib
import inspect
import linecache
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from evolarium.core.errors import InputError, blame, is_editable
from evolarium.jit.linker import nested
from evolarium.worlds.user.system_files import without_system_files

_readers: list[list[str]] = []
_imported: dict[str, dict[str, "SourceFile"]] = {}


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
        return _sha256(self.text)

    def cache_lines(self) -> None:
        """For a worker, which has no such file to quote and rewrite."""
        linecache.cache[self.path] = (len(self.text), None, self.text.splitlines(True), self.path)

    def execute(self, module: ModuleType) -> None:
        module.__file__ = self.path
        self.cache_lines()
        exec(compile(self.text, self.path, "exec"), vars(module))


class Loaded(NamedTuple):
    namespace: dict[str, Any]
    modules: dict[str, SourceFile]
    hashes: dict[str, str]
    """Of the user's modules that it imported, and the data files that it read."""
    imported: dict[str, ModuleType]
    """The user's modules themselves, which are no longer in `sys.modules`."""


def users_modules() -> dict[str, ModuleType]:
    """Those imported so far that are neither ours nor a library's, without the program itself."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in [*sys.modules.items()]}
    return {name: sys.modules[name] for name, file in files.items() if _is_users_source(file) and name[:2] != "__"}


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
    return _sha256(source) if (source := source_of(code)) else ""


def hashes_for(*code: Any, constants: Mapping[str, Any] = {}) -> dict[str, str]:
    """Of each module that the user has imported, and of what `code` names in the program, whose rest may change."""
    hashes = {name: _sha256(repr(value)) for name, value in constants.items() if isinstance(value, int | float | str)}
    program, pending = vars(sys.modules["__main__"]), [*code, *(getattr(each, "__self__", None) for each in code)]
    for name, module in users_modules().items() if any(code) else ():
        with suppress(InputError):  # the file may be gone
            hashes[name] = SourceFile.read(Path(str(module.__file__))).sha256
    while pending:
        for name in {*re.findall(r"\w+", source_of(pending.pop()))} & program.keys() - hashes.keys():
            value = program[name]
            if name.isupper() and isinstance(value, int | float | str):
                hashes[name] = _sha256(repr(value))
            elif getattr(value, "__module__", "") == "__main__":
                hashes[name] = source_hash(value)
                pending.append(value)
    return hashes


def _sha256(text: str) -> str:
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


def import_as_it_is(name: str) -> None:
    """Import a module, or do so again if its files have been edited since the last time."""
    before = _imported.get(name, {})
    if any(not Path(file.path).exists() or SourceFile.read(Path(file.path)) != file for file in before.values()):
        for stale in before.keys() & sys.modules.keys():
            del sys.modules[stale]
    sys.meta_path.insert(0, importer := _Importer({}))
    try:
        with warnings.catch_warnings(action="ignore"):  # of what it registers once more
            file = getattr(importlib.import_module(name), "__file__", None)
    finally:
        sys.meta_path.remove(importer)
    if _is_users_source(file):
        _imported[name] = importer.sources or before or {name: SourceFile.read(Path(str(file)))}


def run_file(file: SourceFile, known: Mapping[str, SourceFile]) -> Loaded:
    """The modules in `known` need not be on this machine."""
    module, sources = ModuleType(f"__world_{file.sha256[:16]}__"), dict(known)
    sys.modules[module.__name__] = module
    with tracking(Path(file.path), sources) as hashes:
        try:
            file.execute(module)
        except Exception as error:
            raise blame(error) from error
        imported = users_modules()
    hashes["the set of files"] = _sha256(repr(sorted(hashes)))
    return Loaded(vars(module), sources, hashes, imported)


@contextmanager
def tracking(world: Path, sources: dict[str, SourceFile]) -> Iterator[dict[str, str]]:
    """Like `noting_reads`, for a world's file. Its imports come from `sources`, or else from the disk and join them."""
    with _imports_set_aside(_Importer(sources), str(world.parent)), noting_reads(world.parent) as hashes:
        yield hashes
    for path in (world, *(Path(source.path) for source in sources.values())):
        hashes.pop(_relative_name(path.resolve(), world.parent), None)
    hashes |= {name: source.sha256 for name, source in sources.items()}


@contextmanager
def noting_reads(folder: Path) -> Iterator[dict[str, str]]:
    """In the end the dict has the hash of each of the user's files that was read, by its path from `folder`."""
    _hear_of_reads()
    opened: list[str] = []
    _readers.append(opened)
    try:
        yield (hashes := dict[str, str]())
    finally:
        _readers.pop()
    paths = {Path(name).resolve() for name in opened if is_editable(name)}
    for path in filter(Path.is_file, without_system_files(paths, folder)):
        with path.open("rb") as data:
            hashes[_relative_name(path, folder)] = hashlib.file_digest(data, "sha256").hexdigest()


def _relative_name(path: Path, folder: Path) -> str:
    """On Windows, no relative path leads to another drive."""
    folder = folder.resolve()
    return (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()


@functools.cache
def _hear_of_reads() -> None:
    def note(event: str, details: tuple[Any, ...]) -> None:
        reads = _readers and (event == "sqlite3.connect" or (event == "open" and "r" in (details[1] or "")))
        if reads and not isinstance(details[0], int):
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

    def __init__(self, sources: dict[str, SourceFile]) -> None:
        self.sources = sources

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
    return isinstance(file, str) and file.endswith(".py") and is_editable(file)
