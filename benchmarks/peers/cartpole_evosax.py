"""evosax's OpenES on gymnax's CartPole, tuned: no automatic reset, a loop that ends early, a device for each core."""

import gymnax
import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import Open_ES

HIDDEN = 16
ENV, RULES = gymnax.make("CartPole-v1")


def play(genomes, key):
    """The steps of each genome's episode. Genomes lie along the last axis, which XLA vectorises best."""
    first, bias, second, last_bias = jnp.split(genomes.T, [4 * HIDDEN, 5 * HIDDEN, 7 * HIDDEN])
    first, second = first.reshape(4, HIDDEN, -1), second.reshape(HIDDEN, 2, -1)
    step = jax.vmap(ENV.step_env, (None, 0, 0, None))

    def tick(carry):
        senses, state, alive, steps = carry
        hidden = jnp.tanh(bias + sum(senses[:, sense] * first[sense] for sense in range(4)))
        outputs = last_bias + sum(hidden[unit] * second[unit] for unit in range(HIDDEN))
        senses, state, _, done, _ = step(key, state, (outputs[1] > outputs[0]).astype(int), RULES)
        return senses, state, alive & ~done & (state.time < 500), steps + alive

    senses, state = jax.vmap(ENV.reset_env, (0, None))(jax.random.split(key, len(genomes)), RULES)
    start = senses, state, jnp.ones(len(genomes), bool), jnp.zeros(len(genomes), int)
    return jax.lax.while_loop(lambda carry: carry[2].any(), tick, start)[3]


def evolver(centre, population, sigma, generations=20):
    """`evolve(call)` goes on from `centre`, and returns the live steps that it took."""
    devices = jax.device_count()
    search = Open_ES(population, centre, optimizer=optax.adam(0.01), std_schedule=optax.constant_schedule(sigma))
    settings = search.default_params

    def generation(state, key):
        genomes, state = search.ask(key, state, settings)
        share = genomes.reshape(devices, -1, len(centre))[jax.lax.axis_index("cores")]
        steps = jax.lax.all_gather(play(share, key), "cores").ravel()
        return search.tell(key, genomes, -steps.astype(float), state, settings)[0], steps.sum()

    first = search.init(jax.random.key(0), jnp.asarray(centre), settings)
    first = jax.tree.map(lambda leaf: jnp.array(leaf, jnp.asarray(leaf).dtype), first)

    def run(_, call):
        return jax.lax.scan(generation, first, jax.random.split(jax.random.key(call), generations))[1].sum()

    on_all_cores = jax.pmap(run, "cores", in_axes=(0, None))
    return lambda call: int(on_all_cores(jnp.arange(devices), call)[0])
