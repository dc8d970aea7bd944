"""What a world's `load` gives: arrays and numbers for its level, read once for each value of the settings it uses."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.errors import InputError, at_definition, blame, suggest
from evolarium.worlds.user.base import LOADED
from evolarium.worlds.user.declarations import name_fault

MAX_DATA_BYTES = 2**31
_WANTED = 'Return a dict of arrays and numbers, such as {"walls": walls, "laps": 3}.'


class Data(NamedTuple):
    settings: dict[str, Any]
    """Those that `load` looked at."""
    values: dict[str, Any]
    hashes: dict[str, str]
    """Of the files that it read, and of each value."""


class Loader(NamedTuple):
    load: Callable[[Any], Any]
    tracking: Callable[[], AbstractContextManager[dict[str, str]]]
    """Gives a dict that, in the end, has the hash of each file that was used meanwhile."""
    loaded: list[Data]
    """This travels with the world, so that a worker needs none of the files."""

    def __call__(self, settings: Mapping[str, Any]) -> Data:
        for data in self.loaded:
            if all(settings[name] == value for name, value in data.settings.items()):
                return data
        with self.tracking() as hashes:
            try:
                given = self.load(watched := _Settings(settings))
            except Exception as error:
                raise InputError(f"{blame(error)}{self._hint(error)}") from error
        values = self._checked(given)
        hashes |= {f"{LOADED}{name}": _digest(value) for name, value in values.items()}
        self.loaded.append(Data(watched._seen, values, hashes))
        return self.loaded[-1]

    def _hint(self, error: Exception) -> str:
        missing = isinstance(error, FileNotFoundError) and isinstance(error.filename, str) and error.filename
        beside = missing and Path(self.load.__code__.co_filename).parent.joinpath(missing).exists()
        return "\nIt is beside your world, but not in the working folder. Open Path(__file__).parent / name." * bool(
            beside
        )

    def _checked(self, given: Any) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise at_definition(self.load, f"load returned {_described(given)}.", _WANTED)
        values, size = {}, 0
        for name, value in given.items():
            try:
                if fault := name_fault(name, taken=name == "max_steps"):
                    raise InputError(f"the key {name!r}, {fault}")
                values[name] = _plain(name, value)
                if (size := size + np.asarray(values[name]).nbytes) > MAX_DATA_BYTES:
                    raise InputError(f"{name!r}, which takes it past the limit of {MAX_DATA_BYTES:,} bytes.")
            except InputError as error:
                raise at_definition(self.load, f"load returned {error}") from None
        return values


class _Settings(Mapping[str, Any]):
    """Read as `settings.track` or `settings["track"]`."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values, self._seen = values, dict[str, Any]()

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
