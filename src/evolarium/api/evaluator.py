"""Our worlds at compiled speed, for any other library's search."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from evolarium.brains.base import Brain
from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.engine.player import Player
from evolarium.runs.config.sources import as_settings, build_config
from evolarium.runs.config.tables import MAX_EPISODES
from evolarium.runs.matchmaking import FINAL_STAGE, Matchmaker
from evolarium.runs.statistics import Evaluation
from evolarium.runs.validation import STEP_BUDGET, Validator
from evolarium.worlds.lookup import Code


class Evaluator:
    """Plays genomes in a world, under its final rules. The arguments are as for `train`.

    Attributes:
        length, low, high: the genes in a genome, and the bounds of each.
        traits: the world's behaviour descriptor, with the `low`, `high` and `bins` of each trait.
        steps: of live agents, in all calls so far.
    """

    def __init__(
        self,
        world: Code,
        *,
        preset: str | None = None,
        brain: Brain | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
        workers: int | None = None,
    ) -> None:
        self._config = build_config(world, preset, as_settings(settings, brain, seed=seed))
        self._matchmaker = Matchmaker(self._config, Backend(workers=workers))
        self._calls = 0
        self.steps = 0
        self._space = self._matchmaker.space
        self.traits = self._config.world.traits()
        self.length = self._space.length
        self.low = self._space.genes.low.copy()
        self.high = self._space.genes.high.copy()

    def __call__(self, genomes: ArrayLike) -> Array:
        """The fitness of each row; greater is better."""
        return self.evaluate(genomes)["fitness"]

    def evaluate(self, genomes: ArrayLike) -> dict[str, Array]:
        """Fitness, each metric and each trait, as the mean of `scoring.episodes` for each row.

        All rows play the same episodes, and each call has new ones. Genes are rounded and clipped into their bounds.
        """
        rows = self._rows(genomes)
        if len(rows) * self._config.scoring.episodes * self._config.agents > MAX_EPISODES:
            raise InputError(f"{len(rows):,} genomes make more than the limit of {MAX_EPISODES:,} scores in a call.")
        scores = self._matchmaker.train(rows, self._calls, FINAL_STAGE)
        self._calls += 1
        self.steps += scores.steps
        return {name: scores[name].copy() for name in scores.columns.names}

    def test(self, genome: ArrayLike) -> Evaluation:
        """One genome on episodes that `evaluate` never plays, with 95% intervals."""
        row = self._rows(genome)[0]
        validator = Validator(self._matchmaker, self._matchmaker.testing_for([row]))
        return validator.test(row, self._config.seed, self._config.scoring.test_episodes, STEP_BUDGET)

    def player(self, genome: ArrayLike) -> Player:
        """That genome's brain, ready to `act`."""
        body = self._config.body()
        assert body
        return Player(self._rows(genome)[0], self._config.policy(), body, self._config)

    def _rows(self, genomes: ArrayLike) -> Array:
        return self._space.checked(genomes, "the genomes", clip=True)
