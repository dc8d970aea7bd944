"""What the three interfaces share: a world that is stepped from outside, with its agents known by their seats."""

import operator
from typing import Any

import gymnasium
import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.scene import Moment
from evolarium.core.types import Array
from evolarium.engine.stepper import Stepper
from evolarium.gym.actions import ActionReader
from evolarium.runs.config.model import table_of
from evolarium.runs.config.sources import build_config
from evolarium.worlds.base import TERMINATED, World
from evolarium.worlds.lookup import Code

_PICTURE_PIXELS = 480


class Episodes:
    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}

    def __init__(self, world: Code, preset: str | None, render_mode: str | None, settings: dict[str, Any]) -> None:
        found = build_config(world, preset, {f"world.{key}": value for key, value in settings.items()}).world
        if not isinstance(found, World):
            raise InputError(f"{world} is an environment already.")
        if found.has_only_a_design:
            raise InputError(f"{world} has only a DESIGN. An environment needs SENSES and ACTIONS.")
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"render_mode should be None or 'rgb_array', but got {render_mode!r}.")
        self.world = found
        self.render_mode = render_mode
        self._body = found.body()
        self._stepper = Stepper(found)
        found.say_why_uncompiled()
        self._view = found.make_view()
        self._reader = ActionReader(self._body)
        self.metadata = self.metadata | {"name": table_of(found)["name"], "render_fps": self._view.pace}
        self._ending = TERMINATED  # 0 while an episode is under way
        self._rewarded: list[float] = []  # each agent's rewards so far, added up
        self._deaths_are_final = True

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from evolarium.render.painter import paint

        moment = Moment(self._stepper.states[0], self._stepper.senses)
        return np.array(paint(self._view.draw(moment), _PICTURE_PIXELS))

    def _senses_space(self) -> gymnasium.Space[Any]:
        return gymnasium.spaces.Box(-self.world.sense_limit, self.world.sense_limit, self._body.observation_shape)

    def _begin(self, generator: np.random.Generator) -> None:
        self._stepper.reset(int(generator.integers(2**63)))
        self._ending = 0
        self._rewarded = [0.0] * self.world.agents

    def _require(self, under_way: object) -> None:
        if not under_way:
            raise gymnasium.error.ResetNeeded("Call reset before the first step, and after an episode has ended.")

    def _choose(self, seat: int, action: Any) -> None:
        self._stepper.actions[seat] = self._reader.read(action, self._stepper.allowed[seat])

    def _tick(self) -> None:
        self._ending = self._stepper.step()
        if self._ending:
            self._stepper.sense_the_end()

    def _rewards(self) -> list[float]:
        """Each agent's gain in fitness since this was last called."""
        before = self._rewarded
        self._rewarded = self._stepper.results["fitness"].tolist()
        return list(map(operator.sub, self._rewarded, before))

    def _senses(self, seat: int) -> Array:
        return self._stepper.senses[seat].clip(-self.world.sense_limit, self.world.sense_limit)

    def _mask(self, seat: int) -> Array:
        return self._stepper.allowed[seat].astype(np.int8)

    def _terminated(self, seat: int) -> bool:
        return bool(self._ending & TERMINATED or (self._deaths_are_final and not self._stepper.living[seat]))

    def _truncated(self, seat: int) -> bool:
        return bool(self._ending) and not self._terminated(seat)

    def _metrics(self, seat: int) -> dict[str, Any]:
        result = self._stepper.results[seat]
        return {name: float(result[name]) for name in self.world.metrics}
