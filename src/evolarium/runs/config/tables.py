"""The settings of a run itself: how it scores, what it learns in first, and when it stops."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from evolarium.core.errors import suggest
from evolarium.core.objectives import Objectives
from evolarium.core.settings import SettingError, Settings, Share, Texts
from evolarium.jit.random import MAX_SEED
from evolarium.worlds.problem import RANDOM, Problem

MAX_EPISODES = 10_000_000
Episodes = Annotated[int, Field(ge=1, le=MAX_EPISODES)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]


class Scoring(Settings):
    """How genomes are scored, and how the champion is chosen."""

    episodes: Episodes = Field(1, description="Episodes for each genome in each generation.")
    seating: Literal["alone", "shared", "teams", "auto"] = Field(
        "alone",
        description="Where agents share an episode: a genome fills every seat, is dealt in among others, or is a side "
        "whose fitness is its lead. auto is shared if they compete, and otherwise alone.",
    )
    hall_of_fame: int = Field(50, ge=1, le=10_000, description="Past champions kept; one joins at each validation.")
    hall_share: Share = Field(0.0, description="The share of shared seats, or of opposing teams, that they get.")
    opponent: str = Field(
        RANDOM, description="Who else a side trains against: self (others of its generation), random, or a script."
    )
    exploration: Share = Field(
        0.0, description="In training, the share of the other side's actions that are random, so that games vary."
    )
    yardsticks: Texts = Field(
        (RANDOM,), description="In a contest, each generation's fittest plays these opponents, for the history."
    )
    yardstick_matches: int = Field(4, ge=1, le=10_000, description="Matches against each of them.")
    metric: str = Field("fitness", description="What the champion is chosen by. Fitness breaks ties.")
    objectives: Objectives = Field(
        (), description="Metrics to trade off against each other, as in max apples, min steps. The search is then nsga."
    )
    caution: float = Field(
        0.0,
        ge=0,
        le=100,
        description="A validation counts the metric as this many standard errors worse than its mean.",
    )
    validate_every: int = Field(50, ge=1, description="Generations between validations of the search's best genome.")
    validation_share: Share = Field(
        1.0, description="A validation waits until all together take only this share of the steps; 0.08 in any preset."
    )
    validation_episodes: Episodes = Field(200, description="Episodes in a validation.")
    test_episodes: Episodes = Field(1000, description="Unseen episodes in the closing report.")


class Curriculum(Settings):
    """Easier worlds to learn in first, and when to start over."""

    stages: tuple[dict[str, int | float], ...] = Field(
        (),
        max_length=100,
        description="Each stage caps some of the world's settings, as in [{width = 6}, {width = 8}].",
    )
    pass_mark: float | Literal["never"] = Field(
        0.0,
        description="The validated scoring.metric that ends a stage. never trains in the first one only.",
    )
    least_generations: int = Field(0, ge=0, description="A stage lasts at least this many generations.")
    patience: Annotated[int, Field(ge=0)] | Literal["auto"] = Field(
        "auto",
        description="Start over after this many generations with no better validation; 0 never does. "
        "auto does when the adaptive search has stalled.",
    )
    patience_growth: float = Field(1.0, ge=1, le=100, description="Each new start multiplies the patience by this.")
    least_gain: Share = Field(0.0, description="A validation is better only by more than this share of the metric.")
    comeback: int = Field(
        0,
        ge=0,
        description="Every so many times, start over from the best so far, and not at random; 0 never does.",
    )

    def worlds(self, final: Problem) -> list[Problem]:
        """The worlds to learn in, each once, ending with the run's own."""
        capped = [_capped(final, caps) for caps in self.stages]
        return [*(world for index, world in enumerate(capped) if world not in (*capped[:index], final)), final]


class Stop(Settings):
    """When the run ends: at the first of these that is given and reached."""

    generations: int | None = Field(None, ge=1, description="Generations in all.")
    steps: int | None = Field(None, ge=1, description="Steps of live agents in all. The last generation is finished.")
    seconds: float | None = Field(None, gt=0, description="Seconds of evolving in all.")
    target: float | None = Field(None, description="The champion's validated scoring.metric.")
    settled: bool | None = Field(None, description="Stop when nothing more is gained. Only adaptive and explore know.")


class SeedSetting(Settings):
    seed: Seed = 0


def _capped(world: Problem, caps: Mapping[str, float]) -> Problem:
    """`world` under these ceilings, or as it is if its other settings leave no room for them."""
    settings = world.model_dump(exclude_none=True)
    numbers = [key for key, value in settings.items() if type(value) in (int, float)]
    for key in caps.keys() - numbers:
        raise SettingError(key, f"is not a number among the world's settings. {suggest(key, numbers)}")
    try:
        stage: Any = type(world)(**settings | {key: min(cap, settings[key]) for key, cap in caps.items()})
    except SettingError as error:
        if error.key in caps:
            raise
        return world
    if (stage.body(), stage.agents) != (world.body(), world.agents):
        raise SettingError(", ".join(caps), "would change the agents' number, senses or actions.")
    if problem := world.fault_of_a_stage(stage):
        raise SettingError(", ".join(caps), problem)
    return stage
