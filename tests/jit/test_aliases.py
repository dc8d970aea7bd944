"""Assigning an array of the state means what it means on an ordinary object, and so do some smaller things."""

import re
import runpy
from pathlib import Path

import pytest

from evolarium import InputError
from evolarium.jit.checked import checked
from ordinary import BACKENDS, STATE, differences, rewritten, written

HEAD = """
def move(s): s.a = s.a + s.b
def apply(s, change=move): change(s)
def position(s): return s.a
def travelled(s, start):
    move(s)
    return np.linalg.norm(s.a - start)
def before_moving(s):
    old = s.a
    move(s)
    return old
def halved(row):
    row /= 2
    return row
def goes_on(s):
    move(s)
    s.j += 1
    return s.j < 3
def pushed(s):
    s.a[0] += 1
    return 2
def spare_sum(x, spare=np.zeros(2)):
    spare[0] += x
    return spare[0]
def weighed(row, weights=WEIGHTS, *, order=[2, 0]): return np.dot(row, weights) + row[order[0]]
RECORDS = np.ones(2, [("x", float), ("pos", float, 3), ("inner", [("y", float)])])
FIRST, GROUPS = RECORDS[0], [RECORDS, RECORDS[:1]]
MOVERS = [move]
ORDER = np.array([2, 0, 1])
def mixed(first, x, y, z): return first + x - y * z
MIXED, PAIRS = [1, 2.5], [[0, 0.5], [1, 1.5]]
"""
ALIASES = """
old = s.a; s.a = s.a + s.b; s.out = np.linalg.norm(s.a - old)
s.a, s.b = s.b, s.a; s.a[0] = 7
spare = s.m; s.m = s.n; s.n = spare; s.n[1] += 1
s.big, s.large = s.large, s.big
old = s.a; apply(s); see(s, old)
old = position(s); move(s); s.out = travelled(s, s.a); see(s, old)
s.c = s.a; s.a = s.a + s.b; s.a[0] = 0
column = s.m.T[s.k]; column[0] = 5; s.m = s.m * 2; column[1] = 6; see(s, column)
both = s.a, s.m; s.a = -s.a; s.m = s.m.T; see(s, both[0]); see(s, both[1][0])
for row in s.m: s.m = s.m + row
p = s.a; s.a = halved(s.a); p[0] = 1
old = s.a; look = lambda: see(s, old); s.a = s.a * 2; look()
s.j = 0; old = older = s.a\\nwhile goes_on(s): see(s, older); older = old; old = s.a
for i in range(3):\\n    if s.b[i] > 0: best = s.a\\n    s.a = s.a + 1\\nsee(s, best)
s.c[:] = s.a * 2 + pushed(s)
for _ in range(2): s.c[:] = s.a[::-1] + 1; s.a = s.c
"""
DEPARTURES = """
s.out = np.fmod(-7, 4 * s.k) if s.k else np.fmod(s.counts, -4).sum() + np.left_shift(s.j, 64 * s.k)
np.add(s.a, s.a[::-1], s.a); np.multiply(s.b[::-1], 2, out=s.b); np.negative(s.m.T, s.m)
s.out = np.max([x if x < 0.5 else math.nan for x in s.a]); s.j = np.argmin([x if x < 0 else math.nan for x in s.b])
s.out = ([s.k, 1] == [1, 1]) + 2 * (MIXED == [s.k, 2.5]) + 4 * ([s.k, 0.5] in PAIRS)
s.out = sum(map(math.sqrt, s.a[: s.k])) + np.dot(s.a > 0, s.b > 0) + divmod(*(s.j, s.k))[0]
s.out = mixed(s.k, *s.a) + weighed(s.a) + np.round(s.x, 1) + np.round(s.b, 2).sum()
s.out = float(s.x > 0) + float((s.a > 0)[1]); see(s, max(s.m, key=lambda row: row[0])); see(s, s.a if s.k else s.m[0])
see(s, RECORDS[s.k % 2]["pos"]); see(s, FIRST["pos"]); s.x = GROUPS[s.k % 2][0]["inner"]["y"]
s.out = (s.j < s.k < s.counts[0]) + 2 * ((s.k, 1) == (1, s.k) != (s.j, 1))
step = 0\\nfor _ in range(2): s.a[:] = s.b * step; step += 0.5
v = s.a\\nfor _ in range(2): s.out += sum(e for e in v); v = s.m[0]
"""
CASES = [line.replace("\\n", "\n") for line in (ALIASES + DEPARTURES).splitlines() if line]
REBOUND = [
    "s.a = s.b; s.b += 1",
    "s.a = s.m[0]; halved(s.a); s.c = s.m[:, 1]; s.m *= 3",
    "old = s.a; (s.k and travelled(s, s.b)); s.a[0] = 1; see(s, old)",
    "see(s, before_moving(s)); s.j = 4",
    "old = s.a; same = old; move(s); old[0] = 9; see(s, same)",
    "new = s.a + 1; s.b = s.c = new; new[s.k] = 7; s.c[0] -= 1; s.counts = s.counts[::-1]",
    "trail = [s.a]; move(s); trail.append(s.a); s.a += 1; see(s, trail[0]); see(s, trail[1])",
    "picked = WEIGHTS[ORDER]; s.a = picked; picked[0] = 4",
    "order = np.array([2, 1, s.k]); picked = WEIGHTS[order]; s.a = picked; picked[1] = 4",
]
REFUSED = {
    "last = 0\ns.out = sum((last := x) for x in s.a)  # here\ns.x = last": "Write a `for` loop that assigns last",
    "s.out = np.any(x > 0 for x in s.a)  # here": "square brackets",
    "s.out = [s.k, 1] == (1, 1)  # here": "a list never equals a tuple",
    "s.out = (s.k, 0.5) in PAIRS  # here": "a list never equals a tuple",
    "for i in range(s.k / 2): pass  # here": "only whole numbers",
    "RECORDS[0]['x'] += 1  # here": "are constant",
    "RECORDS[0]['pos'][1] = 2  # here": "the rules cannot change them",
    "GROUPS[s.k][0]['inner']['y'] = 2  # here": "are constant",
    "FIRST['pos'][:] = 2  # here": "the rules cannot change them",
    "s.out = [s.k, 1] == (s.k, 1) == (1, 1)  # here": "Compare two at a time",
    "MOVERS[s.k](s)  # here": "MOVERS holds functions",
    "s.out = spare_sum(s.x)": r"the rules cannot change them.*spare\[0\] \+= x",
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_back_end_gives_pythons_answer(backend):
    assert not [*differences(written(CASES, HEAD), CASES, backend)]


@pytest.mark.parametrize("backend", ["python", "cpu"])
def test_map_checks_the_calls_that_it_makes(backend):
    cases = [
        "s.a[0] = math.nan if s.k else 0; x, y = map(int, s.a[:2]); s.out = x + 10 * y",
        "for root in map(math.sqrt, s.a[: s.k]): s.out += root",
    ]
    assert not [*differences(written(cases), cases, backend)]


@pytest.mark.parametrize("backend", ["python", "cpu"])
def test_fields_refer_to_their_arrays_where_no_copy_would_do(backend):
    assert all("opened" in rewritten(written([case], HEAD)).__code__.co_names for case in REBOUND)
    assert not [*differences(written(REBOUND, HEAD), REBOUND, backend)]


def test_an_array_that_stays_in_two_fields_after_a_rule_is_not_compiled():
    Path("shared.py").write_text("def reset(s): s.a = s.b\ndef step(s): s.b += 1\n", "utf-8")
    rules = runpy.run_path("shared.py")
    with pytest.raises(InputError, match=r"^shared.py, line 2: .*would change state\.a too.* after line 1"):
        checked({name: rules[name] for name in ("reset", "step")}, STATE)


def test_so_does_what_runs_only_uncompiled():
    cases = ['old = getattr(s, "a"); MOVERS[0](s); see(s, old)']
    assert not [*differences(written(cases, HEAD), cases, "python")]


@pytest.mark.parametrize("snippet", REFUSED)
def test_what_cannot_be_matched_is_refused_with_its_line(snippet):
    with pytest.raises(InputError, match=rf"(?s)^snippets\.py, line \d+: .*{REFUSED[snippet]}") as refusal:
        next(differences(written([snippet], HEAD), [snippet], "cpu"))
    assert ("# here" in str(refusal.value)) == ("# here" in snippet)


def test_rules_that_keep_no_old_array_get_no_copy():
    snippet = "x, y, _ = s.a\nrow = s.m[0]\nmove(s)\nsee(s, s.a)\ns.c = s.a\nmove(s)\nrow[0] = x + y + s.a.sum()"
    case = rewritten(written([snippet], HEAD)).__globals__["case0"]
    assert not re.search("copied|room", str(case.__code__.co_names))
    case = rewritten(written([CASES[0]], HEAD)).__globals__["case0"]
    assert re.search("copied", str(case.__code__.co_names))
