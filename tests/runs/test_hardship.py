"""Odd paths, odd locales, little memory, folders that cannot be written, and any config at all."""

import contextlib
import os
import re
import sqlite3
import stat
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evolarium as evo
from evolarium.runs.config.model import PLAIN_TABLES, ROLES, Config
from evolarium.runs.config.sources import build_config
from evolarium.worlds import WORLDS
from helpers import cli, contents, python

KINDS = [(table, kind) for table, known in ROLES.items() for kind in known.values()] + [*PLAIN_TABLES.items()]
KEYS = sorted(
    {f"{table}.{key}" for table, kind in KINDS for key in ("name", *kind.model_fields)} | {"seed", "world", ""}
)
WORDS = [name for known in ROLES.values() for name in known] + [
    "auto",
    "never",
    "teams",
    "shared",
    "0,3",
    "",
    "\0",
    "é",
]
VALUES = st.recursive(
    st.sampled_from(WORDS) | st.integers(-2, 40) | st.sampled_from([2**70, 1e308]) | st.floats() | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["width", "name"]), inner, max_size=1),
    max_leaves=3,
)


@settings(max_examples=1500)
@given(st.sampled_from([*WORLDS]), st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2))
def test_any_settings_are_refused_in_a_message_or_survive_being_stored(world, changes):
    try:
        config = build_config(world, "classic", changes)
        config.policy()
    except evo.InputError:
        return
    assert Config.from_tables(config.to_tables()) == config


@settings(max_examples=200)
@given(st.data())
def test_a_mangled_config_file_is_read_or_refused(data):
    text = bytearray(build_config("snake", "default", {}).to_toml().encode())
    for place, byte in data.draw(st.lists(st.tuples(st.integers(0, len(text) - 1), st.integers(0, 255)), max_size=3)):
        text[place] = byte
    Path("mangled.toml").write_bytes(text)
    try:
        assert isinstance(build_config("mangled.toml", None, {}), Config)
    except evo.InputError as error:
        assert "mangled.toml" in str(error)


def test_spaces_and_accents_in_paths_and_names_under_any_locale():
    plain = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONWARNDEFAULTENCODING": "1"}
    folder = Path("mes données #1 100%?"[: -1 if os.name == "nt" else None])
    folder.mkdir()
    world, run = evo.new(folder / "jeu d'été"), folder / "course à pied"
    world.write_text(world.read_text("utf-8").replace('"caught"', '"café"').replace(".caught", ".café"), "utf-8")
    for command in (
        ["train", world, "--generations=2", "--out", run],
        ["resume", run, "--generations=3", "--world", world],
        ["plot", run, "--out", folder / "courbe é.png"],
        ["export", run, "--out", folder / "tête.cs"],
    ):
        result = cli(*command, **plain)
        ours = re.search(r"evolarium\S*py:\d+: EncodingWarning", result.stderr)
        assert (result.returncode, ours) == (0, None), result.stderr
    assert "café_best" in (run / "history.csv").read_text("utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_sizes_past_the_limits_are_refused_before_they_take_memory():
    result = python(
        "-c",
        """
import resource, evolarium as evo
evo.train("snake", preset="classic", generations=1, workers=1)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, -1))
for attempt in [
    lambda: evo.train("snake", settings={"search.population": 10**9}),
    lambda: evo.train("snake", settings={"search.population": 10**6, "scoring.episodes": 1000}),
    lambda: evo.train("snake", settings={"brain.hidden": [4096] * 16}),
    lambda: evo.train("snake", settings={"brain.hidden": [3000, 3000]}),
    lambda: evo.train("snake", settings={"world.width": 10**6}),
    lambda: evo.train("snake", preset="neat", settings={"search.population": 10**6, "brain.max_links": 10**5}),
    lambda: evo.train("snake", settings={"search.name": "map_elites", "search.bins": 10**6}),
    lambda: evo.train("maze", settings={"world.width": 10**5, "world.height": 10**5}),
    lambda: evo.train("arena", settings={"world.fighters": 10**6}),
    lambda: evo.train("forage", settings={"world.carrots": 10**9}),
    lambda: evo.maximize(sum, evo.Bits(10**9)),
    lambda: evo.maximize(sum, evo.Bits(10**7), search=evo.GA()),
    lambda: evo.maximize(sum, evo.Reals(10**5, 0, 1), search=evo.CMA(population=9999)),
    lambda: evo.sweep("snake", seeds=10**9),
    lambda: evo.load("runs/snake-1").evaluate(episodes=10**12),
]:
    try:
        attempt()
    except evo.InputError:
        print("refused")
""",
    )
    assert result.stdout == "refused\n" * 15, result.stderr


@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="needs permissions that hold")
def test_a_read_only_run_is_read_and_is_refused_for_writing(finished):
    before = contents(finished)
    for path in (*finished.iterdir(), finished):
        path.chmod(stat.S_IRUSR | stat.S_IXUSR)
    assert cli("eval", finished).returncode == 0
    for command in (["resume", finished, "--generations=20"], ["train", "snake", "--out", finished / "inner"]):
        result = cli(*command)
        assert (result.returncode, "Cannot" in result.stderr, "Traceback" in result.stderr) == (2, True, False)
    assert contents(finished) == before


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE facts SET json = '7' WHERE name = 'progress'",
        "UPDATE facts SET json = json_set(json, '$.stage', 99) WHERE name = 'progress'",
        "UPDATE facts SET json = json_set(json, '$.steps', 'many') WHERE name = 'progress'",
        "UPDATE facts SET json = json_set(json, '$.world', 3) WHERE name = 'config'",
        "UPDATE facts SET json = json_set(json, '$.world.name', 'other.py') WHERE name = 'config'",
        "UPDATE facts SET json = json_set(json, '$.search.population', 7) WHERE name = 'config'",
        "INSERT INTO facts VALUES ('outline', '{}')",
        "DELETE FROM arrays",
        "DELETE FROM arrays WHERE name = 'latest'",
        "UPDATE generations SET summary = x'00' WHERE generation = 3",
        "UPDATE generations SET summary = x'0000000000000000' WHERE generation = 3",
        "UPDATE generations SET genome = x'00000000'",
    ],
)
def test_a_run_whose_parts_disagree_is_refused(finished, statement):
    with contextlib.closing(sqlite3.connect(finished / "run.sqlite")) as connection, connection:
        connection.execute(statement)
    (finished / "config.toml").unlink()
    with pytest.raises(evo.InputError):
        evo.resume(finished, generations=14)
