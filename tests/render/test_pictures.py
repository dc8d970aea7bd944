from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import evolarium as evo
from evolarium.core.colours import MAGENTA, YELLOW
from evolarium.core.scene import Scene
from evolarium.jit.random import Purpose, stream_key
from evolarium.render.film import Film
from evolarium.render.painter import paint
from evolarium.render.replay import Replayer
from evolarium.render.subjects import Subject
from evolarium.worlds import WORLDS
from evolarium.worlds.maze import Maze
from helpers import cli_here
from reference import network


def test_the_painter_puts_east_right_south_down_and_higher_on_top():
    scene = Scene(10, 10, ground=np.array([[(9, 9, 9), (0, 0, 99)]], np.uint8))
    scene.add("ball", 3 + 3j, (1, 1, 0.1), (255, 0, 0), z=0.2)
    scene.lines(-3 + 3j, 4 + 3j, 0.5, (0, 255, 0), z=0.1)
    picture = paint(scene, 104)
    expected = {(82, 82): (255, 0, 0), (30, 82): (0, 255, 0), (82, 22): (0, 0, 99), (22, 22): (9, 9, 9)}
    assert {place: picture.getpixel(place) for place in expected} == expected


@pytest.mark.parametrize("world", WORLDS)
def test_every_world_has_a_scene_that_moves(world):
    run = evo.train(world, preset="classic", generations=30)
    first, *_, last = (np.asarray(paint(scene, 200), int)[:200] for scene in Film([Subject(run)], 0, 20, 4))
    assert (abs(first - last).max(axis=2) > 60).sum() > 20


@pytest.mark.parametrize(("world", "note"), [("snake", "apples"), ("arena", "all blue kills")])
def test_a_replay_is_the_test_episode_of_that_number(world, note):
    run = evo.train(world, preset="classic", generations=30)
    matchmaker, key = Replayer(run.config).matchmaker, stream_key(0, 0, Purpose.TEST)
    play, team = (matchmaker.sides.play, 15) if world == "arena" else (matchmaker.alone.play, 1)
    expected = play(run.champion.genome[None], matchmaker.schedule(key, range(5))).values[0, :, 1] * team
    assert [int(list(Film([Subject(run)], episode, 1, 2))[-1].notes[note]) for episode in range(5)] == pytest.approx(
        expected
    )


def test_a_replay_that_leaps_is_where_one_that_goes_tick_by_tick_is():
    run = evo.train("forage", preset="classic", generations=1)
    replayer = Replayer(run.config)
    leaping, walking = (replayer.replay(run.champion.genome[None]) for _ in range(2))
    for ticks in (0, 1, 7, 150, 10_000):
        leaping.advance(ticks)
        for _ in range(ticks):
            walking.advance(1)
        assert (leaping.ticks, leaping.over) == (walking.ticks, walking.over)
        assert leaping.lane.tobytes() == walking.lane.tobytes()
    assert leaping.over


def test_a_maze_shows_this_generation_in_magenta_and_the_best_in_yellow():
    run = evo.train("maze")
    scene = list(Film([Subject(run, 3)], 0, 1, 2))[-1]
    boxes = np.concatenate([shapes for look, shapes in scene.parts if look == "box"])
    sizes, colours = boxes["size"], boxes["colour"]
    lengths = {
        colour: (sizes[:, 0] - sizes[:, 1])[(colours == colour).all(axis=1)].sum() for colour in (MAGENTA, YELLOW)
    }
    assert lengths == pytest.approx({MAGENTA: int(scene.notes["moves"]), YELLOW: 42})
    assert lengths[MAGENTA] < 42
    replayer = Replayer(run.config)
    assert (
        replayer.backdrop(evo.train("maze", generations=2)).explored.sum() < 30 < replayer.backdrop(run).explored.sum()
    )


def test_a_click_toggles_the_nearest_thin_wall_but_not_the_edge():
    maze = Maze(layout="+---+---+\n| S   G |\n+   +   +\n|       |\n+---+---+")
    walled = Maze(**maze.make_view().click(0.4 + 0.1j))
    assert walled.grid().exits().tolist() == [[4, 4], [3, 9]]
    assert Maze(**walled.make_view().click(0.6)).grid().exits().tolist() == [[6, 12], [3, 9]]
    assert [maze.make_view().click(place) for place in (-0.4, 0.1 - 0.4j, 9)] == [None] * 3
    with pytest.raises(evo.InputError, match="would block the only route"):
        walled.make_view().click(0.4 + 1j)


def test_the_diagram_shows_the_networks_real_activations(finished):
    run = evo.load(finished)
    genome = run.champion.genome
    _, _, (senses, hidden, chosen), weights = Replayer(run.config).replay(genome[None]).diagram()
    first, second = weights[0, 1], weights[1, 2]
    assert hidden == pytest.approx(np.tanh(network.outputs(genome[:30], (4, 6), senses)), abs=1e-5)
    assert chosen.argmax() == network.outputs(genome, (4, 6, 3), senses).argmax()
    assert (first.ravel().tolist(), second.ravel().tolist()) == (genome[:24].tolist(), genome[30:48].tolist())


def test_a_plot_has_four_curves_for_each_run_and_keeps_names_as_text(finished):
    runs = [evo.load(finished), evo.train("snake", preset="classic", generations=1, out="_$odd{$")]
    apples, fitness = evo.plot(runs).axes
    assert [line.get_ydata().tolist() for line in apples.lines[1:4]] == [
        runs[0].history[f"apples_{name}"].tolist() for name in ("best", "median", "mean")
    ]
    assert len(fitness.lines) == 8
    assert b"_$odd{$" in evo.plot(runs).as_bytes("svg")


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")])
def test_plot_writes_the_format_that_the_name_ends_in(finished, name, start):
    evo.plot(finished, name)
    assert Path(name).read_bytes().startswith(start)


def test_export_writes_a_gif_and_replaces_nothing_unasked(finished):
    assert cli_here("export", finished, "--to=gif", "--out=a.gif").returncode == 0
    with Image.open("a.gif") as gif:
        assert gif.n_frames > 5
    for arguments, cause in [
        (["export", finished, "--to=gif", "--out=a.gif"], "--force"),
        (["export", finished, "--to=mp4", "--out=b.gif"], "Choose from: gif, html"),
        (["export", finished, "--out=b.gif", "--generation=99"], "generations 1 to 12"),
        (["plot", finished, "--out=a.txt"], "should end in .png"),
        (["plot", finished, "--out=nowhere/a.png"], "no folder nowhere"),
    ]:
        result = cli_here(*arguments)
        assert (result.returncode, cause in result.stderr) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["a.gif", "finished"]
