"""How a world is drawn, and played by a person. Training never looks here."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from evolarium.core.scene import Moment, Scene


class Key(NamedTuple):
    label: str
    action: int
    value: float = 1
    """What it adds to that action, where actions are continuous."""


class Controls(NamedTuple):
    """How a person plays agent 0."""

    keys: Mapping[str, Key]
    """By name: `arrowleft`, `arrowright`, `arrowup`, `arrowdown` or `space`."""
    help: str
    pace: int
    """Ticks a second."""
    preset: str
    """Gives the rules, and evolves any other agents."""
    idle: int = 0
    """The action chosen when no key is pressed."""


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
