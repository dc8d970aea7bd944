"""The best genomes so far."""

import numpy as np

from evolarium.core.types import Array
from evolarium.runs.config.model import Config
from evolarium.runs.state import ChampionState, Merit, Record


class Champions:
    """The leader is the best validated under the final rules. The hall of fame holds past champions, oldest first."""

    def __init__(self, config: Config, state: ChampionState, first: Array) -> None:
        self._state = state
        self._room = config.scoring.hall_of_fame if config.agents > 1 else 0
        self.leader = first
        self.hall = first[None][:0]

    @property
    def merit(self) -> Merit | None:
        """The leader's, once one has been validated."""
        return self._state.leader_merit

    def is_beaten_by(self, merit: Merit) -> bool:
        return self._state.leader_merit is None or merit > self._state.leader_merit

    def crown(self, genome: Array, merit: Merit) -> None:
        self.leader = genome
        self._state.leader_merit = merit

    def keep_if_a_record(self, validation: Record) -> None:
        records = self._state.records
        if not records or (validation.stage, validation.merit) > (records[-1].stage, records[-1].merit):
            records.append(validation)

    def admit_to_the_hall(self, genome: Array) -> None:
        if self._room:
            self.hall = np.vstack([self.hall, genome])[-self._room :]
