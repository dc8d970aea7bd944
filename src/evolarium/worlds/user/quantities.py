"""Reads from a world's source which results are counts or amounts. Any other that is only ever 0 or 1 is yes or no."""

import ast
from collections.abc import Iterator

_AMOUNTS = {"abs", "count_nonzero", "dot", "exp", "hypot", "len", "mean", "norm", "round", "sqrt", "sum"}
_AS_THEIR_ARGUMENTS = {"float", "int", "max", "min"}


def quantities(source: str) -> set[str]:
    """The names of those results. `source` is a module's, or that of a class's methods, which is indented."""
    try:
        tree = ast.parse(f"if True:\n{source}" if source[:1].isspace() and source[:1] != "\n" else source)
    except (SyntaxError, ValueError):
        return set()
    scores = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name == "score"]
    results = tuple(f"{argument.arg}." for score in scores for argument in score.args.args[-1:])
    assignments = [*_assignments(tree)]
    found: set[str] = set()
    while more := {name for name, value in assignments if name not in found and _is_quantity(value, found)}:
        found |= more
    return {name.partition(".")[2] for name in found if name.startswith(results)}


def _assignments(tree: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    for node in ast.walk(tree):
        match node:
            case ast.AugAssign(target, operator, value):
                yield _variable(target), ast.BinOp(target, operator, value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                yield from zip(map(_variable, targets), values, strict=False)
            case ast.Assign(targets, value):
                yield from ((_variable(target), value) for target in targets)


def _variable(node: ast.expr) -> str:
    """An element stands for its whole array."""
    return _variable(node.value) if isinstance(node, ast.Subscript) else ast.unparse(node)


def _is_quantity(node: ast.expr, known: set[str]) -> bool:
    parts: list[ast.expr] = []
    match node:
        case ast.Constant(value):
            return value not in (0, 1)
        case ast.Name() | ast.Attribute() | ast.Subscript():
            return _variable(node) in known
        case ast.BinOp(ast.Constant(1), ast.Sub(), flag):
            parts = [flag]
        case ast.BinOp(left, ast.Mult() | ast.BitAnd() | ast.BitOr() | ast.BitXor(), right):
            parts = [left, right]
        case ast.BinOp() | ast.UnaryOp(ast.USub()):
            return True
        case ast.IfExp(_, one, other):
            parts = [one, other]
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments):
            if name in _AMOUNTS:
                return True
            parts = arguments if name in _AS_THEIR_ARGUMENTS else []
    return any(_is_quantity(part, known) for part in parts)
