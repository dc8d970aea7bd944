"""The settings of a new run. Each world starts from its preset, and the form lists what differs from that."""

import re
from decimal import Decimal
from functools import partial
from typing import Any

from evolarium.core.errors import InputError
from evolarium.runs.config.model import Config, table_of
from evolarium.runs.config.sources import build_config, presets, purposes
from evolarium.search.ga import GA
from evolarium.search.operators.selection import SELECTIONS
from evolarium.search.portfolio import Portfolio
from evolarium.viewer import markup
from evolarium.viewer.examples import example_file
from evolarium.viewer.page import Page, assign
from evolarium.worlds import WORLDS
from evolarium.worlds.user.examples import examples

_SELECTION = "search.selection"
_WHOLE = r"(\d{1,19}|[1-9]\d{0,2}(,\d{3}){1,5})"  # perhaps with its thousands marked
_NUMBER = re.compile(rf"[-+]?({_WHOLE}(\.\d*)?|\.\d+)(e[-+]?\d{{1,2}})?", re.IGNORECASE)


class Form:
    """Its controls take only numbers and names from a list, so a visitor can name no file."""

    def __init__(self, page: Page, folder: Any) -> None:
        self._page = page
        self._folder = folder
        gui = page.gui
        self._fields: dict[str, Any] = {}
        self._typed: dict[str, str] = {}
        self._of_the_preset: dict[str, str] = {}
        self._edited: dict[str, Any] = {}
        """The settings of a world that was changed by clicking."""
        with folder:
            self._world = gui.add_dropdown("World", [*WORLDS, *examples()], order=0)
            self._preset = gui.add_dropdown("Preset", ["default"], order=1)
            self._about = gui.add_html("", order=1.2)
            self._keep = gui.add_checkbox("Keep your edits", True, order=1.5)
            self._changes = gui.add_html("", order=2.9)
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
        name = world.pop("name")

        def differences(preset: str) -> int:
            ours, theirs = table_of(build_config(name, preset, {}).search), table_of(config.search)
            return sum(ours.get(key) != theirs.get(key) for key in ours | theirs)

        self._preset.options = names = [*presets(type(config.world))]
        assign(self._world, value=name)
        assign(self._preset, value=min(names, key=differences))
        assign(self._keep, value=True)
        self._edited = {f"world.{key}": value for key, value in world.items()}
        preset = _texts(self._built({}))
        self._typed = {key: text for key, text in _texts(config).items() if text != preset.get(key)}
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
        changed = [
            f"{_label(key)} (from {self._of_the_preset[key] or 'empty'})"
            for key, field in self._fields.items()
            if field.visible and field.value.strip() != self._of_the_preset[key]
        ]
        assign(self._changes, content=markup.text(f"Changed from the preset: {', '.join(changed)}." if changed else ""))

    def _is_overruled(self, key: str) -> bool:
        return key.startswith("world.") and bool(self._edited) and self._keep.value

    def _built(self, settings: dict[str, Any]) -> Config:
        name = self._world.value if self._world.value in (*WORLDS, *examples()) else next(iter(WORLDS))
        preset = self._preset.value if name in WORLDS and self._preset.value in presets(WORLDS[name]) else "default"
        return build_config(name if name in WORLDS else example_file(name, f"{name}.py"), preset, settings)

    def _change_world(self) -> None:
        self._typed = {}
        self._edited = {}
        assign(self._preset, value="default")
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
            self._about.content = ""
            self.complain(str(error))
            return
        self._message.content = ""
        name = self._world.value
        about = purposes(type(config.world)) if name in WORLDS else {"default": examples().get(name, "")}
        self._preset.options = sorted(about, key=lambda preset: preset != "default")
        self._about.content = markup.text(about.get(self._preset.value, ""))
        self._of_the_preset = _texts(config)
        with self._folder:
            for place, (key, value) in enumerate(self._of_the_preset.items()):
                text = self._typed.get(key, value)
                order = 2 + place / 100
                hint = None if value else "Leave it empty to keep the preset's"
                if key == _SELECTION:
                    field = self._page.gui.add_dropdown(
                        _label(key), [*SELECTIONS], initial_value=text if text in SELECTIONS else value, order=order
                    )
                else:
                    field = self._page.gui.add_text(_label(key), text, hint=hint, order=order)
                field.on_update(self._page.later(partial(self._note, key, field)))
                self._fields[key] = field


def _texts(config: Config) -> dict[str, str]:
    """The settings that the form offers, as its fields show them."""
    values = {f"world.{name}": getattr(config.world, name) for name in config.world.make_view().featured}
    if not isinstance(config.search, Portfolio):  # which chooses its own
        values["search.population"] = config.search.population
    values["seed"] = config.seed
    if isinstance(config.search, GA):
        values[_SELECTION] = config.search.selection
    return {key: "" if value is None else str(value) for key, value in values.items()}


def _number(key: str, text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{_label(key)} should be a number, but is {repr(text[:40]) if text else 'empty'}.")
    number = Decimal(text.replace(",", ""))
    return int(number) if number == int(number) else float(number)


def _label(key: str) -> str:
    return key.rpartition(".")[2].replace("_", " ").capitalize()
