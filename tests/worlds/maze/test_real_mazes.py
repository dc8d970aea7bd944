"""Public maze files with known answers, if a folder `shared/mazes` lies beside the checkout."""

import csv

import pytest

import evolarium as evo
from helpers import ROOT

FOLDER = ROOT.parent / "shared" / "mazes"


def answers(folder):
    file = folder / "answers.tsv"
    rows = csv.DictReader(file.read_text("utf-8").splitlines(), delimiter="\t") if file.exists() else []
    return pytest.mark.parametrize("row", [pytest.param(row, id=row["file"]) for row in rows])


def places(text):
    return {tuple(map(int, place.split(","))) for place in text.split(";")}


@answers(FOLDER)
def test_it_is_read_right_and_solved_with_a_shortest_route(row):
    words = row["options"].replace("--", "").split()
    solution = evo.solve(FOLDER / row["file"], **dict(zip(words[::2], words[1::2], strict=True)))
    assert solution.grid.shape == (int(row["rows"]), int(row["columns"]))
    assert ({solution.grid.start}, set(solution.grid.goals)) == (places(row["start"]), places(row["goals"]))
    assert solution.solved == (row["moves"] != "unreachable")
    assert solution.moves == solution.shortest
    assert not row["moves"].isdigit() or solution.moves == int(row["moves"])


@answers(FOLDER / "rough")
def test_a_rough_picture_is_read_as_its_cells(row):
    solution = evo.solve(FOLDER / "rough" / row["file"])
    corner = tuple(size - 1 for size in solution.grid.shape)
    assert (solution.route[0], solution.route[-1], solution.moves) == ((0, 0), corner, int(row["moves"]))
