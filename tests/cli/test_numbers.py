"""A comma separates the numbers of a list, and is never read as a mark within one."""

import re
from pathlib import Path

import pytest

import evolarium as evo
from evolarium.cli.options import parse_changes, parse_variations
from helpers import cli_here


@pytest.mark.parametrize("text", ["1,024", "64,064", "1,000", "16,1,024", "1 024", "[1,024]", "(2,048)"])
def test_layers_with_thousands_marked_are_refused(text):
    with pytest.raises(evo.InputError, match=f"hidden should be numbers with no thousands marked.*{re.escape(text)}"):
        evo.MLP(hidden=parse_changes([f"hidden={text}"])["hidden"])


def test_the_message_says_what_to_write_on_the_command_line_and_in_a_file():
    Path("my.toml").write_text('[world]\nname = "snake"\n[brain]\nhidden = "1,024"', "utf-8")
    for arguments in (["snake", "--set=brain.hidden=1,024"], ["my.toml"]):
        assert "Write 1024." in cli_here("train", *arguments, "--generations=1").stderr


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1,000,2,000", "1,000"),
        ("50,1,024", "1,024"),
        ("1,500,000", "500,000"),
        ("0,01", "0,01"),
        ("1,000.5", "1,000.5"),
        ("[8],[1,024]", "1,024"),
    ],
)
def test_varied_numbers_are_not_cut_in_two(text, number):
    with pytest.raises(evo.InputError, match=f"would cut {number} in two"):
        parse_variations([f"key={text}"])


@pytest.mark.parametrize(("text", "numbers"), [("64,64", [64, 64]), ("128,128", [128, 128]), ("8,100", [8, 100])])
def test_plain_lists_keep_their_meaning(text, numbers):
    assert list(evo.MLP(hidden=text).hidden) == parse_variations([f"key={text}"])["key"] == numbers


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,0,10", [1, 0, 10]),
        ("1,0.05,0", [1, 0.05, 0]),
        ("maze1,02.txt", ["maze1", "02.txt"]),
        ("auto,0", ["auto", 0]),
    ],
)
def test_zeros_that_lead_no_number_are_left_alone(text, values):
    assert parse_variations([f"key={text}"]) == {"key": values}


def test_a_word_in_place_of_a_number_may_be_in_any_letter_case():
    assert (evo.ES(sigma="AUTO"), evo.GA(elites="Auto")) == (evo.ES(), evo.GA())
