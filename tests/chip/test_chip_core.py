"""The rules hold the model, and the model holds the core in every simulator."""

import shutil

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evolarium.chip import model, tools, verilog
from evolarium.chip.core import Core
from evolarium.chip.design import Design
from evolarium.chip.mazes import Puzzle, pack
from evolarium.chip.simulation import simulate, summarise, trace
from evolarium.chip.simulators.compiled import Compiled
from evolarium.chip.simulators.interpreted import Interpreted
from evolarium.chip.simulators.samples import number
from evolarium.core.errors import InputError
from helpers import ROOT
from reference import maze as reference

pytestmark = pytest.mark.hardware
needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")

SEEDS = st.integers(0, 2**16 - 1)
DESIGNS = st.builds(
    Design,
    population=st.sampled_from([4, 8, 16]),
    moves=st.integers(2, 33),
    rows=st.integers(2, 9),
    columns=st.integers(2, 9),
    generations=st.integers(3, 25),
    patience=st.integers(2, 8),
)
HASTY = Design(generations=40, patience=6)


def random_puzzle(design, seed):
    """It need not have a route."""
    walls = np.random.default_rng(seed).random((design.rows, design.columns)) < 0.2
    walls[-1, 0] = walls[0, -1] = False
    return Puzzle(walls, design)


def walk(puzzle, genome):
    bits = [bit for move in genome.tolist() for bit in divmod(move, 2)]
    return reference.walk(puzzle.grid.to_text().split(), bits, revisits=True, walls_end=True)


def merit(puzzle, genome):
    path = walk(puzzle, genome)
    return reference.fitness(puzzle.grid.to_text().split(), path, "chip"), path[-1][1]


def assert_matches_the_model(samples, puzzle, seed):
    design = puzzle.design
    solved, history = model.search(design, puzzle.walls, seed)
    generations = samples[1:].reshape(-1, design.period)
    assert len(generations) == len(history.routes)
    for now, cycles in enumerate(generations):
        moves = [number(field) for field in cycles["children"][design.idle :]]
        assert moves == [pack(move, 2) for move in history.children[now].T]
        assert number(cycles["merits"][-1]) == pack(history.merits[now], design.merit_bits)
        assert number(cycles["route"][-1]) == pack(history.routes[now], 2)
        assert (cycles["generation"][-1], cycles["tick"][-1], cycles["tick"].sum()) == (now + 1, 1, 1)
    assert samples["busy"][:-1].all()
    assert samples[["busy", "solved", "exhausted"]][-1].tolist() == (False, solved, not solved)


@given(DESIGNS, SEEDS)
def test_the_model_keeps_the_best_of_each_cell_and_the_best_route_of_all(design, seed):
    puzzle = random_puzzle(design.model_copy(update={"patience": 1000}), seed)
    solved, history = model.search(puzzle.design, puzzle.walls, seed)
    latest = {}
    for now in range(2, len(history.routes)):
        latest |= {merit(puzzle, child): child.tolist() for child in history.children[now - 2]}
        best = [latest[key] for key in sorted(latest, reverse=True)[: design.survivors] if key > (0, 0)]
        assert history.parents[now, : len(best)].tolist() == best
        assert merit(puzzle, history.routes[now]) == max(latest)
    route = walk(puzzle, history.routes[-1])
    assert solved == (route[-1] == (0, design.columns - 1))
    assert solved or len(history.routes) == design.generations
    assert puzzle.follow(pack(history.routes[-1], 2)) == route


def test_each_child_mixes_two_survivors_and_a_quarter_have_one_bit_flipped():
    walls = np.zeros((8, 8), bool)
    walls[3] = True
    _, history = model.search(Design(generations=3000, patience=65_535), walls, 1)
    children, parents = history.children[2:, :, None], history.parents[2:, None]
    wrong_bits = np.bitwise_count(children ^ parents)  # (generation, child, parent, move)
    by_couple = np.minimum(wrong_bits[:, :, :, None], wrong_bits[:, :, None]).sum(axis=-1)
    assert by_couple.min(axis=(2, 3)).max(axis=0).tolist() == [0, 0, 0, 0, 0, 0, 1, 1]
    # A child whose parents are one and the same is a copy, in which a flipped bit shows.
    copies = (wrong_bits[:, :6].sum(axis=-1) == 0).mean(axis=(0, 1))
    assert (copies > 1 / 16).all()
    assert copies.sum() < 0.9
    flips = (children ^ parents)[:, 6:][wrong_bits[:, 6:].sum(axis=-1) == 1]
    counts = np.stack([flips & 1, flips >> 1]).sum(axis=1)
    assert counts.min() > counts.mean() / 4


def test_random_generations_favour_no_move():
    first = np.array([model.search(HASTY, np.zeros((8, 8), bool), seed)[1].children[:2] for seed in range(256)])
    shares = [(first == move).mean(axis=(0, 1, 2)) for move in range(4)]
    assert np.allclose(shares, 0.25, atol=0.07)


@settings(max_examples=4)
@given(DESIGNS, SEEDS)
@example(HASTY, 1)
def test_both_python_simulators_match_the_model(design, seed):
    puzzle = random_puzzle(design, seed)
    samples = trace(Interpreted(Core(design)), puzzle, seed)
    assert_matches_the_model(samples, puzzle, seed)
    assert trace(Compiled(Core(design)), puzzle, seed).tobytes() == samples.tobytes()


@pytest.mark.parametrize("design", [Design(generations=300), Design(rows=16, columns=16, moves=128, generations=60)])
def test_one_core_takes_maze_after_maze_even_in_mid_search_and_holds_its_answer(design):
    core = Compiled(Core(design))
    for seed in range(12):
        core.run(1, start=1, seed=seed + 99, walls=0)
        core.run(100 + seed * design.period // 12 + seed % 2, start=0)
        puzzle = random_puzzle(design, seed)
        samples = trace(core, puzzle, seed)
        assert_matches_the_model(samples, puzzle, seed)
        answer = ["busy", "solved", "exhausted", "generation", "route"]
        assert set(core.run(200, walls=0)[answer].tolist()) == {samples[answer][-1].tolist()}


def run_bench(files):
    with tools.temporary_folder(files) as folder:
        tools.run(folder, "iverilog", "iverilog", "-o", "bench", "core.v", "bench.v")
        return tools.run(folder, "vvp", "vvp", "bench")


@needs_icarus
@pytest.mark.parametrize(
    "design", [HASTY, Design(population=16, moves=9, rows=3, columns=6, generations=9, patience=2)]
)
def test_the_verilog_matches_the_model_under_icarus(design):
    report = run_bench(verilog.core_and_bench([(random_puzzle(design, seed), 977 * seed) for seed in range(8)]))
    assert (report.count("seed"), report.split()[-1]) == (8, "PASS")
    assert "solved 0" in report
    assert "solved 1" in report


@needs_icarus
def test_the_bench_notices_one_wrong_bit():
    files = verilog.core_and_bench([(random_puzzle(HASTY, 0), 0)])
    for column, complaint in (0, "wrong route"), (1, "wrong ranking"), (9, "wrong child"):
        lines = [line.split() for line in files["bench.hex"].splitlines()]
        lines[5][column] = f"{int(lines[5][column], 16) ^ 1:x}"
        with pytest.raises(InputError, match=f"{complaint}, with seed 0 in generation 5"):
            run_bench(files | {"bench.hex": "\n".join(map(" ".join, lines))})


def test_restarts_rescue_the_searches_that_stall():
    walls = Puzzle.read("corner", Design()).walls
    stalled = [seed for seed in range(256) if not model.search(Design(generations=1000, patience=1000), walls, seed)[0]]
    assert stalled
    assert sum(model.search(Design(generations=1000), walls, seed)[0] for seed in stalled) > len(stalled) / 2


def test_a_public_maze_is_solved_within_the_budget():
    file = ROOT.parent / "shared" / "mazes" / "chip.txt"
    if not file.exists():
        pytest.skip("no folder shared/mazes lies beside the checkout")
    summary = summarise(simulate(Puzzle.read(file, Design()), range(256)))
    assert summary.solved >= 254
    assert summary.median_cycles <= 3200
