"""Offers what is being shown as a file."""

import re
import threading
from typing import Any

from evolarium.core.errors import InputError
from evolarium.render.subjects import Subject
from evolarium.runs.config.model import Config
from evolarium.viewer import markup
from evolarium.viewer.files import SUFFIXES, file_content
from evolarium.viewer.page import Page, assign
from evolarium.viewer.playback import Playback
from evolarium.viewer.state import State

_REPLAYS = {"Replay, as a GIF": "gif", "Replay, as a web page": "html"}
_BRAINS = {"Brain, in JavaScript": "javascript", "Brain, in C": "c", "Brain, in C#": "csharp", "Brain, as ONNX": "onnx"}
_DESIGNS = {
    "Design, as JSON": "json",
    "Design, in JavaScript": "javascript",
    "Design, in C": "c",
    "Design, in C#": "csharp",
}


class Downloads:
    def __init__(self, page: Page, state: State, playback: Playback) -> None:
        self._state = state
        self._playback = playback
        self._worker = threading.Thread()
        self._kind = page.gui.add_dropdown("File", [*_REPLAYS], order=60)
        self._button = page.gui.add_button("Download", hint="Of whoever is playing", order=61)
        self._remark = page.gui.add_html("", order=62)
        self._button.on_click(page.later(self._begin, with_event=True))
        self._kind.on_update(page.later(lambda: assign(self._remark, content="")))

    def draw(self) -> None:
        followed = self._state.followed
        shown = self._playback.group is not None
        assign(self._kind, visible=shown, options=tuple(_offered(followed.config) if followed else _REPLAYS))
        assign(self._button, visible=shown, disabled=self._worker.is_alive())
        assign(self._remark, visible=shown)

    def _begin(self, event: Any) -> None:
        group = self._playback.group
        to = (_REPLAYS | _BRAINS | _DESIGNS).get(self._kind.value)
        if group and to and not self._worker.is_alive():
            subjects = [part.subject for part in group.shown]
            subjects = subjects if to in _REPLAYS.values() else [subjects[0]._replace(show="best")]
            self._remark.content = markup.text("Making the file...")
            arguments = event.client, subjects, to, self._state.selection.episode
            self._worker = threading.Thread(target=self._send, args=arguments, daemon=True)
            self._worker.start()

    def _send(self, client: Any, subjects: list[Subject], to: str, episode: int) -> None:
        stem = re.sub(r"\W+", "_", subjects[0].run.path.resolve().name)
        try:
            content = file_content(subjects, to, stem, episode)
            client.send_file_download(stem + SUFFIXES[to][0], content, save_immediately=True)
            self._remark.content = ""
        except InputError as error:
            self._remark.content = markup.text(str(error), error=True)


def _offered(config: Config) -> list[str]:
    """A brain's file has any design in it too."""
    replays = [] if config.world.runs_its_own_loop else [*_REPLAYS]
    if config.world.has_only_a_design:
        return [*replays, *_DESIGNS]
    brains = [*_BRAINS] if config.brain else []
    return [*replays, *brains, *["Design, as JSON"] * bool(config.world.design_space())]
