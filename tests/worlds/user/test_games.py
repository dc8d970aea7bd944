"""Legal moves, turns, several choices at once, and contests in a user's world."""

import json
from pathlib import Path

import numpy as np
import pytest

import evolarium as evo
from evolarium.engine.backend import Backend
from evolarium.engine.cpu import CpuEngine
from evolarium.runs.config.sources import build_config
from evolarium.runs.matchmaking import Matchmaker
from helpers import SMALL, cli_here, game, outcome

TINY = SMALL | {"scoring.episodes": 2, "scoring.validation_episodes": 4, "scoring.test_episodes": 6}
UNCOMPILED = {"backend": "python", "settings": TINY, "generations": 1}


def test_self_play_finds_the_perfect_game_and_the_history_follows_each_opponent():
    run = evo.train(game("sticks.py"), generations=40, settings={"search.population": 32})
    assert [run.champion.act(np.eye(4)[over], [True] * 3) for over in (1, 2, 3)] == [0, 1, 2]
    assert run.history.dtype.names[-7:-1:2] == ("won_against_random", "won_against_perfect", "won_against_timid")
    assert run.history["won_against_random"][-1] > 0.85 > run.history["won_against_perfect"].max()
    assert (run.report.against, run.metrics["won"].mean > 0.9) == ("random", True)
    assert evo.load(run.path).history.tolist() == run.history.tolist(), "it opens with no code"

    answer = cli_here("eval", run.path, "--world=sticks.py", "--against=perfect", "--json")
    metrics = json.loads(answer.stdout)["metrics"]
    assert metrics["moved_first"]["mean"] == 0.5
    assert metrics["won"]["low"] < 0.5 < metrics["won"]["high"]
    assert run.evaluate(against=run).metrics["won"].mean == pytest.approx(0.5, abs=0.06)


def test_a_contest_trains_only_against_its_own_generation_and_past_champions(monkeypatch):
    met, play = [], CpuEngine.play

    def noting(engine, batch):
        if len(batch.lineups) == 20:
            met.append(batch)
        return play(engine, batch)

    monkeypatch.setattr(CpuEngine, "play", noting)
    run = evo.train(game("sticks.py"), generations=12, settings=SMALL)
    from_the_hall = []
    for number, batch in enumerate(met[:12]):
        genomes, hall = batch.teams[0], {run.best(past).genome.tobytes() for past in range(3, number + 1, 3)}
        assert not any(map(len, batch.teams[1:]))
        assert (batch.lineups[:, ::2] == batch.lineups[:, 1::2, ::-1]).all(), "each rival is met from both sides"
        rivals = [rival.tobytes() for rival in genomes[batch.lineups[0, ::2, 1]]]
        assert {*rivals} <= hall | {genome.tobytes() for genome in genomes[:20]}
        from_the_hall += [rival in hall for rival in rivals if hall]
    assert 0.3 < np.mean(from_the_hall) < 0.7


def test_only_the_other_side_explores_and_only_in_training():
    Path(name := game("sticks.py")).with_name("heaps.txt").write_text("2", "utf-8")
    matchmaker = Matchmaker(build_config(name, None, {"scoring.episodes": 4000}), Backend())
    takes_one = np.zeros((1, matchmaker.space.length), np.float32)
    schedule = matchmaker.schedule(np.uint64(1), range(4000))
    batch = matchmaker.training.batch(takes_one, schedule._replace(exploration=0.4)).part(slice(1), slice(1, None, 2))
    assert matchmaker.engine.play(batch._replace(trials=range(2000)))["last"][0, :, 0].mean() == pytest.approx(
        0.2, abs=0.03
    )
    assert matchmaker.train(takes_one, 0, -1)["won"] == pytest.approx(0.4, abs=0.02)
    assert matchmaker.training.mean(takes_one, schedule)["won"] == 0.5


def test_one_match_a_generation_changes_sides_and_a_script_can_be_the_teacher():
    settings = SMALL | {"scoring.episodes": 1, "scoring.opponent": "timid", "scoring.hall_share": 0}
    run = evo.train(game("sticks.py"), generations=4, settings=settings)
    assert run.history["moved_first_mean"].tolist() == [1, 0, 1, 0]


def test_a_contest_resumes_exactly_and_a_stopped_one_can_be_the_opponent():
    whole, part = (evo.train(game("sticks.py"), generations=n, settings=SMALL, workers=n % 3) for n in (8, 4))
    assert outcome(evo.resume(part.path, world="sticks.py", generations=8)) == outcome(whole)

    def interrupt(step):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evo.resume(part.path, world="sticks.py", generations=99, callback=interrupt)
    assert not evo.load(part.path).finished
    assert whole.evaluate(against=part.path, episodes=10).episodes == 10


def test_random_takes_each_legal_action_as_often():
    Path(name := game("sticks.py")).with_name("heaps.txt").write_text("2", "utf-8")
    matchmaker = Matchmaker(build_config(name, None, {}), Backend())
    takes_one = np.zeros((1, matchmaker.space.length), np.float32)
    scores = matchmaker.sides.play(takes_one, matchmaker.schedule(np.uint64(1), range(4000)))
    assert (scores["won"][0, ::2].mean(), scores["won"][0, 1::2].mean()) == (0, pytest.approx(0.5, abs=0.04))
    assert scores.steps == pytest.approx(2000 * 2 + 2000 * 1.5, abs=80), "a waiting agent takes no steps"


@pytest.mark.parametrize("brain", ["recurrent", "graph", "route"])
def test_every_brain_keeps_to_the_legal_moves(brain):
    """The rules assert it. The network is tried compiled, above."""
    run = evo.train(
        game("sticks.py"),
        **UNCOMPILED | {"settings": TINY | {"brain.name": brain, "search.name": "neat" if brain == "graph" else "ga"}},
    )
    assert run.steps > 20 * 2 * 3


def test_several_choices_at_once_are_learned_within_their_flags():
    run = evo.train(game("tanks.py"), generations=100, seed=1)
    assert run.evaluate(against="wasteful").metrics["won"].mean > 0.58
    assert run.champion.body.actions == ("steer", "fire: no", "fire: yes", "gear: low", "gear: middle", "gear: high")
    assert run.champion.act([0.1, 1], [0, 1, 0, 0, 1, 0]).tolist() == [0, 0, 1]
    assert evo.check("tanks.py") == []


def test_compiled_and_uncompiled_contests_agree():
    runs = [evo.train(game("tanks.py"), **UNCOMPILED | {"backend": backend}) for backend in ("cpu", "python")]
    assert runs[0].history.tolist() == runs[1].history.tolist()


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("sticks.py", ("AGENTS = 2", "AGENTS = 3"), "sticks.py: AGENTS should be even, .* but is 3"),
        ("sticks.py", ("AGENTS = 2", ""), "AGENTS should be even, .* but is 1"),
        ("sticks.py", ('CONTEST = "last"', 'CONTEST = "lasts"'), "CONTEST names one of METRICS.*Did you mean last"),
        ("sticks.py", ('CONTEST = "last"', "CONTEST = True"), "CONTEST is not a switch"),
        ("sticks.py", ('"timid"', '"random"'), "OPPONENTS has 'random', which every world has"),
        ("sticks.py", ('"timid"', '"a,b"'), "OPPONENTS has 'a,b'"),
        ("sticks.py", ("def perfect(state, level, agent, rng)", "def perfect(state)"), "'perfect', which should be"),
        (
            "sticks.py",
            ("agent, allowed)", "agent)"),
            r"legal should be a function: def legal\(state, level, agent, all",
        ),
        (
            "sticks.py",
            ("def perfect(state, level, agent, rng)", "def sense_action(a, b, c, d, e): ...\ndef perfect(*_)"),
            "takes the place of sense",
        ),
        (
            "sticks.py",
            ("max(state.sticks % 4 - 1, 0)", "2 if state.sticks < 3 else max(state.sticks % 4 - 1, 0)"),
            "line 46: the opponent perfect returned an action that is not",
        ),
        ("sticks.py", ("return max(state.sticks % 4 - 1, 0)", "pass"), "line 46: the opponent perfect returned an act"),
        ("sticks.py", ("max(state.sticks % 4 - 1, 0)", "0.5"), "line 46: the opponent perfect returned an action"),
        ("sticks.py", ("AGENTS = 2", 'AGENTS = 2\nCONFIG = {"scoring.opponent": "timmid"}'), "Did you mean timid"),
        ("tanks.py", ('"fire": bool', '"fire": str'), "ACTIONS has 'fire': .* Give float, bool, or options"),
        ("tanks.py", ('"fire": bool', '"fire at": bool'), "ACTIONS has 'fire at', which cannot follow a dot"),
        ("tanks.py", ("AGENTS = 2", "AGENTS = 2\nCONTINUOUS = True"), "CONTINUOUS is for a list of ACTIONS"),
        (
            "tanks.py",
            ("def sense(state, level, agent,", "def sense_action(state, level, agent, action,"),
            "needs a list",
        ),
        (
            "tanks.py",
            ("3.0, state.shells[agent] > 0, 1", "3.0, True, 1"),
            r"not legal.\n.*\n.*tuple of \(steer, fire, gear",
        ),
        (
            "tanks.py",
            ("state.tick % 3 != agent", "False", "state.tick % 3 == tank", "True"),
            "line 20: nobody may move",
        ),
    ],
)
def test_a_mistake_gets_one_message(name, changes, message):
    with pytest.raises(evo.InputError, match=message):
        evo.train(game(name, *changes), **UNCOMPILED)


def test_a_game_that_nobody_may_ever_go_on_with_is_stopped_at_its_line():
    stuck = game(
        "sticks.py",
        "    assert actions[1",
        "    if state.sticks == 0:\n        return False\n    assert actions[1",
        "return state.sticks == 0",
        "return False",
    )
    with pytest.raises(evo.InputError, match=r"sticks.py, line 24: nobody may move.*\n +def legal"):
        evo.train(stuck)
    assert "nobody could move" in " ".join(evo.check(stuck, settings={"world.max_steps": 50}))


def test_an_opponent_that_returns_the_wrong_form_is_named():
    with pytest.raises(evo.InputError, match=r"the opponent wasteful returned \(3.0, True\)"):
        evo.train(game("tanks.py", "> 0, 1\n", "> 0\n"), settings=TINY)


def test_reading_a_choice_by_its_index_is_answered_with_the_names():
    with pytest.raises(evo.InputError, match=r"(?s)line 39: .*actions\[agent\].NAME .* steer, fire, gear"):
        evo.train(game("tanks.py", "action.steer * level", "actions[tank, 0] * level"))


def test_a_world_may_have_its_own_use_for_the_newer_names():
    source = (
        evo.new("old").read_text("utf-8").replace("    state.x += state.drift\n", "    state.x += legal(state.drift)\n")
    )
    own = "IDLE, OPPONENTS, KEYS = range(3)\ndef load(path):\n    return OPPONENTS + KEYS + IDLE\nSIZE = load('x')\n"
    Path("old.py").write_text(f"{source}\n{own}def legal(drift):\n    return drift\n", "utf-8")
    assert not evo.train("old.py", **UNCOMPILED).champion.body.masked


def test_go_explore_counts_moves_and_not_the_ticks_between_them():
    Path("lock.py").write_text(
        """
SENSES, ACTIONS, STATE = ("none",), ("a", "b", "c"), {"right": int, "tick": int}
DETERMINISTIC, NICHES, METRICS = True, 31, ("open",)
CONFIG = {"brain.name": "route", "brain.moves": 4, "search.name": "explore", "search.population": 32}
def reset(state, level, rng): pass
def legal(state, level, agent, allowed):
    for action in range(3):
        allowed[action] = state.tick % 3 == 2 and action != (state.right + 1) % 3
def sense(state, level, agent, senses): pass
def step(state, level, actions, rng):
    state.tick += 1
    if actions[0] == state.right % 3:
        state.right += 1
        return state.right == 30
    return actions[0] >= 0
def score(state, level, agent, result): result.fitness, result.open = state.right, state.right == 30
def niche(state, level): return state.right
""",
        "utf-8",
    )
    assert evo.train("lock.py", generations=200).metrics["open"].mean == 1
