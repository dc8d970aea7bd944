"""The scenes of a replay that is written to a file, frame by frame."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scene import Scene
from evolarium.render import story
from evolarium.render.replay import MOST_TICKS_EXPORTED, Backdrop, Replay
from evolarium.render.subjects import ReplayGroup, Subject, SubjectReplay, is_crowded, replayer_for
from evolarium.runs.config.model import table_of

# Each frame of a whole generation takes the scenes of all its genomes, so it has fewer.
CROWDED_FRAMES_A_SECOND = 12
MOST_CROWDED_FRAMES = 72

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
    """An episode from end to end: at the world's pace, or faster if it would not fit into `most_frames`.

    A story is one episode after another, and has its own limits. Where it rests, the same scene is repeated.
    """

    def __init__(self, subjects: Sequence[Subject], episode: int, frames_a_second: int, most_frames: int) -> None:
        if len({table_of(subject.run.config.world)["name"] for subject in subjects}) > 1:
            raise InputError(f"{subjects[-1].run.path} is of another world, so it cannot play the same episode.")
        if not 0 <= episode < 2**62:
            raise InputError(f"The episode is a number from 0, but got {episode}.")
        self._is_a_story = subjects[0].show == "story"
        if self._is_a_story and len(subjects) > 1:
            raise InputError("A story is of one run, with nothing beside it.")
        self._subjects = subjects
        self._episode = episode
        self._replayers = [replayer_for(subject.run.config, subjects[0].run.config.seed) for subject in subjects]
        self._backdrops = [
            each.backdrop(subject.run) if each else Backdrop()
            for each, subject in zip(self._replayers, subjects, strict=True)
        ]
        self._frames_a_second = frames_a_second
        self._ticks_a_frame = next((each.view.pace for each in self._replayers if each), math.inf) / frames_a_second
        self._most_frames = most_frames

    def __iter__(self) -> Iterator[Scene]:
        if self._is_a_story:
            return (scene for generation in story.chapters(self._subjects[0].run) for scene in self._told(generation))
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

    def _told(self, generation: int | None) -> Iterator[Scene]:
        """One chapter of a story. What the search found later is not drawn behind it."""
        subject = Subject(self._subjects[0].run, generation)
        backdrop = self._backdrops[0] if generation is None else Backdrop()
        shown = SubjectReplay(subject, self._replayers[0], backdrop, self._episode, seconds=math.inf)
        title = {"generation": f"{shown.generation:,}"} if generation else {shown.title: ""}
        ticks = 0.0
        with closing(ReplayGroup([shown])) as group:
            for frame in range(int(story.LONGEST_SECONDS * self._frames_a_second)):
                group.advance(int(ticks) - group.ticks)
                scene = group.scene()
                scene.notes = title | scene.notes
                yield scene
                if group.over:
                    break
                ticks += self._ticks_a_frame * story.hurried_speed(frame / self._frames_a_second)
        yield from [scene] * int(story.LINGER_SECONDS * self._frames_a_second)
