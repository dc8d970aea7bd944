"""The CUDA back end against the processor: in numba-cuda's simulator, and compiled, on an emulated GPU."""

import ctypes
import itertools
import re
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

import evolarium as evo
from benchmarks import gpu as benchmark
from benchmarks.agreement import KEY, Pair, on_the_gpu
from emulated_gpu import EmulatedGpu
from evolarium.brains import BRAINS
from evolarium.core.errors import InputError
from evolarium.engine import cuda
from evolarium.engine.backend import Backend
from evolarium.jit.gpu import compiler
from evolarium.runs.config.sources import build_config
from evolarium.runs.evolution import Evolution
from evolarium.runs.matchmaking import FINAL_STAGE, Matchmaker
from evolarium.runs.validation import Validator
from evolarium.worlds import WORLDS
from helpers import ROOT, SMALL, cli, game, outcome, python

pytestmark = pytest.mark.hardware

OUTSIDE_A_STEP = {"reset", "between", "below", "uniform", "score", "int_power", "explore", "pick"}
FEW = {"search.population": 6, "scoring.episodes": 2}
BRIEF = {"forage": {"world.frames": 60}, "arena": {"world.ticks": 40}}
FAULTY = """
SENSES = ("nothing",)
ACTIONS = ("one", "other")
STATE = {"cells": (int, 3), "luck": float}
SETTINGS = {"cell": 0, "raises": False}
METRICS = ("unset",)
MAX_STEPS = 30
import numpy as np
from evolarium import uniform

def reset(state, level, rng):
    state.luck = uniform(rng)

def sense(state, level, agent, senses):
    pass

def mark(state, index):
    state.cells[index] = 1

def step(state, level, actions, rng):
    if state.luck > 0.9 and uniform(rng) < 0.1:
        mark(state, level.cell)
        if level.raises:
            raise ValueError("Out of luck")
    return False

def score(state, level, agent, result):
    result.fitness = state.luck + state.cells[2]
"""
SPRING = """
import math
import numpy as np
from evolarium import between
SENSES = ("x", "speed")
ACTIONS = ("push",)
CONTINUOUS = True
STATE = {"x": np.float32, "speed": np.float32, "steps": int}
SETTINGS = {"stiffness": 3.3}
MAX_STEPS = 50

def reset(state, level, rng):
    state.x = between(rng, -1, 1)

def sense(state, level, agent, senses):
    senses[0], senses[1] = state.x % 1.1 / 2, -abs(state.speed) ** 1.5

def step(state, level, actions, rng):
    state.speed += 0.1 * (actions[0, 0] - level.stiffness * math.sin(state.x) - state.speed**3 * math.exp(-state.x))
    state.x = min(max(state.x + state.speed / 7, -2.2), 2.2)
    return state.x > 2.1

def score(state, level, agent, result):
    result.fitness = state.x
"""


@pytest.fixture
def gpu():
    with EmulatedGpu().plugged_in() as emulated, on_the_gpu():
        yield emulated


def classic_snake(**settings):
    return Pair(build_config("snake", "classic", FEW | settings))


def kernel_of(pair):
    return pair.gpu.engine.gpu.player(pair.gpu.trials).kernel


def library_of(kernel):
    """It has the code that was assembled. Numba's `inspect_asm` would compile that again."""
    (compiled,) = kernel._kernel.overloads.values()
    return compiled.library


def with_float64(pair):
    """The names of the functions that do arithmetic in it."""
    functions = "\n".join(library_of(kernel_of(pair)).llvm_strs).split("\ndefine ")
    wide = (text for text in functions if re.search(r"= (f(add|sub|mul|div|cmp \w+)|call) double", text))
    names = (re.match(r".*?@\S*?\d+([a-z_]+?)(_checked)?B\d+v", text) for text in wide)
    return {name[1] for name in names if name}


def both(pair, genomes, rounds):
    return [matchmaker.alone.play(genomes, matchmaker.schedule(KEY, rounds)) for matchmaker in (pair.cpu, pair.gpu)]


def assert_same(ours, theirs):
    assert ours.steps == theirs.steps > 0
    np.testing.assert_allclose(ours.values, theirs.values, rtol=1e-12)


def test_the_benchmark_finds_that_every_world_agrees_in_the_simulator(monkeypatch):
    monkeypatch.chdir(ROOT)
    done = python("-m", "benchmarks", "gpu", NUMBA_ENABLE_CUDASIM="1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("4 of 4") >= len(benchmark.CASES)
    assert {world for world, _ in benchmark.CASES} == {*WORLDS, benchmark.FLAPPY}
    assert "not on a GPU" in done.stderr


@pytest.mark.parametrize(("world", "preset"), benchmark.CASES, ids=lambda value: Path(value).stem)
def test_every_world_compiles_and_agrees(gpu, world, preset):
    pair = Pair(build_config(world, preset, FEW | BRIEF.get(world, {})))
    assert pair.single_steps(300).all()
    assert pair.mean_scores().all()
    ptx = library_of(kernel_of(pair)).get_asm_str()
    # A store that names no space would mean that the compiler had lost track of the lane, as behind a call.
    assert set(re.findall(r"\bst\.(\w+)", ptx)) - {"param"} == {"global", "local"}
    if world in ("snake", "forage", "arena"):
        assert {"score"} <= with_float64(pair) <= OUTSIDE_A_STEP


@pytest.mark.parametrize("brain", BRAINS)
def test_every_brain_agrees(gpu, brain):
    world = {"reflex": "arena", "route": "maze"}.get(brain, "snake")
    config = build_config(world, "classic", FEW | BRIEF.get(world, {}) | {"brain.name": brain})
    pair, luck = Pair(config), np.random.default_rng(0)
    search = config.search.start(pair.cpu.space)
    for _ in range(30):  # so that a brain which grows has grown
        search.ask()
        search.tell(luck.random(search.population))
    pair.genomes = search.propose()
    assert pair.single_steps(100).all()
    assert_same(*both(pair, pair.genomes, range(2)))


def test_the_checks_notice_a_difference(gpu):
    pair = classic_snake(**{"search.population": 100})
    level = pair.gpu.levels[FINAL_STAGE]
    pair.gpu.levels[FINAL_STAGE] = level._replace(bearings=level.bearings + np.float32(1e-3), textbook_fitness=False)
    assert not pair.single_steps(20).any()
    assert not pair.mean_scores().all()


def test_jobs_of_any_size_follow_each_other(gpu):
    """The emulated GPU has 128 lanes, so some jobs leave lanes empty and others refill them."""
    pair = classic_snake(**{"search.population": 131})
    for count, rounds in [(1, range(1)), (131, range(3, 8)), (33, range(1)), (131, range(5)), (2, range(70))]:
        assert_same(*both(pair, pair.genomes[-count:], rounds))


def test_team_matches_have_two_brains_and_other_seats_in_each_round(gpu):
    pair = Pair(build_config("arena", "default", FEW | BRIEF["arena"]))
    assert_same(
        *(
            matchmaker.sides.play(pair.genomes, matchmaker.schedule(KEY, range(2)))
            for matchmaker in (pair.cpu, pair.gpu)
        )
    )


@pytest.mark.parametrize("name", ["sticks.py", "tanks.py"])
def test_a_users_contest_with_data_legal_moves_and_branches_is_the_processors(gpu, name):
    ours, theirs = (
        evo.train(game(name), settings=SMALL | FEW | {"scoring.test_episodes": 20}, generations=4, backend=backend)
        for backend in ("cuda", "cpu")
    )
    assert ours.history.tolist() == theirs.history.tolist()


def test_rated_moves_agree(gpu):
    pair = Pair(build_config(evo.new("blocks", like="blocks"), None, FEW | {"world.max_steps": 50}))
    assert_same(*both(pair, pair.genomes, range(3)))


def test_a_run_with_a_growing_board_is_the_processors(gpu):
    settings = SMALL | {"curriculum.stages": [{"width": 6, "height": 6}], "curriculum.pass_mark": 0.01}
    ours, theirs = (
        evo.train("snake", preset="classic", settings=settings, generations=8, backend=backend)
        for backend in ("cuda", "cpu")
    )
    assert gpu.launches
    assert outcome(ours) == outcome(theirs)


@pytest.mark.parametrize(
    ("preset", "trials", "place"),
    [("classic", 2, "IN_REGISTERS"), ("default", 2, "BY_GENE"), ("default", 8, "BY_GENOME")],
)
def test_each_place_of_the_weights_agrees(gpu, preset, trials, place):
    pair = Pair(build_config("snake", preset, FEW | {"scoring.episodes": trials, "search.population": 40}))
    assert_same(*both(pair, pair.genomes, range(trials)))
    player = pair.gpu.engine.gpu.player(trials)
    assert player.weights.name == place
    (local_bytes,) = re.findall(r"__local_depot\d+\[(\d+)\]", library_of(player.kernel).get_asm_str())
    assert int(local_bytes) == pair.gpu.engine.gpu.workspace_type.itemsize, "no weight should lie in local memory"


@pytest.mark.parametrize("preset", ["classic", "default"])
def test_a_population_stays_on_the_gpu_and_is_bred_as_on_the_processor(gpu, preset, monkeypatch):
    copied, settings = [], SMALL | FEW | {"search.population": 33}
    for name in ("cuMemcpyHtoD", "cuMemcpyDtoH"):
        monkeypatch.setattr(gpu, name, lambda *parts: (copied.append(parts[2]), ctypes.memmove(*parts)))
    evolution = Evolution(build_config("snake", preset, settings), Backend(backend="cuda"))
    evolution.advance()
    copied.clear()
    evolution.advance()
    assert max(copied) < 33 * evolution.search.space.length * 4 / 3

    ours = evo.train("snake", preset=preset, settings=settings, generations=3, backend="cuda")
    ours = evo.resume(ours.path, generations=6, backend="cuda")
    assert outcome(ours) == outcome(evo.train("snake", preset=preset, settings=settings, generations=6))


def test_small_batches_and_validations_are_played_on_the_processor(gpu, monkeypatch, caplog):
    monkeypatch.setattr(cuda, "FEWEST_EPISODES", 13)
    settings = SMALL | FEW | {"scoring.validate_every": 1, "scoring.test_episodes": 8}
    run = evo.train("snake", preset="classic", settings=settings, generations=2, backend="cuda")
    assert (gpu.launches, "A generation of 12 episodes is quicker on the processor" in caplog.text) == (0, True)
    validator = Validator(Matchmaker(run.config, Backend(backend="cuda")))
    validator.compare(run.champion.genome[None], 100, 10**9)
    assert not gpu.launches
    validator.test(run.champion.genome, 0, 100, 10**9)
    assert gpu.launches


def test_a_float32_state_keeps_its_arithmetic_in_float32(gpu):
    Path("spring.py").write_text(SPRING, "utf-8")
    pair = Pair(build_config("spring.py", None, FEW))
    assert pair.single_steps(100).all()
    assert with_float64(pair) <= {"reset", "between", "uniform"}


def test_go_explore_takes_the_same_routes(gpu):
    ours, theirs = (evo.train("maze", generations=40, backend=backend) for backend in ("cuda", "cpu"))
    assert outcome(ours) == outcome(theirs)


def test_launches_are_bounded_and_a_job_can_be_abandoned(gpu, monkeypatch):
    pair, asked = classic_snake(), []
    launch = kernel_of(pair).launch
    monkeypatch.setattr(kernel_of(pair), "launch", lambda *parts: (asked.append(parts[3]), launch(*parts)))

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), pair.gpu.engine.watched_by(interrupt):
        pair.gpu.alone.play(pair.genomes, pair.gpu.schedule(KEY, range(9)))
    assert asked == [1]
    seconds = itertools.count()
    monkeypatch.setattr("evolarium.engine.cuda.engine.perf_counter", lambda: next(seconds))
    assert_same(*both(pair, pair.genomes, range(9)))
    assert set(asked[2:]) == {1}, "launches that take a second should be as short as can be"


def faulty(source=FAULTY, **settings):
    Path("faulty.py").write_text(source, "utf-8")
    return Pair(build_config("faulty.py", None, FEW | {f"world.{name}": value for name, value in settings.items()}))


def test_a_users_world_may_count_from_the_end_and_leave_a_metric_unset(gpu):
    pair = faulty(cell=-1)
    ours, theirs = both(pair, pair.genomes, range(40))
    assert_same(ours, theirs)
    assert ours.values.max() > 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cell": 3}, "line 18: IndexError"),
        ({"cell": -4}, "line 18: IndexError"),
        ({"cell": 10**15}, "line 18: IndexError"),
        ({"raises": True}, "line 24: ValueError: Out of luck"),
    ],
)
def test_a_mistake_in_a_users_world_names_its_line(gpu, settings, message):
    pair = faulty(**settings)
    with pytest.raises(InputError, match=f"faulty.py, {message}"):
        pair.gpu.alone.play(pair.genomes, pair.gpu.schedule(KEY, range(5, 45)))


def test_senses_are_scaled_on_the_gpu_as_on_the_processor(gpu):
    Path("far.py").write_text(FAULTY.replace("    pass", "    senses[0] = 50 + 20 * state.luck"), "utf-8")
    ours, theirs = (
        evo.train("far.py", preset="large", settings=SMALL | FEW, generations=3, backend=backend)
        for backend in ("cuda", "cpu")
    )
    assert ours.snapshot.search_state["senses"][0] == pytest.approx(60, abs=8)
    assert ours.best(3).genome == pytest.approx(theirs.best(3).genome, rel=1e-6)


def test_wide_senses_that_are_mostly_zero_agree(gpu):
    wide = FAULTY.replace('("nothing",)', "tuple(map(str, range(110)))")
    wide = wide.replace("    pass", "    senses[int(109 * state.luck)] = senses[109] = 1")
    wide = wide.replace(
        "    if state.luck > 0.9", "    state.luck = (state.luck + actions[0]) / 2\n    if state.luck > 0.9"
    )
    Path("wide.py").write_text(wide, "utf-8")
    pair = Pair(build_config("wide.py", None, FEW))
    assert_same(*both(pair, pair.genomes, range(8)))


def test_a_mistake_that_the_processor_does_not_repeat_is_still_an_error(gpu, monkeypatch):
    pair = faulty(raises=True)
    monkeypatch.setattr("evolarium.engine.cpu.CpuEngine.play", lambda *_: None)
    with pytest.raises(InputError, match="on the GPU, but not in the same episode on the processor"):
        pair.gpu.alone.play(pair.genomes, pair.gpu.schedule(KEY, range(40)))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("cells[int(np.cbrt(state.luck))]", "line 18: this cannot be compiled.*and not NumPy"),
        ("cells[int(str(index))]", "A GPU plays only compiled worlds.*line 18"),
        ("cels[index]", "line 18: AttributeError.*Did you mean cells"),
    ],
)
def test_code_that_does_not_compile_names_its_line(gpu, code, message):
    Path("faulty.py").write_text(FAULTY.replace("cells[index]", code), "utf-8")
    with pytest.raises(InputError, match=f"(?s){message}"):
        evo.train("faulty.py", settings=FEW, backend="cuda")


def test_the_arrays_in_a_level_cannot_be_written(gpu):
    source = FAULTY.replace("mark(state, level.cell)", "level.grid[0] = 1")
    Path("faulty.py").write_text(f"{source}def load(settings): return {{'grid': np.zeros(3)}}", "utf-8")
    with pytest.raises(InputError, match=r"line 22: .*read-only"):
        evo.train("faulty.py", settings=FEW, backend="cuda")


def test_a_kernel_comes_back_from_the_disk(gpu, monkeypatch):
    faulty()
    monkeypatch.setattr(compiler, "_loaded", {})
    monkeypatch.setattr("numba.cuda.dispatcher.compile_cuda", None)
    pair = faulty(cell=2)
    assert_same(*both(pair, pair.genomes, range(40)))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"cuda_version": (12, 4)}, "driver is for CUDA 12, but this needs CUDA 13"),
        ({"compute_capability": (7, 0)}, "has compute capability 7.0"),
        ({"memory": 2**18}, r"take 1,\d{3} bytes, past the emulated GPU's limit of 1,024"),
    ],
)
def test_an_unfit_gpu_is_refused(gpu, fault, message):
    vars(gpu).update(fault)
    with pytest.raises(InputError, match=message):
        evo.train("snake", backend="cuda")


def test_running_out_of_memory_is_explained(gpu):
    pair = classic_snake()
    kernel_of(pair)
    gpu.memory = 1000
    with pytest.raises(InputError, match=r"out of memory.*search\.population"):
        pair.gpu.train(pair.genomes, 0, FINAL_STAGE)


def test_no_gpu_is_one_message_and_no_run():
    done = cli("train", "snake", "--backend", "cuda", "--out", "run", CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert re.search(r"No NVIDIA GPU is usable \(.+\).*--backend cpu", done.stderr)
    assert not Path("run").exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    with pytest.raises(InputError, match=r'pip install "\.\[cuda\]"'):
        evo.train("snake", backend="cuda")


def test_the_processor_does_not_load_the_extra():
    train = "import sys, evolarium; evolarium.train('snake', preset='classic', generations=1)"
    assert python("-c", f"{train}; print('numba.cuda' in sys.modules)").stdout == "False\n"


def test_a_design_reaches_the_rules_as_on_the_processor(gpu):
    ours, theirs = (
        evo.train(game("catapult.py"), settings=SMALL | FEW, generations=2, backend=backend)
        for backend in ("cuda", "cpu")
    )
    assert ours.history["arm_mean"] == pytest.approx(theirs.history["arm_mean"], rel=1e-5)
    assert ours.history["miss_mean"] == pytest.approx(theirs.history["miss_mean"], rel=1e-4)


def test_trajectories_are_those_of_the_processor(gpu):
    pair = classic_snake()
    genomes = np.random.default_rng(0).uniform(-1, 1, (6, pair.cpu.space.length)).astype(np.float32)
    ours, theirs = (each.train(genomes, 0, 0, moments=9).trajectories for each in (pair.gpu, pair.cpu))
    np.testing.assert_array_equal(ours, theirs)
    assert ours.shape == (6, 2, 9, 4) and np.isfinite(ours[:, :, 0]).all()
