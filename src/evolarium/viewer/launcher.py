"""Starts, pauses and stops evolution from the page. Each run is a process of its own, with an ordinary run folder."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from evolarium.core.errors import InputError
from evolarium.engine.backend import Backend
from evolarium.runs.config.model import Config, table_of
from evolarium.runs.config.sources import build_config, presets
from evolarium.runs.evolution import Evolution
from evolarium.runs.run import StoredRun
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.store.places import numbered_folder
from evolarium.search.ga import GA
from evolarium.search.operators.selection import SELECTIONS
from evolarium.viewer import markup
from evolarium.viewer.page import Page
from evolarium.viewer.playback import Playback
from evolarium.worlds import WORLDS
from evolarium.worlds.base import World
from evolarium.worlds.user.examples import copy_example, examples


class Launcher:
    """Its controls take only numbers and names from a list, so a visitor can name no file.

    An example is a user's code. Each run gets a fresh copy in its folder, so no file that was there before is run.
    """

    def __init__(self, page: Page, playback: Playback, folder: Any) -> None:
        self._page, self._playback, self._folder, gui = page, playback, folder, page.gui
        self._path: Path | None = None
        self._code: Path | None = None
        """The run's own copy of an example."""
        self._scratch = tempfile.TemporaryDirectory()
        self._process: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._settings: dict[str, Any] = {}
        with folder:
            self._world = gui.add_dropdown("World", [*WORLDS, *examples()], order=0)
            self._preset = gui.add_dropdown("Preset", ["default"], order=1)
            self._start, self._pause, self._stop = (
                gui.add_button(label, order=3 + index)
                for index, label in enumerate(("Start", "Pause evolution", "Stop"))
            )
            self._remark = gui.add_html("", order=6)
        self._world.on_update(page.later(self._offer_settings))
        self._preset.on_update(page.later(self._offer_settings))
        self._start.on_click(
            page.later(lambda: self.start(self._chosen({key: x.value for key, x in self._settings.items()})))
        )
        self._pause.on_click(page.later(self._pause_or_go_on))
        self._stop.on_click(page.later(self._forget))
        self._offer_settings()
        self._update_buttons()

    def start(self, config: Config) -> None:
        config.world.check_solvable()
        self._page.say("Getting ready. The first time, a world takes a few seconds to compile.")
        Evolution(config, Backend(workers=1))  # refuses what cannot run, before there is a folder
        self._end_process()
        name = table_of(config.world)["name"]
        self._path, self._code, self._remark.content = numbered_folder(name), None, ""
        with RunFolder.create(self._path, config):
            pass
        if name not in WORLDS:
            self._code = self._path / name
            copy_example(self._code.stem, self._code)
            self._remark.content = markup.text("To open this run later, add:") + markup.text(f"--world {self._code}")
        self._playback.open(StoredRun.open(self._path, self._code))
        self._pause_or_go_on()

    def frame(self) -> None:
        if self._process and (status := self._process.poll()) is not None:
            self._forget()
            if status:
                self._log.seek(0)
                last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise InputError(f"Evolution stopped. {last_words}")

    def close(self) -> None:
        self._end_process()
        self._log.close()
        self._scratch.cleanup()

    def _chosen(self, settings: dict[str, Any]) -> Config:
        name = self._world.value if self._world.value in (*WORLDS, *examples()) else next(iter(WORLDS))
        preset = self._preset.value if name in WORLDS and self._preset.value in presets(WORLDS[name]) else "default"
        world = name if name in WORLDS else Path(self._scratch.name, f"{name}.py")
        if isinstance(world, Path):
            copy_example(name, world, force=True)
        unset = {key for key, control in self._settings.items() if control.hint and not control.value}
        return build_config(world, preset, {key: value for key, value in settings.items() if key not in unset})

    def _offer_settings(self) -> None:
        config, gui = self._chosen({}), self._page.gui
        self._preset.options = sorted(presets(type(config.world)), key=lambda name: name != "default")
        for control in self._settings.values():
            control.remove()
        assert isinstance(config.world, World)
        numbers = {f"world.{name}": getattr(config.world, name) for name in config.world.make_view().featured}
        numbers |= {"search.population": config.search.population, "seed": config.seed}
        with self._folder:
            self._settings = {
                key: gui.add_number(
                    _label(key),
                    value or 0,
                    step=1,
                    hint="0 keeps the preset's" if value is None else None,
                    order=2 + index / 100,
                )
                for index, (key, value) in enumerate(numbers.items())
            }
            if isinstance(config.search, GA):
                choice = gui.add_dropdown(
                    "Selection", list(SELECTIONS), initial_value=config.search.selection, order=2.9
                )
                self._settings["search.selection"] = choice

    def _pause_or_go_on(self) -> None:
        if self._process:
            self._end_process()
        elif self._path:
            self._log.seek(0)
            self._log.truncate()
            command = [sys.executable, "-m", "evolarium", "resume", str(self._path)]
            command += ["--world", str(self._code)] if self._code else []
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log)
        self._update_buttons()

    def _forget(self) -> None:
        self._end_process()
        self._path = None
        self._update_buttons()

    def _end_process(self) -> None:
        """A run survives being killed, and resumes from its last commit."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _update_buttons(self) -> None:
        self._start.visible = self._path is None
        self._pause.visible = self._stop.visible = self._path is not None
        self._pause.label = "Pause evolution" if self._process else "Go on evolving"


def _label(key: str) -> str:
    return key.rpartition(".")[2].replace("_", " ").capitalize()
