"""The settings of a new run. What a visitor has typed stays, whatever else they change."""

import re
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from evolarium.core.errors import InputError
from evolarium.runs.config.model import Config, table_of
from evolarium.runs.config.sources import build_config, presets
from evolarium.search.ga import GA
from evolarium.search.operators.selection import SELECTIONS
from evolarium.search.portfolio import Portfolio
from evolarium.viewer import markup
from evolarium.viewer.page import Page, assign
from evolarium.worlds import WORLDS
from evolarium.worlds.user.examples import copy_example, examples

_SELECTION = "search.selection"
_NUMBER = re.compile(r"-?(\d{1,19}|[1-9]\d{0,2}(,\d{3}){1,5})(\.\d*)?")  # perhaps with its thousands marked


class Form:
    """Its controls take only numbers and names from a list, so a visitor can name no file."""

    def __init__(self, page: Page, folder: Any) -> None:
        self._page = page
        self._folder = folder
        self._scratch = tempfile.TemporaryDirectory()
        gui = page.gui
        self._fields: dict[str, Any] = {}
        self._typed: dict[str, str] = {}
        self._edited: dict[str, Any] = {}
        """The settings of a world that was changed by clicking."""
        with folder:
            self._world = gui.add_dropdown("World", [*WORLDS, *examples()], order=0)
            self._preset = gui.add_dropdown("Preset", ["default"], order=1)
            self._keep = gui.add_checkbox("Keep your edits", True, order=1.5)
            self._message = gui.add_html("", order=3)
        self._world.on_update(page.later(self._change_world))
        self._preset.on_update(page.later(self._fill))
        self._fill()

    def config(self) -> Config:
        """The run that the form describes. Raises `InputError` if a field is wrong."""
        settings: dict[str, Any] = dict(self._edited) if self._keep.value else {}
        for key, field in self._fields.items():
            text = field.value.strip()
            if key == _SELECTION:
                settings[key] = text if text in SELECTIONS else "tournament"
            elif (text or not field.hint) and not self._is_overruled(key):
                settings[key] = _number(key, text)
        return self._built(settings)

    def adopt(self, config: Config) -> None:
        """Show the settings of a run whose world was edited."""
        world = table_of(config.world)
        search = config.search.model_dump(exclude={"population"})
        assign(self._world, value=world.pop("name"))
        assign(self._keep, value=True)
        self._edited = {f"world.{key}": value for key, value in world.items()}
        names = [*presets(type(config.world))]
        self._preset.options = names
        searches = {
            name: build_config(self._world.value, name, {}).search.model_dump(exclude={"population"}) for name in names
        }
        assign(self._preset, value=next((name for name in names if searches[name] == search), self._preset.value))
        self._typed = {"search.population": str(config.search.population), "seed": str(config.seed)}
        self._fill()

    def complain(self, problem: str) -> None:
        """Show an error, with each setting in it called by its label in the form."""
        self._message.content = markup.text(
            re.sub(r"\b(world|search|scoring)\.[a-z_]+|^seed\b", lambda key: _label(key[0]), problem), error=True
        )

    def draw(self, *, locked: bool) -> None:
        """While a run can still go on, the form shows its settings and takes no others."""
        for control in (self._world, self._preset):
            assign(control, disabled=locked)
        assign(self._keep, disabled=locked, visible=bool(self._edited))
        for key, field in self._fields.items():
            assign(field, disabled=locked, visible=not self._is_overruled(key))

    def close(self) -> None:
        self._scratch.cleanup()

    def _is_overruled(self, key: str) -> bool:
        return key.startswith("world.") and bool(self._edited) and self._keep.value

    def _built(self, settings: dict[str, Any]) -> Config:
        name = self._world.value if self._world.value in (*WORLDS, *examples()) else next(iter(WORLDS))
        preset = self._preset.value if name in WORLDS and self._preset.value in presets(WORLDS[name]) else "default"
        world = name if name in WORLDS else Path(self._scratch.name, f"{name}.py")
        if isinstance(world, Path):
            copy_example(name, world, force=True)
        return build_config(world, preset, settings)

    def _change_world(self) -> None:
        self._typed = {key: text for key, text in self._typed.items() if not key.startswith("world.")}
        self._edited = {}
        self._fill()

    def _note(self, key: str, field: Any) -> None:
        self._typed[key] = field.value
        self._message.content = ""

    def _fill(self) -> None:
        for field in self._fields.values():
            field.remove()
        self._fields = {}
        try:
            config = self._built({})
        except InputError as error:  # an example that needs an extra
            self.complain(str(error))
            return
        self._message.content = ""
        offered = presets(type(config.world)) if self._world.value in WORLDS else ["default"]
        self._preset.options = sorted(offered, key=lambda name: name != "default")
        values = {f"world.{name}": getattr(config.world, name) for name in config.world.make_view().featured}
        if not isinstance(config.search, Portfolio):  # which chooses its own
            values["search.population"] = config.search.population
        values["seed"] = config.seed
        values |= {_SELECTION: config.search.selection} if isinstance(config.search, GA) else {}
        with self._folder:
            for place, (key, value) in enumerate(values.items()):
                text = self._typed.get(key, "" if value is None else str(value))
                order = 2 + place / 100
                hint = "Leave it empty to keep the preset's" if value is None else None
                if key == _SELECTION:
                    field = self._page.gui.add_dropdown(
                        _label(key), [*SELECTIONS], initial_value=text if text in SELECTIONS else value, order=order
                    )
                else:
                    field = self._page.gui.add_text(_label(key), text, hint=hint, order=order)
                field.on_update(self._page.later(partial(self._note, key, field)))
                self._fields[key] = field


def _number(key: str, text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{_label(key)} should be a number, but is {repr(text[:40]) if text else 'empty'}.")
    digits = text.replace(",", "")
    return float(digits) if "." in digits else int(digits)


def _label(key: str) -> str:
    return key.rpartition(".")[2].replace("_", " ").capitalize()
