"""All that a run needs to go on exactly. The names are stored in run folders."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from evolarium.core.types import Array
from evolarium.runs.config.model import Config

Merit: TypeAlias = list[float]
"""The chosen metric, then fitness, then any metric where lower is better, each signed so that greater is better.

With constraints, the metric is minus infinity unless they are met, and the violation and the metric follow it.
It is also minus infinity for a genome that too often has no score.
"""


@dataclass
class Progress:
    generations: int = 0
    """How many are whole."""
    steps: int = 0
    seconds: float = 0.0
    stage: int = 0
    stage_began_at: int = 0
    restarts: int = 0
    invalid: int = 0
    """How many genomes had a fitness of NaN."""
    recheck_episodes: int = 0
    """How many it takes to expose a genome that often has no score; 0 until such gamblers have been found."""
    recheck_until: int = 0
    next_look: int = 0
    """The first generation in which to look for gamblers, if none have been found."""
    repeats: int = 0
    """By how many the genomes that had been scored before have lately outrun their allowance."""
    validation_steps: int = 0
    episode_steps: float = 0.0
    """The mean length of an episode in the last generation."""
    validated_episode_steps: float = 0.0
    """The same in the last validation."""
    restarted_at: int = 0
    """In steps."""
    leader_steps: int = 0
    """Those of the finished attempts that led to the leader."""
    leader_attempt: int = 0
    """The number of restarts when the leader was found."""
    from_the_leader: bool = False
    """This attempt began there."""
    validated_at: int = 0
    improved_at: int = 0
    stage_merit: Merit | None = None
    """The best validation in this stage since the last restart."""
    leader_merit: Merit | None = None
    """The best validation ever, under the final rules."""
    first_relation: str = ""
    """How the agents stood to each other in random play, unless the world says or has only one."""
    relation: str = ""
    """The same with evolved genomes, once it has ended."""
    ended: str = ""
    """Why it last ended: the name of a limit, or `callback`."""
    choosing_steps: int = 0
    """Those that chose the champion when it last ended. They are apart from `steps`, on which evolution depends."""
    choosing_seconds: float = 0.0
    test_steps: int = 0
    """Those of the closing report."""

    @property
    def totals(self) -> tuple[int, float]:
        """The steps and the seconds that it took to get the champion."""
        return self.steps + self.choosing_steps, self.seconds + self.choosing_seconds

    def reopen(self) -> None:
        """Forget the closing work, since the run goes on."""
        self.choosing_steps, self.choosing_seconds, self.test_steps = 0, 0.0, 0

    @property
    def longest_episode_steps(self) -> float:
        """About what one episode of the search's best takes."""
        return max(self.episode_steps, self.validated_episode_steps)


class Snapshot(NamedTuple):
    progress: Progress
    arrays: dict[str, Array]
    """The search's state under `search.NAME`, its recommendation as `latest`, the best validated as `leader`, past
    champions as `hall`, as `partial` the scores of a generation that a budget cut short, the episodes to play
    again as `retries`, and any `memo.NAME`.
    """

    @property
    def search_state(self) -> dict[str, Array]:
        return {
            name.removeprefix("search."): array for name, array in self.arrays.items() if name.startswith("search.")
        }


def scores_in(merit: Merit, config: Config) -> dict[str, float]:
    """The scores that it was made from, in their own signs."""
    metrics = config.reported().ranked
    return {name: value * metrics[name].sign + 0.0 for name, value in zip(config.ranked_by, merit, strict=True)}
