"""A Gymnasium environment as a problem. Gymnasium is imported only when one is asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from evolarium.core.body import Body
from evolarium.core.errors import InputError, blame, require
from evolarium.core.scene import Moment, Scene
from evolarium.core.settings import SettingError
from evolarium.core.types import Array
from evolarium.worlds.problem import Metric
from evolarium.worlds.user.base import Origin, UserProblem

if TYPE_CHECKING:
    from gymnasium import Env
    from gymnasium.envs.registration import EnvSpec

PREFIX = "gym:"
MAX_SENSES = 100_000
_USUAL_MAX_STEPS = 1000
_SURVEY_STEPS, _SURVEY_NUMBERS = 2000, 10_000_000
_HOLDS = (1, 4, 16)  # steps for which the survey repeats an action: a jitter alone goes nowhere


class Environment(UserProblem):
    """Any Gymnasium environment whose observations flatten, and whose actions are Discrete or Box."""

    presets: ClassVar = Path(__file__).with_name("presets") / "environment"
    metrics: ClassVar = {"return": Metric(), "steps": Metric()}
    registration: ClassVar[EnvSpec]

    arguments: dict[str, Any] = Field({}, description="For gymnasium.make, as in {g = 9.81}.")
    max_steps: int | None = Field(
        None, ge=1, description=f"An episode's time limit: the environment's own, or else {_USUAL_MAX_STEPS}."
    )
    action_reach: float = Field(1.0, gt=0, le=1e30, description="An unbounded action stays within plus or minus this.")
    sense_scales: tuple[tuple[float, float], ...] | None = Field(
        None, description="A [centre, spread] for each sense, measured in random play unless given; [] for none."
    )
    _body: Body = PrivateAttr()

    @classmethod
    def preferences(cls) -> Mapping[str, Any]:
        return (
            {}
            if cls.registration.reward_threshold is None
            else {"stop.target": float(cls.registration.reward_threshold)}
        )

    @model_validator(mode="after")
    def _meet_the_environment(self) -> Self:
        with self.blamed(), closing(self.make()) as env:
            senses, actions = self._sense_names(env.observation_space), self._actions(env.action_space)
            if self.sense_scales is None:
                vars(self)["sense_scales"] = _survey(env, len(senses))  # the model is frozen, but not yet finished
        scales = self.sense_scales or ()
        if len(scales) not in (0, len(senses)) or any(spread <= 0 for _, spread in scales):
            raise SettingError("sense_scales", f"should be {len(senses)} pairs of a centre and a positive spread.")
        self._body = Body(senses, sense_scales=scales, **actions)
        return self

    def body(self) -> Body:
        return self._body

    def make(self, **more: Any) -> Env[Any, Any]:
        import gymnasium

        limit = self.max_steps or self.registration.max_episode_steps or _USUAL_MAX_STEPS
        return gymnasium.make(self.registration, limit, disable_env_checker=True, **self.arguments | more)

    def scene(self, moment: Moment, level: Any) -> Scene:
        env, total, steps = moment.state
        with self.blamed():
            picture: Any = env.render() if env.render_mode == "rgb_array" else None
        notes = {"return": f"{total:.4g}", "steps": f"{steps:,}"}
        if picture is None:
            return Scene(1, 1, notes=notes)
        return Scene(picture.shape[1], picture.shape[0], ground=np.ascontiguousarray(picture, np.uint8), notes=notes)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn a failure of the environment into one message."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            old = "expected 5, got 4" in str(error) or "unexpected keyword argument 'seed'" in str(error)
            hint = " It has the old Gym API: reset should take seed= and give 2 values, and step should give 5."
            raise InputError(f"{self.origin.name} failed.{hint * old} {blame(error)}") from error

    def _sense_names(self, space: Any) -> tuple[str, ...]:
        from gymnasium.spaces import flatdim

        if not space.is_np_flattenable:
            raise InputError(f"{self.origin.name} observes {space}, which does not flatten to a fixed length.")
        if not 1 <= (count := flatdim(space)) <= MAX_SENSES:
            raise InputError(f"{self.origin.name} observes {count:,} numbers; the limit is {MAX_SENSES:,}.")
        return tuple(f"observation_{index}" for index in range(count))

    def _actions(self, space: Any) -> dict[str, Any]:
        from gymnasium.spaces import Box, Discrete

        if isinstance(space, Discrete):
            first = int(space.start)
            return {"actions": tuple(f"action_{first + index}" for index in range(int(space.n))), "first_action": first}
        if not isinstance(space, Box):
            raise InputError(f"{self.origin.name} acts in {space}, but only Discrete and Box actions can be evolved.")
        low, high, reach = space.low.ravel().astype(float), space.high.ravel().astype(float), self.action_reach
        low = np.where(low > -1e30, low, np.minimum(-reach, high - 2 * reach))
        high = np.where(high < 1e30, high, np.maximum(reach, low + 2 * reach))
        bounds = tuple(zip(low.tolist(), high.tolist(), strict=True))
        names = tuple(f"action_{index}" for index in range(len(bounds)))
        return {"actions": names, "continuous": True, "action_bounds": bounds}


def _survey(env: Env[Any, Any], senses: int) -> tuple[tuple[float, float], ...]:
    """The mean and spread of each sense under random actions. A sense that is only ever 0 or 1 is left as it is."""
    from gymnasium.spaces import flatten

    seen: Array = np.empty((min(_SURVEY_STEPS, _SURVEY_NUMBERS // senses), senses))
    env.action_space.seed(0)
    episode, over = -1, True
    for row in range(len(seen)):
        if over:
            episode, over, action = episode + 1, False, env.action_space.sample()
            observation, _ = _pair(env.reset(seed=episode))
        else:
            action = action if row % _HOLDS[episode % len(_HOLDS)] else env.action_space.sample()
            observation, _, terminated, truncated, _ = env.step(action)
            over = terminated or truncated
        seen[row] = flatten(env.observation_space, observation)
    if not np.isfinite(seen).all():
        raise ValueError(f"observation {np.argmin(np.isfinite(seen).all(axis=0))} is not finite")
    switch, centres, spreads = np.isin(seen, (0, 1)).all(axis=0), seen.mean(axis=0), seen.std(axis=0)
    spreads = np.where(spreads > 1e-6 * abs(centres), spreads, np.maximum(abs(centres), 1))
    scales = zip(np.where(switch, 0, centres), np.where(switch, 1, spreads), strict=True)
    return tuple((float(f"{centre:.7g}"), float(f"{spread:.4g}")) for centre, spread in scales)


def _pair(answer: Any) -> tuple[Any, Any]:
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise TypeError("reset should return (observation, info), and not only an observation as in the old Gym API")
    return answer


def environment(identity: str) -> type[UserProblem]:
    require("gym", "gymnasium")
    from importlib import import_module

    import gymnasium

    module, _, registered = identity.rpartition(":")
    try:
        if module:
            import_module(module)
        versions = [key for key, spec in gymnasium.registry.items() if key.rpartition("-v")[0] == registered]
        return _define(PREFIX + identity, gymnasium.spec(versions[-1] if versions else registered))
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"There is no environment {identity}. {error}") from None


def _define(name: str, found: EnvSpec) -> type[UserProblem]:
    class Registered(Environment):
        origin: ClassVar = Origin(name, "", partial(_define, name, found))
        registration: ClassVar = found

    return Registered
