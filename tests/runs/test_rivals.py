"""A user's world with several agents: rivals are judged against others, and partners with their own copies."""

import json
from pathlib import Path

import pytest

import evolarium as evo
from helpers import cli_here, outcome

BIDS = """
SENSES, ACTIONS, CONTINUOUS, AGENTS = ["one"], ["bid"], True, 2
STATE, METRICS = {"bids": (float, 2)}, ["won"]
SETTINGS = {"own": 1.0, "other": -1.0, "gap": 0.0, "prize": 1.0}
def reset(state, level, rng): pass
def sense(state, level, agent, senses): senses[0] = 1
def step(state, level, actions, rng):
    state.bids[0], state.bids[1] = actions[0, 0], actions[1, 0]
    return True
def score(state, level, agent, result):
    mine, theirs = state.bids[agent], state.bids[1 - agent]
    result.fitness = level.own * mine + level.other * theirs - level.gap * abs(mine - theirs)
    result.won = level.prize * (0.5 if mine == theirs else 1.0 * (mine > theirs))
"""
SLOW = {"search.learning_rate": 0.002}  # so that late generations are plainly better than early ones


def bids(more="", name="bids.py"):
    Path(name).write_text(BIDS + more, "utf-8")
    return name


def bid(player):
    return player.act([1]).item()


@pytest.mark.parametrize("more", ["", "DETERMINISTIC = True"])
@pytest.mark.parametrize("seating", [{}, {"scoring.seating": "shared"}])
def test_the_champion_of_a_zero_sum_game_is_a_late_one_and_beats_random_players(seating, more):
    run = evo.train(bids(more), settings=SLOW | seating, generations=60)
    first, last = bid(run.best(1)), bid(run.best(60))
    assert last > first + 0.3
    assert bid(run.champion) > last - 0.1 * (last - first)
    won = run.metrics["won"]
    chance = (bid(run.champion) + 1) / 2  # that a uniform bid is lower
    assert won.mean == pytest.approx(chance, abs=won.high - won.low)


def test_a_rival_that_trains_only_against_itself_is_still_chosen_and_scored_against_others():
    run = evo.train(bids(), settings={"scoring.seating": "alone", "search.name": "ga"}, generations=40)
    assert bid(run.champion) == pytest.approx(max(bid(run.best(number)) for number in range(1, 41)), abs=0.02)
    assert run.metrics["won"].low < run.metrics["won"].high


def test_a_bad_player_gets_a_bad_report():
    run = evo.train(bids(), settings={"world.own": -1, "world.other": 1}, generations=30)
    assert run.metrics["won"].high < 0.1


def test_a_shared_gain_does_not_hide_a_contest():
    run = evo.train(bids(), settings={"world.other": 0.9}, generations=5)
    assert run.report.against == "random"


@pytest.mark.parametrize("own", [0.0, 0.05])
def test_partners_are_judged_with_their_own_copies(own):
    agreeing = {"world.own": own, "world.other": 0, "world.gap": 1, "world.prize": 0}
    run = evo.train(bids(), settings=agreeing, generations=3)
    assert run.report.against == ""
    assert run.history["fitness_median"][0] > -0.06  # with strangers, the gap would cost far more


@pytest.mark.parametrize(("declared", "against"), [(True, "random"), (False, "")])
def test_a_world_may_say_whether_its_agents_compete(declared, against):
    settings = {"world.other": -1 + 2 * declared}  # from which the opposite would be found
    assert evo.train(bids(f"COMPETITIVE = {declared}"), settings=settings, generations=1).report.against == against


def test_rivals_resume_exactly_and_meet_any_opponent():
    whole, half = (evo.train(bids(), settings=SLOW, generations=count, workers=count // 12) for count in (24, 12))
    assert outcome(evo.resume(half.path, world="bids.py", generations=24)) == outcome(whole)
    early = evo.train("bids.py", settings=SLOW, generations=1)
    assert whole.evaluate(against=early.path).metrics["won"].mean == 1
    assert whole.evaluate(against="self").metrics["won"].mean == 0.5
    assert whole.evaluate(against="random") == whole.report
    assert json.loads(cli_here("eval", whole.path, "--world=bids.py", "--json").stdout)["against"] == "random"


def crowd(agents, fitness, **settings):
    """Each agent bids for 200 steps, and `fitness` may use their mean `bids`."""
    Path("crowd.py").write_text(
        f"""
SENSES, ACTIONS, CONTINUOUS, AGENTS, MAX_STEPS = ["one"], ["bid"], True, {agents}, 200
STATE = {{"bids": (float, {agents})}}
def reset(state, level, rng): pass
def sense(state, level, agent, senses): senses[0] = 1
def step(state, level, actions, rng):
    for agent in range(AGENTS): state.bids[agent] += actions[agent, 0] / MAX_STEPS
def score(state, level, agent, result):
    bids = state.bids
    result.fitness = {fitness}
""",
        "utf-8",
    )
    return evo.train("crowd.py", settings={"search.name": "ga", "search.population": 30} | settings, generations=12)


@pytest.mark.parametrize(
    ("agents", "fitness", "settings", "against"),
    [
        (5, "(bids[0] - bids[1]) * (1 if agent == 0 else -1)", {}, "random"),  # one against four
        (2, "(bids[agent] > 0.9) - (bids[1 - agent] > 0.9)", {}, "random"),  # random players never score
        (2, "bids[0] > 0.9 and bids[1] > 0.9", {}, ""),  # nor do they here
        (2, "bids[1 - agent]", {}, ""),  # each can only help the other
        (3, "bids[agent]", {}, ""),
        (2, "5 * (bids[0] + bids[1]) + (bids[agent] > bids[1 - agent])", {"scoring.seating": "shared"}, "random"),
    ],
)
def test_whether_agents_compete_is_found_from_how_they_play(agents, fitness, settings, against):
    run = crowd(agents, fitness, **settings)
    assert run.report.against == run.evaluate(episodes=2).against == against


def test_a_sweep_scores_all_its_runs_against_the_same_opponent():
    world = bids("METRICS = []")
    Path(world).write_text(Path(world).read_text("utf-8").replace("result.won", "won"), "utf-8")
    _, partners = evo.sweep(world, vary={"world.other": [-1, 1]}, seeds=1, generations=30, out="sweep").rows
    assert evo.load("sweep/world.other=1/seed-0").metrics["fitness"].mean == pytest.approx(2, abs=0.1)
    assert partners.metrics["fitness"].mean == pytest.approx(1, abs=0.1)  # a random partner bids 0 on average
