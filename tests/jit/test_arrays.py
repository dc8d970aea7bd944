"""Arrays, lists and comprehensions in a user's rules do what NumPy and Python do: compiled, uncompiled and on a GPU."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from evolarium import InputError
from evolarium.jit import Kernel
from evolarium.jit.checked import checked, loops
from ordinary import BACKENDS, choosing, running

FIELDS = {"k": int, "x": float, "out": float, "done": bool, "a": (int, 6), "b": (int, 6), "v": (float, 6),
          "board": (int, (4, 4)), "wide": (int, (2, 3)), "small": (np.int8, 6), "mask": (bool, 6),
          "senses": (np.float32, 16), "long": (int, 700)}  # fmt: skip
STATE = np.dtype((np.record, np.dtype([*FIELDS.items()], align=True)))
HEAD = """
import collections, math, numpy as np
Rule = collections.namedtuple("Rule", "count weight")
MOVES, ANGLES, NAMES, RULES = [(0, 1), (1, 0), (-1, 1)], [-1, -0.5, 0, 2], ["a", "b"], [Rule(1, 0.5), Rule(3, 2.0)]
SHAPES = [np.ones((1, 4), int), np.eye(2, dtype=np.int8), np.rot90(np.array([[1, 1, 1], [0, 2, 0]]))]
TURNS = [[np.rot90(shape, k) for k in range(n + 1)] for n, shape in enumerate(SHAPES)]
RAGGED = ((1,), (2, 3), (4, 5, 6))
START, PICTURES, ODD = [[1, 2, 3], [4, 5, 6]], [[[1, 1]], [[1], [0], [1]], [[0, 1], [1, 1]]], {1, 3}
def turned(board, k):
    if k == 0:
        return board
    return board.T if k == 1 else board[::-1]
def shape_of(k): return SHAPES[k]
"""
NUMBERS = """
np.clip(s.x, -0.5, 0.5) + s.a.clip(min=1).sum() + np.clip(s.k, a_min=0.5, a_max=1)
np.maximum(s.k, s.x) + np.sign(s.x) + np.floor(s.x) + np.round(3 * s.x) + np.hypot(s.k, s.x) + np.abs(s.x)
s.board.max() + 10 * s.board[1].min() + 100 * np.sum(s.board[:, s.k])
s.board.T.argmax() + 20 * np.argmin(s.board[::-1, 1:])
s.v.mean() + np.mean(s.board) + s.small.sum()
s.mask.any() + 2 * s.mask[s.k : 2].all() + 4 * np.all(s.a) + 8 * np.count_nonzero(s.board)
max(s.a) + min(s.v) + sum(s.board.T[s.k]) + any(s.a > 2) + all(s.a[:2]) + max(s.board.flat) + sum(range(s.k))
np.where(s.v > 0, s.v, math.nan).max()
np.argmin(np.where(s.v > 0, s.v, math.nan))
((s.board == 0) | ~(s.board < 2)).sum() + ((s.a > 0) + s.mask).sum()
np.abs(np.diff(s.a)).sum() + ((s.v - s.v.mean()) ** 2).sum()
np.dot(s.a, s.v) + s.v[:2] @ (1, 2) + np.linalg.norm(s.v - s.a)
(s.board != 0).all(axis=1).sum() + np.array_equal(s.a[:2], s.b[:2]) + np.array_equal(s.a, s.a[1:])
s.board.diagonal(s.k - 1).sum() + 10 * np.fliplr(s.wide).diagonal().sum() + s.board.reshape(2, -1)[1, s.k]
any(s.a[i] == s.b[i] for i in range(6)) + 2 * all([x < 3 for x in s.a])
sum(s.board[r, c] * r for r in range(4) for c in range(r) if c != s.k)
max((x for x in s.v if x > 1), default=-1) + min(abs(x - s.x) for x in s.v) + len([x for x in s.a if x])
max(range(6), key=lambda i: s.a[i]) + 10 * np.argmax([s.b[i] * s.x for i in range(6)])
sum(all(cell for cell in row) for row in s.board) + next((i for i in reversed(range(6)) if s.a[i] == 1), -1)
max((s.a[i], i) for i in range(6))[1] + sum(s for s in s.a) + sum(x * y for x, y in zip(s.a, s.v, strict=True))
(s.k in [0, 0.5]) + 2 * (3 not in s.a) + 4 * ((s.k, 1) in MOVES) + 8 * (s.k in ODD) + 16 * (s.k in {1, s.a[0]})
MOVES[s.k][0] + ANGLES[s.k] + len(NAMES) + RULES[s.k % 2].weight + [1, 2.5, s.x][s.k] + s.wide[MOVES[s.k - 1]]
SHAPES[s.k].shape[0] + 10 * shape_of(s.k).sum() + 100 * TURNS[s.k][-1][-1, 0] + 1000 * len(TURNS[s.k])
sum(RAGGED[s.k]) + max(RAGGED[2][s.k :]) + sum(y * cell for y, row in enumerate(PICTURES[s.k]) for cell in row)
s.board[[0, s.k]].sum() + (s.a + s.b)[s.k] + s.board.sum(0)[1] + s.wide[[0, 1], s.a[:2] % 3].max() + s.v[START[0]].min()
math.dist((s.x, 1), s.v[:2]) + NAMES.index("b") + np.logical_or(np.logical_not(s.a), np.logical_and(s.b, s.mask)).sum()
turned(s.board, s.k)[0, 1] + 10 * turned(s.board, 2)[s.k].sum() + s.board.flat[-s.k]
"""
STATEMENTS = """
s.a[:] = 0; s.mask[:] = True; s.board[1:, ::2] = s.k; s.v.fill(s.x); s.wide = 7
s.a[:] = s.b; s.v = s.small; s.board[:] = s.b[:4]; s.wide = START
s.board[1:] = s.board[:-1]; s.a[:-1] = s.a[1:]; s.b[:] = s.b[::-1]
s.board = s.board.T; s.long[1:] = s.long[:-1]
s.board[:] = np.rot90(s.board, s.k - 1); s.wide[:] = np.flip(s.wide)
s.board -= s.board[0]; s.wide[:] = s.wide - s.wide.max(axis=0); s.a[:] = np.roll(s.a, s.k - 1)
s.senses[:] = s.board.ravel(); s.b[:] = s.wide.T.flatten()
s.senses[:] = np.log2(np.maximum(s.board, 1)).reshape(-1) / 11
s.senses[:3] = s.x, s.k, True; s.a[3:] = [1, 2, s.k]; s.v[:2] += MOVES[s.k]; s.wide[0] = np.array([s.k, 1, 2])
s.senses[:] = np.concatenate([s.v / 4, s.mask, (s.x, 1, 2, 3)])
s.v *= 0.9; s.b[:] = (s.v * 3).astype(int) % 4; s.mask[:] = s.a == 0; s.a[:4] = (s.board != 0).argmax(axis=0)
s.senses[:] = [*s.a, s.x, *(s.v / 2), 1, 2, 3]
row = s.board[s.k]; row += 1; turned(s.board, s.k)[0] = 9
s.a[s.a > 1] = 0; s.v[s.mask] = s.x; s.b = s.a.copy(); s.a[:] = np.clip(s.a, 0, 1)
s.board = np.zeros((4, 4), dtype=int); s.v[:] = np.full(6, s.x); s.a[:] = np.arange(6)
s.a[:] = [s.a[5 - i] + 1 for i in range(6)]; s.x, s.out = s.v[:2] + s.v[4:]; s.wide[...] = 2; s.b[:] = s.b[s.b]
for dx, dy in [(0, 1), (1, 0.5)]: s.x += dx * s.k + dy
for i, angle in enumerate(ANGLES, start=1): s.v[i] = angle
for count, weight in reversed(RULES): s.v[count] = s.x = s.x * weight + 1
for line in (s.a, s.board[0], s.board[:, 1]): line[0] += 1
while any(x > 0 for x in s.a): s.a -= 1
"""
CASES = [f"s.out = {line}" for line in NUMBERS.strip().splitlines()] + STATEMENTS.strip().splitlines()
WIDENED = {"s.out = (s.small * 100).max()": 300, "s.out = (s.small.astype(np.uint8) - 4).min()": -4}
MISTAKES = {
    "s.a[:] = s.b[s.k :]": "broadcast",
    "s.small[:] = s.a * 100": "cannot be stored in int8",
    "s.a[:] = [x for x in s.b[s.k :]]": "has 5 values",
    "s.out = s.a[s.b + 6].sum()": "out of bounds",
    "s.a[:] = s.v": "cannot be stored in int64",
    "s.out = s.a[: s.k - 1].max()": "zero-size",
    "s.out = min(x for x in s.a if x > 9)": "nothing to choose from",
    "s.out = (s.a * 2**62).sum()": "more than 64 bits",
    "s.out = RAGGED[s.k][2]": "out of range",
    "s.out = s.board.flat[16 * s.k]": "out of bounds",
    "s.out = s.board.reshape(3, -s.k)[0, 0]": "cannot reshape",
}
REFUSED = {
    "MOVES.append((1, 1))": "Change a copy",
    "seen = {}": "It makes a dict",
    "s.out = s.a[s.k, 0]": "has 2 indices, but the array takes 1",
    "print(f'{s.x:.2f}')": "as a note",
    "s.senses[:] = s.board": "Flatten it with .ravel()",
    "SHAPES[s.k][0, 0] = 1": "the rules cannot change them",
    "s.out = sum(x for x in {1, s.k})": "another order",
    "pairs = [(1, 2)]; pairs.append(3)": "Keep its items to one type",
    "s.out = np.max([row for row in s.board])": "only single numbers",
}
EVERY = [*CASES, *WIDENED, *MISTAKES]


def written(statements):
    Path("arrays.py").write_text(f"{HEAD}{choosing(statements)}    states[0].done = True\n", "utf-8")
    return runpy.run_path("arrays.py")["run"]


def random_states(seed):
    luck, states = np.random.default_rng(seed), np.zeros(1, STATE)
    for name in FIELDS.keys() - {"done"}:
        field = states[name]
        field[:] = luck.normal(size=field.shape) if field.dtype.kind == "f" else luck.integers(4, size=field.shape)
    states["k"], states["small"][0, :2] = seed % 3, (0, 3)
    return states


@pytest.mark.parametrize("backend", BACKENDS)
def test_they_do_what_numpy_does_or_else_it_is_an_error(backend):
    original = written(EVERY)
    with running(checked({"step": original})["step"], backend, STATE) as run:
        for seed in range(12):
            for case, line in enumerate(CASES):
                run(case, ours := random_states(seed))
                original(case, theirs := random_states(seed))
                for name in FIELDS:
                    np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-6, err_msg=f"{name} after {line}")
        for line in (*WIDENED, *MISTAKES):
            run(EVERY.index(line), states := random_states(1))
            assert (states["out"] == WIDENED[line]) if line in WIDENED else not states["done"], line


def test_uncompiled_a_mistake_says_what_it_is():
    function = checked({"step": written(MISTAKES)})["step"]
    for case, cause in enumerate(MISTAKES.values()):
        with pytest.raises(Exception, match=cause):
            function(case, random_states(1))


@pytest.mark.parametrize("line", REFUSED)
def test_what_does_not_compile_gets_its_line_and_a_rewrite(line):
    with pytest.raises(
        InputError, match=rf"(?s)^arrays.py, line {HEAD.count(chr(10)) + 3}: .*{re.escape(REFUSED[line])}"
    ):
        Kernel(checked({"step": written([line])})["step"], "a test").prepare(0, np.zeros(1, STATE))


def test_python_gets_a_say_during_work_on_large_arrays():
    """No loop of the user's is watched here, so it ends only if the array's own loop calls back."""
    Path("large.py").write_text("def add(values):\n    values += 1\n", "utf-8")
    add, values = Kernel(checked({"step": runpy.run_path("large.py")["add"]})["step"], "a test"), np.zeros(10**6)

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), loops.watched_by(interrupt):
        for _ in range(10**5):
            add(values)
