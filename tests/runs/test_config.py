import re
import tomllib
from pathlib import Path

import pytest

import evolarium as evo
from evolarium.cli.options import parse_changes
from evolarium.runs.config.model import Config
from evolarium.runs.config.sources import build_config, presets
from evolarium.runs.config.tables import Stop
from evolarium.worlds import WORLDS

SNAKE = '[world]\nname = "snake"\n'


def from_file(text, **settings):
    Path("my.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return build_config("my.toml", None, settings)


@pytest.mark.parametrize(
    ("world", "preset"), [(world, preset) for world in WORLDS for preset in presets(WORLDS[world])]
)
def test_every_preset_stops_by_itself_and_survives_being_written_out(world, preset):
    config = build_config(world, preset, {})
    assert config.stop != Stop()
    assert Config.from_tables(tomllib.loads(config.to_toml())) == config
    assert from_file(config.to_toml()) == config


def test_a_file_overrides_its_preset_and_a_setting_overrides_the_file():
    config = from_file(f'preset = "classic"\nseed = 5\n{SNAKE}width = 7\nheight = 7', **{"world.height": 9})
    assert (config.seed, config.world.width, config.world.height, config.search.selection) == (5, 7, 9, "roulette")


def test_any_limit_replaces_all_the_others():
    assert build_config("snake", None, {"stop.seconds": 3}).stop == Stop(seconds=3)


def test_another_search_keeps_none_of_the_presets_settings():
    assert build_config("snake", None, {"search.name": "ga", "search.elites": 4}).search == evo.GA(elites=4)


def test_stages_never_exceed_the_final_board():
    stages = build_config("snake", None, {"world.width": 7, "world.height": 4}).stages()
    assert [(stage.width, stage.height) for stage in stages] == [(6, 4), (7, 4)]


def test_a_presets_stage_that_the_users_world_does_not_fit_in_is_skipped():
    assert [stage.width for stage in build_config("snake", None, {"world.start_length": 7}).stages()] == [8, 10]


@pytest.mark.parametrize("text", ["[64, 32]", "64,32", "64 32", " 64, 32 "])
def test_layers_can_be_typed_in_any_usual_way(text):
    assert build_config("snake", None, parse_changes([f"brain.hidden={text}"])).brain.hidden == (64, 32)


def test_a_file_from_windows_reads_the_same():
    assert from_file("\ufeff" + SNAKE.replace("\n", "  \r\n\r\n").replace("snake", "Snake")) == from_file(SNAKE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SNAKE + "widht = 5", "my.toml: world.widht is not a setting. Did you mean width?"),
        (SNAKE + "population = 5", "my.toml: world.population is in the wrong table. Did you mean search.population?"),
        (SNAKE + "seed = 5", "seed goes at the top"),
        ("width = 5\n" + SNAKE, "my.toml: width is not a table. Did you mean world.width?"),
        (SNAKE + "[serach]", "Did you mean search?"),
        (SNAKE + "[search]\nsigma = 0,3", "my.toml is not valid TOML"),
        (SNAKE + "[search]\nsigma = 0,3", "The line is: sigma = 0,3. Write 0.3."),
        (SNAKE + "senses = full", 'Write senses = "full".'),
        (SNAKE + 'senses = "ful"', "world.senses cannot be 'ful'. Did you mean full?"),
        (SNAKE + "width = 3", "world.width should be greater than or equal to 4, but got 3."),
        (SNAKE + "width = 5.5", "world.width should be an integer, but got 5.5."),
        (SNAKE + "width = true", "world.width is not a switch"),
        (SNAKE + "[search]\nsigma = nan", "search.sigma should be a finite number"),
        (SNAKE + "[search]\nelites = 2", 'search.elites is a setting of ga. Add search.name = "ga"'),
        (SNAKE + '[scoring]\nmetric = "apple"', "Did you mean apples?"),
        (SNAKE + "[curriculum]\nstages = [{ widht = 5 }]", "curriculum.stages.widht"),
        (SNAKE + "[curriculum]\nstages = [{ width = 2 }]", "curriculum.stages.width should be greater"),
        ('[world]\nname = "forage"\n[curriculum]\nstages = [{ ring_spacing = 1 }]', "larger than the world itself"),
        (SNAKE + "[brain]\nhidden = [4, 0]", "brain.hidden should be greater than or equal to 1"),
        ('[world]\nname = "snak"', "my.toml: world.name cannot be 'snak'. Did you mean snake?"),
        ('preset = "clasic"\n' + SNAKE, "my.toml: preset cannot be 'clasic'. Did you mean classic?"),
        ('world = "snake"', "my.toml: world is a table, and takes keys such as world.name."),
        ("", "my.toml: world.name is missing"),
        (SNAKE.encode("utf-16"), "my.toml is not UTF-8"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(text, message):
    with pytest.raises(evo.InputError, match=re.escape(message)):
        from_file(text)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("search.sigma=0,3", "search.sigma should be a number, but got '0,3'. Write 0.3."),
        ("search.population=1,000", "search.population should be an integer, but got '1,000'. Write 1000."),
        ("world.width", "--set takes KEY=VALUE"),
        ("seed=-1", "seed should be greater than or equal to 0"),
    ],
)
def test_a_mistake_on_the_command_line_is_not_blamed_on_the_file(change, message):
    with pytest.raises(evo.InputError, match="^" + re.escape(message)):
        from_file(SNAKE, **parse_changes([change]))


def test_the_large_preset_keeps_its_size_and_limits_over_a_worlds_own():
    config = build_config(evo.new("racer", like="car"), "large", {})
    assert (config.search.population * config.scoring.episodes, config.stop.generations) == (65_536, 200)
    assert build_config("racer.py", "large", {"search.population": 10}).search.population == 10
