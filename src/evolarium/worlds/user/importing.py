"""Runs a world's file, or an environment's module, with the user's imports as they are on disk now.

Python keeps one module for each name. It would hand one world the `physics.py` of another, or the one that it imported
before an edit. So while a world's file runs, the user's own modules are taken out of `sys.modules`, and afterwards they
are put back. Libraries are never touched.
"""

import importlib
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from evolarium.core.errors import blame
from evolarium.core.forks import lock_that_forks_wait_for
from evolarium.worlds.outline import SET_OF_FILES
from evolarium.worlds.user.modules import SourceFile, is_users_source, text_hash, users_modules
from evolarium.worlds.user.reads import noting_reads, relative_name

_last_imported: dict[str, dict[str, SourceFile]] = {}
"""For each module that `import_as_it_is` has imported, the user's files that this ran."""

_changing_imports = lock_that_forks_wait_for()
"""All threads share `sys.modules`, and several threads of a Dask worker may load a world at once."""


class Loaded(NamedTuple):
    namespace: dict[str, Any]
    sources: dict[str, SourceFile]
    """Of the user's modules that it imported, by name."""
    hashes: dict[str, str]
    """Of those modules, and of the data files that it read."""
    modules: dict[str, ModuleType]
    """The modules themselves, which are no longer in `sys.modules`."""


def run_file(file: SourceFile, known: Mapping[str, SourceFile]) -> Loaded:
    """The modules in `known` need not be on this machine."""
    sources = dict(known)
    module = ModuleType(f"__world_{file.sha256[:16]}__")
    sys.modules[module.__name__] = module  # dataclasses look their module up
    with tracking(Path(file.path), sources) as hashes:
        try:
            file.execute(module)
        except Exception as error:
            raise blame(error) from error
        modules = users_modules()
    hashes[SET_OF_FILES] = text_hash(repr(sorted(hashes)))
    return Loaded(vars(module), sources, hashes, modules)


@contextmanager
def tracking(world: Path, sources: dict[str, SourceFile]) -> Iterator[dict[str, str]]:
    """Like `noting_reads`, for a world's file. Its imports come from `sources`, or else from the disk and join them."""
    with _changing_imports, _own_imports(world.parent), _importing_from(sources), noting_reads(world.parent) as hashes:
        yield hashes
    for path in (world, *(Path(source.path) for source in sources.values())):
        hashes.pop(relative_name(path.resolve(), world.parent), None)
    hashes |= {name: source.sha256 for name, source in sources.items()}


def import_as_it_is(name: str) -> None:
    """Import a module, or do so again if its files have been edited since the last time."""
    before = _last_imported.get(name, {})
    if any(not Path(file.path).exists() or SourceFile.read(Path(file.path)) != file for file in before.values()):
        for stale in before:
            sys.modules.pop(stale, None)
    sources: dict[str, SourceFile] = {}
    with _importing_from(sources), warnings.catch_warnings(action="ignore"):  # Gymnasium warns of an id used again
        file = getattr(importlib.import_module(name), "__file__", None)
    if is_users_source(file):
        _last_imported[name] = sources or before or {name: SourceFile.read(Path(str(file)))}


@contextmanager
def _own_imports(folder: Path) -> Iterator[None]:
    """Meanwhile, none of the user's modules counts as imported, and `folder` is the first place to look for one."""
    set_aside = _remove_users_modules()
    search_path = sys.path.copy()
    sys.path.insert(0, str(folder))
    sys.path_importer_cache.pop(str(folder), None)  # which may not know of a file that was just written
    try:
        yield
    finally:
        sys.path[:] = search_path
        _remove_users_modules()
        sys.modules.update(set_aside)


def _remove_users_modules() -> dict[str, ModuleType]:
    """The packages around them go too, since a folder with no `__init__.py` is not seen to be the user's."""
    names = {name.rsplit(".", depth)[0] for name in users_modules() for depth in range(name.count(".") + 1)}
    return {name: sys.modules.pop(name) for name in names if name in sys.modules}


@contextmanager
def _importing_from(sources: dict[str, SourceFile]) -> Iterator[None]:
    importer = _Importer(sources)
    sys.meta_path.insert(0, importer)
    try:
        yield
    finally:
        sys.meta_path.remove(importer)


class _Importer(MetaPathFinder, Loader):
    """Runs the user's modules from their text, and keeps it. Cached bytecode would miss an edit within a second."""

    def __init__(self, sources: dict[str, SourceFile]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self.sources:
            if any(known.startswith(f"{name}.") for known in self.sources):
                return ModuleSpec(name, None, is_package=True)
            specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
            spec = next(filter(None, specs), None)
            if not spec or not is_users_source(spec.origin):
                return spec
            self.sources[name] = SourceFile.read(Path(str(spec.origin)))
        file = Path(self.sources[name].path)
        folders = [str(file.parent)] if file.stem == "__init__" else None
        return spec_from_file_location(name, file, loader=self, submodule_search_locations=folders)

    def exec_module(self, module: ModuleType) -> None:
        self.sources[module.__name__].execute(module)
