"""What a run needs to know of whatever it evolves for: a compiled world, an environment or a fitness function."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeAlias

from evolarium.core.body import Body
from evolarium.core.scene import Moment, Scene
from evolarium.core.scores import ProblemSpec, Trait
from evolarium.core.settings import Settings
from evolarium.core.types import Array

Script: TypeAlias = Callable[[Array, Array, int], None]
"""`script(senses, actions, agent)`: a fixed way to play, compiled like the rules."""


class Metric(NamedTuple):
    share: bool = False
    """It lies from 0 to 1 in each episode, so its mean is a share."""
    lower_is_better: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.lower_is_better else 1


class Contest(NamedTuple):
    """Makes a world one of team matches: the first half of the agents against the second.

    Its level needs a field `teams`, which is True in a match. It has no traits.
    """

    decided_by: str
    """The metric whose greater total wins."""
    random_brain: str
    """The brain whose random genomes are the opponent `random`."""
    scripts: Mapping[str, Script]
    """Further opponents, for evaluation only."""


class Problem(Settings):
    """A problem's settings, and what follows from them."""

    presets: ClassVar[Path]
    """A folder of config files, among them `default.toml`."""
    metrics: ClassVar[dict[str, Metric]] = {}
    """What an episode reports besides fitness. The first is the world's score, which the curves show."""
    deterministic: ClassVar[bool] = False
    """There is no luck in it, so one episode says all there is to say."""
    contest: ClassVar[Contest | None] = None
    pace: ClassVar[int] = 30
    """Ticks a second in a replay."""
    unit: ClassVar[str] = "steps"
    """What its work is counted in."""
    alternatives: ClassVar[tuple[set[str], ...]] = ()
    """Groups of settings that exclude each other. Giving one drops the other groups from the preset."""

    @property
    def agents(self) -> int:
        """How many agents share an episode."""
        return 1

    @property
    def objective(self) -> Metric:
        """Which way fitness is better."""
        return Metric()

    @classmethod
    def preferences(cls) -> Mapping[str, Any]:
        """Its own changes to any preset, as in `{"stop.target": 475}`."""
        return {}

    @abstractmethod
    def body(self) -> Body: ...

    def level(self) -> Any:
        """What an engine needs of the settings, which may change from one stage of a run to the next."""

    def traits(self) -> dict[str, Trait]:
        """The behaviour descriptor: what an episode reports, after its metrics, of how it was played."""
        return {}

    def spec(self) -> ProblemSpec:
        return ProblemSpec(traits=self.traits(), noisy=not self.deterministic)

    def check_solvable(self) -> None:
        """Raise `NoSolutionError` if evolving would be in vain."""

    def scene(self, moment: Moment, level: Any) -> Scene:
        """How it looks. This is ordinary Python, and is not compiled."""
        return Scene(1, 1, notes={"picture": "none"})

    def clicked(self, place: complex) -> "Problem | None":
        """The problem as a click on that place of its scene changes it, if it does."""
        return None

    def outcomes(self) -> tuple[str, ...]:
        """What an engine gives for each agent of each episode, in order."""
        return ("fitness", *self.metrics, *self.traits())

    def judged_metrics(self) -> dict[str, Metric]:
        """What a validation reports besides fitness."""
        return self.metrics | ({"won": Metric(share=True)} if self.contest else {})
