"""What a run remembers of a user's problem, so that it can be opened without that code and can tell of edits to it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.scores import Metric, Trait
from evolarium.worlds.user.system_files import without_system_files

LOADED = "level."
"""Among the hashes of files, this starts the name of a value that `load` gave."""
SET_OF_FILES = "the set of files"
"""The name of the hash that changes when a world's file imports or reads one file more or less."""
_MUST_STAY = {
    "metrics": "metrics",
    "traits": "traits",
    "agents": "number of agents",
    "deterministic": "use of luck",
    "contest": "CONTEST",
    "design": "DESIGN",
}


class Outline(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    sha256: str
    modules: dict[str, str] = {}
    metrics: dict[str, Metric]
    traits: dict[str, Trait]
    deterministic: bool
    body: Body | None = None
    agents: int = 1
    contest: str = ""
    scripts: tuple[str, ...] = ()
    design: dict[str, Any] | None = None
    """Its space, as a config has a fitness function's."""
    folder: Path = Field(Path(), exclude=True)
    """Where the paths among `modules` start from. A run does not store it, since the world may be moved."""

    def check_fits(self, now: "Outline", name: str) -> None:
        """Refuse a problem that the run's brains and history do not fit."""
        different = [
            part for field, part in _MUST_STAY.items() if repr(getattr(now, field)) != repr(getattr(self, field))
        ]
        if self.body and now.body and replace(self.body, action_dtype=now.body.action_dtype) != now.body:
            different.insert(0, "senses or actions")
        if different:
            raise InputError(f"{name} does not have the {different[0]} that the run was made with. Train a new run.")

    def edits(self, now: "Outline", name: str) -> str:
        """Which of the code is not as it was; empty if all is."""
        if now.sha256 not in ("", self.sha256) and self.sha256:
            return name
        edited = [module for module, sha256 in now.modules.items() if self.modules.get(module, sha256) != sha256]
        if SET_OF_FILES in edited and self._differs_by_system_files(now):
            edited.remove(SET_OF_FILES)
        edited = [module for module in edited if not module.startswith(LOADED)] or edited
        return f"{', '.join(edited)}, which {name} uses," if edited else ""

    def _differs_by_system_files(self, now: "Outline") -> bool:
        """An earlier version may have taken a file of the system's, such as a font, for the user's."""
        files = [(now.folder / name).resolve() for name in self.modules.keys() ^ now.modules.keys()]
        return bool(files) and not without_system_files(files, now.folder)
