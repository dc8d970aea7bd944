"""Suggests how to write a statement that needs memory of its own, so that it compiles."""

import ast
import linecache
from collections.abc import Iterator
from contextlib import suppress

from evolarium.jit.linker import NO_DICTS

_REDUCING = ("sum", "min", "max", "any", "all", "len", "next", "argmin", "argmax", "mean")


def rewrite_for(filename: str, line: int, *, sure: bool) -> str:
    """The suggestion for a line, or "" if it has none. If we are `sure` that it needs memory, it always has one."""
    statements = [*_statements(filename, line)]
    for advise in (_for_name, _for_part, _for_any) if sure else (_for_name, _for_part):
        for statement in statements:
            if advice := next(filter(None, map(advise, _parts(statement))), ""):
                return advice
    return "Store it in an array in STATE, as in state.spare[:] = ..., and work on that." * sure


def _statements(filename: str, line: int) -> Iterator[ast.stmt]:
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(filename)))):
            if isinstance(node, ast.stmt) and any(getattr(part, "lineno", 0) == line for part in _parts(node)):
                yield node


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a statement, without nested statements and the comprehensions that become loops."""
    yield node
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.ListComp | ast.GeneratorExp) and _called(node) in _REDUCING:
            yield from [*_parts(part)][1:]
        elif not isinstance(part, ast.stmt):
            yield from _parts(part)


def _called(node: ast.AST) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _spare(name: str, value: str, kind: str = "(its type, its shape)") -> str:
    return f'Add "{name}": {kind} to STATE, and write state.{name}[:] = {value}.'


def _growing(name: str, value: str) -> str:
    array = f"state.{name}"
    count = f"state.{name}_count"
    return (
        f'Add "{name}": (int, 100), with room for the most, and "{name}_count": int to STATE. To append, write '
        f"{array}[{count}] = {value} and {count} += 1. Read {array}[:{count}]."
    )


def _for_name(node: ast.AST) -> str:
    """For a variable that is given a new array or list."""
    text = ast.unparse
    match node:
        case ast.Assign([ast.Name(name)], ast.Call(function, arguments, keywords) as call):
            maker = _called(call)
            options = [*map(text, arguments), *(text(word.value) for word in keywords)]
            if maker in ("zeros", "ones", "empty") and options:
                return _spare(name, str(int(maker == "ones")), f"({[*options, 'float'][1]}, {options[0]})")
            if maker in ("zeros_like", "ones_like", "empty_like"):
                return _spare(name, str(int(maker == "ones_like")))
            if maker in ("copy", "deepcopy", "list") and (options or isinstance(function, ast.Attribute)):
                return _spare(name, options[0] if options else text(function).removesuffix(".copy"))
            if maker == "array" and options:
                return f"Write {name} = {options[0]}, or move it to the top of the file if it is constant."
        case ast.Assign([ast.Name(name)], ast.BinOp(ast.List([value]), ast.Mult(), count)):
            return _spare(name, text(value), f"({'float' if '.' in text(value) else 'int'}, {text(count)})")
        case ast.Assign([ast.Name(name)], ast.List([])):
            return _growing(name, "value")
    return ""


def _for_part(node: ast.AST) -> str:
    text = ast.unparse
    match node, _called(node):
        case ast.Call(ast.Attribute(owner), [value]), "append":
            return _growing(text(owner).rpartition(".")[2], text(value))
        case ast.GeneratorExp(_, [loop, *_]), _:
            return f"Hand it straight to sum, min, max, any, all or next. Or write a loop, `{text(loop).strip()}`."
        case _, "pop" | "insert" | "remove" | "extend":
            return "Keep an array and a count in STATE. Close a gap with a[i:-1] = a[i + 1:]."
        case ast.ListComp(value, loops), _:
            return (
                f"Hand it straight to sum, min, max, any, all or len, or store it in a slice. Or write a loop, "
                f"`{text(loops[0]).strip()}`, that stores each {text(value)} in an array in STATE and counts them."
            )
        case ast.BinOp(ast.List([value]), ast.Mult()), _:
            return f"Fill a slice of an array in STATE, as in row[count:] = {text(value)}."
        case _, "sorted" | "sort" | "argsort":
            return "Find one with min(range(n), key=...) or a.argmin(). To order them all, swap within an array."
        case ast.Call(args=[test]), "where" | "argwhere" | "nonzero" | "flatnonzero":
            return (
                f"Count them with np.count_nonzero({text(test)}), and visit them with a loop and an `if`. To choose "
                "one at random, stop at the one numbered below(rng, count)."
            )
        case ast.Subscript(array, ast.Compare() as test, ast.Load()), _:
            array_ = text(array)
            test_ = text(test)
            return f"Count with ({test_}).sum(), add with np.where({test_}, {array_}, 0).sum(), or write a loop."
        case ast.AugAssign(ast.Subscript(array, ast.Compare() as test), sign, value), _:
            changed = text(ast.BinOp(array, sign, value))
            return f"Write {text(array)}[:] = np.where({text(test)}, {changed}, {text(array)})."
        case ast.Call(ast.Attribute(owner), [value]), "count":
            owner = owner.args[0] if isinstance(owner, ast.Call) and _called(owner) == "list" else owner
            return f"Write sum(each == {text(value)} for each in {text(owner).removesuffix('.tolist()')})."
        case ast.Call(ast.Attribute(owner), [value]), "index":
            return f"Write next(place for place, each in enumerate({text(owner)}) if each == {text(value)})."
        case (ast.JoinedStr(), _) | (_, "str" | "format"):
            return "Show text from `scene`, as a note. To print it, add --backend python."
        case (ast.Dict() | ast.DictComp(), _) | (_, "dict"):
            return f"{NO_DICTS} Keep what changes in STATE."
        case (ast.SetComp() | ast.Assign(value=ast.Set()), _) | (_, "set"):
            return "Keep an array of bools in STATE, as in state.seen[row, column] = True."
        case ast.Call(ast.Attribute(array)), "tolist":
            return f"Use {text(array)} itself."
        case ast.Call(args=[index, shape]), "unravel_index":
            return f"Write divmod({text(index)}, {text(shape)}[1])."
        case ast.Call(args=[array]), "diag" | "trace":
            return f"Write {text(array)}.diagonal(){'.sum()' * (_called(node) == 'trace')}."
        case _, "eye" | "linspace" | "cumsum" | "tile" | "repeat" | "pad" | "stack" | "hstack" | "vstack" | "append":
            return "If it is constant, make it at the top of the file. Otherwise fill slices of an array in STATE."
        case ast.Call(args=[value]), "list" | "tuple":
            return f"Use {text(value)} itself, or unpack it, as in x, y = {text(value)}."
    return ""


def _for_any(node: ast.AST) -> str:
    text = ast.unparse
    match node:
        case ast.If(ast.Compare(left, [_], [right]) as test) | ast.While(ast.Compare(left, [_], [right]) as test):
            return f"Write ({text(test)}).any(), ({text(test)}).all() or np.array_equal({text(left)}, {text(right)})."
        case ast.Call(ast.Attribute(array, "flatten" | "ravel")):
            return f"To loop over it, write {text(array)}.flat. To keep it, store it in an array in STATE."
        case ast.Return(ast.expr() as value):
            return f"Hand the helper an array from STATE as `out`, and write out[:] = {text(value)}."
        case ast.Assign([ast.Name(name)], value):
            return f"Store or reduce it in the same line. Or: {_spare(name, text(value))}"
        case ast.Assign([ast.Subscript(array, ast.List() as places)], value):
            return f"Write a loop: for place in {text(places)}: {text(array)}[place] = {text(value)}"
        case ast.Assign([ast.Subscript(ast.Name(name))]) | ast.AugAssign(ast.Subscript(ast.Name(name))):
            return f'If {name} is a list, it cannot change. Add "{name}" to STATE as an array, and write state.{name}.'
    return ""
