"""Writes random snippets of rules, for the state in `ordinary`. They keep, pass on, assign and change its arrays."""

import random
import re

ROWS, GRIDS = ["s.a", "s.b", "s.c"], ["s.m", "s.n"]
# In a form, each name in angle brackets is replaced by one of the forms of that name.
FORMS = {
    "field": ROWS,
    "board": GRIDS,
    "grid": ["<board>", "<board>", "<board>.T", "<board>[::-1]", "np.rot90(<board>, s.k)"],
    "index": ["0", "1", "-1", "s.k", "s.j % 3"],
    "row": ["<field>", "<field>", "<kept>", "<kept>", "<kept>", "<view>"],
    "view": ["<grid>[<index>]", "<grid>[:, <index>]", "<row>[::-1]", "<row>[:]", "np.flip(<row>)", "s.m.ravel()[2:5]",
             "(<field> if <test> else <kept>)", "(<kept>, <field>)[s.k % 2]", "max(<grid>, key=lambda r: r[0])"],
    "new": ["<row> + <row>", "<row> * <real>", "<row>.copy()", "np.roll(<row>, <whole>)", "np.maximum(<row>, <real>)",
            "np.where(<row> > 0, <row>, <real>)", "<grid>.sum(axis=0)", "<grid> @ <row>", "np.clip(<row>, -1, 1)",
            "np.array([<real>, 0.5, <real>])", "np.array([e / 2 for e in <row>])", "np.fmod(<row>, 0.3)", "-<row>",
            "<row>[s.counts % 3]", "np.zeros(3)"],
    "whole": ["s.k", "s.j", "-7", "4", "int(s.counts[<index>])", "(<whole> + <whole>)", "(<whole> // <whole>)",
              "(<whole> % <whole>)", "int(np.fmod(<whole>, 4))", "(<whole> >> s.k)", "(<whole> & <whole>)",
              "abs(<whole>)", "min(<whole>, <whole>)", "round(3 * s.x)", "int(<row>.argmax())", "int(<test>)",
              "divmod(<whole>, -4)[1]", "len([e for e in <row> if e > 0])", "math.floor(s.x)"],
    "real": ["s.x", "0.5", "float(<row>[<index>])", "float(<row>[<index>])", "(<real> - <real>)", "(<whole> / 4)",
             "float(<row>.sum())", "float(np.linalg.norm(<row> - <row>))", "max(<real>, <real>)", "(<real> % 0.7)",
             "float(np.max([e if e < 1 else math.nan for e in <row>]))", "math.sin(<real>)", "math.sqrt(s.x + 1.5)",
             "float(sum(p * q for p, q in zip(<row>, <row>)))", "(<real> if <test> else <real>)"],
    "test": ["s.k == 1", "s.k", "s.x > 0", "<row>[<index>] > 0", "<whole> in (0, 1, 4)", "not <test>",
             "(s.k, 1) == (1, 1)", "[s.k, 2] < [1, s.j]", "-3 < <whole> <= 4", "any(e > 1 for e in <row>)"],
    "assigning": ["<field> = <new>", "<field> = <new>", "<field> = <new>", "<field> = <row>", "<board> = <grid> / 2",
                  "s.a, s.b = s.b, s.a", "s.m, s.n = s.n, s.m", "s.a, s.b, s.c = s.c, s.a, s.b", "s.m = s.m.T",
                  "<field>, s.x = <row>, <real>"],
    "changing": ["<row>[<index>] = <real>", "<row>[<index>] += 1", "<row>[:] = <new>", "<field> *= 0.5",
                 "<kept> += <row>", "<grid>[<index>] = <row>", "<row>.fill(<real>)", "np.add(<row>, <row>, <row>)",
                 "np.multiply(<row>, 0.5, out=<row>)", "<row>[1:] = <row>[:-1]", "s.m[0], s.m[1] = s.m[1], s.m[0]"],
    "listing": ["rows = [<row>, <new>]; rows.append(<row>); <assigning>; <changing>; see(s, rows[s.k])",
                "rows = []; rows.append(<kept>); rows.insert(0, <field>); <field> = rows.pop(); <changing>",
                "rows = [r for r in <grid>]; rows[s.k] = <row>; rows[0] += 1; <assigning>; see(s, rows[1])",
                "<field> = <field> = <new>", "see(s, sorted(<row>))", "<row>[<row> > 0] *= 2",
                "<row>[[2, 0]] = <row>[:2]", "<grid>[<row> > 0, <index>] = <real>"],
    "looking": ["see(s, <row>)", "see(s, <kept>)", "see(s, <kept>)", "s.x = <real>", "s.j = <whole> % 17 - 8"],
}  # fmt: skip
_DEEPEST = 3


def snippet(seed):
    return _Writer(seed).snippet()


class _Writer:
    def __init__(self, seed):
        self.luck = random.Random(seed)
        self.prefix = f"helper{seed}_"
        self.names = 0
        self.helpers = []
        """Each takes the state and a row, and returns a row."""
        self.lines_above = []

    def snippet(self):
        body = self.block(["u", "v"], 0, self.luck.randint(2, 5))
        start = self.filled("u, v = <field>, <view>", ROWS)
        return "\n".join([*self.lines_above, "# rule", start, *body, "see(s, u)", "see(s, v)"])

    def filled(self, form, kept, depth=0):
        def replacement(match):
            if match[1] == "kept":
                return self.luck.choice(kept)
            if match[1] == "row" and self.helpers and depth < _DEEPEST and self.luck.random() < 0.1:
                return self.filled(f"{self.luck.choice(self.helpers)}(s, <row>)", kept, depth + 1)
            forms = FORMS[match[1]]
            if depth >= _DEEPEST:
                forms = [each for each in forms if not re.search("<(real|whole|test|view)>", each)]
            return self.filled(self.luck.choice(forms), kept, depth + 1)

        return re.sub(r"<(\w+)>", replacement, form)

    def block(self, kept, depth, count):
        kept = [*kept]
        return [line for _ in range(count) for line in self.statement(kept, depth)]

    def statement(self, kept, depth):
        """It may add to `kept`, the variables that hold a row."""
        self.names += 1
        name = f"w{self.names}"
        simple = ["<assigning>"] * 4 + ["<changing>"] * 2 + ["<looking>"] * 2 + ["<kept> = <row>", "keep"]
        simple += ["<kept> = <new>", "<listing>"]
        kind = self.luck.choice(simple + ["block"] * (3 - depth) + ["helper", "closure"] * (depth < 2))
        if kind == "keep":
            line = self.filled(self.luck.choice([f"{name} = <row>", f"{name}, _ = <row>, <real>"]), kept)
            kept.append(name)
            return [line]
        if kind == "block":
            return self.nested(name, kept, depth)
        if kind == "closure":  # it has no variable of its caller's to assign
            body = [self.filled(self.luck.choice(["<assigning>", "<looking>"]), kept) for _ in range(2)]
            return [f"def {name}():", *_indented(body), *self.block(kept, 2, 1), f"{name}()"]
        if kind == "helper":
            body = self.block(["p"], depth + 1, self.luck.randint(1, 3))
            returned = self.filled(self.luck.choice(["p", "<field>", "<field>", "<view>", "<new>"]), ["p"])
            self.helpers.append(self.prefix + name)
            self.lines_above += [f"def {self.helpers[-1]}(s, p):", *_indented([*body, f"return {returned}"])]
            return [self.filled(f"see(s, {self.helpers[-1]}(s, <row>))", kept)]
        return [self.filled(kind, kept)]

    def nested(self, name, kept, depth):
        heads = [
            "if <test>:",
            "for _ in range(3):",
            f"for {name} in <grid>:",
            f"for _, {name} in enumerate(<grid>):",
            f"for {name} in (<row>, <row>):",
            f"turns{self.names} = 0\nwhile turns{self.names} < 2 and <test>:\n    turns{self.names} += 1",
        ]
        head = self.filled(self.luck.choice(heads), kept)
        inner = [*kept, name] if f"{name} in" in head else kept
        body = self.block(inner, depth + 1, self.luck.randint(1, 3))
        if not head.startswith("if") and self.luck.random() < 0.3:
            body.insert(0, self.filled(f"if <test>: {self.luck.choice(['break', 'continue'])}", inner))
        otherwise = ["else:", *_indented(self.block(kept, depth + 1, 1))] if self.luck.random() < 0.3 else []
        return [*head.splitlines(), *_indented(body), *otherwise]


def _indented(lines):
    return [f"    {line}" for line in lines]
