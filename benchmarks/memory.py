"""Rules that make arrays and lists: compiled beside plain Python, and beside the same rules in single numbers."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import heading, row, trained
from evolarium.engine.backend import Backend
from evolarium.runs.matchmaking import Matchmaker

DRAFTS = sorted(Path(__file__).with_name("drafts").glob("*.py"))
IN_SCALARS = {"crawler": Path(__file__).with_name("peers") / "crawler_scalars.py"}
BRIEFLY = {"search.population": 4, "scoring.episodes": 1, "scoring.validation_episodes": 2, "scoring.test_episodes": 2}
SECONDS = 2


def microseconds_a_step(file, episodes, genome=None):
    """In processor time on one core, with the brain. It also gives the genome that played, and its first fitness."""
    with trained(file, generations=1, settings=BRIEFLY, workers=1) as run, Backend(workers=1) as backend:
        genome = run.champion.genome if genome is None else genome
        matchmaker = Matchmaker(run.config, backend)

        def play(episodes):
            return matchmaker.alone.play(genome[None], matchmaker.schedule(np.uint64(0), range(episodes)))

        fitness = play(1).fitness.item()
        steps = 0
        start = time.process_time()
        while time.process_time() < start + SECONDS:
            steps += play(episodes).steps
        return (time.process_time() - start) / steps * 1e6, genome, fitness


def compare(file, in_scalars=None):
    heading(f"The draft {file.stem}, microseconds a step")
    compiled, genome, fitness = microseconds_a_step(file, episodes=256)
    row("compiled", f"{compiled:.2f}", f"fitness {fitness:.6g}")
    with tempfile.TemporaryDirectory() as folder:
        with_no_text = Path(folder, file.name)  # which therefore runs as it is written
        with_no_text.write_text(f"exec({file.read_text('utf-8')!r})\n", "utf-8")
        peers = [("plain Python", with_no_text, 8), ("compiled, in single numbers", in_scalars, 256)]
        for label, peer, episodes in peers[: 1 + bool(in_scalars)]:
            theirs, _, fitness = microseconds_a_step(peer, episodes, genome)
            row(label, f"{theirs:.2f}", f"fitness {fitness:.6g}; ours is {theirs / compiled:.3g}x")


def main():
    for file in DRAFTS:
        compare(file, IN_SCALARS.get(file.stem))
