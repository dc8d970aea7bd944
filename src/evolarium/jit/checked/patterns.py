"""`match` as a chain of `if`."""

import ast

from evolarium.jit.checked import symbols
from evolarium.jit.checked.scope import Scope
from evolarium.jit.checked.syntax import assign, call, clone, read


def as_ifs(node: ast.Match, scope: Scope) -> list[ast.stmt]:
    subject = read("@subject")  # a nested one may share it, since no test follows a case's body
    rest: list[ast.stmt] = []
    for case in reversed(node.cases):
        bindings: list[ast.stmt] = []
        test = _test(case.pattern, subject, bindings, scope)
        if case.guard:  # it may read what the pattern assigns
            guarded = ast.BoolOp(ast.And(), [clone(test), case.guard])
            rest = [ast.If(test, bindings or [ast.Pass()], []), ast.If(guarded, case.body, rest)]
        else:
            rest = [ast.If(test, bindings + case.body, rest)]
        rest = [ast.fix_missing_locations(ast.copy_location(statement, case.pattern)) for statement in rest]
    return [ast.fix_missing_locations(ast.copy_location(assign(subject.id, node.subject), node)), *rest]


def _test(pattern: ast.pattern, subject: ast.expr, bindings: list[ast.stmt], scope: Scope) -> ast.expr:
    """Whether the subject matches. It adds to `bindings` what the pattern assigns."""
    subject = clone(subject)
    match pattern:
        case ast.MatchValue(value):
            return ast.Compare(subject, [ast.Eq()], [value])
        case ast.MatchSingleton(value):
            return ast.Compare(subject, [ast.Is()], [ast.Constant(value)])
        case ast.MatchAs(inner, name):
            bindings += [assign(name, subject)] if name else []
            return _test(inner, subject, bindings, scope) if inner else ast.Constant(True)
        case ast.MatchOr(options) if not any(getattr(part, "name", None) for part in ast.walk(pattern)):
            return ast.BoolOp(ast.Or(), [_test(option, subject, bindings, scope) for option in options])
        case ast.MatchSequence([_, *_] as inner):
            items = (ast.Subscript(subject, ast.Constant(place), ast.Load()) for place in range(len(inner)))
            tests = [_test(part, item, bindings, scope) for part, item in zip(inner, items, strict=True)]
            return ast.BoolOp(ast.And(), [call(symbols.has_length, subject, len(inner)), *tests])
    raise scope.error(pattern, "this pattern cannot be compiled.", "Write it with `if`.")
