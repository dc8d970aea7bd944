"""How a world is drawn, and played by a person. Training never looks here."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from evolarium.core.scene import Moment, Scene
from evolarium.core.types import Array, Record


class Key(NamedTuple):
    label: str
    action: int
    """Its index in the body's `actions`."""
    value: float = 1
    """What it adds to that action, if that is a number."""


class Controls(NamedTuple):
    """How a person plays one agent."""

    keys: Mapping[str, Key]
    """By name: `arrowleft`, `arrowright`, `arrowup`, `arrowdown`, `space`, or one character in lower case."""
    help: str
    pace: int
    """Ticks a second."""
    preset: str = "default"
    """Gives the rules, and evolves any other agents."""
    idle: tuple[int, ...] = ()
    """The actions that are chosen when no key is pressed: at most one for each choice."""
    real_time: bool = True
    """If not, the game waits at each of the person's turns."""
    repeats: bool = False
    """A key that is held chooses its action again in each tick. One for a number always does."""
    ending: Callable[[Record, bool], str] = lambda state, over: ""
    """From the state, and whether the episode is over: a word for how the person's game has ended, if it has."""
    draw_action: Callable[[Record, int], Scene] | None = None
    """Where on the board a legal action would act, in a game that is played by clicking."""
    most_ticks: int | None = None
    """After which the game is cut off."""


class View(NamedTuple):
    draw: Callable[[Moment], Scene]
    """Ordinary Python, which is not compiled."""
    pace: int = 30
    """Ticks a second in a replay."""
    featured: tuple[str, ...] = ()
    """The numeric settings that the viewer offers."""
    controls: Controls | None = None
    click: Callable[[complex], Mapping[str, Any] | None] = lambda place: None
    """The settings that a click on this place of the scene changes, if it changes any."""
    hint: str = ""
    """Says what a click does."""
    places: Callable[[Record], Array] | None = None
    """Where each agent is in a state, so that one can be clicked."""
    together: bool | None = None
    """Whether a generation makes sense as ghosts in one picture. If this is None, its scenes decide."""
    names: tuple[str, ...] = ()
    """What each agent is called, such as its colour."""
