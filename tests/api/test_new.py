from pathlib import Path

import pytest

import evolarium as evo
from evolarium.worlds.user.examples import examples
from helpers import cli_here, contents


@pytest.mark.parametrize("like", examples())
def test_each_example_is_copied_under_the_users_name(like):
    result = cli_here("new", "mine", "--like", like)
    source = Path("mine.py").read_text("utf-8")
    assert result.returncode == 0
    assert source.startswith(f'"""{examples()[like]}')
    assert "train mine.py" in source
    assert like in cli_here("new", "--help").stdout


def test_data_goes_beside_the_file_and_a_second_copy_shares_it():
    Path("games").mkdir()
    evo.new("games/first", like="car")
    before = contents(Path())
    evo.new("games/second", like="car")
    assert Path("games/tracks/test/hook.png") in before
    assert contents(Path()).keys() - before.keys() == {Path("games/second.py")}


@pytest.mark.parametrize(
    ("mine", "message"),
    [
        ("car.py", "--force"),
        ("tracks/train/star.png", "--force"),
        ("tracks", "in the way"),
        ("racer.png/a", "in the way"),
    ],
)
def test_nothing_is_written_if_anything_is_in_the_way(mine, message):
    Path(mine).parent.mkdir(parents=True, exist_ok=True)
    Path(mine).write_bytes(b"mine")
    with pytest.raises(evo.InputError, match=message):
        evo.new("car", like="car")
    assert contents(Path()) == {Path(mine): b"mine"}
    if message == "--force":
        evo.new("car", like="car", force=True)
        assert Path(mine).read_bytes() != b"mine"


@pytest.mark.parametrize(
    ("like", "hint"), [("block", "Did you mean blocks"), ("../api/new", "blocks, buggy, car, catch")]
)
def test_an_unknown_example_is_refused(like, hint):
    with pytest.raises(evo.InputError, match=hint):
        evo.new("mine", like=like)
    assert not contents(Path())
