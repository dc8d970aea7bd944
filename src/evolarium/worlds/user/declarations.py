"""The names that a user's world file defines, checked."""

import difflib
import inspect
import keyword
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, StrictBool, StrictFloat, StrictInt, model_validator

from evolarium.core.scores import Trait
from evolarium.core.settings import SettingError, Settings
from evolarium.jit.checked import checked

MAX_STATE_BYTES = 16 * 2**20
SIGNATURES = {
    "reset": "state, level, rng",
    "sense": "state, level, agent, senses",
    "step": "state, level, actions, rng",
    "score": "state, level, agent, result",
    "alive": "state, agent",
    "niche": "state, level",
    "scene": "state, level",
}
_OPTIONAL = ("alive", "niche", "scene")

Names = Annotated[tuple[str, ...], Field(min_length=1, max_length=100_000)]


class Declarations(Settings):
    SENSES: Names
    ACTIONS: Names
    STATE: dict[str, Any] = Field(min_length=1)
    CONTINUOUS: bool = False
    AGENTS: int = Field(1, ge=1, le=2000)
    COMPETITIVE: bool | None = None
    SETTINGS: dict[str, StrictBool | StrictInt | StrictFloat] = {}
    METRICS: tuple[str, ...] = ()
    TRAITS: dict[str, Trait] = {}
    MAX_STEPS: int | None = Field(None, ge=1, le=10**12)
    DETERMINISTIC: bool = False
    NICHES: int = Field(0, ge=0, le=10**8)
    PACE: int = Field(30, ge=1, le=10_000)
    CONFIG: dict[str, Any] = {}

    @classmethod
    def read(cls, namespace: Mapping[str, Any], source: str) -> Self:
        for name in filter(str.isupper, namespace.keys() - cls.model_fields.keys()):
            meant = difflib.get_close_matches(name, cls.model_fields.keys() - namespace.keys(), n=1, cutoff=0.85)
            if meant and len(re.findall(rf"\b{name}\b", source)) == 1:
                raise SettingError(name, f"is never used. Did you mean {meant[0]}?")
        return cls(**{name: namespace[name] for name in cls.model_fields if name in namespace})

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        results = ("fitness", *self.METRICS, *self.TRAITS)
        for key in ("STATE", "METRICS", "TRAITS", "SETTINGS"):
            for name in getattr(self, key):
                if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
                    raise SettingError(key, f"has {name!r}, which cannot follow a dot. Use a name such as top_speed.")
                if key != "SETTINGS" and (hasattr(np.record, name) or results.count(name) > 1):
                    raise SettingError(key, f"has {name!r}, but that name is taken. Choose another.")
        if (size := self.state_type().itemsize) > MAX_STATE_BYTES:
            raise SettingError("STATE", f"takes {size:,} bytes, past the limit of {MAX_STATE_BYTES:,}.")
        return self

    def state_type(self) -> np.dtype:
        return np.dtype([(name, _field_type(name, kind)) for name, kind in self.STATE.items()], align=True)


def _field_type(name: str, kind: Any) -> np.dtype:
    try:
        if kind is not None and (field := np.dtype(kind)).base.kind in "biufc" and field.itemsize:
            return field
    except (TypeError, ValueError):
        pass
    raise SettingError("STATE", f"has {name!r}: {kind!r}. Give its type: float, int, bool, or an array as (float, 8).")


def functions(namespace: Mapping[str, Any]) -> dict[str, Callable[..., Any]]:
    """Those of `SIGNATURES` that the file has. All but `scene` are rules, and are rewritten to be compiled."""
    found: dict[str, Any] = {}
    for name, parameters in SIGNATURES.items():
        if name not in namespace and name in _OPTIONAL:
            continue
        found[name] = getattr(namespace.get(name), "py_func", namespace.get(name))  # it may have @njit
        try:
            inspect.signature(found[name]).bind(*parameters.split())
        except TypeError:
            raise SettingError(name, f"should be a function: def {name}({parameters}).") from None
    return found | checked({name: rule for name, rule in found.items() if name != "scene"})
