"""Environments that keep something through `reset`, end at limits of their own, or sense what is not a number."""

import itertools
import shutil
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import evolarium as evo
from evolarium.jit.random import Purpose, derive, stream_key
from evolarium.runs.config.sources import build_config
from helpers import outcome

# With given scales, all these runs share one compiled brain.
QUICK = {"scoring.test_episodes": 8, "scoring.validation_episodes": 4, "world.sense_scales": []}


class Walk(gymnasium.Env):
    """Six steps along a line, each of which is paid for being near the goal."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = spaces.Discrete(2)
    length = 6

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = 0.0, self.np_random.uniform(-3, 3)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.place += 2 * action - 1
        self.steps += 1
        return self.observe(), self.reward(), self.steps == self.length, False, {}

    def observe(self):
        return np.array([self.place, self.goal])

    def reward(self):
        return -abs(self.goal - self.place)


class Sticky(Walk):
    last = 0

    def step(self, action):
        self.last = self.last if self.np_random.random() < 0.1 else action
        return super().step(self.last)


class Centred(gymnasium.ObservationWrapper):
    mean = 0.0

    def observation(self, observation):
        self.mean += (observation - self.mean) / 1000
        return observation - self.mean


class Curriculum(Walk):
    """The end of an episode pays more once there have been enough of them."""

    def __init__(self, after):
        self.after = after
        self.episodes = 0

    def reward(self):
        self.episodes += self.steps == self.length
        return super().reward() + (self.steps == self.length and self.episodes > self.after)


class Novelty(Walk):
    def __init__(self):
        self.visits = {}

    def reward(self):
        self.visits[self.place] = self.visits.get(self.place, 0) + 1
        return 1 / self.visits[self.place]


class SeededOnce(Walk):
    def __init__(self):
        self.dice = np.random.default_rng(1)

    def reward(self):
        return super().reward() + self.dice.normal()


def scaled_by_a_closure():
    seen = []
    return wrappers.TransformReward(Walk(), lambda reward: seen.append(reward) or reward - np.mean(seen))


def train(factory, generations=2, workers=1, **settings):
    settings = QUICK | {f"world.{name}": value for name, value in settings.items()}
    return evo.train(factory, settings=settings, generations=generations, workers=workers)


def mean_return_in_new_copies(run, factory):
    totals = np.zeros(run.report.episodes)
    for episode in range(len(totals)):
        env = factory()
        observation, _ = env.reset(seed=derive(stream_key(0, 0, Purpose.TEST), episode) >> 32)
        for _ in range(Walk.length):
            observation, reward, *_ = env.step(run.champion.act(observation))
            totals[episode] += reward
    return totals.mean()


@pytest.mark.parametrize(
    ("factory", "named"),
    [
        (lambda: wrappers.NormalizeObservation(Walk()), "NormalizeObservation keeps .* Leave that wrapper out"),
        (lambda: wrappers.ClipReward(wrappers.NormalizeReward(Walk()), -9, 9), "NormalizeReward keeps"),
        (lambda: Centred(gymnasium.make("MountainCar-v0")), r"remembers earlier episodes, in Centred\.mean\. "),
        (partial(Curriculum, after=25), "remembers earlier episodes, in Curriculum.episodes"),
        (scaled_by_a_closure, "remembers earlier episodes, in TransformReward.*func"),
        (Novelty, "remembers earlier episodes, in Novelty.visits"),
        (SeededOnce, "remembers earlier episodes, in SeededOnce.dice"),
    ],
)
def test_state_that_builds_up_is_refused_by_name_before_the_run(factory, named):
    with pytest.raises(evo.InputError, match=named):
        build_config(factory, None, QUICK)


def test_state_that_shows_only_late_stops_the_run_and_the_advice_works():
    late = partial(Curriculum, after=150)
    with pytest.raises(evo.InputError, match=r"Curriculum\.episodes.*world\.copies=fresh"):
        train(late, generations=20)
    run = train(late, generations=20, copies="fresh")
    assert run.metrics["return"].mean == pytest.approx(mean_return_in_new_copies(run, late))


def test_the_closing_report_is_checked(monkeypatch):
    monkeypatch.setattr("evolarium.engine.gymnasium._FIRST_CHECK", 10**9)
    with pytest.raises(evo.InputError, match="remembers earlier episodes"):
        train(partial(Curriculum, after=150), generations=20)


def test_an_action_that_sticks_across_resets_gives_one_result_for_any_workers(monkeypatch, caplog):
    monkeypatch.setattr("evolarium.engine.parallel.distributed._WORTH_STARTING", 0)
    monkeypatch.setattr("evolarium.engine.parallel.distributed._WORTH_SENDING", 0)
    run = train(Sticky)
    assert "each will be played in a new copy" in caplog.text
    assert run.metrics["return"].mean == pytest.approx(mean_return_in_new_copies(run, Sticky))
    assert outcome(train(Sticky, workers=2)) == outcome(run)


class Simulated(Walk):
    """As Box2D does, its simulator keeps something that cannot be seen. It also counts its episodes, for a log."""

    def __init__(self, after=0):
        self.simulator = (1e-3 * max(step - after, 0) for step in itertools.count())
        self.episodes = 0

    def reward(self):
        self.episodes += self.steps == self.length
        return super().reward() + next(self.simulator)


def test_what_a_simulator_keeps_is_not_refused_but_left_behind(caplog):
    assert build_config(Simulated, None, QUICK).world.copies == "fresh"
    late = partial(Simulated, after=2000)
    run = train(late, generations=20)
    assert "scored differently in a new copy" in caplog.text
    assert run.metrics["return"].mean == pytest.approx(mean_return_in_new_copies(run, late))


def frozen():
    env = wrappers.NormalizeObservation(Walk())
    env.update_running_mean = False
    return env


@pytest.mark.parametrize(
    "world",
    [
        frozen,
        lambda: wrappers.RecordEpisodeStatistics(wrappers.FrameStackObservation(wrappers.StickyAction(Walk(), 0.5), 2)),
        *("gym:Acrobot-v1", "gym:MountainCarContinuous-v0", "gym:Blackjack-v1", "gym:FrozenLake-v1", "gym:Taxi"),
    ],
)
def test_a_sound_environment_keeps_one_copy_and_hears_nothing(world, caplog):
    assert build_config(world, None, QUICK).world.copies == "checked"
    assert not caplog.text


def test_luck_that_shows_only_in_rewards_is_named(caplog):
    build_config(lambda: wrappers.TransformReward(Walk(), lambda _: np.random.default_rng().random()), None, QUICK)
    assert "cannot be repeated" in caplog.text


class Endless(Walk):
    length = None


class Data(Walk):
    length = 1200


class Truncating(Endless):
    def step(self, action):
        observation, reward, *_ = super().step(action)
        return observation, reward, False, self.steps == 1300, {}


class Balancing(Walk):
    """Random play never gets as far as its limit."""

    max_steps = 5000


@pytest.mark.parametrize(
    ("factory", "limit"),
    [
        (lambda: wrappers.TimeLimit(Endless(), 3000), 3000),
        (lambda: wrappers.RecordEpisodeStatistics(wrappers.TimeLimit(Walk(), 3000)), 3000),
        (Data, 1200),
        (Truncating, 1300),
        (Balancing, 5000),
        (Walk, 1000),
    ],
)
def test_an_environments_own_time_limit_holds_whether_or_not_it_is_registered(factory, limit, monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Own-v0", gymnasium.envs.registration.EnvSpec("Own-v0", factory))
    assert [build_config(world, None, QUICK).world.time_limit for world in (factory, "gym:Own-v0")] == [limit] * 2


def test_the_limit_is_played_to_and_stored():
    def limited():
        return wrappers.TimeLimit(Endless(), 1100)

    run = evo.train(limited, settings=QUICK | {"search.population": 4}, generations=1, workers=1)
    assert evo.load(shutil.copytree(run.path, "copy"), world=limited).evaluate(episodes=1).metrics["steps"].mean == 1100


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_sense_that_is_not_finite_in_a_late_episode_stops_the_run(value):
    class Blinded(Walk):
        observation_space = spaces.Dict({"goal": spaces.Box(-3, 3), "radar": spaces.Box(-np.inf, np.inf)})

        def observe(self):
            is_training = self.np_random_seed > 10_000
            return {"goal": [self.goal], "radar": [value if is_training and self.steps == 2 else self.place]}

    with pytest.raises(
        evo.InputError, match=rf"observation_1, which is in observation\['radar'\], was {value} after 2"
    ):
        train(Blinded)


def test_only_senses_that_a_brain_would_take_must_be_finite():
    def blind_after(steps):
        return lambda: wrappers.TransformObservation(
            env := Walk(), lambda seen: seen * (np.nan if env.steps == steps else 1), None
        )

    assert np.isfinite(build_config(blind_after(Walk.length), None, {}).world.sense_scales).all()
    with pytest.raises(evo.InputError, match="the sense observation_0 was nan after 3 steps"):
        build_config(blind_after(3), None, {})


@pytest.mark.parametrize(("offset", "is_lost"), [(3_000_000, False), (1e10, True)])
def test_a_sense_far_from_zero_is_scaled_or_else_named(offset, is_lost, caplog):
    config = build_config(lambda: wrappers.TransformObservation(Walk(), lambda seen: seen + offset, None), None, {})
    assert ("float32" in caplog.text) == is_lost
    assert is_lost or config.world.sense_scales[1] == pytest.approx((offset, 1.7), abs=0.4)
