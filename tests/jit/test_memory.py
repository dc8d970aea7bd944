"""Rules that make arrays and lists mean what they mean in Python, and are stopped if they take too much."""

import runpy
import threading
from pathlib import Path

import numba
import numpy as np
import pytest

import evolarium as evo
from evolarium.jit import Kernel
from evolarium.jit.checked import checked
from ordinary import STATE, differences, random_states, rewritten, running, written

HEAD = """
from collections import deque
DECK, MOVES = [3, 1, 2, 1], [(0, 1), (1, 0), (0, -1), (-1, 0)]
def unit(v): return v / np.linalg.norm(v)
def tally(s, values):
    for value in values: s.out = s.out * 0.75 + value
def pair(x): return [x, x + 1]
def add_to(items, x): items.append(x)
def evens(n): return [2 * i for i in range(n)] if n else None
def reached(start):
    queue = deque([start])
    seen = {start}
    while queue:
        cell = queue.popleft()
        for other in (cell + 2, cell + 4):
            if other < 9 and other not in seen: seen.add(other); queue.append(other)
    return seen
def either(s):
    if s.k: return s.a
    return s.a + s.b
"""
LISTS = r"""
xs = [0] * 3; xs[s.k] = 0.5; s.a[:] = xs; ys = [1]; add_to(ys, s.x); tally(s, ys + pair(s.k) + DECK)
xs = pair(s.k); ys = xs; ys += [4]; ys.insert(-1, 7); ys.extend(xs); xs.reverse(); tally(s, xs[::-2])
for place, x in enumerate([*s.a, *s.b]): s.out += place * x
xs = list(s.counts); xs.sort(); s.j = xs.pop() - xs.pop(0); del xs[0]; s.x = not xs; s.out = xs.pop(0) if s.k else 0
tally(s, sorted(range(9), key=lambda i: abs(s.big[i]) // 3, reverse=s.k))
xs = [(int(c) // 5, x) for c, x in zip(s.counts, s.a)]; xs.sort(key=lambda p: -p[0]); s.x = xs[0][1] + min(xs)[1]
deck = DECK[:]; deck.remove(1); s.j = deck.index(s.k + 2) + deck.count(1) + (2 in deck); tally(s, reversed(deck))
grid = [[0] * 3 for _ in range(3)]; grid[s.k][1] = 2.5; s.m[:] = grid
same = [[0] * 3] * 3; same[0][1] = 1; s.n[:] = same
tally(s, [len(reached(s.k)), 4 in reached(s.k)])
found = evens(s.k)\nif found: found.append(1); tally(s, found); s.j = found[2]
rows = [s.a, s.m[0], s.a * 2]; rows.append(s.b + 1); rows[0] += 1; rows[1] = rows[1] * 2; s.n[:] = rows[1:]
xs = [1] if s.k else [2, 3]; s.j = (xs == [1]) + 2 * (xs != []) + 4 * ([s.k, 2] < [1, s.j])
xs = [*s.a.tolist(), s.x]; xs[1:3] = [7]; tally(s, xs)
"""
ARRAYS = r"""
gap = s.a - s.b; s.a[0] = 5; see(s, unit(gap)); either(s)[1] = 2; first, second = s.m[:2] + 1; see(s, first - second)
low = s.a < 0; s.m[low, 1] = 0; s.m[low, 0] *= 1 - s.b[low]; s.a[[0, 2]] = s.a[[2, 0]]; tally(s, s.m[:, low].ravel())
for row, column in np.argwhere(s.m > 0): s.n[row, column] = 1
rows, columns = np.where(s.m < 0); s.n[rows, columns] += s.m[s.m < 0]
gaps = s.m[:, None] - s.m[None, :]; s.n[:] = np.linalg.norm(gaps, axis=2); see(s, (gaps * 2)[[0, 1, 2], :, 1][s.k])
product = s.m @ s.n.T; s.a[:] = s.b @ product; s.n[:] = (product + 1).T / s.m.sum(axis=1, keepdims=True)
s.m[:] = np.array([s.a, s.b, (1, 2, 3)]); s.n[:] = np.concatenate([s.m[1:], s.m[:1]])
s.j = tuple(s.counts) < (0, 0, 0)
zeros = np.zeros_like(s.a); zeros += 1; tally(s, np.cumsum(np.append(zeros, [s.x, 2])))
tally(s, s.a[s.b[: 3 - s.k] > 0])
best = None\nfor i in range(3):\n    gap = s.m[i] - s.a\n    if not i or gap[0] < best[0]: best = gap\nsee(s, best)
"""
CASES = [line.replace("\\n", "\n") for line in (LISTS + ARRAYS).splitlines() if line]
GREEDY = """
import numpy as np
def grown(items): items.append(np.ones(1000))  # in a helper
def step(case, out):
    items = [np.zeros(1)]
    while case == 0:
        grown(items)
    if case == 1:
        out[0] = np.cumsum(np.zeros(2**24))[np.zeros(2**24, int)].sum()  # in Numba
    if case == 2:
        table = np.zeros((2**40, 2**40))  # overflowing
        out[0] = table[1, 1]
    for turn in range(300 if case == 3 else 0):

        spare = np.full(2**17, turn)
        out[1] += spare[-1]
"""


@pytest.mark.parametrize("backend", ["python", "cpu"])
def test_each_back_end_gives_pythons_answer(backend):
    assert not [*differences(written(CASES, HEAD), CASES, backend)]


@pytest.mark.parametrize("line", ["gap = s.a - s.b; see(s, gap)", "xs = []", "s.a = s.b; s.b += 1"])
def test_a_gpu_names_the_line_that_needs_memory(line):
    rule = rewritten(written([line]))

    def function(case, states):
        rule(states[0], case)

    refusal = pytest.raises(evo.InputError, match=r"(?s)^snippets.py, line 9: .*a GPU has no memory for that")
    with refusal, running(function, "cuda", STATE):
        pass


@pytest.fixture
def greedy():
    Path("greedy.py").write_text(GREEDY, "utf-8")
    rule = checked({"step": runpy.run_path("greedy.py")["step"]})["step"]
    return Kernel(lambda case, out: rule(case, out), "a test")


def test_a_rule_is_stopped_at_the_limit_with_its_line_and_the_next_call_has_all_the_memory_again(greedy):
    for case, line in enumerate(["# in a helper", "# in Numba", "# overflowing"]):
        with pytest.raises(evo.InputError, match=rf"(?s)^greedy.py, line \d+: .*256 MB.*{line}"):
            greedy(case, np.zeros(2))
    greedy(3, out := np.zeros(2))  # its turns take 300 MB in all, but keep nothing
    assert out[1] == sum(range(300))


@pytest.mark.parametrize("line", ["while True: xs.append(np.zeros(10**5))", "while True: xs += xs", "xs * 10**10"])
def test_uncompiled_a_list_is_held_to_the_limit(line, monkeypatch):
    monkeypatch.setattr("evolarium.jit.checked.memory.LIMIT", 10**7)
    with pytest.raises(MemoryError, match="never stops growing"):
        rewritten(written([f"xs = [1]\n{line}"]))(random_states(0)[0], 0)


def test_threads_do_not_share_their_memory(greedy):
    outs = np.zeros((2, 2))
    threads = [threading.Thread(target=greedy.prepare(3, out), args=(3, out)) for out in outs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert outs[:, 1].tolist() == [sum(range(300))] * 2


def test_a_rule_that_needs_no_memory_gets_no_code_for_it(monkeypatch, tmp_path):
    monkeypatch.setenv("EVOLARIUM_CACHE", str(tmp_path))
    rule = rewritten(written(["s.a = s.a + s.b * 2\nfor dx in [1, 2]: s.c[:] = [dx * x for x in s.a]"]))
    kernel = Kernel(lambda states: rule(states[0], 0), "a test").prepare(random_states(0))
    assert "arena" not in kernel.inspect_llvm(kernel.signatures[0])


def test_numbas_own_functions_still_count_references_in_other_code(greedy):
    greedy(3, np.zeros(2))
    summed = numba.njit(lambda count: np.cumsum(np.zeros(count) + count))
    first, second = summed(2), summed(3)
    assert (first.tolist(), second.tolist()) == ([2, 4], [3, 6, 9])


def test_a_generator_is_not_given_a_copy_of_the_state():
    snippet = "def counting(s):\n    s.j += 1\n    yield s.j\n# rule\nfor s.out in counting(s): pass"
    with pytest.raises(evo.InputError, match=r"(?s)^snippets.py, line \d+: .*Return a list"):
        next(differences(written([snippet]), [snippet], "cpu"))


def test_a_helper_that_calls_itself_is_named():
    snippet = "def depth(n): return n and 1 + depth(n - 1)\n# rule\ns.j = depth(s.k)"
    with pytest.raises(evo.InputError, match=r"^snippets.py, line \d+: depth calls itself"):
        next(differences(written([snippet]), [snippet], "cpu"))
