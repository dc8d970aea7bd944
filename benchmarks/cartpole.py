"""The cart-pole example, as a user wrote it, beside evosax with gymnax. Both have a 4-16-2 network and 256 genomes."""

from pathlib import Path

import evolarium as evo
from benchmarks.measure import heading, rate, report, trained
from benchmarks.peers import cartpole_evosax

WORLD = Path(__file__).parents[1] / "examples" / "cartpole.py"


def main():
    heading("Cart-pole, live steps a second")
    search = evo.ES(population=256, sigma=0.3, learning_rate=0.1, decay=0.002)
    with trained(WORLD, steps=200_000_000) as run:
        report("Evolarium, with its default search", run.steps / run.seconds)
    with trained(WORLD, search=search, steps=200_000_000) as run:
        ours, champion = run.steps / run.seconds, run.champion.genome
    report("Evolarium, whole training", ours)
    # Close round a champion nearly every episode runs its full length, so none of JAX's lanes idles.
    report("evosax and gymnax, tuned", rate(cartpole_evosax.evolver(champion, 256, sigma=0.01)), ours=ours)
