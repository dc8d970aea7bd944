"""A run's story, and how an episode is hurried to fit into it."""

import itertools

import numpy as np
import pytest
from PIL import Image

import evolarium as evo
from evolarium.render import story
from evolarium.render.film import Film
from evolarium.render.subjects import Subject
from evolarium.runs.state import Record
from evolarium.viewer.following import Followed
from evolarium.viewer.page import Page
from evolarium.viewer.playback import Playback
from evolarium.viewer.server import Server
from evolarium.viewer.state import State


def test_the_turning_points_are_where_the_first_curve_gained_most(finished, monkeypatch):
    run = evo.load(finished)
    apples = {1: 0, 2: 0.1, 3: 2, 4: 2.1, 7: 7, 8: 7.1, 10: 10}
    run.snapshot.state.champions.records[:] = [Record(at, 1, [], {"apples": each}) for at, each in apples.items()]
    monkeypatch.setattr(run, "generation_of", lambda champion: 12)
    assert story.chapters(run) == [1, 3, 7, 10, None]
    del run.snapshot.state.champions.records[1:]  # with no gain to go by, they are spread out
    assert story.chapters(run) == [1, 2, 5, None]


def test_a_hurried_episode_starts_at_its_own_pace_and_has_time_for_a_snake_to_fill_the_board():
    seconds = np.arange(0, story.LONGEST_SECONDS, 0.01)
    assert story.hurried_speed(2) == 1
    assert sum(map(story.hurried_speed, seconds)) * 0.01 * 20 > 4000  # at 20 moves a second; it needs about 2,400


def test_while_a_run_evolves_an_episode_is_hurried_to_its_end_and_not_cut_off(finished, monkeypatch):
    state = State()
    state.open(finished)
    state.followed.glance = state.followed.glance._replace(report=None)
    versions = itertools.count()
    monkeypatch.setattr(Followed, "version", property(lambda _: next(versions)))
    monkeypatch.setattr("evolarium.viewer.playback._MOST_PLAYING_SECONDS", 60)
    with Server(port=0) as server:
        playback = Playback(Page(server), state)
        playback.speed = 0.1
        playback.frame(0)
        first = playback.group
        frames = next(frame for frame in itertools.count() if playback.frame(0.5) or playback.group is not first)
    assert first.over
    assert first.ticks > 2 * frames  # at its own pace, it would have one tick in each


def test_each_chapter_of_a_film_is_that_generations_own_game_and_is_long_enough_to_see(finished):
    run = evo.load(finished)
    scenes = Film([Subject(run, show="story")], 0, 10, 2)
    told = [[*each] for _, each in itertools.groupby(scenes, key=lambda scene: next(iter(scene.notes.items())))]
    assert len(told) > 2
    for generation, chapter in zip(story.chapters(run), told, strict=True):
        *_, end = Film([Subject(run, generation)], 0, 1, 2)
        assert chapter[-1].notes.items() > end.notes.items()
        assert 15 < len(chapter) <= 115
    assert told[0][0].caption.startswith("generation 1 ")
    assert told[-1][0].caption.startswith("the champion")


def test_a_story_is_exported_and_takes_no_generation():
    run = evo.train("maze", settings={"world.layout": "S.G"})
    evo.export(run, "story.gif", show="story")
    with Image.open("story.gif") as gif:
        assert gif.n_frames > 1
    for options in ({"generation": 1}, {"beside": 1}):
        with pytest.raises(evo.InputError, match="A story"):
            evo.export(run, "other.gif", show="story", **options)
