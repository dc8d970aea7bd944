"""Starts, pauses and stops evolution from the page. Each run is a process of its own, with an ordinary run folder."""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from evolarium.core.errors import InputError, NoSolutionError
from evolarium.core.outputs import readable
from evolarium.engine.backend import Backend
from evolarium.runs.config.model import Config, table_of
from evolarium.runs.evolution import Evolution
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.store.places import numbered_folder
from evolarium.viewer import markup, trainer
from evolarium.viewer.form import Form
from evolarium.viewer.page import Page, assign
from evolarium.viewer.state import Halt, Phase, State
from evolarium.worlds import WORLDS
from evolarium.worlds.user.examples import copy_example


class Launcher:
    """An example is a user's code. Each run gets a fresh copy in its folder, so no older file is ever run."""

    def __init__(self, page: Page, state: State, folder: Any) -> None:
        self._state = state
        self.form = Form(page, folder)
        self._process: subprocess.Popen[bytes] | None = None
        self._folder: RunFolder | None = None
        """That of the latest run."""
        self._tells_its_story = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        with folder:
            self._start = page.gui.add_button("Start", order=4)
            self._pause = page.gui.add_button("Pause evolution", order=5)
            self._stop = page.gui.add_button("Stop", order=6)
            self._remark = page.gui.add_html("", order=7)
        self._start.on_click(page.later(self._start_from_the_form))
        self._pause.on_click(page.later(self._pause_or_go_on))
        self._stop.on_click(page.later(self._stop_for_good))

    @property
    def _busy(self) -> bool:
        return self._state.phase is not Phase.OVER

    def start_changed(self, config: Config) -> None:
        """Evolve the open run's world again, after a click has changed it."""
        state = self._state
        if self._busy and state.launched and state.followed and state.followed.path != state.launched:
            raise InputError(
                f"A click here starts a new run, but {readable(state.launched)} is under way. Stop it first."
            )
        self._begin(config)
        self._tells_its_story = False  # the visitor wants the answer
        self.form.adopt(config)

    def _begin(self, config: Config) -> None:
        config.world.check_solvable()
        self._remark.content = markup.text("Getting ready. The first time, a world takes a few seconds to compile.")
        try:
            evolution = Evolution(config, Backend(workers=1))  # refuses what cannot run, before there is a folder
        finally:
            self._remark.content = ""
        self._stop_for_good()
        name = table_of(config.world)["name"]
        path = numbered_folder(name)
        with RunFolder.create(path, config) as folder:
            folder.begin(evolution)
        self._folder = folder
        code = None if name in WORLDS else path / name
        if code:
            copy_example(code.stem, code)
        self._state.open(path, code)
        self._state.launched = path
        self._tells_its_story = True
        self._go_on(path)

    def draw(self) -> None:
        if self._process and (status := self._process.poll()) is not None:
            self._log.seek(0)
            last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            self._halt(Phase.OVER, last_line if status else "")
            if self._tells_its_story and not status:
                self._state.story_due = self._state.launched
        self.form.draw(locked=self._busy)
        assign(self._start, disabled=self._busy)  # it keeps its place, or a double click would land on the next button
        assign(self._stop, visible=self._busy)
        assign(self._pause, visible=self._busy, label="Pause evolution" if self._process else "Go on evolving")
        assign(self._remark, content=markup.text("To change these settings, stop the run." if self._busy else ""))

    def close(self) -> None:
        self._end_process()
        self._log.close()

    def _start_from_the_form(self) -> None:
        if self._busy:  # it was clicked twice
            return
        self.form.complain("")
        try:
            self._begin(self.form.config())
        except (InputError, NoSolutionError) as error:
            self.form.complain(str(error))

    def _pause_or_go_on(self) -> None:
        if self._process:
            self._halt(Phase.PAUSED)
        elif self._busy and self._state.launched:
            self._go_on(self._state.launched)

    def _go_on(self, path: Path) -> None:
        self._log.seek(0)
        self._log.truncate()
        command = [sys.executable, "-m", trainer.__name__, *map(str, filter(None, (path, self._state.codes[path])))]
        in_utf8 = os.environ | {"PYTHONIOENCODING": "utf-8:replace"}  # or the log would be in Windows' code page
        self._process = subprocess.Popen(
            command, env=in_utf8, stdin=subprocess.PIPE, stdout=self._log, stderr=self._log
        )
        self._state.phase = Phase.EVOLVING

    def _stop_for_good(self) -> None:
        if self._busy:
            self._halt(Phase.OVER)

    def _halt(self, phase: Phase, failure: str = "") -> None:
        assert self._folder
        self._end_process()
        with suppress(InputError):  # the folder may be gone
            self._state.halts[self._folder.path] = Halt(self._folder.glance().progress.steps, failure)
        self._state.phase = phase

    def _end_process(self) -> None:
        """A run survives being killed, and resumes from its last commit."""
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None
