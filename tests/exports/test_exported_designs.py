"""A program in each language reads the design that the champion has."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import evolarium as evo
from helpers import SMALL, game
from runtimes import C_FLAGS, RUNTIMES, call

NASTY = '*/ "; } \\ ??/ \n </script> \u2028 é1 🐼'
ODD_ONES = f"""
    "long": Choice([{NASTY!r}, {NASTY + "!"!r}]),
    "größe": Choice([1, 2.5]),
    "new": Choice([True, False]),
    "lid": Choice([None, (1, "a"), math.floor]),
    "arm":"""
LIDS = [None, [1, "a"], "floor"]
C_PROGRAM = """
#include <stdio.h>
#include "brain.h"

int main(void) {
    printf("%.17g %lld ", brain_design_arm, brain_design_springs);
    printf("%.17g %lld ", brain_design_shape[1], brain_design_order[2]);
    printf("%g %d %lld", brain_design_größe, brain_design_new, brain_design_lid);
    printf("|%s|%s", brain_design_wood, brain_design_long);
    return 0;
}
"""
CSHARP_PROGRAM = """
using D = BrainDesign;

static class Program {
    static void Main() {
        string text = string.Format(
            System.Globalization.CultureInfo.InvariantCulture, "{0:G17} {1} {2:G17} {3} {4} {5} {6}|{7}|{8}",
            D.arm, D.springs, D.shape[1], D.order[2], D.größe, D.@new ? 1 : 0, D.lid, D.wood, D.@long);
        System.IO.File.WriteAllText("out.txt", text);
    }
}
"""
NO_BRAIN = (
    'SENSES = ("target",)\nACTIONS = ("effort",)\nCONTINUOUS = True\n',
    "",
    "def sense(",
    "def unused(",
    "actions[0, 0]",
    "1",
)


@pytest.fixture(scope="module", params=["mlp", "recurrent", None])
def run(request, tmp_path_factory):
    """Opened without its code."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("designs"))
        world = game("catapult.py", '\n    "arm":', ODD_ONES, *(() if request.param else NO_BRAIN))
        settings = SMALL | {"scoring.test_episodes": 2} | ({"brain.name": request.param} if request.param else {})
        return evo.load(evo.train(world, settings=settings, generations=2, backend="python").path.absolute())


def as_json(design):
    lid = LIDS[["None", "(1, 'a')", "floor"].index(repr(design["lid"]))]
    return design | {"shape": design["shape"].tolist(), "order": design["order"].tolist(), "lid": lid}


def test_javascript_and_json_hold_it(run):
    for name in ("brain.mjs", "design.json"):
        evo.export(run, name)
    printed = call("node", "-e", 'import("./brain.mjs").then(({design}) => console.log(JSON.stringify(design)))')
    assert json.loads(printed) == json.loads(Path("design.json").read_bytes()) == as_json(run.champion.design)
    assert b"</" not in Path("brain.mjs").read_bytes()


@pytest.mark.parametrize("to", ["c", "csharp"])
def test_a_compiled_language_holds_it(run, to):
    evo.export(run, RUNTIMES[to][0], generation=1)
    if to == "c":
        Path("main.c").write_text(C_PROGRAM, "utf-8")
        call("cc", *C_FLAGS, "main.c", "-o", "main.exe")
        printed = call(Path("main.exe").absolute())
    else:
        Path("Program.cs").write_text(CSHARP_PROGRAM, "utf-8")
        call("mcs", "-warnaserror", "-warn:4", "-langversion:4", "-codepage:utf8", "Program.cs", "Brain.cs")
        call("mono", "Program.exe")
        printed = Path("out.txt").read_text("utf-8")
    numbers, *texts = printed.split("|")
    design = as_json(run.best(1).design)
    first = [design["arm"], design["springs"], design["shape"][1], design["order"][2], design["größe"], design["new"]]
    assert [*map(float, numbers.split())] == [*first, LIDS.index(design["lid"])]
    assert texts == [design["wood"], design["long"]]


def test_onnx_holds_it_beside_a_brain_that_still_acts_as_the_champion_does(run):
    if run.config.world.has_only_a_design:
        with pytest.raises(evo.InputError, match="only a DESIGN"):
            evo.export(run, "brain.onnx")
        return
    rows = np.array([[target == 10, target] for target in range(10, 20)], np.float32)
    run.champion.reset()
    actions = np.ravel([run.champion.act(row[1:]) for row in rows])
    for file, runtime in RUNTIMES.values():
        evo.export(run, file)
        assert runtime(file, rows, run.champion.body).ravel() == pytest.approx(actions, abs=1e-4)
    (entry,) = onnx.load("brain.onnx").metadata_props
    assert (entry.key, json.loads(entry.value)) == ("design", as_json(run.champion.design))


def test_json_is_only_for_a_design(finished):
    with pytest.raises(evo.InputError, match=re.escape("JSON is for a world's DESIGN")):
        evo.export(finished, "brain.json")
