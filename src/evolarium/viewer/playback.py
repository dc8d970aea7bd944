"""Shows one run: its replays, its brain and its curves, following it if it is still being written."""

import time
from typing import Any

import viser

from evolarium.render.replay import Backdrop, Replay, Replayer
from evolarium.runs.progress import totals_of
from evolarium.runs.run import StoredRun
from evolarium.viewer import markup
from evolarium.viewer.charts import Charts
from evolarium.viewer.page import Page
from evolarium.worlds.user.function import Function

_SPEEDS = {"1/4x": 0.25, "1/2x": 0.5, "1x": 1, "2x": 2, "4x": 4, "16x": 16, "64x": 64}
_POLL_SECONDS, _POLL_SHARE = 0.5, 0.01
_LINGER_SECONDS = 1.5  # on the end of an episode
_STALE_SECONDS = 4  # after which an episode gives way to a newer generation's
_DIAGRAM_SECONDS = 0.2
_LONGEST_TRAIL_SECONDS = 12


class Playback:
    def __init__(self, page: Page, curves: viser.GuiTabHandle) -> None:
        self._page, self._curves, gui = page, curves, page.gui
        self.run: StoredRun | None = None
        self.replayer: Replayer | None = None
        """None for a fitness function, whose genomes are shown as they are."""
        self._replay: Replay | None = None
        self._charts: Charts | None = None
        self._paused, self._due, self._shown_for, self._over_for = False, 0.0, 0.0, 0.0
        self._poll_at = self._diagram_at = self.changed_at = 0.0
        self._episode = self._shown_of = 0

        self._generation: Any = gui.add_slider("Generation", 1, 2, 1, 1, marks=())
        self._follow: Any = gui.add_checkbox(
            "Follow the best", True, hint="The newest generation, and at the end the champion"
        )
        self._speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1x")
        self._trail = gui.add_checkbox("Show its route", True, visible=False)
        buttons = gui.add_button_group("Replay", ["Pause", "Play", "Step", "Next"])
        self._diagram = gui.add_html("")
        self._generation.on_update(page.later(self._pick_generation))
        self._follow.on_update(page.later(self._restart))
        self._trail.on_update(page.later(self._draw))
        buttons.on_click(page.later(lambda event: self._press(event.target.value), with_event=True))

    def open(self, run: StoredRun) -> None:
        self.replayer = None if isinstance(run.config.world, Function) else Replayer(run.config)
        self._backdrop, self._replay, self._diagram.content = Backdrop(), None, ""
        self._follow.value, self._trail.visible = True, bool(self.replayer and self.replayer.niches)
        if self._charts:
            self._charts.remove()
        with self._curves:
            self._charts = Charts(self._page.gui, run)
        self._adopt(run)

    def frame(self, seconds: float) -> None:
        if self.run and time.perf_counter() >= self._poll_at:
            self._poll(self.run)
        if not (self.run and self.replayer and self._replay) or self._paused:
            return
        self._shown_for += seconds
        self._over_for += seconds * self._replay.over
        outdated = self._follow.value and self._shown_of != self._version(self.run) and self._shown_for > _STALE_SECONDS
        if outdated or self._over_for > _LINGER_SECONDS:
            self._press("Next")
            return
        pace = max(self.replayer.view.pace, len(self._backdrop.best_trail) / _LONGEST_TRAIL_SECONDS)
        ticks, self._due = divmod(self._due + seconds * pace * _SPEEDS.get(self._speed.value, 1), 1)
        if ticks and not self._replay.over:
            self._replay.advance(int(ticks))
            self._draw()

    def _poll(self, run: StoredRun) -> None:
        started = time.thread_time()
        self._poll_at = time.perf_counter() + _POLL_SECONDS
        if (newer := run.reloaded()).config is not run.config:  # another run has taken its place
            self.open(newer)
        elif self._version(newer) != self._version(run):
            self._adopt(newer)
        if run.generations:  # the first drawing is dear, and comes only once
            self._poll_at += (time.thread_time() - started) / _POLL_SHARE

    @staticmethod
    def _version(run: StoredRun) -> int:
        return 2 * run.generations + run.finished

    def _adopt(self, run: StoredRun) -> None:
        self.run, self.changed_at = run, time.perf_counter()
        self._page.say(totals_of(run))
        if run.generations and self._charts:
            self._generation.max = max(2, run.generations)
            self._charts.update(run)
            self._backdrop = self.replayer.backdrop(run) if self.replayer else Backdrop()
            if self._replay:
                self._draw()
            else:
                self._restart()

    def _pick_generation(self) -> None:
        self._follow.value = False
        self._restart()

    def _press(self, button: str) -> None:
        if button == "Next":
            self._episode += 1
            self._restart()
            return
        self._paused = button != "Play"
        if button == "Step" and self._replay:
            self._replay.advance(1)
        self._draw()

    def _restart(self) -> None:
        run = self.run
        if not (run and run.generations):
            return
        if self._follow.value:
            self._generation.value = run.generations
        self._shown_of, self._shown_for, self._over_for = self._version(run), 0.0, 0.0
        generation = run.last_kept(min(max(int(self._generation.value), 1), run.generations))
        player = run.champion if self._follow.value and run.finished else run.best(generation)
        if self.replayer:
            self._replay = self.replayer.replay(player.genome[None], self._episode)
            self._draw()
        elif isinstance(run.config.world, Function):
            self._page.show(run.config.world.draw(player.genes))

    def _draw(self) -> None:
        if not self._replay:
            return
        self._page.show(self._replay.scene(self._backdrop, trail=self._trail.value))
        if self._paused or time.perf_counter() >= self._diagram_at:
            self._diagram_at = time.perf_counter() + _DIAGRAM_SECONDS
            self._diagram.content = markup.brain(self._replay.diagram())
