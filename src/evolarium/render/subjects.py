"""What is shown of runs: one genome or a whole generation, alone or beside another, always on one episode."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from evolarium.core.errors import InputError, suggest
from evolarium.core.scene import Scene
from evolarium.core.types import Array
from evolarium.render import boards
from evolarium.render.answers import draw_answer
from evolarium.render.generation import GenerationReplay, Style
from evolarium.render.replay import MOST_TICKS_EXPORTED, Backdrop, Replay, Replayer
from evolarium.runs.config.model import Config, table_of
from evolarium.runs.run import StoredRun
from evolarium.runs.wording import counted

Show = Literal["best", Style]
SHOWS: tuple[Show, ...] = get_args(Show)


class Subject(NamedTuple):
    """Who plays. With neither a generation nor a member, that is the champion or, until there is one, the newest."""

    run: StoredRun
    generation: int | None = None
    member: int | None = None
    show: Show = "best"

    def checked(self) -> "Subject":
        if self.show not in SHOWS:
            raise InputError(f"show cannot be {self.show!r}. {suggest(str(self.show), SHOWS)}")
        if self.show != "best" and self.member is not None:
            raise InputError("Show a whole generation or a member of the front, and not both.")
        if self.show != "best":
            self.run.sample(self.generation)
        else:  # which also chooses the champion of a run that was stopped
            self.run.pick(self.generation, self.member)
        return self


def is_crowded(subjects: Sequence[Subject]) -> bool:
    """Whether a whole generation is shown, whose frames are far dearer to draw."""
    return any(subject.show != "best" for subject in subjects)


class SubjectReplay:
    """`title` says truthfully who plays, which need not be the generation that was asked for."""

    def __init__(
        self, subject: Subject, replayer: Replayer | None, backdrop: Backdrop, episode: int, seconds: float
    ) -> None:
        run, generation, member, show = self.subject = subject
        self.backdrop = backdrop
        self.individual: Any = None
        self.replay: Replay | GenerationReplay | None = None
        if show != "best" and replayer:
            self.generation, genomes = run.sample(generation)
            self.replay = GenerationReplay(replayer, genomes, episode, show, seconds)
            self.title = f"generation {self.generation:,}, {counted(len(self.replay.replays), 'genomes')}"
            return
        self.individual, self.generation, self.title = _chosen(run, generation, member)
        if replayer:
            self.replay = replayer.replay(self.individual.genes[None], episode)

    def scene(self, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        if isinstance(self.replay, GenerationReplay):
            return self.replay.scene(self.backdrop, trail=trail, aspect=aspect)
        return (
            self.replay.scene(self.backdrop, trail=trail)
            if self.replay
            else draw_answer(self.subject.run, self.individual)
        )


def _chosen(run: StoredRun, generation: int | None, member: int | None) -> tuple[Any, int, str]:
    if member is not None:
        return run.pick(generation, member), run.generations, f"member {member:,} of the front"
    if generation is not None:
        return run.best(generation), generation, f"the best of generation {generation:,}"
    if run.has_a_champion:
        found = run.generation_of(run.champion)
        return (
            run.champion,
            found or run.generations,
            "the champion" + f", from generation {found or 0:,}" * bool(found),
        )
    if run.config.leader_columns:
        return run.leader, run.generations, "the best so far"
    return _chosen(run, run.last_kept(run.generations), None)


class ReplayGroup:
    """Replays that go on in step."""

    def __init__(self, shown: Sequence[SubjectReplay]) -> None:
        self.shown, self._replays = shown, [part.replay for part in shown if part.replay]

    @property
    def over(self) -> bool:
        return all(replay.over for replay in self._replays)

    @property
    def ticks(self) -> int:
        return max((replay.ticks for replay in self._replays), default=0)

    @property
    def titles(self) -> list[str]:
        runs = {part.subject.run.path for part in self.shown}
        return [f"{part.subject.run.path.name}: " * (len(runs) > 1) + part.title for part in self.shown]

    def advance(self, ticks: int) -> None:
        for replay in self._replays:
            replay.advance(ticks)

    def close(self) -> None:
        for replay in self._replays:
            replay.close()

    def scene(self, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        if len(self.shown) == 1:
            return self.shown[0].scene(trail=trail, aspect=aspect)
        scenes = [part.scene(trail=trail) for part in self.shown]
        whole = boards.tiled([*map(boards.Board, scenes, self.titles)], aspect)
        for side, scene in zip(("first", "second"), scenes, strict=True):
            whole.notes |= {f"{name}, {side}": note for name, note in [*scene.notes.items()][:2]}
        return whole


def replayer_for(config: Config, seed: int) -> Replayer | None:
    """One that plays the test episodes of that seed. None for a fitness function."""
    return Replayer(config, seed=seed) if config.brain else None


def frame_ticks(rehearsal: Replay | ReplayGroup, most_ticks: int, ticks_a_frame: float, most_frames: int) -> Array:
    """Play an episode through, and say at which of its ticks a film has a frame."""
    with closing(rehearsal):
        rehearsal.advance(most_ticks)
    frames = min(most_frames, 1 + max(bool(rehearsal.ticks), int(rehearsal.ticks / ticks_a_frame)))
    return np.linspace(0, rehearsal.ticks, frames).round().astype(int)


class Film:
    """An episode from end to end: at the world's pace, or faster if it would not fit into `most_frames`."""

    def __init__(self, subjects: Sequence[Subject], episode: int, frames_a_second: int, most_frames: int) -> None:
        if len({table_of(subject.run.config.world)["name"] for subject in subjects}) > 1:
            raise InputError(f"{subjects[-1].run.path} is of another world, so it cannot play the same episode.")
        if not 0 <= episode < 2**62:
            raise InputError(f"The episode is a number from 0, but got {episode}.")
        self._subjects, self._episode = [subject.checked() for subject in subjects], episode
        self._replayers = [replayer_for(subject.run.config, subjects[0].run.config.seed) for subject in subjects]
        self._backdrops = [
            each.backdrop(subject.run) if each else Backdrop()
            for each, subject in zip(self._replayers, subjects, strict=True)
        ]
        crowded = is_crowded(subjects)
        pace, rehearsal = next((each.view.pace for each in self._replayers if each), math.inf), self._group()
        self.titles, most_ticks = rehearsal.titles, MOST_TICKS_EXPORTED // (10 if crowded else 1)
        self._ticks = frame_ticks(rehearsal, most_ticks, pace / frames_a_second, most_frames)

    def __iter__(self) -> Iterator[Scene]:
        with closing(self._group()) as group:
            for tick in self._ticks:
                group.advance(tick - group.ticks)
                yield group.scene(aspect=len(self._subjects))

    def _group(self) -> ReplayGroup:
        parts = zip(self._subjects, self._replayers, self._backdrops, strict=True)
        return ReplayGroup([SubjectReplay(*part, self._episode, math.inf) for part in parts])
