"""The kernel cache: whatever is edited, the answer is that of the code as it stands."""

import importlib
import re
import subprocess
import sys
from pathlib import Path
from types import FunctionType
from typing import NamedTuple

import numpy as np
import pytest
from numba.core.compiler import CompileResult

from evolarium import InputError
from evolarium.jit import Kernel, cache, compiler, helpers
from evolarium.jit.primitives import load, store, tanh
from helpers import python

FILES = {
    "constants.py": "import numpy as np\nSCALE = 2\nTABLE = np.array([10, 20])\n",
    "deep.py": "import numba\n@numba.njit\ndef one(extra=0):\n    return 1 + extra\n",
    "helper.py": "import constants\nfrom deep import one\ndef scaled(x):\n    return x * constants.SCALE + one()\n",
    "sums.py": "import helper\nfrom constants import TABLE\ndef total(pair): return helper.scaled(pair.a) + TABLE[1]\n",
    "main.py": """
import logging
from types import FunctionType
from typing import NamedTuple
from sums import total
from evolarium.jit import Kernel
logging.basicConfig(level="INFO")
class Pair(NamedTuple):
    a: int; b: int
print(Kernel(total, "a sum")(Pair(100, 300)))
""",
}


class Terms(NamedTuple):
    a: int
    b: int


@pytest.fixture(autouse=True)
def project(monkeypatch):
    monkeypatch.setenv("EVOLARIUM_CACHE", "cache")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in FILES.items():
        Path(name).write_text(text, "utf-8")


def answer_of_a_new_process():
    """What main.py prints, and whether it had to compile."""
    result = python("main.py")
    assert result.returncode == 0, result.stderr
    return int(result.stdout), "Compiling a sum" in result.stderr


def answer():
    """The same in this process, with the files imported afresh and no kernel in memory."""
    compiled = []
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path.cwd())
        patch.setattr(compiler, "_loaded", {})
        patch.setattr(compiler, "announce", compiled.append)
        total = importlib.import_module("sums").total
        for name in FILES:
            sys.modules.pop(Path(name).stem, None)
        return Kernel(total, "a sum")(Terms(100, 300)), bool(compiled)


@pytest.fixture
def compiled_helpers(monkeypatch):
    """A function that gives the names of those that have been compiled and kept since it was last called."""
    names = []
    export = helpers._Unassembled.export

    def noting(library, symbol, name):
        names.append(library.name.rpartition("_")[0].rpartition(".")[2])
        return export(library, symbol, name)

    def take():
        taken = names.copy()
        names.clear()
        return taken

    monkeypatch.setattr(helpers._Unassembled, "export", noting)
    return take


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text("utf-8").replace(old, new), "utf-8")


def test_every_kind_of_edit_is_noticed():
    assert [answer(), answer()] == [(221, True), (221, False)], "Has Numba moved what cache.load and cache.save use?"
    for name, old, new, expected in [
        ("constants.py", "SCALE = 2", "SCALE = 3", 321),
        ("constants.py", "20]", "50]", 351),
        ("helper.py", "+ one()", "- one()", 349),
        ("deep.py", "1 + extra", "7 + extra", 343),
        ("deep.py", "extra=0", "extra=1", 342),
    ]:
        edit(name, old, new)
        assert answer() == (expected, True)
    assert answer() == (342, False)


def test_a_damaged_file_is_compiled_again():
    answer()
    for file in Path("cache").iterdir():
        file.write_bytes(file.read_bytes()[:-100])
    assert [answer(), answer()] == [(221, True), (221, False)]


def test_after_an_edit_only_the_helpers_that_lead_to_it_are_compiled(compiled_helpers):
    assert (answer(), compiled_helpers()) == ((221, True), ["one", "scaled"])
    edit("sums.py", "TABLE[1]", "TABLE[0]")
    assert (answer(), compiled_helpers()) == ((211, True), [])
    edit("helper.py", "+ one()", "- one()")
    assert (answer(), compiled_helpers()) == ((209, True), ["scaled"])
    edit("deep.py", "1 + extra", "2 + extra")
    assert (answer(), compiled_helpers()) == ((208, True), ["one", "scaled"])


def test_helpers_that_share_a_file_are_not_taken_for_each_other(monkeypatch):
    monkeypatch.setattr(cache, "_helper_file", lambda fingerprint: "only.helper")
    assert answer() == (221, True)
    edit("constants.py", "SCALE = 2", "SCALE = 3")
    assert answer() == (321, True)


def calling(helper, number):
    """A kernel that differs with the `number`, and so is compiled afresh around the same helper."""
    return Kernel(lambda value: (helper(value), number), "a test")


def test_a_renamed_helper_is_compiled_again_but_an_alias_is_not(compiled_helpers):
    """Compiled code may hold a key that stands for the name in a function's `def`, by which it reports a line."""

    def one_more(value):
        return value + 1

    def following(value):
        return value + 1

    alias = FunctionType(one_more.__code__, globals(), "alias")
    assert [calling(helper, number)(5)[0] for number, helper in enumerate([one_more, following, alias])] == [6] * 3
    assert compiled_helpers() == ["one_more", "following"]


def test_a_kept_helper_serves_only_the_types_that_it_was_compiled_for():
    def first(values):
        return values[0].a // 2

    class Terms(NamedTuple):
        a: int
        b: int

    before = Terms(7, 20)

    class Terms(NamedTuple):
        b: int
        a: int

    records = [np.array([(7, 20)], [(name, np.int64) for name in names]) for names in ("ab", "ba")]
    values = [(before, 0), (Terms(7, 20), 0), (before._replace(a=-7.0), 0), *records]
    assert [calling(first, 0)(value)[0] for value in values] == [3, 10, -4, 3, 10]


def test_a_kept_helper_still_raises_and_checks_its_indices(compiled_helpers):
    def third(values):
        if values[0]:
            raise ValueError("not zero")
        return values[2]

    for number, expected in enumerate([["third"], []]):
        kernel = calling(third, number)
        assert (kernel(np.arange(3)), compiled_helpers()) == ((2, number), expected)
        with pytest.raises(IndexError):
            kernel(np.arange(2))
        with pytest.raises(ValueError, match="not zero"):
            kernel(np.arange(1, 4))


def test_a_kept_helper_reads_the_constants_of_its_vectors_from_memory():
    def squash(values):
        store(values, 0, tanh(load(values, 0, 4)))

    compiled = Kernel(lambda values: squash(values), "a test").prepare(np.zeros(4, np.float32))
    assert re.search(r"@evolarium_\w+ = weak", "".join(compiled.inspect_llvm().values()))


def test_helpers_that_cannot_be_kept_work_each_time(capsys):
    def doubled(value):
        return 2 * value

    def applied(function, value):
        return Terms(function(value), 1)

    def counting(value):
        yield value
        yield value + 1

    def outer(value):
        total = applied(doubled, value).a
        for number in counting(value):
            total += number
        return total

    def talking(value):
        print(value)
        return outer(value)

    assert [calling(talking, number)(5) for number in range(2)] == [(21, 0), (21, 1)]
    assert capsys.readouterr().out == "5\n5\n"


def test_a_cache_that_cannot_be_written_only_costs_time():
    Path("cache").touch()
    assert [answer(), answer()] == [(221, True), (221, True)]


def test_a_numba_with_other_internals_only_costs_time():
    def answer_without(method):
        with pytest.MonkeyPatch.context() as patch:
            patch.delattr(CompileResult, method)
            return answer()

    assert [answer_without("_reduce"), answer(), answer_without("_rebuild")] == [(221, True)] * 3


def test_two_cold_starts_at_once_serve_later_processes_until_a_named_tuple_changes():
    starts = [subprocess.Popen([sys.executable, "main.py"], stdout=subprocess.PIPE) for _ in range(2)]
    assert [int(start.communicate()[0]) for start in starts] == [221, 221]
    assert answer_of_a_new_process() == (221, False)
    edit("main.py", "a: int; b: int", "b: int; a: int")
    assert answer_of_a_new_process() == (621, True)


def test_a_captured_value_that_changes_within_one_process_is_noticed():
    def scaled(x):
        return x * factor

    answers = []
    for factor in (2, 3, 2.5):  # noqa: B007
        answers.append(Kernel(scaled, "a test")(10))
    assert answers == [20, 30, 25]


def test_what_cannot_be_fingerprinted_is_refused():
    dice, faces = np.random.default_rng(), bytearray(1)

    def roll():
        return dice.random()

    def look():
        return faces[0]

    def countdown(n):
        return countdown(n - 1) if n else 0

    with pytest.raises(InputError, match=r"test_cache.py, line \d+: dice is a source of random numbers"):
        Kernel(roll, "a test")()
    with pytest.raises(InputError, match="faces is or holds a bytearray"):
        Kernel(look, "a test")()
    with pytest.raises(InputError, match="countdown calls itself"):
        Kernel(countdown, "a test")(3)
