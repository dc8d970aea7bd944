"""From a user's file, class or module to a subclass of `FileWorld`."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from pydantic import Field, create_model

from evolarium.core.errors import InputError, blame
from evolarium.core.outputs import readable
from evolarium.core.ownership import adopt
from evolarium.core.scores import Metric
from evolarium.core.settings import SettingError
from evolarium.worlds.problem import Contest
from evolarium.worlds.user.base import Origin, UserProblem
from evolarium.worlds.user.by_value import ByValue
from evolarium.worlds.user.data import Data, Loader
from evolarium.worlds.user.declarations import Declarations
from evolarium.worlds.user.file import FileWorld
from evolarium.worlds.user.functions import DRAWING, SIGNATURES, functions, rules_among, takes
from evolarium.worlds.user.importing import run_file, tracking
from evolarium.worlds.user.modules import SourceFile, hashes_for, source_of
from evolarium.worlds.user.reads import noting_reads
from evolarium.worlds.user.registration import refuse_a_file_of_environments
from evolarium.worlds.user.settings import setting_field

OBJECT_PREFIX = "python:"
"""Starts the name of a world that has no file of its own."""


def load_file(file: Path) -> type[UserProblem]:
    return _from_file(SourceFile.read(file), {}, [])


def load_object(world: object) -> type[UserProblem]:
    """A module, a class or an instance, as it is in memory."""
    if world is None or inspect.isroutine(world):
        raise InputError(f"{world!r} is no world. For a fitness function, use evo.maximize or evo.minimize.")
    return _from_object(world, [])


def with_state(world: FileWorld, state: dict[str, Any]) -> FileWorld:
    """The same world with another `STATE`, which tries afresh to compile its rules."""
    kind = cast(type[FileWorld], create_model(type(world).__name__, __base__=type(world)))
    kind.declared = Declarations(
        **{name: getattr(world.declared, name) for name in Declarations.model_fields} | {"STATE": state}
    )
    kind._prepared = {}
    kind._why_uncompiled = ""
    if kind._loader and kind._loader.as_they_are:
        kind._loader = replace(kind._loader, loaded=[], as_they_are=False)
    return kind(**world.model_dump())


def _from_file(source: SourceFile, known: Mapping[str, SourceFile], data: list[Data]) -> type[UserProblem]:
    adopt(source.path, with_its_package=True)
    file = Path(source.path)
    loaded = run_file(source, known)
    make = partial(_from_file, source, loaded.sources, data)
    origin = Origin(readable(file.name), make, source.sha256, loaded.hashes.copy, folder=file.parent)

    @contextmanager
    def tracked() -> Iterator[dict[str, str]]:
        """An import inside `load` gives the very module that the rules use."""
        with tracking(file, loaded.sources) as read:
            sys.modules.update(loaded.modules)
            yield read

    return _define(origin, loaded.namespace, source.text, tracked, data)


def _from_object(world: Any, data: list[Data]) -> type[UserProblem]:
    if isinstance(world, ModuleType):
        namespace = vars(world)
        file = getattr(world, "__file__", None)
        name = readable(Path(file).name) if file and not hasattr(world, "__path__") else OBJECT_PREFIX + world.__name__
    else:
        namespace = _members(world)
        file = None
        name = OBJECT_PREFIX + getattr(world, "__name__", type(world).__name__)
    code = [value for value in namespace.values() if inspect.isfunction(value) or inspect.ismethod(value)]
    source = (
        SourceFile.read(Path(file)) if file and Path(file).exists() else SourceFile(name, "".join(map(source_of, code)))
    )
    constants = {key: value for key, value in namespace.items() if key.isupper() and not file}
    make = partial(_from_object, ByValue(world), data)
    origin = Origin(name, make, source.sha256, partial(hashes_for, *code, constants=constants))
    folder = Path(file).absolute().parent if file else Path.cwd()
    return _define(origin, namespace, source.text, partial(noting_reads, folder), data)


def _members(world: Any) -> dict[str, Any]:
    """A rule may take `self` or not."""
    try:
        instance = world() if isinstance(world, type) else world
    except Exception as error:
        raise InputError(f"{blame(error)}\nA class that needs arguments is given as an instance.") from error
    members = {name: getattr(instance, name) for name in dir(instance) if name == "__doc__" or name[0] != "_"}
    for name, parameters in SIGNATURES.items():
        plain = getattr(members.get(name), "__func__", None)
        if plain and takes(plain, parameters) and not takes(members[name], parameters):
            members[name] = plain
    return members


def _define(
    origin: Origin, namespace: Mapping[str, Any], source: str, tracked: Callable[[], Any], data: list[Data]
) -> type[UserProblem]:
    if not namespace.keys() & {"SENSES", "DESIGN"}:
        refuse_a_file_of_environments(origin.name.removeprefix(OBJECT_PREFIX), namespace.values())
    try:
        declared = Declarations.read(namespace, source)
        defined = functions(namespace, source, declared)
        for name in declared.SETTINGS:
            if (
                hasattr(FileWorld, name)
                or hasattr(tuple, name)
                or name in ("name", *FileWorld.model_fields, *FileWorld.__class_vars__)
            ):
                raise SettingError("SETTINGS", f"has {name!r}, but that name is taken. Choose another.")
        fields: Any = {name: setting_field(name, value) for name, value in declared.SETTINGS.items()}
    except SettingError as error:
        raise InputError(f"{origin.name.removeprefix(OBJECT_PREFIX)}: {error}") from None
    cut_off = "An episode is cut off after this many steps."
    fields["max_steps"] = (int | None, Field(declared.MAX_STEPS, ge=1, le=10**12, description=cut_off))
    title = origin.name.removeprefix(OBJECT_PREFIX).removesuffix(".py")
    kind = create_model(title, __base__=FileWorld, __doc__=namespace.get("__doc__"), **fields)
    kind.origin = origin
    kind.declared = declared
    kind.defined = defined
    kind._prepared = {}
    kind._source = source
    kind._body = declared.body(masked=bool({"legal", "sense_action"} & defined.keys()), rated="sense_action" in defined)
    drawing = {name: defined[name] for name in DRAWING if name in defined}
    kind._loader = None
    if "load" in defined:
        kind._loader = Loader(defined["load"], rules_among(defined), drawing, tracked, data, not declared.STATE)
    kind.contest = Contest(declared.CONTEST) if declared.CONTEST else None
    kind.agents_compete = declared.COMPETITIVE
    kind.metrics = dict.fromkeys(declared.METRICS, Metric())
    kind.deterministic = declared.DETERMINISTIC
    if declared.has_only_a_design:
        kind.has_only_a_design = True
        kind.presets = FileWorld.presets.with_name("design")
    return kind
