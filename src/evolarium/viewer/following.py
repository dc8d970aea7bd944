"""The run that the page has open, as its folder has it from one moment to the next."""

import shlex
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from evolarium.core.errors import InputError
from evolarium.engine.backend import Backend
from evolarium.render.replay import Backdrop, Replayer
from evolarium.render.subjects import replayer_for
from evolarium.runs.config.model import table_of
from evolarium.runs.run import StoredRun
from evolarium.runs.store.folder import Glance, RunFolder
from evolarium.search.map_elites import MapElites
from evolarium.viewer import charts
from evolarium.worlds.lookup import Code
from evolarium.worlds.user.loop import IN_A_FILE

Value = TypeVar("Value")
_QUIET_SECONDS = 5  # a run that has saved nothing for so long is taken to have stopped
_READING_SHARE = 0.03  # of one core, for each thing that is costly to make, while a run needs the processor


class Throttled(Generic[Value]):
    """Makes a value anew when its version changes but, unless that is final, not so often as to slow the run."""

    def __init__(self) -> None:
        self._made: tuple[object, Value] | None = None
        self._next_at = 0.0

    def get(self, version: object, make: Callable[[], Value], *, final: bool) -> Value:
        if self._made is None or (self._made[0] != version and (final or time.perf_counter() >= self._next_at)):
            began = time.thread_time()
            value = make()
            if self._made:  # the first time includes imports and compiling, so it says nothing of the cost
                self._next_at = time.perf_counter() + (time.thread_time() - began) / _READING_SHARE
            self._made = version, value
        return self._made[1]


class Followed:
    """A run folder that may still be changing.

    `look` is cheap whatever the run's size, and has a thread of its own. All else is for the page's thread.

    Attributes:
        design: where a genome's design comes from, in a world that has one.
        edits: any of the user's code or data that has changed since the run began.
        glance, curves, finished: as of the last look.
        replaced: the folder holds another run, or none.
    """

    def __init__(self, path: Path, code: Code | None = None) -> None:
        self.path = path
        code = None if IN_A_FILE.fullmatch(str(code)) else code  # a loop is never played here, and may open a window
        self.code = code
        self._folder = RunFolder.open(path, code).announcing_edits()
        self.config = self._folder.config
        self.edits = self._folder.edits
        self.design = self.config.design()
        self.replaced = False
        self.curves = ""
        self.glance: Glance = self._folder.glance()
        self.finished = self.glance.report is not None
        self._drawn: object = None
        self._run = Throttled[StoredRun]()
        self._backdrop = Throttled[Backdrop]()
        self._pictures = Throttled[str]()
        self._design_history = Throttled[str]()
        self._replayers: dict[int, Replayer | None] = {}
        self._judged: StoredRun | None = None
        """The run with the champion that `judge` chose, if it was stopped early."""
        self._judged_at: int | None = None
        """Its steps when `judge` was last called."""

    @property
    def world_name(self) -> str:
        return table_of(self.config.world)["name"]

    @property
    def keeps_samples(self) -> bool:
        return self.config.world.plays_side_by_side

    @property
    def can_be_shown(self) -> bool:
        """A world of the user's own can be shown only if its code was named. Of a loop, only the brain is shown."""
        return not (self.has_replays and self.config.world.why_unloaded)

    @property
    def why_unshown(self) -> str:
        """With the command that shows it, if its world is a file."""
        name = self.world_name
        if not name.endswith(".py"):
            return self.config.world.why_unloaded
        file = next((file for file in (self.path / name, Path(name)) if file.is_file()), None)
        command = shlex.join(["evolarium", "watch", self.path.as_posix(), "--world", (file or Path(name)).as_posix()])
        elsewhere = "" if file else f", with the path of your {name}"
        return f"Its world, {name}, is run only if you name it. If you trust it, run this{elsewhere}: {command}"

    @property
    def has_replays(self) -> bool:
        return bool(self.config.brain) and not self.config.world.runs_its_own_loop

    @property
    def version(self) -> tuple[int, int, bool]:
        return self.glance.generations, self.glance.progress.steps, self.glance.report is not None

    @property
    def quiet_for(self) -> float:
        """The seconds since anything was saved, or 0 if that is so recent that it seems to be evolving."""
        try:
            seconds = time.time() - self._folder.database.current.stat().st_mtime
        except OSError:
            return 0
        return seconds if seconds > _QUIET_SECONDS else 0

    @property
    def at_rest(self) -> bool:
        return self.glance.report is not None or self.quiet_for > 0

    def look(self) -> None:
        """Bring `glance` and `curves` up to date."""
        try:
            glance = self._folder.glance()
            finished = glance.report is not None
            if not finished and (judged := self._judged_as_of(glance)):
                glance = glance._replace(report=judged.report)
            if self._drawn != (drawn := (glance.generations, glance.progress.steps)):
                history = self._folder.history(glance.generations, charts.POINTS)
                self.curves = charts.curves(self.config, history, glance.records)
            self.glance = glance
            self.finished = finished
            self._drawn = drawn
        except InputError:
            self.replaced = True

    def judge(self) -> None:
        """Choose and test the champion of a run that was stopped. It takes seconds, so it too has its own thread."""

        def work() -> None:
            with suppress(InputError):  # a replay says what is wrong with the world
                if (run := StoredRun(self._folder, Backend())).generations and run.report:
                    self._judged = run

        if self.has_replays and self.can_be_shown and self._judged_at != self.glance.progress.steps:
            self._judged_at = self.glance.progress.steps
            threading.Thread(target=work, daemon=True).start()

    def _judged_as_of(self, glance: Glance) -> StoredRun | None:
        judged = self._judged
        return judged if judged and judged.snapshot.progress.steps == glance.progress.steps else None

    def run(self) -> StoredRun:
        if not self.finished and (judged := self._judged_as_of(self.glance)):
            return judged
        return self._run.get(self.version, lambda: StoredRun(self._folder, Backend(workers=1)), final=self.at_rest)

    def replayer(self, first: "Followed") -> Replayer | None:
        """One that plays this run's genomes in the episodes of the `first` run on the page."""
        if (seed := first.config.seed) not in self._replayers:
            self._replayers[seed] = replayer_for(self.config, seed) if self.has_replays else None
        return self._replayers[seed]

    def backdrop(self, replayer: Replayer | None) -> Backdrop:
        if not (replayer and replayer.niches):
            return Backdrop()
        run = self.run()
        return self._backdrop.get(run.steps, lambda: replayer.backdrop(run), final=self.at_rest)

    def pictures(self, generation: int | None, member: int | None) -> str:
        has_pictures = self.config.trade_offs or isinstance(self.config.search, MapElites)
        if not (has_pictures and (run := self.run()).generations):
            return ""
        member = member if member is not None and member < len(run.front or ()) else None
        generation = generation and run.last_kept(min(generation, run.generations)) if run.front else None
        version = run.steps, run.has_a_champion, generation, member
        return self._pictures.get(version, lambda: charts.pictures(run, generation, member), final=self.at_rest)

    def design_history(self) -> str:
        if not self.design:
            return ""
        run = self.run()
        return self._design_history.get(run.steps, lambda: charts.design_history(run), final=self.at_rest)
