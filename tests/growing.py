from functools import cache

import numpy as np

import evolarium as evo


@cache
def grown(brain, body, generations=40, seed=0):
    """Tangled genomes for a graph brain, bred for nothing but size."""
    settings = evo.NEAT(
        population=20, add_unit_rate=0.5, add_link_rate=1, removal_rate=0.1, mutation_step=0.3, first_links=1
    )
    search = settings.start(brain.policy(body).space, seed=seed)
    for _ in range(generations):
        search.tell(np.count_nonzero(search.ask(), axis=1))
    return search.ask()
