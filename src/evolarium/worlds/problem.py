"""What a run needs to know of whatever it evolves for: a world, an environment, a user's loop or a fitness function."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.objectives import Objectives
from evolarium.core.scores import Columns, Metric, ProblemSpec, Trait
from evolarium.core.settings import Settings
from evolarium.core.spaces import Space
from evolarium.core.types import Array, Record
from evolarium.core.variables import Variables
from evolarium.jit.random import Stream
from evolarium.worlds.outline import Outline
from evolarium.worlds.view import Controls, View

Script: TypeAlias = Callable[[Record, Any, int, Array, Array, Array, Stream], None]
"""`script(state, level, agent, senses, allowed, actions, rng)` sets `actions[agent]`, compiled like the rules."""
RANDOM, SELF = "random", "self"
"""The opponents that every world has, beside its scripts."""
Tables: TypeAlias = dict[str, Any]
"""A config, or one of its tables, as TOML gives it."""


class Configurable(Settings):
    """How a problem takes part in building a config."""

    presets: ClassVar[Path]
    """A folder of config files, among them `default.toml`."""
    measured: ClassVar[tuple[str, ...]] = ()
    """The settings that `config_defaults` finds by trying the problem out, which need not come out the same again."""

    @classmethod
    def config_defaults(cls, given: Tables) -> Mapping[str, Any]:
        """Its own changes to any preset, as in `{"stop.target": 475}`, in view of what the user has `given`."""
        return {}

    @classmethod
    def overlay_table(cls, table: Tables, changes: Tables, folder: Path) -> Tables:
        """Its table with `changes`, which come from a file in `folder`."""
        return table | changes


class Contest(NamedTuple):
    """Makes a world one of matches between two sides: the first half of the agents against the second."""

    decided_by: str
    """The metric whose greater total wins."""
    symmetric: bool = False
    """Neither side differs from the other, so a genome need not play both."""
    random_brain: str = ""
    """If given, the opponent `random` is this brain's random genomes, and not random actions."""
    level_for: Callable[[Any], Any] = lambda level: level
    """The level in a match, if the world is also played without sides."""


class Problem(Configurable):
    """Something that scores genomes.

    A user's world may give a setting any name that is free here, so new members should have unlikely names.
    """

    metrics: ClassVar[dict[str, Metric]] = {}
    """What it reports besides fitness."""
    deterministic: ClassVar[bool] = False
    """It has no luck of its own. Matchmaking decides from this whether a score is exact."""
    unit: ClassVar[str] = "steps"
    """What its work is counted in."""
    senses_in_any_units: ClassVar[bool] = False
    """Nothing is known of the sizes of its senses, if it has any."""
    contest: ClassVar[Contest | None] = None
    scripts: ClassVar[Mapping[str, Script]] = {}
    """Opponents with a fixed way to play."""
    agents_compete: ClassVar[bool | None] = None
    """Whether one agent's gain can be another's loss. If this is None, matchmaking finds out."""
    runs_its_own_loop: ClassVar[bool] = False
    """The user's code calls the brain, and draws whatever there is to see."""
    plays_in_one_call: ClassVar[bool] = False
    """All genomes of a generation play the same episodes together, in the user's process."""
    has_only_a_design: ClassVar[bool] = False
    """Its agents play episodes, but have no senses and no actions."""
    plays_side_by_side: ClassVar[bool] = False
    """Many of its episodes can be replayed at once, so a run keeps samples of whole generations."""
    why_unloaded: ClassVar[str] = ""
    """If only a run's record of it is at hand and not its code: why that is, and what to do, for the user."""

    @property
    def why_uncompiled(self) -> str:
        """If it was meant to be compiled and is played as plain Python: the line to blame, and how to rewrite it."""
        return ""

    def say_why_uncompiled(self) -> None:
        """Tell the user that, if it is so and they have not been told."""

    @property
    def agents(self) -> int:
        """How many agents share an episode."""
        return 1

    def body(self) -> Body | None:
        """What an agent senses and does; None if a genome needs no brain."""
        return None

    def own_space(self) -> Space | None:
        """That of its genomes, if they need no brain."""
        return None

    def told_to_the_search(self, spec: ProblemSpec) -> ProblemSpec:
        """`spec`, with whatever only the problem knows."""
        return spec

    def design_space(self) -> Variables | None:
        """That of the genes which are not the brain's, if an agent has any."""
        return None

    def make_view(self) -> View:
        raise InputError("A fitness function has no episodes to show.")

    def key_controls(self) -> Controls:
        """How a person plays it."""
        raise InputError("A Gymnasium environment names no keys, so it cannot be played here.")

    def niches(self) -> int:
        """How many kinds of state `Rules.niche` tells apart; 0 if it tells none."""
        return 0

    def saved_state_bytes(self) -> int:
        """The size of an episode's state, if an episode can be saved and continued; 0 if not."""
        return 0

    def own_objectives(self) -> Objectives:
        """The objectives that it trades off against each other whatever the run's settings are."""
        return ()

    def fault_of_a_stage(self, stage: Self) -> str:
        """Why a run cannot learn in `stage` first, which is this problem with other settings; empty if it can."""
        return ""

    def is_worth_memoising(self) -> bool:
        """Whether scoring a genome again would cost more than looking its score up."""
        return False

    def outline(self) -> Outline | None:
        """What a run stores of it, so as to open without its code; None if it is built in."""
        return None

    def traits(self) -> dict[str, Trait]:
        """The behaviour descriptor: what it reports of how a genome behaved."""
        return {}

    def score_columns(self) -> Columns:
        return Columns({"fitness": Metric()}, self.metrics, self.traits())

    def may_be_yes_or_no(self, column: str) -> bool:
        """Whether a report should call that column a share if it is only ever 0 or 1."""
        return False

    def level(self) -> Any:
        """What an engine needs of the settings, which may change from one stage of a run to the next."""

    def check_solvable(self) -> None:
        """Raise `NoSolutionError` if evolving would be in vain."""


class Simulation(Problem):
    """A problem in which agents play episodes, so that each genome needs a brain."""

    @abstractmethod
    def body(self) -> Body: ...

    @abstractmethod
    def make_view(self) -> View: ...

    def sensed(self, observation: Mapping[str, Any]) -> tuple[Any, Any]:
        """The senses in a dict that a user gives to a champion, and its mask or None."""
        return from_pettingzoo(observation)


def from_pettingzoo(observation: Mapping[str, Any]) -> tuple[Any, Any]:
    return observation.get("observation", observation), observation.get("action_mask")
