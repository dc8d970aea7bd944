"""One side of the race in `your_loop`, as a whole program: `python -m benchmarks.racer GAME SIDE SEED WORKERS`.

On both sides, a champion is a brain that has survived 30 validation games. This prints the time of the first, and of
the first that also survives 99% of unseen games. The clock stands still during those. Only neat-python may try again.
"""

import importlib
import math
import random
import sys
import tempfile
import time

FRAMES = 1000
UNSEEN_GAMES = 1000


def champions(side, play, seed, workers):
    """Each side imports only its own library. Ours chooses its workers itself."""
    if side == "ours":
        import evolarium as evo

        with tempfile.TemporaryDirectory() as folder:
            yield evo.train(play, senses=4, actions=2, target=FRAMES, seed=seed, out=folder).champion
    else:
        from benchmarks.peers import loop_neat

        yield from loop_neat.champions(play, FRAMES, seed, scaled=side == "scaled", workers=workers)


def is_reliable(play, brain):
    outside = random.getstate()
    random.seed("unseen")
    lost = 0
    for _ in range(UNSEEN_GAMES):
        lost += play(brain) < FRAMES
        if lost > UNSEEN_GAMES / 100:
            break
    random.setstate(outside)
    return lost <= UNSEEN_GAMES / 100


def main(game, side, seed, workers):
    play = importlib.import_module(game).play
    first = math.inf
    paused = 0
    for champion in champions(side, play, int(seed), int(workers)):
        now = time.time() - paused
        first = min(first, now)
        if is_reliable(play, champion):
            return first, now
        paused = time.time() - now
    return first, math.inf


if __name__ == "__main__":
    print(*main(*sys.argv[1:]))
