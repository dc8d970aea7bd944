"""Exported brains act as the engine does."""

import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.brains.scaling import scaled
from evolarium.core.body import Body, Branch
from evolarium.engine.player import Player
from evolarium.exports.blueprint import blueprint
from evolarium.exports.c import c_header
from evolarium.exports.csharp import csharp_class
from evolarium.exports.javascript import javascript_module
from evolarium.exports.model import onnx_model
from evolarium.exports.statements import Dialect
from evolarium.render.replay import Replayer
from growing import grown
from helpers import ROOT, SMALL, cli_here
from runtimes import C_FLAGS, RUNTIMES, call, parts

RUNS = {
    "mlp": ("snake", {"preset": "classic", "generations": 30}),
    "recurrent": ("forage", {"brain": evo.Recurrent(), "generations": 6, "settings": SMALL}),
    "graph": ("snake", {"preset": "neat", "generations": 40, "settings": SMALL | {"search.add_unit_rate": 0.8}}),
    "reflex": ("arena", {"preset": "classic", "generations": 10, "settings": {"scoring.test_episodes": 2}}),
}
NASTY = ("*/ #error\n", "ends in \\", "??/", '"; } \u2028 \0 é 🐼')
STEERING = Body(
    NASTY, NASTY[:2], True, sense_scales=((5, 2), (0, 1), (-3, 0.5), (0, 9)), action_bounds=((-2, 7), (3, 3))
)
CHOOSING = Body(NASTY, NASTY[:3], first_action=-1)
BRANCHES = Branch("*/", 0), Branch("gear", 3), Branch("fire", 2), Branch("turn", 0)
BRANCHING = Body(NASTY, tuple("abcdefg"), branches=BRANCHES)
COUNTING = Body(
    NASTY,
    tuple("abcdefg"),
    branches=(Branch("from 1", 3), Branch("from -1", 2), Branch("from -4", 2)),
    action_bounds=((1, 3), (-1, 0), (-4, -3)),
    action_dtype="int64",
    masked=True,
)
RATING = Body(NASTY, NASTY[:3], masked=True, rated=True)
WRITERS = {
    "onnx": lambda plan, _: onnx_model(plan),
    "c": c_header,
    "csharp": csharp_class,
    "javascript": lambda plan, _: javascript_module(plan),
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @cache
    def record(brain):
        """A run, and 10,000 of its champion's observations and actions as the engine played them."""
        world, options = RUNS[brain]
        run = evo.train(world, out=tmp_path_factory.mktemp(brain), workers=1, **options)
        replayer = Replayer(run.config)
        alive = run.config.world.rules().alive
        rows = []
        actions = []
        for episode in range(10_000):
            replay = replayer.replay(run.champion.genome[None], episode)
            while not replay.over and alive(replay.lane.state, 0):
                rows.append([replay.ticks == 0, *replay.lane.senses[0]])
                actions.append(replay.lane.actions[0].copy())
                replay.advance(1)
            if len(rows) >= 10_000:
                break
        return run, np.array(rows[:10_000], np.float32), np.array(actions[:10_000])

    return record


@pytest.mark.parametrize("to", RUNTIMES)
@pytest.mark.parametrize("brain", RUNS)
def test_10_000_recorded_observations_give_the_engines_actions(recorded, brain, to):
    (run, rows, actions), (file, runtime) = recorded(brain), RUNTIMES[to]
    evo.export(run, file, to=to)
    assert len(rows) == 10_000
    assert len(np.unique(actions)) > 1
    assert abs(runtime(file, rows, run.champion.body).ravel() - actions.ravel()).max() < 1e-4


def some_genome(brain, body):
    if isinstance(brain, evo.Graph):
        return grown(brain, body)[0]
    genes = brain.policy(body).space.genes
    return np.random.default_rng(0).uniform(genes.first_low, genes.first_high).astype(np.float32)


def write(brain, body, to):
    file = Path(RUNTIMES[to][0])
    file.write_bytes(WRITERS[to](blueprint("test", brain, body, some_genome(brain, body), to), file.stem))


def situations(body):
    """Rows for a runtime. Some have senses that tie, overflow or are not finite, and some have no flag set."""
    dice = np.random.default_rng(0)
    senses = dice.normal(0, 3, (300, np.prod(body.observation_shape)))
    is_odd = dice.random(senses.shape) < 0.03
    senses[is_odd] = dice.choice([np.nan, np.inf, -np.inf, 3e38, -3e38], is_odd.sum())
    senses[::17] = 0
    senses[5::50] = np.nan
    flags = dice.random((300, len(body.actions) * body.masked)) < dice.choice([0, 0.5, 0.9], (300, 1))
    return np.column_stack([np.arange(300) % 10 == 0, senses, flags]).astype(np.float32)


def made_finite(rows, body):
    """As the manual says that a format which cannot refuse takes them."""
    centres = [centre for centre, _ in body.sense_scales] or [0] * len(body.senses)
    usual = np.zeros(rows.shape[1], np.float32)
    usual[1 : 1 + np.prod(body.observation_shape)] = np.broadcast_to(centres, body.observation_shape).ravel()
    return np.nan_to_num(np.where(np.isnan(rows), usual, rows))


def assert_legal(action, allowed, body):
    for index, ((branch, span), value) in enumerate(zip(body.spans(), np.atleast_1d(action), strict=True)):
        low, high = body.action_bounds[index] if body.action_bounds else (body.first_action, None)
        flags = allowed[span] if body.masked else np.ones(len(span), bool)
        if not branch.options:
            assert (low <= value <= high if body.action_bounds else abs(value) <= 1) if flags[0] else value == 0
        elif flags.any():
            assert value in low + np.flatnonzero(flags)
        else:
            assert value == (low - 1 if low <= -1 < low + branch.options else -1)


@pytest.mark.parametrize(
    ("brain", "body"),
    [
        (evo.MLP(hidden=(), biases=False), replace(CHOOSING, masked=True)),
        (evo.MLP(hidden=(), biases=False), COUNTING),
        (evo.MLP(hidden=(5, 1, 3)), STEERING),
        (evo.Recurrent(cells=3, feedback=True, first_weight_limit=0.5), CHOOSING),
        (evo.Graph(recurrent=True), STEERING),
        (evo.Graph(max_hidden=0), replace(STEERING, sense_scales=())),
        (evo.MLP(hidden=(3,)), BRANCHING),
        (evo.MLP(hidden=(3,)), RATING),
        (evo.Recurrent(cells=2), RATING),
        (evo.Graph(recurrent=True), RATING),
        (evo.Recurrent(cells=3), replace(BRANCHING, masked=True)),
        (evo.Recurrent(cells=1), Body(NASTY, NASTY[:3], masked=True, first_action=1)),
        (evo.Graph(recurrent=True), Body(NASTY, NASTY[:2], True, masked=True)),
    ],
)
def test_every_format_gives_one_legal_answer(brain, body):
    rows = situations(body)
    finite = made_finite(rows, body)
    player = Player(some_genome(brain, body), scaled(brain.policy(body), body), body)
    actions = []
    for start, observation, allowed in zip(*parts(finite, body), strict=True):
        if start:
            player.reset()
        actions.append(player.act(observation, allowed if body.masked else None))
        assert_legal(actions[-1], allowed, body)
    assert len(np.unique(actions)) > 1 + body.masked
    for to, (file, runtime) in RUNTIMES.items():
        write(brain, body, to)
        given = finite if to == "javascript" else rows  # which refuses the others, as Python does
        assert abs(runtime(file, given, body).ravel() - np.ravel(actions)).max() < 1e-4, to


def test_onnx_keeps_to_the_flags_whatever_memory_it_is_given():
    write(evo.Recurrent(cells=1), replace(CHOOSING, masked=True, first_action=0), "onnx")
    inputs = {"observation": np.ones((3, 4), np.float32), "allowed": np.eye(3, dtype=bool)}
    inputs["memory"] = np.full((3, 1), np.nan, np.float32)
    assert onnxruntime.InferenceSession("brain.onnx").run(["action"], inputs)[0].tolist() == [0, 1, 2]


def test_flags_that_are_left_out_are_refused_or_else_allow_nothing():
    for to in ("c", "csharp", "javascript"):
        write(evo.MLP(hidden=()), Body(NASTY, NASTY[:3], masked=True), to)
    script = """import Brain from "./brain.mjs";
    for (const allowed of [undefined, null, [0, 1, 2]])
        try { new Brain().act([0, 0, 0, 0], allowed); } catch (error) { console.log(error.message); }"""
    assert call("node", "--input-type=module", "-e", script).count("allowed should be 3 flags") == 3

    program = """class Game { static void Main() {
        try { new Brain().Act(new float[4], null); } catch (System.ArgumentException e) { System.Console.Write(e); }
    } }"""
    Path("Game.cs").write_text(program, "utf-8")
    call("mcs", "Game.cs", "Brain.cs")
    assert "allowed needs a length of 3" in call("mono", "Game.exe")

    program = """#include <stdio.h>
    #include "brain.h"
    int main(void) { brain_state s; float x[4] = {0}; brain_reset(&s); printf("%d", brain_act(&s, x, NULL)); }"""
    Path("game.c").write_text(program, "utf-8")
    call("cc", "game.c", "-o", "c.exe")
    assert call(Path("c.exe").absolute()) == "-1"


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_a_literal_is_exact_and_a_float_in_both_languages(value):
    text = Dialect().literal(value)
    assert np.float32(text.removesuffix("f")) == value
    assert {".", "e"} & set(text)
    assert ".f" not in text


def test_any_file_name_gives_identifiers_and_several_brains_fit_in_one_program(finished):
    stems = ["class", "int", "2 fast", "蛇", "Act", "system", "my-bräin.v2", "Memory"]
    for stem in stems:
        evo.export(finished, f"{stem}.h")
        evo.export(finished, f"{stem}.cs")
    assert "class MyBrainV2 " in Path("my-bräin.v2.cs").read_text("ascii")
    includes = "".join(f'#include "{stem}.h"\n' for stem in stems)
    Path("all.c").write_text(f"{includes}int senses = MY_BRAIN_V2_SENSE_COUNT + BRAIN_2_FAST_SENSE_COUNT;\n", "utf-8")
    call("cc", *C_FLAGS, "-fsyntax-only", "all.c")
    call("c++", *C_FLAGS[1:], "-fsyntax-only", "-xc++", "all.c")
    call("mcs", "-warnaserror", "-target:library", "-out:all.dll", *(f"{stem}.cs" for stem in stems))


def test_the_command_lists_senses_and_actions_and_replaces_nothing_unasked(finished):
    assert cli_here("export", finished, "--to=c", "--out=snake.h").returncode == 0
    text = Path("snake.h").read_text("ascii")
    names = ['0 "blocked_left"', '3 "apple_angle"', '0 "left"', '1 "straight"', '2 "right"', "#ifndef"]
    assert sorted(names, key=text.index) == names
    with pytest.raises(evo.InputError, match="--force"):
        evo.export(finished, "snake.h", generation=1)
    assert Path("snake.h").read_text("ascii") == text
    evo.export(finished, "snake.h", generation=1, force=True)
    assert Path("snake.h").read_text("ascii") != text


def test_a_users_world_is_exported_without_its_code():
    run = evo.train(ROOT / "examples" / "corridor.py", generations=1, workers=1)
    evo.export(run, "brain.h")
    Path("brain.h").rename("with_code.h")
    evo.export(run.path, "brain.h")
    assert Path("brain.h").read_bytes() == Path("with_code.h").read_bytes()


def test_what_cannot_be_exported_is_refused_by_name(finished, monkeypatch):
    route = evo.train("maze", preset="classic", generations=1)
    for to, (file, _) in RUNTIMES.items():
        with pytest.raises(evo.InputError, match=f"route brain cannot be exported to {to}"):
            evo.export(route, file)
        assert not Path(file).exists()
    evo.maximize(sum, evo.Bits(4), generations=1, out="function")
    with pytest.raises(evo.InputError, match="no brain to export"):
        evo.export("function", "brain.h")
    with pytest.raises(evo.InputError, match=r"should end in \.h"):
        evo.export(finished, "brain.cs", to="c")
    with pytest.raises(evo.InputError, match="not finite"):
        blueprint("mlp", evo.MLP(hidden=()), CHOOSING, np.full(15, np.nan), "c")
    with pytest.raises(evo.InputError, match="Use onnx"):
        c_header(blueprint("mlp", evo.MLP(hidden=(2000, 2000)), CHOOSING, np.zeros(4_018_003), "c"), "brain")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(evo.InputError, match=r"\[onnx\]"):
        evo.export(finished, "brain.onnx")


def test_the_manuals_programs_work(finished):
    page = (ROOT / "docs" / "export.md").read_text("utf-8")
    for language, file in (("c", "game.c"), ("csharp", "Game.cs"), ("js", "game.mjs")):
        Path(file).write_text(re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1], "utf-8")
    evo.export(finished, "snake.h")
    evo.export(finished, "SnakeBrain.cs", to="C#")
    call("cc", *C_FLAGS, "-c", "game.c")
    call("mcs", "-warnaserror", "-target:library", "Game.cs", "SnakeBrain.cs")
    evo.export(finished, "snake.mjs")
    assert int(call("node", "game.mjs")) == evo.load(finished).champion.act([0, 1, 0, 0.25])


def test_javascript_refuses_senses_that_it_would_silently_misread(finished):
    evo.export(finished, "brain.js", to="js")
    Path("package.json").write_text('{"type": "module"}', "utf-8")
    script = """import Brain from "./brain.js";
    for (const senses of [[0, 0, 0], undefined, [0, undefined, 0, 0], [0, 0, 0 / 0, 0], [0, 0, 0, null]])
        try { console.log(new Brain().act(senses)); } catch (error) { console.log(error.message); }"""
    said = call("node", "--input-type=module", "-e", script).splitlines()
    assert said[:2] == ["senses should be an array of 4 numbers."] * 2
    assert [line.split()[0] for line in said[2:]] == ["senses[1]", "senses[2]", "senses[3]"]
