"""How the genomes of a generation stand in the episode that they are playing."""

import math
from collections.abc import Sequence

import numpy as np

from evolarium.render.replay import Replay, Replayer
from evolarium.runs.wording import number

_LEAST_LEAD_SECONDS = 0.5  # for which a leader keeps its mark, or the mark would flicker


class Standings:
    """The `leader` is the replay that is best so far, by what chooses the champion. Training scores play no part."""

    def __init__(self, replayer: Replayer, replays: Sequence[Replay]) -> None:
        world = replayer.config.world
        self.leader = 0
        self._replays = replays
        self._least_lead_ticks = _LEAST_LEAD_SECONDS * replayer.view.pace
        self._led_from = -math.inf
        self._scores: list[dict[str, float]] = [{}] * len(replays)
        self._scored_at = [0] * len(replays)
        flags = [name for name, metric in world.metrics.items() if metric.share or world.may_be_yes_or_no(name)]
        ranked = world.score_columns().ranked
        self._signs = {name: ranked[name].sign for name in replayer.config.ranked_by if name in ranked}
        self._flags = flags[:1]
        self._score = next((name for name in world.metrics if name not in flags), "fitness")

    def update(self) -> None:
        for row, replay in enumerate(self._replays):
            if self._scored_at[row] != replay.ticks:
                self._scores[row] = replay.scores()
                self._scored_at[row] = replay.ticks
        ticks = max(self._scored_at)
        if ticks >= self._led_from + self._least_lead_ticks or all(replay.over for replay in self._replays):
            best = max([self.leader, *range(len(self._replays))], key=self.merit)
            if best != self.leader:
                self.leader = best
                self._led_from = ticks

    def merit(self, row: int) -> list[float]:
        scores = self._scores[row]
        return [sign * scores[name] if name in scores else -math.inf for name, sign in self._signs.items()]

    def notes(self) -> dict[str, str]:
        """How many still play and how many have succeeded, and the leader's score beside the mean."""
        count = len(self._replays)
        notes = {"still playing": f"{sum(not replay.over for replay in self._replays)} of {count}"}
        for name in self._flags:
            notes[name] = f"{sum(scores.get(name, 0) >= 1 for scores in self._scores)} of {count}"
        values = [scores[self._score] for scores in self._scores if self._score in scores]
        leading = self._scores[self.leader].get(self._score)
        notes[f"leader's {self._score}"] = "-" if leading is None else number(round(leading, 2))
        notes[f"mean {self._score}"] = number(round(float(np.mean(values)), 2)) if values else "-"
        return notes
