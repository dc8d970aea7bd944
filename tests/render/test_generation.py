"""Whole generations, two replays side by side, and the charts beside them."""

import math
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import evolarium as evo
from evolarium.core.colours import BACKGROUND
from evolarium.core.scene import Scene, Text
from evolarium.jit.random import Purpose, stream_key
from evolarium.render import ghosts, pixel_ghosts
from evolarium.render.film import Film
from evolarium.render.generation import generation_replay
from evolarium.render.painter import paint
from evolarium.render.replay import Backdrop, Replayer
from evolarium.render.subjects import Subject
from evolarium.runs.config.sources import build_config
from evolarium.runs.store import samples
from evolarium.viewer import charts
from helpers import ROOT, SMALL, cli_here, game


def shapes(scene, kind):
    return np.concatenate([shapes for look, shapes in scene.parts if look == kind])


def test_a_sample_starts_with_the_fittest_and_is_of_the_generation_that_it_names(finished):
    run = evo.load(finished)
    for asked in range(1, 13):
        generation, genomes = run.sample(asked)
        assert asked - 2 < generation <= asked
        assert np.array_equal(genomes[0], run.best(generation).genes)
        assert len(genomes) == 20 >= len(np.unique(genomes, axis=0)) > 1


def test_an_interruption_changes_no_sample(finished):
    half = evo.train("snake", preset="classic", settings=SMALL, generations=5)
    resumed, whole = evo.resume(half.path, generations=12), evo.load(finished)
    for generation in range(1, 13):
        np.testing.assert_equal(resumed.sample(generation), whole.sample(generation))


@pytest.mark.parametrize("genome_bytes", [8, 3000, 10_000, 2**20])
def test_samples_stay_within_their_room_and_go_on_for_a_long_run(genome_bytes):
    schedule, kept = samples.SampleSchedule(genome_bytes, 0), []
    for generation in range(1, 300_000):
        if schedule.is_due(generation, 10**7 * generation):
            schedule.stored_bytes += min(samples.MOST_GENOMES * genome_bytes, samples.MOST_BYTES)
            kept.append(generation)
    assert schedule.stored_bytes <= samples.MOST_BYTES_IN_ALL - samples.MOST_BYTES
    assert (kept[0], kept[-1] > 150_000) == (1, True)


def test_each_board_of_a_grid_is_its_own_genomes_game_of_one_episode(finished):
    run = evo.load(finished)
    (_, genomes), replayer = run.sample(12), Replayer(run.config)
    schedule = replayer.matchmaker.schedule(stream_key(0, 0, Purpose.TEST), range(3, 4))
    apples = replayer.matchmaker.alone.play(genomes, schedule).values[:, 0, 1]
    *_, last = Film([Subject(run, 12, show="generation")], 3, 1, 2)
    whole = generation_replay(replayer, genomes, 3, "generation", math.inf)
    whole.advance(10_000)
    assert [int(each.scene(Backdrop()).notes["apples"]) for each in whole.replays] == apples.tolist()
    scores = {"leader's apples": f"{apples.max():.0f}", "mean apples": f"{apples.mean():g}"}
    assert last.notes == {"still playing": "0 of 20", "won": "0 of 20"} | scores
    assert apples[whole.replays.index(whole.marked)] == apples.max() > apples[0]
    assert len(set(apples)) > 1
    assert not whole.as_ghosts


class Stroll:
    SENSES = ("metres",)
    ACTIONS = ("on", "further")
    METRICS = ("metres", "left_home")
    MAX_STEPS = 4

    def reset(self, state, level, rng):
        state.metres = 0

    def sense(self, state, level, agent, senses):
        senses[0] = state.metres

    def step(self, state, level, actions, rng):
        state.metres += 1
        return False

    def score(self, state, level, agent, result):
        result.fitness = result.metres = state.metres
        result.left_home = state.metres > 0

    def scene(self, state, level):
        return Scene(5, 5)


def test_the_scoreboard_counts_only_a_metric_that_is_yes_or_no():
    run = evo.train(Stroll, generations=1, workers=1, settings={"search.population": 4, "scoring.test_episodes": 2})
    *_, last = Film([Subject(run, 1, show="generation")], 0, 1, 2)
    assert last.notes == {"still playing": "0 of 4", "left_home": "4 of 4", "leader's metres": "4", "mean metres": "4"}


def test_ghosts_are_each_bird_at_its_own_height_among_one_set_of_pipes():
    run = evo.train(shutil.copy(ROOT / "examples" / "flappy.py", "."), generations=1)
    whole = generation_replay(Replayer(run.config), run.sample(1)[1], 0, "generation", math.inf)
    whole.advance(8)
    scene, alone = whole.scene(Backdrop()), whole.marked.scene(Backdrop())
    heights = {np.float32(each.lane.state.own.height) for each in whole.replays}
    assert whole.as_ghosts
    assert sorted(set(shapes(scene, "ball")["centre"][:, 1])) == pytest.approx(sorted(heights))
    assert len(heights) > 2
    assert len(shapes(scene, "box")) == len(shapes(alone, "box")) + 48  # and a ring with an edge
    whole.advance(60)
    assert sum(each.over for each in whole.replays) > 10
    assert len(shapes(whole.scene(Backdrop()), "box")) <= 7 + 48  # the sky and three pipes: the dead leave none


def test_in_a_race_the_camera_follows_the_leader_and_only_bodies_are_ghosts():
    config = build_config(game("runner.py"), None, {})
    designs = [(1, 0.05, 40), (2, 0.1, 12), (3, 0.02, 40), (2, 0.03, 10)]  # beads, speed and fuel
    race = generation_replay(Replayer(config), np.array(designs, float), 0, "generation", math.inf)

    def shown(tick):
        race.advance(tick - race.ticks)
        scene = race.scene(Backdrop())
        balls = shapes(scene, "ball")
        is_bright = (balls["colour"] == (255, 0, 0)).all(axis=1)
        faint = balls[~is_bright]["centre"][:, 0].round(2)
        in_view = abs(shapes(scene, "box")["centre"][:, 0] - scene.centre.real) < 4
        assert in_view.sum() <= 2 + 8 + 4  # one sun, one range of hills, the tiles and the pointer
        assert set(balls[is_bright]["centre"][:, 0]) == {scene.centre.real}
        return round(scene.centre.real, 2), sorted(faint.tolist())

    assert shown(10) == (1.0, [0.2] * 3 + [0.3] * 2 + [0.5])
    assert race.marked is race.replays[1]
    assert shown(20) == (1.0, [0.3] * 2 + [0.4] * 3 + [1.2] * 2)  # the quickest has stopped
    assert shown(40) == (2.0, [0.3] * 2 + [0.8] * 3 + [1.2] * 2)


def test_a_design_that_blows_up_drops_out_of_a_race():
    blowing_up = "    state.x += state.design[0].speed if state.design[0].beads < 3 else np.inf\n"
    config = build_config(game("runner.py", "    state.x += state.design[0].speed\n", blowing_up), None, {})
    race = generation_replay(Replayer(config), np.array([(1, 0.1, 30), (3, 0.1, 30)], float), 0, "ghosts", math.inf)
    race.advance(10)
    assert shapes(race.scene(Backdrop()), "ball")["centre"][:, 0].tolist() == [pytest.approx(1)]
    assert "blown up" in race.replays[1].scene(Backdrop()).parts[0][0].words


@pytest.mark.parametrize("colour", ["red", "white", "gold"])
def test_a_ghost_is_a_grey_body_with_no_rays_or_labels(colour):
    def scene(place):
        picture = Scene(100, 100, ground="green")
        tips = place + 9 * np.exp(1j * np.arange(5))
        picture.lines(place, tips, 0.2, "cyan")
        picture.add("ball", tips, 1, "cyan")
        picture.lines(place + 1, place + 9j, 0.2, colour)  # a pole, which is part of the body
        picture.add("ball", [place, place + 9j], 3, colour)
        picture.text("me", place, 2)
        return picture

    ghost = ghosts.faded(ghosts.Reference(scene(0j)).body_in(scene(20 + 5j)), (60, 60, 60), ghosts.ALIVE)
    assert [(look, len(part)) for look, part in ghost] == [("box", 1), ("ball", 2)]
    red, green, blue = ghost[1][1]["colour"][0]
    assert 100 < red == green == blue < 180


def test_a_dead_snake_shows_no_senses(finished):
    run = evo.load(finished)
    replay = Replayer(run.config).replay(run.best(1).genome[None])
    alive = len(shapes(replay.scene(Backdrop()), "ball"))
    replay.advance(10_000)
    assert len(shapes(replay.scene(Backdrop()), "ball")) == alive - 3


@pytest.mark.parametrize("ground", ["white", None])
def test_what_sticks_out_past_the_scene_is_hidden(ground):
    scene = Scene(4, 2, centre=50, ground=ground)
    scene.add("box", 50, (90, 90), "red")
    red = (np.asarray(paint(scene, 208))[:208] == (255, 0, 0)).all(axis=2)
    assert (red.any(axis=0).sum(), red.any(axis=1).sum()) == pytest.approx((200, 100), abs=3)


def test_the_ghosts_in_pictures_are_the_pixels_of_each_player():
    def picture(row, sky=(0, 0, 200)):
        pixels = np.full((40, 40, 3), sky, np.uint8)
        pixels[:, 30:] = 0, 200, 0
        pixels[row : row + 4, 10:14] = 200, 0, 0
        return Scene(40, 40, ground=pixels)

    others = [picture(8), picture(8), picture(22), picture(30, sky=(9, 9, 9))]
    whole = pixel_ghosts.overlaid(picture(20), others, marked=True)
    red = whole.ground[:, 10, 0].tolist()
    assert red == [0] * 8 + [82] * 4 + [0] * 8 + [200] * 4 + [55] * 2 + [0] * 14
    assert np.array_equal(whole.ground[:, 14:], picture(20).ground[:, 14:])
    assert shapes(whole, "box")["centre"][:, :2].mean(axis=0) == pytest.approx((-8, -2), abs=1)  # the ring


def test_two_runs_meet_the_same_episode_whatever_their_seeds(finished):
    other = evo.train("snake", preset="classic", settings=SMALL, generations=1, seed=5)
    film = Film([Subject(evo.load(finished)), Subject(other)], 0, 1, 2)
    first = np.asarray(paint(next(iter(film)), 200, 2), int)[:150]
    red = (abs(first - (235, 55, 60)).max(axis=2) < 40).nonzero()
    left, right = (np.mean(red, axis=1, where=side) for side in (red[1] < 200, red[1] >= 200))
    assert right - left == pytest.approx([0, 170], abs=12)
    assert [title.split(":")[0] for title in film.begin().titles] == ["finished", "snake-1"]


def test_the_command_line_exports_a_generation_beside_another(finished, monkeypatch):
    monkeypatch.setattr("evolarium.render.gif._MOST_FRAMES", 8)  # each frame of two grids is slow to paint
    assert cli_here("export", finished, "--out=a.gif", "--show=grid", "--generation=1", "--beside=2").returncode == 0
    with Image.open("a.gif") as gif:
        assert gif.width > 1.5 * gif.height
    for options, message in (({"show": "gost"}, "Did you mean ghosts"), ({"beside": 99}, "generations 1 to 12")):
        with pytest.raises(evo.InputError, match=message):
            evo.export(finished, "b.gif", **options)
    with pytest.raises(evo.InputError, match="holds one brain"):
        evo.export(finished, "b.h", show="grid")
    with pytest.raises(evo.InputError, match="another world"):
        evo.export(finished, "b.gif", beside=evo.train("maze"))


def test_a_world_without_a_scene_says_so_and_shows_its_score():
    world = evo.new("blind")
    world.write_text(world.read_text("utf-8") + "del scene\n", "utf-8")
    run = evo.train(world, generations=1)
    scene = next(iter(Film([Subject(run)], 0, 1, 2)))
    assert (np.asarray(paint(scene, 200))[:200] != BACKGROUND).any(axis=2).mean() > 0.005
    assert any(isinstance(look, Text) and "no scene" in look.words for look, _ in scene.parts)


def test_the_camera_takes_in_every_corner_of_a_field():
    scene = Scene(10, 10, flat=False)
    scene.add("ball", [5 + 5j, 5 - 5j, -5 + 5j, -5 - 5j], 0.3, "red")
    red = (np.asarray(paint(scene, 300), int) @ (1, -1, -1) > 80).nonzero()
    assert len({(row > 150, column > 150) for row, column in zip(*red, strict=True)}) == 4


def test_the_brain_that_is_shown_is_of_a_living_agent_or_a_clicked_one():
    run = evo.train("forage", preset="classic", generations=1)
    replayer = Replayer(run.config)
    replay, watched = replayer.replay(run.champion.genome[None]), set()
    replay.watch_nearest(replayer.view.places(replay.lane.state)[3])
    assert replay.seat == 3
    while not replay.over:
        assert replay.lane.state.pandas["alive"][replay.seat]
        watched.add(replay.seat)
        replay.advance(1)
    assert len(watched) > 1


@pytest.mark.parametrize(
    "fitness",
    [lambda b: -np.inf if b[0] else b.sum(), lambda b: 6e-5 + 1e-8 * b.sum(), lambda b: b.sum() - 5000.0],
    ids=["some -inf", "tiny", "very negative"],
)
def test_a_charts_labels_are_distinct_and_true_and_fit(fitness):
    evo.maximize(fitness, evo.Bits(30), generations=3, search=evo.GA(), out="run")
    run = evo.load("run")
    svg = charts.curves(run.config, run.history, records=[])
    labels = re.findall(r'class="y" x="(\d+)"[^>]*>([^<]+)', svg)
    values, best = [float(text.replace(",", "")) for _, text in labels], run.history["fitness_best"].max()
    assert len(set(values)) == len(values) > 1
    assert abs(best - values[-1]) < 1.1 * (values[1] - values[0])
    assert all(int(x) >= 6 * len(text) for x, text in labels)
    assert re.findall(r'class="x"[^>]*>([^<]+)', svg) == ["1", "2", "3"]
    assert re.search(r'data-name="best" d="M[^"]*L', svg)


def test_a_mazes_curves_are_of_the_best_route_so_far():
    history = evo.train("maze").history
    assert (np.diff(history["solved_so_far"]) >= 0).all()
    assert (history["solved_so_far"][-1], history["moves_so_far"][-1]) == (1, 42)
