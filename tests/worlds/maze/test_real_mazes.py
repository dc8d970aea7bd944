"""Public maze files with known answers, if a folder `shared/mazes` lies beside the checkout."""

import csv

import pytest

import evolarium as evo
from helpers import ROOT

FOLDER = ROOT.parent / "shared" / "mazes"
ANSWERS = FOLDER / "answers.tsv"
ROWS = list(csv.DictReader(ANSWERS.read_text("utf-8").splitlines(), delimiter="\t")) if ANSWERS.exists() else []


def places(text):
    return {tuple(map(int, place.split(","))) for place in text.split(";")}


@pytest.mark.parametrize("row", ROWS, ids=[row["file"] for row in ROWS])
def test_it_is_read_right_and_solved_with_a_shortest_route(row):
    words = row["options"].replace("--", "").split()
    solution = evo.solve(FOLDER / row["file"], **dict(zip(words[::2], words[1::2], strict=True)))
    assert solution.grid.shape == (int(row["rows"]), int(row["columns"]))
    assert ({solution.grid.start}, set(solution.grid.goals)) == (places(row["start"]), places(row["goals"]))
    assert solution.solved == (row["moves"] != "unreachable")
    assert solution.moves == solution.shortest
    assert not row["moves"].isdigit() or solution.moves == int(row["moves"])
