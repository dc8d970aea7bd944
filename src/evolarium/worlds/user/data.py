"""What a world's `load` gives: the values of its level, read once for each value of the settings it uses."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from evolarium.core.errors import InputError, at_definition, blame, suggest
from evolarium.worlds.outline import LOADED
from evolarium.worlds.user.assigned import Assigned, Snapshot
from evolarium.worlds.user.declarations import name_fault
from evolarium.worlds.user.functions import Functions

MAX_DATA_BYTES = 2**31
_WANTED = 'Return a dict of arrays and numbers, such as {"walls": walls, "laps": 3}.'
_BESIDE = "It is beside your world, but not in the working folder. Open Path(__file__).parent / name."
_READ_BEFORE_LOAD = ("SENSES", "ACTIONS", "STATE", "CONTINUOUS", "AGENTS", "COMPETITIVE", "METRICS", "TRAITS",
                     "MAX_STEPS", "DETERMINISTIC", "NICHES", "PACE", "reset", "sense", "step", "score")  # fmt: skip


class Data(NamedTuple):
    settings: dict[str, Any]
    """Those that `load` looked at."""
    values: dict[str, Any]
    hashes: dict[str, str]
    """Of the files that it read, and of each value."""
    for_rules: Assigned = Assigned({})
    """What it assigned to the globals and attributes that the rules use."""
    for_scene: Assigned = Assigned({})
    why_uncompiled: str = ""
    """If a value is of a kind that compiled rules cannot read: which, and what to return instead."""


@dataclass
class Loader:
    load: Callable[[Any], Any]
    rules: Functions
    scene: Functions
    """It holds `scene`, if the world has one."""
    tracking: Callable[[], AbstractContextManager[dict[str, str]]]
    """Gives a dict that, in the end, has the hash of each file that was used meanwhile."""
    loaded: list[Data]
    """This travels with the world, so that a worker needs none of the files."""
    as_they_are: bool
    """The rules are plain Python, so no value need become an array."""

    _in_force: ClassVar[Data | None] = None
    """Whose assignments the user's variables now hold. Two loaders may share one object of the user's."""

    def __call__(self, settings: Mapping[str, Any]) -> Data:
        for data in self.loaded:
            if all(settings[name] == value for name, value in data.settings.items()):
                return data
        self.loaded.append(self._run(settings))
        Loader._in_force = self.loaded[-1]
        return self.loaded[-1]

    def put_back(self, data: Data) -> None:
        """Leave the user's variables as they were after the `load` that gave `data`."""
        if Loader._in_force is not data and (data.for_rules or data.for_scene):
            data.for_rules.put_back(self.rules)
            data.for_scene.put_back(self.scene)
            Loader._in_force = data

    def _run(self, settings: Mapping[str, Any]) -> Data:
        Loader._in_force = None
        watched = _Settings(settings)
        declared = self._declared()
        snapshots = Snapshot.of(self.rules), Snapshot.of(self.scene)
        with self.tracking() as hashes:
            try:
                given = self.load(watched)
            except Exception as error:
                raise InputError(f"{blame(error)}{self._hint(error)}") from error
        for name, value in self._declared().items():
            if value != declared[name]:
                raise at_definition(self.load, f"load changed {name}, which was read before.", "Set it outside load.")
        for_rules, for_scene = (snapshot.changes_by(self.load) for snapshot in snapshots)
        values = self._checked({} if given is None and (for_rules or for_scene) else given)
        numeric, why_uncompiled = self._numeric(values)
        hashes |= {f"{LOADED}{name}": _digest(value) for name, value in numeric.items()}
        values = values if self.as_they_are else values | numeric
        return Data(watched._seen, values, hashes, for_rules, for_scene, why_uncompiled)

    def _declared(self) -> dict[str, str]:
        owner = getattr(self.load, "__self__", None) or SimpleNamespace(**self.load.__globals__)
        values = {name: getattr(owner, name, None) for name in _READ_BEFORE_LOAD}
        return {name: repr(getattr(value, "__func__", value)) for name, value in values.items()}

    def _hint(self, error: Exception) -> str:
        missing = isinstance(error, FileNotFoundError) and isinstance(error.filename, str) and error.filename
        beside = missing and Path(self.load.__code__.co_filename).parent.joinpath(missing).exists()
        return f"\n{_BESIDE}" if beside else ""

    def _checked(self, given: Any) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise at_definition(self.load, f"load returned {_described(given)}.", _WANTED)
        for name in given:
            if fault := name_fault(name, taken=name == "max_steps"):
                raise at_definition(self.load, f"load returned the key {name!r}, {fault}")
        return dict(given)

    def _numeric(self, values: dict[str, Any]) -> tuple[dict[str, Any], str]:
        """The values that compiled code can take, in that form, and a message about the first that it cannot."""
        numeric = {}
        faults = []
        size = 0
        for name, value in values.items():
            try:
                numeric[name] = _plain(name, value)
            except InputError as error:
                faults.append(str(at_definition(self.load, f"load returned {error}")))
                continue
            size += np.asarray(numeric[name]).nbytes
            if size > MAX_DATA_BYTES:
                too_large = f"{name!r}, which takes it past the limit of {MAX_DATA_BYTES:,} bytes."
                raise at_definition(self.load, f"load returned {too_large}")
        return numeric, next(iter(faults), "")


class _Settings(Mapping[str, Any]):
    """Read as `settings.track` or `settings["track"]`."""

    _values: Mapping[str, Any]
    _seen: dict[str, Any]

    def __init__(self, values: Mapping[str, Any]) -> None:
        vars(self).update(_values=values, _seen={})

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f'load cannot change the settings. Return {{"{name}": ...}}, and read level.{name}.')

    def __getitem__(self, name: str) -> Any:
        return self._seen.setdefault(name, self._values[name])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"{name} is not in SETTINGS. {suggest(name, self._values)}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(dict(self))


def _plain(name: str, value: Any) -> Any:
    """A Python number, or a copy of an array in a form that compiled code takes."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(
            f"{name!r} with parts of different shapes. Pad them to one shape, and return their sizes too."
        ) from None
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name!r} as {_described(value)}. {_WANTED}")
    if not array.ndim:
        return array.item()
    return np.array(array, np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("="), order="C")


def _described(value: Any) -> str:
    kind = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    return "None" if value is None else kind


def _digest(value: Any) -> str:
    array = np.asarray(value)
    digest = hashlib.sha256(repr((array.dtype.str, array.shape)).encode())
    digest.update(array.data)
    return digest.hexdigest()
