"""A world's `load`, and settings that are text or lists."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pytest

import evolarium as evo
from evolarium.jit import compiler
from evolarium.runs.config.sources import build_config
from helpers import SMALL, cli_here, game

LOAD = 'return {"heaps": [int(word) for word in Path(settings.heaps).read_text("utf-8").split()]}'


def world(*changes, **settings):
    return build_config(game("sticks.py", *changes), None, {f"world.{k}": v for k, v in settings.items()}).world


def test_other_data_is_played_with_no_compiling(monkeypatch):
    run = evo.train(game("sticks.py"), generations=2, settings=SMALL)
    Path("other.txt").write_text("21 " * 100, "utf-8")
    monkeypatch.setattr(compiler, "_build", None)
    assert 9 < run.metrics["heap"].mean < 12
    assert run.evaluate(settings={"world.heaps": "other.txt"}).metrics["heap"].mean == 21


def test_a_changed_file_is_named_and_a_missing_one_has_its_line(caplog):
    run = evo.train(game("sticks.py"), generations=2, settings=SMALL)
    options = {"seeds": 1, "generations": 1, "settings": SMALL, "out": "sweep", "workers": 1}
    evo.sweep("sticks.py", **options)
    Path("heaps.txt").write_text("9 10 11 13", "utf-8")
    evo.resume(run.path, world="sticks.py", generations=3)
    assert "heaps.txt, which sticks.py uses, has changed" in caplog.text
    with pytest.raises(evo.InputError, match=r"heaps\.txt, which sticks\.py uses, has changed"):
        evo.sweep("sticks.py", **options)
    Path("heaps.txt").unlink()
    answer = cli_here("resume", run.path, "--world=sticks.py")
    assert (answer.returncode, "Traceback" in answer.stderr) == (2, False)
    assert "sticks.py, line 17: FileNotFoundError" in answer.stderr and "heaps.txt" in answer.stderr
    assert evo.load(run.path).generations == 3


def test_a_file_that_is_only_beside_the_world_is_pointed_out(monkeypatch):
    file = Path(game("sticks.py")).absolute()
    monkeypatch.chdir(file.parent.parent)
    with pytest.raises(evo.InputError, match=r"line 17: FileNotFoundError(.*\n){2}It is beside your world"):
        evo.train(file)


def test_data_that_comes_from_no_file_we_saw_is_known_by_its_key(monkeypatch):
    outlines = []
    for heap in "57":
        monkeypatch.setenv("HEAP", heap)
        outlines.append(world(LOAD, 'import os; return {"heaps": [int(os.environ["HEAP"])]}').outline())
    assert outlines[0].edits(outlines[1], "sticks.py") == "level.heaps, which sticks.py uses,"


def test_the_data_travels_with_the_world_and_stays_read_only():
    packed = pickle.dumps(world(), 4)
    Path("heaps.txt").unlink()
    heaps = pickle.loads(packed).level().own.heaps
    assert (heaps.tolist(), heaps.flags.writeable) == ([9, 10, 11, 12], False)


def test_load_runs_again_only_for_a_setting_that_it_read(capsys):
    first = world(LOAD, f"print('read'); {LOAD}")
    Path("other.txt").write_text("1", "utf-8")
    assert [len(type(first)(**given).level().own.heaps) for given in ({"max_steps": 9}, {"heaps": "other.txt"})] == [
        4,
        1,
    ]
    assert capsys.readouterr().out == "read\n" * 2


def test_arrays_arrive_in_one_layout_whatever_load_made():
    made = 'dict(turned=np.eye(3, 2).T, big=np.ones(2, ">u2"), half=np.ones(2, "f2"), one=np.int8(3), count=1.5)'
    level = world(LOAD, f"import numpy as np; return {made}").level().own
    assert (level.turned.flags.c_contiguous, level.big.dtype, level.half.dtype) == (True, np.uint16, np.float32)
    assert [(type(value), value) for value in (level.one, level.count)] == [(int, 3), (float, 1.5)]


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("None", "line 16: load returned None"),
        ("[1, 2]", "line 16: load returned a list"),
        ('{"two words": 1}', "the key 'two words', which cannot follow a dot"),
        ("{3: 1}", "the key 3"),
        ('{"max_steps": 1}', "that name is taken"),
        ("settings.heap", "line 17: AttributeError: heap is not in SETTINGS. Did you mean heaps"),
    ],
)
def test_a_load_that_returns_something_else_is_refused(returned, message):
    with pytest.raises(evo.InputError, match=message):
        world(LOAD, f"return {returned}")


@pytest.mark.parametrize(
    ("returned", "reason"),
    [
        ('{"heaps": "9 10"}', "line 16: load returned 'heaps' as a str"),
        ('{"heaps": {"a": 1}}', "'heaps' as a dict"),
        ('{"heaps": 2**70}', "'heaps' as a"),
        ('{"heaps": [[1], [2, 3]]}', "'heaps' with parts of different shapes. Pad"),
    ],
)
def test_a_load_that_returns_objects_hands_them_to_rules_that_run_as_plain_python(returned, reason):
    loaded = world(LOAD, f"return {returned}")
    assert reason in loaded.why_uncompiled
    assert loaded.level().own.heaps == ast.literal_eval(returned.replace("2**70", str(2**70)))["heaps"]


def test_a_stage_may_not_change_a_type():
    name = game(
        "sticks.py",
        '"heaps.txt"}',
        '"heaps.txt", "most": 9}',
        LOAD,
        'return {"heaps": [5 if settings.most < 9 else 9.0]}',
    )
    with pytest.raises(evo.InputError, match=r"would change the type of level\.heaps"):
        build_config(name, None, {"curriculum.stages": [{"most": 5}]})


@pytest.mark.parametrize(
    ("default", "given", "seen"),
    [
        ('"a"', 7, "7"),
        ('"a"', "a, b", "a, b"),
        ('"a"', Path("b"), "b"),
        ('Path("a")', "b", Path("b")),
        ('["a"]', "b.png, c.png", ("b.png", "c.png")),
        ('["a"]', ["b,c", 4], ("b,c", "4")),
        ("[]", 4, ("4",)),
        ("[1, 2.5]", "3,4", (3.0, 4.0)),
        ("(1, 2)", 5, (5,)),
    ],
)
def test_a_setting_has_the_type_of_its_default(default, given, seen):
    config = build_config(
        game("sticks.py", '"heaps.txt"}', f'"heaps.txt", "own": {default}}}'), None, {"world.own": given}
    )
    assert repr(config.world.own) == repr(seen)
    assert type(config).from_tables(config.to_tables(), type(config.world)) == config


@pytest.mark.parametrize(
    ("default", "given", "message"),
    [
        ('"a"', 1.10, 'world.own should be text, in "quotes"'),
        ("[1]", [0.5], "world.own"),
        ("None", 1, "SETTINGS has 'own'"),
    ],
)
def test_a_setting_of_another_type_is_refused(default, given, message):
    with pytest.raises(evo.InputError, match=message):
        world('"heaps.txt"}', f'"heaps.txt", "own": {default}}}', own=given)
