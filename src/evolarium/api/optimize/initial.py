"""What a run is given to start from: designs, and any scores that are known for them."""

import logging
from typing import Any, NamedTuple

import numpy as np

from evolarium.api.optimize.tables import TableReader
from evolarium.core.errors import InputError
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.engine.answers import Answers, gathered, is_constraint
from evolarium.runs.evolution import Evolution
from evolarium.search.base import ranking

log = logging.getLogger(__name__)


class Initial(NamedTuple):
    unscored: Array
    scored: Array
    answers: Answers

    @classmethod
    def read(cls, given: Any, space: Space, objectives: list[str]) -> "Initial":
        reader = TableReader(space, objectives)
        if given is None or not reader.is_a_table(given):
            return cls(space.none() if given is None else space.checked(given, "initial"), space.none(), {})
        unscored = [space.none()]
        scored = [space.none()]
        answers = []
        misfits = []
        for row in reader.rows(given, "initial"):
            try:
                genome = reader.genome(row)
            except InputError as error:  # the bounds may have been narrowed since
                misfits.append(error)
                continue
            (unscored if row.answer is None else scored).append(genome[None])
            answers += [row.answer] if row.answer else []
        if misfits and len(unscored) == len(scored) == 1:
            raise misfits[0]
        if misfits:
            log.warning("%s of the initial designs are outside the space, and left out. %s", len(misfits), misfits[0])
        return cls(np.concatenate(unscored), np.concatenate(scored), gathered(answers))

    @property
    def has_constraints(self) -> bool:
        return any(map(is_constraint, self.answers))

    def give_to(self, evolution: Evolution) -> None:
        """A search that cannot be told of scores begins with the best of their genomes."""
        genomes = self.unscored
        search = evolution.search
        if len(self.scored):
            scores = evolution.function.given_scores(self.scored, self.answers)
            if evolution.config.search.streams and evolution.matchmaker.exact:
                search.observe(self.scored, scores)
            else:
                room = max(search.population - len(genomes), 0)
                genomes = np.concatenate([self.scored[ranking(scores.fitness)[:room]], genomes])
        if len(genomes):
            evolution.begin_with(genomes)
