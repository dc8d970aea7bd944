"""Plays the user's own loop: their function is given players, and returns their scores."""

from functools import partial

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.scores import Scores
from evolarium.core.trajectories import note
from evolarium.core.types import Array
from evolarium.engine.acting import Acting
from evolarium.engine.base import Batch, Engine, episode_seed, stride_in_python
from evolarium.engine.loop.games import Games
from evolarium.engine.loop.scouting import Recording, keep
from evolarium.engine.player import Player
from evolarium.worlds.user.loop import Loop


class LoopEngine(Engine):
    """A loop that takes a batch gets all line-ups of a trial in one call, and any other gets one at a time."""

    def __init__(self, loop: Loop, policy: Policy) -> None:
        super().__init__()
        self._loop = loop
        self._policy = policy
        self._acting = Acting(policy, loop.body()).prepare()
        self._games = Games(loop)

    def play(self, batch: Batch) -> Scores:
        columns = self._loop.score_columns()
        results = np.zeros((len(batch.lineups), len(batch.trials), 1, len(columns.names)))
        seats = np.broadcast_to(batch.lineups[..., 0], results.shape[:2])
        genomes = np.array(batch.teams[0])  # a copy, since the user may keep a player
        rows = self._policy.rows(genomes)
        together = len(seats) if self._loop.batch else 1
        steps_before = self._games.steps
        trajectories = batch.by_lineup(batch.blank_trajectories(len(self._acting.body.senses)))

        def player(lineup: int, trial: int) -> Player:
            acting = self._acting
            if trajectories is not None:
                acting = Recording(acting, partial(note, trajectories[lineup, trial]))
            return Player.of(genomes[seats[lineup, trial]], rows[seats[lineup, trial]], acting)

        def play_all() -> None:
            for trial in range(len(batch.trials)):
                seed = episode_seed(batch.key, int(batch.trials[trial]))
                for first in range(0, len(seats), together):
                    players = [player(lineup, trial) for lineup in range(first, first + together)]
                    results[first : first + together, trial, 0] = self._games.play(players, seed)

        self._games.watching(play_all, self._heartbeat)
        return Scores(results, columns, self._games.steps - steps_before, trajectories=trajectories)

    def survey(self, batch: Batch, stride: int) -> tuple[Array, int]:
        """A batch keeps the scales of the first look, or lone players would fill its window between generations."""
        genomes = batch.teams[0][[batch.lineups.item()]]
        seen: list[Array] = []
        recording = Recording(self._acting, partial(keep, seen, stride_in_python(stride)))
        player = Player.of(genomes[0], self._policy.rows(genomes)[0], recording)
        if not self._loop.batch:
            seed = episode_seed(batch.key, batch.trials[0])
            self._games.watching(lambda: self._games.play([player], seed), self._heartbeat)
        return np.reshape(seen, (-1, player.senses)), player.steps
