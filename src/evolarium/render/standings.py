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
        self._metrics = world.metrics
        self._flags = [name for name, metric in world.metrics.items() if metric.share or world.may_be_yes_or_no(name)]
        ranked = world.score_columns().ranked
        self._signs = {name: ranked[name].sign for name in replayer.config.ranked_by if name in ranked}

    def update(self) -> None:
        for row, replay in enumerate(self._replays):
            if self._scored_at[row] != replay.ticks:
                self._scores[row] = replay.scores()
                self._scored_at[row] = replay.ticks
        self._flags = [name for name in self._flags if self._is_yes_or_no(name)]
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
        for name in self._flags[:1]:
            notes[name] = f"{sum(scores.get(name, 0) >= 1 for scores in self._scores)} of {count}"
        shown = next((name for name in self._metrics if name not in self._flags), "fitness")
        values = [scores[shown] for scores in self._scores if shown in scores]
        leading = self._scores[self.leader].get(shown)
        notes[f"leader's {shown}"] = "-" if leading is None else number(round(leading, 2))
        notes[f"mean {shown}"] = number(round(float(np.mean(values)), 2)) if values else "-"
        return notes

    def _is_yes_or_no(self, name: str) -> bool:
        return self._metrics[name].share or all(scores.get(name, 0) in (0, 1) for scores in self._scores)
