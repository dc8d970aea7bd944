"""Offers what is being shown as a file."""

import re
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from evolarium.core.errors import InputError
from evolarium.engine.player import Player
from evolarium.exports.files import player_file
from evolarium.render.subjects import ReplayGroup
from evolarium.runs.config.model import Config
from evolarium.viewer import markup
from evolarium.viewer.files import SUFFIXES, file_content
from evolarium.viewer.following import Followed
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
        self._remarks: dict[Followed, str] = {}
        """On the latest download, under the run that it was of."""
        self._kind = page.gui.add_dropdown("File", [*_REPLAYS], order=60)
        self._button = page.gui.add_button("Download", hint="Of whoever is playing", order=61)
        self._remark = page.gui.add_html("", order=62)
        self._button.on_click(page.later(self._begin, with_event=True))
        self._kind.on_update(page.later(self._remarks.clear))

    def draw(self) -> None:
        followed = self._state.followed
        shown = self._playback.group is not None
        assign(self._kind, visible=shown, options=tuple(_offered(followed.config) if followed else _REPLAYS))
        assign(self._button, visible=shown, disabled=self._worker.is_alive())
        assign(self._remark, visible=shown, content=self._remarks.get(followed, "") if followed else "")

    def _begin(self, event: Any) -> None:
        followed = self._state.followed
        group = self._playback.group
        to = (_REPLAYS | _BRAINS | _DESIGNS).get(self._kind.value)
        if not (followed and group and to) or self._worker.is_alive():
            return
        stem = re.sub(r"\W+", "_", followed.path.resolve().name)
        make = self._maker(group, to, stem)

        def send() -> None:
            try:
                event.client.send_file_download(stem + SUFFIXES[to][0], make(), save_immediately=True)
                self._remarks.clear()
            except InputError as error:
                self._remarks[followed] = markup.text(str(error), error=True)

        self._remarks.clear()
        self._remarks[followed] = markup.text("Making the file...")
        self._worker = threading.Thread(target=send, daemon=True)
        self._worker.start()

    def _maker(self, group: ReplayGroup, to: str, stem: str) -> Callable[[], bytes]:
        """The file is of whoever plays now, though the page goes on while it is made."""
        chosen = self._state.selection
        first = group.shown[0]
        if to in _REPLAYS.values():
            subjects = [part.subject for part in group.shown]
            if chosen.show == "story":
                subjects = [first.subject._replace(generation=None, show="story")]
            return partial(file_content, subjects, to, stem, chosen.episode)
        config = first.subject.run.config
        body = config.body()
        assert body
        genome = first.marked.genome if first.marked else first.individual.genes
        return partial(player_file, Player(genome, config.policy(), body, config), to, stem)


def _offered(config: Config) -> list[str]:
    """A brain's file has any design in it too."""
    replays = [] if config.world.runs_its_own_loop else [*_REPLAYS]
    if config.world.has_only_a_design:
        return [*replays, *_DESIGNS]
    brains = [*_BRAINS] if config.brain else []
    return [*replays, *brains, *["Design, as JSON"] * bool(config.world.design_space())]
