"""The chip's commands."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import cli_here, python
from reference.chip import View

pytestmark = pytest.mark.hardware

MAZES = {
    "small.txt": "..G\n.#.\nS..",
    "thin.txt": "+---+---+\n|     G |\n+   +---+\n| S     |\n+---+---+",
    "wide.txt": "........G\nS........",
    "huge.txt": "." * 16 + "G\nS" + "." * 16,
    "line.txt": "S..G",
    "upside_down.txt": "S..\n..G",
    "winding.txt": ".......G\n.#######\n........\n#######.\n........\n.#######\n.#......\nS#......",
    "bordered.txt": "#####\n#..G#\n#.#.#\n#S..#\n#####",
    "doors.txt": "###.#\n#...#\n#.#.#\n#...#\n#.###",
    "cornered.txt": "#####\n#.G##\n#...#\n#S..#\n#####",
    "shut.txt": ".#G\nS#.",
}


@pytest.fixture
def chip():
    """Runs a command beside the `MAZES`, and gives what it printed."""
    for name, text in MAZES.items():
        Path(name).write_text(text, "utf-8")

    def run(arguments, status=0):
        result = cli_here("chip", *arguments.split())
        assert result.returncode == status, result.stderr
        if status:
            return result.stderr
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run


def test_simulate_sums_up_its_seeds(chip):
    result = chip("simulate corner --seed 5 --seeds 9 --json")
    searches = result["searches"]
    assert [search["seed"] for search in searches] == list(range(5, 14))
    assert (result["runs"], result["solved"], result["cycles_per_generation"]) == (9, 9, 24)
    assert result["median_cycles"] == sorted(search["cycles"] for search in searches)[4]
    assert all(search["route"][-1] == [0, 7] for search in searches)


def test_simulate_prints_the_route_and_writes_a_frame_and_waves(chip):
    text = chip("simulate small.txt --moves 6 --picture frame.png --vcd waves.vcd")
    cycles, generations = map(int, re.search(r"(\d+) cycles: (\d+) generations", text).groups())
    view = View(np.array(Image.open("frame.png")) // 85, 3, 3)
    assert (view.maze, view.caption) == (MAZES["small.txt"].split(), f"GENERATION {generations:04} SOLVED")
    assert 2 * len({cell for cell, _ in view.links}) == text.count("*") + 4
    waves = Path("waves.vcd").read_text("utf-8")
    busy = re.search(r"wire 1 (\S+) busy ", waves)[1]
    moments = [moment.split() for moment in waves.split("\n#")[2:]]
    rise, fall = (int(time) for time, *changes in moments if {f"0{busy}", f"1{busy}"} & set(changes))
    assert fall - rise == cycles * 10**7  # femtoseconds at 100 MHz


@pytest.mark.parametrize(("simulator", "program"), [("amaranth", sys.executable), ("icarus", "iverilog")])
def test_every_simulator_gives_the_same_answer(chip, simulator, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    command = "simulate thin.txt --population 4 --moves 6 --seeds 2 --json"
    assert chip(f"{command} --simulator {simulator}") == (result := chip(command))
    assert (result["shortest"], result["route"][-1]) == (4, [0, 2])


@pytest.mark.parametrize("maze", ["bordered.txt --size 3", "doors.txt --start 4,1 --goal 0,3"])
def test_a_maze_with_a_border_wall_runs_on_its_inside(chip, maze):
    assert chip(f"simulate {maze} --moves 6 --json") == chip("simulate small.txt --moves 6 --json")


def test_no_solution_is_status_1(chip):
    assert "No route" in chip("simulate shut.txt", status=1)
    assert "ran out of generations" in chip("simulate corner --generations 3", status=1)


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")
def test_verilog_passes_its_bench_and_is_not_overwritten(chip):
    advice = chip("verilog --size 4x5 --moves 10 --out hdl").split(": ")[-1]
    assert "PASS" in subprocess.check_output(advice, shell=True, cwd="hdl", encoding="utf-8")
    subprocess.run(["iverilog", "-s", "maze_top", "top.v", "core.v"], cwd="hdl", check=True)
    Path("hdl/core.v").write_text("mine", "utf-8")
    assert "--force" in chip("verilog --out hdl", status=2)
    assert Path("hdl/core.v").read_text("utf-8") == "mine"


@pytest.mark.parametrize(
    ("board", "device", "clock", "pins"),
    [("de10-standard", "5CSXFC6D6F31C6", "AF14", 36), ("DE0-CV", "5CEBA4F23C7", "M9", 21)],
)
def test_a_quartus_project_gives_each_port_its_own_pin(chip, board, device, clock, pins):
    files = chip(f"build --board {board} --maze small.txt --json")["files"]
    _, settings, constraints, source = (Path(file).read_text("utf-8") for file in files)
    placed = dict(re.findall(r'set_location_assignment -to "(.+)" PIN_(\w+)', settings))
    ports = re.search(r"module top\((.*?)\);", source, re.DOTALL)[1].replace(",", " ").split()
    assert {name.partition("\\")[0] for name in placed} == set(ports)
    assert (len(set(placed.values())), placed["clk50_0__io"]) == (pins, clock)
    assert f"DEVICE {device}\n" in settings
    assert "-period 20.0" in constraints


def test_the_core_fits_its_budget(chip):
    used = chip("synth --json")
    assert 500 < used["cells"] <= 1318
    assert 300 < used["flip_flops"] <= 600
    assert 0 < used["memory_blocks"] <= 4
    assert used["dsp_blocks"] == 0


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("simulate wide.txt", "Add --size 2x9."),
        ("simulate huge.txt --size 16", "evolarium solve"),
        ("simulate line.txt", "Add a row or a column."),
        ("simulate thin.txt --size 2", "3x3 cells with its thin walls"),
        ("simulate upside_down.txt", "--start 1,0 --goal 0,2"),
        ("simulate bordered.txt --start 1,1", "--start 3,1 --goal 1,3"),
        ("simulate cornered.txt", "Make floor of the cells 3,1 and 1,3"),
        ("simulate winding.txt", "Give --moves 28 or more."),
        ("simulate absent.txt", "Cannot read absent.txt"),
        ("simulate corner --population 7", "should be 4, 8, 16, 32 or 64"),
        ("simulate corner --seeds 0", "at least one seed"),
        ("simulate corner --seeds 999999999999", "from 0 to 65,535"),
        ("simulate corner --simulator icaros", "Did you mean icarus?"),
        ("simulate corner --picture frame.jpg", "should end in .png"),
        ("synth --size big", "ROWSxCOLUMNS"),
        ("synth --size 17", "--size"),
        ("verilog --size 16x16", "Give --moves 30 or more."),
        ("verilog --out small.txt", "Cannot make the folder"),
        ("build --board de10", "Choose from: de10-standard, de0-cv, ulx3s"),
    ],
)
def test_bad_input_is_refused_with_the_fix(chip, arguments, fix):
    assert fix in chip(arguments, status=2)
    assert {path.name for path in Path().iterdir()} == set(MAZES)


def test_help_needs_neither_amaranth_nor_numba_and_a_command_names_the_missing_extra():
    without = "import sys; sys.modules.update(amaranth=None, numba=None); from evolarium.cli import main; main()"
    assert "MAZEFILE" in python("-c", without, "chip", "simulate", "--help").stdout
    result = python("-c", without, "chip", "synth")
    assert (result.returncode, "[chip]" in result.stderr) == (2, True)
