"""The maze's rules, the route brain, and solving."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import evolarium as evo
from evolarium.core.body import Body
from evolarium.engine.backend import Backend
from evolarium.engine.deduplication import Deduplicator
from evolarium.engine.player import Player
from evolarium.runs.config.sources import build_config
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.validation import Validator
from evolarium.worlds.maze import Maze
from evolarium.worlds.maze.source import OWN_MAZES
from helpers import cli_here, outcome
from reference import maze as reference


@st.composite
def mazes(draw):
    """From the bottom left to the top right, with or without a route."""
    height, width = draw(st.integers(1, 9)), draw(st.integers(2, 9))
    cells = np.where(np.random.default_rng(draw(st.integers(0, 999))).random((height, width)) < 0.25, "#", ".")
    cells[-1, 0], cells[0, -1] = "S", "G"
    return ["".join(row) for row in cells]


def saved(rows):
    Path("maze.txt").write_text("\n".join(rows), "utf-8")
    return "maze.txt"


@pytest.mark.parametrize(("preset", "revisits"), [("classic", False), ("classic", True), ("chip", True)])
@given(rows=mazes())
def test_compiled_walks_match_the_reference(preset, revisits, rows):
    config = build_config("maze", preset, {"world.layout": "\n".join(rows), "world.allow_revisits": revisits})
    dice = np.random.default_rng(len(rows))
    genomes = (
        dice.random((config.search.population, 2 * config.brain.moves)) < np.resize([0.2, 0.5], 2 * config.brain.moves)
    ).astype(np.int8)
    genomes[1::3] = genomes[0]
    scores = Matchmaker(config, Backend()).train(genomes, 0, 0).values
    for genome, score in zip(genomes.tolist(), scores.tolist(), strict=True):
        path = reference.walk(rows, genome, revisits, walls_end=preset == "chip")
        fitness = reference.fitness(rows, path, config.world.fitness)
        assert score == [fitness, path[-1] == (0, len(rows[0]) - 1), len(path) - 1, *path[-1][::-1]]


@given(mazes(), st.integers(0, 99))
def test_default_finds_a_shortest_route_or_says_there_is_none(rows, seed):
    solution = evo.solve(saved(rows), seed=seed)
    assert solution.moves == solution.shortest == reference.shortest(rows)
    assert solution.solved == (solution.shortest is not None)
    assert all(reference.is_open(rows, *place) for place in solution.route)
    assert all(abs(y - v) + abs(x - u) == 1 for (y, x), (v, u) in pairwise(solution.route))


@pytest.mark.parametrize(("name", "moves"), [("garden", 19), ("corner", 14), ("trap", 38), ("labyrinth", 42)])
def test_our_own_mazes(name, moves):
    assert name in OWN_MAZES
    assert evo.solve(name).moves == moves


def test_distance_leads_classic_into_the_trap_that_default_escapes():
    settings = {"brain.moves": 60}
    assert not any(evo.solve("trap", preset="classic", settings=settings, seed=seed).solved for seed in range(5))
    assert sum(evo.solve("garden", preset="classic", seed=seed).solved for seed in range(20)) >= 10


def test_evolution_never_asks_for_the_true_distance(monkeypatch):
    honest = evo.solve("labyrinth")
    monkeypatch.setattr("evolarium.api.solve.fewest_moves", lambda level: 1000)
    misled = evo.solve("labyrinth")
    assert (misled.route, misled.generations) == (honest.route, honest.generations)


def test_a_start_on_the_goal_takes_no_moves():
    assert evo.solve("garden", start=(1, 1), goal="1, 1").route == [(1, 1)]


def test_a_route_reads_its_bits_high_first_and_then_starts_again():
    body = Body((), ("a", "b", "c"))
    player = Player(np.array([0, 1, 1, 0, 1, 1], np.int8), evo.Route(moves=3).policy(body), body)
    assert [player.act([]) for _ in range(4)] == [1, 2, 0, 1]


@given(st.lists(st.lists(st.integers(0, 1), min_size=4, max_size=4), min_size=1, max_size=40))
def test_twins_are_grouped_exactly(rows):
    genomes = np.array(rows, np.float32)
    firsts, groups = Deduplicator(16).find(genomes)
    assert (genomes[firsts][groups] == genomes).all()
    assert len(firsts) == len(set(map(tuple, rows)))


@pytest.mark.parametrize("loops", [0, 0.2])
def test_a_generated_maze_depends_on_its_seed_and_has_no_loops_unless_asked(loops):
    first, again, other = (Maze(width=9, height=5, seed=seed, loops=loops) for seed in (1, 1, 2))
    assert first == again != other
    doors = (~first.grid().tiles).sum() - 45
    assert first.grid().shape == (5, 9)
    assert doors > 44 if loops else doors == 44


@pytest.mark.parametrize(
    ("preset", "settings"), [("default", {"search.population": 40}), ("classic", {}), ("chip", {})]
)
def test_a_maze_run_resumes_exactly_without_its_file(preset, settings):
    settings = settings | {"world.file": saved(Maze(width=12, loops=0.4).layout.splitlines())}
    whole = evo.train("maze", preset=preset, settings=settings, generations=900, workers=1)
    evo.train("maze", preset=preset, settings=settings, generations=1, out="pieces")
    Path("maze.txt").unlink()
    for generations in (2, 77, 400, 900):
        pieces = evo.resume("pieces", generations=generations)
    assert outcome(pieces) == outcome(whole) == outcome(evo.train("pieces/config.toml"))
    assert all(pieces.best(number).sha256 == whole.best(number).sha256 for number in (1, 78, 401, 900))


def test_the_champion_is_the_best_ever_even_without_elitism():
    runs = [
        evo.train("maze", preset="chip", settings={"search.mutation_rate": 1}, generations=60, seed=seed)
        for seed in range(8)
    ]
    for run in runs:
        assert (
            Validator(Matchmaker(run.config, Backend())).validate(run.champion.genome)[1]
            == run.history["fitness_best"].max()
        )
    assert any(run.history["fitness_best"][-1] < run.history["fitness_best"].max() for run in runs)


def test_an_explorers_champion_replays_from_the_start_though_the_tree_was_pruned_and_grown():
    settings = {"world.width": 30, "world.loops": 0.5, "search.population": 8, "search.patience": 100}
    run = evo.train("maze", settings=settings)
    assert run.metrics == {"solved": (1, 1, 1), "moves": (58, 58, 58)}
    assert evo.load(run.path).evaluate().metrics == run.metrics


def test_a_config_file_finds_a_maze_beside_it():
    Path("lesson").mkdir()
    Path("lesson/maze.txt").write_text("S.G", "utf-8")
    Path("lesson/run.toml").write_text('[world]\nname = "maze"\nfile = "maze.txt"', "utf-8")
    assert evo.train("lesson/run.toml").metrics["moves"].mean == 2


@pytest.mark.parametrize(
    ("world", "preset", "settings", "cause"),
    [
        ("maze", "chip", {"world.file": "garden"}, "start at the bottom left"),
        ("maze", None, {"world.start": "0,99"}, "start 0,99 is outside the 12 x 16 maze"),
        ("maze", None, {"world.file": "garden", "world.goal": "0,0"}, "goal 0,0 is in a wall"),
        ("maze", None, {"world.start": "3"}, "world.start should be ROW,COL"),
        ("maze", None, {"world.width": 100_000}, "past the limit"),
        ("maze", None, {"world.file": "garden", "world.width": 5}, "only one of them"),
        ("maze", None, {"world.seed": 4}, "world.width must be given too"),
        ("maze", None, {"search.name": "ga"}, "reached only by adaptive and explore"),
        ("snake", "classic", {"search.name": "explore", "scoring.episodes": 1}, "a deterministic, compiled world"),
    ],
)
def test_impossible_settings_are_refused(world, preset, settings, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.train(world, preset=preset, settings=settings)


def test_solve_draws_the_route_and_a_picture_that_reads_back():
    result = cli_here("solve", saved(["S.#", "#..", "##G"]), "--picture=route.png")
    assert result.returncode == 0
    assert result.stdout.startswith("SS**##\n##****\n####GG\nSolved in 4 moves; the true shortest route has 4.")
    with Image.open("route.png") as picture:
        assert picture.size == (96, 96)
    again = json.loads(cli_here("solve", "route.png", "--json").stdout)
    assert (again["solved"], again["moves"], again["shortest"]) == (True, 4, 4)
    assert again["route"] == [[0, 0], [0, 1], [1, 1], [1, 2], [2, 2]]
    refused = cli_here("solve", "route.png", "--picture=route.png")
    assert (refused.returncode, "--force" in refused.stderr) == (2, True)


def test_a_wide_maze_is_shrunk_to_fit():
    lines = cli_here("solve", saved(["S" + "." * 500, "#" * 500 + ".", "G" + "." * 500])).stdout.splitlines()
    assert max(map(len, lines)) <= 140
    assert "Solved in 1,002 moves" in lines[-1]


def test_no_route_and_no_success_both_give_status_1():
    result = cli_here("solve", saved(["S#G"]), "--json")
    assert (result.returncode, json.loads(result.stdout)["shortest"]) == (1, None)
    assert "No route" in result.stderr
    assert cli_here("train", "maze", "--set=world.file=maze.txt").returncode == 1
    assert not Path("runs").exists()
    assert cli_here("solve", "trap", "--preset=classic").returncode == 1
