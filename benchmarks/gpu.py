"""Checks every world on a GPU against the processor, and times it. It ends in failure if they disagree.

With NUMBA_ENABLE_CUDASIM=1 it runs at a tiny size in the simulator, where the rates mean nothing.
"""

import os
import sys
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.measure import heading, rate, report, row, trained
from evolarium.brains import BRAINS
from evolarium.core.errors import InputError, require
from evolarium.runs.config.sources import build_config, presets
from evolarium.worlds import WORLDS

FLAPPY = str(Path(__file__).parents[1] / "examples" / "flappy.py")
CASES = [*product(("snake", "maze", "forage", "arena"), ("classic", "default")), (FLAPPY, "default")]
OTHER_BRAINS = [name for name in BRAINS if name not in ("mlp", "route", "reflex")]  # than those presets have
SHORT_EPISODES = {"forage": {"world.frames": 5}, "arena": {"world.ticks": 3}, FLAPPY: {"world.max_steps": 20}}
POPULATION = 65_536


def case(world, preset, tiny, brain=None):
    small = {"search.population": 4, "scoring.episodes": 1} | SHORT_EPISODES.get(world, {})
    return build_config(world, preset, (small if tiny else {}) | ({"brain.name": brain} if brain else {}))


def main():
    try:
        require("cuda", "numba_cuda")
        from evolarium.jit.gpu.device import SIMULATED, find_gpu

        heading(f"On the {find_gpu().name}. Rates are of live steps, and include all transfers.")
    except InputError as error:
        sys.exit(str(error))
    from benchmarks.agreement import on_the_gpu

    with on_the_gpu():
        agreed = [check_and_time(world, preset, SIMULATED) for world, preset in CASES]
        agreed += [check_and_time("snake", "classic", SIMULATED, brain) for brain in OTHER_BRAINS]
        agreed += [go_explore(SIMULATED), *(breeding(preset, SIMULATED) for preset in ("classic", "default"))]
        classic_snake(SIMULATED)
    if not SIMULATED:
        whole_trainings()
        large_presets()
    if not all(agreed):
        sys.exit("The GPU and the processor DISAGREE.")
    heading("The GPU and the processor agree.")


def check_and_time(world, preset, tiny, brain=None):
    from benchmarks.agreement import TIES, Pair

    heading(f"{Path(world).name}, {brain or preset}")
    pair = Pair(case(world, preset, tiny, brain))
    steps, means = pair.single_steps(4 if tiny else 2000), pair.mean_scores()
    row("single steps within the tolerance", f"{steps.sum()} of {steps.size}")
    row("mean scores within their intervals", f"{means.sum()} of {means.size}")
    if not tiny:
        row("a thread's registers, and local bytes", "{}, {:,}".format(*pair.gpu.engine.gpu.player(1).kernel.needs()))
    crowd = pair.cpu.config.world.agents > 1
    episodes = 2 if tiny else POPULATION // 2 if crowd else POPULATION * 4
    genomes = np.resize(pair.genomes, (episodes, pair.genomes.shape[1]))
    ours = playing_rate(pair.gpu, genomes, 1, tiny)
    report(f"GPU, {episodes:,} random genomes", ours)
    fewer = max(2, episodes // 64)
    report(f"all cores, {fewer:,} of them", playing_rate(pair.cpu, genomes[:fewer], 1, tiny), ours=ours)
    return steps.mean() >= 1 - TIES and means.all()


def go_explore(tiny):
    heading("Go-Explore, whose episodes start from saved states")
    limits = {"settings": {"search.population": 4}, "generations": 4} if tiny else {"generations": 200}
    with trained("maze", **limits) as cpu, trained("maze", backend="cuda", **limits) as gpu:
        same = (cpu.champion.sha256, cpu.steps) == (gpu.champion.sha256, gpu.steps)
    row("the same champion, after as many steps", "yes" if same else "NO")
    return same


def breeding(preset, tiny):
    from benchmarks.agreement import Pair

    heading(f"The search of Snake {preset}, with its population on the GPU")
    close = Pair(case("snake", preset, tiny)).bred_genes(2 if tiny else 20)
    row("genes within the tolerance of the processor's", f"{close.sum():,} of {close.size:,}")
    return close.all()


def whole_trainings(seconds=2):
    heading(f"Whole training for {seconds} s with --backend cuda, beside all cores")
    grown = [
        ("snake", "classic", {"search.population": POPULATION}),
        ("snake", "default", {"search.population": 16_384}),
    ]
    for world, preset, settings in grown + [(name, preset, {}) for name in WORLDS for preset in presets(WORLDS[name])]:
        rates = []
        for backend in ("cpu", "cuda"):
            with trained(world, preset=preset, settings=settings, seconds=seconds, backend=backend) as run:
                rates.append(run.steps / run.seconds)
        report(f"{world} {preset}, {run.config.search.population:,} genomes", rates[1], peer=rates[0])


def large_presets(most_seconds=30):
    for world, metric in (("snake", "won"), ("forage", "carrots"), ("arena", "won")):
        heading(f"{world}: default on all cores, and large on the GPU")
        for preset, backend in (("default", "cpu"), ("large", "cuda")):
            limits = build_config(world, preset, {}).to_tables()["stop"] | {"seconds": most_seconds}
            with trained(world, preset=preset, settings={"stop": limits}, backend=backend, seed=101) as run:
                scores = run.evaluate(against="chaser").metrics if world == "arena" else run.metrics
                row(f"{preset}: {metric}", f"{scores[metric].mean:.3g}", f"after {run.seconds:.1f} s")


def classic_snake(tiny):
    from benchmarks.agreement import KEY, Pair

    population, games = (2, 1) if tiny else (POPULATION, 10)
    pair, random = Pair(case("snake", "classic", tiny)), np.random.default_rng(0)
    with trained("snake", preset="classic", generations=1 if tiny else None) as run:
        kin = np.clip(random.normal(run.champion.genome, 0.05, (population, 51)), -1, 1).astype(np.float32)
    strangers = random.uniform(-1, 1, kin.shape).astype(np.float32)
    for label, genomes in (("random", strangers), ("near a champion", kin)):
        heading(f"Snake classic, {population:,} genomes {label}, {games} games each")
        ours = playing_rate(pair.gpu, genomes, games, tiny)
        report("Evolarium", ours)
        totals = pair.gpu.alone.play(genomes, pair.gpu.schedule(KEY, range(games)))
        apples, steps = (totals[name].sum(axis=1) for name in ("apples", "steps"))
        against_jax(genomes, ours, np.mean(apples / steps), tiny)  # JAX gives each genome the same time


def against_jax(genomes, ours, apples_a_step, tiny):
    if not find_spec("jax"):
        return row("tuned JAX", "not run", "it is not installed")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    from benchmarks.peers import snake_jax

    if snake_jax.jax.default_backend() != "gpu" and not tiny:
        return row("tuned JAX", "not run", 'it sees no GPU: pip install "jax[cuda13]"')
    shapes = [(1, 1, True)] if tiny else product((1, 4, 10), (1, 10), (False, True))
    players = [snake_jax.player(genomes, games, 1000, 500, *tuning) for games, *tuning in shapes]
    rates = [rate(lambda seed, play=play: play(seed)[0], 0) for play in players]
    report(f"tuned JAX, the best of {len(rates)} shapes", max(rates), ours=ours)
    steps, apples = players[-1](0)
    return row("apples in 1,000 steps: ours, in JAX", f"{1000 * apples_a_step:.1f}, {1000 * apples / steps:.1f}")


def playing_rate(matchmaker, genomes, games, tiny):
    def play(call):
        return matchmaker.alone.play(genomes, matchmaker.schedule(np.uint64(call), range(games))).steps

    return rate(play, 0 if tiny else 1)
