"""Genetic algorithms in JAX, each as one compiled scan over many generations."""

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import SimpleGA

GENERATIONS = 50


def scanned(generation, state):
    """`evolve()` goes on for `GENERATIONS`, and returns that number."""
    run = jax.jit(lambda state, key: jax.lax.scan(generation, state, jax.random.split(key, GENERATIONS))[0])
    state, calls = jax.tree.map(lambda leaf: jnp.array(leaf, jnp.asarray(leaf).dtype), state), 0

    def evolve(_):
        nonlocal state, calls
        state, calls = jax.block_until_ready(run(state, jax.random.key(calls))), calls + 1
        return GENERATIONS

    return evolve


def onemax_by_hand(length, population):
    """Tournaments of three, one-point crossover, and one flip a child on average, at as many drawn places."""
    everyone, columns = jnp.arange(population), jnp.arange(length)

    def generation(state, key):
        rows, fitness = state
        entry, coin, place, flip = jax.random.split(key, 4)
        entrants = jax.random.randint(entry, (population, 3), 0, population)
        parents = entrants[everyone, fitness[entrants].argmax(1)]
        cuts = jax.random.randint(place, (population,), 1, length)
        cuts = jnp.where(jax.random.uniform(coin, (population,)) < 0.9, cuts, length)
        rows = jnp.where(columns < cuts[:, None], rows[parents], rows[parents[everyone ^ 1]])
        sites = jnp.divmod(jax.random.randint(flip, (population,), 0, population * length), length)
        rows = rows.at[sites].set(~rows[sites])
        return (rows, rows.sum(1)), None

    rows = jax.random.bernoulli(jax.random.key(0), shape=(population, length))
    return scanned(generation, (rows, rows.sum(1)))


def rastrigin_by_evosax(length, population):
    def rastrigin(rows):
        return 10 * length + (rows * rows - 10 * jnp.cos(2 * jnp.pi * rows)).sum(1)

    search = SimpleGA(population, jnp.zeros(length), std_schedule=optax.constant_schedule(0.01))
    settings = search.default_params.replace(crossover_rate=0.5)

    def generation(state, key):
        rows, state = search.ask(key, state, settings)
        return search.tell(key, rows, rastrigin(rows), state, settings)[0], None

    rows = jax.random.uniform(jax.random.key(0), (population, length), minval=-5.12, maxval=5.12)
    return scanned(generation, search.init(jax.random.key(1), rows, rastrigin(rows), settings))
