"""What is shown of runs: one genome or a whole generation, alone or beside another, always on one episode."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import numpy as np

from evolarium.core.errors import InputError, suggest
from evolarium.core.scene import Scene
from evolarium.render import boards
from evolarium.render.answers import draw_answer
from evolarium.render.generation import GenerationReplay, Replays, Style, generation_replay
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
        if self.show == "best":
            self.run.pick(self.generation, self.member)  # this also chooses the champion of a run that was stopped
        elif self.member is None:
            self.run.sample(self.generation)
        else:
            raise InputError("Show a whole generation or a member of the front, and not both.")
        return self


def is_crowded(subjects: Sequence[Subject]) -> bool:
    """Whether a whole generation is shown, whose frames are far dearer to draw."""
    return any(subject.show != "best" for subject in subjects)


class SubjectReplay:
    """A subject's episode. `title` says who plays: the nearest kept generation may stand in for the one asked for."""

    def __init__(
        self, subject: Subject, replayer: Replayer | None, backdrop: Backdrop, episode: int, seconds: float
    ) -> None:
        run, generation, member, show = subject
        self.subject = subject
        self.replayer = replayer
        self.backdrop = backdrop
        self.individual: Any = None
        self.replay: Replay | GenerationReplay | None = None
        if show != "best" and replayer:
            self.generation, genomes = run.sample(generation)
            self.replay = generation_replay(replayer, genomes, episode, show, seconds)
            self.title = f"generation {self.generation:,}, {counted(len(self.replay.replays), 'genomes')}"
            return
        self.individual, self.generation, self.title = who_plays(run, generation, member)
        if replayer:
            self.replay = replayer.replay(self.individual.genes[None], episode)

    @property
    def marked(self) -> Replay | None:
        """The replay of the one genome, or of the one that stands out in a generation."""
        return self.replay.marked if isinstance(self.replay, GenerationReplay) else self.replay

    def scene(self, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        if isinstance(self.replay, GenerationReplay):
            return self.replay.scene(self.backdrop, trail=trail, aspect=aspect)
        if self.replay:
            return self.replay.scene(self.backdrop, trail=trail)
        return draw_answer(self.subject.run, self.individual)


def who_plays(run: StoredRun, generation: int | None, member: int | None) -> tuple[Any, int, str]:
    """Who plays, its generation and its title."""
    if member is not None:
        return run.pick(generation, member), run.generations, f"member {member:,} of the front"
    if generation is not None:
        return run.best(generation), generation, f"the best of generation {generation:,}"
    if run.has_a_champion:
        found = run.generation_of(run.champion)
        title = f"the champion, from generation {found:,}" if found else "the champion"
        return run.champion, found or run.generations, title
    if run.config.leader_columns:
        return run.leader, run.generations, "the best so far"
    return who_plays(run, run.last_kept(run.generations), member=None)


class ReplayGroup(Replays):
    """The replay of one subject, or of two side by side."""

    def __init__(self, shown: Sequence[SubjectReplay]) -> None:
        self.shown = shown
        if len(shown) > 1 and shown[0].replayer:
            shown[0].replayer.require_episodes_side_by_side()
        super().__init__([part.replay for part in shown if part.replay])

    @property
    def titles(self) -> list[str]:
        one_run = len({part.subject.run.path for part in self.shown}) == 1
        return [part.title if one_run else f"{part.subject.run.path.name}: {part.title}" for part in self.shown]

    def scene(self, *, trail: bool = True, aspect: float = 1.0) -> Scene:
        if len(self.shown) == 1:
            return self.shown[0].scene(trail=trail, aspect=aspect)
        scenes = [part.scene(trail=trail) for part in self.shown]
        whole = boards.tiled([*map(boards.Board, scenes, self.titles)], aspect)
        for side, scene in zip(("first", "second"), scenes, strict=True):
            whole.notes |= {f"{name}, {side}": note for name, note in [*scene.notes.items()][:2]}
        return whole


def replayer_for(config: Config, seed: int) -> Replayer | None:
    """A replayer of that seed's test episodes, or None for a fitness function."""
    return Replayer(config, seed=seed) if config.brain else None


_Replay = TypeVar("_Replay", Replay, ReplayGroup)


def at_each_frame(
    begin: Callable[[], _Replay], *, most_ticks: int, ticks_a_frame: float, most_frames: int
) -> Iterator[_Replay]:
    """Play an episode once to learn its length. Then play it again, and yield the replay at evenly spaced ticks."""
    with closing(begin()) as rehearsal:
        rehearsal.advance(most_ticks)
    frames = 1 + math.floor(max(rehearsal.ticks / ticks_a_frame, 1)) if rehearsal.ticks else 1
    with closing(begin()) as replay:
        for tick in np.linspace(0, rehearsal.ticks, min(frames, most_frames)).round().astype(int):
            replay.advance(tick - replay.ticks)
            yield replay


class Film:
    """An episode from end to end: at the world's pace, or faster if it would not fit into `most_frames`."""

    def __init__(self, subjects: Sequence[Subject], episode: int, frames_a_second: int, most_frames: int) -> None:
        if len({table_of(subject.run.config.world)["name"] for subject in subjects}) > 1:
            raise InputError(f"{subjects[-1].run.path} is of another world, so it cannot play the same episode.")
        if not 0 <= episode < 2**62:
            raise InputError(f"The episode is a number from 0, but got {episode}.")
        self._subjects = [subject.checked() for subject in subjects]
        self._episode = episode
        self._replayers = [replayer_for(subject.run.config, subjects[0].run.config.seed) for subject in subjects]
        self._backdrops = [
            each.backdrop(subject.run) if each else Backdrop()
            for each, subject in zip(self._replayers, subjects, strict=True)
        ]
        self._ticks_a_frame = next((each.view.pace for each in self._replayers if each), math.inf) / frames_a_second
        self._most_frames = most_frames

    def __iter__(self) -> Iterator[Scene]:
        groups = at_each_frame(
            self.begin,
            most_ticks=MOST_TICKS_EXPORTED // 10 if is_crowded(self._subjects) else MOST_TICKS_EXPORTED,
            ticks_a_frame=self._ticks_a_frame,
            most_frames=self._most_frames,
        )
        return (group.scene(aspect=len(self._subjects)) for group in groups)

    def begin(self) -> ReplayGroup:
        parts = zip(self._subjects, self._replayers, self._backdrops, strict=True)
        return ReplayGroup([SubjectReplay(*part, self._episode, seconds=math.inf) for part in parts])
