"""The controls that choose a run, who plays and in which episode. They change the state, and are redrawn from it."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from evolarium.core.errors import InputError
from evolarium.core.outputs import readable
from evolarium.render.subjects import Show, SubjectReplay
from evolarium.viewer import markup
from evolarium.viewer.page import Page, assign
from evolarium.viewer.playback import Playback
from evolarium.viewer.state import State

_SPEEDS = {"1/4x": 0.25, "1/2x": 0.5, "1x": 1, "2x": 2, "4x": 4, "16x": 16, "64x": 64}
_SHOWS: dict[str, Show] = {
    "The best": "best",
    "The story of the run": "story",
    "A whole generation": "generation",
    "A generation, as ghosts": "ghosts",
    "A generation, as a grid": "grid",
}
_NO_RUN = "Choose a run"
_NOTHING = "Nothing"
_NO_MEMBER = "None"
_THIS_RUN = "This run"
_LISTING_SECONDS = 2  # between two looks at the folder of runs
_MOST_RUNS = 200
_MOST_EPISODE_DIGITS = 18  # so that the number fits 64 bits


class Controls:
    """A visitor can only pick a run from the list, and so can name no file."""

    def __init__(self, page: Page, state: State, playback: Playback) -> None:
        self._page = page
        self._state = state
        self._playback = playback
        self._runs: dict[str, Path] = {}
        self._listed_at = 0.0
        self._drawn: dict[int, object] = {}
        """The value that each control was last sent, by the control's id."""
        gui = page.gui
        self._run = self._on(gui.add_dropdown("Run", [_NO_RUN], order=0), self._open)
        self._show = self._on(gui.add_dropdown("Show", [*_SHOWS], order=10), self._choose_show)
        self._generation = self._slider("Generation", 11, lambda number: state.select(generation=number, member=None))
        member = gui.add_dropdown("Member", [_NO_MEMBER], hint="Of the front", order=12)
        self._member = self._on(member, self._choose_member)
        follow = gui.add_checkbox(
            "Follow the best", True, hint="The newest generation, and at the end the champion", order=13
        )
        self._follow = self._on(follow, self._choose_following)
        episode = gui.add_text("Episode", "", hint="A test episode to repeat. If empty, each plays once", order=14)
        self._episode = self._on(episode, self._choose_episode)
        self._beside = self._on(gui.add_dropdown("Beside it", [_NOTHING], order=15), self._compare)
        self._its_generation = self._slider("Its generation", 16, lambda number: state.select(beside_generation=number))
        speed = gui.add_dropdown("Speed", [*_SPEEDS], initial_value="1x", order=17)
        self._speed = self._on(speed, lambda name: setattr(playback, "speed", _SPEEDS.get(name, 1)))
        self._trail = self._on(
            gui.add_checkbox("Show its route", True, order=18), lambda on: setattr(playback, "trail", on)
        )
        self._buttons = gui.add_button_group("Replay", ["Pause", "Play", "Step", "Next"], order=19)
        self._buttons.on_click(page.later(lambda event: self._press(event.target.value), with_event=True))
        self._hint = gui.add_html("", order=20)

    def draw(self) -> None:
        followed = self._state.followed
        group = self._playback.group
        names = self._list_runs()
        shown = group.shown if group else []
        options = names if followed else [_NO_RUN, *names]
        self._set(self._run, readable(followed.path) if followed else _NO_RUN, options=tuple(options))
        last = followed.glance.generations if followed and followed.can_be_shown else 0
        self._draw_who_plays(shown, last)
        self._draw_who_is_beside(shown, last)
        self._draw_the_replays_controls(shown, moves=bool(last and followed and followed.has_replays))

    def _draw_who_plays(self, shown: Sequence[SubjectReplay], last: int) -> None:
        followed = self._state.followed
        chosen = self._state.selection
        show = next(name for name, show in _SHOWS.items() if show == chosen.show)
        shows = tuple(_SHOWS)[: None if followed and followed.keeps_samples else 2]
        self._set(self._show, show, options=shows, visible=bool(last and followed and followed.has_replays))
        generation = chosen.generation or (shown[0].generation if shown else 1)
        self._set(self._generation, generation, max=max(last, 2), visible=last > 1)
        count = len(shown[0].subject.run.front or ()) if shown else 0
        member = _NO_MEMBER if chosen.member is None or not count else str(min(chosen.member, count - 1))
        self._set(self._member, member, options=(_NO_MEMBER, *map(str, range(count))), visible=count > 1)
        follows = chosen.generation is None and chosen.member is None
        self._set(self._follow, follows, visible=last > 1 and chosen.show != "story")

    def _draw_who_is_beside(self, shown: Sequence[SubjectReplay], last: int) -> None:
        followed = self._state.followed
        chosen = self._state.selection
        others = [name for name, path in self._runs.items() if followed and path != followed.path]
        name = _NOTHING
        if chosen.beside:
            name = _THIS_RUN if chosen.beside is followed else readable(chosen.beside.path)
        self._set(
            self._beside, name, options=tuple(dict.fromkeys([_NOTHING, _THIS_RUN, *others, name])), visible=last > 0
        )
        its_last = chosen.beside.glance.generations if chosen.beside else 0
        generation = chosen.beside_generation or (shown[-1].generation if shown else 1)
        self._set(self._its_generation, generation, max=max(its_last, 2), visible=its_last > 1)

    def _draw_the_replays_controls(self, shown: Sequence[SubjectReplay], *, moves: bool) -> None:
        followed = self._state.followed
        has_episodes = bool(moves and followed and markup.has_episodes(followed.config))
        chosen = self._state.selection
        if self._drawn.get(id(self._episode)) != (drawn := (chosen.repeats, followed)):  # the rest is the visitor's own
            self._drawn[id(self._episode)] = drawn
            assign(self._episode, value=self._episode.value if chosen.repeats else "")
        assign(self._episode, visible=has_episodes)
        for control in (self._speed, self._buttons):
            assign(control, visible=moves)
        assign(self._trail, visible=bool(shown and len(shown[0].backdrop.best_trail)))
        replayer = followed.replayer(followed) if followed and len(shown) == 1 else None
        assign(self._hint, content=markup.text(replayer.view.hint if replayer else ""))

    def _set(self, control: Any, value: object, **properties: Any) -> None:
        """The value is sent only when the state's has changed, so as not to undo what is being typed."""
        assign(control, **properties)
        if self._drawn.get(id(control)) != (drawn := (value, self._state.followed)):
            self._drawn[id(control)] = drawn
            assign(control, value=value)

    def _on(self, control: Any, choose: Callable[[Any], None]) -> Any:
        """Have `choose` called with each value that a visitor gives the control, and return the control."""

        def handle() -> None:
            try:
                choose(control.value)
            except InputError:
                if control is not self._episode:
                    self._drawn.pop(id(control), None)  # so that the control goes back to the state's value
                raise

        control.on_update(self._page.later(handle))
        return control

    def _slider(self, label: str, order: int, choose: Callable[[int], None]) -> Any:
        slider = self._page.gui.add_slider(label, min=1, max=2, step=1, initial_value=1, marks=(), order=order)
        return self._on(slider, lambda value: choose(int(min(max(value, 1), slider.max))))

    def _list_runs(self) -> list[str]:
        """Those in `runs`, newest first, and any that the page was given."""
        if time.perf_counter() >= self._listed_at + _LISTING_SECONDS:
            self._listed_at = time.perf_counter()
            ages = {}
            for file in Path("runs").glob("*/run.sqlite"):
                with suppress(OSError):
                    ages[file.parent] = -file.stat().st_mtime
            self._runs = {readable(path): path for path in sorted(ages, key=ages.__getitem__)[:_MOST_RUNS]}
        self._runs |= {readable(path): path for path in self._state.codes}
        return [*self._runs]

    def _open(self, name: str) -> None:
        if name in self._runs:
            self._state.open(self._runs[name])

    def _choose_show(self, name: str) -> None:
        show = _SHOWS.get(name, "best")
        alone = {"generation": None, "beside": None} if show == "story" else {}
        self._state.select(show=show, member=None, **alone)

    def _choose_member(self, name: str) -> None:
        self._state.select(member=int(name) if name.isdecimal() else None, generation=None, show="best")

    def _choose_following(self, follow: bool) -> None:
        self._state.select(generation=None if follow else int(self._generation.value), member=None)

    def _choose_episode(self, text: str) -> None:
        if not (text := text.strip()):
            self._state.select(repeats=False)
        elif text.isdecimal() and len(text) <= _MOST_EPISODE_DIGITS:
            self._state.select(episode=int(text), repeats=True)
        else:
            raise InputError(f"The episode is a whole number from 0, but got {text[:40]!r}.")

    def _compare(self, name: str) -> None:
        state = self._state
        other = state.followed if name == _THIS_RUN else None
        if name in self._runs:
            other = state.load(self._runs[name])
        if other and state.followed and other.world_name != state.followed.world_name:
            raise InputError(f"{name} is of another world, so it cannot play the same episode.")
        state.select(beside=other, beside_generation=1 if name == _THIS_RUN else None)

    def _press(self, button: str) -> None:
        if button == "Next":
            self._playback.skip()
            return
        self._state.paused = button != "Play"
        if button == "Step":
            self._playback.step()
