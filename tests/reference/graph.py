"""A graph genome as a dictionary of links, worked out by recursion from the outputs in float64."""

import math

FIRST_OUTPUT = 2**23


def links(genome):
    """Weights by (source, target)."""
    return {(source, target): weight for target, source, weight in genome.reshape(-1, 3).tolist() if target}


def hidden(genome):
    return {target for _, target in links(genome) if target < FIRST_OUTPUT}


class Network:
    def __init__(self, genome, outputs):
        self.links, self.hidden, self.outputs = links(genome), hidden(genome), outputs
        self.before = dict.fromkeys(self.hidden, 0.0)

    def step(self, senses):
        now = dict(enumerate([1.0, *map(float, senses)]))

        def total(unit):
            into = {source: weight for (source, target), weight in self.links.items() if target == unit}
            return sum(w * (value(source) if source < unit else self.before[source]) for source, w in into.items())

        def value(unit):
            if unit not in now:
                now[unit] = math.tanh(total(unit))
            return now[unit]

        outputs = [total(FIRST_OUTPUT + output) for output in range(self.outputs)]
        self.before = {unit: value(unit) for unit in self.hidden}
        return outputs
