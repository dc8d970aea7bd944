"""Observation normalisation (Mania, Guy and Recht, 2018), folded into the weights that read the senses.

The inner search works as if each sense had a mean of 0 and a variance of 1. The genomes that are played take the
senses as they are, so playing, storing and exporting them need nothing more.
"""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from evolarium.core.prior import Prior
from evolarium.core.scores import Scores
from evolarium.core.types import Array, read_only
from evolarium.jit.device import Device
from evolarium.search.base import Search
from evolarium.search.wrapper import Wrapper

NO_BOUND = 1e30
"""On a weight. It leaves room for float32 to add many of them."""

_MOST_SPREADS = 8  # in a sense's whole range, or a rare event would swamp the other senses
_ROUNDING = 3e-7  # of a sense: a few steps of float32, by which even a constant may wobble
_TINIEST = 1e-30  # a smaller spread would need weights that float32 cannot hold
_NEWEST_SURVEY_SHARE = 0.3  # at least, since what a network senses changes as it learns
_SURVEY_SPACING = 1.25  # each survey comes when the attempt is this many times as old

ScaleSenses = Annotated[
    Literal["auto", "always", "never"],
    Field(
        description="Whether to measure a network's senses, and search as if they were near 1. "
        "auto does in an environment, and in your own world unless it rates moves."
    ),
]


class _Surveys(NamedTuple):
    """When the senses are measured. Ages are in generations since the last restart."""

    age: int = 0
    done: int = 0
    next_age: int = 0
    from_a_genome: int = 0
    """1 if the attempt went on from a given genome, whose behaviour new scales must not change."""


class Normalised(Wrapper):
    """Whenever a survey is due, the run should play the `scouts`, and pass what they sensed to `observe_senses`."""

    def __init__(self, inner: Search, prior: Prior, device: Device) -> None:
        super().__init__(inner)
        self._normaliser = Normaliser(prior, device)
        self._unseen = unseen(prior.senses)
        self.own_state = {"senses": self._unseen, "inner_best": np.zeros(0, inner.space.dtype)}
        self._note(_Surveys())

    @property
    def survey_is_due(self) -> bool:
        surveys = self._surveys
        return surveys.age >= surveys.next_age and bool(self.inner.centres or not surveys.from_a_genome)

    def scouts(self, count: int) -> Array:
        """The first genomes of the coming generation, under the scales that have held so far."""
        return np.asarray(self._outward(np.asarray(self.inner.propose())[:count]))

    def observe_senses(self, senses: Array) -> None:
        """Take a sample of senses, with a row for each moment."""
        surveys = self._surveys
        kept = self.inner.centres if surveys.from_a_genome else ()
        as_played = {name: self._outward(self.inner.state[name]) for name in kept}
        self._use(updated(self.own_state["senses"], senses, max(1 / (surveys.done + 1), _NEWEST_SURVEY_SHARE)))
        if as_played:
            centres = {name: self._inward(genome) for name, genome in as_played.items()}
            self.inner.restore(self.inner.state | centres, self._inner_best(), self.generation)
        self._note(surveys._replace(done=surveys.done + 1, next_age=int(surveys.age * _SURVEY_SPACING) + 1))

    def restart(self, genome: Array | None = None) -> None:
        super().restart(genome)
        if genome is None:
            self._use(self._unseen)
        self._note(_Surveys(from_a_genome=genome is not None))

    def change_problem(self) -> None:
        super().change_problem()
        self._note(self._surveys._replace(next_age=self._surveys.age))

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        self._use(self.own_state["senses"])
        self._note(_Surveys(*self.own_state["surveys"].clip(0).tolist()))

    def _learn(self, scores: Scores) -> None:
        super()._learn(scores)
        self.own_state["inner_best"] = self.inner.recommended  # unfolding ours would round it
        self._note(self._surveys._replace(age=self._surveys.age + 1))

    def _inner_best(self) -> Array:
        return self.own_state["inner_best"]

    def _note(self, surveys: _Surveys) -> None:
        self._surveys = surveys
        self.own_state["surveys"] = np.array(surveys, np.int64)

    def _use(self, statistics: Array) -> None:
        self.own_state["senses"] = statistics
        self._normaliser.use(statistics)

    def _inward(self, genomes: Array) -> Array:
        return np.apply_along_axis(self._normaliser.unfold, -1, genomes)

    def _outward(self, genomes: Array) -> Array:
        if genomes.ndim == 1:
            return self._outward(genomes[None].astype(np.float32))[0]
        folded = self._normaliser.fold(genomes)
        return folded if (offset := self.inner.offset) is None else np.add(folded, offset, out=folded)


def unseen(senses: int) -> Array:
    """The statistics of senses that need no scaling. The rows are mean, variance, least, greatest, and only 0 or 1."""
    return np.array([[0.0], [1.0], [0.0], [1.0], [1.0]]).repeat(senses, axis=1)


def updated(statistics: Array, samples: Array, share: float) -> Array:
    """The statistics once `samples`, which has a row for each moment, counts for this `share` of them."""
    samples = samples[np.isfinite(samples).all(axis=1)].astype(float)
    if not len(samples):
        return statistics
    mean, variance, least, greatest, binary = statistics
    kept = 1 - share
    shift = samples.mean(axis=0) - mean
    low, high = samples.min(axis=0), samples.max(axis=0)
    return np.array(
        [
            mean + share * shift,
            kept * variance + share * samples.var(axis=0) + kept * share * shift**2,
            np.minimum(low, kept * least + share * low),
            np.maximum(high, kept * greatest + share * high),
            np.logical_or(binary, not kept) & ((samples == 0) | (samples == 1)).all(axis=0),
        ]
    )


class _Scales(NamedTuple):
    """A normalised sense is its distance from its centre, times its gain."""

    readers: Array
    centres: Array
    gains: Array
    gene_gains: Array
    """For each gene, the gain of the sense that it weighs, or 1."""
    limit: np.float32


class Normaliser:
    """Turns a network for normalised senses into one for the world's own, and back."""

    def __init__(self, prior: Prior, device: Device) -> None:
        self._prior = prior
        self._device = device
        self._fold = device.loop(_fold, "the scaling of senses")
        self.use(unseen(prior.senses))
        self.fold(np.zeros((0, len(prior.mean)), np.float32))  # compiles now, while no clock is running

    def use(self, statistics: Array) -> None:
        """A sense that is only ever 0 or 1 stays so. Where few of those are on at a time, each counts for more."""
        mean, variance, least, greatest, binary = statistics
        has_biases = all(reader.biases >= 0 for reader in self._prior.readers)
        centres = np.where(binary, 0.0, mean * has_biases)
        squares = variance + (mean - centres) ** 2
        spreads = np.maximum(np.sqrt(squares), (greatest - least) / _MOST_SPREADS)
        constant = spreads <= _ROUNDING * abs(mean) + _TINIEST
        spreads = np.where(binary, 1, np.where(constant, np.maximum(abs(mean), 1), spreads))
        gains = np.sqrt(self._prior.senses / max((squares / spreads**2).sum(), 1)) / spreads
        limit = np.float32(min(self._prior.limit, NO_BOUND))
        gene_gains = np.ones(len(self._prior.mean), np.float32)
        for at, outputs, _ in self._prior.readers:
            gene_gains[at : at + len(gains) * outputs] = gains.repeat(outputs)
        self._scales = _Scales(np.array(self._prior.readers, np.int64), centres, gains, gene_gains, limit)

    def fold(self, genomes: Array) -> Array:
        """New rows for the world's own senses, within the limit on weights."""
        folded = self._device.empty(genomes.shape, np.float32)
        if isinstance(genomes, np.ndarray):
            genomes = read_only(genomes)  # so that one kernel serves every call
        self._fold(len(genomes), (folded, *self._device.put((genomes, self._scales))))
        return folded

    def unfold(self, genome: Array) -> Array:
        readers, centres, gains, *_ = self._scales
        genome = genome.astype(float)
        for at, outputs, biases in readers:
            weights = genome[at : at + len(gains) * outputs].reshape(-1, outputs)
            if biases >= 0:
                genome[biases : biases + outputs] += (centres[:, None] * weights).sum(axis=0)
            weights /= gains[:, None]
        return genome


def _fold(row: int, worker: int, arguments: tuple[Array, Array, _Scales]) -> None:
    folded, genomes, (readers, centres, _, gene_gains, limit) = arguments
    genome = folded[row]
    for gene in range(len(genome)):
        genome[gene] = genomes[row, gene] * gene_gains[gene]
    for reader in range(len(readers)):
        at, outputs, biases = readers[reader, 0], readers[reader, 1], readers[reader, 2]
        for sense in range(len(centres)):
            if centres[sense]:
                weights = genome[at + sense * outputs : at + (sense + 1) * outputs]
                sums = genome[biases : biases + outputs]
                centre = np.float32(centres[sense])
                for output in range(len(weights)):
                    sums[output] -= centre * weights[output]
    for gene in range(len(genome)):
        genome[gene] = min(max(genome[gene], -limit), limit)
